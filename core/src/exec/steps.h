/* The insides of an instance, for the files that bind and run it. */
#ifndef CORE_EXEC_STEPS_H
#define CORE_EXEC_STEPS_H

#include "exec/arenas.h"
#include "exec/instance.h"

/* A task, ready to call. For the core's own, call.data is the task and call.state the instance. */
typedef struct step {
    nnc_status (*run)(const nnc_call *call);
    nnc_call call;
    bool bound;
    void *fence; /* during a run, once it has signalled */
} step;

/* Where a root is. */
typedef struct site {
    location at;
    char *mapping; /* of a device's: where the host last saw it */
    bool open;     /* it is mapped now */
    bool replaced; /* a handle from outside the plan stands for this buffer of a port */
} site;

struct instance {
    const schedule *schedule;
    step *steps;
    bool plain; /* no port needs copying, and no device is involved */
    bool stale; /* some step is not bound as the sites say */
    nnc_pool *pool;
    arenas *memory;
    bool owns_memory;
    void **bases;          /* of the plan's arenas */
    site *sites;           /* by buffer */
    nnc_binding *bindings; /* by port; `native` is the imported handle, and dense has no rows */
    size_t copied_ports;   /* those with rows or a handle */
    void **queues;         /* by lane */
    size_t open_lanes;     /* those before this one have their queues */
};

/* Where a buffer's bytes are, in its own space. */
static inline location locate(const instance *self, nnc_buffer id) {
    const buffer *b = buffer_at(self->schedule, id);
    const site *root = &self->sites[settled_root(self->schedule, id)];
    return (location){root->at.base, root->at.offset + b->offset};
}

/* Brings a step's addresses up to date, binding it again if they moved. */
nnc_status step_refresh(instance *self, size_t index);

/* ---- transfers.c ---- */

/* The run() of one of the core's own tasks. */
nnc_status transfer_run(const nnc_call *call);
nnc_status transfer_map(instance *self, nnc_buffer root, uint32_t access, uint32_t lane_index);
nnc_status transfer_unmap(instance *self, nnc_buffer root, uint32_t lane_index);
/* The device that a port's handle belongs to, as a lane; zero if the schedule has none. */
uint32_t transfer_port_lane(const schedule *s, size_t index);
/* Copy between the callers' rows or handles and the ports, before and after the tasks. */
nnc_status transfer_inputs(instance *self);
nnc_status transfer_outputs(instance *self);
/* Waits for every queue and frees the fences. After a failure, unmaps what is left mapped. Returns
 * `status`, with its message, if that is a failure. */
nnc_status transfer_settle(instance *self, nnc_status status);

#endif
