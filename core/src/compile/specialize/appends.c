/* Turns the Concat that extends a state into a TensorScatter. */
#include "compile/specialize/appends.h"

#include "ir/build.h"
#include "ir/state.h"
#include "rulekit/rule.h"

/* Each new capacity costs a copy, so they grow by a third or a half: 128, 256, 384, 512, 768. */
int64_t cache_capacity(int64_t length) {
    int64_t step = 128;
    while (4 * step < length)
        step *= 2;
    return (length + step - 1) / step * step;
}

static bool extends(const nnc_tensor *next, const nnc_tensor *past, int64_t axis) {
    const nnc_node *node = next->producer;
    return nnc_node_is(node, "Concat") && node->input_count == 2 && node->inputs[0] == past &&
           past->reader_count == 1 && nnc_attr_int(node, "axis", 0) == axis &&
           !nnc_tensor_is_quantized(past) && !nnc_tensor_is_quantized(node->inputs[1]);
}

/* TensorScatter's first axis is a batch, so a cache that grows along its first gets one more. */
static const nnc_tensor *scatter(emitter *e, const nnc_tensor *room, const nnc_tensor *part,
                                 int64_t axis, int64_t start) {
    const nnc_shape shape = room->shape;
    if (axis == 0) {
        room = with_rank(e, room, shape.rank + 1);
        part = with_rank(e, part, shape.rank + 1);
    }
    const nnc_tensor *starts =
        expand(e, constant(e, NNC_INT64, NNC_SHAPE(1), &start), NNC_SHAPE(dim(room, 0)));
    const nnc_tensor *whole = append_whole(e, "TensorScatter", NNC_INPUTS(room, part, starts),
                                           NNC_ATTRS(NNC_INTS("axis", axis ? axis : 1)));
    return reshape(e, whole, shape);
}

static nnc_status append_in_place(stage_graph *stage, size_t input, size_t output, int64_t axis) {
    nnc_graph *working = stage->working;
    const nnc_tensor *past = working->inputs.items[input];
    const nnc_tensor *next = working->outputs.items[output].tensor;
    tensor_state *room = graph_clone_tensor(working, past, NNC_TENSOR_INPUT);
    if (!room)
        return NNC_ERROR_NO_MEMORY;
    room->view.shape.dims[axis] = cache_capacity(dim(next, axis));
    NNC_TRY(graph_check_size(working, &room->view));
    working->inputs.items[input] = &room->view;
    graph_stand_for(working, next->producer);
    emitter *e = &(emitter){runtime_host(working->model->runtime), working};
    const nnc_tensor *whole =
        scatter(e, &room->view, next->producer->inputs[1], axis, dim(past, axis));
    const nnc_tensor *used = slice(e, whole, axis, 0, dim(next, axis));
    graph_stand_for(working, NULL);
    NNC_TRY(e->status);
    graph_redirect_output(working, output, whole);
    NNC_TRY(nnc_graph_replace(working, next, used));
    return stage->transcript
               ? LIST_PUSH(working->pool, &stage->transcript->caches, (spacious_cache){next, axis})
               : NNC_OK;
}

nnc_status stage_append_in_place(stage_graph *stage) {
    const nnc_graph *source = stage->body;
    nnc_graph *working = stage->working;
    const size_t first_input = graph_first_state_input(source);
    const size_t first_output = graph_first_state_output(source);
    for (size_t i = 0; i < graph_state_count(source); i++) {
        const int64_t axis = source_graph_of(source)->states.items[i].axis;
        const nnc_tensor *past = working->inputs.items[first_input + i];
        const bool has_axis_to_spare =
            axis > 0 || (uint64_t)past->shape.rank < source->model->limits.rank;
        if (axis != NNC_UNKNOWN && has_axis_to_spare &&
            extends(working->outputs.items[first_output + i].tensor, past, axis))
            NNC_TRY(append_in_place(stage, first_input + i, first_output + i, axis));
    }
    return graph_tidy(working);
}
