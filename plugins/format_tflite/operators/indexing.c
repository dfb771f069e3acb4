/* Operators that pick or place parts of a tensor. */
#include "operators/converters.h"

/* A size of -1 reaches to the end. */
void convert_slice(reader *r, const converter *c) {
    const axis_order order = best_order(r, 1);
    const value starts = index_operand(r, 1);
    const value sizes = index_operand(r, 2);
    const value open = APPLY(r, "Less", sizes, int_scalar(r, 0));
    const value ends =
        APPLY(r, "Where", open, int_scalar(r, INT64_MAX), APPLY(r, "Add", starts, sizes));
    const value x = operand_in(r, 0, order);
    set_result(r, 0, APPLY(r, c->op, x, starts, ends, all_axes(r, order)), order);
}

/* A STRIDED_SLICE in ONNX's terms. Bounds are positions in the operator's own list of them, to
 * which `extremes` is appended. */
typedef struct strided_slice {
    integers starts, ends, axes, steps;
    integers added, dropped; /* axes of size one, before and after slicing */
} strided_slice;

static const int64_t extremes[] = {0, INT64_MAX, INT64_MIN};
enum { FIRST = -3, PAST_LAST = -2, BEFORE_FIRST = -1 };
enum { BEGIN_MASK, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_MASK, END_IS_OFFSET };

static void append(integers *list, int64_t item) {
    list->items[list->count++] = item;
}

static bool masked(reader *r, int mask, uint32_t entry) {
    return (uint32_t)flat_int(r->options, mask, 0) >> entry & 1;
}

static strided_slice plan_slice(reader *r, const integers *steps, axis_order order) {
    strided_slice s = {0};
    bool after_ellipsis = false;
    for (uint32_t i = 0; i < steps->count; i++) {
        const int64_t axis = after_ellipsis ? (int64_t)i - steps->count : i;
        const bool shrink = masked(r, SHRINK_MASK, i);
        const bool forwards = shrink || steps->items[i] > 0;
        if (masked(r, ELLIPSIS_MASK, i)) {
            after_ellipsis = true;
        } else if (masked(r, NEW_AXIS_MASK, i)) {
            append(&s.added, axis);
        } else {
            append(&s.axes, axis_in(order, axis));
            const int64_t open_start = forwards ? FIRST : PAST_LAST;
            const int64_t open_end = forwards ? PAST_LAST : BEFORE_FIRST;
            append(&s.starts, masked(r, BEGIN_MASK, i) ? open_start : (int64_t)i);
            append(&s.ends, masked(r, END_MASK, i) || shrink ? open_end : (int64_t)i);
            /* A huge step takes one element, wherever it starts. */
            append(&s.steps, shrink ? INT32_MAX : steps->items[i]);
            if (shrink)
                append(&s.dropped, axis);
        }
    }
    return s;
}

static value list_of(reader *r, const integers *list) {
    return int_list(r, list->count, list->items);
}

static value pick_bounds(reader *r, value given, const integers *positions) {
    const value all = JOIN(r, 0, given, int_list(r, NNC_COUNT(extremes), extremes));
    return gather(r, all, list_of(r, positions), 0);
}

void convert_strided_slice(reader *r, const converter *c) {
    integers steps;
    if (!constant_operand(r, 3, &steps)) {
        refuse(r, "with computed strides");
        return;
    }
    const bool keeps_rank =
        !flat_int(r->options, NEW_AXIS_MASK, 0) && !flat_int(r->options, SHRINK_MASK, 0);
    const axis_order order = keeps_rank ? best_order(r, 1) : AS_IN_FILE;
    const strided_slice s = plan_slice(r, &steps, order);
    const value begin = index_operand(r, 1);
    value end = index_operand(r, 2);
    if (flat_byte(r->options, END_IS_OFFSET))
        end = APPLY(r, "Add", begin, end);

    value x = operand_in(r, 0, order);
    if (s.added.count)
        x = APPLY(r, "Unsqueeze", x, list_of(r, &s.added));
    if (s.axes.count)
        x = APPLY(r, c->op, x, pick_bounds(r, begin, &s.starts), pick_bounds(r, end, &s.ends),
                  list_of(r, &s.axes), list_of(r, &s.steps));
    set_result(r, 0, s.dropped.count ? APPLY(r, "Squeeze", x, list_of(r, &s.dropped)) : x, order);
}

/* NULL sizes split evenly. */
static void split(reader *r, value x, value sizes, int64_t axis, axis_order order, bool squeeze) {
    const nnc_attr attrs[] = {NNC_INTS("axis", axis), NNC_INTS("num_outputs", r->outputs.count)};
    value *parts = reader_allocate(r, r->outputs.count, sizeof(value));
    if (!parts)
        return;
    add_node(r,
             (nnc_node_spec){.op = "Split",
                             .input_count = sizes ? 2 : 1,
                             .inputs = NNC_LIST(value, x, sizes),
                             .output_count = r->outputs.count,
                             .attr_count = sizes ? 1 : 2,
                             .attrs = attrs},
             parts);
    for (uint32_t i = 0; i < r->outputs.count; i++)
        set_result(r, i, squeeze ? APPLY(r, "Squeeze", parts[i], INT_LIST(r, axis)) : parts[i],
                   order);
}

void convert_split(reader *r, const converter *c) {
    (void)c;
    const axis_order order = best_order(r, 2);
    int64_t axis = 0;
    if (axis_operand(r, 0, &axis))
        split(r, operand_in(r, 1, order), NULL, axis_in(order, axis), order, false);
}

/* One size may be -1, for the rest. */
void convert_split_sizes(reader *r, const converter *c) {
    (void)c;
    const axis_order order = best_order(r, 1);
    int64_t axis = 0;
    if (!axis_operand(r, 2, &axis))
        return;
    axis = axis_in(order, axis);
    const value x = operand_in(r, 0, order);
    const value given = index_operand(r, 1);
    const value zero = int_scalar(r, 0);
    const value taken = reduce(r, "ReduceSum", APPLY(r, "Max", given, zero), INT_LIST(r, 0), true);
    const value rest =
        APPLY(r, "Sub", gather(r, APPLY(r, "Shape", x), INT_LIST(r, axis), 0), taken);
    split(r, x, APPLY(r, "Where", APPLY(r, "Less", given, zero), rest, given), axis, order, false);
}

void convert_unpack(reader *r, const converter *c) {
    (void)c;
    split(r, operand(r, 0), NULL, flat_int(r->options, 1, 0), AS_IN_FILE, true);
}

void convert_reverse(reader *r, const converter *c) {
    (void)c;
    const axis_order order = best_order(r, 1);
    integers axes;
    if (!constant_operand(r, 1, &axes)) {
        refuse(r, "with computed axes");
        return;
    }
    value x = operand_in(r, 0, order);
    for (uint32_t i = 0; i < axes.count; i++)
        x = reversed(r, x, axis_in(order, axes.items[i]), -1, INT64_MIN);
    set_result(r, 0, x, order);
}

void convert_reverse_sequence(reader *r, const converter *c) {
    enum { TIME_AXIS, BATCH_AXIS };
    const value x = operand(r, 0);
    const value y = apply(r, c->op, NNC_INPUTS(x, index_operand(r, 1)),
                          NNC_ATTRS(NNC_INTS("time_axis", flat_int(r->options, TIME_AXIS, 0)),
                                    NNC_INTS("batch_axis", flat_int(r->options, BATCH_AXIS, 0))));
    set_result(r, 0, y, AS_IN_FILE);
}

/* Rows of a table. One with a scale for each row is widened after the choice, not before. */
static value gather_rows(reader *r, uint32_t table, value indices) {
    const nnc_tensor_spec spec = tensor_spec(r, operand_table(r, table));
    const nnc_quantization *q = &spec.quantization;
    const value x = operand(r, table);
    value rows = NULL;
    if (q->count > 1 && q->axis == 0 && spec.shape.rank == 2) {
        const nnc_shape column = NNC_SHAPE((int64_t)q->count, 1);
        const value stored =
            apply(r, "BitCast", NNC_INPUTS(x), NNC_ATTRS(NNC_INTS("to", spec.type)));
        const value zero_points =
            gather(r, constant(r, NNC_INT32, column, q->zero_points), indices, 0);
        rows = APPLY(r, "Sub", cast(r, gather(r, stored, indices, 0), NNC_FLOAT32),
                     cast(r, zero_points, NNC_FLOAT32));
        return APPLY(r, "Mul", rows,
                     gather(r, constant(r, NNC_FLOAT32, column, q->scales), indices, 0));
    }
    rows = gather(r, x, indices, 0);
    return tensor_type(result_table(r, 0)) == NNC_FLOAT32 ? cast(r, rows, NNC_FLOAT32) : rows;
}

void convert_embedding(reader *r, const converter *c) {
    (void)c;
    set_result(r, 0, gather_rows(r, 1, operand(r, 0)), AS_IN_FILE);
}

void convert_gather(reader *r, const converter *c) {
    enum { AXIS, BATCH_RANK };
    (void)c;
    int64_t axis = flat_int(r->options, AXIS, 0);
    int64_t batch_rank = flat_int(r->options, BATCH_RANK, 0);
    const value indices = operand(r, 1);
    if (batch_rank == 0) {
        set_result(r, 0,
                   axis ? gather(r, operand(r, 0), indices, axis) : gather_rows(r, 0, indices),
                   AS_IN_FILE);
        return;
    }
    axis += axis < 0 ? operand_shape(r, 0).rank : 0;
    batch_rank += batch_rank < 0 ? operand_shape(r, 1).rank : 0;
    if (axis != batch_rank) {
        refuse(r, "with axes between the batch and the gathered one");
        return;
    }
    const value tuples = APPLY(r, "Unsqueeze", cast(r, indices, NNC_INT64), INT_LIST(r, -1));
    set_result(r, 0,
               apply(r, "GatherND", NNC_INPUTS(operand(r, 0), tuples),
                     NNC_ATTRS(NNC_INTS("batch_dims", batch_rank))),
               AS_IN_FILE);
}

void convert_gather_nd(reader *r, const converter *c) {
    const value x = operand(r, 0);
    set_result(r, 0, APPLY(r, c->op, x, index_operand(r, 1)), AS_IN_FILE);
}

static value scatter(reader *r, value background, value indices, value updates,
                     const char *reduction) {
    return apply(r, "ScatterND", NNC_INPUTS(background, indices, updates),
                 NNC_ATTRS(NNC_STRING("reduction", reduction)));
}

static value zeros(reader *r, value like, value shape) {
    return APPLY(r, "Expand", APPLY(r, "CastLike", int_scalar(r, 0), like), shape);
}

void convert_scatter_nd(reader *r, const converter *c) {
    (void)c;
    const value updates = operand(r, 1);
    const value background = zeros(r, updates, index_operand(r, 2));
    set_result(r, 0, scatter(r, background, index_operand(r, 0), updates, "add"), AS_IN_FILE);
}

/* SEGMENT_SUM, and the unsorted one, whose last operand says how many segments there are. */
void convert_segment_sum(reader *r, const converter *c) {
    const value x = operand(r, 0);
    const value ids = index_operand(r, 1);
    const value count = c->variant == SEGMENTS_UNSORTED
                            ? flat_index_operand(r, 2)
                            : APPLY(r, "Add", slice(r, ids, 0, -1, INT64_MAX), int_scalar(r, 1));
    const value rest = slice(r, APPLY(r, "Shape", x), 0, operand_shape(r, 1).rank, INT64_MAX);
    const value tuples = APPLY(r, "Unsqueeze", ids, INT_LIST(r, -1));
    set_result(r, 0, scatter(r, zeros(r, x, JOIN(r, 0, count, rest)), tuples, x, "add"),
               AS_IN_FILE);
}

void convert_sparse_to_dense(reader *r, const converter *c) {
    (void)c;
    const value shape = index_operand(r, 1);
    const value tuples = APPLY(r, "Reshape", index_operand(r, 0),
                               JOIN(r, 0, INT_LIST(r, -1), APPLY(r, "Shape", shape)));
    const value updates =
        APPLY(r, "Expand", operand(r, 2), slice(r, APPLY(r, "Shape", tuples), 0, 0, 1));
    set_result(r, 0, scatter(r, APPLY(r, "Expand", operand(r, 3), shape), tuples, updates, "none"),
               AS_IN_FILE);
}

static value counting_to(reader *r, value limit) {
    return APPLY(r, "Range", int_scalar(r, 0), limit, int_scalar(r, 1));
}

/* Stretches the update over the operand and masks it, so that no shape depends on the start. */
void convert_update_slice(reader *r, const converter *c) {
    (void)c;
    const int64_t rank = operand_shape(r, 0).rank;
    const value x = operand(r, 0);
    value update = operand(r, 1);
    const value zero = int_scalar(r, 0);
    const value shape = APPLY(r, "Shape", x);
    const value sizes = APPLY(r, "Shape", update);
    const value starts =
        APPLY(r, "Min", APPLY(r, "Max", index_operand(r, 2), zero), APPLY(r, "Sub", shape, sizes));
    value inside = cast(r, int_scalar(r, 1), NNC_BOOL);
    for (int64_t axis = 0; axis < rank; axis++) {
        const value at = int_scalar(r, axis);
        const value from =
            APPLY(r, "Sub", counting_to(r, gather(r, shape, at, 0)), gather(r, starts, at, 0));
        const value last = APPLY(r, "Sub", gather(r, sizes, at, 0), int_scalar(r, 1));
        const value nearest = APPLY(r, "Min", APPLY(r, "Max", from, zero), last);
        update = gather(r, update, nearest, axis);
        inside = APPLY(r, "And", APPLY(r, "Unsqueeze", inside, INT_LIST(r, -1)),
                       APPLY(r, "Equal", from, nearest));
    }
    set_result(r, 0, APPLY(r, "Where", inside, update, x), AS_IN_FILE);
}

/* Unlike ONNX's, a negative index is off everywhere. */
void convert_one_hot(reader *r, const converter *c) {
    (void)c;
    const int64_t axis = flat_int(r->options, 0, 0);
    const value indices = APPLY(r, "Unsqueeze", index_operand(r, 0), INT_LIST(r, axis));
    value classes = counting_to(r, APPLY(r, "Reshape", index_operand(r, 1), int_list(r, 0, NULL)));
    for (int64_t after = axis; axis >= 0 && after < operand_shape(r, 0).rank; after++)
        classes = APPLY(r, "Unsqueeze", classes, INT_LIST(r, -1));
    const value on = operand(r, 2);
    set_result(r, 0, APPLY(r, "Where", APPLY(r, "Equal", indices, classes), on, operand(r, 3)),
               AS_IN_FILE);
}

void convert_where(reader *r, const converter *c) {
    set_result(r, 0, TRANSPOSE(r, APPLY(r, c->op, operand(r, 0)), 1, 0), AS_IN_FILE);
}
