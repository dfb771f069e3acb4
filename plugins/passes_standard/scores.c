/* Gathers scales, caps, biases and masks. Each step is taken only if the result stays what the
 * model computes, also for a query whose keys are all masked. */
#include "passes_standard/scores.h"

#include "passes_standard/masks.h"

#include <math.h>

/* Adding this much, or less, rounds any score away. */
#define ABSORBING (-1e30)

const nnc_tensor *in_four_axes(const scores *s, const nnc_tensor *x, const nnc_shape *own) {
    const int64_t matrices = own->rank - 2;
    int64_t border = 0; /* between the axes of the batch and those of the heads */
    while (border < matrices && nnc_shape_span(own, 0, border) < s->shape.dims[0])
        border++;
    const bool has_border = nnc_shape_span(own, 0, border) == s->shape.dims[0];
    x = with_rank(s->e, x, own->rank);
    nnc_shape whole = x->shape;
    nnc_shape four = NNC_SHAPE(1, 1, dim(x, -2), dim(x, -1));
    for (int group = 0; group < 2; group++) {
        const int64_t first = group && has_border ? border : 0;
        const int64_t end = !group && has_border ? border : matrices;
        if (nnc_shape_span(&x->shape, first, end) == 1)
            continue;
        for (int64_t axis = first; axis < end; axis++)
            whole.dims[axis] = own->dims[axis];
        four.dims[group] = s->shape.dims[group];
    }
    return reshape(s->e, expand(s->e, x, whole), four);
}

static bool hides(const attention *a) {
    return a->is_causal || a->mask;
}

bool scale_scores(scores *s, double factor) {
    attention *a = &s->a;
    const double scale = a->scale * factor;
    const bool is_plain = a->softcap == 0 && !a->bias && !hides(a);
    /* A huge bias or fill that grows might overflow. */
    const bool is_safe = is_plain || (factor > 0 && (factor <= 1 || (!a->bias && !hides(a))));
    if (!is_safe || !(fabs(scale) > 1e-6 && fabs(scale) < 1e6))
        return false;
    a->scale = (float)scale;
    a->softcap *= (float)fabs(factor);
    a->fill *= (float)(hides(a) ? factor : 1);
    a->bias = a->bias ? scaled(s->e, a->bias, factor) : NULL;
    return true;
}

bool cap_scores(scores *s) {
    if (s->a.softcap != 0 || s->a.bias || hides(&s->a))
        return false;
    s->a.softcap = 1;
    return true;
}

/* All hidden keys share one fill. */
static bool set_fill(attention *a, double fill, fill_mode mode) {
    mode = fill == -INFINITY ? FILL_REPLACE : mode;
    if (hides(a))
        return a->fill == fill && mode == FILL_REPLACE && a->fill_mode == FILL_REPLACE;
    a->fill = (float)fill;
    a->fill_mode = mode;
    return true;
}

static void set_causal(scores *s, int64_t offset) {
    attention *a = &s->a;
    if (!a->is_causal || pinned(s->e, offset) < pinned(s->e, a->causal_offset))
        a->causal_offset = offset;
    a->is_causal = true;
}

bool hide_future(scores *s, int64_t offset) {
    if (!set_fill(&s->a, -INFINITY, FILL_REPLACE))
        return false;
    set_causal(s, offset);
    return true;
}

static bool is_number(emitter *e, const nnc_tensor *x, double wanted) {
    double value = 0;
    return read_number(e, x, &value) && value == wanted;
}

/* Two small biases may add up to one that is as large as the scores. */
static bool sum_biases(scores *s, const nnc_tensor *bias, const nnc_shape *own) {
    const nnc_tensor *earlier = s->a.bias;
    bias = in_four_axes(s, bias, own);
    s->a.bias = earlier ? binary(s->e, "Add", earlier, bias) : bias;
    const int64_t count = count_of(s->a.bias);
    return !earlier || count < nnc_shape_count(&s->shape) || count == count_of(earlier) ||
           count == count_of(bias) || s->shape.dims[2] == 1;
}

/* The bias is `past` up to the diagonal, and one penalty beyond it. */
static bool add_causal(scores *s, const mask_halves *h, const nnc_shape *own) {
    attention *a = &s->a;
    const bool is_bare = is_number(s->e, h->past, 0);
    double penalty = 0;
    if (!h->is_causal || !read_number(s->e, h->future, &penalty) || !(penalty < 0))
        return false;
    const bool replaces = penalty == -INFINITY || (penalty <= ABSORBING && !a->bias);
    if ((!is_bare && !replaces) || (hides(a) && penalty != -INFINITY) ||
        !set_fill(a, penalty, is_bare ? FILL_ADD : FILL_REPLACE))
        return false;
    set_causal(s, h->offset);
    if (!is_bare)
        a->bias = a->bias ? binary(s->e, "Add", a->bias, in_four_axes(s, h->past, own))
                          : in_four_axes(s, h->past, own);
    return true;
}

/* Exporters add a causal mask and a padding mask up before they add them to the scores. */
static bool add_terms(scores *s, const nnc_tensor *bias, const nnc_shape *own) {
    const nnc_node *node = bias->producer;
    while (regroups_matrices(node) && count_of(bias) == nnc_shape_count(own) &&
           node->inputs[0]->shape.rank >= 2) {
        bias = node->inputs[0];
        own = &bias->shape;
        node = bias->producer;
    }
    if (!nnc_node_is(node, "Add"))
        return false;
    for (int i = 0; i < 2; i++) {
        const mask_halves h = split_mask(s->e, node->inputs[i], true);
        scores tried = *s;
        if (add_causal(&tried, &h, own) && add_to_scores(&tried, node->inputs[!i], own)) {
            *s = tried;
            return true;
        }
    }
    return false;
}

bool add_to_scores(scores *s, const nnc_tensor *bias, const nnc_shape *own) {
    attention *a = &s->a;
    mask_halves h = split_mask(s->e, bias, s->finds_causality);
    if (h.is_causal && (add_causal(s, &h, own) || add_terms(s, bias, own)))
        return true;
    if (h.is_causal)
        h = split_mask(s->e, bias, false);
    if (is_number(s->e, h.past, 0))
        return true;
    if (hides(a) && a->fill != -INFINITY && a->fill_mode == FILL_REPLACE) {
        if (a->bias)
            return false;
        a->fill_mode = FILL_BEFORE_BIAS;
    }
    return sum_biases(s, h.past, own);
}

bool fill_scores(scores *s, const nnc_tensor *condition, bool keeps, double fill,
                 const nnc_shape *own) {
    emitter *e = s->e;
    mask_halves h = split_mask(e, condition, s->finds_causality);
    if (h.is_causal && !is_number(e, h.future, !keeps))
        h = split_mask(e, condition, false);
    if (!(fill < INFINITY) || !set_fill(&s->a, fill, FILL_REPLACE))
        return false;
    if (h.is_causal)
        set_causal(s, h.offset);
    if (is_number(e, h.past, keeps))
        return true;
    const nnc_tensor *visible = h.past;
    if (!keeps)
        visible = nnc_node_is(visible->producer, "Not") ? visible->producer->inputs[0]
                                                        : unary(e, "Not", visible);
    visible = in_four_axes(s, visible, own);
    s->a.mask = s->a.mask ? binary(e, "And", s->a.mask, visible) : visible;
    return true;
}

const nnc_tensor *attend(scores *s) {
    attention *a = &s->a;
    /* Only keys whose scores are replaced can be skipped. */
    if (a->fill_mode == FILL_ADD && a->fill <= ABSORBING && !a->bias)
        a->fill_mode = FILL_REPLACE;
    return append_attention(s->e, a);
}
