/* A planning problem, checked and brought to one form. */
#ifndef CORE_PLAN_PROBLEM_H
#define CORE_PLAN_PROBLEM_H

#include "base/allocate.h"
#include "base/numbers.h"

#include <nncore/planner.h>
#include <nncore/sort.h>
#include <nncore/util.h>

/* All sizes together stay below this, so sums of them need no checks. */
#define PLAN_SIZE_LIMIT (UINT64_C(1) << 62)
#define NO_UNIT UINT32_MAX

enum { UNSHARED_FLAGS = NNC_PLAN_ZEROED | NNC_PLAN_BOUND };

/* What gets a place: a buffer, with its aliases, padding and guards. */
typedef struct plan_unit {
    nnc_record record; /* each profile has a stretch of time to itself */
    uint64_t lead;     /* guard bytes before the buffer's own */
    uint32_t buffer;
    uint32_t profile;
    /* With streams, for each of them, as a task number plus one: */
    uint32_t *latest_use;
    uint32_t *cleared; /* the latest task that is done before every use */
} plan_unit;

/* Units that may share arenas: one memory type, one of UNSHARED_FLAGS, and all common or all in
 * profiles. They come by profile, and the members of a group in their order. */
typedef struct plan_part {
    plan_unit *units;
    uint32_t count;
    uint32_t memory_type;
    uint32_t flags;
} plan_part;

/* Where a buffer lies. */
typedef struct plan_share {
    uint32_t unit;
    uint64_t offset;
} plan_share;

typedef struct plan_problem {
    nnc_pool *pool;
    nnc_plan_problem given;
    nnc_plan_buffer *buffers; /* copies; an alias points at its outermost parent */
    nnc_plan_memory *memories;
    plan_share *shares;
    plan_unit *units;
    uint32_t unit_count;
    uint32_t stream_count;
    uint32_t last_task;
    LIST(plan_part) parts;
    nnc_keyed *scratch; /* four for each buffer */
} plan_problem;

/* Everything goes in `pool`. */
nnc_status problem_prepare(const nnc_plan_problem *given, nnc_pool *pool, plan_problem *problem);

/* Copies and checks the memory types and buffers, and resolves aliases. */
nnc_status problem_check(plan_problem *problem);

/* A buffer's name in quotes, or else its number, by value for the arguments of a message. */
typedef struct buffer_text {
    char text[160];
} buffer_text;
buffer_text problem_buffer_name(const plan_problem *problem, uint32_t buffer);

/* The bytes of an extent whose unused axes are 1; false if they are too many. */
bool extent_bytes(const nnc_plan_memory *memory, const uint64_t extent[4], uint64_t *bytes);

/* How many units, from this one on, form a group; 1 for a unit on its own. */
static inline uint32_t group_length(const plan_part *part, uint32_t head) {
    uint32_t end = head + 1;
    while (end < part->count && part->units[end].record.flags & NNC_RECORD_ADJOINS)
        end++;
    return end - head;
}

#endif
