/* Matrix products with packed weights: c = a b, where a row of a is the window of one output pixel.
 * A MatMul is the plain case, whose windows are single pixels.
 *
 * One loop nest, nest.c, cuts every such product into calls and shares them among threads. A
 * `gemm_type` tells it all that depends on the types of the operands. Weights in a new format need
 * only a kernel and a packing routine; a new type of input also needs a `gemm_feed`. */
#ifndef CPU_GEMM_GEMM_H
#define CPU_GEMM_GEMM_H

#include "cpu/ops/conv.h"

/* After a convolution's operands: the input's encoding, where the graph computes it; a bias that
 * is not packed with the weights; and the table of an 8-bit epilogue. */
enum { GEMM_ZERO_POINT = CONV_OPERANDS, GEMM_SCALE, GEMM_BIAS, GEMM_TABLE, GEMM_OPERANDS };

typedef struct gemm_plan gemm_plan;

/* Some consecutive output pixels of one image, and some of their channels. Strides count elements.
 */
typedef struct gemm_call {
    int64_t y, x, pixels;
    int64_t group, column, columns; /* the columns are counted within the group */
    const char *in;                 /* the first pixel, if the input is read by stride */
    const char *addend;             /* may be NULL */
    char *out;
    int64_t in_stride, addend_stride, out_stride;
    const char *panels; /* from `column` on */
} gemm_call;

typedef void gemm_stage(const step *s, const frame *f, const gemm_call *call);

/* How inputs of one type reach a kernel. Only `plan` and `multiply` are required. */
typedef struct gemm_feed {
    bool copies_input; /* rather than reading it in place */
    /* Chooses the plan's blocks, and gives the step its scratch, tile height and any further
     * operands. It may add steps that replace the layer's input. */
    void (*plan)(compiler *c, conv_layer *layer, gemm_plan *p, step *s, view *operands);
    /* In the order of the nest's loops, from the outermost in. */
    void (*begin_share)(const step *s, const frame *f, int64_t pixels);
    gemm_stage *begin_block, *begin_group, *multiply;
    /* Runs before the activation, on a call whose columns span all of the share's groups. */
    gemm_stage *end_block;
} gemm_feed;

/* Where packed weights are, in bytes. */
typedef struct gemm_weights {
    int64_t biases, group_biases; /* for kernels whose panels do not hold them */
    int64_t panels, group_panels, column_bytes;
    int64_t bytes;
} gemm_weights;

/* A kernel is known by its place in the table, since each kind of core may have its own. */
#define KERNEL(member) offsetof(cpu_kernels, member)

typedef union gemm_kernel {
    void (*floats)(const gemm_job *job);
    void (*bytes)(const product_job *job);
    void (*lowbit)(const lowbit_job *job);
} gemm_kernel;

typedef struct gemm_type {
    const char *name, *indirect_name; /* in profiles; the second for windows of several pixels */
    const gemm_feed *feed;
    int64_t tile_rows, panel_width, widest_panel; /* as in cpu_kernels */
    /* The KERNEL() of the feed's kind. It adds the bias and the addend, and rounds or clamps. */
    size_t kernel;
    bool prefetches;     /* the kernel can fetch the next panel while it uses one */
    bool widens_panels;  /* it needs the job's room */
    const void *weights; /* what the type has found out about them; only until add_gemm() returns */
    /* Also fills in the plan's `weights`. */
    view (*pack)(compiler *c, const conv_layer *layer, gemm_plan *p);
    double (*cycles)(const compiler *c, const conv_layer *layer);
} gemm_type;

/* A product step's parameters. */
struct gemm_plan {
    gemm_type type;
    window_axis y, x;
    filter_shape filter;
    gemm_weights weights;
    activation then;

    /* From the feed. */
    const void *feed;     /* its own part of the plan */
    int64_t block_pixels; /* the most that one call takes */
    bool whole_rows;      /* blocks and shares are whole rows of the image */
    bool strided_input;   /* the kernel steps through the input as it does through the output */

    bool even;             /* rows follow each other as pixels do, in all that is read by stride */
    int64_t units;         /* what threads can share besides pixels: groups, or else panels */
    int64_t slice_columns; /* the most that one call takes, but for the last panel */
    int64_t pixel_parts, unit_parts;
    int64_t image_bytes[GEMM_OPERANDS]; /* from one image of the batch to the next */
};

static inline gemm_kernel kernel_of(const step *s) {
    gemm_kernel kernel;
    memcpy(&kernel, (const char *)s->kernels + ((const gemm_plan *)s->params)->type.kernel,
           sizeof kernel);
    return kernel;
}

/* Adds the step for a layer: nest.c. */
void add_gemm(compiler *c, const gemm_type *type, const conv_layer *given);

/* The call for the same pixels as `call`, and some columns of one group. */
static inline gemm_call narrow_call(const step *s, const frame *f, const gemm_call *call,
                                    int64_t group, row_range columns) {
    const gemm_plan *p = s->params;
    const int64_t skipped =
        ((group - call->group) * p->filter.outputs + columns.begin - call->column) *
        (int64_t)nnc_type_size(s->operands[CONV_OUT].type);
    gemm_call part = *call;
    part.group = group;
    part.column = columns.begin;
    part.columns = columns.end - columns.begin;
    part.out += skipped;
    part.addend = call->addend ? call->addend + skipped : NULL;
    part.panels = f->data[CONV_WEIGHTS] + p->weights.panels + group * p->weights.group_panels +
                  columns.begin * p->weights.column_bytes;
    return part;
}

static inline bool keeps_cells(const window_axis *axis) {
    return axis->kernel == 1 && axis->stride == 1 && axis->pad_begin == 0 &&
           axis->output == axis->input;
}

/* Whether each output pixel reads just its own input pixel. */
static inline bool is_pointwise(const gemm_plan *p) {
    return keeps_cells(&p->y) && keeps_cells(&p->x);
}

/* floats.c and bytes.c. The types that use them are in float_types.c and byte_types.c. */
extern const gemm_feed float_feed, byte_feed;

/* Turns the float type into one for 16-bit weights, if the layer's are a large matrix that those
 * hold exactly: narrow_types.c. */
void narrow_if_exact(compiler *c, const conv_layer *layer, gemm_type *type);

/* Copies a narrow input beside its side padding, so that a row of a window is one run: widen.c. */
void widen_input(compiler *c, conv_layer *layer);

/* Computes again, from its own group alone, each NaN among the results of a job whose one panel
 * is `width` wide: merged_groups.c. */
void separate_groups(const filter_shape *f, int64_t width, const gemm_job *job);

#endif
