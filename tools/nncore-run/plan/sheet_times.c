/* A sheet's tasks. Its times are kept as they are, unless they are too large for the library or
 * there are streams: then the tasks are just those that the file mentions. */
#include "plan/sheet.h"
#include "support/allocate.h"

#include <inttypes.h>
#include <stdlib.h>

enum { STREAM_LIMIT = 1 << 16, UNSTATED = STREAM_LIMIT };

typedef enum task_role { FIRST_TASK, LAST_TASK, USER, AWAITED } task_role;

/* One place where the file names a task. A row's first task comes before its others. */
typedef struct mention {
    uint64_t time;
    uint32_t row;
    uint32_t stream;
    task_role role;
} mention;

typedef struct mentions {
    mention *items;
    size_t count;
    size_t capacity;
    uint64_t latest;
    bool has_streams;
} mentions;

static nnc_status add_mention(mentions *all, mention one, uint64_t stream, bool stated) {
    if (stream >= STREAM_LIMIT)
        return fail("stream %" PRIu64 " is past the most, %d", stream, STREAM_LIMIT - 1);
    if (all->count == all->capacity) {
        all->capacity = 2 * all->capacity + 1;
        all->items = reallocate(all->items, all->capacity, sizeof one);
    }
    one.stream = stated ? (uint32_t)stream : UNSTATED;
    all->items[all->count++] = one;
    all->latest = one.time > all->latest ? one.time : all->latest;
    all->has_streams = all->has_streams || stream > 0;
    return NNC_OK;
}

/* Reads a list such as "7@1 9", whose tasks must lie in [lower, upper). */
static nnc_status read_list(const sheet *parsed, mention one, uint64_t lower, uint64_t upper,
                            mentions *all) {
    const sheet_column column = one.role == USER ? COLUMN_USES : COLUMN_AFTER;
    for (const char *at = sheet_cell(parsed, one.row, column); *at; at += strspn(at, " ,")) {
        uint64_t stream = 0;
        NNC_TRY(scan_number(&at, " ,@", column, &one.time));
        const bool stated = *at == '@';
        at += stated;
        if (stated)
            NNC_TRY(scan_number(&at, " ,", COLUMN_STREAM, &stream));
        if (one.time < lower || one.time >= upper)
            return fail("%s names task %" PRIu64 ", which is not %s", column_names[column],
                        one.time, one.role == USER ? "within the lifetime" : "before lower");
        NNC_TRY(add_mention(all, one, stream, stated));
    }
    return NNC_OK;
}

static nnc_status read_mentions(const sheet *parsed, uint32_t row, mentions *all) {
    uint64_t lower = 0;
    uint64_t upper = 0;
    uint64_t stream = 0;
    NNC_TRY(sheet_number(parsed, row, COLUMN_LOWER, &lower));
    NNC_TRY(sheet_number(parsed, row, COLUMN_UPPER, &upper));
    NNC_TRY(sheet_number(parsed, row, COLUMN_STREAM, &stream));
    if (upper <= lower)
        return fail("the lifetime is %s: upper, which is exclusive, is %" PRIu64
                    " and lower is %" PRIu64,
                    upper < lower ? "reversed" : "empty", upper, lower);
    const bool stated = *sheet_cell(parsed, row, COLUMN_STREAM);
    NNC_TRY(add_mention(all, (mention){lower, row, .role = FIRST_TASK}, stream, stated));
    NNC_TRY(add_mention(all, (mention){upper - 1, row, .role = LAST_TASK}, 0, false));
    NNC_TRY(read_list(parsed, (mention){.row = row, .role = USER}, lower, upper, all));
    return read_list(parsed, (mention){.row = row, .role = AWAITED}, 0, lower, all);
}

static int compare_times(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Replaces each time by its rank. */
static void rank_times(sheet *parsed, mentions *all) {
    uint64_t *times = parsed->times = allocate(all->count, sizeof *times);
    for (size_t i = 0; i < all->count; i++)
        times[i] = all->items[i].time;
    qsort(times, all->count, sizeof *times, compare_times);
    size_t count = 0;
    for (size_t i = 0; i < all->count; i++)
        if (i == 0 || times[i] != times[count - 1])
            times[count++] = times[i];
    for (mention *one = all->items; one < all->items + all->count; one++) {
        const uint64_t *found = bsearch(&one->time, times, count, sizeof *times, compare_times);
        one->time = (uint64_t)(found - times);
    }
    parsed->problem.task_count = (uint32_t)count;
}

/* A task whose stream no row states is on that of the first row to mention it. */
static nnc_status assign_streams(sheet *parsed, const mentions *all) {
    uint32_t *streams = allocate(parsed->problem.task_count, sizeof *streams);
    parsed->problem.task_streams = streams;
    for (uint32_t task = 0; task < parsed->problem.task_count; task++)
        streams[task] = UNSTATED;
    for (const mention *one = all->items; one < all->items + all->count; one++) {
        if (one->stream == UNSTATED)
            continue;
        if (streams[one->time] != UNSTATED && streams[one->time] != one->stream)
            return on_row(parsed, one->row,
                          fail("task %" PRIu64 " cannot be on streams %" PRIu32 " and %" PRIu32,
                               parsed->times[one->time], streams[one->time], one->stream));
        streams[one->time] = one->stream;
    }
    for (const mention *one = all->items; one < all->items + all->count; one++)
        if (one->role == FIRST_TASK && streams[one->time] == UNSTATED)
            streams[one->time] = 0;
    uint32_t own = 0;
    for (const mention *one = all->items; one < all->items + all->count; one++) {
        own = one->role == FIRST_TASK ? streams[one->time] : own;
        if (streams[one->time] == UNSTATED)
            streams[one->time] = own;
    }
    return NNC_OK;
}

/* Whatever uses a buffer waits for its first task. */
static void link_tasks(sheet *parsed, const mentions *all, nnc_plan_buffer *buffers) {
    nnc_plan_dependency *waits = allocate(all->count, sizeof *waits);
    uint32_t *uses = parsed->uses = allocate(all->count, sizeof *uses);
    parsed->problem.dependencies = waits;
    for (const mention *one = all->items; one < all->items + all->count; one++) {
        nnc_plan_buffer *buffer = &buffers[one->row];
        const uint32_t task = (uint32_t)one->time;
        if (one->role == FIRST_TASK) {
            buffer->first = task;
            buffer->uses = uses;
        } else if (one->role == LAST_TASK) {
            buffer->last = task;
        } else if (one->role == USER) {
            *uses++ = task;
            buffer->use_count++;
        }
        if (task != buffer->first)
            waits[parsed->problem.dependency_count++] =
                one->role == AWAITED ? (nnc_plan_dependency){task, buffer->first}
                                     : (nnc_plan_dependency){buffer->first, task};
    }
}

nnc_status sheet_read_times(sheet *parsed, nnc_plan_buffer *buffers) {
    mentions all = {0};
    nnc_status status = NNC_OK;
    for (uint32_t row = 0; row < parsed->problem.buffer_count && status == NNC_OK; row++)
        status = on_row(parsed, row, read_mentions(parsed, row, &all));
    if (status == NNC_OK && all.items) {
        if (all.has_streams || all.latest >= INT32_MAX)
            rank_times(parsed, &all);
        link_tasks(parsed, &all, buffers);
        if (all.has_streams)
            status = assign_streams(parsed, &all);
    }
    free(all.items);
    return status;
}
