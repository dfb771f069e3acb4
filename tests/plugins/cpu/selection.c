/* Operators that select by value or by index, and running sums. */
#include "tensors.h"

#include <math.h>

/* Many ties, zeros of both signs, and a few values that are not finite. */
static void coarsen(test_random *random, const nnc_shape *shape, float *values) {
    static const float odd[] = {NAN, INFINITY, -INFINITY, -NAN};
    for (int64_t i = 0; i < nnc_shape_count(shape); i++)
        values[i] =
            random_int(random, 0, 40) ? roundf(values[i] * 9) / 9 : odd[random_int(random, 0, 3)];
}

static const nnc_tensor *top_k(trial *t) {
    t->adjust = pick(t, 0, 1) ? coarsen : NULL;
    nnc_shape shape = random_shape(t, pick(t, 1, 4), 24);
    const int64_t axis = pick(t, 0, shape.rank - 1);
    shape.dims[axis] = pick(t, 1, 300);
    const int64_t k = pick(t, 1, pick(t, 0, 1) ? shape.dims[axis] : 1 + shape.dims[axis] / 16);
    const nnc_tensor *inputs[] = {strided_input(t, shape), integers(t, 1, &k)};
    const nnc_attr attrs[] = {NNC_INTS("axis", axis), NNC_INTS("largest", pick(t, 0, 1))};
    const nnc_node_spec spec = {.struct_size = sizeof spec,
                                .op = "TopK",
                                .input_count = 2,
                                .inputs = inputs,
                                .output_count = 2,
                                .attr_count = 2,
                                .attrs = attrs};
    const nnc_tensor *outputs[2] = {0};
    REQUIRE_OK(nnc_graph_add_node(t->graph, &spec, outputs));
    nnc_graph_add_output(t->graph, outputs[0], NULL);
    return delivered(t, outputs[1], shape.rank);
}

TEST(the_top_k_match_the_reference) {
    run_rounds(&(rounds){80, top_k, .kernel = "top_k"});
}

static void coarsen_scores(test_random *random, const nnc_shape *shape, float *values) {
    if (shape->dims[2] != 4)
        coarsen(random, shape, values);
}

static const nnc_tensor *suppression(trial *t) {
    t->adjust = pick(t, 0, 1) ? coarsen_scores : NULL;
    const int64_t batch = pick(t, 1, 2), count = pick(t, 5, 300), most = pick(t, 1, 40);
    const nnc_tensor *inputs[5] = {trial_input(t, NNC_SHAPE(batch, count, 4))};
    inputs[1] = trial_input(t, NNC_SHAPE(batch, pick(t, 1, 3), count));
    inputs[2] = integers(t, 1, &most);
    inputs[3] = pick(t, 0, 4) ? scalar(t, PICK_FROM(t, float, 0.05F, 0.3F, 0.6F)) : NULL;
    inputs[4] = pick(t, 0, 2) ? scalar(t, PICK_FROM(t, float, -1, 0, 0.8F)) : NULL;
    const int64_t centred = pick(t, 0, 1);
    return nnc_graph_apply(
        t->graph, "NonMaxSuppression", 5, inputs,
        NNC_ATTRS(NNC_INTS("center_point_box", centred), NNC_INTS("pad_output", pick(t, 0, 1))));
}

TEST(suppression_matches_the_reference) {
    run_rounds(&(rounds){60, suppression, .kernel = "suppression", .allows_reference = true});
}

static const nnc_tensor *typed_input(trial *t, nnc_shape shape, nnc_type type) {
    return cast(t, APPLY(t, "Round", APPLY(t, "Mul", strided_input(t, shape), scalar(t, 2))), type);
}

static const nnc_tensor *non_zero(trial *t) {
    const nnc_type type = PICK_FROM(t, nnc_type, NNC_BOOL, NNC_FLOAT32, NNC_INT32, NNC_INT64);
    return APPLY(t, "NonZero", typed_input(t, random_shape(t, pick(t, 1, 4), 600), type));
}

TEST(non_zero_matches_the_reference) {
    run_rounds(&(rounds){24, non_zero, .kernel = "non_zero", .allows_reference = true});
}

static const nnc_tensor *running_sum(trial *t) {
    const nnc_type type = PICK_FROM(t, nnc_type, NNC_FLOAT32, NNC_FLOAT32, NNC_INT32, NNC_INT64);
    const nnc_shape shape = random_shape(t, pick(t, 1, 4), 4000);
    const nnc_tensor *x =
        type == NNC_FLOAT32 ? strided_input(t, shape) : typed_input(t, shape, type);
    const int64_t axis = pick(t, 0, shape.rank - 1), exclusive = pick(t, 0, 1);
    x = nnc_graph_apply(
        t->graph, "CumSum", NNC_INPUTS(x, integers(t, 1, &axis)),
        NNC_ATTRS(NNC_INTS("exclusive", exclusive), NNC_INTS("reverse", pick(t, 0, 1))));
    return delivered(t, x, shape.rank);
}

TEST(running_sums_match_the_reference) {
    run_rounds(&(rounds){70, running_sum, .kernel = "scan"});
}

static const nnc_tensor *product(trial *t) {
    const nnc_shape shape = random_shape(t, pick(t, 1, 4), 4000);
    const nnc_tensor *x =
        APPLY(t, "Exp", APPLY(t, "Mul", strided_input(t, shape), scalar(t, 0.1F)));
    x = nnc_graph_apply(t->graph, "ReduceProd", NNC_INPUTS(x),
                        NNC_ATTRS(NNC_INTS("axes", pick(t, 0, shape.rank - 1))));
    return delivered(t, x, shape.rank);
}

TEST(products_match_the_reference) {
    run_rounds(&(rounds){50, product, 1e-4, .kernel = "reduce", .allows_reference = true});
}

/* Lengths have every kind of factor, and may cut the signal short or pad it. */
static const nnc_tensor *fourier(trial *t) {
    const int64_t inverse = pick(t, 0, 1), one_sided = pick(t, 0, 1);
    nnc_shape shape = random_shape(t, pick(t, 2, 4), 24);
    const int64_t axis = pick(t, 0, shape.rank - 2);
    const int64_t length =
        pick(t, 0, 1) ? pick(t, 1, 120) : PICK_FROM(t, int64_t, 2, 64, 400, 512, 257);
    shape.dims[axis] = pick(t, 0, 1) ? length : pick(t, 1, 2 * length);
    shape.dims[shape.rank - 1] = one_sided ? 1 + inverse : pick(t, 1, 2);
    const nnc_tensor *x = strided_input(t, shape);
    return nnc_graph_apply(t->graph, "DFT", NNC_INPUTS(x),
                           NNC_ATTRS(NNC_INTS("axis", axis), NNC_INTS("dft_length", length),
                                     NNC_INTS("inverse", inverse),
                                     NNC_INTS("onesided", one_sided)));
}

TEST(fourier_transforms_match_the_reference) {
    run_rounds(&(rounds){80, fourier, 2e-6, .kernel = "fourier"});
}

/* Index i is for an axis of size sizes[i % length]. */
static const nnc_tensor *random_indices(trial *t, nnc_shape shape, const int64_t *sizes,
                                        int64_t length, bool may_narrow) {
    int64_t wide[4096];
    int32_t narrow[NNC_COUNT(wide)];
    REQUIRE(nnc_shape_count(&shape) <= (int64_t)NNC_COUNT(wide));
    for (int64_t i = 0; i < nnc_shape_count(&shape); i++)
        wide[i] = narrow[i] = (int32_t)pick(t, -sizes[i % length], sizes[i % length] - 1);
    return may_narrow && pick(t, 0, 1) ? trial_constant(t, NNC_INT32, shape, narrow)
                                       : trial_constant(t, NNC_INT64, shape, wide);
}

static const char *pick_reduction(trial *t, nnc_type type) {
    return type == NNC_FLOAT32 ? PICK_FROM(t, const char *, "none", "add", "mul", "max", "min")
                               : "none";
}

static const nnc_tensor *by_element(trial *t) {
    const nnc_type type = PICK_FROM(t, nnc_type, NNC_FLOAT32, NNC_FLOAT32, NNC_BOOL, NNC_INT64);
    const nnc_shape shape = random_shape(t, pick(t, 1, 4), 800);
    const int64_t axis = pick(t, 0, shape.rank - 1);
    nnc_shape listed = shape;
    for (int64_t i = 0; i < shape.rank; i++)
        listed.dims[i] = pick(t, 0, 1) ? shape.dims[i] : pick(t, 1, shape.dims[i]);
    const nnc_tensor *x = typed_input(t, shape, type);
    const nnc_tensor *indices = random_indices(t, listed, &shape.dims[axis], 1, true);
    if (pick(t, 0, 1))
        return nnc_graph_apply(t->graph, "GatherElements", NNC_INPUTS(x, indices),
                               NNC_ATTRS(NNC_INTS("axis", axis)));
    const char *reduction = pick_reduction(t, type);
    return nnc_graph_apply(t->graph, "ScatterElements",
                           NNC_INPUTS(x, indices, typed_input(t, listed, type)),
                           NNC_ATTRS(NNC_INTS("axis", axis), NNC_STRING("reduction", reduction)));
}

static const nnc_tensor *by_slice(trial *t) {
    const nnc_type type = PICK_FROM(t, nnc_type, NNC_FLOAT32, NNC_FLOAT32, NNC_BOOL, NNC_INT64);
    const nnc_shape shape = random_shape(t, pick(t, 2, 4), 200);
    const bool scatters = pick(t, 0, 1);
    const int64_t batches = scatters ? 0 : pick(t, 0, 1), length = pick(t, 1, shape.rank - batches);
    const int64_t count = pick(t, 1, batches ? 4 : 300);
    const nnc_tensor *x = typed_input(t, shape, type);
    const nnc_tensor *indices =
        random_indices(t, NNC_SHAPE(batches ? shape.dims[0] : 1, count, length),
                       shape.dims + batches, length, false);
    if (!scatters)
        return nnc_graph_apply(t->graph, "GatherND", NNC_INPUTS(x, indices),
                               NNC_ATTRS(NNC_INTS("batch_dims", batches)));
    nnc_shape listed = NNC_SHAPE(1, count);
    for (int64_t i = length; i < shape.rank; i++)
        listed.dims[listed.rank++] = shape.dims[i];
    const char *reduction = pick_reduction(t, type);
    return nnc_graph_apply(t->graph, "ScatterND",
                           NNC_INPUTS(x, indices, typed_input(t, listed, type)),
                           NNC_ATTRS(NNC_STRING("reduction", reduction)));
}

TEST(gathers_and_scatters_match_the_reference) {
    run_rounds(&(rounds){70, by_element, .kernel = "scatter"});
    run_rounds(&(rounds){50, by_slice, .kernel = "scatter"});
}

TEST(a_scatter_beyond_its_data_is_refused) {
    nnc_runtime *runtime = test_runtime(SETTINGS("graph.target=cpu", "graph.fallback=off"));
    trial t = trial_begin(runtime, 0);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(2));
    const nnc_tensor *indices = integers(&t, 2, NNC_LIST(int64_t, 1, -3));
    nnc_graph_add_output(t.graph, APPLY(&t, "ScatterElements", x, indices, x), NULL);
    REQUIRE_OK(nnc_graph_finalize(t.graph));
    CHECK_FAILS(nnc_context_run(nnc_graph_context(t.graph)), NNC_ERROR_ARGUMENT,
                "index -3 is out of range for an axis of size 2");
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}
