/* Transcendental functions on vectors. The polynomials are minimax fits; errors are a few units in
 * the last place, or about 1e-7 absolute for erf and GELU. Infinities and NaNs give what the
 * function's formula gives. */
#ifndef CPU_KERNELS_FUNCTIONS_H
#define CPU_KERNELS_FUNCTIONS_H

#include "cpu/kernels/simd.h"

#include <float.h>
#include <math.h>

#define LOG2_E 1.44269504F
#define LN_2 0.693147181F

/* Adding this rounds a small number to an integer, and leaves it in the low bits as an exponent
 * with its bias. */
#define ROUNDER (12582912.0F + 127)

INLINE vec vec_negate(vec x) {
    return vec_mul(x, vec_splat(-1));
}

/* To nearest, ties to even. From 2^23 on, every float is whole. A zero keeps its sign. */
INLINE vec vec_round(vec x) {
    const vec limit = vec_splat(0x1p23F);
    const vec size = vec_sub(vec_add(vec_abs(x), limit), limit);
    const vec zero = vec_splat(0);
    const vec rounded = vec_if_less(x, zero, vec_negate(size), vec_if_less(zero, x, size, x));
    return vec_if_less(vec_abs(x), limit, rounded, x);
}

INLINE vec vec_floor(vec x) {
    const vec rounded = vec_round(x);
    return vec_if_less(x, rounded, vec_sub(rounded, vec_splat(1)), rounded);
}

/* c[0] + c[1] x + ... */
INLINE vec polynomial(vec x, const float *c, const int count) {
    vec sum = vec_splat(c[count - 1]);
    UNROLLED_FOR (int i = count - 2; i >= 0; i--)
        sum = vec_fma(sum, x, vec_splat(c[i]));
    return sum;
}

#ifndef vec_cancel
#define vec_cancel vec_fma
#endif

/* 2^x, for x in [-1/2, 1/2]. */
INLINE vec exp2_fraction(vec x) {
    static const float c[] = {
        1, 0.693146978F, 0.24022242F, 0.0555073376F, 0.00967152061F, 0.00132647498F};
    return polynomial(x, c, NNC_COUNT(c));
}

/* 2^x + addend, for x in [-127, 128]. The power is zero at one end, and infinite at the other. */
INLINE vec exp2_plus(vec x, vec addend) {
    const vec rounded = vec_add(x, vec_splat(ROUNDER));
    const vec fraction = vec_sub(x, vec_sub(rounded, vec_splat(ROUNDER)));
    return vec_fma(exp2_fraction(fraction), vec_low_bits_as_exponent(rounded), addend);
}

/* Without vec_scale(), the power of two is built halved, or for a negative x 2^64 times too large,
 * so that results neither overflow nor vanish early. At the lower bound it is zero. */
INLINE vec vec_exp(vec x) {
    x = vec_clamp(x, vec_splat(-132.4F), vec_splat(89));
#ifdef vec_scale
    const vec whole =
        vec_sub(vec_fma(x, vec_splat(LOG2_E), vec_splat(ROUNDER)), vec_splat(ROUNDER));
    const vec fraction = vec_fma(x, vec_splat(1.925963e-8F), vec_fms(x, vec_splat(LOG2_E), whole));
    return vec_scale(exp2_fraction(fraction), whole);
#else
    const vec zero = vec_splat(0);
    const vec rounder = vec_if_less(x, zero, vec_splat(ROUNDER + 64), vec_splat(ROUNDER - 1));
    const vec rounded = vec_fma(x, vec_splat(LOG2_E), rounder);
    const vec whole = vec_sub(rounder, rounded);
    const vec fraction =
        vec_fma(x, vec_splat(1.925963e-8F), vec_cancel(x, vec_splat(LOG2_E), whole));
    return vec_mul(vec_mul(exp2_fraction(fraction), vec_low_bits_as_exponent(rounded)),
                   vec_if_less(x, zero, vec_splat(0x1p-64F), vec_splat(2)));
#endif
}

/* numerator / (1 + 2^x) */
INLINE vec logistic(vec numerator, vec x) {
    return vec_div(numerator,
                   exp2_plus(vec_clamp(x, vec_splat(-126), vec_splat(128)), vec_splat(1)));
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

/* log2(erfc(k x)) + addend, for k x from 0 to 4, where erfc has fallen below 2e-8. */
INLINE vec log2_erfc_plus(vec x, const float k, const float addend) {
    float c[] = {addend,        -1.62791373F,    -0.918328645F,    -0.148963668F,
                 0.0294525174F, -0.00230224353F, -0.000461569325F, 0.000100220285F};
    double power = 1;
    UNROLLED_FOR (size_t i = 0; i < NNC_COUNT(c); i++, power *= k)
        c[i] = (float)(c[i] * power);
    return polynomial(x, c, NNC_COUNT(c));
}

INLINE vec vec_erf(vec x) {
    static const float c[] = {1.12837917F, -0.376126389F, 0.112837917F};
    const vec magnitude = vec_min(vec_splat(4), vec_abs(x));
    const vec negative = exp2_plus(log2_erfc_plus(magnitude, 1, 0), vec_splat(-1));
    const vec far = vec_if_less(x, vec_splat(0), negative, vec_sub(vec_splat(0), negative));
    return series_near_zero(x, far, c, NNC_COUNT(c));
}

/* erfc(x / sqrt 2) / 2 + addend */
INLINE vec normal_tail_plus(vec x, vec addend) {
    return exp2_plus(log2_erfc_plus(x, 0.707106781F, -1), addend);
}

/* max(x, 0) - |x| erfc(|x| / sqrt 2) / 2, which needs no division. The tail is lowered by 8e-9, so
 * that it is zero from the end of its fit on. */
INLINE vec vec_gelu(vec x) {
    const vec end = vec_splat(5.65F);
    const vec size = vec_abs(vec_min(end, x));
    const vec tail =
        normal_tail_plus(vec_min(end, size), vec_negate(normal_tail_plus(end, vec_splat(0))));
    return vec_fnma(size, tail, vec_max(vec_splat(0), x));
}

INLINE vec vec_gelu_tanh(vec x) {
    const float scale = -2 * 0.797884561F * LOG2_E;
    const vec slope = vec_fma(vec_mul(x, x), vec_splat(0.044715F * scale), vec_splat(scale));
    return logistic(x, vec_mul(x, slope));
}

INLINE vec vec_expm1(vec x) {
    static const float c[] = {1, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720};
    return vec_if_less(vec_abs(x), vec_splat(0.25F), vec_mul(x, polynomial(x, c, NNC_COUNT(c))),
                       vec_sub(vec_exp(x), vec_splat(1)));
}

/* log(1 + x), for x from -0.3 to 1, as twice the inverse hyperbolic tangent of x / (2 + x). */
INLINE vec log1p_fraction(vec x) {
    static const float c[] = {2, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9, 2.0F / 11, 2.0F / 12};
    const vec ratio = vec_div(x, vec_add(x, vec_splat(2)));
    return vec_mul(ratio, polynomial(vec_mul(ratio, ratio), c, NNC_COUNT(c)));
}

INLINE vec vec_log(vec x) {
    /* Scaled first, away from the subnormals and from the largest exponents. */
    const vec one = vec_splat(1);
    const vec scaled = vec_mul(x, vec_if_less(x, one, vec_splat(0x1p25F), vec_splat(0x1p-3F)));
    const vec exponent = vec_biased_exponent(vec_mul(scaled, vec_splat(1.41421356F)));
    const vec inverse = vec_low_bits_as_exponent(vec_sub(vec_splat(ROUNDER + 127), exponent));
    const vec whole =
        vec_sub(exponent, vec_if_less(x, one, vec_splat(127 + 25), vec_splat(127 - 3)));
    vec y =
        vec_fma(whole, vec_splat(LN_2), log1p_fraction(vec_fma(scaled, inverse, vec_splat(-1))));
    y = vec_if_less(vec_splat(0), x, y, vec_splat(-INFINITY));
    y = vec_if_less(x, vec_splat(0), vec_splat(NAN), y);
    return vec_if_less(x, vec_splat(INFINITY), y, x);
}

INLINE vec vec_softplus(vec x) {
    return vec_add(vec_max(vec_splat(0), x), log1p_fraction(vec_exp(vec_negate(vec_abs(x)))));
}

/* x tanh(softplus(x)) = x n / (n + 2), where n = e^x (e^x + 2). */
INLINE vec vec_mish(vec x) {
    const vec power = vec_exp(vec_min(vec_splat(20), x));
    const vec n = vec_mul(power, vec_add(power, vec_splat(2)));
    return vec_mul(x, vec_div(n, vec_add(n, vec_splat(2))));
}

INLINE vec vec_log1p(vec x) {
    return vec_if_less(vec_abs(x), vec_splat(0.29F), log1p_fraction(x),
                       vec_log(vec_add(x, vec_splat(1))));
}

/* An odd function of x, from its value at |x|. */
INLINE vec with_sign_of(vec x, vec value) {
    return vec_if_less(x, vec_splat(0), vec_negate(value), value);
}

/* Turned back by none, one or two eighths of a circle, to where the series is short. */
INLINE vec vec_atan(vec x) {
    static const float c[] = {1,        -1.0F / 3,  1.0F / 5,  -1.0F / 7,
                              1.0F / 9, -1.0F / 11, 1.0F / 13, -1.0F / 15};
    const vec size = vec_abs(x);
    const vec one = vec_splat(1);
    const vec low = vec_splat(0.414213562F);
    const vec high = vec_splat(2.41421356F);
    const vec rest = vec_div(
        vec_if_less(high, size, vec_splat(-1), vec_if_less(low, size, vec_sub(size, one), size)),
        vec_if_less(high, size, size, vec_if_less(low, size, vec_add(size, one), one)));
    const vec turn = vec_if_less(high, size, vec_splat(1.57079633F),
                                 vec_if_less(low, size, vec_splat(0.785398163F), vec_splat(0)));
    return with_sign_of(x, vec_fma(rest, polynomial(vec_mul(rest, rest), c, NNC_COUNT(c)), turn));
}

INLINE vec vec_asin(vec x) {
    const vec one = vec_splat(1);
    return vec_atan(vec_div(x, vec_sqrt(vec_mul(vec_sub(one, x), vec_add(one, x)))));
}

INLINE vec vec_acos(vec x) {
    const vec one = vec_splat(1);
    return vec_mul(vec_splat(2), vec_atan(vec_sqrt(vec_div(vec_sub(one, x), vec_add(one, x)))));
}

/* (e^|x| + sign e^-|x|) / 2, from the root of the power, which overflows later than the result. */
INLINE vec half_powers(vec x, const float sign) {
    const vec root = vec_exp(vec_mul(vec_abs(x), vec_splat(0.5F)));
    const vec half = vec_mul(vec_mul(root, vec_splat(0.5F)), root);
    return vec_add(half, vec_div(vec_splat(sign / 4), half));
}

INLINE vec vec_sinh(vec x) {
    static const float c[] = {1, 1.0F / 6, 1.0F / 120, 1.0F / 5040, 1.0F / 362880};
    const vec near = vec_mul(x, polynomial(vec_mul(x, x), c, NNC_COUNT(c)));
    return vec_if_less(vec_abs(x), vec_splat(1), near, with_sign_of(x, half_powers(x, -1)));
}

/* log(1 + excess), where for a large x that is log(2 x), and the excess may have overflowed. */
INLINE vec log_of_double(vec x, vec excess) {
    const vec large = vec_splat(1e9F);
    return vec_add(vec_log1p(vec_if_less(large, x, x, excess)),
                   vec_if_less(large, x, vec_splat(LN_2), vec_splat(0)));
}

INLINE vec vec_asinh(vec x) {
    const vec size = vec_abs(x);
    const vec one = vec_splat(1);
    const vec share = vec_div(size, vec_add(one, vec_sqrt(vec_fma(x, x, one))));
    return with_sign_of(x, log_of_double(size, vec_fma(size, share, size)));
}

INLINE vec vec_acosh(vec x) {
    const vec less = vec_sub(x, vec_splat(1));
    return log_of_double(x, vec_fma(vec_sqrt(less), vec_sqrt(vec_add(x, vec_splat(1))), less));
}

INLINE vec vec_atanh(vec x) {
    const vec size = vec_abs(x);
    const vec excess = vec_div(vec_add(size, size), vec_sub(vec_splat(1), size));
    return with_sign_of(x, vec_mul(vec_log1p(excess), vec_splat(0.5F)));
}

/* The C library's function, for the rare arguments that the vector code does not cover. */
static __attribute__((noinline, unused)) vec each_lane(vec x, vec y,
                                                       float (*function)(float, float)) {
    float lanes[2][LANES];
    vec_store(lanes[0], x);
    vec_store(lanes[1], y);
    for (int i = 0; i < LANES; i++)
        lanes[0][i] = function(lanes[0][i], lanes[1][i]);
    return vec_load(lanes[0]);
}

static inline float scalar_sine(float x, float cosine) {
    return cosine != 0 ? cosf(x) : sinf(x);
}

/* Takes a multiple of pi off x, for a cosine an odd multiple of pi / 2, in three parts. */
INLINE vec vec_sine(vec x, const bool cosine) {
    static const float c[] = {
        1, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880, -1.0F / 39916800, 1.0F / 6227020800};
    static const float pi[] = {3.14159274F, -8.74227766e-8F, -3.43024902e-15F};
    if (vec_any_less(vec_splat(1e5F), vec_abs(x)))
        return each_lane(x, vec_splat(cosine), scalar_sine);
    const vec shift = vec_splat(cosine ? 0.5F : 0);
    const vec turns = vec_round(vec_fma(x, vec_splat(0.318309886F), shift));
    UNROLLED_FOR (int i = 0; i < 3; i++)
        x = vec_cancel(vec_sub(turns, shift), vec_splat(-pi[i]), x);
    const vec half = vec_mul(turns, vec_splat(0.5F));
    const vec sign = vec_fnma(vec_abs(vec_sub(half, vec_round(half))), vec_splat(4), vec_splat(1));
    return vec_mul(vec_mul(x, sign), polynomial(vec_mul(x, x), c, NNC_COUNT(c)));
}

/* The error grows with the result's logarithm, so large ones are left to the C library, as are
 * bases that are negative or not finite. */
INLINE vec vec_power(vec x, vec y) {
    const vec logarithm = vec_mul(y, vec_log(x));
    const vec size = vec_if_nan(logarithm, vec_splat(INFINITY), vec_abs(logarithm));
    return vec_any_less(vec_splat(16), size) ? each_lane(x, y, powf) : vec_exp(logarithm);
}

#endif
