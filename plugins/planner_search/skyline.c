/* Keeping the skyline, and rating its valleys as it changes. */
#include "skyline.h"

#include <math.h>

enum { STEPS_PER_LOADED_PIECE = 60, STEPS_PER_DECISION = 40 };

static const time_span nowhere = {UINT32_MAX, 0};

static uint32_t leaves_for(uint32_t count) {
    uint32_t leaves = 1;
    while (leaves < count)
        leaves *= 2;
    return leaves;
}

nnc_status skyline_create(const planning *job, effort *work, skyline *line) {
    *line = (skyline){.work = work};
    PLANNING_ARRAY(job, line->pieces, job->count);
    PLANNING_ARRAY(job, line->sections, (size_t)job->count + 1);
    PLANNING_ARRAY(job, line->urgency, 2 * (size_t)leaves_for(job->count));
    return NNC_OK;
}

void skyline_load(skyline *line, clustering *clusters) {
    const cluster *all = clusters->all;
    line->piece_count = clusters->root_count;
    line->section_count = clusters_to_sections(clusters);
    line->leaves = leaves_for(line->section_count);
    NNC_SORT_BY(clusters->roots, clusters->root_count, clusters->job->scratch, i,
                span_key(all[i].span));
    uint64_t size_bits = 0;
    uint64_t alignment_bits = 0;
    for (uint32_t i = 0; i < line->piece_count; i++) {
        const cluster *root = &all[clusters->roots[i]];
        line->pieces[i] = (piece){.span = root->span,
                                  .size = root->size,
                                  .alignment = root->alignment,
                                  .record = clusters->roots[i]};
        size_bits |= root->size;
        alignment_bits |= root->alignment - 1;
    }
    line->uniform = !(size_bits & alignment_bits);
    for (uint32_t at = 0, first = 0; at <= line->section_count; at++) {
        while (first < line->piece_count && line->pieces[first].span.begin < at)
            first++;
        line->sections[at] = (section){.first_piece = first, .weight = 1};
    }
    line->work->steps += (uint64_t)STEPS_PER_LOADED_PIECE * line->piece_count;
}

void skyline_clear(skyline *line, uint64_t capacity) {
    section *sections = line->sections;
    line->capacity = capacity;
    line->stale = (time_span){0, line->section_count};
    for (uint32_t at = 0; at <= line->section_count; at++)
        sections[at].floor = sections[at].unplaced = sections[at].joining = 0;
    for (piece *one = line->pieces; one < line->pieces + line->piece_count; one++) {
        one->placed = false;
        one->banned_at = NOT_BANNED;
        sections[one->span.begin].unplaced += one->size;
        sections[one->span.end].unplaced -= one->size;
        sections[one->span.begin + 1].joining++;
        sections[one->span.end].joining--;
    }
    for (uint32_t at = 1; at <= line->section_count; at++) {
        sections[at].unplaced += sections[at - 1].unplaced;
        sections[at].joining += sections[at - 1].joining;
    }
    for (uint32_t node = 0; node < 2 * line->leaves; node++)
        line->urgency[node] = INFINITY;
}

void skyline_touch(skyline *line, time_span span) {
    line->stale = span_hull(line->stale, span);
    line->work->steps += span.end - span.begin;
}

void skyline_mark(skyline *line, piece *moved, bool placed) {
    /* Both wrap around, and so subtract, for a piece that is placed. */
    const uint64_t bytes = placed ? -moved->size : moved->size;
    const uint32_t one = placed ? UINT32_MAX : 1;
    moved->placed = placed;
    line->sections[moved->span.begin].unplaced += bytes;
    for (uint32_t at = moved->span.begin + 1; at < moved->span.end; at++) {
        line->sections[at].unplaced += bytes;
        line->sections[at].joining += one;
    }
}

uint32_t skyline_set_floor(skyline *line, time_span span, uint64_t floor) {
    uint32_t overfull = NO_INDEX;
    for (uint32_t at = span.end; at-- > span.begin;) {
        line->sections[at].floor = floor;
        if (floor + line->sections[at].unplaced > line->capacity)
            overfull = at;
    }
    skyline_touch(line, span);
    return overfull;
}

/* The level run that holds this section, and its sides. */
static valley run_around(const skyline *line, uint32_t at) {
    const section *sections = line->sections;
    const uint64_t floor = sections[at].floor;
    time_span span = {at, at + 1};
    while (sections[span.begin].joining && sections[span.begin - 1].floor == floor)
        span.begin--;
    while (sections[span.end].joining && sections[span.end].floor == floor)
        span.end++;
    line->work->steps += span.end - span.begin;
    return (valley){.span = span,
                    .floor = floor,
                    .left = sections[span.begin].joining ? sections[span.begin - 1].floor : WALL,
                    .right = sections[span.end].joining ? sections[span.end].floor : WALL,
                    .smallest = WALL,
                    .lowest_banned_top = WALL,
                    .spanning = NO_INDEX};
}

/* Looks at the pieces that fit. With `count` 1, notes which sections those not banned cover. */
static void survey(skyline *line, valley *place, int32_t count) {
    section *sections = line->sections;
    const uint32_t first = sections[place->span.begin].first_piece;
    const uint32_t end = sections[place->span.end].first_piece;
    const bool walled = line->uniform && place->left == WALL && place->right == WALL;
    for (uint32_t i = first; i < end; i++) {
        const piece *one = &line->pieces[i];
        if (!fits_valley(one, place))
            continue;
        if (walled && one->span.begin == place->span.begin && one->span.end == place->span.end)
            place->spanning = i;
        if (one->banned_at == place->floor) {
            place->lowest_banned_top = least_bytes(
                place->lowest_banned_top, align_offset(place->floor, one->alignment) + one->size);
        } else {
            place->smallest = least_bytes(place->smallest, one->size);
            sections[one->span.begin].cover_change += count;
            sections[one->span.end].cover_change -= count;
        }
    }
    line->work->steps += 2 * (end - first);
}

/* A section's choices are the pieces that can cover it and, if it has the room, none of them. */
static void rate_valley(skyline *line, valley *place) {
    survey(line, place, 1);
    const bool forced = place->spanning != NO_INDEX || place->smallest == WALL;
    const uint64_t next_level =
        least_bytes(least_bytes(place->left, place->right), place->floor + place->smallest);
    int32_t covers = 0;
    for (uint32_t at = place->span.begin; at < place->span.end; at++) {
        section *here = &line->sections[at];
        float *urgency = &line->urgency[line->leaves + at];
        covers += here->cover_change;
        here->cover_change = 0;
        const int32_t choices = covers + (next_level + here->unplaced <= line->capacity);
        if (forced)
            *urgency = URGENCY_FORCED;
        else if (covers == 0)
            *urgency = choices ? INFINITY : URGENCY_DEAD_END;
        else
            *urgency = choices > 1 ? (float)choices / here->weight : 0;
    }
    line->sections[place->span.end].cover_change = 0;
    line->work->steps += place->span.end - place->span.begin;
}

/* A change can make or unmake a valley on either side of it too. */
static void refresh(skyline *line) {
    float *tree = line->urgency;
    const uint32_t last = line->stale.end - (line->stale.end == line->section_count);
    time_span rated = nowhere;
    for (uint32_t at = line->stale.begin - (line->stale.begin > 0); at <= last; at = rated.end) {
        valley run = run_around(line, at);
        rated = span_hull(rated, run.span);
        if (line->sections[at].unplaced && run.left > run.floor && run.right > run.floor)
            rate_valley(line, &run);
        else
            for (uint32_t i = run.span.begin; i < run.span.end; i++)
                tree[line->leaves + i] = INFINITY;
    }
    size_t high = (line->leaves + rated.end - 1) / 2;
    for (size_t low = (line->leaves + rated.begin) / 2; low > 0; low /= 2, high /= 2)
        for (size_t node = low; node <= high; node++)
            tree[node] = tree[2 * node] < tree[2 * node + 1] ? tree[2 * node] : tree[2 * node + 1];
    line->work->steps += STEPS_PER_DECISION + rated.end - rated.begin;
    line->stale = nowhere;
}

float skyline_most_urgent(skyline *line, uint32_t *at, valley *around) {
    refresh(line);
    size_t node = 1;
    while (node < line->leaves)
        node = 2 * node + (line->urgency[2 * node + 1] < line->urgency[2 * node]);
    *at = (uint32_t)(node - line->leaves);
    *around = run_around(line, *at);
    if (line->urgency[node] == URGENCY_FORCED)
        survey(line, around, 0);
    return line->urgency[node];
}
