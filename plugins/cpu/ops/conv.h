/* A convolution, however the graph spelt it: Conv, one phase of a ConvTranspose, or a MatMul with
 * constant weights. */
#ifndef CPU_OPS_CONV_H
#define CPU_OPS_CONV_H

#include "common/window.h"
#include "cpu/compile/compiler.h"
#include "cpu/int8/epilogue.h"

enum { MOST_FILTER_TAPS = 4096 };

/* Where a filter's elements are in its constant. Part of the key of packed weights. */
typedef struct filter_shape {
    int64_t groups, outputs, inputs; /* channels of one group */
    int64_t height, width;
    int64_t offset, group_stride, output_stride, input_stride, y_stride, x_stride;
    /* If above one, each group stands for this many of the model's, with zeros between them. */
    int64_t merged;
} filter_shape;

/* Taps are counted row by row. */
static inline int64_t filter_tap_offset(const filter_shape *f, int64_t tap) {
    return tap / f->width * f->y_stride + tap % f->width * f->x_stride;
}

/* A first layer, typically: with so few channels, a GEMM takes a row of taps as one run. */
static inline bool filter_is_narrow(const filter_shape *f) {
    return f->groups == 1 && f->inputs < 8 && f->width > 1;
}

typedef struct conv_layer {
    view out, in, addend; /* images; the addend may be left out. Only `in` may be in any layout */
    window_axis y, x;
    const nnc_tensor *weights, *bias;
    view factor; /* [image, input, output]: 8-bit weights that the graph computes, if any */
    filter_shape filter;
    activation then;
    /* Of a quantized result. */
    byte_range range;
    byte_epilogue bytes_then;
    view table; /* for that; may be left out */
} conv_layer;

/* The bias may be NULL. */
static inline bool are_constant(const nnc_tensor *weights, const nnc_tensor *bias) {
    return nnc_tensor_is_constant(weights) && (!bias || nnc_tensor_is_constant(bias));
}

/* A convolution step's operands. */
enum { CONV_OUT, CONV_IN, CONV_ADDEND, CONV_WEIGHTS, CONV_OPERANDS };

/* Chooses the method, by the node's `convolution` hint or else by cost: conv_method.c. */
void add_convolution(compiler *c, const conv_layer *given);

/* The methods: gemm/float_types.c, conv_winograd.c and window.c. */
double gemm_convolution_cycles(const compiler *c, const conv_layer *layer);
void add_gemm_convolution(compiler *c, const conv_layer *given);
/* False, and nothing is added, unless the weights are codes in blocks: gemm/lowbit.c. */
bool add_lowbit_product(compiler *c, const conv_layer *layer, bool transposed);
/* Each form is two variants: with its weights transformed beforehand, and during the run. Those
 * that do not apply take infinitely long. */
double winograd_convolution_cycles(const compiler *c, const conv_layer *layer, size_t variant);
void add_winograd_convolution(compiler *c, const conv_layer *given, size_t variant);
void add_depthwise_convolution(compiler *c, const conv_layer *layer);

/* One of a node's last two spatial axes. With only one, the other is of size one. */
window_axis image_axis(const nnc_node *node, int axis);
/* The input rows that these output rows' windows reach, inside the image. */
row_range window_rows(const window_axis *y, row_range rows);
/* The output cells all of whose taps lie inside the input. */
static inline row_range inner_cells(const window_axis *x) {
    const int64_t begin = lesser(divide_up(greater(x->pad_begin, 0), x->stride), x->output);
    const int64_t room = x->input + x->pad_begin - (x->kernel - 1) * x->dilation;
    return (row_range){begin,
                       greater(begin, lesser(divide_up(greater(room, 0), x->stride), x->output))};
}
/* A tensor of rank 3 or 4 as a channels-last image, or one of rank 5 as a volume. An input may be
 * left out. */
view image_input(compiler *c, const nnc_tensor *tensor);
view image_output(compiler *c, const nnc_tensor *tensor);
/* Why a pool of any type cannot run here, or NULL: window.c. */
const char *pool_shape_refusal(const nnc_node *node, int64_t most_rows);
/* Starts the step of a layer. Its parameters and kind are left to the method. */
step conv_step(const conv_layer *layer, view *operands, view weights);

/* What threads can share besides pixels: groups if there are several, else panels. */
static inline int64_t column_units(const cpu_kernels *kernels, int64_t groups, int64_t outputs) {
    return groups > 1 ? groups : gemm_panel_count(kernels, outputs);
}

/* ---- Three spatial axes: volumes.c ---- */

enum { AXIS_DEPTH = 2 }; /* of a volume, before its rows and columns */

typedef struct depth_axis {
    window_axis window;
    int64_t tap_stride; /* in the filter */
} depth_axis;

typedef void add_layer(compiler *c, const conv_layer *layer);

/* Why a convolution or a pool cannot run here, if it has more than two spatial axes; else NULL. */
const char *volume_refusal(const nnc_node *node);
/* One volume of a batch, as a batch of images. */
view volume_slices(const view *v, int64_t volume);
/* Adds a layer whose views are volumes. Each output slice must have a tap inside the input. */
void add_volumes(compiler *c, const conv_layer *whole, const depth_axis *depth, add_layer *add);

/* ---- Packing: pack.c ---- */

/* The model file's pages are given back whenever this much of a filter has been packed. */
enum { GIVE_BACK_BYTES = 512 << 10 };

/* Packed filters start with zeros, which stand for pixels outside the image. Each group's bias
 * follows, then each group's panels. These are positions and sizes in floats. */
typedef struct filter_layout {
    int64_t biases, bias_size, panels, panels_size, end;
} filter_layout;

/* Panels of [tap][input][width]. */
filter_layout filter_layout_of(const cpu_kernels *kernels, const filter_shape *f);
view add_packed_filter(compiler *c, const conv_layer *layer);
/* For the `dots` kernel: a filter of one group, whose one panel has this layout. */
filter_layout dots_layout_of(const cpu_kernels *kernels, const filter_shape *f);
view add_packed_dots_filter(compiler *c, const conv_layer *layer);
/* The bias, then [vector][tap][lanes]. */
view add_packed_depthwise_filter(compiler *c, const conv_layer *layer);

#endif
