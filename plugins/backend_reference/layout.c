/* Operators that copy elements by a fixed rule. */
#include "kernel.h"

static inline void copy_sized(char *to, const char *from, line at, size_t size) {
    for (int64_t i = 0; i < at.count; i++)
        memcpy(to + i * size, from + (at.start + i * at.stride) * size, size);
}

static void copy_line(view y, int64_t index, view x, line at) {
    const size_t size = nnc_type_size(y.type);
    char *to = (char *)y.data + index * size;
    if (at.stride == 1)
        copy_elements(y, index, x, at.start, at.count);
    else if (size == sizeof(float)) /* a constant size makes the copies plain moves */
        copy_sized(to, x.data, at, sizeof(float));
    else
        copy_sized(to, x.data, at, size);
}

/* Fills the output from the input at `start`, read with these strides. */
static nnc_status copy_strided(const kernel_call *call, int64_t start, const int64_t *strides) {
    enum { CACHED_COLUMNS = 32 };
    const view x = input(call, 0), y = output(call, 0);
    loop_nest nest = {.shape = *y.shape, .operand_count = 1};
    memcpy(nest.strides[0], strides, sizeof nest.strides[0]);
    loop_nest_simplify(&nest);
    const int64_t last = nest.shape.rank - 1, width = nest.shape.dims[last];
    const int64_t stride = nest.strides[0][last], rows = count_of(y) / width;
    const int64_t band = stride > CACHED_COLUMNS ? CACHED_COLUMNS : width;
    for (int64_t column = 0; column < width; column += band) {
        for (int64_t row = 0; row < rows && goes_on(call); row++) {
            int64_t offset = 0;
            loop_nest_offsets(&nest, last, row, &offset);
            copy_line(
                y, row * width + column, x,
                (line){start + offset + column * stride, stride, lesser(band, width - column)});
        }
    }
    return NNC_OK;
}

static nnc_status copy(const kernel_call *call) {
    copy_elements(output(call, 0), 0, input(call, 0), 0, count_of(output(call, 0)));
    return NNC_OK;
}

static nnc_status transpose(const kernel_call *call) {
    const view x = input(call, 0);
    const int64_t *order = nnc_attr_ints(call->node, "perm");
    int64_t strides[NNC_MAX_RANK] = {0};
    for (int64_t axis = 0; axis < x.shape->rank; axis++)
        strides[axis] = stride_of(x, order[axis]);
    return copy_strided(call, 0, strides);
}

static nnc_status slice(const kernel_call *call) {
    const view x = input(call, 0);
    const int64_t *starts = nnc_attr_ints(call->node, "starts");
    const int64_t *steps = nnc_attr_ints(call->node, "steps");
    int64_t start = 0, strides[NNC_MAX_RANK] = {0};
    for (int64_t axis = 0; axis < x.shape->rank; axis++) {
        start += starts[axis] * stride_of(x, axis);
        strides[axis] = steps[axis] * stride_of(x, axis);
    }
    return copy_strided(call, start, strides);
}

static nnc_status expand(const kernel_call *call) {
    const loop_nest nest = broadcast_inputs(call, 1);
    return copy_strided(call, 0, nest.strides[0]);
}

static nnc_status concat(const kernel_call *call) {
    const view y = output(call, 0);
    const int64_t axis = int_attr(call, "axis"), rows = nnc_shape_span(y.shape, 0, axis);
    int64_t filled = 0;
    for (int64_t row = 0; row < rows && goes_on(call); row++) {
        for (uint32_t i = 0; i < call->node->input_count; i++) {
            const int64_t width = count_of(input(call, i)) / rows;
            copy_elements(y, filled, input(call, i), row * width, width);
            filled += width;
        }
    }
    return NNC_OK;
}

/* The cell that a position of a padded axis repeats; -1 for the constant. */
static int64_t padded_source(const char *mode, int64_t position, int64_t size) {
    if (position >= 0 && position < size)
        return position;
    if (strcmp(mode, "constant") == 0)
        return -1;
    if (strcmp(mode, "edge") == 0 || size == 1)
        return position < 0 ? 0 : size - 1;
    const int64_t period = strcmp(mode, "wrap") == 0 ? size : 2 * (size - 1);
    const int64_t phase = (position % period + period) % period;
    return phase < size ? phase : period - phase;
}

static nnc_status pad(const kernel_call *call) {
    const view x = input(call, 0), y = output(call, 0);
    const view value = input(call, 1).shape ? input(call, 1) : (view){y.type, NULL, &(number){0}};
    const char *mode = nnc_attr_string(call->node, "mode", "");
    const int64_t *pads = nnc_attr_ints(call->node, "pads");
    nnc_shape rows = *y.shape;
    const int64_t last = --rows.rank;
    int64_t position[NNC_MAX_RANK] = {0}, filled = 0;
    do {
        int64_t row = 0;
        for (int64_t axis = 0; axis < last && row >= 0; axis++) {
            const int64_t cell = padded_source(mode, position[axis] - pads[axis], dim(x, axis));
            row = cell < 0 ? -1 : row * dim(x, axis) + cell;
        }
        if (row < 0) {
            copy_line(y, filled, value, (line){0, 0, dim(y, last)});
            filled += dim(y, last);
            continue;
        }
        for (int64_t column = 0, count = 0; column < dim(y, last); column += count) {
            const int64_t cell = padded_source(mode, column - pads[last], dim(x, last));
            count = cell >= 0 && column == pads[last] ? dim(x, last) : 1;
            copy_elements(y, filled, cell < 0 ? value : x, cell < 0 ? 0 : row * dim(x, last) + cell,
                          count);
            filled += count;
        }
    } while (next_position(&rows, position) && goes_on(call));
    return NNC_OK;
}

const kernel layout_kernels[] = {
    {"BitCast", copy}, {"Concat", concat}, {"Expand", expand},       {"Pad", pad},
    {"Reshape", copy}, {"Slice", slice},   {"Transpose", transpose}, {NULL},
};
