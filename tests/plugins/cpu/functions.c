/* Elementwise operators: their accuracy over the whole range of floats, and their other types. */
#include "tensors.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

static double softplus(double x) {
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}

static double mish(double x) {
    return x * tanh(softplus(x));
}

static double elu(double x) {
    return x < 0 ? expm1(x) : x;
}

static double softsign(double x) {
    return x / (1 + fabs(x));
}

static double gamma_curve(double x) {
    return pow(x, 2.25);
}

enum { SAMPLES = 4096 };

static void fill_samples(float *x) {
    static const float special[] = {0, 1, -1, 0.5F, -1.5F, 2.5F, FLT_MAX, FLT_MIN, INFINITY, NAN};
    test_random random = {0};
    for (int i = 0; i < SAMPLES; i++) {
        const int exponent =
            i < SAMPLES / 2 ? i * 20 / (SAMPLES / 2) - 3 : (int)random_int(&random, -140, 127);
        x[i] = ldexpf(random_float(&random, -1, 1), exponent);
        x[i] = fabsf(x[i]) < FLUSHED_BELOW ? 0 : x[i];
    }
    memcpy(x + SAMPLES - NNC_COUNT(special), special, sizeof special);
}

TEST(functions_keep_their_digits) {
    static const struct {
        const char *op;
        double (*exact)(double);
        double absolute;
    } functions[] = {
        {"Log", log},   {"Sin", sin, 1e-7},     {"Cos", cos, 1e-7},   {"Softplus", softplus},
        {"Mish", mish}, {"Softsign", softsign}, {"Elu", elu},         {"Floor", floor},
        {"Ceil", ceil}, {"Round", nearbyint},   {"Pow", gamma_curve}, {"Tan", tan},
        {"Asin", asin}, {"Acos", acos},         {"Atan", atan},       {"Sinh", sinh},
        {"Cosh", cosh}, {"Asinh", asinh},       {"Acosh", acosh},     {"Atanh", atanh}};
    nnc_runtime *runtime = test_runtime(SETTINGS("graph.target=cpu", "graph.fallback=off"));
    for (size_t k = 0; k < NNC_COUNT(functions); k++) {
        trial t = trial_begin(runtime, 0);
        const nnc_tensor *inputs[] = {trial_input(&t, NNC_SHAPE(SAMPLES)), scalar(&t, 2.25F)};
        const uint32_t count = functions[k].exact == gamma_curve ? 2 : 1;
        nnc_graph_add_output(
            t.graph, nnc_graph_apply(t.graph, functions[k].op, count, inputs, NNC_NO_ATTRS), NULL);
        REQUIRE_OK(nnc_graph_finalize(t.graph));
        nnc_context *context = nnc_graph_context(t.graph);
        float *x = nnc_context_input(context, 0);
        fill_samples(x);
        REQUIRE_OK(nnc_context_run(context));
        const float *y = nnc_context_output(context, 0, NULL);
        bool close = true;
        for (int i = 0; i < SAMPLES && close; i++) {
            const float exact = (float)functions[k].exact(x[i]);
            close = y[i] == exact || (isnan(exact) && isnan(y[i])) ||
                    fabsf(y[i] - exact) <= 3e-6 * fabsf(exact) + functions[k].absolute + 1e-35;
            if (!close)
                printf("\n    %s(%g): wanted %.9g, got %.9g\n", functions[k].op, x[i], exact, y[i]);
        }
        CU_ASSERT(close);
        trial_end(&t);
    }
    nnc_runtime_destroy(runtime);
}

static const nnc_tensor *unary(trial *t) {
    const int64_t rank = pick(t, 1, 4);
    const nnc_tensor *x = strided_input(t, random_shape(t, rank, 5000));
    const char *op = PICK_FROM(t, const char *, "Sin", "Cos", "Softplus", "Softsign", "Mish", "Elu",
                               "Selu", "Pow");
    x = strcmp(op, "Pow") == 0 ? APPLY(t, op, x, scalar(t, PICK_FROM(t, float, 0, 3, 4, 1.5F)))
                               : APPLY(t, op, x);
    return delivered(t, x, rank);
}

TEST(unary_operators_match_the_reference) {
    run_rounds(&(rounds){60, unary, .kernel = "elementwise"});
}

/* Whole numbers are computed exactly, so that results of any type can be compared. */
static const nnc_tensor *whole_numbers(trial *t, nnc_shape shape, nnc_type type) {
    const nnc_tensor *x = shape.rank == 4 ? trial_input(t, shape) : strided_input(t, shape);
    x = APPLY(t, "Mul", x, scalar(t, 4));
    return type == NNC_FLOAT32 ? APPLY(t, "Floor", x) : cast(t, x, type);
}

static const nnc_tensor *typed(trial *t) {
    const nnc_shape shape = random_shape(t, pick(t, 0, 4), 20000);
    const nnc_type type = PICK_FROM(t, nnc_type, NNC_FLOAT32, NNC_INT32, NNC_INT64);
    const nnc_tensor *a = whole_numbers(t, shape, type);
    const nnc_tensor *b = whole_numbers(t, random_part_of(t, shape), type);
    const nnc_tensor *flags = APPLY(
        t, PICK_FROM(t, const char *, "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"),
        a, b);
    const char *logic = PICK_FROM(t, const char *, "And", "Or", "Xor");
    flags = APPLY(t, logic, flags, APPLY(t, "Not", cast(t, b, NNC_BOOL)));
    nnc_graph_add_output(t->graph, cast(t, flags, type), NULL);
    a = APPLY(t, PICK_FROM(t, const char *, "Add", "Sub", "Mul"), a, b);
    if (type != NNC_FLOAT32) {
        a = APPLY(t,
                  PICK_FROM(t, const char *, "Div", "Mod", "Max", "Min", "BitwiseAnd", "BitwiseOr",
                            "BitwiseXor"),
                  a, b);
        a = APPLY(t, PICK_FROM(t, const char *, "Abs", "Neg", "BitwiseNot"), a);
    }
    const nnc_type other = type == NNC_FLOAT32 ? PICK_FROM(t, nnc_type, NNC_FLOAT16, NNC_UINT8)
                                               : PICK_FROM(t, nnc_type, NNC_INT32, NNC_INT64);
    a = cast(t, APPLY(t, "Where", flags, a, b), other);
    nnc_graph_add_output(t->graph, a, NULL);
    return cast(t, delivered(t, a, shape.rank), NNC_FLOAT32);
}

TEST(other_types_match_the_reference) {
    run_rounds(&(rounds){100, typed, .kernel = "typed_elementwise"});
}
