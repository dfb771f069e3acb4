/* Elementwise operators on other types than float: casts, comparisons, logic, choices and integer
 * arithmetic. Their loops are plain C, in blocks that the compiler can turn into vector code. */
#include "cpu/ops/walk.h"

#include <math.h>

typedef void run_function(void *restrict out, const void *restrict a, const void *restrict b,
                          const void *restrict c, int64_t count);

/* Toward zero, saturating at the ends of int64; NaN becomes zero. */
static inline int64_t whole(float x) {
    return fabsf(x) < 0x1p63F ? (int64_t)x : isnan(x) ? 0 : x > 0 ? INT64_MAX : INT64_MIN;
}

/* Division by zero gives zero, and the one quotient that overflows wraps around. */
static inline int64_t quotient(int64_t a, int64_t b) {
    return b == 0 ? 0 : b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b;
}

/* With the divisor's sign. */
static inline int64_t modulo(int64_t a, int64_t b) {
    const int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

typedef float FLOAT32;
typedef uint16_t FLOAT16;
typedef uint8_t BOOL;
typedef uint8_t UINT8;
typedef int8_t INT8;
typedef int32_t INT32;
typedef int64_t INT64;

/* X(operator, result type, first input's type, other inputs' type, formula). */
#define COMPARISONS(X, T)                                                                          \
    X(Equal, BOOL, T, T, a == b)                                                                   \
    X(Less, BOOL, T, T, a < b)                                                                     \
    X(LessOrEqual, BOOL, T, T, a <= b)                                                             \
    X(Greater, BOOL, T, T, a > b)                                                                  \
    X(GreaterOrEqual, BOOL, T, T, a >= b)                                                          \
    X(Where, T, BOOL, T, a ? b : c)                                                                \
    X(Cast, BOOL, T, T, a != 0)                                                                    \
    X(Cast, T, BOOL, BOOL, (INT32)(a != 0))
#define INTEGERS(X, T, unsigned_type)                                                              \
    COMPARISONS(X, T)                                                                              \
    X(Add, T, T, T, (unsigned_type)a + (unsigned_type)b)                                           \
    X(Sub, T, T, T, (unsigned_type)a - (unsigned_type)b)                                           \
    X(Mul, T, T, T, (unsigned_type)a *(unsigned_type)b)                                            \
    X(Div, T, T, T, quotient(a, b))                                                                \
    X(Mod, T, T, T, modulo(a, b))                                                                  \
    X(Max, T, T, T, greater(a, b))                                                                 \
    X(Min, T, T, T, lesser(a, b))                                                                  \
    X(Neg, T, T, T, 0 - (unsigned_type)a)                                                          \
    X(Abs, T, T, T, a < 0 ? 0 - (unsigned_type)a : (unsigned_type)a)                               \
    X(BitwiseAnd, T, T, T, (a) & (b))                                                              \
    X(BitwiseOr, T, T, T, a | b)                                                                   \
    X(BitwiseXor, T, T, T, a ^ b)                                                                  \
    X(BitwiseNot, T, T, T, ~a)                                                                     \
    X(Cast, FLOAT32, T, T, a)
#define EACH_FORM(X)                                                                               \
    COMPARISONS(X, FLOAT32)                                                                        \
    INTEGERS(X, INT32, uint32_t)                                                                   \
    INTEGERS(X, INT64, uint64_t)                                                                   \
    X(IsNaN, BOOL, FLOAT32, FLOAT32, isnan(a) != 0)                                                \
    X(IsInf, BOOL, FLOAT32, FLOAT32, fabsf(a) == INFINITY)                                         \
    X(Cast, INT32, INT64, INT64, a)                                                                \
    X(Cast, INT64, INT32, INT32, a)                                                                \
    X(Cast, FLOAT32, UINT8, UINT8, a)                                                              \
    X(Cast, FLOAT32, INT8, INT8, a)                                                                \
    X(Cast, FLOAT32, FLOAT16, FLOAT16, nnc_half_to_float(a))                                       \
    X(Cast, FLOAT16, FLOAT32, FLOAT32, nnc_float_to_half(a))                                       \
    X(And, BOOL, BOOL, BOOL, (a != 0) & (b != 0))                                                  \
    X(Or, BOOL, BOOL, BOOL, (a | b) != 0)                                                          \
    X(Xor, BOOL, BOOL, BOOL, (a != 0) != (b != 0))                                                 \
    X(Not, BOOL, BOOL, BOOL, a == 0)

#define DEFINE_FORM(op, R, A, B, formula)                                                          \
    static inline R op##_##R##_##A(A a, B b, B c) {                                                \
        (void)b;                                                                                   \
        (void)c;                                                                                   \
        return (R)(formula);                                                                       \
    }                                                                                              \
    static void run_##op##_##R##_##A(void *restrict out, const void *restrict a,                   \
                                     const void *restrict b, const void *restrict c,               \
                                     int64_t count) {                                              \
        for (int64_t i = 0; i < (count & -RUN_BLOCK); i++)                                         \
            ((R *)out)[i] =                                                                        \
                op##_##R##_##A(((const A *)a)[i], ((const B *)b)[i], ((const B *)c)[i]);           \
    }
#define LIST_FORM(op, R, A, B, formula) {#op, NNC_##R, NNC_##A, run_##op##_##R##_##A},

EACH_FORM(DEFINE_FORM)

/* Vectors convert floats to int32 only, which is enough for most blocks. */
#define DEFINE_TRUNCATION(R)                                                                       \
    static void run_Cast_##R##_FLOAT32(void *restrict out, const void *restrict a,                 \
                                       const void *restrict b, const void *restrict c,             \
                                       int64_t count) {                                            \
        (void)b, (void)c;                                                                          \
        for (int64_t first = 0; first < count; first += RUN_BLOCK) {                               \
            const float *x = (const float *)a + first;                                             \
            int32_t small = -1;                                                                    \
            for (int i = 0; i < RUN_BLOCK; i++)                                                    \
                small &= -(fabsf(x[i]) < 0x1p31F);                                                 \
            for (int i = 0; small && i < RUN_BLOCK; i++)                                           \
                ((R *)out)[first + i] = (R)(int32_t)x[i];                                          \
            for (int i = 0; !small && i < RUN_BLOCK; i++)                                          \
                ((R *)out)[first + i] = (R)whole(x[i]);                                            \
        }                                                                                          \
    }
#define LIST_TRUNCATION(R) LIST_FORM(Cast, R, FLOAT32, FLOAT32, )
#define EACH_TRUNCATION(X) X(UINT8) X(INT32) X(INT64)

EACH_TRUNCATION(DEFINE_TRUNCATION)

static const struct {
    const char *op;
    nnc_type result, input;
    run_function *run; /* on whole blocks */
} forms[] = {EACH_FORM(LIST_FORM) EACH_TRUNCATION(LIST_TRUNCATION)};

static run_function *function_for(const nnc_node *node) {
    for (size_t i = 0; i < NNC_COUNT(forms); i++)
        if (forms[i].result == node->outputs[0]->type && forms[i].input == node->inputs[0]->type &&
            nnc_node_is(node, forms[i].op))
            return forms[i].run;
    return NULL;
}

static const char *typed_refusal(const nnc_node *node) {
    if (nnc_attr_int(node, "fmod", 0) || !nnc_attr_int(node, "detect_negative", 1) ||
        !nnc_attr_int(node, "detect_positive", 1))
        return "there is no tuned kernel for its attributes";
    return function_for(node) && !nnc_tensor_is_quantized(node->inputs[0]) &&
                   !nnc_tensor_is_quantized(node->outputs[0])
               ? NULL
               : "there is no tuned kernel for its types";
}

typedef struct typed_params {
    walk walk;
    run_function *run;
} typed_params;

static void run_typed(const step *s, char *const *data, int64_t count) {
    const int last = s->operand_count - 1;
    ((const typed_params *)s->params)
        ->run(data[0], data[1], data[lesser(2, last)], data[last], count);
}

/* The whole blocks of a contiguous row need no staging. */
static void visit_typed(const step *s, const plane *p) {
    bool contiguous = p->rows == 1;
    for (int k = 0; k < s->operand_count; k++)
        contiguous = contiguous && p->column_strides[k] == 1;
    const int64_t direct = contiguous ? p->columns & -RUN_BLOCK : 0;
    run_typed(s, p->data, direct);
    plane rest = *p;
    rest.columns -= direct;
    for (int k = 0; k < s->operand_count; k++)
        rest.data[k] += direct * (int64_t)nnc_type_size(s->operands[k].type);
    if (rest.columns > 0)
        visit_as_runs(s, &rest, run_typed);
}

static void lower_typed(compiler *c, const nnc_node *node) {
    const nnc_tensor *result = node->outputs[0];
    const int count = (int)node->input_count;
    view operands[MAX_OPERANDS];
    for (int i = 0; i < count; i++) {
        const view in = input_view(c, node->inputs[i]);
        operands[i + 1] = view_broadcast(&in, &result->shape);
    }
    operands[0] = output_in(c, result, elementwise_layout(c, result, node->inputs, count));
    typed_params p = {{visit_typed}, function_for(node)};
    step s = {
        .kernel = "typed_elementwise", PARAMS(p), .operand_count = count + 1, .operands = operands};
    add_walk(c, &s, &p.walk, 0.5);
}

const cpu_rule typed_rule = {typed_refusal, lower_typed, .keeps_axes = true};
