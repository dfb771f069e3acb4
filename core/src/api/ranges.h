/* The setting graph.ranges: the sizes that symbols may take, each of which becomes a profile. */
#ifndef CORE_API_RANGES_H
#define CORE_API_RANGES_H

#include "ir/graph.h"

#include <nncore/text.h>

typedef struct range_set {
    LIST(nnc_range) ranges;
    size_t combinations; /* of their sizes; zero if there is no range */
} range_set;

nnc_status ranges_read(const nnc_graph *source, nnc_pool *pool, range_set *set);

/* Gives the inputs' symbols their sizes in one combination. With `only_open`, a dimension that has
 * a size keeps it. */
void ranges_apply(const range_set *set, size_t combination, bool only_open, const nnc_graph *source,
                  nnc_shape *shapes);

#endif
