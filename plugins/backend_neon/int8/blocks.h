/* Blocks of channels with NEON. */
#define ISA(name) name##_neon
#define QUICK_LOOKUPS false

#include "backend_neon/int8/vectors.h"

enum { BLOCK = 16 };

typedef int8_t bytes __attribute__((vector_size(BLOCK)));
typedef struct words {
    int16x8_t half[2];
} words;
typedef struct sums {
    ivec part[BLOCK / LANES];
} sums;

INLINE bytes larger_bytes(bytes a, bytes b) {
    return (bytes)vmaxq_s8((int8x16_t)a, (int8x16_t)b);
}

INLINE words widen(bytes x, const bool is_unsigned) {
    if (is_unsigned)
        return (words){{(int16x8_t)vmovl_u8(vget_low_u8((uint8x16_t)x)),
                        (int16x8_t)vmovl_high_u8((uint8x16_t)x)}};
    return (words){{vmovl_s8(vget_low_s8((int8x16_t)x)), vmovl_high_s8((int8x16_t)x)}};
}

INLINE words same_words(int32_t number) {
    return (words){{vdupq_n_s16((int16_t)number), vdupq_n_s16((int16_t)number)}};
}

INLINE words widen_less(bytes x, int32_t number) {
    const int8x16_t all = vdupq_n_s8((int8_t)number);
    return (words){
        {vsubl_s8(vget_low_s8((int8x16_t)x), vget_low_s8(all)), vsubl_high_s8((int8x16_t)x, all)}};
}

INLINE sums add_products(sums total, words a, words b) {
    UNROLLED_FOR (int i = 0; i < 2; i++) {
        total.part[2 * i] = (ivec)vmlal_s16((int32x4_t)total.part[2 * i], vget_low_s16(a.half[i]),
                                            vget_low_s16(b.half[i]));
        total.part[2 * i + 1] =
            (ivec)vmlal_high_s16((int32x4_t)total.part[2 * i + 1], a.half[i], b.half[i]);
    }
    return total;
}

INLINE sums add_weighted(sums total, words a, words b, int32_t a_weight, int32_t b_weight) {
    return add_products(add_products(total, a, same_words(a_weight)), b, same_words(b_weight));
}

INLINE sums multiply_words(words a, words b) {
    sums total;
    UNROLLED_FOR (int i = 0; i < 2; i++) {
        total.part[2 * i] = (ivec)vmull_s16(vget_low_s16(a.half[i]), vget_low_s16(b.half[i]));
        total.part[2 * i + 1] = (ivec)vmull_high_s16(a.half[i], b.half[i]);
    }
    return total;
}

INLINE sums weigh(words a, words b, int32_t a_weight, int32_t b_weight) {
    return add_products(multiply_words(a, same_words(a_weight)), b, same_words(b_weight));
}

INLINE bytes narrow_block(sums rounded, const narrowing *how) {
    return (bytes)confine(narrow(rounded.part, how), how);
}

#define into_channels into_sums
INLINE sums into_sums(sums x) {
    return x;
}

/* The second if the first is no number. */
INLINE fvec larger_fvec(fvec a, fvec b) {
    return (fvec)vbslq_f32((uint32x4_t)(a > b), (float32x4_t)a, (float32x4_t)b);
}

INLINE fvec smaller_fvec(fvec a, fvec b) {
    return (fvec)vbslq_f32((uint32x4_t)(a < b), (float32x4_t)a, (float32x4_t)b);
}

#ifdef __aarch64__

typedef struct lookup_table {
    uint8x16x4_t quarters[4];
} lookup_table;

INLINE void prepare_lookup(lookup_table *table, const uint8_t *entries) {
    UNROLLED_FOR (int i = 0; i < 4; i++)
        table->quarters[i] = vld1q_u8_x4(entries + 64 * i);
}

INLINE byte_vector look_up(byte_vector x, const lookup_table *table) {
    uint8x16_t index = (uint8x16_t)x;
    uint8x16_t found = vqtbl4q_u8(table->quarters[0], index);
    UNROLLED_FOR (int i = 1; i < 4; i++) {
        index = vsubq_u8(index, vdupq_n_u8(64));
        found = vqtbx4q_u8(found, table->quarters[i], index);
    }
    return (byte_vector)found;
}

#else

/* ARMv7's registers cannot hold a table. */
typedef const uint8_t *lookup_table;

INLINE void prepare_lookup(lookup_table *table, const uint8_t *entries) {
    *table = entries;
}

INLINE byte_vector look_up(byte_vector x, const lookup_table *table) {
    uint8_t each[sizeof x];
    memcpy(each, &x, sizeof x);
    UNROLLED_FOR (size_t i = 0; i < sizeof x; i++)
        each[i] = (*table)[each[i]];
    return vld1q_s8((const int8_t *)each);
}

#endif
