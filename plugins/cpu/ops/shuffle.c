/* Finds channel shuffles, and lowers each to one pass. */
#include "cpu/ops/shuffle.h"

#include "cpu/ops/walk.h"

enum { MOST_GROUPS = 16 };

static int64_t first_moved(const nnc_node *transpose) {
    const int64_t *perm = nnc_attr_ints(transpose, "perm");
    int64_t first = 0;
    while (first < transpose->inputs[0]->shape.rank && perm[first] == first)
        first++;
    return first;
}

/* Zero unless the Transpose swaps two axes that together make the image's channels. */
static int64_t shuffled_groups(const nnc_node *transpose, const nnc_shape *image) {
    const nnc_shape *split = &transpose->inputs[0]->shape;
    const int64_t *perm = nnc_attr_ints(transpose, "perm");
    const int64_t first = first_moved(transpose);
    if (first + 1 >= split->rank || perm[first] != first + 1 || perm[first + 1] != first)
        return 0;
    for (int64_t axis = first + 2; axis < split->rank; axis++)
        if (perm[axis] != axis)
            return 0;
    return nnc_shape_span(split, 0, first) == image->dims[AXIS_N] &&
                   nnc_shape_span(split, first, first + 2) == image->dims[AXIS_C]
               ? split->dims[first]
               : 0;
}

static bool joins_groups(const nnc_node *node, int64_t groups) {
    bool joins = nnc_node_is(node, "Concat") && nnc_attr_int(node, "axis", 0) == AXIS_C &&
                 node->input_count == groups;
    for (uint32_t i = 1; joins && i < node->input_count; i++)
        joins = nnc_shape_equal(&node->inputs[i]->shape, &node->inputs[0]->shape);
    return joins;
}

void recognize_shuffle(compiler *c, const nnc_node *reshape) {
    const nnc_shape *shape = &reshape->outputs[0]->shape;
    const nnc_node *transpose = sole_producer(c, reshape->inputs[0]);
    const nnc_node *split =
        nnc_node_is(transpose, "Transpose") ? sole_producer(c, transpose->inputs[0]) : NULL;
    if (shape->rank != 4 || !nnc_node_is(split, "Reshape") ||
        info_of(c, split->outputs[0])->pattern || !nnc_shape_equal(&split->inputs[0]->shape, shape))
        return;
    const int64_t groups = shuffled_groups(transpose, shape);
    if (groups < 2 || groups > MOST_GROUPS)
        return;
    absorb(c, transpose);
    absorb(c, split);
    const nnc_node *concat = sole_producer(c, split->inputs[0]);
    if (concat && joins_groups(concat, groups))
        absorb(c, concat);
    info_of(c, reshape->outputs[0])->pattern = transpose;
}

/* The output's view is of its even channels. */
static void zip_plane(const step *s, const plane *p) {
    map_job job = {p->rows, p->columns, (float *)p->data[0], p->row_strides[0]};
    for (int k = 0; k < 2; k++)
        job.in[k] = (map_input){(const float *)p->data[k + 1], p->row_strides[k + 1]};
    s->kernels->zip(&job);
}

static void zip_bytes(const step *s, const plane *p) {
    s->kernels->int8.map[MAP_ZIP](
        &(byte_map_job){p->rows,
                        p->columns,
                        (uint8_t *)p->data[0],
                        p->row_strides[0],
                        {(const uint8_t *)p->data[1], (const uint8_t *)p->data[2]},
                        {p->row_strides[1], p->row_strides[2]}});
}

bool try_shuffle(compiler *c, const nnc_node *reshape) {
    const nnc_tensor *result = reshape->outputs[0];
    const nnc_node *transpose = info_of(c, result)->pattern;
    if (!transpose)
        return false;
    const nnc_tensor *whole = transpose->inputs[0]->producer->inputs[0];
    const bool joined = nnc_node_is(whole->producer, "Concat") && info_of(c, whole)->fused;
    const int64_t groups = transpose->inputs[0]->shape.dims[first_moved(transpose)];
    const int64_t size = result->shape.dims[AXIS_C] / groups;
    view parts[MOST_GROUPS] = {0};
    for (int64_t g = 0; g < groups; g++) {
        const view v = input_view(c, joined ? whole->producer->inputs[g] : whole);
        parts[g] = view_slice(&v, AXIS_C, joined ? 0 : g * size, size, 1);
    }
    layout order = parts[0].strides[AXIS_C] == 1 ? layout_pixels(4) : preferred_layout(c, result);
    order.demand = LAYOUT_ANY;
    const view out = output_in(c, result, order);
    const bool bytes = nnc_type_size(out.type) == 1;
    if (groups == 2 && size > 1 && (bytes || result->type == NNC_FLOAT32) &&
        out.strides[AXIS_C] == 1 && parts[0].strides[AXIS_C] == 1 &&
        parts[1].strides[AXIS_C] == 1) {
        walk w = {bytes ? zip_bytes : zip_plane};
        step s = {.kernel = "shuffle",
                  PARAMS(w),
                  OPERANDS(view_slice(&out, AXIS_C, 0, size, 2), parts[0], parts[1])};
        add_walk(c, &s, &w, 0.5);
        return true;
    }
    for (int64_t g = 0; g < groups; g++)
        add_copy(c, view_slice(&out, AXIS_C, g, size, groups), parts[g]);
    return true;
}
