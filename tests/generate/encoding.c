/* Encoder-decoders. */
#include "exports.h"

#define FLOATS(...) NNC_LIST(float, __VA_ARGS__), sizeof(NNC_LIST(float, __VA_ARGS__))

TEST(each_encoded_input_starts_a_sequence_that_attends_to_it) {
    nnc_generator *generator = open_export(write_speech_export("speech", ""));
    CU_ASSERT_STRING_EQUAL(nnc_generator_encoder_input(generator)->name, "input_features");
    CU_ASSERT(ends_with(ask(generator, NULL, 0, AT_MOST(1)), NNC_ERROR_STATE, "has an encoder"));
    CU_ASSERT(ends_with(nnc_generator_encode(generator, &NNC_SHAPE(1, 2, 2), FLOATS(1, 2)),
                        NNC_ERROR_ARGUMENT, "takes 16 bytes"));
    CU_ASSERT(ends_with(nnc_generator_encode(generator, &NNC_SHAPE(1, 1, 2), FLOATS(1, 2)),
                        NNC_ERROR_ARGUMENT, "input_features"));

    sequence wanted = {{9}, 1};
    MUST(nnc_generator_encode(generator, &NNC_SHAPE(1, 2, 1), FLOATS(1, 2)));
    MUST(ask(generator, NULL, 0, AT_MOST(5)));
    predict(&wanted, 5, 6);
    CU_ASSERT(holds(generator, &wanted));

    wanted = (sequence){{9, 2, 5}, 3};
    MUST(nnc_generator_encode(generator, &NNC_SHAPE(1, 2, 3), FLOATS(1, 2, 3, 4, 5, 6)));
    MUST(ask(generator, TOKENS(9, 2, 5), AT_MOST(5)));
    predict(&wanted, 5, 42);
    CU_ASSERT(holds(generator, &wanted));
    nnc_generator_destroy(generator);
}

/* With features that add nothing, the start token 9 is followed by 13, or by what is nearest. */
static bool starts_as(const char *members, const int32_t *prompt, size_t prompt_length,
                      const int32_t *start, size_t start_length) {
    nnc_generator *generator = open_export(write_speech_export("speech", members));
    sequence wanted = {0};
    extend(&wanted, start, start_length);
    predict(&wanted, 2, 0);
    MUST(nnc_generator_encode(generator, &NNC_SHAPE(1, 2, 1), FLOATS(0, 0)));
    MUST(ask(generator, prompt, prompt_length, AT_MOST(wanted.count - start_length)));
    const bool agrees = holds(generator, &wanted);
    nnc_generator_destroy(generator);
    return agrees;
}

TEST(forced_tokens_complete_the_prompt_and_the_model_picks_a_language) {
#define LANGUAGES ", 'lang_to_id': {'a': 2, 'b': 11, 'c': 16}, 'no_timestamps_token_id': 7"
    const char *multilingual = LANGUAGES ", 'forced_decoder_ids': [[1, null], [2, 5]]";
    CU_ASSERT(starts_as(multilingual, NULL, 0, TOKENS(9, 11, 5, 7)));
    CU_ASSERT(starts_as(multilingual, TOKENS(9, 2), TOKENS(9, 2, 5, 7)));
    CU_ASSERT(
        starts_as(LANGUAGES ", 'task_to_id': {'transcribe': 4}", NULL, 0, TOKENS(9, 11, 4, 7)));
    CU_ASSERT(starts_as(", 'forced_decoder_ids': [[1, 7]], 'no_timestamps_token_id': 7", NULL, 0,
                        TOKENS(9, 7)));
    CU_ASSERT(starts_as(", 'forced_bos_token_id': 0", NULL, 0, TOKENS(9, 0)));
}

TEST(some_tokens_are_suppressed_only_at_first) {
    sequence wanted = {{9, 12}, 2};
    predict(&wanted, 1, 0);
    const char *members = scratch_format(", 'begin_suppress_tokens': [13, %d]", wanted.tokens[2]);
    nnc_generator *generator = open_export(write_speech_export("speech", members));
    for (int round = 0; round < 2; round++) {
        MUST(nnc_generator_encode(generator, &NNC_SHAPE(1, 2, 1), FLOATS(0, 0)));
        MUST(ask(generator, NULL, 0, AT_MOST(2)));
        CU_ASSERT(holds(generator, &wanted));
    }
    nnc_generator_destroy(generator);
}
