/* Tensors as quads, in buffers or images. */
#include "compile/compiler.h"
#include "compile/weights.h"

bool can_be_quads(const nnc_tensor *tensor) {
    return (tensor->shape.rank == 3 || tensor->shape.rank == 4) &&
           (tensor->type == NNC_FLOAT32 || nnc_tensor_is_quantized(tensor));
}

quad_shape quad_shape_of(const nnc_shape *shape) {
    const int64_t *dims = shape->dims;
    return (quad_shape){(int)dims[0], (int)dims[1], shape->rank == 4 ? (int)dims[2] : 1,
                        (int)dims[shape->rank - 1]};
}

static int slice_count(quad_shape shape) {
    return (shape.channels + 3) / 4;
}

static uint64_t pixel_count(quad_shape shape) {
    return (uint64_t)shape.batch * (uint64_t)shape.height * (uint64_t)shape.width;
}

uint64_t quad_count(quad_shape shape) {
    return pixel_count(shape) * (uint64_t)slice_count(shape);
}

quad_layout buffer_layout(quad_shape shape) {
    const int plane = shape.height * shape.width;
    return (quad_layout){
        .batch = slice_count(shape) * plane, .slice = plane, .row = shape.width, .column = 1};
}

quads new_buffer_quads(compiler *c, quad_shape shape, bool half) {
    quads q = {new_region(c, MEMORY_BUFFER, quad_count(shape) * quad_bytes(half), NULL), shape,
               buffer_layout(shape)};
    q.region.half = half;
    return q;
}

quads new_quads(compiler *c, quad_shape shape) {
    const device_facts *device = &c->backend->device;
    const uint64_t extent[2] = {(uint64_t)shape.width, quad_count(shape) / (uint64_t)shape.width};
    if (!c->backend->uses_images || extent[0] > device->image_width ||
        extent[1] > device->image_height)
        return new_buffer_quads(c, shape, c->half);
    quads q = {
        new_region(c, c->half ? MEMORY_IMAGE_F16 : MEMORY_IMAGE_F32,
                   quad_count(shape) * quad_bytes(c->half), extent),
        shape,
        {.batch = slice_count(shape) * shape.height, .slice = shape.height, .row = 1, .column = 1}};
    q.region.half = c->half;
    return q;
}

bool has_quads(compiler *c, const nnc_tensor *tensor) {
    return value_of(c, tensor)->quads.region.memory_type != 0;
}

bool is_only_quads(compiler *c, const nnc_tensor *tensor) {
    const value *v = value_of(c, tensor);
    return v->is_inner && !v->view.region.memory_type;
}

void set_quads(compiler *c, quads q) {
    value *result = value_of(c, c->result);
    result->quads = q;
    result->born_half = q.region.half;
}

quads result_quads(compiler *c) {
    const quads q = new_quads(c, quad_shape_of(&c->result->shape));
    set_quads(c, q);
    return q;
}

bool is_whole_buffer(const quads *q) {
    const quad_layout usual = buffer_layout(q->shape);
    return q->region.memory_type == MEMORY_BUFFER &&
           memcmp(&usual, &q->layout, sizeof usual) == 0 &&
           q->region.size == quad_count(q->shape) * quad_bytes(q->region.half);
}

quads quads_sliced(quads q, int axis, int start, int count, int step) {
    int *const sizes[] = {&q.shape.batch, &q.shape.channels, &q.shape.height, &q.shape.width};
    int *const strides[] = {&q.layout.batch, &q.layout.slice, &q.layout.row, &q.layout.column};
    *(axis == 3 ? &q.layout.left : &q.layout.top) +=
        (axis == 1 ? start / 4 : start) * *strides[axis];
    *strides[axis] *= count > 1 ? step : 1;
    *sizes[axis] = count;
    return q;
}

void emit_per_quad(compiler *c, quad_shape shape, dispatch d) {
    d.grid = GRID_PLANE;
    d.work[0] = pixel_count(shape);
    d.work[1] = (uint64_t)slice_count(shape);
    emit(c, d.kernel, 0, d);
}

static pack_params pack_params_of(const quads *q, const view *v) {
    const int64_t *s = v->strides;
    const int64_t strides[] = {s[0], s[1], s[2], s[v->shape.rank - 1]};
    return (pack_params){q->shape, q->layout, dense_layout_of(v->type, 4, strides)};
}

void unpack_quads(compiler *c, const quads *from, const view *to) {
    const pack_params p = pack_params_of(from, to);
    emit_per_quad(c, from->shape,
                  (dispatch){.kernel = "unpack",
                             .arguments = {reads("x", from->region), writes(NULL, to->region)},
                             PARAMS(p)});
}

static quads pack_view(compiler *c, const view *from) {
    const quads to = new_quads(c, quad_shape_of(&from->shape));
    const pack_params p = pack_params_of(&to, from);
    emit_per_quad(c, to.shape,
                  (dispatch){.kernel = "pack",
                             .arguments = {reads(NULL, from->region), writes("y", to.region)},
                             PARAMS(p)});
    return to;
}

quads quads_of(compiler *c, const nnc_tensor *tensor, int64_t rank) {
    nnc_shape shape = {.rank = rank};
    for (int64_t axis = 0; axis < rank; axis++) {
        const int64_t own = axis - (rank - tensor->shape.rank);
        shape.dims[axis] = own < 0 ? 1 : tensor->shape.dims[own];
    }
    if (nnc_tensor_is_constant(tensor)) {
        const quad_shape folded = quad_shape_of(&shape);
        return (quads){quad_weights(c, tensor, folded), folded, buffer_layout(folded)};
    }

    value *v = value_of(c, tensor);
    const bool too_coarse = v->quads.region.half && !c->half && !v->born_half;
    if (rank == tensor->shape.rank && has_quads(c, tensor) && !too_coarse)
        return v->quads;
    const view from = view_broadcast(view_of(c, tensor), &shape);
    const quads packed = pack_view(c, &from);
    if (rank == tensor->shape.rank)
        v->quads = packed;
    return packed;
}
