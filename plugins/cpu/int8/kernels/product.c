/* The product of staged rows and panels of weights, compiled once for each instruction set.
 * PRODUCT_HEADER supplies all that differs:
 *
 *   ISA(name), ISA_NAME, RATE, WIDENS, UNSIGNED_INPUT, STEP_DEPTH   as in product_kernels
 *   LANES, TILE_ROWS, TILE_VECTORS    the sums in a vector, and the most that fit in registers
 *   ivec, fvec                        vectors of int32 and float, with C's operators
 *   accumulate()                      adds the products of one run to a tile
 *   round_ivec(), limit_fvec()        to nearest even; a clamp that passes a NaN on
 *   narrow(), store_quarters()        four vectors of rounded sums as bytes; and storing some
 *   stage_block()                     stages BLOCK bytes */
#include "cpu/int8/kernels.h"
#include "cpu/kernels/unroll.h"

#include PRODUCT_HEADER

enum { ELEMENT = WIDENS ? 2 : 1 };

void ISA(fill_product)(product_kernels *kernels);
void ISA(fill_lowbit)(lowbit_kernels *kernels);

/* ---- Staging ---- */

INLINE void stage_one(uint8_t *to, uint8_t byte) {
    const int16_t wide = (int16_t)byte_value(NNC_INT8, byte);
    memcpy(to, &wide, ELEMENT);
}

INLINE void stage_run(uint8_t *to, const uint8_t *from, int64_t count, uint8_t flip) {
    if (count >= BLOCK) {
        for (int64_t i = 0; i < count - BLOCK; i += BLOCK)
            stage_block(to + i * ELEMENT, from + i, flip);
        stage_block(to + (count - BLOCK) * ELEMENT, from + count - BLOCK, flip);
    } else {
        for (int64_t i = 0; i < count; i++)
            stage_one(to + i * ELEMENT, from[i] ^ flip);
    }
}

static void stage(const stage_job *job) {
    const stage_job j = *job;
    if (j.channel_stride != 1) {
        for (int64_t c = 0; c < j.channels; c++)
            for (int64_t p = 0; p < j.pixels; p++)
                stage_one(j.to + (p * j.channels + c) * ELEMENT,
                          j.from[p * j.pixel_stride + c * j.channel_stride] ^ j.flip);
    } else if (j.pixel_stride == j.channels) {
        stage_run(j.to, j.from, j.pixels * j.channels, j.flip);
    } else {
        for (int64_t p = 0; p < j.pixels; p++)
            stage_run(j.to + p * j.channels * ELEMENT, j.from + p * j.pixel_stride, j.channels,
                      j.flip);
    }
}

/* ---- Finishing a tile ---- */

typedef uint32_t uvec __attribute__((vector_size(sizeof(ivec))));

typedef struct panel {
    const ivec *header;
    int64_t columns; /* that exist */
    uint8_t *out;    /* the first row's */
} panel;

INLINE fvec to_floats(ivec sums) {
    return __builtin_convertvector(sums, fvec);
}

/* Sums wrap. */
INLINE ivec less_product(ivec sums, ivec factors, int32_t factor) {
    return (ivec)((uvec)sums - (uvec)factors * (uint32_t)factor);
}

static void store_wide(const product_job *job, const panel *p, int vectors, int64_t row,
                       const ivec *sums) {
    const wide_result *wide = job->wide;
    uint8_t *out = p->out + row * job->out_stride;
    for (int v = 0; v < vectors && v * LANES < p->columns; v++) {
        ivec result =
            less_product(sums[v], p->header[PANEL_START * vectors + v], wide->zero_points[row]);
        if (wide->scales) {
            const fvec steps = (fvec)p->header[PANEL_FACTOR * vectors + v] * wide->scales[row];
            const fvec real = to_floats(result) * steps;
            result = (ivec)limit_fvec(real + (fvec)p->header[PANEL_BIAS * vectors + v], wide->min,
                                      wide->max);
        }
        if (p->columns - v * LANES >= LANES)
            memcpy(out + v * sizeof result, &result, sizeof result);
        else
            memcpy(out + v * sizeof result, &result,
                   (size_t)(p->columns - v * LANES) * sizeof(int32_t));
    }
}

static void store_bytes(const product_job *job, const panel *p, int vectors, int64_t row,
                        const ivec *sums) {
    ivec rounded[4] = {0};
    uint8_t bytes[4 * LANES];
    for (int v = 0; v < vectors; v++)
        rounded[v] =
            round_ivec(limit_fvec(to_floats(sums[v]) * (fvec)p->header[PANEL_FACTOR * vectors + v],
                                  -(float)SATURATING_STEPS, (float)SATURATING_STEPS));
    const narrowing how = narrowing_for(job->range);
    store_quarters(bytes, narrow(rounded, &how), 0, 4);
    memcpy(p->out + row * job->out_stride, bytes, (size_t)p->columns);
}

/* For all but the common case. */
static __attribute__((noinline)) void finish_rows(const product_job *job, const panel *p,
                                                  int vectors, int64_t first, int rows,
                                                  const ivec *sums) {
    for (int r = 0; r < rows; r++) {
        if (job->wide)
            store_wide(job, p, vectors, first + r, sums + r * vectors);
        else
            store_bytes(job, p, vectors, first + r, sums + r * vectors);
    }
}

INLINE void finish_tile(ivec sums[TILE_ROWS][TILE_VECTORS], const int rows, const int vectors,
                        const ivec *factors, const narrowing *how, uint8_t *out,
                        int64_t out_stride) {
    const int together = 4 / vectors;
    UNROLLED_FOR (int first = 0; first < rows; first += together) {
        ivec rounded[4];
        UNROLLED_FOR (int i = 0; i < 4; i++) {
            const int r = first + i / vectors, v = i % vectors;
            rounded[i] =
                r < rows ? round_ivec(to_floats(sums[r][v]) * (fvec)factors[v]) : rounded[0];
        }
        const byte_vector bytes = narrow(rounded, how);
        UNROLLED_FOR (int i = 0; i < together; i++)
            if (first + i < rows)
                store_quarters(out + (first + i) * out_stride, bytes, i * vectors, vectors);
    }
}

/* ---- Tiles ---- */

INLINE void sum_runs(const product_job *job, ivec sums[TILE_ROWS][TILE_VECTORS], const int rows,
                     const int vectors, int64_t first, const uint8_t *weights,
                     const ivec *zero_points) {
    const uint8_t *starts[TILE_ROWS];
    const int64_t steps = job->run_steps;
    UNROLLED_FOR (int r = 0; r < rows; r++)
        starts[r] = job->starts[first + r];
    const int64_t *offset = job->run_offsets, *end = offset + job->run_count;
    do {
        accumulate(sums, rows, vectors, starts, *offset, (const int8_t *)weights, steps,
                   zero_points);
        weights += steps * vectors * LANES * STEP_DEPTH;
    } while (++offset < end);
}

/* Tiles of `rows` rows, from `first` up to `end`. */
INLINE void multiply_tiles(const product_job *job, const panel *p, int64_t first, int64_t end,
                           const int rows, const int vectors, const bool offset) {
    const ivec *header = p->header;
    const ivec *zero_points = header + PANEL_ZERO_POINT * vectors;
    static const ivec nothing[TILE_VECTORS];
    const ivec *starts = job->wide ? nothing : header + PANEL_START * vectors;
    const bool common = !job->wide && !job->large_factors && p->columns == vectors * LANES;
    const narrowing how = narrowing_for(job->range);
    for (; first < end; first += rows) {
        ivec sums[TILE_ROWS][TILE_VECTORS];
        UNROLLED_FOR (int r = 0; r < rows; r++)
            UNROLLED_FOR (int v = 0; v < vectors; v++)
                sums[r][v] = offset && !WIDENS ? less_product(starts[v], zero_points[v] >> 16,
                                                              job->row_sums[first + r])
                                               : starts[v];
        sum_runs(job, sums, rows, vectors, first,
                 (const uint8_t *)(header + PANEL_HEADERS * vectors),
                 offset && WIDENS ? zero_points : NULL);
        if (common) {
            finish_tile(sums, rows, vectors, header + PANEL_FACTOR * vectors, &how,
                        p->out + first * job->out_stride, job->out_stride);
            continue;
        }
        ivec spilled[TILE_ROWS * TILE_VECTORS];
        UNROLLED_FOR (int i = 0; i < rows * vectors; i++)
            spilled[i] = sums[i / vectors][i % vectors];
        finish_rows(job, p, vectors, first, rows, spilled);
    }
}

typedef void tile_function(const product_job *job, const panel *p, int64_t first, int64_t end);

#define TILES(name, rows, vectors)                                                                 \
    static void name(const product_job *job, const panel *p, int64_t first, int64_t end) {         \
        if (job->offset_weights)                                                                   \
            multiply_tiles(job, p, first, end, rows, vectors, true);                               \
        else                                                                                       \
            multiply_tiles(job, p, first, end, rows, vectors, false);                              \
    }

#define TILES_OF_WIDTH(name, vectors)                                                              \
    TILES(name##_full, TILE_ROWS, vectors)                                                         \
    TILES(name##_4, 4, vectors)                                                                    \
    TILES(name##_2, 2, vectors)                                                                    \
    TILES(name##_1, 1, vectors)                                                                    \
    static tile_function *const name[] = {name##_full, TILE_ROWS > 4 ? name##_4 : NULL, name##_2,  \
                                          name##_1};

TILES_OF_WIDTH(one_wide, 1)
TILES_OF_WIDTH(two_wide, 2)
#if TILE_VECTORS == 4
TILES_OF_WIDTH(four_wide, 4)
static tile_function *const *const tiles_by_width[] = {one_wide, two_wide, four_wide};
#else
static tile_function *const *const tiles_by_width[] = {one_wide, two_wide};
#endif

static void multiply_panel(const product_job *job, const panel *p, int64_t vectors) {
    static const int heights[] = {TILE_ROWS, 4, 2, 1};
    tile_function *const *tiles = tiles_by_width[vectors / 2];
    int64_t row = job->rows / TILE_ROWS * TILE_ROWS;
    if (row > 0)
        tiles[0](job, p, 0, row);
    for (size_t i = 1; i < NNC_COUNT(heights); i++) {
        if (job->rows - row >= heights[i]) {
            tiles[i](job, p, row, row + heights[i]);
            row += heights[i];
        }
    }
}

INLINE int64_t sum_rows(const product_job *job, int64_t first, const int rows) {
    for (; first + rows <= job->rows; first += rows) {
        ivec sums[TILE_ROWS][TILE_VECTORS] = {0};
        sum_runs(job, sums, rows, 1, first, job->ones, NULL);
        UNROLLED_FOR (int r = 0; r < rows; r++)
            job->row_sums[first + r] = sums[r][0][0];
    }
    return first;
}

static void multiply(const product_job *job) {
    const int64_t column_bytes = COLUMN_HEADER_BYTES + job->run_count * job->run_steps * STEP_DEPTH;
    if (!WIDENS && job->offset_weights)
        sum_rows(job, sum_rows(job, 0, TILE_ROWS), 1);
    for (int64_t column = 0; column < job->columns;) {
        const int64_t left = job->columns - column;
        const int64_t width = next_panel_width(LANES, TILE_VECTORS * LANES, left);
        const panel p = {(const ivec *)(job->panels + column * column_bytes),
                         left < width ? left : width, job->out + column * (job->wide ? 4 : 1)};
        multiply_panel(job, &p, width / LANES);
        column += width;
    }
}

void ISA(fill_product)(product_kernels *kernels) {
    *kernels = (product_kernels){ISA_NAME,   LANES,   TILE_VECTORS * LANES, TILE_ROWS,
                                 STEP_DEPTH, WIDENS,  UNSIGNED_INPUT,       RATE,
                                 stage,      multiply};
    ISA(fill_lowbit)(&kernels->lowbit);
}
