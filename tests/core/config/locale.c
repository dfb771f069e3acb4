/* Under Turkish rules the decimal mark is a comma, 'I' is not the capital of 'i', and letters with
 * accents sort between the others. */
#include "config/settings.h"
#include "support/scratch.h"

#include <ctype.h>
#include <locale.h>
#include <stdlib.h>

static void speak_turkish(void) {
    static bool generated;
    generated =
        generated || system(scratch_format("localedef -i tr_TR -f ISO-8859-9 '%s' 2>/dev/null",
                                           scratch_path("locales/tr_TR"))) == 0;
    setenv("LOCPATH", scratch_path("locales"), 1);
    if (!generated || !setlocale(LC_ALL, "tr_TR"))
        test_skip("localedef cannot make tr_TR; install the package locales");
    REQUIRE(*localeconv()->decimal_point == ',' && tolower('I') != 'i');
}

/* Of the demo's scores, with settings in capitals. */
static uint64_t hash_of_a_run(void) {
    nnc_runtime *runtime = NULL;
    nnc_graph *graph = NULL;
    REQUIRE_OK(nnc_runtime_create(NULL, &runtime));
    REQUIRE_OK(nnc_graph_load(runtime, SOURCE_DIR "/examples/demo/fashion.onnx", &graph));
    REQUIRE_OK(nnc_graph_set(graph, "LIMITS.TENSOR_BYTES", "0.5GIB"));
    REQUIRE_OK(nnc_graph_set(graph, "OP.CONV.CONVOLUTION", "DIRECT"));
    REQUIRE_OK(nnc_graph_finalize(graph));
    nnc_context *context = nnc_graph_context(graph);
    REQUIRE_OK(nnc_context_run(context));
    const uint64_t hash = nnc_hash(NNC_HASH_SEED, nnc_context_output(context, 0, NULL),
                                   nnc_tensor_bytes(nnc_graph_output(graph, 0)));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
    return hash;
}

TEST(a_model_gives_the_same_result) {
    REQUIRE(setlocale(LC_ALL, "C"));
    const uint64_t wanted = hash_of_a_run();
    speak_turkish();
    CU_ASSERT_EQUAL(hash_of_a_run(), wanted);
}

TEST(settings_mean_the_same) {
    speak_turkish();
    nnc_pool *pool = pool_create(&system_allocator);
    settings *layer = settings_create(pool, NULL);
    REQUIRE_OK(settings_set(layer, "MEMORY.BUDGET", "1.5MIB", "test"));
    CU_ASSERT_EQUAL(settings_number(layer, "memory.budget"), 3 << 19);
    REQUIRE_OK(settings_set(layer, "OP.SIGMOID.PRECISION", "FP16", "test"));
    CU_ASSERT_PTR_NOT_NULL(settings_hint(layer, "gate", "Sigmoid", "precision"));
    REQUIRE_OK(settings_set(layer, "node.[a-z].reuse", "off", "test"));
    CU_ASSERT_PTR_NOT_NULL(settings_hint(layer, "i", "Relu", "reuse"));
    CU_ASSERT_PTR_NULL(settings_hint(layer, "\xe7" /* c with a cedilla */, "Relu", "reuse"));
    CU_ASSERT(*localeconv()->decimal_point == ',');
    pool_destroy(pool);
}

TEST(messages_stay_in_english) {
    speak_turkish();
    setenv("LANGUAGE", "tr", 1);
    nnc_runtime *runtime = NULL;
    const nnc_runtime_options options = {sizeof options, scratch_path("none.ini")};
    CHECK_FAILS(nnc_runtime_create(&options, &runtime), NNC_ERROR_IO, "No such file or directory");
}
