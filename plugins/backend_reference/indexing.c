/* Operators that read or write at indices. */
#include "functions.h"
#include "kernel.h"

#include <inttypes.h>

static nnc_status gather(const kernel_call *call) {
    const view x = input(call, 0), indices = input(call, 1);
    const int64_t axis = int_attr(call, "axis"), size = dim(x, axis), width = stride_of(x, axis);
    const int64_t count = count_of(indices), rows = nnc_shape_span(x.shape, 0, axis);
    for (int64_t row = 0; row < rows && goes_on(call); row++) {
        for (int64_t i = 0; i < count && goes_on_at(call, i); i++) {
            int64_t index = get_index(indices, i);
            NNC_TRY(check_index(call, size, &index));
            copy_elements(output(call, 0), (row * count + i) * width, x,
                          (row * size + index) * width, width);
        }
    }
    return NNC_OK;
}

/* Moves elements between the indexed tensor and the one that lists them in order: a gather's
 * output, or a scatter's updates. */
typedef struct exchange {
    view indexed;
    view listed;
    bool scatters;
    row_function reduction;
} exchange;

static exchange begin_exchange(const kernel_call *call) {
    static const char *const reductions[][2] = {
        {"add", "Add"}, {"mul", "Mul"}, {"max", "Max"}, {"min", "Min"}};
    const view x = input(call, 0), y = output(call, 0);
    if (call->node->input_count == 2)
        return (exchange){x, y, false, NULL};
    exchange e = {y, input(call, 2), true, NULL};
    copy_elements(y, 0, x, 0, count_of(x));
    for (size_t i = 0; i < NNC_COUNT(reductions); i++)
        if (attr_is(call, "reduction", reductions[i][0]))
            e.reduction = find_function(reductions[i][1])->rows[domain_of(y.type)];
    return e;
}

static void move(const exchange *e, int64_t indexed, int64_t listed, int64_t count) {
    if (!e->scatters)
        copy_elements(e->listed, listed, e->indexed, indexed, count);
    else if (!e->reduction)
        copy_elements(e->indexed, indexed, e->listed, listed, count);
    for (int64_t i = 0; e->reduction && i < count; i++) {
        const number value =
            combine(e->reduction, get(e->indexed, indexed + i), get(e->listed, listed + i));
        store(e->indexed, (line){indexed + i, 1, 1}, domain_of(e->indexed.type), &value);
    }
}

static nnc_status by_element(const kernel_call *call) {
    const exchange e = begin_exchange(call);
    const view indices = input(call, 1);
    const int64_t axis = int_attr(call, "axis"), count = count_of(indices);
    int64_t strides[NNC_MAX_RANK], position[NNC_MAX_RANK] = {0};
    dense_strides(e.indexed.shape, strides);
    for (int64_t i = 0; i < count && goes_on_at(call, i);
         i++, next_position(indices.shape, position)) {
        int64_t index = get_index(indices, i), offset = 0;
        NNC_TRY(check_index(call, dim(e.indexed, axis), &index));
        for (int64_t a = 0; a < indices.shape->rank; a++)
            offset += (a == axis ? index : position[a]) * strides[a];
        move(&e, offset, i, 1);
    }
    return NNC_OK;
}

static nnc_status by_tuple(const kernel_call *call) {
    const exchange e = begin_exchange(call);
    const view indices = input(call, 1);
    const int64_t first = int_attr(call, "batch_dims"), length = dim(indices, -1);
    const int64_t count = nnc_shape_span(indices.shape, 0, indices.shape->rank - 1);
    const int64_t per_batch = nnc_shape_span(indices.shape, first, indices.shape->rank - 1);
    const int64_t width = stride_of(e.indexed, first + length - 1);
    for (int64_t i = 0; i < count && goes_on_at(call, i); i++) {
        int64_t offset = i / per_batch;
        for (int64_t j = 0; j < length; j++) {
            int64_t index = get_index(indices, i * length + j);
            NNC_TRY(check_index(call, dim(e.indexed, first + j), &index));
            offset = offset * dim(e.indexed, first + j) + index;
        }
        move(&e, offset * width, i * width, width);
    }
    return NNC_OK;
}

static nnc_status append_to_cache(const kernel_call *call) {
    const view update = input(call, 1), y = output(call, 0);
    const int64_t axis = int_attr(call, "axis"), entry = stride_of(y, axis);
    const int64_t capacity = dim(y, axis), count = dim(update, axis);
    const int64_t per_batch = nnc_shape_span(y.shape, 1, axis);
    copy_elements(y, 0, input(call, 0), 0, count_of(y));
    for (int64_t i = 0; i < dim(y, 0) * per_batch; i++) {
        const int64_t start = get_index(input(call, 2), i / per_batch);
        if (start < 0 || start > capacity - count)
            return call->host->fail(NNC_ERROR_ARGUMENT,
                                    "%" PRId64 " entries from index %" PRId64
                                    " on are out of range for an axis of size %" PRId64,
                                    count, start, capacity);
        copy_elements(y, (i * capacity + start) * entry, update, i * count * entry, count * entry);
    }
    return NNC_OK;
}

const kernel indexing_kernels[] = {
    {"Gather", gather},
    {"GatherElements", by_element},
    {"GatherND", by_tuple},
    {"ScatterElements", by_element},
    {"ScatterND", by_tuple},
    {"TensorScatter", append_to_cache},
    {NULL},
};
