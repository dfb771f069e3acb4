/* Gives boundary values their slots, and imports them into later stages. */
#include "compile/specialize/boundary.h"

#include "ir/build.h"
#include "ir/folding.h"

#include <nncore/util.h>

static const uint32_t AWAITED_MARK = UINT32_MAX;

static tensor_state *add_input(nnc_graph *working, const nnc_tensor *like, uint32_t slot) {
    tensor_state *input = graph_clone_tensor(working, like, NNC_TENSOR_INPUT);
    if (!input || LIST_PUSH(working->pool, &working->inputs, &input->view) != NNC_OK)
        return NULL;
    input->slot = slot;
    return input;
}

nnc_status stage_supply(stage_graph *stage, const nnc_tensor *source, nnc_type type,
                        const nnc_shape *shape) {
    tensor_state *supplied = add_input(stage->working, source, stage->slot_limit++);
    if (!supplied)
        return NNC_ERROR_NO_MEMORY;
    supplied->view.type = type;
    supplied->view.shape = *shape;
    stage->bound[source->index] = &supplied->view;
    return graph_check_size(stage->working, &supplied->view);
}

nnc_status stage_pin_awaited(stage_graph *stage, const stage_graph *earlier,
                             const void *const *addresses) {
    if (earlier->awaited.count == 0)
        return NNC_OK;
    const nnc_tensor **pinned =
        POOL_NEW(stage->working->pool, const nnc_tensor *, earlier->slot_limit);
    if (!pinned)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < earlier->awaited.count; i++) {
        const nnc_tensor *tensor = earlier->awaited.items[i];
        const nnc_tensor_spec spec = {.struct_size = sizeof spec,
                                      .name = tensor->name,
                                      .type = tensor->type,
                                      .shape = tensor->shape,
                                      .quantization = tensor->quantization,
                                      .data = addresses[slot_of(tensor)],
                                      .data_size = nnc_tensor_bytes(tensor)};
        pinned[slot_of(tensor)] = nnc_graph_add_constant(stage->working, &spec);
    }
    for (uint32_t i = 0; i < stage->body->root->tensor_limit; i++)
        if (stage->bound[i] && pinned[slot_of(stage->bound[i])])
            stage->bound[i] = pinned[slot_of(stage->bound[i])];
    return nnc_graph_status(stage->working);
}

bool stage_knows(const stage_graph *stage, const nnc_tensor *source) {
    return !source || stage->bound[source->index] || nnc_tensor_is_constant(source);
}

nnc_status stage_resolve(stage_graph *stage, const nnc_tensor *source, const nnc_tensor **result) {
    *result = NULL;
    if (!source)
        return NNC_OK;
    const nnc_tensor *known = stage->bound[source->index] ? stage->bound[source->index] : source;
    if (tensor_state_of(known)->graph == stage->working)
        *result = known;
    else if (nnc_tensor_is_constant(known))
        *result = import_constant(stage->working, known);
    else
        *result = (const nnc_tensor *)add_input(stage->working, known, slot_of(known));
    stage->bound[source->index] = *result;
    return *result ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

/* Later stages import constants by themselves. */
static nnc_status export_tensor(stage_graph *stage, const nnc_tensor *tensor) {
    if (!tensor || nnc_tensor_is_constant(tensor) || slot_of(tensor))
        return NNC_OK;
    tensor_state_of(tensor)->slot = stage->slot_limit++;
    NNC_TRY(LIST_PUSH(stage->working->pool, &stage->exports, tensor));
    return graph_push_output(stage->working, tensor, tensor->name);
}

nnc_status stage_export(stage_graph *stage, const nnc_tensor *const *sources, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (sources[i])
            NNC_TRY(export_tensor(stage, stage->bound[sources[i]->index]));
    return NNC_OK;
}

nnc_status stage_expose(stage_graph *stage, const nnc_tensor *tensor) {
    if (!nnc_tensor_is_constant(tensor) || slot_of(tensor))
        return export_tensor(stage, tensor);
    boundary_constant constant = {stage->slot_limit++};
    NNC_TRY(graph_require_value(stage->working, tensor, &constant.data));
    tensor_state_of(tensor)->slot = constant.slot;
    return LIST_PUSH(stage->working->pool, &stage->constants, constant);
}

nnc_status stage_expose_source(stage_graph *stage, const nnc_tensor *source) {
    if (!source || !stage_knows(stage, source))
        return NNC_OK;
    const nnc_tensor *tensor = stage->bound[source->index];
    if (!tensor || nnc_tensor_is_constant(tensor))
        NNC_TRY(stage_resolve(stage, source, &tensor));
    return stage_expose(stage, tensor);
}

nnc_status stage_await(stage_graph *stage, const nnc_tensor *tensor) {
    NNC_TRY(export_tensor(stage, tensor));
    if (tensor_state_of(tensor)->mark == AWAITED_MARK)
        return NNC_OK;
    tensor_state_of(tensor)->mark = AWAITED_MARK;
    return LIST_PUSH(stage->working->pool, &stage->awaited, tensor);
}
