/* Keeps the latest runtime and plan. */
#include "plan_rig.h"

#include <stdio.h>
#include <stdlib.h>

ration rig_ration = {.left = -1};

static struct {
    nnc_runtime *runtime;
    nnc_plan *plan;
} rig;

static void tear_down(void) {
    nnc_plan_destroy(rig.plan);
    nnc_runtime_destroy(rig.runtime);
    rig.plan = NULL;
    rig.runtime = NULL;
}

static nnc_runtime *open_with(const char *first, const char *second) {
    static bool registered = false;
    registered = registered || atexit(tear_down) == 0;
    tear_down();
    const char *const settings[] = {"run.threads=1", ("plugins.path=" BUILD_DIR "/lib/nncore"),
                                    first, second, NULL};
    const nnc_runtime_options options = {sizeof options, NULL, settings,
                                         rationed_allocator(&rig_ration)};
    REQUIRE_OK(nnc_runtime_create(&options, &rig.runtime));
    return rig.runtime;
}

nnc_runtime *rig_runtime(const char *setting) {
    return open_with(setting, NULL);
}

nnc_runtime *rig_script(const char *answer) {
    char setting[256];
    snprintf(setting, sizeof setting, "plugin.scripted.answer=%s", answer);
    return open_with("plugin.scripted.file=" SCRIPTED_PLUGIN, setting);
}

nnc_status rig_try(const nnc_plan_problem *problem, nnc_plan_options options,
                   const nnc_plan **plan) {
    nnc_plan_destroy(rig.plan);
    options.struct_size = sizeof options;
    const nnc_status status = nnc_plan_create(rig.runtime, problem, &options, &rig.plan);
    if (plan)
        *plan = rig.plan;
    return status;
}

const nnc_plan *rig_offsets(nnc_plan_problem problem, const char *planner) {
    REQUIRE_OK(rig_try(&problem, (nnc_plan_options){.planner = planner}, NULL));
    return rig.plan;
}

const nnc_plan *rig_objects(nnc_plan_problem problem, const char *planner) {
    const nnc_plan_options options = {.planner = planner, .assignment = "objects"};
    REQUIRE_OK(rig_try(&problem, options, NULL));
    return rig.plan;
}
