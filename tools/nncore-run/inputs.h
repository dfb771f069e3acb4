/* Getting a model's inputs from files into its context. */
#ifndef NNCORE_RUN_INPUTS_H
#define NNCORE_RUN_INPUTS_H

#include "data/array.h"
#include "options.h"

/* One slot for each of the model's inputs. */
typedef struct input_set {
    size_t count;
    array *arrays;
    char **paths; /* NULL for an input that was not given */
} input_set;

typedef enum filler { FILL_ZEROS, FILL_SEEDED } filler;

input_set inputs_create(const nnc_graph *graph);
void inputs_release(input_set *inputs);

/* Finalizes the graph for these inputs' shapes, and writes them into its context. */
nnc_status inputs_apply(const input_set *inputs, nnc_graph *graph, filler missing);

/* Reads the files of --input, and applies them. */
nnc_status inputs_from_options(const options *given, nnc_graph *graph, filler missing);

/* Floats from [-1, 1), 8-bit integers from their whole range, and ones for other integers, which
 * suit masks and indices alike. */
void fill_seeded(nnc_type type, size_t count, void *data, uint64_t *seed);

#endif
