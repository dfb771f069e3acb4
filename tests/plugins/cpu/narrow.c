/* Matrices of 16-bit floats, which stay so. */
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
