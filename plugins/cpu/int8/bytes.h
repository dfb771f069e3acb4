/* What the rules that serve both floats and bytes need for the latter. */
#ifndef CPU_INT8_BYTES_H
#define CPU_INT8_BYTES_H

#include "cpu/compile/compiler.h"

/* Absorbs the Clips that follow a quantized tensor, and returns the last output. For any other
 * tensor it returns that. */
const nnc_tensor *absorb_clips(compiler *c, const nnc_tensor *tensor, byte_range *range);

/* Why a convolution of bytes cannot run here, or NULL. */
const char *byte_convolution_refusal(const nnc_node *node);

typedef struct conv_layer conv_layer;

/* Absorbs what follows a layer's quantized result: Clips, and then a table, a change of encoding
 * such as a Concat needs, or if `adds` a residual Add. For any other result it changes nothing. */
void absorb_byte_epilogue(compiler *c, bool adds, epilogue *e, conv_layer *layer);

void add_byte_convolution(compiler *c, const conv_layer *given);

#endif
