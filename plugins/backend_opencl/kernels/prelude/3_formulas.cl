/* Activations and binary operators. The build option FUNCTION is one FN_ value, so that a heavy
 * kernel carries the code of that alone, or `f.function` for them all. */

#ifndef FUNCTION
#define FUNCTION FN_PIECEWISE
#endif

HELPER float4 sigmoid(float4 x) {
    return 1.0f / (1.0f + exp(-x));
}

HELPER float4 softplus(float4 x) {
    return fmax(x, 0.0f) + log1p(exp(-fabs(x)));
}

/* Comparisons rather than clamp(), which would turn NaN into a bound. */
HELPER float4 piecewise(float4 x, activation f) {
    float4 y = f.alpha * x + f.beta;
    y = y < f.low ? (float4)(f.low) : y;
    y = y > f.high ? (float4)(f.high) : y;
    y = f.gated ? x * y : y;
    return signbit(y) ? y * f.slope : y;
}

HELPER float4 activate(float4 x, activation f) {
    switch (FUNCTION) {
    case FN_SIGMOID:
        return sigmoid(x);
    case FN_SWISH:
        return x * sigmoid(f.alpha * x);
    case FN_TANH:
        return tanh(x);
    case FN_GELU:
        return 0.5f * x * erfc(-x * M_SQRT1_2_F);
    case FN_GELU_TANH:
        return x * sigmoid(1.5957691216f * (x + 0.044715f * x * x * x));
    case FN_ERF:
        return erf(x);
    case FN_EXP:
        return exp(x);
    case FN_LOG:
        return log(x);
    case FN_SQRT:
        return sqrt(x);
    case FN_RECIPROCAL:
        return 1.0f / x;
    case FN_ELU:
        return f.slope * (x > 0.0f ? x : f.alpha * expm1(x * f.beta));
    case FN_SOFTPLUS:
        return softplus(x);
    case FN_SOFTSIGN:
        return x / (1.0f + fabs(x));
    case FN_MISH:
        return x * tanh(softplus(x));
    case FN_FLOOR:
        return floor(x);
    case FN_CEIL:
        return ceil(x);
    case FN_ROUND:
        return rint(x);
    case FN_SIGN:
        return isnan(x) ? x : sign(x);
    case FN_SIN:
        return sin(x);
    case FN_COS:
        return cos(x);
    default:
        return piecewise(x, f);
    }
}

#define TRUTH(condition) ((condition) ? (number4)(1) : (number4)(0))
#ifdef INTEGER
#define IS_NAN(a) (long4)(0)
#else
#define IS_NAN isnan
#endif

HELPER number4 divide(number4 a, number4 b) {
#ifdef INTEGER
    const long4 traps = b == 0 || b == -1;
    return traps ? a * b : a / (traps ? (long4)(1) : b);
#else
    return a / b;
#endif
}

/* The operators that reductions use. NaN wins over any number. */
HELPER number4 accumulate(int op, number4 a, number4 b) {
    switch (op) {
    case OP_MUL:
        return a * b;
    case OP_MIN:
        return a < b || IS_NAN(a) ? a : b;
    case OP_MAX:
        return a > b || IS_NAN(a) ? a : b;
    default:
        return a + b;
    }
}

HELPER float neutral(int op) {
    return op == OP_MUL ? 1.0f : op == OP_MIN ? INFINITY : op == OP_MAX ? -INFINITY : 0.0f;
}

HELPER number4 combine(int op, number4 a, number4 b) {
    switch (op) {
    case OP_SUB:
        return a - b;
    case OP_DIV:
        return divide(a, b);
    case OP_PRELU:
        return a < 0 ? a * b : a;
#ifdef USES_POW
    case OP_POW:
        return all(b == 2.0f) ? a * a : pow(a, b);
#endif
    case OP_EQUAL:
        return TRUTH(a == b);
    case OP_LESS:
        return TRUTH(a < b);
    case OP_LESS_EQUAL:
        return TRUTH(a <= b);
    case OP_GREATER:
        return TRUTH(a > b);
    case OP_GREATER_EQUAL:
        return TRUTH(a >= b);
    case OP_AND:
        return TRUTH(a != 0 && b != 0);
    case OP_OR:
        return TRUTH(a != 0 || b != 0);
    case OP_XOR:
        return TRUTH((a != 0) != (b != 0));
    default:
        return accumulate(op, a, b);
    }
}

HELPER number4 evaluate(formula f, number4 a, number4 b, number4 c) {
    if (f.first == OP_WHERE)
        a = a != 0 ? b : c;
    else if (f.first != OP_NONE)
        a = combine(f.first, a, b);
    if (f.second != OP_NONE)
        a = combine(f.second, a, c);
#ifdef INTEGER
    return a;
#else
    return activate(a, f.activation);
#endif
}
