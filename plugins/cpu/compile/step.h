/* A step is one pass of a kernel over its operands: a layer, with whatever was fused into it.
 *
 * A step runs whole, in parts that threads share. One that can also compute any rows of an image
 * may join a chain, where it alternates with its neighbours, tile by tile, and their tensors are
 * only rings of a few rows. */
#ifndef CPU_COMPILE_STEP_H
#define CPU_COMPILE_STEP_H

#include "cpu/compile/view.h"

enum { STEP_OPERANDS = 10 };

typedef struct step step;

/* Where a step's operands are, this time and for this thread. */
typedef struct frame {
    char *data[STEP_OPERANDS]; /* each view's first element; in run_rows(), of the current image */
    int64_t ring[STEP_OPERANDS]; /* rows that it holds, or zero if it is whole */
    void *scratch;               /* 64-byte aligned, with whatever the last step left there */
    const nnc_host *host;
} frame;

typedef struct row_range {
    int64_t begin, end;
} row_range;

typedef struct step_kind {
    /* One of the step's `parts`. Without it, the parts are bands of rows. */
    void (*run)(const step *s, const frame *f, int64_t part);
    void (*run_rows)(const step *s, const frame *f, row_range rows);
    /* The rows of operand 1 that these rows of the output need, all inside the image. Without it,
     * and for other operands, they are the same rows. */
    row_range (*input_rows)(const step *s, row_range rows);
    /* Optional. Runs first, on the calling thread, and may fail: for indices out of range, or for
     * a step that calls parallel_for() itself and has no parts. */
    nnc_status (*begin)(const step *s, const frame *f);
} step_kind;

struct step {
    const step_kind *kind;
    const char *kernel; /* its name in profiles */
    const void *params; /* the kind's own */
    size_t params_size;
    int operand_count;
    const view *operands;  /* the output first */
    int more_outputs;      /* operands after the first that are written too */
    int in_place;          /* an operand read only where the output is written, or zero */
    uint32_t row_operands; /* bit i: operand i is an image that run_rows() takes by rows */
    int64_t tile_height;   /* rows worth computing at a time in a chain */
    int64_t row_multiple;  /* rows that are computed together anyway; zero for one */
    int64_t parts;         /* zero: as many bands of rows as are worth it */
    int64_t scratch_bytes; /* for each thread */
    int64_t weight_bytes;  /* read again with each tile */
    double cycles;         /* estimated, on one core, with the operands in cache */
    uint64_t flops;
    /* Filled in by add_step(). */
    const nnc_node *node;
    const cpu_kernels *kernels;
};

#define OPERANDS(...)                                                                              \
    .operand_count = NNC_LIST_COUNT(view, __VA_ARGS__), .operands = NNC_LIST(view, __VA_ARGS__)
#define PARAMS(value) .params = &(value), .params_size = sizeof(value)

static inline bool takes_by_rows(const step *s, int operand) {
    return s->row_operands >> operand & 1;
}

/* Estimated cycles that may pass without asking whether the run is cancelled. */
#define UNBROKEN_CYCLES 2e6

/* The `row_operands` of a step that takes one image to another. */
enum { IMAGE_TO_IMAGE = 1 << 0 | 1 << 1 };

/* The tile height of a step that does little for each element: rows enough to repay a call. */
static inline int64_t light_tile_height(const view *out) {
    enum { CHAIN_TILE_ELEMENTS = 2048 };
    return CHAIN_TILE_ELEMENTS / (out->shape.dims[AXIS_C] * out->shape.dims[AXIS_X]);
}

/* The first element of an image operand's row. */
static inline void *frame_row(const step *s, const frame *f, int operand, int64_t y) {
    const view *v = &s->operands[operand];
    const int64_t held = f->ring[operand] ? (uint32_t)y % (uint32_t)f->ring[operand] : y;
    return f->data[operand] + held * v->strides[AXIS_Y] * (int64_t)nnc_type_size(v->type);
}

/* How many rows from y on, up to `end`, are evenly spaced in every operand: rings wrap. */
static inline int64_t frame_even_rows(const step *s, const frame *f, int64_t y, int64_t end) {
    int64_t count = end - y;
    for (int i = 0; i < s->operand_count; i++)
        if (f->ring[i])
            count = lesser(count, f->ring[i] - (uint32_t)y % (uint32_t)f->ring[i]);
    return count;
}

/* The frame of a whole step, moved on to one image of the batch. */
static inline frame frame_for_image(const step *s, const frame *f, int64_t image) {
    frame moved = *f;
    for (int i = 0; i < s->operand_count; i++)
        if (takes_by_rows(s, i) && !f->ring[i])
            moved.data[i] += image * s->operands[i].strides[AXIS_N] *
                             (int64_t)nnc_type_size(s->operands[i].type);
    return moved;
}

/* One of `parts` even shares of `count`, cut at multiples of `unit`. */
static inline row_range share_of(int64_t count, int64_t unit, int64_t part, int64_t parts) {
    if (parts == 1)
        return (row_range){0, count};
    const int64_t units = divide_up(count, unit);
    return (row_range){lesser(units * part / parts * unit, count),
                       lesser(units * (part + 1) / parts * unit, count)};
}

#endif
