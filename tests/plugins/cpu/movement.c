/* Operators that move or blend elements: Resize, Gather, Pad and channel shuffles. */
#include "tensors.h"

static const nnc_tensor *resized(trial *t, const nnc_tensor *x, nnc_shape sizes) {
    const char *mode = PICK_FROM(t, const char *, "nearest", "linear", "linear", "cubic");
    const char *transform = PICK_FROM(t, const char *, "half_pixel", "align_corners", "asymmetric");
    return nnc_graph_apply(
        t->graph, "Resize", NNC_INPUTS(x, NULL, NULL, integers(t, sizes.rank, sizes.dims)),
        NNC_ATTRS(NNC_STRING("mode", mode), NNC_STRING("coordinate_transformation_mode", transform),
                  NNC_INTS("antialias", mode[0] == 'l' && pick(t, 0, 3) == 0)));
}

static const nnc_tensor *resize(trial *t) {
    const int64_t rank = PICK_FROM(t, int64_t, 3, 4, 4, 4);
    const nnc_shape shape = random_shape(t, rank, 3000);
    const int64_t first = rank == 4 ? PICK_FROM(t, int64_t, 1, 2, 2) : 2;
    nnc_shape sizes = shape;
    for (int64_t axis = first; axis < first + rank - 2; axis++)
        sizes.dims[axis] = pick(t, shape.dims[axis] / 4 + 1, 2 * shape.dims[axis] + 2);
    return delivered(t, resized(t, strided_input(t, shape), sizes), rank);
}

TEST(resize_matches_the_reference) {
    run_rounds(&(rounds){100, resize, .kernel = "resize"});
}

static const nnc_tensor *resize_bytes(trial *t) {
    const nnc_shape shape = random_shape(t, pick(t, 2, 4), 3000);
    nnc_shape sizes = shape;
    sizes.dims[shape.rank - 1] = pick(t, 1, 40);
    sizes.dims[2] = pick(t, 1, 40);
    const nnc_tensor *x = cast(t, APPLY(t, "Mul", trial_input(t, shape), scalar(t, 99)), NNC_UINT8);
    return APPLY(t, "Resize", x, NULL, NULL, integers(t, sizes.rank, sizes.dims));
}

TEST(nearest_resize_moves_other_types) {
    run_rounds(&(rounds){30, resize_bytes, .kernel = "resize"});
}

static const nnc_tensor *pyramid(trial *t) {
    const int64_t height = pick(t, 8, 30);
    image x = convolve(t, image_input(t, 1, 3, height, 7), pick(t, 4, 20), same_window(3, 1));
    x.height = pick(t, height / 3, 3 * height);
    x.width = pick(t, 5, 16);
    x.tensor = resized(t, x.tensor, NNC_SHAPE(1, x.channels, x.height, x.width));
    return convolve(t, x, 4, same_window(3, 2)).tensor;
}

TEST(resize_joins_chains) {
    run_rounds(&(rounds){24, pyramid, 1e-4, .kernel = "+resize+"});
}

static const nnc_tensor *of_any_type(trial *t, const nnc_tensor *x, nnc_type type) {
    return type == NNC_FLOAT32 ? x : cast(t, APPLY(t, "Mul", x, scalar(t, 100)), type);
}

static const nnc_tensor *gather(trial *t) {
    const int64_t rank = pick(t, 1, 4), axis = pick(t, 0, rank - 1);
    const nnc_shape shape = random_shape(t, rank, 2000);
    const nnc_shape chosen = random_shape(t, pick(t, 0, 2), 24);
    const int64_t size = shape.dims[axis], spacing = pick(t, -1, 3);
    int64_t values[24] = {pick(t, -size, size - 1)};
    for (int i = 1; i < 24; i++)
        values[i] = spacing == 3 ? pick(t, -size, size - 1) : (values[i - 1] + spacing) % size;
    const nnc_tensor *indices = trial_constant(t, NNC_INT64, chosen, values);
    const nnc_tensor *table = trial_weights(t, shape, 1);
    if (size > 1 && pick(t, 0, 1)) {
        const nnc_tensor *real =
            APPLY(t, "Mul", strided_input(t, chosen), scalar(t, (float)size - 1));
        indices = cast(t, real, PICK_FROM(t, nnc_type, NNC_INT32, NNC_INT64));
        table = pick(t, 0, 1) ? table : strided_input(t, shape);
    } else {
        table = trial_input(t, shape);
        table = of_any_type(t, table, PICK_FROM(t, nnc_type, NNC_FLOAT32, NNC_UINT8, NNC_INT64));
    }
    return nnc_graph_apply(t->graph, "Gather", NNC_INPUTS(table, indices),
                           NNC_ATTRS(NNC_INTS("axis", axis)));
}

TEST(gather_matches_the_reference) {
    run_rounds(&(rounds){120, gather, .kernel = "gather"});
}

TEST(gather_reads_a_misaligned_table_in_place_and_checks_indices) {
    _Alignas(float) char bytes[1 + 3 * sizeof(float)] = {0};
    nnc_runtime *runtime = test_runtime(NULL);
    trial t = trial_begin(runtime, 0);
    nnc_tensor_spec spec = {.struct_size = sizeof spec, .type = NNC_INT64, .shape = NNC_SHAPE(1)};
    const nnc_tensor *index = nnc_graph_add_input(t.graph, &spec);
    spec =
        (nnc_tensor_spec){sizeof spec,           NNC_TENSOR_BORROW, .type = NNC_FLOAT32,
                          .shape = NNC_SHAPE(3), .data = bytes + 1, .data_size = sizeof bytes - 1};
    nnc_graph_add_output(t.graph,
                         APPLY(&t, "Gather", nnc_graph_add_constant(t.graph, &spec), index), NULL);
    REQUIRE_OK(nnc_graph_finalize(t.graph));
    memcpy(bytes + 1, NNC_LIST(float, 5, 6, 7), spec.data_size); /* a copy would still hold zeros */
    nnc_context *context = nnc_graph_context(t.graph);
    for (int64_t i = -4; i <= 3; i++) {
        *(int64_t *)nnc_context_input(context, 0) = i;
        const bool inside = i >= -3 && i < 3;
        CU_ASSERT(nnc_context_run(context) == (inside ? NNC_OK : NNC_ERROR_ARGUMENT));
        CU_ASSERT(!inside ||
                  *(const float *)nnc_context_output(context, 0, NULL) == 5 + (i + 3) % 3);
    }
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

static const nnc_tensor *pad(trial *t) {
    const int64_t rank = pick(t, 1, 4);
    const nnc_shape shape = random_shape(t, rank, 3000);
    const char *mode =
        PICK_FROM(t, const char *, "constant", "constant", "reflect", "edge", "wrap");
    int64_t pads[2 * NNC_MAX_RANK] = {0};
    for (int64_t i = 0; i < 2 * rank; i++)
        if (i % rank >= rank - 3 && pick(t, 0, 1))
            pads[i] = mode[0] == 'c' || mode[0] == 'e'
                          ? PICK_FROM(t, int64_t, 1, 2, 9)
                          : pick(t, 0, shape.dims[i % rank] - (mode[0] == 'r'));
    const nnc_type type = PICK_FROM(t, nnc_type, NNC_FLOAT32, NNC_FLOAT32, NNC_UINT8, NNC_INT64);
    const nnc_tensor *x = type == NNC_FLOAT32 ? strided_input(t, shape) : trial_input(t, shape);
    const nnc_tensor *value = pick(t, 0, 1) ? of_any_type(t, scalar(t, 0.5F), type) : NULL;
    x = nnc_graph_apply(t->graph, "Pad",
                        NNC_INPUTS(of_any_type(t, x, type), integers(t, 2 * rank, pads), value),
                        NNC_ATTRS(NNC_STRING("mode", mode)));
    return delivered(t, x, rank);
}

TEST(pad_matches_the_reference) {
    run_rounds(&(rounds){120, pad});
}

static const nnc_tensor *sliced(trial *t, const nnc_tensor *x, int64_t axis, int64_t start,
                                int64_t end) {
    return APPLY(t, "Slice", x, integers(t, 1, &start), integers(t, 1, &end),
                 integers(t, 1, &axis));
}

/* Neighbouring slices of one tensor are joined already, unless they are swapped or apart. */
static const nnc_tensor *rejoined_slices(trial *t) {
    const int64_t rank = pick(t, 1, 4), axis = pick(t, 0, rank - 1), cut = pick(t, 2, 4);
    nnc_shape shape = random_shape(t, rank, 500);
    shape.dims[axis] = 8;
    const nnc_tensor *x = strided_input(t, shape);
    const nnc_tensor *parts[] = {sliced(t, x, axis, 1, cut),
                                 sliced(t, x, axis, cut + (pick(t, 0, 3) == 0), 7)};
    const bool swapped = pick(t, 0, 3) == 0;
    x = nnc_graph_apply(t->graph, "Concat", NNC_INPUTS(parts[swapped], parts[!swapped]),
                        NNC_ATTRS(NNC_INTS("axis", axis)));
    return APPLY(t, "Abs", x);
}

TEST(rejoined_slices_match_the_reference) {
    run_rounds(&(rounds){40, rejoined_slices});
}

/* Near misses: unequal halves, other permutations, and steps that are outputs too. */
static const nnc_tensor *shuffle(trial *t) {
    const int64_t groups = PICK_FROM(t, int64_t, 2, 2, 2, 3), size = pick(t, 2, 20);
    const int64_t batch = pick(t, 1, 2), height = pick(t, 2, 24), skew = pick(t, 0, 5) == 0;
    const nnc_tensor *parts[3];
    for (int64_t g = 0; g < groups; g++)
        parts[g] =
            strided_input(t, NNC_SHAPE(batch, size + (g == 0) * skew - (g == 1) * skew, height, 5));
    const nnc_tensor *steps[3];
    steps[0] = nnc_graph_apply(t->graph, "Concat", (uint32_t)groups, parts,
                               NNC_ATTRS(NNC_INTS("axis", 1)));
    steps[1] = reshaped(t, steps[0], NNC_SHAPE(batch, groups, size, height, 5));
    steps[2] = transposed(t, steps[1],
                          PICK_FROM(t, nnc_shape, {5, {0, 2, 1, 4, 3}}, {5, {0, 1, 3, 2, 4}},
                                    {5, {0, 2, 1, 3, 4}}, {5, {0, 2, 1, 3, 4}},
                                    {5, {0, 2, 1, 3, 4}}, {5, {0, 2, 1, 3, 4}}));
    if (pick(t, 0, 4) == 0)
        nnc_graph_add_output(t->graph, steps[pick(t, 0, 2)], NULL);
    const image x = {reshaped(t, steps[2], NNC_SHAPE(batch, groups * size, height, 5)), batch,
                     groups * size, height, 5};
    return pick(t, 0, 3) ? convolve(t, x, 4, same_window(1, 1)).tensor : x.tensor;
}

TEST(shuffles_match_the_reference) {
    run_rounds(&(rounds){100, shuffle, .kernel = "shuffle"});
}
