/* nncore-run verify-plugin, on sound and on faulty plugins. */
#include "invoke.h"

#ifndef __x86_64__
#define CPU_BACKEND "backend_neon"
#else
#define CPU_BACKEND "backend_x86"
#endif
#define FIXTURE(name) BUILD_DIR "/tests/plugins/" name ".so"

static outcome verify(const char *role, const char *seconds) {
    const char *file = scratch_copy(scratch_format("%s.so", role), FIXTURE("actor"));
    return RUN("verify-plugin", file, "--time-limit", seconds);
}

TEST(sound_plugins_pass) {
    CU_ASSERT(prints(verify("sound", "60"), "PASS target sound, Neg: 3 compared, "));
    CU_ASSERT(prints(verify("rounds", "60"), "PASS target rounds, Neg: 3 compared, "));
    CU_ASSERT(prints(verify("longer", "60"), " 0 failed"));
    CU_ASSERT(prints(verify("shorter", "60"), " 0 failed"));
    CU_ASSERT(prints(verify("absent", "60"), "SKIP target absent opens: no stage here"));
    CU_ASSERT(prints(RUN("verify-plugin", FIXTURE("planner_firstfit")),
                     "PASS planner firstfit, two streams"));
    CU_ASSERT(prints(RUN("verify-plugin", FIXTURE("backend_example")),
                     "PASS target example, com.example.PairSum"));
    CU_ASSERT(
        json_at(json_of(RUN("verify-plugin", FIXTURE("actor"), "--json")), "passed")->valueint > 5);
}

TEST(faulty_plugins_fail_with_the_cause) {
    static const char *const faults[][3] = {
        {"future", "FAIL loads: ", "ABI 2."},
        {"stunted", "FAIL loads: ", "slot 'compile'"},
        {"explodes", "FAIL loads: ", "it crashed: Aborted"},
        {"empty", "FAIL descriptor: ", "lists no table"},
        {"overlaps", "FAIL planner overlaps, offsets: ", "overlap"},
        {"wavers", "FAIL planner wavers, offsets: ", "pure function"},
        {"leaks", "FAIL releases its memory: ", "never released"},
        {"miscounts", "FAIL target miscounts, Neg: ", "the worst, at 239, is 7"},
        {"overruns", "FAIL target overruns, Neg: ", "writes past the end of output 0"},
        {"unbiased", "FAIL target unbiased, MatMul: ", "on f64x128 w128x64 w64: "},
        {"mistypes", "FAIL target mistypes, Neg: ", " as int32: "},
        {"cheats", "FAIL target cheats, Neg: ", "elements differ"},
        {"refuses", "FAIL target refuses, Neg: ", "nothing ran, as it refused every sample"},
        {"meddles", "FAIL pass actor keeps results: ", "on Relu"},
        {"crashes", "FAIL target crashes, Neg: ", "it crashed: Aborted\nPASS target crashes, Abs"},
        {"exits", "FAIL target exits, Neg: ", "exited with status 0\nPASS target exits, Abs"},
    };
    for (size_t i = 0; i < NNC_COUNT(faults); i++) {
        const outcome result = verify(faults[i][0], "60");
        CU_ASSERT(text_contains(result.out, faults[i][1]) && result.status == 1);
        CU_ASSERT(text_contains(strstr(result.out, faults[i][1]), faults[i][2]));
    }
    CU_ASSERT(refuses(RUN("verify-plugin", "none.so"), 1, "none.so: cannot open"));
}

TEST(a_vendors_models_are_samples) {
    const char *used = write_model_text(
        "used.onnx", "in x:float32:2,8; a = Exp x; b = Neg a; y = Add a b; out b y;");
    const char *unused = write_model_text("unused.onnx", "in x:float32:2; y = Exp x; out y;");
    const char *sound = scratch_copy("sound.so", FIXTURE("actor"));
    const outcome result = RUN("verify-plugin", sound, "--model", used, "--model", unused);
    CU_ASSERT(text_contains(result.out, "used.onnx: 1 node\n") && result.status == 1);
    CU_ASSERT(text_contains(result.out, "unused.onnx: it ran none of the nodes"));
    const outcome faulty =
        RUN("verify-plugin", scratch_copy("misfuses.so", FIXTURE("actor")), "--model",
            write_model_text("fused.onnx", "in x:float32:8; a = Abs x; y = Neg a; out y;"));
    CU_ASSERT(text_contains(faulty.out, "PASS target misfuses, Neg") &&
              text_contains(faulty.out, "FAIL target misfuses, model "));
}

TEST(without_the_reference_a_backend_is_checked_for_repeatability) {
    const char *backend = BUILD_DIR "/lib/nncore/" CPU_BACKEND ".so";
    const outcome result = RUN("verify-plugin", backend, "--time-limit", "300", "--set",
                               "plugin.reference.enabled=off");
    if (strstr(result.errors, "cannot open") ||
        (strstr(result.out, "SKIP target") && !strstr(result.out, ", Conv: ")))
        test_skip("the tuned backend is not built, or this processor cannot run it");
    CU_ASSERT(prints(result, ", Conv: no reference; ") && prints(result, " 0 failed"));
}

TEST(a_hang_costs_one_check) {
    const outcome result = verify("hangs", "2");
    CU_ASSERT(text_contains(result.out, "FAIL target hangs, Neg: it hung: no answer in 2 s"));
    CU_ASSERT(text_contains(result.out, "PASS target hangs, Abs") && result.status == 1);
}
