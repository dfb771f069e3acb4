/* Seeded random graphs of the layers that real networks have, at awkward sizes. */
#ifndef TESTS_CORE_RANDOM_GRAPHS_GENERATOR_H
#define TESTS_CORE_RANDOM_GRAPHS_GENERATOR_H

#include "support/trial.h"

/* Builds the graph of the trial's seed. Its values stay near one in magnitude. With `noise`, each
 * run changes every operand by up to that share of itself: the same draws for either sign. */
void generate_graph(trial *t, float noise);

/* ---- For the layers ---- */

enum { MAX_ITEMS = 64, MAX_ELEMENTS = 12000 };

/* A float tensor, with the shape that finalizing will give it. */
typedef struct item {
    const nnc_tensor *tensor;
    nnc_shape shape;
    double size; /* about how large its values get */
} item;

typedef struct generator {
    trial *t;
    item items[MAX_ITEMS];
    int count;
    float noise;
    int draws; /* random nodes so far */
} generator;

/* Adds to the graph what reads `x`, and returns the result: `x` itself if it does not suit. */
typedef item layer(generator *g, item x);

layer activation, spelled_activation, with_constant, with_earlier, softmax, reduction;
layer convolution, convolution_chain, transposed_convolution, pooling, batch_norm, excitation;
layer dense, layer_norm, attention, resize;
layer concatenation, shuffle, transposition, reshaping, slicing, padding, gathering;

int64_t pick(generator *g, int64_t low, int64_t high);
bool one_in(generator *g, int64_t n);
#define PICK(g, ...)                                                                               \
    (NNC_LIST(int64_t, __VA_ARGS__)[pick(g, 0, NNC_LIST_COUNT(int64_t, __VA_ARGS__) - 1)])
#define PICK_NAME(g, ...)                                                                          \
    (NNC_LIST(const char *, __VA_ARGS__)[pick(g, 0, NNC_LIST_COUNT(const char *, __VA_ARGS__) - 1)])

/* A count of channels, around the widths of vectors and blocks. */
int64_t pick_channels(generator *g);
/* Lets later layers read the item too. */
item remember(generator *g, item x);

const nnc_tensor *number(generator *g, float value);
const nnc_tensor *integers(generator *g, int64_t count, const int64_t *values);
/* An operand, with the generator's noise. */
const nnc_tensor *perturbed(generator *g, const nnc_tensor *x);
const nnc_tensor *apply(generator *g, const char *op, uint32_t input_count,
                        const nnc_tensor *const *inputs, uint32_t attr_count,
                        const nnc_attr *attrs);
const nnc_tensor *op1(generator *g, const char *op, const nnc_tensor *x);
const nnc_tensor *op2(generator *g, const char *op, const nnc_tensor *a, const nnc_tensor *b);
/* The operands in either order. */
const nnc_tensor *commuted(generator *g, const char *op, const nnc_tensor *a, const nnc_tensor *b);
item reshaped(generator *g, item x, nnc_shape shape);
item transposed(generator *g, item x, nnc_shape order);

#endif
