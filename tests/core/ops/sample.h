/* The nodes of samples.txt, in a form that is easy to damage. */
#ifndef TESTS_OPS_SAMPLE_H
#define TESTS_OPS_SAMPLE_H

#include "support/trial.h"

enum { SAMPLE_INPUTS = 18, SAMPLE_ATTRS = 10, SAMPLE_VALUES = 16, SAMPLE_TEXT = 64 };

typedef struct sample_input {
    nnc_type type; /* unknown if it is left out */
    nnc_shape shape;
    bool constant;
    uint32_t count; /* values repeat to fill the shape; without any, they are random */
    double values[SAMPLE_VALUES];
} sample_input;

typedef struct sample_attr {
    char name[SAMPLE_TEXT];
    int32_t kind;
    uint32_t count;
    double values[SAMPLE_VALUES];
    char strings[SAMPLE_VALUES][SAMPLE_TEXT];
} sample_attr;

typedef struct sample {
    const char *domain;
    char op[SAMPLE_TEXT];
    int32_t version;
    uint32_t output_count;
    uint32_t input_count;
    uint32_t attr_count;
    sample_input inputs[SAMPLE_INPUTS];
    sample_attr attrs[SAMPLE_ATTRS];
} sample;

/* Each operator on each line counts as one. */
size_t sample_count(void);
/* Picks among the line's alternatives. */
sample sample_draw(size_t index, test_random *random);
void sample_print(const sample *s);

/* Makes the sample the trial's whole graph. A failure sticks to that. */
void sample_build(const sample *s, trial *t);
/* Fills the inputs of the finalized graph. */
void sample_feed(const sample *s, trial *t);

#endif
