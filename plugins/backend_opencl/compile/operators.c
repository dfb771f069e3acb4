/* The table of operators, and what every node must meet to be claimed. */
#include "compile/operators.h"

/* Kernels index with 32-bit numbers, and padding may make a tensor four times as large. */
enum { MOST_ELEMENTS = 1 << 28 };

static const char *refuse_integers(const nnc_node *node) {
    return node->outputs[0]->type == NNC_FLOAT32 ? NULL : "it computes this on float32 alone";
}

#define OTHERS(X)                                                                                  \
    X(Attention, compile_attention, refuse_attention)                                              \
    X(AveragePool, compile_pool, refuse_window)                                                    \
    X(Concat, compile_concat, NULL)                                                                \
    X(Conv, compile_conv, refuse_conv)                                                             \
    X(ConvTranspose, compile_conv_transpose, refuse_conv)                                          \
    X(Expand, compile_expand, NULL)                                                                \
    X(Gather, compile_gather, NULL)                                                                \
    X(GridSample, compile_grid_sample, refuse_sampling)                                            \
    X(LayerNormalization, compile_layer_normalization, refuse_integers)                            \
    X(LogSoftmax, compile_softmax, refuse_integers)                                                \
    X(MatMul, compile_matmul, refuse_integers)                                                     \
    X(MaxPool, compile_pool, refuse_window)                                                        \
    X(Pad, compile_pad, NULL)                                                                      \
    X(ReduceMax, compile_reduce, refuse_integers)                                                  \
    X(ReduceMean, compile_reduce, refuse_integers)                                                 \
    X(ReduceMin, compile_reduce, refuse_integers)                                                  \
    X(ReduceProd, compile_reduce, refuse_integers)                                                 \
    X(ReduceSum, compile_reduce, refuse_integers)                                                  \
    X(Reshape, compile_reshape, NULL)                                                              \
    X(Resize, compile_resize, refuse_resize)                                                       \
    X(RoiAlign, compile_roi_align, refuse_sampling)                                                \
    X(Slice, compile_slice, NULL)                                                                  \
    X(Softmax, compile_softmax, refuse_integers)                                                   \
    X(TensorScatter, compile_cache_append, refuse_integers)                                        \
    X(Transpose, compile_transpose, NULL)

#define NAME(name, ...) #name,
#define ELEMENTWISE_ROW(...) {compile_elementwise, refuse_elementwise},
#define OTHER_ROW(name, compile, refuse) {compile, refuse},

const char *const operator_names[] = {ACTIVATIONS(NAME) FORMULAS(NAME) OTHERS(NAME) NULL};

static const struct operator_row {
    void (*compile)(compiler *c);
    const char *(*refuse)(const nnc_node *node);
} rows[] = {ACTIVATIONS(ELEMENTWISE_ROW) FORMULAS(ELEMENTWISE_ROW) OTHERS(OTHER_ROW)};

static const struct operator_row *row_of(const nnc_node *node) {
    size_t i = 0;
    while (strcmp(operator_names[i], node->op) != 0)
        i++;
    return &rows[i];
}

static bool has_kernel_type(nnc_type type) {
    return type == NNC_FLOAT32 || type == NNC_FLOAT16 || type == NNC_INT64 || type == NNC_INT32 ||
           type == NNC_INT8 || type == NNC_UINT8 || type == NNC_BOOL;
}

/* Quantized weights become floats, and a tensor of few channels is padded to NC4HW4. */
static uint64_t largest_form(const nnc_tensor *tensor) {
    if (nnc_tensor_is_quantized(tensor))
        return (uint64_t)nnc_shape_count(&tensor->shape) * sizeof(float);
    if (can_be_nc4hw4(tensor) && !nnc_tensor_is_constant(tensor))
        return vec4_count(nchw_shape_of(&tensor->shape)) * vec4_bytes(false);
    return nnc_tensor_bytes(tensor);
}

static nnc_status claim_tensor(const backend *b, const nnc_tensor *tensor) {
    const int64_t count = nnc_shape_count(&tensor->shape);
    const char *reason = NULL;
    if (nnc_tensor_is_quantized(tensor) && !nnc_tensor_is_constant(tensor))
        reason = "is quantized, and only weights may be";
    else if (count == 0)
        reason = "is empty";
    else if (count > MOST_ELEMENTS || largest_form(tensor) > b->memory_types[0].largest_allocation)
        reason = "is too large for the device";
    else if (!has_kernel_type(tensor->type))
        return b->host->fail(NNC_ERROR_UNSUPPORTED, "it has no kernels for %s",
                             nnc_type_name(tensor->type));
    return reason ? b->host->fail(NNC_ERROR_UNSUPPORTED, "tensor '%s' %s", tensor->name, reason)
                  : NNC_OK;
}

nnc_status claim_node(void *self, const nnc_node *node) {
    const backend *b = self;
    if (node->output_count != 1)
        return b->host->fail(NNC_ERROR_UNSUPPORTED, "it computes only the first output");
    NNC_TRY(claim_tensor(b, node->outputs[0]));
    for (uint32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            NNC_TRY(claim_tensor(b, node->inputs[i]));
    const struct operator_row *row = row_of(node);
    const char *reason = row->refuse ? row->refuse(node) : NULL;
    return reason ? b->host->fail(NNC_ERROR_UNSUPPORTED, "%s", reason) : NNC_OK;
}

void compile_node(compiler *c) {
    row_of(c->node)->compile(c);
}
