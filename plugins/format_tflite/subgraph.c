/* Walks a subgraph's operators. */
#include "operators/converters.h"

#include <inttypes.h>
#include <stdio.h>

static bool has_complex_operand(reader *r) {
    for (uint32_t i = 0; i < r->inputs.count; i++)
        if (has_operand(r, i) && is_complex(r, i))
            return true;
    return false;
}

static bool has_misplaced_blocks(reader *r, const converter *c) {
    enum { WEIGHTS = 1 };
    for (uint32_t i = 0; i < r->inputs.count; i++)
        if (has_operand(r, i) && has_blocks(operand_table(r, i)) &&
            !(c->flags & BLOCKS && i == WEIGHTS))
            return true;
    return false;
}

static reading reading_of(reader *r, const converter *c) {
    if (c->flags & STORED)
        return STORED_VALUES;
    if (!(c->flags & MOVES))
        return REAL_VALUES;
    /* Scales along an axis of the result do not fit the operands. */
    return tensor_spec(r, result_table(r, 0)).quantization.count > 1 ? STORED_VALUES : LIKE_RESULT;
}

static void convert_operator(reader *r, const converter *c) {
    static const char flex[] = "Flex";
    r->reading = REAL_VALUES;
    if (strncmp(r->op_name, flex, strlen(flex)) == 0) {
        refuse(r, "TensorFlow's own: convert without SELECT_TF_OPS, or export to ONNX");
    } else if (!c || !c->convert) {
        refuse(r, NULL);
    } else if (!(c->flags & COMPLEX) && has_complex_operand(r)) {
        refuse(r, "of complex numbers");
    } else if (has_misplaced_blocks(r, c)) {
        refuse(r, "with block-wise quantization");
    } else {
        r->reading = reading_of(r, c);
        c->convert(r, c);
    }
}

static flat_table code_of(reader *r, flat_table table) {
    return flat_table_at(flat_list(r->model, MODEL_OPERATOR_CODES, 4),
                         (uint32_t)flat_int(table, OPERATOR_CODE, 0));
}

/* The old field holds no code above 127. */
static int32_t builtin_of(flat_table code) {
    const int32_t old = flat_byte(code, CODE_OLD_BUILTIN);
    const int32_t wide = flat_int(code, CODE_BUILTIN, 0);
    return old > wide ? old : wide;
}

static void read_operator(reader *r, flat_table table, uint32_t position) {
    const flat_table code = code_of(r, table);
    const int32_t builtin = builtin_of(code);
    const char *custom = builtin == BUILTIN_CUSTOM ? flat_string(code, CODE_CUSTOM) : NULL;
    const converter *found = find_converter(builtin, custom);
    char numbered[32];
    snprintf(numbered, sizeof numbered, "BUILTIN_%d", builtin);

    const char *op_name = custom && *custom ? custom : numbered;
    if (found)
        op_name = found->name;
    r->op_name = op_name;
    r->version = flat_int(code, CODE_VERSION, 1);
    r->inputs = flat_list(table, OPERATOR_INPUTS, 4);
    r->outputs = flat_list(table, OPERATOR_OUTPUTS, 4);
    r->options = flat_child(table, flat_has(table, OPERATOR_OPTIONS) ? OPERATOR_OPTIONS
                                                                     : OPERATOR_MORE_OPTIONS);
    r->custom_options = flat_list(table, OPERATOR_CUSTOM_OPTIONS, 1);
    r->node_name = r->outputs.count ? flat_string(result_table(r, 0), TENSOR_NAME) : "";
    if (!*r->node_name)
        r->node_name = op_name;
    const uint64_t tensor_count = (uint64_t)r->inputs.count + r->outputs.count;
    if (reader_spend(r, WORK_PER_TENSOR * (1 + tensor_count) + r->custom_options.count))
        convert_operator(r, found);
    if (!reader_ok(r) && !r->blamed) {
        r->blamed = true;
        r->host->explain(r->status, "operator %u (%.100s)", position, op_name);
        if (r->scope->depth > 0)
            r->host->explain(r->status, "subgraph %u", r->scope->index);
    }
    r->op_name = r->node_name = NULL;
}

/* Whether a variable changes must be known when it is first read, so this looks ahead. */
static void find_assignments(reader *r, flat_vector operators) {
    for (uint32_t i = 0; i < operators.count && reader_spend(r, 1); i++) {
        const flat_table table = flat_table_at(operators, i);
        const int32_t builtin = builtin_of(code_of(r, table));
        const bool makes = builtin == BUILTIN_VAR_HANDLE;
        const flat_vector tensors = flat_list(table, makes ? OPERATOR_OUTPUTS : OPERATOR_INPUTS, 4);
        if ((!makes && builtin != BUILTIN_ASSIGN_VARIABLE) || tensors.count == 0 ||
            (uint64_t)flat_int_at(tensors, 0) >= r->scope->tensors.count)
            continue;
        slot *handle = &r->scope->slots[flat_int_at(tensors, 0)];
        if (makes)
            handle->variable = resource_variable(r, flat_child(table, OPERATOR_OPTIONS));
        else if (handle->variable)
            handle->variable->changes = true;
    }
}

static void read_scope(reader *r, flat_table subgraph, const value *inputs, value *outputs) {
    const flat_vector input_indices = flat_list(subgraph, SUBGRAPH_INPUTS, 4);
    const flat_vector output_indices = flat_list(subgraph, SUBGRAPH_OUTPUTS, 4);
    const flat_vector operators = flat_list(subgraph, SUBGRAPH_OPERATORS, 4);
    const bool inner = r->scope->depth > 0;
    for (uint32_t i = 0; i < input_indices.count; i++) {
        const int64_t index = flat_int_at(input_indices, i);
        const flat_table tensor = tensor_table(r, index);
        if (tensor.position)
            r->scope->slots[index].in_order[AS_IN_FILE] =
                inner ? quantize_as(r, tensor, inputs[i]) : inputs[i];
    }
    if (!r->starting)
        find_assignments(r, operators);
    for (uint32_t i = 0; i < operators.count && reader_ok(r); i++)
        read_operator(r, flat_table_at(operators, i), i);
    for (uint32_t i = 0; i < output_indices.count; i++) {
        const int64_t index = flat_int_at(output_indices, i);
        const value y = tensor_value(r, index, AS_IN_FILE);
        outputs[i] = inner ? stored_values(r, tensor_table(r, index), y) : y;
    }
}

void read_subgraph(reader *r, uint32_t index, uint32_t input_count, const value *inputs,
                   uint32_t output_count, value *outputs) {
    const flat_table subgraph = flat_table_at(flat_list(r->model, MODEL_SUBGRAPHS, 4), index);
    const reader outer = *r;
    scope inner = {.index = index,
                   .tensors = flat_list(subgraph, SUBGRAPH_TENSORS, 4),
                   .depth = r->scope ? r->scope->depth + 1 : 0};
    if (inner.depth > r->depth_limit)
        reader_fail(r, NNC_ERROR_LIMIT, "subgraphs nest past limits.nesting = %" PRIu64,
                    r->depth_limit);
    if (flat_list(subgraph, SUBGRAPH_INPUTS, 4).count != input_count ||
        flat_list(subgraph, SUBGRAPH_OUTPUTS, 4).count != output_count)
        reader_fail(r, NNC_ERROR_MODEL, "subgraph %u should have %u inputs and %u outputs", index,
                    input_count, output_count);
    if (reader_spend(r, WORK_PER_TENSOR *
                            ((uint64_t)inner.tensors.count + input_count + output_count)))
        inner.slots = reader_allocate(r, inner.tensors.count, sizeof(slot));
    if (!inner.slots)
        return;

    r->scope = &inner;
    read_scope(r, subgraph, inputs, outputs);
    r->scope = outer.scope;
    r->op_name = outer.op_name;
    r->node_name = outer.node_name;
    r->version = outer.version;
    r->inputs = outer.inputs;
    r->outputs = outer.outputs;
    r->options = outer.options;
    r->custom_options = outer.custom_options;
    r->reading = outer.reading;
}
