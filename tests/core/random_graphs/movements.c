/* Layers that only move elements. */
#include "generator.h"

#include <math.h>

item reshaped(generator *g, item x, nnc_shape shape) {
    return (item){op2(g, "Reshape", x.tensor, integers(g, shape.rank, shape.dims)), shape, x.size};
}

item transposed(generator *g, item x, nnc_shape order) {
    item y = x;
    for (int64_t axis = 0; axis < order.rank; axis++)
        y.shape.dims[axis] = x.shape.dims[order.dims[axis]];
    y.tensor = apply(g, "Transpose", NNC_INPUTS(x.tensor),
                     NNC_ATTRS(NNC_INT_ARRAY("perm", order.rank, order.dims)));
    return y;
}

/* Mostly the channels. */
static int64_t pick_axis(generator *g, const item *x) {
    return one_in(g, 3) ? pick(g, 0, x->shape.rank - 1) : 1;
}

item concatenation(generator *g, item x) {
    const int64_t axis = pick_axis(g, &x);
    const nnc_tensor *inputs[4] = {x.tensor};
    uint32_t count = 1;
    for (int tries = 0; tries < 4 && count < NNC_COUNT(inputs); tries++) {
        const item other = one_in(g, 3) ? convolution(g, g->items[g->count - 1])
                                        : g->items[pick(g, 0, g->count - 1)];
        nnc_shape alike = other.shape;
        alike.dims[axis] = x.shape.dims[axis];
        if (!nnc_shape_equal(&alike, &x.shape) ||
            nnc_shape_count(&x.shape) + nnc_shape_count(&other.shape) > MAX_ELEMENTS)
            continue;
        const int64_t place = pick(g, 0, count);
        inputs[count++] = inputs[place];
        inputs[place] = other.tensor;
        x.shape.dims[axis] += other.shape.dims[axis];
        x.size = fmax(x.size, other.size);
    }
    if (count > 1)
        x.tensor = apply(g, "Concat", count, inputs, NNC_ATTRS(NNC_INTS("axis", axis)));
    return x;
}

/* ShuffleNet's, or DepthToSpace. */
item shuffle(generator *g, item x) {
    const int64_t *dims = x.shape.dims;
    const int64_t groups = pick(g, 2, 4);
    if (x.shape.rank != 4 || dims[1] % groups != 0)
        return x;
    if (groups == 4 && one_in(g, 2))
        return (item){apply(g, "DepthToSpace", NNC_INPUTS(x.tensor),
                            NNC_ATTRS(NNC_INTS("blocksize", 2),
                                      NNC_STRING("mode", PICK_NAME(g, "DCR", "CRD")))),
                      NNC_SHAPE(dims[0], dims[1] / 4, 2 * dims[2], 2 * dims[3]), x.size};
    const item split =
        reshaped(g, x, NNC_SHAPE(dims[0], groups, dims[1] / groups, dims[2], dims[3]));
    return reshaped(g, transposed(g, split, NNC_SHAPE(0, 2, 1, 3, 4)), x.shape);
}

item transposition(generator *g, item x) {
    if (x.shape.rank == 4 && one_in(g, 3)) {
        item y = transposed(g, x, NNC_SHAPE(0, 2, 3, 1));
        layer *const between[] = {activation, with_constant, dense, layer_norm};
        y = between[pick(g, 0, NNC_COUNT(between) - 1)](g, y);
        return y.shape.rank == 4 ? transposed(g, y, NNC_SHAPE(0, 3, 1, 2)) : y;
    }
    nnc_shape order = {.rank = x.shape.rank};
    for (int64_t axis = 0; axis < order.rank; axis++) {
        const int64_t other = pick(g, 0, axis);
        order.dims[axis] = order.dims[other];
        order.dims[other] = axis;
    }
    return transposed(g, x, order);
}

item reshaping(generator *g, item x) {
    nnc_shape shape = {.rank = pick(g, 2, 4)};
    const int64_t kept = pick(g, 0, shape.rank - 1);
    int64_t left = nnc_shape_count(&x.shape);
    for (int64_t axis = 0; axis < shape.rank; axis++) {
        int64_t size = axis == shape.rank - 1               ? left
                       : axis < kept && axis < x.shape.rank ? x.shape.dims[axis]
                                                            : pick(g, 1, 12);
        while (left % size != 0)
            size--;
        left /= shape.dims[axis] = size;
    }
    return reshaped(g, x, shape);
}

item slicing(generator *g, item x) {
    const int64_t axis = pick_axis(g, &x);
    const int64_t size = x.shape.dims[axis];
    if (size % 2 == 0 && one_in(g, 2)) {
        const nnc_tensor *halves[2];
        const nnc_node_spec spec = {.struct_size = sizeof spec,
                                    .version = 13,
                                    .op = "Split",
                                    .input_count = 1,
                                    .output_count = 2,
                                    .attr_count = 1,
                                    .inputs = &x.tensor,
                                    .attrs = &NNC_INTS("axis", axis)};
        nnc_graph_add_node(g->t->graph, &spec, halves);
        x.shape.dims[axis] /= 2;
        remember(g, (item){halves[0], x.shape, x.size});
        return (item){halves[1], x.shape, x.size};
    }
    const int64_t step = PICK(g, 1, 1, 1, 2, 3, -1);
    const int64_t first = pick(g, 0, size / 2);
    const int64_t end = step < 0 ? -size - 1 : pick(g, first + 1, size);
    x.shape.dims[axis] = step < 0 ? first + 1 : (end - first + step - 1) / step;
    x.tensor = apply(g, "Slice",
                     NNC_INPUTS(x.tensor, integers(g, 1, &first), integers(g, 1, &end),
                                integers(g, 1, &axis), integers(g, 1, &step)),
                     NNC_NO_ATTRS);
    return x;
}

item padding(generator *g, item x) {
    const char *mode = PICK_NAME(g, "constant", "constant", "constant", "edge", "reflect");
    const int64_t rank = x.shape.rank;
    int64_t pads[2 * NNC_MAX_RANK] = {0};
    item y = x;
    for (int64_t i = 0; i < 2 * rank; i++) {
        const int64_t size = x.shape.dims[i % rank];
        if (i % rank >= 2 || one_in(g, 12))
            y.shape.dims[i % rank] += pads[i] = pick(g, 0, size > 2 ? 2 : size - 1);
    }
    if (nnc_shape_count(&y.shape) > MAX_ELEMENTS)
        return x;
    const nnc_tensor *value = one_in(g, 4) ? number(g, 0.5F) : NULL;
    y.tensor = apply(g, "Pad", NNC_INPUTS(x.tensor, integers(g, 2 * rank, pads), value),
                     NNC_ATTRS(NNC_STRING("mode", mode)));
    return one_in(g, 2) ? convolution(g, y) : one_in(g, 2) ? pooling(g, y) : y;
}

item gathering(generator *g, item x) {
    const int64_t axis = pick(g, 0, x.shape.rank - 1);
    const int64_t size = x.shape.dims[axis];
    const int64_t count = pick(g, 1, size < NNC_MAX_RANK ? size : NNC_MAX_RANK);
    int64_t indices[NNC_MAX_RANK];
    for (int64_t i = 0; i < count; i++)
        indices[i] = pick(g, -size, size - 1);
    x.tensor = apply(g, "Gather", NNC_INPUTS(x.tensor, integers(g, count, indices)),
                     NNC_ATTRS(NNC_INTS("axis", axis)));
    x.shape.dims[axis] = count;
    return x;
}
