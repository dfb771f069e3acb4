/* Loading, finalizing, running and destroying fit the 128 KiB of stack that musl gives a thread. */
#include "rig.h"
#include "support/onnx_text.h"
#include "support/scratch.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED true
#else
#define SANITIZED false
#endif

enum { STACK = 128 << 10, DEEPEST = 32, LONG = 5000 };

/* Operators whose rules and kernels go deepest, from x of 1x8x12x12 to y of the same shape. */
static const char LAYERS[] =
    "a = Conv x <8,8,3,3> pads=1,1,1,1; b = Pad a [0,0,1,1,0,0,1,1] mode=reflect;"
    "c = Conv b <8,8,3,3>; d = Einsum c <12,12> equation=abcd,de->abce; e = Reshape d [8,12,12];"
    "f = LSTM e <1,48,12> <1,48,12> hidden_size=12; g = Reshape f [1,8,12,12];"
    "h = LayerNormalization g <12>; y = Softmax h;";

typedef struct job {
    const char *path;
    const char *const *settings;
    nnc_status status;
} job;

static nnc_status start(nnc_runtime *runtime, const char *path) {
    nnc_graph *graph = NULL;
    NNC_TRY(nnc_graph_load(runtime, path, &graph));
    nnc_status status = nnc_graph_finalize(graph);
    if (status == NNC_OK)
        status = nnc_context_run(nnc_graph_context(graph));
    nnc_graph_destroy(graph);
    return status;
}

static void *work(void *argument) {
    job *j = argument;
    const nnc_runtime_options options = {.struct_size = sizeof options, .settings = j->settings};
    nnc_runtime *runtime = NULL;
    j->status = nnc_runtime_create(&options, &runtime);
    if (j->status == NNC_OK)
        j->status = start(runtime, j->path);
    if (j->status != NNC_OK)
        puts(nnc_last_error());
    nnc_runtime_destroy(runtime);
    return NULL;
}

static void check_fits(const char *path) {
    if (SANITIZED)
        test_skip("sanitizers enlarge every frame");
    const char *cache = scratch_format("cache.directory=%s", scratch_path("cache"));
    const char *const choices[] = {"graph.target=cpu", "graph.optimize=memory",
                                   "graph.target=reference"};
    for (size_t i = 0; i < NNC_COUNT(choices); i++) {
        job j = {path, SETTINGS("run.threads=1", cache, choices[i])};
        pthread_attr_t attributes;
        pthread_t thread = {0};
        /* The guard is wider than any frame, so that none can step over it. */
        REQUIRE(pthread_attr_init(&attributes) == 0 &&
                pthread_attr_setstacksize(&attributes, STACK) == 0 &&
                pthread_attr_setguardsize(&attributes, STACK) == 0 &&
                pthread_create(&thread, &attributes, work, &j) == 0);
        pthread_join(thread, NULL);
        pthread_attr_destroy(&attributes);
        CU_ASSERT_EQUAL(j.status, NNC_OK);
    }
}

static NNC_PRINTF(2) void append(proto *text, const char *format, ...) {
    char piece[512];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(piece, sizeof piece, format, arguments);
    va_end(arguments);
    proto_raw(text, piece, (size_t)length);
}

/* Frees the text. */
static void check_text_fits(proto text) {
    proto_raw(&text, "", 1);
    const proto model = onnx_from_text((const char *)text.bytes, NULL);
    const char *path = scratch_write("model.onnx", model.bytes, model.size);
    free(model.bytes);
    free(text.bytes);
    check_fits(path);
}

TEST(a_trained_model) {
    check_fits(DEMO_MODEL);
}

TEST(control_flow_as_deep_as_the_limit) {
    static const char *const heads[] = {
        "If go else_branch={ out x; } then_branch={",
        "If true else_branch={ out x; } then_branch={",
        "Loop #1 true x body={ in trip on carried;",
        "Scan x [0] num_scan_inputs=1 body={ in carried entry;",
    };
    for (size_t kind = 0; kind < NNC_COUNT(heads); kind++) {
        proto text = {0};
        append(&text, "in x:float32:1,8,12,12 stop:bool:; go = Not stop;");
        for (int i = 0; i < DEEPEST; i++)
            append(&text, "y%d = %s", i, heads[kind]);
        append(&text, "%s y%d = Identity y;", LAYERS, DEEPEST);
        for (int i = DEEPEST; i > 0; i--)
            append(&text, "out %s y%d; };", kind == 2 ? "on" : "", i);
        append(&text, "out y0;");
        check_text_fits(text);
    }
}

TEST(functions_as_deep_as_the_limit) {
    proto text = {0};
    append(&text, "function my.F1 x = y { %s };", LAYERS);
    for (int i = 1; i < DEEPEST; i++)
        append(&text, "function my.F%d a = b { b = my.F%d a; };", i + 1, i);
    append(&text, "in x:float32:1,8,12,12; y = my.F%d x; out y;", DEEPEST);
    check_text_fits(text);
}

/* Each link reads the one before it, and then the rest of its text. */
static void check_chain_fits(const char *first, const char *op, const char *rest, int length) {
    proto text = {0};
    append(&text, "in x:float32:1,2,4,4; t0 = %s;", first);
    for (int i = 0; i < length; i++)
        append(&text, "t%d = %s t%d %s;", i + 1, op, i, rest);
    append(&text, "y = Identity t%d; out y;", length);
    check_text_fits(text);
}

TEST(long_chains) {
    check_chain_fits("Neg x", "Add", "x", LONG);
    check_chain_fits("Neg x", "Mul", "1.5", LONG);
    check_chain_fits("Neg x", "Reshape", "[0,-1]", LONG);
    check_chain_fits("Neg x", "Transpose", "", LONG);
    check_chain_fits("Neg x", "Conv", "<2,2,3,3> pads=1,1,1,1", LONG / 5);
    check_chain_fits("Neg <100>", "Sin", "", LONG);
    check_chain_fits("Neg <100>", "Reshape", "[-1]", LONG);
}

TEST(a_long_row_of_stages) {
    enum { STAGES = 500 };
    proto text = {0};
    append(&text, "in t0:int64:1;");
    for (int i = 0; i < STAGES; i++)
        append(&text, "s%d = Add t%d [1]; t%d = Reshape t0 s%d;", i, i, i + 1, i);
    append(&text, "out t%d;", STAGES);
    check_text_fits(text);
}
