/* Constants, rearranged for the kernels. Quantized ones become their real values. */
#ifndef OPENCL_COMPILE_WEIGHTS_H
#define OPENCL_COMPILE_WEIGHTS_H

#include "compile/compiler.h"

/* How to find the weights of a convolution or a GEMM in their tensor. */
typedef struct filter {
    const nnc_tensor *tensor;
    struct filter_shape {
        int64_t groups, outputs, inputs; /* the last two within one group */
        int64_t taps_down, taps_across;
        int64_t first, group_step, output_step, input_step, down_step, across_step; /* elements */
    } shape;
} filter;

/* Each of these sets the members of `p` that say how its weights are read. */
region gemm_weights(compiler *c, const filter *f, conv_params *p);
region winograd_weights(compiler *c, const filter *f, conv_params *p);
region depthwise_weights(compiler *c, const filter *f);

/* Floats, with zeros after the last up to a whole slice. `bias` may be NULL. */
region bias_weights(compiler *c, const nnc_tensor *bias, int channels);
region nc4hw4_weights(compiler *c, const nnc_tensor *tensor, nchw_shape shape);
region dequantized_weights(compiler *c, const nnc_tensor *tensor);

/* Weights of any other kind. `data` is copied; `spec` need hold only the size, key and callback. */
region add_weights(compiler *c, nnc_weights_spec spec, const void *data, size_t data_size);

#endif
