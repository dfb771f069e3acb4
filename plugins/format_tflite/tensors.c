/* The file's tensors: their types, shapes, quantization and elements. */
#include "reader.h"

#include "common/quantization.h"

#include <float.h>

flat_table tensor_table(reader *r, int64_t index) {
    if (index >= 0 && index < r->scope->tensors.count)
        return flat_table_at(r->scope->tensors, (uint64_t)index);
    reader_fail(r, NNC_ERROR_MODEL, "there is no tensor %lld", (long long)index);
    return (flat_table){&r->file, 0};
}

nnc_type tensor_type(flat_table tensor) {
    static const nnc_type types[] = {
        [0] = NNC_FLOAT32,      [1] = NNC_FLOAT16,   [2] = NNC_INT32,       [3] = NNC_UINT8,
        [4] = NNC_INT64,        [6] = NNC_BOOL,      [7] = NNC_INT16,       [9] = NNC_INT8,
        [10] = NNC_FLOAT64,     [12] = NNC_UINT64,   [15] = NNC_UINT32,     [16] = NNC_UINT16,
        [TYPE_INT4] = NNC_INT8, [18] = NNC_BFLOAT16, [TYPE_INT2] = NNC_INT8};
    const uint32_t code = (uint32_t)flat_byte(tensor, TENSOR_TYPE);
    return code < NNC_COUNT(types) ? types[code] : NNC_TYPE_UNKNOWN;
}

unsigned packed_bits(flat_table tensor) {
    const int32_t type = flat_byte(tensor, TENSOR_TYPE);
    return type == TYPE_INT4 ? 4 : type == TYPE_INT2 ? 2 : 0;
}

bool has_blocks(flat_table tensor) {
    const flat_table table = flat_child(tensor, TENSOR_QUANTIZATION);
    return flat_byte(table, QUANTIZATION_DETAILS_TYPE) == DETAILS_BLOCKS &&
           flat_int(tensor, TENSOR_BUFFER, 0);
}

nnc_shape tensor_shape(reader *r, flat_table tensor) {
    const flat_vector dims = flat_list(tensor, TENSOR_SHAPE, 4);
    nnc_shape shape = {0};
    if (dims.count > NNC_MAX_RANK) {
        reader_fail(r, NNC_ERROR_LIMIT, "tensor '%s' has rank %u, past limits.rank, at most %d",
                    flat_string(tensor, TENSOR_NAME), dims.count, NNC_MAX_RANK);
        return shape;
    }
    for (; shape.rank < dims.count; shape.rank++)
        shape.dims[shape.rank] = flat_int_at(dims, (uint64_t)shape.rank);
    return shape;
}

bool is_open(flat_table tensor, uint32_t axis) {
    const flat_vector signature = flat_list(tensor, TENSOR_SHAPE_SIGNATURE, 4);
    return axis < signature.count && flat_int_at(signature, axis) < 0;
}

static nnc_quantization read_quantization(reader *r, flat_table tensor,
                                          const nnc_tensor_spec *spec) {
    const flat_table table = flat_child(tensor, TENSOR_QUANTIZATION);
    const flat_vector scales = flat_list(table, QUANTIZATION_SCALES, 4);
    const flat_vector zero_points = flat_list(table, QUANTIZATION_ZERO_POINTS, 8);
    if (has_blocks(tensor))
        return (nnc_quantization){0};
    if (flat_byte(table, QUANTIZATION_DETAILS_TYPE))
        reader_fail(r, NNC_ERROR_UNSUPPORTED,
                    "tensor '%s' has a kind of quantization that is not supported", spec->name);
    /* Converters leave ranges on float tensors, and a scale of zero on plain integers. */
    if (scales.count == 0 || nnc_type_is_float(spec->type) || spec->type == NNC_BOOL ||
        (scales.count == 1 && flat_float_at(scales, 0) == 0) || !reader_spend(r, scales.count))
        return (nnc_quantization){0};

    float *scale = reader_allocate(r, scales.count, sizeof *scale);
    int32_t *zero_point = reader_allocate(r, scales.count, sizeof *zero_point);
    if (!scale || !zero_point)
        return (nnc_quantization){0};
    for (uint32_t i = 0; i < scales.count; i++) {
        scale[i] = flat_float_at(scales, i);
        if (scale[i] == 0) /* a pruned channel */
            scale[i] = FLT_MIN;
        if (zero_points.count)
            zero_point[i] = (int32_t)flat_int_at(zero_points, zero_points.count == 1 ? 0 : i);
    }
    /* Old converters give a bias the axis of its filter. */
    const bool has_axis = scales.count > 1 && spec->shape.rank > 1;
    return (nnc_quantization){scales.count, has_axis ? flat_int(table, QUANTIZATION_AXIS, 0) : 0,
                              scale, zero_point};
}

nnc_tensor_spec tensor_spec(reader *r, flat_table tensor) {
    nnc_tensor_spec spec = {.struct_size = sizeof spec,
                            .name = flat_string(tensor, TENSOR_NAME),
                            .type = tensor_type(tensor),
                            .shape = tensor_shape(r, tensor)};
    reader_spend(r, strlen(spec.name));
    spec.quantization = read_quantization(r, tensor, &spec);
    return spec;
}

const uint8_t *buffer_bytes(reader *r, uint32_t buffer, size_t *size) {
    const flat_table table = flat_table_at(flat_list(r->model, MODEL_BUFFERS, 4), buffer);
    const flat_vector data = flat_list(table, BUFFER_DATA, 1);
    /* Models of 2 GB and more keep their buffers after the FlatBuffer. */
    const uint64_t offset = flat_long(table, BUFFER_OFFSET);
    const uint64_t length = offset > 1 ? flat_long(table, BUFFER_SIZE) : data.count;
    const uint8_t *bytes = offset > 1 ? flat_bytes(&r->file, offset, length) : data.items;
    *size = bytes ? length : 0;
    return *size ? bytes : NULL;
}

/* Signed elements share a byte, the first in its low bits. */
static void widen(reader *r, nnc_tensor_spec *spec, size_t count, unsigned bits) {
    const uint8_t *packed = spec->data;
    const unsigned per_byte = 8 / bits;
    const int sign = 1 << (bits - 1);
    if (count > per_byte * spec->data_size)
        count = per_byte * spec->data_size;
    int8_t *wide = reader_spend(r, count) ? reader_allocate(r, count, 1) : NULL;
    for (size_t i = 0; packed && wide && i < count; i++) {
        const int field = packed_field(packed, (int64_t)i, bits);
        wide[i] = (int8_t)((field ^ sign) - sign);
    }
    spec->flags = 0;
    spec->data = wide;
    spec->data_size = count;
}

bool tensor_elements(reader *r, flat_table tensor, nnc_tensor_spec *spec) {
    const uint32_t buffer = (uint32_t)flat_int(tensor, TENSOR_BUFFER, 0);
    const flat_table sparsity = flat_child(tensor, TENSOR_SPARSITY);
    const unsigned bits = packed_bits(tensor);
    size_t size = 0;
    const bool sized = nnc_checked_bytes(spec->type, &spec->shape, &size);
    spec->flags = NNC_TENSOR_BORROW;
    spec->data = buffer ? buffer_bytes(r, buffer, &spec->data_size) : NULL;
    if (flat_int(tensor, TENSOR_EXTERNAL_BUFFER, 0))
        reader_fail(r, NNC_ERROR_UNSUPPORTED,
                    "tensor '%s' is kept in another file, which is not supported", spec->name);
    if (!spec->data && !sparsity.position && !(sized && size == 0))
        return false;

    if (spec->type == NNC_TYPE_UNKNOWN)
        reader_fail(r, NNC_ERROR_UNSUPPORTED,
                    "tensor '%s' has element type %d, which is not supported", spec->name,
                    flat_byte(tensor, TENSOR_TYPE));
    if (!sized)
        reader_fail(r, NNC_ERROR_MODEL, "tensor '%s' has an impossible shape", spec->name);
    if (reader_ok(r) && bits)
        widen(r, spec, size, bits);
    if (reader_ok(r) && sparsity.position)
        densify(r, sparsity, spec);
    if (spec->data_size < size)
        reader_fail(r, NNC_ERROR_MODEL, "tensor '%s' needs %zu bytes, but its buffer has %zu",
                    spec->name, size, spec->data_size);
    spec->data_size = size;
    return reader_ok(r);
}

/* A tensor that no operator has written. */
static value first_value(reader *r, flat_table tensor, slot *s) {
    nnc_tensor_spec spec = tensor_spec(r, tensor);
    if (flat_byte(tensor, TENSOR_IS_VARIABLE)) {
        s->variable = tensor_variable(r, s - r->scope->slots);
        return read_variable(r, s->variable, tensor);
    }
    if (!tensor_elements(r, tensor, &spec))
        reader_fail(r, NNC_ERROR_MODEL, "tensor '%s' is read before anything writes it", spec.name);
    if (!is_quantized(&spec))
        spec.quantization.count = 0;
    return add_constant(r, spec);
}

static value to_channels_first(reader *r, flat_table tensor, value x) {
    /* An operand of lower rank broadcasts against an image. */
    const int64_t rank = tensor_shape(r, tensor).rank;
    if (x && x->kind == NNC_TENSOR_CONSTANT && !x->producer && rank < 4 &&
        nnc_shape_count(&x->shape) == 1)
        return x;
    if (rank < 4)
        x = APPLY(r, "Expand", x, INT_LIST(r, 1, 1, 1, 1));
    return TRANSPOSE(r, x, 0, 3, 1, 2);
}

value tensor_value(reader *r, int64_t index, axis_order order) {
    const flat_table tensor = tensor_table(r, index);
    if (!reader_ok(r))
        return NULL;
    slot *s = &r->scope->slots[index];
    if (!s->in_order[s->computed])
        s->in_order[AS_IN_FILE] = first_value(r, tensor, s);
    if (!s->in_order[order] && order == CHANNELS_FIRST)
        s->in_order[order] = to_channels_first(r, tensor, s->in_order[AS_IN_FILE]);
    else if (!s->in_order[order])
        s->in_order[order] = TRANSPOSE(r, s->in_order[CHANNELS_FIRST], 0, 2, 3, 1);
    return s->in_order[order];
}
