/* Vectors of four floats, on AArch64. cpu/kernels/simd.h gives the contract. */
#ifndef BACKEND_NEON_NEON_H
#define BACKEND_NEON_NEON_H

#include <arm_neon.h>

#define ISA(name) name##_neon
#define FMA_BY_LANE 1
#define ISA_NAME "neon"

enum { LANES = 4, REGISTERS = 32 };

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

INLINE vec vec_load(const void *from) {
    vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void vec_store(void *to, vec value) {
    memcpy(to, &value, sizeof value);
}

INLINE vec vec_load_halves(const void *from) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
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

/* Fixes where a value is loaded, which the compiler would put off until its first use. */
INLINE vec vec_keep(vec value) {
    __asm__ volatile("" : "+w"(value));
    return value;
}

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
    return vmaxvq_u32(vcltq_f32(a, b)) != 0;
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
