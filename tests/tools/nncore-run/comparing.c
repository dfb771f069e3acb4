/* nncore-run compare, --output and --frame. */
#include "invoke.h"

static const char *three_layers(void) {
    return write_model_text("three.onnx",
                            "in x:float32:2,8; a = Abs x; b = Neg a; y = Exp b; out y;");
}

TEST(any_tensor_can_be_the_output) {
    const float values[16] = {-3, 2};
    scratch_write("x.bin", values, sizeof values);
    const cJSON *result = json_of(
        RUN(three_layers(), "--input", "x.bin", "--output", "b", "--output", "a", "--json"));
    CU_ASSERT(cJSON_GetArraySize(json_at(result, "outputs")) == 2);
    CU_ASSERT(json_at(result, "outputs/0/min")->valuedouble == -3);
    CU_ASSERT(json_at(result, "outputs/1/max")->valuedouble == 3);
    CU_ASSERT(refuses(RUN("three.onnx", "--output", "c"), 1, "computes no tensor 'c'"));
}

TEST(equal_runs_have_no_difference) {
    CU_ASSERT(prints(RUN("compare", three_layers()), "No tensor differs by more than 0.001"));
    const cJSON *result =
        json_of(RUN("compare", "three.onnx", "--against", "graph.rewrites=off", "--json"));
    CU_ASSERT(cJSON_GetArraySize(json_at(result, "layers")) == 3);
    CU_ASSERT_STRING_EQUAL(json_at(result, "layers/1/op")->valuestring, "Neg");
    CU_ASSERT(json_at(result, "outputs/0/error")->valuedouble < 1e-6);
}

static outcome compare_with_actor(const char *role) {
    if (tool_is_standalone())
        test_skip("a standalone tool loads no plugin");
    const char *file =
        scratch_copy(scratch_format("%s.so", role), BUILD_DIR "/tests/plugins/actor.so");
    return RUN("compare", three_layers(), "--set", scratch_format("plugin.actor.file=%s", file),
               "--target", role);
}

TEST(the_first_wrong_layer_is_named) {
    const outcome result = compare_with_actor("miscounts");
    CU_ASSERT(result.status == 1 && text_contains(result.out, "0.00e+00  Abs"));
    CU_ASSERT(text_contains(result.out, "The first tensor that differs is 'b', from node '") &&
              text_contains(result.out, "(Neg), by ") && !strstr(result.out, "only while"));
}

TEST(a_fault_that_needs_fused_layers_is_found_too) {
    const outcome result = compare_with_actor("misfuses");
    CU_ASSERT(result.status == 1 && text_contains(result.out, "differs is 'b'") &&
              text_contains(result.out, "only while the layers before it are fused"));
}

TEST(raw_frames_are_an_input) {
    const char *model = write_model_text("picture.onnx", "in x:float32:1,3,2,2; y = Neg x; out y;");
    scratch_write("frame.yuv", (uint8_t[]){0, 0, 100, 100, 0, 0, 100, 100, 0, 0, 128, 128}, 12);
    CU_ASSERT(prints(RUN(model, "--frame", "NV12:4x2", "--crop", "2x2+2+0", "--full-range", "--std",
                         "50", "--input", "frame.yuv"),
                     "min -2, max -2 "));
    CU_ASSERT(refuses(RUN(model, "--frame", "nv12:4x4", "--input", "frame.yuv"), 1, "needs 24"));
    CU_ASSERT(
        refuses(RUN(model, "--frame", "nv12:4x2", "--crop", "4x2+2+0"), 1, "outside the width"));
    CU_ASSERT(refuses(RUN(model, "--frame", "p010:4x2"), 2, "nv12:1280x720:1344"));
}
