/* Finds the fastest tile and work-group size of a dispatch by timing it on zeroed scratch memory.
 */
#include "driver/dispatch.h"

#include <inttypes.h>
#include <stdio.h>

enum { ID_SIZE = 2 * NAME_SIZE };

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
    cl_command_queue queue;
    void *memory[MAX_ARGUMENTS];
    launch best, best_unstaged; /* only the second can have another group */
    uint64_t best_ns, best_unstaged_ns, default_ns;
    int tried;
} session;

static nnc_status create_scratch(session *s, uint32_t index) {
    const backend *b = s->dispatch->backend;
    const region *r = &s->dispatch->arguments[index].region;
    cl_mem memory = NULL;
    NNC_TRY(memory_create(b, r->memory_type, r->size, r->extent, &memory));
    s->memory[index] = memory;
    if (r->memory_type == MEMORY_BUFFER)
        return b->calls.zero(s->dispatch->backend, s->queue, memory, 0, r->size);
    const float black[4] = {0};
    const size_t origin[3] = {0}, extent[3] = {r->extent[0], r->extent[1], 1};
    return CL_CALL(b, clEnqueueFillImage, s->queue, memory, black, origin, extent, 0, NULL, NULL);
}

static nnc_status begin(session *s) {
    const backend *b = s->dispatch->backend;
    cl_int code = CL_SUCCESS;
    s->queue = clCreateCommandQueue(b->context, b->device.id, CL_QUEUE_PROFILING_ENABLE, &code);
    NNC_TRY(cl_check(b, code, "clCreateCommandQueue"));
    for (uint32_t i = 0; i < argument_count(s->dispatch); i++)
        NNC_TRY(create_scratch(s, i));
    return NNC_OK;
}

static void end(session *s) {
    backend *b = s->dispatch->backend;
    if (s->queue)
        b->calls.destroy_queue(b, s->queue);
    for (uint32_t i = 0; i < MAX_ARGUMENTS && s->memory[i]; i++)
        clReleaseMemObject(s->memory[i]);
}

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
    NNC_TRY(dispatch_set_arguments(s->dispatch, kernel, s->memory, offsets));
    for (int run = 0; run <= efforts[b->options.tune_mode].repeats; run++) {
        cl_event event = NULL;
        uint64_t ns = 0;
        NNC_TRY(dispatch_enqueue(s->dispatch, l, kernel, s->queue, &event));
        const nnc_status status = read_duration(b, event, &ns);
        clReleaseEvent(event);
        NNC_TRY(status);
        *least = ns < *least ? ns : *least;
        if (run > 0 && *least / 2 > s->best_ns)
            break;
    }
    return NNC_OK;
}

/* Drivers refuse some launches that their limits allow, so a failure only rules this one out. */
static nnc_status consider(session *s, const launch *l) {
    cl_kernel kernel = NULL;
    uint64_t ns = UINT64_MAX;
    nnc_status status = dispatch_kernel(s->dispatch, l, &kernel);
    if (status == NNC_OK) {
        status = time_kernel(s, l, kernel, &ns);
        clReleaseKernel(kernel);
    }
    if (status != NNC_OK)
        return status == NNC_ERROR_NO_MEMORY ? status : NNC_OK;
    if (s->tried++ == 0)
        s->default_ns = ns;
    if ((double)ns < CLEAR_GAIN * (double)s->best_ns) {
        s->best = *l;
        s->best_ns = ns;
    }
    if (!l->staged && ns < s->best_unstaged_ns) {
        s->best_unstaged = *l;
        s->best_unstaged_ns = ns;
    }
    return NNC_OK;
}

/* Tries other groups for one tile, leaving out those that would mostly idle. */
static nnc_status consider_groups(session *s, launch usual) {
    const dispatch *d = s->dispatch;
    const tune_mode mode = d->backend->options.tune_mode;
    size_t items[3];
    launch l = usual;
    l.group[0] = l.group[1] = 1;
    launch_global_size(d, &l, items);
    items[0] = d->grid == GRID_TEAMS ? d->work[0] : items[0];
    for (const uint32_t *x = efforts[mode].sides; *x && *x < 2 * items[0]; x++) {
        for (const uint32_t *y = efforts[mode].sides; *y && *y < 2 * items[1]; y++) {
            l.group[0] = *x;
            l.group[1] = *y;
            if (*x * *y >= efforts[mode].least_group && launch_is_valid(d, &l) &&
                memcmp(&l, &usual, sizeof l) != 0)
                NNC_TRY(consider(s, &l));
        }
    }
    return NNC_OK;
}

static nnc_status search(session *s) {
    const tune_mode mode = s->dispatch->backend->options.tune_mode;
    launch candidates[MAX_TILES];
    const size_t count = launch_candidates(s->dispatch, candidates);
    NNC_TRY(begin(s));
    for (size_t i = 0; i < count && i < efforts[mode].tiles; i++) {
        NNC_TRY(consider(s, &candidates[i]));
        if (mode == TUNE_EXHAUSTIVE)
            NNC_TRY(consider_groups(s, candidates[i]));
    }
    const bool done = mode == TUNE_EXHAUSTIVE || s->best_unstaged_ns == UINT64_MAX;
    return done ? NNC_OK : consider_groups(s, s->best_unstaged);
}

/* KERNEL_WORK_HASH_DEVICE_MPUNITS. The hash covers the build options and every parameter. */
static void make_id(const dispatch *d, char id[ID_SIZE]) {
    const device_facts *device = &d->backend->device;
    char build_options[BUILD_OPTIONS_SIZE];
    dispatch_build_options(d, &(launch){0}, build_options);
    const uint64_t hash = nnc_hash(nnc_hash(NNC_HASH_SEED, build_options, strlen(build_options)),
                                   d->params, d->params_size);
    snprintf(id, ID_SIZE, "%s_%" PRIu64 "x%" PRIu64 "x%" PRIu64 "_%016" PRIx64 "_%s_MP%u",
             d->kernel, d->work[0], d->work[1], d->work[2], hash, device->name,
             device->compute_units);
    for (char *c = id; *c; c++)
        if (!(*c >= '0' && *c <= '9') && !((*c | 0x20) >= 'a' && (*c | 0x20) <= 'z') && *c != '_')
            *c = '-';
}

/* The first row holds the group, and for a tiled kernel a second holds the tile. */
static nnc_status remember(backend *b, const char *id, const char *tile_id, const launch *l) {
    const tuning_row rows[] = {{id, {l->group[0], l->group[1], 1}},
                               {tile_id, {l->tile_m, l->tile_n, l->staged}}};
    const size_t count = l->tile_n > 1 ? 2 : 1;
    for (size_t i = 0; i < count; i++)
        NNC_TRY(tuning_put(b->host, &b->tuning, &rows[i]));
    if (!b->saves_tuning)
        return NNC_OK;
    const nnc_status status = tuning_save(b->host, b->options.tuning_file, rows, count);
    return status == NNC_OK ? status : b->host->explain(status, "cannot save what was tuned");
}

static nnc_status tune(dispatch *d, const char *id, const char *tile_id) {
    backend *b = d->backend;
    session s = {.dispatch = d, .best_ns = UINT64_MAX, .best_unstaged_ns = UINT64_MAX};
    const nnc_status status = search(&s);
    end(&s);
    if (status != NNC_OK || s.tried == 0)
        return status;
    d->launch = s.best;
    b->host->log(b->host, NNC_LOG_PROGRESS,
                 "tuning %u: %s %" PRIu64 "x%" PRIu64 "x%" PRIu64 " from %" PRIu64 " to %" PRIu64
                 " us, the best of %d",
                 ++b->tuned_count, d->kernel, d->work[0], d->work[1], d->work[2],
                 s.default_ns / 1000, s.best_ns / 1000, s.tried);
    return remember(b, id, tile_id, &s.best);
}

nnc_status tuner_improve(dispatch *d) {
    backend *b = d->backend;
    if (!b->options.tuning_file && !b->options.tune)
        return NNC_OK;
    char id[ID_SIZE], tile_id[ID_SIZE + sizeof "tile_"];
    make_id(d, id);
    snprintf(tile_id, sizeof tile_id, "tile_%s", id);
    const tuning_row *group = tuning_find(&b->tuning, id);
    const tuning_row *tile = tuning_find(&b->tuning, tile_id);
    if (group) {
        launch known = d->launch;
        if (tile)
            known = (launch){tile->values[0],
                             tile->values[1],
                             tile->values[2],
                             {known.group[0], known.group[1]}};
        if (group->values[0] || group->values[1] || group->values[2])
            memcpy(known.group, group->values, sizeof known.group);
        if (group->values[2] <= 1 && launch_is_valid(d, &known)) {
            d->launch = known;
            return NNC_OK;
        }
        b->host->log(b->host, NNC_LOG_WARNING, "%s: %s cannot run as its row says",
                     b->options.tuning_file, id);
    }
    if (b->options.tune)
        return tune(d, id, tile_id);
    b->host->log(b->host, NNC_LOG_INFO, "not tuned: %s", id);
    return NNC_OK;
}

nnc_status tuner_open(backend *b) {
    if (!b->options.tuning_file)
        return NNC_OK;
    tuning_fault fault = {0};
    const nnc_status status = tuning_load(b->host, b->options.tuning_file, &b->tuning, &fault);
    b->saves_tuning = status == NNC_OK;
    if (status == NNC_OK || status == NNC_ERROR_NO_MEMORY)
        return status;
    tuning_clear(b->host, &b->tuning);
    b->host->log(b->host, NNC_LOG_WARNING, "%s; the tuning file is not used, and is left as it is",
                 fault.message);
    return NNC_OK;
}
