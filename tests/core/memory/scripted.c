/* A planner that gives whatever its `answer` option lists, right or wrong. */
#include <nncore/planner.h>

#include <stdlib.h>

static nnc_status give_offsets(const nnc_host *host, const nnc_plan_request *request,
                               uint64_t *offsets) {
    char *text = (char *)host->option(host, "answer");
    for (uint32_t i = 0; i < request->record_count && text && *text; i++)
        offsets[i] = strtoull(text, &text, 10);
    return NNC_OK;
}

static nnc_status give_objects(const nnc_host *host, const nnc_plan_request *request,
                               uint32_t *objects) {
    char *text = (char *)host->option(host, "answer");
    for (uint32_t i = 0; i < request->record_count && text && *text; i++)
        objects[i] = (uint32_t)strtoul(text, &text, 10);
    return NNC_OK;
}

static const nnc_planner of_offsets = {
    sizeof of_offsets, NNC_UNDERSTANDS_GROUPS | NNC_UNDERSTANDS_STREAMS, "scripted_offsets",
    .priority = 1000, .plan_offsets = give_offsets};
static const nnc_planner of_objects = {sizeof of_objects, 0, "scripted_objects",
                                       .size_kinds = UINT32_MAX, .plan_objects = give_objects};
static const nnc_table tables[] = {
    {NNC_TABLE_PLANNER, &of_offsets}, {NNC_TABLE_PLANNER, &of_objects}, {NULL, NULL}};
static const char *const options[] = {"answer", NULL};

NNC_PLUGIN(.name = "scripted", .version = "1", .tables = tables, .options = options)
