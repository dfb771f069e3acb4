/* What the passes leave of a graph. */
#ifndef TESTS_SUPPORT_LISTING_H
#define TESTS_SUPPORT_LISTING_H

#include "support/test.h"

enum { LISTING_SIZE = 512 };

/* Has each finalization with rewrites list the operators that are not constant, with spaces between
 * them. `text` must last as long as the graph. */
void list_operators_into(nnc_graph *graph, char text[LISTING_SIZE]);

#endif
