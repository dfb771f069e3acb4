/* What convolutions and matrix products share: the GEMM kernels and their epilogue. */
#ifndef OPENCL_COMPILE_PRODUCT_H
#define OPENCL_COMPILE_PRODUCT_H

#include "compile/compiler.h"

/* y = activation(sum + bias + residual). A residual that is absent has no memory type. */
typedef struct product_output {
    region bias;
    quads residual;
    quads y;
    activation activation;
} product_output;

typedef struct product {
    quads x;
    region weights;
    conv_params params; /* but for the layout of x and the epilogue */
    product_output out;
    int matrices; /* above one: each batch of x has weights of its own */
    bool half_math;
    uint64_t flops;
} product;

enum { DEFINES_SIZE = 160 };

bool has_half_math(const compiler *c);
window pointwise_window(int size);
epilogue epilogue_of(const product_output *out);
/* The three arguments that an epilogue takes. `stand_in` is any tensor that may be read. */
void epilogue_arguments(const product_output *out, region stand_in, argument *arguments);

void emit_gemm(compiler *c, product p);
void emit_direct(compiler *c, const product *p, bool depthwise);

#endif
