/* Finds faces in raw NV12 frames from standard input, and writes the frames to standard output with
 * a box around each:
 *
 *   ffmpeg -i in.mp4 -f rawvideo -pix_fmt nv12 - |
 *       detect_frames version-RFB-320.onnx 1280 720 |
 *       ffplay -f rawvideo -pixel_format nv12 -video_size 1280x720 -
 *
 * The model is UltraFace, in its RFB-320 form. Its outputs are "scores", of the background and
 * of a face, and "boxes", whose corners run from 0 to 1. */
#include <nncore/frames.h>
#include <nncore/util.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const nnc_tensor *number(nnc_graph *graph, nnc_type type, const void *value) {
    const nnc_tensor_spec spec = {sizeof spec, .type = type, .data = value,
                                  .data_size = nnc_type_size(type)};
    return nnc_graph_add_constant(graph, &spec);
}

/* Makes the boxes that are worth drawing the only output, as [1, count, 4]. */
static nnc_status keep_best_boxes(nnc_graph *graph) {
    const nnc_tensor *boxes = nnc_graph_find_tensor(graph, "boxes");
    const nnc_tensor *scores = nnc_graph_find_tensor(graph, "scores");
    const nnc_tensor_spec second = {sizeof second, .type = NNC_INT64, .shape = NNC_SHAPE(1),
                                    .data = &(int64_t){1}, .data_size = sizeof(int64_t)};
    const nnc_attr along[] = {NNC_INTS("axis", 1)};
    scores = nnc_graph_apply(graph, "Transpose", NNC_INPUTS(scores),
                             NNC_ATTRS(NNC_INTS("perm", 0, 2, 1)));
    scores = nnc_graph_apply(graph, "Gather",
                             NNC_INPUTS(scores, nnc_graph_add_constant(graph, &second)), 1, along);
    const nnc_tensor *most = number(graph, NNC_INT64, &(int64_t){64});
    const nnc_tensor *overlap = number(graph, NNC_FLOAT32, &(float){0.3F});
    const nnc_tensor *least_score = number(graph, NNC_FLOAT32, &(float){0.7F});
    const nnc_tensor *kept =
        nnc_graph_apply(graph, "NonMaxSuppression",
                        NNC_INPUTS(boxes, scores, most, overlap, least_score), NNC_NO_ATTRS);
    kept = nnc_graph_apply(graph, "Gather",
                           NNC_INPUTS(kept, number(graph, NNC_INT64, &(int64_t){2})), 1, along);
    while (nnc_graph_output_count(graph) > 0)
        NNC_TRY(nnc_graph_remove_output(graph, 0));
    return nnc_graph_add_output(
        graph, nnc_graph_apply(graph, "Gather", NNC_INPUTS(boxes, kept), 1, along), "faces");
}

static size_t within(float place, int32_t size) {
    return (size_t)fmaxf(0, fminf(place, (float)size - 1));
}

static void draw_box(uint8_t *luma, const nnc_frame_spec *frame, const nnc_frame_mapping *m,
                     const float *corners) {
    enum { WHITE = 235 };
    const size_t stride = (size_t)frame->width;
    size_t x[2], y[2];
    for (size_t i = 0; i < 2; i++) {
        x[i] = within(corners[2 * i] * (float)m->width * m->scale_x + m->offset_x, frame->width);
        y[i] =
            within(corners[2 * i + 1] * (float)m->height * m->scale_y + m->offset_y, frame->height);
    }
    for (size_t column = x[0]; column <= x[1]; column++)
        luma[y[0] * stride + column] = luma[y[1] * stride + column] = WHITE;
    for (size_t row = y[0]; row <= y[1]; row++)
        luma[row * stride + x[0]] = luma[row * stride + x[1]] = WHITE;
    fprintf(stderr, "a face from %zu,%zu to %zu,%zu\n", x[0], y[0], x[1], y[1]);
}

static nnc_status detect(nnc_graph *graph, int32_t width, int32_t height) {
    const nnc_frame_spec spec = {sizeof spec, NNC_FRAME_NV12,          NNC_FRAME_LETTERBOX,   width,
                                 height,      .mean = {127, 127, 127}, .std = {128, 128, 128}};
    nnc_frame_mapping mapping = {sizeof mapping};
    NNC_TRY(nnc_graph_take_frames(graph, 0, &spec, &mapping));
    NNC_TRY(keep_best_boxes(graph));
    NNC_TRY(nnc_graph_finalize(graph));
    nnc_context *context = nnc_graph_context(graph);
    uint8_t *frame = nnc_context_input(context, 0);
    const size_t size = nnc_tensor_bytes(nnc_graph_input(graph, 0));
    while (fread(frame, size, 1, stdin) == 1) {
        const nnc_tensor *faces = NULL;
        NNC_TRY(nnc_context_run(context));
        const float *corners = nnc_context_output(context, 0, &faces);
        for (int64_t i = 0; i < faces->shape.dims[1]; i++)
            draw_box(frame, &spec, &mapping, corners + 4 * i);
        if (fwrite(frame, size, 1, stdout) != 1)
            break;
    }
    return NNC_OK;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fputs("usage: detect_frames MODEL WIDTH HEIGHT <frames >frames\n", stderr);
        return 2;
    }
    nnc_runtime *runtime = NULL;
    nnc_graph *graph = NULL;
    const bool failed =
        nnc_runtime_create(NULL, &runtime) || nnc_graph_load(runtime, argv[1], &graph) ||
        detect(graph, (int32_t)strtol(argv[2], NULL, 10), (int32_t)strtol(argv[3], NULL, 10));
    if (failed)
        fprintf(stderr, "detect_frames: %s\n", nnc_last_error());
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
    return failed || ferror(stdout);
}
