/* The mock targets: their tasks, their compiler and the plugin's entry. */
#include "mock.h"

#include <math.h>

mock_state mock;

nnc_status mock_call(const mock_backend *self) {
    return ++mock.calls == mock.fail_at
               ? self->host->fail(NNC_ERROR_DEVICE, "the mock fails on purpose")
               : NNC_OK;
}

/* ---- Tasks ---- */

static float add(float a, float b, float old) {
    (void)old;
    return a + b;
}

static float multiply(float a, float b, float old) {
    (void)old;
    return a * b;
}

static float accumulate(float a, float b, float old) {
    return old + (a - b);
}

static float copy(float a, float b, float old) {
    (void)b;
    (void)old;
    return a;
}

static float negate(float a, float b, float old) {
    (void)old;
    return b - a;
}

static float magnitude(float a, float b, float old) {
    (void)old;
    return fabsf(a + b);
}

static float rectify(float a, float b, float old) {
    (void)old;
    return a < b ? b : a;
}

void mock_compute(const mock_kernel *kernel, void *const *buffers) {
    const float *a = (const float *)buffers[0] + kernel->a_start;
    const float *b = buffers[1];
    float *result = (float *)buffers[2] + kernel->result_start;
    if (buffers[3])
        memset(buffers[3], 0xff, kernel->scratch_size);
    for (size_t i = 0; i < kernel->count; i++)
        result[i] = kernel->apply(a[i], b ? b[i] : 0, result[i]);
}

static nnc_status prepare(const nnc_host *host, void *data) {
    const mock_kernel *kernel = data;
    if (kernel->unpreparable)
        return host->fail(NNC_ERROR_UNSUPPORTED, "its kernel is faulty");
    NNC_TRY(mock_call(kernel->owner));
    mock.live++;
    return NNC_OK;
}

static void discard(const nnc_host *host, void *data) {
    (void)host;
    (void)data;
    mock.live--;
}

/* The state is the result's address, so a run sees whether it has moved. */
static nnc_status bind(const nnc_call *call, void **state) {
    NNC_TRY(prepare(call->host, (void *)call->data));
    mock.binds++;
    *state = call->buffers[2];
    return NNC_OK;
}

static void unbind(const nnc_call *call) {
    mock.broken += call->state != call->buffers[2];
    mock.live--;
}

static nnc_status run(const nnc_call *call) {
    const mock_kernel *kernel = call->data;
    mock.broken += call->state != call->buffers[2];
    if (kernel->owner->hardware)
        return mock_enqueue(call);
    mock_compute(kernel, call->buffers);
    return mock_call(kernel->owner);
}

static nnc_status pack(const nnc_host *host, const void *data, void *destination) {
    const void *elements = NULL;
    NNC_TRY(host->read_constant(data, &elements));
    memcpy(destination, elements, nnc_tensor_bytes(data));
    mock.broken += (uintptr_t)destination % NNC_HOST_ALIGNMENT != 0;
    mock.packs++;
    return NNC_OK;
}

/* ---- Compiling ---- */

typedef struct job {
    mock_backend *self;
    const nnc_program_api *api;
    nnc_program *program;
    int32_t thrift;
    const nnc_node *node;
    size_t count; /* of the result's elements */
    nnc_buffer a;
    nnc_buffer b;
    nnc_buffer result;
} job;

static nnc_status emit(const job *j, mock_kernel kernel, nnc_buffer a, nnc_buffer b,
                       nnc_buffer result) {
    nnc_buffer scratch = 0;
    const nnc_buffer_spec workspace = {sizeof workspace, NNC_BUFFER_WORKSPACE, "scratch",
                                       j->self->hardware != NULL, kernel.scratch_size};
    NNC_TRY(kernel.scratch_size ? j->api->add_buffer(j->program, &workspace, &scratch) : NNC_OK);
    mock_kernel *data = j->self->host->pool_allocate(j->api->pool(j->program), 1, sizeof *data);
    if (!data)
        return NNC_ERROR_NO_MEMORY;
    *data = kernel;
    data->owner = j->self;
    data->unpreparable = j->self->hardware && strstr(j->node->name, "faulty") == j->node->name;
    const bool in_place = !nnc_node_is(j->node, "Concat");
    const nnc_use uses[MOCK_USES] = {
        {a, NNC_READ},
        {b, NNC_READ},
        {result, kernel.apply == accumulate ? NNC_READ | NNC_WRITE : NNC_WRITE, in_place ? a : 0},
        {scratch, NNC_READ | NNC_WRITE}};
    const nnc_task_spec task = {sizeof task, MOCK_USES, uses,    j->node, "mock", kernel.count,
                                data,        prepare,   discard, bind,    unbind, run};
    return j->api->add_task(j->program, &task);
}

/* Computes into a buffer of the backend's own, and copies from there. */
static nnc_status emit_through(const job *j, mock_kernel kernel, nnc_buffer_spec spec) {
    nnc_buffer between = 0;
    spec.struct_size = sizeof spec;
    spec.size = j->count * sizeof(float);
    NNC_TRY(j->api->add_buffer(j->program, &spec, &between));
    NNC_TRY(emit(j, kernel, j->a, j->b, between));
    /* Nodes named with a "d" leave the result where it is, so that the host may map it there. */
    if (strchr(j->node->name, 'd') && j->api->try_alias(j->program, j->result, between, 0))
        return NNC_OK;
    return emit(j, (mock_kernel){.apply = copy, .count = j->count}, between, 0, j->result);
}

static nnc_status compile_concat(const job *j) {
    mock_kernel kernel = {.apply = copy};
    for (uint32_t i = 0; i < j->node->input_count; i++, kernel.result_start += kernel.count) {
        nnc_buffer part = 0;
        NNC_TRY(j->api->tensor_buffer(j->program, j->node->inputs[i], &part));
        kernel.count = (size_t)nnc_shape_count(&j->node->inputs[i]->shape);
        if (!j->api->try_alias(j->program, part, j->result, kernel.result_start * sizeof(float)))
            NNC_TRY(emit(j, kernel, part, 0, j->result));
    }
    return NNC_OK;
}

static nnc_status compile_node(job *j) {
    const nnc_node *node = j->node;
    const uint32_t memory_type = j->self->hardware != NULL;
    const nnc_tensor *b = nnc_node_input(node, 1);
    mock_kernel kernel = {.count = j->count};
    NNC_TRY(j->api->tensor_buffer(j->program, node->inputs[0], &j->a));
    NNC_TRY(j->api->tensor_buffer(j->program, node->outputs[0], &j->result));
    if (nnc_node_is(node, "Mul") && nnc_tensor_is_constant(b)) {
        /* Weights of different sizes are different, whatever their keys. */
        const uint64_t key = strcmp(node->name, "collides") == 0 ? 1 : b->identity;
        const nnc_weights_spec spec = {sizeof spec, memory_type, nnc_tensor_bytes(b), key, pack, b};
        NNC_TRY(j->api->add_weights(j->program, &spec, &j->b));
    } else if (b) {
        NNC_TRY(j->api->tensor_buffer(j->program, b, &j->b));
    }
    if (nnc_node_is(node, "Concat"))
        return compile_concat(j);
    if (nnc_node_is(node, "Sub")) {
        kernel.apply = accumulate;
        return emit_through(
            j, kernel, (nnc_buffer_spec){.flags = NNC_BUFFER_ZEROED, .memory_type = memory_type});
    }
    if (nnc_node_is(node, "Abs")) {
        kernel.apply = magnitude;
        return emit_through(
            j, kernel,
            (nnc_buffer_spec){.memory_type = 2 * memory_type, .extent = {4, j->count / 4 + 1}});
    }
    if (nnc_node_is(node, "Slice")) {
        kernel.a_start = (size_t)nnc_attr_int(node, "starts", 0);
        /* Nodes named with a "d" copy instead, so that an output overwrites a larger input. */
        if (!strchr(node->name, 'd') &&
            j->api->try_alias(j->program, j->result, j->a, kernel.a_start * sizeof(float)))
            return NNC_OK;
    }
    kernel.apply = nnc_node_is(node, "Add")    ? add
                   : nnc_node_is(node, "Mul")  ? multiply
                   : nnc_node_is(node, "Neg")  ? negate
                   : nnc_node_is(node, "Relu") ? rectify
                                               : copy;
    kernel.scratch_size = kernel.apply == rectify ? MOCK_SCRATCH >> j->thrift : 0;
    return emit(j, kernel, j->a, j->b, j->result);
}

static nnc_status compile(void *backend, const nnc_partition *partition, nnc_program *program) {
    mock_backend *self = backend;
    NNC_TRY(mock_call(self));
    for (uint32_t n = 0; n < partition->node_count; n++) {
        const nnc_node *node = partition->nodes[n];
        job j = {self,    self->host->program,
                 program, partition->thrift,
                 node,    (size_t)nnc_shape_count(&node->outputs[0]->shape)};
        /* Breaks the contract on request. */
        NNC_TRY(mock_misbehave(j.api, program, node->name));
        if (strcmp(node->name, "forgotten") != 0)
            NNC_TRY(compile_node(&j));
    }
    return NNC_OK;
}

static nnc_status claim(void *backend, const nnc_node *node) {
    const nnc_host *host = ((mock_backend *)backend)->host;
    for (uint32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i]->type != NNC_FLOAT32 || node->inputs[i]->shape.rank != 1 ||
            !(nnc_node_is(node, "Concat") ||
              nnc_shape_equal(&node->inputs[i]->shape, &node->inputs[0]->shape)))
            return host->fail(NNC_ERROR_UNSUPPORTED, "only equal vectors of floats");
    return NNC_OK;
}

/* ---- The plugin ---- */

static void close_backend(void *backend) {
    mock_backend *self = backend;
    mock_close_hardware(self);
    self->host->release(self->host, self);
}

static nnc_status open_hosted(const nnc_host *host, void **backend, const nnc_backend_info **info) {
    mock_backend *self = *backend = host->allocate(host, 1, sizeof *self);
    if (!self)
        return NNC_ERROR_NO_MEMORY;
    *self = (mock_backend){host, {sizeof self->info, NNC_DEVICE_OTHER, "a mock"}};
    *info = &self->info;
    return NNC_OK;
}

static nnc_status open_device(const nnc_host *host, void **backend, const nnc_backend_info **info,
                              bool shares_host_memory) {
    NNC_TRY(open_hosted(host, backend, info));
    const nnc_status status = mock_open_hardware(*backend, shares_host_memory);
    if (status != NNC_OK)
        close_backend(*backend);
    return status;
}

static nnc_status open_shared(const nnc_host *host, void **backend, const nnc_backend_info **info) {
    return open_device(host, backend, info, true);
}

static nnc_status open_distant(const nnc_host *host, void **backend,
                               const nnc_backend_info **info) {
    return open_device(host, backend, info, false);
}

static nnc_status open_absent(const nnc_host *host, void **backend, const nnc_backend_info **info) {
    (void)backend;
    (void)info;
    return host->fail(NNC_ERROR_UNSUPPORTED, "it is unplugged");
}

static const char *const operators[] = {"Add",  "Sub",    "Mul",   "Neg", "Abs",
                                        "Relu", "Concat", "Slice", NULL};

#define BACKEND(kind, name, open)                                                                  \
    {                                                                                              \
        NNC_TABLE_BACKEND, &(const nnc_backend) {                                                  \
            sizeof(nnc_backend), kind, 1, name, operators, open, close_backend, claim, compile     \
        }                                                                                          \
    }

/* `shared` is meant for a GPU, and turns out not to be one. */
static const nnc_table tables[] = {
    BACKEND(NNC_DEVICE_OTHER, "hosted", open_hosted),
    BACKEND(NNC_DEVICE_GPU, "shared", open_shared),
    BACKEND(NNC_DEVICE_OTHER, "distant", open_distant),
    BACKEND(NNC_DEVICE_OTHER, "absent", open_absent),
    {NNC_TABLE_FORMAT, &mock_format},
    {0},
};

NNC_PLUGIN(.name = "mock", .version = "1", .tables = tables)
