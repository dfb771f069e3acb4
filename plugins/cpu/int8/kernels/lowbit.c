/* Rows of bytes times codes in blocks. Besides what product.h lists, PRODUCT_HEADER has:
 *
 *   DOT_ROWS, RUN_UNITS      the rows of a tile, and the units of depth that its sums can hold
 *   WHOLE_BYTES              whether add_dots() takes 8-bit codes; if so less BYTE_OFFSET, as int8
 *   dots                     one row's sums for a vector of columns
 *   add_dots(), total_dots() adds 8 steps of depth to a tile; gives its sums as int32
 *   fold_lanes()             the largest of a vector's lanes, or else their wrapping sum
 *   load_halves(), load_bfloats(), splat(), multiply_add(), larger_lanes()
 *
 * Each block of a row is scaled so that its largest element is 127. A block is one run, or several
 * if the sums could not hold it. For each run, the exact sum of bytes times codes loses the zero
 * point times the sum of the bytes, and then takes both scales.
 *
 * The rows lie in the room tile by tile, in the order in which they are read: for each run, each
 * row's factors, then [unit][row][LOWBIT_UNIT]. Masking a line gives every second or fourth code of
 * each column, so a unit's bytes are shuffled to match. */
#include "cpu/int8/kernels/product.h"

#include <math.h>

_Static_assert(LOWBIT_MOST_ROWS % DOT_ROWS == 0, "threads must get whole tiles");

typedef struct factors {
    float scale, sum; /* the second of the run's bytes */
} factors;

typedef uint32_t words __attribute__((vector_size(sizeof(ivec))));
typedef float loose_fvec __attribute__((vector_size(sizeof(fvec)), aligned(4), may_alias));
typedef int8_t unit_bytes __attribute__((vector_size(LOWBIT_UNIT)));

/* Blocks of 32 four-bit codes are so common that they get loops of constant length. */
static bool is_common(const lowbit_layout *l) {
    return l->bits == 4 && l->block_units == 2;
}

/* The last few rows are a tile each. */
static int tile_height(int64_t rows_left) {
    return rows_left >= DOT_ROWS ? DOT_ROWS : 1;
}

/* ---- Rounding the rows ---- */

/* Lanes past `count` are zero. */
INLINE void load_unit(fvec unit[LOWBIT_VECTORS], const float *from, int64_t count) {
    float padded[LOWBIT_UNIT];
    if (count < LOWBIT_UNIT) {
        for (int i = 0; i < LOWBIT_UNIT; i++)
            padded[i] = i < count ? from[i] : 0;
        from = padded;
    }
    UNROLLED_FOR (int v = 0; v < LOWBIT_VECTORS; v++)
        unit[v] = ((const loose_fvec *)from)[v];
}

/* By their bits, among which a NaN is the largest. */
INLINE float largest_magnitude(const float *from, int64_t count) {
    ivec largest = {0};
    for (int64_t at = 0; at < count; at += LOWBIT_UNIT) {
        fvec unit[LOWBIT_VECTORS];
        load_unit(unit, from + at, count - at);
        UNROLLED_FOR (int v = 0; v < LOWBIT_VECTORS; v++)
            largest = larger_lanes(largest, (ivec)unit[v] & INT32_MAX);
    }
    return ((fvec)(ivec){fold_lanes(largest, true)})[0];
}

/* Returns the bytes' sums by lane. */
INLINE words round_unit(int8_t *to, const float *from, int64_t count, float gain, int64_t bits) {
    const narrowing how = narrowing_for((byte_range){0, -INT8_MAX, INT8_MAX});
    fvec unit[LOWBIT_VECTORS];
    ivec rounded[4];
    words sums = {0};
    unit_bytes x;
    load_unit(unit, from, count);
    UNROLLED_FOR (int v = 0; v < 4; v++)
        rounded[v] = round_ivec(unit[v % LOWBIT_VECTORS] * gain);
    UNROLLED_FOR (int v = 0; v < LOWBIT_VECTORS; v++)
        sums += (words)rounded[v];
    store_quarters((uint8_t *)&x, confine(narrow(rounded, &how), &how), 0, LOWBIT_VECTORS,
                   LOWBIT_UNIT);
    if (bits == 4)
        x = __builtin_shufflevector(x, x, 0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15);
    if (bits == 2)
        x = __builtin_shufflevector(x, x, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    memcpy(to, &x, sizeof x);
    return sums;
}

/* Returns the tile's next block. One that is not all finite gets a scale of NaN, and one too small
 * to divide by counts as zeros. */
INLINE int8_t *quantize_block(int8_t *tile, int64_t row, int64_t rows, const float *from,
                              int64_t count, int64_t units, int64_t bits) {
    const float largest = largest_magnitude(from, count);
    const float gain = largest > 0x1p-120F ? INT8_MAX / largest : 0;
    for (int64_t first = 0; first < units; first += RUN_UNITS) {
        factors *own = (factors *)tile + row;
        words sums = {0};
        tile += rows * (int64_t)sizeof *own;
        for (int64_t u = first; u < lesser(first + RUN_UNITS, units);
             u++, tile += rows * LOWBIT_UNIT)
            sums += round_unit(tile + row * LOWBIT_UNIT, from + lesser(u * LOWBIT_UNIT, count),
                               count - u * LOWBIT_UNIT, gain, bits);
        *own = (factors){isfinite(largest) ? largest * (1.0F / INT8_MAX) : NAN,
                         (float)fold_lanes((ivec)sums, false)};
    }
    return tile;
}

static void quantize_row(const lowbit_layout *shared, const float *a, int8_t *tile, int64_t row,
                         int64_t rows) {
    const lowbit_layout l = *shared; /* a copy that stores cannot alias */
    for (int64_t block = 0; block < l.blocks; block++, a += l.block_depth) {
        const int64_t count = lowbit_depth_of(&l, block);
        tile = is_common(&l) && count == 2 * LOWBIT_UNIT
                   ? quantize_block(tile, row, rows, a, 2 * LOWBIT_UNIT, 2, 4)
                   : quantize_block(tile, row, rows, a, count, l.block_units, l.bits);
    }
}

static void quantize(const lowbit_job *job) {
    for (int64_t first = 0, rows = 0; first < job->rows; first += rows) {
        rows = tile_height(job->rows - first);
        for (int64_t row = 0; row < rows; row++)
            quantize_row(job->layout, job->a + (first + row) * job->a_stride,
                         (int8_t *)job->room + first * lowbit_row_room(job->layout), row, rows);
    }
}

/* ---- Multiplying ---- */

INLINE fvec load_floats(const uint8_t *row, nnc_type type, int vector) {
    if (type == NNC_FLOAT32)
        return ((const loose_fvec *)row)[vector];
    const uint16_t *from = (const uint16_t *)row + vector * LANES;
    return type == NNC_FLOAT16 ? load_halves(from) : load_bfloats(from);
}

/* A unit's codes for four steps of depth, a byte each. Unless add_dots() takes 8-bit codes whole,
 * their low and high halves are two planes, which take a pass each. */
INLINE ivec codes_of(const ivec *unit, const int quad, const int vector, const int plane,
                     const int bits) {
    const int per_byte = 8 / bits;
    const words line = (words)unit[quad / per_byte * LOWBIT_VECTORS + vector];
    if (bits == 8 && WHOLE_BYTES)
        return (ivec)(line ^ BYTE_OFFSET * 0x01010101U);
    return (ivec)(line >> (bits == 8 ? 4 * plane : quad % per_byte * bits) &
                  (bits == 2 ? 0x03030303U : 0x0f0f0f0fU));
}

INLINE void add_unit(dots sums[DOT_ROWS][LOWBIT_VECTORS], const int8_t *a, const ivec *unit,
                     const int plane, const int rows, const int bits) {
    UNROLLED_FOR (int line = 0; line < bits / 2; line++)
        __builtin_prefetch((const char *)unit + line * LOWBIT_LINE_BYTES + STREAM_AHEAD_BYTES);
    UNROLLED_FOR (int half = 0; half < 2; half++) {
        ivec codes[2][LOWBIT_VECTORS];
        UNROLLED_FOR (int i = 0; i < 2 * LOWBIT_VECTORS; i++)
            codes[i % 2][i / 2] = codes_of(unit, 2 * half + i % 2, i / 2, plane, bits);
        add_dots(sums, rows, a + half * LOWBIT_UNIT / 2, codes);
    }
}

INLINE void sum_run(ivec totals[DOT_ROWS][LOWBIT_VECTORS], const int8_t *a, const ivec *codes,
                    int64_t units, const int rows, const int bits) {
    const int64_t unit_vectors = bits / 2 * LOWBIT_VECTORS;
    const int planes = bits == 8 && !WHOLE_BYTES ? 2 : 1;
    UNROLLED_FOR (int plane = 0; plane < planes; plane++) {
        dots sums[DOT_ROWS][LOWBIT_VECTORS] = {0};
        ivec own[DOT_ROWS][LOWBIT_VECTORS];
        if (__builtin_constant_p(units)) {
            UNROLLED_FOR (int64_t u = 0; u < units; u++)
                add_unit(sums, a + u * rows * LOWBIT_UNIT, codes + u * unit_vectors, plane, rows,
                         bits);
        } else {
            for (int64_t u = 0; u < units; u++)
                add_unit(sums, a + u * rows * LOWBIT_UNIT, codes + u * unit_vectors, plane, rows,
                         bits);
        }
        total_dots(own, sums, rows);
        UNROLLED_FOR (int i = 0; i < rows * LOWBIT_VECTORS; i++) {
            const int r = i / LOWBIT_VECTORS, v = i % LOWBIT_VECTORS;
            if (plane == 0)
                totals[r][v] = own[r][v];
            else
                totals[r][v] += own[r][v] * 16;
        }
    }
}

INLINE void store_tile(const lowbit_job *shared, int64_t row, int64_t column,
                       fvec totals[DOT_ROWS][LOWBIT_VECTORS], const int rows) {
    const lowbit_job job = *shared;
    UNROLLED_FOR (int r = 0; r < rows; r++) {
        fvec y[LOWBIT_VECTORS];
        UNROLLED_FOR (int v = 0; v < LOWBIT_VECTORS; v++)
            y[v] = totals[r][v];
        if (job.columns - column < LOWBIT_COLUMNS) {
            lowbit_store(shared, row + r, column, y);
            continue;
        }
        UNROLLED_FOR (int v = 0; v < LOWBIT_VECTORS; v++) {
            fvec sum = totals[r][v];
            if (job.bias)
                sum += ((const loose_fvec *)(job.bias + column))[v];
            if (job.addend)
                sum +=
                    ((const loose_fvec *)(job.addend + (row + r) * job.addend_stride + column))[v];
            ((loose_fvec *)(job.c + (row + r) * job.c_stride + column))[v] =
                limit_fvec(sum, job.min, job.max);
        }
    }
}

/* `block_units` is the layout's, or the same as a constant. */
INLINE void multiply_tile(const lowbit_job *job, int64_t row, int64_t column, int64_t block_units,
                          const int rows, const int bits) {
    const lowbit_layout l = *job->layout;
    const uint8_t *header = job->panels + column / LOWBIT_COLUMNS * l.panel_bytes;
    const ivec *codes = (const ivec *)(header + l.codes_at);
    const int8_t *a = (const int8_t *)job->room + row * lowbit_row_room(&l);
    const int64_t code_offset = bits / 8 * BYTE_OFFSET;
    const float offset = (float)(code_offset - l.zero_point);
    fvec totals[DOT_ROWS][LOWBIT_VECTORS];
    UNROLLED_FOR (int i = 0; i < rows * LOWBIT_VECTORS; i++)
        totals[i / LOWBIT_VECTORS][i % LOWBIT_VECTORS] = splat(0);
    for (int64_t block = 0; block < l.blocks; block++, header += l.header_bytes)
        for (int64_t left = block_units; left > 0; left -= RUN_UNITS) {
            const int64_t units = lesser(left, RUN_UNITS);
            const factors *of = (const factors *)a;
            ivec sums[DOT_ROWS][LOWBIT_VECTORS];
            a += rows * (int64_t)sizeof *of;
            sum_run(sums, a, codes, units, rows, bits);
            a += units * rows * LOWBIT_UNIT;
            codes += units * (bits / 2) * LOWBIT_VECTORS;
            UNROLLED_FOR (int v = 0; v < LOWBIT_VECTORS; v++) {
                const fvec scales = load_floats(header, l.scale_type, v);
                fvec offsets = splat(offset);
                if (l.zero_type)
                    offsets -= load_floats(header + l.zeros_at, l.zero_type, v);
                UNROLLED_FOR (int r = 0; r < rows; r++) {
                    const fvec centred =
                        multiply_add(offsets, splat(of[r].sum), to_floats(sums[r][v]));
                    totals[r][v] = multiply_add(centred, scales * of[r].scale, totals[r][v]);
                }
            }
        }
    store_tile(job, row, column, totals, rows);
}

INLINE void multiply_panels(const lowbit_job *job, int64_t block_units, const int bits) {
    for (int64_t column = 0; column < job->columns; column += LOWBIT_COLUMNS)
        for (int64_t row = 0, height = 0; row < job->rows; row += height) {
            height = tile_height(job->rows - row);
            if (height == 1)
                multiply_tile(job, row, column, block_units, 1, bits);
            else
                multiply_tile(job, row, column, block_units, DOT_ROWS, bits);
        }
}

static void multiply(const lowbit_job *job) {
    const lowbit_layout *l = job->layout;
    if (is_common(l))
        multiply_panels(job, 2, 4);
    else if (l->bits == 4)
        multiply_panels(job, l->block_units, 4);
    else if (l->bits == 2)
        multiply_panels(job, l->block_units, 2);
    else
        multiply_panels(job, l->block_units, 8);
}

void ISA(fill_lowbit)(lowbit_kernels *kernels) {
    *kernels = (lowbit_kernels){quantize, multiply};
}
