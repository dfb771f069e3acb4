/* Vectors of eight halves, on AArch64 with FP16. cpu/kernels/simd.h gives the contract. */
#ifndef BACKEND_NEON_HALVES_H
#define BACKEND_NEON_HALVES_H

#include "backend_neon/intrinsics.h"

#define ISA(name) name##_halves
#define FMA_BY_LANE 1
#define ISA_NAME "halves"
#define HALVES

enum { LANES = 8, REGISTERS = 32 };

typedef float16_t element;
typedef float16x8_t vec;

#define vec_splat(x) vdupq_n_f16((float16_t)(x))
#define vec_add vaddq_f16
#define vec_sub vsubq_f16
#define vec_mul vmulq_f16
#define vec_max vmaxq_f16
#define vec_min vminq_f16
#define vec_max_or_nan vmaxq_f16
#define vec_min_or_nan vminq_f16
#define vec_zip_low vzip1q_f16
#define vec_zip_high vzip2q_f16
#define vec_accumulate vec_fma

INLINE vec vec_load(const void *from) {
    return vld1q_f16(from);
}

INLINE void vec_store(void *to, vec value) {
    vst1q_f16(to, value);
}

/* Spelt out, for a register that can give a lane. */
#define vec_load_quad load_four
INLINE vec load_four(const element *from) {
    vec value;
    __asm__ volatile("ldr %d0, %1" : "=x"(value) : "m"(*(const element(*)[4])from));
    return value;
}

/* Each piece goes in at the front, so they are taken from the last. */
INLINE vec vec_load_part(const element *from, int count) {
    vec value = vec_splat(0);
    if (count & 1)
        value = vld1q_lane_f16(from + count - 1, value, 0);
    if (count & 2) {
        value = vextq_f16(vec_splat(0), value, 6);
        value =
            vld1q_lane_f16(from + (count & 4) + 1, vld1q_lane_f16(from + (count & 4), value, 0), 1);
    }
    return count & 4 ? vcombine_f16(vld1_f16(from), vget_low_f16(value)) : value;
}

INLINE void vec_store_part(element *to, vec value, int count) {
    if (count & 4) {
        vst1_f16(to, vget_low_f16(value));
        value = vextq_f16(value, value, 4);
    }
    if (count & 2) {
        memcpy(to + (count & 4), &(uint32_t){vgetq_lane_u32(vreinterpretq_u32_f16(value), 0)}, 4);
        value = vextq_f16(value, value, 2);
    }
    if (count & 1)
        vst1q_lane_f16(to + count - 1, value, 0);
}

INLINE vec vec_keep(vec value) {
    KEEP(value);
    return value;
}

INLINE vec vec_fma(vec a, vec b, vec sum) {
    return vfmaq_f16(sum, a, b);
}

/* Only the first sixteen registers can give a lane. */
INLINE vec vec_fma_lane(vec a, vec b, const int lane, vec sum) {
#define FMLA(index)                                                                                \
    if (lane == (index))                                                                           \
    __asm__ volatile("fmla %0.8h, %1.8h, %2.h[" #index "]" : "+w"(sum) : "w"(a), "x"(b))
    FMLA(0);
    FMLA(1);
    FMLA(2);
    FMLA(3);
#undef FMLA
    return sum;
}

INLINE vec vec_if_less(vec a, vec b, vec then, vec otherwise) {
    return vbslq_f16(vcltq_f16(a, b), then, otherwise);
}

INLINE vec vec_load_alternate(const element *from) {
    const vec rest = vec_load(from + LANES - 1);
    return vuzp1q_f16(vec_load(from), vextq_f16(rest, rest, 1));
}

INLINE void vec_store_triples(void *to, vec a, vec b, vec c) {
    vst3q_f16(to, ((float16x8x3_t){{a, b, c}}));
}

typedef struct wide_vec {
    float32x4_t half[2];
} wide_vec;

INLINE wide_vec vec_widen(vec x) {
    return (wide_vec){{vcvt_f32_f16(vget_low_f16(x)), vcvt_high_f32_f16(x)}};
}

INLINE vec vec_narrow(wide_vec x) {
    return vcvt_high_f16_f32(vcvt_f16_f32(x.half[0]), x.half[1]);
}

INLINE wide_vec wide_add(wide_vec total, vec x) {
    const wide_vec more = vec_widen(x);
    return (wide_vec){{total.half[0] + more.half[0], total.half[1] + more.half[1]}};
}

#endif
