/* Rotary embedding, and attention one query at a time, with that query's weights and sums in the
 * scratch. */
#include "kernel.h"

#include "common/attention.h"

#include <math.h>

enum { QUERIES, KEYS, VALUES, BIAS, MASK, OFFSETS };

static size_t attention_scratch(const nnc_node *node) {
    const int64_t *dims = node->inputs[VALUES]->shape.dims;
    return (size_t)(dims[2] + dims[3]) * sizeof(double);
}

/* The row of a bias or a mask for the query at [batch, head, query]. */
static line broadcast_row(view x, const int64_t *at) {
    int64_t start = 0;
    for (int64_t axis = 0; x.shape && axis < 3; axis++)
        start += dim(x, axis) > 1 ? at[axis] * stride_of(x, axis) : 0;
    return (line){start, x.shape && dim(x, 3) > 1};
}

/* Models count on a score being rounded away beside a term such as -1e9. */
static double rounded(nnc_type type, double score) {
    return type == NNC_FLOAT64 ? score : (float)score;
}

/* The last key that a query sees. */
static int64_t place_of(const kernel_call *call, const int64_t *at) {
    const view offsets = input(call, OFFSETS);
    if (!int_attr(call, "is_causal"))
        return INT64_MAX;
    const int64_t offset = offsets.shape ? get_index(offsets, at[0]) : 0;
    return at[2] + bounded_offset(int_attr(call, "causal_offset")) + bounded_offset(offset);
}

static void find_scores(const kernel_call *call, const int64_t *at, int64_t first_key,
                        double *scores) {
    const view q = input(call, QUERIES), k = input(call, KEYS);
    const view bias = input(call, BIAS), mask = input(call, MASK);
    const line query = broadcast_row(q, at);
    const line biases = broadcast_row(bias, at), flags = broadcast_row(mask, at);
    const double scale = real_attr(call, "scale"), softcap = real_attr(call, "softcap");
    const double fill = real_attr(call, "fill");
    const int64_t place = place_of(call, at), window = int_attr(call, "window");
    const int64_t depth = dim(k, 3);
    const char *mode = nnc_attr_string(call->node, "fill_mode", "replace");
    const bool adds = strcmp(mode, "add") == 0, replaces = strcmp(mode, "replace") == 0;
    for (int64_t key = 0; key < dim(k, 2); key++) {
        const bool hidden = key > place || (window > 0 && key <= place - window) ||
                            (mask.shape && !get_real(mask, flags.start + key * flags.stride));
        double score = fill;
        if (!hidden || adds) {
            double sum = 0;
            for (int64_t d = 0; d < depth; d++)
                sum += get_real(q, query.start + d) * get_real(k, (first_key + key) * depth + d);
            score = softcap > 0 ? softcap * tanh(scale * sum / softcap) : scale * sum;
        }
        if (bias.shape && !(hidden && replaces))
            score += get_real(bias, biases.start + key * biases.stride);
        scores[key] = rounded(q.type, rounded(q.type, score) + (hidden && adds ? fill : 0));
    }
}

static void scores_to_weights(const kernel_call *call, double *scores, int64_t count) {
    double peak = -INFINITY, sum = 0;
    for (int64_t i = 0; i < count; i++)
        peak = scores[i] > peak || isnan(scores[i]) ? scores[i] : peak;
    for (int64_t i = 0; i < count; i++)
        sum += scores[i] = exp(scores[i] - peak);
    const bool zeros = (isnan(sum) && int_attr(call, "nan_to_zero")) ||
                       (peak == -INFINITY && int_attr(call, "hidden_to_zero"));
    for (int64_t i = 0; i < count; i++)
        scores[i] = zeros ? 0 : scores[i] / sum;
}

static nnc_status attention(const kernel_call *call) {
    const view v = input(call, VALUES), y = output(call, 0);
    const int64_t keys = dim(v, 2), width = dim(v, 3), group = dim(y, 1) / dim(v, 1);
    const nnc_shape queries = NNC_SHAPE(dim(y, 0), dim(y, 1), dim(y, 2));
    double *weights = call->scratch, *sums = weights + keys;
    int64_t at[NNC_MAX_RANK] = {0}, filled = 0;
    do {
        const int64_t first_key = (at[0] * dim(v, 1) + at[1] / group) * keys;
        find_scores(call, at, first_key, weights);
        scores_to_weights(call, weights, keys);
        memset(sums, 0, (size_t)width * sizeof *sums);
        const int64_t place = input(call, OFFSETS).shape ? place_of(call, at) : INT64_MAX;
        for (int64_t key = 0; key < keys && (key <= place || key == 0); key++)
            for (int64_t d = 0; d < width; d++)
                sums[d] += weights[key] * get_real(v, (first_key + key) * width + d);
        for (int64_t d = 0; d < width; d++)
            set_real(y, filled++, sums[d]);
    } while (next_position(&queries, at) && goes_on(call));
    return NNC_OK;
}

static nnc_status rotary_embedding(const kernel_call *call) {
    const view x = input(call, 0), cosines = input(call, 1), sines = input(call, 2);
    const view y = output(call, 0);
    const int64_t tokens = dim(x, 2), width = dim(x, 3), pairs = dim(cosines, 2);
    const bool interleaved = int_attr(call, "interleaved");
    copy_elements(y, 0, x, 0, count_of(x));
    for (int64_t row = 0; row * width < count_of(x) && goes_on(call); row++) {
        const int64_t angles = (row / (dim(x, 1) * tokens) * tokens + row % tokens) * pairs;
        for (int64_t i = 0; i < pairs; i++) {
            const int64_t first = row * width + (interleaved ? 2 * i : i);
            const int64_t second = first + (interleaved ? 1 : pairs);
            const double cosine = get_real(cosines, angles + i), sine = get_real(sines, angles + i);
            set_real(y, first, get_real(x, first) * cosine - get_real(x, second) * sine);
            set_real(y, second, get_real(x, second) * cosine + get_real(x, first) * sine);
        }
    }
    return NNC_OK;
}

const kernel attention_kernels[] = {
    {"Attention", attention, attention_scratch}, {"RotaryEmbedding", rotary_embedding}, {NULL}};
