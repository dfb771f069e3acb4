/* Seeded quantized tensors and nodes, for trials. */
#ifndef TESTS_SUPPORT_QUANTIZED_H
#define TESTS_SUPPORT_QUANTIZED_H

#include "support/trial.h"

typedef struct test_encoding {
    nnc_type type;
    float scale;
    int32_t zero_point;
} test_encoding;

/* int8 or uint8, with a scale near the one given and any zero point. */
test_encoding trial_encoding(trial *t, float scale);

/* Runs fill it from the type's whole range. */
const nnc_tensor *trial_quantized_input(trial *t, nnc_shape shape, test_encoding e);
/* Of scales near 1/128: one, or one along `axis` unless that is negative. Some have zero points,
 * and some hold nothing but the type's two extremes. */
const nnc_tensor *trial_quantized_weights(trial *t, nnc_shape shape, int64_t axis);
/* x, stored in an encoding. */
const nnc_tensor *trial_quantize(trial *t, const nnc_tensor *x, test_encoding e);

#endif
