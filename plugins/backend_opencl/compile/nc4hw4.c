/* Tensors in NC4HW4, in buffers or images. */
#include "compile/compiler.h"
#include "compile/weights.h"

bool can_be_nc4hw4(const nnc_tensor *tensor) {
    return (tensor->shape.rank == 3 || tensor->shape.rank == 4) &&
           (tensor->type == NNC_FLOAT32 || nnc_tensor_is_quantized(tensor));
}

nchw_shape nchw_shape_of(const nnc_shape *shape) {
    const int64_t *dims = shape->dims;
    return (nchw_shape){(int)dims[0], (int)dims[1], shape->rank == 4 ? (int)dims[2] : 1,
                        (int)dims[shape->rank - 1]};
}

static int slice_count(nchw_shape shape) {
    return (shape.channels + 3) / 4;
}

static uint64_t pixel_count(nchw_shape shape) {
    return (uint64_t)shape.batch * (uint64_t)shape.height * (uint64_t)shape.width;
}

uint64_t vec4_count(nchw_shape shape) {
    return pixel_count(shape) * (uint64_t)slice_count(shape);
}

nc4hw4_layout buffer_layout(nchw_shape shape) {
    const int plane = shape.height * shape.width;
    return (nc4hw4_layout){
        .batch = slice_count(shape) * plane, .slice = plane, .row = shape.width, .column = 1};
}

nc4hw4 new_buffer_nc4hw4(compiler *c, nchw_shape shape, bool half) {
    nc4hw4 q = {new_region(c, MEMORY_BUFFER, vec4_count(shape) * vec4_bytes(half), NULL), shape,
                buffer_layout(shape)};
    q.region.half = half;
    return q;
}

nc4hw4 new_nc4hw4(compiler *c, nchw_shape shape) {
    const device_facts *device = &c->backend->device;
    const uint64_t extent[2] = {(uint64_t)shape.width, vec4_count(shape) / (uint64_t)shape.width};
    if (!c->backend->uses_images || extent[0] > device->image_width ||
        extent[1] > device->image_height)
        return new_buffer_nc4hw4(c, shape, c->half);
    nc4hw4 q = {
        new_region(c, c->half ? MEMORY_IMAGE_F16 : MEMORY_IMAGE_F32,
                   vec4_count(shape) * vec4_bytes(c->half), extent),
        shape,
        {.batch = slice_count(shape) * shape.height, .slice = shape.height, .row = 1, .column = 1}};
    q.region.half = c->half;
    return q;
}

bool has_nc4hw4(compiler *c, const nnc_tensor *tensor) {
    return forms_of(c, tensor)->nc4hw4.region.memory_type != 0;
}

bool is_only_nc4hw4(compiler *c, const nnc_tensor *tensor) {
    const tensor_forms *v = forms_of(c, tensor);
    return v->is_inner && !v->view.region.memory_type;
}

void set_nc4hw4(compiler *c, nc4hw4 q) {
    tensor_forms *result = forms_of(c, c->result);
    result->nc4hw4 = q;
    result->born_half = q.region.half;
}

nc4hw4 result_nc4hw4(compiler *c) {
    const nc4hw4 q = new_nc4hw4(c, nchw_shape_of(&c->result->shape));
    set_nc4hw4(c, q);
    return q;
}

bool is_whole_buffer(const nc4hw4 *q) {
    const nc4hw4_layout usual = buffer_layout(q->shape);
    return q->region.memory_type == MEMORY_BUFFER &&
           memcmp(&usual, &q->layout, sizeof usual) == 0 &&
           q->region.size == vec4_count(q->shape) * vec4_bytes(q->region.half);
}

nc4hw4 nc4hw4_sliced(nc4hw4 q, int axis, int start, int count, int step) {
    int *const sizes[] = {&q.shape.batch, &q.shape.channels, &q.shape.height, &q.shape.width};
    int *const strides[] = {&q.layout.batch, &q.layout.slice, &q.layout.row, &q.layout.column};
    *(axis == 3 ? &q.layout.left : &q.layout.top) +=
        (axis == 1 ? start / 4 : start) * *strides[axis];
    *strides[axis] *= count > 1 ? step : 1;
    *sizes[axis] = count;
    return q;
}

void emit_per_vec4(compiler *c, nchw_shape shape, dispatch d) {
    d.grid = GRID_PLANE;
    d.work[0] = pixel_count(shape);
    d.work[1] = (uint64_t)slice_count(shape);
    emit(c, d.kernel, 0, d);
}

static pack_params pack_params_of(const nc4hw4 *q, const view *v) {
    const int64_t *s = v->strides;
    const int64_t strides[] = {s[0], s[1], s[2], s[v->shape.rank - 1]};
    return (pack_params){q->shape, q->layout, dense_layout_of(v->type, 4, strides)};
}

void unpack_nc4hw4(compiler *c, const nc4hw4 *from, const view *to) {
    const pack_params p = pack_params_of(from, to);
    emit_per_vec4(c, from->shape,
                  (dispatch){.kernel = "unpack",
                             .arguments = {reads("x", from->region), writes(NULL, to->region)},
                             PARAMS(p)});
}

static nc4hw4 pack_view(compiler *c, const view *from) {
    const nc4hw4 to = new_nc4hw4(c, nchw_shape_of(&from->shape));
    const pack_params p = pack_params_of(&to, from);
    emit_per_vec4(c, to.shape,
                  (dispatch){.kernel = "pack",
                             .arguments = {reads(NULL, from->region), writes("y", to.region)},
                             PARAMS(p)});
    return to;
}

nc4hw4 nc4hw4_of(compiler *c, const nnc_tensor *tensor, int64_t rank) {
    nnc_shape shape = {.rank = rank};
    for (int64_t axis = 0; axis < rank; axis++) {
        const int64_t own = axis - (rank - tensor->shape.rank);
        shape.dims[axis] = own < 0 ? 1 : tensor->shape.dims[own];
    }
    if (nnc_tensor_is_constant(tensor)) {
        const nchw_shape folded = nchw_shape_of(&shape);
        return (nc4hw4){nc4hw4_weights(c, tensor, folded), folded, buffer_layout(folded)};
    }

    tensor_forms *v = forms_of(c, tensor);
    const bool too_coarse = v->nc4hw4.region.half && !c->half && !v->born_half;
    if (rank == tensor->shape.rank && has_nc4hw4(c, tensor) && !too_coarse)
        return v->nc4hw4;
    const view from = view_broadcast(view_of(c, tensor), &shape);
    const nc4hw4 packed = pack_view(c, &from);
    if (rank == tensor->shape.rank)
        v->nc4hw4 = packed;
    return packed;
}
