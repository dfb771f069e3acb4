/* The memory in which loops carry and stack their values, within memory.budget. */
#include "base/error.h"
#include "exec/stages/tree.h"
#include "ir/footprint.h"

#include <inttypes.h>

/* The least that the stash may grow to, if doubling would pass memory.budget. */
static nnc_status fit_budget(stages *self, const stash *room, size_t needed, size_t *capacity) {
    const model_state *model = model_of(self);
    const uint64_t budget = settings_number(model->settings, "memory.budget");
    if (!settings_text(model->settings, "memory.budget") ||
        self->spent - room->capacity + *capacity <= budget)
        return NNC_OK;
    NNC_TRY(lock_acquire(&self->compiler->lock));
    tree_evict(self, 0, 0);
    lock_release(&self->compiler->lock);
    const uint64_t others = self->spent - room->capacity;
    if (others + needed > budget)
        return error_set(NNC_ERROR_NO_FIT,
                         "memory.budget is %" PRIu64 " bytes, and the loop needs at least %" PRIu64,
                         budget, others + needed);
    *capacity = others + *capacity > budget ? budget - others : *capacity;
    return NNC_OK;
}

nnc_status stash_reserve(stages *self, stash *room, const run_value *wanted, size_t kept) {
    const uint64_t limit = model_of(self)->limits.tensor_bytes;
    size_t needed = 0;
    if (!nnc_checked_bytes(wanted->type, &wanted->shape, &needed) || needed > limit)
        return error_set(NNC_ERROR_LIMIT,
                         "a result of shape %s is past limits.tensor_bytes = %" PRIu64,
                         format_shape(&wanted->shape).text, limit);
    if (room->bytes && needed <= room->capacity)
        return NNC_OK;
    size_t capacity = needed / 2 < room->capacity ? 2 * room->capacity : needed;
    NNC_TRY(fit_budget(self, room, needed, &capacity));
    NNC_TRY(footprint_grow(model_of(self), capacity, "its loops' values"));
    char *bytes =
        heap_allocate_aligned(compiler_allocator(self->compiler), capacity, NNC_HOST_ALIGNMENT);
    footprint_shrink(model_of(self), bytes ? room->capacity : capacity);
    if (!bytes)
        return NNC_ERROR_NO_MEMORY;
    if (kept > 0 && room->bytes)
        memcpy(bytes, room->bytes, kept);
    heap_release(compiler_allocator(self->compiler), room->bytes);
    self->spent += capacity - room->capacity;
    *room = (stash){bytes, capacity};
    return NNC_OK;
}
