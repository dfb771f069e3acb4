/* The plugin's entry, and the choice among the rules for size classes. */
#include "blocks.h"

#include "common/ascii.h"

enum { AUTO_LIMIT = 1000 };

/* With `hybrid` both are tried, and the first wins a tie. */
static const struct {
    const char *name;
    void (*find)(const planning *job, size_classes *classes);
} class_rules[] = {{"binary", classes_binary}, {"max", classes_max}};

static nnc_status best_blocks(const planning *job, bool nest, block_plan *best) {
    const char *wanted = job->host->option(job->host, "classes");
    const bool hybrid = !wanted || !*wanted || ascii_equal(wanted, "hybrid");
    *best = (block_plan){0};
    for (size_t i = 0; i < NNC_COUNT(class_rules); i++) {
        if (!hybrid && !ascii_equal(wanted, class_rules[i].name))
            continue;
        size_classes classes;
        block_plan plan;
        class_rules[i].find(job, &classes);
        NNC_TRY(blocks_assign(job, &classes, &plan));
        if (nest && classes.count > 1)
            NNC_TRY(blocks_nest(&plan));
        if (!best->blocks || plan.total < best->total)
            *best = plan;
    }
    if (best->blocks)
        return NNC_OK;
    job->host->fail(NNC_ERROR_CONFIG,
                    "plugin.blockreuse.classes must be binary, max or hybrid, not '%s'", wanted);
    return NNC_ERROR_CONFIG;
}

static nnc_status offsets_by_blocks(const nnc_host *host, const nnc_plan_request *request,
                                    uint64_t *offsets) {
    planning job;
    block_plan plan;
    NNC_TRY(planning_begin(&job, host, request));
    NNC_TRY(best_blocks(&job, true, &plan));
    blocks_lay_out(&plan, offsets);
    return NNC_OK;
}

/* Objects cannot lie inside one another, so these are the blocks of the first pass. */
static nnc_status objects_by_blocks(const nnc_host *host, const nnc_plan_request *request,
                                    uint32_t *objects) {
    planning job;
    block_plan plan;
    NNC_TRY(planning_begin(&job, host, request));
    NNC_TRY(best_blocks(&job, false, &plan));
    for (uint32_t i = 0; i < job.count; i++)
        objects[i] = plan.tenants[i].block;
    return NNC_OK;
}

static const nnc_planner planner = {
    .struct_size = sizeof planner,
    .understands = NNC_UNDERSTANDS_STREAMS | NNC_UNDERSTANDS_GROUPS,
    .name = "blockreuse",
    .description = "blocks in size classes, reused on each stream and nested by lifetime",
    .auto_limit = AUTO_LIMIT,
    .priority = 40,
    .plan_offsets = offsets_by_blocks,
    .plan_objects = objects_by_blocks,
};

static const nnc_table tables[] = {{NNC_TABLE_PLANNER, &planner}, {NULL, NULL}};
static const char *const options[] = {"classes", NULL};

NNC_PLUGIN(.name = "planner_blockreuse", .version = NNCORE_VERSION, .tables = tables,
           .options = options)
