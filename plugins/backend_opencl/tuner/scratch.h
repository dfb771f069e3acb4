/* Memory on which a dispatch is checked or timed: seeded inputs, and an output to compare. */
#ifndef OPENCL_TUNER_SCRATCH_H
#define OPENCL_TUNER_SCRATCH_H

#include "driver/dispatch.h"

typedef struct scratch {
    const dispatch *dispatch;
    cl_command_queue queue; /* with profiling */
    void *memory[MAX_ARGUMENTS];
    void *copies[MAX_ARGUMENTS]; /* on the host */
    void *first_output;          /* NULL until it has been compared */
} scratch;

/* Seeds the host's copies, but for positions, which are zeros. Call scratch_end() even if this
 * fails. */
nnc_status scratch_begin(scratch *s, const dispatch *d);
void scratch_end(scratch *s);
/* Gives the device the inputs' copies, and clears its output. */
nnc_status scratch_upload(const scratch *s);
/* Brings the output's copy up to date. */
nnc_status scratch_download(const scratch *s);
nnc_status scratch_clear_output(const scratch *s);
/* Whether the output is, but for rounding, what it was when this first succeeded. */
nnc_status scratch_compare_output(scratch *s, bool *same);

#endif
