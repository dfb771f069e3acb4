/* --vary: symbols that take a random size at each run. */
#ifndef NNCORE_RUN_CLI_RANGES_H
#define NNCORE_RUN_CLI_RANGES_H

#include "cli/options.h"

/* Checks the options, and gives the inputs the least sizes for finalizing. */
nnc_status ranges_begin(const options *given, nnc_graph *graph);

/* Fills in a shape for each input, with the next sizes that the seed gives. */
void ranges_draw(const options *given, const nnc_graph *graph, uint64_t *seed, nnc_shape *shapes);

#endif
