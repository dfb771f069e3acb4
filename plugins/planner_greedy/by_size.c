/* The largest records first: each in the object nearest in time, or in the smallest gap. */
#include "common/gaps.h"
#include "profiles.h"
#include "strategies.h"
#include "tenancy.h"

enum {
    HURRIED_OBJECT_LIMIT = 1000,
    /* Past these, records count as in use up to their horizon. */
    PAIRWISE_LIMIT = 8000,
    HURRIED_PAIRWISE_LIMIT = 1000,
};

/* A record that has no object yet. */
typedef struct seeker {
    lifetime life;
    uint32_t record;
    uint32_t position; /* the last whose positional maximum holds it */
    uint32_t object;
    uint32_t distance;
} seeker;

/* Lists the records by descending size, which is also by position. */
static nnc_status list_seekers(const planning *job, seeker *seekers) {
    profiles all;
    uint64_t *maximums = NULL;
    NNC_TRY(profiles_create(job, &all));
    NNC_TRY(positional_maximums(job, &all, &maximums));
    uint32_t position = 0;
    for (uint32_t i = 0; i < job->count; i++) {
        const nnc_record *record = record_at(job, all.by_size[i].record);
        while (maximums[position + 1] >= record->size)
            position++;
        seekers[i] =
            (seeker){lifetime_of(record), all.by_size[i].record, position, NO_INDEX, FAR_APART};
    }
    return NNC_OK;
}

static void consider(seeker *waiting, const shared_object *shared, uint32_t object) {
    const uint32_t distance = object_distance(&shared[object], waiting->life);
    if (distance < waiting->distance) {
        waiting->object = object;
        waiting->distance = distance;
    }
}

/* `newcomer` has just moved into its object. */
static void update(seeker *waiting, const seeker *newcomer, const shared_object *shared,
                   uint32_t object_count) {
    const uint32_t distance = lifetime_distance(waiting->life, newcomer->life);
    if (distance < waiting->distance) {
        consider(waiting, shared, newcomer->object);
    } else if (distance == FAR_APART && waiting->object == newcomer->object) {
        /* No other object is nearer than this one was, so the first that is as near will do. */
        const uint32_t nearest = waiting->distance;
        waiting->object = NO_INDEX;
        waiting->distance = FAR_APART;
        for (uint32_t object = 0; object < object_count && waiting->distance > nearest; object++)
            consider(waiting, shared, object);
    }
}

nnc_status objects_by_size(const nnc_host *host, const nnc_plan_request *request,
                           uint32_t *objects) {
    planning job;
    seeker *seekers = NULL;
    shared_object *shared = NULL;
    NNC_TRY(planning_begin(&job, host, request));
    if (request->hurry && job.count > HURRIED_OBJECT_LIMIT)
        return planning_too_slow(&job);
    PLANNING_ARRAY(&job, seekers, job.count);
    PLANNING_ARRAY(&job, shared, job.count);
    NNC_TRY(list_seekers(&job, seekers));
    uint32_t object_count = 0;
    for (uint32_t left = job.count; left > 0; left--, seekers++) {
        uint32_t best = 0;
        for (uint32_t i = 1; i < left && seekers[i].position == seekers[0].position; i++)
            if (seekers[i].distance < seekers[best].distance)
                best = i;
        seeker chosen = seekers[best];
        memmove(seekers + 1, seekers, best * sizeof *seekers);
        if (chosen.object == NO_INDEX)
            chosen.object = object_count++;
        objects[chosen.record] = chosen.object;
        NNC_TRY(object_admit(&job, &shared[chosen.object], record_at(&job, chosen.record)));
        for (uint32_t i = 1; i < left; i++)
            update(&seekers[i], &chosen, shared, object_count);
    }
    return NNC_OK;
}

/* With streams, two records whose times are apart may still be in each other's way. */
static nnc_status place_pairwise(const planning *job, uint64_t *offsets) {
    const nnc_plan_request *request = job->request;
    address_runs runs = {0};
    uint32_t *order = NULL;
    NNC_TRY(planning_by_size(job, &order));
    PLANNING_ARRAY(job, runs.items, job->count);
    for (uint32_t placed = 0; placed < job->count; placed++) {
        const uint32_t index = order[placed];
        runs.count = 0;
        for (uint32_t i = 0; i < placed; i++) {
            const uint32_t other = order[i];
            if (!request->precedes(request, index, other) &&
                !request->precedes(request, other, index))
                runs.items[runs.count++] =
                    (address_run){offsets[other], offsets[other] + record_at(job, other)->size};
        }
        offsets[index] = choose_gap(&runs, record_at(job, index));
        /* The placed part of `order` is kept by offset. */
        uint32_t slot = placed;
        for (; slot > 0 && offsets[order[slot - 1]] > offsets[index]; slot--)
            order[slot] = order[slot - 1];
        order[slot] = index;
    }
    return NNC_OK;
}

nnc_status offsets_by_size(const nnc_host *host, const nnc_plan_request *request,
                           uint64_t *offsets) {
    planning job;
    NNC_TRY(planning_begin(&job, host, request));
    if (request->stream_count > 1 &&
        job.count <= (request->hurry ? HURRIED_PAIRWISE_LIMIT : PAIRWISE_LIMIT))
        return place_pairwise(&job, offsets);
    return place_by_size(&job, offsets);
}
