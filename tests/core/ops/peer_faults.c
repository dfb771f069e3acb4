/* Kinds of wrong result that other runtimes have given, on every backend. */
#include "expect.h"

static const nnc_tensor *ones(example *x, nnc_shape shape) {
    return example_constant(x, NNC_FLOAT32, shape, VALUES(1));
}

static const nnc_tensor *binary(example *x, const char *op, const nnc_tensor *a,
                                const nnc_tensor *b) {
    return example_apply(x, op, 0, NNC_INPUTS(a, b), NNC_NO_ATTRS);
}

TEST(an_average_does_not_count_cells_beyond_the_padding) {
    example x = example_begin();
    const nnc_tensor *y = example_apply(
        &x, "AveragePool", 19, NNC_INPUTS(example_ramp(&x, NNC_SHAPE(1, 1, 4, 4), 1, 1)),
        NNC_ATTRS(NNC_INTS("kernel_shape", 3, 3), NNC_INTS("strides", 2, 2),
                  NNC_INTS("pads", 1, 1, 1, 1), NNC_INTS("ceil_mode", 1),
                  NNC_INTS("count_include_pad", 1)));
    CU_ASSERT(example_gives(&x, y, NNC_SHAPE(1, 1, 3, 3),
                            VALUES(14.0 / 9, 30.0 / 9, 2, 57.0 / 9, 11, 6, 4.5, 7.5, 4)));
}

TEST(zeros_from_a_pad_take_part_in_a_max_pool) {
    example x = example_begin();
    const nnc_tensor *y =
        example_apply(&x, "Pad", 2, NNC_INPUTS(example_ramp(&x, NNC_SHAPE(1, 1, 4, 4), -1, -1)),
                      NNC_ATTRS(NNC_INTS("pads", 0, 0, 1, 1, 0, 0, 1, 1)));
    y = example_apply(&x, "MaxPool", 12, NNC_INPUTS(y),
                      NNC_ATTRS(NNC_INTS("kernel_shape", 3, 3), NNC_INTS("strides", 2, 2)));
    CU_ASSERT(example_gives(&x, y, NNC_SHAPE(1, 1, 2, 2), VALUES(0, 0, 0, -6)));
}

TEST(a_transpose_before_a_gemm_keeps_its_permutation) {
    static const double products[2][4] = {{7, 10, 15, 22}, {5, 11, 11, 25}};
    for (int swaps = 0; swaps < 2; swaps++) {
        example x = example_begin();
        const nnc_tensor *a = example_ramp(&x, NNC_SHAPE(2, 2), 1, 1);
        const nnc_tensor *b = example_apply(&x, "Transpose", 13, NNC_INPUTS(a),
                                            NNC_ATTRS(NNC_INTS("perm", swaps, !swaps)));
        CU_ASSERT(example_gives(&x, binary(&x, "Gemm", a, b), NNC_SHAPE(2, 2), 4, products[swaps]));
    }
}

TEST(a_transpose_of_batch_axes_is_not_a_transposed_factor) {
    example x = example_begin();
    const nnc_tensor *a = example_ramp(&x, NNC_SHAPE(2, 1, 2), 1, 1);
    const nnc_tensor *b =
        example_apply(&x, "Transpose", 13, NNC_INPUTS(example_ramp(&x, NNC_SHAPE(2, 2, 2), 0, 1)),
                      NNC_ATTRS(NNC_INTS("perm", 1, 0, 2)));
    CU_ASSERT(
        example_gives(&x, binary(&x, "MatMul", a, b), NNC_SHAPE(2, 1, 2), VALUES(8, 11, 30, 37)));
}

TEST(products_of_bytes_do_not_saturate) {
    enum { DEPTH = 64 };
    example x = example_begin();
    const nnc_tensor *a = example_input(&x, NNC_UINT8, NNC_SHAPE(3, DEPTH), VALUES(255));
    const nnc_tensor *b = example_constant(&x, NNC_INT8, NNC_SHAPE(DEPTH, 18), VALUES(127, -128));
    CU_ASSERT(example_gives(&x, binary(&x, "MatMulInteger", a, b), NNC_SHAPE(3, 18),
                            VALUES(DEPTH * 255 * 127, DEPTH * 255 * -128)));
}

TEST(an_old_softmax_flattens_from_its_axis_after_a_convolution) {
    static const struct {
        int32_t version;
        double share;
    } cases[] = {{11, 1.0 / (8 * 2 * 3)}, {13, 1.0 / 8}};
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        example x = example_begin();
        const nnc_tensor *image = example_input(&x, NNC_FLOAT32, NNC_SHAPE(1, 8, 2, 3), VALUES(1));
        const nnc_tensor *y = binary(&x, "Conv", image, ones(&x, NNC_SHAPE(8, 8, 1, 1)));
        y = example_apply(&x, "Softmax", cases[i].version, NNC_INPUTS(y),
                          NNC_ATTRS(NNC_INTS("axis", 1)));
        CU_ASSERT(example_gives(&x, y, NNC_SHAPE(1, 8, 2, 3), 1, &cases[i].share));
    }
}

TEST(an_operand_that_enlarges_a_convolution_is_not_swallowed) {
    static const char *const ops[] = {"Add", "Mul"};
    static const double results[2][4] = {{12, 14, 22, 24}, {20, 40, 40, 80}};
    for (int i = 0; i < 4; i++) {
        example x = example_begin();
        const nnc_tensor *image = example_ramp(&x, NNC_SHAPE(1, 1, 1, 2), 2, 2);
        const nnc_tensor *y = binary(&x, "Conv", image, ones(&x, NNC_SHAPE(1, 1, 1, 1)));
        const nnc_tensor *larger = (i < 2 ? example_constant : example_input)(
            &x, NNC_FLOAT32, NNC_SHAPE(2, 1, 1), VALUES(10, 20));
        CU_ASSERT(example_gives(&x, binary(&x, ops[i % 2], y, larger), NNC_SHAPE(1, 2, 1, 2), 4,
                                results[i % 2]));
    }
}

TEST(the_first_operand_may_be_the_one_that_broadcasts) {
    static const char *const ops[] = {"Sub", "Div", "Pow"};
    static const double results[3][4] = {{1, 0, 3, 2}, {2, 1, 2, 1.5}, {2, 4, 216, 1296}};
    for (int i = 0; i < 6; i++) {
        example x = example_begin();
        const nnc_tensor *small = (i < 3 ? example_constant : example_input)(
            &x, NNC_FLOAT32, NNC_SHAPE(2, 1, 1), VALUES(2, 6));
        const nnc_tensor *large = example_ramp(&x, NNC_SHAPE(1, 2, 1, 2), 1, 1);
        CU_ASSERT(example_gives(&x, binary(&x, ops[i % 3], small, large), NNC_SHAPE(1, 2, 1, 2), 4,
                                results[i % 3]));
    }
}

/* With weights of one, an output is the number of its taps that lie in the image. */
TEST(tails_of_three_channels_odd_sizes_strides_and_dilations) {
    example x = example_begin();
    const nnc_tensor *image = example_input(&x, NNC_FLOAT32, NNC_SHAPE(1, 3, 5, 3), VALUES(1));
    const nnc_tensor *y =
        example_apply(&x, "Conv", 11, NNC_INPUTS(image, ones(&x, NNC_SHAPE(9, 3, 3, 3))),
                      NNC_ATTRS(NNC_INTS("strides", 2, 2), NNC_INTS("pads", 1, 1, 1, 1)));
    CU_ASSERT(example_gives(&x, y, NNC_SHAPE(1, 9, 3, 2), VALUES(12, 12, 18, 18, 12, 12)));

    x = example_begin();
    image = example_input(&x, NNC_FLOAT32, NNC_SHAPE(1, 11, 3, 5), VALUES(1));
    y = example_apply(&x, "Conv", 11, NNC_INPUTS(image, ones(&x, NNC_SHAPE(11, 1, 3, 3))),
                      NNC_ATTRS(NNC_INTS("group", 11), NNC_INTS("dilations", 2, 2),
                                NNC_INTS("pads", 2, 2, 2, 2)));
    CU_ASSERT(example_gives(&x, y, NNC_SHAPE(1, 11, 3, 5),
                            VALUES(4, 4, 6, 4, 4, 2, 2, 3, 2, 2, 4, 4, 6, 4, 4)));
}

/* Every link of a chain is read again after its end. */
TEST(a_buffer_that_is_still_needed_is_not_recycled) {
    enum { LINKS = 6 };
    const nnc_tensor *links[LINKS];
    example x = example_begin();
    const nnc_tensor *y = example_input(&x, NNC_FLOAT32, NNC_SHAPE(1, 2, 3, 3), VALUES(1));
    for (int i = 0; i < LINKS; i++)
        y = links[i] = binary(&x, "Conv", y, ones(&x, NNC_SHAPE(2, 2, 1, 1)));
    for (int i = 0; i < LINKS; i++)
        y = binary(&x, "Add", y, links[i]);
    CU_ASSERT(example_gives(&x, y, NNC_SHAPE(1, 2, 3, 3), VALUES(64 + 2 + 4 + 8 + 16 + 32 + 64)));
}
