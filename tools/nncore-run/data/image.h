/* Pictures as a model's input. */
#ifndef NNCORE_RUN_DATA_IMAGE_H
#define NNCORE_RUN_DATA_IMAGE_H

#include "data/array.h"

#include <nncore/frames.h>

enum { MOST_CHANNELS = 4 };

/* No value, one for all channels, or one for each. */
typedef struct channel_values {
    size_t count;
    double values[MOST_CHANNELS];
} channel_values;

/* Pixels, from 0 to 255, become (pixel - mean) / std. All zeros leaves them as they are. */
typedef struct pixel_format {
    channel_values mean;
    channel_values std;
    bool bgr;
    bool letterbox;
    bool antialias;
    bool full_range;
    bool bt709;
    double border;
    nnc_frame_spec frame; /* the crop, and what --frame gives; else its width is zero */
} pixel_format;

/* As nnc_graph_take_frames(), for the frames that format->frame describes. */
nnc_status take_frames(nnc_graph *graph, size_t index, const pixel_format *format,
                       nnc_frame_mapping *mapping);

/* By its first bytes, or else its name. */
bool is_picture(const char *path, const void *bytes, size_t size);

/* Decodes a picture, turns it upright, and gives it the input's shape, layout and type. */
nnc_status picture_to_array(const void *bytes, size_t size, const pixel_format *format,
                            const nnc_tensor *input, array *values);

/* A JPEG's Exif orientation, from 1 (upright, also if it has none) to 8. */
int exif_orientation(const uint8_t *bytes, size_t size);

#endif
