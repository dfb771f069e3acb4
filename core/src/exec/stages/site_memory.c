/* Instances of stages in the memory of their site. */
#include "exec/arenas.h"
#include "exec/stages/tree.h"

typedef struct site_memory {
    arenas *memory;
    stage *tenants; /* those that have an instance in it */
} site_memory;

void stage_drop_instance(stage *s) {
    instance_destroy(s->instance);
    s->instance = NULL;
    if (s->tenant_link) {
        *s->tenant_link = s->next_tenant;
        if (s->next_tenant)
            s->next_tenant->tenant_link = s->tenant_link;
        s->tenant_link = NULL;
    }
}

/* What their trees gave out may lie in this memory. */
static void evict_tenants(site_memory *site) {
    while (site->tenants) {
        tree_forget_outputs(site->tenants->tree);
        stage_drop_instance(site->tenants);
    }
}

void site_memories_end(site_memories *self) {
    for (size_t i = 0; i < self->sites.count; i++) {
        evict_tenants(self->sites.items[i]);
        arenas_destroy(self->sites.items[i]->memory);
    }
}

static nnc_status find_site(site_memories *self, uint64_t key, site_memory **result) {
    uint32_t number = 0;
    if (!key_map_find(&self->keys, key, &number)) {
        site_memory *fresh = POOL_NEW(self->pool, site_memory, 1);
        NNC_TRY(fresh ? LIST_RESERVE(self->pool, &self->sites, self->sites.count + 1)
                      : NNC_ERROR_NO_MEMORY);
        NNC_TRY(key_map_number(&self->keys, self->pool, key, &number));
        self->sites.items[self->sites.count++] = fresh;
    }
    *result = self->sites.items[number];
    return NNC_OK;
}

static nnc_status make_room(site_memory *site, executable *exe) {
    bool must_grow = false;
    if (!site->memory)
        return arenas_create_for_stage(exe, &site->memory);
    NNC_TRY(arenas_require(site->memory, &exe, 1, &must_grow));
    if (!must_grow)
        return NNC_OK;
    evict_tenants(site);
    return arenas_grow(site->memory);
}

nnc_status stage_instantiate_at_site(site_memories *sites, stage *s) {
    site_memory *site = NULL;
    NNC_TRY(find_site(sites, s->site, &site));
    NNC_TRY(make_room(site, s->exe));
    NNC_TRY(instance_create_in(s->exe, site->memory, &s->instance));
    s->next_tenant = site->tenants;
    if (s->next_tenant)
        s->next_tenant->tenant_link = &s->next_tenant;
    s->tenant_link = &site->tenants;
    site->tenants = s;
    return NNC_OK;
}
