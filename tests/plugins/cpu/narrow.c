/* Matrices that 16-bit floats hold exactly, which are kept so. */
#include "tensors.h"

#include <stdlib.h>

static const nnc_tensor *product(trial *t, nnc_type type) {
    const int64_t rows = PICK_FROM(t, int64_t, 1, 1, 2, 4, 5, 30), depth = pick(t, 257, 400);
    const int64_t columns = pick(t, 257, 330), transposed = pick(t, 0, 1);
    uint16_t *bits = calloc((size_t)(depth * columns), sizeof *bits);
    REQUIRE(bits);
    for (int64_t i = 0; i < depth * columns; i++) {
        const float weight = random_float(&t->random, -0.1F, 0.1F);
        bits[i] = type == NNC_FLOAT16 ? nnc_float_to_half(weight) : nnc_float_to_bfloat(weight);
    }
    const nnc_tensor *weights = trial_constant(
        t, type, transposed ? NNC_SHAPE(columns, depth) : NNC_SHAPE(depth, columns), bits);
    free(bits);
    const nnc_tensor *x = trial_input(t, NNC_SHAPE(rows, depth));
    const nnc_tensor *bias = pick(t, 0, 1) ? trial_weights(t, NNC_SHAPE(columns), 1) : NULL;
    const nnc_tensor *y =
        nnc_graph_apply(t->graph, "MatMul", NNC_INPUTS(x, cast(t, weights, NNC_FLOAT32), bias),
                        NNC_ATTRS(NNC_INTS("transB", transposed)));
    if (pick(t, 0, 1))
        y = APPLY(t, "Add", y, trial_input(t, NNC_SHAPE(rows, columns)));
    return activate(t, (image){y}).tensor;
}

static const nnc_tensor *with_halves(trial *t) {
    return product(t, NNC_FLOAT16);
}

static const nnc_tensor *with_bfloats(trial *t) {
    return product(t, NNC_BFLOAT16);
}

TEST(products_with_16_bit_weights_match_the_reference) {
    run_rounds(&(rounds){16, with_halves, .kernel = "half_gemm"});
    run_rounds(&(rounds){8, with_bfloats, .kernel = "bfloat_gemm"});
}

/* Float32 weights that are all halves, or all bfloat16, but perhaps for one. */
static const nnc_tensor *exact_product(trial *t, nnc_type type, float odd_one) {
    const int64_t depth = pick(t, 257, 300), columns = pick(t, 257, 300), count = depth * columns;
    float *weights = calloc((size_t)count, sizeof *weights);
    REQUIRE(weights);
    for (int64_t i = 0; i < count; i++) {
        const float weight =
            random_float(&t->random, -1e-4F, 1e-4F); /* many halves are subnormal */
        weights[i] = type == NNC_FLOAT16
                         ? nnc_half_to_float(nnc_float_to_half(weight * (i % 2 ? 1 : 9)))
                         : nnc_bfloat_to_float(nnc_float_to_bfloat(weight));
    }
    weights[pick(t, 0, 1) ? count - 1 : pick(t, 0, count - 1)] = odd_one;
    const bool turned = pick(t, 0, 1);
    const nnc_tensor *w = trial_constant(
        t, NNC_FLOAT32, turned ? NNC_SHAPE(columns, depth) : NNC_SHAPE(depth, columns), weights);
    free(weights);
    const nnc_tensor *x = trial_input(t, NNC_SHAPE(PICK_FROM(t, int64_t, 1, 3, 20), depth));
    const nnc_tensor *y = APPLY(t, "MatMul", x, turned ? transposed(t, w, NNC_SHAPE(1, 0)) : w);
    return pick(t, 0, 1) ? APPLY(t, "Mul", y, scalar(t, 0.3F)) : y;
}

static const nnc_tensor *exactly_halves(trial *t) {
    return exact_product(t, NNC_FLOAT16, -0x1p-24F);
}

static const nnc_tensor *exactly_bfloats(trial *t) {
    return exact_product(t, NNC_BFLOAT16, 0x1p-100F);
}

TEST(float_weights_are_narrowed_where_that_loses_nothing) {
    run_rounds(&(rounds){8, exactly_halves, .kernel = "half_gemm"});
    run_rounds(&(rounds){8, exactly_bfloats, .kernel = "bfloat_gemm"});
}

/* Narrowing that one weight would put a column outside the tolerance. */
static const nnc_tensor *nearly_narrow(trial *t) {
    const nnc_type type = pick(t, 0, 1) ? NNC_FLOAT16 : NNC_BFLOAT16;
    return exact_product(t, type, PICK_FROM(t, float, 0x1.002p0F, 0x1.01p16F, 0x1.002p4F));
}

TEST(one_weight_that_does_not_fit_keeps_them_all_wide) {
    run_rounds(&(rounds){16, nearly_narrow});
}
