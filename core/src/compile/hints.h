/* Hints that can have no effect, which are most likely misspelt. */
#ifndef CORE_COMPILE_HINTS_H
#define CORE_COMPILE_HINTS_H

#include "compile/compiler.h"

/* Logs, once for each graph, a [node.GLOB] that matches none of its nodes and an [op.TYPE] that
 * names no operator at all. */
nnc_status hints_warn_of_unmatched(compiler *self);

#endif
