/* Vectors of four floats, on AArch64 and ARMv7. cpu/kernels/simd.h gives the contract. */
#ifndef BACKEND_NEON_NEON_H
#define BACKEND_NEON_NEON_H

#include "backend_neon/intrinsics.h"

#define ISA(name) SCHEDULED(name##_neon)
#define FMA_BY_LANE 1
#define ISA_NAME "neon"

enum { LANES = 4, REGISTERS = VECTOR_REGISTERS };

typedef float32x4_t vec;

#define vec_splat vdupq_n_f32
#define vec_add vaddq_f32
#define vec_sub vsubq_f32
#define vec_mul vmulq_f32
#define vec_div vdivq_f32
#define vec_sqrt vsqrtq_f32
#define vec_abs vabsq_f32
#define vec_max vmaxq_f32
#define vec_min vminq_f32
#define vec_max_or_nan vmaxq_f32
#define vec_min_or_nan vminq_f32
#define vec_zip_low vzip1q_f32
#define vec_zip_high vzip2q_f32
#define vec_accumulate vec_fma
#define vec_load_halves widen_halves

INLINE vec vec_load(const void *from) {
    vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void vec_store(void *to, vec value) {
    memcpy(to, &value, sizeof value);
}

INLINE vec vec_load_bfloats(const void *from) {
    return vreinterpretq_f32_u32(vshll_n_u16(vld1_u16(from), 16));
}

INLINE vec vec_load_part(const float *from, int count) {
    vec value = vld1q_lane_f32(from, vec_splat(0), 0);
    if (count > 1)
        value = vld1q_lane_f32(from + 1, value, 1);
    return count > 2 ? vld1q_lane_f32(from + 2, value, 2) : value;
}

INLINE void vec_store_part(float *to, vec value, int count) {
    vst1q_lane_f32(to, value, 0);
    if (count > 1)
        vst1q_lane_f32(to + 1, value, 1);
    if (count > 2)
        vst1q_lane_f32(to + 2, value, 2);
}

INLINE vec vec_keep(vec value) {
    KEEP(value);
    return value;
}

#ifdef __aarch64__

INLINE vec vec_fma(vec a, vec b, vec sum) {
    return vfmaq_f32(sum, a, b);
}

INLINE vec vec_fnma(vec a, vec b, vec sum) {
    return vfmsq_f32(sum, a, b);
}

/* Spelt out, since GCC otherwise spreads each lane over a register of its own, and spills. */
INLINE vec vec_fma_lane(vec a, vec b, const int lane, vec sum) {
#define FMLA(index)                                                                                \
    __asm__ volatile("fmla %0.4s, %1.4s, %2.s[" #index "]" : "+w"(sum) : "w"(a), "w"(b))
    if (lane == 0)
        FMLA(0);
    if (lane == 1)
        FMLA(1);
    if (lane == 2)
        FMLA(2);
    if (lane == 3)
        FMLA(3);
#undef FMLA
    return sum;
}

#else

/* These round twice, since not every ARMv7 can fuse them. */
INLINE vec vec_fma(vec a, vec b, vec sum) {
    return vmlaq_f32(sum, a, b);
}

INLINE vec vec_fnma(vec a, vec b, vec sum) {
    return vmlsq_f32(sum, a, b);
}

/* A product of floats is exact in double precision. */
#define vec_cancel vec_cancel
INLINE vec vec_cancel(vec a, vec b, vec sum) {
    UNROLLED_FOR (int i = 0; i < LANES; i++)
        sum[i] = (float)((double)a[i] * b[i] + sum[i]);
    return sum;
}

INLINE vec vec_fma_lane(vec a, vec b, const int lane, vec sum) {
    const float32x2_t half = lane < 2 ? vget_low_f32(b) : vget_high_f32(b);
    return vec_keep(lane % 2 ? vmlaq_lane_f32(sum, a, half, 1) : vmlaq_lane_f32(sum, a, half, 0));
}

#endif

#ifdef IN_ORDER
typedef vec operand;
#define multiply_lane(sum, columns, row, lane) vec_fma_lane(columns, row, lane, sum)
#include "backend_neon/in_order.h"
#endif

INLINE vec vec_if_less(vec a, vec b, vec then, vec otherwise) {
    return vbslq_f32(vcltq_f32(a, b), then, otherwise);
}

INLINE vec vec_if_nan(vec x, vec then, vec otherwise) {
    return vbslq_f32(vceqq_f32(x, x), otherwise, then);
}

INLINE vec vec_low_bits_as_exponent(vec x) {
    return vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(x), 23));
}

INLINE bool vec_any_less(vec a, vec b) {
    return vaddvq_s32(vreinterpretq_s32_u32(vcltq_f32(a, b))) != 0;
}

INLINE vec vec_biased_exponent(vec x) {
    return vcvtq_f32_u32(vshrq_n_u32(vreinterpretq_u32_f32(x), 23));
}

INLINE vec vec_load_alternate(const float *from) {
    const vec rest = vec_load(from + LANES - 1);
    return vuzp1q_f32(vec_load(from), vextq_f32(rest, rest, 1));
}

INLINE void vec_store_triples(void *to, vec a, vec b, vec c) {
    vst3q_f32(to, ((float32x4x3_t){{a, b, c}}));
}

#endif
