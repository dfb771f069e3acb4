/* Runs a model at one shape after another, beside the reference backend with no rewrites and no
 * templates. */
#ifndef TESTS_CORE_SYMBOLIC_STREAM_H
#define TESTS_CORE_SYMBOLIC_STREAM_H

#include "support/trial.h"

typedef struct stream_result {
    bool agrees;           /* on every output, and on which shapes the model refuses */
    size_t refused;        /* shapes */
    uint64_t instantiated; /* graphs or stages that came from a template */
} stream_result;

/* The model is text for load_text(), with one input. It is finalized for the first shape, which it
 * must accept. Prints the first difference. */
stream_result run_stream(nnc_runtime *runtime, const char *model, const nnc_shape *shapes,
                         size_t count);

#endif
