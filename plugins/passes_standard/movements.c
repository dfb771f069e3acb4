/* Chains of Reshape, Transpose and Cast. */
#include "passes_standard/match.h"
#include "passes_standard/passes.h"

/* Whether the node is an `op` whose output's elements mean what its input's do. */
static bool only_moves(const nnc_node *node, const char *op) {
    return nnc_node_is(node, op) && node->inputs[0]->quantization.count <= 1 &&
           same_quantization(node->inputs[0], node->outputs[0]);
}

static const nnc_tensor *reshape_once(emitter *e, const nnc_tensor *x, nnc_shape shape) {
    return reshape(e, only_moves(x->producer, "Reshape") ? x->producer->inputs[0] : x, shape);
}

/* The axes whose size is not one, in the order that `order` lists them. */
static nnc_shape long_axes(const nnc_shape *shape, const int64_t *order) {
    nnc_shape axes = {0};
    for (int64_t i = 0; i < shape->rank; i++)
        if (shape->dims[order ? order[i] : i] != 1)
            axes.dims[axes.rank++] = order ? order[i] : i;
    return axes;
}

static nnc_shape long_sizes(const nnc_shape *shape) {
    nnc_shape sizes = long_axes(shape, NULL);
    for (int64_t i = 0; i < sizes.rank; i++)
        sizes.dims[i] = shape->dims[sizes.dims[i]];
    return sizes;
}

/* A Transpose's permutation with the axes of size one left out. */
static nnc_shape long_permutation(const nnc_node *transpose) {
    const nnc_shape *shape = &transpose->inputs[0]->shape;
    const nnc_shape listed = long_axes(shape, nnc_attr_ints(transpose, "perm"));
    nnc_shape order = {.rank = listed.rank};
    for (int64_t i = 0; i < listed.rank; i++)
        for (int64_t j = 0; j < listed.rank; j++)
            order.dims[i] += listed.dims[j] < listed.dims[i];
    return order;
}

static bool is_in_order(const nnc_shape *order) {
    for (int64_t i = 0; i < order->rank; i++)
        if (order->dims[i] != i)
            return false;
    return true;
}

static nnc_shape compose(const int64_t *first, const int64_t *second, int64_t rank) {
    nnc_shape order = {.rank = rank};
    for (int64_t i = 0; i < rank; i++)
        order.dims[i] = first[second[i]];
    return order;
}

/* The Transpose before `x`, even if axes of size one were added or removed since. */
static const nnc_node *earlier_transpose(const nnc_tensor *x) {
    if (only_moves(x->producer, "Reshape")) {
        const nnc_shape after = long_sizes(&x->shape);
        x = x->producer->inputs[0];
        const nnc_shape before = long_sizes(&x->shape);
        if (!nnc_shape_equal(&before, &after))
            return NULL;
    }
    return only_moves(x->producer, "Transpose") ? x->producer : NULL;
}

static const nnc_tensor *merge_transposes(emitter *e, const nnc_node *node) {
    const nnc_tensor *x = node->inputs[0];
    const nnc_shape *shape = &node->outputs[0]->shape;
    const nnc_shape second = long_permutation(node);
    if (is_in_order(&second))
        return reshape_once(e, x, *shape);
    const nnc_node *earlier = earlier_transpose(x);
    if (!earlier)
        return NULL;
    const nnc_shape first = long_permutation(earlier);
    const nnc_shape both = compose(first.dims, second.dims, second.rank);
    if (is_in_order(&both))
        return reshape_once(e, earlier->inputs[0], *shape);
    if (earlier != x->producer)
        return NULL;
    const nnc_shape order =
        compose(nnc_attr_ints(earlier, "perm"), nnc_attr_ints(node, "perm"), shape->rank);
    return rebuild(e, node, NNC_INPUTS(earlier->inputs[0]),
                   &NNC_INT_ARRAY("perm", order.rank, order.dims));
}

/* Whether `wide` holds every value of `narrow`. */
static bool holds_all(nnc_type wide, nnc_type narrow) {
    static const struct {
        uint8_t digits; /* binary, without the sign */
        uint8_t exponent_bits;
        bool is_signed;
    } ranges[] = {
        [NNC_BOOL] = {1},
        [NNC_UINT8] = {8},
        [NNC_UINT16] = {16},
        [NNC_UINT32] = {32},
        [NNC_UINT64] = {64},
        [NNC_INT8] = {7, 0, true},
        [NNC_INT16] = {15, 0, true},
        [NNC_INT32] = {31, 0, true},
        [NNC_INT64] = {63, 0, true},
        [NNC_FLOAT16] = {11, 5, true},
        [NNC_BFLOAT16] = {8, 8, true},
        [NNC_FLOAT32] = {24, 8, true},
        [NNC_FLOAT64] = {53, 11, true},
    };
    return ranges[wide].digits >= ranges[narrow].digits &&
           ranges[wide].exponent_bits >= ranges[narrow].exponent_bits &&
           ranges[wide].is_signed >= ranges[narrow].is_signed;
}

static const nnc_tensor *merge_casts(emitter *e, const nnc_node *node) {
    const nnc_tensor *middle = node->inputs[0];
    const nnc_tensor *y = node->outputs[0];
    if (!nnc_node_is(middle->producer, "Cast"))
        return NULL;
    const nnc_tensor *x = middle->producer->inputs[0];
    if (nnc_tensor_is_quantized(x) || nnc_tensor_is_quantized(middle) ||
        nnc_tensor_is_quantized(y) || !holds_all(middle->type, x->type))
        return NULL;
    /* An integer that is out of range wraps, and a float does not. */
    if (nnc_type_is_float(middle->type) != nnc_type_is_float(x->type) &&
        !nnc_type_is_float(y->type) && !holds_all(y->type, x->type))
        return NULL;
    return x->type == y->type ? x : rebuild(e, node, NNC_INPUTS(x), NULL);
}

const nnc_tensor *merge_movements(emitter *e, const nnc_node *node) {
    if (only_moves(node, "Reshape") && only_moves(node->inputs[0]->producer, "Reshape"))
        return reshape_once(e, node->inputs[0], node->outputs[0]->shape);
    if (only_moves(node, "Transpose"))
        return merge_transposes(e, node);
    return nnc_node_is(node, "Cast") ? merge_casts(e, node) : NULL;
}
