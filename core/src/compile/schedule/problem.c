/* What the planner is asked. Sub-tensors and overwrites are settled, so it sees only roots. */
#include "compile/schedule/schedule.h"

static nnc_status list_users(schedule *s) {
    for (nnc_buffer id = 0; id < s->buffers.count; id++) {
        buffer *b = buffer_at(s, id);
        if (schedule_root(s, id) == id && b->use_count &&
            !(b->users = POOL_NEW(s->pool, uint32_t, b->use_count)))
            return NNC_ERROR_NO_MEMORY;
        b->use_count = 0;
    }
    for (uint32_t index = 0; index < s->tasks.count; index++) {
        task *t = &s->tasks.items[index];
        t->report.struct_size = sizeof t->report;
        t->report.index = index;
        for (uint32_t u = 0; u < t->spec.use_count; u++) {
            buffer *root = buffer_at(s, schedule_root(s, t->spec.uses[u].buffer));
            root->users[root->use_count++] = index;
        }
    }
    return NNC_OK;
}

static nnc_plan_memory describe_space(const space *where) {
    if (!where->device)
        return (nnc_plan_memory){.name = "host", .alignment = NNC_HOST_ALIGNMENT};
    const nnc_memory_type *type = space_memory(where);
    return (nnc_plan_memory){.name = type->name,
                             .size_kind = type->size_kind,
                             .alignment = type->alignment,
                             .largest_allocation = type->largest_allocation,
                             .texel_size = type->texel_size};
}

static nnc_plan_buffer describe_buffer(const schedule *s, const buffer *b) {
    nnc_plan_buffer result = {
        .name = b->name,
        /* A device's task needs a handle even for no bytes. */
        .size = b->size || !b->space ? b->size : 1,
        .first = b->first,
        .last = b->last,
        .memory_type = b->space,
        .flags = (b->flags & NNC_BUFFER_WORKSPACE ? NNC_PLAN_WORKSPACE : 0) |
                 (b->flags & NNC_BUFFER_ZEROED ? NNC_PLAN_ZEROED : 0) |
                 (b->unshared ? NNC_PLAN_FRESH | NNC_PLAN_KEEP : 0),
    };
    const space *where = &s->spaces.items[b->space];
    for (int32_t axis = 0; !space_is_of_bytes(where) && axis < 3; axis++)
        result.extent[axis] = axis < space_memory(where)->size_kind ? b->extent[axis] : 0;
    if (s->has_streams) {
        result.uses = b->users;
        result.use_count = b->use_count;
    }
    return result;
}

/* Each space has allocations of its own, which no two lanes may use at once. So buffers share one
 * only with others of the same single lane. `lane_spaces` is by the space that a buffer starts in,
 * then by lane. */
static nnc_status keep_from_other_lanes(schedule *s, buffer *b, uint32_t *lane_spaces) {
    const uint32_t first_lane = s->tasks.items[b->users[0]].lane;
    bool crosses = b->mapped;
    for (uint32_t u = 1; u < b->use_count; u++)
        crosses |= s->tasks.items[b->users[u]].lane != first_lane;
    uint32_t alone = 0;
    uint32_t *chosen = crosses ? &alone : &lane_spaces[b->space * s->lanes.count + first_lane];
    if (!*chosen) {
        const space alike = s->spaces.items[b->space];
        *chosen = (uint32_t)s->spaces.count;
        NNC_TRY(LIST_PUSH(s->pool, &s->spaces, alike));
    }
    b->space = *chosen;
    return NNC_OK;
}

nnc_status schedule_state_problem(schedule *s) {
    NNC_TRY(list_users(s));
    uint32_t *lane_spaces = POOL_NEW(s->pool, uint32_t, s->spaces.count * s->lanes.count);
    if (!lane_spaces)
        return NNC_ERROR_NO_MEMORY;
    LIST(nnc_plan_buffer) buffers = {0};
    for (nnc_buffer id = 1; id < s->buffers.count; id++) {
        buffer *b = buffer_at(s, id);
        if (b->role != BUFFER_PLANNED || !b->use_count)
            continue;
        if (s->has_streams && b->space && space_is_of_bytes(&s->spaces.items[b->space]))
            NNC_TRY(keep_from_other_lanes(s, b, lane_spaces));
        b->plan_index = (uint32_t)buffers.count;
        NNC_TRY(LIST_PUSH(s->pool, &buffers, describe_buffer(s, b)));
    }
    nnc_plan_memory *memories = POOL_NEW(s->pool, nnc_plan_memory, s->spaces.count);
    uint32_t *streams = POOL_NEW(s->pool, uint32_t, s->tasks.count);
    if (!memories || !streams)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < s->spaces.count; i++)
        memories[i] = describe_space(&s->spaces.items[i]);
    for (size_t t = 0; t < s->tasks.count; t++)
        streams[t] = s->tasks.items[t].report.stream;
    s->problem = (nnc_plan_problem){
        .struct_size = sizeof s->problem,
        .buffer_stride = sizeof *buffers.items,
        .buffer_count = (uint32_t)buffers.count,
        .buffers = buffers.items,
        .memory_stride = sizeof *memories,
        .memory_count = (uint32_t)s->spaces.count,
        .memories = memories,
        .task_count = (uint32_t)s->tasks.count,
        .task_streams = s->has_streams ? streams : NULL,
        .dependency_count = s->dependencies.count,
        .dependencies = s->dependencies.items,
    };
    return NNC_OK;
}
