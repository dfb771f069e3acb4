/* A kernel computes one canonical node, which the core has checked: all but its index values. It
 * is not called if every output is empty. */
#ifndef REFERENCE_KERNEL_H
#define REFERENCE_KERNEL_H

#include "elements.h"

#include "common/cancel.h"
#include "common/strides.h"

#include <nncore/backend.h>

typedef struct kernel_call {
    const nnc_host *host;
    const nnc_node *node;
    const void *const *inputs; /* NULL where the node's are */
    void *const *outputs;
    void *scratch;
    uint64_t serial; /* how often this task has run before */
} kernel_call;

typedef struct kernel {
    const char *op;
    nnc_status (*run)(const kernel_call *call);
    size_t (*scratch_size)(const nnc_node *node); /* optional */
} kernel;

/* Each family is an array that ends with a NULL `op`, and is listed in backend.c. */
extern const kernel elementwise_kernels[], layout_kernels[], indexing_kernels[], product_kernels[],
    pool_kernels[], reduction_kernels[], sampling_kernels[], generator_kernels[],
    encoding_kernels[], search_kernels[], recurrent_kernels[], fourier_kernels[],
    determinant_kernels[], attention_kernels[], linear_attention_kernels[], block_kernels[];

/* The kernel for plain tensors; NULL if there is none. */
const kernel *find_kernel(const char *op);
const kernel *find_quantized_kernel(const char *op);

view input(const kernel_call *call, uint32_t index);

static inline view output(const kernel_call *call, uint32_t index) {
    const nnc_tensor *y = call->node->outputs[index];
    return (view){y->type, &y->shape, call->outputs[index]};
}

static inline int64_t int_attr(const kernel_call *call, const char *name) {
    return nnc_attr_int(call->node, name, 0);
}

static inline double real_attr(const kernel_call *call, const char *name) {
    return nnc_attr_float(call->node, name, 0);
}

static inline bool attr_is(const kernel_call *call, const char *name, const char *choice) {
    return strcmp(nnc_attr_string(call->node, name, ""), choice) == 0;
}

/* False once the run is cancelled. A kernel then stops, whatever state its outputs are in. */
static inline bool goes_on(const kernel_call *call) {
    return !is_cancelled(call->host);
}

/* The same for a loop whose rounds are too short to ask in each. */
static inline bool goes_on_at(const kernel_call *call, int64_t round) {
    return round % 1024 != 0 || goes_on(call);
}

/* A loop nest over the first output, with the strides at which the first `count` inputs broadcast
 * to it. */
loop_nest broadcast_inputs(const kernel_call *call, int count);

/* Counts a negative index from the end, and fails unless it then is below `size`. */
nnc_status check_index(const kernel_call *call, int64_t size, int64_t *index);

#endif
