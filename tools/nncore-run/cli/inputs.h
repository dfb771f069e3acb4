/* Getting a model's inputs from files into its context. */
#ifndef NNCORE_RUN_CLI_INPUTS_H
#define NNCORE_RUN_CLI_INPUTS_H

#include "cli/options.h"
#include "data/array.h"

/* One slot for each of the model's inputs. */
typedef struct input_set {
    size_t count;
    array *arrays;
    char **paths; /* NULL for an input that was not given */
    bool has_picture;
} input_set;

typedef enum filler { FILL_ZEROS, FILL_SEEDED } filler;

input_set inputs_create(const nnc_graph *graph);
void inputs_release(input_set *inputs);

/* Finalizes the graph for these inputs' shapes, and writes them into its context. */
nnc_status inputs_apply(const input_set *inputs, nnc_graph *graph, filler missing);

/* Reads the files of --input, and applies them. */
nnc_status inputs_from_options(const options *given, nnc_graph *graph, filler missing);

#endif
