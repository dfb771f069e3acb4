/* A trace is what one specialization made, split in two: the numbers that could follow the inputs'
 * sizes, and a hash of all else, its form. Traces of one form have their numbers in the same
 * places. */
#ifndef CORE_COMPILE_SYMBOLIC_TRACE_H
#define CORE_COMPILE_SYMBOLIC_TRACE_H

#include "compile/specialize/specialize.h"
#include "ir/folding.h"
#include "ir/shape_values.h"

/* ---- The numbers of a tensor or an attribute ---- */

/* Its dimensions, and then the bits of each element if it is a shape value. */
size_t tensor_number_count(const nnc_tensor *tensor);
int64_t tensor_number(const nnc_tensor *tensor, size_t index);
/* Sizes of zero and one are part of it, since rules treat them apart. */
uint64_t tensor_form(const nnc_tensor *tensor);

/* Zero unless it is of integers or floats. */
size_t attr_element_size(const nnc_attr *attr);

/* Stores the bits of an element of `size` bytes. */
void store_number(void *elements, size_t size, size_t index, int64_t number);

/* ---- Traces ---- */

typedef struct traced_tensor {
    const nnc_tensor *tensor;
    uint64_t identity;
    uint64_t form_so_far; /* to tell where two traces part */
    uint32_t first_number;
} traced_tensor;

typedef struct traced_node {
    const nnc_node *node;
    uint32_t first_number; /* of its attributes */
} traced_node;

/* Its pointers are good as long as the working graph; the rest outlives that. */
typedef struct trace {
    nnc_pool *pool;
    nnc_status status; /* the first failure sticks */
    uint64_t form;
    LIST(int64_t) numbers;
    LIST(traced_tensor) tensors;
    LIST(traced_node) nodes; /* in topological order */
    uint32_t *ordinals;      /* in `tensors` and from one, by tensor index */
} trace;

/* Of a stage that has a transcript, after the passes. It is NNC_ERROR_UNSUPPORTED for one that no
 * template could stand for. The result has a pool of its own. */
nnc_status trace_stage(const stage_graph *stage, trace **result);

/* Adds a node's form and numbers, with those of all its tensors, and lists nothing. */
void trace_lone_node(trace *self, const nnc_node *node);

static inline size_t trace_ordinal(const trace *self, const nnc_tensor *tensor) {
    return self->ordinals[tensor->index] - 1;
}

#endif
