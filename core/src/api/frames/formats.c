/* The table of frames' formats, and the matrices of their colours. */
#include "api/frames/formats.h"

#include "base/error.h"

#include <nncore/util.h>

enum { LONGEST_SIDE = 1 << 20 };

typedef struct format {
    uint8_t channels;
    uint8_t pixel_size; /* samples for each pixel, in the first plane */
    uint8_t planes;     /* chroma that has a plane of its own has half the rows */
    uint8_t
        offsets[FRAME_MOST_CHANNELS]; /* of R, G, B and A, or of Y, U and V, within their plane */
    uint8_t chroma_step;              /* zero unless it is YUV */
} format;

static const format formats[] = {
    [NNC_FRAME_RGB] = {3, 3, 1, {0, 1, 2}},     [NNC_FRAME_BGR] = {3, 3, 1, {2, 1, 0}},
    [NNC_FRAME_RGBA] = {4, 4, 1, {0, 1, 2, 3}}, [NNC_FRAME_BGRA] = {4, 4, 1, {2, 1, 0, 3}},
    [NNC_FRAME_GREY] = {1, 1, 1, {0}},          [NNC_FRAME_NV12] = {3, 1, 2, {0, 0, 1}, 2},
    [NNC_FRAME_NV21] = {3, 1, 2, {0, 1, 0}, 2}, [NNC_FRAME_I420] = {3, 1, 3, {0, 0, 0}, 1},
    [NNC_FRAME_YUYV] = {3, 2, 1, {0, 1, 3}, 4}, [NNC_FRAME_UYVY] = {3, 2, 1, {1, 0, 2}, 4},
};

static int32_t halved(int32_t size) {
    return size - size / 2;
}

static nnc_status settle_crop(const char *side, int32_t size, bool in_pairs, int32_t *start,
                              int32_t *length) {
    if (*start < 0 || *start >= size || *length < 0 || *length > size - *start)
        return error_set(NNC_ERROR_ARGUMENT, "a crop of %d pixels from %d is outside the %s of %d",
                         *length, *start, side, size);
    const int32_t early = in_pairs ? *start % 2 : 0;
    *length = (*length ? *length : size - *start) + early;
    *start -= early;
    return NNC_OK;
}

static nnc_status settle(nnc_frame_spec *spec, const format *f, int32_t sample_size) {
    if (spec->width < 1 || spec->height < 1 || spec->width > LONGEST_SIDE ||
        spec->height > LONGEST_SIDE)
        return error_set(NNC_ERROR_ARGUMENT, "a frame is %dx%d, but each side must be from 1 to %d",
                         spec->width, spec->height, LONGEST_SIDE);
    const int32_t pixels = f->chroma_step > 1 ? 2 * halved(spec->width) : spec->width;
    const int32_t row_size = pixels * f->pixel_size * sample_size;
    spec->stride = spec->stride ? spec->stride : row_size;
    if (spec->stride < row_size || spec->stride % sample_size)
        return error_set(NNC_ERROR_ARGUMENT, "a stride of %d bytes does not fit rows of %d",
                         spec->stride, row_size);
    NNC_TRY(settle_crop("width", spec->width, f->chroma_step, &spec->crop_x, &spec->crop_width));
    return settle_crop("height", spec->height, f->planes > 1, &spec->crop_y, &spec->crop_height);
}

nnc_status frame_lay_out(nnc_frame_spec *spec, bool with_alpha, frame_layout *layout) {
    if (spec->format < 0 || spec->format >= (int32_t)NNC_COUNT(formats))
        return error_set(NNC_ERROR_ARGUMENT, "there is no format of frame %d", spec->format);
    const format *f = &formats[spec->format];
    const int32_t sample_size = spec->flags & NNC_FRAME_16_BITS ? 2 : 1;
    NNC_TRY(settle(spec, f, sample_size));
    const int64_t stride = spec->stride / sample_size;
    const int64_t chroma_stride = f->planes == 3 ? halved((int32_t)stride) : stride;
    const int64_t chroma_size = chroma_stride * halved(spec->height);
    layout->sample_count = stride * spec->height + (f->planes - 1) * chroma_size;
    layout->channels = f->channels == 4 && !with_alpha ? 3 : f->channels;
    for (int c = 0; c < layout->channels; c++) {
        frame_plane p = {f->offsets[c], stride, f->pixel_size, spec->crop_height, spec->crop_width};
        int64_t x = spec->crop_x, y = spec->crop_y;
        if (c > 0 && f->chroma_step) {
            p.step = f->chroma_step;
            p.width = halved(spec->crop_width);
            x /= 2;
        }
        if (c > 0 && f->planes > 1) {
            p.offset += stride * spec->height + (c == 2 && f->planes == 3 ? chroma_size : 0);
            p.row_stride = chroma_stride;
            p.height = halved(spec->crop_height);
            y /= 2;
        }
        p.offset += y * p.row_stride + x * p.step;
        layout->planes[c] = p;
    }
    return NNC_OK;
}

/* A level is the sum of each of the frame's channels times its weight, and of the constant. */
typedef struct level {
    double weights[FRAME_MOST_CHANNELS], constant;
} level;

/* Of red, green and blue in luma. */
static const double BT601[] = {0.299, 0.587, 0.114}, BT709[] = {0.2126, 0.7152, 0.0722};

static level from_yuv(const nnc_frame_spec *spec, int color) {
    const double *k = spec->flags & NNC_FRAME_BT709 ? BT709 : BT601;
    const bool full = spec->flags & NNC_FRAME_FULL_RANGE;
    const double y = full ? 1 : 255.0 / 219, chroma = full ? 2 : 2 * 255.0 / 224;
    const double u = chroma * (1 - k[2]) * (double[]){0, -k[2] / k[1], 1}[color];
    const double v = chroma * (1 - k[0]) * (double[]){1, -k[0] / k[1], 0}[color];
    return (level){{y, u, v}, (full ? 0 : -16 * y) - 128 * (u + v)};
}

/* `color` counts red, green, blue and alpha. */
static level level_of(const nnc_frame_spec *spec, int frame_channels, int color) {
    level own = {0};
    if (color == 3 && frame_channels < 4)
        own.constant = 255;
    else if (formats[spec->format].chroma_step)
        own = from_yuv(spec, color);
    else
        own.weights[frame_channels == 1 ? 0 : color] = 1;
    return own;
}

static level grey_of(const nnc_frame_spec *spec, int frame_channels) {
    level grey = {0};
    for (int color = 0; color < 3; color++) {
        const level own = level_of(spec, frame_channels, color);
        grey.constant += BT601[color] * own.constant;
        for (int c = 0; c < frame_channels; c++)
            grey.weights[c] += BT601[color] * own.weights[c];
    }
    return grey;
}

void frame_colors(const nnc_frame_spec *spec, int frame_channels, int model_channels, float *rows) {
    const double steps_per_level = spec->flags & NNC_FRAME_16_BITS ? 257 : 1;
    for (int k = 0; k < model_channels; k++) {
        const int color = spec->flags & NNC_FRAME_TO_BGR && k < 3 ? 2 - k : k;
        const level own = model_channels == 1 ? grey_of(spec, frame_channels)
                                              : level_of(spec, frame_channels, color);
        for (int c = 0; c < frame_channels; c++)
            *rows++ = (float)(own.weights[c] / steps_per_level);
        *rows++ = (float)own.constant;
    }
}
