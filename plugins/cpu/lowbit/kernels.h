/* Products whose weights are codes of 2, 4 or 8 bits, with a scale for each block of the depth. A
 * weight is (code - zero point) * scale.
 *
 * Every instruction set has the same panels, of LOWBIT_COLUMNS columns. One starts with a header
 * for each block: the columns' scales, then any zero points. Lines of codes follow. A line has a
 * 32-bit word for each column, with consecutive codes from its low bits up, so each lane of a
 * vector works on one column and no sums are ever added across lanes. */
#ifndef CPU_LOWBIT_KERNELS_H
#define CPU_LOWBIT_KERNELS_H

#include "common/integers.h"
#include "cpu/prefetch.h"

#include <nncore/util.h>

enum {
    LOWBIT_COLUMNS = 16,
    LOWBIT_LINE_BYTES = LOWBIT_COLUMNS * sizeof(uint32_t),
    LOWBIT_UNIT = 16,     /* blocks are padded to a multiple of this depth */
    LOWBIT_MOST_ROWS = 8, /* of a tile of bytes */
};

/* Part of the key of packed weights. */
typedef struct lowbit_layout {
    int64_t bits, depth, block_depth;
    int64_t zero_point;             /* added to the header's */
    nnc_type scale_type, zero_type; /* of floats; the second is unknown if headers have none */
    /* From lowbit_complete(). */
    int64_t blocks, block_units;
    int64_t zeros_at, header_bytes; /* within a block's header, and all of it */
    int64_t codes_at, block_bytes, panel_bytes;
} lowbit_layout;

static inline lowbit_layout lowbit_complete(lowbit_layout l) {
    l.blocks = divide_up(l.depth, l.block_depth);
    l.block_units = divide_up(l.block_depth, LOWBIT_UNIT);
    l.zeros_at = LOWBIT_COLUMNS * (int64_t)nnc_type_size(l.scale_type);
    l.header_bytes = l.zeros_at + LOWBIT_COLUMNS * (int64_t)nnc_type_size(l.zero_type);
    l.codes_at = round_up(l.blocks * l.header_bytes, LOWBIT_LINE_BYTES);
    l.block_bytes = l.block_units * LOWBIT_UNIT * l.bits / 8 * LOWBIT_COLUMNS;
    l.panel_bytes = l.codes_at + l.blocks * l.block_bytes;
    return l;
}

/* Of a block, the last of which may be short. */
static inline int64_t lowbit_depth_of(const lowbit_layout *l, int64_t block) {
    return lesser(l->block_depth, l->depth - block * l->block_depth);
}

/* c = clamp(a b + bias + addend). Strides count elements. */
typedef struct lowbit_job {
    const lowbit_layout *layout;
    int64_t rows, columns;
    const float *a;
    int64_t a_stride;
    const uint8_t *panels;
    const float *bias;   /* may be NULL; readable to the end of its last panel */
    const float *addend; /* may be NULL, or c itself */
    int64_t addend_stride;
    float *c;
    int64_t c_stride;
    float min, max;
    void *room; /* for the rows of a as bytes, or for a widened panel of the float GEMM */
} lowbit_job;

/* The kernels that round each block of a's rows to bytes first, as MatMulNBits may. */
typedef struct lowbit_kernels {
    void (*quantize)(const lowbit_job *job); /* fills the room */
    void (*multiply)(const lowbit_job *job);
} lowbit_kernels;

/* The room that one row may take as bytes: the bytes, and at most two floats for each unit. */
static inline int64_t lowbit_row_room(const lowbit_layout *l) {
    return l->blocks * l->block_units * (LOWBIT_UNIT + 2 * (int64_t)sizeof(float));
}

/* Finishes one row of the panel that starts at `column`, a float at a time. */
static __attribute__((noinline, unused)) void lowbit_store(const lowbit_job *job, int64_t row,
                                                           int64_t column, const void *sums) {
    float y[LOWBIT_COLUMNS];
    memcpy(y, sums, sizeof y);
    for (int64_t n = column; n < lesser(column + LOWBIT_COLUMNS, job->columns); n++) {
        const float sum = y[n - column] + (job->bias ? job->bias[n] : 0) +
                          (job->addend ? job->addend[row * job->addend_stride + n] : 0);
        job->c[row * job->c_stride + n] = sum < job->min   ? job->min
                                          : sum > job->max ? job->max
                                                           : sum;
    }
}

#endif
