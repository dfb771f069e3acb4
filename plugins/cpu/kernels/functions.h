/* Transcendental functions on vectors. The polynomials are minimax fits; errors are a few units in
 * the last place, or about 1e-7 absolute for erf and GELU. NaNs pass through. */
#ifndef CPU_KERNELS_FUNCTIONS_H
#define CPU_KERNELS_FUNCTIONS_H

#include "cpu/kernels/simd.h"

#define LOG2_E 1.44269504F

/* Adding this rounds a small number to an integer, and leaves it in the low bits as an exponent
 * with its bias. */
#define ROUNDER (12582912.0F + 127)

/* c[0] + c[1] x + ... */
INLINE vec polynomial(vec x, const float *c, const int count) {
    vec sum = vec_splat(c[count - 1]);
    UNROLL for (int i = count - 2; i >= 0; i--) sum = vec_fma(sum, x, vec_splat(c[i]));
    return sum;
}

/* 2^x, for x in [-1/2, 1/2]. */
INLINE vec exp2_fraction(vec x) {
    static const float c[] = {
        1, 0.693146978F, 0.24022242F, 0.0555073376F, 0.00967152061F, 0.00132647498F};
    return polynomial(x, c, NNC_COUNT(c));
}

/* 2^x + addend, for x in [-127, 127]. The power is zero at the low end. */
INLINE vec exp2_plus(vec x, vec addend) {
    const vec rounded = vec_add(x, vec_splat(ROUNDER));
    const vec fraction = vec_sub(x, vec_sub(rounded, vec_splat(ROUNDER)));
    return vec_fma(exp2_fraction(fraction), vec_low_bits_as_exponent(rounded), addend);
}

INLINE vec vec_exp(vec x) {
    /* The power of two is built halved, so that the largest results do not overflow early. */
    x = vec_clamp(x, vec_splat(-87.5F), vec_splat(89));
    const vec rounded = vec_fma(x, vec_splat(LOG2_E), vec_splat(ROUNDER - 1));
    const vec whole = vec_sub(vec_splat(ROUNDER - 1), rounded);
    const vec fraction = vec_fma(x, vec_splat(1.925963e-8F), vec_fma(x, vec_splat(LOG2_E), whole));
    const vec power = exp2_fraction(fraction);
    return vec_mul(vec_add(power, power), vec_low_bits_as_exponent(rounded));
}

/* numerator / (1 + 2^x) */
INLINE vec logistic(vec numerator, vec x) {
    return vec_div(numerator,
                   exp2_plus(vec_clamp(x, vec_splat(-126), vec_splat(126)), vec_splat(1)));
}

INLINE vec vec_sigmoid(vec x) {
    return logistic(vec_splat(1), vec_mul(x, vec_splat(-LOG2_E)));
}

/* `far`, except near zero, where it has lost its digits: there x times a series in x squared. */
INLINE vec series_near_zero(vec x, vec far, const float *c, const int count) {
    const vec square = vec_mul(x, x);
    const vec near = vec_mul(x, polynomial(square, c, count));
    return vec_if_less(square, vec_splat(1.0F / 64), near, far);
}

INLINE vec vec_tanh(vec x) {
    static const float c[] = {1, -1.0F / 3, 2.0F / 15};
    const vec far =
        vec_sub(vec_splat(1), logistic(vec_splat(2), vec_mul(x, vec_splat(2 * LOG2_E))));
    return series_near_zero(x, far, c, NNC_COUNT(c));
}

/* log2(erfc(x)) + addend, for x from 0 to 4, where erfc has fallen below 2e-8. */
INLINE vec log2_erfc_plus(vec x, float addend) {
    static const float c[] = {-1.62791373F,    -0.918328645F,    -0.148963668F,  0.0294525174F,
                              -0.00230224353F, -0.000461569325F, 0.000100220285F};
    return vec_fma(polynomial(x, c, NNC_COUNT(c)), x, vec_splat(addend));
}

INLINE vec vec_erf(vec x) {
    static const float c[] = {1.12837917F, -0.376126389F, 0.112837917F};
    const vec magnitude = vec_min(vec_splat(4), vec_abs(x));
    const vec negative = exp2_plus(log2_erfc_plus(magnitude, 0), vec_splat(-1));
    const vec far = vec_if_less(x, vec_splat(0), negative, vec_sub(vec_splat(0), negative));
    return series_near_zero(x, far, c, NNC_COUNT(c));
}

/* max(x, 0) - |x| erfc(|x| / sqrt 2) / 2, which needs no division. */
INLINE vec vec_gelu(vec x) {
    const vec scaled = vec_min(vec_splat(4), vec_mul(vec_abs(x), vec_splat(0.707106781F)));
    const vec tail = exp2_plus(log2_erfc_plus(scaled, -0.5F), vec_splat(0));
    return vec_sub(vec_max(vec_splat(0), x), vec_mul(scaled, tail));
}

INLINE vec vec_gelu_tanh(vec x) {
    const float scale = -2 * 0.797884561F * LOG2_E;
    const vec slope = vec_fma(vec_mul(x, x), vec_splat(0.044715F * scale), vec_splat(scale));
    return logistic(x, vec_mul(x, slope));
}

#endif
