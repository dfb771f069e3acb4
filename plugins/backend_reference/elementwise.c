/* Operators that work on each element alone. */
#include "functions.h"
#include "kernel.h"

/* Replaces the first input's values by the results. */
typedef void (*chunk_work)(number values[][CHUNK], int64_t count, const void *context);

static void for_each_chunk(const kernel_call *call, domain results, chunk_work work,
                           const void *context) {
    const view y = output(call, 0);
    loop_nest nest = broadcast_inputs(call, (int)call->node->input_count);
    loop_nest_simplify(&nest);
    const int64_t last = nest.shape.rank - 1, width = nest.shape.dims[last];
    const int64_t rows = count_of(y) / width;
    for (int64_t row = 0; row < rows && goes_on(call); row++) {
        int64_t offsets[MAX_OPERANDS];
        loop_nest_offsets(&nest, last, row, offsets);
        for (int64_t start = 0; start < width && goes_on(call); start += CHUNK) {
            const int64_t count = lesser(CHUNK, width - start);
            number values[MAX_OPERANDS][CHUNK];
            for (int i = 0; i < nest.operand_count; i++) {
                const int64_t stride = nest.strides[i][last];
                load(input(call, i), (line){offsets[i] + start * stride, stride, count}, values[i]);
            }
            if (work)
                work(values, count, context);
            store(y, (line){row * width + start, 1, count}, results, values[0]);
        }
    }
}

typedef struct application {
    row_function row;
    int second; /* the input that is the second operand */
    double parameters[2];
} application;

static void apply_to_chunk(number values[][CHUNK], int64_t count, const void *context) {
    const application *a = context;
    a->row(values[0], values[a->second], count, a->parameters);
}

static nnc_status apply_named(const kernel_call *call, const char *name) {
    const function *f = find_function(name);
    const domain in = domain_of(input(call, 0).type);
    application a = {f->rows[in], (int)call->node->input_count - 1};
    for (int i = 0; i < 2 && f->parameters[i]; i++)
        a.parameters[i] =
            nnc_attr_float(call->node, f->parameters[i], (float)int_attr(call, f->parameters[i]));
    for_each_chunk(call, in, apply_to_chunk, &a);
    return NNC_OK;
}

static nnc_status apply(const kernel_call *call) {
    return apply_named(call, call->node->op);
}

static nnc_status gelu(const kernel_call *call) {
    return apply_named(call, attr_is(call, "approximate", "tanh") ? "TanhGelu" : "Gelu");
}

static nnc_status mod(const kernel_call *call) {
    return apply_named(call, int_attr(call, "fmod") ? "TruncatedMod" : "Mod");
}

static nnc_status bit_shift(const kernel_call *call) {
    return apply_named(call, attr_is(call, "direction", "RIGHT") ? "ShiftRight" : "BitShift");
}

static void choose_in_chunk(number values[][CHUNK], int64_t count, const void *context) {
    (void)context;
    for (int64_t i = 0; i < count; i++)
        values[0][i] = values[values[0][i].natural ? 1 : 2][i];
}

static nnc_status where(const kernel_call *call) {
    for_each_chunk(call, domain_of(output(call, 0).type), choose_in_chunk, NULL);
    return NNC_OK;
}

static nnc_status cast(const kernel_call *call) {
    for_each_chunk(call, domain_of(input(call, 0).type), NULL, NULL);
    return NNC_OK;
}

// clang-format off
const kernel elementwise_kernels[] = {
    {"BitShift", bit_shift}, {"Cast", cast}, {"Gelu", gelu}, {"Mod", mod}, {"Where", where},

    {"Abs", apply}, {"Acos", apply}, {"Acosh", apply}, {"Asin", apply}, {"Asinh", apply},
    {"Atan", apply}, {"Atanh", apply}, {"BitwiseNot", apply}, {"Ceil", apply}, {"Celu", apply},
    {"Clip", apply}, {"Cos", apply}, {"Cosh", apply}, {"Elu", apply}, {"Erf", apply},
    {"Erfc", apply}, {"Exp", apply}, {"Expm1", apply}, {"Floor", apply}, {"HardSigmoid", apply},
    {"HardSwish", apply}, {"IsInf", apply}, {"IsNaN", apply}, {"LeakyRelu", apply}, {"Log", apply},
    {"Log1p", apply}, {"Mish", apply}, {"Neg", apply}, {"Not", apply}, {"Reciprocal", apply},
    {"Relu", apply}, {"Round", apply}, {"Selu", apply}, {"Shrink", apply}, {"Sigmoid", apply},
    {"Sign", apply}, {"Sin", apply}, {"Sinh", apply}, {"Softplus", apply}, {"Softsign", apply},
    {"Sqrt", apply}, {"Swish", apply}, {"Tan", apply}, {"Tanh", apply}, {"ThresholdedRelu", apply},

    {"Add", apply}, {"And", apply}, {"BitwiseAnd", apply}, {"BitwiseOr", apply},
    {"BitwiseXor", apply}, {"Div", apply}, {"Equal", apply}, {"Greater", apply},
    {"GreaterOrEqual", apply}, {"Less", apply}, {"LessOrEqual", apply}, {"Max", apply},
    {"Min", apply}, {"Mul", apply}, {"Or", apply}, {"Pow", apply}, {"PRelu", apply},
    {"Sub", apply}, {"Xor", apply},
    {NULL},
};
// clang-format on
