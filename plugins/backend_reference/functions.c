/* The formula of each function, in each domain that it has. */
#include "functions.h"

#include <math.h>

#define ALPHA parameters[0]
#define BETA parameters[1]

/* Defines name_field(), in which the operands are x and y. */
#define ROW(name, type, field, expression)                                                         \
    static void name##_##field(number *values, const number *others, int64_t count,                \
                               const double *parameters) {                                         \
        (void)parameters;                                                                          \
        for (int64_t i = 0; i < count; i++) {                                                      \
            const type x = values[i].field, y = others[i].field;                                   \
            (void)y;                                                                               \
            values[i].field = (expression);                                                        \
        }                                                                                          \
    }
#define ON_REALS(name, expression) ROW(name, double, real, expression)
#define ON_SIGNED(name, expression) ROW(name, int64_t, integer, expression)
#define ON_UNSIGNED(name, expression) ROW(name, uint64_t, natural, expression)
#define ON_ALL(name, expression)                                                                   \
    ON_REALS(name, expression) ON_SIGNED(name, expression) ON_UNSIGNED(name, expression)
/* Unsigned arithmetic serves signed numbers too, and wraps around instead of overflowing. */
#define ON_RING(name, expression) ON_REALS(name, expression) ON_UNSIGNED(name, expression)

static double clamp(double x, double low, double high) {
    return x < low ? low : x > high ? high : x;
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double softplus(double x) {
    return x > 0 ? x + log1p(exp(-x)) : log1p(exp(x));
}

static double log_add_exp(double x, double y) {
    if (x == y)
        return x + M_LN2;
    return x > y ? x + log1p(exp(y - x)) : y + log1p(exp(x - y));
}

static uint64_t whole_power(uint64_t base, uint64_t exponent) {
    uint64_t power = 1;
    for (; exponent > 0; exponent >>= 1, base *= base)
        power *= exponent & 1 ? base : 1;
    return power;
}

static int64_t negated(int64_t x) {
    return (int64_t)(0 - (uint64_t)x);
}

/* Integer division by zero gives zero. */
static int64_t signed_remainder(int64_t x, int64_t y) {
    return y == 0 || y == -1 ? 0 : x % y;
}

/* Gives a remainder the divisor's sign. */
#define FLOORED(remainder, y)                                                                      \
    ((remainder) != 0 && ((remainder) < 0) != ((y) < 0) ? (remainder) + (y) : (remainder))

// clang-format off
ON_REALS(abs, fabs(x))
ON_SIGNED(abs, x < 0 ? negated(x) : x)
ON_UNSIGNED(same, x)
ON_REALS(acos, acos(x))
ON_REALS(acosh, acosh(x))
ON_REALS(asin, asin(x))
ON_REALS(asinh, asinh(x))
ON_REALS(atan, atan(x))
ON_REALS(atanh, atanh(x))
ON_REALS(ceil, ceil(x))
ON_REALS(celu, x > 0 ? x : ALPHA * expm1(x / ALPHA))
ON_REALS(clip, clamp(x, ALPHA, BETA))
ON_UNSIGNED(complement, ~x)
ON_REALS(cos, cos(x))
ON_REALS(cosh, cosh(x))
ON_REALS(elu, x < 0 ? ALPHA * expm1(x) : x)
ON_REALS(erf, erf(x))
ON_REALS(erfc, erfc(x))
ON_REALS(exp, exp(x))
ON_REALS(expm1, expm1(x))
ON_REALS(floor, floor(x))
ON_REALS(gelu, x / 2 * erfc(-x * M_SQRT1_2))
ON_REALS(gelu_tanh, x * sigmoid(M_2_SQRTPI * M_SQRT2 * (x + 0.044715 * x * x * x)))
ON_REALS(hard_sigmoid, clamp(ALPHA * x + BETA, 0, 1))
ON_REALS(hard_swish, x * clamp(x / 6 + 0.5, 0, 1))
ON_REALS(is_inf, isinf(x) && (x < 0 ? ALPHA : BETA) != 0)
ON_REALS(is_nan, isnan(x) != 0)
ON_REALS(leaky_relu, x < 0 ? ALPHA * x : x)
ON_REALS(log, log(x))
ON_REALS(log1p, log1p(x))
ON_REALS(mish, x * tanh(softplus(x)))
ON_RING(neg, -x)
ON_UNSIGNED(negation, !x)
ON_REALS(reciprocal, 1 / x)
ON_REALS(relu, x < 0 ? 0 : x)
ON_SIGNED(relu, x < 0 ? 0 : x)
ON_REALS(round, nearbyint(x))
ON_REALS(selu, BETA * (x > 0 ? x : ALPHA * expm1(x)))
ON_REALS(shrink, x < -BETA ? x + ALPHA : x > BETA ? x - ALPHA : 0)
ON_REALS(sigmoid, sigmoid(x))
ON_REALS(sign, x > 0 ? 1 : x < 0 ? -1 : x)
ON_SIGNED(sign, (x > 0) - (x < 0))
ON_UNSIGNED(sign, x > 0)
ON_REALS(sin, sin(x))
ON_REALS(sinh, sinh(x))
ON_REALS(softplus, softplus(x))
ON_REALS(softsign, x / (1 + fabs(x)))
ON_REALS(sqrt, sqrt(x))
ON_REALS(swish, x * sigmoid(ALPHA * x))
ON_REALS(tan, tan(x))
ON_REALS(tanh, tanh(x))
ON_REALS(thresholded_relu, x > ALPHA ? x : 0)
ON_REALS(affine, ALPHA * x + BETA)
ON_REALS(scaled_tanh, ALPHA * tanh(BETA * x))

ON_RING(add, x + y)
ON_RING(sub, x - y)
ON_RING(mul, x * y)
ON_REALS(div, x / y)
ON_SIGNED(div, y == 0 ? 0 : y == -1 ? negated(x) : x / y)
ON_UNSIGNED(div, y == 0 ? 0 : x / y)
ON_REALS(fmod, fmod(x, y))
ON_SIGNED(fmod, signed_remainder(x, y))
ON_UNSIGNED(fmod, y == 0 ? 0 : x % y)
ON_REALS(mod, fmod(x, y) == 0 ? copysign(0, y) : FLOORED(fmod(x, y), y))
ON_SIGNED(mod, FLOORED(signed_remainder(x, y), y))
ON_REALS(pow, y == 2 ? x * x : pow(x, y))
ON_SIGNED(pow, y < 0 && x != 1 && x != -1 ? 0 : (int64_t)whole_power(x, y))
ON_UNSIGNED(pow, whole_power(x, y))
ON_REALS(max, x > y || isnan(x) ? x : y)
ON_SIGNED(max, x > y ? x : y)
ON_UNSIGNED(max, x > y ? x : y)
ON_REALS(min, x < y || isnan(x) ? x : y)
ON_SIGNED(min, x < y ? x : y)
ON_UNSIGNED(min, x < y ? x : y)
ON_REALS(prelu, x < 0 ? x * y : x)
ON_SIGNED(prelu, x < 0 ? (int64_t)((uint64_t)x * (uint64_t)y) : x)
ON_REALS(log_add_exp, log_add_exp(x, y))
ON_UNSIGNED(both, x & y)
ON_UNSIGNED(either, x | y)
ON_UNSIGNED(differ, x ^ y)
ON_UNSIGNED(shift_left, y < 64 ? x << y : 0)
ON_SIGNED(shift_right, x >> (y >= 0 && y < 64 ? y : 63))
ON_UNSIGNED(shift_right, y < 64 ? x >> y : 0)
ON_RING(equal, x == y)
ON_ALL(less, x < y)
ON_ALL(less_or_equal, x <= y)
ON_ALL(greater, x > y)
ON_ALL(greater_or_equal, x >= y)

#define ALL(name) {name##_real, name##_integer, name##_natural}
#define RING(name) {name##_real, name##_natural, name##_natural}
#define BITS(name) {NULL, name##_natural, name##_natural}
// clang-format on

static const function functions[] = {
    {"Add", RING(add)},
    {"Sub", RING(sub)},
    {"Mul", RING(mul)},
    {"Div", ALL(div)},
    {"Max", ALL(max)},
    {"Min", ALL(min)},
    {"Pow", ALL(pow)},
    {"Mod", {mod_real, mod_integer, fmod_natural}},
    {"TruncatedMod", ALL(fmod)},
    {"PRelu", {prelu_real, prelu_integer, same_natural}},
    {"LogAddExp", {log_add_exp_real}},
    {"And", BITS(both)},
    {"Or", BITS(either)},
    {"Xor", BITS(differ)},
    {"BitwiseAnd", BITS(both)},
    {"BitwiseOr", BITS(either)},
    {"BitwiseXor", BITS(differ)},
    {"BitShift", BITS(shift_left)},
    {"ShiftRight", {NULL, shift_right_integer, shift_right_natural}},
    {"Equal", RING(equal)},
    {"Less", ALL(less)},
    {"LessOrEqual", ALL(less_or_equal)},
    {"Greater", ALL(greater)},
    {"GreaterOrEqual", ALL(greater_or_equal)},

    {"Abs", {abs_real, abs_integer, same_natural}},
    {"Acos", {acos_real}},
    {"Acosh", {acosh_real}},
    {"Affine", {affine_real}, {"alpha", "beta"}},
    {"Asin", {asin_real}},
    {"Asinh", {asinh_real}},
    {"Atan", {atan_real}},
    {"Atanh", {atanh_real}},
    {"BitwiseNot", BITS(complement)},
    {"Ceil", {ceil_real}},
    {"Celu", {celu_real}, {"alpha"}},
    {"Clip", {clip_real}, {"min", "max"}},
    {"Cos", {cos_real}},
    {"Cosh", {cosh_real}},
    {"Elu", {elu_real}, {"alpha"}},
    {"Erf", {erf_real}},
    {"Erfc", {erfc_real}},
    {"Exp", {exp_real}},
    {"Expm1", {expm1_real}},
    {"Floor", {floor_real}},
    {"Gelu", {gelu_real}},
    {"TanhGelu", {gelu_tanh_real}},
    {"HardSigmoid", {hard_sigmoid_real}, {"alpha", "beta"}},
    {"HardSwish", {hard_swish_real}},
    {"IsInf", {is_inf_real}, {"detect_negative", "detect_positive"}},
    {"IsNaN", {is_nan_real}},
    {"LeakyRelu", {leaky_relu_real}, {"alpha"}},
    {"Log", {log_real}},
    {"Log1p", {log1p_real}},
    {"Mish", {mish_real}},
    {"Neg", RING(neg)},
    {"Not", BITS(negation)},
    {"Reciprocal", {reciprocal_real}},
    {"Relu", {relu_real, relu_integer, same_natural}},
    {"Round", {round_real}},
    {"ScaledTanh", {scaled_tanh_real}, {"alpha", "beta"}},
    {"Selu", {selu_real}, {"alpha", "gamma"}},
    {"Shrink", {shrink_real}, {"bias", "lambd"}},
    {"Sigmoid", {sigmoid_real}},
    {"Sign", ALL(sign)},
    {"Sin", {sin_real}},
    {"Sinh", {sinh_real}},
    {"Softplus", {softplus_real}},
    {"Softsign", {softsign_real}},
    {"Sqrt", {sqrt_real}},
    {"Swish", {swish_real}, {"alpha"}},
    {"Tan", {tan_real}},
    {"Tanh", {tanh_real}},
    {"ThresholdedRelu", {thresholded_relu_real}, {"alpha"}},
};

const function *find_function(const char *name) {
    for (size_t i = 0; i < NNC_COUNT(functions); i++)
        if (functions[i].name[0] == name[0] && strcmp(functions[i].name, name) == 0)
            return &functions[i];
    return NULL;
}
