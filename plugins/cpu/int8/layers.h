/* What the steps on 8-bit tensors share. */
#ifndef CPU_INT8_LAYERS_H
#define CPU_INT8_LAYERS_H

#include "cpu/int8/bytes.h"
#include "cpu/ops/conv.h"

/* The operands of a depthwise convolution or a pool. */
enum { BYTES_OUT, BYTES_IN, BYTES_WEIGHTS };

/* ---- encodings.c ---- */

/* Whether it is quantized to 8 bits, with one scale for all of it. */
bool has_one_scale(const nnc_tensor *x);
/* As absorb_clips(), for results that are already held to `stored`. */
const nnc_tensor *absorb_clips_after(compiler *c, const nnc_tensor *tensor, stored_range stored,
                                     byte_range *range);
/* Fills in what a map needs to know of one input. */
void describe_input(map_encoding *e, int index, const nnc_tensor *x);
/* Refusals, by the first input. */
const char *unless_bytes(const nnc_node *node);
const char *unless_quantized(const nnc_node *node);

/* ---- gemm/byte_types.c ---- */

void add_byte_product(compiler *c, const conv_layer *layer);

/* ---- depthwise.c ---- */

bool suits_byte_depthwise(const conv_layer *layer);
void add_byte_depthwise(compiler *c, const conv_layer *layer);

/* ---- pack.c ---- */

/* All that decides a packed filter, besides its elements and their own scales and zero points. */
typedef struct byte_filter {
    filter_shape shape;
    int64_t run_count, run_steps; /* of a product */
    int64_t input_zero_point;     /* as the kernel sees it */
    float input_scale;
    float output_scale; /* zero for wide results */
} byte_filter;

/* The filter of the node being lowered, but for its runs and its input's zero point. */
byte_filter byte_filter_of(const compiler *c, const conv_layer *layer);
/* With those, for a product. */
byte_filter product_filter_of(const compiler *c, const conv_layer *layer);
bool has_large_factors(const byte_filter *f, const nnc_tensor *weights);
/* Whether a zero point is other than the middle of the type's range. */
bool has_offset_weights(const nnc_tensor *weights);

/* A packed product starts with the steps of ones, if it needs them; each group's panels follow. */
typedef struct panel_layout {
    int64_t ones_bytes, column_bytes, group_bytes, bytes;
} panel_layout;

panel_layout panel_layout_of(const product_kernels *kernels, const byte_filter *f,
                             const nnc_tensor *weights);
/* `bias` is NULL, or has the type that the result asks for. */
void pack_panels(const product_kernels *kernels, const byte_filter *f, const nnc_tensor *weights,
                 const uint8_t *elements, const char *bias, uint8_t *packed);
view add_packed_panels(compiler *c, const conv_layer *layer, const byte_filter *f);
const depthwise_kernels *depthwise_kernels_for(const cpu_kernels *kernels,
                                               const nnc_tensor *weights);
view add_packed_blocks(compiler *c, const conv_layer *layer, const byte_filter *f);

#endif
