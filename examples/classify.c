/* Classifies a picture with a model that takes 1xCxHxW pixels from 0 to 255:
 *
 *   classify examples/demo/fashion.onnx examples/demo/sample.png */
#include <nncore/nncore.h>
#include <nncore/util.h>

#include <stb/stb_image.h>

#include <stdio.h>

/* Resizes it by taking the nearest pixel. */
static bool read_picture(const char *path, const nnc_tensor *input, float *planes) {
    const int64_t channels = input->shape.dims[1];
    const int64_t height = input->shape.dims[2];
    const int64_t width = input->shape.dims[3];
    int own_width = 0;
    int own_height = 0;
    uint8_t *pixels = stbi_load(path, &own_width, &own_height, NULL, (int)channels);
    if (!pixels)
        return false;
    for (int64_t channel = 0; channel < channels; channel++)
        for (int64_t y = 0; y < height; y++)
            for (int64_t x = 0; x < width; x++) {
                const int64_t nearest = y * own_height / height * own_width + x * own_width / width;
                *planes++ = pixels[nearest * channels + channel];
            }
    stbi_image_free(pixels);
    return true;
}

static void print_best(nnc_context *context) {
    const nnc_tensor *output = NULL;
    const float *scores = nnc_context_output(context, 0, &output);
    int best = 0;
    for (int i = 1; i < nnc_shape_count(&output->shape); i++)
        if (scores[i] > scores[best])
            best = i;
    printf("class %d, score %.3f\n", best, scores[best]);
}

static bool is_picture_classifier(const nnc_graph *graph) {
    const nnc_tensor *input = nnc_graph_input(graph, 0);
    const nnc_tensor *output = nnc_graph_output(graph, 0);
    return input && input->type == NNC_FLOAT32 && input->shape.rank == 4 &&
           input->shape.dims[0] == 1 && input->shape.dims[1] <= STBI_rgb_alpha && output &&
           output->type == NNC_FLOAT32;
}

/* Returns why it failed, or NULL. */
static const char *classify(nnc_graph *graph, const char *picture) {
    if (nnc_graph_finalize(graph) != NNC_OK)
        return nnc_last_error();
    if (!is_picture_classifier(graph))
        return "the model must take float pixels of shape 1xCxHxW, and give float scores";
    nnc_context *context = nnc_graph_context(graph);
    if (!read_picture(picture, nnc_graph_input(graph, 0), nnc_context_input(context, 0)))
        return "the picture cannot be read";
    if (nnc_context_run(context) != NNC_OK)
        return nnc_last_error();
    print_best(context);
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: classify MODEL PICTURE\n", stderr);
        return 2;
    }
    nnc_runtime *runtime = NULL;
    nnc_graph *graph = NULL;
    const bool loaded = nnc_runtime_create(NULL, &runtime) == NNC_OK &&
                        nnc_graph_load(runtime, argv[1], &graph) == NNC_OK;
    const char *failure = loaded ? classify(graph, argv[2]) : nnc_last_error();
    if (failure)
        fprintf(stderr, "classify: %s\n", failure);
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
    return failure != NULL;
}
