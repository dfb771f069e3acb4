/* nncore-run generate */
#include "exports.h"
#include "tools/nncore-run/invoke.h"

static bool reports(const cJSON *result, const sequence *wanted, size_t prompt_length) {
    const cJSON *tokens = json_at(result, "tokens");
    bool agrees = prompt_length + (size_t)cJSON_GetArraySize(tokens) == wanted->count;
    for (size_t i = prompt_length; agrees && i < wanted->count; i++)
        agrees =
            cJSON_GetArrayItem(tokens, (int)(i - prompt_length))->valueint == wanted->tokens[i];
    return agrees;
}

TEST(it_reports_greedy_tokens_and_their_rates) {
    sequence wanted = {{3, 1}, 2};
    predict(&wanted, 1, 0);
    const char *path =
        write_optimum_export("model", scratch_format(", 'eos_token_id': %d", wanted.tokens[2]));
    const cJSON *result = json_of(RUN("generate", path, "--prompt-tokens", "[3, 1]", "--json"));
    CU_ASSERT(reports(result, &wanted, 2) && cJSON_IsNull(json_at(result, "decode_tokens_per_s")));
    predict(&wanted, 4, 0);
    result = json_of(RUN("generate", path, "--prompt-tokens", "3,1", "--max-tokens", "5",
                         "--ignore-end", "--json"));
    CU_ASSERT(reports(result, &wanted, 2));
    CU_ASSERT(json_at(result, "prompt_tokens_per_s")->valuedouble > 0);
    CU_ASSERT(json_at(result, "decode_tokens_per_s")->valuedouble > 0);
    CU_ASSERT(json_at(result, "peak_rss_bytes")->valuedouble > 1e6);
    CU_ASSERT(prints(RUN("generate", path, "--prompt-tokens", "3,1"),
                     scratch_format("%d\nload ", wanted.tokens[2])));
}

TEST(it_samples_as_the_library_does) {
    const char *path = write_optimum_export("model", "");
    nnc_generator *generator = open_export(path);
    sequence wanted = {0};
    MUST(ask(generator, TOKENS(3),
             (nnc_generator_request){
                 .max_tokens = 30, .temperature = 1, .top_k = 5, .top_p = 0.9F, .seed = 4}));
    extend(&wanted, nnc_generator_tokens(generator, NULL), 31);
    nnc_generator_destroy(generator);
    CU_ASSERT(reports(json_of(RUN("generate", path, "--prompt-tokens=3", "--max-tokens=30",
                                  "--top-k=5", "--top-p=0.9", "--seed=4", "--json")),
                      &wanted, 1));
}

TEST(it_feeds_an_encoder_from_a_file) {
    const char *path = write_speech_export("speech", "");
    const double values[] = {1, 4};
    const char *file = scratch_npy("features.npy", "<f8", false, "1, 2, 1", values, sizeof values);
    sequence wanted = {{9}, 1};
    predict(&wanted, 3, 10);
    CU_ASSERT(
        reports(json_of(RUN("generate", path, "--encoder-input", file, "--max-tokens=3", "--json")),
                &wanted, 1));
    CU_ASSERT(refuses(RUN("generate", path), 2, "'input_features' (float32 ?x2x?)"));
}

TEST(it_refuses_wrong_usage_and_stops_at_the_context_s_end) {
    const char *path = write_optimum_export("model", ", 'max_position_embeddings': 4");
    CU_ASSERT(refuses(RUN("generate", path), 2, "expected --prompt-tokens"));
    CU_ASSERT(refuses(RUN("generate", path, "--prompt-tokens", "1,two"), 2, "not 'two'"));
    CU_ASSERT(refuses(RUN("generate", path, "--temperature=-1"), 2, "--temperature"));
    CU_ASSERT(refuses(RUN("generate", path, "--top-p=1.5"), 2, "--top-p"));
    CU_ASSERT(refuses(RUN("generate", path, "--seed=-1"), 2, "--seed"));
    CU_ASSERT(refuses(RUN("generate", path, "--prompt-tokens=17"), 1, "token 17"));
    CU_ASSERT(refuses(RUN("generate", path, "--prompt-tokens=1", "--json"), 1, "context is full"));
}
