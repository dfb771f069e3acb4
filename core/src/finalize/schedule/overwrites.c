/* Buffers that overwrite one another become one, as large as the largest for the life of all. That
 * costs nothing between equal sizes. Between others it can raise the peak elsewhere, so it is done
 * only at tasks that would pass a cap without it, and the cap is found by bisection. */
#include "finalize/schedule/schedule.h"

enum { BISECTIONS = 12 };

/* A root that dies in the task in which another is born, and may leave it its bytes. */
typedef struct handover {
    nnc_buffer old;
    nnc_buffer heir;
    bool taken;
} handover;

/* A root and those that it has overwritten. */
typedef struct lineage {
    uint64_t size;
    uint32_t first;
    bool gives;
    bool takes;
} lineage;

/* Bytes, at one task. */
typedef struct moment {
    uint64_t born;
    uint64_t freed; /* after it */
    uint64_t live;
    uint64_t grown; /* from here on, as a lineage turns out larger; wraps around to shrink */
} moment;

typedef struct overwriter {
    schedule *schedule;
    LIST(handover) handovers; /* in the order of their tasks */
    lineage *lineages;
    moment *moments;
} overwriter;

/* Whether `id` is the whole of a root that can share its bytes. */
static bool can_share(const schedule *s, nnc_buffer id) {
    const buffer *root = buffer_at(s, schedule_root(s, id));
    return root->role == BUFFER_PLANNED && root->use_count && !root->pinned && !root->unshared &&
           !(root->flags & NNC_BUFFER_ZEROED) && space_is_of_bytes(&s->spaces.items[root->space]) &&
           buffer_at(s, id)->size == root->size;
}

static nnc_status consider(overwriter *o, uint32_t index, const nnc_use *use) {
    const schedule *s = o->schedule;
    const handover h = {schedule_root(s, use->may_overwrite), schedule_root(s, use->buffer)};
    const buffer *old = buffer_at(s, h.old);
    const buffer *heir = buffer_at(s, h.heir);
    if (!can_share(s, use->may_overwrite) || !can_share(s, use->buffer) ||
        old->space != heir->space || old->first == index || old->last != index ||
        heir->first != index || o->lineages[h.old].gives || o->lineages[h.heir].takes ||
        (s->has_streams && old->crosses_lanes))
        return NNC_OK;
    /* The task's promise does not cover the same bytes under another name. */
    const nnc_task_spec *spec = &s->tasks.items[index].spec;
    for (uint32_t u = 0; u < spec->use_count; u++) {
        const nnc_buffer id = spec->uses[u].buffer;
        const nnc_buffer root = schedule_root(s, id);
        if ((root == h.old && id != use->may_overwrite) || (root == h.heir && id != use->buffer))
            return NNC_OK;
    }
    o->lineages[h.old].gives = o->lineages[h.heir].takes = true;
    return LIST_PUSH(s->pool, &o->handovers, h);
}

static void reset(overwriter *o) {
    const schedule *s = o->schedule;
    memset(o->moments, 0, s->tasks.count * sizeof *o->moments);
    for (nnc_buffer id = 1; id < s->buffers.count; id++) {
        const buffer *b = buffer_at(s, id);
        if (b->role != BUFFER_PLANNED || !b->use_count)
            continue;
        o->lineages[id] = (lineage){b->size, b->first};
        o->moments[b->first].born += b->size;
        o->moments[b->last].freed += b->size;
    }
}

/* Returns the bytes that it saves in its task. */
static uint64_t hand_over(overwriter *o, const handover *h) {
    const buffer *heir = buffer_at(o->schedule, h->heir);
    const lineage old = o->lineages[h->old];
    const uint64_t size = old.size > heir->size ? old.size : heir->size;
    o->lineages[h->heir] = (lineage){size, old.first};
    o->moments[heir->first].freed -= old.size;
    o->moments[heir->last].freed += size - heir->size;
    o->moments[old.first].grown += size - old.size;
    o->moments[heir->first].grown -= size - old.size;
    return old.size + heir->size - size;
}

/* Decides each handover, and returns the peak that results. */
static uint64_t decide(overwriter *o, uint64_t cap) {
    const schedule *s = o->schedule;
    reset(o);
    uint64_t live = 0;
    size_t next = 0;
    for (uint32_t t = 0; t < s->tasks.count; t++) {
        live += o->moments[t].born;
        for (; next < o->handovers.count && buffer_at(s, o->handovers.items[next].old)->last == t;
             next++) {
            handover *h = &o->handovers.items[next];
            h->taken = live > cap || o->lineages[h->old].size == o->lineages[h->heir].size;
            live -= h->taken ? hand_over(o, h) : 0;
        }
        o->moments[t].live = live;
        live -= o->moments[t].freed;
    }
    uint64_t peak = 0;
    uint64_t grown = 0;
    for (uint32_t t = 0; t < s->tasks.count; t++) {
        grown += o->moments[t].grown;
        peak = o->moments[t].live + grown > peak ? o->moments[t].live + grown : peak;
    }
    return peak;
}

static uint64_t find_best_cap(overwriter *o) {
    uint64_t best_cap = 0;
    uint64_t best_peak = decide(o, 0);
    uint64_t low = 0;
    uint64_t high = best_peak;
    for (int round = 0; round < BISECTIONS; round++) {
        const uint64_t cap = round ? low + (high - low) / 2 : high;
        const uint64_t peak = decide(o, cap);
        if (peak < best_peak) {
            best_peak = peak;
            best_cap = cap;
        }
        if (peak <= cap)
            high = peak;
        else
            low = cap;
    }
    return best_cap;
}

nnc_status schedule_overwrite_inputs(schedule *s) {
    overwriter o = {.schedule = s,
                    .lineages = POOL_NEW(s->pool, lineage, s->buffers.count),
                    .moments = POOL_NEW(s->pool, moment, s->tasks.count)};
    if (!o.lineages || !o.moments)
        return NNC_ERROR_NO_MEMORY;
    for (uint32_t index = 0; s->reuse && index < s->tasks.count; index++)
        for (uint32_t u = 0; u < s->tasks.items[index].spec.use_count; u++)
            if (s->tasks.items[index].spec.uses[u].may_overwrite)
                NNC_TRY(consider(&o, index, &s->tasks.items[index].spec.uses[u]));
    if (o.handovers.count)
        decide(&o, find_best_cap(&o));
    for (size_t i = 0; i < o.handovers.count; i++) {
        if (!o.handovers.items[i].taken)
            continue;
        buffer *heir = buffer_at(s, o.handovers.items[i].heir);
        heir->parent = schedule_root(s, o.handovers.items[i].old);
        buffer *root = buffer_at(s, heir->parent);
        root->size = heir->size > root->size ? heir->size : root->size;
        root->last = heir->last;
        root->use_count += heir->use_count;
        root->mapped |= heir->mapped;
        root->flags &= heir->flags;
    }
    return NNC_OK;
}
