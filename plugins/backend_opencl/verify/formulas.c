/* Activations and binary operators, in double precision. */
#include "verify/known.h"

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double softplus(double x) {
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}

static double piecewise(const activation *f, double x) {
    const double y = fmin(fmax(f->alpha * x + f->beta, f->low), f->high) * (f->gated ? x : 1);
    return isnan(x) ? x : y < 0 ? y * f->slope : y;
}

double apply_activation(const activation *f, double x) {
    static double (*const plain[FN_COS + 1])(double) = {
        [FN_SIGMOID] = sigmoid, [FN_TANH] = tanh,  [FN_ERF] = erf,           [FN_EXP] = exp,
        [FN_LOG] = log,         [FN_SQRT] = sqrt,  [FN_SOFTPLUS] = softplus, [FN_FLOOR] = floor,
        [FN_CEIL] = ceil,       [FN_ROUND] = rint, [FN_SIN] = sin,           [FN_COS] = cos};
    switch (f->function) {
    case FN_PIECEWISE:
        return piecewise(f, x);
    case FN_SWISH:
        return x * sigmoid(f->alpha * x);
    case FN_GELU:
        return x * erfc(-x * M_SQRT1_2) / 2;
    case FN_GELU_TANH:
        return x * sigmoid(1.5957691216 * (x + 0.044715 * x * x * x));
    case FN_RECIPROCAL:
        return 1 / x;
    case FN_ELU:
        return f->slope * (x > 0 ? x : f->alpha * expm1(x * f->beta));
    case FN_SOFTSIGN:
        return x / (1 + fabs(x));
    case FN_MISH:
        return x * tanh(softplus(x));
    case FN_SIGN:
        return x > 0 ? 1 : x < 0 ? -1 : x;
    default:
        return plain[f->function](x);
    }
}

double apply_operator(int op, double a, double b, bool on_integers) {
    if (op == OP_POW)
        return pow(a, b);
    if (op == OP_DIV)
        return !on_integers ? a / b : b == 0 ? 0 : trunc(a / b);
    const double results[] = {[OP_NONE] = a,
                              [OP_ADD] = a + b,
                              [OP_SUB] = a - b,
                              [OP_MUL] = a * b,
                              [OP_MIN] = a < b || isnan(a) ? a : b,
                              [OP_MAX] = a > b || isnan(a) ? a : b,
                              [OP_PRELU] = a < 0 ? a * b : a,
                              [OP_EQUAL] = a == b,
                              [OP_LESS] = a<b, [OP_LESS_EQUAL] = a <= b, [OP_GREATER] = a> b,
                              [OP_GREATER_EQUAL] = a >= b,
                              [OP_AND] = a != 0 && b != 0,
                              [OP_OR] = a != 0 || b != 0,
                              [OP_XOR] = (a != 0) != (b != 0)};
    return results[op];
}

double neutral_for(int op) {
    return op == OP_MUL ? 1 : op == OP_MIN ? INFINITY : op == OP_MAX ? -INFINITY : 0;
}

void apply_formula(probe *p, const formula *f, const double operands[3], bool on_integers) {
    const double first = f->first == OP_WHERE
                             ? operands[operands[0] != 0 ? 1 : 2]
                             : apply_operator(f->first, operands[0], operands[1], on_integers);
    p->sum = apply_operator(f->second, first, operands[2], on_integers);
    p->squares = f->first == OP_NONE || on_integers ? 0 : first * first + p->sum * p->sum;
    p->then = on_integers ? NULL : &f->activation;
}
