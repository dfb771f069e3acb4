/* Operators that read or write at indices. The backend checks those, when it runs. */
#include "ir/ops/rule.h"

static nnc_status gather(emitter *e) {
    const nnc_shape *data = &input(e, 0)->shape, *indices = &input(e, 1)->shape;
    int64_t axis = 0;
    NNC_TRY(read_axis(e, "axis", data->rank, &axis));
    EXPECT(e, data->dims[axis] > 0 || nnc_shape_count(indices) == 0,
           "cannot gather from an empty axis");
    nnc_shape shape = sub_shape(data, 0, axis);
    add_dims(e, &shape, indices, 0, indices->rank);
    add_dims(e, &shape, data, axis + 1, data->rank);
    return emit(e, e->type, shape);
}

/* A mean is a scattered sum over a scattered count. Integers round down. */
static nnc_status emit_scatter(emitter *e) {
    const nnc_tensor *data = input(e, 0), *indices = input(e, 1), *updates = input(e, 2);
    if (!attr_is(e, "reduction", "mean"))
        return emit(e, e->type, data->shape);
    const bool real = nnc_type_is_float(e->type);
    const nnc_type widest_integer = e->type == NNC_UINT64 ? NNC_UINT64 : NNC_INT64;
    const nnc_type type = real ? NNC_FLOAT64 : widest_integer;
    EXPECT(e, e->type != NNC_BOOL, "cannot take the mean of bool");
    set_string(e, "reduction", "add");
    const nnc_tensor *terms = cast(e, updates, type), *ones = filled(e, type, updates->shape, 1);
    const nnc_tensor *sum = apply(e, e->node.op, NNC_INPUTS(cast(e, data, type), indices, terms),
                                  e->node.attr_count, e->attrs);
    const nnc_tensor *count =
        apply(e, e->node.op, NNC_INPUTS(filled(e, type, data->shape, 1), indices, ones),
              e->node.attr_count, e->attrs);
    if (!real)
        sum = binary(e, "Sub", sum, binary(e, "Mod", sum, count));
    return give(e, 0, cast(e, binary(e, "Div", sum, count), e->type));
}

/* GatherElements, ScatterElements and Scatter. */
static nnc_status by_element(emitter *e) {
    const nnc_tensor *data = input(e, 0), *indices = input(e, 1), *updates = input(e, 2);
    int64_t axis = 0;
    NNC_TRY(read_axis(e, "axis", data->shape.rank, &axis));
    NNC_TRY(expect_rank(e, indices, "indices", data->shape.rank, data->shape.rank));
    NNC_TRY(expect_shape(e, updates, "updates", indices->shape));
    for (int64_t i = 0; i < data->shape.rank; i++)
        EXPECT(e, i == axis || dim(indices, i) <= dim(data, i), "indices of %s reach outside %s",
               format_shape(&indices->shape).text, format_shape(&data->shape).text);
    if (!updates)
        return emit(e, e->type, indices->shape);
    e->node.op = "ScatterElements";
    return emit_scatter(e);
}

/* GatherND and ScatterND. */
static nnc_status by_tuple(emitter *e) {
    const nnc_shape *data = &input(e, 0)->shape, *indices = &input(e, 1)->shape;
    const int64_t batch = int_attr(e, "batch_dims");
    NNC_TRY(expect_rank(e, input(e, 1), "indices", 1, NNC_MAX_RANK));
    NNC_TRY(expect_range(e, "batch_dims", batch, 0, indices->rank - 1));
    const int64_t length = dim(input(e, 1), -1);
    NNC_TRY(expect_range(e, "the length of an index", length, 0, data->rank - batch));
    for (int64_t axis = 0; axis < batch; axis++)
        EXPECT(e, data->dims[axis] == indices->dims[axis], "%s and %s differ in their batch axes",
               format_shape(data).text, format_shape(indices).text);
    nnc_shape shape = sub_shape(indices, 0, indices->rank - 1);
    add_dims(e, &shape, data, batch + length, data->rank);
    NNC_TRY(expect_shape(e, input(e, 2), "updates", shape));
    return input(e, 2) ? emit_scatter(e) : emit(e, e->type, shape);
}

static nnc_status tensor_scatter(emitter *e) {
    const nnc_tensor *cache = input(e, 0), *update = input(e, 1);
    const int64_t rank = cache->shape.rank;
    int64_t axis = 0;
    NNC_TRY(read_axis(e, "axis", rank, &axis));
    nnc_shape shape = cache->shape;
    shape.dims[axis] = update->shape.dims[axis];
    EXPECT(e, axis > 0, "axis cannot be the batch's");
    NNC_TRY(expect_shape(e, update, "the update", shape));
    NNC_TRY(expect_shape(e, input(e, 2), "write_indices", NNC_SHAPE(dim(cache, 0))));
    const nnc_tensor *at = iota(e, shape.dims[axis], rank - 1 - axis);
    if (input(e, 2))
        at = binary(e, "Add", at, with_trailing(e, cast(e, input(e, 2), NNC_INT64), rank - 1));
    if (attr_is(e, "mode", "circular"))
        at = with_number(e, "Mod", at, (double)dim(cache, axis));
    return lower(e, "ScatterElements", NNC_INPUTS(cache, expand(e, at, shape), update),
                 NNC_ATTRS(NNC_INTS("axis", axis)));
}

static nnc_status reverse_sequence(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    const int64_t rank = x->shape.rank;
    const int64_t batch = int_attr(e, "batch_axis"), time = int_attr(e, "time_axis");
    NNC_TRY(expect_rank(e, x, "the input", 2, NNC_MAX_RANK));
    EXPECT(e, (batch == 0 && time == 1) || (batch == 1 && time == 0),
           "batch_axis and time_axis must be the first two axes");
    NNC_TRY(expect_shape(e, input(e, 1), "sequence_lens", NNC_SHAPE(dim(x, batch))));
    const nnc_tensor *lengths = with_trailing(e, cast(e, input(e, 1), NNC_INT64), rank - 1 - batch);
    const nnc_tensor *step = iota(e, dim(x, time), rank - 1 - time);
    const nnc_tensor *mirrored = binary(e, "Sub", with_number(e, "Sub", lengths, 1), step);
    const nnc_tensor *at = where(e, binary(e, "Less", step, lengths), mirrored, step);
    return lower(e, "GatherElements", NNC_INPUTS(x, expand(e, at, x->shape)),
                 NNC_ATTRS(NNC_INTS("axis", time)));
}

static nnc_status one_hot(emitter *e) {
    const nnc_tensor *indices = cast(e, input(e, 0), NNC_INT64), *values = input(e, 2);
    const int64_t rank = indices->shape.rank + 1;
    int64_t axis = 0, depth = 0;
    NNC_TRY(read_axis(e, "axis", rank, &axis));
    NNC_TRY(read_int(e, "depth", 1, &depth));
    NNC_TRY(expect_range(e, "depth", depth, 0, MAX_EXTENT));
    NNC_TRY(expect_shape(e, values, "values", NNC_SHAPE(2)));
    if (e->version >= 11) {
        const nnc_tensor *wrapped = with_number(e, "Add", indices, (double)depth);
        indices = where(e, with_number(e, "Less", indices, 0), wrapped, indices);
    }
    indices = apply(e, "Unsqueeze", NNC_INPUTS(indices), NNC_ATTRS(NNC_INTS("axes", axis)));
    const nnc_tensor *is_hot = binary(e, "Equal", indices, iota(e, depth, rank - 1 - axis));
    const nnc_tensor *on = slice(e, values, 0, 1, 2);
    return give(e, 0, where(e, is_hot, on, slice(e, values, 0, 0, 1)));
}

/* Compares how far above the main diagonal each cell of x's matrices is with k. */
static const nnc_tensor *compare_diagonal(emitter *e, const char *op, const nnc_tensor *x,
                                          const nnc_tensor *k) {
    const nnc_tensor *column = iota(e, dim(x, -1), 0);
    return binary(e, op, binary(e, "Sub", column, iota(e, dim(x, -2), 1)), k);
}

static nnc_status trilu(emitter *e) {
    const nnc_tensor *x = input(e, 0), *k = input(e, 1);
    NNC_TRY(expect_rank(e, x, "the input", 2, NNC_MAX_RANK));
    NNC_TRY(expect_scalar(e, k, "k"));
    k = k ? reshape(e, cast(e, k, NNC_INT64), (nnc_shape){0}) : scalar(e, NNC_INT64, 0);
    const nnc_tensor *kept =
        compare_diagonal(e, int_attr(e, "upper") ? "GreaterOrEqual" : "LessOrEqual", x, k);
    return give(e, 0, where(e, kept, x, scalar(e, e->type, 0)));
}

static nnc_status eye_like(emitter *e) {
    const int64_t k = int_attr(e, "k");
    nnc_type type = e->type;
    NNC_TRY(expect_rank(e, input(e, 0), "the input", 2, 2));
    NNC_TRY(read_type(e, "dtype", &type));
    const nnc_tensor *offset = constant(e, NNC_INT64, (nnc_shape){0}, &k);
    return give(e, 0, cast(e, compare_diagonal(e, "Equal", input(e, 0), offset), type));
}

#define REDUCTION CHOICE("reduction", "none", "add", "mul", "max", "min", "mean")

static const op_rule rules[] = {
    {"EyeLike", "T", ANY_TYPE, eye_like, ATTRS(OPTIONAL(INTS, "dtype"), INT("k", 0)),
     OP_KEEPS_HALF | OP_LOWERED},
    {"Gather", "Ti", ANY_TYPE, gather, ATTRS(INT("axis", 0)), OP_LOOKS_UP},
    {"GatherElements", "Ti", ANY_TYPE, by_element, ATTRS(INT("axis", 0))},
    {"GatherND", "Ti", ANY_TYPE, by_tuple, ATTRS(INT("batch_dims", 0))},
    {"OneHot", "nnT", ANY_TYPE, one_hot, ATTRS(INT("axis", -1)), OP_KEEPS_HALF | OP_LOWERED},
    {"ReverseSequence", "Ti", ANY_TYPE, reverse_sequence,
     ATTRS(INT("batch_axis", 1), INT("time_axis", 0)), OP_LOWERED},
    {"Scatter", "TiT", ANY_TYPE, by_element, ATTRS(INT("axis", 0), REDUCTION), OP_LOWERED},
    {"ScatterElements", "TiT", ANY_TYPE, by_element, ATTRS(INT("axis", 0), REDUCTION)},
    {"ScatterND", "TiT", ANY_TYPE, by_tuple, ATTRS(REDUCTION)},
    {"TensorScatter", "TT|i", ANY_TYPE, tensor_scatter,
     ATTRS(INT("axis", -2), CHOICE("mode", "linear", "circular")), OP_LOWERED},
    {"Trilu", "T|i", ANY_TYPE, trilu, ATTRS(INT("upper", 1)), OP_LOWERED},
};

OP_FAMILY(indexing_family, "Indexing", "", rules);
