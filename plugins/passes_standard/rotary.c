/* Rotary embeddings as transformers spells them: x * cos + rotate_half(x) * sin, where
 * rotate_half() joins the negated back half of each head and the front half. */
#include "passes_standard/match.h"
#include "passes_standard/passes.h"

/* The tensor of four axes of which `part` is the front or the back half along the last. */
static const nnc_tensor *whole_of(const nnc_tensor *part, bool is_back) {
    const nnc_node *node = made_by(part, "Slice");
    if (!node || part->shape.rank != 4)
        return NULL;
    nnc_shape doubled = part->shape;
    doubled.dims[3] *= 2;
    for (int axis = 0; axis < 4; axis++)
        if (nnc_attr_ints(node, "steps")[axis] != 1)
            return NULL;
    return nnc_shape_equal(&doubled, &node->inputs[0]->shape) &&
                   nnc_attr_ints(node, "starts")[3] == (is_back ? dim(part, 3) : 0)
               ? node->inputs[0]
               : NULL;
}

static bool joins_two_along_last(const nnc_node *node) {
    return node && node->input_count == 2 &&
           nnc_attr_int(node, "axis", 0) == node->outputs[0]->shape.rank - 1;
}

/* The x of rotate_half(x). */
static const nnc_tensor *unrotated(const nnc_tensor *rotated) {
    const nnc_node *join = made_only_by(rotated, "Concat");
    const nnc_node *negation = joins_two_along_last(join) ? made_by(join->inputs[0], "Neg") : NULL;
    const nnc_tensor *x = negation ? whole_of(negation->inputs[0], true) : NULL;
    return x && x == whole_of(join->inputs[1], false) ? x : NULL;
}

/* Whether each row's halves are equal, as those of a function of Concat(angles, angles) are. */
static bool has_equal_halves(emitter *e, const nnc_tensor *table) {
    enum { DEEPEST = 6 };
    for (int depth = 0; depth < DEEPEST && table->producer; depth++) {
        const nnc_node *node = table->producer;
        if (nnc_node_is(node, "Concat"))
            return joins_two_along_last(node) && node->inputs[0] == node->inputs[1];
        const nnc_tensor *inner = NODE_IS_ANY(node, "Cos", "Sin", "Cast", "Reshape")
                                      ? node->inputs[0]
                                      : beside_scalar(e, made_by(table, "Mul"), true, &(double){0});
        if (!inner || inner->shape.rank == 0 || dim(inner, -1) != dim(table, -1))
            return false;
        table = inner;
    }
    return false;
}

/* Whether a table has a row for each token, which all heads share. */
static bool suits(emitter *e, const nnc_tensor *table, const nnc_tensor *x) {
    return table && table->shape.rank == 4 && dim(table, 1) == 1 && dim(table, 3) == dim(x, 3) &&
           has_equal_halves(e, table);
}

static const nnc_tensor *front_half(emitter *e, const nnc_tensor *table, const nnc_tensor *x) {
    const int64_t half = dim(x, 3) / 2;
    table = reshape(e, slice(e, table, 3, 0, half), NNC_SHAPE(dim(table, 0), dim(table, 2), half));
    return expand(e, table, NNC_SHAPE(dim(x, 0), dim(x, 2), half));
}

const nnc_tensor *recognize_rotary(emitter *e, const nnc_node *node) {
    for (int i = 0; i < 4 && nnc_node_is(node, "Add"); i++) {
        const nnc_node *straight = made_only_by(node->inputs[i / 2], "Mul");
        const nnc_node *crossed = made_only_by(node->inputs[1 - i / 2], "Mul");
        const nnc_tensor *x = straight && crossed ? unrotated(crossed->inputs[i % 2]) : NULL;
        if (!x || !same_shape(x, node->outputs[0]) || count_of(x) == 0)
            continue;
        const nnc_tensor *cosines = other_operand(straight, x), *sines = crossed->inputs[1 - i % 2];
        if (!suits(e, cosines, x) || !suits(e, sines, x))
            continue;
        cosines = front_half(e, cosines, x);
        sines = front_half(e, sines, x);
        return append_whole(
            e, "RotaryEmbedding", NNC_INPUTS(x, cosines, sines),
            NNC_ATTRS(NNC_INTS("interleaved", 0), NNC_INTS("rotary_embedding_dim", dim(x, 3))));
    }
    return NULL;
}
