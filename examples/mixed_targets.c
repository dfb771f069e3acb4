/* A small residual network, written in code, whose middle asks for OpenCL. Where there is none, one
 * line is logged and the CPU takes over. Either way, the result is that of the CPU alone. */
#include <nncore/net.h>
#include <nncore/report.h>
#include <nncore/util.h>

#include <math.h>
#include <stdio.h>

enum { CLASSES = 10 };

/* Stands in for trained weights, which would be {nnc_npy_accessor, "conv1.npy"}, and a picture. */
static int32_t fill_with_waves(void *user, const nnc_tensor *tensor, void *data) {
    (void)user;
    for (int64_t i = 0; i < nnc_shape_count(&tensor->shape); i++)
        ((float *)data)[i] = 0.3F * sinf(0.7F * (float)(i * i % 101));
    return 1;
}

static int32_t keep_scores(void *scores, const nnc_tensor *tensor, void *data) {
    memcpy(scores, data, nnc_tensor_bytes(tensor));
    return 0; /* one run is enough */
}

static nnc_status build(nnc_runtime *runtime, const char *middle_target, float scores[CLASSES],
                        nnc_graph **graph) {
    const nnc_weights waves = {fill_with_waves, NULL};
    const nnc_window three = {.size = {3, 3}, .pad = {1, 1}};
    nnc_net *net = nnc_net_create(runtime);

    nnc_net_input(net, "picture", NNC_FLOAT32, &NNC_SHAPE(1, 3, 32, 32), fill_with_waves, NULL);
    nnc_net_conv(net, 16, 1, &three, &waves, &waves);
    nnc_net_layer(net, "Relu");
    nnc_net_pool(net, "MaxPool", &(nnc_window){.size = {2, 2}, .stride = {2, 2}});

    nnc_net_hint(net, "target", middle_target);
    nnc_net_hint(net, "convolution", "direct");
    nnc_net_fork(net);
    nnc_net_conv(net, 16, 1, &three, &waves, NULL);
    nnc_net_layer(net, "Relu");
    nnc_net_branch(net); /* an empty one: the shortcut */
    nnc_net_join(net, "Add");

    nnc_net_hint(net, "target", "cpu");
    nnc_net_layer(net, "GlobalAveragePool");
    nnc_net_dense(net, CLASSES, &waves, &waves);
    nnc_net_layer(net, "Softmax");
    nnc_net_output(net, "scores", keep_scores, scores);

    return nnc_net_finish(net, graph); /* the one check */
}

static nnc_status print_placement(nnc_graph *graph) {
    const nnc_report *report = NULL;
    NNC_TRY(nnc_report_create(graph, &report));
    for (uint32_t i = 0; i < report->target_count; i++)
        printf("%d nodes on %s\n", (int)report->targets[i]->node_count, report->targets[i]->target);
    nnc_report_destroy(report);
    return NNC_OK;
}

static nnc_status run(nnc_runtime *runtime, const char *middle_target, float scores[CLASSES]) {
    nnc_graph *graph = NULL;
    NNC_TRY(build(runtime, middle_target, scores, &graph));
    printf("With the middle on %s:\n", middle_target);
    nnc_status status = print_placement(graph);
    if (status == NNC_OK)
        status = nnc_context_run_loop(nnc_graph_context(graph));
    nnc_graph_destroy(graph);
    return status;
}

static void log_line(void *user, int32_t level, const char *message) {
    (void)user;
    (void)level;
    fprintf(stderr, "nncore: %s\n", message);
}

int main(void) {
    const nnc_runtime_options options = {.struct_size = sizeof options, .log = log_line};
    nnc_runtime *runtime = NULL;
    float mixed[CLASSES] = {0};
    float plain[CLASSES] = {0};
    bool agree = nnc_runtime_create(&options, &runtime) == NNC_OK &&
                 run(runtime, "opencl", mixed) == NNC_OK && run(runtime, "cpu", plain) == NNC_OK;
    if (!agree)
        fprintf(stderr, "mixed_targets: %s\n", nnc_last_error());
    for (int i = 0; agree && i < CLASSES; i++) {
        printf("class %d: %.5f mixed, %.5f on the CPU\n", i, mixed[i], plain[i]);
        agree = plain[i] > 0 && fabsf(mixed[i] - plain[i]) < 1e-4F;
    }
    nnc_runtime_destroy(runtime);
    return !agree;
}
