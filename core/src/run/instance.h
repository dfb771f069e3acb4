/* An instance holds the arenas, inputs, outputs and bindings for one run at a time of a prepared
 * executable. Inputs and outputs go by their positions in the working graph. */
#ifndef CORE_RUN_INSTANCE_H
#define CORE_RUN_INSTANCE_H

#include "finalize/executable.h"

typedef struct instance instance;

nnc_status instance_create(const executable *exe, instance **result);
/* Accepts NULL. */
void instance_destroy(instance *self);

/* Dense host memory, never NULL. Runs leave inputs as they are. */
void *instance_input(instance *self, size_t index);
const void *instance_output(instance *self, size_t index);

/* Makes runs read or write dense memory of the caller's, aligned to its elements, or for NULL the
 * instance's own again. Only tasks that have a bind() are bound anew, which may allocate. */
nnc_status instance_bind_input(instance *self, size_t index, const void *data);
nnc_status instance_bind_output(instance *self, size_t index, void *data);

/* A task may run other instances: they are cancelled and observed with the context that this
 * thread is running. */
nnc_status instance_run(instance *self);

#endif
