/* Frames as a model's input. */
#include "support/onnx_text.h"
#include "support/scratch.h"
#include "support/trial.h"

#include <nncore/frames.h>
#include <nncore/report.h>

#include <math.h>
#include <stdio.h>

#define SPEC(...) ((nnc_frame_spec){sizeof(nnc_frame_spec), __VA_ARGS__})

static bool converts(const char *input, nnc_frame_spec spec, const char *frame,
                     const char *wanted) {
    char text[128];
    bool same = true;
    snprintf(text, sizeof text, "in x:%s; y = Identity x; out y;", input);
    for (int on_reference = 0; on_reference < 2; on_reference++) {
        nnc_runtime *runtime =
            test_runtime(on_reference ? SETTINGS("graph.target=reference") : NULL);
        nnc_graph *graph = load_text(runtime, text);
        REQUIRE_OK(nnc_graph_take_frames(graph, 0, &spec, NULL));
        same = gives(graph, frame, wanted) && same;
        nnc_graph_destroy(graph);
        nnc_runtime_destroy(runtime);
    }
    return same;
}

/* In BT.601's video range, Y 81, U 90, V 240 is red, and Y 145 makes that 75 levels brighter. */
TEST(every_format_gives_its_colours) {
    const char *input = "uint8:1,2,2,3", *reds = "1,2,2,3:254,0,0,255,74,74,255,74,74,254,0,0";
    CU_ASSERT(converts(input, SPEC(NNC_FRAME_NV12, 0, 2, 2), "6:81,145,145,81,90,240", reds));
    CU_ASSERT(
        converts(input, SPEC(NNC_FRAME_NV21, 0, 2, 2, 3), "9:81,145,0,145,81,0,240,90,0", reds));
    CU_ASSERT(converts(input, SPEC(NNC_FRAME_I420, 0, 2, 2, 4),
                       "12:81,145,0,0,145,81,0,0,90,0,240,0", reds));
    CU_ASSERT(
        converts(input, SPEC(NNC_FRAME_YUYV, 0, 2, 2), "8:81,90,145,240,145,90,81,240", reds));
    CU_ASSERT(
        converts(input, SPEC(NNC_FRAME_UYVY, 0, 2, 2), "8:90,81,240,145,90,145,240,81", reds));
    input = "uint8:1,3,1,2";
    CU_ASSERT(
        converts(input, SPEC(NNC_FRAME_RGB, 0, 2, 1), "6:1,2,3,4,5,6", "1,3,1,2:1,4,2,5,3,6"));
    CU_ASSERT(
        converts(input, SPEC(NNC_FRAME_BGR, 0, 2, 1), "6:1,2,3,4,5,6", "1,3,1,2:3,6,2,5,1,4"));
    CU_ASSERT(converts(input, SPEC(NNC_FRAME_BGRA, NNC_FRAME_TO_BGR, 2, 1), "8:1,2,3,9,4,5,6,9",
                       "1,3,1,2:1,4,2,5,3,6"));
    CU_ASSERT(converts(input, SPEC(NNC_FRAME_GREY, NNC_FRAME_16_BITS, 2, 1), "2:257,65535",
                       "1,3,1,2:1,255,1,255,1,255"));
    CU_ASSERT(converts("uint8:1,4,1,2", SPEC(NNC_FRAME_GREY, 0, 2, 1), "2:7,8",
                       "1,4,1,2:7,8,7,8,7,8,255,255"));
}

/* The green of each standard, to within the rounding of its three bytes. */
TEST(ranges_and_matrices_are_the_standards) {
    const char *input = "uint8:1,3,1,2";
    CU_ASSERT(converts(input, SPEC(NNC_FRAME_YUYV, 0, 2, 1), "4:145,54,145,34",
                       "1,3,1,2:0,0,255,255,1,1"));
    CU_ASSERT(converts(input, SPEC(NNC_FRAME_YUYV, NNC_FRAME_BT709, 2, 1), "4:173,42,173,26",
                       "1,3,1,2:0,0,255,255,1,1"));
    CU_ASSERT(converts(input, SPEC(NNC_FRAME_YUYV, NNC_FRAME_FULL_RANGE, 2, 1), "4:150,44,150,21",
                       "1,3,1,2:0,0,255,255,1,1"));
}

TEST(a_letterbox_of_a_crop_maps_back_to_the_frame) {
    const nnc_frame_spec spec =
        SPEC(NNC_FRAME_GREY, NNC_FRAME_LETTERBOX, 6, 3, .crop_x = 1, .crop_y = 1, .crop_width = 4,
             .mean = {10}, .std = {2}, .border = 114);
    CU_ASSERT(converts("float32:1,1,3,2", spec, "18:0,0,0,0,0,0,0,10,20,30,40,0,0,30,40,50,60,0",
                       "1,1,3,2:52,52,7.5,17.5,52,52"));
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = load_text(runtime, "in x:float32:1,1,3,2 z:float32:1; y = Add x z; out y;");
    nnc_frame_mapping m = {sizeof m};
    REQUIRE_OK(nnc_graph_take_frames(graph, 0, &spec, &m));
    CU_ASSERT(m.width == 2 && m.height == 3 && m.channels == 1);
    CU_ASSERT(m.scale_x == 2 && m.offset_x == 1 && m.scale_y == 2 && m.offset_y == -1);
    CU_ASSERT_STRING_EQUAL(nnc_graph_input(graph, 0)->name, "x");
    CU_ASSERT(nnc_shape_equal(&nnc_graph_input(graph, 0)->shape, &NNC_SHAPE(18)));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(a_spec_that_does_not_fit_changes_nothing) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = load_text(runtime, "in x:float32:1,1,1,2 z:float32:2; y = Add x z; out y;");
    const struct {
        nnc_frame_spec spec;
        const char *cause;
    } cases[] = {{SPEC(99, 0, 4, 4), "no format"},
                 {SPEC(NNC_FRAME_RGB, 0, 0, 4), "each side must be"},
                 {SPEC(NNC_FRAME_RGB, 0, 4, 4, 11), "stride of 11 bytes"},
                 {SPEC(NNC_FRAME_NV12, 0, 4, 4, .crop_x = 3, .crop_width = 2), "outside the width"},
                 {SPEC(NNC_FRAME_GREY, 0, 4, 4, .mean = {NAN}), "must be finite"},
                 {{0}, "struct_size"}};
    for (size_t i = 0; i < NNC_COUNT(cases); i++)
        CHECK_FAILS(nnc_graph_take_frames(graph, 0, &cases[i].spec, NULL), NNC_ERROR_ARGUMENT,
                    cases[i].cause);
    CHECK_FAILS(nnc_graph_take_frames(graph, 1, &SPEC(NNC_FRAME_RGB, 0, 4, 4), NULL),
                NNC_ERROR_ARGUMENT, "not the shape of a picture");
    CU_ASSERT(gives(graph, "1,1,1,2:1,2 2:3,4", "1,1,1,2:4,6"));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

static int32_t pick(trial *t, int64_t low, int64_t high) {
    return (int32_t)random_int(&t->random, low, high);
}

static nnc_frame_spec random_spec(trial *t) {
    nnc_frame_spec spec = SPEC(pick(t, NNC_FRAME_RGB, NNC_FRAME_UYVY), .mean = {100, 120, 90, 0},
                               .std = {60, 50, 70, 255});
    spec.flags = (uint32_t)pick(t, 0, NNC_FRAME_16_BITS - 1);
    spec.width = pick(t, 1, 150);
    spec.height = pick(t, 1, 90);
    spec.stride = pick(t, 0, 1) ? 0 : 4 * spec.width + pick(t, 0, 9);
    spec.crop_x = pick(t, 0, spec.width / 3);
    spec.crop_y = pick(t, 0, spec.height / 3);
    spec.crop_width = pick(t, 0, spec.width - spec.crop_x);
    spec.border = (float)pick(t, 0, 255);
    return spec;
}

/* The reference computes it in standard operators. */
TEST(the_one_pass_matches_the_reference) {
    nnc_runtime *runtime = test_runtime(SETTINGS("run.threads=2"));
    for (uint64_t seed = 0; seed < 120; seed++) {
        trial t = trial_begin(runtime, seed);
        const nnc_frame_spec spec = random_spec(&t);
        const int64_t channels = NNC_LIST(int64_t, 3, 3, 1, 4)[seed % 4];
        const int64_t height = pick(&t, 5, 70);
        const nnc_tensor *x = trial_input(&t, NNC_SHAPE(1, channels, height, pick(&t, 5, 70)));
        if (seed % 3 == 0)
            x = nnc_graph_apply(t.graph, "Conv",
                                NNC_INPUTS(x, trial_weights(&t, NNC_SHAPE(8, channels, 3, 3), 1)),
                                NNC_NO_ATTRS);
        nnc_graph_add_output(t.graph, x, "y");
        REQUIRE_OK(nnc_graph_take_frames(t.graph, 0, &spec, NULL));
        CU_ASSERT(trial_matches_reference(
            &t, SETTINGS("graph.target=cpu", seed % 2 ? "graph.optimize=memory" : NULL), 2e-5));
        trial_end(&t);
    }
    nnc_runtime_destroy(runtime);
}

TEST(a_frame_joins_the_first_chain) {
    nnc_runtime *runtime = test_runtime(SETTINGS("run.threads=1", "graph.optimize=memory"));
    nnc_graph *graph = load_text(
        runtime, "in x:float32:1,3,416,416; c = Conv x <16,3,3,3> strides=2,2; y = Relu c; out y;");
    const nnc_report *report = NULL;
    REQUIRE_OK(nnc_graph_take_frames(graph, 0, &SPEC(NNC_FRAME_NV12, 0, 1280, 720), NULL));
    REQUIRE_OK(nnc_report_create(graph, &report));
    const bool is_tuned = strcmp(report->tasks[0]->target, "reference") != 0;
    CU_ASSERT(!is_tuned || (text_contains(report->tasks[0]->kernel, "frame+") &&
                            text_contains(report->tasks[0]->kernel, "gemm")));
    nnc_report_destroy(report);
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
    if (!is_tuned)
        test_skip("there is no tuned backend");
}
