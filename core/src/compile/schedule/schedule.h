/* A schedule is what the backends compile a flow into: tasks in order, over buffers. The steps
 * below build it, in the order in which they are declared. */
#ifndef CORE_COMPILE_SCHEDULE_SCHEDULE_H
#define CORE_COMPILE_SCHEDULE_SCHEDULE_H

#include "compile/flow/flow.h"

#include <nncore/report.h>

/* A memory type. */
typedef struct space {
    const target *device; /* NULL for the host */
    uint32_t type;        /* as in nnc_buffer_spec */
} space;

enum { HOST_SPACE = 0 };

typedef enum buffer_role {
    BUFFER_PLANNED,  /* in an arena */
    BUFFER_INPUT,    /* an input of the graph, in host memory */
    BUFFER_OUTPUT,   /* likewise an output */
    BUFFER_CONSTANT, /* read where the model keeps it */
    BUFFER_WEIGHTS,  /* in the weight store */
} buffer_role;

/* Where bytes are: at an address, or at an offset in a device's handle. */
typedef struct location {
    void *base;
    uint64_t offset;
} location;

typedef struct buffer {
    const char *name;
    buffer_role role;
    uint32_t flags; /* NNC_BUFFER_* */
    uint32_t space;
    uint64_t size;
    uint64_t extent[3];
    bool pinned;   /* the caller's memory may replace it, so it lies in no other buffer */
    bool unshared; /* reuse is off for it */
    bool mapped;   /* it is a device's, and host tasks use it */

    nnc_buffer parent;     /* of a sub-tensor; always a root once the problem is stated */
    uint64_t offset;       /* in the parent */
    nnc_buffer source;     /* of a device's copy of a tensor, until a task fills it */
    nnc_buffer appends_to; /* of an output: an input that it extends, and may share bytes with */

    nnc_weights_spec weights;
    const target *packer;
    location fixed; /* of constants, and of weights once they are packed */

    /* Of a root, which stands for its sub-tensors too. */
    uint32_t use_count;
    uint32_t first;
    uint32_t last;
    bool crosses_lanes;
    uint32_t *users;     /* the task of each use, in order */
    uint32_t plan_index; /* if it is planned and used */
} buffer;

typedef enum task_kind {
    TASK_COMPUTE,
    TASK_ZERO,     /* clears the arenas of one space's zeroed buffers, which are its uses */
    TASK_UPLOAD,   /* from its first use to its second */
    TASK_DOWNLOAD, /* likewise */
    TASK_MAP,      /* lets host tasks reach its one use */
    TASK_UNMAP,
} task_kind;

typedef struct task {
    nnc_task_spec spec;
    nnc_task_report report;
    task_kind kind;
    const target *target; /* whose host table it gets; NULL for the core's own */
    const target *device; /* whose queue it needs; NULL if it computes on the calling thread */
    uint32_t lane;
    bool uses_mapped;
    bool signals;         /* a task of another lane waits for it */
    LIST(uint32_t) waits; /* the tasks whose fences hold it back */
} task;

/* Where tasks run in order: a device's queue, or for the first lane the calling thread. */
typedef struct lane {
    const target *device;
    uint32_t stream;
} lane;

/* An input or an output of the graph. */
typedef struct port {
    nnc_buffer host;
    nnc_buffer device; /* its pinned copy on a device, or zero */
} port;

typedef struct schedule {
    nnc_pool *pool;
    const nnc_graph *graph;
    int32_t thrift;
    bool reuse;
    LIST(space) spaces;
    LIST(buffer) buffers; /* by nnc_buffer; the first is unused */
    LIST(task) tasks;
    LIST(lane) lanes;
    port *ports; /* the inputs, then the outputs */
    size_t port_count;
    bool has_streams;
    LIST(nnc_plan_dependency) dependencies;
    LIST(nnc_buffer) weights; /* those in use, each key once, in the order of their first tasks */
    nnc_plan_problem problem; /* its memory types are the spaces */
    nnc_plan plan;
} schedule;

/* Has each partition compiled. `result` lives in `pool` and does not point into the flow. */
nnc_status schedule_compile(const flow *nodes, int32_t thrift, nnc_pool *pool, schedule *result);
/* Adds the tasks that clear zeroed buffers, and those that map and unmap at borders. */
nnc_status schedule_add_borders(schedule *s);
/* Deals the tasks to lanes, with up to `streams` for each device, and orders the lanes. */
nnc_status schedule_assign_lanes(schedule *s, uint64_t streams);
/* Also lists the weights, and checks that backends read only what was written. */
nnc_status schedule_find_lifetimes(schedule *s);
/* Puts outputs in the bytes of dying inputs, where their tasks allow it and it pays. */
nnc_status schedule_overwrite_inputs(schedule *s);
/* Settles each buffer's root and users, and fills in the problem. */
nnc_status schedule_state_problem(schedule *s);

/* ---- For those steps ---- */

static inline buffer *buffer_at(const schedule *s, nnc_buffer id) {
    return &s->buffers.items[id];
}

static inline const target *buffer_device(const schedule *s, const buffer *b) {
    return s->spaces.items[b->space].device;
}

/* What makes two buffers of weights the same. A model can be made so that keys collide; the other
 * fields keep tasks within their bytes even then. */
typedef struct weight_id {
    uint64_t key;
    uint64_t size;
    uint64_t type;
    uint64_t packer;
} weight_id;

static inline weight_id weight_id_of(const schedule *s, const buffer *b) {
    return (weight_id){b->weights.key, b->size, s->spaces.items[b->space].type,
                       (uintptr_t)b->packer};
}

/* For sorting and searching structs that start with a weight_id. */
static inline int weight_id_compare(const void *a, const void *b) {
    return memcmp(a, b, sizeof(weight_id));
}

static inline bool spaces_alike(const space *a, const space *b) {
    return a->device == b->device && a->type == b->type;
}

/* Of a device's space. */
static inline const nnc_memory_type *space_memory(const space *where) {
    return where->device->info.device->memory_types[where->type - 1];
}

static inline bool space_is_of_bytes(const space *where) {
    return !where->device || space_memory(where)->size_kind == NNC_SIZE_BYTES;
}

/* The buffer that holds this one's bytes. Afterwards its `offset` counts from that root. */
nnc_buffer schedule_root(const schedule *s, nnc_buffer id);

/* The same, once the problem is stated. */
static inline nnc_buffer settled_root(const schedule *s, nnc_buffer id) {
    return buffer_at(s, id)->parent ? buffer_at(s, id)->parent : id;
}

/* Appends a copy of `b`, after checking its size. */
nnc_status schedule_add_buffer(schedule *s, const buffer *b, nnc_buffer *id);
/* Appends a task of the core's own, with a copy of `uses`. */
nnc_status schedule_add_own_task(schedule *s, task_kind kind, const target *device,
                                 const nnc_use *uses, uint32_t use_count);
/* Appends the task that copies one buffer to another, wherever they are. */
nnc_status schedule_add_copy(schedule *s, nnc_buffer from, nnc_buffer to);

#endif
