/* CumSum and ReduceProd. Like the reference, it keeps the totals of floats in double precision. */
#include "cpu/kernels/unroll.h"
#include "cpu/ops/walk.h"

enum { OUT, IN };
enum { SIDE_BY_SIDE = 32 }; /* products that the compiler can take in vectors */

typedef struct scan {
    walk walk;
    int64_t axis;
    bool exclusive;
} scan;

#define DEFINE_SCAN(name, element, total_type)                                                     \
    static void name(const step *s, const plane *p, int64_t row, int64_t column) {                 \
        const scan own = *(const scan *)s->params;                                                 \
        const element *in = (const element *)p->data[IN] + plane_offset(p, IN, row, column);       \
        element *out = /* NOLINT(bugprone-macro-parentheses) */                                    \
            (element *)p->data[OUT] + plane_offset(p, OUT, row, column);                           \
        const int64_t length = s->operands[IN].shape.dims[own.axis];                               \
        const int64_t in_step = s->operands[IN].strides[own.axis];                                 \
        const int64_t out_step = s->operands[OUT].strides[own.axis];                               \
        total_type total = 0;                                                                      \
        out[0] = 0;                                                                                \
        for (int64_t k = own.exclusive; k < length; k++) {                                         \
            total += (total_type)in[(k - own.exclusive) * in_step];                                \
            out[k * out_step] = (element)total;                                                    \
        }                                                                                          \
    }
DEFINE_SCAN(scan_floats, float, double)
DEFINE_SCAN(scan_int32, uint32_t, uint32_t)
DEFINE_SCAN(scan_int64, uint64_t, uint64_t)

/* Sums the lines of whole vectors of neighbours, and returns how many those are. */
static int64_t scan_across(const step *s, const plane *p, int64_t row) {
    const scan *own = s->params;
    const int64_t count = p->columns / s->kernels->lanes * s->kernels->lanes;
    const int64_t out_step = s->operands[OUT].strides[own->axis];
    const int64_t length = s->operands[IN].shape.dims[own->axis] - own->exclusive;
    float *out = (float *)p->data[OUT] + plane_offset(p, OUT, row, 0);
    memset(out, 0, (size_t)count * sizeof *out);
    s->kernels->running_sums(
        &(line_job){count, length, (const float *)p->data[IN] + plane_offset(p, IN, row, 0),
                    s->operands[IN].strides[own->axis],
                    own->exclusive && length ? out + out_step : out, out_step});
    return count;
}

static void visit_scan(const step *s, const plane *p) {
    const nnc_type type = s->operands[IN].type;
    const bool across =
        type == NNC_FLOAT32 && p->column_strides[IN] == 1 && p->column_strides[OUT] == 1;
    for (int64_t row = 0; row < p->rows; row++)
        for (int64_t column = across ? scan_across(s, p, row) : 0; column < p->columns; column++)
            (type == NNC_FLOAT32 ? scan_floats
             : type == NNC_INT32 ? scan_int32
                                 : scan_int64)(s, p, row, column);
}

static const char *scan_refusal(const nnc_node *node) {
    const nnc_type type = node->inputs[0]->type;
    return type == NNC_FLOAT32 || type == NNC_INT32 || type == NNC_INT64
               ? NULL
               : "there is no tuned kernel for its type";
}

static void lower_scan(compiler *c, const nnc_node *node) {
    scan own = {
        {visit_scan}, nnc_attr_int(node, "axis", 0), nnc_attr_int(node, "exclusive", 0) != 0};
    own.walk.whole_axes = 1U << own.axis;
    view operands[] = {[IN] = input_view(c, node->inputs[0])};
    operands[OUT] =
        output_in(c, node->outputs[0], following_layout(c, node->outputs[0], &operands[IN]));
    const int64_t length = operands[IN].shape.dims[own.axis];
    for (int i = OUT; i <= IN && nnc_attr_int(node, "reverse", 0); i++)
        operands[i] = view_slice(&operands[i], own.axis, length - 1, length, -1);
    step s = {.kernel = "scan", PARAMS(own), .operand_count = 2, .operands = operands};
    add_walk(c, &s, &own.walk, 2);
}

/* Side by side go neighbouring lines, or else the elements of one. */
static void visit_products(const step *s, const plane *p) {
    const int64_t axis = ((const scan *)s->params)->axis;
    const int64_t length = s->operands[IN].shape.dims[axis], stride = s->operands[IN].strides[axis];
    for (int64_t row = 0; row < p->rows; row++)
        for (int64_t column = 0, lines = 0; column < p->columns; column += lines) {
            const float *in = (const float *)p->data[IN] + plane_offset(p, IN, row, column);
            const bool across = p->column_strides[IN] == 1 && column + SIDE_BY_SIDE <= p->columns;
            const int64_t rounds = across ? length : stride == 1 ? length / SIDE_BY_SIDE : 0;
            double totals[SIDE_BY_SIDE];
            for (int i = 0; i < SIDE_BY_SIDE; i++)
                totals[i] = 1;
            for (int64_t k = 0; k < rounds; k++)
                UNROLLED_FOR (int i = 0; i < SIDE_BY_SIDE; i++)
                    totals[i] *= in[k * (across ? stride : SIDE_BY_SIDE) + i];
            for (int i = 1; !across && rounds && i < SIDE_BY_SIDE; i++)
                totals[0] *= totals[i];
            for (int64_t k = rounds * SIDE_BY_SIDE; !across && k < length; k++)
                totals[0] *= in[k * stride];
            lines = across ? SIDE_BY_SIDE : 1;
            for (int64_t i = 0; i < lines; i++)
                ((float *)p->data[OUT])[plane_offset(p, OUT, row, column + i)] = (float)totals[i];
        }
}

/* Negative unless the node reduces exactly one. */
static int64_t reduced_axis(const nnc_node *node) {
    const nnc_shape *from = &node->inputs[0]->shape, *to = &node->outputs[0]->shape;
    for (int64_t axis = 0; axis < from->rank; axis++)
        if (from->dims[axis] != to->dims[axis])
            return nnc_shape_count(from) == nnc_shape_count(to) * from->dims[axis] ? axis : -1;
    return -1;
}

static const char *product_refusal(const nnc_node *node) {
    return reduced_axis(node) < 0 ? "it does not reduce exactly one axis" : unless_float(node);
}

static void lower_product(compiler *c, const nnc_node *node) {
    scan own = {{visit_products}, reduced_axis(node)};
    const view in = input_view(c, node->inputs[0]);
    const view out = output_in(c, node->outputs[0], following_layout(c, node->outputs[0], &in));
    step s = {.kernel = "reduce", PARAMS(own), OPERANDS(out, in)};
    add_walk(c, &s, &own.walk, 0.5 * (double)in.shape.dims[own.axis] + 30);
}

const cpu_rule scan_rule = {scan_refusal, lower_scan, .keeps_axes = true};
const cpu_rule product_rule = {product_refusal, lower_product};
