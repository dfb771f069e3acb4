/* Merges groups, and drops streams and alignments, for planners that do not know them. */
#include "plan/reduce.h"

#include "plan/bounds.h"
#include "plan/streams.h"

static int32_t record_precedes(const nnc_plan_request *request, uint32_t a, uint32_t b) {
    const reduction *reduced = (const reduction *)request;
    return unit_precedes(reduced->problem, &reduced->units[a], &reduced->units[b]);
}

/* Lets `whole`, a copy of a group's head, stand for the group. */
static nnc_status merge_group(reduction *reduced, plan_unit *whole, const plan_unit *members,
                              uint32_t count, plan_share *shares) {
    const size_t width = reduced->problem->stream_count;
    if (whole->cleared) {
        nnc_pool *pool = reduced->request.pool;
        whole->cleared = pool_copy(pool, whole->cleared, width, sizeof(uint32_t));
        whole->latest_use = pool_copy(pool, whole->latest_use, width, sizeof(uint32_t));
        if (!whole->cleared || !whole->latest_use)
            return NNC_ERROR_NO_MEMORY;
    }
    for (uint32_t i = 1; i < count; i++) {
        const nnc_record *member = &members[i].record;
        if (width > 1 || member->first != whole->record.first || member->last != whole->record.last)
            reduced->lossless = false;
        shares[i] = (plan_share){shares[0].unit, whole->record.size};
        whole->record.size += member->size;
        unit_cover(reduced->problem, whole, &members[i]);
    }
    return NNC_OK;
}

static void ignore_streams(reduction *reduced) {
    reduced->request.stream_count = 1;
    for (uint32_t i = 0; i < reduced->request.record_count; i++) {
        nnc_record *record = &reduced->units[i].record;
        if (record->last < record->horizon)
            reduced->lossless = false;
        record->last = record->horizon;
        record->stream = 0;
        record->flags &= ~(uint32_t)NNC_RECORD_CROSSES_STREAMS;
    }
}

/* Members of a group keep their distances, so the last of them takes up the rounding. */
static void equalize_alignments(reduction *reduced) {
    const uint32_t count = reduced->request.record_count;
    uint64_t alignment = 1;
    for (uint32_t i = 0; i < count; i++)
        alignment = larger_of(alignment, reduced->units[i].record.alignment);
    uint64_t start = 0;
    for (uint32_t i = 0; i < count; i++) {
        nnc_record *record = &reduced->units[i].record;
        if (!(record->flags & NNC_RECORD_ADJOINS)) {
            reduced->lossless = reduced->lossless && record->alignment == alignment;
            record->alignment = alignment;
            start = 0;
        }
        if (i + 1 == count || !(reduced->units[i + 1].record.flags & NNC_RECORD_ADJOINS))
            record->size = round_up_to(start + record->size, alignment) - start;
        start += record->size;
    }
}

nnc_status reduce_part(const plan_problem *problem, const plan_part *part, uint32_t understands,
                       bool objects, nnc_pool *pool, reduction *reduced) {
    *reduced = (reduction){.problem = problem, .lossless = true};
    reduced->units = POOL_NEW(pool, plan_unit, part->count);
    reduced->shares = POOL_NEW(pool, plan_share, part->count);
    if (!reduced->units || !reduced->shares)
        return NNC_ERROR_NO_MEMORY;
    nnc_plan_request *request = &reduced->request;
    *request = (nnc_plan_request){.struct_size = sizeof *request,
                                  .record_stride = sizeof(plan_unit),
                                  .records = &reduced->units->record,
                                  .size_kind = problem->memories[part->memory_type].size_kind,
                                  .stream_count = problem->stream_count,
                                  .pool = pool,
                                  .precedes = record_precedes};
    const bool merge = objects || !(understands & NNC_UNDERSTANDS_GROUPS);
    for (uint32_t head = 0, length = 0; head < part->count; head += length) {
        plan_unit *unit = &reduced->units[request->record_count];
        *unit = part->units[head];
        reduced->shares[head].unit = request->record_count++;
        length = merge ? group_length(part, head) : 1;
        if (length > 1)
            NNC_TRY(merge_group(reduced, unit, &part->units[head], length, &reduced->shares[head]));
    }
    if (!(understands & NNC_UNDERSTANDS_STREAMS))
        ignore_streams(reduced);
    if (!(understands & NNC_UNDERSTANDS_ALIGNMENTS))
        equalize_alignments(reduced);
    if (objects)
        return bound_objects(request, problem->scratch, &request->lower_bound);
    request->lower_bound = bound_offsets(request, problem->scratch);
    return NNC_OK;
}
