/* One of an export's graphs, with the inputs that exporters name alike filled in for each run. */
#ifndef GENERATE_NETWORK_H
#define GENERATE_NETWORK_H

#include "failure.h"

/* One run. The mask has ones for the `position` tokens before it, and for its own. */
typedef struct step {
    const int32_t *tokens;
    int64_t count;
    int64_t position;
    int64_t mask_length;
    int64_t encoded_length;
    bool uses_cache; /* which branch of a merged decoder */
} step;

typedef enum input_role {
    INPUT_OTHER, /* the network's owner gives its shape, and its memory or elements */
    INPUT_TOKENS,
    INPUT_POSITIONS,
    INPUT_MASK,
    INPUT_ENCODER_MASK,
    INPUT_USES_CACHE,
    INPUT_LOGIT_ROWS,
} input_role;

typedef struct network_input {
    input_role role;
    nnc_binding lent; /* zeros: the context's own memory */
    bool must_bind;
} network_input;

typedef struct network {
    const char *path;
    nnc_graph *graph;
    nnc_context *context; /* NULL until it has been compiled */
    size_t input_count;
    network_input *inputs;
    nnc_shape *shapes;
} network;

/* Borrows `path`. Release the network whatever the outcome. */
nnc_status network_load(network *self, nnc_runtime *runtime, const char *path);
void network_release(network *self);
/* Call this once the graph's inputs are those that it will keep. */
nnc_status network_list_inputs(network *self);

input_role role_of(const nnc_tensor *input);
/* Whether an input holds keys or values of cross-attention. */
bool is_cross_attention(const nnc_tensor *input);
/* The index of the output that gives a past input's next value; SIZE_MAX if there is none. */
size_t find_present(const nnc_graph *graph, const nnc_tensor *past);
/* The index of the output with this name; SIZE_MAX if there is none. */
size_t find_output(const nnc_graph *graph, const char *name);

/* Later runs read an input from this memory, which holds a tensor of its type with this shape. */
void network_lend(network *self, size_t input, const nnc_shape *shape, const void *data);
/* Gives the inputs the step's shapes, compiling if need be. */
nnc_status network_shape(network *self, const step *next);
/* Fills the inputs and runs, after network_shape(). */
nnc_status network_run(network *self, const step *next);

#endif
