/* Runtimes that keep their log, rounds against the reference, and pieces of networks. */
#include "harness.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>

#define CACHES BUILD_DIR "/tests/opencl"

static const mode modes[] = {
    {{OPTION("storage=buffer")}, 1e-4},
    {{OPTION("storage=image"), OPTION("family=adreno")}, 1e-4},
    {{OPTION("precision=fp16"), OPTION("family=nvidia")}, 1e-2},
};

static char log_text[1 << 16];
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

/* PoCL would otherwise compile each kernel again for each work-group size. */
__attribute__((constructor)) static void prepare_environment(void) {
    mkdir(CACHES, 0777);
    setenv("XDG_CACHE_HOME", CACHES, 1);
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
}

static void keep_line(void *user, int32_t level, const char *message) {
    (void)user;
    (void)level;
    pthread_mutex_lock(&log_lock);
    if (!trusts_the_driver && strncmp(message, "element ", strlen("element ")) == 0) {
        printf("\n    the backend's own check says: %s\n", message);
        CU_FAIL("a kernel did not give its known results");
    }
    const size_t used = strlen(log_text);
    snprintf(log_text + used, sizeof log_text - used, "%s\n", message);
    pthread_mutex_unlock(&log_lock);
}

const char *whole_log(void) {
    return log_text;
}

int logged(const char *text) {
    int count = 0;
    for (const char *at = strstr(log_text, text); at && *at; count++)
        at = strchr(at, '\n') ? strstr(strchr(at, '\n') + 1, text) : NULL;
    return count;
}

bool trusts_the_driver;

nnc_runtime *logging_runtime(const char *const *settings) {
    const char *all[16] = {"cache.directory=none", "log.level=info", "run.threads=1",
                           trusts_the_driver ? OPTION("verify=off") : OPTION("verify=on")};
    for (size_t i = 0; settings && settings[i]; i++)
        all[4 + i] = settings[i];
    const nnc_runtime_options options = {.struct_size = sizeof options,
                                         .config_file = BUILD_DIR "/etc/nncore.ini",
                                         .settings = all,
                                         .log = keep_line};
    nnc_runtime *runtime = NULL;
    REQUIRE_OK(nnc_runtime_create(&options, &runtime));
    log_text[0] = '\0';
    return runtime;
}

nnc_runtime *opencl_runtime(const char *const *settings) {
    nnc_runtime *runtime = logging_runtime(settings);
    const nnc_target_info *info = NULL;
    const nnc_status status = nnc_runtime_probe_target(runtime, "opencl", &info);
    if (status == NNC_ERROR_UNSUPPORTED) {
        static char reason[1024];
        snprintf(reason, sizeof reason, "%s", nnc_last_error());
        nnc_runtime_destroy(runtime);
        test_skip(reason);
    }
    REQUIRE_OK(status);
    return runtime;
}

int count_tasks(nnc_graph *graph, const char *kernel) {
    const nnc_report *report = NULL;
    REQUIRE_OK(nnc_report_create(graph, &report));
    int count = 0;
    for (uint32_t i = 0; i < report->task_count; i++)
        count += strcmp(report->tasks[i]->kernel, kernel) == 0;
    nnc_report_destroy(report);
    return count;
}

/* A runtime keeps its programs, so each mode has one for as long as the process lives. */
static nnc_runtime *runtimes[NNC_COUNT(modes)];

nnc_runtime *mode_runtime(int wanted) {
    const int m = __builtin_ctz((unsigned)wanted);
    if (!runtimes[m])
        runtimes[m] = opencl_runtime(modes[m].settings);
    return runtimes[m];
}

void compare_rounds(int wanted, int rounds, void (*build)(trial *t), void (*inspect)(trial *t)) {
    const char *factor = getenv("NNCORE_TEST_ROUNDS_FACTOR");
    rounds = factor ? (int)ceil(rounds * strtod(factor, NULL)) : rounds;
    for (size_t m = 0; m < NNC_COUNT(modes); m++) {
        if (!(wanted & 1 << m))
            continue;
        for (int round = 0; round < rounds; round++) {
            trial t = trial_begin(mode_runtime(1 << m), 100000 * m + (uint64_t)round);
            build(&t);
            const bool matches = trial_matches_reference(&t, ALL_ON_OPENCL, modes[m].tolerance);
            CU_ASSERT(matches);
            if (matches && inspect)
                inspect(&t);
            trial_end(&t);
        }
    }
}

void expose(trial *t, const nnc_tensor *tensor) {
    nnc_graph_add_output(t->graph, tensor, NULL);
}

int64_t pick(trial *t, int64_t low, int64_t high) {
    return random_int(&t->random, low, high);
}

const nnc_tensor *int64s(trial *t, uint32_t count, const int64_t *values) {
    return trial_constant(t, NNC_INT64, NNC_SHAPE(count), values);
}

const nnc_tensor *same_conv(trial *t, const nnc_tensor *x, int64_t inputs, int64_t outputs,
                            int64_t kernel) {
    const float scale = 2 / sqrtf((float)(inputs * kernel * kernel));
    const nnc_tensor *w = trial_weights(t, NNC_SHAPE(outputs, inputs, kernel, kernel), scale);
    const nnc_tensor *bias = trial_weights(t, NNC_SHAPE(outputs), 0.5F);
    const int64_t pad = kernel / 2;
    return nnc_graph_apply(t->graph, "Conv", NNC_INPUTS(x, w, bias),
                           NNC_ATTRS(NNC_INTS("pads", pad, pad, pad, pad)));
}

const nnc_tensor *nc4hw4_input(trial *t, nnc_shape shape) {
    shape.dims[3]++;
    return nnc_graph_apply(t->graph, "MaxPool", NNC_INPUTS(trial_input(t, shape)),
                           NNC_ATTRS(NNC_INTS("kernel_shape", 1, 2)));
}

void build_small_network(trial *t) {
    const nnc_tensor *x =
        APPLY(t, "Relu", same_conv(t, trial_input(t, NNC_SHAPE(1, 5, 7, 6)), 5, 8, 1));
    const nnc_tensor *left = APPLY(t, "Relu", same_conv(t, x, 8, 8, 1));
    const nnc_tensor *right = APPLY(t, "Add", same_conv(t, same_conv(t, x, 8, 6, 1), 6, 8, 1), x);
    x = nnc_graph_apply(t->graph, "Concat", NNC_INPUTS(left, right),
                        NNC_ATTRS(NNC_INTS("axis", 1)));
    x = APPLY(t, "Flatten", APPLY(t, "GlobalAveragePool", x));
    expose(t, APPLY(t, "Softmax", APPLY(t, "MatMul", x, trial_weights(t, NNC_SHAPE(16, 10), 1))));
}

static const nnc_tensor *random_bytes(trial *t, nnc_shape shape) {
    static uint8_t bytes[1 << 16];
    for (int64_t i = 0; i < nnc_shape_count(&shape); i++)
        bytes[i] = (uint8_t)pick(t, 0, UINT8_MAX);
    return trial_constant(t, NNC_UINT8, shape, bytes);
}

const nnc_tensor *block_product(trial *t, int64_t rows, int64_t depth, int64_t columns) {
    const int64_t bits = 2 << pick(t, 0, 2), block = 16 << pick(t, 0, 1),
                  blocks = (depth + block - 1) / block;
    const nnc_tensor *inputs[6] = {trial_input(t, NNC_SHAPE(rows, depth)),
                                   random_bytes(t, NNC_SHAPE(columns, blocks, block * bits / 8))};
    inputs[2] = trial_weights(t, NNC_SHAPE(columns, blocks), 0.02F);
    inputs[3] = pick(t, 0, 1) ? random_bytes(t, NNC_SHAPE(columns, (blocks * bits + 7) / 8)) : NULL;
    inputs[5] = pick(t, 0, 1) ? trial_weights(t, NNC_SHAPE(columns), 1) : NULL;
    const nnc_attr attrs[] = {NNC_INTS("K", depth), NNC_INTS("N", columns), NNC_INTS("bits", bits),
                              NNC_INTS("block_size", block)};
    const nnc_node_spec spec = {sizeof spec,         .domain = "com.microsoft",
                                .op = "MatMulNBits", .input_count = NNC_COUNT(inputs),
                                .output_count = 1,   .attr_count = NNC_COUNT(attrs),
                                .inputs = inputs,    .attrs = attrs};
    const nnc_tensor *y = NULL;
    REQUIRE_OK(nnc_graph_add_node(t->graph, &spec, &y));
    return y;
}

void build_every_kernel(trial *t) {
    build_small_network(t);
    const nnc_tensor *x = nc4hw4_input(t, NNC_SHAPE(1, 32, 16, 16));
    expose(t, same_conv(t, x, 32, 32, 3));
    expose(t, same_conv(t, trial_input(t, NNC_SHAPE(1, 256, 32, 32)), 256, 256, 1));
    expose(t, same_conv(t, trial_input(t, NNC_SHAPE(1, 3, 8, 8)), 3, 8, 5));
    expose(t, nnc_graph_apply(t->graph, "Conv",
                              NNC_INPUTS(x, trial_weights(t, NNC_SHAPE(32, 1, 3, 3), 1)),
                              NNC_ATTRS(NNC_INTS("group", 32))));
    expose(t, nnc_graph_apply(t->graph, "Conv",
                              NNC_INPUTS(x, trial_weights(t, NNC_SHAPE(32, 4, 3, 3), 1)),
                              NNC_ATTRS(NNC_INTS("group", 8))));
    expose(t, APPLY(t, "Resize", x, NULL, NULL, INT64S(t, 1, 32, 20, 20)));
    expose(t, APPLY(t, "Pow", x, x));

    const nnc_tensor *rows = trial_input(t, NNC_SHAPE(8, 8));
    const nnc_tensor *whole =
        nnc_graph_apply(t->graph, "Cast", NNC_INPUTS(rows), NNC_ATTRS(NNC_INTS("to", NNC_INT64)));
    expose(t, APPLY(t, "Div", whole, whole));
    expose(t, APPLY(t, "Gather", rows, whole));
    expose(t, APPLY(t, "Pad", whole, INT64S(t, 1, 1, 1, 1)));
    expose(t, APPLY(t, "Transpose", rows));
    expose(t, APPLY(t, "ReduceSum", rows));
    expose(t, APPLY(t, "GridSample", x, trial_input(t, NNC_SHAPE(1, 3, 3, 2))));
    expose(t, APPLY(t, "RoiAlign", x, trial_input(t, NNC_SHAPE(1, 4)), INT64S(t, 0)));
    const nnc_tensor *token = trial_input(t, NNC_SHAPE(1, 2, 1, 64));
    const nnc_tensor *cache =
        APPLY(t, "TensorScatter", trial_input(t, NNC_SHAPE(1, 2, 9, 64)), token, INT64S(t, 3));
    expose(t, APPLY(t, "Attention", token, cache, cache));
    expose(t, block_product(t, 1, 32, 8));
    expose(t, block_product(t, 8, 32, 8));
    expose(t, APPLY(t, "LayerNormalization", rows, trial_weights(t, NNC_SHAPE(8), 1)));
}
