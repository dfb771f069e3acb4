/* Specializing a source graph for its input shapes, as far as what is known allows.
 *
 * A stage graph is the working graph of every node that can be given shapes now. The others wait:
 * for a value that decides a shape, for the length of a trimmed output, or for the results of an
 * If, a Loop or a Scan. Once the stage has run, those are known, and make the next stage graph.
 * Most models are one stage that leaves nothing waiting.
 *
 * A tensor that enters or leaves a stage is a boundary value, and is given a slot: a number under
 * which whoever runs the stages keeps its address. A stage's slots follow those of the one before
 * it, as frames do on a stack. */
#ifndef CORE_COMPILE_SPECIALIZE_SPECIALIZE_H
#define CORE_COMPILE_SPECIALIZE_SPECIALIZE_H

#include "compile/specialize/progress.h"
#include "ir/node_list.h"

/* A tensor as a run sees it. While shapes alone are inferred, only constants have data, and shapes
 * may be unknown. */
typedef struct run_value {
    nnc_type type;
    nnc_shape shape;
    const void *data;
} run_value;

/* The values that a stage is given from outside, and the source tensors that they are. */
typedef struct live_ins {
    size_t count;
    const nnc_tensor **tensors;
    run_value *values;
} live_ins;

typedef struct trimmed_result {
    const nnc_tensor *source;
    trim trim;
} trimmed_result;

typedef struct boundary_constant {
    uint32_t slot;
    const void *data;
} boundary_constant;

/* An If, a Loop or a Scan, which the host runs. */
typedef struct control_node {
    const nnc_node *node;
    const nnc_tensor **operands; /* the working tensors that stand for its inputs */
} control_node;

typedef struct stage_graph {
    const compiler *compiler;
    const nnc_graph *body; /* the main graph, or the body that is being run */
    nnc_graph *working;
    progress *progress; /* only while it is being made */
    progress_log log;
    node_list agenda;

    uint32_t first_slot; /* its live-ins take these first, in order */
    uint32_t slot_limit;
    LIST(const nnc_tensor *) exports; /* the working graph's outputs, as they were before passes */
    LIST(boundary_constant) constants;

    /* What the host does once the working graph has run, and what the next stage depends on. */
    LIST(control_node) controls;
    LIST(trimmed_result) trims;
    LIST(const nnc_tensor *) awaited;
    LIST(const nnc_tensor *) awaited_sources; /* the source tensors that those stand for */
    node_list retries; /* nodes of the body that the next stage looks at, whatever it learns */
    size_t waiting;    /* how many nodes of the body are left to later stages */
    const nnc_tensor **outputs; /* if none is: the working tensors for the body's, where known */
} stage_graph;

static inline uint32_t slot_of(const nnc_tensor *tensor) {
    return tensor_state_of(tensor)->slot;
}

/* Finds the source graph's unused nodes, and fails with a list if any other has no rule. It must
 * come before the calls below. */
nnc_status survey_source(compiler *self);

/* Checks a shape that the application gave, and fills in the dimensions that the input fixes. */
nnc_status choose_input_shape(const nnc_tensor *input, const nnc_shape *shape, nnc_shape *chosen);
/* Gives each open dimension the size that another input gives its symbol, else 1. State that grows
 * starts empty, and any state prefers to 1 the size that it was given as an input. */
nnc_status settle_input_shapes(const nnc_graph *source, nnc_pool *scratch, nnc_shape *shapes);

/* Makes the working graph of the whole model, for these input shapes. Returns STATUS_DEFERRED, and
 * no graph, if one stage is not enough. */
nnc_status specialize_whole(const compiler *self, const nnc_shape *input_shapes,
                            nnc_graph **working);
/* The same with the inputs alone: the way into a graph that runs in stages. */
nnc_status specialize_inputs(const compiler *self, const nnc_shape *input_shapes,
                             nnc_graph **working);

/* Makes the stage of `body` that follows `earlier`, which may be NULL and must outlive it. If the
 * body is the same, the tensors that it awaited become constants, with the values that are at their
 * slots' `addresses`. Whatever happens, the caller comes to own stage->working. */
nnc_status specialize_stage(const compiler *self, progress *so_far, const nnc_graph *body,
                            stage_graph *earlier, const void *const *addresses,
                            const live_ins *given, stage_graph *stage);

#endif
