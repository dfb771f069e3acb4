/* Shared objects as a minimum-cost flow.
 *
 * Each record has a vertex that gives its object away and one that takes an object: from the source
 * at the cost of its size, or from an earlier record at the cost of the growth. That charges again
 * for regrowth after a small tenant, so the result is not optimal. The edges are never stored, but
 * are visited in the order of TensorFlow Lite's lists, which decides ties. */
#include "common/planning.h"

enum { RECORD_LIMIT = 1200, AUTO_LIMIT = 48 };

#define UNREACHED INT64_MAX

/* Records are numbered by first task. Vertices: the givers, the takers, the source, the sink. */
typedef struct network {
    uint32_t count;
    int64_t *sizes;
    uint32_t *first_heir; /* the first record that starts after this one ends */
    uint32_t *heirs;      /* the record that takes this one's object, or NO_INDEX */
    uint32_t *donors;     /* the vertex that this record takes from, or NO_INDEX */

    int64_t *distances;
    uint32_t *parents;
    uint32_t *queued_in; /* the round in which the vertex last joined the queue */
    uint32_t *queues[2];
    uint32_t next_count;
    uint32_t round;
} network;

static uint32_t source_of(const network *flow) {
    return 2 * flow->count;
}

static uint32_t sink_of(const network *flow) {
    return 2 * flow->count + 1;
}

static int64_t growth(int64_t from, int64_t to) {
    return to > from ? to - from : 0;
}

static void relax(network *flow, uint32_t from, uint32_t to, int64_t cost) {
    if (flow->distances[from] + cost >= flow->distances[to])
        return;
    flow->distances[to] = flow->distances[from] + cost;
    flow->parents[to] = from;
    if (flow->queued_in[to] != flow->round)
        flow->queues[flow->round & 1][flow->next_count++] = to;
    flow->queued_in[to] = flow->round;
}

static void leave_giver(network *flow, uint32_t giver) {
    const uint32_t count = flow->count;
    const int64_t distance = flow->distances[giver];
    const int64_t *sizes = flow->sizes;
    const int64_t *reached = flow->distances + count;
    for (uint32_t i = flow->first_heir[giver]; i < count; i++) {
        const int64_t cost = growth(sizes[giver], sizes[i]);
        if (distance + cost < reached[i] && i != flow->heirs[giver])
            relax(flow, giver, count + i, cost);
    }
}

/* Follows the edges with room that leave a vertex. Those back to the source shorten no path. */
static void leave(network *flow, uint32_t vertex) {
    const uint32_t count = flow->count;
    if (vertex < count) {
        leave_giver(flow, vertex);
    } else if (vertex == source_of(flow)) {
        for (uint32_t i = 0; i < count; i++) {
            if (flow->heirs[i] == NO_INDEX)
                relax(flow, vertex, i, 0);
            if (flow->donors[i] != vertex)
                relax(flow, vertex, count + i, flow->sizes[i]);
        }
    } else if (vertex == sink_of(flow)) {
        for (uint32_t i = 0; i < count; i++)
            if (flow->donors[i] != NO_INDEX)
                relax(flow, vertex, count + i, 0);
    } else {
        const uint32_t donor = flow->donors[vertex - count];
        if (donor == NO_INDEX)
            relax(flow, vertex, sink_of(flow), 0);
        else if (donor < count)
            relax(flow, vertex, donor, -growth(flow->sizes[donor], flow->sizes[vertex - count]));
    }
}

/* Bellman-Ford, in rounds. */
static void find_shortest_path(network *flow) {
    for (uint32_t vertex = 0; vertex <= sink_of(flow); vertex++)
        flow->distances[vertex] = UNREACHED;
    flow->distances[source_of(flow)] = 0;
    flow->queues[flow->round & 1][0] = source_of(flow);
    for (flow->next_count = 1; flow->next_count > 0;) {
        const uint32_t *queue = flow->queues[flow->round++ & 1];
        const uint32_t length = flow->next_count;
        flow->next_count = 0;
        for (uint32_t i = 0; i < length; i++)
            leave(flow, queue[i]);
    }
}

/* The path alternates between takers and givers. Each taker on it changes its donor. */
static void augment(network *flow) {
    for (uint32_t taker = flow->parents[sink_of(flow)]; taker != source_of(flow);) {
        const uint32_t donor = flow->donors[taker - flow->count] = flow->parents[taker];
        if (donor == source_of(flow))
            break;
        flow->heirs[donor] = taker - flow->count;
        taker = flow->parents[donor];
    }
}

static nnc_status build(const planning *job, const uint32_t *order, network *flow) {
    const uint32_t count = job->count;
    const size_t vertex_count = 2 * (size_t)count + 2;
    *flow = (network){.count = count};
    PLANNING_ARRAY(job, flow->sizes, count);
    PLANNING_ARRAY(job, flow->first_heir, count);
    PLANNING_ARRAY(job, flow->heirs, count);
    PLANNING_ARRAY(job, flow->donors, count);
    PLANNING_ARRAY(job, flow->distances, vertex_count);
    PLANNING_ARRAY(job, flow->parents, vertex_count);
    PLANNING_ARRAY(job, flow->queued_in, vertex_count);
    PLANNING_ARRAY(job, flow->queues[0], vertex_count);
    PLANNING_ARRAY(job, flow->queues[1], vertex_count);
    nnc_keyed *starts = job->scratch;
    for (uint32_t i = 0; i < count; i++)
        starts[i].key = record_at(job, order[i])->first;
    for (uint32_t i = 0; i < count; i++) {
        const nnc_record *record = record_at(job, order[i]);
        flow->sizes[i] = (int64_t)record->size;
        flow->first_heir[i] = (uint32_t)nnc_search(starts, count, (uint64_t)record->last + 1);
        flow->heirs[i] = flow->donors[i] = NO_INDEX;
    }
    return NNC_OK;
}

static nnc_status plan_by_flow(const nnc_host *host, const nnc_plan_request *request,
                               uint32_t *objects) {
    planning job;
    network flow;
    uint32_t *order = NULL;
    NNC_TRY(planning_begin(&job, host, request));
    NNC_TRY(planning_by_first(&job, &order));
    NNC_TRY(build(&job, order, &flow));
    for (uint32_t served = 0; served < job.count; served++) {
        find_shortest_path(&flow);
        augment(&flow);
    }
    uint32_t object_count = 0;
    for (uint32_t i = 0; i < job.count; i++)
        objects[order[i]] =
            flow.donors[i] == source_of(&flow) ? object_count++ : objects[order[flow.donors[i]]];
    return NNC_OK;
}

static const nnc_planner planner = {
    .struct_size = sizeof planner,
    .understands = NNC_UNDERSTANDS_ALIGNMENTS,
    .name = "mincostflow",
    .description = "chains buffers into objects by a minimum-cost flow",
    .object_limit = RECORD_LIMIT,
    .auto_limit = AUTO_LIMIT,
    .priority = 20,
    .plan_objects = plan_by_flow,
};

static const nnc_table tables[] = {{NNC_TABLE_PLANNER, &planner}, {NULL, NULL}};

NNC_PLUGIN(.name = "planner_mincost", .version = NNCORE_VERSION, .tables = tables)
