/* Operators that pick or place parts of a tensor. */
#include "operators/converters.h"

#include <float.h>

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

/* ONNX's wants the batch and time as the first two axes. */
void convert_reverse_sequence(reader *r, const converter *c) {
    enum { TIME_AXIS, BATCH_AXIS };
    const int64_t rank = operand_shape(r, 0).rank, batch = flat_int(r->options, BATCH_AXIS, 0);
    const int64_t stated = flat_int(r->options, TIME_AXIS, 0), time = stated == 0 ? batch : stated;
    value x = swap_axes(r, swap_axes(r, operand(r, 0), rank, 0, batch), rank, 1, time);
    x = apply(r, c->op, NNC_INPUTS(x, index_operand(r, 1)),
              NNC_ATTRS(NNC_INTS("batch_axis", 0), NNC_INTS("time_axis", 1)));
    set_result(r, 0, swap_axes(r, swap_axes(r, x, rank, 1, time), rank, 0, batch), AS_IN_FILE);
}

/* Rows of a table. Symmetric bytes become floats after the choice, not before. */
static value gather_rows(reader *r, uint32_t table, value indices) {
    const nnc_tensor_spec spec = tensor_spec(r, operand_table(r, table));
    const nnc_type type = tensor_type(result_table(r, 0));
    const nnc_quantization *q = &spec.quantization;
    if (has_blocks(operand_table(r, table)))
        return cast(r, gather(r, block_operand(r, table), indices, 0), type);
    const value x = operand(r, table);
    if (!is_quantized(&spec) || !nnc_type_is_float(type))
        return gather(r, x, indices, 0);
    bool symmetric = nnc_type_size(spec.type) == 1 && q->axis == 0;
    for (size_t i = 0; i < q->count; i++)
        symmetric = symmetric && q->zero_points[i] == 0;
    if (!symmetric)
        return cast(r, gather(r, x, indices, 0), type);
    nnc_shape column = spec.shape;
    for (int64_t axis = 0; axis < column.rank; axis++)
        column.dims[axis] = axis ? 1 : (int64_t)q->count;
    const value scales = q->count > 1
                             ? gather(r, constant(r, NNC_FLOAT32, column, q->scales), indices, 0)
                             : float_scalar(r, q->scales[0]);
    const value rows = cast(r, gather(r, bit_cast(r, x, NNC_INT8), indices, 0), NNC_FLOAT32);
    return cast(r, APPLY(r, "Mul", rows, scales), type);
}

void convert_embedding(reader *r, const converter *c) {
    (void)c;
    set_result(r, 0, gather_rows(r, 1, operand(r, 0)), AS_IN_FILE);
}

/* The axes from `middle` to `end` change places with those from `first` to `middle`. */
static value rotate_axes(reader *r, value x, int64_t rank, int64_t first, int64_t middle,
                         int64_t end) {
    int64_t perm[2 * NNC_MAX_RANK];
    for (int64_t axis = 0; axis < rank; axis++) {
        const bool moves = axis >= first && axis < end;
        perm[axis] = moves ? first + (axis + middle - 2 * first) % (end - first) : axis;
    }
    return apply(r, "Transpose", NNC_INPUTS(x), NNC_ATTRS(NNC_INT_ARRAY("perm", rank, perm)));
}

/* GatherND picks along the axis after the batch's, so any axes between wait behind it. */
static value gather_in_batches(reader *r, int64_t axis, int64_t batch_rank) {
    const int64_t rank = operand_shape(r, 0).rank, index_rank = operand_shape(r, 1).rank;
    axis += axis < 0 ? rank : 0;
    batch_rank += batch_rank < 0 ? index_rank : 0;
    const bool apart = axis != batch_rank;
    if (batch_rank < 0 || batch_rank > axis ||
        (apart && (axis >= rank || batch_rank > index_rank))) {
        reader_fail(r, NNC_ERROR_MODEL, "its axis or its count of batch axes is out of range");
        return NULL;
    }
    value x = operand(r, 0);
    x = apart ? rotate_axes(r, x, rank, batch_rank, axis, axis + 1) : x;
    x = apply(r, "GatherND", NNC_INPUTS(x, with_axis(r, index_operand(r, 1), -1)),
              NNC_ATTRS(NNC_INTS("batch_dims", batch_rank)));
    const int64_t picked = index_rank - batch_rank;
    return apart ? rotate_axes(r, x, rank - 1 + picked, batch_rank, index_rank, axis + picked) : x;
}

void convert_gather(reader *r, const converter *c) {
    enum { AXIS, BATCH_RANK };
    (void)c;
    const int64_t axis = flat_int(r->options, AXIS, 0);
    const int64_t batch_rank = flat_int(r->options, BATCH_RANK, 0);
    if (batch_rank != 0) {
        set_result(r, 0, gather_in_batches(r, axis, batch_rank), AS_IN_FILE);
        return;
    }
    const bool narrow = nnc_type_size(tensor_type(operand_table(r, 1))) < sizeof(int32_t);
    const value indices = narrow ? index_operand(r, 1) : operand(r, 1);
    set_result(r, 0, axis ? gather(r, operand(r, 0), indices, axis) : gather_rows(r, 0, indices),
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
    const char *sum = tensor_type(operand_table(r, 1)) == NNC_BOOL ? "max" : "add";
    set_result(r, 0, scatter(r, background, index_operand(r, 0), updates, sum), AS_IN_FILE);
}

/* What a segment without members holds. */
static value empty_segment(reader *r, const char *reduction) {
    const bool whole = computes_integers(r);
    if (strcmp(reduction, "max") == 0)
        return typed_scalar(r, whole ? (double)INT32_MIN : -FLT_MAX);
    if (strcmp(reduction, "min") == 0)
        return typed_scalar(r, whole ? (double)INT32_MAX : FLT_MAX);
    return typed_scalar(r, strcmp(reduction, "mul") == 0);
}

/* SEGMENT_SUM, and the unsorted reductions, whose last operand says how many segments there are.
 * Values with a negative id are dropped: they go to one more segment, which is cut off. */
void convert_segments(reader *r, const converter *c) {
    const value x = operand(r, 0), one = int_scalar(r, 1);
    const value ids = APPLY(r, "Max", index_operand(r, 1), int_scalar(r, -1));
    const value last = c->variant == SEGMENTS_UNSORTED
                           ? APPLY(r, "Sub", flat_index_operand(r, 2), one)
                           : slice(r, JOIN(r, 0, INT_LIST(r, -1), ids), 0, -1, INT64_MAX);
    const value rest =
        APPLY(r, "Slice", APPLY(r, "Shape", x), rank_of(r, ids), INT_LIST(r, INT64_MAX));
    const value shape = JOIN(r, 0, APPLY(r, "Add", last, int_scalar(r, 2)), rest);
    const value tuples = with_axis(r, APPLY(r, "Add", ids, one), -1);
    const value segments =
        scatter(r, APPLY(r, "Expand", empty_segment(r, c->op), shape), tuples, x, c->op);
    set_result(r, 0, slice(r, segments, 0, 1, INT64_MAX), AS_IN_FILE);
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

/* Stretches the update over the operand and masks it, so that no shape depends on the start. An
 * empty update is first given an element, which the mask leaves out. */
void convert_update_slice(reader *r, const converter *c) {
    (void)c;
    const int64_t rank = operand_shape(r, 0).rank;
    const value x = rank ? swap_axes(r, operand(r, 0), rank, 0, 0)
                         : APPLY(r, "Reshape", operand(r, 0), int_list(r, 0, NULL));
    value update = operand(r, 1);
    const value zero = int_scalar(r, 0);
    const value shape = APPLY(r, "Shape", x);
    const value sizes = APPLY(r, "Shape", update);
    const value starts =
        APPLY(r, "Min", APPLY(r, "Max", index_operand(r, 2), zero), APPLY(r, "Sub", shape, sizes));
    const value lacking = cast(r, APPLY(r, "Equal", sizes, zero), NNC_INT64);
    update = APPLY(r, "Pad", update, JOIN(r, 0, APPLY(r, "Mul", lacking, zero), lacking));
    value inside = cast(r, int_scalar(r, 1), NNC_BOOL);
    for (int64_t axis = 0; axis < rank; axis++) {
        const value at = int_scalar(r, axis);
        const value from =
            APPLY(r, "Sub", counting_to(r, gather(r, shape, at, 0)), gather(r, starts, at, 0));
        const value last = APPLY(r, "Sub", gather(r, sizes, at, 0), int_scalar(r, 1));
        const value nearest = APPLY(r, "Min", APPLY(r, "Max", from, zero), last);
        const value read = APPLY(r, "Max", nearest, zero);
        const value within =
            APPLY(r, "And", APPLY(r, "Equal", from, nearest), APPLY(r, "Equal", from, read));
        update = gather(r, update, read, axis);
        inside = APPLY(r, "And", with_axis(r, inside, -1), within);
    }
    set_result(r, 0, APPLY(r, "Where", inside, update, x), AS_IN_FILE);
}

/* Unlike ONNX's, a negative index is off everywhere. */
void convert_one_hot(reader *r, const converter *c) {
    (void)c;
    const int64_t axis = flat_int(r->options, 0, 0);
    const value indices = with_axis(r, index_operand(r, 0), axis);
    value classes = counting_to(r, index_operand(r, 1));
    if (axis >= 0)
        classes = with_trailing_axes(r, classes,
                                     APPLY(r, "Sub", rank_of(r, indices), int_scalar(r, axis + 1)));
    const value on = operand(r, 2);
    set_result(r, 0, APPLY(r, "Where", APPLY(r, "Equal", indices, classes), on, operand(r, 3)),
               AS_IN_FILE);
}

void convert_where(reader *r, const converter *c) {
    set_result(r, 0, TRANSPOSE(r, APPLY(r, c->op, operand(r, 0)), 1, 0), AS_IN_FILE);
}

static value size_of(reader *r, value x, int64_t axis) {
    return gather(r, APPLY(r, "Shape", x), int_scalar(r, axis), 0);
}

/* Matrices of `rows` rows, with the last axis of `diagonal` on their diagonals. */
static value with_diagonal(reader *r, value diagonal, value rows, value elsewhere) {
    const value down = with_axis(r, counting_to(r, rows), 1);
    const value on = APPLY(r, "Equal", down, counting_to(r, size_of(r, diagonal, -1)));
    return APPLY(r, "Where", on, with_axis(r, diagonal, -2), elsewhere);
}

void convert_diagonal(reader *r, const converter *c) {
    (void)c;
    const value x = operand(r, 0), rows = size_of(r, x, -1);
    set_result(r, 0, with_diagonal(r, x, rows, typed_scalar(r, 0)), AS_IN_FILE);
}

/* A wide matrix's diagonal is padded to its width. */
void convert_set_diagonal(reader *r, const converter *c) {
    (void)c;
    const value x = operand(r, 0), given = operand(r, 1), columns = size_of(r, x, -1);
    const value pads =
        APPLY(r, "Mul", APPLY(r, "Sub", columns, size_of(r, given, -1)), INT_LIST(r, 0, 1));
    const value diagonal = APPLY(r, "Pad", given, pads, NULL, INT_LIST(r, -1));
    set_result(r, 0, with_diagonal(r, diagonal, size_of(r, x, -2), x), AS_IN_FILE);
}

void convert_unique(reader *r, const converter *c) {
    enum { VALUES, FIRST_PLACES, INDICES, OUTPUT_COUNT };
    const value x = operand(r, 0);
    const nnc_attr in_order_found = NNC_INTS("sorted", 0);
    value found[OUTPUT_COUNT];
    add_node(r,
             (nnc_node_spec){.op = c->op,
                             .input_count = 1,
                             .inputs = &x,
                             .output_count = OUTPUT_COUNT,
                             .attr_count = 1,
                             .attrs = &in_order_found},
             found);
    set_result(r, 0, found[VALUES], AS_IN_FILE);
    set_result(r, 1, cast(r, found[INDICES], tensor_type(result_table(r, 1))), AS_IN_FILE);
}
