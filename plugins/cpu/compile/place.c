/* Decides where each tensor lies. */
#include "cpu/halves/halves.h"

enum {
    LEAST_PADDED_VECTORS = 3,                   /* padding fewer would waste too much */
    CONFLICTING_STRIDE = 32 * CACHE_LINE_BYTES, /* its multiples fall in the same cache sets */
};

static storage *new_storage(compiler *c, const char *name, int64_t bytes) {
    storage *s = compiler_allocate(c, 1, sizeof *s);
    if (!s)
        return &c->spare_storage;
    *s = (storage){.name = name, .bytes = bytes};
    return s;
}

/* Pixels are padded to whole vectors, where that wastes little. A stride of many lines would put
 * the rows of a GEMM's tile in the same few cache sets, so it gets one line more. */
static int64_t padded_run(const compiler *c, int64_t count, int64_t element) {
    const int64_t unit = c->kernels->lanes;
    if (element == 0 || element != c->kernels->element_size || count < LEAST_PADDED_VECTORS * unit)
        return count;
    count = round_up(count, unit);
    return count * element % CONFLICTING_STRIDE == 0 ? count + CACHE_LINE_BYTES / element : count;
}

/* Whether the order is channels-last, but for axes of size one, and pixels may be padded. */
static bool is_image_layout(const nnc_shape *shape, const layout *wanted) {
    return shape->rank == 4 && wanted->demand != LAYOUT_DENSE && wanted->order[3] == AXIS_C &&
           (shape->dims[AXIS_N] == 1 || wanted->order[0] == AXIS_N) &&
           (wanted->order[2] != AXIS_Y || shape->dims[AXIS_X] == 1);
}

static view allocate(compiler *c, const char *name, nnc_type type, const nnc_shape *shape,
                     const layout *wanted) {
    view v = {.type = type, .shape = *shape};
    const int64_t rank = shape->rank;
    const layout pixels = layout_pixels(4);
    const bool image = is_image_layout(shape, wanted);
    const int64_t *order = image ? pixels.order : wanted->order;
    const int64_t element = (int64_t)nnc_type_size(type);
    int64_t stride = 1;
    for (int64_t i = rank - 1; i >= 0; i--) {
        const int64_t count = shape->dims[order[i]];
        const bool pads = i == rank - 1 && wanted->demand != LAYOUT_DENSE &&
                          (image || count % c->kernels->lanes == 0) &&
                          nnc_shape_count(shape) > count;
        v.strides[order[i]] = stride;
        stride *= pads ? padded_run(c, count, element) : count;
    }
    v.storage = new_storage(c, name, stride * element);
    if (image) {
        v.storage->images = shape->dims[AXIS_N];
        v.storage->height = shape->dims[AXIS_Y];
        v.storage->row_bytes = v.strides[AXIS_Y] * element;
    }
    return v;
}

static nnc_type view_type(const compiler *c, const nnc_tensor *tensor) {
    return tensor->type == NNC_FLOAT32 ? real_type(c) : tensor->type;
}

view temporary(compiler *c, nnc_type type, nnc_shape shape, layout wanted) {
    return allocate(c, c->node->name, type, &shape, &wanted);
}

/* The core's own buffer for a tensor. */
static view dense_view(compiler *c, const nnc_tensor *tensor) {
    view v = {new_storage(c, tensor->name, (int64_t)nnc_tensor_bytes(tensor)), tensor->type, 0,
              tensor->shape};
    dense_strides(&tensor->shape, v.strides);
    v.storage->external = true;
    if (c->status == NNC_OK)
        c->status = c->host->program->tensor_buffer(c->program, tensor, &v.storage->buffer);
    return v;
}

/* NULL after a failure. */
static const view *remember(compiler *c, view v) {
    view *copy = c->host->pool_allocate(c->scratch, 1, sizeof *copy);
    compiler_ok(c, copy ? NNC_OK : NNC_ERROR_NO_MEMORY);
    if (copy)
        *copy = v;
    return copy;
}

view input_view(compiler *c, const nnc_tensor *tensor) {
    if (!tensor)
        return (view){0};
    tensor_info *known = info_of(c, tensor);
    if (!known->view.storage)
        known->view = dense_view(c, tensor);
    if (known->view.type == view_type(c, tensor))
        return known->view;
    if (known->retyped)
        return *known->retyped;
    const bool is_constant = nnc_tensor_is_constant(tensor);
    const view copy = is_constant
                          ? add_halved_constant(c, tensor)
                          : temporary(c, real_type(c), tensor->shape, layout_of(&known->view));
    if (!is_constant)
        add_copy(c, copy, known->view);
    known->retyped = remember(c, copy);
    return copy;
}

view conformed(compiler *c, view v, layout wanted) {
    if (!v.storage || view_conforms(&v, &wanted))
        return v;
    const view copy = temporary(c, v.type, v.shape, wanted);
    add_copy(c, copy, v);
    return copy;
}

view input_in(compiler *c, const nnc_tensor *tensor, layout wanted) {
    const view v = input_view(c, tensor);
    if (!tensor || view_conforms(&v, &wanted))
        return v;
    tensor_info *known = info_of(c, tensor);
    if (known->converted && known->converted->type == v.type &&
        view_conforms(known->converted, &wanted))
        return *known->converted;
    const view copy = conformed(c, v, wanted);
    known->converted = remember(c, copy);
    return copy;
}

layout preferred_layout(compiler *c, const nnc_tensor *tensor) {
    const int64_t rank = tensor->shape.rank;
    layout result = info_of(c, tensor)->wants_pixels ? layout_pixels(rank) : layout_rows(rank);
    result.demand = LAYOUT_ANY;
    return result;
}

layout following_layout(compiler *c, const nnc_tensor *tensor, const view *like) {
    layout result =
        info_of(c, tensor)->wants_pixels ? layout_pixels(tensor->shape.rank) : layout_of(like);
    result.demand = LAYOUT_ANY;
    return result;
}

/* Where a tensor that leaves the partition must end up. */
static view delivery(compiler *c, const nnc_tensor *tensor) {
    tensor_info *known = info_of(c, tensor);
    if (known->delivered)
        return *known->delivered;
    const view v = dense_view(c, tensor);
    known->delivered = remember(c, v);
    return v;
}

/* The output that a tensor can be computed in: a Concat's, a Reshape's or a Transpose's. */
static tensor_info *outer_of(compiler *c, const tensor_info *known) {
    tensor_info *outer = known->home && !known->leaves ? info_of(c, known->home->outputs[0]) : NULL;
    return outer && !outer->fused ? outer : NULL;
}

/* The place that a tensor must reach anyway: an output's buffer or a part of a concatenation,
 * seen back through reshapes and transposes. False if it has none.
 *
 * Homes may nest to any depth. This climbs them as far as the first whose place is known, and then
 * narrows that place on the way back down. A concatenation that gets no place from above is given
 * storage, laid out as the first of its inputs to be computed would like. */
static bool destination(compiler *c, const nnc_tensor *tensor, const layout *wanted, view *result) {
    tensor_info *const start = info_of(c, tensor);
    tensor_info *at = start;
    const tensor_info *first_moved = NULL; /* from here up, the axes are not the tensor's own */
    bool placed = false;
    for (tensor_info *outer = NULL; !placed && (outer = outer_of(c, at)); at = outer) {
        const bool joins = nnc_node_is(at->home, "Concat");
        first_moved = first_moved || joins ? first_moved : outer;
        placed = joins && outer->view.storage;
        outer->inner = at;
    }

    view place = placed ? at->view : at->leaves ? delivery(c, at->tensor) : (view){0};
    for (; at != start; at = at->inner) {
        const tensor_info *inner = at->inner;
        const nnc_shape *shape = &at->tensor->shape;
        if (nnc_node_is(inner->home, "Concat")) {
            const int64_t axis = nnc_attr_int(inner->home, "axis", 0);
            const layout own = at->wants_pixels ? layout_pixels(shape->rank)
                               : first_moved    ? layout_rows(shape->rank)
                                                : *wanted;
            at->view = place.storage
                           ? place
                           : allocate(c, at->tensor->name, view_type(c, at->tensor), shape, &own);
            place =
                view_slice(&at->view, axis, inner->home_start, inner->tensor->shape.dims[axis], 1);
        } else if (place.storage && nnc_node_is(inner->home, "Transpose")) {
            place = view_unpermute(&place, nnc_attr_ints(inner->home, "perm"));
        } else if (place.storage && !view_reshape(&place, &inner->tensor->shape, &place)) {
            place = (view){0};
        }
        first_moved = at == first_moved ? NULL : first_moved;
    }
    *result = place;
    return place.storage;
}

void set_output(compiler *c, const nnc_tensor *tensor, view v) {
    info_of(c, tensor)->view = v;
    /* A rule may place an output again, when its first place turns out not to suit. */
    const bool listed = c->fresh_count > 0 && c->fresh[c->fresh_count - 1] == tensor;
    if (!listed && c->fresh_count < STEP_OPERANDS)
        c->fresh[c->fresh_count++] = tensor;
}

view output_in(compiler *c, const nnc_tensor *tensor, layout wanted) {
    view v = info_of(c, tensor)->view;
    if (!(v.storage || destination(c, tensor, &wanted, &v)) || v.type != view_type(c, tensor) ||
        !view_conforms(&v, &wanted))
        v = allocate(c, tensor->name, view_type(c, tensor), &tensor->shape, &wanted);
    set_output(c, tensor, v);
    return v;
}

void finish_outputs(compiler *c) {
    for (int i = 0; i < c->fresh_count; i++) {
        tensor_info *known = info_of(c, c->fresh[i]);
        if (known->leaves) {
            const view delivered = delivery(c, c->fresh[i]);
            if (!view_equal(&delivered, &known->view))
                add_copy(c, delivered, known->view);
        }
        known->pending = false;
    }
    c->fresh_count = 0;
}

/* Nodes come last to first, so a tensor's home is the last Concat that holds it: the largest, where
 * each of a series joins all the tensors before it. */
static void offer_home(compiler *c, const nnc_node *node) {
    const bool joins = nnc_node_is(node, "Concat");
    const tensor_info *output = info_of(c, node->outputs[0]);
    const bool renames = (nnc_node_is(node, "Reshape") || nnc_node_is(node, "Transpose")) &&
                         (output->leaves || output->home);
    const int64_t axis = joins ? nnc_attr_int(node, "axis", 0) : 0;
    int64_t start = 0;
    for (uint32_t i = 0; (joins || renames) && i < node->input_count; i++) {
        tensor_info *input = info_of(c, node->inputs[i]);
        if (!input->home && same_encoding(node->inputs[i], node->outputs[0])) {
            input->home = node;
            input->home_start = start;
        }
        start += joins ? node->inputs[i]->shape.dims[axis] : 0;
    }
}

void survey_tensors(compiler *c) {
    for (uint32_t i = 0; i < c->partition->output_count; i++)
        info_of(c, c->partition->outputs[i])->leaves = true;
    for (uint32_t i = c->partition->node_count; i-- > 0;) {
        const nnc_node *node = c->partition->nodes[i];
        const cpu_rule *rule = c->rules[i] = rule_for(node, &(const char *){NULL});
        const bool passes_on = rule->keeps_axes && info_of(c, node->outputs[0])->wants_pixels;
        for (uint32_t k = 0; k < node->output_count; k++)
            info_of(c, node->outputs[k])->pending = true;
        for (uint32_t k = 0; k < node->input_count; k++) {
            if (!node->inputs[k])
                continue;
            tensor_info *input = info_of(c, node->inputs[k]);
            if (!input->reader)
                input->reader = node;
            if ((rule->reads_pixels && k == 0) ||
                (passes_on && node->inputs[k]->shape.rank == node->outputs[0]->shape.rank))
                input->wants_pixels = true;
        }
        offer_home(c, node);
    }
}
