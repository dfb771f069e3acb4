/* The list of passes. */
#ifndef CORE_COMPILE_PASSES_H
#define CORE_COMPILE_PASSES_H

#include "compile/compiler.h"

/* Gives a new compiler the plugins' passes. */
nnc_status passes_list_defaults(compiler *self);
/* As nnc_graph_add_pass(). */
nnc_status passes_add(compiler *self, const nnc_pass *pass);
/* Runs one phase's passes, then drops dead nodes and brings order and reader counts up to date. */
nnc_status passes_run(const compiler *self, nnc_graph *working, int32_t phase);

/* The first pass that runs and lacks NNC_PASS_ANY_SIZE, or NULL. */
nnc_status passes_find_particular(const compiler *self, nnc_pool *scratch, const nnc_pass **found);

#endif
