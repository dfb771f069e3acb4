/* Sequences of tensors within a graph.
 *
 * A sequence is a SequenceConstruct node, whose inputs are its elements. The other operators take
 * what they need from those, so the node mostly ends up unread. Where a sequence enters a subgraph
 * or outlives a stage, the node is decomposed into one tensor that has the elements along its first
 * axis, which needs them to be of one shape. Any other tensor is read as such a stack. */
#include "ops_onnx/sequences.h"

enum { LONGEST_SEQUENCE = 1 << 16 };

/* NULL for a stack. */
static const nnc_node *listing_of(const nnc_tensor *sequence) {
    return nnc_node_is(sequence->producer, "SequenceConstruct") ? sequence->producer : NULL;
}

static nnc_shape element_shape(const nnc_tensor *stack) {
    return sub_shape(&stack->shape, 1, stack->shape.rank);
}

static const nnc_tensor *element_at(emitter *e, const nnc_tensor *sequence, int64_t index) {
    if (listing_of(sequence))
        return listing_of(sequence)->inputs[index];
    return reshape(e, slice(e, sequence, 0, index, index + 1), element_shape(sequence));
}

static nnc_status read_length(emitter *e, int64_t *length) {
    NNC_TRY(expect_rank(e, input(e, 0), "a sequence, as a tensor,", 1, NNC_MAX_RANK));
    *length = dim(input(e, 0), 0);
    return NNC_OK;
}

/* Room for a list of tensors. NULL after a failure. */
static const nnc_tensor **new_list(emitter *e, int64_t count) {
    if (count > LONGEST_SEQUENCE)
        fail_with(e, NNC_ERROR_UNSUPPORTED, "a sequence may have up to %d tensors",
                  LONGEST_SEQUENCE);
    return RULE_NEW(e, const nnc_tensor *, count);
}

/* With room for one more. */
static const nnc_tensor **list_elements(emitter *e, const nnc_tensor *sequence) {
    const nnc_tensor **elements = new_list(e, dim(sequence, 0) + 1);
    for (int64_t i = 0; elements && i < dim(sequence, 0); i++)
        elements[i] = element_at(e, sequence, i);
    return e->status == NNC_OK ? elements : NULL;
}

static nnc_status give_sequence(emitter *e, int64_t count, const nnc_tensor **elements) {
    NNC_TRY(e->status);
    if (count == 0)
        return give(e, 0, constant(e, e->type, NNC_SHAPE(0), NULL));
    nnc_shape shape = NNC_SHAPE(count);
    add_dims(e, &shape, &elements[0]->shape, 0, elements[0]->shape.rank);
    e->node.op = "SequenceConstruct";
    e->node.inputs = elements;
    e->node.input_count = (uint32_t)count;
    e->node.attr_count = 0;
    return emit(e, e->type, shape);
}

static bool is_uniform(const nnc_tensor *sequence) {
    const nnc_node *node = listing_of(sequence);
    for (uint32_t i = 1; node && i < node->input_count; i++)
        if (!nnc_shape_equal(&node->inputs[i]->shape, &node->inputs[0]->shape))
            return false;
    return true;
}

static const nnc_tensor *join(emitter *e, const nnc_tensor *sequence, int64_t axis, bool is_new) {
    const nnc_tensor **parts = list_elements(e, sequence);
    if (!parts)
        return sequence;
    for (int64_t i = 0; is_new && i < dim(sequence, 0); i++)
        parts[i] = apply(e, "Unsqueeze", NNC_INPUTS(parts[i]), NNC_ATTRS(NNC_INTS("axes", axis)));
    return apply(e, "Concat", (uint32_t)dim(sequence, 0), parts, NNC_ATTRS(NNC_INTS("axis", axis)));
}

const nnc_tensor *stack_sequence(emitter *e, const nnc_node *node) {
    if (!is_uniform(node->outputs[0]))
        fail_with(e, NNC_ERROR_UNSUPPORTED,
                  "a sequence whose tensors differ in shape cannot pass through "
                  "a Loop or an If, nor wait for a shape that only a run can tell");
    return join(e, node->outputs[0], 0, true);
}

/* ---- The operators ---- */

static nnc_status construct(emitter *e) {
    return give_sequence(e, e->node.input_count, e->inputs);
}

static nnc_status empty(emitter *e) {
    e->type = NNC_FLOAT32;
    NNC_TRY(read_type(e, "dtype", &e->type));
    return give_sequence(e, 0, NULL);
}

static nnc_status length_rule(emitter *e) {
    int64_t length = 0;
    NNC_TRY(read_length(e, &length));
    return give(e, 0, scalar(e, NNC_INT64, (double)length));
}

/* From an input, if the node has that; else it is `last`, the highest there may be. */
static nnc_status read_position(emitter *e, uint32_t index, int64_t last, int64_t *position) {
    const int64_t length = dim(input(e, 0), 0);
    *position = last;
    NNC_TRY(read_int(e, "position", index, position));
    EXPECT(e, *position >= -length && *position <= last && last >= 0,
           "position %" PRId64 " is outside a sequence of %" PRId64, *position, length);
    *position += *position < 0 ? length : 0;
    return NNC_OK;
}

static nnc_status at(emitter *e) {
    const nnc_tensor *sequence = input(e, 0);
    int64_t length = 0, position = 0;
    NNC_TRY(read_length(e, &length));
    NNC_TRY(expect_scalar(e, input(e, 1), "the position"));
    if (!nnc_tensor_is_constant(input(e, 1)) && is_uniform(sequence))
        return give(e, 0, binary(e, "Gather", sequence, reshape(e, input(e, 1), (nnc_shape){0})));
    NNC_TRY(read_position(e, 1, length - 1, &position));
    return give(e, 0, element_at(e, sequence, position));
}

static nnc_status insert(emitter *e) {
    const nnc_tensor *sequence = input(e, 0), *x = input(e, 1);
    int64_t length = 0, position = 0;
    NNC_TRY(read_length(e, &length));
    NNC_TRY(read_position(e, 2, length, &position));
    EXPECT(e, length == 0 || sequence->type == e->type, "a sequence of %s cannot take %s",
           nnc_type_name(sequence->type), nnc_type_name(e->type));
    /* A loop appends to a stack, which is not worth taking apart. */
    const nnc_shape shape = element_shape(sequence);
    if (length > 0 && position == length && !listing_of(sequence) &&
        nnc_shape_equal(&shape, &x->shape))
        return give(e, 0, concat(e, sequence, with_rank(e, x, sequence->shape.rank), 0));
    const nnc_tensor **elements = list_elements(e, sequence);
    if (!elements)
        return failure_of(e);
    memmove(elements + position + 1, elements + position, (length - position) * sizeof *elements);
    elements[position] = x;
    return give_sequence(e, length + 1, elements);
}

static nnc_status erase(emitter *e) {
    int64_t length = 0, position = 0;
    NNC_TRY(read_length(e, &length));
    NNC_TRY(read_position(e, 1, length - 1, &position));
    const nnc_tensor **elements = list_elements(e, input(e, 0));
    if (!elements)
        return failure_of(e);
    memmove(elements + position, elements + position + 1,
            (length - position - 1) * sizeof *elements);
    return give_sequence(e, length - 1, elements);
}

static nnc_status concat_from(emitter *e) {
    int64_t length = 0;
    NNC_TRY(read_length(e, &length));
    EXPECT(e, length > 0, "the sequence is empty");
    return give(e, 0, join(e, input(e, 0), int_attr(e, "axis"), int_attr(e, "new_axis")));
}

/* The second input lists the parts' sizes, or is the size of all but the last. */
static nnc_status split_to(emitter *e) {
    const nnc_tensor *x = input(e, 0), *given = input(e, 1);
    const bool is_list = given && given->shape.rank > 0;
    int64_t axis = 0, size = 1, start = 0;
    NNC_TRY(read_axis(e, "axis", x->shape.rank, &axis));
    if (!is_list)
        NNC_TRY(read_int(e, "split", 1, &size));
    NNC_TRY(expect_range(e, "split", size, 1, MAX_ELEMENTS));
    const int64_t total = dim(x, axis),
                  count = is_list ? count_of(given) : (total + size - 1) / size;
    const nnc_tensor **parts = new_list(e, count);
    const void *sizes = NULL;
    if (!parts)
        return failure_of(e);
    if (is_list)
        NNC_TRY(read_value(e, given, NNC_INT64, &sizes));
    for (int64_t i = 0; i < count; i++) {
        const int64_t length = sizes ? ((const int64_t *)sizes)[i] : clamp(size, 0, total - start);
        NNC_TRY(expect_range(e, "a part's size", length, 0, total - start));
        parts[i] = slice(e, x, axis, start, start + length);
        if (!given && !int_attr(e, "keepdims"))
            parts[i] = apply(e, "Squeeze", NNC_INPUTS(parts[i]), NNC_ATTRS(NNC_INTS("axes", axis)));
        start += length;
    }
    EXPECT(e, start == total, "the parts do not add up to %" PRId64, total);
    return give_sequence(e, count, parts);
}

enum { AS_IS = OP_KEEPS_HALF | OP_LOWERED };

static const op_rule rules[] = {
    {"ConcatFromSequence", "T", ANY_TYPE, concat_from,
     ATTRS(REQUIRED(INTS, "axis"), INT("new_axis", 0)), AS_IS},
    {"SequenceAt", "Ti", ANY_TYPE, at, NULL, AS_IS},
    {"SequenceConstruct", "T+", ANY_TYPE, construct, NULL, AS_IS},
    {"SequenceEmpty", "", 0, empty, ATTRS(OPTIONAL(INTS, "dtype")), AS_IS},
    {"SequenceErase", "T|i", ANY_TYPE, erase, NULL, AS_IS},
    {"SequenceInsert", "*T|i", ANY_TYPE, insert, NULL, AS_IS},
    {"SequenceLength", "T", ANY_TYPE, length_rule, NULL, AS_IS},
    {"SplitToSequence", "T|i", ANY_TYPE, split_to, ATTRS(INT("axis", 0), INT("keepdims", 1)),
     AS_IS},
};

OP_FAMILY(sequence_lowerings, "Sequences", "", rules);
