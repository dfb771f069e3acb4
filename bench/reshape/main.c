/* Times finalizing again for a new shape against one run, for a text encoder:
 *
 *   nncore-reshape MODEL 1x16 1x128 4x32
 *
 * Every input takes each shape in turn, and holds ones. Times are the least of all rounds. */
#include <nncore/nncore.h>
#include <nncore/util.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 20, MAX_SHAPES = 16 };

typedef struct timing {
    double finalize_ms;
    double run_ms;
} timing;

static double now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static nnc_shape parse_shape(char *text) {
    nnc_shape shape = {0};
    do
        shape.dims[shape.rank++] = strtoll(text, &text, 10);
    while (shape.rank < NNC_MAX_RANK && *text++ == 'x');
    return shape;
}

static void fill_with_ones(const nnc_tensor *input, char *elements) {
    const size_t size = nnc_type_size(input->type);
    const void *one = input->type == NNC_FLOAT32 ? (const void *)&(float){1} : &(int64_t){1};
    for (int64_t i = 0; i < nnc_shape_count(&input->shape); i++)
        memcpy(elements + (size_t)i * size, one, size);
}

static nnc_status time_round(nnc_graph *graph, nnc_shape shape, timing *least) {
    double start = now_ms();
    nnc_graph_invalidate(graph);
    for (size_t i = 0; i < nnc_graph_input_count(graph); i++)
        NNC_TRY(nnc_graph_set_input_shape(graph, i, &shape));
    NNC_TRY(nnc_graph_finalize(graph));
    least->finalize_ms = fmin(least->finalize_ms, now_ms() - start);
    nnc_context *context = nnc_graph_context(graph);
    for (size_t i = 0; i < nnc_graph_input_count(graph); i++)
        fill_with_ones(nnc_graph_input(graph, i), nnc_context_input(context, i));
    for (int repeat = 0; repeat < 2; repeat++) {
        start = now_ms();
        NNC_TRY(nnc_context_run(context));
        least->run_ms = fmin(least->run_ms, now_ms() - start);
    }
    return NNC_OK;
}

static nnc_status measure(nnc_graph *graph, char **shapes, int count) {
    timing least[MAX_SHAPES];
    for (int i = 0; i < count; i++)
        least[i] = (timing){INFINITY, INFINITY};
    for (int i = 0; i < ROUNDS * count; i++)
        NNC_TRY(time_round(graph, parse_shape(shapes[i % count]), &least[i % count]));
    printf("| Shape | Finalizing again, ms | Run, ms |\n|---|---|---|\n");
    for (int i = 0; i < count; i++)
        printf("| %s | %.2f | %.2f |\n", shapes[i], least[i].finalize_ms, least[i].run_ms);
    return NNC_OK;
}

int main(int argc, char **argv) {
    if (argc < 4 || argc - 2 > MAX_SHAPES) {
        fprintf(stderr, "usage: nncore-reshape MODEL SHAPE SHAPE...\n");
        return 2;
    }
    nnc_runtime *runtime = NULL;
    nnc_graph *graph = NULL;
    nnc_status status = nnc_runtime_create(NULL, &runtime);
    if (status == NNC_OK)
        status = nnc_graph_load(runtime, argv[1], &graph);
    if (status == NNC_OK)
        status = measure(graph, argv + 2, argc - 2);
    if (status != NNC_OK)
        fprintf(stderr, "nncore-reshape: %s\n", nnc_last_error());
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
    return status != NNC_OK;
}
