/* Pools and their inverses that are a convolution, a reduction or a scatter. */
#include "rulekit/window.h"

static const nnc_tensor *magnitude_to_the(emitter *e, int64_t p) {
    return with_number(e, "Pow", unary(e, "Abs", input(e, 0)), (double)p);
}

/* The sums are a depthwise convolution with ones. */
static nnc_status lp_pool(emitter *e) {
    const int64_t p = int_attr(e, "p");
    window w;
    nnc_shape shape;
    NNC_TRY(expect_range(e, "p", p, 1, MAX_EXTENT));
    NNC_TRY(read_window(e, NULL, &w));
    NNC_TRY(slide(e, &w, dim(input(e, 0), 1), &shape));
    const int64_t groups = shape.dims[1] ? shape.dims[1] : 1;
    nnc_shape kernel = NNC_SHAPE(shape.dims[1], shape.dims[1] / groups);
    for (int64_t i = 0; i < w.rank; i++) {
        const int64_t missing = spread(&w, i, shape.dims[2 + i]) - dim(input(e, 0), 2 + i);
        w.pads[w.rank + i] += missing > 0 ? missing : 0;
        add_dim(e, &kernel, w.kernel[i]);
    }
    const nnc_tensor *powers = magnitude_to_the(e, p);
    const nnc_tensor *sums =
        apply(e, "Conv", NNC_INPUTS(powers, filled(e, e->type, kernel, 1)),
              NNC_ATTRS(NNC_INTS("group", groups), *find_attr(e, "strides"),
                        *find_attr(e, "dilations"), NNC_INT_ARRAY("pads", 2 * w.rank, w.pads)));
    return give(e, 0, with_number(e, "Pow", sums, 1 / (double)p));
}

static nnc_status global_pool(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    const int64_t p = int_attr(e, "p");
    NNC_TRY(expect_rank(e, x, "the input", 3, NNC_MAX_RANK));
    if (op_is(e, "GlobalLpPool")) {
        NNC_TRY(expect_range(e, "p", p, 1, MAX_EXTENT));
        const nnc_tensor *sums = reduce(e, "ReduceSum", magnitude_to_the(e, p), 2, x->shape.rank);
        return give(e, 0, with_number(e, "Pow", sums, 1 / (double)p));
    }
    return lower(
        e, op_is(e, "GlobalMaxPool") ? "ReduceMax" : "ReduceMean", NNC_INPUTS(x),
        NNC_ATTRS(NNC_INT_ARRAY("axes", x->shape.rank - 2, NNC_LIST(int64_t, 2, 3, 4, 5, 6, 7))));
}

static nnc_status max_unpool(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    window w;
    NNC_TRY(read_window(e, NULL, &w));
    NNC_TRY(expect_shape(e, input(e, 1), "the indices", x->shape));
    nnc_shape shape = x->shape;
    for (int64_t i = 0; i < w.rank; i++)
        shape.dims[2 + i] = spread(&w, i, dim(x, 2 + i));
    if (input(e, 2))
        NNC_TRY(read_shape(e, "output_shape", 2, &shape));
    NNC_TRY(expect_size(e, &shape));
    const nnc_tensor *zeros = filled(e, e->type, NNC_SHAPE(nnc_shape_count(&shape)), 0);
    const nnc_tensor *indices = reshape(e, input(e, 1), NNC_SHAPE(-1));
    const nnc_tensor *values = reshape(e, x, NNC_SHAPE(-1));
    const nnc_tensor *y =
        apply(e, "ScatterElements", NNC_INPUTS(zeros, indices, values), NNC_NO_ATTRS);
    return give(e, 0, reshape(e, y, shape));
}

/* A transposed convolution whose weights send each column to its own tap. */
static nnc_status col2im(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    int64_t image[NNC_MAX_RANK] = {0}, extra[NNC_MAX_RANK] = {0}, taps = 1;
    window w = {.rank = count_of(input(e, 1))};
    NNC_TRY(expect_rank(e, x, "the input", 3, 3));
    NNC_TRY(expect_range(e, "the image's rank", w.rank, 1, NNC_MAX_RANK - 2));
    NNC_TRY(read_extents(e, "image_shape", 1, w.rank, 1, image));
    NNC_TRY(read_extents(e, "block_shape", 2, w.rank, 1, w.kernel));
    NNC_TRY(read_extents(e, "strides", NO_INPUT, w.rank, 1, w.strides));
    NNC_TRY(read_extents(e, "dilations", NO_INPUT, w.rank, 1, w.dilations));
    NNC_TRY(read_extents(e, "pads", NO_INPUT, 2 * w.rank, 0, w.pads));
    NNC_TRY(store_window(e, &w));
    for (int64_t i = 0; i < w.rank; i++)
        taps *= w.kernel[i];
    nnc_shape kernel = NNC_SHAPE(taps, 1);
    nnc_shape blocks = NNC_SHAPE(dim(x, 0) * (dim(x, 1) / taps), taps);
    nnc_shape shape = NNC_SHAPE(dim(x, 0), dim(x, 1) / taps);
    for (int64_t i = 0; i < w.rank; i++) {
        const int64_t travel = image[i] - spread(&w, i, 1);
        EXPECT(e, travel >= 0, "the block is larger than the padded image");
        extra[i] = travel % w.strides[i];
        add_dim(e, &blocks, travel / w.strides[i] + 1);
        add_dim(e, &kernel, w.kernel[i]);
        add_dim(e, &shape, image[i]);
    }
    const nnc_type type = e->type == NNC_FLOAT32 ? NNC_FLOAT32 : NNC_FLOAT64;
    const nnc_tensor *eye = unary(e, "EyeLike", filled(e, type, NNC_SHAPE(taps, taps), 0));
    const nnc_tensor *columns = reshape(e, cast(e, x, type), blocks);
    const nnc_tensor *y =
        apply(e, "ConvTranspose", NNC_INPUTS(columns, reshape(e, eye, kernel)),
              NNC_ATTRS(*find_attr(e, "strides"), *find_attr(e, "dilations"), *find_attr(e, "pads"),
                        NNC_INT_ARRAY("output_padding", w.rank, extra)));
    return give(e, 0, cast(e, reshape(e, y, shape), e->type));
}

static const op_rule rules[] = {
    {"Col2Im", "Tii", ANY_TYPE, col2im, ATTRS(STEPS), OP_LOWERED},
    {"GlobalAveragePool", "T", FLOATS, global_pool, NULL, OP_LOWERED},
    {"GlobalLpPool", "T", FLOATS, global_pool, ATTRS(INT("p", 2)), OP_LOWERED, .since = 2},
    {"GlobalMaxPool", "T", FLOATS, global_pool, NULL, OP_LOWERED},
    {"LpPool", "T", FLOATS, lp_pool, ATTRS(WINDOW, INT("ceil_mode", 0), INT("p", 2)), OP_LOWERED,
     .since = 2},
    {"MaxUnpool", "Ti|i", FLOATS, max_unpool, ATTRS(STEPS, LIST_OF(INTS, "kernel_shape")),
     OP_LOWERED},
};

OP_FAMILY(window_lowerings, "Convolution and pooling", "", rules);
