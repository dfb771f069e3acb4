/* Going through a body's stages, in a run or in a rehearsal. */
#include "finalize/weights.h"
#include "graph/build.h"
#include "run/stages/tree.h"
#include "support/error.h"

bool value_is_sized(const value *v) {
    for (int64_t axis = 0; axis < v->shape.rank; axis++)
        if (v->shape.dims[axis] < 0)
            return false;
    return v->shape.rank >= 0;
}

void value_blur(value *v, const value *other) {
    v->data = NULL;
    if (v->type != other->type || v->shape.rank != other->shape.rank)
        v->shape.rank = NNC_UNKNOWN;
    for (int64_t axis = 0; axis < v->shape.rank; axis++)
        if (v->shape.dims[axis] != other->shape.dims[axis])
            v->shape.dims[axis] = NNC_UNKNOWN;
}

static value value_of(const stages *self, const nnc_tensor *tensor) {
    if (!tensor)
        return (value){0};
    const passage *way = tensor_state_of(tensor)->passage;
    const void *data = (way->outer ? tensor_state_of(way->outer)->passage : way)->address;
    return (value){tensor->type, tensor->shape,
                   self->rehearsing && !nnc_tensor_is_constant(tensor) ? NULL : data};
}

static nnc_status compute(stages *self, stage *s) {
    const stage_graph *g = &s->graph;
    if (!s->exe || self->rehearsing)
        return NNC_OK;
    NNC_TRY(tree_prepare(self, s, false));
    for (size_t i = 0; i < g->working->inputs.count; i++) {
        const nnc_tensor *outer = tensor_state_of(g->working->inputs.items[i])->passage->outer;
        const void *address = tensor_state_of(outer)->passage->address;
        if (address == s->input_addresses[i])
            continue;
        s->input_addresses[i] = NULL;
        NNC_TRY(instance_bind_input(s->instance, i, address));
        s->input_addresses[i] = address;
    }
    for (size_t i = 0; i < g->exports.count; i++)
        tensor_state_of(g->exports.items[i])->passage->address = instance_output(s->instance, i);
    return instance_run(s->instance);
}

/* Closes the gaps in place, since nothing else reads the padded tensor. */
static nnc_status run_trim(const stages *self, const trim *step, value *result) {
    *result = value_of(self, step->padded);
    int64_t *length = &result->shape.dims[step->axis];
    if (self->rehearsing) {
        *length = NNC_UNKNOWN;
        return NNC_OK;
    }
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a trim always has a count */
    const int64_t count = *(const int64_t *)value_of(self, step->count).data;
    if (count < 0 || count > *length)
        return error_set(NNC_ERROR_PLUGIN, "a backend counted more entries than '%s' can hold",
                         step->result->name);
    const size_t entry =
        (size_t)nnc_shape_span(&result->shape, step->axis + 1, result->shape.rank) *
        nnc_type_size(result->type);
    const size_t kept = (size_t)count * entry;
    char *bytes = (char *)result->data;
    for (int64_t row = 1; kept > 0 && row < nnc_shape_span(&result->shape, 0, step->axis); row++)
        memmove(bytes + (size_t)row * kept, bytes + (size_t)(row * *length) * entry, kept);
    *length = count;
    return NNC_OK;
}

static nnc_status run_control_node(stages *self, stage *s, control_state *c) {
    const nnc_node *node = c->node;
    for (uint32_t i = 0; i < node->input_count; i++)
        c->operands[i] =
            value_of(self, node->inputs[i] ? s->graph.bound[node->inputs[i]->index] : NULL);
    const nnc_status status = nnc_node_is(node, "If")     ? run_if(self, s, c)
                              : nnc_node_is(node, "Loop") ? run_loop(self, s, c)
                                                          : run_scan(self, s, c);
    return graph_blame(status, node);
}

nnc_status run_body(stages *self, stage *outer, const nnc_graph *body, value *inputs,
                    value *outputs) {
    const arrivals first = {body->inputs.count, body->inputs.items, inputs};
    stage *s = outer;
    do {
        NNC_TRY(tree_enter(self, s, body, s == outer ? &first : &s->results, &s));
        NNC_TRY(compute(self, s));
        for (size_t i = 0; i < s->graph.trims.count; i++)
            NNC_TRY(run_trim(self, &s->graph.trims.items[i], &s->results.values[i]));
        for (size_t i = 0; i < s->graph.controls.count; i++)
            NNC_TRY(run_control_node(self, s, &s->controls[i]));
    } while (s->graph.has_next);
    for (size_t i = 0; i < body->outputs.count; i++)
        outputs[i] = s->final_values[i]
                         ? *s->final_values[i]
                         : value_of(self, s->graph.bound[body->outputs.items[i].tensor->index]);
    return NNC_OK;
}

static void show_outputs(const stages *self, nnc_graph *ports) {
    for (size_t i = 0; i < ports->outputs.count; i++) {
        ports->outputs.items[i].view.type = self->outputs[i].type;
        ports->outputs.items[i].view.shape = self->outputs[i].shape;
    }
}

static nnc_status copy_ports(stages *self, const nnc_graph *from, nnc_graph *ports) {
    ports->outputs.count = from->outputs.count;
    ports->outputs.items =
        pool_copy(self->pool, from->outputs.items, from->outputs.count, sizeof(graph_output));
    return ports->outputs.items ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

static nnc_status rehearse(stages *self, const nnc_graph *entry) {
    const nnc_graph *source = self->source;
    self->inputs = POOL_NEW(self->pool, value, source->inputs.count);
    self->outputs = POOL_NEW(self->pool, value, source->outputs.count);
    if (!self->inputs || !self->outputs)
        return NNC_ERROR_NO_MEMORY;
    self->foreseen.inputs = self->latest.inputs = entry->inputs;
    NNC_TRY(copy_ports(self, source, &self->foreseen));
    for (size_t i = 0; i < source->inputs.count; i++)
        self->inputs[i] = (value){entry->inputs.items[i]->type, entry->inputs.items[i]->shape};
    self->rehearsing = true;
    const nnc_status status = run_body(self, &self->top, source, self->inputs, self->outputs);
    self->rehearsing = false;
    tree_leave(self, NULL);
    if (status == NNC_OK)
        show_outputs(self, &self->foreseen);
    else if (status == STATUS_DEFERRED)
        self->partial = true;
    else
        return status;
    memset(self->outputs, 0, source->outputs.count * sizeof *self->outputs);
    return copy_ports(self, &self->foreseen, &self->latest);
}

nnc_status stages_create(const nnc_graph *source, const nnc_graph *entry, stages **result) {
    nnc_pool *pool = NULL;
    stages *self = *result =
        pool_create_with(runtime_allocator(source->family->runtime), sizeof *self, &pool);
    if (!self)
        return NNC_ERROR_NO_MEMORY;
    self->source = source;
    self->pool = pool;
    self->trip_limit = settings_number(source->family->settings, "limits.loop_trips");
    const nnc_status status = rehearse(self, entry);
    if (status != NNC_OK) {
        stages_destroy(self);
        *result = NULL;
    }
    return status;
}

nnc_status stages_prepare(stages *self, bool compiling) {
    for (stage *s = self->newest; s; s = s->older)
        NNC_TRY(tree_prepare(self, s, compiling));
    return NNC_OK;
}

void stages_destroy(stages *self) {
    if (!self)
        return;
    pthread_mutex_lock(&self->source->family->lock);
    tree_clear(self);
    pthread_mutex_unlock(&self->source->family->lock);
    pool_destroy(self->pool);
}

nnc_status stages_run(stages *self, instance *entry, const run_control *control) {
    const nnc_graph *source = self->source;
    for (size_t i = 0; i < source->inputs.count; i++)
        self->inputs[i].data = instance_dense_input(entry, i);
    self->control = control;
    self->trips = 0;
    const nnc_status status = run_body(self, &self->top, source, self->inputs, self->outputs);
    tree_leave(self, NULL);
    if (status == NNC_OK)
        show_outputs(self, &self->latest);
    else
        memset(self->outputs, 0, source->outputs.count * sizeof *self->outputs);
    /* Until now, the weights of freed stages were kept for those that took their place. */
    if (self->grew) {
        pthread_mutex_lock(&source->family->lock);
        weights_trim(source->family);
        pthread_mutex_unlock(&source->family->lock);
    }
    self->grew = false;
    return status;
}

const void *stages_output(const stages *self, size_t index) {
    return self->outputs[index].data;
}

const nnc_graph *stages_foreseen_ports(const stages *self) {
    return &self->foreseen;
}

const nnc_graph *stages_latest_ports(const stages *self) {
    return &self->latest;
}

nnc_status stages_begin_review(stages *self, nnc_pool *pool, stages_review *review) {
    pthread_mutex_lock(&self->source->family->lock);
    const executable **slots = POOL_NEW(pool, const executable *, self->count);
    bool *reached = slots ? POOL_NEW(pool, bool, self->source->node_limit) : NULL;
    *review = (stages_review){reached ? slots + self->count : NULL, 0, self->partial, self->spent,
                              reached};
    for (const stage *s = self->newest; reached && s; s = s->older) {
        for (uint32_t i = 0; i < self->source->node_limit; i++)
            reached[i] |= s->graph.done[i];
        if (s->exe) {
            *--review->executables = s->exe;
            review->count++;
        }
    }
    self->reviews += reached != NULL;
    pthread_mutex_unlock(&self->source->family->lock);
    return reached ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

void stages_end_review(stages *self) {
    pthread_mutex_lock(&self->source->family->lock);
    self->reviews--;
    pthread_mutex_unlock(&self->source->family->lock);
}
