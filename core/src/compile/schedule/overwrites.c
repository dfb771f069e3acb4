/* Buffers that overwrite one another become one, as large as the largest for the life of all. That
 * costs nothing between equal sizes. Between others it can raise the peak elsewhere, so it is done
 * only at tasks that would pass a cap without it, and the cap is found by bisection. */
#include "compile/schedule/schedule.h"

#include <nncore/util.h>

enum { BISECTIONS = 12 };

/* A root that dies in the task in which another is born, and may leave it its bytes. */
typedef struct handover {
    nnc_buffer input;
    nnc_buffer output;
    bool taken;
} handover;

/* An in-place alias set: a root and those that it has overwritten. */
typedef struct alias_set {
    uint64_t size;
    uint32_t first;
    bool gives;
    bool takes;
} alias_set;

/* Bytes, at one task. */
typedef struct moment {
    uint64_t born;
    uint64_t freed; /* after it */
    uint64_t live;
    uint64_t grown; /* from here on, as an alias set turns out larger; wraps around to shrink */
} moment;

typedef struct overwriter {
    schedule *schedule;
    LIST(handover) handovers; /* in the order of their tasks */
    alias_set *sets;
    moment *moments;
} overwriter;

/* Whether `id` is the whole of a root that can share its bytes. */
static bool can_share(const schedule *s, nnc_buffer id) {
    const buffer *root = buffer_at(s, schedule_root(s, id));
    return root->role == BUFFER_PLANNED && root->use_count && !root->pinned && !root->unshared &&
           !(root->flags & NNC_BUFFER_ZEROED) && space_is_of_bytes(&s->spaces.items[root->space]) &&
           buffer_at(s, id)->size == root->size;
}

/* A task's promise does not cover the same bytes under another name. */
static bool uses_other_names(const schedule *s, const nnc_task_spec *spec, const nnc_use *use) {
    for (uint32_t u = 0; u < spec->use_count; u++) {
        const nnc_buffer id = spec->uses[u].buffer;
        const nnc_buffer root = schedule_root(s, id);
        if ((root == schedule_root(s, use->may_overwrite) && id != use->may_overwrite) ||
            (root == schedule_root(s, use->buffer) && id != use->buffer))
            return true;
    }
    return false;
}

/* An input's bytes are the caller's, unless it turns out to be state. Even then a run that fails
 * must leave it usable, so only appending to a cache is done in place. */
static void note_append(schedule *s, uint32_t index, const nnc_use *use) {
    const nnc_task_spec *spec = &s->tasks.items[index].spec;
    const buffer *input = buffer_at(s, use->may_overwrite);
    buffer *output = buffer_at(s, use->buffer);
    if (input->role == BUFFER_INPUT && output->role == BUFFER_OUTPUT && s->lanes.count == 1 &&
        nnc_node_is(spec->node, "TensorScatter") && input->size == output->size &&
        input->last == index && output->first == index && !uses_other_names(s, spec, use))
        output->appends_to = use->may_overwrite;
}

static nnc_status consider(overwriter *o, uint32_t index, const nnc_use *use) {
    const schedule *s = o->schedule;
    note_append(o->schedule, index, use);
    const handover h = {schedule_root(s, use->may_overwrite), schedule_root(s, use->buffer)};
    const buffer *input = buffer_at(s, h.input);
    const buffer *output = buffer_at(s, h.output);
    if (!can_share(s, use->may_overwrite) || !can_share(s, use->buffer) ||
        input->space != output->space || input->first == index || input->last != index ||
        output->first != index || o->sets[h.input].gives || o->sets[h.output].takes ||
        (s->has_streams && input->crosses_lanes) ||
        uses_other_names(s, &s->tasks.items[index].spec, use))
        return NNC_OK;
    o->sets[h.input].gives = o->sets[h.output].takes = true;
    return LIST_PUSH(s->pool, &o->handovers, h);
}

static void reset(overwriter *o) {
    const schedule *s = o->schedule;
    memset(o->moments, 0, s->tasks.count * sizeof *o->moments);
    for (nnc_buffer id = 1; id < s->buffers.count; id++) {
        const buffer *b = buffer_at(s, id);
        if (b->role != BUFFER_PLANNED || !b->use_count)
            continue;
        o->sets[id] = (alias_set){b->size, b->first};
        o->moments[b->first].born += b->size;
        o->moments[b->last].freed += b->size;
    }
}

/* Returns the bytes that it saves in its task. */
static uint64_t hand_over(overwriter *o, const handover *h) {
    const buffer *output = buffer_at(o->schedule, h->output);
    const alias_set input = o->sets[h->input];
    const uint64_t size = input.size > output->size ? input.size : output->size;
    o->sets[h->output] = (alias_set){size, input.first};
    o->moments[output->first].freed -= input.size;
    o->moments[output->last].freed += size - output->size;
    o->moments[input.first].grown += size - input.size;
    o->moments[output->first].grown -= size - input.size;
    return input.size + output->size - size;
}

/* Decides each handover, and returns the peak that results. */
static uint64_t decide(overwriter *o, uint64_t cap) {
    const schedule *s = o->schedule;
    reset(o);
    uint64_t live = 0;
    size_t next = 0;
    for (uint32_t t = 0; t < s->tasks.count; t++) {
        live += o->moments[t].born;
        for (; next < o->handovers.count && buffer_at(s, o->handovers.items[next].input)->last == t;
             next++) {
            handover *h = &o->handovers.items[next];
            h->taken = live > cap || o->sets[h->input].size == o->sets[h->output].size;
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
                    .sets = POOL_NEW(s->pool, alias_set, s->buffers.count),
                    .moments = POOL_NEW(s->pool, moment, s->tasks.count)};
    if (!o.sets || !o.moments)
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
        buffer *output = buffer_at(s, o.handovers.items[i].output);
        output->parent = schedule_root(s, o.handovers.items[i].input);
        buffer *root = buffer_at(s, output->parent);
        root->size = output->size > root->size ? output->size : root->size;
        root->last = output->last;
        root->use_count += output->use_count;
        root->mapped |= output->mapped;
        root->flags &= output->flags;
    }
    return NNC_OK;
}
