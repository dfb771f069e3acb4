/* Counts what a model holds. Linux grants nearly any allocation and kills the process that then
 * touches too much, so the count comes first. */
#include "ir/footprint.h"

#include "base/error.h"
#include "base/process_memory.h"

#include <nncore/util.h>

#include <inttypes.h>

/* The kernel is not asked about less than this. */
enum { NOTABLE_BYTES = 1 << 20 };

/* The capacity bounds what is counted but not yet touched, and the headroom allows for all else
 * that the process holds. */
static uint64_t default_limit(model_state *model, uint64_t held, uint64_t bytes) {
    if (bytes >= NOTABLE_BYTES && !model->capacity)
        model->capacity = process_memory_capacity();
    const uint64_t capacity = model->capacity ? model->capacity : UINT64_MAX;
    if (bytes < NOTABLE_BYTES)
        return capacity;
    return smaller_of(capacity, saturated_sum(held, process_memory_headroom(capacity)));
}

static nnc_status check(model_state *model, uint64_t held, uint64_t bytes, const char *what) {
    const uint64_t limit =
        model->limits.total ? model->limits.total : default_limit(model, held, bytes);
    const uint64_t total = saturated_sum(held, bytes);
    if (total <= limit || bytes == 0)
        return NNC_OK;
    return error_set(NNC_ERROR_LIMIT,
                     "with %s the graph needs %" PRIu64 " bytes of memory (%" PRIu64
                     "MiB), past limits.total_bytes = %" PRIu64 "%s",
                     what, total, ((total - 1) >> 20) + 1, limit,
                     model->limits.total ? "" : ", which is what this process can have");
}

nnc_status footprint_check(model_state *model, uint64_t bytes, const char *what) {
    return check(model, model->footprint, bytes, what);
}

nnc_status footprint_grow(model_state *model, uint64_t bytes, const char *what) {
    uint64_t held = model->footprint;
    do
        NNC_TRY(check(model, held, bytes, what));
    while (!atomic_compare_exchange_weak(&model->footprint, &held, held + bytes));
    return NNC_OK;
}

void footprint_shrink(model_state *model, uint64_t bytes) {
    model->footprint -= bytes;
}

nnc_status footprint_replace(model_state *model, uint64_t size, bool round_up, const char *what,
                             pages *block) {
    const nnc_allocator *allocator = runtime_allocator(model->runtime);
    const uint64_t most = larger_of(size, block->size);
    pages fresh;
    NNC_TRY(footprint_grow(model, most - block->size, what));
    const nnc_status status = pages_allocate(allocator, size, round_up, &fresh);
    if (status == NNC_OK) {
        pages_release(allocator, block);
        *block = fresh;
    }
    footprint_shrink(model, most - block->size);
    return status;
}

nnc_status footprint_allocate(model_state *model, uint64_t size, bool round_up, const char *what,
                              pages *block) {
    *block = (pages){0};
    return footprint_replace(model, size, round_up, what, block);
}

void footprint_release(model_state *model, pages *block) {
    footprint_shrink(model, block->size);
    pages_release(runtime_allocator(model->runtime), block);
}
