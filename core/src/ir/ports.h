/* A graph's inputs and outputs, as applications see them. */
#ifndef CORE_IR_PORTS_H
#define CORE_IR_PORTS_H

#include "ir/graph.h"

typedef struct port_list {
    size_t input_count;
    size_t output_count;
    const nnc_tensor *const *inputs;
    nnc_tensor *outputs; /* copies, under the outputs' own names */
} port_list;

/* Lists the inputs of one graph and the outputs of another, or the same. */
nnc_status ports_describe(nnc_pool *pool, const nnc_graph *with_inputs,
                          const nnc_graph *with_outputs, port_list *ports);

/* Outputs are numbered after the inputs. */
static inline size_t port_count(const port_list *ports) {
    return ports->input_count + ports->output_count;
}

/* Whether it is one of the last `state_count` inputs or outputs. */
static inline bool port_is_state(const port_list *ports, size_t state_count, size_t index) {
    return index + state_count >=
           (index < ports->input_count ? ports->input_count : port_count(ports));
}

static inline const nnc_tensor *port_at(const port_list *ports, size_t index) {
    return index < ports->input_count ? ports->inputs[index]
                                      : &ports->outputs[index - ports->input_count];
}

#endif
