/* Rows of bytes times codes in blocks. Besides what product.c takes from it, PRODUCT_HEADER has:
 *
 *   DOT_ROWS, RUN_UNITS      the rows of a tile, and the units of depth that its sums can hold
 *   WHOLE_BYTES              whether add_dots() takes 8-bit codes; if so less BYTE_OFFSET, as int8
 *   dots, add_dots()         one row's sums for a vector of columns; adds 8 steps of depth to a
 * tile total_dots()             a tile's sums as int32 load_halves(), load_bfloats(), splat(),
 * multiply_add()
 *
 * Each block of a row is scaled so that its largest element is 127. A block is one run, or several
 * if the sums could not hold it. For each run, the exact sum of bytes times codes loses the zero
 * point times the sum of the bytes, and then takes both scales.
 *
 * The rows lie in the room tile by tile, in the order in which they are read: for each run, each
 * row's factors, then [unit][row][LOWBIT_UNIT]. Masking a line gives every second or fourth code of
 * each column, so a unit's bytes are shuffled to match. */
#include "cpu/int8/kernels.h"
#include "cpu/kernels/unroll.h"

#include <math.h>

#include PRODUCT_HEADER

_Static_assert(LOWBIT_MOST_ROWS % DOT_ROWS == 0, "threads must get whole tiles");

typedef struct factors {
    float scale, sum; /* the second of the run's bytes */
} factors;

typedef float unit_floats __attribute__((vector_size(LOWBIT_UNIT * sizeof(float))));
typedef int8_t unit_bytes __attribute__((vector_size(LOWBIT_UNIT)));

void ISA(fill_lowbit)(lowbit_kernels *kernels);

/* Tiles get shorter, by halves, toward the last row. */
static int tile_height(int64_t rows_left) {
    int rows = DOT_ROWS;
    while (rows > rows_left)
        rows /= 2;
    return rows;
}

/* ---- Rounding the rows ---- */

INLINE void load_unit(float unit[LOWBIT_UNIT], const float *from, int64_t count) {
    if (count >= LOWBIT_UNIT) {
        memcpy(unit, from, sizeof(unit_floats));
    } else {
        memset(unit, 0, sizeof(unit_floats));
        if (count > 0)
            memcpy(unit, from, (size_t)count * sizeof *from);
    }
}

/* By their bits, among which a NaN is the largest. */
INLINE float largest_magnitude(const float *from, int64_t count) {
    int32_t largest = 0;
    for (int64_t at = 0; at < count; at += LOWBIT_UNIT) {
        float unit[LOWBIT_UNIT];
        int32_t bits[LOWBIT_UNIT];
        load_unit(unit, from + at, count - at);
        memcpy(bits, unit, sizeof bits);
        for (int i = 0; i < LOWBIT_UNIT; i++)
            largest = (bits[i] & INT32_MAX) > largest ? bits[i] & INT32_MAX : largest;
    }
    float value = 0;
    memcpy(&value, &largest, sizeof value);
    return value;
}

/* Returns the sum of the bytes. Adding 1.5 * 2^23 leaves a rounded number in a float's low bits. */
INLINE int32_t round_unit(int8_t *to, float unit[LOWBIT_UNIT], float gain, int64_t bits) {
    int32_t rounded[LOWBIT_UNIT], sum = 0;
    int8_t narrow[LOWBIT_UNIT];
    unit_bytes x;
    for (int i = 0; i < LOWBIT_UNIT; i++)
        unit[i] = unit[i] * gain + 0x1.8p23F;
    memcpy(rounded, unit, sizeof rounded);
    for (int i = 0; i < LOWBIT_UNIT; i++)
        narrow[i] = (int8_t)rounded[i];
    for (int i = 0; i < LOWBIT_UNIT; i++)
        sum += narrow[i];
    memcpy(&x, narrow, sizeof x);
    if (bits == 4)
        x = __builtin_shufflevector(x, x, 0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15);
    if (bits == 2)
        x = __builtin_shufflevector(x, x, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    memcpy(to, &x, sizeof x);
    return sum;
}

/* A block that is not all finite gets a scale of NaN. One too small to divide by counts as zeros.
 */
static void quantize_row(const lowbit_layout *l, const float *a, int8_t *tile, int row, int rows) {
    for (int64_t block = 0; block < l->blocks; block++) {
        const float *from = a + block * l->block_depth;
        const int64_t count = lowbit_depth_of(l, block);
        const float largest = largest_magnitude(from, count);
        const float gain = largest > 0x1p-120F ? INT8_MAX / largest : 0;
        for (int64_t first = 0; first < l->block_units; first += RUN_UNITS) {
            factors *own = (factors *)tile + row;
            int32_t sum = 0;
            tile += rows * (int64_t)sizeof *own;
            for (int64_t u = first; u < lesser(first + RUN_UNITS, l->block_units); u++) {
                float unit[LOWBIT_UNIT];
                load_unit(unit, from + lesser(u * LOWBIT_UNIT, count), count - u * LOWBIT_UNIT);
                sum += round_unit(tile + row * LOWBIT_UNIT, unit, gain, l->bits);
                tile += rows * LOWBIT_UNIT;
            }
            *own = (factors){isfinite(largest) ? largest * (1.0F / INT8_MAX) : NAN, (float)sum};
        }
    }
}

static void quantize(const lowbit_job *job) {
    for (int64_t first = 0, rows = 0; first < job->rows; first += rows) {
        rows = tile_height(job->rows - first);
        for (int row = 0; row < rows; row++)
            quantize_row(job->layout, job->a + (first + row) * job->a_stride,
                         (int8_t *)job->room + first * lowbit_row_room(job->layout), row,
                         (int)rows);
    }
}

/* ---- Multiplying ---- */

typedef uint32_t words __attribute__((vector_size(sizeof(ivec))));

INLINE fvec load_floats(const uint8_t *row, nnc_type type, int vector) {
    if (type == NNC_FLOAT32)
        return ((const fvec *)row)[vector];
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
        __builtin_prefetch((const char *)unit + line * LOWBIT_LINE_BYTES + LOWBIT_AHEAD_BYTES);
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

/* `block_units` is the layout's, or the same as a constant. */
INLINE void multiply_tile(const lowbit_job *job, int64_t row, int64_t column, int64_t block_units,
                          const int rows, const int bits) {
    const lowbit_layout l = *job->layout;
    const uint8_t *header = job->panels + column / LOWBIT_COLUMNS * l.panel_bytes;
    const ivec *codes = (const ivec *)(header + l.codes_at);
    const int8_t *a = (const int8_t *)job->room + row * lowbit_row_room(&l);
    const float offset = (float)((bits == 8 ? BYTE_OFFSET : 0) - l.zero_point);
    fvec totals[DOT_ROWS][LOWBIT_VECTORS] = {0};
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
                    const fvec centred = multiply_add(offsets, splat(of[r].sum),
                                                      __builtin_convertvector(sums[r][v], fvec));
                    totals[r][v] = multiply_add(centred, scales * of[r].scale, totals[r][v]);
                }
            }
        }
    UNROLLED_FOR (int r = 0; r < rows; r++) {
        fvec own[LOWBIT_VECTORS];
        UNROLLED_FOR (int v = 0; v < LOWBIT_VECTORS; v++)
            own[v] = totals[r][v];
        lowbit_store(job, row + r, column, own);
    }
}

INLINE void multiply_panels(const lowbit_job *job, int64_t block_units, const int bits) {
    for (int64_t column = 0; column < job->columns; column += LOWBIT_COLUMNS)
        for (int64_t row = 0, height = 0; row < job->rows; row += height) {
            height = tile_height(job->rows - row);
            UNROLLED_FOR (int rows = DOT_ROWS; rows > 0; rows /= 2)
                if (height == rows)
                    multiply_tile(job, row, column, block_units, rows, bits);
        }
}

static void multiply(const lowbit_job *job) {
    const lowbit_layout *l = job->layout;
    if (l->bits == 4 && l->block_units == 2) /* by far the commonest */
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
