/* What finalizing makes of a graph: where each node runs, the tasks, and the memory. */
#ifndef NNCORE_REPORT_H
#define NNCORE_REPORT_H

#include <nncore/planner.h>

NNC_BEGIN_DECLS

/* A node as the model or the application gave it. */
typedef struct nnc_node_report {
    uint32_t struct_size;
    const nnc_node *node;
    const char *target; /* if fused or aliased, its partition's; NULL if folded or unused */
    const char *reason; /* for that target, or for having none */
} nnc_node_report;

typedef struct nnc_target_report {
    uint32_t struct_size;
    const char *target;
    uint64_t node_count; /* of the node reports that name it */
} nnc_target_report;

typedef struct nnc_task_report {
    uint32_t struct_size;
    uint32_t index; /* in running order, and the time of the plan's lifetimes */
    uint32_t stream;
    const char *name; /* of a node, or for a transfer of a tensor */
    const char *op;   /* "" for the core's own tasks */
    const char *target;
    const char *kernel; /* how it computes, such as "winograd_f43" or "upload" */
    uint64_t flops;     /* of the direct method; zero if not counted */
    /* Since ABI 1.1. The flops, and one more for every four bytes of the buffers that it uses. */
    uint64_t work;
} nnc_task_report;

typedef struct nnc_report {
    uint32_t struct_size;
    int32_t partial; /* shapes that only a run can tell will need more memory */
    int32_t thrift;  /* the NNC_THRIFT level that graph.optimize and memory.budget led to */
    uint32_t node_count;
    uint32_t target_count;
    uint32_t task_count;
    const nnc_node_report *const *nodes;
    const nnc_target_report *const *targets;
    const nnc_task_report *const *tasks;
    const nnc_tensor *const *inputs; /* as many as the graph has, with their finalized shapes */
    const nnc_tensor *const *outputs;

    /* For each context. */
    uint64_t arena_bytes;       /* all arenas, workspaces included */
    uint64_t lower_bound_bytes; /* the most that is live at once */
    uint64_t naive_bytes;       /* with no reuse */
    uint64_t workspace_bytes;   /* the most scratch of one task; part of the arenas */
    uint64_t input_bytes;
    uint64_t output_bytes;
    /* For all contexts together: packed weights, and constants that are read in place. */
    uint64_t weight_bytes;

    uint64_t host_arena_bytes; /* what nnc_graph_set_arena() needs */
    double plan_ms;            /* zero for a plan from the cache */
    const char *planner;       /* the strategy whose plan this is */
    const nnc_plan_problem *problem;
    const nnc_plan *plan;

    /* Since ABI 1.1. */
    uint64_t constant_bytes; /* constants that the graph keeps besides its weights */
    uint64_t folding_bytes;  /* the most that folding holds at once, before a context is made */
    /* Of the graphs or stages that were compiled after the first profile, by any context: how many
     * went through the rules and passes, and how many came from a template (docs/shapes.md). */
    uint64_t specialized_count;
    uint64_t instantiated_count;
    const char *template_obstacle; /* what last kept a template from being made, or "" */
} nnc_report;

/* Describes a graph by its profile with the largest arenas. One that is not finalized is compiled
 * and planned for the report alone, with nothing packed and no arena allocated. The report stays
 * valid if the graph is invalidated or destroyed. */
NNC_API nnc_status nnc_report_create(nnc_graph *graph, const nnc_report **report);
NNC_API void nnc_report_destroy(const nnc_report *report);

/* Called on the running thread after each task, with times of CLOCK_MONOTONIC. */
typedef void (*nnc_observer)(void *user, const nnc_task_report *task, uint64_t start_ns,
                             uint64_t end_ns);

/* Times the tasks of later runs, or for NULL stops. Observed runs wait for a device after each of
 * its tasks. */
NNC_API void nnc_context_observe(nnc_context *context, nnc_observer observer, void *user);

NNC_END_DECLS
#endif
