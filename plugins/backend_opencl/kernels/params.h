/* The last argument of each kernel. This file is both C and OpenCL C, so it holds only ints and
 * floats, which the two lay out alike.
 *
 * NC4HW4 keeps four channels of one pixel side by side, as a vec4. A slice is the plane of vec4s
 * that hold the same four channels. Lanes past the last channel hold zeros. */
#ifndef OPENCL_KERNELS_PARAMS_H
#define OPENCL_KERNELS_PARAMS_H

enum {
    MAX_AXES = 8,
    MAX_TEAM = 256,    /* work items in a group that shares sums */
    WEIGHT_BLOCK = 16, /* output channels that lie side by side in packed weights */
    STAGE_SLICES = 4,  /* how much of the depth the staged GEMM holds in local memory */
    WINOGRAD_OUT = 4,  /* F(4, 3): the sides of a tile, after and before */
    WINOGRAD_IN = 6,
    WINOGRAD_CELLS = WINOGRAD_IN * WINOGRAD_IN,
};

/* Vec4 (b, s, y, x) lies at (left + x * column, top + b * batch + s * slice + y * row) in an image,
 * and at the sum of the two in a buffer. A stride of zero broadcasts. */
typedef struct nc4hw4_layout {
    int left, top, batch, slice, row, column;
} nc4hw4_layout;

typedef struct nchw_shape {
    int batch, channels, height, width;
} nchw_shape;

/* Element types, numbered as nnc_type is. */
enum {
    AS_FLOAT = 1,
    AS_UCHAR = 2,
    AS_CHAR = 3,
    AS_INT = 6,
    AS_LONG = 7,
    AS_BOOL = 9,
    AS_HALF = 10
};

/* Axes are listed innermost first. */
typedef struct dense_layout {
    int type;
    int strides[MAX_AXES];
} dense_layout;

typedef struct dense_shape {
    int rank;
    int dims[MAX_AXES];
} dense_shape;

enum {
    FN_PIECEWISE,
    FN_SIGMOID,
    FN_SWISH,
    FN_TANH,
    FN_GELU,
    FN_GELU_TANH,
    FN_ERF,
    FN_EXP,
    FN_LOG,
    FN_SQRT,
    FN_RECIPROCAL,
    FN_ELU,
    FN_SOFTPLUS,
    FN_SOFTSIGN,
    FN_MISH,
    FN_FLOOR,
    FN_CEIL,
    FN_ROUND,
    FN_SIGN,
    FN_SIN,
    FN_COS,
};

/* FN_PIECEWISE clamps alpha * x + beta, multiplies by x if gated, and scales what is negative by
 * the slope. That covers the identity, ReLU and its kin, HardSigmoid and HardSwish. */
typedef struct activation {
    int function, gated;
    float alpha, beta, low, high, slope;
} activation;

enum {
    OP_NONE,
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_DIV,
    OP_MIN,
    OP_MAX,
    OP_PRELU,
    OP_POW,
    OP_EQUAL,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_GREATER,
    OP_GREATER_EQUAL,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_WHERE, /* takes all three operands */
};

/* activation((a first b) second c) */
typedef struct formula {
    int first, second;
    activation activation;
} formula;

typedef struct map_params {
    dense_shape shape;
    dense_layout a, b, c, y;
    formula formula;
} map_params;

typedef struct nc4hw4_map_params {
    nchw_shape shape;
    nc4hw4_layout a, b, c, y;
    int a_splat, b_splat, c_splat; /* the operand has one channel, which stands for all */
    formula formula;
} nc4hw4_map_params;

/* For pack and unpack. The dense axes are width, height, channels and batch. */
typedef struct pack_params {
    nchw_shape shape;
    nc4hw4_layout nc4hw4;
    dense_layout dense;
} pack_params;

/* Axis 0 is contiguous in y, and axis 1 in x. */
typedef struct transpose_params {
    dense_shape shape;
    dense_layout x, y;
} transpose_params;

enum { PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_WRAP };

typedef struct pad_params {
    dense_shape shape; /* of y, which is contiguous */
    dense_layout x;
    int x_dims[MAX_AXES], before[MAX_AXES];
    int mode, y_type, filler_type; /* without a filler's type, the constant is zero */
} pad_params;

typedef struct gather_params {
    int outer, size, inner, count;
    int x_type, index_type, y_type;
} gather_params;

/* `per_batch` of the outer indices share a start. */
typedef struct append_params {
    int outer, size, inner, count, per_batch;
    int x_type, update_type, y_type;
} append_params;

enum { FILL_REPLACE, FILL_ADD, FILL_BEFORE_BIAS };

/* Offsets and windows this large hide the same keys as any larger, and their sums do not overflow.
 */
#define FAR_OFFSET (1L << 29)

/* A bias or a mask that is left out has no type. `group` heads of queries share their keys. */
typedef struct attention_params {
    dense_layout q, k, v, bias, mask;
    int y_type, batch, heads, group, queries, keys, depth, width;
    int is_causal, causal_offset, has_offsets, window, fill_mode, nan_to_zero, hidden_to_zero;
    float scale, softcap, fill;
} attention_params;

/* The codes of a column lie `pitch` from the last one's, and a byte holds 1 << codes_shift of them.
 * `rows` are the result's. */
typedef struct blocks_params {
    int rows, columns, depth, block_depth, pitch, bits, codes_shift, sign, zero_point, has_zeros;
    int x_type, bias_type, y_type;
} blocks_params;

/* For GridSample and RoiAlign, whose `corners` means that coordinates are not half-pixel ones. */
typedef struct sample_params {
    nchw_shape shape; /* of y */
    nc4hw4_layout x, y;
    int images, height, width; /* of x */
    int points_type, index_type, corners, nearest, padding, ratio;
    float scale;
} sample_params;

/* A contiguous tensor as [outer, length, inner], worked along its middle axis. */
typedef struct rows_params {
    int outer, length, inner;
    int x_type, y_type, scale_type, bias_type; /* no bias has type zero */
    int op, logarithm;
    float factor, epsilon;
} rows_params;

/* Tap k of output o reads input o * stride - pad + k * dilation, where that is below `size`. */
typedef struct window {
    int size, taps, stride, dilation, pad, pad_after;
} window;

typedef struct pool_params {
    nchw_shape shape; /* of y */
    nc4hw4_layout x, y;
    window down, across;
    int op, counts_padding;
    float factor;
} pool_params;

typedef struct resize_tap {
    int index;
    float weight;
} resize_tap;

typedef struct resize_params {
    nchw_shape shape; /* of y */
    nc4hw4_layout x, y;
    int taps_down, taps_across;
} resize_params;

/* y = activation(sum + bias + residual) */
typedef struct epilogue {
    nchw_shape shape;
    nc4hw4_layout y, residual;
    int has_residual;
    activation activation;
} epilogue;

/* The weight for output channel n of matrix z, at depth k, is element
 * z * matrix + n / WEIGHT_BLOCK * block + k * step + n % WEIGHT_BLOCK. */
typedef struct weight_layout {
    int matrix, block, step;
} weight_layout;

/* Depth runs over taps down, taps across, slices and lanes, the last fastest. In a grouped
 * convolution each block of outputs reads `slices` of the input's, from first_slice() on. */
typedef struct conv_params {
    nc4hw4_layout x;
    window down, across;
    int slices, last_first_slice, group_inputs, group_outputs;
    weight_layout weights;
    epilogue out;
} conv_params;

/* Transformed tiles are a tensor of WINOGRAD_CELLS batches, with one row that holds every tile. */
typedef struct winograd_params {
    nchw_shape x_shape;
    nc4hw4_layout x, tiles;
    int pad_top, pad_left, tiles_down, tiles_across;
    epilogue out;
} winograd_params;

/* The first input slice that the block of this output channel reads. */
static inline int first_slice(int channel, int group_inputs, int group_outputs, int last) {
    const int slice = channel / WEIGHT_BLOCK * WEIGHT_BLOCK / group_outputs * group_inputs / 4;
    return slice < last ? slice : last;
}

#endif
