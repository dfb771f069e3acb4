/* Finds the gaps through a tree over time, so that no record is compared with every other. */
#include "common/gaps.h"

enum {
    HURRIED_STEPS = 4000000, /* a step is about one look at a run */
    HURRIED_STEPS_PER_RECORD = 2000,
    STEPS_PER_NODE = 4,
    RUNS_MOVED_PER_STEP = 8,
    MOST_COVER_NODES = 4 * 32, /* four on each level of the tree */
};

/* A tree over sections. Runs that touch are joined, so a tight pile costs as little as a record. */
typedef struct occupancy {
    const planning *job;
    time_span *spans; /* of the records, in sections */
    size_t leaves;
    address_runs *throughout; /* by records that last through the node but not its parent */
    address_runs *within;     /* by those, and by all further down */
    address_runs merged[2];
    uint64_t steps;
} occupancy;

static nnc_status occupancy_create(const planning *job, occupancy *taken) {
    *taken = (occupancy){.job = job, .leaves = 1};
    PLANNING_ARRAY(job, taken->spans, job->count);
    for (uint32_t i = 0; i < job->count; i++)
        taken->spans[i] = record_span(record_at(job, i));
    const uint32_t sections = spans_to_sections(job, taken->spans, job->count);
    while (taken->leaves < sections)
        taken->leaves *= 2;
    PLANNING_ARRAY(job, taken->throughout, taken->leaves);
    PLANNING_ARRAY(job, taken->within, 2 * taken->leaves);
    PLANNING_ARRAY(job, taken->merged[0].items, job->count);
    PLANNING_ARRAY(job, taken->merged[1].items, job->count);
    return NNC_OK;
}

uint64_t choose_gap(const address_runs *runs, const nnc_record *record) {
    uint64_t cursor = 0;
    uint64_t best = 0;
    uint64_t best_room = UINT64_MAX;
    for (size_t i = 0; i < runs->count; i++) {
        const address_run run = runs->items[i];
        if (run.start >= cursor + record->size && run.start - cursor < best_room) {
            best = cursor;
            best_room = run.start - cursor;
        }
        cursor = most_bytes(cursor, align_offset(run.end, record->alignment));
    }
    return best_room < UINT64_MAX ? best : cursor;
}

/* Adds `more` to merged[0]. */
static void merge_runs(occupancy *taken, const address_runs *more) {
    if (more->count == 0)
        return;
    const address_runs old = taken->merged[0];
    address_run *out = taken->merged[1].items;
    size_t count = 0;
    for (size_t a = 0, b = 0; a < old.count || b < more->count;) {
        const bool from_old =
            b == more->count || (a < old.count && old.items[a].start < more->items[b].start);
        const address_run run = from_old ? old.items[a++] : more->items[b++];
        if (count && run.start <= out[count - 1].end)
            out[count - 1].end = most_bytes(out[count - 1].end, run.end);
        else
            out[count++] = run;
    }
    taken->steps += old.count + more->count;
    taken->merged[0] = (address_runs){out, count};
    taken->merged[1] = old;
}

static nnc_status add_run(occupancy *taken, address_runs *runs, address_run run) {
    size_t first = 0;
    for (size_t high = runs->count; first < high;) {
        const size_t middle = (first + high) / 2;
        if (runs->items[middle].end < run.start)
            first = middle + 1;
        else
            high = middle;
    }
    size_t end = first;
    for (; end < runs->count && runs->items[end].start <= run.end; end++) {
        run.start = least_bytes(run.start, runs->items[end].start);
        run.end = most_bytes(run.end, runs->items[end].end);
    }
    if (end != first + 1) {
        NNC_TRY(taken->job->host->pool_reserve(taken->job->request->pool, &runs->items,
                                               &runs->capacity, runs->count + 1, sizeof run));
        memmove(runs->items + first + 1, runs->items + end, (runs->count - end) * sizeof run);
        taken->steps += (runs->count - end) / RUNS_MOVED_PER_STEP;
        runs->count += first + 1 - end;
    }
    runs->items[first] = run;
    return NNC_OK;
}

/* The nodes that a lifetime covers, and those above them. */
typedef struct tree_cover {
    size_t count;
    struct {
        size_t node;
        bool whole;
    } nodes[MOST_COVER_NODES];
} tree_cover;

static void find_cover(tree_cover *cover, size_t node, size_t from, size_t to, size_t begin,
                       size_t end) {
    const bool whole = begin <= from && to <= end;
    const size_t middle = (from + to) / 2;
    if (!whole && begin < middle)
        find_cover(cover, 2 * node, from, middle, begin, end);
    if (!whole && middle < end)
        find_cover(cover, 2 * node + 1, middle, to, begin, end);
    cover->nodes[cover->count].node = node;
    cover->nodes[cover->count++].whole = whole;
}

static nnc_status occupancy_place(occupancy *taken, uint32_t record, uint64_t *offset) {
    tree_cover cover;
    cover.count = 0;
    find_cover(&cover, 1, 0, taken->leaves, taken->spans[record].begin, taken->spans[record].end);
    taken->steps += STEPS_PER_NODE * cover.count;
    taken->merged[0].count = 0;
    for (size_t i = 0; i < cover.count; i++) {
        const address_runs *by_node = cover.nodes[i].whole ? taken->within : taken->throughout;
        merge_runs(taken, &by_node[cover.nodes[i].node]);
    }
    *offset = choose_gap(&taken->merged[0], record_at(taken->job, record));
    const address_run run = {*offset, *offset + record_at(taken->job, record)->size};
    for (size_t i = 0; i < cover.count; i++) {
        const size_t node = cover.nodes[i].node;
        NNC_TRY(add_run(taken, &taken->within[node], run));
        if (cover.nodes[i].whole && node < taken->leaves)
            NNC_TRY(add_run(taken, &taken->throughout[node], run));
    }
    return NNC_OK;
}

nnc_status place_by_size(const planning *job, uint64_t *offsets) {
    occupancy taken;
    uint32_t *order = NULL;
    NNC_TRY(planning_by_size(job, &order));
    NNC_TRY(occupancy_create(job, &taken));
    for (uint32_t i = 0; i < job->count; i++) {
        NNC_TRY(occupancy_place(&taken, order[i], &offsets[order[i]]));
        if (job->request->hurry &&
            taken.steps > HURRIED_STEPS + (uint64_t)HURRIED_STEPS_PER_RECORD * i)
            return planning_too_slow(job);
    }
    return NNC_OK;
}
