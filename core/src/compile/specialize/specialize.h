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

#include "compile/specialize/emission.h"
#include "compile/specialize/progress.h"
#include "ir/node_list.h"
#include "ir/ports.h"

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
    const nnc_tensor *tensor;
    const void *data;
} boundary_constant;

/* An If, a Loop or a Scan, which the host runs. */
typedef struct control_node {
    const nnc_node *node;
    const nnc_tensor **operands; /* the working tensors that stand for its inputs */
} control_node;

/* A source tensor, and the working tensor that stands for it. */
typedef struct counterpart {
    const nnc_tensor *source;
    const nnc_tensor *working;
} counterpart;

/* The next value of a cache that has room to spare along an axis: see appends.h. */
typedef struct spacious_cache {
    const nnc_tensor *next;
    int64_t axis;
} spacious_cache;

/* How a stage was made, for templates (see compile/symbolic/template.h). */
typedef struct transcript {
    /* All that came from outside, but for the source graph's constants. */
    LIST(counterpart) entries;
    LIST(emission) emissions;
    LIST(spacious_cache) caches;
    tensor_list host_reads;      /* the constants that specializing has read for itself */
    tensor_list pass_reads;      /* those that led to a rewrite */
    LIST(counterpart) live_outs; /* what a later stage or the host may ask for */
} transcript;

typedef struct stage_graph {
    const compiler *compiler;
    const nnc_graph *body; /* the main graph, or the body that is being run */
    const struct stage_graph *earlier;
    nnc_graph *working;
    port_list ports;        /* its inputs and outputs, as they were before any rewrite */
    transcript *transcript; /* may be NULL */
    bool is_from_template;
    /* A hash of all but the sizes that it and those before it leave to the next. */
    uint64_t lineage;
    progress *progress; /* only while it is being made */
    progress_log log;
    node_list agenda;

    uint32_t first_slot; /* its live-ins take these first, in order */
    uint32_t slot_limit;
    tensor_list exports; /* the working graph's outputs, as they were before passes */
    LIST(boundary_constant) constants;

    /* What the host does once the working graph has run, and what the next stage depends on. */
    LIST(control_node) controls;
    LIST(trimmed_result) trims;
    tensor_list awaited;
    tensor_list awaited_sources; /* the source tensors that those stand for */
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

typedef enum stage_extent {
    ONE_STAGE,
    WHOLE_MODEL,  /* STATUS_DEFERRED if one stage is not enough */
    INPUTS_ALONE, /* the way into a model that runs in stages */
} stage_extent;

/* Asks for the stage of `body` that follows `earlier`, which may be NULL and must outlive it. If
 * the body is the same, the tensors that it awaited become constants, with the values that are at
 * their slots' `addresses`. */
typedef struct stage_request {
    compiler *compiler;
    stage_extent extent;
    progress *progress;
    const nnc_graph *body;
    const live_ins *given;
    stage_graph *earlier;
    const void *const *addresses;
} stage_request;

/* Requests with one site differ only in what is given, and in the sizes that earlier stages had. */
uint64_t stage_site(const stage_request *request);

/* These come in order. Opening makes a working graph with what is given, which the caller owns
 * whatever happens. Closing is needed even after a failure. */
nnc_status stage_open(const stage_request *request, bool with_transcript, stage_graph *stage);
nnc_status stage_specialize(const stage_request *request, stage_graph *stage);
void stage_settle_lineage(const stage_request *request, stage_graph *stage);
void stage_close(stage_graph *stage);

/* Looks up the tensors for the controls' operands and the body's outputs. */
nnc_status stage_find_results(stage_graph *stage);
uint64_t stage_exported_bytes(const stage_graph *stage);

#endif
