/* One-node graphs that lead to each operator form, written in a small notation. */
#ifndef NNCORE_RUN_VERIFY_SAMPLES_H
#define NNCORE_RUN_VERIFY_SAMPLES_H

#include "support/failure.h"

/* Inputs are separated by spaces. Each is a letter and a shape, such as f1x8x5, or a literal:
 *
 *   f  floats from [-1, 1)      p  floats from [1, 3)      w  constant floats from [-1, 1)
 *   b  bools                    i  int32 from 1 to 7       l  int64 indices, 0 or 1
 *   q  quantized int8           k  constant quantized int8
 *   u  uint8 from 1 to 7        j  constant int8           -  left out
 *   [1,2]  int64 constant       {0.5,2}  float constant    without a comma, either is a scalar
 *
 * Attributes are written as axes=1,2 alpha=0.5 mode=linear. */
typedef struct sample {
    const char *form; /* as a backend lists it */
    const char *inputs;
    const char *attrs;
    const char *op;        /* of the node; NULL if that is `form` */
    uint32_t output_count; /* zero counts as one */
    bool quantized_output;
} sample;

/* The index-th sample for a form, else NULL. A form without samples of its own gets the guesses
 * that suit elementwise operators, of which some will break its rules. */
const sample *sample_for(const char *form, size_t index);
bool sample_is_a_guess(const sample *chosen);

/* A sample's floats may be of another type, which not every operator takes. Integers then run from
 * -7 to 7 without zero, or from 1 to 7 where they must be positive. */
typedef struct variant {
    nnc_type type;
    bool quantized;
    bool coarse; /* floats have only as many digits as every narrow format holds */
} variant;

/* Any failure sticks to the graph, which borrows the variant. */
void sample_build(const sample *chosen, const variant *as, const char *form, nnc_graph *graph);
/* Fills an input of a graph that sample_build() made. */
void sample_fill(const nnc_tensor *input, const variant *as, void *data, uint64_t *seed);

#endif
