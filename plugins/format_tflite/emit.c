/* Failures, and shorthand for the builder. */
#include "reader.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

bool reader_ok(reader *r) {
    if (r->status == NNC_OK && r->file.damaged)
        r->status = r->host->fail(NNC_ERROR_MODEL,
                                  "the file is truncated or damaged: it refers to "
                                  "data that its %zu bytes do not hold",
                                  r->file.size);
    if (r->status == NNC_OK)
        r->status = r->host->builder->status(r->graph);
    return r->status == NNC_OK;
}

void reader_fail(reader *r, nnc_status status, const char *format, ...) {
    char message[512];
    va_list arguments;
    if (!reader_ok(r))
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    r->status = r->host->fail(status, "%s", message);
}

bool reader_spend(reader *r, uint64_t work) {
    if (work > r->work_left)
        reader_fail(r, NNC_ERROR_LIMIT,
                    "the file describes far more than its size can account for");
    else
        r->work_left -= work;
    return reader_ok(r);
}

void *reader_allocate(reader *r, size_t count, size_t size) {
    if (!reader_ok(r))
        return NULL;
    void *memory = r->host->pool_allocate(r->pool, count ? count : 1, size);
    if (!memory)
        r->status = NNC_ERROR_NO_MEMORY;
    return memory;
}

value add_constant(reader *r, nnc_tensor_spec spec) {
    spec.struct_size = sizeof spec;
    return reader_ok(r) ? r->host->builder->add_constant(r->graph, &spec) : NULL;
}

value constant(reader *r, nnc_type type, nnc_shape shape, const void *data) {
    const size_t size = (size_t)nnc_shape_count(&shape) * nnc_type_size(type);
    return add_constant(
        r, (nnc_tensor_spec){.type = type, .shape = shape, .data = data, .data_size = size});
}

value int_list(reader *r, size_t count, const int64_t *values) {
    return constant(r, NNC_INT64, NNC_SHAPE((int64_t)count), values);
}

value int_scalar(reader *r, int64_t number) {
    return constant(r, NNC_INT64, (nnc_shape){0}, &number);
}

value float_scalar(reader *r, float number) {
    return constant(r, NNC_FLOAT32, (nnc_shape){0}, &number);
}

value typed_scalar(reader *r, double number) {
    const nnc_type type = tensor_type(result_table(r, 0));
    if (type == NNC_FLOAT32 || !(nnc_type_is_float(type) || computes_integers(r)))
        return float_scalar(r, (float)number);
    return cast(r, constant(r, NNC_FLOAT64, (nnc_shape){0}, &number), type);
}

void add_node(reader *r, nnc_node_spec spec, value *outputs) {
    spec.struct_size = sizeof spec;
    spec.name = r->node_name;
    if (reader_spend(r, WORK_PER_NODE))
        r->status = r->host->builder->add_node(r->graph, &spec, outputs);
    for (uint32_t i = 0; r->status != NNC_OK && i < spec.output_count; i++)
        outputs[i] = NULL;
}

value apply(reader *r, const char *op, uint32_t input_count, const value *inputs,
            uint32_t attr_count, const nnc_attr *attrs) {
    const nnc_tensor_spec named = {.struct_size = sizeof named, .name = r->node_name};
    value output = NULL;
    add_node(r,
             (nnc_node_spec){.op = op,
                             .input_count = input_count,
                             .inputs = inputs,
                             .output_count = 1,
                             .outputs = NNC_LIST(const nnc_tensor_spec *, &named),
                             .attr_count = attr_count,
                             .attrs = attrs},
             &output);
    return output;
}

value cast(reader *r, value x, nnc_type type) {
    return apply(r, "Cast", NNC_INPUTS(x), NNC_ATTRS(NNC_INTS("to", type)));
}

value bit_cast(reader *r, value x, nnc_type type) {
    return apply(r, "BitCast", NNC_INPUTS(x), NNC_ATTRS(NNC_INTS("to", type)));
}

value gather(reader *r, value x, value indices, int64_t axis) {
    return apply(r, "Gather", NNC_INPUTS(x, indices), NNC_ATTRS(NNC_INTS("axis", axis)));
}

value slice(reader *r, value x, int64_t axis, int64_t start, int64_t end) {
    return APPLY(r, "Slice", x, INT_LIST(r, start), INT_LIST(r, end), INT_LIST(r, axis));
}

value reshape(reader *r, value x, value shape) {
    return apply(r, "Reshape", NNC_INPUTS(x, shape), NNC_ATTRS(NNC_INTS("allowzero", 1)));
}

value with_axis(reader *r, value x, int64_t axis) {
    return APPLY(r, "Unsqueeze", x, INT_LIST(r, axis));
}

value swap_axes(reader *r, value x, int64_t rank, int64_t a, int64_t b) {
    int64_t perm[NNC_MAX_RANK];
    if (a < 0 || a >= rank || b < 0 || b >= rank || rank > NNC_MAX_RANK) {
        reader_fail(r, NNC_ERROR_MODEL, "an axis is out of range for the operand's declared rank");
        return NULL;
    }
    for (int64_t axis = 0; axis < rank; axis++)
        perm[axis] = axis;
    perm[a] = b;
    perm[b] = a;
    return apply(r, "Transpose", NNC_INPUTS(x), NNC_ATTRS(NNC_INT_ARRAY("perm", rank, perm)));
}

value rank_of(reader *r, value x) {
    return APPLY(r, "Shape", APPLY(r, "Shape", x));
}

value with_trailing_axes(reader *r, value x, value count) {
    const value ones = APPLY(r, "Expand", int_scalar(r, 1), count);
    return APPLY(r, "Reshape", x, JOIN(r, 0, APPLY(r, "Shape", x), ones));
}

value counting_to(reader *r, value limit) {
    return APPLY(r, "Range", int_scalar(r, 0), limit, int_scalar(r, 1));
}

/* Adding a whole half would carry the float just below it up to one. */
value round_magnitude(reader *r, value x) {
    const value size = APPLY(r, "Abs", x);
    return APPLY(r, "Floor", APPLY(r, "Add", size, float_scalar(r, nextafterf(0.5F, 0))));
}

value round_half_away(reader *r, value x) {
    const value size = round_magnitude(r, x);
    return APPLY(r, "Mul", size, APPLY(r, "Sign", x));
}

value has_sign(reader *r, value x) {
    return APPLY(r, "Less", APPLY(r, "Min", x, APPLY(r, "Reciprocal", x)), typed_scalar(r, 0));
}

value clip(reader *r, value x, float low, float high) {
    return APPLY(r, "Clip", x, float_scalar(r, low), float_scalar(r, high));
}

value reduce(reader *r, const char *op, value x, value axes, bool keep) {
    return apply(r, op, NNC_INPUTS(x, axes),
                 NNC_ATTRS(NNC_INTS("keepdims", keep), NNC_INTS("noop_with_empty_axes", 1)));
}

value clamp(reader *r, value x, int32_t fused) {
    const nnc_type type = tensor_type(result_table(r, 0));
    const bool is_unsigned = computes_integers(r) && (type == NNC_UINT8 || type == NNC_UINT16 ||
                                                      type == NNC_UINT32 || type == NNC_UINT64);
    switch (fused) {
    case FUSED_RELU:
        return APPLY(r, "Relu", x);
    case FUSED_RELU_N1_TO_1:
        return APPLY(r, "Clip", x, typed_scalar(r, is_unsigned ? 0 : -1), typed_scalar(r, 1));
    case FUSED_RELU6:
        return APPLY(r, "Clip", x, typed_scalar(r, 0), typed_scalar(r, 6));
    default:
        return x;
    }
}

value activate(reader *r, value x, int32_t fused) {
    if (fused == FUSED_SIGN_BIT)
        return cast(r, has_sign(r, x), NNC_FLOAT32);
    if (fused > FUSED_TANH)
        reader_fail(r, NNC_ERROR_UNSUPPORTED, "fused activation %d is not supported", fused);
    return fused == FUSED_TANH ? APPLY(r, "Tanh", x) : clamp(r, x, fused);
}
