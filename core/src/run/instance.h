/* An instance holds the arenas, inputs, outputs and bindings for one run at a time of a prepared
 * executable. Inputs and outputs go by their positions in the working graph. */
#ifndef CORE_RUN_INSTANCE_H
#define CORE_RUN_INSTANCE_H

#include "finalize/executable.h"

#include <nncore/report.h>

#include <stdatomic.h>

typedef struct instance instance;
struct arenas;

nnc_status instance_create(const executable *exe, instance **result);
/* The same in memory that others share, which must outlive it. */
nnc_status instance_create_in(const executable *exe, struct arenas *memory, instance **result);
/* Accepts NULL. */
void instance_destroy(instance *self);
/* Follows arenas that have moved. After a failure, the next run tries again. */
nnc_status instance_relocate(instance *self);

/* Host memory, never NULL, and dense unless it is bound otherwise. */
void *instance_input(instance *self, size_t index);
const void *instance_output(instance *self, size_t index);
/* Where a run has put an input densely, however it is bound. */
const void *instance_dense_input(const instance *self, size_t index);

/* Makes runs read dense memory of the caller's, aligned to its elements, or for NULL the
 * instance's own again. Only tasks that have a bind() are bound anew, which may allocate. */
nnc_status instance_bind_input(instance *self, size_t index, const void *data);
/* The same for any binding that has been checked. Outputs are numbered after the inputs. */
nnc_status instance_bind(instance *self, size_t index, const nnc_binding *binding);

nnc_status instance_run(instance *self);

/* What a context imposes on all the instances that one of its runs reaches. */
typedef struct run_control {
    atomic_bool cancelled;
    nnc_observer observer;
    void *observer_user;
} run_control;

/* Makes `control`, which may be NULL, this thread's, and returns the one before. */
run_control *run_control_swap(run_control *control);

#endif
