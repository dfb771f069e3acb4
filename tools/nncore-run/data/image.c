#include "data/image.h"

#include "text.h"

#include <stb/stb_image.h>

#include <limits.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_PIXELS = 1 << 27, OPEN_SIDE_STEP = 32, STEPS_PER_LEVEL = 257 };

/* Red, green, blue and perhaps alpha, as stored: `orientation` is yet to be applied. */
typedef struct picture {
    uint16_t *samples;
    int width;
    int height;
    int depth;
    int orientation;
} picture;

/* Which axis of the input is which; a grey input may have none for channels. */
typedef struct picture_axes {
    int64_t channel;
    int64_t height;
    int64_t width;
} picture_axes;

bool is_picture(const char *path, const void *bytes, size_t size) {
    static const char *const extensions[] = {".png", ".jpg", ".jpeg", ".bmp",  ".gif", ".ppm",
                                             ".pgm", ".tif", ".tiff", ".webp", ".heic"};
    for (size_t i = 0; i < NNC_COUNT(extensions); i++)
        if (has_extension(path, extensions[i]))
            return true;
    return size >= 4 && (memcmp(bytes, "\x89PNG", 4) == 0 || memcmp(bytes, "\xff\xd8\xff", 3) == 0);
}

static bool is_channel_count(int64_t dim) {
    return dim == 1 || dim == 3 || dim == 4;
}

static nnc_status find_axes(const nnc_tensor *input, const nnc_shape *shape, picture_axes *axes) {
    const int64_t rank = shape->rank;
    if (rank == 2 && shape->dims[0] != 1) {
        *axes = (picture_axes){-1, 0, 1};
        return NNC_OK;
    }
    if (rank >= 3) {
        const int64_t first = shape->dims[rank - 3];
        const int64_t last = shape->dims[rank - 1];
        const bool says_last = input->layout == NNC_LAYOUT_NHWC;
        const bool may_be_first = is_channel_count(first) && !(rank == 3 && last == 1);
        const bool channels_last =
            is_channel_count(last) ? says_last || !may_be_first : says_last && last < 0;
        *axes = channels_last ? (picture_axes){rank - 1, rank - 3, rank - 2}
                              : (picture_axes){rank - 3, rank - 2, rank - 1};
        if (channels_last || may_be_first || first < 0)
            return NNC_OK;
    }
    return fail("input '%s' is %s, which is not the shape of a picture with 1, 3 or 4 channels",
                printable(input->name).text, shape_text(shape).text);
}

static bool is_transposed(const picture *image) {
    return image->orientation >= 5;
}

static int64_t open_side(int side) {
    const int steps = (side + OPEN_SIDE_STEP / 2) / OPEN_SIDE_STEP;
    return (steps ? steps : 1) * OPEN_SIDE_STEP;
}

static nnc_status close_shape(const picture *image, picture_axes axes, nnc_shape *shape) {
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        const bool is_side = axis == axes.height || axis == axes.width;
        const bool is_width = (axis == axes.width) != is_transposed(image);
        if (shape->dims[axis] >= 0)
            continue;
        if (is_side)
            shape->dims[axis] = open_side(is_width ? image->width : image->height);
        else
            shape->dims[axis] = axis != axes.channel ? 1 : shape->rank == 3 ? 1 : 3;
    }
    const int64_t height = shape->dims[axes.height];
    const int64_t width = shape->dims[axes.width];
    if (height < 1 || width < 1 || height > MOST_PIXELS / width)
        return fail("a picture cannot be resized to %s", shape_text(shape).text);
    return NNC_OK;
}

static nnc_status decode(const void *bytes, size_t size, picture *image) {
    int stored_depth = 0;
    if (size > INT_MAX ||
        !stbi_info_from_memory(bytes, (int)size, &image->width, &image->height, &stored_depth))
        return fail("it is damaged, or is neither PNG nor JPEG");
    if ((int64_t)image->width * llabs(image->height) > MOST_PIXELS)
        return fail("it has more than %d pixels", MOST_PIXELS);
    image->samples = stbi_load_16_from_memory(bytes, (int)size, &image->width, &image->height,
                                              &stored_depth, image->depth);
    if (!image->samples)
        return fail("the picture is truncated or damaged (%s)", stbi_failure_reason());
    image->orientation = exif_orientation(bytes, size);
    return NNC_OK;
}

/* Resamples the middle axis of [outer][from][inner] with a triangle that widens when it shrinks, so
 * that every source pixel counts. libstb's own resizer aborts on an assertion at some ratios. */
static uint16_t *resample(uint16_t *source, size_t outer, size_t from, size_t to, size_t inner) {
    if (from == to)
        return source;
    uint16_t *result = allocate(outer * to, inner * sizeof *result);
    float *sums = allocate(inner, sizeof *sums);
    const double step = (double)from / (double)to;
    const double radius = fmax(step, 1);
    for (size_t line = 0; line < outer * to; line++) {
        const double centre = ((double)(line % to) + 0.5) * step - 0.5;
        const size_t last = (size_t)fmin(centre + radius, (double)from - 1);
        float total = 0;
        memset(sums, 0, inner * sizeof *sums);
        for (size_t tap = (size_t)fmax(ceil(centre - radius), 0); tap <= last; tap++) {
            const float weight = (float)(1 - fabs((double)tap - centre) / radius);
            const uint16_t *samples = source + (line / to * from + tap) * inner;
            total += weight;
            for (size_t i = 0; i < inner; i++)
                sums[i] += weight * (float)samples[i];
        }
        for (size_t i = 0; i < inner; i++)
            result[line * inner + i] = (uint16_t)fminf(sums[i] / total + 0.5F, UINT16_MAX);
    }
    free(sums);
    free(source);
    return result;
}

static void resize(picture *image, int upright_width, int upright_height) {
    const int width = is_transposed(image) ? upright_height : upright_width;
    const int height = is_transposed(image) ? upright_width : upright_height;
    image->samples =
        resample(image->samples, 1, image->height, height, (size_t)image->width * image->depth);
    image->samples = resample(image->samples, height, image->width, width, image->depth);
    image->width = width;
    image->height = height;
}

static const uint16_t *upright_pixel(const picture *image, size_t row, size_t column) {
    static const bool mirrors_x[] = {[2] = true, [3] = true, [7] = true, [8] = true};
    static const bool mirrors_y[] = {[3] = true, [4] = true, [6] = true, [7] = true, [8] = false};
    size_t x = is_transposed(image) ? row : column;
    size_t y = is_transposed(image) ? column : row;
    x = mirrors_x[image->orientation] ? (size_t)image->width - 1 - x : x;
    y = mirrors_y[image->orientation] ? (size_t)image->height - 1 - y : y;
    return image->samples + (y * (size_t)image->width + x) * (size_t)image->depth;
}

/* From 0 to 255. Grey is the luma of ITU-R BT.601. */
static double level_of(const uint16_t *pixel, size_t channel, size_t channels, bool bgr) {
    const double sample =
        channels == 1 ? pixel[0] + 0.587 * (pixel[1] - pixel[0]) + 0.114 * (pixel[2] - pixel[0])
                      : pixel[bgr && channel < 3 ? 2 - channel : channel];
    return sample / STEPS_PER_LEVEL;
}

static double for_channel(const channel_values *given, size_t channel, double fallback) {
    return given->count == 0 ? fallback : given->values[given->count == 1 ? 0 : channel];
}

/* Without --mean and --std, an 8-bit input takes the pixels as they are, whatever its scale. */
static void fill(const picture *image, const options *given, const nnc_tensor *input,
                 picture_axes axes, size_t channels, void *data) {
    const nnc_shape *shape = &input->shape;
    const bool as_they_are =
        nnc_type_size(input->type) == 1 && !given->mean.count && !given->std.count;
    const size_t height = (size_t)shape->dims[axes.height];
    const size_t width = (size_t)shape->dims[axes.width];
    const size_t column_step = axes.channel > axes.width ? channels : 1;
    const size_t channel_step = axes.channel > axes.width ? 1 : height * width;
    const size_t count = height && width && channels ? (size_t)nnc_shape_count(shape) : 0;
    for (size_t i = 0; i < count; i++) {
        const size_t channel = i / channel_step % channels;
        const size_t position = i / column_step;
        const uint16_t *pixel = upright_pixel(image, position / width % height, position % width);
        const double level = level_of(pixel, channel, channels, given->bgr);
        if (as_they_are)
            element_set(input->type, data, i, level - (input->type == NNC_INT8 ? 128 : 0));
        else
            element_set_real(input, data, i,
                             (level - for_channel(&given->mean, channel, 0)) /
                                 for_channel(&given->std, channel, 1));
    }
}

static nnc_status check_channel_values(const char *option, size_t count, size_t channels) {
    if (count > 1 && count != channels)
        return fail_usage("%s gives %zu values, but the input has %zu channel%s", option, count,
                          channels, channels == 1 ? "" : "s");
    return NNC_OK;
}

static nnc_status convert(picture *image, const options *given, const nnc_tensor *input,
                          picture_axes axes, array *values) {
    NNC_TRY(close_shape(image, axes, &values->shape));
    const int64_t *dims = values->shape.dims;
    const size_t channels = axes.channel < 0 ? 1 : (size_t)dims[axes.channel];
    NNC_TRY(check_channel_values("--mean", given->mean.count, channels));
    NNC_TRY(check_channel_values("--std", given->std.count, channels));
    NNC_TRY(array_allocate(values));
    resize(image, (int)dims[axes.width], (int)dims[axes.height]);
    nnc_tensor closed = *input;
    closed.shape = values->shape;
    fill(image, given, &closed, axes, channels, values->data);
    return NNC_OK;
}

nnc_status picture_to_array(const void *bytes, size_t size, const options *given,
                            const nnc_tensor *input, const nnc_shape *shape, array *values) {
    picture_axes axes = {0};
    NNC_TRY(find_axes(input, shape, &axes));
    picture image = {.depth = axes.channel >= 0 && shape->dims[axes.channel] == 4 ? 4 : 3};
    *values = (array){input->type, *shape};
    nnc_status status = decode(bytes, size, &image);
    if (image.samples)
        status = convert(&image, given, input, axes, values);
    free(image.samples);
    return status;
}
