/* Finds the fastest tile and work-group size of a dispatch, among those that give the results
 * of the first that is right. */
#include "tuner/timing.h"

#include "tuner/scratch.h"
#include "verify/verify.h"

#include <inttypes.h>

/* A launch must win by this factor, so that noise does not displace the default. */
#define CLEAR_GAIN 0.98

static const struct {
    size_t tiles; /* how many of the likeliest are tried */
    int repeats;
    uint32_t least_group;
    uint32_t sides[16]; /* of a group, ending with zero */
} efforts[] = {
    [TUNE_RAPID] = {4, 3, 32, {1, 4, 16, 64}},
    [TUNE_NORMAL] = {MAX_TILES, 5, 16, {1, 2, 4, 8, 16, 32, 64, 128, 256}},
    [TUNE_EXHAUSTIVE] = {MAX_TILES, 9, 1, {1, 2, 3, 4, 6, 7, 8, 12, 16, 24, 32, 64, 128, 256, 512}},
};

typedef struct session {
    const dispatch *dispatch;
    scratch scratch;
    launch best, best_unstaged; /* only the second can have another group */
    uint64_t best_ns, best_unstaged_ns, default_ns;
    int tried, differing;
} session;

static nnc_status read_duration(const backend *b, cl_event event, uint64_t *ns) {
    cl_ulong start = 0, stop = 0;
    NNC_TRY(CL_CALL(b, clWaitForEvents, 1, &event));
    NNC_TRY(CL_CALL(b, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START, sizeof start,
                    &start, NULL));
    NNC_TRY(CL_CALL(b, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END, sizeof stop, &stop,
                    NULL));
    *ns = stop - start;
    return NNC_OK;
}

/* The least of several runs. The first may include a build, so a loser gets two. */
static nnc_status time_kernel(const session *s, const launch *l, cl_kernel kernel,
                              uint64_t *least) {
    static const uint64_t offsets[MAX_ARGUMENTS] = {0};
    const backend *b = s->dispatch->backend;
    NNC_TRY(dispatch_set_arguments(s->dispatch, kernel, s->scratch.memory, offsets));
    NNC_TRY(scratch_clear_output(&s->scratch));
    for (int run = 0; run <= efforts[b->options.tune_mode].repeats; run++) {
        cl_event event = NULL;
        uint64_t ns = 0;
        NNC_TRY(dispatch_enqueue(s->dispatch, l, kernel, s->scratch.queue, &event));
        const nnc_status status = read_duration(b, event, &ns);
        b->cl.clReleaseEvent(event);
        NNC_TRY(status);
        *least = ns < *least ? ns : *least;
        if (run > 0 && *least / 2 > s->best_ns)
            break;
    }
    return NNC_OK;
}

/* Drivers refuse some launches that their limits allow, so a failure only rules that one out. */
static nnc_status rule_out(nnc_status failure) {
    return failure == NNC_ERROR_NO_MEMORY ? failure : NNC_OK;
}

static nnc_status consider(session *s, const launch *l) {
    cl_kernel kernel = NULL;
    uint64_t ns = UINT64_MAX;
    nnc_status status = dispatch_create_kernel(s->dispatch, l, &kernel);
    if (status == NNC_OK) {
        status = time_kernel(s, l, kernel, &ns);
        s->dispatch->backend->cl.clReleaseKernel(kernel);
    }
    if (status != NNC_OK)
        return rule_out(status);
    const bool is_best = (double)ns < CLEAR_GAIN * (double)s->best_ns;
    const bool is_best_unstaged = !l->staged && ns < s->best_unstaged_ns;
    bool same = true;
    if (is_best || is_best_unstaged)
        status = scratch_compare_output(&s->scratch, &same);
    s->differing += !same;
    if (status != NNC_OK || !same)
        return rule_out(status);
    if (s->tried++ == 0)
        s->default_ns = ns;
    if (is_best) {
        s->best = *l;
        s->best_ns = ns;
    }
    if (is_best_unstaged) {
        s->best_unstaged = *l;
        s->best_unstaged_ns = ns;
    }
    return NNC_OK;
}

/* Tries other groups for one tile, leaving out those that would mostly idle. */
static nnc_status consider_groups(session *s, launch usual) {
    const dispatch *d = s->dispatch;
    const tune_mode mode = d->backend->options.tune_mode;
    size_t largest = 0, items[3];
    const nnc_status status = dispatch_largest_group(d, &usual, &largest);
    if (status != NNC_OK)
        return rule_out(status);
    launch l = usual;
    l.group[0] = l.group[1] = 1;
    launch_global_size(d, &l, items);
    items[0] = d->grid == GRID_TEAMS ? d->work[0] : items[0];
    for (const uint32_t *x = efforts[mode].sides; *x && *x < 2 * items[0]; x++) {
        for (const uint32_t *y = efforts[mode].sides; *y && *y < 2 * items[1]; y++) {
            l.group[0] = *x;
            l.group[1] = *y;
            const size_t size = launch_group_size(&l);
            if (size >= efforts[mode].least_group && size <= largest && launch_is_valid(d, &l) &&
                memcmp(&l, &usual, sizeof l) != 0)
                NNC_TRY(consider(s, &l));
        }
    }
    return NNC_OK;
}

static nnc_status consider_tile(session *s, launch l) {
    nnc_status status = dispatch_fit_group(s->dispatch, &l);
    if (status == NNC_OK)
        status = verify_launch(s->dispatch, &l);
    if (status != NNC_OK)
        return rule_out(status);
    NNC_TRY(consider(s, &l));
    const bool exhaustive = s->dispatch->backend->options.tune_mode == TUNE_EXHAUSTIVE;
    return exhaustive ? consider_groups(s, l) : NNC_OK;
}

static nnc_status search(session *s) {
    const tune_mode mode = s->dispatch->backend->options.tune_mode;
    launch candidates[MAX_TILES];
    const size_t count = launch_candidates(s->dispatch, candidates);
    NNC_TRY(scratch_begin(&s->scratch, s->dispatch));
    NNC_TRY(scratch_upload(&s->scratch));
    for (size_t i = 0; i < count && i < efforts[mode].tiles; i++)
        NNC_TRY(consider_tile(s, candidates[i]));
    const bool done = mode == TUNE_EXHAUSTIVE || s->best_unstaged_ns == UINT64_MAX;
    return done ? NNC_OK : consider_groups(s, s->best_unstaged);
}

nnc_status time_launches(dispatch *d, bool *found) {
    backend *b = d->backend;
    session s = {.dispatch = d, .best_ns = UINT64_MAX, .best_unstaged_ns = UINT64_MAX};
    const nnc_status status = search(&s);
    scratch_end(&s.scratch);
    if (s.differing)
        b->host->log(b->host, NNC_LOG_WARNING,
                     "%d launches of %s give other results than its default, and are not used",
                     s.differing, d->kernel);
    *found = status == NNC_OK && s.tried > 0;
    if (!*found)
        return status;
    d->launch = s.best;
    b->host->log(b->host, NNC_LOG_PROGRESS,
                 "tuning %u: %s %" PRIu64 "x%" PRIu64 "x%" PRIu64 " from %" PRIu64 " to %" PRIu64
                 " us, the best of %d",
                 ++b->tuned_count, d->kernel, d->work[0], d->work[1], d->work[2],
                 s.default_ns / 1000, s.best_ns / 1000, s.tried);
    return NNC_OK;
}
