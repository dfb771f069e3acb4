/* Turns a planner's offsets or objects into arenas and placements. */
#include "plan/layout.h"

#include "base/error.h"

#include <inttypes.h>

/* Makes the arenas, each just large enough for the units in it. */
static nnc_status measure(const plan_problem *problem, const plan_part *part, nnc_pool *pool,
                          part_layout *layout) {
    const nnc_plan_memory *memory = &problem->memories[part->memory_type];
    layout->arenas = POOL_NEW(pool, nnc_arena, layout->arena_count);
    if (!layout->arenas)
        return NNC_ERROR_NO_MEMORY;
    for (uint32_t i = 0; i < layout->arena_count; i++)
        layout->arenas[i] = (nnc_arena){part->memory_type, part->flags};
    for (uint32_t i = 0; i < part->count; i++) {
        const nnc_record *record = &part->units[i].record;
        nnc_arena *arena = &layout->arenas[layout->places[i].arena];
        arena->size = larger_of(arena->size, layout->places[i].offset + record->size);
        arena->alignment = larger_of(arena->alignment, record->alignment);
        for (int32_t axis = 0; axis < memory->size_kind; axis++)
            arena->extent[axis] = larger_of(arena->extent[axis], record->extent[axis]);
    }
    for (uint32_t i = 0; i < layout->arena_count; i++) {
        nnc_arena *arena = &layout->arenas[i];
        uint64_t extent[4] = {1, 1, 1, 1};
        memcpy(extent, arena->extent, (size_t)memory->size_kind * sizeof *extent);
        if ((memory->size_kind != NNC_SIZE_BYTES && !extent_bytes(memory, extent, &arena->size)) ||
            arena->size >= PLAN_SIZE_LIMIT - layout->bytes)
            return error_set(NNC_ERROR_PLUGIN, "the size of its arenas overflows");
        layout->bytes += arena->size;
    }
    return NNC_OK;
}

nnc_status layout_objects(const plan_part *part, const reduction *reduced, const uint32_t *objects,
                          part_layout *layout) {
    const uint32_t count = reduced->request.record_count;
    uint32_t *arenas = POOL_NEW(reduced->request.pool, uint32_t, count);
    if (!arenas)
        return NNC_ERROR_NO_MEMORY;
    for (uint32_t i = 0; i < count; i++) {
        if (objects[i] >= count)
            return error_set(NNC_ERROR_PLUGIN, "buffer %s has no object",
                             problem_buffer_name(reduced->problem, reduced->units[i].buffer).text);
        arenas[objects[i]] = 1;
    }
    for (uint32_t object = 0; object < count; object++)
        if (arenas[object])
            arenas[object] = layout->arena_count++;
    for (uint32_t i = 0; i < part->count; i++) {
        const plan_share *share = &reduced->shares[i];
        layout->places[i] = (nnc_placement){arenas[objects[share->unit]], share->offset};
    }
    return measure(reduced->problem, part, reduced->request.pool, layout);
}

void layout_join(const plan_part *part, const part_layout *layout) {
    nnc_arena *objects = layout->arenas;
    for (uint32_t i = 1; i < layout->arena_count; i++)
        objects[i].base =
            round_up_to(objects[i - 1].base + objects[i - 1].size, objects[i].alignment);
    for (nnc_placement *place = layout->places; place < layout->places + part->count; place++)
        *place = (nnc_placement){0, objects[place->arena].base + place->offset};
}

nnc_status layout_offsets(const plan_part *part, const reduction *reduced, const uint64_t *offsets,
                          const part_layout *layout) {
    for (uint32_t i = 0; i < part->count; i++) {
        const plan_share *share = &reduced->shares[i];
        if (offsets[share->unit] >= PLAN_SIZE_LIMIT)
            return error_set(NNC_ERROR_PLUGIN, "buffer %s has no offset",
                             problem_buffer_name(reduced->problem, part->units[i].buffer).text);
        layout->places[i].offset = offsets[share->unit] + share->offset;
    }
    return NNC_OK;
}

/* Walks up the offsets, and starts a new arena wherever a group would cross the limit. */
static void split(const plan_problem *problem, const plan_part *part, part_layout *layout) {
    const uint64_t limit = problem->memories[part->memory_type].largest_allocation;
    nnc_keyed *heads = problem->scratch;
    size_t count = 0;
    uint64_t alignment = 1;
    for (uint32_t head = 0; head < part->count; head += group_length(part, head)) {
        heads[count++] = (nnc_keyed){layout->places[head].offset, head};
        alignment = larger_of(alignment, part->units[head].record.alignment);
    }
    nnc_sort(heads, heads + count, count);
    uint64_t start = 0;
    layout->arena_count = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t head = heads[i].index;
        const uint32_t end = head + group_length(part, head);
        uint64_t top = heads[i].key;
        for (uint32_t member = head; member < end; member++)
            top += part->units[member].record.size;
        if (i == 0 || top - start > limit || start % part->units[head].record.alignment) {
            start = heads[i].key & ~(alignment - 1);
            if (top - start > limit)
                start = heads[i].key;
            layout->arena_count++;
        }
        for (uint32_t member = head; member < end; member++)
            layout->places[member] =
                (nnc_placement){layout->arena_count - 1, layout->places[member].offset - start};
    }
}

nnc_status layout_split(const plan_problem *problem, const plan_part *part, nnc_pool *pool,
                        part_layout *layout) {
    layout->arena_count = 1;
    if (problem->memories[part->memory_type].largest_allocation < UINT64_MAX)
        split(problem, part, layout);
    return measure(problem, part, pool, layout);
}
