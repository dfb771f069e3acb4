/* Memory on which the tuner runs a dispatch: seeded inputs, and an output to compare. */
#ifndef OPENCL_TUNER_SCRATCH_H
#define OPENCL_TUNER_SCRATCH_H

#include "driver/dispatch.h"

typedef struct scratch {
    const dispatch *dispatch;
    cl_command_queue queue; /* with profiling */
    void *memory[MAX_ARGUMENTS];
    void *first_output, *latest_output; /* copies on the host */
    bool has_first;
} scratch;

/* Call scratch_end() even if this fails. */
nnc_status scratch_begin(scratch *s, const dispatch *d);
void scratch_end(scratch *s);
nnc_status scratch_clear_output(const scratch *s);
/* Whether the output is, but for rounding, what it was when this first succeeded. */
nnc_status scratch_compare_output(scratch *s, bool *same);

#endif
