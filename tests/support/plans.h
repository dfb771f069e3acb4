/* Planning problems for tests, and a checker of plans that shares nothing with the core's. */
#ifndef TESTS_SUPPORT_PLANS_H
#define TESTS_SUPPORT_PLANS_H

#include "support/test.h"

#include <nncore/planner.h>

enum { MOST_TEST_BUFFERS = 60, MOST_TEST_TASKS = 40, MOST_TEST_USES = 2, TEST_MEMORY_COUNT = 3 };

enum {
    WITH_ALIGNMENT = 1 << 0,
    WITH_PADDING = 1 << 1,
    WITH_STREAMS = 1 << 2,
    WITH_FLAGS = 1 << 3,
    WITH_ALIASES = 1 << 4,
    WITH_GROUPS = 1 << 5,
    WITH_PROFILES = 1 << 6,
    WITH_MEMORIES = 1 << 7,
    WITH_LIMITS = 1 << 8,
    WITH_IMAGES = 1 << 9,
    WITH_EVERYTHING = (1 << 10) - 1,
};

/* `problem` points into the rest, so this must not move. */
typedef struct test_problem {
    nnc_plan_problem problem;
    nnc_plan_buffer buffers[MOST_TEST_BUFFERS];
    nnc_plan_memory memories[TEST_MEMORY_COUNT];
    uint32_t uses[MOST_TEST_BUFFERS][MOST_TEST_USES];
    uint32_t streams[MOST_TEST_TASKS];
    nnc_plan_dependency dependencies[2 * MOST_TEST_TASKS];
} test_problem;

void random_problem(test_random *random, uint32_t features, uint32_t count, test_problem *made);

/* One memory type, of bytes. */
nnc_plan_problem plain_problem(const nnc_plan_buffer *buffers, size_t count);

/* The first rule that the plan breaks, or NULL. Compares every pair of buffers at every pair of
 * their tasks, so it takes only what random_problem() can make. */
const char *plan_fault(const test_problem *made, const nnc_plan *plan);

/* Where a buffer lies, with its memory type's arenas end to end. */
static inline uint64_t plan_address(const nnc_plan *plan, size_t buffer) {
    return plan->arenas[plan->placements[buffer].arena].base + plan->placements[buffer].offset;
}

#endif
