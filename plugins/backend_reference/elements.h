/* Elements of any type. Kernels compute in the widest type of a domain, and round once, when they
 * store: that way each is written once, and is more exact than those that it checks. */
#ifndef REFERENCE_ELEMENTS_H
#define REFERENCE_ELEMENTS_H

#include "common/integers.h"

#include <nncore/util.h>

/* A tensor's dense elements. An input that is left out has no shape. */
typedef struct view {
    nnc_type type;
    const nnc_shape *shape;
    void *data;
} view;

typedef enum domain { REAL, SIGNED, UNSIGNED } domain;

typedef union number {
    double real;
    int64_t integer;
    uint64_t natural;
} number;

/* How many numbers a kernel holds on its stack at a time. */
enum { CHUNK = 256 };

/* Elements `start`, `start + stride` and so on. */
typedef struct line {
    int64_t start;
    int64_t stride;
    int64_t count;
} line;

domain domain_of(nnc_type type);

/* Loads into the domain of the view's type. */
void load(view x, line at, number *values);
/* Integers wrap around. Reals become integers by rounding toward zero, and NaN becomes zero. */
void store(view y, line at, domain from, const number *values);

static inline number get(view x, int64_t index) {
    number value;
    load(x, (line){index, 1, 1}, &value);
    return value;
}

double get_converted(view x, int64_t index);

static inline double get_real(view x, int64_t index) {
    return x.type == NNC_FLOAT32 ? ((const float *)x.data)[index] : get_converted(x, index);
}

/* Of an int32 or int64 tensor. */
static inline int64_t get_index(view x, int64_t index) {
    return x.type == NNC_INT32 ? ((const int32_t *)x.data)[index]
                               : ((const int64_t *)x.data)[index];
}

static inline void set_real(view y, int64_t index, double value) {
    store(y, (line){index, 1, 1}, REAL, &(number){value});
}

/* Integers take the nearest value that they have. */
void set_nearest(view y, int64_t index, double value);

/* Negative, zero or positive. NaN is above all else. */
int compare_numbers(domain in, number a, number b);

/* Between two views of one type. */
void copy_elements(view to, int64_t to_index, view from, int64_t from_index, int64_t count);

static inline int64_t count_of(view x) {
    return nnc_shape_count(x.shape);
}

/* A negative axis counts from the end. */
static inline int64_t dim(view x, int64_t axis) {
    return x.shape->dims[axis < 0 ? x.shape->rank + axis : axis];
}

/* The elements of one step along `axis`. */
static inline int64_t stride_of(view x, int64_t axis) {
    return nnc_shape_span(x.shape, axis + 1, x.shape->rank);
}

/* How many lines run along `axis`, and the `index`-th of them. */
static inline int64_t line_count(view x, int64_t axis) {
    return nnc_shape_span(x.shape, 0, axis) * stride_of(x, axis);
}

static inline line line_along(view x, int64_t axis, int64_t index) {
    const int64_t stride = stride_of(x, axis), count = dim(x, axis);
    return (line){index / stride * count * stride + index % stride, stride, count};
}

/* Steps to the next position in `shape`, last axis fastest. False, and zeros, after the last. */
static inline bool next_position(const nnc_shape *shape, int64_t *position) {
    for (int64_t axis = shape->rank - 1; axis >= 0; axis--) {
        if (++position[axis] < shape->dims[axis])
            return true;
        position[axis] = 0;
    }
    return false;
}

#endif
