/* The product of staged rows and panels of weights. */
#include "cpu/int8/kernels/product.h"

#define TILE_ROWS(vectors)                                                                         \
    (TILE_SUMS / (vectors) < MOST_TILE_ROWS ? TILE_SUMS / (vectors) : MOST_TILE_ROWS)

typedef ivec tile[MOST_TILE_ROWS][TILE_VECTORS];

/* ---- Finishing a tile ---- */

typedef uint32_t uvec __attribute__((vector_size(sizeof(ivec))));

typedef struct panel {
    const ivec *header;
    int64_t columns; /* that exist */
    uint8_t *out;    /* the first row's */
    const narrowing *how;
} panel;

/* Sums wrap. */
INLINE ivec less_product(ivec sums, ivec factors, int32_t factor) {
    return (ivec)((uvec)sums - (uvec)factors * (uint32_t)factor);
}

static __attribute__((noinline)) void store_wide(const product_job *job, const panel *p,
                                                 int vectors, int64_t first, int rows,
                                                 const ivec *sums) {
    const wide_result wide = *job->wide;
    const int64_t stride = job->out_stride;
    for (int v = 0; v < vectors && v * LANES < p->columns; v++) {
        const ivec weight_sums = p->header[PANEL_START * vectors + v];
        const fvec factors = (fvec)p->header[PANEL_FACTOR * vectors + v];
        const fvec bias = (fvec)p->header[PANEL_BIAS * vectors + v];
        const int64_t left = p->columns - v * LANES;
        uint8_t *out = p->out + first * stride + v * sizeof(ivec);
        for (int r = 0; r < rows; r++, out += stride) {
            ivec result =
                less_product(sums[r * vectors + v], weight_sums, wide.zero_points[first + r]);
            if (wide.scales) {
                const fvec real = to_floats(result) * (factors * wide.scales[first + r]);
                result = (ivec)limit_fvec(real + bias, wide.min, wide.max);
            }
            if (left >= LANES)
                memcpy(out, &result, sizeof result);
            else
                memcpy(out, &(ivec[]){result}, (size_t)left * sizeof(int32_t));
        }
    }
}

static __attribute__((noinline)) void store_bytes(const product_job *job, const panel *p,
                                                  int vectors, int64_t first, int rows,
                                                  const ivec *sums) {
    const fvec *factors = (const fvec *)p->header + PANEL_FACTOR * vectors;
    for (int r = 0; r < rows; r++) {
        fvec steps[4];
        uint8_t bytes[4 * LANES];
        UNROLLED_FOR (int i = 0; i < 4; i++) {
            const int v = i & (vectors - 1);
            steps[i] = to_floats(sums[r * vectors + v]) * factors[v];
        }
        store_quarters(bytes, confine(narrow_floats(steps, p->how, true), p->how), 0, 4, 4 * LANES);
        memcpy(p->out + (first + r) * job->out_stride, bytes, (size_t)p->columns);
    }
}

/* The common case. */
INLINE void finish_tile(const product_job *job, const panel *p, tile sums, int64_t first,
                        const int rows, const int vectors) {
    const int together = 4 / vectors, count = (rows + together - 1) / together;
    const fvec *factors = (const fvec *)p->header + PANEL_FACTOR * vectors;
    byte_vector bytes[MOST_TILE_ROWS];
    UNROLLED_FOR (int k = 0; k < count; k++) {
        fvec steps[4];
        UNROLLED_FOR (int i = 0; i < 4; i++) {
            const int r = k * together + i / vectors, v = i % vectors;
            steps[i] = to_floats(sums[r < rows ? r : rows - 1][v]) * factors[v];
        }
        bytes[k] = narrow_floats(steps, p->how, false);
    }
    confine_all(bytes, count, job->range, p->how);
    const int64_t stride = job->out_stride, columns = p->columns;
    uint8_t *out = p->out + first * stride;
    UNROLLED_FOR (int r = 0; r < rows; r++, out += stride) {
        OPAQUE(out);
        store_quarters(out, bytes[r / together], r % together * vectors, vectors, columns);
    }
}

/* ---- Tiles ---- */

INLINE void sum_runs(const product_job *job, tile sums, const int rows, const int vectors,
                     int64_t first, const uint8_t *weights, const ivec *care) {
    const uint8_t *starts[MOST_TILE_ROWS];
    const int64_t steps = job->run_steps;
    UNROLLED_FOR (int r = 0; r < rows; r++)
        starts[r] = job->starts[first + r];
    const int64_t *offset = job->run_offsets, *end = offset + job->run_count;
    do {
        accumulate(sums, rows, vectors, starts, *offset, (const int8_t *)weights, steps, care);
        weights += steps * vectors * LANES * STEP_DEPTH;
    } while (++offset < end);
}

/* Tiles of `rows` rows, from `first` up to `end`. */
INLINE void multiply_tiles(const product_job *job, const panel *p, int64_t first, int64_t end,
                           const int rows, const int vectors) {
    const ivec *header = p->header;
    const ivec *zero_points = header + PANEL_ZERO_POINT * vectors;
    const uint8_t *weights = (const uint8_t *)(header + PANEL_HEADERS * vectors);
    static const ivec nothing[TILE_VECTORS];
    const ivec *starts = job->wide ? nothing : header + PANEL_START * vectors;
    const bool common =
        !job->wide && !job->large_factors && (MASKS_BYTES || p->columns == vectors * LANES);
    const bool careful = needs_care(job, zero_points, vectors);
    for (; first < end; first += rows) {
        tile sums;
        UNROLLED_FOR (int i = 0; i < rows * vectors; i++)
            sums[i / vectors][i % vectors] = starts[i % vectors];
        if (job->offset_weights && !WIDENS)
            UNROLLED_FOR (int i = 0; i < rows * vectors; i++)
                sums[i / vectors][i % vectors] =
                    less_product(starts[i % vectors], zero_points[i % vectors] >> 16,
                                 job->row_sums[first + i / vectors]);
        if (careful)
            sum_runs(job, sums, rows, vectors, first, weights, zero_points);
        else
            sum_runs(job, sums, rows, vectors, first, weights, NULL);

        if (common) {
            finish_tile(job, p, sums, first, rows, vectors);
            continue;
        }
        ivec spilled[TILE_SUMS];
        UNROLLED_FOR (int i = 0; i < rows * vectors; i++)
            spilled[i] = sums[i / vectors][i % vectors];
        (job->wide ? store_wide : store_bytes)(job, p, vectors, first, rows, spilled);
    }
}

typedef void tile_function(const product_job *job, const panel *p, int64_t first, int64_t end);

#define TILES(name, rows, vectors)                                                                 \
    static void name(const product_job *job, const panel *p, int64_t first, int64_t end) {         \
        multiply_tiles(job, p, first, end, rows, vectors);                                         \
    }

#define TILES_OF_WIDTH(name, vectors)                                                              \
    TILES(name##_full, TILE_ROWS(vectors), vectors)                                                \
    TILES(name##_4, 4, vectors)                                                                    \
    TILES(name##_2, 2, vectors)                                                                    \
    TILES(name##_1, 1, vectors)                                                                    \
    static tile_function *const name[] = {name##_full, TILE_ROWS(vectors) > 4 ? name##_4 : NULL,   \
                                          name##_2, name##_1};

TILES_OF_WIDTH(one_wide, 1)
TILES_OF_WIDTH(two_wide, 2)
#if TILE_VECTORS == 4
TILES_OF_WIDTH(four_wide, 4)
#endif

INLINE void multiply_panel(const product_job *job, const panel *p, tile_function *const *tiles,
                           const int tallest) {
    int64_t row = (int64_t)((size_t)job->rows / (size_t)tallest) * tallest;
    if (row > 0)
        tiles[0](job, p, 0, row);
    UNROLLED_FOR (int i = 1; i < 4; i++) {
        const int height = 8 >> i;
        if (height < tallest && job->rows - row >= height) {
            tiles[i](job, p, row, row + height);
            row += height;
        }
    }
}

INLINE int64_t sum_rows(const product_job *job, int64_t first, const int rows) {
    for (; first + rows <= job->rows; first += rows) {
        tile sums = {0};
        sum_runs(job, sums, rows, 1, first, job->ones, NULL);
        UNROLLED_FOR (int r = 0; r < rows; r++)
            job->row_sums[first + r] = sums[r][0][0];
    }
    return first;
}

static void multiply(const product_job *job) {
    const int64_t column_bytes = COLUMN_HEADER_BYTES + job->run_count * job->run_steps * STEP_DEPTH;
    const narrowing how = narrowing_for(job->range);
    if (!WIDENS && job->offset_weights)
        sum_rows(job, sum_rows(job, 0, TILE_ROWS(1)), 1);
    for (int64_t column = 0; column < job->columns;) {
        const int64_t left = job->columns - column;
        const int64_t width = next_panel_width(LANES, TILE_VECTORS * LANES, left);
        const panel p = {(const ivec *)(job->panels + column * column_bytes), lesser(left, width),
                         job->out + column * (job->wide ? 4 : 1), &how};
        if (width == LANES)
            multiply_panel(job, &p, one_wide, TILE_ROWS(1));
        else if (width == 2 * LANES)
            multiply_panel(job, &p, two_wide, TILE_ROWS(2));
#if TILE_VECTORS == 4
        else
            multiply_panel(job, &p, four_wide, TILE_ROWS(4));
#endif
        column += width;
    }
}

void ISA(fill_multiply)(product_kernels *kernels) {
    ISA(fill_depthwise)(&kernels->depthwise);
    kernels->tile_rows = TILE_ROWS(TILE_VECTORS);
    kernels->multiply = multiply;
}
