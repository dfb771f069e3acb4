/* The inputs and outputs of the operator being converted. */
#include "reader.h"

#include <stdio.h>

bool has_operand(reader *r, uint32_t position) {
    return position < r->inputs.count && flat_int_at(r->inputs, position) != -1;
}

static int64_t operand_index(reader *r, uint32_t position) {
    if (has_operand(r, position))
        return flat_int_at(r->inputs, position);
    reader_fail(r, NNC_ERROR_MODEL, "input %u is missing", position);
    return -1;
}

static int64_t result_index(reader *r, uint32_t position) {
    if (position < r->outputs.count)
        return flat_int_at(r->outputs, position);
    reader_fail(r, NNC_ERROR_MODEL, "output %u is missing", position);
    return -1;
}

flat_table operand_table(reader *r, uint32_t position) {
    return tensor_table(r, operand_index(r, position));
}

flat_table result_table(reader *r, uint32_t position) {
    return tensor_table(r, result_index(r, position));
}

slot *operand_slot(reader *r, uint32_t position) {
    return operand_table(r, position).position ? &r->scope->slots[operand_index(r, position)]
                                               : NULL;
}

nnc_shape operand_shape(reader *r, uint32_t position) {
    return tensor_shape(r, operand_table(r, position));
}

bool operand_is_quantized(reader *r, uint32_t position) {
    const nnc_tensor_spec spec = tensor_spec(r, operand_table(r, position));
    return is_quantized(&spec);
}

bool is_complex(reader *r, uint32_t position) {
    return flat_byte(operand_table(r, position), TENSOR_TYPE) == TYPE_COMPLEX64;
}

bool computes_integers(reader *r) {
    const nnc_tensor_spec result = tensor_spec(r, result_table(r, 0));
    return !nnc_type_is_float(result.type) &&
           (r->reading == STORED_VALUES || !is_quantized(&result));
}

axis_order best_order(reader *r, uint32_t count) {
    axis_order order = AS_IN_FILE;
    for (uint32_t i = 0; i < count; i++) {
        const slot *s = operand_slot(r, i);
        if (!s || operand_shape(r, i).rank > 4)
            return AS_IN_FILE;
        if (s->computed == CHANNELS_FIRST)
            order = CHANNELS_FIRST;
    }
    return order;
}

int64_t axis_in(axis_order order, int64_t axis) {
    static const int64_t moved[] = {0, 2, 3, 1};
    return order == CHANNELS_FIRST && axis >= -4 && axis < 4 ? moved[(axis + 4) % 4] : axis;
}

value operand(reader *r, uint32_t position) {
    return operand_in(r, position, AS_IN_FILE);
}

value operand_in(reader *r, uint32_t position, axis_order order) {
    const value x = tensor_value(r, operand_index(r, position), order);
    if (r->reading == REAL_VALUES)
        return x;
    const flat_table tensor = operand_table(r, position);
    return r->reading == STORED_VALUES ? stored_values(r, tensor, x)
                                       : relabel(r, tensor, result_table(r, 0), x);
}

value optional_operand(reader *r, uint32_t position) {
    return has_operand(r, position) ? operand(r, position) : NULL;
}

value index_operand(reader *r, uint32_t position) {
    integers list;
    if (constant_operand(r, position, &list))
        return constant(r, NNC_INT64, operand_shape(r, position), list.items);
    const value x = tensor_value(r, operand_index(r, position), AS_IN_FILE);
    return cast(r, stored_values(r, operand_table(r, position), x), NNC_INT64);
}

bool constant_operand(reader *r, uint32_t position, integers *list) {
    const flat_table tensor = operand_table(r, position);
    nnc_tensor_spec spec = tensor_spec(r, tensor);
    const uint32_t size = (uint32_t)nnc_type_size(spec.type);
    *list = (integers){0};
    if ((spec.type != NNC_INT32 && spec.type != NNC_INT64) || !tensor_elements(r, tensor, &spec) ||
        spec.data_size / size > NNC_COUNT(list->items))
        return false;
    const flat_vector items = {&r->file, spec.data, (uint32_t)(spec.data_size / size), size};
    for (; list->count < items.count; list->count++) {
        const int64_t item = flat_int_at(items, list->count);
        if (item != (int32_t)item)
            return false;
        list->items[list->count] = item;
    }
    return true;
}

float float_option(reader *r, const char *key) {
    return (float)flex_number(r->custom_options, key, 0);
}

int64_t whole_option(reader *r, const char *key, int64_t least, int64_t fallback) {
    enum { MOST = 1 << 20 };
    const double number = flex_number(r->custom_options, key, (double)fallback);
    if (number >= (double)least && number <= MOST)
        return (int64_t)number;
    reader_fail(r, NNC_ERROR_MODEL, "option %s is missing or out of range", key);
    return least;
}

void set_result(reader *r, uint32_t position, value x, axis_order order) {
    const flat_table tensor = result_table(r, position);
    /* The encoding names an axis in the file's order. */
    if (order == CHANNELS_FIRST && tensor_spec(r, tensor).quantization.count > 1) {
        x = TRANSPOSE(r, x, 0, 2, 3, 1);
        order = AS_IN_FILE;
    }
    if (r->reading == LIKE_RESULT && position > 0)
        x = relabel(r, result_table(r, 0), tensor, quantize_as(r, result_table(r, 0), x));
    else
        x = quantize_as(r, tensor, x);
    if (!reader_ok(r))
        return;
    const int64_t index = result_index(r, position);
    slot *s = &r->scope->slots[index];
    *s = (slot){.computed = order};
    s->in_order[order] = x;
    if (flat_byte(tensor, TENSOR_IS_VARIABLE) && (s->variable = tensor_variable(r, index)))
        write_variable(r, s->variable, tensor, tensor_value(r, index, AS_IN_FILE));
}

void refuse(reader *r, const char *variant) {
    char name[200];
    value *inputs = reader_allocate(r, r->inputs.count, sizeof(value));
    value *outputs = reader_allocate(r, r->outputs.count + 1, sizeof(value));
    if (!inputs || !outputs)
        return;
    /* Constants stay out: they may be of types that the builder would reject. */
    uint32_t count = 0;
    for (uint32_t i = 0; i < r->inputs.count; i++) {
        const slot *s = has_operand(r, i) ? operand_slot(r, i) : NULL;
        if (s && s->in_order[s->computed])
            inputs[count++] = s->in_order[s->computed];
    }
    snprintf(name, sizeof name, variant ? "%s (%s)" : "%s", r->op_name, variant);
    add_node(r,
             (nnc_node_spec){.domain = "tflite",
                             .op = name,
                             .version = 1,
                             .input_count = count,
                             .inputs = inputs,
                             .output_count = r->outputs.count ? r->outputs.count : 1},
             outputs);
    for (uint32_t i = 0; i < r->outputs.count; i++)
        set_result(r, i, outputs[i], AS_IN_FILE);
}
