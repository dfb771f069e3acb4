/* Collects the buffers and tasks that backends declare, and checks them. */
#include "compile/schedule/program.h"

#include "base/error.h"
#include "base/sized.h"
#include "ir/files.h"

#include <inttypes.h>

enum { SMALL_CONSTANT = 64 << 10 };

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

nnc_status program_set_target(nnc_program *program, const target *owner) {
    program->target = owner;
    return find_tensor_space(program->schedule, owner->info.device ? owner : NULL, &program->space);
}

static bool is_on_device(const nnc_program *program) {
    return program->space != HOST_SPACE;
}

static bool reuse_is_off(const nnc_node *node) {
    const char *hint = node ? graph_node_hint(node, "reuse") : NULL;
    return hint && strcmp(hint, "off") == 0;
}

/* ---- Tensors ---- */

static nnc_status pack_verbatim(const nnc_host *host, const void *data, void *destination) {
    (void)host;
    return graph_copy_constant(data, destination);
}

/* NULL for a constant that has to be computed. */
static const void *stored_bytes(const nnc_tensor *tensor) {
    const tensor_state *state = tensor_state_of(tensor);
    while (!state->data && state->same_bytes)
        state = state->same_bytes;
    return state->data;
}

/* Whether runs may read a constant where it is stored. A file could change under them, and reading
 * a few bytes of one makes the neighbouring pages resident too. */
static bool can_stay(const nnc_program *program, const nnc_tensor *tensor) {
    const model_state *model = program->schedule->graph->model;
    const void *data = stored_bytes(tensor);
    if (!files_hold(model->files, data))
        return data != NULL;
    return nnc_tensor_bytes(tensor) >= SMALL_CONSTANT &&
           settings_number(model->settings, "memory.map_files");
}

static void describe_constant(const nnc_program *program, const nnc_tensor *tensor, buffer *b) {
    const void *data = stored_bytes(tensor);
    const bool aligned = ((uintptr_t)data & (nnc_type_size(tensor->type) - 1)) == 0;
    if (b->space == HOST_SPACE && aligned && can_stay(program, tensor)) {
        b->role = BUFFER_CONSTANT;
        b->fixed.base = (void *)data;
        return;
    }
    b->role = BUFFER_WEIGHTS;
    b->packer = b->space ? program->target : NULL;
    b->weights = (nnc_weights_spec){.key = tensor->identity, .pack = pack_verbatim, .data = tensor};
}

nnc_status program_add_tensor_copy(nnc_program *program, const nnc_tensor *tensor, buffer b,
                                   nnc_buffer *id) {
    tensor_copy *copy = POOL_NEW(program->schedule->pool, tensor_copy, 1);
    if (!copy)
        return NNC_ERROR_NO_MEMORY;
    b.name = tensor->name;
    b.size = nnc_tensor_bytes(tensor);
    b.unshared = reuse_is_off(running_producer(tensor));
    if (nnc_tensor_is_constant(tensor))
        describe_constant(program, tensor, &b);
    NNC_TRY(schedule_add_buffer(program->schedule, &b, id));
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
    return program_add_tensor_copy(program, tensor, home, &id);
}

nnc_status program_tensor_buffer(nnc_program *program, const nnc_tensor *tensor, nnc_buffer *id) {
    *id = 0;
    if (!tensor || tensor->index >= program->flow->graph->tensor_limit)
        return error_set(NNC_ERROR_PLUGIN, "tensor_buffer() needs a tensor of the graph");
    if (running_producer(tensor) && !program->copies[tensor->index])
        NNC_TRY(add_home(program, tensor));
    const tensor_copy *first = program->copies[tensor->index];
    const bool variable = !nnc_tensor_is_constant(tensor);
    /* The host reaches every home, by mapping it if need be. */
    for (const tensor_copy *copy = first; copy; copy = copy->next)
        if (copy->space == program->space || (variable && !is_on_device(program))) {
            *id = copy->buffer;
            return NNC_OK;
        }
    buffer copy = {.space = program->space};
    if (variable && first) {
        copy.source = first->buffer;
        copy.pinned = buffer_at(program->schedule, first->buffer)->role == BUFFER_INPUT;
    }
    return program_add_tensor_copy(program, tensor, copy, id);
}

static nnc_status table_buffer(nnc_program *program, const nnc_tensor *tensor, nnc_buffer *id) {
    if (is_on_device(program) || !nnc_tensor_is_constant(tensor) || !can_stay(program, tensor))
        return program_tensor_buffer(program, tensor, id);
    buffer b = {.name = tensor->name, .role = BUFFER_CONSTANT, .size = nnc_tensor_bytes(tensor)};
    b.fixed.base = (void *)stored_bytes(tensor);
    return schedule_add_buffer(program->schedule, &b, id);
}

/* ---- The backends' own buffers, and tasks ---- */

static nnc_pool *program_pool(nnc_program *program) {
    return program->schedule->pool;
}

static nnc_status add_buffer(nnc_program *program, const nnc_buffer_spec *given, nnc_buffer *id) {
    nnc_buffer_spec spec;
    if (!copy_sized(&spec, sizeof spec, given))
        return error_set(NNC_ERROR_PLUGIN, "a buffer needs a spec, with its struct_size set");
    buffer b = {.flags = spec.flags, .size = spec.size};
    memcpy(b.extent, spec.extent, sizeof b.extent);
    b.name = pool_text(program->schedule->pool, spec.name ? spec.name : "scratch");
    if (!b.name)
        return NNC_ERROR_NO_MEMORY;
    if (is_on_device(program) && spec.memory_type == NNC_MEMORY_HOST)
        return error_set(NNC_ERROR_PLUGIN, "%s: a device's buffer is not in host memory", b.name);
    NNC_TRY(find_space(program->schedule, program->target, spec.memory_type, &b.space));
    if (b.flags & NNC_BUFFER_ZEROED &&
        !space_is_of_bytes(&program->schedule->spaces.items[b.space]))
        return error_set(NNC_ERROR_PLUGIN, "%s: an image cannot be zeroed", b.name);
    return schedule_add_buffer(program->schedule, &b, id);
}

static nnc_status add_weights(nnc_program *program, const nnc_weights_spec *given, nnc_buffer *id) {
    buffer b = {.name = "weights", .role = BUFFER_WEIGHTS, .packer = program->target};
    copy_sized(&b.weights, sizeof b.weights, given);
    b.size = b.weights.size;
    if (!b.weights.pack)
        return error_set(NNC_ERROR_PLUGIN, "weights need a pack()");
    NNC_TRY(find_space(program->schedule, program->target, b.weights.memory_type, &b.space));
    if (!space_is_of_bytes(&program->schedule->spaces.items[b.space]))
        return error_set(NNC_ERROR_PLUGIN, "weights cannot be in an image");
    return schedule_add_buffer(program->schedule, &b, id);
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
        child->space == program->space && (root->space == program->space || !is_on_device(program));
    if (!movable || !reachable || root == child || offset > parent->size ||
        child->size > parent->size - offset)
        return 0;
    child->parent = parent_id;
    child->offset = offset;
    return 1;
}

/* A device's copy of a tensor is filled just before the first task that uses it. */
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
    task t = {.target = program->target, .device = is_on_device(program) ? program->target : NULL};
    copy_sized(&t.spec, sizeof t.spec, given);
    if (!t.spec.run || (t.spec.use_count && !t.spec.uses))
        return error_set(NNC_ERROR_PLUGIN, "a task needs a run() and its uses");
    const nnc_node *node = t.spec.node;
    t.spec.uses = pool_copy(s->pool, t.spec.uses, t.spec.use_count, sizeof *t.spec.uses);
    t.report = (nnc_task_report){
        .name = node ? node->name : "",
        .op = node ? node->op : "",
        .target = program->target->table->target,
        .kernel = pool_text(s->pool, t.spec.kernel ? t.spec.kernel : ""),
        .flops = t.spec.flops,
        .work = t.spec.flops,
    };
    if (!t.spec.uses || !t.report.kernel)
        return NNC_ERROR_NO_MEMORY;
    const bool unshared = reuse_is_off(node);
    for (uint32_t u = 0; u < t.spec.use_count; u++) {
        const nnc_use *use = &t.spec.uses[u];
        if (use->buffer >= s->buffers.count || use->may_overwrite >= s->buffers.count)
            return error_set(NNC_ERROR_PLUGIN, "task %s uses an unknown buffer", t.report.name);
        if (unshared && use->access & NNC_WRITE)
            buffer_at(s, use->buffer)->unshared = true;
        if (use->buffer && !(buffer_at(s, use->buffer)->flags & NNC_BUFFER_WORKSPACE))
            t.report.work += buffer_at(s, use->buffer)->size / sizeof(float);
        NNC_TRY(fill_from_source(s, use->buffer));
    }
    return LIST_PUSH(s->pool, &s->tasks, t);
}

const nnc_program_api program_api = {
    .struct_size = sizeof program_api,
    .pool = program_pool,
    .tensor_buffer = program_tensor_buffer,
    .add_buffer = add_buffer,
    .add_weights = add_weights,
    .try_alias = try_alias,
    .add_task = add_task,
    .table_buffer = table_buffer,
};
