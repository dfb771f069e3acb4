/* What convolutions and MatMul share: the GEMM kernels and their epilogue. */
#ifndef OPENCL_COMPILE_GEMM_H
#define OPENCL_COMPILE_GEMM_H

#include "compile/compiler.h"

/* y = activation(sum + bias + residual). A residual that is absent has no memory type. */
typedef struct gemm_output {
    region bias;
    nc4hw4 residual;
    nc4hw4 y;
    activation activation;
} gemm_output;

typedef struct gemm {
    nc4hw4 x;
    region weights;
    conv_params params; /* but for the layout of x and the epilogue */
    gemm_output out;
    int matrices; /* above one: each batch of x has weights of its own */
    bool half_math;
    bool mixes_groups; /* a block of packed weights reads inputs of other groups than its own */
    uint64_t flops;
} gemm;

enum { DEFINES_SIZE = 160 };

/* Up to here, a GEMM has too few rows for tiles. */
enum { FEW_ROWS = 4 };

bool has_half_math(const compiler *c);
window pointwise_window(int size);
epilogue epilogue_of(const gemm_output *out);
/* The three arguments that an epilogue takes. `stand_in` is any tensor that may be read. */
void epilogue_arguments(const gemm_output *out, region stand_in, argument *arguments);

void emit_gemm(compiler *c, gemm p);
void emit_direct(compiler *c, const gemm *p, bool depthwise);
/* Follows Winograd's method over `tiles` tiles. `p` is the convolution as a GEMM would take it. */
void emit_winograd_repair(compiler *c, gemm p, int tiles);

#endif
