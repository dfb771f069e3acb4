/* Weights of a few bits with a scale for each block, which stay packed. */
#include "tensors.h"

#include <nncore/report.h>

#include <math.h>
#include <stdlib.h>

typedef struct matrix {
    int64_t columns, depth, bits, block, blocks;
    const nnc_tensor *codes, *scales, *zero_points;
} matrix;

static const nnc_tensor *random_bytes(trial *t, nnc_type type, nnc_shape shape) {
    const int64_t count = nnc_shape_count(&shape);
    uint8_t *bytes = malloc((size_t)count);
    REQUIRE(bytes);
    for (int64_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)pick(t, 0, UINT8_MAX);
    const nnc_tensor *x = trial_constant(t, type, shape, bytes);
    free(bytes);
    return x;
}

/* Floats, which may be ones that 16 bits hold. */
static const nnc_tensor *random_scales(trial *t, nnc_shape shape) {
    const nnc_type type = PICK_FROM(t, nnc_type, NNC_FLOAT32, NNC_FLOAT16, NNC_BFLOAT16);
    return cast(t, cast(t, trial_weights(t, shape, 0.02F), type), NNC_FLOAT32);
}

static matrix random_matrix(trial *t, bool whole_blocks) {
    matrix m = {pick(t, 1, 150), pick(t, 8, 300), PICK_FROM(t, int64_t, 2, 4, 4, 8),
                PICK_FROM(t, int64_t, 8, 16, 24, 32, 32, 64, 128, 512)};
    m.blocks = (m.depth + m.block - 1) / m.block;
    m.depth = whole_blocks ? m.blocks * m.block : m.depth;
    m.codes = random_bytes(t, NNC_UINT8, NNC_SHAPE(m.columns, m.blocks, m.block * m.bits / 8));
    m.scales = random_scales(t, NNC_SHAPE(m.columns, m.blocks));
    if (pick(t, 0, 1))
        m.zero_points =
            random_bytes(t, NNC_UINT8, NNC_SHAPE(m.columns, (m.blocks * m.bits + 7) / 8));
    return m;
}

static const nnc_tensor *apply_microsoft(trial *t, const char *op, uint32_t input_count,
                                         const nnc_tensor *const *inputs, uint32_t attr_count,
                                         const nnc_attr *attrs) {
    const nnc_tensor *y = NULL;
    const nnc_node_spec spec = {.struct_size = sizeof spec,
                                .domain = "com.microsoft",
                                .op = op,
                                .input_count = input_count,
                                .output_count = 1,
                                .attr_count = attr_count,
                                .inputs = inputs,
                                .attrs = attrs};
    REQUIRE_OK(nnc_graph_add_node(t->graph, &spec, &y));
    return y;
}

static const nnc_tensor *multiply(trial *t, const matrix *m, const nnc_tensor *x, int64_t level) {
    const nnc_tensor *bias = pick(t, 0, 1) ? trial_weights(t, NNC_SHAPE(m->columns), 1) : NULL;
    return apply_microsoft(
        t, "MatMulNBits", NNC_INPUTS(x, m->codes, m->scales, m->zero_points, NULL, bias),
        NNC_ATTRS(NNC_INTS("K", m->depth), NNC_INTS("N", m->columns), NNC_INTS("bits", m->bits),
                  NNC_INTS("block_size", m->block), NNC_INTS("accuracy_level", level)));
}

static int64_t random_rows(trial *t) {
    return PICK_FROM(t, int64_t, 1, 1, 2, 3, 4, 5, 15, 70);
}

static const nnc_tensor *layer(trial *t, int64_t level) {
    matrix m = random_matrix(t, false);
    const int64_t rows = random_rows(t);
    if (pick(t, 0, 4) == 0)
        m.zero_points = trial_weights(t, NNC_SHAPE(m.columns, m.blocks), 3);
    const nnc_tensor *y = multiply(t, &m, trial_input(t, NNC_SHAPE(1, rows, m.depth)), level);
    if (pick(t, 0, 1))
        y = APPLY(t, "Add", y, trial_input(t, NNC_SHAPE(1, rows, m.columns)));
    if (pick(t, 0, 3) == 0)
        y = APPLY(t, "Mul", y, scalar(t, 0.3F));
    t->least_magnitude = 1;
    return pick(t, 0, 1) ? APPLY(t, "Relu", y) : y;
}

static const nnc_tensor *float_layer(trial *t) {
    return layer(t, pick(t, 0, 3));
}

static const nnc_tensor *byte_layer(trial *t) {
    return layer(t, 4);
}

/* Every block gets the largest magnitude, and all else is a whole number of its steps. */
static void make_exact_in_bytes(test_random *random, const nnc_shape *shape, float *values) {
    const int64_t depth = shape->dims[shape->rank - 1];
    for (int64_t i = 0; i < nnc_shape_count(shape); i++) {
        const bool largest = i % depth % 8 == 0 || random_int(random, 0, 3) == 0;
        values[i] = (largest ? copysignf(INT8_MAX, values[i]) : rintf(values[i] * INT8_MAX)) / 128;
    }
}

static const nnc_tensor *exact_byte_layer(trial *t) {
    t->adjust = make_exact_in_bytes;
    return byte_layer(t);
}

TEST(products_with_codes_match_the_reference) {
    run_rounds(&(rounds){80, float_layer, .kernel = "lowbit_gemm"});
}

TEST(quantized_rows_lose_only_their_rounding) {
    run_rounds(&(rounds){120, exact_byte_layer, .kernel = "lowbit_int8_gemm"});
    run_rounds(&(rounds){20, byte_layer, .tolerance = 2e-2});
}

static void add_nan(test_random *random, const nnc_shape *shape, float *values) {
    make_exact_in_bytes(random, shape, values);
    values[random_int(random, 0, nnc_shape_count(shape) - 1)] = NAN;
}

static const nnc_tensor *layer_with_nan(trial *t) {
    t->adjust = add_nan;
    return layer(t, PICK_FROM(t, int64_t, 0, 4));
}

TEST(a_nan_reaches_its_own_row_of_a_quantized_product) {
    run_rounds(&(rounds){24, layer_with_nan});
}

/* As ONNX spells it: signed or not, with the blocks along either axis of the matrix. */
static const nnc_tensor *dequantized_layer(trial *t) {
    const int64_t axis = pick(t, 0, 1), block = pick(t, 8, 40),
                  bits = PICK_FROM(t, int64_t, 2, 4, 8);
    const nnc_type type = bits < 8 || pick(t, 0, 1) ? NNC_INT8 : NNC_UINT8;
    const nnc_shape shape = NNC_SHAPE(pick(t, 9, 90), pick(t, 9, 90));
    const int64_t count = nnc_shape_count(&shape);
    const nnc_tensor *codes =
        random_bytes(t, bits < 8 ? NNC_UINT8 : type, NNC_SHAPE((count * bits + 7) / 8));
    if (bits < 8)
        codes =
            nnc_graph_apply(t->graph, "UnpackBits", NNC_INPUTS(codes),
                            NNC_ATTRS(NNC_INTS("bits", bits), NNC_INTS("signed", pick(t, 0, 1))));
    codes = nnc_graph_apply(t->graph, "Slice", NNC_INPUTS(codes),
                            NNC_ATTRS(NNC_INTS("starts", 0), NNC_INTS("ends", count)));
    nnc_shape blocks = shape;
    blocks.dims[axis] = (shape.dims[axis] + block - 1) / block;
    const nnc_tensor *scales = random_scales(t, blocks);
    const nnc_tensor *zero_points = pick(t, 0, 1) ? random_bytes(t, type, blocks) : NULL;
    const nnc_tensor *w = nnc_graph_apply(
        t->graph, "DequantizeLinear", NNC_INPUTS(reshaped(t, codes, shape), scales, zero_points),
        NNC_ATTRS(NNC_INTS("axis", axis), NNC_INTS("block_size", block)));
    return APPLY(t, "MatMul", trial_input(t, NNC_SHAPE(random_rows(t), shape.dims[axis])),
                 axis ? transposed(t, w, NNC_SHAPE(1, 0)) : w);
}

TEST(blocked_dequantize_linear_stays_packed) {
    run_rounds(&(rounds){60, dequantized_layer, .kernel = "lowbit_gemm"});
}

static const nnc_tensor *tied(trial *t, const matrix *m) {
    const nnc_tensor_spec tokens = {
        .struct_size = sizeof tokens, .type = NNC_INT64, .shape = NNC_SHAPE(2, random_rows(t))};
    const nnc_tensor *places = APPLY(t, "Sub", nnc_graph_add_input(t->graph, &tokens),
                                     integers(t, 1, NNC_LIST(int64_t, pick(t, 1, m->columns))));
    const nnc_tensor *table = reshaped(t, m->codes, NNC_SHAPE(m->columns, -1));
    const nnc_tensor *rows = apply_microsoft(
        t, "GatherBlockQuantized", NNC_INPUTS(table, places, m->scales, m->zero_points),
        NNC_ATTRS(NNC_INTS("bits", m->bits), NNC_INTS("block_size", m->block)));
    nnc_graph_add_output(t->graph, rows, NULL);
    return multiply(t, m, rows, 0);
}

static const nnc_tensor *tied_table(trial *t) {
    const matrix m = random_matrix(t, true);
    return tied(t, &m);
}

TEST(rows_of_a_packed_table_match_the_reference) {
    run_rounds(&(rounds){40, tied_table, .kernel = "lowbit_gather"});
}

TEST(a_tied_table_is_resident_once_and_packed) {
    enum { COLUMNS = 2048, DEPTH = 256, BLOCKS = DEPTH / 32 };
    nnc_runtime *runtime = test_runtime(NULL);
    trial t = trial_begin(runtime, 1);
    const matrix m = {COLUMNS,
                      DEPTH,
                      4,
                      32,
                      BLOCKS,
                      random_bytes(&t, NNC_UINT8, NNC_SHAPE(COLUMNS, BLOCKS, 16)),
                      trial_weights(&t, NNC_SHAPE(COLUMNS, BLOCKS), 1)};
    nnc_graph_add_output(t.graph, tied(&t, &m), NULL);
    const nnc_report *report = NULL;
    REQUIRE_OK(nnc_graph_finalize(t.graph));
    REQUIRE_OK(nnc_report_create(t.graph, &report));
    CU_ASSERT(report->weight_bytes < COLUMNS * (DEPTH / 2 + (BLOCKS + 2) * sizeof(float)));
    nnc_report_destroy(report);
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}
