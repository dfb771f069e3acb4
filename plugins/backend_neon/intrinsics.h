/* NEON's intrinsics. For ARMv7, this adds those of AArch64's that the kernels use. */
#ifndef BACKEND_NEON_INTRINSICS_H
#define BACKEND_NEON_INTRINSICS_H

#include <arm_neon.h>

/* A kernel's name, with that of the in-order core which it is scheduled for. */
#ifndef IN_ORDER
#define SCHEDULED(name) name
#elif IN_ORDER == 53
#define SCHEDULED(name) name##_a53
#else
#define SCHEDULED(name) name##_a55
#endif

/* Fixes where a value is computed, which the compiler would put off until its first use. */
#define KEEP(value) __asm__ volatile("" : "+w"(value))

#ifdef __aarch64__
#define VECTOR_REGISTERS 32
#else
#define VECTOR_REGISTERS 16

#define vmovl_high_s8(a) vmovl_s8(vget_high_s8(a))
#define vmovl_high_u8(a) vmovl_u8(vget_high_u8(a))
#define vsubl_high_s8(a, b) vsubl_s8(vget_high_s8(a), vget_high_s8(b))
#define vmull_high_s16(a, b) vmull_s16(vget_high_s16(a), vget_high_s16(b))
#define vmull_high_s8(a, b) vmull_s8(vget_high_s8(a), vget_high_s8(b))
#define vmlal_high_s8(sum, a, b) vmlal_s8(sum, vget_high_s8(a), vget_high_s8(b))
#define vmlal_high_s16(sum, a, b) vmlal_s16(sum, vget_high_s16(a), vget_high_s16(b))
#define vqmovn_high_s16(low, a) vcombine_s8(low, vqmovn_s16(a))
#define vqmovn_high_s32(low, a) vcombine_s16(low, vqmovn_s32(a))
#define vzip1q_f32(a, b) vzipq_f32(a, b).val[0]
#define vzip2q_f32(a, b) vzipq_f32(a, b).val[1]
#define vuzp1q_f32(a, b) vuzpq_f32(a, b).val[0]

INLINE int32x4_t vpaddq_s32(int32x4_t a, int32x4_t b) {
    return vcombine_s32(vpadd_s32(vget_low_s32(a), vget_high_s32(a)),
                        vpadd_s32(vget_low_s32(b), vget_high_s32(b)));
}

INLINE int32_t vaddvq_s32(int32x4_t x) {
    const int32x2_t half = vadd_s32(vget_low_s32(x), vget_high_s32(x));
    return vget_lane_s32(vpadd_s32(half, half), 0);
}

INLINE int32_t vmaxvq_s32(int32x4_t x) {
    const int32x2_t half = vmax_s32(vget_low_s32(x), vget_high_s32(x));
    return vget_lane_s32(vpmax_s32(half, half), 0);
}

/* Lane by lane, since NEON has only estimates of these two. */
INLINE float32x4_t vdivq_f32(float32x4_t a, float32x4_t b) {
    UNROLLED_FOR (int i = 0; i < 4; i++) {
        float lane = a[i];
        __asm__("vdiv.f32 %0, %0, %1" : "+t"(lane) : "t"(b[i]));
        a[i] = lane;
    }
    return a;
}

INLINE float32x4_t vsqrtq_f32(float32x4_t x) {
    UNROLLED_FOR (int i = 0; i < 4; i++) {
        float lane = x[i];
        __asm__("vsqrt.f32 %0, %0" : "+t"(lane));
        x[i] = lane;
    }
    return x;
}
#endif

/* Not every ARMv7 has the instruction. A half's bits, moved, are those of a float 2^112 times
 * smaller, except for the least and the greatest exponents. */
INLINE float32x4_t widen_halves(const void *from) {
#ifdef __aarch64__
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
#else
    const uint32x4_t half = vmovl_u16(vld1_u16(from));
    const uint32x4_t size = vandq_u32(half, vdupq_n_u32(0x7fff));
    const uint32x4_t bias = vbslq_u32(vcltq_u32(size, vdupq_n_u32(0x7c00)), vdupq_n_u32(112 << 23),
                                      vdupq_n_u32(224 << 23));
    const uint32x4_t bits = vbslq_u32(vcltq_u32(size, vdupq_n_u32(0x400)),
                                      vreinterpretq_u32_f32(vcvtq_n_f32_u32(size, 24)),
                                      vaddq_u32(vshlq_n_u32(size, 13), bias));
    return vreinterpretq_f32_u32(vsliq_n_u32(bits, vshrq_n_u32(half, 15), 31));
#endif
}

#endif
