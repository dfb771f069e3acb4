/* The caller's memory for an input or an output. */
#ifndef CORE_EXEC_BINDING_H
#define CORE_EXEC_BINDING_H

#include <nncore/nncore.h>

#include <stdbool.h>

/* Checks that it can hold the tensor. Leaves rows only in a binding that is not dense. */
nnc_status binding_check(const nnc_tensor *tensor, nnc_binding *binding);

/* Whether two checked bindings share a byte. The `size` of each is that of its tensor. */
bool bindings_overlap(const nnc_binding *a, const nnc_binding *b);

/* Copy between the host memory of a checked binding and `size` dense bytes. */
void binding_read(const nnc_binding *binding, void *dense, size_t size);
void binding_write(const nnc_binding *binding, const void *dense, size_t size);

#endif
