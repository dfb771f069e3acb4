/* Every operator but the GEMMs, against the reference. */
#include "harness.h"

#include <math.h>

static nnc_shape any_shape(trial *t, int64_t rank) {
    nnc_shape shape = {.rank = rank};
    for (int64_t axis = 0; axis < rank; axis++)
        shape.dims[axis] = pick(t, 1, rank > 4 ? 3 : axis == 0 ? 2 : 9);
    return shape;
}

/* In NC4HW4 or as a view, by turns. */
static const nnc_tensor *either_form(trial *t, nnc_shape shape) {
    return shape.rank == 4 && pick(t, 0, 1) ? nc4hw4_input(t, shape) : trial_input(t, shape);
}

static const nnc_tensor *with_int(trial *t, const char *op, const nnc_tensor *x, const char *name,
                                  int64_t number) {
    return nnc_graph_apply(t->graph, op, NNC_INPUTS(x), NNC_ATTRS(NNC_INTS(name, number)));
}

static const nnc_tensor *scalar(trial *t, float number) {
    return trial_constant(t, NNC_FLOAT32, (nnc_shape){0}, &number);
}

static void build_activations(trial *t) {
    static const char *const ops[] = {
        "Abs",   "Ceil",       "Celu",        "Cos",       "Elu",       "Erf",     "Exp",
        "Floor", "Gelu",       "HardSigmoid", "HardSwish", "LeakyRelu", "Log",     "Mish",
        "Neg",   "Reciprocal", "Relu",        "Round",     "Selu",      "Sigmoid", "Sign",
        "Sin",   "Softplus",   "Softsign",    "Sqrt",      "Swish",     "Tanh"};
    const nnc_tensor *x = APPLY(t, "Mul", trial_input(t, NNC_SHAPE(3, 14)), scalar(t, 5));
    for (size_t i = 0; i < NNC_COUNT(ops); i++)
        expose(t, APPLY(t, ops[i], x));
    expose(t, APPLY(t, "Clip", x, scalar(t, -1), scalar(t, 2)));
    expose(t, APPLY(t, "Clip", x, scalar(t, 2), scalar(t, -1)));
    expose(t, nnc_graph_apply(t->graph, "Gelu", NNC_INPUTS(x),
                              NNC_ATTRS(NNC_STRING("approximate", "tanh"))));
    expose(t,
           nnc_graph_apply(t->graph, "Celu", NNC_INPUTS(x), NNC_ATTRS(NNC_FLOATS("alpha", 2.5F))));
    expose(t, APPLY(t, "Pow", APPLY(t, "Abs", x), trial_input(t, NNC_SHAPE(14))));
    expose(t, APPLY(t, "Pow", x, scalar(t, 3)));

    const nnc_tensor *half_nan = APPLY(t, "Sqrt", x);
    expose(t, APPLY(t, "Relu", half_nan));
    expose(t, APPLY(t, "Max", x, half_nan));
}

TEST(activations) {
    compare_rounds(PLAIN, 1, build_activations, NULL);
}

/* The shape with some axes of size one, and perhaps without its first. */
static nnc_shape thinned(trial *t, nnc_shape shape) {
    const int64_t dropped = pick(t, 0, 3) == 0 ? pick(t, 0, shape.rank) : 0;
    nnc_shape thin = {.rank = shape.rank - dropped};
    for (int64_t axis = 0; axis < thin.rank; axis++)
        thin.dims[axis] = pick(t, 0, 2) ? shape.dims[axis + dropped] : 1;
    return thin;
}

static const nnc_tensor *any_operand(trial *t, nnc_shape shape) {
    return pick(t, 0, 2) ? either_form(t, thinned(t, shape))
                         : trial_weights(t, thinned(t, shape), 1);
}

static void build_broadcasts(trial *t) {
    static const char *const ops[] = {"Add", "Sub", "Mul", "Min", "Max"};
    const nnc_shape shape = any_shape(t, pick(t, 0, 1) ? 4 : pick(t, 0, 8));
    const nnc_tensor *x = either_form(t, pick(t, 0, 2) ? shape : thinned(t, shape));
    for (int64_t steps = pick(t, 1, 3); steps > 0; steps--) {
        const char *op = ops[pick(t, 0, NNC_COUNT(ops) - 1)];
        const nnc_tensor *other = any_operand(t, shape);
        x = pick(t, 0, 1) ? APPLY(t, op, x, other) : APPLY(t, op, other, x);
    }
    expose(t, pick(t, 0, 1) ? APPLY(t, "LeakyRelu", x) : x);
}

TEST(broadcasting_chains) {
    compare_rounds(PLAIN, 60, build_broadcasts, NULL);
    compare_rounds(IMAGES | HALVES, 6, build_broadcasts, NULL);
}

static void build_division(trial *t) {
    const nnc_tensor *x = nc4hw4_input(t, NNC_SHAPE(1, 5, 3, 4));
    const nnc_tensor *divisor =
        APPLY(t, "Add", APPLY(t, "Abs", x),
              trial_constant(t, NNC_FLOAT32, NNC_SHAPE(5, 1, 1), (float[]){1, 2, 3, 4, 5}));
    /* The lanes after the last channel divide zero by zero, which must not reach the GEMM. */
    expose(t, same_conv(t, APPLY(t, "Div", x, divisor), 5, 5, 1));
    expose(t, APPLY(t, "PRelu", x, trial_weights(t, NNC_SHAPE(5, 1, 1), 1)));

    const nnc_tensor *square = APPLY(t, "Neg", trial_input(t, NNC_SHAPE(9, 9)));
    expose(t, APPLY(t, "Neg", APPLY(t, "Sub", square, APPLY(t, "Transpose", square))));
}

TEST(padding_lanes_and_operands_that_share_memory) {
    compare_rounds(PLAIN, 1, build_division, NULL);
}

static void build_integers(trial *t) {
    static const char *const tests[] = {"Equal", "Less", "LessOrEqual", "Greater",
                                        "GreaterOrEqual"};
    const nnc_tensor *real = APPLY(t, "Mul", trial_input(t, NNC_SHAPE(3, 7)), scalar(t, 4));
    const nnc_tensor *whole = with_int(t, "Cast", real, "to", NNC_INT64);
    const nnc_tensor *other = INT64S(t, 1, -1, 2, 3, -2, 1, 2);
    const nnc_tensor *truth = APPLY(t, "Less", real, scalar(t, 0));
    for (size_t i = 0; i < NNC_COUNT(tests); i++)
        expose(t, APPLY(t, tests[i], whole, other));
    for (const char *const *op = SETTINGS("And", "Or", "Xor"); *op; op++)
        expose(t, APPLY(t, *op, truth, APPLY(t, "Greater", whole, other)));
    /* Too many digits for a float. */
    const nnc_tensor *large = APPLY(t, "Add", whole, INT64S(t, INT64_C(1) << 53));
    expose(t, APPLY(t, "Where", APPLY(t, "Not", truth), large, other));
    expose(t, APPLY(t, "Where", truth, real, scalar(t, -INFINITY)));
    expose(t, APPLY(t, "Div", whole, other));
    expose(t, APPLY(t, "Transpose", large));
    expose(t, APPLY(t, "Gather", large, INT64S(t, 2, 0)));
    expose(t, APPLY(t, "Pad", large, INT64S(t, 1, 0, 0, 2)));
    static const nnc_type types[] = {NNC_INT32, NNC_INT8,    NNC_UINT8,
                                     NNC_BOOL,  NNC_FLOAT16, NNC_FLOAT32};
    for (size_t i = 0; i < NNC_COUNT(types); i++)
        expose(t, with_int(t, "Cast", whole, "to", types[i]));
}

TEST(integers_comparisons_and_casts) {
    compare_rounds(PLAIN, 1, build_integers, NULL);
}

static void build_pool(trial *t) {
    const bool average = pick(t, 0, 1);
    const int64_t down = pick(t, 2, 3), across = pick(t, 2, 4);
    const nnc_tensor *x =
        trial_input(t, NNC_SHAPE(pick(t, 1, 2), pick(t, 1, 9), pick(t, 5, 9), pick(t, 7, 9)));
    const nnc_attr attrs[] = {NNC_INTS("kernel_shape", down, across),
                              NNC_INTS("strides", pick(t, 1, 3), pick(t, 1, 2)),
                              NNC_INTS("dilations", pick(t, 1, 2), pick(t, 1, 2)),
                              NNC_INTS("pads", pick(t, 0, 1), pick(t, 0, across - 1),
                                       pick(t, 0, down - 1), pick(t, 0, 1)),
                              NNC_INTS("ceil_mode", pick(t, 0, 1)),
                              NNC_INTS("count_include_pad", pick(t, 0, 1))};
    expose(t, nnc_graph_apply(t->graph, average ? "AveragePool" : "MaxPool", NNC_INPUTS(x),
                              NNC_COUNT(attrs) - !average, attrs));
}

TEST(pools) {
    compare_rounds(EVERY_MODE, 16, build_pool, NULL);
}

static void build_resize(trial *t) {
    static const char *const filters[] = {"nearest", "linear", "cubic"};
    static const char *const rules[] = {"half_pixel", "align_corners", "asymmetric"};
    nnc_shape shape = any_shape(t, pick(t, 3, 4));
    const nnc_tensor *x = trial_input(t, shape);
    for (int64_t axis = 2; axis < shape.rank; axis++)
        shape.dims[axis] = pick(t, 2, 12);
    const int64_t filter = pick(t, 0, 2);
    expose(t, nnc_graph_apply(
                  t->graph, "Resize",
                  NNC_INPUTS(x, NULL, NULL, int64s(t, (uint32_t)shape.rank, shape.dims)),
                  NNC_ATTRS(NNC_STRING("mode", filters[filter]),
                            NNC_STRING("coordinate_transformation_mode", rules[pick(t, 0, 2)]),
                            NNC_INTS("antialias", filter ? pick(t, 0, 1) : 0))));
}

TEST(resizes) {
    compare_rounds(PLAIN | IMAGES, 12, build_resize, NULL);
}

static void build_reduction(trial *t) {
    static const char *const ops[] = {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin",
                                      "ReduceProd"};
    const char *op = ops[t->seed % NNC_COUNT(ops)];
    const nnc_shape shape = any_shape(t, pick(t, 1, 5));
    int64_t axes[NNC_MAX_RANK];
    uint32_t count = 0;
    for (int64_t axis = 0; axis < shape.rank; axis++)
        if (pick(t, 0, 1) || (count == 0 && axis == shape.rank - 1))
            axes[count++] = axis;
    /* Near one, so that neither a GEMM nor a sum vanishes. */
    const nnc_tensor *x =
        APPLY(t, "Add", APPLY(t, "Mul", trial_input(t, shape), scalar(t, 0.1F)), scalar(t, 1));
    expose(t, APPLY(t, op, x, int64s(t, count, axes)));
    if (strcmp(op, "ReduceProd") != 0)
        expose(t, APPLY(t, op, nc4hw4_input(t, NNC_SHAPE(2, pick(t, 1, 9), pick(t, 2, 9), 9)),
                        INT64S(t, 2, 3)));
}

TEST(reductions) {
    compare_rounds(PLAIN | IMAGES, 15, build_reduction, NULL);
    compare_rounds(HALVES, 4, build_reduction, NULL);
}

static void build_normalization(trial *t) {
    nnc_shape shape = any_shape(t, pick(t, 1, 4));
    const int64_t axis = pick(t, 0, shape.rank - 1);
    shape.dims[axis] = t->seed % 4 ? shape.dims[axis] + 1 : 150;
    const nnc_tensor *x = either_form(t, shape);
    expose(t, with_int(t, pick(t, 0, 1) ? "Softmax" : "LogSoftmax", x, "axis", axis));

    nnc_shape row = {.rank = shape.rank - axis};
    memcpy(row.dims, shape.dims + axis, (size_t)row.rank * sizeof(int64_t));
    const nnc_tensor *bias = pick(t, 0, 1) ? trial_weights(t, row, 1) : NULL;
    expose(t, nnc_graph_apply(t->graph, "LayerNormalization",
                              NNC_INPUTS(x, trial_weights(t, row, 1), bias),
                              NNC_ATTRS(NNC_INTS("axis", axis), NNC_FLOATS("epsilon", 0.01F))));
}

static void build_other_normalizations(trial *t) {
    const nnc_tensor *x = nc4hw4_input(t, NNC_SHAPE(2, 6, 3, 5));
    const nnc_tensor *scale = trial_weights(t, NNC_SHAPE(6), 1),
                     *bias = trial_weights(t, NNC_SHAPE(6), 1);
    expose(t, APPLY(t, "InstanceNormalization", x, scale, bias));
    expose(t, APPLY(t, "BatchNormalization", x, scale, bias, scale, APPLY(t, "Abs", bias)));
    expose(t, nnc_graph_apply(t->graph, "GroupNormalization", NNC_INPUTS(x, scale, bias),
                              NNC_ATTRS(NNC_INTS("num_groups", 3))));
    expose(t, APPLY(t, "Softmax", APPLY(t, "Mul", x, scalar(t, 1000))));
}

TEST(softmax_and_normalizations) {
    compare_rounds(PLAIN | HALVES, 8, build_normalization, NULL);
    compare_rounds(PLAIN, 1, build_other_normalizations, NULL);
}

/* ---- Data movement: each step changes the shape to match ---- */

static const nnc_tensor *transposed(trial *t, const nnc_tensor *x, nnc_shape *shape) {
    const nnc_shape before = *shape;
    int64_t order[NNC_MAX_RANK] = {0};
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        const int64_t other = pick(t, 0, axis);
        order[axis] = order[other];
        order[other] = axis;
    }
    for (int64_t axis = 0; axis < shape->rank; axis++)
        shape->dims[axis] = before.dims[order[axis]];
    return nnc_graph_apply(t->graph, "Transpose", NNC_INPUTS(x),
                           NNC_ATTRS(NNC_INT_ARRAY("perm", shape->rank, order)));
}

static const nnc_tensor *sliced(trial *t, const nnc_tensor *x, nnc_shape *shape) {
    const int64_t axis = pick(t, 0, shape->rank - 1), size = shape->dims[axis];
    const int64_t start = size > 4 && pick(t, 0, 1) ? 4 : pick(t, 0, size - 1);
    const int64_t step = pick(t, 0, 1) ? 1 : pick(t, 0, 1) ? 2 : -1;
    const int64_t count = pick(t, 1, step < 0 ? start + 1 : (size - start + step - 1) / step);
    const int64_t end = start + count * step;
    shape->dims[axis] = count;
    return APPLY(t, "Slice", x, INT64S(t, start), INT64S(t, end < 0 ? INT64_MIN : end),
                 INT64S(t, axis), INT64S(t, step));
}

static const nnc_tensor *reshaped(trial *t, const nnc_tensor *x, nnc_shape *shape) {
    const int64_t from = pick(t, 0, shape->rank - 1), to = pick(t, 0, shape->rank - 1);
    const int64_t factor = shape->dims[from] % 2 ? shape->dims[from] : 2;
    shape->dims[from] /= factor;
    shape->dims[to] *= factor;
    return APPLY(t, "Reshape", x, int64s(t, (uint32_t)shape->rank, shape->dims));
}

static const nnc_tensor *joined(trial *t, const nnc_tensor *x, nnc_shape *shape) {
    const int64_t axis = pick(t, 0, 1) ? 1 : pick(t, 0, shape->rank - 1);
    nnc_shape part = *shape;
    part.dims[axis] = pick(t, 0, 1) ? 4 : pick(t, 1, 3);
    const nnc_tensor *other = pick(t, 0, 3) ? either_form(t, part) : trial_weights(t, part, 1);
    shape->dims[axis] += 2 * part.dims[axis];
    return nnc_graph_apply(t->graph, "Concat", NNC_INPUTS(other, x, other),
                           NNC_ATTRS(NNC_INTS("axis", axis)));
}

static const nnc_tensor *padded(trial *t, const nnc_tensor *x, nnc_shape *shape) {
    static const char *const modes[] = {"constant", "edge", "reflect", "wrap"};
    int64_t pads[2 * NNC_MAX_RANK];
    for (int64_t i = 0; i < 2 * shape->rank; i++) {
        pads[i] = pick(t, 0, 1) * pick(t, 0, 2);
        shape->dims[i % shape->rank] += pads[i];
    }
    const nnc_tensor *filler = pick(t, 0, 1) ? scalar(t, 0.75F) : NULL;
    return nnc_graph_apply(t->graph, "Pad",
                           NNC_INPUTS(x, int64s(t, 2 * (uint32_t)shape->rank, pads), filler),
                           NNC_ATTRS(NNC_STRING("mode", modes[pick(t, 0, 3)])));
}

static const nnc_tensor *gathered(trial *t, const nnc_tensor *x, nnc_shape *shape) {
    const int64_t axis = pick(t, 0, shape->rank - 1), size = shape->dims[axis];
    int64_t indices[5];
    for (size_t i = 0; i < NNC_COUNT(indices); i++)
        indices[i] = pick(t, -size, size - 1);
    shape->dims[axis] = pick(t, 0, 1) ? 1 : 5;
    return nnc_graph_apply(t->graph, "Gather",
                           NNC_INPUTS(x, int64s(t, (uint32_t)shape->dims[axis], indices)),
                           NNC_ATTRS(NNC_INTS("axis", axis)));
}

static const nnc_tensor *expanded(trial *t, const nnc_tensor *x, nnc_shape *shape) {
    for (int64_t axis = 0; axis < shape->rank; axis++)
        shape->dims[axis] += shape->dims[axis] == 1 ? pick(t, 0, 1) : 0;
    return APPLY(t, "Expand", x, int64s(t, (uint32_t)shape->rank, shape->dims));
}

static const nnc_tensor *negated(trial *t, const nnc_tensor *x, nnc_shape *shape) {
    (void)shape;
    return APPLY(t, "Neg", x);
}

static void build_movement(trial *t) {
    static const nnc_tensor *(*const steps[])(trial *, const nnc_tensor *, nnc_shape *) = {
        transposed, sliced, sliced, reshaped, joined, joined, padded, gathered, expanded, negated};
    nnc_shape shape = any_shape(t, pick(t, 0, 2) ? 4 : pick(t, 2, 5));
    shape.dims[1] = pick(t, 0, 1) ? 8 : shape.dims[1];
    const nnc_tensor *x = either_form(t, shape);
    for (int64_t left = pick(t, 1, 4); left > 0 && nnc_shape_count(&shape) < 2000; left--) {
        if (pick(t, 0, 5) == 0)
            expose(t, x);
        x = steps[pick(t, 0, NNC_COUNT(steps) - 1)](t, x, &shape);
    }
    expose(t, APPLY(t, "Abs", x));
}

TEST(chains_of_data_movement) {
    compare_rounds(PLAIN, 120, build_movement, NULL);
    compare_rounds(IMAGES | HALVES, 20, build_movement, NULL);
}

static void has_no_copy(trial *t) {
    CU_ASSERT_EQUAL(count_tasks(t->graph, "quad_map"), 0);
}

TEST(a_concatenation_of_channels_copies_nothing) {
    compare_rounds(PLAIN, 1, build_small_network, has_no_copy);
}
