/* From buffers to units and parts. */
#include "plan/problem.h"

#include "base/error.h"
#include "base/sized.h"
#include "plan/streams.h"

#include <inttypes.h>

/* Grows each outermost parent over its aliases. */
static nnc_status absorb_aliases(plan_problem *problem) {
    for (uint32_t i = 0; i < problem->given.buffer_count; i++) {
        const nnc_plan_buffer *alias = &problem->buffers[i];
        if (!alias->alias || !alias->size)
            continue;
        nnc_plan_buffer *root = &problem->buffers[alias->alias - 1];
        const nnc_plan_memory *memory = &problem->memories[root->memory_type];
        root->size = larger_of(root->size, alias->alias_offset + alias->size);
        root->flags |= alias->flags & ~(uint32_t)NNC_PLAN_WORKSPACE;
        if (alias->alias_offset % alias->alignment == 0)
            root->alignment = larger_of(root->alignment, alias->alignment);
        else if (alias->alignment > memory->alignment)
            return error_set(NNC_ERROR_ARGUMENT, "buffer %s: its offset breaks its alignment",
                             problem_buffer_name(problem, i).text);
        for (int axis = 0; axis < 4; axis++)
            root->extent[axis] = larger_of(root->extent[axis], alias->extent[axis]);
        if (root->size >= PLAN_SIZE_LIMIT || (memory->size_kind != NNC_SIZE_BYTES &&
                                              !extent_bytes(memory, root->extent, &root->size)))
            return error_set(NNC_ERROR_LIMIT, "buffer %s: its parent's size overflows",
                             problem_buffer_name(problem, i).text);
    }
    return NNC_OK;
}

/* A group lies in one arena, so what is zeroed or bound of one member is so of all. */
static nnc_status unify_groups(plan_problem *problem, const uint32_t *by_group) {
    for (uint32_t head = 0, end = 0; head < problem->unit_count; head = end) {
        const nnc_plan_buffer *leader = &problem->buffers[by_group[head]];
        uint32_t flags = leader->flags & UNSHARED_FLAGS;
        for (end = head + 1; leader->group && end < problem->unit_count; end++) {
            const nnc_plan_buffer *member = &problem->buffers[by_group[end]];
            if (member->group != leader->group)
                break;
            if (member->memory_type != leader->memory_type || member->profile != leader->profile)
                return error_set(NNC_ERROR_ARGUMENT,
                                 "buffers %s and %s: one group, but two memory types or profiles",
                                 problem_buffer_name(problem, by_group[head]).text,
                                 problem_buffer_name(problem, by_group[end]).text);
            flags |= member->flags & UNSHARED_FLAGS;
        }
        for (uint32_t i = head; i < end; i++)
            problem->buffers[by_group[i]].flags |= flags;
    }
    return NNC_OK;
}

/* Equal for the buffers of one part, and ascending in the order of the arenas. */
static uint64_t part_key(const nnc_plan_buffer *buffer) {
    return (uint64_t)buffer->memory_type << 32 | (buffer->flags & UNSHARED_FLAGS) |
           (buffer->profile != 0);
}

static nnc_status make_units(plan_problem *problem) {
    const nnc_plan_buffer *buffers = problem->buffers;
    uint32_t *order = POOL_NEW(problem->pool, uint32_t, problem->given.buffer_count);
    if (!order)
        return NNC_ERROR_NO_MEMORY;
    uint32_t count = 0;
    for (uint32_t i = 0; i < problem->given.buffer_count; i++)
        if (!buffers[i].alias && buffers[i].size)
            order[count++] = i;
    problem->unit_count = count;
    NNC_SORT_BY(order, count, problem->scratch, i,
                buffers[i].group ? (uint64_t)buffers[i].group << 32 | buffers[i].group_position
                                 : 0);
    NNC_TRY(unify_groups(problem, order));
    NNC_SORT_BY(order, count, problem->scratch, i, buffers[i].profile);
    NNC_SORT_BY(order, count, problem->scratch, i, part_key(&buffers[i]));

    problem->units = POOL_NEW(problem->pool, plan_unit, count);
    if (!problem->units)
        return NNC_ERROR_NO_MEMORY;
    for (uint32_t i = 0; i < count; i++) {
        const nnc_plan_buffer *buffer = &buffers[order[i]];
        const nnc_plan_buffer *previous = i ? &buffers[order[i - 1]] : NULL;
        plan_unit *unit = &problem->units[i];
        *unit = (plan_unit){.buffer = order[i], .profile = buffer->profile};
        unit->record = (nnc_record){.size = buffer->size,
                                    .alignment = buffer->alignment,
                                    .first = buffer->first,
                                    .last = buffer->last,
                                    .flags = buffer->flags};
        memcpy(unit->record.extent, buffer->extent, sizeof buffer->extent);
        if (previous && buffer->group && buffer->group == previous->group)
            unit->record.flags |= NNC_RECORD_ADJOINS;
        if (!previous || part_key(previous) != part_key(buffer)) {
            const plan_part part = {unit, 0, buffer->memory_type, buffer->flags & UNSHARED_FLAGS};
            NNC_TRY(LIST_PUSH(problem->pool, &problem->parts, part));
        }
        problem->parts.items[problem->parts.count - 1].count++;
    }
    return NNC_OK;
}

/* Tells each buffer its unit, and each unit the lifetimes of its aliases. */
static void assign_shares(plan_problem *problem) {
    for (uint32_t i = 0; i < problem->given.buffer_count; i++)
        problem->shares[i].unit = NO_UNIT;
    for (uint32_t i = 0; i < problem->unit_count; i++)
        problem->shares[problem->units[i].buffer].unit = i;
    for (uint32_t i = 0; i < problem->given.buffer_count; i++) {
        const nnc_plan_buffer *alias = &problem->buffers[i];
        if (!alias->alias || !alias->size)
            continue;
        const uint32_t unit = problem->shares[alias->alias - 1].unit;
        nnc_record *record = &problem->units[unit].record;
        problem->shares[i] = (plan_share){unit, alias->alias_offset};
        record->first = (uint32_t)smaller_of(record->first, alias->first);
        record->last = (uint32_t)larger_of(record->last, alias->last);
    }
}

/* Pads a lone unit, or the members of a group so that each ends where the next may start. Adds to
 * `total`, which stays below the limit. */
static nnc_status pad_group(plan_problem *problem, plan_unit *members, uint32_t count,
                            uint64_t *total) {
    const nnc_plan_buffer *leader = &problem->buffers[members->buffer];
    const nnc_plan_memory *memory = &problem->memories[leader->memory_type];
    const uint64_t guard = leader->group ? memory->guard : 0;
    uint64_t alignment = 1;
    for (uint32_t i = 0; i < count; i++)
        alignment = larger_of(alignment, members[i].record.alignment);
    members->lead = round_up_to(guard, members->record.alignment);
    uint64_t start = 0;
    for (uint32_t i = 0; i < count; i++) {
        nnc_record *record = &members[i].record;
        const bool is_tail = i + 1 == count;
        uint64_t end = start + members[i].lead + record->size + memory->padding;
        if (end < PLAN_SIZE_LIMIT)
            end = is_tail ? round_up_to(end + guard, alignment)
                          : round_up_to(end, members[i + 1].record.alignment);
        if (end >= PLAN_SIZE_LIMIT - *total)
            return error_set(NNC_ERROR_LIMIT, "buffer %s: the sum of the sizes overflows",
                             problem_buffer_name(problem, members[i].buffer).text);
        record->size = end - start;
        record->alignment = i == 0 ? alignment : 1;
        start = end;
    }
    *total += start;
    if (start > memory->largest_allocation)
        return error_set(NNC_ERROR_NO_FIT,
                         "buffer %s%s needs %" PRIu64 " bytes, but the largest allocation of its "
                         "memory type is %" PRIu64,
                         problem_buffer_name(problem, members->buffer).text,
                         count > 1 ? " with its group" : "", start, memory->largest_allocation);
    return NNC_OK;
}

static nnc_status pad_part(plan_problem *problem, const plan_part *part, uint64_t *total) {
    uint64_t alignment = 1;
    for (uint32_t head = 0, length = 0; head < part->count; head += length) {
        length = group_length(part, head);
        NNC_TRY(pad_group(problem, &part->units[head], length, total));
        alignment = larger_of(alignment, part->units[head].record.alignment);
    }
    /* Room to round each size up once more, and to leave a gap before it. */
    uint64_t spare = 0;
    if (__builtin_mul_overflow(2 * alignment, part->count, &spare) ||
        spare >= PLAN_SIZE_LIMIT - *total)
        return error_set(NNC_ERROR_LIMIT, "the sum of the aligned sizes overflows");
    *total += spare;
    return NNC_OK;
}

/* Folds the reuse flags into the lifetimes, and moves each profile past the one before. */
static nnc_status stretch_lifetimes(const plan_problem *problem, const plan_part *part) {
    uint64_t shift = 0;
    uint64_t next_shift = 0;
    for (uint32_t i = 0; i < part->count; i++) {
        nnc_record *record = &part->units[i].record;
        if (record->flags & UNSHARED_FLAGS)
            record->flags |= NNC_PLAN_FRESH | NNC_PLAN_KEEP;
        if (record->flags & NNC_PLAN_FRESH)
            record->first = 0;
        if (record->flags & NNC_PLAN_KEEP)
            record->last = problem->last_task;
        record->horizon = (uint32_t)larger_of(record->horizon, record->last);
        if (i > 0 && part->units[i].profile != part->units[i - 1].profile)
            shift = next_shift;
        next_shift = larger_of(next_shift, shift + record->horizon + 1);
        if (next_shift > UINT32_MAX)
            return error_set(NNC_ERROR_LIMIT, "the profiles have too many tasks between them");
        record->first += (uint32_t)shift;
        record->last += (uint32_t)shift;
        record->horizon += (uint32_t)shift;
    }
    return NNC_OK;
}

nnc_status problem_prepare(const nnc_plan_problem *given, nnc_pool *pool, plan_problem *problem) {
    *problem = (plan_problem){.pool = pool, .stream_count = 1};
    if (!given || !NNC_HAS_FIELD(given, nnc_plan_problem, buffers))
        return error_set(NNC_ERROR_ARGUMENT, "the problem is missing, or lacks its struct_size");
    copy_sized(&problem->given, sizeof problem->given, given);
    NNC_TRY(problem_check(problem));
    problem->scratch = POOL_NEW(pool, nnc_keyed, 4 * (size_t)given->buffer_count);
    problem->shares = POOL_NEW(pool, plan_share, given->buffer_count);
    if (!problem->scratch || !problem->shares)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(absorb_aliases(problem));
    NNC_TRY(make_units(problem));
    assign_shares(problem);
    NNC_TRY(streams_order_units(problem));
    uint64_t total = 0;
    for (size_t i = 0; i < problem->parts.count; i++) {
        NNC_TRY(pad_part(problem, &problem->parts.items[i], &total));
        NNC_TRY(stretch_lifetimes(problem, &problem->parts.items[i]));
    }
    return NNC_OK;
}
