/* Softmax, normalizations and reductions, along any axis of any layout. */
#include "tensors.h"

static const nnc_tensor *softmax(trial *t) {
    const int64_t rank = pick(t, 1, 4);
    const nnc_tensor *x = strided_input(t, random_shape(t, rank, 12000));
    if (pick(t, 0, 3) == 0)
        x = APPLY(t, "Mul", x, scalar(t, 100));
    const char *op = pick(t, 0, 2) ? "Softmax" : "LogSoftmax";
    x = nnc_graph_apply(t->graph, op, NNC_INPUTS(x),
                        NNC_ATTRS(NNC_INTS("axis", pick(t, 0, rank - 1))));
    return delivered(t, x, rank);
}

TEST(softmax_matches_the_reference) {
    run_rounds(&(rounds){120, softmax, 1e-4, .kernel = "softmax"});
}

static const nnc_tensor *normalization(trial *t) {
    const int64_t rank = pick(t, 2, 4);
    const nnc_shape shape = random_shape(t, rank, 12000);
    const int64_t axis = pick(t, 0, 1) ? rank - 1 : pick(t, 0, rank - 1);
    const bool grouped = rank > 2 && pick(t, 0, 2) == 0;
    nnc_shape inner = grouped ? NNC_SHAPE(shape.dims[1]) : (nnc_shape){rank - axis};
    for (int64_t i = 0; !grouped && i < inner.rank; i++)
        inner.dims[i] = shape.dims[axis + i];
    const nnc_tensor *x = strided_input(t, shape);
    const nnc_tensor *gain = pick(t, 0, 3) ? trial_weights(t, inner, 1) : strided_input(t, inner);
    const nnc_tensor *bias = grouped || pick(t, 0, 2) ? trial_weights(t, inner, 1) : NULL;
    const int64_t groups = shape.dims[1] % 8 || pick(t, 0, 1) ? shape.dims[1] : 4;
    const nnc_attr attrs[] = {grouped ? NNC_INTS("num_groups", groups) : NNC_INTS("axis", axis),
                              NNC_FLOATS("epsilon", 1e-2F)};
    x = nnc_graph_apply(t->graph, grouped ? "GroupNormalization" : "LayerNormalization",
                        NNC_INPUTS(x, gain, bias), NNC_COUNT(attrs), attrs);
    return delivered(t, x, rank);
}

TEST(normalizations_match_the_reference) {
    run_rounds(&(rounds){120, normalization, .kernel = "layer_norm"});
}

static const nnc_tensor *reduction(trial *t) {
    const int64_t rank = pick(t, 1, 5);
    const nnc_tensor *x = strided_input(t, random_shape(t, rank, 30000));
    /* Terms of one sign, so that a sum is no smaller than its rounding errors; or some NaNs. */
    x = pick(t, 0, 7) ? APPLY(t, "Abs", x) : APPLY(t, "Sqrt", APPLY(t, "Add", x, scalar(t, 0.9F)));
    int64_t axes[NNC_MAX_RANK];
    int64_t count = 0;
    for (int64_t axis = 0; axis < rank; axis++)
        if (pick(t, 0, 1) || (axis == rank - 1 && count == 0))
            axes[count++] = axis;
    const char *op =
        PICK_FROM(t, const char *, "ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin");
    return delivered(t, APPLY(t, op, x, integers(t, count, axes)), rank);
}

TEST(reductions_match_the_reference) {
    run_rounds(&(rounds){160, reduction, .kernel = "reduce"});
}

/* Few values, so that there are ties, and some NaNs among the floats. */
static const nnc_tensor *extreme(trial *t) {
    const int64_t rank = pick(t, 1, 4);
    const nnc_tensor *x = trial_input(t, random_shape(t, rank, 12000));
    x = APPLY(t, "Floor", APPLY(t, "Mul", delivered(t, x, rank), scalar(t, 9)));
    const int64_t way = pick(t, 0, 3);
    x = way == 0 ? cast(t, x, NNC_UINT8) : way == 1 ? APPLY(t, "Div", x, APPLY(t, "Abs", x)) : x;
    return nnc_graph_apply(t->graph, pick(t, 0, 1) ? "ArgMax" : "ArgMin", NNC_INPUTS(x),
                           NNC_ATTRS(NNC_INTS("axis", pick(t, 0, rank - 1)),
                                     NNC_INTS("keepdims", way % 2),
                                     NNC_INTS("select_last_index", pick(t, 0, 1))));
}

TEST(positions_of_extremes_match_the_reference) {
    run_rounds(&(rounds){60, extreme, .kernel = "arg_max"});
}
