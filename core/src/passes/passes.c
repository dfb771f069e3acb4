#include "graph/build.h"

nnc_status graph_run_passes(nnc_graph *working, int32_t phase) {
    (void)phase;
    return graph_tidy(working);
}
