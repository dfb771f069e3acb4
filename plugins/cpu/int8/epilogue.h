/* What a layer does to its rounded bytes while they are in L1: one map, with the results that it
 * would give as a step of its own. */
#ifndef CPU_INT8_EPILOGUE_H
#define CPU_INT8_EPILOGUE_H

#include "cpu/kernels.h"

typedef struct byte_epilogue {
    bool exists;
    byte_map op; /* MAP_ADD, of an addend or of nothing, or MAP_LOOKUP */
    map_encoding encoding;
} byte_epilogue;

/* The job's second input is the addend or the table, or NULL. */
static inline void finish_bytes(const cpu_kernels *kernels, const byte_epilogue *then,
                                byte_map_job job) {
    if (!then->exists)
        return;
    if (!job.in[1]) {
        job.in[1] = job.in[0];
        job.in_strides[1] = job.in_strides[0];
    }
    if (job.out_stride == job.count && job.in_strides[0] == job.count &&
        (job.in_strides[1] == job.count || then->op == MAP_LOOKUP)) {
        job.count *= job.rows;
        job.rows = 1;
    }
    job.encoding = &then->encoding;
    kernels->int8.map[then->op](&job);
}

/* For each element. */
static inline double byte_map_cycles(const cpu_kernels *kernels) {
    return 6.4 / (double)kernels->int8.block;
}

static inline double byte_epilogue_cycles(const cpu_kernels *kernels, const byte_epilogue *then) {
    return then->exists ? byte_map_cycles(kernels) : 0;
}

#endif
