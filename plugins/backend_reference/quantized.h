/* What the kernels for quantized tensors share. */
#ifndef REFERENCE_QUANTIZED_H
#define REFERENCE_QUANTIZED_H

#include "kernel.h"

#include "common/quantization.h"

/* An element of an 8-bit input that has one scale, less its zero point. */
int32_t centred(const kernel_call *call, uint32_t index, int64_t at);
/* Rounds a sum, which wraps at 32 bits, into an element of the 8-bit output. */
void store_sum(const kernel_call *call, int64_t at, int64_t sum, float factor);
/* Which of the tensor's scales an element has. */
int64_t channel_at(const nnc_tensor *x, int64_t at);

nnc_status integer_product(const kernel_call *call);
size_t product_scratch(const nnc_node *node);

#endif
