/* Strategies that walk through time, and give each record an object that is free by then. */
#include "common/ordered_set.h"
#include "strategies.h"

enum { HURRIED_LOOKS = 32 };

typedef struct walk {
    planning job;
    ordered_set busy;  /* objects, by their tenant's last task */
    ordered_set idle;  /* objects, by what the strategy looks for */
    uint32_t *tenants; /* for each object, the latest */
    uint32_t *largest; /* for each object, its largest tenant */
    uint32_t *shapes;  /* for each record, a number that only those of equal size and extent have */
    uint64_t releases; /* so far */
    uint32_t max_looks; /* at free objects, for one record in one direction */
} walk;

typedef struct walk_rule {
    void (*release)(walk *state, uint32_t object);
    uint32_t (*pick)(const walk *state, uint32_t record);
} walk_rule;

static const nnc_record *object_record(const walk *state, uint32_t object) {
    return record_at(&state->job, state->largest[object]);
}

static bool may_follow(const walk *state, uint32_t object, uint32_t record) {
    return state->job.request->precedes(state->job.request, state->tenants[object], record);
}

static nnc_status assign_in_order(walk *state, walk_rule rule, uint32_t *objects) {
    const planning *job = &state->job;
    uint32_t *order = NULL;
    NNC_TRY(planning_by_first(job, &order));
    NNC_TRY(set_create(job, &state->busy));
    NNC_TRY(set_create(job, &state->idle));
    PLANNING_ARRAY(job, state->tenants, job->count);
    PLANNING_ARRAY(job, state->largest, job->count);
    state->max_looks = job->request->hurry ? HURRIED_LOOKS : UINT32_MAX;
    uint32_t object_count = 0;
    for (uint32_t i = 0; i < job->count; i++) {
        const uint32_t index = order[i];
        const nnc_record *record = record_at(job, index);
        uint32_t object = NO_INDEX;
        while ((object = set_from(&state->busy, 0, 0)) != NO_INDEX &&
               state->busy.nodes[object].major < record->first) {
            set_remove(&state->busy, object);
            rule.release(state, object);
            state->releases++;
        }
        object = rule.pick(state, index);
        if (object == NO_INDEX) {
            object = object_count++;
            state->largest[object] = index;
        } else {
            set_remove(&state->idle, object);
        }
        if (record->size > object_record(state, object)->size)
            state->largest[object] = index;
        state->tenants[object] = index;
        objects[index] = object;
        set_insert(&state->busy, object, record->last, object);
    }
    return NNC_OK;
}

/* ---- Equality ---- */

static nnc_status number_shapes(walk *state) {
    const planning *job = &state->job;
    uint32_t *order = NULL;
    NNC_TRY(planning_by_size(job, &order));
    PLANNING_ARRAY(job, state->shapes, job->count);
    for (int32_t axis = 0; axis < job->request->size_kind; axis++)
        NNC_SORT_BY(order, job->count, job->scratch, i, record_at(job, i)->extent[axis]);
    for (uint32_t i = 1; i < job->count; i++) {
        const nnc_record *a = record_at(job, order[i - 1]);
        const nnc_record *b = record_at(job, order[i]);
        const bool same = a->size == b->size && memcmp(a->extent, b->extent, sizeof a->extent) == 0;
        state->shapes[order[i]] = state->shapes[order[i - 1]] + !same;
    }
    return NNC_OK;
}

/* Images take the lowest object; bytes and BHWC shapes the one released last. */
static void release_by_shape(walk *state, uint32_t object) {
    const int32_t kind = state->job.request->size_kind;
    const bool image = kind == NNC_SIZE_2D || kind == NNC_SIZE_3D;
    set_insert(&state->idle, object, state->shapes[state->tenants[object]],
               image ? object : UINT32_MAX - state->releases);
}

static uint32_t pick_equal(const walk *state, uint32_t record) {
    const uint32_t object = set_from(&state->idle, state->shapes[record], 0);
    return object != NO_INDEX && state->idle.nodes[object].major == state->shapes[record]
               ? object
               : NO_INDEX;
}

nnc_status objects_by_equality(const nnc_host *host, const nnc_plan_request *request,
                               uint32_t *objects) {
    walk state = {0};
    NNC_TRY(planning_begin(&state.job, host, request));
    NNC_TRY(number_shapes(&state));
    return assign_in_order(&state, (walk_rule){release_by_shape, pick_equal}, objects);
}

/* ---- Nearest in size ---- */

static void release_by_size(walk *state, uint32_t object) {
    const bool bytes = state->job.request->size_kind == NNC_SIZE_BYTES;
    set_insert(&state->idle, object, object_record(state, object)->size,
               bytes ? object : state->releases);
}

/* The nearer in size of two objects, either of which may be missing. */
static uint32_t nearer(const walk *state, uint64_t size, uint32_t small, uint32_t large,
                       uint32_t on_a_tie) {
    if (small == NO_INDEX || large == NO_INDEX)
        return small == NO_INDEX ? large : small;
    const uint64_t growth = size - object_record(state, small)->size;
    const uint64_t waste = object_record(state, large)->size - size;
    if (growth == waste)
        return on_a_tie;
    return growth < waste ? small : large;
}

static uint32_t pick_nearest(const walk *state, uint32_t record) {
    const uint64_t size = record_at(&state->job, record)->size;
    const uint32_t large = set_from(&state->idle, size, 0);
    return nearer(state, size, set_before(&state->idle, size, 0), large, large);
}

static bool holds(const nnc_record *object, const nnc_record *record) {
    return object->extent[0] >= record->extent[0] && object->extent[1] >= record->extent[1] &&
           object->extent[2] >= record->extent[2];
}

/* The first object of at least this size that is sure to be free, and whose extent is enough. */
static uint32_t first_holder(const walk *state, uint64_t size, uint32_t record) {
    uint32_t object = set_from(&state->idle, size, 0);
    for (uint32_t looks = 0; object != NO_INDEX && looks < state->max_looks; looks++) {
        if (may_follow(state, object, record) &&
            holds(object_record(state, object), record_at(&state->job, record)))
            return object;
        object = set_next(&state->idle, object);
    }
    return NO_INDEX;
}

/* Images never grow. */
static uint32_t pick_holder(const walk *state, uint32_t record) {
    return first_holder(state, record_at(&state->job, record)->size, record);
}

/* With streams, precedes() is the reallocation graph: which records may follow which. */
static uint32_t pick_reallocatable(const walk *state, uint32_t record) {
    const uint64_t size = record_at(&state->job, record)->size;
    uint32_t small = set_before(&state->idle, size, 0);
    for (uint32_t looks = 1; small != NO_INDEX && !may_follow(state, small, record); looks++)
        small = looks < state->max_looks ? set_previous(&state->idle, small) : NO_INDEX;
    if (small != NO_INDEX)
        small = first_holder(state, object_record(state, small)->size, record);
    return nearer(state, size, small, pick_holder(state, record), small);
}

nnc_status objects_in_order(const nnc_host *host, const nnc_plan_request *request,
                            uint32_t *objects) {
    walk state = {0};
    walk_rule rule = {release_by_size, pick_holder};
    if (request->size_kind == NNC_SIZE_BYTES)
        rule.pick = request->stream_count > 1 ? pick_reallocatable : pick_nearest;
    NNC_TRY(planning_begin(&state.job, host, request));
    return assign_in_order(&state, rule, objects);
}
