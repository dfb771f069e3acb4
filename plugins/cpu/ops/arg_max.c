/* ArgMax and ArgMin, as at the end of a classifier or a segmenter. To both, a NaN is the extreme.
 */
#include "cpu/ops/ranking.h"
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
    return rank_of(x) * (isnan(x) ? 1 : sign);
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

enum { BLOCK_LINES = 16, MOST_LINES = 16 * BLOCK_LINES, LONG_LINE = 16 };

/* The first place of each line's extreme, where lines are neighbours; -1 for a NaN. The compiler
 * turns this into vector code. */
static void locate_across(const line_job *job, int32_t *restrict found) {
    const float *restrict extremes = job->out;
    const int64_t count = job->count & -BLOCK_LINES;
    memset(found, -1, (size_t)count * sizeof *found);
    for (int32_t k = (int32_t)job->length - 1; k >= 0; k--) {
        const float *restrict x = job->in + k * job->in_stride;
        for (int64_t i = 0; i < count; i++) {
            const int32_t later = found[i];
            found[i] = x[i] == extremes[i] ? k : later;
        }
    }
}

static int32_t locate_along(const float *x, int64_t length, float value) {
    int64_t k = 0;
    for (int32_t any = 0; k + LONG_LINE <= length; k += LONG_LINE) {
        for (int i = 0; i < LONG_LINE; i++)
            any |= -(x[k + i] == value);
        if (any)
            break;
    }
    for (; k < length; k++)
        if (x[k] == value)
            return (int32_t)k;
    return -1;
}

/* Reduces the lines, and then looks for each one's result. False if that cannot be done for all. */
static bool reduce_and_locate(const step *s, const plane *p) {
    const extreme *e = s->params;
    const int64_t length = s->operands[1].shape.dims[e->axis];
    const int64_t stride = s->operands[1].strides[e->axis];
    const bool along = stride == 1 && length >= LONG_LINE;
    if (e->takes_last || length > INT32_MAX ||
        !(along || (p->column_strides[1] == 1 && p->columns % BLOCK_LINES == 0)))
        return false;
    float extremes[MOST_LINES];
    int32_t found[MOST_LINES];
    const line_job job = {
        p->columns, length, (const float *)p->data[1], along ? p->column_strides[1] : stride,
        extremes,   1};
    (along ? s->kernels->along
           : s->kernels->across)[e->sign > 0 ? LINE_LARGEST : LINE_SMALLEST](&job);
    if (!along)
        locate_across(&job, found);
    for (int64_t i = 0; i < job.count; i++) {
        const int32_t k =
            along ? locate_along(job.in + i * job.in_stride, length, extremes[i]) : found[i];
        if (k < 0)
            return false;
        ((int64_t *)p->data[0])[i * p->column_strides[0]] = k;
    }
    return true;
}

static void visit_extremes(const step *s, const plane *p) {
    if (s->operands[1].type != NNC_FLOAT32) {
        find_extremes(s, p, s->operands[1].type);
        return;
    }
    plane part = *p;
    part.rows = 1;
    for (int64_t row = 0; row < p->rows; row++)
        for (int64_t column = 0; column < p->columns; column += part.columns) {
            const int64_t left = lesser(p->columns - column, MOST_LINES);
            part.columns = left < BLOCK_LINES ? left : left & -BLOCK_LINES;
            part.data[0] = (char *)((int64_t *)p->data[0] + plane_offset(p, 0, row, column));
            part.data[1] = (char *)((float *)p->data[1] + plane_offset(p, 1, row, column));
            if (!reduce_and_locate(s, &part))
                find_extremes(s, &part, NNC_FLOAT32);
        }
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
