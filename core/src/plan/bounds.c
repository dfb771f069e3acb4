/* Lower bounds for plans of offsets and of objects. */
#include "plan/bounds.h"

uint64_t bound_offsets(const nnc_plan_request *request, nnc_keyed *scratch) {
    const size_t count = 2 * (size_t)request->record_count;
    for (uint32_t i = 0; i < request->record_count; i++) {
        const nnc_record *record = nnc_request_record(request, i);
        scratch[2 * i] = (nnc_keyed){2 * (uint64_t)record->first, i};
        scratch[2 * i + 1] = (nnc_keyed){2 * (uint64_t)record->last + 1, i};
    }
    nnc_sort(scratch, scratch + count, count);
    uint64_t live = 0;
    uint64_t peak = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t size = nnc_request_record(request, scratch[i].index)->size;
        live = scratch[i].key & 1 ? live - size : live + size;
        peak = larger_of(peak, live);
    }
    return peak;
}

/* A node of a tree over time: the sum of the changes below it, and the highest running sum. */
typedef struct tally {
    int32_t sum;
    int32_t peak;
} tally;

static void add_change(tally *tree, size_t leaf, int32_t change) {
    tree[leaf].peak = tree[leaf].sum += change;
    for (size_t node = leaf / 2; node > 0; node /= 2) {
        const tally left = tree[2 * node];
        const tally right = tree[2 * node + 1];
        const int32_t later = left.sum + right.peak;
        tree[node] = (tally){left.sum + right.sum, left.peak > later ? left.peak : later};
    }
}

/* Adds records from the largest down: one that raises the deepest pile needs a new object. */
nnc_status bound_objects(const nnc_plan_request *request, nnc_keyed *scratch, uint64_t *bound) {
    const size_t count = request->record_count;
    size_t leaves = 1;
    while (leaves <= count)
        leaves *= 2;
    tally *tree = POOL_NEW(request->pool, tally, 2 * leaves);
    if (!tree)
        return NNC_ERROR_NO_MEMORY;
    nnc_keyed *starts = scratch;
    nnc_keyed *by_size = scratch + count;
    for (uint32_t i = 0; i < count; i++) {
        starts[i] = (nnc_keyed){nnc_request_record(request, i)->first, i};
        by_size[i] = (nnc_keyed){~nnc_request_record(request, i)->size, i};
    }
    nnc_sort(starts, scratch + 2 * count, count);
    nnc_sort(by_size, scratch + 2 * count, count);
    *bound = 0;
    for (size_t i = 0; i < count; i++) {
        const nnc_record *record = nnc_request_record(request, by_size[i].index);
        const int32_t depth = tree[1].peak;
        add_change(tree, leaves + nnc_search(starts, count, record->first), 1);
        add_change(tree, leaves + nnc_search(starts, count, (uint64_t)record->last + 1), -1);
        if (tree[1].peak > depth)
            *bound += record->size;
    }
    return NNC_OK;
}
