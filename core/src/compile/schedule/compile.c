/* Gives each backend its partitions, and connects the graph's inputs and outputs to the tasks. */
#include "base/error.h"
#include "compile/schedule/program.h"

/* The host writes a computed output straight into its port, the first time that it is listed. */
static nnc_status add_ports(nnc_program *program) {
    schedule *s = program->schedule;
    port *next = s->ports;
    for (size_t i = 0; i < s->graph->inputs.count; i++, next++)
        NNC_TRY(program_add_tensor_copy(program, s->graph->inputs.items[i],
                                        (buffer){.role = BUFFER_INPUT}, &next->host));
    for (size_t i = 0; i < s->graph->outputs.count; i++, next++) {
        const graph_output *output = &s->graph->outputs.items[i];
        const nnc_tensor *tensor = output->tensor;
        const buffer b = {
            .name = output->name, .role = BUFFER_OUTPUT, .size = nnc_tensor_bytes(tensor)};
        if (running_producer(tensor) && !device_of(tensor->producer) &&
            !program->copies[tensor->index])
            NNC_TRY(program_add_tensor_copy(program, tensor, b, &next->host));
        else
            NNC_TRY(schedule_add_buffer(s, &b, &next->host));
    }
    return NNC_OK;
}

/* Copies each output that is not yet in its port, and notes the ports' copies on devices. */
static nnc_status finish_ports(nnc_program *program) {
    schedule *s = program->schedule;
    port *next = s->ports;
    program->space = HOST_SPACE;
    for (size_t i = 0; i < s->graph->inputs.count; i++, next++) {
        const tensor_copy *copy = program->copies[s->graph->inputs.items[i]->index]->next;
        next->device = copy ? copy->buffer : 0;
    }
    for (size_t i = 0; i < s->graph->outputs.count; i++, next++) {
        nnc_buffer home = 0;
        NNC_TRY(program_tensor_buffer(program, s->graph->outputs.items[i].tensor, &home));
        if (home == next->host)
            continue;
        NNC_TRY(schedule_add_copy(s, home, next->host));
        /* Only one port of a repeated output can replace its home. */
        next->device = buffer_at(s, home)->pinned ? home : 0;
        buffer_at(s, home)->pinned = false;
    }
    for (size_t i = 0; i < s->port_count; i++)
        buffer_at(s, s->ports[i].device)->pinned = true;
    return NNC_OK;
}

static bool is_read_from(const flow *f, const nnc_tensor *tensor, size_t position) {
    const node_span readers = flow_readers(f, tensor);
    for (size_t r = 0; r < readers.count; r++)
        if (f->positions[readers.nodes[r]->index] >= position)
            return true;
    return f->is_output[tensor->index];
}

static nnc_status compile_partition(nnc_program *program, size_t start, size_t end) {
    schedule *s = program->schedule;
    const flow *f = program->flow;
    LIST(const nnc_tensor *) outputs = {0};
    for (size_t n = start; n < end; n++)
        for (uint32_t o = 0; o < f->nodes[n]->output_count; o++)
            if (is_read_from(f, f->nodes[n]->outputs[o], end))
                NNC_TRY(LIST_PUSH(s->pool, &outputs, f->nodes[n]->outputs[o]));
    const nnc_partition partition = {
        .struct_size = sizeof partition,
        .thrift = s->thrift,
        .node_count = (uint32_t)(end - start),
        .output_count = (uint32_t)outputs.count,
        .tensor_limit = s->graph->tensor_limit,
        .nodes = pool_copy(s->pool, f->nodes + start, end - start, sizeof *f->nodes),
        .outputs = outputs.items,
    };
    if (!partition.nodes)
        return NNC_ERROR_NO_MEMORY;
    const target *owner = target_of(f->nodes[start]);
    NNC_TRY(program_set_target(program, owner));
    return error_explain(owner->table->compile(owner->backend, &partition, program),
                         "compiling for %s", owner->table->target);
}

nnc_status schedule_compile(const flow *nodes, int32_t thrift, nnc_pool *pool, schedule *result) {
    const nnc_graph *graph = nodes->graph;
    *result = (schedule){
        .pool = pool,
        .graph = graph,
        .thrift = thrift,
        .reuse = settings_number(graph->model->settings, "memory.reuse"),
        .port_count = graph->inputs.count + graph->outputs.count,
    };
    result->ports = POOL_NEW(pool, port, result->port_count);
    nnc_program program = {.schedule = result,
                           .flow = nodes,
                           .copies = POOL_NEW(pool, tensor_copy *, graph->tensor_limit)};
    if (!result->ports || !program.copies)
        return NNC_ERROR_NO_MEMORY;
    /* Most nodes have an output and perhaps weights, so the list then seldom moves. */
    NNC_TRY(LIST_RESERVE(pool, &result->buffers, 2 * nodes->count + result->port_count + 1));
    /* The host's space, and the buffer that stands for none. */
    NNC_TRY(LIST_PUSH(pool, &result->spaces, (space){0}));
    NNC_TRY(LIST_PUSH(pool, &result->buffers, (buffer){.name = "", .role = BUFFER_CONSTANT}));
    NNC_TRY(add_ports(&program));
    for (size_t start = 0, end = 0; start < nodes->count; start = end) {
        while (end < nodes->count && target_of(nodes->nodes[end]) == target_of(nodes->nodes[start]))
            end++;
        NNC_TRY(compile_partition(&program, start, end));
    }
    return finish_ports(&program);
}
