/* The calls through which backends compile, as nnc_host.program, and the state behind them. */
#ifndef CORE_COMPILE_SCHEDULE_PROGRAM_H
#define CORE_COMPILE_SCHEDULE_PROGRAM_H

#include "compile/schedule/schedule.h"

/* The buffers of one tensor: that which its producer writes, and copies for other spaces. */
typedef struct tensor_copy {
    nnc_buffer buffer;
    uint32_t space;
    struct tensor_copy *next;
} tensor_copy;

struct nnc_program {
    schedule *schedule;
    const flow *flow;
    const target *target;
    uint32_t space;       /* of the target's tensors */
    tensor_copy **copies; /* by tensor index; a variable's first is its home */
};

extern const nnc_program_api program_api;

/* Says which backend makes the calls from now on. */
nnc_status program_set_target(nnc_program *program, const target *owner);
/* As nnc_program_api.tensor_buffer. */
nnc_status program_tensor_buffer(nnc_program *program, const nnc_tensor *tensor, nnc_buffer *id);
/* Adds `b`, with the tensor's name and size, as the last of that tensor's copies. */
nnc_status program_add_tensor_copy(nnc_program *program, const nnc_tensor *tensor, buffer b,
                                   nnc_buffer *id);

#endif
