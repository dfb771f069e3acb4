/* What the kinds of cache share. */
#include "cache.h"

void copy_slots(void *to, int64_t to_capacity, const void *from, const nnc_shape *from_shape,
                nnc_type type, int64_t axis, int64_t length) {
    const size_t slot_size =
        (size_t)nnc_shape_span(from_shape, axis + 1, from_shape->rank) * nnc_type_size(type);
    const int64_t heads = length ? nnc_shape_span(from_shape, 0, axis) : 0;
    for (int64_t head = 0; head < heads; head++)
        memcpy((char *)to + (size_t)(head * to_capacity) * slot_size,
               (const char *)from + (size_t)(head * from_shape->dims[axis]) * slot_size,
               (size_t)length * slot_size);
}

nnc_status shape_with_slots(const cache_entry *entry, int64_t slots, nnc_shape *shape,
                            size_t *size) {
    *shape = entry->shape;
    shape->dims[entry->axis] = slots;
    if (!nnc_checked_bytes(entry->past->type, shape, size))
        return fail(NNC_ERROR_LIMIT, "the cache '%s' is too large", entry->past->name);
    return NNC_OK;
}
