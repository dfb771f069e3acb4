/* From a specialized working graph to the one that backends compile. */
#ifndef CORE_COMPILE_REWRITE_H
#define CORE_COMPILE_REWRITE_H

#include "compile/compiler.h"

/* Runs the passes, fits the nodes to their targets, and orders them for a low peak. */
nnc_status rewrite_graph(const compiler *owner, nnc_graph *working);

#endif
