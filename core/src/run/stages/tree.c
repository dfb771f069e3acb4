/* Finding, making and freeing stages. */
#include "run/stages/tree.h"

#include "finalize/schedule/schedule.h"
#include "graph/build.h"
#include "support/error.h"

#include <inttypes.h>

/* Stages that the present run does not use are kept while their memory is below this. */
#define IDLE_BYTES (UINT64_C(16) << 20)

/* One run may have this many times limits.stages in use at once. */
enum { DEEPEST_RUN = 64 };

static const nnc_allocator *allocator_of(const stages *self) {
    return runtime_allocator(self->source->family->runtime);
}

/* ---- Freeing ---- */

static uint64_t budgeted_bytes(const stage *s) {
    uint64_t bytes = s->exe ? executable_arena_bytes(s->exe) : 0;
    for (size_t i = 0; i < s->graph.exports.count; i++)
        bytes += nnc_tensor_bytes(s->graph.exports.items[i]);
    for (size_t i = 0; i < s->graph.controls.count; i++)
        for (size_t k = 0; k < s->controls[i].width * STORE_KINDS; k++)
            bytes += s->controls[i].stores[k].capacity;
    return bytes;
}

/* The stage has no children, and lives in its working graph's pool. */
static void destroy_stage(stages *self, stage **link) {
    stage *s = *link;
    *link = s->older;
    stage **child = &s->parent->first_child;
    while (*child != s)
        child = &(*child)->sibling;
    *child = s->sibling;
    self->count--;
    self->spent -= budgeted_bytes(s);
    for (size_t i = 0; i < s->graph.controls.count; i++)
        for (size_t k = 0; k < s->controls[i].width * STORE_KINDS; k++)
            heap_release(allocator_of(self), s->controls[i].stores[k].bytes);
    instance_destroy(s->instance);
    if (s->exe)
        executable_destroy(s->exe);
    else
        nnc_graph_destroy(s->graph.working);
}

void tree_clear(stages *self) {
    while (self->newest)
        destroy_stage(self, &self->newest);
}

/* Frees idle stages, the longest unused first, until there are no more than `count` stages and
 * `bytes` in idle ones. Returns whether it freed any. */
static bool evict(stages *self, size_t count, uint64_t bytes) {
    const size_t before = self->count;
    while (self->reviews == 0) {
        stage **victim = NULL;
        uint64_t idle_bytes = 0;
        for (stage **link = &self->newest; *link; link = &(*link)->older) {
            if ((*link)->in_use)
                continue;
            idle_bytes += budgeted_bytes(*link);
            if (!(*link)->first_child && (!victim || (*link)->last_use < (*victim)->last_use))
                victim = link;
        }
        if (!victim || (self->count <= count && idle_bytes <= bytes))
            break;
        destroy_stage(self, victim);
    }
    return self->count < before;
}

/* ---- Making ---- */

static size_t control_width(const nnc_node *node) {
    size_t width = (size_t)node->input_count + node->output_count + 2;
    for (uint32_t i = 0; i < node->attr_count; i++)
        if (node->attrs[i].kind == NNC_ATTR_GRAPH && node->attrs[i].graph->outputs.count > width)
            width = node->attrs[i].graph->outputs.count;
    return width;
}

static nnc_status add_control(nnc_pool *pool, const nnc_node *node, arrivals *results,
                              control_state *c) {
    const size_t width = control_width(node);
    value *values = POOL_NEW(pool, value, 5 * width);
    store *stores = POOL_NEW(pool, store, STORE_KINDS * width);
    if (!values || !stores)
        return NNC_ERROR_NO_MEMORY;
    *c = (control_state){.node = node,
                         .width = width,
                         .results = &results->values[results->count],
                         .operands = values,
                         .inputs = values + width,
                         .outputs = values + 2 * width,
                         .unbatched = values + 3 * width,
                         .stores = stores};
    for (uint32_t i = 0; i < node->output_count; i++)
        results->tensors[results->count++] = node->outputs[i];
    return NNC_OK;
}

static nnc_status add_results(stage *s) {
    const stage_graph *g = &s->graph;
    nnc_pool *pool = g->working->pool;
    arrivals *results = &s->results;
    size_t count = g->trims.count;
    for (size_t i = 0; i < g->controls.count; i++)
        count += g->controls.items[i]->output_count;
    results->tensors = POOL_NEW(pool, const nnc_tensor *, count);
    results->values = POOL_NEW(pool, value, count);
    s->controls = POOL_NEW(pool, control_state, g->controls.count);
    s->final_values = POOL_NEW(pool, const value *, g->body->outputs.count);
    if (!results->tensors || !results->values || !s->controls || !s->final_values)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < g->trims.count; i++)
        results->tensors[results->count++] = g->trims.items[i].result;
    for (size_t i = 0; i < g->controls.count; i++)
        NNC_TRY(add_control(pool, g->controls.items[i], results, &s->controls[i]));
    for (size_t i = 0; i < count; i++)
        for (const tensor_use *use = tensor_state_of(results->tensors[i])->uses; use;
             use = use->next)
            if (!use->node && use->position < g->body->outputs.count &&
                g->body->outputs.items[use->position].tensor == results->tensors[i])
                s->final_values[use->position] = &results->values[i];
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

static nnc_status specialize(const stages *self, stage *s, const nnc_graph *body,
                             const arrivals *given) {
    stage_graph *g = &s->graph;
    NNC_TRY(stage_graph_begin(g, body, s->parent == &self->top ? NULL : &s->parent->graph));
    nnc_pool *pool = g->working->pool;
    s->key = pool_copy(pool, self->key.items, self->key.count, 1);
    s->key_size = self->key.count;
    s->supplied = POOL_NEW(pool, passage *, given->count);
    if (!s->key || !s->supplied)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < given->count; i++) {
        const nnc_tensor *source = given->tensors[i];
        NNC_TRY(stage_graph_supply(g, source, given->values[i].type, &given->values[i].shape));
        s->supplied[i] = tensor_state_of(g->bound[source->index])->passage;
    }
    NNC_TRY(stage_graph_add_nodes(g));
    NNC_TRY(stage_graph_expose_outputs(g));
    NNC_TRY(drop_unread_inputs(g->working));
    s->input_addresses = POOL_NEW(pool, const void *, g->working->inputs.count);
    return s->input_addresses ? add_results(s) : NNC_ERROR_NO_MEMORY;
}

static nnc_status make_stage(stages *self, stage *parent, const nnc_graph *body,
                             const arrivals *given, stage **result) {
    stage draft = {.parent = parent, .sibling = parent->first_child, .older = self->newest};
    nnc_status status = specialize(self, &draft, body, given);
    nnc_graph *working = draft.graph.working;
    stage *s = status == NNC_OK ? pool_copy(working->pool, &draft, 1, sizeof draft) : NULL;
    if (!s) {
        nnc_graph_destroy(working);
        return status == NNC_OK ? NNC_ERROR_NO_MEMORY : status;
    }
    if (s->graph.exports.count > 0) {
        /* A failure frees the working graph, and the stage with it. */
        executable *exe = NULL;
        NNC_TRY(executable_create(working, self->spent + budgeted_bytes(s), &exe));
        s->exe = exe;
        const schedule *tasks = executable_schedule(s->exe);
        for (size_t i = 0; i < tasks->tasks.count; i++)
            tasks->tasks.items[i].report.index = self->task_limit++;
    }
    *result = self->newest = parent->first_child = s;
    self->count++;
    self->spent += budgeted_bytes(s);
    self->grew = true;
    return NNC_OK;
}

static nnc_status make_room_and_stage(stages *self, stage *parent, const nnc_graph *body,
                                      const arrivals *given, stage **result) {
    const size_t limit = settings_number(self->source->family->settings, "limits.stages");
    if (!self->control)
        return self->count < limit ? make_stage(self, parent, body, given, result)
                                   : STATUS_DEFERRED;
    evict(self, limit - 1, IDLE_BYTES);
    if (self->reviews == 0 && self->count / DEEPEST_RUN >= limit)
        return error_set(NNC_ERROR_LIMIT, "one run needs over %d times limits.stages = %zu",
                         DEEPEST_RUN, limit);
    const nnc_status status = make_stage(self, parent, body, given, result);
    if (status == NNC_ERROR_NO_FIT && evict(self, 0, 0))
        return make_stage(self, parent, body, given, result);
    return status;
}

nnc_status tree_prepare(stages *self, stage *s, bool compiling) {
    if (!s->exe || s->instance)
        return NNC_OK;
    pthread_mutex_t *lock = &self->source->family->lock;
    pthread_mutex_lock(lock);
    nnc_status status = self->control ? executable_prepare(s->exe)
                                      : executable_prepare_and_store(s->exe, compiling);
    if (status == NNC_OK && !compiling)
        status = instance_create(s->exe, &s->instance);
    /* An executable is prepared only once, so no key may find this one again. */
    if (status != NNC_OK)
        s->key_size = 0;
    pthread_mutex_unlock(lock);
    return status;
}

/* ---- Finding ---- */

static nnc_status add_to_key(stages *self, const void *data, size_t size) {
    NNC_TRY(
        pool_reserve(self->pool, &self->key.items, &self->key.capacity, self->key.count + size, 1));
    memcpy(self->key.items + self->key.count, data, size);
    self->key.count += size;
    return NNC_OK;
}

static nnc_status make_key(stages *self, const stage *parent, const nnc_graph *body,
                           const arrivals *given) {
    self->key.count = 0;
    NNC_TRY(add_to_key(self, &body, sizeof body));
    for (size_t i = 0; i < given->count; i++) {
        const value *v = &given->values[i];
        if (self->rehearsing && !value_is_sized(v))
            return STATUS_DEFERRED;
        NNC_TRY(add_to_key(self, &v->type, sizeof v->type));
        NNC_TRY(add_to_key(self, &v->shape, (size_t)(1 + v->shape.rank) * sizeof(int64_t)));
    }
    for (size_t i = 0; parent->graph.body == body && i < parent->graph.awaited.count; i++) {
        const nnc_tensor *awaited = parent->graph.awaited.items[i];
        if (self->rehearsing)
            return STATUS_DEFERRED;
        NNC_TRY(add_to_key(self, tensor_state_of(awaited)->passage->address,
                           nnc_tensor_bytes(awaited)));
    }
    return NNC_OK;
}

nnc_status tree_enter(stages *self, stage *parent, const nnc_graph *body, const arrivals *given,
                      stage **result) {
    NNC_TRY(make_key(self, parent, body, given));
    stage *s = parent->first_child;
    while (s &&
           (s->key_size != self->key.count || memcmp(s->key, self->key.items, s->key_size) != 0))
        s = s->sibling;
    if (!s) {
        pthread_mutex_t *lock = &self->source->family->lock;
        pthread_mutex_lock(lock);
        const nnc_status status = make_room_and_stage(self, parent, body, given, &s);
        pthread_mutex_unlock(lock);
        NNC_TRY(status);
    }
    for (size_t i = 0; i < given->count; i++)
        s->supplied[i]->address = given->values[i].data;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): error_set() never gives NNC_OK */
    s->last_use = ++self->clock;
    s->in_use = true;
    s->below = self->in_use;
    self->in_use = *result = s;
    return NNC_OK;
}

void tree_leave(stages *self, const stage *mark) {
    for (; self->in_use != mark; self->in_use = self->in_use->below)
        self->in_use->in_use = false;
}

/* ---- Stores ---- */

/* The least that the store may grow to, if doubling would pass memory.budget. */
static nnc_status fit_budget(stages *self, const store *room, size_t needed, size_t *capacity) {
    graph_family *family = self->source->family;
    const uint64_t budget = settings_number(family->settings, "memory.budget");
    if (!settings_text(family->settings, "memory.budget") ||
        self->spent - room->capacity + *capacity <= budget)
        return NNC_OK;
    pthread_mutex_lock(&family->lock);
    evict(self, 0, 0);
    pthread_mutex_unlock(&family->lock);
    const uint64_t others = self->spent - room->capacity;
    if (others + needed > budget)
        return error_set(NNC_ERROR_NO_FIT,
                         "memory.budget is %" PRIu64 " bytes, and the loop needs at least %" PRIu64,
                         budget, others + needed);
    *capacity = others + *capacity > budget ? budget - others : *capacity;
    return NNC_OK;
}

nnc_status store_reserve(stages *self, store *room, const value *wanted, size_t kept) {
    const uint64_t limit = self->source->family->limits.tensor_bytes;
    size_t needed = 0;
    if (!nnc_checked_bytes(wanted->type, &wanted->shape, &needed) || needed > limit)
        return error_set(NNC_ERROR_LIMIT,
                         "a result of shape %s is past limits.tensor_bytes = %" PRIu64,
                         format_shape(&wanted->shape).text, limit);
    if (room->bytes && needed <= room->capacity)
        return NNC_OK;
    size_t capacity = needed / 2 < room->capacity ? 2 * room->capacity : needed;
    NNC_TRY(fit_budget(self, room, needed, &capacity));
    char *bytes = heap_allocate_aligned(allocator_of(self), capacity, NNC_HOST_ALIGNMENT);
    if (!bytes)
        return NNC_ERROR_NO_MEMORY;
    if (kept > 0 && room->bytes)
        memcpy(bytes, room->bytes, kept);
    heap_release(allocator_of(self), room->bytes);
    self->spent += capacity - room->capacity;
    *room = (store){bytes, capacity};
    return NNC_OK;
}
