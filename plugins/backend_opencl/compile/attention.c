/* Attention over a cache, and appending to that. */
#include "compile/operators.h"

#include <math.h>
#include <stdio.h>

enum { QUERIES, KEYS, VALUES, BIAS, MASK, OFFSETS };

/* The kernel reads the keys again for each query, so two GEMMs are faster for many queries, until
 * their matrix of scores is too large to hold. */
const char *refuse_attention(const nnc_node *node) {
    enum { WIDEST = 256, FEW_QUERIES = 4, MOST_SCORES = 1 << 24 };
    const nnc_shape *y = &node->outputs[0]->shape;
    if (node->outputs[0]->type != NNC_FLOAT32 || y->dims[3] > WIDEST)
        return "its values are not up to 256 floats";
    const int64_t scores = nnc_shape_span(y, 0, 3) * node->inputs[KEYS]->shape.dims[2];
    const bool pays =
        nnc_node_input(node, OFFSETS) || y->dims[2] <= FEW_QUERIES || scores > MOST_SCORES;
    return pays ? NULL : "two products are faster";
}

/* A view of an input that may be left out; then it has no type, and any memory. */
static view optional_view(compiler *c, int index, const view *stand_in, const nnc_shape *shape) {
    const nnc_tensor *x = nnc_node_input(c->node, (uint32_t)index);
    return x ? view_broadcast(view_of(c, x), shape) : (view){stand_in->region};
}

static dense_layout layout_of(const view *v) {
    return dense_layout_of(v->type, 4, v->strides);
}

static int near_int(const nnc_node *node, const char *name) {
    return (int)greater(-FAR_OFFSET, lesser(nnc_attr_int(node, name, 0), FAR_OFFSET));
}

void compile_attention(compiler *c) {
    const nnc_node *node = c->node;
    const view q = view_of(c, node->inputs[QUERIES]), k = view_of(c, node->inputs[KEYS]);
    view v = view_of(c, node->inputs[VALUES]);
    v = v.strides[3] == 1 ? v : contiguous(c, v);
    const int64_t *dims = q.shape.dims, keys = k.shape.dims[2];
    const nnc_shape scores = NNC_SHAPE(dims[0], dims[1], dims[2], keys);
    const view bias = optional_view(c, BIAS, &q, &scores),
               mask = optional_view(c, MASK, &q, &scores);
    const nnc_tensor *offsets = nnc_node_input(node, OFFSETS);
    const region starts = offsets ? contiguous(c, view_of(c, offsets)).region : q.region;
    const view y = result_view(c);
    const char *mode = nnc_attr_string(node, "fill_mode", "replace");
    const attention_params p = {layout_of(&q),
                                layout_of(&k),
                                layout_of(&v),
                                layout_of(&bias),
                                layout_of(&mask),
                                y.type,
                                .batch = (int)dims[0],
                                .heads = (int)dims[1],
                                .group = (int)(dims[1] / k.shape.dims[1]),
                                .queries = (int)dims[2],
                                .keys = (int)keys,
                                .depth = (int)dims[3],
                                .width = (int)v.shape.dims[3],
                                .is_causal = near_int(node, "is_causal"),
                                .causal_offset = near_int(node, "causal_offset"),
                                .has_offsets = offsets != NULL,
                                .window = near_int(node, "window"),
                                .fill_mode = strcmp(mode, "add") == 0       ? FILL_ADD
                                             : strcmp(mode, "replace") == 0 ? FILL_REPLACE
                                                                            : FILL_BEFORE_BIAS,
                                .nan_to_zero = near_int(node, "nan_to_zero"),
                                .hidden_to_zero = near_int(node, "hidden_to_zero"),
                                .scale = nnc_attr_float(node, "scale", 1),
                                .softcap = nnc_attr_float(node, "softcap", 0),
                                .fill = nnc_attr_float(node, "fill", -INFINITY)};
    char defines[48];
    snprintf(defines, sizeof defines, " -DWIDTH=%d -DV_TYPE=%d", p.width, v.type);
    emit(c, "attention", 2 * (uint64_t)nnc_shape_count(&scores) * (uint64_t)(p.depth + p.width),
         (dispatch){.kernel = "attention",
                    .defines = defines,
                    .arguments = {reads(NULL, q.region), reads_positions(starts),
                                  reads(NULL, k.region), reads(NULL, v.region),
                                  reads(NULL, bias.region), reads(NULL, mask.region),
                                  writes(NULL, y.region)},
                    PARAMS(p),
                    .grid = GRID_TEAMS,
                    .work = {(uint64_t)keys, (uint64_t)nnc_shape_span(&scores, 0, 3)}});
}

void compile_cache_append(compiler *c) {
    const nnc_node *node = c->node;
    const int64_t axis = nnc_attr_int(node, "axis", 0);
    const view x = contiguous(c, view_of(c, node->inputs[0]));
    const view update = contiguous(c, view_of(c, node->inputs[1]));
    const view starts = contiguous(c, view_of(c, node->inputs[2]));
    const view y = result_view(c);
    const append_params p = {.outer = (int)nnc_shape_span(&x.shape, 0, axis),
                             .size = (int)x.shape.dims[axis],
                             .inner = (int)nnc_shape_span(&x.shape, axis + 1, x.shape.rank),
                             .count = (int)update.shape.dims[axis],
                             .per_batch = (int)nnc_shape_span(&x.shape, 1, axis),
                             .x_type = x.type,
                             .update_type = update.type,
                             .y_type = y.type};
    emit(c, "cache_append", 0,
         (dispatch){.kernel = "cache_append",
                    .arguments = {reads(NULL, x.region), reads_positions(starts.region),
                                  reads(NULL, update.region), writes(NULL, y.region)},
                    PARAMS(p),
                    .grid = GRID_LINE,
                    .work = {dense_vec4_count(&NNC_SHAPE(p.outer, p.size, p.inner))},
                    .indices = {node, NNC_INT64, x.shape.dims[0], p.size, p.count}});
}
