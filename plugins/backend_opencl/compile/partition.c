/* The walk over a partition, and what it adds to the program. */
#include "compile/operators.h"

#include <inttypes.h>

/* A driver may hold work back until it is flushed, which would idle the device while the host
 * enqueues the rest. */
enum { FLUSH_PERIOD = 12 };

tensor_forms *forms_of(compiler *c, const nnc_tensor *tensor) {
    size_t slot = (size_t)(tensor->index * UINT64_C(0x9e3779b97f4a7c15) >> 32) & c->forms_mask;
    while (c->forms[slot].tensor && c->forms[slot].tensor != tensor)
        slot = (slot + 1) & c->forms_mask;
    c->forms[slot].tensor = tensor;
    return &c->forms[slot];
}

bool is_ready(compiler *c, const nnc_tensor *tensor) {
    const tensor_forms *v = forms_of(c, tensor);
    return !v->is_inner || v->view.region.memory_type || v->nc4hw4.region.memory_type;
}

static bool wants_half(const compiler *c, const nnc_node *node) {
    const char *hint = c->host->node_hint(node, "precision");
    return hint ? strcmp(hint, "fp16") == 0 : c->backend->options.half;
}

const nnc_node *next_in_chain(compiler *c) {
    const tensor_forms *v = forms_of(c, c->result);
    if (c->result->reader_count != 1 || v->is_output || !v->reader)
        return NULL;
    const nnc_node *next = c->partition->nodes[v->reader - 1];
    const nnc_tensor *output = next->outputs[0];
    const bool fits = c->result->type == NNC_FLOAT32 && output->type == NNC_FLOAT32 &&
                      nnc_shape_equal(&output->shape, &c->result->shape);
    return fits && (!c->half || wants_half(c, next)) ? next : NULL;
}

void absorb_next(compiler *c) {
    const uint32_t position = forms_of(c, c->result)->reader - 1;
    c->absorbed[position] = true;
    c->result = c->partition->nodes[position]->outputs[0];
}

void *keep(compiler *c, const void *data, size_t size) {
    if (c->status != NNC_OK)
        return NULL;
    void *copy = c->host->pool_allocate(c->host->program->pool(c->program), 1, size);
    if (!copy)
        c->status = NNC_ERROR_NO_MEMORY;
    return copy ? memcpy(copy, data, size) : NULL;
}

region new_region(compiler *c, uint32_t memory_type, uint64_t size, const uint64_t *extent) {
    region r = {.memory_type = memory_type, .size = size, .aligned = true};
    nnc_buffer_spec spec = {.struct_size = sizeof spec,
                            .name = c->result->name,
                            .memory_type = memory_type,
                            .size = size};
    if (extent) {
        memcpy(r.extent, extent, sizeof r.extent);
        memcpy(spec.extent, extent, sizeof r.extent);
        spec.extent[2] = 1;
    }
    if (c->status == NNC_OK && size > c->backend->memory_types[0].largest_allocation)
        c->status = c->host->fail(NNC_ERROR_LIMIT,
                                  "it needs %" PRIu64 " bytes in one piece, which the device "
                                  "cannot allocate",
                                  size);
    if (c->status == NNC_OK)
        c->status = c->host->program->add_buffer(c->program, &spec, &r.buffer);
    return r;
}

void emit(compiler *c, const char *label, uint64_t flops, dispatch d) {
    d.backend = c->backend;
    d.flushes = ++c->dispatch_count % FLUSH_PERIOD == 0;
    d.defines = d.defines ? keep(c, d.defines, strlen(d.defines) + 1) : "";
    d.params = keep(c, d.params, d.params_size);
    for (size_t i = 0; i < NNC_COUNT(d.work); i++)
        d.work[i] = d.work[i] ? d.work[i] : 1;

    nnc_use uses[MAX_ARGUMENTS];
    nnc_task_spec task = {.struct_size = sizeof task,
                          .use_count = argument_count(&d),
                          .uses = uses,
                          .node = c->node,
                          .kernel = label,
                          .flops = flops,
                          .data = keep(c, &d, sizeof d)};
    for (uint32_t i = 0; i < task.use_count; i++) {
        const argument *a = &d.arguments[i];
        uses[i] = (nnc_use){a->region.buffer, a->access, a->may_overwrite};
    }
    dispatch_callbacks(&task);
    if (c->status == NNC_OK)
        c->status = c->host->program->add_task(c->program, &task);
}

static nnc_status survey(compiler *c) {
    const nnc_partition *partition = c->partition;
    size_t tensors = 0, slots = 2;
    for (uint32_t i = 0; i < partition->node_count; i++)
        tensors += partition->nodes[i]->input_count + 1;
    while (slots <= tensors + tensors / 4)
        slots *= 2;
    c->forms_mask = slots - 1;
    c->forms = c->host->allocate(c->host, slots, sizeof *c->forms);
    c->absorbed = c->forms ? c->host->allocate(c->host, partition->node_count + 1, 1) : NULL;
    if (!c->absorbed)
        return NNC_ERROR_NO_MEMORY;

    for (uint32_t i = 0; i < partition->node_count; i++) {
        const nnc_node *node = partition->nodes[i];
        for (uint32_t k = 0; k < node->input_count; k++)
            if (node->inputs[k])
                forms_of(c, node->inputs[k])->reader = i + 1;
        forms_of(c, node->outputs[0])->is_inner = true;
    }
    for (uint32_t i = 0; i < partition->output_count; i++)
        forms_of(c, partition->outputs[i])->is_output = true;
    return NNC_OK;
}

static void publish_result(compiler *c) {
    tensor_forms *v = forms_of(c, c->result);
    if (!v->is_output)
        return;
    const view border = border_view(c, c->result);
    if (v->view.region.buffer != border.region.buffer)
        write_tensor(c, c->result, &border);
    if (!v->view.region.memory_type)
        v->view = border;
}

nnc_status compile_partition(void *self, const nnc_partition *partition, nnc_program *program) {
    backend *b = self;
    compiler c = {.backend = b, .host = b->host, .program = program, .partition = partition};
    c.status = survey(&c);
    for (uint32_t i = 0; i < partition->node_count && c.status == NNC_OK; i++) {
        if (c.absorbed[i])
            continue;
        c.node = partition->nodes[i];
        c.result = c.node->outputs[0];
        c.half = wants_half(&c, c.node);
        compile_node(&c);
        publish_result(&c);
        if (c.status != NNC_OK)
            c.host->explain(c.status, "node '%s'", c.node->name);
    }
    c.host->release(c.host, c.absorbed);
    c.host->release(c.host, c.forms);
    return c.status;
}
