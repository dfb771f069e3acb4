/* Tensors as strided views. */
#include "compile/compiler.h"
#include "compile/weights.h"

static view dense_view(region r, nnc_type type, const nnc_shape *shape) {
    view v = {.region = r, .type = type, .shape = *shape};
    v.region.half = type == NNC_FLOAT16;
    dense_strides(shape, v.strides);
    return v;
}

view new_view(compiler *c, nnc_type type, const nnc_shape *shape) {
    if (type == NNC_FLOAT32 && c->half)
        type = NNC_FLOAT16;
    const uint64_t size = (uint64_t)nnc_shape_count(shape) * nnc_type_size(type);
    return dense_view(new_region(c, MEMORY_BUFFER, size, NULL), type, shape);
}

view border_view(compiler *c, const nnc_tensor *tensor) {
    region r = {.memory_type = MEMORY_BUFFER, .size = nnc_tensor_bytes(tensor)};
    if (c->status == NNC_OK)
        c->status = c->host->program->tensor_buffer(c->program, tensor, &r.buffer);
    return dense_view(r, tensor->type, &tensor->shape);
}

view view_of(compiler *c, const nnc_tensor *tensor) {
    tensor_forms *v = forms_of(c, tensor);
    if (!v->is_inner)
        return nnc_tensor_is_quantized(tensor)
                   ? dense_view(dequantized_weights(c, tensor), NNC_FLOAT32, &tensor->shape)
                   : border_view(c, tensor);
    const bool too_coarse = v->view.region.half && !c->half && !v->born_half;
    if (!v->view.region.memory_type || too_coarse) {
        v->view = new_view(c, NNC_FLOAT32, &tensor->shape);
        unpack_nc4hw4(c, &v->nc4hw4, &v->view);
    }
    return v->view;
}

void set_view(compiler *c, view v) {
    tensor_forms *result = forms_of(c, c->result);
    result->view = v;
    result->born_half = v.region.half;
}

view result_view(compiler *c) {
    const view v = forms_of(c, c->result)->is_output
                       ? border_view(c, c->result)
                       : new_view(c, c->result->type, &c->result->shape);
    set_view(c, v);
    return v;
}

void write_tensor(compiler *c, const nnc_tensor *tensor, const view *to) {
    if (is_only_nc4hw4(c, tensor)) {
        unpack_nc4hw4(c, &forms_of(c, tensor)->nc4hw4, to);
    } else {
        const view from = view_of(c, tensor);
        copy_view(c, &from, to);
    }
}

static loop_nest simplest_walk(const view *v) {
    loop_nest nest = {.shape = v->shape, .operand_count = 1};
    memcpy(nest.strides[0], v->strides, sizeof v->strides);
    loop_nest_simplify(&nest);
    return nest;
}

bool is_contiguous(const view *v) {
    const loop_nest nest = simplest_walk(v);
    return nest.shape.rank == 1 && nest.strides[0][0] == 1;
}

view contiguous(compiler *c, view v) {
    if (is_contiguous(&v))
        return dense_view(v.region, v.type, &v.shape);
    const view copy = new_view(c, v.type, &v.shape);
    copy_view(c, &v, &copy);
    return copy;
}

view view_broadcast(view v, const nnc_shape *shape) {
    view wide = v;
    wide.shape = *shape;
    broadcast_strides(&v.shape, v.strides, shape, wide.strides);
    return wide;
}

view view_transposed(view v, const int64_t *permutation) {
    view turned = v;
    for (int64_t axis = 0; axis < v.shape.rank; axis++) {
        turned.shape.dims[axis] = v.shape.dims[permutation[axis]];
        turned.strides[axis] = v.strides[permutation[axis]];
    }
    return turned;
}

view view_sliced(view v, int64_t axis, int64_t start, int64_t count, int64_t step) {
    v.region.offset += (uint64_t)(start * v.strides[axis]) * nnc_type_size(v.type);
    v.strides[axis] *= count > 1 ? step : 1;
    v.shape.dims[axis] = count;
    return v;
}

bool view_reshape(view *v, const nnc_shape *shape) {
    const loop_nest runs = simplest_walk(v);
    int64_t strides[NNC_MAX_RANK] = {0};
    int64_t run = runs.shape.rank, left = 1, stride = 1;
    for (int64_t axis = shape->rank - 1; axis >= 0; axis--) {
        if (left == 1 && run > 0) {
            left = runs.shape.dims[--run];
            stride = runs.strides[0][run];
        }
        if (left % shape->dims[axis] != 0)
            return false;
        strides[axis] = stride;
        stride *= shape->dims[axis];
        left /= shape->dims[axis];
    }
    v->shape = *shape;
    memcpy(v->strides, strides, sizeof strides);
    return true;
}

dense_shape dense_shape_of(const nnc_shape *shape) {
    dense_shape reversed = {.rank = (int)shape->rank, .dims = {1}};
    for (int64_t axis = 0; axis < shape->rank; axis++)
        reversed.dims[axis] = (int)shape->dims[shape->rank - 1 - axis];
    return reversed;
}

dense_layout dense_layout_of(nnc_type type, int64_t rank, const int64_t *strides) {
    dense_layout reversed = {.type = type};
    for (int64_t axis = 0; axis < rank; axis++)
        reversed.strides[axis] = (int)strides[rank - 1 - axis];
    return reversed;
}

uint64_t dense_vec4_count(const nnc_shape *shape) {
    const uint64_t last = shape->rank > 0 ? (uint64_t)shape->dims[shape->rank - 1] : 1;
    return (uint64_t)nnc_shape_count(shape) / last * divide_up(last, 4);
}
