/* The time of each task, over some runs. */
#ifndef NNCORE_RUN_COMMANDS_PROFILE_H
#define NNCORE_RUN_COMMANDS_PROFILE_H

#include "support/failure.h"
#include "support/json.h"

#include <nncore/report.h>

typedef struct task_times task_times;

typedef struct profile {
    size_t run_count;
    task_times *tasks; /* in the order in which they first ran */
    size_t task_count;
    size_t last_seen;
    size_t index_limit; /* above that of every task seen */
    FILE *trace;        /* NULL if none is written */
    size_t traced_count;
    uint64_t start_ns;
} profile;

/* Observes `run_count` runs. `trace_path` may be NULL. Release the profile whatever the outcome. */
nnc_status profile_runs(nnc_context *context, size_t run_count, const char *trace_path,
                        profile *result);
void profile_release(profile *result);

void profile_print(const profile *result);
void profile_json(json_object *parent, const profile *result);

/* What is left on the reference backend, from 0 to 1. Work counts a loop's body once, and both
 * branches of an If. */
double reference_work_share(const nnc_report *report);
double reference_time_share(const profile *result);

#endif
