/* Reading one node. */
#include "reader.h"

#include <stdio.h>

static span plain_domain(span domain) {
    return span_is(domain, "ai.onnx") ? (span){0} : domain;
}

nnc_status read_opsets(const scope *s, span message, uint64_t field, symbol_table *opsets) {
    for (span opset; pb_next_bytes(&message, field, &opset);) {
        pb_field fields[OPSET_FIELDS];
        NNC_TRY(read_fields(s, opset, fields, OPSET_FIELDS));
        symbol *domain = symbol_add(s, opsets, plain_domain(fields[OPSET_DOMAIN].bytes));
        if (!domain)
            return NNC_ERROR_NO_MEMORY;
        /* Of a domain that is imported twice, the higher version counts. */
        const uint64_t version = fields[OPSET_VERSION].value;
        if (version <= INT32_MAX && (int32_t)version > domain->version)
            domain->version = (int32_t)version;
    }
    return NNC_OK;
}

static int32_t version_of(const scope *s, span domain) {
    const symbol *opset = s->call ? symbol_find(&s->call->opsets, domain) : NULL;
    if (!opset)
        opset = symbol_find(&s->reader->opsets, domain);
    return opset && opset->version > 0 ? opset->version : 1;
}

/* Names that are left empty at the end of the list do not count. */
static uint32_t count_names(span node, uint64_t field) {
    uint32_t count = 0;
    span name;
    for (uint32_t i = 1; i < INT32_MAX && pb_next_bytes(&node, field, &name); i++)
        count = name.size > 0 ? i : count;
    return count;
}

/* These compute the same from narrow integers as from int8. */
static bool takes_packed(span op) {
    return span_is(op, "DequantizeLinear") || span_is(op, "GatherBlockQuantized") ||
           span_is(op, "Cast");
}

static nnc_status read_inputs(scope *s, span node, span op, nnc_node_spec *spec) {
    const uint32_t count = count_names(node, NODE_INPUT);
    const nnc_tensor **inputs = SCOPE_NEW(s, const nnc_tensor *, count);
    if (!inputs)
        return NNC_ERROR_NO_MEMORY;
    spec->inputs = inputs;
    span name;
    for (uint32_t i = 0; i < count && pb_next_bytes(&node, NODE_INPUT, &name); i++) {
        const symbol *found = NULL;
        NNC_TRY(resolve_symbol(s, name, &found));
        inputs[i] = found ? found->tensor : NULL;
        if (found && found->packed && takes_packed(op))
            NNC_TRY(unpack_tensor(s, found->packed, &inputs[i]));
        spec->input_count = inputs[i] ? i + 1 : spec->input_count;
    }
    return NNC_OK;
}

static nnc_status describe_outputs(const scope *s, span node, nnc_node_spec *spec) {
    nnc_tensor_spec *specs = SCOPE_NEW(s, nnc_tensor_spec, spec->output_count);
    const nnc_tensor_spec **pointers = SCOPE_NEW(s, const nnc_tensor_spec *, spec->output_count);
    if (!specs || !pointers)
        return NNC_ERROR_NO_MEMORY;
    spec->outputs = pointers;
    span name;
    for (uint32_t i = 0; i < spec->output_count && pb_next_bytes(&node, NODE_OUTPUT, &name); i++) {
        const symbol *output = symbol_find(&s->symbols, name);
        specs[i] = (nnc_tensor_spec){.struct_size = sizeof *specs, .name = copy_text(s, name)};
        if (!specs[i].name)
            return NNC_ERROR_NO_MEMORY;
        if (output && output->message.data) {
            const char **dim_names = SCOPE_NEW(s, const char *, NNC_MAX_RANK);
            NNC_TRY(dim_names ? read_declaration(s, output->message, &specs[i], dim_names)
                              : NNC_ERROR_NO_MEMORY);
        }
        pointers[i] = &specs[i];
    }
    return NNC_OK;
}

static nnc_status add_lacking(const scope *s, const char *type, nnc_node_spec spec,
                              const nnc_tensor **outputs) {
    char op[128];
    snprintf(op, sizeof op, "%.64s of %s", spec.op, type);
    spec.op = op;
    return s->reader->build->add_node(s->graph, &spec, outputs);
}

nnc_status add_lacking_constant(scope *s, const char *type, const nnc_tensor **tensor) {
    const nnc_node_spec spec = {.struct_size = sizeof spec, .op = "Constant", .output_count = 1};
    return add_lacking(s, type, spec, tensor);
}

static nnc_status add_operator(scope *s, span node, const pb_field *fields, nnc_node_spec *spec,
                               const nnc_tensor **outputs) {
    const span domain = plain_domain(fields[NODE_DOMAIN].bytes);
    spec->version = version_of(s, domain);
    spec->domain = copy_text(s, domain);
    spec->op = copy_text(s, fields[NODE_OP].bytes);
    if (!spec->domain || !spec->op)
        return NNC_ERROR_NO_MEMORY;
    if (!spec->op[0])
        return s->reader->host->fail(NNC_ERROR_MODEL, "it has no operator");
    const bool is_constant = domain.size == 0 && strcmp(spec->op, "Constant") == 0;
    const char *lacking = NULL;
    NNC_TRY(read_attributes(s, node, is_constant ? fields[NODE_OUTPUT].bytes : (span){0}, spec,
                            &lacking));
    if (is_constant && spec->output_count == 1 && spec->attr_count == 1 &&
        spec->attrs[0].kind == NNC_ATTR_TENSOR) {
        outputs[0] = spec->attrs[0].tensor;
        return NNC_OK;
    }
    NNC_TRY(describe_outputs(s, node, spec));
    if (lacking)
        return add_lacking(s, lacking, *spec, outputs);
    return s->reader->build->add_node(s->graph, spec, outputs);
}

static nnc_status add_named(scope *s, span node, const pb_field *fields, const char *name) {
    nnc_node_spec spec = {
        .struct_size = sizeof spec, .name = name, .output_count = count_names(node, NODE_OUTPUT)};
    const nnc_tensor **outputs = SCOPE_NEW(s, const nnc_tensor *, spec.output_count);
    if (!outputs)
        return NNC_ERROR_NO_MEMORY;
    span function = {0};
    NNC_TRY(read_inputs(s, node, fields[NODE_OP].bytes, &spec));
    NNC_TRY(find_function(s, fields, &function));
    NNC_TRY(function.data ? call_function(s, node, function, &spec, outputs)
                          : add_operator(s, node, fields, &spec, outputs));
    span output;
    for (uint32_t i = 0; i < spec.output_count && pb_next_bytes(&node, NODE_OUTPUT, &output); i++)
        if (output.size > 0)
            symbol_find(&s->symbols, output)->tensor = outputs[i];
    return NNC_OK;
}

/* Its own name or its first output's, after that of the call that it is part of. */
static const char *name_node(const scope *s, span node, span name) {
    while (name.size == 0 && pb_next_bytes(&node, NODE_OUTPUT, &name))
        continue;
    if (!s->call)
        return copy_text(s, name);
    char text[256];
    snprintf(text, sizeof text, "%s/%.*s", s->call->name, SPAN_ARGUMENTS(name));
    return copy_text(s, (span){(const uint8_t *)text, strlen(text)});
}

nnc_status read_node(scope *s, span message) {
    pb_field fields[NODE_FIELDS];
    NNC_TRY(read_fields(s, message, fields, NODE_FIELDS));
    const char *name = name_node(s, message, fields[NODE_NAME].bytes);
    if (!name)
        return NNC_ERROR_NO_MEMORY;
    const nnc_status status = add_named(s, message, fields, name);
    if (status == NNC_OK || s->reader->blamed)
        return status;
    s->reader->blamed = true;
    return s->reader->host->explain(status, "node '%s'", name);
}
