/* The working graph of a source graph that needs only one. */
#include "graph/build.h"
#include "graph/stage_graph.h"
#include "support/error.h"

#include <nncore/util.h>

/* The size that the application gave the first axis with this symbol, else 1. */
static int64_t size_of_symbol(const nnc_graph *source, const char *symbol) {
    for (size_t i = 0; symbol && i < source->inputs.count; i++) {
        const tensor_state *input = tensor_state_of(source->inputs.items[i]);
        const int64_t *dims = source->input_shapes.items[i].dims;
        for (int64_t axis = 0; axis < input->view.shape.rank; axis++)
            if (dims[axis] >= 0 && input->dim_names[axis] &&
                strcmp(input->dim_names[axis], symbol) == 0)
                return dims[axis];
    }
    return 1;
}

static nnc_status choose_input_shapes(const nnc_graph *source, nnc_shape *shapes) {
    for (size_t i = 0; i < source->inputs.count; i++) {
        const tensor_state *input = tensor_state_of(source->inputs.items[i]);
        shapes[i] = source->input_shapes.items[i];
        if (shapes[i].rank == NNC_UNKNOWN)
            return error_set(NNC_ERROR_ARGUMENT, "input '%s' declares no shape, so give it one",
                             input->view.name);
        for (int64_t axis = 0; axis < shapes[i].rank; axis++)
            if (shapes[i].dims[axis] < 0)
                shapes[i].dims[axis] = size_of_symbol(source, input->dim_names[axis]);
    }
    return NNC_OK;
}

static nnc_status begin_with_inputs(stage_graph *stage, nnc_graph *source,
                                    const nnc_shape *input_shapes) {
    *stage = (stage_graph){0};
    NNC_TRY(graph_survey(source));
    NNC_TRY(stage_graph_begin(stage, source, NULL));
    if (!input_shapes) {
        nnc_shape *chosen = POOL_NEW(stage->working->pool, nnc_shape, source->inputs.count);
        if (!chosen)
            return NNC_ERROR_NO_MEMORY;
        NNC_TRY(choose_input_shapes(source, chosen));
        input_shapes = chosen;
    }
    for (size_t i = 0; i < source->inputs.count; i++) {
        const nnc_tensor *input = source->inputs.items[i];
        NNC_TRY(stage_graph_supply(stage, input, input->type, &input_shapes[i]));
        NNC_TRY(stage_graph_resolve(stage, input, &input));
    }
    return NNC_OK;
}

static nnc_status specialize(stage_graph *stage, nnc_graph *source, const nnc_shape *input_shapes) {
    NNC_TRY(begin_with_inputs(stage, source, input_shapes));
    NNC_TRY(stage_graph_add_nodes(stage));
    if (stage->has_next || stage->controls.count > 0 || stage->trims.count > 0)
        return error_set(STATUS_DEFERRED, "the graph has shapes that only a run can tell");
    for (size_t i = 0; i < source->outputs.count; i++) {
        const graph_output *output = &source->outputs.items[i];
        const nnc_tensor *tensor = NULL;
        NNC_TRY(stage_graph_resolve(stage, output->tensor, &tensor));
        NNC_TRY(graph_push_output(stage->working, tensor, output->name));
    }
    return graph_tidy(stage->working);
}

static nnc_status finish(stage_graph *stage, nnc_status status, nnc_graph **working) {
    *working = status == NNC_OK ? stage->working : NULL;
    if (status != NNC_OK)
        nnc_graph_destroy(stage->working);
    return status;
}

nnc_status graph_specialize(nnc_graph *source, const nnc_shape *input_shapes, nnc_graph **working) {
    stage_graph stage;
    return finish(&stage, specialize(&stage, source, input_shapes), working);
}

nnc_status graph_specialize_inputs(nnc_graph *source, const nnc_shape *input_shapes,
                                   nnc_graph **working) {
    stage_graph stage;
    return finish(&stage, begin_with_inputs(&stage, source, input_shapes), working);
}
