/* Compiling: gives each backend its partitions, and collects the buffers and tasks. */
#include "finalize/schedule/program.h"

#include "finalize/schedule/schedule.h"
#include "graph/files.h"
#include "support/error.h"
#include "support/sized.h"

#include <inttypes.h>

enum { COPY_CHUNK = 1 << 20, SMALL_CONSTANT = 64 << 10 };

/* The buffers of one tensor: that which its producer writes, and copies for other spaces. */
typedef struct tensor_copy {
    nnc_buffer buffer;
    uint32_t space;
    struct tensor_copy *next;
} tensor_copy;

struct nnc_program {
    schedule *schedule;
    const flow *flow;
    const target *target;
    uint32_t space;       /* of the target's tensors */
    tensor_copy **copies; /* by tensor index; a variable's first is its home */
};

static nnc_status find_space(schedule *s, const target *owner, uint32_t type, uint32_t *index) {
    const nnc_device *device = owner ? owner->info.device : NULL;
    if (type > (device ? device->memory_type_count : 0))
        return error_set(NNC_ERROR_PLUGIN, "there is no memory type %" PRIu32, type);
    const space wanted = {type ? owner : NULL, type};
    for (*index = 0; *index < s->spaces.count; ++*index)
        if (spaces_alike(&s->spaces.items[*index], &wanted))
            return NNC_OK;
    return LIST_PUSH(s->pool, &s->spaces, wanted);
}

static nnc_status find_tensor_space(schedule *s, const target *device, uint32_t *index) {
    return find_space(s, device, device ? 1 : NNC_MEMORY_HOST, index);
}

static nnc_status push_buffer(schedule *s, const buffer *b, nnc_buffer *id) {
    if (b->size > INT64_MAX / 2)
        return error_set(NNC_ERROR_LIMIT, "%s: %" PRIu64 " bytes are too many", b->name, b->size);
    *id = (nnc_buffer)s->buffers.count;
    return LIST_PUSH(s->pool, &s->buffers, *b);
}

static bool reuse_is_off(const nnc_node *node) {
    const char *hint = node ? graph_node_hint(node, "reuse") : NULL;
    return hint && strcmp(hint, "off") == 0;
}

/* ---- Tensors ---- */

static nnc_status pack_verbatim(const nnc_host *host, const void *data, void *destination) {
    (void)host;
    const nnc_tensor *tensor = data;
    const void *elements = NULL;
    NNC_TRY(graph_read_constant(tensor, &elements));
    const size_t size = nnc_tensor_bytes(tensor);
    for (size_t at = 0; at < size; at += COPY_CHUNK) {
        const size_t chunk = size - at < COPY_CHUNK ? size - at : COPY_CHUNK;
        memcpy((char *)destination + at, (const char *)elements + at, chunk);
        graph_finish_constant(tensor, at, chunk);
    }
    return NNC_OK;
}

/* NULL for a constant that has to be computed. */
static const void *stored_bytes(const nnc_tensor *tensor) {
    const tensor_state *state = tensor_state_of(tensor);
    while (!state->data && state->same_bytes)
        state = state->same_bytes;
    return state->data;
}

/* Reading a few bytes of a mapped file makes its neighbouring pages resident too. */
static bool is_better_copied(const nnc_program *program, const nnc_tensor *tensor,
                             const void *data) {
    uint64_t place = 0;
    return nnc_tensor_bytes(tensor) < SMALL_CONSTANT &&
           files_locate(program->schedule->graph->family->files, data, &place);
}

static void describe_constant(const nnc_program *program, const nnc_tensor *tensor, buffer *b) {
    const void *data = stored_bytes(tensor);
    if (!b->space && data && !((uintptr_t)data & (nnc_type_size(tensor->type) - 1)) &&
        !is_better_copied(program, tensor, data)) {
        b->role = BUFFER_CONSTANT;
        b->fixed.base = (void *)data;
        return;
    }
    b->role = BUFFER_WEIGHTS;
    b->packer = b->space ? program->target : NULL;
    b->weights = (nnc_weights_spec){.key = tensor->identity, .pack = pack_verbatim, .data = tensor};
}

static nnc_status add_copy(nnc_program *program, const nnc_tensor *tensor, buffer b,
                           nnc_buffer *id) {
    tensor_copy *copy = POOL_NEW(program->schedule->pool, tensor_copy, 1);
    if (!copy)
        return NNC_ERROR_NO_MEMORY;
    b.name = tensor->name;
    b.size = nnc_tensor_bytes(tensor);
    b.unshared = reuse_is_off(running_producer(tensor));
    if (nnc_tensor_is_constant(tensor))
        describe_constant(program, tensor, &b);
    NNC_TRY(push_buffer(program->schedule, &b, id));
    *copy = (tensor_copy){*id, b.space, NULL};
    tensor_copy **end = &program->copies[tensor->index];
    while (*end)
        end = &(*end)->next;
    *end = copy;
    return NNC_OK;
}

/* A computed tensor lives on a device if its writer, or else any of its readers, is there. */
static nnc_status add_home(nnc_program *program, const nnc_tensor *tensor) {
    const node_span readers = flow_readers(program->flow, tensor);
    const target *device = device_of(tensor->producer);
    buffer home = {.pinned = program->flow->is_output[tensor->index]};
    for (size_t r = 0; !device && r < readers.count; r++)
        device = device_of(readers.nodes[r]);
    nnc_buffer id = 0;
    NNC_TRY(find_tensor_space(program->schedule, device, &home.space));
    return add_copy(program, tensor, home, &id);
}

static nnc_status tensor_buffer(nnc_program *program, const nnc_tensor *tensor, nnc_buffer *id) {
    *id = 0;
    if (!tensor || tensor->index >= program->flow->graph->tensor_limit)
        return error_set(NNC_ERROR_PLUGIN, "tensor_buffer() needs a tensor of the graph");
    if (running_producer(tensor) && !program->copies[tensor->index])
        NNC_TRY(add_home(program, tensor));
    const tensor_copy *first = program->copies[tensor->index];
    const bool variable = !nnc_tensor_is_constant(tensor);
    /* The host reaches every home, by mapping it if need be. */
    for (const tensor_copy *copy = first; copy; copy = copy->next)
        if (copy->space == program->space || (variable && !program->space)) {
            *id = copy->buffer;
            return NNC_OK;
        }
    buffer copy = {.space = program->space};
    if (variable && first) {
        copy.source = first->buffer;
        copy.pinned = buffer_at(program->schedule, first->buffer)->role == BUFFER_INPUT;
    }
    return add_copy(program, tensor, copy, id);
}

static nnc_status table_buffer(nnc_program *program, const nnc_tensor *tensor, nnc_buffer *id) {
    if (program->space || !nnc_tensor_is_constant(tensor) || !stored_bytes(tensor))
        return tensor_buffer(program, tensor, id);
    buffer b = {.name = tensor->name, .role = BUFFER_CONSTANT, .size = nnc_tensor_bytes(tensor)};
    b.fixed.base = (void *)stored_bytes(tensor);
    return push_buffer(program->schedule, &b, id);
}

/* ---- The backends' own buffers, and tasks ---- */

static nnc_pool *program_pool(nnc_program *program) {
    return program->schedule->pool;
}

static nnc_status add_buffer(nnc_program *program, const nnc_buffer_spec *given, nnc_buffer *id) {
    nnc_buffer_spec spec;
    copy_sized(&spec, sizeof spec, given);
    buffer b = {.flags = spec.flags, .size = spec.size};
    memcpy(b.extent, spec.extent, sizeof b.extent);
    b.name = pool_format(program->schedule->pool, "%s", spec.name ? spec.name : "scratch");
    if (!b.name)
        return NNC_ERROR_NO_MEMORY;
    if (program->space && spec.memory_type == NNC_MEMORY_HOST)
        return error_set(NNC_ERROR_PLUGIN, "%s: a device's buffer is not in host memory", b.name);
    NNC_TRY(find_space(program->schedule, program->target, spec.memory_type, &b.space));
    return push_buffer(program->schedule, &b, id);
}

static nnc_status add_weights(nnc_program *program, const nnc_weights_spec *given, nnc_buffer *id) {
    buffer b = {.name = "weights", .role = BUFFER_WEIGHTS, .packer = program->target};
    copy_sized(&b.weights, sizeof b.weights, given);
    b.size = b.weights.size;
    if (!b.weights.pack)
        return error_set(NNC_ERROR_PLUGIN, "weights need a pack()");
    NNC_TRY(find_space(program->schedule, program->target, b.weights.memory_type, &b.space));
    return push_buffer(program->schedule, &b, id);
}

static int32_t try_alias(nnc_program *program, nnc_buffer child_id, nnc_buffer parent_id,
                         uint64_t offset) {
    const schedule *s = program->schedule;
    if (!s->reuse || !child_id || !parent_id || child_id >= s->buffers.count ||
        parent_id >= s->buffers.count)
        return 0;
    buffer *child = buffer_at(s, child_id);
    const buffer *parent = buffer_at(s, parent_id);
    const buffer *root = buffer_at(s, schedule_root(s, parent_id));
    const bool movable = child->role == BUFFER_PLANNED && !child->parent && !child->source &&
                         !child->pinned && !child->unshared && !(child->flags & NNC_BUFFER_ZEROED);
    const bool reachable =
        child->space == program->space && (root->space == program->space || !program->space);
    if (!movable || !reachable || root == child || offset > parent->size ||
        child->size > parent->size - offset)
        return 0;
    child->parent = parent_id;
    child->offset = offset;
    return 1;
}

static nnc_status fill_from_source(schedule *s, nnc_buffer id) {
    const nnc_buffer root = schedule_root(s, id);
    const nnc_buffer source = buffer_at(s, root)->source;
    buffer_at(s, root)->source = 0;
    if (!source)
        return NNC_OK;
    NNC_TRY(fill_from_source(s, source));
    return schedule_add_copy(s, source, root);
}

static nnc_status add_task(nnc_program *program, const nnc_task_spec *given) {
    schedule *s = program->schedule;
    task t = {.target = program->target, .device = program->space ? program->target : NULL};
    copy_sized(&t.spec, sizeof t.spec, given);
    if (!t.spec.run || (t.spec.use_count && !t.spec.uses))
        return error_set(NNC_ERROR_PLUGIN, "a task needs a run() and its uses");
    const nnc_node *node = t.spec.node;
    t.spec.uses = pool_copy(s->pool, t.spec.uses, t.spec.use_count, sizeof *t.spec.uses);
    t.report = (nnc_task_report){
        .name = node ? node->name : "",
        .op = node ? node->op : "",
        .target = program->target->table->target,
        .kernel = pool_format(s->pool, "%s", t.spec.kernel ? t.spec.kernel : ""),
        .flops = t.spec.flops,
    };
    if (!t.spec.uses || !t.report.kernel)
        return NNC_ERROR_NO_MEMORY;
    const bool unshared = reuse_is_off(node);
    for (uint32_t u = 0; u < t.spec.use_count; u++) {
        const nnc_use *use = &t.spec.uses[u];
        if (use->buffer >= s->buffers.count || use->may_overwrite >= s->buffers.count)
            return error_set(NNC_ERROR_PLUGIN, "task %s uses an unknown buffer", t.report.name);
        buffer_at(s, use->buffer)->unshared |= unshared && use->access & NNC_WRITE;
        NNC_TRY(fill_from_source(s, use->buffer));
    }
    return LIST_PUSH(s->pool, &s->tasks, t);
}

const nnc_program_api program_api = {
    .struct_size = sizeof program_api,
    .pool = program_pool,
    .tensor_buffer = tensor_buffer,
    .add_buffer = add_buffer,
    .add_weights = add_weights,
    .try_alias = try_alias,
    .add_task = add_task,
    .table_buffer = table_buffer,
};

/* ---- Whole flows ---- */

/* The host writes a computed output straight into its port, the first time that it is listed. */
static nnc_status add_ports(nnc_program *program) {
    schedule *s = program->schedule;
    port *next = s->ports;
    for (size_t i = 0; i < s->graph->inputs.count; i++, next++)
        NNC_TRY(add_copy(program, s->graph->inputs.items[i], (buffer){.role = BUFFER_INPUT},
                         &next->host));
    for (size_t i = 0; i < s->graph->outputs.count; i++, next++) {
        const graph_output *output = &s->graph->outputs.items[i];
        const nnc_tensor *tensor = output->tensor;
        const buffer b = {
            .name = output->name, .role = BUFFER_OUTPUT, .size = nnc_tensor_bytes(tensor)};
        if (running_producer(tensor) && !device_of(tensor->producer) &&
            !program->copies[tensor->index])
            NNC_TRY(add_copy(program, tensor, b, &next->host));
        else
            NNC_TRY(push_buffer(s, &b, &next->host));
    }
    return NNC_OK;
}

static nnc_status finish_ports(nnc_program *program) {
    schedule *s = program->schedule;
    port *next = s->ports;
    program->space = 0;
    for (size_t i = 0; i < s->graph->inputs.count; i++, next++) {
        const tensor_copy *copy = program->copies[s->graph->inputs.items[i]->index]->next;
        next->device = copy ? copy->buffer : 0;
    }
    for (size_t i = 0; i < s->graph->outputs.count; i++, next++) {
        nnc_buffer home = 0;
        NNC_TRY(tensor_buffer(program, s->graph->outputs.items[i].tensor, &home));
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
    const target *owner = program->target = target_of(f->nodes[start]);
    NNC_TRY(find_tensor_space(s, device_of(f->nodes[start]), &program->space));
    return error_explain(owner->table->compile(owner->backend, &partition, program),
                         "compiling for %s", owner->table->target);
}

nnc_status schedule_compile(const flow *nodes, int32_t thrift, nnc_pool *pool, schedule *result) {
    const nnc_graph *graph = nodes->graph;
    *result = (schedule){
        .pool = pool,
        .graph = graph,
        .thrift = thrift,
        .reuse = settings_number(graph->family->settings, "memory.reuse"),
        .port_count = graph->inputs.count + graph->outputs.count,
    };
    result->ports = POOL_NEW(pool, port, result->port_count);
    nnc_program program = {.schedule = result,
                           .flow = nodes,
                           .copies = POOL_NEW(pool, tensor_copy *, graph->tensor_limit)};
    if (!result->ports || !program.copies)
        return NNC_ERROR_NO_MEMORY;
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
