/* Camera frames and decoded pictures as a model's input. */
#ifndef NNCORE_FRAMES_H
#define NNCORE_FRAMES_H

#include <nncore/nncore.h>

NNC_BEGIN_DECLS

enum {
    NNC_FRAME_RGB = 0,
    NNC_FRAME_BGR = 1,
    NNC_FRAME_RGBA = 2,
    NNC_FRAME_BGRA = 3,
    NNC_FRAME_GREY = 4,
    NNC_FRAME_NV12 = 5, /* the rows of Y, then half as many of U and V in turn */
    NNC_FRAME_NV21 = 6, /* the same with V first */
    NNC_FRAME_I420 = 7, /* the rows of Y, then those of U and those of V, at half the stride */
    NNC_FRAME_YUYV = 8,
    NNC_FRAME_UYVY = 9,
};

enum {
    NNC_FRAME_LETTERBOX = 1 << 0, /* keep the proportions, between even borders */
    NNC_FRAME_ANTIALIAS =
        1 << 1,                /* when shrinking, every pixel counts, not just the nearest four */
    NNC_FRAME_TO_BGR = 1 << 2, /* the model takes blue first */
    NNC_FRAME_FULL_RANGE = 1 << 3, /* Y runs from 0 to 255, as in JPEG, not from 16 to 235 */
    NNC_FRAME_BT709 = 1 << 4,      /* the colours of HD video, not BT.601's */
    NNC_FRAME_16_BITS = 1 << 5,    /* each sample is a uint16, from 0 to 65535 */
};

typedef struct nnc_frame_spec {
    uint32_t struct_size;
    int32_t format; /* NNC_FRAME_RGB and so on */
    uint32_t flags; /* NNC_FRAME_LETTERBOX and so on */
    int32_t width;
    int32_t height;
    int32_t stride; /* bytes from one row to the next; zero if there is no gap */
    /* The part to use; zeros for all. Where pixels share their colour, it grows to start with a
     * pair. */
    int32_t crop_x;
    int32_t crop_y;
    int32_t crop_width;
    int32_t crop_height;
    /* Levels from 0 to 255 become (level - mean) / std, in the model's order of channels. A std of
     * zero counts as 1. If all are zero, a uint8 input takes the levels as they are, whatever its
     * quantization, and an int8 one takes them less 128. */
    float mean[4];
    float std[4];
    float border; /* the level of a letterbox's borders */
} nnc_frame_spec;

/* The point (x, y) of the model's input, in its pixels, shows the frame's point
 * (x * scale_x + offset_x, y * scale_y + offset_y). */
typedef struct nnc_frame_mapping {
    uint32_t struct_size;
    int32_t channels; /* these three are the model's input's */
    int32_t width;
    int32_t height;
    float scale_x;
    float scale_y;
    float offset_x;
    float offset_y;
} nnc_frame_mapping;

/* Makes an input that is a picture with 1, 3 or 4 channels take frames instead: it becomes a vector
 * of their samples, under the same name. Sides that neither the model nor
 * nnc_graph_set_input_shape() has fixed are the crop's, to the nearest multiple of 32. `mapping`
 * may be NULL. A spec that does not fit leaves the graph as it was. */
NNC_API nnc_status nnc_graph_take_frames(nnc_graph *graph, size_t index, const nnc_frame_spec *spec,
                                         nnc_frame_mapping *mapping);

NNC_END_DECLS
#endif
