/* Compiling, finding and evicting a context's variants. */
#include "exec/variants.h"

#include "compile/weights.h"
#include "ir/identity.h"

#include <nncore/util.h>

/* If more fit, they are so small that compiling one again takes no longer than finding it. */
enum { MOST_CACHED = 1024 };

static uint64_t hash_dims(uint64_t hash, const nnc_shape *shape) {
    return hash_bytes(hash, shape->dims, (size_t)shape->rank * sizeof *shape->dims);
}

variant_query variant_query_for(const nnc_shape *input_shapes, size_t count) {
    variant_query query = {input_shapes};
    for (size_t i = 0; i < count; i++)
        query.key = hash_dims(query.key, &input_shapes[i]);
    return query;
}

nnc_status variant_complete(variant *self, nnc_pool *pool) {
    self->ports = self->tree ? stages_latest_ports(self->tree) : executable_ports(self->exe);
    for (size_t i = 0; i < self->ports->input_count; i++)
        self->key = hash_dims(self->key, &self->ports->inputs[i]->shape);
    self->applied = POOL_NEW(pool, nnc_binding, port_count(self->ports));
    return self->applied ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

bool variant_matches(const variant *self, const variant_query *query) {
    if (self->key != query->key)
        return false;
    for (size_t i = 0; i < self->ports->input_count; i++)
        if (!nnc_shape_equal(&self->ports->inputs[i]->shape, &query->input_shapes[i]))
            return false;
    return true;
}

void variant_drop_instance(variant *self) {
    if (!self->instance)
        return;
    instance_destroy(self->instance);
    self->instance = NULL;
    memset(self->applied, 0, port_count(self->ports) * sizeof *self->applied);
}

/* The variant may live in its executable's pool. */
static void destroy(compiler *owner, variant *self) {
    variant_drop_instance(self);
    stages_destroy(self->tree);
    if (lock_acquire(&owner->lock) != NNC_OK)
        return;
    executable_destroy(self->exe);
    weights_trim(&owner->weights, compiler_shape_cache(owner));
    lock_release(&owner->lock);
}

/* Stages are prepared when a run reaches them. */
static nnc_status build(const profile_set *shared, const nnc_shape *input_shapes, variant *draft) {
    compiler *owner = shared->compiler;
    NNC_TRY(profile_compile(shared, input_shapes, false, &draft->exe, &draft->tree));
    NNC_TRY(variant_complete(draft, executable_graph(draft->exe)->pool));
    if (draft->tree)
        return NNC_OK;
    NNC_TRY(lock_acquire(&owner->lock));
    const nnc_status status = executable_prepare(draft->exe);
    lock_release(&owner->lock);
    return status;
}

static nnc_status create(const profile_set *shared, const nnc_shape *input_shapes,
                         variant **result) {
    variant draft = {0};
    const nnc_status status = build(shared, input_shapes, &draft);
    *result = status == NNC_OK
                  ? pool_copy(executable_graph(draft.exe)->pool, &draft, 1, sizeof draft)
                  : NULL;
    if (*result)
        return NNC_OK;
    destroy(shared->compiler, &draft);
    return status == NNC_OK ? NNC_ERROR_NO_MEMORY : status;
}

nnc_status variant_cache_get(variant_cache *cache, const profile_set *shared,
                             const variant_query *query, variant **result) {
    variant **link = &cache->latest;
    while (*link && !variant_matches(*link, query))
        link = &(*link)->older;
    *result = *link;
    if (*link)
        *link = (*link)->older;
    else
        NNC_TRY(create(shared, query->input_shapes, result));
    (*result)->bytes = 0;
    (*result)->older = cache->latest;
    cache->latest = *result;
    return NNC_OK;
}

static uint64_t footprint(const variant *self) {
    return executable_footprint(self->exe) + instance_footprint(self->instance) +
           (self->tree ? stages_footprint(self->tree) : 0);
}

void variant_cache_trim(variant_cache *cache, compiler *owner, const variant *kept,
                        uint64_t bytes) {
    uint64_t total = 0;
    size_t count = 0;
    for (variant **link = &cache->latest; *link;) {
        variant *next = *link;
        if (next != kept && !next->bytes)
            next->bytes = footprint(next);
        total += next == kept ? 0 : next->bytes;
        if (next == kept || (total <= bytes && ++count <= MOST_CACHED)) {
            link = &next->older;
        } else {
            *link = next->older;
            destroy(owner, next);
        }
    }
}
