/* GridSample and RoiAlign, on NC4HW4. */
#include "compile/operators.h"

static bool attr_is(const nnc_node *node, const char *name, const char *value) {
    return strcmp(nnc_attr_string(node, name, ""), value) == 0;
}

const char *refuse_sampling(const nnc_node *node) {
    const nnc_tensor *x = node->inputs[0];
    if (x->type != NNC_FLOAT32 || node->inputs[1]->type != NNC_FLOAT32 || x->shape.rank != 4)
        return "it samples only images of float32";
    return attr_is(node, "mode", "cubic") || attr_is(node, "mode", "max") ? "it lacks this mode"
                                                                          : NULL;
}

static sample_params params_for(const nc4hw4 *x, const view *points, const nc4hw4 *y) {
    return (sample_params){y->shape,        x->layout,      y->layout,   x->shape.batch,
                           x->shape.height, x->shape.width, points->type};
}

void compile_grid_sample(compiler *c) {
    const nnc_node *node = c->node;
    const nc4hw4 x = nc4hw4_of(c, node->inputs[0], 4);
    const view grid = contiguous(c, view_of(c, node->inputs[1]));
    const nc4hw4 y = result_nc4hw4(c);
    sample_params p = params_for(&x, &grid, &y);
    p.corners = nnc_attr_int(node, "align_corners", 0) != 0;
    p.nearest = attr_is(node, "mode", "nearest");
    p.padding = attr_is(node, "padding_mode", "zeros")    ? PAD_CONSTANT
                : attr_is(node, "padding_mode", "border") ? PAD_EDGE
                                                          : PAD_REFLECT;
    emit_per_vec4(c, y.shape,
                  (dispatch){.kernel = "grid_sample",
                             .arguments = {reads("x", x.region), reads(NULL, grid.region),
                                           writes("y", y.region)},
                             PARAMS(p)});
}

void compile_roi_align(compiler *c) {
    const nnc_node *node = c->node;
    const nc4hw4 x = nc4hw4_of(c, node->inputs[0], 4);
    const view boxes = contiguous(c, view_of(c, node->inputs[1]));
    const view images = contiguous(c, view_of(c, node->inputs[2]));
    const nc4hw4 y = result_nc4hw4(c);
    sample_params p = params_for(&x, &boxes, &y);
    p.corners = !attr_is(node, "coordinate_transformation_mode", "half_pixel");
    p.index_type = images.type;
    p.ratio = (int)lesser(nnc_attr_int(node, "sampling_ratio", 0), INT32_MAX);
    p.scale = nnc_attr_float(node, "spatial_scale", 1);
    emit_per_vec4(c, y.shape,
                  (dispatch){.kernel = "roi_align",
                             .arguments = {reads("x", x.region), reads_positions(images.region),
                                           reads(NULL, boxes.region), writes("y", y.region)},
                             PARAMS(p),
                             .indices = {node, images.type, y.shape.batch, p.images}});
}
