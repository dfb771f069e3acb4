/* An instance holds the arenas, inputs, outputs and bindings for one run at a time of a prepared
 * executable. Inputs and outputs go by their positions in the working graph. */
#ifndef CORE_EXEC_INSTANCE_H
#define CORE_EXEC_INSTANCE_H

#include "compile/executable.h"

#include <nncore/report.h>

typedef struct instance instance;
struct arenas;

/* For a stage: bind its inputs before it runs. */
nnc_status instance_create(executable *exe, instance **result);
/* One in memory that others share, which must outlive it. */
nnc_status instance_create_in(const executable *exe, struct arenas *memory, instance **result);
/* Accepts NULL. */
void instance_destroy(instance *self);
/* What it takes, but for arenas and ports. Accepts NULL. */
uint64_t instance_footprint(const instance *self);
/* Follows arenas that have moved. After a failure, the next run tries again. */
nnc_status instance_relocate(instance *self);

/* The instance's own memory for an output. */
const void *instance_output(instance *self, size_t index);
/* Where a run has put an input densely, however it is bound. */
const void *instance_dense_input(const instance *self, size_t index);

/* Makes runs read dense memory of the caller's, aligned to its elements, or for NULL the
 * instance's own again. Only tasks that have a bind() are bound anew, which may allocate. */
nnc_status instance_bind_input(instance *self, size_t index, const void *data);
/* Takes a reference to the caller's own handle for a port, to give to instance_bind(). */
nnc_status instance_import(const instance *self, size_t index, void *native, void **handle);
/* Binds a port to anything that has been checked or imported. The binding holds even after a
 * failure, and the next run tries its tasks again. */
nnc_status instance_bind(instance *self, size_t index, const nnc_binding *binding);

nnc_status instance_run(instance *self);

typedef struct task_observer {
    nnc_observer call;
    void *user;
} task_observer;

/* Makes `observer`, which may be NULL, that of the instances that this thread runs, and returns the
 * one before. */
const task_observer *instance_swap_observer(const task_observer *observer);

#endif
