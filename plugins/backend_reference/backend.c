/* The reference backend: a task for each node, and a buffer for each tensor. */
#include "kernel.h"

#include <stdatomic.h>

static const kernel *const families[] = {
    elementwise_kernels, layout_kernels,    indexing_kernels,         product_kernels,
    pool_kernels,        reduction_kernels, sampling_kernels,         generator_kernels,
    encoding_kernels,    search_kernels,    recurrent_kernels,        fourier_kernels,
    determinant_kernels, attention_kernels, linear_attention_kernels, block_kernels,
};

enum { MAX_OPERATORS = 255 };

static const char *operators[MAX_OPERATORS + 1];

__attribute__((constructor)) static void list_operators(void) {
    size_t count = 0;
    for (size_t family = 0; family < NNC_COUNT(families); family++)
        for (const kernel *k = families[family]; k->op && count < MAX_OPERATORS; k++)
            operators[count++] = k->op;
}

const kernel *find_kernel(const char *op) {
    for (size_t family = 0; family < NNC_COUNT(families); family++)
        for (const kernel *k = families[family]; k->op; k++)
            if (k->op[0] == op[0] && strcmp(k->op, op) == 0)
                return k;
    return NULL;
}

static bool has_quantized_tensor(const nnc_node *node) {
    for (uint32_t i = 0; i < node->input_count; i++)
        if (nnc_tensor_is_quantized(node->inputs[i]))
            return true;
    return nnc_tensor_is_quantized(node->outputs[0]);
}

static const kernel *kernel_for(const nnc_node *node) {
    return has_quantized_tensor(node) ? find_quantized_kernel(node->op) : find_kernel(node->op);
}

static bool gives_nothing(const nnc_node *node) {
    for (uint32_t i = 0; i < node->output_count; i++)
        if (nnc_shape_count(&node->outputs[i]->shape) > 0)
            return false;
    return true;
}

static size_t scratch_size(const kernel *k, const nnc_node *node) {
    return k->scratch_size && !gives_nothing(node) ? k->scratch_size(node) : 0;
}

/* It uses the node's inputs, then its outputs, then scratch memory. */
typedef struct task {
    const kernel *kernel;
    const nnc_node *node;
    atomic_uint_fast64_t runs;
} task;

static nnc_status run_task(const nnc_call *call) {
    task *t = (task *)call->data;
    void *const *outputs = call->buffers + t->node->input_count;
    if (gives_nothing(t->node))
        return NNC_OK;
    return t->kernel->run(&(kernel_call){.host = call->host,
                                         .node = t->node,
                                         .inputs = (const void *const *)call->buffers,
                                         .outputs = outputs,
                                         .scratch = outputs[t->node->output_count],
                                         .serial = atomic_fetch_add(&t->runs, 1)});
}

/* Of the operators whose arithmetic far exceeds their elements; else zero. */
static uint64_t flops_of(const nnc_node *node) {
    if (node->input_count < 2 || !node->inputs[0] || !node->inputs[1] || !node->outputs[0])
        return 0;
    const uint64_t results = (uint64_t)nnc_shape_count(&node->outputs[0]->shape);
    const nnc_shape *a = &node->inputs[0]->shape, *b = &node->inputs[1]->shape;
    const uint64_t taps = (uint64_t)nnc_shape_span(b, 1, b->rank);
    if (nnc_node_is(node, "Conv") || nnc_node_is(node, "ConvInteger") ||
        nnc_node_is(node, "DeformConv"))
        return 2 * results * taps;
    if (nnc_node_is(node, "ConvTranspose"))
        return 2 * (uint64_t)nnc_shape_count(a) * taps;
    if (nnc_node_is(node, "MatMul") || nnc_node_is(node, "MatMulInteger"))
        return 2 * results * (uint64_t)a->dims[a->rank - 1];
    return 0;
}

static nnc_status add_task(const nnc_host *host, nnc_program *program, const nnc_node *node) {
    const nnc_program_api *api = host->program;
    const uint32_t tensor_count = node->input_count + node->output_count;
    task *t = host->pool_allocate(api->pool(program), 1, sizeof *t);
    nnc_use *uses = host->pool_allocate(api->pool(program), tensor_count + 1, sizeof *uses);
    if (!t || !uses)
        return NNC_ERROR_NO_MEMORY;
    t->kernel = kernel_for(node);
    t->node = node;
    for (uint32_t i = 0; i < tensor_count; i++) {
        const bool reads = i < node->input_count;
        const nnc_tensor *tensor = reads ? node->inputs[i] : node->outputs[i - node->input_count];
        uses[i].access = reads ? NNC_READ : NNC_WRITE;
        if (tensor)
            NNC_TRY(api->tensor_buffer(program, tensor, &uses[i].buffer));
    }
    const nnc_buffer_spec scratch = {.struct_size = sizeof scratch,
                                     .flags = NNC_BUFFER_WORKSPACE,
                                     .name = node->name,
                                     .size = scratch_size(t->kernel, node)};
    uses[tensor_count].access = NNC_WRITE;
    if (scratch.size > 0)
        NNC_TRY(api->add_buffer(program, &scratch, &uses[tensor_count].buffer));
    return api->add_task(program, &(nnc_task_spec){.struct_size = sizeof(nnc_task_spec),
                                                   .use_count = tensor_count + 1,
                                                   .uses = uses,
                                                   .node = node,
                                                   .kernel = "reference",
                                                   .flops = flops_of(node),
                                                   .data = t,
                                                   .run = run_task});
}

/* The backend has no state but its host. */
static nnc_status open_backend(const nnc_host *host, void **backend,
                               const nnc_backend_info **info) {
    static const nnc_backend_info plain = {
        .struct_size = sizeof plain, .device_kind = NNC_DEVICE_CPU, .description = "portable C"};
    *backend = (void *)host;
    *info = &plain;
    return NNC_OK;
}

static void close_backend(void *backend) {
    (void)backend;
}

static nnc_status claim(void *backend, const nnc_node *node) {
    const nnc_host *host = backend;
    return kernel_for(node) ? NNC_OK
                            : host->fail(NNC_ERROR_UNSUPPORTED, "no kernel for these tensors");
}

static nnc_status compile(void *backend, const nnc_partition *partition, nnc_program *program) {
    for (uint32_t i = 0; i < partition->node_count; i++)
        NNC_TRY(add_task(backend, program, partition->nodes[i]));
    return NNC_OK;
}

static nnc_status evaluate(void *backend, const nnc_node *node, const void *const *inputs,
                           void *const *outputs) {
    const nnc_host *host = backend;
    const kernel *k = kernel_for(node);
    NNC_TRY(claim(backend, node));
    const size_t size = scratch_size(k, node);
    void *scratch = size > 0 ? host->allocate(host, size, 1) : NULL;
    if (size > 0 && !scratch)
        return NNC_ERROR_NO_MEMORY;
    const nnc_status status =
        gives_nothing(node) ? NNC_OK : k->run(&(kernel_call){host, node, inputs, outputs, scratch});
    if (scratch)
        host->release(host, scratch);
    /* What a cancelled kernel has left must not be kept as a constant. */
    return is_cancelled(host) ? host->fail(NNC_ERROR_CANCELLED, "the run was cancelled") : status;
}

static const nnc_backend table = {
    .struct_size = sizeof table,
    .device_kind = NNC_DEVICE_CPU,
    .target = "reference",
    .operators = operators,
    .open = open_backend,
    .close = close_backend,
    .claim = claim,
    .compile = compile,
    .evaluate = evaluate,
};

static const nnc_table tables[] = {{NNC_TABLE_BACKEND, &table}, {NULL}};

NNC_PLUGIN(.name = "reference", .version = NNCORE_VERSION, .tables = tables)
