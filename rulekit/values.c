/* Reads and checks the numbers that decide shapes. */
#include "rulekit/rule.h"

#include <math.h>

nnc_status expect_rank(emitter *e, const nnc_tensor *x, const char *role, int64_t low,
                       int64_t high) {
    const int64_t rank = x->shape.rank;
    const char *bound = rank < low ? "at least " : "at most ";
    EXPECT(e, rank >= low && rank <= high, "%s is %s, but must have %s%" PRId64 " axes", role,
           nnc_format_shape(&x->shape).text, low == high ? "" : bound, rank < low ? low : high);
    return NNC_OK;
}

nnc_status expect_shape(emitter *e, const nnc_tensor *x, const char *role, nnc_shape shape) {
    EXPECT(e, !x || nnc_shape_equal(&x->shape, &shape), "%s is %s, but must be %s", role,
           nnc_format_shape(&x->shape).text, nnc_format_shape(&shape).text);
    return NNC_OK;
}

nnc_status expect_scalar(emitter *e, const nnc_tensor *x, const char *role) {
    EXPECT(e, !x || count_of(x) == 1, "%s is %s, but must be one value", role,
           nnc_format_shape(&x->shape).text);
    return NNC_OK;
}

nnc_status read_value(emitter *e, const nnc_tensor *x, nnc_type type, const void **data) {
    NNC_TRY(e->status);
    e->status = e->host->builder->require_value(e->graph, x, data);
    NNC_TRY(e->status);
    if (x->type == type)
        return NNC_OK;
    const nnc_tensor *converted = cast(e, x, type);
    NNC_TRY(e->status);
    return e->status = e->host->builder->require_value(e->graph, converted, data);
}

static nnc_status read_list(emitter *e, const char *name, uint32_t index, nnc_type type,
                            value_list *list) {
    const nnc_attr *attr = find_attr(e, name);
    const nnc_tensor *x = input(e, index);
    const void *data = attr ? attr->ints : NULL;
    *list = (value_list){.given = attr || x, .count = attr ? attr->count : 0};
    if (!attr && x && count_of(x) > 0) {
        list->count = count_of(x);
        /* A list has at most two entries for each axis, or one for each output. A longer one is
         * refused unread, since it may be a huge constant that is not folded yet. */
        if (list->count > MAX_LISTED && list->count > e->node.output_count)
            return FAIL(e, NNC_ERROR_LIMIT, "%s has %" PRId64 " values, too many for limits.rank",
                        name, list->count);
        NNC_TRY(read_value(e, x, type, &data));
    }
    list->ints = data;
    list->reals = data;
    return NNC_OK;
}

nnc_status read_ints(emitter *e, const char *name, uint32_t index, value_list *list) {
    return read_list(e, name, index, NNC_INT64, list);
}

nnc_status read_reals(emitter *e, const char *name, uint32_t index, value_list *list) {
    return read_list(e, name, index, NNC_FLOAT32, list);
}

nnc_status read_int(emitter *e, const char *name, uint32_t index, int64_t *value) {
    value_list list;
    NNC_TRY(read_ints(e, name, index, &list));
    EXPECT(e, !list.given || list.count == 1, "%s must be one value", name);
    if (list.given)
        *value = list.ints[0];
    return NNC_OK;
}

nnc_status read_shape(emitter *e, const char *name, uint32_t index, nnc_shape *shape) {
    value_list list;
    *shape = (nnc_shape){0};
    NNC_TRY(read_ints(e, name, index, &list));
    EXPECT(e, list.given, "lacks %s", name);
    for (int64_t i = 0; i < list.count && e->status == NNC_OK; i++)
        add_dim(e, shape, list.ints[i]);
    return e->status;
}

double largest_magnitude(emitter *e, const nnc_tensor *x, bool of_reciprocals) {
    const void *data = NULL;
    if (e->status != NNC_OK || !nnc_tensor_is_constant(x) || x->type != NNC_FLOAT32 ||
        (e->status = e->host->read_constant(x, &data)) != NNC_OK)
        return INFINITY;
    float least = INFINITY, largest = 0;
    for (int64_t i = 0, count = count_of(x); i < count; i++) {
        float value = 0;
        memcpy(&value, (const char *)data + i * sizeof value, sizeof value);
        if (isnan(value))
            return INFINITY;
        value = fabsf(value);
        least = value < least ? value : least;
        largest = value > largest ? value : largest;
    }
    return of_reciprocals ? 1 / (double)least : largest;
}

nnc_status resolve_axis(emitter *e, int64_t rank, int64_t *axis) {
    EXPECT(e, *axis >= -rank && *axis < rank, "axis %" PRId64 " is out of range for rank %" PRId64,
           *axis, rank);
    if (*axis < 0)
        *axis += rank;
    return NNC_OK;
}

nnc_status read_axis(emitter *e, const char *name, int64_t rank, int64_t *axis) {
    *axis = int_attr(e, name);
    NNC_TRY(resolve_axis(e, rank, axis));
    set_int(e, name, *axis);
    return NNC_OK;
}

nnc_status read_axis_or_flatten(emitter *e, int64_t *axis) {
    if (!find_attr(e, "axis"))
        e->inputs[0] = reshape(e, input(e, 0), NNC_SHAPE(count_of(input(e, 0))));
    return read_axis(e, "axis", input(e, 0)->shape.rank, axis);
}

nnc_status read_axes(emitter *e, const char *name, uint32_t index, int64_t rank, nnc_shape *axes) {
    value_list list;
    uint32_t seen = 0;
    *axes = (nnc_shape){0};
    NNC_TRY(read_ints(e, name, index, &list));
    for (int64_t i = 0; i < (list.given ? list.count : rank); i++) {
        int64_t axis = list.given ? list.ints[i] : i;
        NNC_TRY(resolve_axis(e, rank, &axis));
        EXPECT(e, !(seen >> axis & 1), "%s names axis %" PRId64 " twice", name, axis);
        seen |= 1U << axis;
        axes->dims[axes->rank++] = axis;
    }
    return NNC_OK;
}

nnc_status read_type(emitter *e, const char *name, nnc_type *type) {
    const int64_t number = nnc_attr_int(&e->node, name, *type);
    if (number < 0 || number > INT32_MAX || nnc_type_size((nnc_type)number) == 0)
        return UNSUPPORTED(e, "%s to element type %" PRId64 " is not supported", e->node.op,
                           number);
    *type = (nnc_type)number;
    return NNC_OK;
}

int64_t times(int64_t a, int64_t b) {
    int64_t product = 0;
    const bool overflows = __builtin_mul_overflow(a, b, &product);
    return overflows || product > MAX_ELEMENTS ? MAX_ELEMENTS + 1 : product;
}

void add_dim(emitter *e, nnc_shape *shape, int64_t size) {
    if (shape->rank < NNC_MAX_RANK)
        shape->dims[shape->rank++] = size;
    else
        fail_with(e, NNC_ERROR_LIMIT, "a tensor would be past limits.rank, at most %d",
                  NNC_MAX_RANK);
}

void add_dims(emitter *e, nnc_shape *shape, const nnc_shape *from, int64_t first, int64_t end) {
    for (int64_t axis = first; axis < end; axis++)
        add_dim(e, shape, from->dims[axis]);
}

nnc_shape sub_shape(const nnc_shape *shape, int64_t first, int64_t end) {
    nnc_shape part = {0};
    for (int64_t axis = first; axis < end; axis++)
        part.dims[part.rank++] = shape->dims[axis];
    return part;
}

static bool broadcasts(const nnc_shape *a, const nnc_shape *b, nnc_shape *both) {
    const nnc_shape *shorter = a->rank < b->rank ? a : b;
    *both = a->rank < b->rank ? *b : *a;
    for (int64_t axis = 0; axis < shorter->rank; axis++) {
        int64_t *size = &both->dims[both->rank - shorter->rank + axis];
        if (*size == 1)
            *size = shorter->dims[axis];
        else if (shorter->dims[axis] != 1 && shorter->dims[axis] != *size)
            return false;
    }
    return true;
}

nnc_status broadcast(emitter *e, nnc_shape *shape, const nnc_shape *other) {
    nnc_shape both;
    EXPECT(e, broadcasts(shape, other, &both), "shapes %s and %s do not broadcast",
           nnc_format_shape(shape).text, nnc_format_shape(other).text);
    *shape = both;
    return expect_size(e, shape);
}

nnc_status expect_fits(emitter *e, const nnc_tensor *x, const char *role, const nnc_shape *shape) {
    nnc_shape both;
    EXPECT(e, !x || (broadcasts(&x->shape, shape, &both) && nnc_shape_equal(&both, shape)),
           "%s is %s, which does not broadcast to %s", role, nnc_format_shape(&x->shape).text,
           nnc_format_shape(shape).text);
    return NNC_OK;
}

nnc_status expect_size(emitter *e, const nnc_shape *shape) {
    int64_t count = 1;
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        EXPECT(e, shape->dims[axis] >= 0, "axis %" PRId64 " would have size %" PRId64, axis,
               shape->dims[axis]);
        count = times(count, shape->dims[axis] ? shape->dims[axis] : 1);
    }
    if (count > MAX_ELEMENTS)
        return FAIL(e, NNC_ERROR_LIMIT, "a tensor of shape %s is past limits.tensor_bytes",
                    nnc_format_shape(shape).text);
    return e->status;
}
