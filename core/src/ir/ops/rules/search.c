/* Operators that select elements by their values. Where the values decide how many, the canonical
 * node has room for the most there can be, and a last output that counts those in use. */
#include "rulekit/rule.h"

static const result counter = {NNC_INT64, {1, {1}}};

enum { NOT_TRIMMED = -1 };

/* `axes` says along which axis each result but the counter is cut to length. */
static nnc_status emit_bounded(emitter *e, uint32_t count, const result *results,
                               const int64_t *axes) {
    const nnc_tensor *made[MAX_RESULTS] = {0};
    if (e->node.output_count == count)
        return emit_all(e, count, results);
    NNC_TRY(emit_step(e, count, results, made));
    for (uint32_t i = 0; i < count - 1 && i < e->node.output_count; i++) {
        e->outputs[i] = made[i];
        if (axes[i] != NOT_TRIMMED)
            NNC_TRY(e->host->builder->trim(e->graph, made[i], axes[i], made[count - 1],
                                           &e->outputs[i]));
    }
    return NNC_OK;
}

static nnc_status top_k(emitter *e) {
    nnc_shape shape = input(e, 0)->shape;
    int64_t axis = 0, k = 0;
    NNC_TRY(read_axis(e, "axis", shape.rank, &axis));
    EXPECT(e, find_attr(e, "k") || input(e, 1), "lacks k");
    NNC_TRY(read_int(e, "k", 1, &k));
    NNC_TRY(expect_range(e, "k", k, 0, shape.dims[axis]));
    shape.dims[axis] = k;
    keep_inputs(e, 1);
    set_int(e, "k", k);
    return emit_all(e, 2, NNC_LIST(result, {e->type, shape}, {NNC_INT64, shape}));
}

static nnc_status non_zero(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    const result indices = {NNC_INT64, NNC_SHAPE(x->shape.rank, count_of(x))};
    return emit_bounded(e, 2, NNC_LIST(result, indices, counter), NNC_LIST(int64_t, 1));
}

static nnc_status unique(emitter *e) {
    int64_t axis = 0;
    NNC_TRY(read_axis_or_flatten(e, &axis));
    const result values = {e->type, input(e, 0)->shape};
    const result list = {NNC_INT64, NNC_SHAPE(dim(input(e, 0), axis))};
    return emit_bounded(e, 5, NNC_LIST(result, values, list, list, list, counter),
                        NNC_LIST(int64_t, axis, 0, NOT_TRIMMED, 0));
}

static nnc_status non_max_suppression(emitter *e) {
    const nnc_tensor *scores = input(e, 1), *limit = input(e, 2);
    const bool padded = int_attr(e, "pad_output");
    NNC_TRY(expect_rank(e, scores, "scores", 3, 3));
    NNC_TRY(expect_shape(e, input(e, 0), "boxes", NNC_SHAPE(dim(scores, 0), dim(scores, 2), 4)));
    for (uint32_t i = 2; i < e->node.input_count; i++)
        NNC_TRY(expect_scalar(e, input(e, i), "a limit or a threshold"));
    int64_t most = limit ? dim(scores, 2) : 0;
    if (padded || nnc_tensor_is_constant(limit))
        NNC_TRY(read_int(e, "max_output_boxes_per_class", 2, &most));
    most = clamp(most, 0, padded ? INT64_MAX : dim(scores, 2));
    const result results[] = {
        {NNC_INT64, NNC_SHAPE(times(dim(scores, 0) * dim(scores, 1), most), 3)}, counter};
    return padded ? emit_all(e, 2, results) : emit_bounded(e, 2, results, NNC_LIST(int64_t, 0));
}

static const op_rule rules[] = {
    {"NonMaxSuppression", "TT|iTT", 1 << NNC_FLOAT32, non_max_suppression,
     ATTRS(INT("center_point_box", 0), INT("pad_output", 0)), .outputs = 2},
    {"NonZero", "T", ANY_TYPE, non_zero, .outputs = 2},
    {"TopK", "T|i", NUMBERS, top_k,
     ATTRS(INT("axis", -1), INT("largest", 1), INT("sorted", 1), OPTIONAL(INTS, "k")),
     .outputs = 2},
    {"Unique", "T", ANY_TYPE, unique, ATTRS(OPTIONAL(INTS, "axis"), INT("sorted", 1)),
     OP_KEEPS_HALF, .outputs = 5},
};

OP_FAMILY(search_family, "Selection by value", "", rules);
