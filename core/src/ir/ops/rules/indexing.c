/* Operators that read or write at indices. The backend checks those, when it runs. */
#include "rulekit/schemas.h"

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

/* GatherElements and ScatterElements. */
static nnc_status by_element(emitter *e) {
    const nnc_tensor *data = input(e, 0), *indices = input(e, 1), *updates = input(e, 2);
    int64_t axis = 0;
    NNC_TRY(read_axis(e, "axis", data->shape.rank, &axis));
    NNC_TRY(expect_rank(e, indices, "indices", data->shape.rank, data->shape.rank));
    NNC_TRY(expect_shape(e, updates, "updates", indices->shape));
    for (int64_t i = 0; i < data->shape.rank; i++)
        EXPECT(e, i == axis || dim(indices, i) <= dim(data, i), "indices of %s reach outside %s",
               nnc_format_shape(&indices->shape).text, nnc_format_shape(&data->shape).text);
    if (!updates)
        return emit(e, e->type, indices->shape);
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
               nnc_format_shape(data).text, nnc_format_shape(indices).text);
    nnc_shape shape = sub_shape(indices, 0, indices->rank - 1);
    add_dims(e, &shape, data, batch + length, data->rank);
    NNC_TRY(expect_shape(e, input(e, 2), "updates", shape));
    return input(e, 2) ? emit_scatter(e) : emit(e, e->type, shape);
}

/* Entries that may wrap around are scattered one by one. */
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
    if (count_of(update) == 0)
        return give(e, 0, cache);
    const nnc_tensor *starts = input(e, 2) ? cast(e, input(e, 2), NNC_INT64)
                                           : filled(e, NNC_INT64, NNC_SHAPE(dim(cache, 0)), 0);
    if (attr_is(e, "mode", "circular")) {
        const nnc_tensor *at = binary(e, "Add", iota(e, shape.dims[axis], rank - 1 - axis),
                                      with_trailing(e, starts, rank - 1));
        at = expand(e, with_number(e, "Mod", at, (double)dim(cache, axis)), shape);
        return lower(e, "ScatterElements", NNC_INPUTS(cache, at, update),
                     NNC_ATTRS(NNC_INTS("axis", axis)));
    }
    if (starts != input(e, 2))
        return lower(e, "TensorScatter", NNC_INPUTS(cache, update, starts),
                     NNC_ATTRS(NNC_INTS("axis", axis)));
    drop_attr(e, "mode");
    return emit(e, e->type, cache->shape);
}

static const op_rule rules[] = {
    {"Gather", "Ti", ANY_TYPE, gather, ATTRS(INT("axis", 0)), OP_LOOKS_UP},
    {"GatherElements", "Ti", ANY_TYPE, by_element, ATTRS(INT("axis", 0))},
    {"GatherND", "Ti", ANY_TYPE, by_tuple, ATTRS(INT("batch_dims", 0))},
    {"ScatterElements", "TiT", ANY_TYPE, by_element, ATTRS(INT("axis", 0), SCATTER_REDUCTION)},
    {"ScatterND", "TiT", ANY_TYPE, by_tuple, ATTRS(SCATTER_REDUCTION)},
    {"TensorScatter", "TT|i", ANY_TYPE, tensor_scatter,
     ATTRS(INT("axis", -2), CHOICE("mode", "linear", "circular"))},
};

OP_FAMILY(indexing_family, "Indexing", "", rules);
