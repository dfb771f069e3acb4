/* What the rules decide where the ONNX suite is silent, and how they refuse. */
#include "expect.h"

#include "support/onnx_text.h"

#include <math.h>

static const nnc_tensor *longs(example *x, size_t count, const double *values) {
    return example_constant(x, NNC_INT64, NNC_SHAPE((int64_t)count), count, values);
}

TEST(half_precision_is_rounded_only_at_the_borders) {
    example x = example_begin();
    const nnc_tensor *large = example_input(&x, NNC_FLOAT16, NNC_SHAPE(2), VALUES(1000, 2));
    const nnc_tensor *y = example_apply(&x, "Mul", 14, NNC_INPUTS(large, large), NNC_NO_ATTRS);
    y = example_apply(&x, "Div", 14, NNC_INPUTS(y, large), NNC_NO_ATTRS);
    CU_ASSERT(example_gives(&x, y, NNC_SHAPE(2), VALUES(1000, 2)));
}

TEST(a_models_own_cast_to_half_precision_rounds) {
    example x = example_begin();
    const nnc_tensor *y = example_input(&x, NNC_FLOAT32, NNC_SHAPE(2), VALUES(2049, 1e6));
    y = example_apply(&x, "Cast", 13, NNC_INPUTS(y), NNC_ATTRS(NNC_INTS("to", NNC_FLOAT16)));
    y = example_apply(&x, "Cast", 13, NNC_INPUTS(y), NNC_ATTRS(NNC_INTS("to", NNC_FLOAT32)));
    CU_ASSERT(example_gives(&x, y, NNC_SHAPE(2), VALUES(2048, INFINITY)));
}

TEST(integer_division_never_traps) {
    example x = example_begin();
    const nnc_tensor *a = example_input(&x, NNC_INT64, NNC_SHAPE(3), VALUES(5, -0x1p63, -7));
    const nnc_tensor *b = example_input(&x, NNC_INT64, NNC_SHAPE(3), VALUES(0, -1, 2));
    CU_ASSERT(example_gives(&x, example_apply(&x, "Div", 14, NNC_INPUTS(a, b), NNC_NO_ATTRS),
                            NNC_SHAPE(3), VALUES(0, -0x1p63, -3)));
}

TEST(a_pad_may_crop_one_end_and_reflect_the_other_many_times) {
    example x = example_begin();
    const nnc_tensor *y = example_apply(
        &x, "Pad", 13, NNC_INPUTS(example_ramp(&x, NNC_SHAPE(4), 0, 1), longs(&x, VALUES(-1, 5))),
        NNC_ATTRS(NNC_STRING("mode", "reflect")));
    CU_ASSERT(example_gives(&x, y, NNC_SHAPE(8), VALUES(1, 2, 3, 2, 1, 2, 3, 2)));
}

TEST(a_pool_whose_window_overhangs_by_less_than_a_stride_gives_one_cell) {
    static const struct {
        const char *op;
        double cells[2];
    } cases[] = {{"MaxPool", {9, 11}}, {"AveragePool", {5, 7}}};
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        example x = example_begin();
        const nnc_tensor *y = example_apply(
            &x, cases[i].op, 19, NNC_INPUTS(example_ramp(&x, NNC_SHAPE(1, 1, 2, 6), 1, 1)),
            NNC_ATTRS(NNC_INTS("kernel_shape", 3, 3), NNC_INTS("strides", 2, 2)));
        CU_ASSERT(example_gives(&x, y, NNC_SHAPE(1, 1, 1, 2), 2, cases[i].cells));
    }
    /* Two of three taps fall on the input, and one could also start at the second cell. */
    example x = example_begin();
    const nnc_tensor *y = example_apply(
        &x, "MaxPool", 19, NNC_INPUTS(example_ramp(&x, NNC_SHAPE(1, 1, 6), 1, 1)),
        NNC_ATTRS(NNC_INTS("kernel_shape", 3), NNC_INTS("dilations", 3), NNC_INTS("strides", 2)));
    CU_ASSERT(example_gives(&x, y, NNC_SHAPE(1, 1, 1), VALUES(4)));

    x = example_begin();
    y = example_apply(&x, "MaxPool", 19, NNC_INPUTS(example_ramp(&x, NNC_SHAPE(1, 1, 2), 1, 1)),
                      NNC_ATTRS(NNC_INTS("kernel_shape", 3)));
    CU_ASSERT(example_fails(&x, y, NNC_ERROR_MODEL, "the window is larger than the padded input"));
}

TEST(max_unpool_indexes_the_shape_that_it_is_given) {
    example x = example_begin();
    const nnc_tensor *values = example_ramp(&x, NNC_SHAPE(1, 2, 1), 5, 1);
    const nnc_tensor *indices = example_input(&x, NNC_INT64, NNC_SHAPE(1, 2, 1), VALUES(1, 4));
    const nnc_tensor *y =
        example_apply(&x, "MaxUnpool", 11, NNC_INPUTS(values, indices, longs(&x, VALUES(1, 2, 3))),
                      NNC_ATTRS(NNC_INTS("kernel_shape", 2), NNC_INTS("strides", 2)));
    CU_ASSERT(example_gives(&x, y, NNC_SHAPE(1, 2, 3), VALUES(0, 5, 0, 0, 6, 0)));
}

TEST(aligned_corners_meet_whatever_the_scale) {
    example x = example_begin();
    const nnc_tensor *scales = example_constant(&x, NNC_FLOAT32, NNC_SHAPE(1), VALUES(0.6));
    const nnc_tensor *y = example_apply(
        &x, "Resize", 13, NNC_INPUTS(example_ramp(&x, NNC_SHAPE(4), 1, 1), NULL, scales),
        NNC_ATTRS(NNC_STRING("mode", "linear"),
                  NNC_STRING("coordinate_transformation_mode", "align_corners")));
    CU_ASSERT(example_gives(&x, y, NNC_SHAPE(2), VALUES(1, 4)));
}

TEST(group_normalization_of_opset_18_scales_whole_groups) {
    example x = example_begin();
    const nnc_tensor *scale = example_constant(&x, NNC_FLOAT32, NNC_SHAPE(2), VALUES(2, 3));
    const nnc_tensor *y =
        example_apply(&x, "GroupNormalization", 18,
                      NNC_INPUTS(example_ramp(&x, NNC_SHAPE(1, 4, 1), 0, 2), scale, scale),
                      NNC_ATTRS(NNC_INTS("num_groups", 2)));
    CU_ASSERT(example_gives(&x, y, NNC_SHAPE(1, 4, 1), VALUES(0, 4, 0, 6)));
}

TEST(padded_suppression_has_a_fixed_shape) {
    example x = example_begin();
    const nnc_tensor *boxes =
        example_input(&x, NNC_FLOAT32, NNC_SHAPE(1, 2, 4), VALUES(0, 0, 1, 1));
    const nnc_tensor *scores = example_ramp(&x, NNC_SHAPE(1, 1, 2), 1, 1);
    const nnc_tensor *y =
        example_apply(&x, "NonMaxSuppression", 11, NNC_INPUTS(boxes, scores, longs(&x, VALUES(3))),
                      NNC_ATTRS(NNC_INTS("pad_output", 1)));
    CU_ASSERT(example_gives(&x, y, NNC_SHAPE(3, 3), VALUES(0, 0, 1, -1, -1, -1, -1, -1, -1)));
}

static void expect_moments(const char *op, const nnc_attr *attrs, double mean, double variance) {
    enum { COUNT = 20000 };
    example x = example_begin();
    const nnc_tensor *like = trial_input(&x.trial, NNC_SHAPE(COUNT));
    nnc_graph_add_output(x.graph, example_apply(&x, op, 1, NNC_INPUTS(like), 3, attrs), "y");
    REQUIRE_OK(nnc_graph_finalize(x.graph));
    nnc_context *context = nnc_graph_context(x.graph);
    float earlier = NAN;
    for (int run = 0; run < 2; run++) {
        REQUIRE_OK(nnc_context_run(context));
        const float *y = nnc_context_output(context, 0, NULL);
        double sum = 0, squares = 0;
        for (int i = 0; i < COUNT; i++) {
            sum += y[i];
            squares += (y[i] - mean) * (y[i] - mean);
        }
        CU_ASSERT_DOUBLE_EQUAL(sum / COUNT, mean, 0.05);
        CU_ASSERT_DOUBLE_EQUAL(squares / COUNT, variance, 0.15);
        CU_ASSERT(y[0] != earlier);
        earlier = y[0];
    }
    trial_end(&x.trial);
}

TEST(random_numbers_have_their_distribution_and_change_with_each_run) {
    const nnc_attr seed = NNC_FLOATS("seed", 7);
    expect_moments("RandomNormalLike",
                   NNC_LIST(nnc_attr, seed, NNC_FLOATS("mean", 5), NNC_FLOATS("scale", 2)), 5, 4);
    expect_moments("RandomUniformLike",
                   NNC_LIST(nnc_attr, seed, NNC_FLOATS("low", 1), NNC_FLOATS("high", 7)), 4, 3);
}

static bool refuses(const char *op, int32_t version, nnc_shape first, nnc_shape second,
                    uint32_t attr_count, const nnc_attr *attrs, nnc_status status,
                    const char *text) {
    example x = example_begin();
    const nnc_tensor *inputs[] = {example_ramp(&x, first, 0, 1), example_ramp(&x, second, 0, 1)};
    return example_fails(&x, example_apply(&x, op, version, 2, inputs, attr_count, attrs), status,
                         text);
}

TEST(refusals_name_the_node_and_the_cause) {
    const nnc_shape image = NNC_SHAPE(1, 2, 4, 4), kernel = NNC_SHAPE(1, 2, 3, 3);
    CU_ASSERT(refuses("Add", 14, NNC_SHAPE(2, 3), NNC_SHAPE(2), NNC_NO_ATTRS, NNC_ERROR_MODEL,
                      "(Add): shapes 2x3 and 2 do not broadcast"));
    CU_ASSERT(refuses("Conv", 11, image, kernel, NNC_ATTRS(NNC_INTS("strides", 1, 0)),
                      NNC_ERROR_MODEL, "strides is 0, but must be from 1"));
    CU_ASSERT(refuses("Conv", 11, image, kernel, NNC_ATTRS(NNC_FLOATS("group", 1)), NNC_ERROR_MODEL,
                      "attribute group must hold integers"));
    CU_ASSERT(refuses("Conv", 11, image, kernel, NNC_ATTRS(NNC_STRING("auto_pad", "SAME")),
                      NNC_ERROR_MODEL, "auto_pad cannot be \"SAME\""));
    CU_ASSERT(refuses("Conv", 11, image, kernel,
                      NNC_ATTRS(NNC_INTS("pads", 1 << 30, 1 << 30, 1 << 30, 1 << 30)),
                      NNC_ERROR_LIMIT, "limits.tensor_bytes"));
    CU_ASSERT(refuses("Relu", 14, image, image, NNC_NO_ATTRS, NNC_ERROR_MODEL, "takes at most 1"));
    CU_ASSERT(refuses("Add", 6, image, image, NNC_ATTRS(NNC_INTS("broadcast", 1)),
                      NNC_ERROR_UNSUPPORTED, "Add has no attribute broadcast"));
    CU_ASSERT(
        refuses("Add", 1000, image, image, NNC_NO_ATTRS, NNC_ERROR_UNSUPPORTED, "opset 1000"));
    CU_ASSERT(refuses("StringConcat", 20, image, image, NNC_NO_ATTRS, NNC_ERROR_UNSUPPORTED,
                      "StringConcat"));
}

TEST(an_index_out_of_range_fails_the_run) {
    example x = example_begin();
    const nnc_tensor *table = example_ramp(&x, NNC_SHAPE(3, 2), 0, 1);
    const nnc_tensor *index = example_input(&x, NNC_INT64, NNC_SHAPE(2), VALUES(-3, 3));
    CU_ASSERT(example_fails(&x,
                            example_apply(&x, "Gather", 13, NNC_INPUTS(table, index), NNC_NO_ATTRS),
                            NNC_ERROR_ARGUMENT, "index 3"));
}

TEST(a_float_range_counts_its_steps_in_float64) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = load_text(
        runtime, "a = Range 0 1 0.01; b = Range 0 1 0.1; m = Size a; n = Size b; out m n;");
    CU_ASSERT(gives(graph, "", ":101 :10"));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}
