/* Converters turn one of the file's operators into ONNX nodes. */
#ifndef FORMAT_TFLITE_OPERATORS_CONVERTERS_H
#define FORMAT_TFLITE_OPERATORS_CONVERTERS_H

#include "reader.h"

typedef struct converter converter;
typedef void convert_function(reader *r, const converter *c);

/* What LiteRT's kernel takes. One that heeds no scales either MOVES elements, which keep their
 * bytes, or computes on the STORED integers. Few take COMPLEX numbers, or weights in BLOCKS. */
enum { MOVES = 1 << 0, STORED = 1 << 1, COMPLEX = 1 << 2, BLOCKS = 1 << 3 };

struct converter {
    const char *name;
    convert_function *convert; /* NULL if the operator is not supported */
    /* For functions that serve several operators: the ONNX operator, and a constant from below. */
    const char *op;
    int variant;
    unsigned flags;
};

/* NULL for an operator that is not known even by name. */
const converter *find_converter(int32_t code, const char *custom_name);

/* ---- casts.c ---- */

convert_function convert_copy, convert_cast, convert_bit_cast;

enum { COPY_PLAIN, COPY_TO_FLOAT };

/* ---- control.c ---- */

convert_function convert_if, convert_while, convert_call, convert_call_once,
    convert_variable_handle, convert_read_variable, convert_assign_variable;

/* The field of the options that names the subgraph. */
enum { CALL_SUBGRAPH = 0, COMPOSITE_SUBGRAPH = 1 };

/* Between begin_body() and end_body(), nodes go into a new subgraph. */
typedef struct body {
    nnc_graph *graph, *outer;
    bool outer_is_body;
} body;

body begin_body(reader *r);
value body_input(reader *r, nnc_type type);
nnc_attr end_body(reader *r, const body *b, const char *name, uint32_t count, const value *outputs);

/* ---- detection.c ---- */

convert_function convert_suppression, convert_detection;

enum { SUPPRESSION_PLAIN, SUPPRESSION_WITH_SCORES };

/* ---- elementwise.c ---- */

convert_function convert_unary, convert_clamp, convert_formula, convert_binary, convert_comparison,
    convert_add_n, convert_select, convert_bucketize;

enum {
    FORMULA_LEAKY_RELU,
    FORMULA_GELU,
    FORMULA_RSQRT,
    FORMULA_SQUARE,
    FORMULA_ZEROS,
    FORMULA_FAKE_QUANT
};
enum {
    BINARY_FUSED = 1,
    BINARY_SQUARED,
    BINARY_FLOOR_DIV,
    BINARY_ATAN2,
    BINARY_EXPANDED,
    BINARY_SHIFT
};
enum { COMPARE_ORDER, COMPARE_EQUAL, COMPARE_UNEQUAL };
enum { SELECT_BROADCASTING, SELECT_BY_ROWS };

value arc_tangent(reader *r, value y, value x);

/* ---- indexing.c ---- */

convert_function convert_reverse, convert_reverse_sequence, convert_embedding, convert_gather,
    convert_gather_nd, convert_scatter_nd, convert_segments, convert_sparse_to_dense,
    convert_update_slice, convert_one_hot, convert_where, convert_diagonal, convert_set_diagonal,
    convert_unique;

enum { SEGMENTS_SORTED, SEGMENTS_UNSORTED };

/* ---- landmarks.c ---- */

convert_function convert_landmarks_to_matrix, convert_transform_landmarks, convert_transform_image;

/* ---- layers.c ---- */

convert_function convert_conv, convert_conv_3d, convert_pool, convert_depth_space,
    convert_local_response, convert_fully_connected, convert_batch_matmul;

enum { CONV_DENSE, CONV_DEPTHWISE };
enum { POOL_PLAIN, POOL_EUCLIDEAN };

typedef struct volume_options {
    int32_t padding, activation;
    int64_t strides[3], dilations[3];
} volume_options;

volume_options read_volume_options(reader *r);
/* A convolution's weights, which are its second operand. */
value filter_operand(reader *r, uint32_t input, int32_t channel_axis);
/* The sizes after the channels, of a tensor that has those first. */
value spatial_shape(reader *r, value x);
/* The rows and the columns that SAME padding adds to such an image, on both sides together. */
value same_padding(reader *r, value x, const int64_t kernel[2], const int64_t strides[2]);
/* x times the transpose of an operand, plus a bias that may be NULL. */
value dense(reader *r, value x, uint32_t weights, value bias, bool asymmetric);

/* ---- mediapipe.c ---- */

convert_function convert_pool_with_taps, convert_unpool;

/* One of the ints of the C struct that is a custom operator's options. */
int64_t struct_option(reader *r, uint32_t index);
enum { STRUCT_PADDING_SAME = 1 };

/* ---- recurrent.c ---- */

convert_function convert_lstm, convert_bidirectional_lstm, convert_rnn, convert_bidirectional_rnn,
    convert_svdf;

enum { ONE_STEP, WHOLE_SEQUENCE };

/* ---- reductions.c ---- */

convert_function convert_reduction, convert_arg_extreme, convert_softmax, convert_l2_normalization,
    convert_cumulative_sum, convert_top_k, convert_real_fft, convert_complex_part;

enum { SOFTMAX_PLAIN, SOFTMAX_WITH_BETA };
enum { PART_REAL, PART_IMAGINARY };

/* Drops repeats, which the file allows. Returns the axes as a mask. */
unsigned unique_axes(reader *r, integers *axes, int64_t rank);
/* As a list of int64, even if it is a scalar. */
value flat_index_operand(reader *r, uint32_t position);
/* False, with the operator refused, unless the operand is one constant. */
bool axis_operand(reader *r, uint32_t position, int64_t *axis);
/* The largest values along the last axis, and their indices. */
void top_k(reader *r, value x, value count, value found[2]);

/* ---- resize.c ---- */

convert_function convert_resize_bilinear, convert_resize_nearest;

/* ---- shapes.c ---- */

convert_function convert_reshape, convert_squeeze, convert_expand_dims, convert_repeat,
    convert_fill, convert_transpose, convert_join, convert_pad, convert_mirror_pad,
    convert_space_to_batch, convert_batch_to_space, convert_shape, convert_broadcast_shapes,
    convert_range;

enum { JOIN_ALONG_AXIS, JOIN_ON_NEW_AXIS };

/* An image's axes as `order` has them, or NULL, which ONNX takes for all in turn. */
value all_axes(reader *r, axis_order order);
/* A Slice that steps backwards. */
value reversed(reader *r, value x, int64_t axis, int64_t start, int64_t end);

/* ---- slicing.c ---- */

convert_function convert_slice, convert_strided_slice, convert_split, convert_split_sizes,
    convert_unpack;

/* ---- upsampling.c ---- */

convert_function convert_transpose_conv, convert_transpose_conv_3d, convert_transpose_conv_bias;

#endif
