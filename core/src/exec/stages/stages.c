/* A tree of stages as a context sees it. */
#include "compile/weights.h"
#include "exec/stages/tree.h"

static void show_outputs(const stages *self, port_list *ports) {
    for (size_t i = 0; i < ports->output_count; i++) {
        ports->outputs[i].type = self->outputs[i].type;
        ports->outputs[i].shape = self->outputs[i].shape;
    }
}

static nnc_status infer_shapes(stages *self, const nnc_graph *entry) {
    const nnc_graph *source = self->compiler->source;
    self->inputs = POOL_NEW(self->pool, run_value, source->inputs.count);
    self->outputs = POOL_NEW(self->pool, run_value, source->outputs.count);
    if (!self->inputs || !self->outputs)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(ports_describe(self->pool, entry, source, &self->foreseen));
    NNC_TRY(ports_describe(self->pool, entry, source, &self->latest));
    for (size_t i = 0; i < source->inputs.count; i++)
        self->inputs[i] = (run_value){entry->inputs.items[i]->type, entry->inputs.items[i]->shape};
    self->inferring = true;
    const nnc_status status = run_body(self, &self->top, source, self->inputs, self->outputs);
    self->inferring = false;
    tree_leave(self, NULL);
    if (status == STATUS_DEFERRED) {
        self->partial = true;
    } else {
        NNC_TRY(status);
        show_outputs(self, &self->foreseen);
        show_outputs(self, &self->latest);
    }
    tree_forget_outputs(self);
    return NNC_OK;
}

/* The model's own If, Loop and Scan nodes each need up to two bodies and a successor. */
static nnc_status set_up(stages *self, const nnc_graph *entry) {
    const settings *layer = model_of(self)->settings;
    NNC_TRY(lock_acquire(&self->compiler->lock));
    const nnc_status status = progress_begin(&self->progress, self->compiler, self->pool, true);
    lock_release(&self->compiler->lock);
    NNC_TRY(status);
    self->has_budget = settings_text(layer, "memory.budget") != NULL;
    self->trip_limit = settings_number(layer, "limits.loop_trips");
    self->count_limit = settings_number(layer, "limits.stages") + 3 * self->compiler->control_count;
    return infer_shapes(self, entry);
}

nnc_status stages_create(compiler *owner, template_set *templates, const nnc_graph *entry,
                         bool foresees_bodies, stages **result) {
    nnc_pool *pool = NULL;
    stages *self = *result = pool_create_with(compiler_allocator(owner), sizeof *self, &pool);
    if (!self)
        return NNC_ERROR_NO_MEMORY;
    self->compiler = owner;
    self->templates = templates;
    self->pool = pool;
    self->foresees_bodies = foresees_bodies;
    const nnc_status status = set_up(self, entry);
    if (status != NNC_OK) {
        stages_destroy(self);
        *result = NULL;
    }
    return status;
}

nnc_status stages_prepare(stages *self, bool compiling) {
    nnc_status status = NNC_OK;
    for (stage *s = self->newest; s && status == NNC_OK; s = s->older)
        status = stage_prepare(self, s, compiling);
    self->idle_bytes = self->spent; /* a fallback may have changed some plans */
    return status;
}

void stages_destroy(stages *self) {
    if (!self || lock_acquire(&self->compiler->lock) != NNC_OK)
        return;
    tree_clear(self);
    lock_release(&self->compiler->lock);
    pool_destroy(self->pool);
}

uint64_t stages_footprint(const stages *self) {
    uint64_t bytes = pool_footprint(self->pool) + self->spent;
    for (const stage *s = self->newest; s; s = s->older)
        bytes += s->exe ? executable_footprint(s->exe) + instance_footprint(s->instance)
                        : pool_footprint(s->graph.working->pool);
    return bytes;
}

nnc_status stages_run(stages *self, instance *entry, site_memories *sites) {
    const nnc_graph *source = self->compiler->source;
    for (size_t i = 0; i < source->inputs.count; i++)
        self->inputs[i].data = instance_dense_input(entry, i);
    self->has_run = true;
    self->trips = 0;
    self->sites = self->has_budget ? NULL : sites;
    const nnc_status status = run_body(self, &self->top, source, self->inputs, self->outputs);
    tree_leave(self, NULL);
    if (status == NNC_OK)
        show_outputs(self, &self->latest);
    else
        tree_forget_outputs(self);
    /* Until now, the weights of freed stages were kept for those that took their place. */
    if (self->grew && lock_acquire(&self->compiler->lock) == NNC_OK) {
        weights_trim(&self->compiler->weights, compiler_shape_cache(self->compiler));
        lock_release(&self->compiler->lock);
    }
    self->grew = false;
    return status;
}

const void *stages_output(const stages *self, size_t index) {
    return self->outputs[index].data;
}

const port_list *stages_foreseen_ports(const stages *self) {
    return &self->foreseen;
}

const port_list *stages_latest_ports(const stages *self) {
    return &self->latest;
}

nnc_status stages_begin_review(stages *self, nnc_pool *pool, stages_review *review) {
    NNC_TRY(lock_acquire(&self->compiler->lock));
    const executable **slots = POOL_NEW(pool, const executable *, self->count);
    bool *reached = slots ? pool_copy(pool, self->compiler->unused_nodes,
                                      self->compiler->source->node_limit, sizeof(bool))
                          : NULL;
    *review = (stages_review){reached ? slots + self->count : NULL, 0, self->partial, self->spent,
                              reached};
    for (const stage *s = self->newest; reached && s; s = s->older) {
        for (size_t i = 0; i < s->graph.log.finished.count; i++)
            reached[s->graph.log.finished.items[i]] = true;
        if (s->exe) {
            *--review->executables = s->exe;
            review->count++;
        }
    }
    self->reviews += reached != NULL;
    lock_release(&self->compiler->lock);
    return reached ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

void stages_end_review(stages *self) {
    if (lock_acquire(&self->compiler->lock) != NNC_OK)
        return;
    self->reviews--;
    lock_release(&self->compiler->lock);
}
