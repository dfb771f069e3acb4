#include "common/gaps.h"

typedef struct address_run address_run;

nnc_status occupancy_create(const planning *job, occupancy *taken) {
    *taken = (occupancy){.job = job, .leaves = 1};
    NNC_TRY(planning_sections(job, &taken->time));
    while (taken->leaves < taken->time.count)
        taken->leaves *= 2;
    PLANNING_ARRAY(job, taken->throughout, taken->leaves);
    PLANNING_ARRAY(job, taken->within, 2 * taken->leaves);
    PLANNING_ARRAY(job, taken->merged[0].items, job->count);
    PLANNING_ARRAY(job, taken->merged[1].items, job->count);
    return NNC_OK;
}

void occupancy_clear(occupancy *taken) {
    for (size_t node = 0; node < 2 * taken->leaves; node++)
        taken->within[node].count = taken->throughout[node / 2].count = 0;
    taken->steps += taken->leaves;
}

uint64_t choose_gap(const address_runs *runs, const nnc_record *record, gap_choice choice) {
    uint64_t cursor = 0;
    uint64_t best = 0;
    uint64_t best_room = UINT64_MAX;
    for (size_t i = 0; i < runs->count; i++) {
        const address_run run = runs->items[i];
        if (run.start >= cursor + record->size && run.start - cursor < best_room) {
            best = cursor;
            best_room = run.start - cursor;
            if (choice == GAP_LOWEST)
                break;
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
        run.start = runs->items[end].start < run.start ? runs->items[end].start : run.start;
        run.end = most_bytes(run.end, runs->items[end].end);
    }
    if (end != first + 1) {
        NNC_TRY(taken->job->host->pool_reserve(taken->job->request->pool, &runs->items,
                                               &runs->capacity, runs->count + 1, sizeof run));
        memmove(runs->items + first + 1, runs->items + end, (runs->count - end) * sizeof run);
        taken->steps += (runs->count - end) / 8;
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
    } nodes[4 * 32];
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

nnc_status occupancy_place(occupancy *taken, uint32_t record, gap_choice choice, uint64_t *offset) {
    tree_cover cover;
    cover.count = 0;
    find_cover(&cover, 1, 0, taken->leaves, taken->time.begin[record], taken->time.end[record]);
    taken->steps += 4 * cover.count;
    taken->merged[0].count = 0;
    for (size_t i = 0; i < cover.count; i++)
        merge_runs(taken, &(cover.nodes[i].whole ? taken->within
                                                 : taken->throughout)[cover.nodes[i].node]);
    *offset = choose_gap(&taken->merged[0], record_at(taken->job, record), choice);
    const address_run run = {*offset, *offset + record_at(taken->job, record)->size};
    for (size_t i = 0; i < cover.count; i++) {
        const size_t node = cover.nodes[i].node;
        NNC_TRY(add_run(taken, &taken->within[node], run));
        if (cover.nodes[i].whole && node < taken->leaves)
            NNC_TRY(add_run(taken, &taken->throughout[node], run));
    }
    return NNC_OK;
}
