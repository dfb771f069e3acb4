/* The steps that attention is made of. */
#include "ops_onnx/attention.h"

#include <math.h>

const nnc_tensor *split_heads(emitter *e, const nnc_tensor *x, int64_t heads) {
    if (expect_rank(e, x, "an input", 3, 4) != NNC_OK || x->shape.rank == 4)
        return x;
    if (heads > 0 && dim(x, 2) % heads == 0)
        x = reshape(e, x, NNC_SHAPE(dim(x, 0), dim(x, 1), heads, dim(x, 2) / heads));
    else
        fail_with(e, NNC_ERROR_MODEL, "%s does not split into %" PRId64 " heads",
                  nnc_format_shape(&x->shape).text, heads);
    return swap_axes(e, x, 1, 2);
}

const nnc_tensor *join_heads(emitter *e, const nnc_tensor *x) {
    return reshape(e, swap_axes(e, x, 1, 2),
                   NNC_SHAPE(dim(x, 0), dim(x, 2), times(dim(x, 1), dim(x, 3))));
}

const nnc_tensor *compare_distance(emitter *e, const attention *a, const nnc_tensor *offset,
                                   const char *op, int64_t bound) {
    const nnc_tensor *queries = binary(e, "Add", iota(e, dim(a->parts[QUERY], 2), 1), offset);
    const nnc_tensor *furthest = with_number(e, "Add", queries, (double)bound);
    return binary(e, op, iota(e, dim(a->parts[KEY], 2), 0), furthest);
}

/* The query heads that share a key head are rows of one matrix. */
static const nnc_tensor *multiply_grouped(emitter *e, const nnc_tensor *x, const nnc_tensor *shared,
                                          bool transposed) {
    const int64_t groups = dim(shared, 1), rows = dim(x, 1) / groups * dim(x, 2);
    const nnc_tensor *y = reshape(e, x, NNC_SHAPE(dim(x, 0), groups, rows, dim(x, 3)));
    y = apply(e, "MatMul", NNC_INPUTS(y, shared), NNC_ATTRS(NNC_INTS("transB", transposed)));
    return reshape(e, y, NNC_SHAPE(dim(x, 0), dim(x, 1), dim(x, 2), dim(y, 3)));
}

/* The place of the first query among the keys. */
static const nnc_tensor *first_place(emitter *e, const attention *a) {
    const nnc_tensor *fixed = scalar(e, NNC_INT64, (double)a->causal_offset);
    return a->offsets ? binary(e, "Add", with_trailing(e, a->offsets, 3), fixed) : fixed;
}

/* What lies in the unused part of a cache may be anything, even NaN. */
static const nnc_tensor *in_use(emitter *e, const attention *a, uint32_t part) {
    const nnc_tensor *x = a->parts[part];
    if (!a->offsets)
        return x;
    const nnc_tensor *end =
        with_number(e, "Add", first_place(e, a), (double)dim(a->parts[QUERY], 2));
    return where(e, binary(e, "Less", iota(e, dim(x, 2), 1), end), x, scalar(e, x->type, 0));
}

static const nnc_tensor *hide(emitter *e, const attention *a, const nnc_tensor *scores) {
    const nnc_tensor *visible = a->mask, *fill = scalar(e, scores->type, a->fill);
    if (a->is_causal) {
        const nnc_tensor *offset = first_place(e, a);
        const nnc_tensor *earlier = compare_distance(e, a, offset, "LessOrEqual", 0);
        if (a->window)
            earlier =
                binary(e, "And", earlier, compare_distance(e, a, offset, "Greater", -a->window));
        visible = visible ? binary(e, "And", visible, earlier) : earlier;
    }
    if (!visible)
        return scores;
    /* More backends can add a constant than can select. */
    if (a->fill_mode == FILL_ADD || (a->fill == -INFINITY && !a->mask))
        return binary(e, "Add", scores, where(e, visible, scalar(e, scores->type, 0), fill));
    return where(e, visible, scores, fill);
}

const nnc_tensor *spell_attention(emitter *e, const attention *a,
                                  const nnc_tensor *stages[STAGE_COUNT]) {
    const nnc_tensor *q = scaled(e, a->parts[QUERY], a->scale), *zero = scalar(e, q->type, 0);
    const nnc_tensor *y = stages[PRODUCT] = multiply_grouped(e, q, in_use(e, a, KEY), true);
    if (a->softcap > 0)
        y = scaled(e, unary(e, "Tanh", scaled(e, y, 1.0 / a->softcap)), a->softcap);
    stages[CAPPED] = y;
    y = a->fill_mode == FILL_BEFORE_BIAS ? hide(e, a, y) : y;
    y = a->bias ? binary(e, "Add", y, a->bias) : y;
    y = stages[BIASED] = a->fill_mode == FILL_BEFORE_BIAS ? y : hide(e, a, y);
    y = unary(e, "Softmax", y);
    if (a->nan_to_zero) {
        y = where(e, unary(e, "IsNaN", y), zero, y);
    } else if (a->hidden_to_zero) {
        const nnc_tensor *best = reduce(e, "ReduceMax", stages[BIASED], 3, 4);
        y = where(e, with_number(e, "Equal", best, -INFINITY), zero, y);
    }
    stages[PROBABILITIES] = y;
    return multiply_grouped(e, y, in_use(e, a, VALUE), false);
}
