/* Stacking and chaining records, and taking them apart again. */
#include "clusters.h"

enum { ROUND_LIMIT = 24, STEPS_PER_ROOT = 50 };

#define CHANCE_OF_STOPPING_EARLY 0.3

nnc_status clusters_create(const planning *job, clustering *clusters) {
    *clusters = (clustering){.job = job};
    PLANNING_ARRAY(job, clusters->all, job->count);
    PLANNING_ARRAY(job, clusters->roots, job->count);
    PLANNING_ARRAY(job, clusters->glued, job->count);
    PLANNING_ARRAY(job, clusters->spans, job->count);
    return NNC_OK;
}

void clusters_reset(clustering *clusters) {
    clusters->root_count = clusters->job->count;
    clusters->glued_count = 0;
    for (uint32_t i = 0; i < clusters->root_count; i++) {
        const nnc_record *record = record_at(clusters->job, i);
        clusters->all[i] = (cluster){record->size, record->alignment, record_span(record), i};
        clusters->roots[i] = i;
    }
}

uint32_t clusters_to_sections(clustering *clusters) {
    for (uint32_t i = 0; i < clusters->root_count; i++)
        clusters->spans[i] = clusters->all[clusters->roots[i]].span;
    const uint32_t count = spans_to_sections(clusters->job, clusters->spans, clusters->root_count);
    for (uint32_t i = 0; i < clusters->root_count; i++)
        clusters->all[clusters->roots[i]].span = clusters->spans[i];
    return count;
}

static void glue(clustering *clusters, uint32_t child, uint32_t parent, uint64_t offset) {
    clusters->all[child].parent = parent;
    clusters->all[child].offset = offset;
    clusters->glued[clusters->glued_count++] = child;
}

/* Drops what was glued from the roots, and shuffles them so that ties fall at random. */
static void renew_roots(clustering *clusters, effort *work) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < clusters->root_count; i++) {
        const uint32_t root = clusters->roots[i];
        if (clusters->all[root].parent != root)
            continue;
        const uint32_t slot = (uint32_t)(effort_random(work) * (count + 1));
        clusters->roots[count++] = clusters->roots[slot];
        clusters->roots[slot] = root;
    }
    clusters->root_count = count;
    work->steps += (uint64_t)STEPS_PER_ROOT * count;
}

static void stack(clustering *clusters, double chance, effort *work) {
    cluster *all = clusters->all;
    NNC_SORT_BY(clusters->roots, clusters->root_count, clusters->job->scratch, i,
                span_key(all[i].span));
    uint32_t base = clusters->roots[0];
    for (uint32_t i = 1; i < clusters->root_count; i++) {
        const uint32_t next = clusters->roots[i];
        if (all[next].span.begin == all[base].span.begin &&
            all[next].span.end == all[base].span.end &&
            all[next].alignment == all[base].alignment && effort_random(work) < chance) {
            glue(clusters, next, base, all[base].size);
            all[base].size += all[next].size;
        } else {
            base = next;
        }
    }
}

/* Walks through the ends and the beginnings of each size together. */
static void chain(clustering *clusters, double chance, effort *work) {
    cluster *all = clusters->all;
    const size_t count = clusters->root_count;
    nnc_keyed *ends = clusters->job->scratch + 2 * count;
    uint32_t *order = clusters->roots;
    NNC_SORT_BY(order, count, clusters->job->scratch, i, all[i].span.end);
    NNC_SORT_BY(order, count, clusters->job->scratch, i, all[i].size);
    for (size_t i = 0; i < count; i++)
        ends[i] = (nnc_keyed){all[order[i]].span.end, order[i]};
    NNC_SORT_BY(order, count, clusters->job->scratch, i, all[i].span.begin);
    NNC_SORT_BY(order, count, clusters->job->scratch, i, all[i].size);
    for (size_t i = 0, ended = 0; i < count; i++) {
        const cluster *next = &all[order[i]];
        /* The walk stops at the next cluster's own end, at the latest. */
        while (all[ends[ended].index].size < next->size || ends[ended].key < next->span.begin)
            ended++;
        if (ends[ended].key > next->span.begin || effort_random(work) >= chance)
            continue;
        const uint32_t head = all[ends[ended++].index].parent;
        glue(clusters, order[i], head, 0);
        all[head].span.end = next->span.end;
        all[head].alignment = most_bytes(all[head].alignment, next->alignment);
    }
}

void clusters_glue(clustering *clusters, double chance, bool loosely, effort *work) {
    renew_roots(clusters, work);
    for (int round = 0; round < ROUND_LIMIT; round++) {
        const uint32_t before = clusters->root_count;
        if (loosely)
            clusters_to_sections(clusters);
        stack(clusters, chance, work);
        renew_roots(clusters, work);
        chain(clusters, chance, work);
        renew_roots(clusters, work);
        if (clusters->root_count == before ||
            (chance < 1 && effort_random(work) < CHANCE_OF_STOPPING_EARLY))
            break;
    }
}

void clusters_expand(const clustering *clusters, uint64_t *offsets) {
    for (uint32_t i = clusters->glued_count; i-- > 0;) {
        const cluster *child = &clusters->all[clusters->glued[i]];
        offsets[clusters->glued[i]] = offsets[child->parent] + child->offset;
    }
}
