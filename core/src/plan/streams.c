/* Vector clocks. Tasks are stored as their number plus one, so that zero is none. */
#include "plan/streams.h"

#include "base/error.h"

#include <inttypes.h>

enum { CLOCK_LIMIT = 1 << 26 };

typedef struct schedule {
    const uint32_t *streams;
    uint64_t stream_count;
    uint32_t *clocks;   /* for each task and stream: the latest task there that is done before it */
    uint32_t *horizons; /* for each task: the last one that need not wait for it */
} schedule;

static void wait_for(const schedule *tasks, uint32_t task, uint32_t before) {
    uint32_t *clock = tasks->clocks + task * tasks->stream_count;
    const uint32_t *earlier = tasks->clocks + before * tasks->stream_count;
    for (size_t stream = 0; stream < tasks->stream_count; stream++) {
        const uint32_t done = stream == tasks->streams[before] ? before + 1 : earlier[stream];
        clock[stream] = (uint32_t)larger_of(clock[stream], done);
    }
}

static nnc_status set_clocks(const plan_problem *problem, const schedule *tasks) {
    const nnc_plan_problem *given = &problem->given;
    const size_t count = given->dependency_count;
    nnc_keyed *waits = POOL_NEW(problem->pool, nnc_keyed, 2 * count);
    uint32_t *latest = POOL_NEW(problem->pool, uint32_t, tasks->stream_count);
    if (!waits || !latest)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const nnc_plan_dependency wait = given->dependencies[i];
        if (wait.before >= wait.after || wait.after >= given->task_count)
            return error_set(NNC_ERROR_ARGUMENT, "task %" PRIu32 " cannot wait for task %" PRIu32,
                             wait.after, wait.before);
        waits[i] = (nnc_keyed){wait.after, wait.before};
    }
    nnc_sort(waits, waits + count, count);
    size_t next = 0;
    for (uint32_t task = 0; task < given->task_count; task++) {
        if (latest[tasks->streams[task]])
            wait_for(tasks, task, latest[tasks->streams[task]] - 1);
        for (; next < count && waits[next].key == task; next++)
            wait_for(tasks, task, waits[next].index);
        latest[tasks->streams[task]] = task + 1;
    }
    return NNC_OK;
}

static nnc_status set_horizons(const plan_problem *problem, const schedule *tasks) {
    const uint32_t count = problem->given.task_count;
    uint32_t *following = POOL_NEW(problem->pool, uint32_t, count);
    uint32_t *heads = POOL_NEW(problem->pool, uint32_t, tasks->stream_count);
    if (!following || !heads)
        return NNC_ERROR_NO_MEMORY;
    for (uint32_t task = count; task-- > 0;) {
        following[task] = heads[tasks->streams[task]];
        heads[tasks->streams[task]] = task + 1;
    }
    /* A task waits for no task of a stream from some point on: mark that point, then spread it. */
    for (uint32_t task = 0; task < count; task++)
        for (size_t stream = 0; stream < tasks->stream_count; stream++) {
            const uint32_t done = tasks->clocks[task * tasks->stream_count + stream];
            const uint32_t open = done ? following[done - 1] : heads[stream];
            if (open && open - 1 <= task)
                tasks->horizons[open - 1] = task;
        }
    for (uint32_t task = 0; task < count; task++)
        if (following[task]) {
            uint32_t *next = &tasks->horizons[following[task] - 1];
            *next = (uint32_t)larger_of(*next, tasks->horizons[task]);
        }
    return NNC_OK;
}

static void note_use(const schedule *tasks, plan_unit *unit, uint32_t task) {
    const uint32_t own = tasks->streams[task];
    const uint32_t *clock = tasks->clocks + task * tasks->stream_count;
    for (size_t stream = 0; stream < tasks->stream_count; stream++)
        unit->cleared[stream] = (uint32_t)smaller_of(unit->cleared[stream], clock[stream]);
    unit->latest_use[own] = (uint32_t)larger_of(unit->latest_use[own], task + 1);
    unit->record.horizon = (uint32_t)larger_of(unit->record.horizon, tasks->horizons[task]);
    if (own != unit->record.stream)
        unit->record.flags |= NNC_RECORD_CROSSES_STREAMS;
}

static nnc_status note_uses(plan_problem *problem, const schedule *tasks) {
    const size_t width = tasks->stream_count;
    uint32_t *vectors = POOL_NEW(problem->pool, uint32_t, 2 * width * problem->unit_count);
    if (!vectors)
        return NNC_ERROR_NO_MEMORY;
    for (uint32_t i = 0; i < problem->unit_count; i++) {
        plan_unit *unit = &problem->units[i];
        unit->latest_use = vectors + 2 * width * i;
        unit->cleared = memset(unit->latest_use + width, 0xff, width * sizeof(uint32_t));
        unit->record.stream = tasks->streams[unit->record.first];
    }
    for (uint32_t i = 0; i < problem->given.buffer_count; i++) {
        const nnc_plan_buffer *buffer = &problem->buffers[i];
        if (problem->shares[i].unit == NO_UNIT)
            continue;
        plan_unit *unit = &problem->units[problem->shares[i].unit];
        note_use(tasks, unit, buffer->first);
        note_use(tasks, unit, buffer->last);
        for (uint32_t use = 0; use < buffer->use_count; use++)
            note_use(tasks, unit, buffer->uses[use]);
    }
    return NNC_OK;
}

nnc_status streams_order_units(plan_problem *problem) {
    const nnc_plan_problem *given = &problem->given;
    schedule tasks = {.streams = given->task_streams, .stream_count = 1};
    for (uint32_t task = 0; tasks.streams && task < given->task_count; task++)
        tasks.stream_count = larger_of(tasks.stream_count, (uint64_t)tasks.streams[task] + 1);
    if (tasks.stream_count == 1)
        return NNC_OK;
    if (tasks.stream_count > CLOCK_LIMIT / ((uint64_t)given->task_count + problem->unit_count) ||
        given->dependency_count > CLOCK_LIMIT)
        return error_set(NNC_ERROR_LIMIT,
                         "%" PRIu64 " streams of %" PRIu32 " tasks are too many to order",
                         tasks.stream_count, given->task_count);
    problem->stream_count = (uint32_t)tasks.stream_count;
    tasks.clocks = POOL_NEW(problem->pool, uint32_t, tasks.stream_count * given->task_count);
    tasks.horizons = POOL_NEW(problem->pool, uint32_t, given->task_count);
    if (!tasks.clocks || !tasks.horizons)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(set_clocks(problem, &tasks));
    NNC_TRY(set_horizons(problem, &tasks));
    return note_uses(problem, &tasks);
}

bool unit_precedes(const plan_problem *problem, const plan_unit *a, const plan_unit *b) {
    if (a->record.last >= b->record.first || !a->profile != !b->profile)
        return false;
    if (a->record.horizon < b->record.first)
        return true;
    for (uint32_t stream = 0; stream < problem->stream_count; stream++)
        if (a->latest_use[stream] > b->cleared[stream])
            return false;
    return true;
}

void unit_cover(const plan_problem *problem, plan_unit *whole, const plan_unit *member) {
    nnc_record *record = &whole->record;
    record->flags |= member->record.flags & ~(uint32_t)(NNC_RECORD_ADJOINS | NNC_PLAN_WORKSPACE);
    if (member->record.stream != record->stream)
        record->flags |= NNC_RECORD_CROSSES_STREAMS;
    if (member->record.first < record->first) {
        record->first = member->record.first;
        record->stream = member->record.stream;
    }
    record->last = (uint32_t)larger_of(record->last, member->record.last);
    record->horizon = (uint32_t)larger_of(record->horizon, member->record.horizon);
    for (uint32_t i = 0; whole->cleared && i < problem->stream_count; i++) {
        whole->latest_use[i] = (uint32_t)larger_of(whole->latest_use[i], member->latest_use[i]);
        whole->cleared[i] = (uint32_t)smaller_of(whole->cleared[i], member->cleared[i]);
    }
}
