/* The plugin's table of strategies, and the two that need no method of their own. */
#include "common/planning.h"
#include "strategies.h"

/* By breadth, and by size for objects, take quadratic time; the latter up to cubic. */
enum { QUADRATIC_LIMIT = 20000, QUADRATIC_AUTO_LIMIT = 500, LINEAR_AUTO_LIMIT = 5000 };

static nnc_status objects_naive(const nnc_host *host, const nnc_plan_request *request,
                                uint32_t *objects) {
    (void)host;
    for (uint32_t i = 0; i < request->record_count; i++)
        objects[i] = i;
    return NNC_OK;
}

static nnc_status total_size(const planning *job, const uint32_t *objects, uint64_t *total) {
    uint64_t *sizes = NULL;
    PLANNING_ARRAY(job, sizes, job->count);
    for (uint32_t i = 0; i < job->count; i++)
        sizes[objects[i]] = most_bytes(sizes[objects[i]], record_at(job, i)->size);
    *total = 0;
    for (uint32_t i = 0; i < job->count; i++)
        *total += sizes[i];
    return NNC_OK;
}

static nnc_status objects_best(const nnc_host *host, const nnc_plan_request *request,
                               uint32_t *objects) {
    planning job;
    uint32_t *by_breadth = NULL;
    uint64_t size_total = 0;
    uint64_t breadth_total = 0;
    NNC_TRY(planning_begin(&job, host, request));
    PLANNING_ARRAY(&job, by_breadth, job.count);
    NNC_TRY(objects_by_size(host, request, objects));
    NNC_TRY(objects_by_breadth(host, request, by_breadth));
    NNC_TRY(total_size(&job, objects, &size_total));
    NNC_TRY(total_size(&job, by_breadth, &breadth_total));
    if (breadth_total < size_total)
        memcpy(objects, by_breadth, job.count * sizeof *objects);
    return NNC_OK;
}

enum { IMAGES = 1 << NNC_SIZE_2D | 1 << NNC_SIZE_3D, ALL_KINDS = IMAGES | 1 << NNC_SIZE_BHWC };

#define STRATEGY(also_understands, ...)                                                            \
    {                                                                                              \
        NNC_TABLE_PLANNER, &(const nnc_planner) {                                                  \
            sizeof(nnc_planner), NNC_UNDERSTANDS_ALIGNMENTS | (also_understands), __VA_ARGS__      \
        }                                                                                          \
    }

static const nnc_table tables[] = {
    STRATEGY(NNC_UNDERSTANDS_STREAMS, .name = "naive", .description = "an object for each buffer",
             .size_kinds = ALL_KINDS, .auto_limit = 1, .priority = -10,
             .plan_objects = objects_naive),
    STRATEGY(0, .name = "equality", .description = "reuses objects of exactly the same size",
             .size_kinds = ALL_KINDS, .auto_limit = LINEAR_AUTO_LIMIT, .priority = 10,
             .plan_objects = objects_by_equality),
    STRATEGY(NNC_UNDERSTANDS_STREAMS, .name = "greedy_in_order",
             .description = "in running order, takes the free object nearest in size",
             .size_kinds = IMAGES, .auto_limit = UINT32_MAX, .priority = 50,
             .plan_objects = objects_in_order),
    STRATEGY(0, .name = "greedy_by_breadth",
             .description = "gives objects to the buffers of the fullest tasks first",
             .object_limit = QUADRATIC_LIMIT, .auto_limit = QUADRATIC_AUTO_LIMIT, .priority = 60,
             .plan_objects = objects_by_breadth),
    STRATEGY(NNC_UNDERSTANDS_STREAMS, .name = "greedy_by_size",
             .description = "largest first, each in the smallest gap or the nearest object",
             .object_limit = QUADRATIC_LIMIT, .auto_limit = UINT32_MAX, .priority = 100,
             .plan_offsets = offsets_by_size, .plan_objects = objects_by_size),
    STRATEGY(0, .name = "greedy_best",
             .description = "the better of greedy_by_size and greedy_by_breadth, for objects",
             .object_limit = QUADRATIC_LIMIT, .auto_limit = 1, .plan_objects = objects_best),
    {NULL, NULL},
};

NNC_PLUGIN(.name = "planner_greedy", .version = NNCORE_VERSION, .tables = tables)
