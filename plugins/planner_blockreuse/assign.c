/* The first pass: free lists by stream and size class, searched newest first. */
#include "blocks.h"
#include "common/ordered_set.h"

bool tenant_precedes(const block_plan *plan, uint32_t a, uint32_t b) {
    const tenant *earlier = &plan->tenants[a];
    const tenant *later = &plan->tenants[b];
    if (earlier->last >= later->first || earlier->horizon < later->first)
        return earlier->last < later->first;
    const nnc_plan_request *request = plan->job->request;
    for (uint32_t i = a; i < a + earlier->length; i++)
        for (uint32_t j = b; j < b + later->length; j++)
            if (!request->precedes(request, i, j))
                return false;
    return true;
}

static void add_record(tenant *whole, const nnc_record *record) {
    whole->size += record->size;
    whole->length++;
    whole->first = record->first;
    whole->last = (uint32_t)most_bytes(whole->last, record->last);
    whole->horizon = (uint32_t)most_bytes(whole->horizon, record->horizon);
    whole->flags |= record->flags;
    whole->next = NO_INDEX;
}

/* Lists the tenants in `order`, and returns how many there are. */
static uint32_t find_tenants(const block_plan *plan, uint32_t *order) {
    const planning *job = plan->job;
    uint32_t count = 0;
    for (uint32_t head = 0, end = 0; head < job->count; head = end) {
        bool one_writer = true;
        for (end = head + 1; end < job->count && record_at(job, end)->flags & NNC_RECORD_ADJOINS;
             end++)
            one_writer = one_writer && record_at(job, end)->first == record_at(job, head)->first;
        uint64_t offset = 0;
        for (uint32_t i = head; i < end; offset += record_at(job, i++)->size) {
            plan->tenants[i].askew = !one_writer && offset % record_at(job, head)->alignment;
            add_record(&plan->tenants[one_writer ? head : i], record_at(job, i));
            plan->tenants[i].pinned = !one_writer;
            if (i == head || !one_writer)
                order[count++] = i;
        }
    }
    return count;
}

static uint64_t class_of(const size_classes *classes, uint64_t size) {
    for (uint32_t i = 0; i < classes->count; i++)
        if (classes->sizes[i] >= size)
            return classes->sizes[i];
    return size;
}

/* Free blocks of one class are ordered by stream, in the high half of a key, then newest first. */
static uint64_t stream_key(const block_plan *plan, uint32_t index) {
    return (uint64_t)record_at(plan->job, index)->stream << 32;
}

/* A block that another stream has used is never free again, but it may still be nested. */
static void release(const block_plan *plan, ordered_set *idle, uint32_t index, uint32_t turn) {
    const tenant *leaving = &plan->tenants[index];
    if (!leaving->askew && !(leaving->flags & (NNC_RECORD_CROSSES_STREAMS | NNC_PLAN_KEEP)))
        set_insert(idle, leaving->block, plan->blocks[leaving->block].size_class,
                   stream_key(plan, index) | (INT32_MAX - turn));
}

static uint32_t find_free(const block_plan *plan, const ordered_set *idle, uint32_t index,
                          uint64_t size_class) {
    const uint64_t stream = stream_key(plan, index);
    for (uint32_t at = set_from(idle, size_class, stream); at != NO_INDEX;
         at = set_next(idle, at)) {
        const block *candidate = &plan->blocks[at];
        if (candidate->size_class != size_class || idle->nodes[at].minor >> 32 != stream >> 32)
            break;
        if ((!candidate->pinned || plan->tenants[index].size <= candidate->size) &&
            tenant_precedes(plan, candidate->last_tenant, index))
            return at;
    }
    return NO_INDEX;
}

static void house(block_plan *plan, ordered_set *idle, uint32_t index, uint64_t size_class) {
    tenant *newcomer = &plan->tenants[index];
    uint32_t chosen = newcomer->pinned ? NO_INDEX : find_free(plan, idle, index, size_class);
    if (chosen == NO_INDEX) {
        chosen = plan->block_count++;
        plan->blocks[chosen] = (block){.size_class = size_class,
                                       .first_tenant = index,
                                       .parent = NO_INDEX,
                                       .first_child = NO_INDEX,
                                       .pinned = newcomer->pinned};
    } else {
        set_remove(idle, chosen);
        plan->tenants[plan->blocks[chosen].last_tenant].next = index;
    }
    block *home = &plan->blocks[chosen];
    plan->total += most_bytes(home->size, newcomer->size) - home->size;
    home->size = most_bytes(home->size, newcomer->size);
    home->last_tenant = index;
    newcomer->block = chosen;
}

/* A task takes blocks for its outputs, then for its workspaces. It frees its inputs first, and then
 * its workspaces and the outputs that nothing reads. */
static uint64_t arrival_key(const tenant *one) {
    return 2 * (uint64_t)one->first + ((one->flags & NNC_PLAN_WORKSPACE) != 0);
}

static uint64_t departure_key(const tenant *one) {
    return 2 * (uint64_t)one->last + (one->first == one->last);
}

nnc_status blocks_assign(const planning *job, const size_classes *classes, block_plan *plan) {
    *plan = (block_plan){.job = job};
    ordered_set idle;
    uint32_t *arrivals = NULL;
    uint32_t *departures = NULL;
    NNC_TRY(set_create(job, &idle));
    PLANNING_ARRAY(job, plan->tenants, job->count);
    PLANNING_ARRAY(job, plan->blocks, job->count);
    PLANNING_ARRAY(job, arrivals, job->count);
    PLANNING_ARRAY(job, departures, job->count);
    const tenant *tenants = plan->tenants;
    const uint32_t count = find_tenants(plan, arrivals);
    memcpy(departures, arrivals, count * sizeof *arrivals);
    NNC_SORT_BY(arrivals, count, job->scratch, i, arrival_key(&tenants[i]));
    NNC_SORT_BY(departures, count, job->scratch, i, departure_key(&tenants[i]));
    for (uint32_t arrived = 0, left = 0; arrived < count; arrived++) {
        const uint32_t index = arrivals[arrived];
        for (; tenants[departures[left]].last < tenants[index].first; left++)
            release(plan, &idle, departures[left], left);
        house(plan, &idle, index, class_of(classes, tenants[index].size));
    }
    return NNC_OK;
}
