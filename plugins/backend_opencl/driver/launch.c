/* Tiles and work-group sizes: which are possible, and which to use untuned. */
#include "driver/dispatch.h"
#include "kernels/params.h"

/* A CPU takes the first of its list, whatever the shape, since each costs it a second to build. */
static const launch gemm_tiles[] = {
    {6, 16},
    {4, 16},
    {8, 8},
    {4, 8},
    {2, 8},
    {4, 4},
    {2, 4},
    {1, 4},
    {8, 8, true, {16, 16}},
    {8, 8, true, {16, 8}},
    {4, 8, true, {16, 8}},
    {4, 4, true, {16, 8}},
    {4, 4, true, {8, 8}},
    {2, 4, true, {8, 8}},
};
static const launch depthwise_tiles[] = {{4, 4}, {6, 4}, {2, 4}, {1, 4}};
static const launch no_tiles[] = {{1, 1}};

static size_t tiles_of(const dispatch *d, const launch **tiles) {
    if (d->grid == GRID_GEMM || d->grid == GRID_DIRECT) {
        *tiles = gemm_tiles;
        return NNC_COUNT(gemm_tiles);
    }
    if (d->grid == GRID_DEPTHWISE) {
        *tiles = depthwise_tiles;
        return NNC_COUNT(depthwise_tiles);
    }
    *tiles = no_tiles;
    return NNC_COUNT(no_tiles);
}

static void count_items(const dispatch *d, const launch *l, uint64_t items[3]) {
    const bool by_columns = d->grid == GRID_DIRECT || d->grid == GRID_DEPTHWISE;
    items[0] = divide_up(d->work[0], l->tile_m) * (by_columns ? d->work[2] : 1);
    items[1] = divide_up(d->work[1], l->tile_n);
    items[2] = by_columns ? 1 : d->work[2];
}

void launch_global_size(const dispatch *d, const launch *l, size_t global[3]) {
    uint64_t items[3];
    count_items(d, l, items);
    global[0] = d->grid == GRID_TEAMS ? l->group[0] : round_up(items[0], l->group[0]);
    global[1] = round_up(items[1], l->group[1]);
    global[2] = items[2];
}

static bool group_is_valid(const dispatch *d, const launch *l) {
    const device_facts *device = &d->backend->device;
    const size_t size = launch_group_size(l);
    if (size == 0 || size > device->largest_group || l->group[0] > device->longest_sides[0] ||
        l->group[1] > device->longest_sides[1])
        return false;
    if (l->staged) {
        const uint64_t across = l->group[0] * l->tile_m + l->group[1] * l->tile_n;
        return d->may_stage && across * STAGE_SLICES * 4 * sizeof(float) <= device->local_memory;
    }
    if (d->grid == GRID_TEAMS)
        return size <= MAX_TEAM && (l->group[0] & (l->group[0] - 1)) == 0;
    return d->grid != GRID_LINE || l->group[1] == 1;
}

bool launch_is_valid(const dispatch *d, const launch *l) {
    const launch *tiles = NULL;
    for (size_t i = tiles_of(d, &tiles); i-- > 0;)
        if (tiles[i].tile_m == l->tile_m && tiles[i].tile_n == l->tile_n &&
            tiles[i].staged == l->staged &&
            (!l->staged || memcmp(tiles[i].group, l->group, sizeof l->group) == 0))
            return group_is_valid(d, l);
    return false;
}

/* The least power of two that is at least `count`, but no more than `limit`. */
static uint32_t power_covering(uint64_t count, uint64_t limit) {
    uint32_t power = 1;
    while (power < count && power * 2 <= limit)
        power *= 2;
    return power;
}

static void choose_group(const dispatch *d, launch *l) {
    const backend *b = d->backend;
    const uint32_t size = power_covering(b->family->group_size, b->device.largest_group);
    uint64_t items[3];
    count_items(d, l, items);
    if (d->grid == GRID_LINE) {
        l->group[0] = size;
        l->group[1] = 1;
    } else if (b->family->is_cpu) {
        /* Few sizes, since some compilers build a kernel again for each. */
        const bool upright = d->grid == GRID_GEMM || d->grid == GRID_TEAMS;
        l->group[0] = upright ? 1 : power_covering(16, size);
        l->group[1] = upright ? power_covering(4, size) : 1;
    } else if (d->grid == GRID_TEAMS) {
        /* Teams grow until the device is full, and give each member a few steps after that. */
        const uint64_t full = (uint64_t)b->device.compute_units * b->family->items_per_unit;
        l->group[0] = power_covering(items[1] * items[2] < full ? items[0] : items[0] / 8, size);
        l->group[1] = power_covering(items[1], size / l->group[0]);
    } else {
        /* Items above each other in a GEMM read the same inputs. */
        const bool shares = d->grid == GRID_GEMM || d->grid == GRID_DIRECT;
        const uint32_t least_y = shares ? power_covering(items[1], size / 16) : 1;
        l->group[0] = power_covering(items[0], size / least_y);
        l->group[1] = power_covering(items[1], size / l->group[0]);
    }
    for (size_t side = 0; side < NNC_COUNT(l->group); side++)
        l->group[side] = power_covering(l->group[side], b->device.longest_sides[side]);
}

/* A guess at the time, in arbitrary units. A large tile loads less for each multiply, but wastes
 * more at the edges and leaves a small problem with too few items to fill the device. */
static double estimate(const dispatch *d, const launch *l) {
    const gpu_family *family = d->backend->family;
    if (family->is_cpu)
        return l->staged;
    size_t global[3];
    launch_global_size(d, l, global);
    const double full = (double)d->backend->device.compute_units * family->items_per_unit;
    const double items = (double)global[0] * (double)global[1] * (double)global[2];
    const double load_cost = !l->staged ? 4 : family->stages ? 1.5 : 8;
    const uint32_t sums = l->tile_m * l->tile_n;
    const double loads = d->grid == GRID_DEPTHWISE ? 4 * (l->tile_m + 3) : l->tile_m + l->tile_n;
    const double spills = sums > (uint32_t)family->largest_tile ? 4 : 1;
    return (items > full ? items : full) * (sums + load_cost * loads) * spills;
}

size_t launch_candidates(const dispatch *d, launch launches[MAX_TILES]) {
    const launch *tiles = NULL;
    const size_t tile_count = tiles_of(d, &tiles);
    size_t count = 0;
    for (size_t i = 0; i < tile_count; i++) {
        launch l = tiles[i];
        if (!l.staged)
            choose_group(d, &l);
        else if (!group_is_valid(d, &l))
            continue;
        size_t at = count++;
        for (; at > 0 && estimate(d, &launches[at - 1]) > estimate(d, &l); at--)
            launches[at] = launches[at - 1];
        launches[at] = l;
    }
    return count;
}
