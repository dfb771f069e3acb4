/* Planners, on random problems. The core's verifier judges every plan. */
#include "support/random.h"
#include "verify/suite.h"

#include <nncore/planner.h>

enum { ROUNDS = 60, MOST_BUFFERS = 24, TASKS = 16, SEED_STEP = 7919 };

typedef struct sample_problem {
    nnc_plan_problem problem;
    nnc_plan_buffer buffers[MOST_BUFFERS];
    nnc_plan_memory memory;
    uint32_t streams[TASKS];
    nnc_plan_dependency dependencies[TASKS];
} sample_problem;

typedef struct problem_kind {
    const char *name;
    const char *assignment;
    int32_t size_kind;
    bool constrained; /* with alignments, flags and a group */
    bool streams;
} problem_kind;

static const problem_kind kinds[] = {
    {"offsets", "offsets"},
    {"shared objects", "objects"},
    {"alignments, flags and groups", "offsets", .constrained = true},
    {"two streams", "offsets", .streams = true},
    {"2-D extents", "objects", NNC_SIZE_2D},
    {"3-D extents", "objects", NNC_SIZE_3D},
    {"BHWC shapes", "objects", NNC_SIZE_BHWC},
};

static nnc_plan_buffer draw_buffer(const problem_kind *kind, uint32_t index, uint64_t *seed) {
    static const uint32_t flags[] = {
        NNC_PLAN_WORKSPACE, NNC_PLAN_FRESH, NNC_PLAN_KEEP, 0, 0, 0, 0, 0};
    nnc_plan_buffer buffer = {.first = random_below(seed, TASKS)};
    buffer.last = buffer.first + random_below(seed, (TASKS - buffer.first + 1) / 2);
    for (int32_t axis = 0; axis < kind->size_kind; axis++)
        buffer.extent[axis] = 1 + random_below(seed, 4);
    if (kind->size_kind == NNC_SIZE_BYTES)
        buffer.size = UINT64_C(1) + random_below(seed, index % 2 ? 8 : 5000);
    if (kind->constrained && index < 3) {
        buffer.group = 1;
    } else if (kind->constrained) {
        buffer.alignment = UINT64_C(1) << random_below(seed, 8);
        buffer.flags = flags[random_below(seed, NNC_COUNT(flags))];
    }
    return buffer;
}

static void draw_problem(const problem_kind *kind, uint64_t seed, sample_problem *sample) {
    /* Fewer with alignments, which leave an exact search no bound to stop at. */
    const uint32_t count =
        1 + random_below(&seed, kind->constrained ? MOST_BUFFERS / 3 : MOST_BUFFERS);
    *sample = (sample_problem){.memory = {.name = "sample", .size_kind = kind->size_kind}};
    for (uint32_t i = 0; i < count; i++)
        sample->buffers[i] = draw_buffer(kind, i, &seed);
    sample->problem = (nnc_plan_problem){
        .struct_size = sizeof sample->problem,
        .buffer_stride = sizeof *sample->buffers,
        .buffer_count = count,
        .buffers = sample->buffers,
        .memory_stride = sizeof sample->memory,
        .memory_count = 1,
        .memories = &sample->memory,
        .task_count = TASKS,
        .task_streams = kind->streams ? sample->streams : NULL,
        .dependencies = sample->dependencies,
    };
    for (uint32_t task = 1; kind->streams && task < TASKS; task++) {
        sample->streams[task] = random_below(&seed, 2);
        if (random_below(&seed, 2))
            sample->dependencies[sample->problem.dependency_count++] =
                (nnc_plan_dependency){random_below(&seed, task), task};
    }
}

static nnc_status plan_twice(suite *s, const nnc_plan_problem *problem,
                             const nnc_plan_options *chosen) {
    nnc_plan *first = NULL;
    nnc_plan *second = NULL;
    nnc_status status = nnc_plan_create(s->runtime, problem, chosen, &first);
    if (status == NNC_OK)
        status = nnc_plan_create(s->runtime, problem, chosen, &second);
    for (uint32_t i = 0; status == NNC_OK && i < problem->buffer_count; i++)
        if (first->placements[i].arena != second->placements[i].arena ||
            first->placements[i].offset != second->placements[i].offset)
            status = fail("a second plan puts buffer %u elsewhere, but a planner must be a pure "
                          "function",
                          i);
    nnc_plan_destroy(first);
    nnc_plan_destroy(second);
    return status;
}

static nnc_status check_kind(suite *s, const char *planner, const problem_kind *kind) {
    const nnc_plan_options chosen = {sizeof chosen, planner, kind->assignment};
    size_t solved = 0;
    nnc_status status = NNC_OK;
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        sample_problem sample;
        draw_problem(kind, round * SEED_STEP, &sample);
        status = plan_twice(s, &sample.problem, &chosen);
        if (status != NNC_OK && status != NNC_ERROR_UNSUPPORTED)
            return explain(status, "problem %d, of %u buffers", (int)round,
                           sample.problem.buffer_count);
        solved += status == NNC_OK;
    }
    check_note(s, "%zu of %d problems taken", solved, ROUNDS);
    if (solved == 0 && kind == kinds)
        return explain(status, "it takes no problem at all");
    return solved ? NNC_OK : status;
}

void verify_planner(suite *s, const nnc_feature *planner) {
    for (const problem_kind *kind = kinds; kind < kinds + NNC_COUNT(kinds); kind++)
        if (check_begin(s, "planner %s, %s", planner->name, kind->name))
            check_end(s, check_kind(s, planner->name, kind));
}
