/* The start and the end of making a stage graph. */
#include "base/error.h"
#include "compile/specialize/appends.h"
#include "compile/specialize/boundary.h"
#include "compile/specialize/walk.h"
#include "ir/build.h"
#include "ir/control.h"
#include "ir/identity.h"

#include <nncore/util.h>

uint64_t stage_site(const stage_request *request) {
    const uint64_t before = request->earlier ? request->earlier->lineage : 0;
    return hash_word(hash_word(before, (uintptr_t)request->body), request->extent);
}

nnc_status stage_open(const stage_request *request, bool with_transcript, stage_graph *stage) {
    stage_graph *earlier = request->earlier;
    const live_ins *given = request->given;
    const uint32_t first_slot = earlier ? earlier->slot_limit : 1;
    *stage = (stage_graph){
        request->compiler,        request->body,           earlier, .progress = request->progress,
        .first_slot = first_slot, .slot_limit = first_slot};
    if (earlier)
        stage->log = (progress_log){&earlier->log, .depth = earlier->log.depth + 1};
    progress_move_to(stage->progress, &stage->log);
    NNC_TRY(graph_create_working(stage->body->model, &stage->working));
    if (with_transcript) {
        if (!(stage->transcript = POOL_NEW(stage->working->pool, transcript, 1)))
            return NNC_ERROR_NO_MEMORY;
        working_graph_of(stage->working)->reads = &stage->transcript->host_reads;
    }
    if (earlier && earlier->body == stage->body)
        NNC_TRY(stage_pin_awaited(stage, earlier, request->addresses));
    for (size_t i = 0; i < given->count; i++)
        NNC_TRY(
            stage_supply(stage, given->tensors[i], given->values[i].type, &given->values[i].shape));
    return NNC_OK;
}

void stage_close(stage_graph *stage) {
    progress_forget(stage->progress, &stage->log);
}

/* ---- One stage of several ---- */

static nnc_status offer_outputs(stage_graph *stage) {
    for (size_t i = 0; i < stage->body->outputs.count; i++) {
        const nnc_tensor *output = stage->body->outputs.items[i].tensor;
        NNC_TRY(stage->waiting > 0 ? stage_export(stage, &output, 1)
                                   : stage_expose_source(stage, output));
    }
    return NNC_OK;
}

nnc_status stage_find_results(stage_graph *stage) {
    const nnc_graph *body = stage->body;
    nnc_pool *pool = stage->working->pool;
    for (size_t n = 0; n < stage->controls.count; n++) {
        control_node *control = &stage->controls.items[n];
        if (!(control->operands = POOL_NEW(pool, const nnc_tensor *, control->node->input_count)))
            return NNC_ERROR_NO_MEMORY;
        for (uint32_t i = 0; i < control->node->input_count; i++)
            control->operands[i] = stage_bound(stage, control->node->inputs[i]);
    }
    if (stage->waiting > 0)
        return NNC_OK;
    if (!(stage->outputs = POOL_NEW(pool, const nnc_tensor *, body->outputs.count)))
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < body->outputs.count; i++)
        stage->outputs[i] = stage_bound(stage, body->outputs.items[i].tensor);
    return NNC_OK;
}

/* Inputs that were wanted only for their shapes would take memory for nothing. */
static nnc_status drop_unread_inputs(nnc_graph *working) {
    NNC_TRY(graph_tidy(working));
    size_t count = 0;
    for (size_t i = 0; i < working->inputs.count; i++)
        if (working->inputs.items[i]->reader_count > 0)
            working->inputs.items[count++] = working->inputs.items[i];
    working->inputs.count = count;
    return NNC_OK;
}

static bool is_live(const stage_graph *stage, const nnc_tensor *source) {
    for (const source_reader *r = stage->progress->readers[source->index]; r; r = r->next)
        if (!stage->progress->done[r->node->index] || node_is_control_flow(r->node))
            return true;
    for (const tensor_use *use = tensor_state_of(source)->uses; use; use = use->next)
        if (!use->node)
            return true;
    return false;
}

static nnc_status list_live_outs(const stage_graph *stage) {
    for (size_t i = 0; i < stage->log.rebindings.count; i++) {
        const rebinding *change = &stage->log.rebindings.items[i];
        if (is_live(stage, change->source))
            NNC_TRY(LIST_PUSH(stage->working->pool, &stage->transcript->live_outs,
                              (counterpart){change->source, change->after}));
    }
    return NNC_OK;
}

static nnc_status finish_stage(stage_graph *stage) {
    NNC_TRY(offer_outputs(stage));
    NNC_TRY(stage_find_results(stage));
    if (stage->transcript)
        NNC_TRY(list_live_outs(stage));
    return drop_unread_inputs(stage->working);
}

void stage_settle_lineage(const stage_request *request, stage_graph *stage) {
    uint64_t hash = hash_word(stage_site(request), stage->slot_limit);
    for (size_t i = 0; i < stage->log.rebindings.count; i++) {
        const rebinding *change = &stage->log.rebindings.items[i];
        hash = hash_word(hash, (uint64_t)change->source->index << 32 | slot_of(change->after));
        hash = hash_word(hash, (uint64_t)change->after->kind);
    }
    for (size_t i = 0; i < stage->awaited_sources.count; i++)
        hash = hash_word(hash, stage->awaited_sources.items[i]->index);
    stage->lineage = hash_bytes(hash, stage->log.finished.items,
                                stage->log.finished.count * sizeof *stage->log.finished.items);
}

uint64_t stage_exported_bytes(const stage_graph *stage) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < stage->exports.count; i++)
        bytes += nnc_tensor_bytes(stage->exports.items[i]);
    return bytes;
}

/* ---- The whole model ---- */

static nnc_status finish_model(stage_graph *stage) {
    const nnc_graph *source = stage->body;
    if (stage->waiting > 0 || stage->controls.count > 0 || stage->trims.count > 0)
        return error_set(STATUS_DEFERRED, "the graph has shapes that only a run can tell");
    for (size_t i = 0; i < source->outputs.count; i++) {
        const graph_output *output = &source->outputs.items[i];
        const nnc_tensor *tensor = NULL;
        NNC_TRY(stage_resolve(stage, output->tensor, &tensor));
        NNC_TRY(graph_push_output(stage->working, tensor, output->name));
        NNC_TRY(LIST_PUSH(stage->working->pool, &stage->exports, tensor));
    }
    return graph_tidy(stage->working);
}

nnc_status stage_specialize(const stage_request *request, stage_graph *stage) {
    if (request->extent != INPUTS_ALONE) {
        NNC_TRY(stage_walk(stage));
        NNC_TRY(request->extent == WHOLE_MODEL ? finish_model(stage) : finish_stage(stage));
    }
    NNC_TRY(ports_describe(stage->working->pool, stage->working, stage->working, &stage->ports));
    if (stage->transcript)
        working_graph_of(stage->working)->reads = &stage->transcript->pass_reads;
    return request->extent == WHOLE_MODEL ? stage_append_in_place(stage) : NNC_OK;
}
