/* Reading a planning problem that lists its memory types. */
#ifndef NNCORE_RUN_PLAN_BUFFERS_H
#define NNCORE_RUN_PLAN_BUFFERS_H

#include <nncore/planner.h>

static inline const nnc_plan_buffer *buffer_of(const nnc_plan_problem *problem, size_t index) {
    return NNC_STRIDED(nnc_plan_buffer, problem->buffers, problem->buffer_stride, index);
}

static inline const nnc_plan_memory *memory_of(const nnc_plan_problem *problem, size_t index) {
    return NNC_STRIDED(nnc_plan_memory, problem->memories, problem->memory_stride, index);
}

static inline uint64_t buffer_bytes(const nnc_plan_problem *problem,
                                    const nnc_plan_buffer *buffer) {
    const nnc_plan_memory *memory = memory_of(problem, buffer->memory_type);
    uint64_t bytes = memory->size_kind == NNC_SIZE_BYTES ? buffer->size : memory->texel_size;
    for (int32_t axis = 0; axis < memory->size_kind; axis++)
        bytes *= buffer->extent[axis];
    return bytes;
}

#endif
