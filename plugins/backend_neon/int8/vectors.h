/* Rounding and storing sums with NEON. */
#ifndef NEON_INT8_VECTORS_H
#define NEON_INT8_VECTORS_H

#include "backend_neon/intrinsics.h"

#define LANES 4
#if defined(__ARM_FEATURE_MATMUL_INT8) || !defined(__aarch64__)
#define TILE_SUMS (VECTOR_REGISTERS / 2)
#else
#define TILE_SUMS 20
#endif
#define TILE_VECTORS (VECTOR_REGISTERS / 8)
#define WIDENS 0
#define UNSIGNED_INPUT 0
#define MASKS_BYTES 0
#define STAGE_BLOCK 16
#define DEPTHWISE_VECTORS 2
#define DEPTHWISE_STRIP (VECTOR_REGISTERS / 4)
#define LOOPS_BY_SIGN 1
#if !defined(__aarch64__) || (defined(__ARM_FEATURE_DOTPROD) && !defined(IN_ORDER))
#define ROUNDS_BY_ADDING 1
#else
#define ROUNDS_BY_ADDING 0
#endif
#define LOWBIT_VECTORS (LOWBIT_COLUMNS / LANES)

typedef int32_t ivec __attribute__((vector_size(16), may_alias, aligned(4)));
typedef float fvec __attribute__((vector_size(16), may_alias, aligned(4)));
typedef int8x16_t byte_vector;

/* Adding this to a float leaves it rounded in the low bits. Beyond 2^22 those are not exact, but
 * still have its sign and are as large. */
#define ROUNDER 0x1.8p23F
enum { ROUNDER_BITS = 0x4b400000 };

typedef struct narrowing {
    int16x8_t zero_point;
    int32x4_t rounder; /* the bits of ROUNDER, less the zero point */
    int8x16_t low, high, flip;
} narrowing;

INLINE narrowing narrowing_for(byte_range range) {
    return (narrowing){vdupq_n_s16(range.zero_point), vdupq_n_s32(ROUNDER_BITS - range.zero_point),
                       vdupq_n_s8(range.low), vdupq_n_s8(range.high),
                       vdupq_n_s8((int8_t)range.flip)};
}

INLINE fvec splat(float value) {
    return (fvec)vdupq_n_f32(value);
}

INLINE fvec multiply_add(fvec a, fvec b, fvec sum) {
#ifdef __aarch64__
    return (fvec)vfmaq_f32((float32x4_t)sum, (float32x4_t)a, (float32x4_t)b);
#else
    return sum + a * b;
#endif
}

INLINE fvec load_halves(const uint16_t *from) {
    return (fvec)widen_halves(from);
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

INLINE ivec round_ivec(fvec x) {
#ifdef __aarch64__
    return (ivec)vcvtnq_s32_f32((float32x4_t)x);
#else
    return (ivec)vqsubq_s32((int32x4_t)(x + ROUNDER), vdupq_n_s32(ROUNDER_BITS));
#endif
}

#define round_any round_ivec

INLINE fvec divide_fvec(fvec x, float divisor) {
    return (fvec)vdivq_f32((float32x4_t)x, vdupq_n_f32(divisor));
}

INLINE fvec limit_fvec(fvec x, float low, float high) {
    return (fvec)vminq_f32(vmaxq_f32((float32x4_t)x, vdupq_n_f32(low)), vdupq_n_f32(high));
}

INLINE int16x8_t saturate(ivec a, ivec b) {
    return vqmovn_high_s32(vqmovn_s32((int32x4_t)a), (int32x4_t)b);
}

INLINE byte_vector narrow(const ivec rounded[4], const narrowing *how) {
    return vqmovn_high_s16(
        vqmovn_s16(vqaddq_s16(saturate(rounded[0], rounded[1]), how->zero_point)),
        vqaddq_s16(saturate(rounded[2], rounded[3]), how->zero_point));
}

/* Big cores convert floats at a quarter of the rate at which they add them. */
INLINE byte_vector narrow_floats(const fvec steps[4], const narrowing *how, const bool large) {
    ivec rounded[4];
    (void)large;
    UNROLLED_FOR (int i = 0; i < 4; i++)
        rounded[i] = ROUNDS_BY_ADDING
                         ? (ivec)vqsubq_s32((int32x4_t)(steps[i] + ROUNDER), how->rounder)
                         : round_ivec(steps[i]);
    if (!ROUNDS_BY_ADDING)
        return narrow(rounded, how);
    return vqmovn_high_s16(vqmovn_s16(saturate(rounded[0], rounded[1])),
                           saturate(rounded[2], rounded[3]));
}

INLINE byte_vector confine(byte_vector x, const narrowing *how) {
    return veorq_s8(vminq_s8(vmaxq_s8(x, how->low), how->high), how->flip);
}

INLINE void store_quarters(uint8_t *to, byte_vector all, const int first, const int count,
                           int64_t size) {
    (void)size;
    if (count == 4)
        vst1q_s8((int8_t *)to, all);
    else if (count == 2)
        vst1_s8((int8_t *)to, first ? vget_high_s8(all) : vget_low_s8(all));
    else
        memcpy(to, &(int32_t){((ivec)all)[first]}, sizeof(int32_t));
}

INLINE void stage_block(uint8_t *to, const uint8_t *from, uint8_t flip, int64_t count) {
    (void)count;
    vst1q_u8(to, veorq_u8(vld1q_u8(from), vdupq_n_u8(flip)));
}

#endif
