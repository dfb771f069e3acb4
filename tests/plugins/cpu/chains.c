/* Small networks of the blocks that real ones have, so that layers run in chains, concatenations
 * are computed in place, and outputs overwrite inputs. */
#include "layers.h"

static image any_width(trial *t, image x, window w) {
    return activate(t, convolve(t, x, pick(t, 3, 26), w));
}

static image concatenate(trial *t, image a, image b) {
    a.tensor = nnc_graph_apply(t->graph, "Concat", NNC_INPUTS(a.tensor, b.tensor),
                               NNC_ATTRS(NNC_INTS("axis", 1)));
    a.channels += b.channels;
    return a;
}

static image reshape(trial *t, image x, nnc_shape shape) {
    return combine(t, "Reshape", x,
                   trial_constant(t, NNC_INT64, NNC_SHAPE(shape.rank), shape.dims));
}

static image inverted_residual(trial *t, image x) {
    const int64_t stride = pick(t, 1, 2);
    window w = same_window(PICK_FROM(t, int64_t, 3, 5), stride);
    image y = activate(t, convolve(t, x, 2 * x.channels, same_window(1, 1)));
    w.groups = y.channels;
    y = convolve(t, activate(t, convolve(t, y, y.channels, w)), x.channels, same_window(1, 1));
    return stride == 1 ? combine(t, "Add", y, x.tensor) : y;
}

static image basic_residual(trial *t, image x) {
    const int64_t stride = pick(t, 1, 2);
    const image y =
        convolve(t, any_width(t, x, same_window(3, stride)), x.channels, same_window(3, 1));
    const image skip = stride == 1 ? x : convolve(t, x, x.channels, same_window(1, stride));
    return activate(t, combine(t, "Add", y, skip.tensor));
}

static image fire(trial *t, image x) {
    x = any_width(t, x, same_window(1, 1));
    const image narrow = any_width(t, x, same_window(1, 1));
    return concatenate(t, narrow, any_width(t, x, same_window(3, 1)));
}

static image dense_layer(trial *t, image x) {
    const nnc_shape per_channel = NNC_SHAPE(x.channels, 1, 1);
    image y = combine(t, "Mul", x, trial_weights(t, per_channel, 1));
    y = activate(t, combine(t, "Add", y, trial_weights(t, per_channel, 1)));
    return concatenate(t, x, convolve(t, any_width(t, y, same_window(1, 1)), 8, same_window(3, 1)));
}

static image squeeze_excite(trial *t, image x) {
    image gate = {
        nnc_graph_apply(t->graph, "GlobalAveragePool", NNC_INPUTS(x.tensor), NNC_NO_ATTRS), x.batch,
        x.channels, 1, 1};
    gate = convolve(t, any_width(t, gate, same_window(1, 1)), x.channels, same_window(1, 1));
    return combine(t, "Mul", x,
                   nnc_graph_apply(t->graph, "Sigmoid", NNC_INPUTS(gate.tensor), NNC_NO_ATTRS));
}

static image shuffle(trial *t, image x) {
    const int64_t half = pick(t, 3, 20);
    const image left = convolve(t, x, half, same_window(1, 1));
    x = concatenate(t, left, convolve(t, x, half, same_window(3, 1)));
    x = reshape(t, x, NNC_SHAPE(x.batch, 2, half, x.height, x.width));
    x.tensor = nnc_graph_apply(t->graph, "Transpose", NNC_INPUTS(x.tensor),
                               NNC_ATTRS(NNC_INTS("perm", 0, 2, 1, 3, 4)));
    return reshape(t, x, NNC_SHAPE(x.batch, x.channels, x.height, x.width));
}

static image pooling(trial *t, image x) {
    const char *op = pick(t, 0, 1) ? "MaxPool" : "AveragePool";
    return pool(t, x, op, same_window(3, pick(t, 1, 2)));
}

static image odd_convolution(trial *t, image x) {
    return any_width(t, x, random_window(t, &x, 3));
}

static const nnc_tensor *network(trial *t) {
    static image (*const blocks[])(trial * t, image x) = {
        inverted_residual, basic_residual, fire,    dense_layer,
        squeeze_excite,    shuffle,        pooling, odd_convolution};
    const int64_t batch = PICK_FROM(t, int64_t, 1, 1, 1, 2);
    const int64_t height = pick(t, 16, 44);
    image x = any_width(t, image_input(t, batch, 3, height, pick(t, 4, 16)), same_window(3, 1));
    for (int64_t count = pick(t, 2, 4); count > 0; count--) {
        if (pick(t, 0, 9) == 0)
            nnc_graph_add_output(t->graph, x.tensor, NULL);
        x = blocks[pick(t, 0, NNC_COUNT(blocks) - 1)](t, x);
    }
    return x.tensor;
}

TEST(chains_match_the_reference) {
    run_rounds(&(rounds){60, network, 1e-4, .kernel = "+depthwise+"});
}

TEST(chains_of_winograd_layers_match_the_reference) {
    run_rounds(&(rounds){24, network, 1e-4, "op.Conv.convolution=winograd", "+winograd"});
}
