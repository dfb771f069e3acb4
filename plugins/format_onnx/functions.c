/* Model-local functions, which are inlined where they are called. */
#include "reader.h"

static nnc_status make_key(const scope *s, span domain, span name, span overload, span *key) {
    const span parts[] = {domain, name, overload};
    uint8_t *text = SCOPE_NEW(s, uint8_t, domain.size + name.size + overload.size + 3);
    if (!text)
        return NNC_ERROR_NO_MEMORY;
    *key = (span){text, 0};
    for (size_t i = 0; i < NNC_COUNT(parts); i++) {
        if (parts[i].size > 0)
            memcpy(text + key->size, parts[i].data, parts[i].size);
        key->size += parts[i].size + 1;
    }
    return NNC_OK;
}

nnc_status define_function(const scope *s, span message) {
    pb_field fields[FUNCTION_FIELDS];
    span key;
    NNC_TRY(read_fields(s, message, fields, FUNCTION_FIELDS));
    NNC_TRY(make_key(s, fields[FUNCTION_DOMAIN].bytes, fields[FUNCTION_NAME].bytes,
                     fields[FUNCTION_OVERLOAD].bytes, &key));
    symbol *function = symbol_add(s, &s->reader->functions, key);
    if (!function)
        return NNC_ERROR_NO_MEMORY;
    function->message = message;
    return NNC_OK;
}

nnc_status find_function(const scope *s, const pb_field *node, span *function) {
    span key;
    *function = (span){0};
    if (s->reader->functions.count == 0)
        return NNC_OK;
    NNC_TRY(
        make_key(s, node[NODE_DOMAIN].bytes, node[NODE_OP].bytes, node[NODE_OVERLOAD].bytes, &key));
    const symbol *found = symbol_find(&s->reader->functions, key);
    if (found)
        *function = found->message;
    return NNC_OK;
}

typedef struct expansion {
    call call;
    const nnc_node_spec *spec;
    const nnc_tensor **outputs;
} expansion;

static nnc_status expand(scope *s, void *context) {
    expansion *e = context;
    const span function = e->call.function;
    if (e->spec->input_count > pb_count_bytes(function, FUNCTION_INPUT) ||
        e->spec->output_count > pb_count_bytes(function, FUNCTION_OUTPUT))
        return s->reader->host->fail(NNC_ERROR_MODEL,
                                     "it has more inputs or outputs than the function it calls");
    NNC_TRY(read_opsets(s, function, FUNCTION_OPSET, &e->call.opsets));
    span name;
    span rest = function;
    for (uint32_t i = 0; pb_next_bytes(&rest, FUNCTION_INPUT, &name); i++) {
        symbol *parameter = symbol_add(s, &s->symbols, name);
        if (!parameter)
            return NNC_ERROR_NO_MEMORY;
        parameter->tensor = i < e->spec->input_count ? e->spec->inputs[i] : NULL;
    }
    NNC_TRY(read_nodes(s, function, FUNCTION_NODE));
    rest = function;
    for (uint32_t i = 0; i < e->spec->output_count && pb_next_bytes(&rest, FUNCTION_OUTPUT, &name);
         i++)
        NNC_TRY(resolve_name(s, name, &e->outputs[i]));
    return NNC_OK;
}

nnc_status call_function(scope *s, span node, span function, const nnc_node_spec *spec,
                         const nnc_tensor **outputs) {
    for (const call *outer = s->call; outer; outer = outer->caller->call)
        if (outer->function.data == function.data)
            return s->reader->host->fail(NNC_ERROR_MODEL, "its function calls itself");
    expansion e = {
        {.caller = s, .node = node, .function = function, .name = spec->name}, spec, outputs};
    scope inner = {.reader = s->reader, .graph = s->graph, .call = &e.call};
    return read_nested(&inner, expand, &e);
}
