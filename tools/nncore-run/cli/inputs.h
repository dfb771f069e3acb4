/* Getting a model's inputs from files into its context. */
#ifndef NNCORE_RUN_CLI_INPUTS_H
#define NNCORE_RUN_CLI_INPUTS_H

#include "cli/options.h"
#include "data/array.h"

typedef enum filler { FILL_NOTHING, FILL_ZEROS, FILL_SEEDED } filler;

/* An input's values: those of a file, or else a filler. */
typedef struct input_slot {
    char *path;
    array values;
    filler fill;
} input_slot;

/* One slot for each of the model's inputs. */
typedef struct input_set {
    size_t count;
    input_slot *slots;
    bool has_picture;
} input_set;

input_set inputs_create(const nnc_graph *graph);
void inputs_release(input_set *inputs);

/* Writes the inputs into the graph's context, which takes their shapes. The first call
 * finalizes the graph for them. Fails, naming them, if any slots are empty. */
nnc_status inputs_apply(const input_set *inputs, nnc_graph *graph);

/* Reads the files of --input, and applies them. FILL_SEEDED fills every input that is not given.
 * FILL_ZEROS does so only if none is: zeros among real inputs give results that look right. */
nnc_status inputs_from_options(const options *given, nnc_graph *graph, filler missing);

#endif
