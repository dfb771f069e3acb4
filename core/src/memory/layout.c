#include "memory/layout.h"

#include "support/error.h"

#include <inttypes.h>

static nnc_arena empty_arena(const plan_part *part) {
    return (nnc_arena){.memory_type = part->memory_type, .flags = part->flags, .alignment = 1};
}

static nnc_status reserve(const plan_part *part, const reduction *reduced, size_t arena_count,
                          part_layout *layout) {
    *layout = (part_layout){.arenas = POOL_NEW(reduced->request.pool, nnc_arena, arena_count),
                            .places = POOL_NEW(reduced->request.pool, nnc_placement, part->count)};
    return layout->arenas && layout->places ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

/* Grows each arena over the units in it. */
static nnc_status measure(const plan_problem *problem, const plan_part *part, part_layout *layout) {
    const nnc_plan_memory *memory = &problem->memories[part->memory_type];
    for (uint32_t i = 0; i < layout->arena_count; i++)
        layout->arenas[i] = empty_arena(part);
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
    uint32_t arena_count = 0;
    for (uint32_t object = 0; object < count; object++)
        if (arenas[object])
            arenas[object] = arena_count++;
    NNC_TRY(reserve(part, reduced, arena_count, layout));
    layout->arena_count = arena_count;
    for (uint32_t i = 0; i < part->count; i++) {
        const plan_share *share = &reduced->shares[i];
        layout->places[i] = (nnc_placement){arenas[objects[share->unit]], share->offset};
    }
    return measure(reduced->problem, part, layout);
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

nnc_status layout_offsets(const plan_part *part, const reduction *reduced, const uint64_t *offsets,
                          part_layout *layout) {
    const plan_problem *problem = reduced->problem;
    const bool limited = problem->memories[part->memory_type].largest_allocation < UINT64_MAX;
    NNC_TRY(reserve(part, reduced, limited ? part->count : 1, layout));
    layout->arena_count = 1;
    for (uint32_t i = 0; i < part->count; i++) {
        const plan_share *share = &reduced->shares[i];
        if (offsets[share->unit] >= PLAN_SIZE_LIMIT)
            return error_set(NNC_ERROR_PLUGIN, "buffer %s has no offset",
                             problem_buffer_name(problem, part->units[i].buffer).text);
        layout->places[i].offset = offsets[share->unit] + share->offset;
    }
    if (limited)
        split(problem, part, layout);
    return measure(problem, part, layout);
}

void layout_join(const plan_problem *problem, const plan_part *part, part_layout *layout) {
    const uint64_t limit = problem->memories[part->memory_type].largest_allocation;
    nnc_keyed *starts = problem->scratch;
    const uint32_t object_count = layout->arena_count;
    nnc_arena *arena = NULL;
    layout->arena_count = 0;
    for (uint32_t i = 0; i < object_count; i++) {
        const nnc_arena object = layout->arenas[i];
        uint64_t start = arena ? round_up_to(arena->size, object.alignment) : 0;
        if (!arena || start + object.size > limit) {
            arena = &layout->arenas[layout->arena_count++];
            *arena = empty_arena(part);
            start = 0;
        }
        layout->bytes += start - arena->size;
        arena->size = start + object.size;
        arena->alignment = larger_of(arena->alignment, object.alignment);
        starts[i] = (nnc_keyed){start, layout->arena_count - 1};
    }
    for (uint32_t i = 0; i < part->count; i++) {
        const nnc_keyed start = starts[layout->places[i].arena];
        layout->places[i] = (nnc_placement){start.index, start.key + layout->places[i].offset};
    }
}
