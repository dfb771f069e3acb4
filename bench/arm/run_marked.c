/* Runs a model twice, and marks the second run for count_blocks.c.
 *
 * Usage: run_marked MODEL [SECTION.KEY=VALUE | INPUT.npy]... */
#include <nncore/nncore.h>
#include <nncore/npy.h>
#include <nncore/util.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void require(bool holds) {
    if (!holds) {
        fprintf(stderr, "run_marked: %s\n", nnc_last_error());
        exit(1);
    }
}

static nnc_shape shape_in(const char *path) {
    static char bytes[1 << 26];
    nnc_type type = 0;
    nnc_shape shape;
    FILE *file = fopen(path, "rb");
    require(file &&
            nnc_npy_describe(bytes, fread(bytes, 1, sizeof bytes, file), &type, &shape) == NNC_OK);
    fclose(file);
    return shape;
}

int main(int argc, char **argv) {
    nnc_runtime *runtime = NULL;
    nnc_graph *graph = NULL;
    const char *const settings[] = {"run.threads=1", "cache.directory=none", NULL};
    const nnc_runtime_options options = {.struct_size = sizeof options, .settings = settings};
    require(argc > 1 && nnc_runtime_create(&options, &runtime) == NNC_OK &&
            nnc_graph_load(runtime, argv[1], &graph) == NNC_OK);
    char **inputs = argv + 2;
    for (char *value = NULL; *inputs && (value = strchr(*inputs, '=')); inputs++) {
        *value = '\0';
        require(nnc_graph_set(graph, *inputs, value + 1) == NNC_OK);
    }
    for (size_t i = 0; inputs[i]; i++) {
        const nnc_shape shape = shape_in(inputs[i]);
        require(nnc_graph_set_input_shape(graph, i, &shape) == NNC_OK);
    }
    require(nnc_graph_finalize(graph) == NNC_OK);
    nnc_context *context = nnc_graph_context(graph);
    for (size_t i = 0; inputs[i]; i++) {
        nnc_tensor input = *nnc_graph_input(graph, i);
        input.shape = shape_in(inputs[i]);
        require(nnc_npy_accessor(inputs[i], &input, nnc_context_input(context, i)));
    }
    require(nnc_context_run(context) == NNC_OK);
    (void)!getppid();
    const nnc_status status = nnc_context_run(context);
    (void)!getppid();
    require(status == NNC_OK);
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
    return 0;
}
