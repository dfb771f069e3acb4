/* The attributes of nncore.Frame, which docs/operator-forms.md describes. */
#ifndef RULEKIT_FRAME_H
#define RULEKIT_FRAME_H

#include <nncore/util.h>

enum { FRAME_MOST_CHANNELS = 4 };

/* Where one channel's samples lie in the input. */
typedef struct frame_plane {
    int64_t offset, row_stride, step, height, width;
} frame_plane;

enum { FRAME_PLANE_FIELDS = sizeof(frame_plane) / sizeof(int64_t) };

static inline int64_t frame_plane_count(const nnc_node *node) {
    return nnc_node_attr(node, "planes", NNC_ATTR_INTS)->count / FRAME_PLANE_FIELDS;
}

static inline frame_plane frame_plane_at(const nnc_node *node, int64_t index) {
    const int64_t *p = nnc_attr_ints(node, "planes") + index * FRAME_PLANE_FIELDS;
    return (frame_plane){p[0], p[1], p[2], p[3], p[4]};
}

/* From a row's first sample to just past its last. */
static inline int64_t frame_row_span(const frame_plane *p) {
    return (p->width - 1) * p->step + 1;
}

#endif
