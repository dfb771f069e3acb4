/* The kernels for 8-bit tensors. All follow common/quantization.h to the bit, and touch nothing
 * outside what their job describes. Strides count bytes. */
#ifndef CPU_INT8_KERNELS_H
#define CPU_INT8_KERNELS_H

#include "common/integers.h"
#include "common/quantization.h"
#include "cpu/lowbit/kernels.h"

/* Toggling this bit turns a uint8 into the int8 that is 128 less, and back. */
enum { SIGN_BIT = 0x80 };

static inline uint8_t flip_to_int8(nnc_type type) {
    return type == NNC_UINT8 ? SIGN_BIT : 0;
}

/* What makes bytes of this type signed or unsigned, as a kernel wants them; and their value then.
 */
static inline uint8_t sign_flip(bool to_unsigned, nnc_type type) {
    return (type == NNC_UINT8) == to_unsigned ? 0 : SIGN_BIT;
}

static inline int32_t flipped_value(bool is_unsigned, uint8_t flipped) {
    return byte_value(is_unsigned ? NNC_UINT8 : NNC_INT8, flipped);
}

typedef uint8_t sixteen_bytes __attribute__((vector_size(16)));

/* Any rounded result beyond this many steps saturates, whatever the zero point. */
enum { SATURATING_STEPS = 512 };

/* Where results go: an output's range as int8, and what turns those bytes into its own type. */
typedef struct byte_range {
    int8_t zero_point, low, high;
    uint8_t flip;
} byte_range;

static inline byte_range byte_range_of(nnc_type type, stored_range range) {
    const int shift = flip_to_int8(type);
    return (byte_range){(int8_t)(range.zero_point - shift), (int8_t)(range.low - shift),
                        (int8_t)(range.high - shift), (uint8_t)shift};
}

/* ---- Depthwise convolutions ----
 * For each block of channels, their packed weights are the int32 that sums start from, the float
 * factors, and then [group of rows][kernel column][channel][row of the group]. */

enum { DEPTHWISE_LEAST_CHANNELS = 8 };

/* One row of outputs. */
typedef struct depthwise_job {
    int64_t channels, out_width, in_width;
    int64_t row_count,
        kernel_width; /* the first in whole groups, where further rows weigh nothing */
    int64_t stride, dilation, pad;
    const uint8_t *const *rows;
    int64_t in_stride;
    const uint8_t *padding; /* a pixel of zero points */
    bool is_unsigned;
    const uint8_t *weights;
    uint8_t *out;
    int64_t out_stride;
    byte_range range;
} depthwise_job;

typedef struct depthwise_kernels {
    int64_t block;       /* channels */
    int64_t group_rows;  /* rows of a window whose products one instruction sums */
    int64_t weight_size; /* of a packed weight, less its zero point */
    int32_t offsets[2];  /* what it adds to an int8 and to a uint8, to suit its instructions */
    void (*run)(const depthwise_job *job);
} depthwise_kernels;

static inline int64_t depthwise_block_bytes(const depthwise_kernels *k, int64_t height,
                                            int64_t width) {
    return k->block * (2 * (int64_t)sizeof(int32_t) +
                       round_up(height, k->group_rows) * width * k->weight_size);
}

/* Among those of its block. */
static inline int64_t depthwise_weight_at(const depthwise_kernels *k, int64_t width, int64_t lane,
                                          int64_t y, int64_t x) {
    return ((y / k->group_rows * width + x) * k->block + lane) * k->group_rows + y % k->group_rows;
}

/* ---- Products ----
 * The input is first staged in the form that the instructions want. Weights are int8, in panels of
 * columns: PANEL_HEADERS arrays of four bytes a column, then [run][step][column][step_depth]. */

enum {
    PANEL_START,      /* int32: what sums start from; for wide results, the sum of the weights */
    PANEL_FACTOR,     /* float: for wide results, the weights' scale */
    PANEL_ZERO_POINT, /* the weights', in the high int16; and see panel_zero_point() */
    PANEL_BIAS,       /* float, for wide results */
    PANEL_HEADERS
};

enum { TWICE_LOWEST = 1 };

/* For kernels that widen, the low int16 is the same. For others it is TWICE_LOWEST if two of the
 * column's weights are -128, or else zero. */
static inline uint32_t panel_zero_point(bool widens, int32_t zero_point, bool twice_lowest) {
    return (uint32_t)zero_point << 16 | (widens ? (uint16_t)zero_point : twice_lowest);
}

enum { COLUMN_HEADER_BYTES = PANEL_HEADERS * sizeof(int32_t) };

/* Of a product with int32 or float results, whose input's encoding is known only at run time. */
typedef struct wide_result {
    const int32_t *zero_points; /* of each row, as staged */
    const float *scales;        /* of each row; NULL for int32 results */
    float min, max;
} wide_result;

typedef struct product_job {
    int64_t rows, columns;
    const uint8_t *const *starts; /* of each row in the staged input */
    int64_t run_count, run_steps;
    const int64_t *run_offsets; /* from a row's start */
    const uint8_t *panels;
    bool offset_weights; /* some have a zero point */
    bool large_factors;  /* a product may not fit 32 bits */
    /* For offset weights, unless the kernels widen: the steps of a panel of one vector, with 1 for
     * each weight that exists; and room for a sum for each row. */
    const uint8_t *ones;
    int32_t *row_sums;
    uint8_t *out;
    int64_t out_stride;
    byte_range range;
    const wide_result *wide; /* NULL for 8-bit results */
} product_job;

typedef struct stage_job {
    uint8_t *to; /* dense, and followed by STAGE_SLACK bytes that may be written */
    const uint8_t *from;
    int64_t pixels, channels;
    int64_t pixel_stride, channel_stride;
    uint8_t flip; /* toggled in each byte */
} stage_job;

enum { STAGE_SLACK = 64 };

typedef struct product_kernels {
    const char *name;
    int64_t lanes, panel_width, tile_rows;
    int64_t step_depth;
    bool widens; /* the staged input is int16, and weights lose their zero point as they load */
    bool unsigned_input; /* else it is signed */
    double rate;         /* multiplications in a cycle, roughly */
    void (*stage)(const stage_job *job);
    void (*multiply)(const product_job *job);
    lowbit_kernels lowbit;
    depthwise_kernels depthwise;
} product_kernels;

/* The last columns go in ever narrower panels, the narrowest of which may be partly empty. */
static inline int64_t next_panel_width(int64_t lanes, int64_t widest, int64_t remaining) {
    while (widest > lanes && widest - lanes >= remaining)
        widest /= 2;
    return widest;
}

/* ---- All else works on blocks of channels ---- */

/* Rounds the sum, or finds the largest, of a box of pixels, for each of a row of such boxes. */
typedef struct box_job {
    int64_t boxes, box_stride;
    int64_t channels;
    int64_t row_count, pixels, pixel_stride;
    const uint8_t *const *rows; /* of the first box */
    bool is_unsigned;
    int32_t start;
    float factor;
    uint8_t *out;
    int64_t out_stride;
    byte_range range;
} box_job;

/* One row of a linear Resize. */
typedef struct blend_job {
    int64_t pixels, channels;
    const uint8_t *rows[2];
    int32_t row_weights[2];
    const linear_taps *columns; /* for each pixel */
    int64_t in_stride;
    bool is_unsigned;
    int32_t zero_point;
    float factor;
    uint8_t *out;
    int64_t out_stride;
    byte_range range;
} blend_job;

typedef enum byte_map {
    MAP_ADD, /* also Sub, and with one input a change of encoding */
    MAP_MUL,
    MAP_PRELU,
    MAP_LOOKUP,
    MAP_QUANTIZE,
    MAP_DEQUANTIZE,
    MAP_ZIP, /* each byte of the first input, and then the second's */
    MAP_COUNT
} byte_map;

/* What a map needs besides its data. */
typedef struct map_encoding {
    int32_t flips[2];       /* make each input int8 */
    int32_t zero_points[2]; /* as int8 */
    int32_t weights[2];
    float factor;          /* for floats, the scale */
    float positive_factor; /* PRelu's */
    byte_range range;
} map_encoding;

/* Elementwise work on rows. The output may be one of the inputs. */
typedef struct byte_map_job {
    int64_t rows, count;
    uint8_t *out;
    int64_t out_stride;
    const uint8_t *in[2]; /* Lookup's second is its table */
    int64_t in_strides[2];
    bool repeats[2]; /* each of the input's rows is one element */
    const map_encoding *encoding;
} byte_map_job;

typedef struct int8_kernels {
    product_kernels product;

    depthwise_kernels any_depthwise; /* for weights that the product's kind cannot hold */

    int64_t block;      /* bytes that the kernels below take at a time */
    bool quick_lookups; /* a table beats any arithmetic */
    void (*sum_boxes)(const box_job *job);
    void (*max_boxes)(const box_job *job);
    void (*blend)(const blend_job *job);
    void (*map[MAP_COUNT])(const byte_map_job *job);
    /* Widens bounds[0] and bounds[1] to the least and largest of the values that are numbers. */
    void (*find_bounds)(const float *values, int64_t count, float bounds[2]);
    /* The job's factor is the output's scale, and its second input is from softmax_planes(). The
     * scratch holds an int32 for each element of a row, and SOFTMAX_SLACK more. */
    void (*softmax)(const byte_map_job *job, int32_t *scratch);
} int8_kernels;

enum { SOFTMAX_PLANES = 3, SOFTMAX_SLACK = 64 };

/* A table for each byte of softmax_weights(), from the lowest. */
static inline void softmax_planes(float scale, uint8_t *planes) {
    int32_t weights[SOFTMAX_WEIGHTS];
    softmax_weights(scale, weights);
    for (int i = 0; i < SOFTMAX_PLANES * SOFTMAX_WEIGHTS; i++)
        planes[i] = (uint8_t)(weights[i % SOFTMAX_WEIGHTS] >> i / SOFTMAX_WEIGHTS * 8);
}

#endif
