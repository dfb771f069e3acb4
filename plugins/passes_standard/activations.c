/* Activations that exporters spell out: Gelu, Swish, Mish, HardSwish and HardSigmoid.
 *
 * Each but the last is x times a gate, which is a function of a polynomial in x. Reading products
 * as lists of factors and arguments as polynomials covers every order and grouping. */
#include "passes_standard/match.h"
#include "passes_standard/passes.h"

#include <math.h>

enum { MAX_FACTORS = 6, TERMS = 4, DEEPEST = 6 };

typedef struct product {
    const nnc_tensor *factors[MAX_FACTORS];
    int count;
    double coefficient;
} product;

typedef struct polynomial {
    double terms[TERMS]; /* lowest power first */
} polynomial;

typedef struct activation {
    const char *op;
    double coefficient; /* that it must be multiplied by */
    float alpha;        /* of Swish */
    const char *approximate;
} activation;

static bool is_product(emitter *e, const nnc_node *node) {
    double divisor = 0;
    return nnc_node_is(node, "Mul")
               ? computes_floats(node)
               : nnc_node_is(node, "Div") && beside_scalar(e, node, false, &divisor);
}

static bool collect_factors(emitter *e, const nnc_node *node, product *p, int depth) {
    const bool divides = nnc_node_is(node, "Div");
    double value = 0;
    const nnc_tensor *inner = beside_scalar(e, node, !divides, &value);
    if (inner)
        p->coefficient *= divides ? 1 / value : value;
    for (int i = 0; i < (inner ? 1 : 2); i++) {
        const nnc_tensor *factor = inner ? inner : node->inputs[i];
        if (depth < DEEPEST && factor->reader_count == 1 && !nnc_tensor_is_constant(factor) &&
            is_product(e, factor->producer)) {
            if (!collect_factors(e, factor->producer, p, depth + 1))
                return false;
        } else if (p->count < MAX_FACTORS) {
            p->factors[p->count++] = factor;
        } else {
            return false;
        }
    }
    return true;
}

static bool multiply(polynomial a, polynomial b, polynomial *p) {
    *p = (polynomial){0};
    for (int i = 0; i < TERMS; i++) {
        for (int j = 0; j < TERMS; j++) {
            if (i + j < TERMS)
                p->terms[i + j] += a.terms[i] * b.terms[j];
            else if (a.terms[i] != 0 && b.terms[j] != 0)
                return false;
        }
    }
    return true;
}

static bool read_polynomial(emitter *e, const nnc_tensor *y, const nnc_tensor *x, int depth,
                            polynomial *p) {
    *p = (polynomial){{0, y == x}};
    if (y == x || read_scalar(e, y, &p->terms[0]))
        return true;
    const nnc_node *node = y->producer;
    polynomial a;
    polynomial b;
    if (depth < DEEPEST && made_by(y, "Neg"))
        return read_polynomial(e, node->inputs[0], x, depth + 1, &a) &&
               multiply(a, (polynomial){{-1}}, p);
    if (depth == DEEPEST || !node || node->input_count != 2 || !node->inputs[0] ||
        !node->inputs[1] || !computes_floats(node) ||
        !read_polynomial(e, node->inputs[0], x, depth + 1, &a) ||
        !read_polynomial(e, node->inputs[1], x, depth + 1, &b))
        return false;
    const bool b_is_scalar = nnc_tensor_is_constant(node->inputs[1]);
    if (nnc_node_is(node, "Mul"))
        return multiply(a, b, p);
    if (nnc_node_is(node, "Div") && b_is_scalar)
        return multiply(a, (polynomial){{1 / b.terms[0]}}, p);
    if (nnc_node_is(node, "Pow") && b_is_scalar && b.terms[0] == 3)
        return multiply(a, a, &b) && multiply(a, b, p);
    for (int i = 0; i < TERMS; i++)
        p->terms[i] = a.terms[i] + b.terms[i];
    return nnc_node_is(node, "Add");
}

static bool is_about_all(const polynomial *p, polynomial expected) {
    for (int i = 0; i < TERMS; i++)
        if (!is_about(p->terms[i], expected.terms[i]))
            return false;
    return true;
}

/* Whether `form` of the node over the polynomial `p` is a multiple of HardSwish's gate. */
static bool recognize_hard_gate(const nnc_node *node, polynomial p, const affine_form *form,
                                activation *found) {
    double top = 1;
    if (nnc_node_is(node, "HardSigmoid")) {
        multiply(p, (polynomial){{nnc_attr_float(node, "alpha", 0)}}, &p);
        p.terms[0] += nnc_attr_float(node, "beta", 0);
    } else if (nnc_node_is(node, "Clip") && nnc_attr_float(node, "min", 0) == 0) {
        top = nnc_attr_float(node, "max", 0);
    } else {
        return false;
    }
    *found = (activation){"HardSwish", form->scale * top};
    return form->shift == 0 && isfinite(top) && is_about_all(&p, (polynomial){{top / 2, top / 6}});
}

/* Whether x * gate is an activation of x. */
static bool recognize_gate(emitter *e, const nnc_tensor *x, const nnc_tensor *gate,
                           activation *found) {
    const double gelu_slope = sqrt(2 / M_PI);
    const affine_form form = peel_scalars(e, gate);
    const nnc_node *node = form.core->reader_count == 1 ? form.core->producer : NULL;
    if (!node || node->input_count != 1 || !computes_floats(node) ||
        !nnc_shape_equal(&x->shape, &gate->shape))
        return false;
    const nnc_node *softplus = made_only_by(node->inputs[0], "Softplus");
    *found = (activation){.op = "Mish", .coefficient = form.scale};
    if (nnc_node_is(node, "Tanh") && softplus)
        return softplus->inputs[0] == x && form.shift == 0;
    polynomial p;
    if (!read_polynomial(e, node->inputs[0], x, 0, &p))
        return false;
    if (nnc_node_is(node, "Erf") || nnc_node_is(node, "Tanh")) {
        const bool exact = nnc_node_is(node, "Erf");
        *found = (activation){"Gelu", 2 * form.scale, .approximate = exact ? "none" : "tanh"};
        return is_about(form.shift, form.scale) &&
               is_about_all(&p, exact ? (polynomial){{0, M_SQRT1_2}}
                                      : (polynomial){{0, gelu_slope, 0, gelu_slope * 0.044715}});
    }
    if (nnc_node_is(node, "Erfc")) {
        *found = (activation){"Gelu", 2 * form.scale, .approximate = "none"};
        return form.shift == 0 && is_about_all(&p, (polynomial){{0, -M_SQRT1_2}});
    }
    if (nnc_node_is(node, "Sigmoid")) {
        *found = (activation){"Swish", form.scale, (float)p.terms[1]};
        return form.shift == 0 && is_about_all(&p, (polynomial){{0, p.terms[1]}});
    }
    return recognize_hard_gate(node, p, &form, found);
}

/* The product, with factors `x` and `gate` as one activation. */
static const nnc_tensor *build_product(emitter *e, const product *p, int x, int gate,
                                       const activation *a) {
    const bool is_swish = strcmp(a->op, "Swish") == 0;
    const nnc_attr attr =
        is_swish ? NNC_FLOATS("alpha", a->alpha) : NNC_STRING("approximate", a->approximate);
    const nnc_tensor *y =
        apply(e, a->op, NNC_INPUTS(p->factors[x]), is_swish || a->approximate, &attr);
    const double coefficient = p->coefficient * a->coefficient;
    if (!is_about(coefficient, 1))
        y = binary(e, "Mul", y, scalar(e, NNC_FLOAT32, coefficient));
    for (int i = 0; i < p->count; i++)
        if (i != x && i != gate)
            y = binary(e, "Mul", y, p->factors[i]);
    return y;
}

/* coefficient * clip(scale * x + shift, 0, top), where the coefficient undoes the top. */
static const nnc_tensor *make_hard_sigmoid(emitter *e, const nnc_node *clip, double coefficient) {
    if (!clip || nnc_attr_float(clip, "min", 0) != 0 ||
        !is_about(coefficient * nnc_attr_float(clip, "max", 0), 1))
        return NULL;
    const affine_form form = peel_scalars(e, clip->inputs[0]);
    const float alpha = (float)(form.scale * coefficient);
    const float beta = (float)(form.shift * coefficient);
    if (beta == 0 || !isfinite(alpha) || !isfinite(beta))
        return NULL;
    return apply(e, "HardSigmoid", NNC_INPUTS(form.core),
                 NNC_ATTRS(NNC_FLOATS("alpha", alpha), NNC_FLOATS("beta", beta)));
}

/* Scalars that are multiplied out must neither overflow nor vanish. */
static bool is_moderate(double factor) {
    return fabs(factor) <= LARGEST_GAIN && fabs(factor) >= 1 / LARGEST_GAIN;
}

/* A scalar that follows may be part of the activation, so the product is read from there. */
static bool is_scaled_next(emitter *e, const nnc_tensor *y) {
    const nnc_node *reader = y->reader_count == 1 ? e->host->builder->reader(y, 0) : NULL;
    double value = 0;
    return is_product(e, reader) && beside_scalar(e, reader, true, &value);
}

const nnc_tensor *recognize_activation(emitter *e, const nnc_node *node) {
    if (nnc_node_is(node, "Clip") && computes_floats(node))
        return make_hard_sigmoid(e, node, 1);
    product p = {.coefficient = 1};
    if (!is_product(e, node) || is_scaled_next(e, node->outputs[0]) ||
        !collect_factors(e, node, &p, 0) || !isfinite(p.coefficient))
        return NULL;
    activation found;
    for (int x = 0; x < p.count; x++)
        for (int gate = 0; gate < p.count; gate++)
            if (x != gate && recognize_gate(e, p.factors[x], p.factors[gate], &found) &&
                is_moderate(p.coefficient * found.coefficient) &&
                (strcmp(found.op, "Swish") != 0 || is_moderate(found.alpha)))
                return build_product(e, &p, x, gate, &found);
    if (p.count > 1)
        return NULL;
    return make_hard_sigmoid(e, made_only_by(p.factors[0], "Clip"), p.coefficient);
}
