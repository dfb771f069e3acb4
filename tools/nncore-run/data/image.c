/* Decoding pictures, which the library then takes as frames. */
#include "data/image.h"

#include "support/allocate.h"
#include "support/files.h"

#include <stb/stb_image.h>

#include <limits.h>
#include <stdlib.h>

enum { MOST_PIXELS = 1 << 27 };

/* Red, green, blue and alpha. */
typedef struct picture {
    uint8_t *pixels;
    int width;
    int height;
    size_t pixel_size; /* 4 bytes, or 8 */
} picture;

static bool is_png_or_jpeg(const void *bytes, size_t size) {
    return size >= 4 && (memcmp(bytes, "\x89PNG", 4) == 0 || memcmp(bytes, "\xff\xd8\xff", 3) == 0);
}

/* Other kinds count too, so that they are refused rather than taken for raw data. */
bool is_picture(const char *path, const void *bytes, size_t size) {
    static const char *const extensions[] = {".png", ".jpg", ".jpeg", ".bmp",  ".gif", ".ppm",
                                             ".pgm", ".tif", ".tiff", ".webp", ".heic"};
    for (size_t i = 0; i < NNC_COUNT(extensions); i++)
        if (has_extension(path, extensions[i]))
            return true;
    return is_png_or_jpeg(bytes, size);
}

static void turn_upright(picture *image, int orientation) {
    static const bool mirrors_x[] = {[2] = true, [3] = true, [7] = true, [8] = true};
    static const bool mirrors_y[] = {[3] = true, [4] = true, [6] = true, [7] = true, [8] = false};
    const bool transposed = orientation >= 5;
    const picture stored = *image;
    const size_t size = stored.pixel_size;
    image->width = transposed ? stored.height : stored.width;
    image->height = transposed ? stored.width : stored.height;
    uint8_t *to = image->pixels = allocate((size_t)stored.width * (size_t)stored.height, size);
    for (int row = 0; row < image->height; row++)
        for (int column = 0; column < image->width; column++, to += size) {
            int x = transposed ? row : column;
            int y = transposed ? column : row;
            x = mirrors_x[orientation] ? stored.width - 1 - x : x;
            y = mirrors_y[orientation] ? stored.height - 1 - y : y;
            memcpy(to, stored.pixels + ((size_t)y * (size_t)stored.width + (size_t)x) * size, size);
        }
    free(stored.pixels);
}

/* libstb knows more formats, but misreads them silently when they are truncated or 16-bit. */
static nnc_status decode(const void *bytes, size_t size, picture *image) {
    int *width = &image->width, *height = &image->height, channels = 0;
    if (!is_png_or_jpeg(bytes, size))
        return fail("it is damaged, or is neither PNG nor JPEG: save it as one of those");
    if (size > INT_MAX || !stbi_info_from_memory(bytes, (int)size, width, height, &channels))
        return fail("the picture is truncated or damaged");
    if ((int64_t)*width * *height > MOST_PIXELS)
        return fail("it has more than %d pixels", MOST_PIXELS);
    const bool deep = stbi_is_16_bit_from_memory(bytes, (int)size);
    image->pixel_size = deep ? 8 : 4;
    image->pixels =
        deep ? (uint8_t *)stbi_load_16_from_memory(bytes, (int)size, width, height, &channels, 4)
             : stbi_load_from_memory(bytes, (int)size, width, height, &channels, 4);
    if (!image->pixels)
        return fail("the picture is truncated or damaged (%s)", stbi_failure_reason());
    const int orientation = exif_orientation(bytes, size);
    if (orientation > 1)
        turn_upright(image, orientation);
    return NNC_OK;
}

static void spread(const channel_values *given, float *each) {
    for (size_t c = 0; given->count && c < MOST_CHANNELS; c++)
        each[c] = (float)given->values[given->count == 1 ? 0 : c];
}

static nnc_status check_channel_values(const char *option, size_t count, size_t channels) {
    if (count > 1 && count != channels)
        return fail_usage("%s gives %zu values, but the input has %zu channel%s", option, count,
                          channels, plural(channels));
    return NNC_OK;
}

nnc_status take_frames(nnc_graph *graph, size_t index, const pixel_format *format,
                       nnc_frame_mapping *mapping) {
    nnc_frame_spec spec = format->frame;
    spec.struct_size = sizeof spec;
    spec.flags |=
        (format->bgr ? NNC_FRAME_TO_BGR : 0) | (format->letterbox ? NNC_FRAME_LETTERBOX : 0) |
        (format->antialias ? NNC_FRAME_ANTIALIAS : 0) |
        (format->full_range ? NNC_FRAME_FULL_RANGE : 0) | (format->bt709 ? NNC_FRAME_BT709 : 0);
    spec.border = (float)format->border;
    if (format->mean.count) /* even zeros ask for real values */
        spread(&(channel_values){1, {1}}, spec.std);
    spread(&format->mean, spec.mean);
    spread(&format->std, spec.std);
    *mapping = (nnc_frame_mapping){.struct_size = sizeof *mapping};
    NNC_TRY(nnc_graph_take_frames(graph, index, &spec, mapping));
    NNC_TRY(check_channel_values("--mean", format->mean.count, (size_t)mapping->channels));
    return check_channel_values("--std", format->std.count, (size_t)mapping->channels);
}

/* Runs a graph that is nothing but the model's input. */
static nnc_status convert(nnc_graph *graph, const picture *image, pixel_format format,
                          const nnc_tensor *input, array *values) {
    const nnc_tensor_spec like = {sizeof like,           .name = input->name,
                                  .type = input->type,   .layout = input->layout,
                                  .shape = input->shape, .quantization = input->quantization};
    format.antialias = true;
    format.frame.format = NNC_FRAME_RGBA;
    format.frame.flags = image->pixel_size == 8 ? NNC_FRAME_16_BITS : 0;
    format.frame.width = image->width;
    format.frame.height = image->height;
    format.frame.stride = 0;
    NNC_TRY(nnc_graph_add_output(graph, nnc_graph_add_input(graph, &like), NULL));
    NNC_TRY(take_frames(graph, 0, &format, &(nnc_frame_mapping){0}));
    NNC_TRY(nnc_graph_finalize(graph));
    nnc_context *context = nnc_graph_context(graph);
    const nnc_binding pixels = {sizeof pixels, image->pixels,
                                nnc_tensor_bytes(nnc_graph_input(graph, 0))};
    NNC_TRY(nnc_context_bind_input(context, 0, &pixels));
    NNC_TRY(nnc_context_run(context));
    const nnc_tensor *result = NULL;
    const void *data = nnc_context_output(context, 0, &result);
    *values = (array){result->type, result->shape};
    NNC_TRY(array_allocate(values));
    memcpy(values->data, data, nnc_tensor_bytes(result));
    return NNC_OK;
}

nnc_status picture_to_array(const void *bytes, size_t size, const pixel_format *format,
                            const nnc_tensor *input, array *values) {
    /* A runtime of its own, so that no setting that is meant for the model applies. */
    const nnc_runtime_options plain = {
        sizeof plain, "/dev/null",
        NNC_LIST(const char *, "graph.target=cpu", "graph.fallback=on", "graph.precision=fp32",
                 "memory.budget=", "cache.directory=none", "run.threads=1", NULL)};
    nnc_runtime *runtime = NULL;
    nnc_graph *graph = NULL;
    picture image = {0};
    nnc_status status = decode(bytes, size, &image);
    if (status == NNC_OK)
        status = nnc_runtime_create(&plain, &runtime);
    if (status == NNC_OK)
        status = nnc_graph_create(runtime, &graph);
    if (status == NNC_OK)
        status = convert(graph, &image, *format, input, values);
    if (status > NNC_OK)
        status = fail("%s", nnc_last_error());
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
    free(image.pixels);
    return status;
}
