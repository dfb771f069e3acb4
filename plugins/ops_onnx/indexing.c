/* Operators that gather, scatter or select by computed positions. */
#include "rulekit/schemas.h"

static nnc_status scatter(emitter *e) {
    return lower_as(e, "ScatterElements");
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

static const op_rule rules[] = {
    {"EyeLike", "T", ANY_TYPE, eye_like, ATTRS(OPTIONAL(INTS, "dtype"), INT("k", 0)),
     OP_KEEPS_HALF | OP_LOWERED},
    {"OneHot", "nnT", ANY_TYPE, one_hot, ATTRS(INT("axis", -1)), OP_KEEPS_HALF | OP_LOWERED},
    {"ReverseSequence", "Ti", ANY_TYPE, reverse_sequence,
     ATTRS(INT("batch_axis", 1), INT("time_axis", 0)), OP_LOWERED},
    {"Scatter", "TiT", ANY_TYPE, scatter, ATTRS(INT("axis", 0), SCATTER_REDUCTION), OP_LOWERED},
    {"Trilu", "T|i", ANY_TYPE, trilu, ATTRS(INT("upper", 1)), OP_LOWERED},
};

OP_FAMILY(indexing_lowerings, "Indexing", "", rules);
