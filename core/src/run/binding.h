/* The caller's memory for an input or an output. */
#ifndef CORE_RUN_BINDING_H
#define CORE_RUN_BINDING_H

#include <nncore/nncore.h>

/* Checks that it can hold the tensor. Leaves rows only in a binding that is not dense. */
nnc_status binding_check(const nnc_tensor *tensor, nnc_binding *binding);

/* Copy between the host memory of a checked binding and `size` dense bytes. */
void binding_read(const nnc_binding *binding, void *dense, size_t size);
void binding_write(const nnc_binding *binding, const void *dense, size_t size);

#endif
