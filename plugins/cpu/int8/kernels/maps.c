/* Elementwise kernels and Softmax on bytes. */
#include "cpu/int8/kernels/blocks.h"

enum { VECTOR = sizeof(byte_vector) };

/* ---- Arithmetic ---- */

INLINE bytes combine(const byte_map op, const map_encoding *e, bytes first, bytes second,
                     const narrowing *how) {
    const words a = widen_less(first ^ (int8_t)e->flips[0], e->zero_points[0]),
                b = widen_less(second ^ (int8_t)e->flips[1], e->zero_points[1]);
    if (op == MAP_ADD)
        return round_block(weigh(a, b, e->weights[0], e->weights[1]), e->factor, how);
    const bytes product = round_block(multiply_words(a, b), e->factor, how);
    if (op == MAP_MUL)
        return product;
    const bytes kept = round_block(weigh(a, a, 1, 0), e->positive_factor, how);
    const bytes negative = (bytes)((first ^ (int8_t)e->flips[0]) < (int8_t)e->zero_points[0]);
    return (product & negative) | (kept & ~negative);
}

INLINE bytes load_input(const byte_map_job *j, const int index, int64_t at, int64_t count) {
    return j->repeats[index] ? (bytes){0} + (int8_t)*j->in[index]
                             : load_bytes(j->in[index] + at, count);
}

INLINE void map_block(const byte_map_job *j, const byte_map op, const map_encoding *e,
                      const narrowing *how, int64_t at, int64_t count) {
    store_bytes(j->out + at,
                combine(op, e, load_input(j, 0, at, count), load_input(j, 1, at, count), how),
                count);
}

INLINE bool next_row(byte_map_job *j) {
    if (--j->rows == 0)
        return false;
    j->out += j->out_stride;
    j->in[0] += j->in_strides[0];
    j->in[1] += j->in_strides[1];
    return true;
}

INLINE void map_pairs(const byte_map_job *job, const byte_map op) {
    const map_encoding e = *job->encoding;
    const narrowing how = narrowing_for(e.range);
    byte_map_job j = *job;
    do {
        int64_t at = 0;
        for (; op == MAP_ADD && !j.repeats[0] && !j.repeats[1] && at + BLOCK <= j.count;
             at += BLOCK)
            store_bytes(j.out + at,
                        combine(op, &e, load_bytes(j.in[0] + at, BLOCK),
                                load_bytes(j.in[1] + at, BLOCK), &how),
                        BLOCK);
        for (; at + BLOCK <= j.count; at += BLOCK)
            map_block(&j, op, &e, &how, at, BLOCK);
        if (is_half_block(j.count - at))
            map_block(&j, op, &e, &how, at, BLOCK / 2);
        else if (at < j.count)
            map_block(&j, op, &e, &how, at, j.count - at);
    } while (next_row(&j));
}

static void add(const byte_map_job *job) {
    map_pairs(job, MAP_ADD);
}

static void multiply(const byte_map_job *job) {
    map_pairs(job, MAP_MUL);
}

static void rectify(const byte_map_job *job) {
    map_pairs(job, MAP_PRELU);
}

INLINE void look_up_some(uint8_t *to, const uint8_t *from, const lookup_table *table,
                         int64_t count) {
    byte_vector x;
    load_upto(&x, VECTOR, from, count);
    x = look_up(x, table);
    store_upto(to, &x, VECTOR, count);
}

static void map_by_table(const byte_map_job *job) {
    byte_map_job j = *job;
    lookup_table table;
    prepare_lookup(&table, j.in[1]);
    do {
        int64_t i = 0;
        for (; i + VECTOR <= j.count; i += VECTOR)
            look_up_some(j.out + i, j.in[0] + i, &table, VECTOR);
        if (MASKS_BYTES && i < j.count)
            look_up_some(j.out + i, j.in[0] + i, &table, j.count - i);
        for (; !MASKS_BYTES && i < j.count; i++)
            j.out[i] = j.in[1][j.in[0][i]];
    } while (next_row(&j));
}

static void zip(const byte_map_job *job) {
    enum { STEP = sizeof(sixteen_bytes) };
    byte_map_job j = *job;
    do {
        for (int64_t i = 0; j.count < STEP && i < 2 * j.count; i++)
            j.out[i] = (i % 2 ? j.in[1] : j.in[0])[i / 2];
        for (int64_t next = 0; j.count >= STEP && next < j.count; next += STEP) {
            const int64_t i = block_start(next, j.count, STEP);
            sixteen_bytes a, b;
            memcpy(&a, j.in[0] + i, STEP);
            memcpy(&b, j.in[1] + i, STEP);
            const sixteen_bytes both[] = {__builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19,
                                                                  4, 20, 5, 21, 6, 22, 7, 23),
                                          __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11,
                                                                  27, 12, 28, 13, 29, 14, 30, 15,
                                                                  31)};
            memcpy(j.out + 2 * i, both, STEP);
            memcpy(j.out + 2 * i + STEP, both + 1, STEP);
        }
    } while (next_row(&j));
}

/* ---- To and from floats ---- */

INLINE fvec load_floats(const void *from, int part) {
    fvec x;
    memcpy(&x, (const uint8_t *)from + part * sizeof x, sizeof x);
    return x;
}

INLINE bytes quantize_block(const void *in, float scale, const narrowing *how) {
    sums steps;
    UNROLLED_FOR (int i = 0; i < PARTS; i++) {
        const fvec quotient = divide_fvec(load_floats(in, i), scale);
        steps.part[i] = round_any(larger_fvec(quotient, splat(-(float)SATURATING_STEPS)));
    }
    return narrow_block(into_sums(steps), how);
}

static void quantize(const byte_map_job *job) {
    const narrowing how = narrowing_for(job->encoding->range);
    const float scale = job->encoding->factor;
    byte_map_job j = *job;
    do {
        int64_t i = 0;
        for (; i + BLOCK <= j.count; i += BLOCK)
            store_bytes(j.out + i, quantize_block(j.in[0] + i * sizeof(float), scale, &how), BLOCK);
        if (i < j.count) {
            fvec last[PARTS] = {0};
            UNROLLED_FOR (int part = 0; part < PARTS; part++)
                if (i + part * LANES < j.count)
                    load_upto(last + part, VECTOR, j.in[0] + (i + part * LANES) * sizeof(float),
                              (j.count - i - part * LANES) * (int64_t)sizeof(float));
            store_bytes(j.out + i, quantize_block(last, scale, &how), j.count - i);
        }
    } while (next_row(&j));
}

INLINE void dequantize_block(float *out, const uint8_t *in, const map_encoding *e, int64_t count) {
    const words x = widen(load_bytes(in, count) ^ (int8_t)e->flips[0], false);
    const sums steps = into_channels(add_weighted(same_sums(-e->zero_points[0]), x, x, 1, 0));
    UNROLLED_FOR (int i = 0; i < PARTS; i++) {
        const fvec real = to_floats(steps.part[i]) * e->factor;
        if (i * LANES < count)
            store_upto((uint8_t *)(out + i * LANES), &real, VECTOR,
                       (count - i * LANES) * (int64_t)sizeof(float));
    }
}

static void dequantize(const byte_map_job *job) {
    const map_encoding e = *job->encoding;
    byte_map_job j = *job;
    do {
        float *out = (float *)j.out;
        int64_t i = 0;
        for (; i + BLOCK <= j.count; i += BLOCK)
            dequantize_block(out + i, j.in[0] + i, &e, BLOCK);
        if (i < j.count)
            dequantize_block(out + i, j.in[0] + i, &e, j.count - i);
    } while (next_row(&j));
}

static void find_bounds(const float *values, int64_t count, float bounds[2]) {
    fvec least[PARTS] = {0}, largest[PARTS] = {0};
    float last[BLOCK] = {0};
    memcpy(last, values + count / BLOCK * BLOCK, (size_t)(count % BLOCK) * sizeof *last);
    for (int64_t i = 0; i < count; i += BLOCK) {
        UNROLLED_FOR (int part = 0; part < PARTS; part++) {
            const fvec x = load_floats(i + BLOCK <= count ? values + i : last, part);
            least[part] = smaller_fvec(x, least[part]);
            largest[part] = larger_fvec(x, largest[part]);
        }
    }
    UNROLLED_FOR (int part = 1; part < PARTS; part++) {
        least[0] = smaller_fvec(least[part], least[0]);
        largest[0] = larger_fvec(largest[part], largest[0]);
    }
    UNROLLED_FOR (int lane = 0; lane < LANES; lane++) {
        bounds[0] = least[0][lane] < bounds[0] ? least[0][lane] : bounds[0];
        bounds[1] = largest[0][lane] > bounds[1] ? largest[0][lane] : bounds[1];
    }
}

/* ---- Softmax ---- */

/* In its own type. */
static uint8_t largest_byte(const uint8_t *in, int64_t count, uint8_t flip) {
    bytes lanes = (bytes){0} + INT8_MIN;
    for (int64_t i = 0; count < BLOCK && i < count; i++)
        lanes[i] = (int8_t)(in[i] ^ flip);
    for (int64_t next = 0; count >= BLOCK && next < count; next += BLOCK)
        lanes = larger_bytes(lanes, load_bytes(in + block_start(next, count, BLOCK), BLOCK) ^
                                        (int8_t)flip);
    int8_t largest = INT8_MIN;
    for (int lane = 0; lane < BLOCK; lane++)
        largest = lanes[lane] > largest ? lanes[lane] : largest;
    return (uint8_t)largest ^ flip;
}

typedef uint8_t distances __attribute__((vector_size(VECTOR)));
typedef uint32_t counts __attribute__((vector_size(VECTOR)));

/* Writes the weights of whole vectors of a row, and returns their sum. */
INLINE int64_t weigh_row(const uint8_t *in, int64_t count, uint8_t largest,
                         const lookup_table *tables, sums *weights) {
    enum { BLOCKS = VECTOR / BLOCK, SAFE_BYTES = 32 * VECTOR }; /* whose sums fit in lanes */
    distances lane;
    for (int i = 0; i < VECTOR; i++)
        lane[i] = (uint8_t)i;
    int64_t total = 0;
    for (int64_t first = 0; first < count; first += SAFE_BYTES) {
        counts lanes = {0};
        for (int64_t at = first; at < lesser(first + SAFE_BYTES, count); at += VECTOR) {
            distances x;
            bytes planes[SOFTMAX_PLANES][BLOCKS];
            load_upto(&x, VECTOR, in + at, count - at);
            const distances exists = (distances)(lane < (uint8_t)lesser(count - at, VECTOR));
            UNROLLED_FOR (int p = 0; p < SOFTMAX_PLANES; p++) {
                /* The difference of two bytes is the same in either type. */
                const distances found = (distances)look_up((byte_vector)(largest - x), tables + p);
                memcpy(planes[p], &(distances[]){found & exists}, VECTOR);
            }
            UNROLLED_FOR (int b = 0; b < BLOCKS; b++) {
                const words high = widen(planes[2][b], true);
                sums own = weigh(high, high, 1, 0);
                UNROLLED_FOR (int i = 0; i < PARTS; i++)
                    own.part[i] <<= 16;
                own = add_weighted(own, widen(planes[0][b], true), widen(planes[1][b], true), 1,
                                   1 << 8);
                UNROLLED_FOR (int i = 0; i < PARTS; i++)
                    lanes += (counts)own.part[i];
                *weights++ = own;
            }
        }
        UNROLLED_FOR (int i = 0; i < LANES; i++)
            total += lanes[i];
    }
    return total;
}

static void softmax(const byte_map_job *job, int32_t *scratch) {
    const map_encoding e = *job->encoding;
    const narrowing how = narrowing_for(e.range);
    sums *weights = (sums *)scratch;
    byte_map_job j = *job;
    lookup_table tables[SOFTMAX_PLANES];
    for (int p = 0; p < SOFTMAX_PLANES; p++)
        prepare_lookup(tables + p, j.in[1] + p * SOFTMAX_WEIGHTS);
    do {
        const uint8_t largest = largest_byte(j.in[0], j.count, (uint8_t)e.flips[0]);
        const float factor =
            softmax_factor(weigh_row(j.in[0], j.count, largest, tables, weights), e.factor);
        for (int64_t i = 0; i < j.count; i += BLOCK)
            store_bytes(j.out + i, round_block(weights[i / BLOCK], factor, &how), j.count - i);
    } while (next_row(&j));
}

void ISA(fill_blocks)(int8_kernels *kernels) {
    ISA(fill_int8_windows)(kernels);
    kernels->map[MAP_ADD] = add;
    kernels->map[MAP_MUL] = multiply;
    kernels->map[MAP_PRELU] = rectify;
    kernels->map[MAP_LOOKUP] = map_by_table;
    kernels->map[MAP_QUANTIZE] = quantize;
    kernels->map[MAP_DEQUANTIZE] = dequantize;
    kernels->map[MAP_ZIP] = zip;
    kernels->block = BLOCK;
    kernels->quick_lookups = QUICK_LOOKUPS;
    kernels->find_bounds = find_bounds;
    kernels->softmax = softmax;
}
