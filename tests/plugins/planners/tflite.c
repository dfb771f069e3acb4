/* The exact answers of TensorFlow Lite's strategies, from planning/tflite_expected.json. */
#include "base/allocate.h"
#include "plan_rig.h"
#include "planner_greedy/profiles.h"

#include <cjson/cJSON.h>
#include <stdio.h>

enum { MOST = 16 };

static const cJSON *cases_of(const char *kind) {
    static cJSON *all = NULL;
    static char text[1 << 16];
    FILE *file = all ? NULL : fopen(SHARED_DIR "/planning/tflite_expected.json", "r");
    if (file) {
        all = cJSON_ParseWithLength(text, fread(text, 1, sizeof text, file));
        fclose(file);
        REQUIRE(all);
    }
    if (!all)
        test_skip("planning/tflite_expected.json is not in the shared folder");
    return cJSON_GetObjectItem(all, kind);
}

#define FIELD cJSON_GetObjectItem
#define COUNT_OF(list) ((uint32_t)cJSON_GetArraySize(list))

static uint32_t item(const cJSON *list, uint32_t index) {
    return (uint32_t)cJSON_GetArrayItem(list, (int)index)->valueint;
}

static nnc_plan_problem read_records(const cJSON *one, nnc_plan_buffer *buffers,
                                     nnc_plan_memory *memory) {
    nnc_plan_problem problem = plain_problem(buffers, 0);
    for (const cJSON *record = FIELD(one, "records")->child; record; record = record->next) {
        const cJSON *size = FIELD(record, "size");
        nnc_plan_buffer *buffer = &buffers[problem.buffer_count++];
        *buffer = (nnc_plan_buffer){.size = (uint64_t)size->valueint,
                                    .first = (uint32_t)FIELD(record, "first")->valueint,
                                    .last = (uint32_t)FIELD(record, "last")->valueint};
        memory->size_kind = (int32_t)COUNT_OF(size);
        for (uint32_t axis = 0; axis < COUNT_OF(size); axis++)
            buffer->extent[axis] = item(size, axis);
    }
    problem.memories = memory;
    problem.memory_count = 1;
    return problem;
}

static void check_objects(const nnc_plan *plan, const cJSON *expected) {
    const cJSON *ids = FIELD(expected, "object_ids");
    const cJSON *sizes = FIELD(expected, "object_sizes");
    for (uint32_t i = 0; i < COUNT_OF(ids); i++)
        CU_ASSERT_EQUAL(plan->placements[i].arena, item(ids, i));
    REQUIRE(plan->arena_count == COUNT_OF(sizes));
    const nnc_arena *arena = plan->arenas;
    for (const cJSON *size = sizes->child; size; size = size->next, arena++) {
        CU_ASSERT(cJSON_IsArray(size) || arena->size == (uint64_t)size->valueint);
        for (uint32_t axis = 0; axis < COUNT_OF(size); axis++)
            CU_ASSERT_EQUAL(arena->extent[axis], item(size, axis));
    }
}

/* Their total is the highest end, where an arena's size is rounded up to the alignment. */
static void check_offsets(const nnc_plan *plan, const nnc_plan_problem *problem,
                          const cJSON *expected) {
    const cJSON *offsets = FIELD(expected, "offsets");
    uint64_t total = 0;
    for (uint32_t i = 0; i < COUNT_OF(offsets); i++)
        CU_ASSERT_EQUAL(plan_address(plan, i), item(offsets, i));
    for (uint32_t i = 0; i < problem->buffer_count; i++)
        total = most_bytes(total, plan_address(plan, i) + problem->buffers[i].size);
    CU_ASSERT(!FIELD(expected, "total") || total == (uint64_t)FIELD(expected, "total")->valueint);
}

TEST(assignments) {
    size_t count = 0;
    rig_runtime(NULL);
    for (const cJSON *one = cases_of("assignments")->child; one; one = one->next)
        for (const cJSON *way = FIELD(one, "expected")->child; way; way = way->next, count++) {
            const char *strategy = FIELD(way, "strategy")->valuestring;
            const cJSON *alignment = FIELD(way, "alignment");
            nnc_plan_buffer buffers[MOST];
            nnc_plan_memory memory = {.alignment = alignment ? (uint64_t)alignment->valueint : 1};
            const nnc_plan_problem problem = read_records(one, buffers, &memory);
            if (strcmp(FIELD(way, "mode")->valuestring, "objects") == 0)
                check_objects(rig_objects(problem, strategy), way);
            else
                check_offsets(rig_offsets(problem, strategy), &problem, way);
        }
    CU_ASSERT_EQUAL(count, 37);
}

/* After the case's own records, each object gets one that gives it its size. */
TEST(objects_to_offsets) {
    size_t count = 0;
    for (const cJSON *one = cases_of("objects_to_offsets")->child; one; one = one->next, count++) {
        const cJSON *ids = FIELD(one, "object_ids");
        const cJSON *sizes = FIELD(one, "object_sizes");
        nnc_plan_buffer buffers[MOST];
        const nnc_plan_problem problem = plain_problem(buffers, COUNT_OF(ids) + COUNT_OF(sizes));
        char answer[4 * MOST] = "";
        for (uint32_t i = 0; i < problem.buffer_count; i++) {
            const uint32_t object = i < COUNT_OF(ids) ? item(ids, i) : i - COUNT_OF(ids);
            buffers[i] = (nnc_plan_buffer){.size = item(sizes, object), .first = i, .last = i};
            sprintf(answer + strlen(answer), " %u", object);
        }
        rig_script(answer);
        check_offsets(rig_offsets(problem, "scripted_objects"), &problem, one);
    }
    CU_ASSERT_EQUAL(count, 4);
}

static void check_profiles(const cJSON *one, const nnc_plan_request *request) {
    const nnc_host host = {.pool_allocate = pool_allocate};
    planning job;
    profiles all;
    uint64_t *maximums = NULL;
    REQUIRE_OK(planning_begin(&job, &host, request));
    REQUIRE_OK(profiles_create(&job, &all));
    uint32_t task = 0;
    for (const cJSON *profile = FIELD(one, "profiles")->child; profile; profile = profile->next) {
        REQUIRE(task_profile(&all, task++) == COUNT_OF(profile));
        for (uint32_t k = 0; k < COUNT_OF(profile); k++)
            CU_ASSERT_EQUAL(all.live[k], item(profile, k));
    }
    REQUIRE_OK(positional_maximums(&job, &all, &maximums));
    const cJSON *expected = FIELD(one, "positional_maximums");
    for (uint32_t k = 0; k <= COUNT_OF(expected); k++)
        CU_ASSERT_EQUAL(maximums[k], k < COUNT_OF(expected) ? item(expected, k) : 0);
}

TEST(task_profiles) {
    size_t count = 0;
    for (const cJSON *one = cases_of("task_profiles")->child; one; one = one->next, count++) {
        nnc_plan_buffer buffers[MOST];
        nnc_record records[MOST];
        nnc_plan_memory memory = {0};
        const nnc_plan_request request = {.record_stride = sizeof *records,
                                          .record_count =
                                              read_records(one, buffers, &memory).buffer_count,
                                          .records = records,
                                          .pool = pool_create(&system_allocator)};
        for (uint32_t i = 0; i < request.record_count; i++)
            records[i] = (nnc_record){buffers[i].size, .first = buffers[i].first,
                                      .horizon = buffers[i].last};
        check_profiles(one, &request);
        pool_destroy(request.pool);
    }
    CU_ASSERT_EQUAL(count, 4);
}

/* Each tensor is written by a task on a stream of its own, and one that nothing reads is kept. */
static bool may_share(const cJSON *graph, uint32_t x, uint32_t y) {
    uint32_t streams[MOST];
    uint32_t uses[MOST][MOST];
    nnc_plan_buffer tensors[MOST];
    nnc_plan_dependency edges[MOST * MOST];
    nnc_plan_problem problem = plain_problem(NULL, 2);
    for (const cJSON *children = graph->child; children; children = children->next) {
        const uint32_t task = problem.task_count++;
        const uint32_t count = COUNT_OF(children);
        streams[task] = task;
        for (uint32_t i = 0; i < count; i++) {
            uses[task][i] = item(children, i);
            edges[problem.dependency_count++] = (nnc_plan_dependency){task, uses[task][i]};
        }
        tensors[task] = (nnc_plan_buffer){.size = 1,
                                          .first = task,
                                          .last = count ? uses[task][count - 1] : task,
                                          .uses = uses[task],
                                          .use_count = count,
                                          .flags = count ? 0 : NNC_PLAN_KEEP};
    }
    problem.buffers = (const nnc_plan_buffer[]){tensors[x], tensors[y]};
    problem.task_streams = streams;
    problem.dependencies = edges;
    return rig_objects(problem, "greedy_in_order")->arena_count == 1;
}

TEST(reallocation_graphs) {
    size_t count = 0;
    rig_runtime(NULL);
    for (const cJSON *one = cases_of("reallocation_graphs")->child; one; one = one->next, count++) {
        const cJSON *graph = FIELD(one, "dependencies");
        uint32_t x = 0;
        for (const cJSON *list = FIELD(one, "reallocation")->child; list; list = list->next, x++)
            for (uint32_t y = 0, next = 0; y < COUNT_OF(graph); y++) {
                const bool listed = next < COUNT_OF(list) && item(list, next) == y;
                CU_ASSERT_EQUAL(may_share(graph, x, y), listed);
                next += listed;
            }
    }
    CU_ASSERT_EQUAL(count, 4);
}
