/* nncore-run check. */
#include "invoke.h"

#include <math.h>

static void write_set(const char *folder, int set, float expected_last) {
    const float input[] = {1, NAN, INFINITY, 100};
    const float output[] = {-1, NAN, -INFINITY, expected_last};
    const char *shape = set ? "1, 2" : "2, 2";
    const size_t first = set ? 2 : 0;
    scratch_npy(scratch_format("%s/test_data_set_%d/input_0.npy", folder, set), "<f4", false, shape,
                input + first, sizeof input - first * sizeof *input);
    scratch_npy(scratch_format("%s/test_data_set_%d/output_0.npy", folder, set), "<f4", false,
                shape, output + first, sizeof output - first * sizeof *output);
}

/* The second set has another shape, and is the one that may be off. */
static const char *write_folder(const char *folder, const char *op, float expected_last) {
    write_model(scratch_format("%s/model.onnx", folder), WORDS(op), WORDS("y"));
    write_set(folder, 0, -100);
    write_set(folder, 1, expected_last);
    return folder;
}

static bool fails_with(outcome result, const char *text) {
    return text_contains(result.out, text) && result.status == 1;
}

TEST(each_folder_gets_a_line_and_the_totals_follow) {
    const char *near = write_folder("near", "Neg", -100.09F);
    const char *exotic = write_folder("exotic", "Frobnicate", -100);
    const outcome result =
        RUN("check", write_folder("far", "Neg", -100.11F), near, exotic, "nowhere");
    CU_ASSERT(fails_with(result, "FAIL far: test_data_set_1: output 0 'y': 1 of 2 elements differ; "
                                 "the worst, at 1, is -100"));
    CU_ASSERT(fails_with(result, "\nPASS near\nSKIP exotic: "));
    CU_ASSERT(fails_with(
        result, "\nFAIL nowhere: there is no such folder\n1 passed, 2 failed, 1 skipped\n"));
    const cJSON *listed = json_of(RUN("check", near, exotic, "--json"));
    CU_ASSERT(json_at(listed, "skipped")->valueint == 1);
    CU_ASSERT_STRING_EQUAL(json_at(listed, "checks/1/name")->valuestring, "exotic");
    CU_ASSERT_STRING_EQUAL(json_at(listed, "checks/1/result")->valuestring, "skipped");
    CU_ASSERT(text_contains(json_at(listed, "checks/1/detail")->valuestring, "Frobnicate"));
    CU_ASSERT(fails_with(RUN("check", "near/model.onnx"), "it is a file"));
    CU_ASSERT(fails_with(RUN("check", near, exotic, "--strict"), "1 passed, 0 failed, 1 skipped"));
    CU_ASSERT(fails_with(RUN("check", write_folder("nan", "Neg", NAN)), "but nan was expected"));
}

TEST(tolerances_come_from_data_json) {
    const char *folder = write_folder("loose", "Neg", -102);
    scratch_text("loose/data.json", "{\"atol\": 2, \"rtol\": 0}");
    CU_ASSERT(prints(RUN("check", folder), "1 passed"));
    scratch_text("loose/data.json", "\xef\xbb\xbf{\r\n\"rtol\" : 1e-2\r\n}");
    CU_ASSERT(fails_with(RUN("check", folder), "(rtol 0.01, atol 1e-05)"));
    scratch_text("loose/data.json", "{\"atol\": null}");
    CU_ASSERT(fails_with(RUN("check", folder), "\"atol\" must be a number"));
    scratch_text("loose/data.json",
                 "{\"old\": {\"atol\": 9}, \"note\": \"rtol\", \"atol\": \"0.5\"}");
    CU_ASSERT(fails_with(RUN("check", folder), "(rtol 0.001, atol 0.5)"));
    static const char *const faults[][2] = {
        {"rtol = 1", "data.json: line 1: expected a JSON object"},
        {"[2]", "line 1: expected a JSON object: this is another kind of value"},
        {"{\n\"atol\": 2,5}", "line 2: expected a JSON object"},
        {"{\n\"atol\": 2\n", "line 2: expected a JSON object"},
        {"{}\n{\"atol\": 2}", "line 2: expected a JSON object: more text follows it"},
        {"{\"atol\": Infinity}", "\"atol\" must be a number"},
        {"{\"rtol\": NaN}", "\"rtol\" must be a number"},
        {"{\n\"by\": \"Andr\xe9\"}", "data.json: line 2 of the file is not UTF-8"},
    };
    for (size_t i = 0; i < NNC_COUNT(faults); i++) {
        scratch_text("loose/data.json", faults[i][0]);
        CU_ASSERT(fails_with(RUN("check", folder), faults[i][1]));
    }
}

TEST(sets_run_in_the_order_of_their_numbers) {
    const char *folder = write_folder("many", "Neg", -100);
    write_set(folder, 2, -100);
    write_set(folder, 10, -100);
    CU_ASSERT(prints(RUN("check", folder), "1 passed"));
    write_set(folder, 2, 0);
    write_set(folder, 10, 0);
    CU_ASSERT(fails_with(RUN("check", folder), "FAIL many: test_data_set_2: "));
}

TEST(state_carries_over_from_set_to_set) {
    write_model_text("sum/model.onnx", "in x:float32:n; in sum:float32:1; part = ReduceSum x; next "
                                       "= Add sum part; y = Neg next; out y; out next;");
    static const float ones[] = {1, 1, 1};
    static const float totals[] = {-1, -2, -5};
    for (int set = 0; set < 3; set++) {
        const size_t length = set < 2 ? 1 : 3;
        scratch_npy(scratch_format("sum/test_data_set_%d/input_0.npy", set), "<f4", false,
                    scratch_format("%zu,", length), ones, length * sizeof *ones);
        scratch_npy(scratch_format("sum/test_data_set_%d/output_0.npy", set), "<f4", false, "1,",
                    &totals[set], sizeof *totals);
    }
    CU_ASSERT(prints(RUN("check", "sum", "--set", "graph.state=sum=next"), "1 passed"));
}

TEST(a_folder_that_compares_nothing_fails) {
    write_model("bare/model.onnx", WORDS("Neg"), WORDS("y"));
    CU_ASSERT(fails_with(RUN("check", "bare"), "no test_data_set_N"));
    scratch_text("bare/test_data_set_0/notes.txt", "");
    CU_ASSERT(fails_with(RUN("check", "bare"), "there is no input_0.pb or .npy"));
    CU_ASSERT(fails_with(RUN("check", "bare/test_data_set_0"), "neither model.onnx nor"));
    scratch_npy("bare/test_data_set_0/input_0.npy", "<f4", false, "1, 2", NNC_LIST(float, 0, 0), 8);
    CU_ASSERT(fails_with(RUN("check", "bare"), "there is no output_0.pb or .npy"));
    scratch_npy("bare/test_data_set_0/output_0.npy", "<f4", false, "2,", NNC_LIST(float, 0, 0), 8);
    CU_ASSERT(fails_with(RUN("check", "bare"), "its shape is 1x2, but 2 was expected"));
    scratch_npy("bare/test_data_set_0/output_0.npy", "<i4", false, "1, 2", NNC_LIST(int32_t, 0, 0),
                8);
    CU_ASSERT(fails_with(RUN("check", "bare"), "it is float32, but int32 was expected"));
    scratch_text("bare/test_data_set_0/output_1.pb", "");
    CU_ASSERT(fails_with(RUN("check", "bare"), "there is an output_1"));
}
