/* An object's tenants, kept in order of time. */
#include "tenancy.h"

static size_t first_not_before(const shared_object *object, lifetime life) {
    size_t low = 0;
    for (size_t width = object->count; width > 0; width /= 2)
        if (object->tenants[low + width / 2].last < life.first)
            low += width - width / 2;
    return low;
}

uint32_t object_distance(const shared_object *object, lifetime life) {
    const size_t next = first_not_before(object, life);
    const uint32_t back = next ? life.first - object->tenants[next - 1].last : FAR_APART;
    if (next == object->count)
        return back;
    const uint32_t ahead = lifetime_distance(life, object->tenants[next]);
    return ahead != FAR_APART && back < ahead ? back : ahead;
}

nnc_status object_admit(const planning *job, shared_object *object, const nnc_record *record) {
    const size_t slot = first_not_before(object, lifetime_of(record));
    NNC_TRY(job->host->pool_reserve(job->request->pool, &object->tenants, &object->capacity,
                                    object->count + 1, sizeof(lifetime)));
    memmove(object->tenants + slot + 1, object->tenants + slot,
            (object->count++ - slot) * sizeof(lifetime));
    object->tenants[slot] = lifetime_of(record);
    object->size = most_bytes(object->size, record->size);
    return NNC_OK;
}
