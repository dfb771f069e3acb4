/* Assigns tasks to lanes. With streams, a task follows a predecessor that is the last on its lane,
 * and otherwise starts a branch on the lane that has been idle longest. Fences order the rest.
 * OpenCL lets no queue touch a memory object while another writes any part of it, so tasks are
 * ordered by whole roots, even where they use different sub-tensors. */
#include "compile/schedule/schedule.h"

/* A task that reads a root. Tasks are counted from one here, so that zero is none. */
typedef struct reading {
    uint32_t task;
    const struct reading *earlier;
} reading;

typedef struct assignment {
    schedule *schedule;
    uint32_t *writers;        /* by root: the last task that wrote it */
    const reading **readings; /* by root: the tasks that have read it since */
    uint32_t *tails;          /* the last task of each lane */
    uint32_t *needs;          /* the last task of each lane that the present one must follow */
    uint32_t *followed;       /* the same for all tasks so far, for each pair of lanes */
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

static void follow(assignment *a, uint32_t earlier, uint32_t present) {
    if (!earlier || earlier == present)
        return;
    uint32_t *need = &a->needs[a->schedule->tasks.items[earlier - 1].lane];
    *need = earlier > *need ? earlier : *need;
}

static nnc_status find_needs(assignment *a, uint32_t index) {
    const schedule *s = a->schedule;
    const nnc_task_spec *spec = &s->tasks.items[index].spec;
    const uint32_t present = index + 1;
    memset(a->needs, 0, s->lanes.count * sizeof *a->needs);
    for (uint32_t u = 0; u < spec->use_count; u++) {
        const nnc_buffer root = schedule_root(s, spec->uses[u].buffer);
        if (!root)
            continue;
        follow(a, a->writers[root], present);
        if (spec->uses[u].access & NNC_WRITE) {
            for (; a->readings[root]; a->readings[root] = a->readings[root]->earlier)
                follow(a, a->readings[root]->task, present);
            a->writers[root] = present;
            continue;
        }
        const reading mine = {present, a->readings[root]};
        a->readings[root] = pool_copy(s->pool, &mine, 1, sizeof mine);
        if (!a->readings[root])
            return NNC_ERROR_NO_MEMORY;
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
        .writers = POOL_NEW(s->pool, uint32_t, s->buffers.count),
        .readings = POOL_NEW(s->pool, const reading *, s->buffers.count),
        .tails = POOL_NEW(s->pool, uint32_t, s->lanes.count),
        .needs = POOL_NEW(s->pool, uint32_t, s->lanes.count),
        .followed = POOL_NEW(s->pool, uint32_t, s->lanes.count * s->lanes.count),
    };
    if (!a.writers || !a.readings || !a.tails || !a.needs || !a.followed)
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
