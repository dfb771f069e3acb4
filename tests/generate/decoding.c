/* The decoding loop, with each kind of cache. */
#include "exports.h"
#include "support/rationed.h"

#include <math.h>

typedef struct export {
    const char *path;
    const char *kind;
}
export;

enum { KINDS = 2 };

/* `limit` is the context's length. */
static export write_kind(size_t kind, int limit) {
    const char *optimum = scratch_format(", 'max_position_embeddings': %d", limit);
    if (kind == 0)
        return (export){write_genai_export("a", scratch_format(", 'context_length': %d", limit)),
                        "in place"};
    return (export){write_optimum_export("b", optimum), "growing"};
}

static void take_turn(nnc_generator *generator, sequence *wanted, size_t prompt_length,
                      size_t count) {
    test_random random = {wanted->count};
    int32_t *prompt = wanted->tokens + wanted->count;
    for (size_t i = 0; i < prompt_length; i++)
        prompt[i] = (int32_t)random_int(&random, 0, VOCABULARY - 1);
    wanted->count += prompt_length;
    predict(wanted, count, 0);
    MUST(ask(generator, prompt, prompt_length, AT_MOST(count)));
    CU_ASSERT(holds(generator, wanted));
}

TEST(every_cache_keeps_a_conversation_across_chunks_and_capacities) {
    for (size_t kind = 0; kind < KINDS; kind++) {
        const export made = write_kind(kind, 1000);
        nnc_generator *generator = NULL;
        MUST(try_open(made.path, (nnc_generator_options){.chunk_length = 100}, &generator));
        CU_ASSERT_STRING_EQUAL(nnc_generator_cache_kind(generator), made.kind);
        sequence wanted = {0};
        take_turn(generator, &wanted, 60, 8);
        take_turn(generator, &wanted, 0, 2);
        take_turn(generator, &wanted, 183, 6);
        MUST(nnc_generator_prepare(generator, 600)); /* for a prompt that never comes */
        MUST(nnc_generator_prepare(generator, 301));
        take_turn(generator, &wanted, 301, 3);
        nnc_generator_reset(generator);
        wanted.count = 0;
        take_turn(generator, &wanted, 1, 4);
        nnc_generator_destroy(generator);
    }
}

TEST(the_end_of_the_context_is_an_error_that_loses_nothing) {
    for (size_t kind = 0; kind < KINDS; kind++) {
        nnc_generator *generator = open_export(write_kind(kind, 70).path);
        sequence wanted = {0};
        CU_ASSERT_EQUAL(nnc_generator_context_length(generator), 70);
        take_turn(generator, &wanted, 64, 2);
        CU_ASSERT(ends_with(ask(generator, TOKENS(1, 2, 3, 4, 5), AT_MOST(1)), NNC_ERROR_LIMIT,
                            "a prompt of 5 tokens does not fit: the context has room for 4"));
        take_turn(generator, &wanted, 2, 1);
        CU_ASSERT(ends_with(ask(generator, NULL, 0, AT_MOST(0)), NNC_ERROR_LIMIT,
                            "the context is full: the model reads at most 70 tokens"));
        predict(&wanted, 2, 0);
        CU_ASSERT(holds(generator, &wanted));
        nnc_generator_destroy(generator);
    }
}

/* Its keys are one greater in a run that reaches past ten positions. It takes that off again by the
 * number of keys, which is right only if all of them were computed in such runs. */
TEST(keys_are_computed_again_when_a_model_changes_its_angles) {
    write_onnx("long", "model.onnx",
               DECODER_INPUTS KEYS
               "last = ReduceMax position_ids keepdims=0; beyond = GreaterOrEqual last #10;"
               "shift = Cast beyond to=1; moved = Add new shift;"
               "present.0.key = Concat past_key_values.0.key moved axis=2;"
               "n = Shape present.0.key start=2 end=3; slots = Cast n to=1; count = Add slots "
               "slots; extra = Mul count shift;"
               "keys = ReduceSum present.0.key keepdims=0; sum = Sub keys extra;" LOGITS
               "out logits present.0.key;");
    write_json("long", "config.json",
               "'max_position_embeddings': 99, 'original_max_position_embeddings': 10, "
               "'rope_scaling': {'long_factor': [2]}");
    nnc_generator *generator = NULL;
    MUST(try_open(scratch_path("long"), (nnc_generator_options){.chunk_length = 4}, &generator));
    take_turn(generator, &(sequence){0}, 6, 12);
    nnc_generator_reset(generator);
    take_turn(generator, &(sequence){0}, 19, 3);
    nnc_generator_destroy(generator);
}

TEST(a_recurrent_layer_s_state_is_carried_too) {
    write_onnx("recurrent", "model.onnx",
               "in input_ids:int32:b,s past.0.sum:float32:b,1 position_ids:int32:b,s;"
               "ids = Cast input_ids to=1; at = Cast position_ids to=1; a = Add ids 1.0;"
               "q = Add at 1.0; m = Mul a q; thrice = Mul m 3.0; new = Unsqueeze thrice [1,3];"
               "added = ReduceSum thrice; present.0.sum = Add past.0.sum added;"
               "sum = Identity present.0.sum;" LOGITS "out logits present.0.sum;");
    write_json("recurrent", "config.json", "");
    nnc_generator *generator = open_export(scratch_path("recurrent"));
    take_turn(generator, &(sequence){0}, 3, 5);
    nnc_generator_destroy(generator);
}

/* The sequence grows past the first capacity token by token, and is then read again as a prompt. */
TEST(grouped_query_attention_appends_in_place_and_agrees_with_one_long_run) {
    write_onnx("grouped", "model.onnx",
               "in input_ids:int64:b,s attention_mask:int64:b,t past.k:float32:b,1,p,d "
               "past.v:float32:b,1,p,d; x = Gather <17,16> input_ids;"
               "sum = ReduceSum attention_mask [1] keepdims=0; less = Sub sum #1;"
               "last = Cast less to=6; sizes = Shape attention_mask; size = Gather sizes #1;"
               "total = Cast size to=6; y present.k present.v = com.microsoft.GroupQueryAttention "
               "x _ _ past.k past.v last total <300,2> <300,2> num_heads=2 kv_num_heads=1 "
               "do_rotary=1; logits = MatMul y <8,17>; out logits present.k present.v;");
    write_json("grouped", "config.json", "'head_dim': 4, 'max_position_embeddings': 300");
    nnc_generator *generator = NULL;
    MUST(try_open(scratch_path("grouped"), (nnc_generator_options){.chunk_length = 300},
                  &generator));
    CU_ASSERT_STRING_EQUAL(nnc_generator_cache_kind(generator), "in place");
    MUST(
        ask(generator, TOKENS(1, 2), (nnc_generator_request){.max_tokens = 270, .temperature = 9}));
    float stepwise[VOCABULARY];
    sequence read = {0};
    memcpy(stepwise, nnc_generator_logits(generator, NULL), sizeof stepwise);
    extend(&read, nnc_generator_tokens(generator, NULL), 271);
    nnc_generator_reset(generator);
    MUST(ask(generator, read.tokens, read.count, AT_MOST(1)));
    for (size_t i = 0; i < VOCABULARY; i++)
        CU_ASSERT(fabsf(nnc_generator_logits(generator, NULL)[i] - stepwise[i]) < 1e-5F);
    nnc_generator_destroy(generator);
}

TEST(an_end_token_is_the_last_unless_it_is_ignored) {
    sequence wanted = {{3, 1}, 2};
    predict(&wanted, 3, 0);
    REQUIRE(wanted.tokens[4] != wanted.tokens[2] && wanted.tokens[4] != wanted.tokens[3]);
    const char *path = write_optimum_export("ends", ", 'eos_token_id': 99");
    write_json("ends", "generation_config.json",
               scratch_format("'eos_token_id': [98, %d]", wanted.tokens[4]));
    nnc_generator *generator = open_export(path);
    MUST(ask(generator, TOKENS(3, 1), AT_MOST(9)));
    CU_ASSERT(holds(generator, &wanted));
    nnc_generator_reset(generator);
    predict(&wanted, 6, 0);
    MUST(ask(generator, TOKENS(3, 1), (nnc_generator_request){.ignore_end = 1, .max_tokens = 9}));
    CU_ASSERT(holds(generator, &wanted));
    nnc_generator_destroy(generator);
}

typedef struct listener {
    nnc_generator *generator;
    sequence heard;
} listener;

static int32_t listen_to_five(void *user, int32_t token) {
    listener *self = user;
    size_t count = 0;
    const float *logits = nnc_generator_logits(self->generator, &count);
    CU_ASSERT(count == VOCABULARY && logits[token] == 0 && logits[0] == (float)-token);
    extend(&self->heard, &token, 1);
    return self->heard.count < 5;
}

TEST(the_callback_sees_each_token_with_its_logits_and_can_stop) {
    listener own = {open_export(write_optimum_export("plain", "")), {{4, 4}, 2}};
    MUST(ask(own.generator, TOKENS(4, 4),
             (nnc_generator_request){.on_token = listen_to_five, .user = &own}));
    CU_ASSERT(own.heard.count == 5 && holds(own.generator, &own.heard));
    nnc_generator_destroy(own.generator);
}

TEST(a_wrong_request_changes_nothing) {
    nnc_generator *generator = open_export(write_optimum_export("plain", ""));
    const nnc_status wrong = NNC_ERROR_ARGUMENT;
    CU_ASSERT(ends_with(ask(generator, NULL, 0, AT_MOST(1)), wrong, "must start with a prompt"));
    CU_ASSERT(ends_with(ask(generator, TOKENS(1, 17), AT_MOST(1)), wrong, "token 17"));
    CU_ASSERT(ends_with(ask(generator, TOKENS(-1), AT_MOST(1)), wrong, "from 0 to 16"));
    CU_ASSERT(ends_with(ask(generator, NULL, 1, AT_MOST(1)), wrong, "NULL"));
    CU_ASSERT(ends_with(ask(generator, TOKENS(1), (nnc_generator_request){.temperature = -1}),
                        wrong, "temperature"));
    CU_ASSERT(
        ends_with(ask(generator, TOKENS(1), (nnc_generator_request){.top_p = 2}), wrong, "top_p"));
    CU_ASSERT(ends_with(nnc_generator_run(generator, &AT_MOST(1)), wrong, "struct_size"));
    CU_ASSERT(ends_with(nnc_generator_encode(generator, &NNC_SHAPE(1, 1), "1234", 4),
                        NNC_ERROR_STATE, "no encoder"));
    take_turn(generator, &(sequence){0}, 2, 2);
    nnc_generator_destroy(generator);
}

/* The prompt outgrows the first capacity, and allocations further and further into it fail. */
TEST(a_request_goes_on_after_memory_ran_out) {
    for (size_t kind = 0; kind < KINDS; kind++) {
        ration counts = {.left = -1};
        const char *const settings[] = {"run.threads=1", NULL};
        const nnc_runtime_options options = {sizeof options, .settings = settings,
                                             .allocator = rationed_allocator(&counts)};
        nnc_runtime *runtime = NULL;
        nnc_generator *generator = NULL;
        sequence wanted = {0};
        REQUIRE_OK(nnc_runtime_create(&options, &runtime));
        MUST(nnc_generator_create(runtime, write_kind(kind, 1000).path, NULL, &generator));
        take_turn(generator, &wanted, 5, 1);
        const int32_t *prompt = wanted.tokens + wanted.count;
        wanted.count += 300;
        predict(&wanted, 1, 0);
        counts.left = 0;
        nnc_status status = ask(generator, prompt, 300, AT_MOST(1));
        CU_ASSERT_EQUAL(status, NNC_ERROR_NO_MEMORY);
        for (long left = 1; status == NNC_ERROR_NO_MEMORY; left += 1 + left / 4) {
            counts.left = left;
            status = ask(generator, NULL, 0, AT_MOST(1));
        }
        counts.left = -1;
        MUST(status);
        take_turn(generator, &wanted, 1, 2);
        nnc_generator_destroy(generator);
        nnc_runtime_destroy(runtime);
        CU_ASSERT_EQUAL(counts.live, 0);
    }
}
