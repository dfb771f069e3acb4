/* The window that a convolution or a pool slides over the spatial axes. */
#ifndef RULEKIT_WINDOW_H
#define RULEKIT_WINDOW_H

#include "rulekit/rule.h"

typedef struct window {
    int64_t rank; /* spatial */
    int64_t kernel[NNC_MAX_RANK];
    int64_t strides[NNC_MAX_RANK];
    int64_t dilations[NNC_MAX_RANK];
    int64_t pads[MAX_LISTED];
} window;

/* Where the attribute is absent, every value is the lowest allowed. */
nnc_status read_extents(emitter *e, const char *name, uint32_t index, int64_t count, int64_t lowest,
                        int64_t *values);
/* `weights` is NULL for a pool. */
nnc_status read_window(emitter *e, const nnc_tensor *weights, window *w);
nnc_status store_window(emitter *e, const window *w);
bool pads_to_same(const emitter *e);
void share_padding(const emitter *e, window *w, int64_t axis, int64_t total);
/* Settles the padding, stores the window, and gives the output's shape. */
nnc_status slide(emitter *e, window *w, int64_t channels, nnc_shape *shape);
/* The size of an axis that the window is spread over. */
int64_t spread(const window *w, int64_t axis, int64_t size);

#define STEPS LIST_OF(INTS, "strides"), LIST_OF(INTS, "dilations"), LIST_OF(INTS, "pads")
#define WINDOW                                                                                     \
    STEPS, LIST_OF(INTS, "kernel_shape"),                                                          \
        CHOICE("auto_pad", "NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID")

#endif
