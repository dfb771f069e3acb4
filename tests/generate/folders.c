/* Finding an export's files, and refusing what is not one. */
#include "exports.h"

static bool is_refused(const char *folder, nnc_status status, const char *text) {
    nnc_generator *generator = NULL;
    return ends_with(try_open(scratch_path(folder), (nnc_generator_options){0}, &generator), status,
                     text) &&
           !generator;
}

TEST(a_variant_is_found_below_onnx_and_json_may_have_a_byte_order_mark) {
    write_onnx("hub", "onnx/model_q4.onnx", CONCATENATING_DECODER);
    scratch_text("hub/config.json",
                 "\xef\xbb\xbf{\r\n\"text_config\": {\"n_positions\": 9}\r\n}\r\n");
    CU_ASSERT(is_refused("hub", NNC_ERROR_IO, "there is no model.onnx"));
    nnc_generator *generator = NULL;
    MUST(try_open(scratch_path("hub"), (nnc_generator_options){.variant = "q4"}, &generator));
    CU_ASSERT_EQUAL(nnc_generator_context_length(generator), 9);
    nnc_generator_destroy(generator);
}

TEST(a_wrong_folder_is_refused_with_the_cause) {
    CU_ASSERT(is_refused("missing", NNC_ERROR_IO, "missing: cannot open"));
    write_onnx("bad", "model.onnx", CONCATENATING_DECODER);
    CU_ASSERT(is_refused("bad/model.onnx", NNC_ERROR_IO, "give the folder"));
    CU_ASSERT(is_refused("bad", NNC_ERROR_IO, "no config.json"));
    static const char *const configs[][2] = {
        {"'a': ", "config.json: it is not a well-formed JSON object"},
        {"'eos_token_id': 'two'", "'eos_token_id' must hold whole numbers"},
        {"'suppress_tokens': [1, -1]", "'suppress_tokens' must hold whole numbers"},
        {"'max_position_embeddings': 0", "'max_position_embeddings' must hold"},
    };
    for (size_t i = 0; i < NNC_COUNT(configs); i++) {
        write_json("bad", "config.json", configs[i][0]);
        CU_ASSERT(is_refused("bad", NNC_ERROR_MODEL, configs[i][1]));
    }
    write_speech_export("forced", ", 'forced_decoder_ids': [[2, 1]]");
    CU_ASSERT(is_refused("forced", NNC_ERROR_MODEL, "[position, token]"));
}

TEST(a_model_that_is_no_decoder_is_refused_with_the_cause) {
    static const char *const models[][2] = {
        {"in input_ids:int64:b,s; logits = Cast input_ids to=1; out logits;", "-with-past"},
        {"in input_ids:int64:b,s pixels:float32:3; logits = Neg pixels; out logits;",
         "nothing to feed input 'pixels'"},
        {"in input_ids:int64:b,s past:float32:3; present = Neg past; out present;", "'logits'"},
        {"in input_ids:int64:b,s past:float32:b,2,p,d; present = Neg past; out present;",
         "the shape of 'past'"},
    };
    write_json("other", "config.json", "");
    for (size_t i = 0; i < NNC_COUNT(models); i++) {
        write_onnx("other", "model.onnx", models[i][0]);
        CU_ASSERT(is_refused("other", NNC_ERROR_UNSUPPORTED, models[i][1]));
    }
}
