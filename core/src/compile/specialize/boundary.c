/* Gives boundary values their slots, and imports them into later stages. */
#include "compile/specialize/boundary.h"

#include "compile/specialize/agenda.h"
#include "ir/build.h"
#include "ir/folding.h"
#include "ir/identity.h"

#include <nncore/util.h>

static const uint32_t AWAITED_MARK = UINT32_MAX;

static nnc_status wake_readers(stage_graph *stage, const nnc_tensor *source) {
    for (const source_reader *r = stage->progress->readers[source->index]; r; r = r->next)
        if (node_state_of(r->node)->graph == stage->body)
            NNC_TRY(agenda_add(&stage->agenda, stage->working->pool, r->node));
    return NNC_OK;
}

nnc_status stage_bind(stage_graph *stage, const nnc_tensor *source, const nnc_tensor *working) {
    const rebinding change = {source, stage_bound(stage, source), working};
    if (stage->progress->readers && change.before != working) {
        if (!stage_knows(stage, source))
            NNC_TRY(wake_readers(stage, source));
        NNC_TRY(LIST_PUSH(stage->working->pool, &stage->log.rebindings, change));
    }
    stage->progress->bound[source->index] = working;
    return NNC_OK;
}

nnc_status stage_finish(stage_graph *stage, const nnc_node *node) {
    if (stage->progress->readers)
        NNC_TRY(LIST_PUSH(stage->working->pool, &stage->log.finished, node->index));
    stage->progress->done[node->index] = true;
    stage->waiting -= node_state_of(node)->graph == stage->body;
    return NNC_OK;
}

/* Binds what comes from outside the stage. */
static nnc_status enter(stage_graph *stage, const nnc_tensor *source, const nnc_tensor *working) {
    if (stage->transcript && !nnc_tensor_is_constant(source))
        NNC_TRY(LIST_PUSH(stage->working->pool, &stage->transcript->entries,
                          (counterpart){source, working}));
    return stage_bind(stage, source, working);
}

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
    NNC_TRY(enter(stage, source, &supplied->view));
    return graph_check_size(stage->working, &supplied->view);
}

nnc_status stage_pin_awaited(stage_graph *stage, const stage_graph *earlier,
                             const void *const *addresses) {
    for (size_t i = 0; i < earlier->awaited_sources.count; i++) {
        const nnc_tensor *source = earlier->awaited_sources.items[i];
        const nnc_tensor *tensor = stage_bound(stage, source);
        if (nnc_tensor_is_constant(tensor))
            continue;
        const nnc_tensor_spec spec = {.struct_size = sizeof spec,
                                      .name = tensor->name,
                                      .type = tensor->type,
                                      .shape = tensor->shape,
                                      .quantization = tensor->quantization,
                                      .data = addresses[slot_of(tensor)],
                                      .data_size = nnc_tensor_bytes(tensor)};
        const nnc_tensor *pinned = nnc_graph_add_constant(stage->working, &spec);
        NNC_TRY(pinned ? enter(stage, source, pinned) : nnc_graph_status(stage->working));
    }
    return NNC_OK;
}

uint64_t identity_as_entry(const nnc_tensor *tensor) {
    const bool was_folded = nnc_tensor_is_constant(tensor) && tensor->producer;
    return was_folded ? hash_word(tensor->identity, 'e') : tensor->identity;
}

static const nnc_tensor *import_from_outside(nnc_graph *working, const nnc_tensor *constant) {
    const nnc_tensor *copy = import_constant(working, constant);
    if (copy)
        tensor_state_of(copy)->view.identity = identity_as_entry(constant);
    return copy;
}

bool stage_knows(const stage_graph *stage, const nnc_tensor *source) {
    return !source || stage_bound(stage, source) || nnc_tensor_is_constant(source);
}

nnc_status stage_resolve(stage_graph *stage, const nnc_tensor *source, const nnc_tensor **result) {
    *result = NULL;
    if (!source)
        return NNC_OK;
    const nnc_tensor *known = stage_bound(stage, source) ? stage_bound(stage, source) : source;
    *result = known;
    if (tensor_state_of(known)->graph == stage->working)
        return NNC_OK;
    if (nnc_tensor_is_constant(known))
        *result = import_from_outside(stage->working, known);
    else
        *result = (const nnc_tensor *)add_input(stage->working, known, slot_of(known));
    return *result ? enter(stage, source, *result) : NNC_ERROR_NO_MEMORY;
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
            NNC_TRY(export_tensor(stage, stage_bound(stage, sources[i])));
    return NNC_OK;
}

nnc_status stage_expose(stage_graph *stage, const nnc_tensor *tensor) {
    if (!nnc_tensor_is_constant(tensor) || slot_of(tensor))
        return export_tensor(stage, tensor);
    boundary_constant constant = {tensor};
    NNC_TRY(graph_require_value(stage->working, tensor, &constant.data));
    tensor_state_of(tensor)->slot = stage->slot_limit++;
    return LIST_PUSH(stage->working->pool, &stage->constants, constant);
}

nnc_status stage_expose_source(stage_graph *stage, const nnc_tensor *source) {
    if (!source || !stage_knows(stage, source))
        return NNC_OK;
    const nnc_tensor *tensor = stage_bound(stage, source);
    if (!tensor || nnc_tensor_is_constant(tensor))
        NNC_TRY(stage_resolve(stage, source, &tensor));
    return stage_expose(stage, tensor);
}

nnc_status stage_await(stage_graph *stage, const nnc_tensor *source) {
    const nnc_tensor *tensor = stage_bound(stage, source);
    NNC_TRY(LIST_PUSH(stage->working->pool, &stage->awaited_sources, source));
    NNC_TRY(export_tensor(stage, tensor));
    if (tensor_state_of(tensor)->mark == AWAITED_MARK)
        return NNC_OK;
    tensor_state_of(tensor)->mark = AWAITED_MARK;
    return LIST_PUSH(stage->working->pool, &stage->awaited, tensor);
}
