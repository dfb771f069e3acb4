/* Computes only the rows of a matrix product that a later Slice or Gather keeps. A classifier reads
 * one token of a transformer's last layer, and a language model the last token's logits. */
#include "passes_standard/match.h"
#include "passes_standard/passes.h"
#include "rulekit/attention.h"

/* Consecutive positions along one axis; no part at all if the count is zero. */
typedef struct part {
    int64_t axis, start, count;
} part;

typedef struct demand {
    part wanted;
    uint32_t votes; /* uses that need just that part */
    const nnc_tensor *narrowed;
} demand;

/* Only if it cuts one axis, and without gaps. */
static part part_sliced(const nnc_node *slice) {
    const nnc_shape *shape = &slice->inputs[0]->shape;
    part kept = {0};
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        const int64_t count = slice->outputs[0]->shape.dims[axis];
        const bool cuts = count != shape->dims[axis];
        if (nnc_attr_ints(slice, "steps")[axis] != 1 || count == 0 || (cuts && kept.count))
            return (part){0};
        if (cuts)
            kept = (part){axis, nnc_attr_ints(slice, "starts")[axis], count};
    }
    return kept;
}

/* Only if it has one constant index. */
static part part_gathered(emitter *e, const nnc_node *gather) {
    const nnc_tensor *index = gather->inputs[1];
    const void *data = NULL;
    if (!nnc_tensor_is_constant(index) || index->type != NNC_INT64 ||
        nnc_shape_count(&index->shape) != 1 || read_value(e, index, NNC_INT64, &data) != NNC_OK)
        return (part){0};
    part kept = {nnc_attr_int(gather, "axis", 0), 0, 1};
    memcpy(&kept.start, data, sizeof kept.start);
    const int64_t size = gather->inputs[0]->shape.dims[kept.axis];
    if (kept.start < 0)
        kept.start += kept.start == -1 ? size : pinned(e, size);
    return size > 1 && kept.start >= 0 && kept.start < size ? kept : (part){0};
}

/* What a Slice or a Gather keeps of its input. */
static part part_kept(emitter *e, const nnc_node *node) {
    if (!NODE_IS_ANY(node, "Slice", "Gather") || node->inputs[0]->type != NNC_FLOAT32)
        return (part){0};
    return nnc_node_is(node, "Slice") ? part_sliced(node) : part_gathered(e, node);
}

/* The axis of an input that alone decides this axis of the output, position by position; or -1 if
 * every position needs all of the input. */
static int64_t source_axis(const nnc_node *node, uint32_t input, int64_t axis) {
    const nnc_shape *from = &node->inputs[input]->shape;
    const nnc_shape *to = &node->outputs[0]->shape;
    if (NODE_IS_ANY(node, "Transpose", "Reshape"))
        return axis_before_move(node, axis);
    if (nnc_node_is(node, "Attention") && (input == KEY || input == VALUE))
        return -1;
    if (nnc_node_is(node, "MatMul") && input > 0 && axis == to->rank - 2)
        return -1;
    const int64_t own = axis - (to->rank - from->rank);
    return own >= 0 && from->dims[own] > 1 ? own : -1;
}

/* Whether the node can compute some positions of this axis by themselves. */
static bool is_separable(const nnc_node *node, int64_t axis) {
    if (nnc_node_is(node, "Attention"))
        return axis == 2 && node->outputs[0]->type == NNC_FLOAT32;
    if (!computes_floats(node) || nnc_tensor_is_constant(node->outputs[0]) ||
        nnc_shape_count(&node->outputs[0]->shape) == 0)
        return false;
    if (nnc_node_is(node, "Reshape"))
        return source_axis(node, 0, axis) >= 0;
    if (nnc_node_is(node, "MatMul"))
        return axis < node->outputs[0]->shape.rank - 1;
    if (NODE_IS_ANY(node, "LayerNormalization", "RMSNormalization", "Softmax"))
        return axis < nnc_attr_int(node, "axis", 0);
    return NODE_IS_ANY(node, "Add", "Sub", "Mul", "Div", "Relu", "Clip", "Gelu", "Tanh", "Sqrt",
                       "Sigmoid", "Swish", "Reciprocal", "Transpose");
}

/* The part of the node's output to compute, if every reader agrees on one. */
static part part_needed(const demand *demands, const nnc_node *node) {
    const demand *d = &demands[node->outputs[0]->index];
    return node->output_count == 1 && d->votes > 0 && d->votes == node->outputs[0]->reader_count &&
                   is_separable(node, d->wanted.axis)
               ? d->wanted
               : (part){0};
}

static void vote(demand *d, part wanted) {
    if (d->votes == 0)
        d->wanted = wanted;
    d->votes += memcmp(&d->wanted, &wanted, sizeof wanted) == 0;
}

static void pass_demand_back(emitter *e, demand *demands, const nnc_node *node) {
    const part needed = part_needed(demands, node);
    const part kept = part_kept(e, node);
    if (kept.count)
        vote(&demands[node->inputs[0]->index], kept);
    for (uint32_t i = 0; needed.count && i < node->input_count; i++) {
        const int64_t axis = node->inputs[i] ? source_axis(node, i, needed.axis) : -1;
        if (axis >= 0)
            vote(&demands[node->inputs[i]->index], (part){axis, needed.start, needed.count});
    }
}

/* Narrowing starts at a product: before that it would save little, and could part fused nodes. */
static const nnc_tensor *narrow(emitter *e, const demand *demands, const nnc_node *node,
                                part needed) {
    const nnc_tensor *inputs[ATTENTION_OFFSETS + 1] = {0};
    bool pays = NODE_IS_ANY(node, "MatMul", "Attention");
    for (uint32_t i = 0; i < node->input_count; i++) {
        inputs[i] = node->inputs[i] ? demands[node->inputs[i]->index].narrowed : NULL;
        pays = pays || inputs[i];
    }
    for (uint32_t i = 0; pays && i < node->input_count; i++) {
        const nnc_tensor *whole = node->inputs[i];
        const part p = {whole ? source_axis(node, i, needed.axis) : -1, needed.start, needed.count};
        if (!inputs[i])
            inputs[i] = p.axis < 0 ? whole : slice(e, whole, p.axis, p.start, p.start + p.count);
    }
    if (nnc_node_is(node, "Attention")) {
        attention a = read_attention(node);
        a.parts[QUERY] = inputs[QUERY];
        a.bias = inputs[ATTENTION_BIAS];
        a.mask = inputs[ATTENTION_MASK];
        if (a.is_causal)
            a.causal_offset +=
                pinned(e, a.causal_offset) == 0 ? needed.start : pinned(e, needed.start);
        return append_attention(e, &a);
    }
    nnc_shape shape = node->outputs[0]->shape;
    shape.dims[needed.axis] = needed.count;
    return pays ? rebuild(e, node, node->input_count, inputs,
                          &NNC_INT_ARRAY("shape", shape.rank, shape.dims))
                : NULL;
}

static size_t tensor_limit(const whole_graph *whole) {
    size_t limit = 0;
    for (size_t n = 0; n < whole->count; n++) {
        const nnc_node *node = whole->nodes[n];
        for (uint32_t i = 0; i <= node->input_count; i++) {
            const nnc_tensor *x = i < node->input_count ? node->inputs[i] : node->outputs[0];
            if (x && x->index >= limit)
                limit = (size_t)x->index + 1;
        }
    }
    return limit;
}

nnc_status narrow_products(emitter *e, const whole_graph *whole) {
    const nnc_builder *builder = e->host->builder;
    demand *demands = e->host->pool_allocate(whole->pool, tensor_limit(whole), sizeof *demands);
    if (!demands)
        return NNC_ERROR_NO_MEMORY;
    for (size_t n = whole->count; n-- > 0;)
        pass_demand_back(e, demands, whole->nodes[n]);
    /* Settled now, since building changes the counts of readers. */
    for (size_t n = 0; n < whole->count; n++) {
        const nnc_node *node = whole->nodes[n];
        demands[node->outputs[0]->index].wanted = part_needed(demands, node);
    }
    for (size_t n = 0; n < whole->count && e->status == NNC_OK; n++) {
        const nnc_node *node = whole->nodes[n];
        demand *d = &demands[node->outputs[0]->index];
        builder->stand_for(e->graph, node);
        if (d->wanted.count)
            d->narrowed = narrow(e, demands, node, d->wanted);
    }
    for (size_t n = whole->count; n-- > 0 && e->status == NNC_OK;) {
        const nnc_node *node = whole->nodes[n];
        const nnc_tensor *x =
            part_kept(e, node).count ? demands[node->inputs[0]->index].narrowed : NULL;
        builder->stand_for(e->graph, node);
        if (x)
            replace(e, node->outputs[0], reshape(e, x, node->outputs[0]->shape));
    }
    return e->status;
}
