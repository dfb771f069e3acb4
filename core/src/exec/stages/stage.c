/* Making, preparing and freeing one stage. It lives in its working graph's pool. */
#include "compile/schedule/schedule.h"
#include "exec/stages/tree.h"
#include "ir/footprint.h"

static size_t control_width(const nnc_node *node) {
    size_t width = (size_t)node->input_count + node->output_count + 2;
    for (uint32_t i = 0; i < node->attr_count; i++)
        if (node->attrs[i].kind == NNC_ATTR_GRAPH && node->attrs[i].graph->outputs.count > width)
            width = node->attrs[i].graph->outputs.count;
    return width;
}

static nnc_status add_control(nnc_pool *pool, const control_node *control, live_ins *results,
                              control_state *c) {
    const nnc_node *node = control->node;
    const size_t width = control_width(node);
    run_value *values = POOL_NEW(pool, run_value, 5 * width);
    stash *stashes = POOL_NEW(pool, stash, STASH_KINDS * width);
    if (!values || !stashes)
        return NNC_ERROR_NO_MEMORY;
    *c = (control_state){.node = node,
                         .operand_tensors = control->operands,
                         .width = width,
                         .results = &results->values[results->count],
                         .operands = values,
                         .inputs = values + width,
                         .outputs = values + 2 * width,
                         .unbatched = values + 3 * width,
                         .stashes = stashes};
    for (uint32_t i = 0; i < node->output_count; i++)
        results->tensors[results->count++] = node->outputs[i];
    return NNC_OK;
}

static nnc_status add_results(stage *s) {
    const stage_graph *g = &s->graph;
    nnc_pool *pool = g->working->pool;
    live_ins *results = &s->results;
    size_t count = g->trims.count;
    for (size_t i = 0; i < g->controls.count; i++)
        count += g->controls.items[i].node->output_count;
    results->tensors = POOL_NEW(pool, const nnc_tensor *, count);
    results->values = POOL_NEW(pool, run_value, count);
    s->controls = POOL_NEW(pool, control_state, g->controls.count);
    s->final_values = POOL_NEW(pool, const run_value *, g->outputs ? g->body->outputs.count : 0);
    if (!results->tensors || !results->values || !s->controls || !s->final_values)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < g->trims.count; i++)
        results->tensors[results->count++] = g->trims.items[i].source;
    for (size_t i = 0; i < g->controls.count; i++)
        NNC_TRY(add_control(pool, &g->controls.items[i], results, &s->controls[i]));
    for (size_t i = 0; g->outputs && i < count; i++)
        for (const tensor_use *use = tensor_state_of(results->tensors[i])->uses; use;
             use = use->next)
            if (!use->node && use->position < g->body->outputs.count &&
                g->body->outputs.items[use->position].tensor == results->tensors[i])
                s->final_values[use->position] = &results->values[i];
    return NNC_OK;
}

static nnc_status add_tables(stages *self, stage *s) {
    const stage_graph *g = &s->graph;
    NNC_TRY(LIST_RESERVE(self->pool, &self->addresses, g->slot_limit));
    nnc_pool *pool = g->working->pool;
    s->key = pool_copy(pool, self->key.items, self->key.count, 1);
    s->key_size = self->key.count;
    s->input_addresses = POOL_NEW(pool, const void *, g->working->inputs.count);
    return s->key && s->input_addresses ? add_results(s) : NNC_ERROR_NO_MEMORY;
}

static void destroy_graph(const stage *s) {
    if (s->exe)
        executable_destroy(s->exe);
    else
        graph_destroy_working(s->graph.working);
}

/* Numbers the schedule's tasks after those of other stages, and charges for its arenas. */
static void adopt_schedule(stages *self, stage *s) {
    const schedule *tasks = executable_schedule(s->exe);
    for (size_t i = 0; i < tasks->tasks.count; i++)
        tasks->tasks.items[i].report.index = self->task_limit++;
    self->spent -= s->bytes;
    s->bytes = stage_exported_bytes(&s->graph) + executable_arena_bytes(s->exe);
    self->spent += s->bytes;
}

nnc_status stage_create(stages *self, stage *parent, const nnc_graph *body, const live_ins *given,
                        stage **result) {
    const stage_request request = {self->compiler,
                                   ONE_STAGE,
                                   &self->progress,
                                   body,
                                   given,
                                   parent == &self->top ? NULL : &parent->graph,
                                   self->addresses.items};
    stage draft = {.tree = self, .site = stage_site(&request), .parent = parent};
    NNC_TRY(compile_stage(&request, self->templates, self->spent, &draft.graph, &draft.exe));
    *result = add_tables(self, &draft) == NNC_OK
                  ? pool_copy(draft.graph.working->pool, &draft, 1, sizeof draft)
                  : NULL;
    if (!*result) {
        destroy_graph(&draft);
        return NNC_ERROR_NO_MEMORY;
    }
    if (draft.exe)
        adopt_schedule(self, *result);
    return NNC_OK;
}

uint64_t stage_bytes(const stage *s) {
    uint64_t bytes = s->bytes;
    for (size_t i = 0; i < s->graph.controls.count; i++)
        for (size_t k = 0; k < s->controls[i].width * STASH_KINDS; k++)
            bytes += s->controls[i].stashes[k].capacity;
    return bytes;
}

void stage_destroy(stages *self, stage *s) {
    progress_forget(&self->progress, &s->graph.log);
    self->spent -= stage_bytes(s);
    footprint_shrink(model_of(self), stage_bytes(s) - s->bytes);
    for (size_t i = 0; i < s->graph.controls.count; i++)
        for (size_t k = 0; k < s->controls[i].width * STASH_KINDS; k++)
            heap_release(compiler_allocator(self->compiler), s->controls[i].stashes[k].bytes);
    stage_drop_instance(s);
    destroy_graph(s);
}

static nnc_status prepare_executable(stages *self, stage *s, bool compiling) {
    const task *planned = executable_schedule(s->exe)->tasks.items;
    const nnc_status status = self->has_run ? executable_prepare(s->exe)
                                            : executable_prepare_and_store(s->exe, compiling);
    s->is_prepared = status == NNC_OK;
    if (s->is_prepared && executable_schedule(s->exe)->tasks.items != planned)
        adopt_schedule(self, s);
    /* An executable is prepared only once, so no key may find this one again. */
    if (!s->is_prepared)
        s->key_size = 0;
    return status;
}

static nnc_status instantiate(const stages *self, stage *s) {
    memset(s->input_addresses, 0, s->graph.working->inputs.count * sizeof *s->input_addresses);
    return self->sites ? stage_instantiate_at_site(self->sites, s)
                       : instance_create(s->exe, &s->instance);
}

nnc_status stage_prepare(stages *self, stage *s, bool compiling) {
    if (!s->exe || s->instance)
        return NNC_OK;
    NNC_TRY(lock_acquire(&self->compiler->lock));
    const atomic_bool *cancelled = threads_swap_cancel_flag(NULL); /* as in tree_enter() */
    nnc_status status = s->is_prepared ? NNC_OK : prepare_executable(self, s, compiling);
    if (status == NNC_OK && !compiling)
        status = instantiate(self, s);
    threads_swap_cancel_flag(cancelled);
    lock_release(&self->compiler->lock);
    return status;
}
