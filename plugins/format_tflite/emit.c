/* Failures, and shorthand for the builder. */
#include "reader.h"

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

value gather(reader *r, value x, value indices, int64_t axis) {
    return apply(r, "Gather", NNC_INPUTS(x, indices), NNC_ATTRS(NNC_INTS("axis", axis)));
}

value slice(reader *r, value x, int64_t axis, int64_t start, int64_t end) {
    return APPLY(r, "Slice", x, INT_LIST(r, start), INT_LIST(r, end), INT_LIST(r, axis));
}

value clip(reader *r, value x, float low, float high) {
    return APPLY(r, "Clip", x, float_scalar(r, low), float_scalar(r, high));
}

value reduce(reader *r, const char *op, value x, value axes, bool keep) {
    return apply(r, op, NNC_INPUTS(x, axes),
                 NNC_ATTRS(NNC_INTS("keepdims", keep), NNC_INTS("noop_with_empty_axes", 1)));
}

value activate(reader *r, value x, int32_t fused) {
    switch (fused) {
    case FUSED_NONE:
        return x;
    case FUSED_RELU:
        return APPLY(r, "Relu", x);
    case FUSED_RELU_N1_TO_1:
        return clip(r, x, -1, 1);
    case FUSED_RELU6:
        return clip(r, x, 0, 6);
    case FUSED_TANH:
        return APPLY(r, "Tanh", x);
    default:
        reader_fail(r, NNC_ERROR_UNSUPPORTED, "fused activation %d is not supported", fused);
        return NULL;
    }
}
