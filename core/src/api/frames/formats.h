/* Where each format of frame keeps its samples, and what colours they stand for. */
#ifndef CORE_API_FRAMES_FORMATS_H
#define CORE_API_FRAMES_FORMATS_H

#include "rulekit/frame.h"

#include <nncore/frames.h>

typedef struct frame_layout {
    int64_t sample_count; /* of the whole frame */
    int channels;
    frame_plane planes[FRAME_MOST_CHANNELS];
} frame_layout;

/* Checks the spec, and fills in its stride and its crop. Alpha is left out unless it is wanted. */
nnc_status frame_lay_out(nnc_frame_spec *spec, bool with_alpha, frame_layout *layout);

/* Writes a row for each of the model's channels: a weight for each of the frame's, then a constant.
 * They give levels from 0 to 255. */
void frame_colors(const nnc_frame_spec *spec, int frame_channels, int model_channels, float *rows);

#endif
