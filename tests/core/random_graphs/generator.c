#include "generator.h"

int64_t pick(generator *g, int64_t low, int64_t high) {
    return random_int(&g->t->random, low, high);
}

bool one_in(generator *g, int64_t n) {
    return pick(g, 1, n) == 1;
}

int64_t pick_channels(generator *g) {
    return one_in(g, 2) ? PICK(g, 1, 3, 4, 8, 16, 24, 32, 48, 64) : pick(g, 1, 36);
}

item remember(generator *g, item x) {
    if (g->count < MAX_ITEMS && (g->count == 0 || g->items[g->count - 1].tensor != x.tensor))
        g->items[g->count++] = x;
    return x;
}

const nnc_tensor *number(generator *g, float value) {
    return trial_constant(g->t, NNC_FLOAT32, (nnc_shape){0}, &value);
}

const nnc_tensor *integers(generator *g, int64_t count, const int64_t *values) {
    return trial_constant(g->t, NNC_INT64, NNC_SHAPE(count), values);
}

#define PLAIN(g, op, ...) nnc_graph_apply((g)->t->graph, op, NNC_INPUTS(__VA_ARGS__), NNC_NO_ATTRS)

/* Draws in the shape of `x`, from up to `share` of the noise on either side of `centre`. */
static const nnc_tensor *draws(generator *g, const nnc_tensor *x, float centre, float share) {
    const nnc_tensor *unit =
        nnc_graph_apply(g->t->graph, "RandomUniformLike", NNC_INPUTS(x),
                        NNC_ATTRS(NNC_FLOATS("low", -1), NNC_FLOATS("seed", (float)g->draws)));
    g->draws++;
    return PLAIN(g, "Add", PLAIN(g, "Mul", unit, number(g, share * g->noise)), number(g, centre));
}

const nnc_tensor *perturbed(generator *g, const nnc_tensor *x) {
    return g->noise == 0 || !x || nnc_tensor_is_constant(x) ? x
                                                            : PLAIN(g, "Mul", x, draws(g, x, 1, 1));
}

/* Two kinds of error are not in proportion to the operands: GELU's is absolute, and Winograd's
 * follows a filter's largest weight. */
const nnc_tensor *apply(generator *g, const char *op, uint32_t input_count,
                        const nnc_tensor *const *inputs, uint32_t attr_count,
                        const nnc_attr *attrs) {
    const nnc_tensor *operands[MAX_ITEMS] = {0};
    for (uint32_t i = 0; i < input_count; i++)
        operands[i] = perturbed(g, inputs[i]);
    if (g->noise != 0 && strncmp(op, "Conv", strlen("Conv")) == 0) {
        const nnc_tensor *w = operands[1];
        const nnc_tensor *largest = PLAIN(g, "ReduceMax", PLAIN(g, "Abs", w));
        operands[1] = PLAIN(g, "Add", w, PLAIN(g, "Mul", largest, draws(g, w, 0, 0.5F)));
    }
    const nnc_tensor *y =
        nnc_graph_apply(g->t->graph, op, input_count, operands, attr_count, attrs);
    return g->noise != 0 && strcmp(op, "Gelu") == 0 ? PLAIN(g, "Add", y, draws(g, y, 0, 0.01F)) : y;
}

const nnc_tensor *op1(generator *g, const char *op, const nnc_tensor *x) {
    return apply(g, op, NNC_INPUTS(x), NNC_NO_ATTRS);
}

const nnc_tensor *op2(generator *g, const char *op, const nnc_tensor *a, const nnc_tensor *b) {
    return apply(g, op, NNC_INPUTS(a, b), NNC_NO_ATTRS);
}

const nnc_tensor *commuted(generator *g, const char *op, const nnc_tensor *a, const nnc_tensor *b) {
    return one_in(g, 2) ? op2(g, op, a, b) : op2(g, op, b, a);
}

static const struct {
    layer *add;
    int weight;
} layers[] = {
    {convolution, 8},
    {convolution_chain, 5},
    {transposed_convolution, 1},
    {pooling, 3},
    {batch_norm, 3},
    {excitation, 1},
    {resize, 1},
    {activation, 6},
    {spelled_activation, 3},
    {with_constant, 4},
    {with_earlier, 7},
    {softmax, 1},
    {reduction, 1},
    {dense, 3},
    {layer_norm, 2},
    {attention, 2},
    {concatenation, 4},
    {shuffle, 1},
    {transposition, 2},
    {reshaping, 1},
    {slicing, 3},
    {padding, 2},
    {gathering, 1},
};

static layer *pick_layer(generator *g) {
    for (;;) {
        const int64_t index = pick(g, 0, NNC_COUNT(layers) - 1);
        if (pick(g, 1, 8) <= layers[index].weight)
            return layers[index].add;
    }
}

static nnc_shape pick_input_shape(generator *g) {
    nnc_shape shape = {.rank = PICK(g, 4, 4, 4, 4, 4, 4, 3, 3, 2, 5)};
    const int64_t longest = shape.rank == 5 ? 6 : one_in(g, 4) ? 40 : 15;
    do {
        shape.dims[0] = shape.rank == 2 ? pick(g, 1, 20) : PICK(g, 1, 1, 1, 2, 3);
        shape.dims[1] = pick_channels(g);
        for (int64_t axis = 2; axis < shape.rank; axis++)
            shape.dims[axis] = shape.rank == 3 ? pick_channels(g) : pick(g, 1, longest);
    } while (nnc_shape_count(&shape) > MAX_ELEMENTS);
    return shape;
}

/* Mostly the latest, so that there are chains as well as branches. */
static item pick_item(generator *g) {
    return g->items[one_in(g, 4) ? pick(g, 0, g->count - 1) : g->count - 1];
}

void generate_graph(trial *t, float noise) {
    generator g = {.t = t, .noise = noise};
    const nnc_shape shape = pick_input_shape(&g);
    for (int64_t inputs = PICK(&g, 1, 1, 2); inputs > 0; inputs--)
        remember(&g, (item){trial_input(t, shape), shape, 1});
    for (int64_t steps = pick(&g, 2, 12); steps > 0;) {
        const item x = pick_item(&g);
        item y = pick_layer(&g)(&g, x);
        steps -= y.tensor != x.tensor || nnc_graph_status(t->graph) != NNC_OK;
        if (y.size > 6)
            y = (item){op1(&g, "Tanh", y.tensor), y.shape, 1};
        if (y.tensor != x.tensor)
            remember(&g, y);
    }
    REQUIRE_OK(nnc_graph_status(t->graph));
    for (int i = 0; i < g.count; i++)
        if (g.items[i].tensor->reader_count == 0 || one_in(&g, 12))
            nnc_graph_add_output(t->graph, g.items[i].tensor, NULL);
}
