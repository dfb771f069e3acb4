/* Branches, loops, calls and resource variables. */
#include "operators/converters.h"

body begin_body(reader *r) {
    const body b = {reader_ok(r) ? r->host->builder->add_subgraph(r->graph) : NULL, r->graph,
                    r->in_body};
    if (b.graph) {
        r->graph = b.graph;
        r->in_body = true;
    }
    return b;
}

value body_input(reader *r, nnc_type type) {
    const nnc_tensor_spec spec = {
        .struct_size = sizeof spec, .type = type, .shape = {.rank = NNC_UNKNOWN}};
    return reader_ok(r) ? r->host->builder->add_input(r->graph, &spec) : NULL;
}

nnc_attr end_body(reader *r, const body *b, const char *name, uint32_t count,
                  const value *outputs) {
    for (uint32_t i = 0; i < count && reader_ok(r); i++)
        r->host->builder->add_output(r->graph, outputs[i], NULL);
    reader_ok(r);
    r->graph = b->outer;
    r->in_body = b->outer_is_body;
    return (nnc_attr){name, NNC_ATTR_GRAPH, 1, {.graph = b->graph}};
}

/* The operands from `first` on, with `room` empty entries before them. */
static value *operands_from(reader *r, uint32_t first, uint32_t room) {
    value *list = reader_allocate(r, (size_t)r->inputs.count + room, sizeof(value));
    for (uint32_t i = first; list && i < r->inputs.count; i++)
        list[room + i - first] = operand(r, i);
    return list;
}

static void set_results(reader *r, const value *results) {
    for (uint32_t i = 0; i < r->outputs.count; i++)
        set_result(r, i, results[i], AS_IN_FILE);
}

static uint32_t subgraph_option(reader *r, int field) {
    return (uint32_t)flat_int(r->options, field, 0);
}

void convert_if(reader *r, const converter *c) {
    static const char *const names[] = {"then_branch", "else_branch"};
    const value condition = operand(r, 0);
    const value *arguments = operands_from(r, 1, 0);
    value *results = reader_allocate(r, r->outputs.count, sizeof(value));
    nnc_attr branches[2];
    if (!arguments || !results)
        return;
    for (int i = 0; i < 2; i++) {
        const body b = begin_body(r);
        read_subgraph(r, subgraph_option(r, i), r->inputs.count - 1, arguments, r->outputs.count,
                      results);
        branches[i] = end_body(r, &b, names[i], r->outputs.count, results);
    }
    add_node(r,
             (nnc_node_spec){.op = c->op,
                             .input_count = 1,
                             .inputs = &condition,
                             .output_count = r->outputs.count,
                             .attr_count = 2,
                             .attrs = branches},
             results);
    set_results(r, results);
}

enum { WHILE_CONDITION, WHILE_BODY };

static value loop_condition(reader *r, const value *state) {
    value condition = NULL;
    read_subgraph(r, subgraph_option(r, WHILE_CONDITION), r->inputs.count, state, 1, &condition);
    return APPLY(r, "Reshape", condition, int_list(r, 0, NULL));
}

/* ONNX's Loop has no graph for the condition, so that is read twice: before the loop, and at the
 * end of its body. */
void convert_while(reader *r, const converter *c) {
    const uint32_t count = r->inputs.count;
    if (r->outputs.count != count)
        reader_fail(r, NNC_ERROR_MODEL, "a loop needs as many outputs as inputs");
    value *inputs = operands_from(r, 0, 2);
    value *state = reader_allocate(r, count, sizeof(value));
    value *next = reader_allocate(r, (size_t)count + 1, sizeof(value));
    if (!inputs || !state || !next)
        return;
    inputs[1] = loop_condition(r, inputs + 2);

    const body b = begin_body(r);
    body_input(r, NNC_INT64);
    body_input(r, NNC_BOOL);
    for (uint32_t i = 0; i < count; i++)
        state[i] = body_input(r, tensor_type(result_table(r, i)));
    read_subgraph(r, subgraph_option(r, WHILE_BODY), count, state, count, next + 1);
    next[0] = loop_condition(r, next + 1);
    const nnc_attr graph = end_body(r, &b, "body", count + 1, next);
    add_node(r,
             (nnc_node_spec){.op = c->op,
                             .input_count = count + 2,
                             .inputs = inputs,
                             .output_count = count,
                             .attr_count = 1,
                             .attrs = &graph},
             state);
    set_results(r, state);
}

/* CALL and composites are read in place. The variant is the field of the subgraph. */
void convert_call(reader *r, const converter *c) {
    const value *arguments = operands_from(r, 0, 0);
    value *results = reader_allocate(r, r->outputs.count, sizeof(value));
    if (!arguments || !results)
        return;
    read_subgraph(r, subgraph_option(r, c->variant), r->inputs.count, arguments, r->outputs.count,
                  results);
    set_results(r, results);
}

/* It gives variables their first values. */
void convert_call_once(reader *r, const converter *c) {
    const bool outer = r->starting;
    r->starting = true;
    convert_call(r, c);
    r->starting = outer;
}

void convert_variable_handle(reader *r, const converter *c) {
    (void)c;
    /* The handle's own value only serves to be passed around. */
    set_result(r, 0, int_scalar(r, 0), AS_IN_FILE);
    variable *state = resource_variable(r, r->options);
    if (state)
        r->scope->slots[flat_int_at(r->outputs, 0)].variable = state;
}

/* NULL unless the graph can follow the variable's value: its handle must come from this subgraph,
 * outside any branch or loop. */
static variable *variable_operand(reader *r) {
    const slot *handle = operand_slot(r, 0);
    return handle && !r->in_body ? handle->variable : NULL;
}

static const char out_of_reach[] = "in another subgraph than its handle, or in a branch or loop";

void convert_read_variable(reader *r, const converter *c) {
    (void)c;
    variable *state = variable_operand(r);
    if (state)
        set_result(r, 0, read_variable(r, state, result_table(r, 0)), AS_IN_FILE);
    else
        refuse(r, out_of_reach);
}

/* It has no result, so a stand-in from refuse() would be dropped as unused. */
void convert_assign_variable(reader *r, const converter *c) {
    (void)c;
    variable *state = variable_operand(r);
    if (!state) {
        reader_fail(r, NNC_ERROR_UNSUPPORTED, "it is not supported %s", out_of_reach);
        return;
    }
    const value x = operand(r, 1);
    write_variable(r, state, operand_table(r, 1), x);
}
