/* A CSV file, through the reader, every planner, the verifier and the writers. */
#include "fuzz/fuzz.h"
#include "plan/picture.h"
#include "plan/sheet.h"
#include "support/allocate.h"

#include <stdlib.h>

static void plan_and_write(nnc_runtime *runtime, const sheet *parsed, const char *planner,
                           const char *assignment) {
    const nnc_plan_options options = {sizeof options, planner, assignment};
    nnc_plan *plan = NULL;
    const nnc_status status = nnc_plan_create(runtime, &parsed->problem, &options, &plan);
    if (status == NNC_ERROR_PLUGIN || (plan && plan->arena_bytes < plan->lower_bound_bytes))
        abort();
    FILE *sink = plan && !planner ? fopen("/dev/null", "w") : NULL;
    if (sink) {
        sheet_write(sink, parsed, plan);
        problem_write(sink, &parsed->problem, plan);
        draw_plan(sink, "title", &parsed->problem, plan, parsed->times);
        fclose(sink);
    }
    nnc_plan_destroy(plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static nnc_runtime *runtime = NULL;
    const char *const settings[] = {"plugins.path=" BUILD_DIR "/lib/nncore", "run.threads=1",
                                    "plugin.search.steps=20000", NULL};
    const nnc_runtime_options options = {sizeof options, .settings = settings};
    if (!runtime && nnc_runtime_create(&options, &runtime) != NNC_OK)
        abort();
    char *text = memcpy(allocate(size + 1, 1), data, size);
    sheet parsed;
    if (sheet_parse(text, &parsed) == NNC_OK) {
        const char *assignment = size % 2 ? "objects" : "offsets";
        plan_and_write(runtime, &parsed, NULL, assignment);
        for (size_t i = 0; nnc_runtime_planner(runtime, i); i++)
            plan_and_write(runtime, &parsed, nnc_runtime_planner(runtime, i)->name, assignment);
    }
    sheet_release(&parsed);
    free(text);
    return 0;
}
