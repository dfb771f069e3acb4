/* A backend that adds one operator, com.example.PairSum: it adds neighbours along the last axis,
 * which it halves. Every other node falls back to the other backends. */
#include <nncore/backend.h>
#include <nncore/util.h>

static nnc_status infer(const nnc_host *host, const nnc_node *node, nnc_type *types,
                        nnc_shape *shapes) {
    const nnc_tensor *x = nnc_node_input(node, 0);
    if (!x || node->output_count != 1 || x->shape.rank == 0 || x->shape.dims[x->shape.rank - 1] % 2)
        return host->fail(NNC_ERROR_MODEL, "PairSum takes one tensor whose last axis is even");
    types[0] = x->type;
    shapes[0] = x->shape;
    shapes[0].dims[x->shape.rank - 1] /= 2;
    return NNC_OK;
}

/* The host table is all the state that this backend has. */
static nnc_status open_backend(const nnc_host *host, void **backend,
                               const nnc_backend_info **info) {
    static const nnc_backend_info plain_c = {sizeof plain_c, NNC_DEVICE_CPU, "an example in C"};
    *backend = (void *)host;
    *info = &plain_c;
    return NNC_OK;
}

static void close_backend(void *backend) {
    (void)backend;
}

static nnc_status claim(void *backend, const nnc_node *node) {
    const nnc_host *host = backend;
    if (node->inputs[0]->type != NNC_FLOAT32)
        return host->fail(NNC_ERROR_UNSUPPORTED, "it computes only in float32");
    return NNC_OK;
}

static nnc_status run(const nnc_call *call) {
    const nnc_node *node = call->data;
    const float *x = call->buffers[0];
    float *y = call->buffers[1];
    for (int64_t i = 0; i < nnc_shape_count(&node->outputs[0]->shape); i++)
        y[i] = x[2 * i] + x[2 * i + 1];
    return NNC_OK;
}

static nnc_status compile(void *backend, const nnc_partition *partition, nnc_program *program) {
    const nnc_program_api *api = ((const nnc_host *)backend)->program;
    for (uint32_t i = 0; i < partition->node_count; i++) {
        const nnc_node *node = partition->nodes[i];
        nnc_use uses[] = {{.access = NNC_READ}, {.access = NNC_WRITE}};
        NNC_TRY(api->tensor_buffer(program, node->inputs[0], &uses[0].buffer));
        NNC_TRY(api->tensor_buffer(program, node->outputs[0], &uses[1].buffer));
        const nnc_task_spec task = {.struct_size = sizeof task,
                                    .use_count = NNC_COUNT(uses),
                                    .uses = uses,
                                    .node = node,
                                    .kernel = "pair_sum",
                                    .data = (void *)node,
                                    .run = run};
        NNC_TRY(api->add_task(program, &task));
    }
    return NNC_OK;
}

static const nnc_operator pair_sum = {sizeof pair_sum, "com.example", "PairSum", infer};

static const char *const operators[] = {"com.example.PairSum", NULL};

static const nnc_backend target = {
    .struct_size = sizeof target,
    .device_kind = NNC_DEVICE_CPU,
    .priority = -1, /* so that target `cpu` never means this one */
    .target = "example",
    .operators = operators,
    .open = open_backend,
    .close = close_backend,
    .claim = claim,
    .compile = compile,
};

static const nnc_table tables[] = {
    {NNC_TABLE_OPERATOR, &pair_sum}, {NNC_TABLE_BACKEND, &target}, {NULL, NULL}};

NNC_PLUGIN(.name = "backend_example", .version = "1", .tables = tables)
