/* ArgMax and ArgMin, as at the end of a classifier or a segmenter. To both, a NaN is the extreme.
 */
#include "cpu/ops/walk.h"

#include <math.h>

typedef struct extreme {
    walk walk;
    int64_t axis;
    int32_t sign;
    bool takes_last;
} extreme;

/* A number that is ordered as the elements times `sign` are. */
static inline int32_t rank_at(const char *data, int64_t i, int32_t sign, nnc_type type) {
    if (type != NNC_FLOAT32)
        return sign *
               (type == NNC_INT8 ? (int32_t)((const int8_t *)data)[i] : ((const uint8_t *)data)[i]);
    const float x = ((const float *)data)[i];
    int32_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    return isnan(x) ? INT32_MAX - 1 : sign * (bits < 0 ? -(bits & INT32_MAX) : bits);
}

static inline void find_extremes(const step *s, const plane *p, nnc_type type) {
    const extreme e = *(const extreme *)s->params;
    const int64_t length = s->operands[1].shape.dims[e.axis];
    const int64_t stride = s->operands[1].strides[e.axis];
    for (int64_t row = 0; row < p->rows; row++)
        for (int64_t i = 0; i < p->columns; i++) {
            const int64_t first = row * p->row_strides[1] + i * p->column_strides[1];
            int32_t best = INT32_MIN;
            int64_t found = 0;
            for (int64_t k = 0; k < length; k++) {
                const int32_t rank = rank_at(p->data[1], first + k * stride, e.sign, type);
                found = rank + e.takes_last > best ? k : found;
                best = rank > best ? rank : best;
            }
            ((int64_t *)p->data[0])[row * p->row_strides[0] + i * p->column_strides[0]] = found;
        }
}

static void visit_extremes(const step *s, const plane *p) {
    if (s->operands[1].type == NNC_FLOAT32)
        find_extremes(s, p, NNC_FLOAT32);
    else
        find_extremes(s, p, s->operands[1].type);
}

static const char *extreme_refusal(const nnc_node *node) {
    const nnc_tensor *x = node->inputs[0];
    const bool known = x->type == NNC_FLOAT32 || x->type == NNC_INT8 || x->type == NNC_UINT8;
    return known && x->quantization.count <= 1 ? NULL : "there is no tuned kernel for its type";
}

static void lower_extreme(compiler *c, const nnc_node *node) {
    const view in = input_view(c, node->inputs[0]);
    extreme e = {{visit_extremes},
                 nnc_attr_int(node, "axis", 0),
                 nnc_node_is(node, "ArgMax") ? 1 : -1,
                 nnc_attr_int(node, "select_last_index", 0) != 0};
    e.walk.whole_axes = 1U << e.axis;
    step s = {.kernel = e.sign > 0 ? "arg_max" : "arg_min",
              PARAMS(e),
              OPERANDS(output_in(c, node->outputs[0], preferred_layout(c, node->outputs[0])), in)};
    add_walk(c, &s, &e.walk, 3 * (double)in.shape.dims[e.axis]);
}

const cpu_rule arg_max_rule = {extreme_refusal, lower_extreme};
