/* Assigns tasks to lanes. With streams, a task follows a predecessor that is the last on its lane,
 * and otherwise starts a branch on the lane that has been idle longest. Fences order the rest. */
#include "compile/schedule/schedule.h"

/* Past this many earlier accesses to a buffer, a task simply follows every lane. */
enum { LONGEST_SEARCH = 256 };

/* A task's use of a range of a root. Tasks are counted from one here, so that zero is none. */
typedef struct access {
    uint32_t task;
    uint64_t start;
    uint64_t end;
    const struct access *earlier;
} access;

typedef struct assignment {
    schedule *schedule;
    const access **reads;  /* by root, newest first */
    const access **writes; /* likewise */
    uint32_t *tails;       /* the last task of each lane */
    uint32_t *needs;       /* the last task of each lane that the present one must follow */
    uint32_t *followed;    /* the same for all tasks so far, for each pair of lanes */
} assignment;

/* A device's lanes lie side by side. The first serves the host's stream. */
static uint32_t first_lane(const schedule *s, const target *device) {
    uint32_t index = 0;
    while (index < s->lanes.count && s->lanes.items[index].device != device)
        index++;
    return index;
}

static nnc_status add_lanes(schedule *s, uint32_t streams) {
    NNC_TRY(LIST_PUSH(s->pool, &s->lanes, (lane){0}));
    uint32_t stream = 1;
    for (size_t t = 0; t < s->tasks.count; t++) {
        task *next = &s->tasks.items[t];
        next->lane = first_lane(s, next->device);
        if (next->lane < s->lanes.count)
            continue;
        NNC_TRY(LIST_PUSH(s->pool, &s->lanes, (lane){next->device, 0}));
        for (uint32_t k = 0; k < streams; k++)
            NNC_TRY(LIST_PUSH(s->pool, &s->lanes, (lane){next->device, stream++}));
    }
    return NNC_OK;
}

/* Notes the tasks that `mine` must follow, among those of a list of accesses. */
static void follow_overlaps(assignment *a, const access *earlier, const access *mine) {
    const schedule *s = a->schedule;
    for (int steps = 0; earlier; earlier = earlier->earlier, steps++) {
        if (steps == LONGEST_SEARCH) {
            memcpy(a->needs, a->tails, s->lanes.count * sizeof *a->needs);
            return;
        }
        if (earlier->task == mine->task || earlier->start >= mine->end ||
            mine->start >= earlier->end)
            continue;
        uint32_t *need = &a->needs[s->tasks.items[earlier->task - 1].lane];
        *need = earlier->task > *need ? earlier->task : *need;
    }
}

static nnc_status find_needs(assignment *a, uint32_t index) {
    const schedule *s = a->schedule;
    const nnc_task_spec *spec = &s->tasks.items[index].spec;
    memset(a->needs, 0, s->lanes.count * sizeof *a->needs);
    for (uint32_t u = 0; u < spec->use_count; u++) {
        const nnc_buffer root = schedule_root(s, spec->uses[u].buffer);
        const buffer *b = buffer_at(s, spec->uses[u].buffer);
        const bool writes = spec->uses[u].access & NNC_WRITE;
        if (!root)
            continue;
        access *mine = POOL_NEW(s->pool, access, 1);
        if (!mine)
            return NNC_ERROR_NO_MEMORY;
        const access **list = writes ? &a->writes[root] : &a->reads[root];
        /* An image may give no size. */
        *mine = (access){index + 1, b->offset, b->offset + (b->size ? b->size : 1), *list};
        follow_overlaps(a, a->writes[root], mine);
        if (writes)
            follow_overlaps(a, a->reads[root], mine);
        *list = mine;
    }
    return NNC_OK;
}

static uint32_t choose_lane(const assignment *a, uint32_t first, uint32_t streams) {
    uint32_t continued = 0;
    uint32_t idle = first;
    for (uint32_t k = first; k < first + streams; k++) {
        if (a->needs[k] && a->needs[k] == a->tails[k] &&
            (!continued || a->needs[k] > a->needs[continued]))
            continued = k;
        if (a->tails[k] < a->tails[idle])
            idle = k;
    }
    return continued ? continued : idle;
}

/* Adds the fences and dependencies that earlier tasks of the lane have not added already. */
static nnc_status order_after_needs(assignment *a, uint32_t index) {
    schedule *s = a->schedule;
    task *t = &s->tasks.items[index];
    uint32_t *followed = &a->followed[t->lane * s->lanes.count];
    for (uint32_t k = 0; k < s->lanes.count; k++) {
        if (k == t->lane || a->needs[k] <= followed[k])
            continue;
        followed[k] = a->needs[k];
        const uint32_t before = a->needs[k] - 1;
        /* Only a device's own lanes need fences. The host's work is done before more is enqueued,
         * and the host waits for a device's by mapping. */
        const bool fenced = t->device && s->lanes.items[k].device == t->device;
        if (fenced) {
            s->tasks.items[before].signals = true;
            NNC_TRY(LIST_PUSH(s->pool, &t->waits, before));
        }
        if ((fenced || k == 0) && s->lanes.items[k].stream != t->report.stream)
            NNC_TRY(LIST_PUSH(s->pool, &s->dependencies, (nnc_plan_dependency){before, index}));
    }
    return NNC_OK;
}

nnc_status schedule_assign_lanes(schedule *s, uint64_t streams) {
    const uint32_t count = streams < 2 ? 0 : (uint32_t)streams; /* besides each device's first */
    NNC_TRY(add_lanes(s, count));
    s->has_streams = count && s->lanes.count > 1;
    if (!s->has_streams)
        return NNC_OK;
    assignment a = {
        .schedule = s,
        .reads = POOL_NEW(s->pool, const access *, s->buffers.count),
        .writes = POOL_NEW(s->pool, const access *, s->buffers.count),
        .tails = POOL_NEW(s->pool, uint32_t, s->lanes.count),
        .needs = POOL_NEW(s->pool, uint32_t, s->lanes.count),
        .followed = POOL_NEW(s->pool, uint32_t, s->lanes.count * s->lanes.count),
    };
    if (!a.reads || !a.writes || !a.tails || !a.needs || !a.followed)
        return NNC_ERROR_NO_MEMORY;
    for (uint32_t index = 0; index < s->tasks.count; index++) {
        task *t = &s->tasks.items[index];
        NNC_TRY(find_needs(&a, index));
        if (t->device && t->kind != TASK_MAP && t->kind != TASK_UNMAP)
            t->lane = choose_lane(&a, t->lane + 1, count);
        t->report.stream = s->lanes.items[t->lane].stream;
        NNC_TRY(order_after_needs(&a, index));
        a.tails[t->lane] = index + 1;
    }
    return NNC_OK;
}
