/* Setting up a context, and changing the variant that it runs. */
#include "exec/context.h"

#include "base/error.h"
#include "base/numbers.h"
#include "compile/specialize/specialize.h"
#include "ir/state.h"

static const nnc_graph *source_of(const context_state *self) {
    return self->shared->compiler->source;
}

static nnc_status begin_profile(context_state *self, size_t index, bool is_first) {
    const profile_set *shared = self->shared;
    context_profile *profile = &self->profiles[index];
    variant *own = &profile->own;
    own->exe = shared->executables[index];
    own->tree = is_first ? shared->staged[index] : NULL;
    if (shared->staged[index] && !is_first) {
        NNC_TRY(stages_create(shared->compiler, shared->templates, executable_graph(own->exe), true,
                              &own->tree));
        NNC_TRY(stages_prepare(own->tree, false));
    }
    NNC_TRY(variant_complete(own, self->pool));
    profile->bindings = POOL_NEW(self->pool, nnc_binding, port_count(own->ports));
    if (!profile->bindings)
        return NNC_ERROR_NO_MEMORY;
    return instance_create_in(own->exe, self->memory, &own->instance);
}

/* Gives both rooms of each value their size now, so that runs of this profile allocate nothing. */
static nnc_status reserve_state(context_state *self, size_t profile) {
    context_select_profile(self, profile);
    for (size_t i = 0; i < self->state_count; i++) {
        carried *value = &self->states[i];
        NNC_TRY(carried_realize(value, &value->view.shape));
        NNC_TRY(self->current->tree
                    ? carried_expect(value, &value->view, nnc_tensor_bytes(&value->view))
                    : context_expect_state(self, i));
    }
    return NNC_OK;
}

nnc_status context_begin(context_state *self, const profile_set *shared, bool is_first, void *arena,
                         size_t arena_size) {
    *self = (context_state){shared, pool_create(compiler_allocator(shared->compiler))};
    if (!self->pool)
        return NNC_ERROR_NO_MEMORY;
    const nnc_graph *source = source_of(self);
    self->sites.pool = self->pool;
    self->profiles = POOL_NEW(self->pool, context_profile, shared->count);
    self->states = POOL_NEW(self->pool, carried, graph_state_count(source));
    self->shapes = POOL_NEW(self->pool, nnc_shape, 2 * source->inputs.count);
    if (!self->profiles || !self->states || !self->shapes)
        return NNC_ERROR_NO_MEMORY;
    for (; self->state_count < graph_state_count(source); self->state_count++)
        self->states[self->state_count] = carried_begin(source, self->state_count);
    NNC_TRY(arenas_create(shared->executables, shared->count, self->state_count, arena, arena_size,
                          &self->memory));
    for (size_t i = 0; i < shared->count; i++)
        NNC_TRY(begin_profile(self, i, is_first));
    self->selected = &self->profiles[0];
    self->current = &self->selected->own;
    for (size_t i = shared->count; i > 0; i--)
        NNC_TRY(reserve_state(self, i - 1));
    return NNC_OK;
}

void context_end(context_state *self) {
    variant_cache_trim(&self->others, self->shared->compiler, NULL, 0);
    site_memories_end(&self->sites);
    for (size_t i = 0; self->profiles && i < self->shared->count; i++) {
        instance_destroy(self->profiles[i].own.instance);
        if (self->profiles[i].own.tree != self->shared->staged[i])
            stages_destroy(self->profiles[i].own.tree);
    }
    for (size_t i = 0; i < self->state_count; i++)
        carried_end(&self->states[i]);
    arenas_destroy(self->memory);
    pool_destroy(self->pool);
}

/* ---- Memory ---- */

nnc_status context_instantiate(context_state *self) {
    variant *current = self->current;
    if (current->instance)
        return NNC_OK;
    self->bindings_changed = true;
    return instance_create_in(current->exe, self->memory, &current->instance);
}

static void drop_cached_instances(context_state *self) {
    for (variant *other = self->others.latest; other; other = other->older)
        variant_drop_instance(other);
}

static nnc_status make_room(context_state *self, const variant *next) {
    bool must_grow = false;
    NNC_TRY(arenas_require(self->memory, &next->exe, 1, &must_grow));
    if (!must_grow)
        return NNC_OK;
    drop_cached_instances(self);
    for (size_t i = 0; i < self->shared->count; i++)
        variant_drop_instance(&self->profiles[i].own);
    return arenas_grow(self->memory);
}

nnc_status context_set_arena(context_state *self, void *memory, size_t size) {
    NNC_TRY(arenas_replace_host(self->memory, memory, size));
    drop_cached_instances(self);
    self->bindings_changed = true;
    nnc_status status = NNC_OK;
    for (size_t i = 0; i < self->shared->count; i++) {
        instance *own = self->profiles[i].own.instance;
        const nnc_status moved = own ? instance_relocate(own) : NNC_OK;
        status = moved == NNC_OK ? status : moved;
    }
    return status;
}

/* ---- Shapes ---- */

void context_select_profile(context_state *self, size_t index) {
    if (self->current != &self->selected->own)
        variant_unbind(self->current);
    self->selected = &self->profiles[index];
    self->current = &self->selected->own;
    self->bindings_changed = true;
    const nnc_tensor *const *inputs = self->current->ports->inputs + context_input_count(self);
    for (size_t i = 0; i < self->state_count; i++)
        carried_set_initial_shape(&self->states[i], &inputs[i]->shape);
}

static nnc_status find_variant(context_state *self, const variant_query *query, variant **result) {
    for (size_t i = 0; i < self->shared->count; i++) {
        *result = &self->profiles[i].own;
        if (variant_matches(*result, query))
            return NNC_OK;
    }
    return variant_cache_get(&self->others, self->shared, query, result);
}

/* A cache that grows seldom has the same length again. */
static uint64_t room_for_variants(const context_state *self) {
    for (size_t i = 0; i < self->state_count; i++)
        if (self->states[i].rule.axis != NNC_UNKNOWN)
            return 0;
    const uint64_t allowed = compiler_shape_cache(self->shared->compiler);
    return allowed - smaller_of(templates_footprint(self->shared->templates), allowed);
}

/* Changes to the variant for `self->shapes`. After a failure the current one still works. */
static nnc_status change_variant(context_state *self) {
    const variant_query query = variant_query_for(self->shapes, source_of(self)->inputs.count);
    if (variant_matches(self->current, &query))
        return NNC_OK;
    variant *next = NULL;
    NNC_TRY(find_variant(self, &query, &next));
    const nnc_status status = make_room(self, next);
    if (status == NNC_OK) {
        variant_unbind(self->current);
        self->current = next;
        self->bindings_changed = true;
    }
    variant_cache_trim(&self->others, self->shared->compiler, self->current,
                       room_for_variants(self));
    return status;
}

static bool is_open(const nnc_shape *shape) {
    for (int64_t axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] < 0)
            return true;
    return false;
}

/* Gives every input its shape, the state's being those that it starts with. */
static nnc_status settle(context_state *self, const nnc_shape *given, nnc_shape *shapes) {
    const nnc_graph *source = source_of(self);
    bool any_open = false;
    for (size_t i = 0; i < source->inputs.count; i++) {
        shapes[i] = source->inputs.items[i]->shape;
        if (i < context_input_count(self))
            NNC_TRY(choose_input_shape(source->inputs.items[i], &given[i], &shapes[i]));
        any_open |= is_open(&shapes[i]);
    }
    if (!any_open)
        return NNC_OK;
    nnc_pool *scratch = pool_create(compiler_allocator(self->shared->compiler));
    const nnc_status status =
        scratch ? settle_input_shapes(source, scratch, shapes) : NNC_ERROR_NO_MEMORY;
    pool_destroy(scratch);
    return status;
}

nnc_status context_set_shapes(context_state *self, const nnc_shape *given) {
    const size_t first_state = context_input_count(self);
    nnc_shape *settled = self->shapes + first_state + self->state_count;
    NNC_TRY(settle(self, given, settled));
    for (size_t i = 0; i < first_state + self->state_count; i++) {
        const carried *value = i < first_state ? NULL : &self->states[i - first_state];
        self->shapes[i] = value && !value->is_initial ? value->view.shape : settled[i];
    }
    NNC_TRY(change_variant(self));
    for (size_t i = 0; i < self->state_count; i++)
        carried_set_initial_shape(&self->states[i], &settled[first_state + i]);
    return NNC_OK;
}

nnc_status context_follow_state(context_state *self) {
    const size_t first_state = context_input_count(self);
    for (size_t i = 0; i < first_state; i++)
        self->shapes[i] = self->current->ports->inputs[i]->shape;
    for (size_t i = 0; i < self->state_count; i++)
        self->shapes[first_state + i] = self->states[i].view.shape;
    return change_variant(self);
}
