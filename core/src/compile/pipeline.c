/* Specializes and rewrites a stage or takes it from a template, and has it compiled. */
#include "compile/pipeline.h"

#include "compile/rewrite.h"

#include <nncore/util.h>

static nnc_status make_graph(const stage_request *request, template_set *templates,
                             stage_graph *stage) {
    NNC_TRY(stage_open(request, templates_want_trace(templates, request), stage));
    NNC_TRY(templates_instantiate(templates, request, stage));
    if (stage->is_from_template)
        return NNC_OK;
    NNC_TRY(stage_specialize(request, stage));
    if (stage->working->outputs.count > 0)
        NNC_TRY(rewrite_graph(request->compiler, stage->working));
    stage_settle_lineage(request, stage);
    return templates_learn(templates, request, stage);
}

static nnc_status attempt(const stage_request *request, template_set *templates, uint64_t spent,
                          stage_graph *stage, executable **exe) {
    nnc_status status = make_graph(request, templates, stage);
    stage_close(stage);
    *exe = NULL;
    if (status == NNC_OK && request->extent == ONE_STAGE)
        spent += stage_exported_bytes(stage);
    if (status == NNC_OK && (request->extent != ONE_STAGE || stage->exports.count > 0))
        status = executable_create(request->compiler, stage->working, &stage->ports, spent, exe);
    if (status != NNC_OK)
        graph_destroy_working(stage->working);
    return status;
}

/* A template's graph can fail where a new one would not, since a node that its target refuses at
 * this size could be decomposed. And if both fail, the rules give the better message. */
nnc_status compile_stage(const stage_request *request, template_set *templates, uint64_t spent,
                         stage_graph *stage, executable **exe) {
    const nnc_status status = attempt(request, templates, spent, stage, exe);
    const bool retries =
        status != NNC_OK && status != NNC_ERROR_NO_MEMORY && stage->is_from_template;
    return retries ? attempt(request, NULL, spent, stage, exe) : status;
}
