/* How a launch is named in the tuning table, recalled from it and added to it. */
#include "tuner/tuner.h"

#include "tuner/timing.h"

#include <inttypes.h>
#include <stdio.h>

/* Raise the version when the numbers of a row change their meaning. A new kind of setting needs
 * only a row with a new prefix, as the tile has. */
#define ID_VERSION "v1"
#define TILE_PREFIX "tile_"

enum { ID_SIZE = 2 * NAME_SIZE };

/* The first row holds the group, and for a tiled kernel a second holds the tile. */
typedef struct row_ids {
    char group[ID_SIZE];
    char tile[sizeof TILE_PREFIX + ID_SIZE];
} row_ids;

static bool may_be_in_id(char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

/* VERSION_KERNEL_WORK_HASH_DEVICE_MPUNITS. The hash covers the build options and the parameters. */
static row_ids ids_of(const dispatch *d) {
    const device_facts *device = &d->backend->device;
    char build_options[BUILD_OPTIONS_SIZE];
    dispatch_basic_options(d, build_options);
    const uint64_t hash = nnc_hash(nnc_hash(NNC_HASH_SEED, build_options, strlen(build_options)),
                                   d->params, d->params_size);
    row_ids ids;
    snprintf(ids.group, sizeof ids.group,
             ID_VERSION "_%s_%" PRIu64 "x%" PRIu64 "x%" PRIu64 "_%016" PRIx64 "_%s_MP%u", d->kernel,
             d->work[0], d->work[1], d->work[2], hash, device->name, device->compute_units);
    for (char *c = ids.group; *c; c++)
        if (!may_be_in_id(*c))
            *c = '-';
    snprintf(ids.tile, sizeof ids.tile, TILE_PREFIX "%s", ids.group);
    return ids;
}

/* A row of zeros stands for the default. */
static bool overrides_default(const tuning_row *row) {
    return row && (row->values[0] || row->values[1] || row->values[2]);
}

/* False unless the table has a launch that the kernel can run. */
static bool recall(dispatch *d, const row_ids *ids) {
    const backend *b = d->backend;
    const tuning_row *group = tuning_find(&b->tuning, ids->group);
    if (!group)
        return false;
    const tuning_row *tile = tuning_find(&b->tuning, ids->tile);
    launch known = d->launch;
    if (overrides_default(tile)) {
        known.tile_m = tile->values[0];
        known.tile_n = tile->values[1];
        known.staged = tile->values[2];
    }
    if (overrides_default(group))
        memcpy(known.group, group->values, sizeof known.group);
    if (group->values[2] > 1 || !launch_is_valid(d, &known)) {
        b->host->log(b->host, NNC_LOG_WARNING, "%s: %s cannot run as its row says",
                     b->options.tuning_file, ids->group);
        return false;
    }
    d->launch = known;
    return true;
}

/* The file comes first, so that what could not be saved is tuned and saved at the next try. */
static nnc_status save_launch(backend *b, const row_ids *ids, const launch *l) {
    const tuning_row rows[] = {{ids->group, {l->group[0], l->group[1], 1}},
                               {ids->tile, {l->tile_m, l->tile_n, l->staged}}};
    const size_t count = l->tile_n > 1 ? 2 : 1;
    const nnc_status status =
        b->saves_tuning ? tuning_save(b->host, b->options.tuning_file, rows, count) : NNC_OK;
    if (status != NNC_OK)
        return b->host->explain(status, "cannot save what was tuned");
    /* The tile before the group, whose row says that the kernel is tuned. */
    for (size_t i = count; i-- > 0;)
        NNC_TRY(tuning_put(b->host, &b->tuning, &rows[i]));
    return NNC_OK;
}

nnc_status tuner_improve(dispatch *d) {
    backend *b = d->backend;
    if (!b->options.tuning_file && !b->options.tune)
        return NNC_OK;
    const row_ids ids = ids_of(d);
    if (recall(d, &ids))
        return NNC_OK;
    if (!b->options.tune) {
        b->host->log(b->host, NNC_LOG_INFO, "not tuned: %s", ids.group);
        return NNC_OK;
    }
    bool found = false;
    NNC_TRY(time_launches(d, &found));
    return found ? save_launch(b, &ids, &d->launch) : NNC_OK;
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
