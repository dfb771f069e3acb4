/* Deals tasks to lanes. With streams, a task follows a predecessor that is the last on its lane,
 * and otherwise starts a branch on the lane that has been idle longest. Fences order the rest. */
#include "finalize/schedule/schedule.h"

enum { LONGEST_SEARCH = 256 };

/* Tasks are counted from one here, so that zero is none. */
typedef struct access {
    uint32_t task;
    uint64_t start;
    uint64_t end;
    const struct access *earlier;
} access;

typedef struct dealer {
    schedule *schedule;
    const access **reads;  /* by root, newest first */
    const access **writes; /* likewise */
    uint32_t *tails;       /* the last task of each lane */
    uint32_t *needs;       /* the last task of each lane that the present one must follow */
    uint32_t *followed;    /* the same for all tasks so far, for each pair of lanes */
} dealer;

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
        for (uint32_t k = 0; k <= streams; k++)
            NNC_TRY(LIST_PUSH(s->pool, &s->lanes, (lane){next->device, k ? stream++ : 0}));
    }
    return NNC_OK;
}

static void follow_overlaps(dealer *d, const access *earlier, const access *mine) {
    const schedule *s = d->schedule;
    for (int steps = 0; earlier; earlier = earlier->earlier, steps++) {
        if (steps == LONGEST_SEARCH) {
            memcpy(d->needs, d->tails, s->lanes.count * sizeof *d->needs);
            return;
        }
        if (earlier->task == mine->task || earlier->start >= mine->end ||
            mine->start >= earlier->end)
            continue;
        uint32_t *need = &d->needs[s->tasks.items[earlier->task - 1].lane];
        *need = earlier->task > *need ? earlier->task : *need;
    }
}

static nnc_status find_needs(dealer *d, uint32_t index) {
    const schedule *s = d->schedule;
    const nnc_task_spec *spec = &s->tasks.items[index].spec;
    memset(d->needs, 0, s->lanes.count * sizeof *d->needs);
    for (uint32_t u = 0; u < spec->use_count; u++) {
        const nnc_buffer root = schedule_root(s, spec->uses[u].buffer);
        const buffer *b = buffer_at(s, spec->uses[u].buffer);
        const bool writes = spec->uses[u].access & NNC_WRITE;
        if (!root)
            continue;
        access *mine = POOL_NEW(s->pool, access, 1);
        if (!mine)
            return NNC_ERROR_NO_MEMORY;
        const access **list = writes ? &d->writes[root] : &d->reads[root];
        /* An image may give no size. */
        *mine = (access){index + 1, b->offset, b->offset + (b->size ? b->size : 1), *list};
        follow_overlaps(d, d->writes[root], mine);
        if (writes)
            follow_overlaps(d, d->reads[root], mine);
        *list = mine;
    }
    return NNC_OK;
}

static uint32_t choose_lane(const dealer *d, uint32_t first, uint32_t streams) {
    uint32_t continued = 0;
    uint32_t idle = first;
    for (uint32_t k = first; k < first + streams; k++) {
        if (d->needs[k] && d->needs[k] == d->tails[k] &&
            (!continued || d->needs[k] > d->needs[continued]))
            continued = k;
        if (d->tails[k] < d->tails[idle])
            idle = k;
    }
    return continued ? continued : idle;
}

static nnc_status order_after_needs(dealer *d, uint32_t index) {
    schedule *s = d->schedule;
    task *t = &s->tasks.items[index];
    uint32_t *followed = &d->followed[t->lane * s->lanes.count];
    for (uint32_t k = 0; k < s->lanes.count; k++) {
        if (k == t->lane || d->needs[k] <= followed[k])
            continue;
        followed[k] = d->needs[k];
        const uint32_t before = d->needs[k] - 1;
        /* The host's work is done when the next is enqueued, and it follows a device's by mapping.
         */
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
    const uint32_t count = streams < 2 ? 0 : (uint32_t)streams;
    NNC_TRY(add_lanes(s, count));
    s->has_streams = count && s->lanes.count > 1;
    if (!s->has_streams)
        return NNC_OK;
    dealer d = {
        .schedule = s,
        .reads = POOL_NEW(s->pool, const access *, s->buffers.count),
        .writes = POOL_NEW(s->pool, const access *, s->buffers.count),
        .tails = POOL_NEW(s->pool, uint32_t, s->lanes.count),
        .needs = POOL_NEW(s->pool, uint32_t, s->lanes.count),
        .followed = POOL_NEW(s->pool, uint32_t, s->lanes.count * s->lanes.count),
    };
    if (!d.reads || !d.writes || !d.tails || !d.needs || !d.followed)
        return NNC_ERROR_NO_MEMORY;
    for (uint32_t index = 0; index < s->tasks.count; index++) {
        task *t = &s->tasks.items[index];
        NNC_TRY(find_needs(&d, index));
        if (t->device && t->kind != TASK_MAP && t->kind != TASK_UNMAP)
            t->lane = choose_lane(&d, t->lane + 1, count);
        t->report.stream = s->lanes.items[t->lane].stream;
        NNC_TRY(order_after_needs(&d, index));
        d.tails[t->lane] = index + 1;
    }
    return NNC_OK;
}
