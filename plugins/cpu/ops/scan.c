/* CumSum. Like the reference, it keeps the totals of floats in double precision. */
#include "cpu/kernels/unroll.h"
#include "cpu/ops/walk.h"

enum { OUT, IN };
enum { SIDE_BY_SIDE = 16 }; /* lines that the compiler can sum in vectors */

typedef struct scan {
    walk walk;
    int64_t axis;
    bool exclusive;
} scan;

/* Sums `lines` lines whose first elements are neighbours. */
#define DEFINE_SCAN(name, element, total_type)                                                     \
    INLINE void name(const step *s, const plane *p, int64_t row, int64_t column,                   \
                     const int lines) {                                                            \
        const scan own = *(const scan *)s->params;                                                 \
        const element *in = (const element *)p->data[IN] + plane_offset(p, IN, row, column);       \
        element *out = /* NOLINT(bugprone-macro-parentheses) */                                    \
            (element *)p->data[OUT] + plane_offset(p, OUT, row, column);                           \
        const int64_t length = s->operands[IN].shape.dims[own.axis];                               \
        const int64_t in_step = s->operands[IN].strides[own.axis];                                 \
        const int64_t out_step = s->operands[OUT].strides[own.axis];                               \
        total_type totals[SIDE_BY_SIDE] = {0};                                                     \
        for (int i = 0; i < lines; i++)                                                            \
            out[i] = 0;                                                                            \
        for (int64_t k = own.exclusive; k < length; k++) {                                         \
            UNROLLED_FOR (int i = 0; i < lines; i++)                                               \
                totals[i] += (total_type)in[(k - own.exclusive) * in_step + i];                    \
            UNROLLED_FOR (int i = 0; i < lines; i++)                                               \
                out[k * out_step + i] = (element)totals[i];                                        \
        }                                                                                          \
    }
DEFINE_SCAN(scan_floats, float, double)
DEFINE_SCAN(scan_int32, uint32_t, uint32_t)
DEFINE_SCAN(scan_int64, uint64_t, uint64_t)

static void visit_scan(const step *s, const plane *p) {
    const nnc_type type = s->operands[IN].type;
    const bool across =
        type == NNC_FLOAT32 && p->column_strides[IN] == 1 && p->column_strides[OUT] == 1;
    for (int64_t row = 0; row < p->rows; row++) {
        int64_t column = 0;
        for (; across && column + SIDE_BY_SIDE <= p->columns; column += SIDE_BY_SIDE)
            scan_floats(s, p, row, column, SIDE_BY_SIDE);
        for (; column < p->columns; column++)
            if (type == NNC_FLOAT32)
                scan_floats(s, p, row, column, 1);
            else if (type == NNC_INT32)
                scan_int32(s, p, row, column, 1);
            else
                scan_int64(s, p, row, column, 1);
    }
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

const cpu_rule scan_rule = {scan_refusal, lower_scan, .keeps_axes = true};
