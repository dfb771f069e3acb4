/* Operators that only move data. Most just change strides, and leave any copy to the reader. */
#include "compile/blocks.h"
#include "compile/operators.h"

static const char *defines_for(nnc_type type) {
    return nnc_type_is_float(type) ? "" : " -DINTEGER";
}

static int nchw_axis(int64_t axis, int64_t rank) {
    return axis == rank - 1 ? 3 : (int)axis;
}

void compile_reshape(compiler *c) {
    const nnc_tensor *x = c->node->inputs[0];
    if (is_only_nc4hw4(c, x) && can_be_nc4hw4(c->result)) {
        const nc4hw4 q = forms_of(c, x)->nc4hw4;
        const nchw_shape shape = nchw_shape_of(&c->result->shape);
        if (memcmp(&shape, &q.shape, sizeof shape) == 0) {
            set_nc4hw4(c, q);
            return;
        }
    }
    view v = view_of(c, x);
    if (!view_reshape(&v, &c->result->shape)) {
        v = contiguous(c, v);
        view_reshape(&v, &c->result->shape);
    }
    set_view(c, v);
}

void compile_transpose(compiler *c) {
    set_view(c, view_transposed(view_of(c, c->node->inputs[0]), nnc_attr_ints(c->node, "perm")));
}

void compile_expand(compiler *c) {
    set_view(c, view_broadcast(view_of(c, c->node->inputs[0]), &c->result->shape));
}

/* The lanes after the last channel must hold zeros, so channels end at a whole slice or the end. */
static bool slices_as_nc4hw4(const nnc_tensor *x, const int64_t *starts, const int64_t *steps,
                             const nnc_shape *shape) {
    const int64_t end = starts[1] + shape->dims[1];
    return steps[1] == 1 && starts[1] % 4 == 0 && (end % 4 == 0 || end == x->shape.dims[1]);
}

void compile_slice(compiler *c) {
    const nnc_tensor *x = c->node->inputs[0];
    const nnc_shape *shape = &c->result->shape;
    const int64_t *starts = nnc_attr_ints(c->node, "starts"),
                  *steps = nnc_attr_ints(c->node, "steps");
    if (is_only_nc4hw4(c, x) && slices_as_nc4hw4(x, starts, steps, shape)) {
        nc4hw4 q = forms_of(c, x)->nc4hw4;
        for (int64_t axis = 0; axis < shape->rank; axis++)
            q = nc4hw4_sliced(q, nchw_axis(axis, shape->rank), (int)starts[axis],
                              (int)shape->dims[axis], (int)steps[axis]);
        set_nc4hw4(c, q);
        return;
    }
    view v = view_of(c, x);
    for (int64_t axis = 0; axis < shape->rank; axis++)
        v = view_sliced(v, axis, starts[axis], shape->dims[axis], steps[axis]);
    set_view(c, v);
}

static bool joins_as_nc4hw4(compiler *c, int64_t axis) {
    bool any = false;
    for (uint32_t i = 0; i < c->node->input_count; i++) {
        const nnc_tensor *part = c->node->inputs[i];
        any = any || has_nc4hw4(c, part);
        if (axis == 1 && i + 1 < c->node->input_count && part->shape.dims[1] % 4 != 0)
            return false;
    }
    return any;
}

/* Lets the part's writer put it straight into the whole, where it is one run of bytes there. */
static bool alias_part(compiler *c, const nc4hw4 *part, const nc4hw4 *place) {
    const nc4hw4_layout usual = buffer_layout(part->shape);
    if (c->status != NNC_OK || !is_whole_buffer(part) || part->region.half != place->region.half ||
        place->region.memory_type != MEMORY_BUFFER || place->layout.slice != usual.slice ||
        place->layout.row != usual.row ||
        (part->shape.batch > 1 && place->layout.batch != usual.batch))
        return false;
    const uint64_t offset =
        (uint64_t)(place->layout.left + place->layout.top) * vec4_bytes(part->region.half);
    return c->host->program->try_alias(c->program, part->region.buffer, place->region.buffer,
                                       offset);
}

static void concat_nc4hw4(compiler *c, int64_t axis) {
    const int64_t rank = c->result->shape.rank;
    const nc4hw4 whole = result_nc4hw4(c);
    int start = 0;
    for (uint32_t i = 0; i < c->node->input_count; i++) {
        const nnc_tensor *input = c->node->inputs[i];
        const int count = (int)input->shape.dims[axis];
        const nc4hw4 part = nc4hw4_of(c, input, rank);
        const nc4hw4 place = nc4hw4_sliced(whole, nchw_axis(axis, rank), start, count, 1);
        if (nnc_tensor_is_constant(input) || !alias_part(c, &part, &place))
            copy_nc4hw4(c, &part, &place);
        start += count;
    }
}

void compile_concat(compiler *c) {
    const int64_t axis = nnc_attr_int(c->node, "axis", 0);
    if (joins_as_nc4hw4(c, axis)) {
        concat_nc4hw4(c, axis);
        return;
    }
    const view whole = result_view(c);
    int64_t start = 0;
    for (uint32_t i = 0; i < c->node->input_count; i++) {
        const nnc_tensor *part = c->node->inputs[i];
        const view place = view_sliced(whole, axis, start, part->shape.dims[axis], 1);
        write_tensor(c, part, &place);
        start += part->shape.dims[axis];
    }
}

/* `before` and `filler` may be NULL. */
static void emit_pad(compiler *c, int mode, const view *x, const int64_t *before,
                     const view *filler, const view *y) {
    const int64_t rank = x->shape.rank;
    pad_params p = {.shape = dense_shape_of(&y->shape),
                    .x = dense_layout_of(x->type, rank, x->strides),
                    .mode = mode,
                    .y_type = y->type,
                    .filler_type = filler ? filler->type : 0};
    memcpy(p.x_dims, dense_shape_of(&x->shape).dims, sizeof p.x_dims);
    if (before)
        memcpy(p.before, dense_layout_of(0, rank, before).strides, sizeof p.before);
    emit(
        c, "pad", 0,
        (dispatch){.kernel = "pad",
                   .defines = defines_for(y->type),
                   .arguments = {reads(NULL, x->region), reads(NULL, (filler ? filler : x)->region),
                                 writes(NULL, y->region)},
                   PARAMS(p),
                   .grid = GRID_LINE,
                   .work = {dense_vec4_count(&y->shape)}});
}

view zero_padded(compiler *c, const view *from, const nnc_shape *shape) {
    const view padded = new_view(c, from->type, shape);
    emit_pad(c, PAD_CONSTANT, from, NULL, NULL, &padded);
    return padded;
}

void compile_pad(compiler *c) {
    static const char *const modes[] = {[PAD_CONSTANT] = "constant",
                                        [PAD_EDGE] = "edge",
                                        [PAD_REFLECT] = "reflect",
                                        [PAD_WRAP] = "wrap"};
    int mode = PAD_WRAP;
    while (mode > 0 && strcmp(modes[mode], nnc_attr_string(c->node, "mode", "")) != 0)
        mode--;
    const nnc_tensor *constant = nnc_node_input(c->node, 1);
    const view x = view_of(c, c->node->inputs[0]);
    const view filler = constant ? view_of(c, constant) : x;
    const view y = result_view(c);
    emit_pad(c, mode, &x, nnc_attr_ints(c->node, "pads"), constant ? &filler : NULL, &y);
}

/* Checks constant indices now. Returns the first, counted from the start, or -1. */
static int64_t first_constant_index(compiler *c, const nnc_tensor *indices,
                                    const index_list *list) {
    const void *data = NULL;
    if (c->status == NNC_OK)
        c->status = c->host->read_constant(indices, &data);
    if (c->status == NNC_OK)
        c->status = indices_check(c->host, list, data, NNC_ERROR_MODEL);
    if (c->status != NNC_OK)
        return -1;
    const int64_t first = index_at(list, data, 0);
    return first < 0 ? first + list->size : first;
}

void compile_gather(compiler *c) {
    const int64_t axis = nnc_attr_int(c->node, "axis", 0);
    const nnc_tensor *indices = c->node->inputs[1];
    const int64_t count = nnc_shape_count(&indices->shape);
    const index_list list = {c->node, indices->type, count, c->node->inputs[0]->shape.dims[axis]};
    const bool computed = !nnc_tensor_is_constant(indices);
    const int64_t first = computed ? -1 : first_constant_index(c, indices, &list);
    block_matrix table;
    if (axis == 0 && find_blocks(c->node->inputs[0], &table)) {
        const view picks = contiguous(c, view_of(c, indices)), y = result_view(c);
        emit_block_columns(c, &table, &picks, list, &y);
        return;
    }
    view x = view_of(c, c->node->inputs[0]);
    if (first >= 0 && count == 1) {
        x = view_sliced(x, axis, first, 1, 1);
        view_reshape(&x, &c->result->shape);
        set_view(c, x);
        return;
    }

    x = contiguous(c, x);
    const view picks = contiguous(c, view_of(c, indices));
    const view y = result_view(c);
    const gather_params p = {.outer = (int)nnc_shape_span(&x.shape, 0, axis),
                             .size = (int)x.shape.dims[axis],
                             .inner = (int)nnc_shape_span(&x.shape, axis + 1, x.shape.rank),
                             .count = (int)count,
                             .x_type = x.type,
                             .index_type = picks.type,
                             .y_type = y.type};
    emit(c, "gather", 0,
         (dispatch){.kernel = "gather",
                    .defines = defines_for(y.type),
                    .arguments = {reads(NULL, x.region), reads_positions(picks.region),
                                  writes(NULL, y.region)},
                    PARAMS(p),
                    .grid = GRID_LINE,
                    .work = {dense_vec4_count(&NNC_SHAPE(p.outer, count, p.inner))},
                    .indices = computed ? list : (index_list){0}});
}
