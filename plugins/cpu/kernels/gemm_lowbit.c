/* Floats times codes in blocks. One row makes each weight in a register, and uses it at once. More
 * rows would do that again and again, so they widen each panel once, for the float kernel. */
#include "cpu/kernels/gemm_tile.h"

enum { VECTORS = LOWBIT_COLUMNS / LANES, GEMM_WIDTH = PANEL_VECTORS * LANES, SETS = 4 };

typedef int32_t code_vec __attribute__((vector_size(sizeof(vec)), may_alias));
typedef float float_vec __attribute__((vector_size(sizeof(vec))));

typedef struct header {
    vec scales[VECTORS], zeros[VECTORS];
} header;

INLINE vec load_floats(const uint8_t *row, nnc_type type, int vector) {
    if (type == NNC_FLOAT32)
        return vec_load((const float *)row + vector * LANES);
    const uint16_t *from = (const uint16_t *)row + vector * LANES;
    return type == NNC_FLOAT16 ? vec_load_halves(from) : vec_load_bfloats(from);
}

INLINE header load_header(const lowbit_layout *l, const uint8_t *at) {
    header h;
    UNROLLED_FOR (int v = 0; v < VECTORS; v++) {
        h.scales[v] = load_floats(at, l->scale_type, v);
        h.zeros[v] = vec_splat((float)l->zero_point);
        if (l->zero_type)
            h.zeros[v] = vec_add(h.zeros[v], load_floats(at + l->zeros_at, l->zero_type, v));
    }
    return h;
}

INLINE vec weights_in(const header *h, const code_vec *line, int vector, int64_t field,
                      const int bits) {
    const code_vec codes = line[vector] >> (int)(field * bits) & ((1 << bits) - 1);
    return vec_mul(vec_sub((vec) __builtin_convertvector(codes, float_vec), h->zeros[vector]),
                   h->scales[vector]);
}

/* The weights at each depth multiply a row, or else `vectors` of them, from `first`, are stored. */
typedef struct consumer {
    vec sums[SETS][VECTORS]; /* several sets, to hide the latency of the additions */
    const float *a;
    float *to;
    int64_t to_stride, first, vectors;
} consumer;

INLINE void consume(consumer *c, const header *h, const code_vec *line, int64_t field,
                    const int set, const bool stores, const int bits) {
    UNROLLED_FOR (int v = 0; v < VECTORS; v++) {
        const vec weights = weights_in(h, line, v, field, bits);
        if (!stores)
            c->sums[set][v] = vec_accumulate(vec_splat(*c->a), weights, c->sums[set][v]);
        else if (v >= c->first && v < c->first + c->vectors)
            vec_store(c->to + (v - c->first) * LANES, weights);
    }
    if (stores)
        c->to += c->to_stride;
    else
        c->a++;
}

INLINE void consume_panel(consumer *c, const lowbit_layout *l, const uint8_t *from,
                          const bool stores, const int bits) {
    const int per_word = 32 / bits;
    for (int64_t block = 0; block < l->blocks; block++) {
        const header h = load_header(l, from + block * l->header_bytes);
        const code_vec *line = (const code_vec *)(from + l->codes_at + block * l->block_bytes);
        int64_t left = lowbit_depth_of(l, block);
        for (; left >= per_word; left -= per_word, line += VECTORS) {
            __builtin_prefetch((const char *)line + STREAM_AHEAD_BYTES);
            UNROLLED_FOR (int field = 0; field < per_word; field++)
                consume(c, &h, line, field, field % SETS, stores, bits);
        }
        for (int64_t field = 0; field < left; field++)
            consume(c, &h, line, field, 0, stores, bits);
    }
}

INLINE void multiply_row(const lowbit_job *job, const int bits) {
    const uint8_t *from = job->panels;
    for (int64_t column = 0; column < job->columns;
         column += LOWBIT_COLUMNS, from += job->layout->panel_bytes) {
        consumer c = {.a = job->a};
        vec totals[VECTORS];
        consume_panel(&c, job->layout, from, false, bits);
        UNROLLED_FOR (int v = 0; v < VECTORS; v++) {
            totals[v] = c.sums[0][v];
            UNROLLED_FOR (int set = 1; set < SETS; set++)
                totals[v] = vec_add(totals[v], c.sums[set][v]);
        }
        lowbit_store(job, 0, column, totals);
    }
}

INLINE void multiply_widened(const lowbit_job *job, const int bits) {
    const lowbit_layout *l = job->layout;
    for (int64_t column = 0; column < job->columns; column += GEMM_WIDTH) {
        const int64_t count = lesser(job->columns - column, GEMM_WIDTH);
        const int64_t width = round_up(count, LANES);
        for (int64_t at = 0; at < count; at += LOWBIT_COLUMNS)
            consume_panel(
                &(consumer){.to = (float *)job->room + at,
                            .to_stride = width,
                            .first =
                                GEMM_WIDTH < VECTORS * LANES ? column % LOWBIT_COLUMNS / LANES : 0,
                            .vectors = (width - at) / LANES},
                l, job->panels + (column + at) / LOWBIT_COLUMNS * l->panel_bytes, true, bits);
        ISA(gemm)
        (&(gemm_job){job->rows, count, 1, l->depth, job->a, job->a_stride, .b = job->room,
                     .bias = job->bias ? job->bias + column : NULL,
                     .addend = job->addend ? job->addend + column : NULL,
                     .addend_stride = job->addend_stride, .c = job->c + column,
                     .c_stride = job->c_stride, .min = job->min, .max = job->max});
    }
}

static void lowbit_gemm(const lowbit_job *job) {
    UNROLLED_FOR (int bits = 2; bits <= 8; bits *= 2) {
        if (job->layout->bits != bits)
            continue;
        if (job->rows == 1)
            multiply_row(job, bits);
        else
            multiply_widened(job, bits);
    }
}

void ISA(fill_lowbit_gemm)(cpu_kernels *kernels) {
    kernels->lowbit_gemm = lowbit_gemm;
}
