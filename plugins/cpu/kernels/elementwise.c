/* Unary functions and binary operators on rows of floats. */
#include "cpu/kernels/simd.h"

/* Narrow vectors are taken several at a time, to repay the loop and hide their latency. */
enum { GROUP = sizeof(vec) == 16 ? 4 : 1 };

INLINE vec hard_sigmoid(vec x, vec alpha, vec beta) {
    return vec_clamp(vec_fma(x, alpha, beta), vec_splat(0), vec_splat(1));
}

INLINE vec leaky_relu(vec x, vec slope) {
    return vec_if_less(x, vec_splat(0), vec_mul(x, slope), x);
}

#define EACH_PIECEWISE(X)                                                                          \
    X(UNARY_LEAKY_RELU, leaky_relu(x, alpha))                                                      \
    X(UNARY_HARD_SIGMOID, hard_sigmoid(x, alpha, beta))                                            \
    X(UNARY_HARD_SWISH, vec_mul(x, hard_sigmoid(x, vec_splat(1.0F / 6), vec_splat(0.5F))))

#define EACH_PLAIN_BINARY(X)                                                                       \
    X(BINARY_ADD, vec_add(a, b))                                                                   \
    X(BINARY_SUB, vec_sub(a, b))                                                                   \
    X(BINARY_MUL, vec_mul(a, b))                                                                   \
    X(BINARY_MAX, vec_max_or_nan(a, b))                                                            \
    X(BINARY_MIN, vec_min_or_nan(a, b))                                                            \
    X(BINARY_PRELU, leaky_relu(a, b))                                                              \
    X(BINARY_MUL_ADD, vec_fma(a, b, c))                                                            \
    X(BINARY_FIRST, a)

#ifdef HALVES
#define EACH_UNARY EACH_PIECEWISE
#define EACH_BINARY EACH_PLAIN_BINARY
#else
#include "cpu/kernels/functions.h"

INLINE vec shrink(vec x, vec bias, vec limit) {
    return vec_if_less(x, vec_negate(limit), vec_add(x, bias),
                       vec_if_less(limit, x, vec_sub(x, bias), vec_splat(0)));
}

#define EACH_UNARY(X)                                                                              \
    EACH_PIECEWISE(X)                                                                              \
    X(UNARY_SIGMOID, vec_sigmoid(x))                                                               \
    X(UNARY_SWISH, logistic(x, vec_mul(x, vec_mul(alpha, vec_splat(-LOG2_E)))))                    \
    X(UNARY_TANH, vec_tanh(x))                                                                     \
    X(UNARY_GELU, vec_gelu(x))                                                                     \
    X(UNARY_GELU_TANH, vec_gelu_tanh(x))                                                           \
    X(UNARY_ERF, vec_erf(x))                                                                       \
    X(UNARY_EXP, vec_exp(x))                                                                       \
    X(UNARY_SQRT, vec_sqrt(x))                                                                     \
    X(UNARY_RECIPROCAL, vec_div(vec_splat(1), x))                                                  \
    X(UNARY_NEG, vec_negate(x))                                                                    \
    X(UNARY_ABS, vec_abs(x))                                                                       \
    X(UNARY_LOG, vec_log(x))                                                                       \
    X(UNARY_SIN, vec_sine(x, false))                                                               \
    X(UNARY_COS, vec_sine(x, true))                                                                \
    X(UNARY_SOFTPLUS, vec_softplus(x))                                                             \
    X(UNARY_SOFTSIGN, vec_div(x, vec_add(vec_abs(x), vec_splat(1))))                               \
    X(UNARY_MISH, vec_mish(x))                                                                     \
    X(UNARY_ELU, vec_mul(beta, vec_if_less(x, vec_splat(0), vec_mul(alpha, vec_expm1(x)), x)))     \
    X(UNARY_FLOOR, vec_floor(x))                                                                   \
    X(UNARY_CEIL, vec_negate(vec_floor(vec_negate(x))))                                            \
    X(UNARY_ROUND, vec_round(x))                                                                   \
    X(UNARY_SIGN, with_sign_of(x, vec_if_less(vec_splat(0), vec_abs(x), vec_splat(1), x)))         \
    X(UNARY_TAN, vec_div(vec_sine(x, false), vec_sine(x, true)))                                   \
    X(UNARY_ASIN, vec_asin(x))                                                                     \
    X(UNARY_ACOS, vec_acos(x))                                                                     \
    X(UNARY_ATAN, vec_atan(x))                                                                     \
    X(UNARY_SINH, vec_sinh(x))                                                                     \
    X(UNARY_COSH, half_powers(x, 1))                                                               \
    X(UNARY_ASINH, vec_asinh(x))                                                                   \
    X(UNARY_ACOSH, vec_acosh(x))                                                                   \
    X(UNARY_ATANH, vec_atanh(x))                                                                   \
    X(UNARY_EXPM1, vec_expm1(x))                                                                   \
    X(UNARY_LOG1P, vec_log1p(x))                                                                   \
    X(UNARY_CELU, vec_if_less(vec_splat(0), x, x, vec_mul(alpha, vec_expm1(vec_div(x, alpha)))))   \
    X(UNARY_SHRINK, shrink(x, alpha, beta))                                                        \
    X(UNARY_THRESHOLD, vec_if_less(alpha, x, x, vec_splat(0)))                                     \
    X(UNARY_CUBE, vec_mul(x, vec_mul(x, x)))                                                       \
    X(UNARY_POWER, vec_power(x, alpha))

#define EACH_BINARY(X)                                                                             \
    EACH_PLAIN_BINARY(X)                                                                           \
    X(BINARY_DIV, vec_div(a, b))                                                                   \
    X(BINARY_POW, vec_power(a, b))
#endif

#define RETURN_IF(name, formula)                                                                   \
    if (op == (name))                                                                              \
        return formula;

INLINE vec apply_unary(vec x, vec alpha, vec beta, const unary_op op) {
    EACH_UNARY(RETURN_IF)
    return x;
}

INLINE vec apply_binary(vec a, vec b, vec c, const binary_op op) {
    EACH_BINARY(RETURN_IF)
    return a;
}

INLINE void map_unary(const map_job *job, const unary_op op) {
    const vec alpha = vec_splat(job->then->alpha);
    const vec beta = vec_splat(job->then->beta);
    const bool one_run = job->in[0].stride == job->columns && job->out_stride == job->columns;
    const int64_t rows = one_run ? 1 : job->rows;
    const int64_t columns = one_run ? job->rows * job->columns : job->columns;
    for (int64_t row = 0; row < rows; row++) {
        const element *in = elements(job->in[0].data) + row * job->in[0].stride;
        element *out = elements(job->out) + row * job->out_stride;
        int64_t i = 0;
        /* Two vectors a round, since these functions are long chains of dependent steps. The
         * rare ones are not worth the code. */
        const bool is_rare = (op >= UNARY_TAN && op <= UNARY_SHRINK) || op == UNARY_POWER;
        for (; !is_rare && i + 2 * LANES <= columns; i += 2 * LANES) {
            const vec first = apply_unary(vec_load(in + i), alpha, beta, op);
            const vec second = apply_unary(vec_load(in + i + LANES), alpha, beta, op);
            vec_store(out + i, first);
            vec_store(out + i + LANES, second);
        }
        for (; i < columns; i += LANES)
            vec_store_upto(out + i,
                           apply_unary(vec_load_upto(in + i, columns - i), alpha, beta, op),
                           columns - i);
    }
}

INLINE void map_binary(const map_job *shared, const binary_op op) {
    const map_job job = *shared; /* a copy that stores cannot alias */
    const int inputs = op == BINARY_MUL_ADD ? 3 : 2;
    const activation then = *job.then;
    const vec low = vec_splat(then.min);
    const vec high = vec_splat(then.max);
    for (int64_t row = 0; row < job.rows; row++) {
        element repeated[3][GROUP * LANES];
        const element *in[3];
        vec value[3] = {low, low, low};
        UNROLLED_FOR (int k = 0; k < inputs; k++) {
            in[k] = elements(job.in[k].data) + row * job.in[k].stride;
            if (job.in[k].step == 0) {
                UNROLLED_FOR (int v = 0; v < GROUP; v++)
                    vec_store(repeated[k] + v * LANES, vec_splat(*in[k]));
                in[k] = repeated[k];
            }
        }
        element *out = elements(job.out) + row * job.out_stride;
        int64_t left = job.columns;
        for (; GROUP > 1 && op != BINARY_POW && left >= GROUP * LANES;
             left -= GROUP * LANES, out += GROUP * LANES) {
            vec results[GROUP];
            OPAQUE(left);
            UNROLLED_FOR (int v = 0; v < GROUP; v++) {
                UNROLLED_FOR (int k = 0; k < inputs; k++)
                    value[k] = vec_load(in[k] + v * LANES);
                results[v] = apply_binary(value[0], value[1], value[2], op);
            }
            clamp_all(results, GROUP, then.min, then.max);
            UNROLLED_FOR (int v = 0; v < GROUP; v++)
                vec_store(out + v * LANES, results[v]);
            UNROLLED_FOR (int k = 0; k < inputs; k++)
                in[k] += job.in[k].step * GROUP * LANES;
        }
        for (; left >= LANES; left -= LANES, out += LANES) {
            OPAQUE(left);
            UNROLLED_FOR (int k = 0; k < inputs; in[k] += job.in[k].step * LANES, k++)
                value[k] = vec_load(in[k]);
            vec_store(out, vec_clamp(apply_binary(value[0], value[1], value[2], op), low, high));
        }
        if (left == 0)
            continue;
        UNROLLED_FOR (int k = 0; k < inputs; k++)
            value[k] = vec_load_part(in[k], (int)left);
        vec_store_part(out, vec_clamp(apply_binary(value[0], value[1], value[2], op), low, high),
                       (int)left);
    }
}

/* Plain C, in blocks that the compiler can turn into vector code. */
static void mask(float *restrict values, const uint8_t *restrict flags, int64_t count, float fill) {
    enum { FLAGS = 16 };
    int64_t done = 0;
    for (; done + FLAGS <= count; done += FLAGS)
        for (int i = 0; i < FLAGS; i++) {
            const float value = values[done + i];
            values[done + i] = flags[done + i] ? value : fill;
        }
    for (; done < count; done++)
        values[done] = flags[done] ? values[done] : fill;
}

#define DEFINE_UNARY(op, formula)                                                                  \
    static void map_##op(const map_job *job) {                                                     \
        map_unary(job, op);                                                                        \
    }
#define DEFINE_BINARY(op, formula)                                                                 \
    static void map_##op(const map_job *job) {                                                     \
        map_binary(job, op);                                                                       \
    }
EACH_UNARY(DEFINE_UNARY)
EACH_BINARY(DEFINE_BINARY)

void ISA(fill_elementwise)(cpu_kernels *kernels) {
#define FILL_UNARY(op, formula) kernels->unary[op] = map_##op;
#define FILL_BINARY(op, formula) kernels->binary[op] = map_##op;
    EACH_UNARY(FILL_UNARY)
    EACH_BINARY(FILL_BINARY)
    kernels->mask = mask;
}
