/* Times steps on one thread, over zeros, without adding them to the program. */
#include "cpu/compile/chain.h"

#include <math.h>
#include <time.h>

enum { REPEATS = 5 };

compiler autotune_begin(const compiler *c) {
    compiler trial = *c;
    trial.threads = 1;
    trial.steps = NULL;
    trial.step_count = trial.step_capacity = 0;
    return trial;
}

view autotune_view(compiler *trial, view v) {
    storage *stand_in = v.storage ? compiler_allocate(trial, 1, sizeof *stand_in) : NULL;
    if (stand_in) {
        *stand_in = *v.storage;
        v.storage = stand_in;
    }
    return v;
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static char *aligned_zeros(compiler *c, nnc_pool *pool, int64_t bytes) {
    char *memory = c->host->pool_allocate(pool, (size_t)bytes + NNC_HOST_ALIGNMENT, 1);
    compiler_ok(c, memory ? NNC_OK : NNC_ERROR_NO_MEMORY);
    return memory ? memory + -(uintptr_t)memory % NNC_HOST_ALIGNMENT : NULL;
}

static double time_step(compiler *c, nnc_pool *pool, const step *s) {
    frame f = {.scratch = aligned_zeros(c, pool, s->scratch_bytes), .host = c->host};
    for (int i = 0; i < s->operand_count && c->status == NNC_OK; i++) {
        const view *v = &s->operands[i];
        char *memory = v->storage ? aligned_zeros(c, pool, v->storage->bytes) : NULL;
        f.data[i] = memory ? memory + v->offset * (int64_t)nnc_type_size(v->type) : NULL;
    }
    double least = INFINITY;
    for (int repeat = 0; repeat < REPEATS && c->status == NNC_OK; repeat++) {
        const double start = seconds_now();
        for (int64_t part = 0; part < s->parts; part++)
            run_step_part(s, &f, part);
        least = fmin(least, seconds_now() - start);
    }
    return least;
}

double autotune_end(compiler *c, const compiler *trial) {
    nnc_pool *pool = compiler_ok(c, trial->status) ? c->host->pool_create(c->host) : NULL;
    if (!pool) {
        compiler_ok(c, NNC_ERROR_NO_MEMORY);
        return INFINITY;
    }
    double seconds = 0;
    for (size_t i = 0; i < trial->step_count; i++)
        seconds += time_step(c, pool, trial->steps[i]);
    c->host->pool_destroy(pool);
    return seconds;
}
