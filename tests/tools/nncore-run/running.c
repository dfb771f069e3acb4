/* nncore-run run, inspect, bench and compile. */
#include "invoke.h"
#include "support/onnx_text.h"

#include <nncore/npy.h>

#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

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
}

TEST(a_run_takes_all_inputs_or_none) {
    two_input_model();
    const char *model = write_model("three.onnx", WORDS("Neg", "Abs", "Exp"), WORDS("a", "b", "c"));
    const outcome partial = RUN(model, "--input", "b_in=three.npy", "--output-dir", "unmade");
    CU_ASSERT(refuses(partial, 1,
                      "--input NAME=zeros; there is no --input for 'a_in' (float32 ?x2), 'c_in' "
                      "(float32 ?x2)\n"));
    CU_ASSERT(!*partial.out && access(scratch_path("unmade"), F_OK) != 0);
    CU_ASSERT(refuses(RUN("two.onnx", "--input", "b_in=zeros"), 1, "no --input for 'a_in'"));
    const outcome zeros =
        RUN(model, "--input", "a_in=zeros", "--input", "three.npy", "--input", "zeros");
    CU_ASSERT(prints(zeros, "\n  1 2 3 4 5 6\nc: float32 3x2\n  min 1, max 1") && !*zeros.errors);
    CU_ASSERT(refuses(RUN(model, "--input", "a_in=zeros", "--input", "a_in=zeros"), 2, "twice"));
    const outcome none = RUN(model);
    CU_ASSERT(prints(none, "c: float32 1x2\n  min 1, max 1") &&
              text_contains(none.errors, "'c_in' (float32 1x2), so it holds zeros"));
    CU_ASSERT(refuses(RUN("bench", "two.onnx", "--input", "three.npy"), 0,
                      "'b_in' (float32 3x2), so it holds seeded values"));
    scratch_write("zeros", counting, 2 * sizeof(float));
    CU_ASSERT(prints(RUN("two.onnx", "--input", "zeros", "--input", "zeros"), "\n  -1 -2\n"));
    unlink(scratch_path("zeros"));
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
                      "it has 5 bytes, but input 'a_in' (float32 ?x2) needs a multiple of 8"));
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

TEST(npy_files_of_any_order_and_width_give_the_same_result) {
    const char *model = write_model("one.onnx", WORDS("Neg"), WORDS("a"));
    const double by_columns[] = {1, 3, 5, 2, 4, 6};
    uint64_t big_endian[NNC_COUNT(by_columns)];
    memcpy(big_endian, by_columns, sizeof big_endian);
    for (size_t i = 0; i < NNC_COUNT(big_endian); i++)
        big_endian[i] = __builtin_bswap64(big_endian[i]);
    const char *const files[] = {
        scratch_npy("plain.npy", "<f4", false, "3, 2", counting, sizeof counting),
        scratch_npy("d\xc3\xa9j\xc3\xa0 vu.NPY", "<f8", true, "3, 2", by_columns,
                    sizeof by_columns),
        scratch_npy("nameless", ">f8", true, "3, 2", big_endian, sizeof big_endian),
    };
    for (size_t i = 0; i < NNC_COUNT(files); i++)
        CU_ASSERT(prints(RUN(model, "--input", files[i]), "\n  -1 -2 -3 -4 -5 -6\n"));
}

TEST(integers_are_printed_in_full) {
    const char *model = write_model_text("ids.onnx", "in x:int64:2; y = Neg x; out y;");
    const int64_t ids[] = {1234567890123, INT64_MAX - 1};
    const char *input = scratch_npy("ids.npy", "<i8", false, "2,", ids, sizeof ids);
    CU_ASSERT(
        prints(RUN(model, "--input", input), "min -9223372036854775806, max -1234567890123 at 0"));
    CU_ASSERT(prints(RUN(model, "--input", input, "--json"), "\"min\": -9223372036854775806,"));
    model = write_model_text("wide.onnx", "in x:uint64:1; y = Identity x; out y;");
    input = scratch_npy("wide.npy", "<u8", false, "1,", NNC_LIST(uint64_t, UINT64_MAX), 8);
    CU_ASSERT(prints(RUN(model, "--input", input, "--json"), "\"max\": 18446744073709551615,"));
}

TEST(nan_is_counted_and_never_ranks) {
    const char *model = write_model("one.onnx", WORDS("Neg"), WORDS("a"));
    const char *labels = scratch_text("l.txt", "left\nright\n");
    scratch_npy("some.npy", "<f4", false, "2, 2", NNC_LIST(float, NAN, 2, 4, NAN), 16);
    scratch_npy("all.npy", "<f4", false, "1, 2", NNC_LIST(float, NAN, NAN), 8);
    CU_ASSERT(prints(RUN(model, "--input", "some.npy"), "min -4, max -2 at 1, mean -3, 2 NaN"));
    CU_ASSERT(prints(RUN(model, "--input", "some.npy", "--labels", labels),
                     "right (class 1)\nBatch item 1:\n1.   -4.0000  left (class 0)\n"));
    CU_ASSERT(prints(RUN(model, "--input", "all.npy", "--labels", labels), "Every score is NaN"));
    const cJSON *all = json_at(json_of(RUN(model, "--input", "all.npy", "--json")), "outputs/0");
    CU_ASSERT(cJSON_IsNull(json_at(all, "max")) && cJSON_IsNull(json_at(all, "mean")) &&
              cJSON_IsNull(json_at(all, "argmax")) && json_at(all, "nan_count")->valueint == 2);
}

TEST(pb_and_raw_inputs_settle_open_dimensions_or_ask_for_them) {
    const char *model = write_model_text("free.onnx", "in x:int8:h,w; y = Neg x; out y;");
    scratch_text("x.pb", "\x08\x01\x08\x02\x10\x03\x4a\x02\x05\xff");
    scratch_text("x.bin", "\x05\xff");
    CU_ASSERT(prints(RUN(model, "--input", "x.pb"), "y: int8 1x2\n  min -5, max 1 at 1"));
    CU_ASSERT(refuses(RUN(model, "--input", "x.bin"), 1, "give --shape"));
    CU_ASSERT(prints(RUN(model, "--input", "x.bin", "--shape", "2x1"), "y: int8 2x1\n  min -5"));
    CU_ASSERT(refuses(RUN(model, "--shape", "z=2x1"), 1, "the model's inputs are: x (int8 ?x?)"));
}

TEST(pixel_options_that_look_mistaken_get_a_warning) {
    CU_ASSERT(refuses(RUN(demo_model, "--input", demo_picture, "--mean", "0.5", "--std", "0.25"), 0,
                      "multiply both by 255"));
    CU_ASSERT(refuses(RUN("bench", demo_model, "--bgr"), 0, "no --input is one"));
    CU_ASSERT_STRING_EQUAL(RUN(demo_model, "--input", demo_picture, "--std", "255").errors, "");
}

TEST(inspect_describes_a_model_that_waits_for_its_shapes) {
    const char *model =
        write_model_text("open.onnx", "in x:float32:1,3,h,w; y = Conv x <4,3,3,3>; out y;");
    const outcome open = RUN("inspect", model);
    CU_ASSERT(prints(open, "x: float32 1x3x?x?") && prints(open, "1 Conv"));
    CU_ASSERT(text_contains(open.errors, "give --shape to see where each node runs"));
    CU_ASSERT(text_contains(
        json_at(json_of(RUN("inspect", model, "--json")), "reason")->valuestring, "(Conv)"));
    CU_ASSERT(prints(RUN("inspect", model, "--shape", "1x3x8x8"), "y: float32 1x4x6x6"));
    const char *wrong =
        write_model_text("wrong.onnx", "in x:float32:1,c,8,8; y = Conv x <4,3,3,3>; out y;");
    CU_ASSERT(refuses(RUN("inspect", wrong, "--shape", "1x5x8x8"), 1, "(Conv)"));
}

TEST(what_is_left_on_the_reference_is_shown) {
    const char *model = write_model_text(
        "left.onnx",
        "in x:float32:4,4 c:bool:; n = NonZero x; y = If c then_branch={ a = Det x; "
        "out a; } else_branch={ b = Det x; d = Neg b; out d; }; z = If c then_branch={ "
        "e = Neg n; out e; } else_branch={ f = Abs n; out f; }; out y z;");
    const outcome described = RUN("inspect", model);
    CU_ASSERT(prints(described, "Left on the reference backend") &&
              !text_contains(described.out, "unused"));
    const cJSON *timed = json_of(RUN("bench", model, "--json"));
    CU_ASSERT(json_at(timed, "reference_time_share")->valuedouble > 0);
    const double share = json_at(timed, "reference_work_share")->valuedouble;
    CU_ASSERT(share > 0 && share < 1);
    const cJSON *plain = json_of(RUN("inspect", model, "--json", "--target", "reference"));
    CU_ASSERT(json_at(plain, "reference_work_share")->valuedouble == 1);
}

TEST(inspect_shows_layouts_and_quantization) {
    const char *model = SOURCE_DIR "/tests/plugins/format_tflite/cases/quantized/model.tflite";
    CU_ASSERT(
        prints(RUN("inspect", model), "input_0: int8 1x3x4x4 NHWC, scale 0.01, zero point 5"));
    const cJSON *input = json_at(json_of(RUN("inspect", model, "--json")), "inputs/0");
    CU_ASSERT_STRING_EQUAL(json_at(input, "layout")->valuestring, "NHWC");
    CU_ASSERT((float)json_at(input, "scale")->valuedouble == 0.01F);
    CU_ASSERT(json_at(input, "zero_point")->valueint == 5);
}

TEST(inspect_shows_metadata) {
    enum { MODEL_PRODUCER = 2, MODEL_METADATA = 14, ENTRY_KEY = 1, ENTRY_VALUE = 2 };
    static const char *const entries[][2] = {
        {"names", "caf\xc3\xa9\n\"tea\""}, {"blob", "\xff\xfe"}, {"empty", ""}};
    proto model = onnx_from_text("in x:float32:4; y = Neg x; out y;", NULL);
    proto_text(&model, MODEL_PRODUCER, "exporter");
    for (size_t i = 0; i < NNC_COUNT(entries); i++) {
        proto entry = {0};
        proto_text(&entry, ENTRY_KEY, entries[i][0]);
        proto_text(&entry, ENTRY_VALUE, entries[i][1]);
        proto_nest(&model, MODEL_METADATA, &entry);
    }
    const char *path = scratch_write("described.onnx", model.bytes, model.size);
    free(model.bytes);
    CU_ASSERT(prints(RUN("inspect", path), "Metadata:\n  producer_name: exporter\n  names: "
                                           "caf\xc3\xa9?\"tea\"\n  blob: 2 B\n  empty: \n"));
    const cJSON *listed = json_at(json_of(RUN("inspect", path, "--json")), "metadata");
    CU_ASSERT(cJSON_IsTrue(json_at(listed, "0/standard")) &&
              cJSON_IsFalse(json_at(listed, "1/standard")));
    CU_ASSERT_STRING_EQUAL(json_at(listed, "1/value")->valuestring, entries[0][1]);
    CU_ASSERT(cJSON_IsNull(json_at(listed, "2/value")) &&
              json_at(listed, "2/bytes")->valueint == 2);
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
    CU_ASSERT(refuses(RUN(model, "--input", "rows.npy", "--labels", scratch_text("l.txt", "right")),
                      1, "background class, add a line"));
}

#define ODD_NAME "=\"x\"\\\n<b>\xc3\xa9"

TEST(bench_times_a_stream_of_shapes) {
    const char *model = write_model_text(
        "stream.onnx",
        "in x:float32:n,2 sum:float32:2; y = Reshape x [-1,8]; next = Neg sum; out y next;");
    const cJSON *result =
        json_of(RUN("bench", model, "--json", "--vary", "n=4..400/4", "--state", "sum=next"));
    CU_ASSERT(json_at(result, "reshape_ms")->valuedouble > 0 &&
              json_at(result, "reshape_ms")->valuedouble < json_at(result, "mean_ms")->valuedouble);
    CU_ASSERT(refuses(RUN("bench", model, "--vary", "n=4..400"), 1, "Reshape"));
    CU_ASSERT(refuses(RUN("bench", model, "--vary", "m=4..8"), 1, "no input has that symbol"));
    CU_ASSERT(refuses(RUN("bench", model, "--vary", "n=8..4"), 2, "expected SYMBOL=8..128"));
    CU_ASSERT(refuses(RUN("bench", model, "--state", "total=next"), 1, "'total' matches no input"));
}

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

/* Escape, the control sequence introducer in UTF-8 and as a bare byte, and a return. */
#define STEERING "a\x1b[2J\xc2\x9b\x9b\rz"

TEST(names_cannot_steer_the_terminal) {
    const char *sound = write_model("sound.onnx", WORDS("Neg"), WORDS(STEERING));
    const char *exotic = write_model("exotic/model.onnx", WORDS(STEERING), WORDS("y"));
    scratch_npy("exotic/test_data_set_0/input_0.npy", "<f4", false, "1, 2", counting, 8);
    CU_ASSERT(prints(RUN(sound), "a?[2J???z: float32"));
    CU_ASSERT(prints(RUN("inspect", sound), " a?[2J???z "));
    CU_ASSERT(prints(RUN("inspect", sound, "--json"), "a\\u001b[2J\\u009b\\ufffd\\rz"));
    CU_ASSERT(refuses(RUN(exotic), 1, "a?[2J???z"));
    CU_ASSERT(prints(RUN("check", "exotic"), "a?[2J?"));
}

TEST(compile_fills_the_cache_folder) {
    CU_ASSERT(prints(RUN("compile", demo_model, "--set", "cache.directory=kept"), "/kept"));
    const cJSON *again =
        json_of(RUN("compile", demo_model, "--set", "cache.directory=kept", "--json"));
    CU_ASSERT(text_contains(json_at(again, "directory")->valuestring, "/kept"));
    glob_t found;
    CU_ASSERT(glob(scratch_path("kept/*"), 0, NULL, &found) == 0);
    globfree(&found);
    CU_ASSERT(prints(RUN(demo_model, "--input", demo_picture, "--set", "cache.directory=kept"),
                     " at 9,"));
}
