#include "invoke.h"

#include <nncore/npy.h>

#include <glob.h>

static const char demo_model[] = DEMO "fashion.onnx";
static const char demo_picture[] = DEMO "sample.png";
static const char demo_labels[] = DEMO "labels.txt";
static const float counting[] = {1, 2, 3, 4, 5, 6};

static const char *two_input_model(void) {
    scratch_npy("three.npy", "<f4", false, "3, 2", counting, sizeof counting);
    scratch_write("two rows.bin", counting + 2, 4 * sizeof(float));
    return write_model("two.onnx", WORDS("Neg", "Abs"), WORDS("a", "b"));
}

TEST(inputs_go_by_name_then_in_order_and_outputs_to_npy) {
    const cJSON *result = json_of(RUN(two_input_model(), "--input", "two rows.bin", "--input",
                                      "a_in=three.npy", "--output-dir", "made/here", "--json"));
    CU_ASSERT(json_at(result, "outputs/0/min")->valuedouble == -6);
    CU_ASSERT(json_at(result, "outputs/1/mean")->valuedouble == 4.5);
    CU_ASSERT(json_at(result, "outputs/1/shape/0")->valueint == 2);
    float negated[6];
    const nnc_tensor wanted = {.name = "a", .type = NNC_FLOAT32, .shape = {2, {3, 2}}};
    REQUIRE(nnc_npy_accessor((void *)scratch_path("made/here/output_0.npy"), &wanted, negated));
    CU_ASSERT(negated[0] == -1 && negated[5] == -6);
    const outcome partial = RUN("two.onnx", "--input", "three.npy");
    CU_ASSERT(prints(partial, "b: float32 3x2") && refuses(partial, 0, "no --input for 'b_in'"));
}

TEST(wrong_inputs_get_one_message) {
    const char *model = two_input_model();
    scratch_npy("wide.npy", "<f4", false, "2, 3", counting, sizeof counting);
    scratch_text("odd.bin", "12345");
    CU_ASSERT(refuses(RUN(model, "--input", "wide.npy"), 1,
                      "wide.npy: input 'a_in' has shape ?x2, so it cannot be 2x3"));
    CU_ASSERT(refuses(RUN(model, "--shape", "b_in=4x4"), 1, "cannot be 4x4"));
    CU_ASSERT(refuses(RUN(model, "--shape", "a_in=4x2", "--input", "three.npy"), 1,
                      "it is 3x2, but --shape says 4x2"));
    CU_ASSERT(refuses(RUN(model, "--input", "odd.bin"), 1,
                      "it has 5, but input 'a_in' (float32 ?x2) needs a multiple of 8"));
    CU_ASSERT(refuses(RUN(model, "--input", "c=three.npy"), 1,
                      "the model's inputs are: a_in (float32 ?x2), b_in"));
    CU_ASSERT(refuses(RUN(model, "--input", "none.npy"), 1, "none.npy: cannot open"));
    CU_ASSERT(refuses(RUN(model, "--input", "a_in=three.npy", "--input", "a_in=three.npy"), 2,
                      "given twice"));
    CU_ASSERT(refuses(RUN(demo_model, "--input", demo_picture, "--input", "three.npy"), 1,
                      "no input is left"));
}

TEST(bad_models_get_one_message) {
    size_t size = 0;
    const char *whole = scratch_read(demo_model, &size);
    scratch_write("half.onnx", whole, size / 2);
    CU_ASSERT(refuses(RUN("none.onnx"), 1, "none.onnx"));
    CU_ASSERT(refuses(RUN("half.onnx"), 1, "truncated"));
    CU_ASSERT(refuses(RUN(scratch_text("empty.onnx", "")), 1, "empty.onnx"));
    const char *exotic = write_model("exotic.onnx", WORDS("Frobnicate", "Relu", "Transmogrify"),
                                     WORDS("a", "b", "c"));
    const outcome result = RUN(exotic);
    CU_ASSERT(refuses(result, 1, "Frobnicate") && refuses(result, 1, "Transmogrify") &&
              !*result.out);
    CU_ASSERT(text_contains(RUN("inspect", exotic).out, "1 Frobnicate"));
}

TEST(labels_name_the_top_five) {
    const cJSON *top = json_at(
        json_of(RUN(demo_model, "--input", demo_picture, "--labels", demo_labels, "--json")),
        "top");
    CU_ASSERT(cJSON_GetArraySize(top) == 5 && json_at(top, "0/class")->valueint == 9);
    CU_ASSERT(json_at(top, "3/score")->valuedouble >= json_at(top, "4/score")->valuedouble);
    const char *model = write_model("one.onnx", WORDS("Neg"), WORDS("a"));
    scratch_npy("rows.npy", "<f4", false, "2, 2", NNC_LIST(float, 1, 2, 4, 3), 16);
    CU_ASSERT(prints(
        RUN(model, "--input", "rows.npy", "--labels", scratch_text("l.txt", "left\nright\n")),
        "Batch item 1:\n1.   -3.0000  right (class 1)\n2.   -4.0000  left"));
    CU_ASSERT(refuses(
        RUN(model, "--input", "rows.npy", "--labels",
            scratch_text("l.txt", "Sides\nleft\nright\n")),
        1, "it has 3 labels, but output 'a' (2x2) has 2 classes; if line 1, 'Sides', is a title"));
}

#define ODD_NAME "=\"x\"\\\n<b>\xc3\xa9"

TEST(inspect_and_bench_keep_odd_names_as_text) {
    const char *model = write_model("odd.onnx", WORDS("Sigmoid", "Abs"), WORDS(ODD_NAME, "\xff"));
    const cJSON *result =
        json_of(RUN("inspect", model, "--json", "--target", "reference", "--shape", "\xff_in=5x2"));
    CU_ASSERT_STRING_EQUAL(json_at(result, "nodes/0/name")->valuestring, ODD_NAME);
    CU_ASSERT_STRING_EQUAL(json_at(result, "nodes/1/name")->valuestring, "\xef\xbf\xbd");
    CU_ASSERT(json_at(result, "nodes_by_target/reference")->valueint == 2);
    CU_ASSERT(json_at(result, "outputs/1/shape/0")->valueint == 5);

    result = json_of(RUN("bench", model, "--json", "--target", "reference", "--repeat", "3",
                         "--profile", "--trace", "trace.json"));
    CU_ASSERT(json_at(result, "min_ms")->valuedouble <= json_at(result, "median_ms")->valuedouble);
    CU_ASSERT(json_at(result, "median_ms")->valuedouble <= json_at(result, "p99_ms")->valuedouble);
    CU_ASSERT(json_at(result, "first_result_ms")->valuedouble > 0 &&
              json_at(result, "peak_rss_bytes")->valuedouble > 1e5);
    CU_ASSERT(cJSON_GetArraySize(json_at(result, "profile")) == 2 &&
              json_at(result, "profile/1/calls")->valueint == 3);
    result = json_of((outcome){.out = scratch_read(scratch_path("trace.json"), NULL)});
    CU_ASSERT(cJSON_GetArraySize(json_at(result, "traceEvents")) == 6);
    CU_ASSERT(prints(RUN("bench", model, "--profile"), "=\"x\"\\?<b>"));
    CU_ASSERT(prints(RUN("inspect", model), "Nodes by target:"));
}

TEST(compile_fills_the_cache_folder) {
    CU_ASSERT(prints(RUN("compile", demo_model, "--set", "cache.directory=kept"), "/kept"));
    glob_t found;
    CU_ASSERT(glob(scratch_path("kept/*"), 0, NULL, &found) == 0);
    globfree(&found);
    CU_ASSERT(prints(RUN(demo_model, "--input", demo_picture, "--set", "cache.directory=kept"),
                     " at 9,"));
}
