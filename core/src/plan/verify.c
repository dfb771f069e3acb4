/* Overlap is found by painting. Units paint their addresses in order of time, and each must come
 * after every unit whose paint it covers. That order is transitive, so older layers need no look,
 * and each patch of paint is covered only once. */
#include "plan/verify.h"

#include "base/error.h"
#include "plan/streams.h"

#include <inttypes.h>

#define UNPAINTED UINT32_MAX
#define PATCHY (UINT32_MAX - 1)

typedef struct canvas {
    const plan_problem *problem;
    const plan_unit *units;
    uint32_t *paint; /* a tree over the stretches between addresses */
    uint32_t painter;
    size_t from;
    size_t to;
} canvas;

/* Returns a unit that is in the painter's way, or UNPAINTED. */
static uint32_t paint(const canvas *view, size_t node, size_t from, size_t to) {
    uint32_t *tree = view->paint;
    if (view->to <= from || to <= view->from)
        return UNPAINTED;
    const bool covered = view->from <= from && to <= view->to;
    const uint32_t old = tree[node];
    if (covered && old != PATCHY) {
        tree[node] = view->painter;
        const bool vacant = old == UNPAINTED || unit_precedes(view->problem, &view->units[old],
                                                              &view->units[view->painter]);
        return vacant ? UNPAINTED : old;
    }
    if (old != PATCHY)
        tree[2 * node] = tree[2 * node + 1] = old;
    tree[node] = covered ? view->painter : PATCHY;
    const size_t middle = from + (to - from) / 2;
    const uint32_t clash = paint(view, 2 * node, from, middle);
    return clash != UNPAINTED ? clash : paint(view, 2 * node + 1, middle, to);
}

/* Numbers the distinct addresses at which units start and end. Returns how many there are. */
static size_t rank_addresses(const plan_problem *problem, const plan_part *part,
                             const part_layout *layout, const uint64_t *bases, uint32_t *ranks) {
    nnc_keyed *edges = problem->scratch;
    const size_t count = 2 * (size_t)part->count;
    for (uint32_t i = 0; i < part->count; i++) {
        const uint64_t start = bases[layout->places[i].arena] + layout->places[i].offset;
        edges[2 * i] = (nnc_keyed){start, 2 * i};
        edges[2 * i + 1] = (nnc_keyed){start + part->units[i].record.size, 2 * i + 1};
    }
    nnc_sort(edges, edges + count, count);
    uint32_t rank = 0;
    for (size_t i = 0; i < count; i++) {
        rank += i > 0 && edges[i].key != edges[i - 1].key;
        ranks[edges[i].index] = rank;
    }
    return (size_t)rank + 1;
}

static nnc_status check_overlap(const plan_problem *problem, const plan_part *part,
                                const part_layout *layout, const uint64_t *bases, nnc_pool *pool) {
    uint32_t *ranks = POOL_NEW(pool, uint32_t, 2 * (size_t)part->count);
    if (!ranks)
        return NNC_ERROR_NO_MEMORY;
    const size_t width = rank_addresses(problem, part, layout, bases, ranks);
    canvas view = {problem, part->units, POOL_NEW(pool, uint32_t, 4 * width)};
    if (!view.paint)
        return NNC_ERROR_NO_MEMORY;
    view.paint[1] = UNPAINTED;
    nnc_keyed *by_time = problem->scratch;
    for (uint32_t i = 0; i < part->count; i++)
        by_time[i] = (nnc_keyed){part->units[i].record.first, i};
    nnc_sort(by_time, by_time + part->count, part->count);
    for (uint32_t i = 0; i < part->count; i++) {
        view.painter = by_time[i].index;
        view.from = ranks[2 * view.painter];
        view.to = ranks[2 * view.painter + 1];
        const uint32_t clash = paint(&view, 1, 0, width);
        if (clash != UNPAINTED)
            return error_set(NNC_ERROR_PLUGIN,
                             "buffers %s and %s share bytes, but can be in use at the same time",
                             problem_buffer_name(problem, part->units[clash].buffer).text,
                             problem_buffer_name(problem, part->units[view.painter].buffer).text);
    }
    return NNC_OK;
}

static bool holds_extent(int32_t kind, const nnc_arena *arena, const nnc_record *record) {
    for (int32_t axis = 0; axis < kind; axis++)
        if (arena->extent[axis] < record->extent[axis] ||
            (kind == NNC_SIZE_BHWC && arena->extent[axis] != record->extent[axis]))
            return false;
    return true;
}

/* What is wrong with one unit's place, or NULL. */
static const char *misplacement(const plan_problem *problem, const plan_unit *unit,
                                const part_layout *layout, nnc_placement place) {
    if (place.arena >= layout->arena_count)
        return "has no arena";
    const nnc_record *record = &unit->record;
    const nnc_arena *arena = &layout->arenas[place.arena];
    const uint32_t memory_type = problem->buffers[unit->buffer].memory_type;
    const nnc_plan_memory *memory = &problem->memories[memory_type];
    if (arena->memory_type != memory_type || arena->flags != (record->flags & UNSHARED_FLAGS))
        return "is in an arena of another kind";
    if (place.offset > arena->size || record->size > arena->size - place.offset)
        return "reaches past its arena";
    if (arena->size > memory->largest_allocation)
        return "is in an arena that is past the largest allocation";
    if (place.offset % record->alignment || arena->alignment < record->alignment)
        return "is not aligned";
    if (memory->size_kind != NNC_SIZE_BYTES &&
        (place.offset || !holds_extent(memory->size_kind, arena, record)))
        return "is in an object of another shape";
    return NULL;
}

static nnc_status check_place(const plan_problem *problem, const plan_unit *unit,
                              const part_layout *layout, const nnc_placement *place) {
    if (unit->record.flags & NNC_RECORD_ADJOINS &&
        (place[0].arena != place[-1].arena ||
         place[0].offset != place[-1].offset + unit[-1].record.size))
        return error_set(NNC_ERROR_PLUGIN, "buffers %s and %s must lie side by side",
                         problem_buffer_name(problem, unit[-1].buffer).text,
                         problem_buffer_name(problem, unit->buffer).text);
    const char *fault = misplacement(problem, unit, layout, *place);
    if (fault)
        return error_set(NNC_ERROR_PLUGIN, "buffer %s %s",
                         problem_buffer_name(problem, unit->buffer).text, fault);
    return NNC_OK;
}

nnc_status verify_layout(const plan_problem *problem, const plan_part *part,
                         const part_layout *layout, nnc_pool *pool) {
    uint64_t *bases = POOL_NEW(pool, uint64_t, (size_t)layout->arena_count + 1);
    if (!bases)
        return NNC_ERROR_NO_MEMORY;
    for (uint32_t i = 0; i < layout->arena_count; i++)
        if (__builtin_add_overflow(bases[i], layout->arenas[i].size, &bases[i + 1]))
            return error_set(NNC_ERROR_PLUGIN, "the size of its arenas overflows");
    for (uint32_t i = 0; i < part->count; i++)
        NNC_TRY(check_place(problem, &part->units[i], layout, &layout->places[i]));
    return check_overlap(problem, part, layout, bases, pool);
}
