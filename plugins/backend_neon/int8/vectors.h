/* Rounding and storing sums with NEON. */
#ifndef NEON_INT8_VECTORS_H
#define NEON_INT8_VECTORS_H

#include <arm_neon.h>

#define LANES 4
#define TILE_ROWS 4
#define TILE_VECTORS 4
#define UNSIGNED_INPUT 0
#define LOWBIT_VECTORS (LOWBIT_COLUMNS / LANES)

typedef int32_t ivec __attribute__((vector_size(16), may_alias, aligned(4)));
typedef float fvec __attribute__((vector_size(16), may_alias, aligned(4)));
typedef int8x16_t byte_vector;

typedef struct narrowing {
    int16x8_t zero_point;
    int8x16_t low, high, flip;
} narrowing;

INLINE narrowing narrowing_for(byte_range range) {
    return (narrowing){vdupq_n_s16(range.zero_point), vdupq_n_s8(range.low), vdupq_n_s8(range.high),
                       vdupq_n_s8((int8_t)range.flip)};
}

INLINE fvec splat(float value) {
    return (fvec)vdupq_n_f32(value);
}

INLINE fvec multiply_add(fvec a, fvec b, fvec sum) {
    return (fvec)vfmaq_f32((float32x4_t)sum, (float32x4_t)a, (float32x4_t)b);
}

INLINE fvec load_halves(const uint16_t *from) {
    return (fvec)vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

INLINE fvec load_bfloats(const uint16_t *from) {
    return (fvec)vshll_n_u16(vld1_u16(from), 16);
}

INLINE ivec larger_lanes(ivec a, ivec b) {
    return (ivec)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
}

INLINE int32_t fold_lanes(ivec x, const bool largest) {
    return largest ? vmaxvq_s32((int32x4_t)x) : vaddvq_s32((int32x4_t)x);
}

/* Turns two rows of four sums into two squares, or back. */
INLINE void exchange_halves(ivec *a, ivec *b) {
    const int64x2_t first = (int64x2_t)*a, second = (int64x2_t)*b;
    *a = (ivec)vzip1q_s64(first, second);
    *b = (ivec)vzip2q_s64(first, second);
}

INLINE ivec round_ivec(fvec x) {
    return (ivec)vcvtnq_s32_f32((float32x4_t)x);
}

INLINE fvec limit_fvec(fvec x, float low, float high) {
    return (fvec)vminq_f32(vmaxq_f32((float32x4_t)x, vdupq_n_f32(low)), vdupq_n_f32(high));
}

INLINE byte_vector narrow(const ivec rounded[4], const narrowing *how) {
    int16x8_t halves[2];
    UNROLLED_FOR (int i = 0; i < 2; i++)
        halves[i] = vqaddq_s16(
            vqmovn_high_s32(vqmovn_s32((int32x4_t)rounded[2 * i]), (int32x4_t)rounded[2 * i + 1]),
            how->zero_point);
    const int8x16_t all = vqmovn_high_s16(vqmovn_s16(halves[0]), halves[1]);
    return veorq_s8(vminq_s8(vmaxq_s8(all, how->low), how->high), how->flip);
}

INLINE void store_quarters(uint8_t *to, byte_vector all, const int first, const int count) {
    if (count == 4)
        vst1q_s8((int8_t *)to, all);
    else if (count == 2)
        vst1_s8((int8_t *)to, first ? vget_high_s8(all) : vget_low_s8(all));
    else
        memcpy(to, &(int32_t){((ivec)all)[first]}, sizeof(int32_t));
}

INLINE void stage_block(uint8_t *to, const uint8_t *from, uint8_t flip) {
    const int8x16_t all = vreinterpretq_s8_u8(veorq_u8(vld1q_u8(from), vdupq_n_u8(flip)));
    if (WIDENS) {
        vst1q_s16((int16_t *)to, vmovl_s8(vget_low_s8(all)));
        vst1q_s16((int16_t *)to + HALF_BLOCK, vmovl_high_s8(all));
    } else {
        vst1q_s8((int8_t *)to, all);
    }
}

#endif
