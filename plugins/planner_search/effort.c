/* Counting steps and seconds, and reporting progress. */
#include "effort.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

enum { STEPS_BETWEEN_LOOKS = 50000, HURRIED_STEPS = 2500000 };

#define MINIMISING_STEPS UINT64_C(1000000000)
#define FITTING_STEPS UINT64_C(10000000000)
#define SECONDS_BETWEEN_REPORTS 0.1

static double monotonic_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e-9 * (double)time.tv_nsec + (double)time.tv_sec;
}

nnc_status effort_begin(const planning *job, effort *work) {
    const nnc_plan_request *request = job->request;
    *work = (effort){.request = request,
                     .step_limit = request->capacity ? FITTING_STEPS : MINIMISING_STEPS,
                     .start = monotonic_seconds(),
                     .next_report = SECONDS_BETWEEN_REPORTS,
                     .progress = {.struct_size = sizeof work->progress}};
    const char *steps = job->host->option(job->host, "steps");
    if (steps && *steps) {
        errno = 0;
        work->step_limit = strtoull(steps, NULL, 10);
        if (errno || work->step_limit == 0 || steps[strspn(steps, "0123456789")])
            return job->host->fail(
                NNC_ERROR_CONFIG,
                "plugin.search.steps must be a positive count in plain digits, not '%s'", steps);
    }
    if (request->hurry)
        work->step_limit = least_bytes(work->step_limit, HURRIED_STEPS);
    return NNC_OK;
}

void effort_look(effort *work) {
    const nnc_plan_request *request = work->request;
    const double seconds = monotonic_seconds() - work->start;
    const double fraction = request->time_limit > 0
                                ? seconds / request->time_limit
                                : (double)work->steps / (double)work->step_limit;
    work->next_look = work->steps + STEPS_BETWEEN_LOOKS;
    work->spent = work->spent || fraction >= 1;
    if (work->spent || !request->observer || seconds < work->next_report)
        return;
    work->next_report = seconds + SECONDS_BETWEEN_REPORTS;
    work->progress.fraction = fraction;
    work->spent = !request->observer(request->observer_user, &work->progress);
}

/* SplitMix64. */
double effort_random(effort *work) {
    uint64_t bits = work->random_state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (double)(bits >> 11) * 0x1p-53;
}
