/* Transposition, as rounds of interleaving. */
#include "cpu/kernels/simd.h"

enum { ELEMENT = sizeof(element) };

/* Afterwards the `count` vectors, read in order, hold their first lanes, then their second... */
INLINE void interleave(vec *rows, const int count) {
    UNROLLED_FOR (int round = 1; round < count; round *= 2) {
        vec mixed[LANES];
        UNROLLED_FOR (int i = 0; i < count / 2; i++) {
            mixed[2 * i] = vec_zip_low(rows[i], rows[i + count / 2]);
            mixed[2 * i + 1] = vec_zip_high(rows[i], rows[i + count / 2]);
        }
        UNROLLED_FOR (int i = 0; i < count; i++)
            rows[i] = mixed[i];
    }
}

/* LANES columns of `count` rows. The vectors that result are stored `out_step` bytes apart. */
INLINE void transpose_block(const char *in, int64_t in_step, char *out, int64_t out_step,
                            const int count) {
    vec rows[LANES];
    UNROLLED_FOR (int i = 0; i < count; i++) {
        rows[i] = vec_load(in + i * in_step);
        if (sizeof(vec) == CACHE_LINE_BYTES) /* processors do not follow so many streams */
            __builtin_prefetch(in + i * in_step + 2 * CACHE_LINE_BYTES);
    }
    if (count == 3) {
        vec_store_triples(out, rows[0], rows[1], rows[2]);
        return;
    }
    interleave(rows, count);
    UNROLLED_FOR (int i = 0; i < count; i++)
        vec_store(out + i * out_step, rows[i]);
}

INLINE void interleave_rows(const char *in, int64_t in_step, int64_t columns, char *out,
                            const int rows) {
    for (int64_t start = 0; start < columns; start += LANES) {
        const int64_t column = block_start(start, columns, LANES);
        transpose_block(in + column * ELEMENT, in_step, out + column * rows * ELEMENT, sizeof(vec),
                        rows);
    }
}

static void transpose_elements(const char *in, int64_t in_step, int64_t rows, int64_t columns,
                               char *out, int64_t out_step) {
    for (int64_t row = 0; row < rows && rows <= columns; row++)
        for (int64_t column = 0; column < columns; column++)
            memcpy(out + column * out_step + row * ELEMENT, in + row * in_step + column * ELEMENT,
                   ELEMENT);
    for (int64_t column = 0; column < columns && rows > columns; column++)
        for (int64_t row = 0; row < rows; row++)
            memcpy(out + column * out_step + row * ELEMENT, in + row * in_step + column * ELEMENT,
                   ELEMENT);
}

static void transpose(const void *from, int64_t in_stride, int64_t rows, int64_t columns, void *to,
                      int64_t out_stride) {
    enum { BAND = 64 }; /* rows whose lines stay in cache until all their columns are used */
    const char *in = from;
    char *out = to;
    const int64_t in_step = in_stride * ELEMENT;
    const int64_t out_step = out_stride * ELEMENT;
    if (columns >= LANES && rows == 2 && out_stride == 2)
        interleave_rows(in, in_step, columns, out, 2);
    else if (columns >= LANES && rows == 3 && out_stride == 3)
        interleave_rows(in, in_step, columns, out, 3);
    else if (columns >= LANES && rows == 4 && out_stride == 4)
        interleave_rows(in, in_step, columns, out, 4);
    else if (columns < LANES || rows < LANES)
        transpose_elements(in, in_step, rows, columns, out, out_step);
    else
        for (int64_t band = 0; band < rows; band += BAND)
            for (int64_t x = 0; x < columns; x += LANES)
                for (int64_t y = band; y < lesser(band + BAND, rows); y += LANES) {
                    const int64_t row = block_start(y, rows, LANES);
                    const int64_t column = block_start(x, columns, LANES);
                    transpose_block(in + row * in_step + column * ELEMENT, in_step,
                                    out + column * out_step + row * ELEMENT, out_step, LANES);
                }
}

static void zip(const map_job *shared) {
    const map_job job = *shared; /* a copy that stores cannot alias */
    for (int64_t row = 0; row < job.rows; row++) {
        const element *a = elements(job.in[0].data) + row * job.in[0].stride;
        const element *b = elements(job.in[1].data) + row * job.in[1].stride;
        element *out = elements(job.out) + row * job.out_stride;
        for (int64_t i = 0; job.columns < LANES && i < job.columns; i++) {
            out[2 * i] = a[i];
            out[2 * i + 1] = b[i];
        }
        for (int64_t start = 0; job.columns >= LANES && start < job.columns; start += LANES) {
            const int64_t i = block_start(start, job.columns, LANES);
            const vec first = vec_load(a + i);
            const vec second = vec_load(b + i);
            vec_store(out + 2 * i, vec_zip_low(first, second));
            vec_store(out + 2 * i + LANES, vec_zip_high(first, second));
        }
    }
}

static void unzip(const map_job *shared) {
    const map_job job = *shared;
    for (int64_t row = 0; row < job.rows; row++) {
        const element *in = elements(job.in[0].data) + row * job.in[0].stride;
        element *out = elements(job.out) + row * job.out_stride;
        for (int64_t i = 0; job.columns < LANES && i < job.columns; i++)
            out[i] = in[2 * i];
        for (int64_t start = 0; job.columns >= LANES && start < job.columns; start += LANES) {
            const int64_t i = block_start(start, job.columns, LANES);
            vec_store(out + i, vec_load_alternate(in + 2 * i));
        }
    }
}

void ISA(fill_transpose)(cpu_kernels *kernels) {
    kernels->zip = zip;
    kernels->unzip = unzip;
    kernels->transpose = transpose;
}
