/* Decoding, resizing and laying out pictures. */
#include "data/image.h"

#include "support/allocate.h"
#include "support/files.h"
#include "support/text.h"

#include <stb/stb_image.h>

#include <limits.h>
#include <math.h>
#include <stdlib.h>

enum {
    MOST_PIXELS = 1 << 27,
    OPEN_SIDE_STEP = 32,   /* the usual total stride of a vision network */
    STEPS_PER_LEVEL = 257, /* of a 16-bit sample, for each level from 0 to 255 */
    NO_AXIS = -1,
};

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

static bool is_channel_count(int64_t dim) {
    return dim == 1 || dim == 3 || dim == 4;
}

/* Of an input's last three axes. Where either end could be the channels, its layout decides. */
static bool has_channels_last(const nnc_tensor *input) {
    const nnc_shape *shape = &input->shape;
    const int64_t first = shape->dims[shape->rank - 3];
    const int64_t last = shape->dims[shape->rank - 1];
    if (input->layout == NNC_LAYOUT_NHWC)
        return is_channel_count(last) || last < 0;
    return is_channel_count(last) && (!is_channel_count(first) || (shape->rank == 3 && last == 1));
}

static nnc_status find_axes(const nnc_tensor *input, picture_axes *axes) {
    const int64_t *dims = input->shape.dims;
    const int64_t rank = input->shape.rank;
    if (rank == 2 && dims[0] != 1)
        *axes = (picture_axes){.channel = NO_AXIS, .height = 0, .width = 1};
    else if (rank >= 3 && has_channels_last(input))
        *axes = (picture_axes){.height = rank - 3, .width = rank - 2, .channel = rank - 1};
    else if (rank >= 3 && (is_channel_count(dims[rank - 3]) || dims[rank - 3] < 0))
        *axes = (picture_axes){.channel = rank - 3, .height = rank - 2, .width = rank - 1};
    else
        return fail("input '%s' is %s, which is not the shape of a picture with 1, 3 or 4 channels",
                    printable(input->name).text, shape_text(&input->shape).text);
    return NNC_OK;
}

static size_t channel_count(const nnc_shape *shape, picture_axes axes) {
    return axes.channel == NO_AXIS ? 1 : (size_t)shape->dims[axes.channel];
}

/* Exif orientations 5 to 8 swap the two sides. */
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
        else /* the first of three axes is more often a batch of grey pictures than channels */
            shape->dims[axis] = axis == axes.channel && shape->rank > 3 ? 3 : 1;
    }
    const int64_t height = shape->dims[axes.height];
    const int64_t width = shape->dims[axes.width];
    if (height < 1 || width < 1 || height > MOST_PIXELS / width)
        return fail("a picture cannot be resized to %s", shape_text(shape).text);
    return NNC_OK;
}

/* libstb knows more formats, but misreads them silently when they are truncated or 16-bit. */
static nnc_status decode(const void *bytes, size_t size, picture *image) {
    int stored_depth = 0;
    if (!is_png_or_jpeg(bytes, size))
        return fail("it is damaged, or is neither PNG nor JPEG: save it as one of those");
    if (size > INT_MAX ||
        !stbi_info_from_memory(bytes, (int)size, &image->width, &image->height, &stored_depth))
        return fail("the picture is truncated or damaged");
    if ((int64_t)image->width * image->height > MOST_PIXELS)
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

/* From 0 to 255. Grey is the luma of ITU-R BT.601, written so that a grey pixel stays exact. */
static double level_of(const uint16_t *pixel, size_t channel, size_t channels, bool bgr) {
    enum { RED, GREEN, BLUE };
    double sample = pixel[bgr && channel <= BLUE ? BLUE - channel : channel];
    if (channels == 1)
        sample =
            pixel[RED] + 0.587 * (pixel[GREEN] - pixel[RED]) + 0.114 * (pixel[BLUE] - pixel[RED]);
    return sample / STEPS_PER_LEVEL;
}

static double for_channel(const channel_values *given, size_t channel, double fallback) {
    return given->count == 0 ? fallback : given->values[given->count == 1 ? 0 : channel];
}

/* Without --mean and --std, an 8-bit input takes the pixels as they are, whatever its scale. */
static void fill(const picture *image, const pixel_format *format, const nnc_tensor *input,
                 picture_axes axes, void *data) {
    const nnc_shape *shape = &input->shape;
    const size_t channels = channel_count(shape, axes);
    const bool as_they_are =
        nnc_type_size(input->type) == 1 && !format->mean.count && !format->std.count;
    const size_t height = (size_t)shape->dims[axes.height];
    const size_t width = (size_t)shape->dims[axes.width];
    const size_t column_step = axes.channel > axes.width ? channels : 1;
    const size_t channel_step = axes.channel > axes.width ? 1 : height * width;
    const size_t count = height && width && channels ? (size_t)nnc_shape_count(shape) : 0;
    for (size_t i = 0; i < count; i++) {
        const size_t channel = i / channel_step % channels;
        const size_t position = i / column_step;
        const uint16_t *pixel = upright_pixel(image, position / width % height, position % width);
        const double level = level_of(pixel, channel, channels, format->bgr);
        if (as_they_are)
            element_set(input->type, data, i, level - (input->type == NNC_INT8 ? 128 : 0));
        else
            element_set_real(input, data, i,
                             (level - for_channel(&format->mean, channel, 0)) /
                                 for_channel(&format->std, channel, 1));
    }
}

static nnc_status check_channel_values(const char *option, size_t count, size_t channels) {
    if (count > 1 && count != channels)
        return fail_usage("%s gives %zu values, but the input has %zu channel%s", option, count,
                          channels, plural(channels));
    return NNC_OK;
}

static nnc_status convert(picture *image, const pixel_format *format, const nnc_tensor *input,
                          picture_axes axes, array *values) {
    NNC_TRY(close_shape(image, axes, &values->shape));
    const int64_t *dims = values->shape.dims;
    const size_t channels = channel_count(&values->shape, axes);
    NNC_TRY(check_channel_values("--mean", format->mean.count, channels));
    NNC_TRY(check_channel_values("--std", format->std.count, channels));
    NNC_TRY(array_allocate(values));
    resize(image, (int)dims[axes.width], (int)dims[axes.height]);
    nnc_tensor closed = *input;
    closed.shape = values->shape;
    fill(image, format, &closed, axes, values->data);
    return NNC_OK;
}

nnc_status picture_to_array(const void *bytes, size_t size, const pixel_format *format,
                            const nnc_tensor *input, array *values) {
    picture_axes axes = {0};
    NNC_TRY(find_axes(input, &axes));
    picture image = {.depth = channel_count(&input->shape, axes) == 4 ? 4 : 3};
    *values = (array){input->type, input->shape};
    nnc_status status = decode(bytes, size, &image);
    if (image.samples)
        status = convert(&image, format, input, axes, values);
    free(image.samples);
    return status;
}
