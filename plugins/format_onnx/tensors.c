/* Tensors' elements and declarations. Elements that the file holds as they are in memory are
 * borrowed. */
#include "reader.h"

#include <inttypes.h>

enum { LOCATION_EXTERNAL = 1 };

static nnc_status add_dim(const scope *s, nnc_shape *shape, int64_t dim) {
    if (shape->rank == NNC_MAX_RANK)
        return s->reader->host->fail(NNC_ERROR_LIMIT, "its rank is past limits.rank, at most %d",
                                     NNC_MAX_RANK);
    shape->dims[shape->rank++] = dim;
    return NNC_OK;
}

static bool parse_size(span text, uint64_t *size) {
    *size = 0;
    for (size_t i = 0; i < text.size; i++) {
        const unsigned digit = (unsigned)text.data[i] - '0';
        if (digit > 9 || __builtin_mul_overflow(*size, 10, size) ||
            __builtin_add_overflow(*size, digit, size))
            return false;
    }
    return text.size > 0;
}

static nnc_status borrow_external(const scope *s, span message, size_t bytes,
                                  nnc_tensor_spec *spec) {
    const reader *r = s->reader;
    const char *location = "";
    uint64_t offset = 0;
    uint64_t length = bytes;
    for (span entry; pb_next_bytes(&message, TENSOR_EXTERNAL, &entry);) {
        pb_field fields[ENTRY_FIELDS];
        NNC_TRY(read_fields(s, entry, fields, ENTRY_FIELDS));
        const span key = fields[ENTRY_KEY].bytes;
        const span value = fields[ENTRY_VALUE].bytes;
        if (span_is(key, "location") && !(location = copy_text(s, value)))
            return NNC_ERROR_NO_MEMORY;
        if ((span_is(key, "offset") && !parse_size(value, &offset)) ||
            (span_is(key, "length") && !parse_size(value, &length)))
            return r->host->fail(NNC_ERROR_MODEL, "its external %.*s is '%.*s', not a size",
                                 SPAN_ARGUMENTS(key), SPAN_ARGUMENTS(value));
    }
    if (!location[0])
        return r->host->fail(NNC_ERROR_MODEL, "its external data has no location");
    const void *file = NULL;
    size_t size = 0;
    NNC_TRY(r->source->map_sibling(r->source, location, &file, &size));
    length = length ? length : bytes;
    if (offset > size || length > size - offset)
        return r->host->fail(NNC_ERROR_MODEL,
                             "%s is truncated: it has %zu bytes, but %" PRIu64
                             " are wanted from byte %" PRIu64,
                             location, size, length, offset);
    spec->data_size = (size_t)length;
    spec->data = size ? (const char *)file + offset : NULL;
    return NNC_OK;
}

static nnc_status add_constant(const scope *s, const nnc_tensor_spec *spec,
                               const nnc_tensor **tensor) {
    *tensor = s->reader->build->add_constant(s->graph, spec);
    return s->reader->build->status(s->graph);
}

/* Gives the graph a copy of the decoded elements, and releases them. */
static nnc_status add_decoded(const scope *s, nnc_tensor_spec spec, uint8_t *elements, size_t size,
                              const nnc_tensor **tensor) {
    spec.flags = 0;
    spec.data = elements;
    spec.data_size = size;
    const nnc_status status = add_constant(s, &spec, tensor);
    s->reader->host->release(s->reader->host, elements);
    return status;
}

static nnc_status add_listed(const scope *s, pb_numbers numbers, const nnc_tensor_spec *spec,
                             const nnc_tensor **tensor) {
    const nnc_host *host = s->reader->host;
    const size_t size = nnc_type_size(spec->type);
    size_t count = 0;
    uint64_t value = 0;
    for (pb_numbers counted = numbers; pb_next_number(&counted, &value);)
        count++;
    uint8_t *elements = host->allocate(host, count, size);
    if (!elements)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < count && pb_next_number(&numbers, &value); i++) {
        value = spec->type == NNC_BOOL ? value != 0 : value;
        memcpy(elements + i * size, &value, size);
    }
    return add_decoded(s, *spec, elements, count * size, tensor);
}

/* A file may hold any byte for true, and kernels expect 1. */
static nnc_status add_bools(const scope *s, const nnc_tensor_spec *spec,
                            const nnc_tensor **tensor) {
    const nnc_host *host = s->reader->host;
    const uint8_t *stored = spec->data;
    uint8_t *elements = host->allocate(host, spec->data_size, 1);
    if (!elements)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < spec->data_size; i++)
        elements[i] = stored[i] != 0;
    return add_decoded(s, *spec, elements, spec->data_size, tensor);
}

static nnc_status read_dims(const scope *s, span message, nnc_shape *shape) {
    pb_numbers dims = {message, TENSOR_DIMS, WIRE_VARINT};
    for (uint64_t dim = 0; pb_next_number(&dims, &dim);)
        NNC_TRY(add_dim(s, shape, (int64_t)dim));
    return NNC_OK;
}

static nnc_status add_elements(const scope *s, span message, const pb_field *fields,
                               nnc_tensor_spec *spec, const nnc_tensor **tensor) {
    const pb_numbers numbers = typed_elements(message, spec->type);
    size_t bytes = 0;
    if (!nnc_checked_bytes(spec->type, &spec->shape, &bytes))
        return s->reader->host->fail(NNC_ERROR_MODEL, "its size is negative, or overflows");
    /* Floats that are listed in one packed field lie as raw data does. */
    span stored = fields[TENSOR_RAW].bytes;
    if (stored.size == 0 && numbers.wire != WIRE_VARINT &&
        fields[numbers.number].bytes.size == bytes)
        stored = fields[numbers.number].bytes;
    spec->data = stored.data;
    spec->data_size = stored.size;
    if (fields[TENSOR_LOCATION].value == LOCATION_EXTERNAL)
        NNC_TRY(borrow_external(s, message, bytes, spec));
    else if (stored.size == 0)
        return add_listed(s, numbers, spec, tensor);
    return spec->type == NNC_BOOL && spec->data ? add_bools(s, spec, tensor)
                                                : add_constant(s, spec, tensor);
}

static nnc_type type_from(const pb_field *field) {
    return field->value <= INT32_MAX ? (nnc_type)field->value : NNC_TYPE_UNKNOWN;
}

/* The builder's own messages name it already. */
static nnc_status blame_tensor(const scope *s, nnc_status status, const char *name) {
    if (status == NNC_OK || s->reader->build->status(s->graph) != NNC_OK)
        return status;
    return s->reader->host->explain(status, "tensor '%s'", name);
}

nnc_status read_tensor(scope *s, span message, span name, const nnc_tensor **tensor,
                       const char **lacking) {
    pb_field fields[TENSOR_FIELDS];
    *tensor = NULL;
    NNC_TRY(read_fields(s, message, fields, TENSOR_FIELDS));
    nnc_tensor_spec spec = {.struct_size = sizeof spec,
                            .flags = NNC_TENSOR_BORROW,
                            .name = copy_text(s, name.data ? name : fields[TENSOR_NAME].bytes),
                            .type = type_from(&fields[TENSOR_TYPE])};
    if (!spec.name)
        return NNC_ERROR_NO_MEMORY;
    if (nnc_type_size(spec.type) == 0) {
        *lacking = nnc_type_name(spec.type);
        return NNC_OK;
    }
    nnc_status status = read_dims(s, message, &spec.shape);
    if (status == NNC_OK)
        status = add_elements(s, message, fields, &spec, tensor);
    return blame_tensor(s, status, spec.name);
}

nnc_status read_packed_tensor(scope *s, span message, const packed_tensor **packed) {
    enum { UINT4 = 21, INT4 = 22, UINT2 = 25, INT2 = 26 };
    pb_field fields[TENSOR_FIELDS];
    NNC_TRY(read_fields(s, message, fields, TENSOR_FIELDS));
    const nnc_type type = type_from(&fields[TENSOR_TYPE]);
    if (type != UINT4 && type != INT4 && type != UINT2 && type != INT2)
        return NNC_OK;
    packed_tensor *p = SCOPE_NEW(s, packed_tensor, 1);
    nnc_tensor_spec spec = {.struct_size = sizeof spec,
                            .flags = NNC_TENSOR_BORROW,
                            .name = copy_text(s, fields[TENSOR_NAME].bytes),
                            .type = NNC_UINT8};
    if (!p || !spec.name)
        return NNC_ERROR_NO_MEMORY;
    *p = (packed_tensor){.bits = type <= INT4 ? 4 : 2, .is_signed = type == INT4 || type == INT2};
    *packed = p;
    NNC_TRY(blame_tensor(s, read_dims(s, message, &p->shape), spec.name));
    const size_t per_byte = 8 / (size_t)p->bits;
    size_t count = 0;
    spec.shape = NNC_SHAPE(nnc_checked_bytes(NNC_INT8, &p->shape, &count)
                               ? (int64_t)(count / per_byte + (count % per_byte != 0))
                               : NNC_UNKNOWN);
    return blame_tensor(s, add_elements(s, message, fields, &spec, &p->bytes), spec.name);
}

nnc_status unpack_tensor(const scope *s, const packed_tensor *packed, const nnc_tensor **tensor) {
    const nnc_builder *build = s->reader->build;
    const nnc_shape *shape = &packed->shape;
    const nnc_tensor *x = build->apply(
        s->graph, "UnpackBits", NNC_INPUTS(packed->bytes),
        NNC_ATTRS(NNC_INTS("bits", packed->bits), NNC_INTS("signed", packed->is_signed)));
    x = build->apply(s->graph, "Slice", NNC_INPUTS(x),
                     NNC_ATTRS(NNC_INTS("starts", 0), NNC_INTS("ends", nnc_shape_count(shape))));
    *tensor = build->apply(
        s->graph, "Reshape", NNC_INPUTS(x),
        NNC_ATTRS(NNC_INT_ARRAY("shape", shape->rank, shape->dims), NNC_INTS("allowzero", 1)));
    return build->status(s->graph);
}

static nnc_status read_shape(const scope *s, span message, nnc_shape *shape,
                             const char **dim_names) {
    pb_field fields[DIM_FIELDS];
    NNC_TRY(read_fields(s, message, fields, DIM_FIELDS));
    for (span dim; pb_next_bytes(&message, SHAPE_DIM, &dim);) {
        NNC_TRY(read_fields(s, dim, fields, DIM_FIELDS));
        NNC_TRY(add_dim(s, shape,
                        fields[DIM_VALUE].number ? (int64_t)fields[DIM_VALUE].value : NNC_UNKNOWN));
        /* Some exporters give every open dimension one of these names. */
        const span name = fields[DIM_SYMBOL].bytes;
        const char **entry = &dim_names[shape->rank - 1];
        *entry = span_is(name, "?") || span_is(name, "None") ? "" : copy_text(s, name);
        if (!*entry)
            return NNC_ERROR_NO_MEMORY;
    }
    return NNC_OK;
}

nnc_status read_declaration(const scope *s, span message, nnc_tensor_spec *spec,
                            const char **dim_names) {
    pb_field value[VALUE_FIELDS];
    pb_field type[TYPE_FIELDS];
    pb_field tensor[TENSOR_TYPE_FIELDS];
    NNC_TRY(read_fields(s, message, value, VALUE_FIELDS));
    NNC_TRY(read_fields(s, value[VALUE_TYPE].bytes, type, TYPE_FIELDS));
    NNC_TRY(read_fields(s, type[TYPE_TENSOR].bytes, tensor, TENSOR_TYPE_FIELDS));
    const span shape = tensor[TENSOR_TYPE_SHAPE].bytes;
    *spec = (nnc_tensor_spec){.struct_size = sizeof *spec,
                              .flags = NNC_TENSOR_SHAPE_HINT,
                              .name = copy_text(s, value[VALUE_NAME].bytes),
                              .type = type_from(&tensor[TENSOR_TYPE_ELEMENT]),
                              .shape.rank = shape.data ? 0 : NNC_UNKNOWN,
                              .dim_names = dim_names};
    if (!spec->name)
        return NNC_ERROR_NO_MEMORY;
    const nnc_status status = read_shape(s, shape, &spec->shape, dim_names);
    return status == NNC_OK ? status : s->reader->host->explain(status, "tensor '%s'", spec->name);
}
