#include "support/plans.h"

nnc_plan_problem plain_problem(const nnc_plan_buffer *buffers, size_t count) {
    return (nnc_plan_problem){.struct_size = sizeof(nnc_plan_problem),
                              .buffer_stride = sizeof *buffers,
                              .buffer_count = (uint32_t)count,
                              .buffers = buffers,
                              .memory_stride = sizeof(nnc_plan_memory)};
}

/* ---- Making problems ---- */

static uint32_t below(test_random *random, uint32_t limit) {
    return (uint32_t)random_int(random, 0, limit - 1);
}

/* True one time in `odds`, if the feature is wanted. */
static bool sometimes(test_random *random, uint32_t feature, uint32_t odds) {
    return feature && below(random, odds) == 0;
}

static void make_memories(test_random *random, uint32_t features, test_problem *made) {
    for (size_t i = 0; i < TEST_MEMORY_COUNT; i++)
        made->memories[i] = (nnc_plan_memory){
            .alignment = features & WITH_ALIGNMENT ? 1U << below(random, 5) : 1,
            .padding = sometimes(random, features & WITH_PADDING, 2) ? below(random, 9) : 0,
            .guard = sometimes(random, features & WITH_PADDING, 2) ? below(random, 20) : 0,
            .largest_allocation = features & WITH_LIMITS ? 1500 + below(random, 1000) : 0};
    if (features & WITH_IMAGES)
        made->memories[TEST_MEMORY_COUNT - 1] = (nnc_plan_memory){
            .size_kind = (int32_t)random_int(random, NNC_SIZE_2D, NNC_SIZE_BHWC), .texel_size = 4};
    made->problem.memories = made->memories;
    made->problem.memory_count = TEST_MEMORY_COUNT;
}

static void make_streams(test_random *random, uint32_t task_count, test_problem *made) {
    const uint32_t stream_count = 2 + below(random, 3);
    for (uint32_t task = 0; task < task_count; task++) {
        made->streams[task] = below(random, stream_count);
        for (int i = 0; i < 2 && task > 0; i++)
            if (below(random, 3) == 0)
                made->dependencies[made->problem.dependency_count++] =
                    (nnc_plan_dependency){task - 1 - below(random, task < 6 ? task : 6), task};
    }
    made->problem.task_count = task_count;
    made->problem.task_streams = made->streams;
    made->problem.dependencies = made->dependencies;
}

/* Makes a buffer of bytes an alias of an earlier one, or the next member of its group. */
static void relate(test_random *random, uint32_t features, uint32_t index, test_problem *made) {
    nnc_plan_buffer *buffer = &made->buffers[index];
    const uint32_t earlier = below(random, index);
    nnc_plan_buffer *other = &made->buffers[earlier];
    uint32_t members = 0;
    for (uint32_t i = 0; i < index; i++)
        members += other->group && made->buffers[i].group == other->group;
    if (made->memories[other->memory_type].size_kind || other->size == 0 || buffer->size == 0)
        return;
    if (sometimes(random, features & WITH_ALIASES, 5)) {
        buffer->alias = earlier + 1;
        buffer->alias_offset = 64 * (uint64_t)below(random, other->alias ? 1 : 2);
    } else if (!other->alias && members < 3 && sometimes(random, features & WITH_GROUPS, 4)) {
        buffer->group = other->group = other->group ? other->group : index;
        buffer->group_position = below(random, 3);
        if (below(random, 2) && other->first <= buffer->first)
            buffer->first = other->first;
    } else {
        return;
    }
    buffer->memory_type = other->memory_type;
    buffer->profile = other->profile;
}

void random_problem(test_random *random, uint32_t features, uint32_t count, test_problem *made) {
    *made = (test_problem){.problem = plain_problem(made->buffers, count)};
    const uint32_t task_count =
        2 + below(random, count < MOST_TEST_TASKS - 2 ? count + 1 : MOST_TEST_TASKS - 2);
    const uint32_t grain = 1U << 2 * below(random, 4);
    make_memories(random, features, made);
    if (features & WITH_STREAMS)
        make_streams(random, task_count, made);
    for (uint32_t i = 0; i < count; i++) {
        nnc_plan_buffer *buffer = &made->buffers[i];
        buffer->size = grain * (1 + (uint64_t)below(random, 256 / grain));
        buffer->first = below(random, task_count);
        buffer->last = buffer->first + below(random, below(random, 4) ? 4 : task_count);
        buffer->last = buffer->last < task_count ? buffer->last : task_count - 1;
        buffer->uses = made->uses[i];
        buffer->use_count = below(random, MOST_TEST_USES + 1);
        for (uint32_t use = 0; use < MOST_TEST_USES; use++)
            made->uses[i][use] = (uint32_t)random_int(random, buffer->first, buffer->last);
        for (int axis = 0; axis < 4; axis++)
            buffer->extent[axis] = 1 + below(random, 2 + (axis == 0));
        for (uint32_t flag = NNC_PLAN_WORKSPACE; flag <= NNC_PLAN_BOUND; flag *= 2)
            buffer->flags |= sometimes(random, features & WITH_FLAGS, 14) ? flag : 0;
        if (sometimes(random, features & WITH_FLAGS, 20))
            buffer->size = buffer->extent[0] = 0;
        if (sometimes(random, features & WITH_ALIGNMENT, 6))
            buffer->alignment = 1U << below(random, 7);
        buffer->profile = sometimes(random, features & WITH_PROFILES, 2) ? 7 * below(random, 4) : 0;
        if (features & (WITH_MEMORIES | WITH_IMAGES))
            buffer->memory_type = below(random, TEST_MEMORY_COUNT);
        if (i > 0)
            relate(random, features, i, made);
    }
}

/* ---- Checking plans ---- */

/* What is known of a buffer that is no alias, with its aliases. */
typedef struct holding {
    uint64_t tasks; /* a bit for each that touches it */
    uint64_t size;  /* with padding */
    uint32_t flags;
} holding;

typedef struct inspection {
    const test_problem *made;
    const nnc_plan *plan;
    uint64_t later[MOST_TEST_TASKS]; /* a bit for each task that must wait for this one */
    holding held[MOST_TEST_BUFFERS];
} inspection;

static void order_tasks(inspection *look) {
    const nnc_plan_problem *problem = &look->made->problem;
    const uint32_t *streams = look->made->streams;
    for (uint32_t task = MOST_TEST_TASKS; task-- > 0;)
        for (uint32_t next = task + 1; next < MOST_TEST_TASKS; next++) {
            bool waits = streams[task] == streams[next];
            for (size_t i = 0; i < problem->dependency_count; i++)
                waits = waits || (problem->dependencies[i].before == task &&
                                  problem->dependencies[i].after == next);
            look->later[task] |= waits ? UINT64_C(1) << next | look->later[next] : 0;
        }
}

static const char *note_buffer(inspection *look, uint32_t index) {
    const nnc_plan_buffer *buffers = look->made->buffers;
    const nnc_plan_buffer *buffer = &buffers[index];
    const nnc_plan_memory *memory = &look->made->memories[buffer->memory_type];
    const nnc_placement place = look->plan->placements[index];
    if (buffer->size == 0)
        return place.arena == NNC_NO_ARENA ? NULL : "an empty buffer has a place";
    if (place.arena >= look->plan->arena_count)
        return "a buffer has no arena";
    const nnc_arena *arena = &look->plan->arenas[place.arena];
    uint64_t size = memory->size_kind ? memory->texel_size : buffer->size + memory->padding;
    for (int32_t axis = 0; axis < memory->size_kind; axis++) {
        size *= buffer->extent[axis];
        if (place.offset || arena->extent[axis] < buffer->extent[axis] ||
            (memory->size_kind == NNC_SIZE_BHWC && arena->extent[axis] != buffer->extent[axis]))
            return "an image does not fit its object";
    }
    if (arena->memory_type != buffer->memory_type || place.offset + size > arena->size ||
        (memory->largest_allocation && arena->size > memory->largest_allocation))
        return "a buffer is outside its arena, or the arena is too large";
    const uint64_t alignment =
        buffer->alignment > memory->alignment ? buffer->alignment : memory->alignment;
    if (!memory->size_kind && (place.offset % alignment || arena->alignment % alignment))
        return "a buffer is not aligned";
    uint32_t root = index;
    uint64_t offset = 0;
    for (; buffers[root].alias; root = buffers[root].alias - 1)
        offset += buffers[root].alias_offset;
    if (place.arena != look->plan->placements[root].arena ||
        place.offset != look->plan->placements[root].offset + offset)
        return "an alias is not in its parent";
    holding *held = &look->held[root];
    held->size = offset + size > held->size ? offset + size : held->size;
    held->flags |= buffer->flags;
    held->tasks |= UINT64_C(1) << buffer->first | UINT64_C(1) << buffer->last;
    for (uint32_t use = 0; use < buffer->use_count; use++)
        held->tasks |= UINT64_C(1) << buffer->uses[use];
    return buffer->flags & (NNC_PLAN_ZEROED | NNC_PLAN_BOUND) & ~arena->flags
               ? "a zeroed or bound buffer is in an ordinary arena"
               : NULL;
}

static bool passes_bytes_to(const inspection *look, const holding *a, const holding *b) {
    const uint32_t unshared = NNC_PLAN_ZEROED | NNC_PLAN_BOUND;
    if (a->flags & (NNC_PLAN_KEEP | unshared) || b->flags & (NNC_PLAN_FRESH | unshared))
        return false;
    for (uint32_t task = 0; task < MOST_TEST_TASKS; task++)
        if (a->tasks >> task & 1 && b->tasks & ~look->later[task])
            return false;
    return true;
}

/* The member of a buffer's group that comes next in this direction, or the buffer itself. */
static uint32_t neighbour(const inspection *look, uint32_t index, int64_t direction) {
    const nnc_plan_buffer *buffers = look->made->buffers;
    uint32_t nearest = index;
    int64_t least = INT64_MAX;
    for (uint32_t i = 0; buffers[index].group && i < look->made->problem.buffer_count; i++) {
        const int64_t positions =
            (int64_t)buffers[i].group_position - buffers[index].group_position;
        const int64_t distance = direction * (positions * MOST_TEST_BUFFERS + i - index);
        if (buffers[i].group == buffers[index].group && distance > 0 && distance < least) {
            least = distance;
            nearest = i;
        }
    }
    return nearest;
}

static int64_t edge(const inspection *look, uint32_t index, int64_t direction) {
    const nnc_plan_buffer *buffer = &look->made->buffers[index];
    const bool outermost = buffer->group && neighbour(look, index, direction) == index;
    const uint64_t guard = outermost ? look->made->memories[buffer->memory_type].guard : 0;
    return (int64_t)look->plan->placements[index].offset + direction * (int64_t)guard +
           (direction > 0 ? (int64_t)look->held[index].size : 0);
}

static const char *check_holding(const inspection *look, uint32_t a) {
    const nnc_plan_buffer *buffers = look->made->buffers;
    const nnc_placement *places = look->plan->placements;
    const int64_t start = edge(look, a, -1);
    const int64_t end = edge(look, a, 1);
    if (start < 0 || (uint64_t)end > look->plan->arenas[places[a].arena].size)
        return "a guard is outside the arena";
    const uint32_t next = neighbour(look, a, 1);
    const int64_t gap = edge(look, next, -1) - end;
    const bool packed =
        look->made->memories[buffers[a].memory_type].alignment == 1 && !buffers[next].alignment;
    bool has_aliases = false;
    for (uint32_t i = 0; i < look->made->problem.buffer_count; i++)
        has_aliases = has_aliases || buffers[i].alias == next + 1;
    if (next != a && (places[next].arena != places[a].arena || gap < 0 ||
                      gap >= (packed && !has_aliases ? 1 : 64)))
        return "a group is not contiguous";
    for (uint32_t b = 0; b < a; b++) {
        const bool exclusive =
            buffers[a].profile && buffers[b].profile && buffers[a].profile != buffers[b].profile;
        if (look->held[b].size && places[a].arena == places[b].arena && !exclusive &&
            start < edge(look, b, 1) && edge(look, b, -1) < end &&
            !passes_bytes_to(look, &look->held[a], &look->held[b]) &&
            !passes_bytes_to(look, &look->held[b], &look->held[a]))
            return "two buffers overlap";
    }
    return NULL;
}

const char *plan_fault(const test_problem *made, const nnc_plan *plan) {
    inspection look = {made, plan};
    const char *fault = NULL;
    order_tasks(&look);
    for (uint32_t i = 0; !fault && i < made->problem.buffer_count; i++)
        fault = note_buffer(&look, i);
    for (uint32_t i = 0; !fault && i < made->problem.buffer_count; i++)
        fault = look.held[i].size ? check_holding(&look, i) : NULL;
    uint64_t total = 0;
    for (uint32_t i = 0; i < plan->arena_count; i++)
        total += plan->arenas[i].flags & NNC_PLAN_BOUND ? 0 : plan->arenas[i].size;
    return fault || total == plan->arena_bytes ? fault : "the arenas do not add up";
}
