/* The kernels of one instruction set. They neither allocate nor use threads, and touch nothing
 * outside what their job describes. Strides count elements. */
#ifndef CPU_KERNELS_H
#define CPU_KERNELS_H

#include "common/integers.h"
#include "cpu/int8/kernels.h"
#include "cpu/prefetch.h"

#include <nncore/util.h>

typedef enum unary_op {
    UNARY_NONE,
    UNARY_LEAKY_RELU,   /* x < 0 ? alpha x : x */
    UNARY_HARD_SIGMOID, /* clamp(alpha x + beta, 0, 1) */
    UNARY_HARD_SWISH,
    UNARY_SIGMOID,
    UNARY_SWISH, /* x sigmoid(alpha x) */
    UNARY_TANH,
    UNARY_GELU,
    UNARY_GELU_TANH,
    UNARY_ERF,
    UNARY_EXP,
    UNARY_SQRT,
    UNARY_RECIPROCAL,
    UNARY_NEG,
    UNARY_ABS,
    UNARY_LOG,
    UNARY_SIN,
    UNARY_COS,
    UNARY_SOFTPLUS,
    UNARY_SOFTSIGN,
    UNARY_MISH,
    UNARY_ELU, /* beta (x < 0 ? alpha (e^x - 1) : x) */
    UNARY_FLOOR,
    UNARY_CEIL,
    UNARY_ROUND,
    UNARY_SIGN,
    UNARY_TAN,
    UNARY_ASIN,
    UNARY_ACOS,
    UNARY_ATAN,
    UNARY_SINH,
    UNARY_COSH,
    UNARY_ASINH,
    UNARY_ACOSH,
    UNARY_ATANH,
    UNARY_EXPM1,
    UNARY_LOG1P,
    UNARY_CELU,      /* x > 0 ? x : alpha (e^(x / alpha) - 1) */
    UNARY_SHRINK,    /* x < -beta ? x + alpha : x > beta ? x - alpha : 0 */
    UNARY_THRESHOLD, /* x > alpha ? x : 0 */
    UNARY_CUBE,
    UNARY_POWER, /* x^alpha */
    UNARY_COUNT
} unary_op;

typedef enum binary_op {
    BINARY_ADD,
    BINARY_SUB,
    BINARY_MUL,
    BINARY_DIV,
    BINARY_MAX,
    BINARY_MIN,
    BINARY_POW,
    BINARY_PRELU,
    BINARY_MUL_ADD, /* a b + c */
    BINARY_FIRST,   /* a, for the sake of the clamp */
    BINARY_COUNT
} binary_op;

/* What follows a layer: a clamp, which kernels apply in registers, then a function. */
typedef struct activation {
    float min, max;
    unary_op op;
    float alpha, beta;
} activation;

#define NO_ACTIVATION ((activation){-__builtin_inff(), __builtin_inff(), UNARY_NONE, 0, 0})

/* One input of a map: `step` is 1, or 0 to repeat a row's first element. */
typedef struct map_input {
    const float *data;
    int64_t stride, step;
} map_input;

/* Elementwise work on rows. The output may be one of the inputs. */
typedef struct map_job {
    int64_t rows, columns;
    float *out;
    int64_t out_stride;
    map_input in[3];
    const activation *then; /* binary kernels apply its clamp, unary ones its function */
} map_job;

/* c = clamp(a b + bias + addend). */
typedef struct gemm_job {
    int64_t rows, columns;
    int64_t taps, depth; /* a row of a is `taps` stretches of `depth` elements */
    const float *a;      /* with one tap: its first row */
    int64_t a_stride;
    const float *const *indirection; /* instead of `a`: where each tap starts, as [tap][row] */
    int64_t a_offset;                /* added to each of those */
    const float *b;                  /* panels of [tap][depth][width]: see gemm_panel_width() */
    const float *bias;               /* may be NULL; readable to the end of its last vector */
    const float *addend;             /* may be NULL, or c itself */
    int64_t addend_stride;
    float *c;
    int64_t c_stride;
    float min, max;
    /* Memory that is wanted next, to prefetch on the way: this many floats for the first panel,
     * and as many again for each further one. May be NULL. */
    const float *ahead;
    int64_t ahead_floats;
    float *room; /* for a widened panel, where the kernel needs that */
} gemm_job;

/* The 16-bit floats that a GEMM's b may hold instead. */
typedef enum narrow_format { NARROW_HALF, NARROW_BFLOAT, NARROW_COUNT } narrow_format;

enum { DOTS_MOST_COLUMNS = 4 };

enum { WINDOW_MOST_ROWS = 64 };

typedef enum window_op { WINDOW_WEIGHTED, WINDOW_SUM, WINDOW_MAX, WINDOW_COUNT } window_op;

/* One row of a depthwise convolution or a pooling, on channels-last pixels. */
typedef struct window_job {
    int64_t channels, out_width, in_width;
    int64_t kernel_rows, kernel_width;
    int64_t stride, dilation, pad;
    const float *const *in; /* the kernel_rows input rows that lie inside the image */
    int64_t in_stride;      /* from pixel to pixel */
    const float *weights; /* [vector][kernel row][kernel_width][lanes], from the first row inside */
    int64_t weights_stride; /* from vector to vector */
    const float *bias;
    float *out;
    int64_t out_stride;
    float min, max;
} window_job;

/* Winograd's F(m, r) along one axis takes n = m + r - 1 inputs to m outputs. */
typedef struct winograd_form {
    int m_y, r_y, m_x, r_x;
} winograd_form;

enum { WINOGRAD_MOST_POINTS = 36, WINOGRAD_LONGEST_SIDE = 8 };

/* The sides of a tile of inputs, and so of its points. */
static inline int winograd_height(winograd_form form) {
    return form.m_y + form.r_y - 1;
}

static inline int winograd_width(winograd_form form) {
    return form.m_x + form.r_x - 1;
}

/* One tile's results, from the products at its points. */
typedef struct winograd_output {
    int64_t channels;
    const float *points;
    int64_t point_stride;
    const float *bias;
    int64_t x, height, width; /* of the part inside the image */
    float *const *rows;
    int64_t stride;
    const float *const *addend_rows; /* may be NULL */
    int64_t addend_stride;
    float min, max;
} winograd_output;

typedef struct winograd_kernels {
    winograd_form form;
    /* Takes the tile's pixels, row by row, to its points. Writes whole vectors. */
    void (*input)(const float *const *pixels, int64_t channels, float *points,
                  int64_t point_stride);
    /* Takes [r_y][r_x] runs of `count` weights, whole vectors, to the runs of one row of points. */
    void (*weights)(const float *taps, int64_t tap_stride, int64_t count, int row, float *points,
                    int64_t point_stride);
    /* Undoes that for all the points, to within rounding of each filter's largest weight. */
    void (*recover)(const float *points, int64_t point_stride, int64_t count, float *taps,
                    int64_t tap_stride);
    void (*output)(const winograd_output *job);
    /* From the energies of a tile's pixels: whether their sum is finite, and at most `contrast`
     * times both that in the window of each of its first `height` x `width` outputs, and that
     * without any one pixel. */
    bool (*is_even)(const float *energies, int64_t stride, int64_t height, int64_t width,
                    float contrast);
} winograd_kernels;

typedef enum line_op {
    LINE_SUM,
    LINE_LARGEST,
    LINE_SMALLEST,
    LINE_SOFTMAX, /* from here on, a line gives a line rather than one number */
    LINE_LOG_SOFTMAX,
    LINE_NORMALIZE,
    LINE_COUNT
} line_op;

static inline bool line_op_reduces(line_op op) {
    return op < LINE_SOFTMAX;
}

/* Work on `count` lines of `length` elements. Kernels run either along lines, whose elements are
 * neighbours and which are a stride apart, or across them, where it is the other way round. The
 * output may be the input. */
typedef struct line_job {
    int64_t count, length;
    const float *in;
    int64_t in_stride;
    float *out;
    int64_t out_stride;
    float parameter;          /* a sum's factor; a normalization's epsilon */
    const float *gain, *bias; /* of a normalization, for each element; the bias may be NULL */
    bool keeps_mean;          /* a normalization by the root mean square */
} line_job;

enum { WEIGH_MOST_ROWS = 4 };

/* c = factor a b, or with `adds` c += that, for a b that is not packed. */
typedef struct weigh_job {
    int64_t rows, columns, depth;
    const float *a;
    int64_t a_stride;
    const float *b;
    int64_t b_stride;
    float *c;
    int64_t c_stride;
    float factor;
    bool adds;
    /* Memory that is wanted next: for each cache line of b, it is prefetched and moves on by this
     * many bytes. */
    const char *ahead;
    int64_t ahead_step;
} weigh_job;

/* A softmax over a line that arrives in pieces. It starts as {-INFINITY}. */
typedef struct running_softmax {
    float peak;
    float sum;    /* of e^(x - peak). Unless it is above zero, the probabilities are undefined */
    float shrink; /* what the latest piece has multiplied the earlier probabilities by */
} running_softmax;

enum { RESAMPLE_MOST_TAPS = 16 };

/* The input cells that each output cell blends along one axis, as [cell][tap]. */
typedef struct tap_table {
    int64_t taps;
    const int64_t *indices;
    const float *weights;
} tap_table;

/* One row of a resized image, on channels-last pixels. A lone tap has weight one. */
typedef struct resample_job {
    int64_t channels, width;
    int64_t row_count;
    const float *const *rows;
    const float *row_weights;
    tap_table x;
    int64_t in_stride; /* from pixel to pixel */
    float *out;
    int64_t out_stride;
} resample_job;

/* One time step of one sequence. Gates lie `size` apart, in ONNX's order. */
typedef struct cell_job {
    int64_t size;
    const float *gates;     /* before their functions */
    const float *candidate; /* a GRU's, before its function, if that is not among the gates */
    const float *hidden;    /* a GRU's previous state */
    float *memory;          /* an LSTM's cell state */
    float *out;
} cell_job;

typedef enum cell_op {
    CELL_TANH,
    CELL_RELU,
    CELL_LSTM,
    CELL_GRU_RESET,  /* out = reset gate * hidden */
    CELL_GRU_UPDATE, /* from the update gate and the candidate */
    CELL_GRU_WHOLE,  /* the same, with the third gate, reset, added to the candidate */
    CELL_COUNT
} cell_op;

/* A box is its lower corner, its upper corner and its area. */
enum { BOX_FIELDS = 5 };

typedef struct cpu_kernels {
    const char *name;
    int8_kernels int8;
    int64_t lanes;        /* floats in a vector */
    int64_t element_size; /* of a float, or in a table for halves of one of those */
    /* Only in such a table, which has some of the kernels: see halves/halves.h. */
    const struct cpu_kernels *floats;
    void (*widen)(const void *from, float *to, int64_t count);
    void (*narrow)(const float *from, void *to, int64_t count);
    int64_t panel_width;  /* columns of an ordinary GEMM panel */
    int64_t widest_panel; /* the last may be this wide */
    int64_t gemm_rows;    /* of a full tile on an ordinary panel */

    void (*gemm)(const gemm_job *job);
    /* The same, to the bit, for one tap and a b of 16-bit floats. */
    void (*narrow_gemm[NARROW_COUNT])(const gemm_job *job);
    void (*lowbit_gemm)(const lowbit_job *job);
    /* As gemm, for at most DOTS_MOST_COLUMNS columns. Its b is
     * [tap][vector of depth][column][lanes], with zeros beyond the depth. */
    void (*dots)(const gemm_job *job);
    void (*window[WINDOW_COUNT])(const window_job *job);
    void (*unary[UNARY_COUNT])(const map_job *job);
    void (*binary[BINARY_COUNT])(const map_job *job);
    /* out[column][row] = in[row][column], for elements at any alignment. */
    void (*transpose)(const void *in, int64_t in_stride, int64_t rows, int64_t columns, void *out,
                      int64_t out_stride);
    /* out[column] = scale * the sum of that column. The sums and `out` are always floats. */
    void (*sum_rows)(const float *in, int64_t stride, int64_t rows, int64_t columns, float scale,
                     float *out);
    void (*along[LINE_COUNT])(const line_job *job);
    void (*across[LINE_COUNT])(const line_job *job);
    /* Across lines, whose count is a multiple of `lanes`: each element's sum with those before it,
     * taken in double precision. */
    void (*running_sums)(const line_job *job);
    /* Along the next piece of each line: its probabilities so far, or zeros for undefined ones. */
    void (*softmax_piece)(const line_job *job, running_softmax *lines);
    /* Along lines: out[line] = the sum of (gain x)^2. */
    void (*energies)(const line_job *job);
    /* For a b whose columns are contiguous, and for one whose rows are. */
    void (*weigh_along)(const weigh_job *job);
    void (*weigh_across)(const weigh_job *job);
    /* Replaces the values whose flags are zero. */
    void (*mask)(float *values, const uint8_t *flags, int64_t count, float fill);
    /* out[2 i] = in[0][i] and out[2 i + 1] = in[1][i], for `columns` values of i. */
    void (*zip)(const map_job *job);
    /* out[i] = in[0][2 i]. */
    void (*unzip)(const map_job *job);
    void (*resample)(const resample_job *job);
    /* out = the weighted sum of `count` runs, of which it may be one. Of none, zeros. */
    void (*blend)(const float *const *from, const float *weights, int64_t count, int64_t length,
                  float *out);
    /* Whether a box's intersection over union with any of `count` others is above the limit. Their
     * fields lie `stride` apart. */
    bool (*overlaps)(const float *box, const float *others, int64_t stride, int64_t count,
                     float limit);
    void (*cell[CELL_COUNT])(const cell_job *job);
    const winograd_kernels *winograd;
    size_t winograd_count;
} cpu_kernels;

/* The padded width of the next panel of b, when `remaining` columns are left. */
static inline int64_t gemm_panel_width(const cpu_kernels *kernels, int64_t remaining) {
    return remaining <= kernels->widest_panel ? round_up(remaining, kernels->lanes)
                                              : kernels->panel_width;
}

/* For panels of `width` columns, the last of which may have up to `widest`. */
static inline int64_t panel_count(int64_t columns, int64_t width, int64_t widest) {
    return 1 + divide_up(greater(columns - widest, 0), width);
}

static inline int64_t gemm_panel_count(const cpu_kernels *kernels, int64_t columns) {
    return panel_count(columns, kernels->panel_width, kernels->widest_panel);
}

/* Where a panel starts; `columns` for the one after the last. */
static inline int64_t gemm_panel_start(const cpu_kernels *kernels, int64_t columns, int64_t panel) {
    return panel < gemm_panel_count(kernels, columns) ? panel * kernels->panel_width : columns;
}

/* So many of the table's elements further on. */
static inline float *real_at(const cpu_kernels *kernels, const void *data, int64_t count) {
    return (float *)((const char *)data + count * kernels->element_size);
}

/* For the functions that a table for halves lacks: halves/halves.c. */
void activate_as_floats(const cpu_kernels *halves, const map_job *job);

static inline void apply_function(const cpu_kernels *kernels, const map_job *job) {
    if (kernels->unary[job->then->op])
        kernels->unary[job->then->op](job);
    else
        activate_as_floats(kernels, job);
}

/* Applies an activation's function, if it has one, in place. */
static inline void activate_rows(const cpu_kernels *kernels, const activation *then, float *data,
                                 int64_t stride, int64_t rows, int64_t columns) {
    if (then->op != UNARY_NONE)
        apply_function(kernels, &(map_job){rows, columns, data, stride, {{data, stride, 1}}, then});
}

#endif
