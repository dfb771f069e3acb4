/* A cancel takes effect soon, even inside one long task. Times are the running thread's processor
 * time, so that a busy machine does not count. */
#include "support/quantized.h"
#include "tensors.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

static double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static nnc_context *prepare(trial *t, const nnc_tensor *output) {
    nnc_graph_add_output(t->graph, output, NULL);
    REQUIRE_OK(nnc_graph_finalize(t->graph));
    nnc_context *context = nnc_graph_context(t->graph);
    for (size_t i = 0; i < nnc_graph_input_count(t->graph); i++)
        memset(nnc_context_input(context, i), 0, nnc_tensor_bytes(nnc_graph_input(t->graph, i)));
    return context;
}

/* 20 ms; or, under an emulator or a sanitizer, as long as half a GFLOP takes. */
static double allowed_seconds(nnc_runtime *runtime) {
    trial t = trial_begin(runtime, 0);
    const image x = image_input(&t, 1, 256, 8, 12);
    nnc_context *context = prepare(&t, convolve(&t, x, 256, same_window(1, 1)).tensor);
    REQUIRE_OK(nnc_context_run(context));
    const double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    REQUIRE_OK(nnc_context_run(context));
    const double seconds = seconds_on(CLOCK_THREAD_CPUTIME_ID) - start;
    trial_end(&t);
    return fmax(0.02, seconds * 0.5e9 / (2.0 * 256 * 256 * 8 * 12));
}

typedef struct canceller {
    nnc_context *context;
    clockid_t clock; /* of the running thread */
    double time;     /* when to cancel, and then when it did */
    _Atomic bool ended;
} canceller;

static void *cancel_in_time(void *argument) {
    canceller *c = argument;
    while (!c->ended && seconds_on(c->clock) < c->time)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    nnc_context_cancel(c->context);
    c->time = seconds_on(c->clock);
    return NULL;
}

static double seconds_after_cancel(nnc_context *context) {
    canceller c = {context};
    REQUIRE(pthread_getcpuclockid(pthread_self(), &c.clock) == 0);
    /* Not by the limit, which an emulator can stretch past the end of a short run. */
    c.time = seconds_on(c.clock) + 0.04;
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, cancel_in_time, &c) == 0);
    CHECK_FAILS(nnc_context_run(context), NNC_ERROR_CANCELLED, "cancelled");
    const double end = seconds_on(c.clock);
    c.ended = true;
    pthread_join(thread, NULL);
    return end - c.time;
}

/* The graph has work for at least ten times the limit, nearly all in one task. A virtual machine
 * can charge the thread for a stall of its host, so a late stop is tried once more. */
static void check_cancel_on(const char *target, const nnc_tensor *(*build)(trial *t)) {
    nnc_runtime *runtime = test_runtime(SETTINGS("run.threads=1", "graph.target=cpu",
                                                 "graph.fallback=off", "graph.optimize=memory"));
    const double limit = allowed_seconds(runtime);
    trial t = trial_begin(runtime, 0);
    REQUIRE_OK(nnc_graph_set(t.graph, "graph.target", target));
    nnc_context *context = prepare(&t, build(&t));
    double seconds = seconds_after_cancel(context);
    if (seconds > limit)
        seconds = seconds_after_cancel(context);
    if (seconds > limit)
        printf("\n    it went on for %.3f s\n", seconds);
    CU_ASSERT(seconds <= limit);
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

static void check_cancel(const nnc_tensor *(*build)(trial *t)) {
    check_cancel_on("cpu", build);
}

static const nnc_tensor *convolution(trial *t) {
    return convolve(t, image_input(t, 1, 64, 150, 150), 128, same_window(11, 1)).tensor;
}

TEST(a_cancel_stops_a_convolution) {
    check_cancel(convolution);
}

static const nnc_tensor *one_row_of_bytes(trial *t) {
    const test_encoding e = trial_encoding(t, 0.01F);
    const nnc_tensor *x = trial_quantized_input(t, NNC_SHAPE(1, 16, 100000), e);
    const nnc_tensor *filter = trial_quantized_weights(t, NNC_SHAPE(16, 16, 2000), 0);
    return trial_quantize(t, APPLY(t, "Conv", x, filter), e);
}

TEST(a_cancel_stops_a_quantized_convolution_within_a_row) {
    check_cancel(one_row_of_bytes);
}

static const nnc_tensor *computed_product(trial *t) {
    const nnc_tensor *x = trial_input(t, NNC_SHAPE(2400, 2400));
    return APPLY(t, "MatMul", x, x);
}

TEST(a_cancel_stops_a_product_of_computed_matrices) {
    check_cancel(computed_product);
}

static const nnc_tensor *recurrence(trial *t) {
    const int64_t size = 1500;
    const nnc_tensor *x = trial_input(t, NNC_SHAPE(2500, 1, 1));
    const nnc_tensor *w = trial_weights(t, NNC_SHAPE(1, size, 1), 1);
    const nnc_tensor *r = trial_weights(t, NNC_SHAPE(1, size, size), 0.01F);
    return nnc_graph_apply(t->graph, "RNN", NNC_INPUTS(x, w, r),
                           NNC_ATTRS(NNC_INTS("hidden_size", size)));
}

TEST(a_cancel_stops_a_recurrence) {
    check_cancel(recurrence);
}

static const nnc_tensor *chain(trial *t) {
    image x = image_input(t, 1, 16, 3000, 40);
    window w = same_window(21, 1);
    w.groups = x.channels;
    for (int i = 0; i < 16; i++)
        x = convolve(t, x, x.channels, w);
    return x.tensor;
}

TEST(a_cancel_stops_a_chain) {
    check_cancel(chain);
}

static const nnc_tensor *winograd(trial *t) {
    return convolve(t, image_input(t, 1, 512, 100, 100), 512, same_window(3, 1)).tensor;
}

TEST(a_cancel_stops_winograds_method) {
    check_cancel(winograd);
}

static const nnc_tensor *wide_pool(trial *t) {
    return pool(t, image_input(t, 1, 16, 300, 300), "MaxPool", same_window(61, 1)).tensor;
}

TEST(a_cancel_stops_a_pool) {
    check_cancel(wide_pool);
}

/* It reads one row again and again. */
static const nnc_tensor *reduction(trial *t) {
    const nnc_tensor *x = trial_input(t, NNC_SHAPE(1, 100000));
    x = APPLY(t, "Expand", x,
              integers(t, 2, NNC_LIST(int64_t, sizeof(size_t) == 8 ? 40000 : 4000, 100000)));
    return nnc_graph_apply(t->graph, "ArgMax", NNC_INPUTS(x), NNC_ATTRS(NNC_INTS("axis", 1)));
}

TEST(a_cancel_stops_a_reduction) {
    check_cancel(reduction);
}

static const nnc_tensor *determinant(trial *t) {
    return APPLY(
        t, "Det",
        APPLY(t, "Add", trial_input(t, NNC_SHAPE(1)), trial_weights(t, NNC_SHAPE(800, 800), 0.1F)));
}

static const nnc_tensor *prime_transform(trial *t) {
    return APPLY(t, "DFT", trial_input(t, NNC_SHAPE(1, 10007, 1)));
}

static const nnc_tensor *long_line(trial *t) {
    return APPLY(t, "Softmax", trial_input(t, NNC_SHAPE(10000000)));
}

TEST(a_cancel_stops_the_reference_backend) {
    const nnc_tensor *(*const builds[])(trial *
                                        t) = {convolution, computed_product, recurrence, wide_pool,
                                              determinant, prime_transform,  long_line};
    for (size_t i = 0; i < NNC_COUNT(builds); i++)
        check_cancel_on("reference", builds[i]);
}
