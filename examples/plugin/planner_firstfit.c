/* A planner that gives each buffer, in turn, the lowest offset that is free during its lifetime.
 * It declares no features, so the core reduces alignments, streams and groups to plain records. */
#include <nncore/planner.h>
#include <nncore/util.h>

static nnc_status plan_offsets(const nnc_host *host, const nnc_plan_request *request,
                               uint64_t *offsets) {
    (void)host;
    for (uint32_t next = 0; next < request->record_count; next++) {
        const nnc_record *record = nnc_request_record(request, next);
        uint64_t offset = 0;
        for (bool moved = true; moved;) {
            moved = false;
            for (uint32_t placed = 0; placed < next; placed++) {
                const nnc_record *other = nnc_request_record(request, placed);
                const uint64_t other_end = offsets[placed] + other->size;
                if (record->first <= other->last && other->first <= record->last &&
                    offset < other_end && offsets[placed] < offset + record->size) {
                    offset = other_end;
                    moved = true;
                }
            }
        }
        offsets[next] = offset;
    }
    return NNC_OK;
}

static const nnc_planner planner = {
    .struct_size = sizeof planner,
    .name = "firstfit",
    .description = "the lowest free offset, in the order of the buffers",
    .plan_offsets = plan_offsets,
};

static const nnc_table tables[] = {{NNC_TABLE_PLANNER, &planner}, {NULL, NULL}};

NNC_PLUGIN(.name = "planner_firstfit", .version = "1", .tables = tables)
