/* Sampling, from a model whose probabilities never change. */
#include "exports.h"

#include <math.h>

enum { CHOICES = 6, DRAWS = 2000 };

/* `weights` are in proportion to the tokens' probabilities. */
static nnc_generator *open_fixed(const char *weights, const char *members) {
    write_onnx("fixed", "model.onnx",
               scratch_format("in input_ids:int64:b,s past.0:float32:1; present.0 = Neg past.0;"
                              "weights = Cast %s to=1; row = Log weights;"
                              "logits = Reshape row [1,1,-1]; out logits present.0;",
                              weights));
    write_json("fixed", "config.json", members);
    return open_export(scratch_path("fixed"));
}

/* Each token's count is within four standard deviations of its share of `weights`. */
static bool draws_like(nnc_generator *generator, nnc_generator_request request,
                       const double *weights) {
    nnc_generator_reset(generator);
    request.max_tokens = DRAWS;
    MUST(ask(generator, TOKENS(0), request));
    const int32_t *tokens = nnc_generator_tokens(generator, NULL) + 1;
    double total = 0;
    for (size_t token = 0; token < CHOICES; token++)
        total += weights[token];
    for (int32_t token = 0; token < CHOICES; token++) {
        const double share = weights[token] / total;
        double count = 0;
        for (size_t i = 0; i < DRAWS; i++)
            count += tokens[i] == token;
        if (fabs(count - DRAWS * share) > 4 * sqrt(DRAWS * share * (1 - share))) {
            printf("token %d came %g times, not about %g\n", token, count, DRAWS * share);
            return false;
        }
    }
    return true;
}

#define SAMPLING(...) ((nnc_generator_request){__VA_ARGS__})
#define WEIGHTS(...) NNC_LIST(double, __VA_ARGS__)

TEST(tokens_come_as_often_as_they_should) {
    nnc_generator *model = open_fixed("[2,8,0,5,1,4]", "");
    CU_ASSERT(draws_like(model, SAMPLING(.top_k = 3), WEIGHTS(0, 1, 0, 0, 0, 0)));
    CU_ASSERT(draws_like(model, SAMPLING(.temperature = 1), WEIGHTS(2, 8, 0, 5, 1, 4)));
    CU_ASSERT(draws_like(model, SAMPLING(.temperature = 0.5F), WEIGHTS(4, 64, 0, 25, 1, 16)));
    CU_ASSERT(draws_like(model, SAMPLING(.temperature = 1e-30F), WEIGHTS(0, 1, 0, 0, 0, 0)));
    CU_ASSERT(draws_like(model, SAMPLING(.temperature = 1, .top_k = 3), WEIGHTS(0, 8, 0, 5, 0, 4)));
    CU_ASSERT(
        draws_like(model, SAMPLING(.temperature = 1, .top_k = 99), WEIGHTS(2, 8, 0, 5, 1, 4)));
    CU_ASSERT(
        draws_like(model, SAMPLING(.temperature = 1, .top_p = 0.7F), WEIGHTS(0, 8, 0, 5, 0, 4)));
    /* The share is of what top_k leaves: 13 of 17. */
    CU_ASSERT(draws_like(model, SAMPLING(.temperature = 1, .top_k = 3, .top_p = 0.7F),
                         WEIGHTS(0, 8, 0, 5, 0, 0)));
    nnc_generator_destroy(model);
}

TEST(ties_go_to_the_lower_token_and_suppressed_ones_never_come) {
    nnc_generator *model = open_fixed("[3,9,3,3,1,3]", "'suppress_tokens': [1, 1000]");
    CU_ASSERT(draws_like(model, SAMPLING(0), WEIGHTS(1, 0, 0, 0, 0, 0)));
    CU_ASSERT(draws_like(model, SAMPLING(.temperature = 1, .top_k = 2), WEIGHTS(1, 0, 1, 0, 0, 0)));
    nnc_generator_destroy(model);
}

TEST(a_seed_gives_one_sequence_however_it_is_asked_for) {
    nnc_generator *model = open_fixed("[1,1,1,1,1,1]", "");
    sequence first = {0};
    MUST(ask(model, TOKENS(0), SAMPLING(.max_tokens = 40, .temperature = 1, .seed = 7)));
    extend(&first, nnc_generator_tokens(model, NULL), 41);
    nnc_generator_reset(model);
    MUST(ask(model, TOKENS(0), SAMPLING(.max_tokens = 15, .temperature = 1, .seed = 7)));
    MUST(ask(model, NULL, 0, SAMPLING(.max_tokens = 25, .temperature = 1, .seed = 7)));
    CU_ASSERT(holds(model, &first));
    nnc_generator_reset(model);
    MUST(ask(model, TOKENS(0), SAMPLING(.max_tokens = 40, .temperature = 1, .seed = 8)));
    CU_ASSERT(memcmp(nnc_generator_tokens(model, NULL), first.tokens, 41 * sizeof(int32_t)) != 0);
    nnc_generator_destroy(model);
}

TEST(scores_that_allow_no_choice_are_an_error) {
    nnc_generator *model = open_fixed("[1,-1,1]", "");
    CU_ASSERT(ends_with(ask(model, TOKENS(0), AT_MOST(1)), NNC_ERROR_MODEL, "token 1 is NaN"));
    nnc_generator_destroy(model);
    model = open_fixed("[0,0,0]", "");
    CU_ASSERT(ends_with(ask(model, TOKENS(0), AT_MOST(1)), NNC_ERROR_MODEL, "allows no token"));
    nnc_generator_destroy(model);
}
