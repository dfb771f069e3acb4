/* Every tensor in a CPU program is a strided view of some storage. Images lie channels-last, in
 * pixels of whole vectors, from one layer to the next; reshapes, transposes, slices and most
 * concatenations only make new views. */
#ifndef CPU_COMPILE_VIEW_H
#define CPU_COMPILE_VIEW_H

#include "common/strides.h"
#include "cpu/kernels.h"

#include <nncore/backend.h>

typedef struct storage {
    const char *name;
    nnc_buffer buffer; /* made when a task first needs it */
    bool external;     /* weights, or a tensor that the core knows */
    int64_t bytes;
    /* Set for a channels-last image, which a chain may hold a few rows of. */
    int64_t images, height, row_bytes;
    /* Steps, by their position. */
    int64_t first_writer, last_user;
    int64_t writer_count;
} storage;

typedef struct view {
    storage *storage; /* NULL: an operand that is left out */
    nnc_type type;
    int64_t offset; /* in elements, as the strides */
    nnc_shape shape;
    int64_t strides[NNC_MAX_RANK];
} view;

/* The axes of an image's view. */
enum { AXIS_N, AXIS_C, AXIS_Y, AXIS_X };

/* How a step wants a tensor laid out. */
typedef struct layout {
    enum {
        LAYOUT_ANY,   /* the order is only a preference */
        LAYOUT_RUNS,  /* the order's last axis has stride one */
        LAYOUT_DENSE, /* exactly this order, with no gaps */
    } demand;
    int64_t order[NNC_MAX_RANK]; /* axes, slowest first */
} layout;

layout layout_dense(int64_t rank);
/* The last axis is contiguous. */
layout layout_rows(int64_t rank);
/* The channels, axis 1, are contiguous. */
layout layout_pixels(int64_t rank);
/* The order of a view's strides, with its fastest axis contiguous. */
layout layout_of(const view *v);

bool view_conforms(const view *v, const layout *wanted);
/* Whether both give each element the same address. */
bool view_equal(const view *a, const view *b);

view view_permute(const view *v, const int64_t *perm);
/* Undoes view_permute(). */
view view_unpermute(const view *v, const int64_t *perm);
view view_slice(const view *v, int64_t axis, int64_t start, int64_t count, int64_t step);
view view_broadcast(const view *v, const nnc_shape *shape);
/* False if no strides give the same elements, in the same order, in this shape. */
bool view_reshape(const view *v, const nnc_shape *shape, view *result);
/* An [N, C, X] view as [N, C, 1, X]; any other as it is. */
view view_as_image(const view *v);
/* Whether row y of this view of an image lies within row y of its storage. */
bool view_follows_rows(const view *v);

#endif
