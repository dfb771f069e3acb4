/* Choosing a token from the model's scores. */
#ifndef GENERATE_SAMPLER_H
#define GENERATE_SAMPLER_H

#include "folder.h"

typedef struct candidate {
    float logit;
    int32_t token;
} candidate;

/* Starts as zeros. */
typedef struct sampler {
    candidate *candidates;
    size_t count;
    size_t capacity;
} sampler;

void sampler_release(sampler *self);

/* Makes every token a candidate, and fails if any score is NaN. */
nnc_status sampler_begin(sampler *self, const float *logits, size_t count);
/* Both ignore tokens that the model does not have. */
void sampler_exclude(sampler *self, const token_list *tokens);
void sampler_restrict(sampler *self, const float *logits, const token_list *tokens);

/* Uses the candidates up. The draw depends on the seed and the token's position alone, so a
 * sequence is the same however it is divided among requests. Of equal scores, the lower token
 * ranks first. */
nnc_status sampler_choose(sampler *self, const nnc_generator_request *request, uint64_t position,
                          int32_t *token);

#endif
