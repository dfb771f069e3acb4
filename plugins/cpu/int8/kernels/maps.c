/* Elementwise kernels and Softmax on bytes. */
#include "cpu/int8/kernels/blocks.h"

/* ---- Arithmetic ---- */

INLINE bytes combine(const byte_map op, const map_encoding *e, bytes first, bytes second,
                     const narrowing *how) {
    const words a = widen(first ^ (int8_t)e->flips[0], false),
                b = widen(second ^ (int8_t)e->flips[1], false);
    if (op == MAP_ADD) {
        const sums start =
            same_sums(-e->zero_points[0] * e->weights[0] - e->zero_points[1] * e->weights[1]);
        return round_block(add_weighted(start, a, b, e->weights[0], e->weights[1]), e->factor, how);
    }
    const bytes product = round_block(
        multiply_words(words_less(a, e->zero_points[0]), words_less(b, e->zero_points[1])),
        e->factor, how);
    if (op == MAP_MUL)
        return product;
    const bytes kept = round_block(add_weighted(same_sums(-e->zero_points[0]), a, a, 1, 0),
                                   e->positive_factor, how);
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
        for (; at + BLOCK <= j.count; at += BLOCK)
            map_block(&j, op, &e, &how, at, BLOCK);
        if (j.count - at == HALF_BLOCK)
            map_block(&j, op, &e, &how, at, HALF_BLOCK);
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

static void map_by_table(const byte_map_job *job) {
    byte_map_job j = *job;
    lookup_table table;
    prepare_lookup(&table, j.in[1]);
    do {
        int64_t i = 0;
        for (; i + LOOKUP_WIDTH <= j.count; i += LOOKUP_WIDTH)
            look_up(j.out + i, j.in[0] + i, &table);
        for (; i < j.count; i++)
            j.out[i] = j.in[1][j.in[0][i]];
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
        const fvec quotient = load_floats(in, i) / scale;
        steps.part[i] =
            round_ivec(smaller_fvec(larger_fvec(quotient, (fvec){0} - (float)SATURATING_STEPS),
                                    (fvec){0} + (float)SATURATING_STEPS));
    }
    return narrow_block(reorder(steps), how);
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
            float last[BLOCK] = {0};
            memcpy(last, j.in[0] + i * sizeof(float), (size_t)(j.count - i) * sizeof(float));
            store_bytes(j.out + i, quantize_block(last, scale, &how), j.count - i);
        }
    } while (next_row(&j));
}

INLINE void dequantize_block(float *out, bytes in, const map_encoding *e) {
    const words x = widen(in ^ (int8_t)e->flips[0], false);
    const sums steps = reorder(add_weighted(same_sums(-e->zero_points[0]), x, x, 1, 0));
    UNROLLED_FOR (int i = 0; i < PARTS; i++) {
        const fvec real = to_floats(steps.part[i]) * e->factor;
        memcpy(out + i * LANES, &real, sizeof real);
    }
}

static void dequantize(const byte_map_job *job) {
    const map_encoding e = *job->encoding;
    byte_map_job j = *job;
    do {
        float *out = (float *)j.out;
        int64_t i = 0;
        for (; i + BLOCK <= j.count; i += BLOCK)
            dequantize_block(out + i, load_bytes(j.in[0] + i, BLOCK), &e);
        if (i < j.count) {
            float last[BLOCK];
            dequantize_block(last, load_bytes(j.in[0] + i, j.count - i), &e);
            memcpy(out + i, last, (size_t)(j.count - i) * sizeof *out);
        }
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

static int largest_byte(const uint8_t *in, int64_t count, uint8_t flip) {
    int largest = INT8_MIN;
    int64_t i = 0;
    if (count >= BLOCK) {
        bytes lanes = (bytes){0} + INT8_MIN;
        for (; i + BLOCK <= count; i += BLOCK)
            lanes = larger_bytes(lanes, load_bytes(in + i, BLOCK) ^ (int8_t)flip);
        UNROLLED_FOR (int lane = 0; lane < BLOCK; lane++)
            largest = lanes[lane] > largest ? lanes[lane] : largest;
    }
    for (; i < count; i++) {
        const int x = byte_value(NNC_INT8, in[i] ^ flip);
        largest = x > largest ? x : largest;
    }
    return largest;
}

static void softmax(const byte_map_job *job, const int32_t *weights, int32_t *scratch) {
    const map_encoding e = *job->encoding;
    const narrowing how = narrowing_for(e.range);
    const uint8_t *in = job->in[0];
    const int64_t count = job->count;
    /* The difference of two bytes is the same in either type. */
    const uint8_t largest = (uint8_t)largest_byte(in, count, e.flips[0]) ^ e.flips[0];
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        scratch[i] = weights[(uint8_t)(largest - in[i])];
        total += scratch[i];
    }
    const float factor = softmax_factor(total, e.factor);
    for (int64_t i = 0; i < count; i += BLOCK) {
        sums block;
        memcpy(&block, scratch + i, sizeof block);
        store_bytes(job->out + i, round_block(reorder(block), factor, &how), count - i);
    }
}

void ISA(fill_blocks)(int8_kernels *kernels) {
    ISA(fill_int8_windows)(kernels);
    kernels->map[MAP_ADD] = add;
    kernels->map[MAP_MUL] = multiply;
    kernels->map[MAP_PRELU] = rectify;
    kernels->map[MAP_LOOKUP] = map_by_table;
    kernels->map[MAP_QUANTIZE] = quantize;
    kernels->map[MAP_DEQUANTIZE] = dequantize;
    kernels->find_bounds = find_bounds;
    kernels->softmax = softmax;
}
