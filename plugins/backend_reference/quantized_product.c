/* Convolutions and matrix products of 8-bit factors. The ordinary kernels find the sums, from
 * copies in float64, which holds them exactly. */
#include "quantized.h"

enum { FACTOR, WEIGHTS, BIAS, ZERO_POINT, SCALE };

size_t product_scratch(const nnc_node *node) {
    const int64_t count = nnc_shape_count(&node->inputs[FACTOR]->shape) +
                          nnc_shape_count(&node->inputs[WEIGHTS]->shape) +
                          nnc_shape_count(&node->outputs[0]->shape);
    return (size_t)count * sizeof(double);
}

/* The entry of a run-time parameter, which is for all of a tensor or for each image or row. */
static double parameter(const kernel_call *call, uint32_t index, view of, int64_t at) {
    const view entries = input(call, index);
    return get_real(entries, at / (count_of(of) / count_of(entries)));
}

static void centre(const kernel_call *call, uint32_t index, double *values) {
    const nnc_tensor *tensor = call->node->inputs[index];
    const uint8_t *bytes = call->inputs[index];
    const view x = input(call, index);
    for (int64_t i = 0, count = count_of(x); i < count && goes_on_at(call, i); i++)
        values[i] = byte_value(x.type, bytes[i]) -
                    (nnc_tensor_is_quantized(tensor) ? zero_point_of(tensor, channel_at(tensor, i))
                                                     : parameter(call, ZERO_POINT, x, i));
}

static nnc_status find_sums(const kernel_call *call, const char *op, double **sums) {
    nnc_tensor tensors[] = {*call->node->inputs[FACTOR], *call->node->inputs[WEIGHTS],
                            *call->node->outputs[0]};
    double *values[] = {call->scratch, NULL, NULL};
    for (uint32_t i = 0; i < 3; i++) {
        tensors[i].type = NNC_FLOAT64;
        tensors[i].quantization.count = 0;
        if (i > 0)
            values[i] = values[i - 1] + nnc_shape_count(&tensors[i - 1].shape);
        if (i < 2)
            centre(call, i, values[i]);
    }
    nnc_node plain = *call->node;
    plain.op = op;
    plain.input_count = 2;
    plain.inputs = NNC_LIST(const nnc_tensor *, &tensors[0], &tensors[1]);
    plain.outputs = NNC_LIST(const nnc_tensor *, &tensors[2]);
    *sums = values[2];
    return find_kernel(op)->run(&(kernel_call){call->host, &plain,
                                               NNC_LIST(const void *, values[0], values[1]),
                                               NNC_LIST(void *, values[2])});
}

nnc_status integer_product(const kernel_call *call) {
    const nnc_node *node = call->node;
    const view y = output(call, 0), bias = input(call, BIAS);
    const bool is_matrix = nnc_node_is(node, "MatMul") || nnc_node_is(node, "MatMulInteger");
    const int64_t axis = is_matrix ? y.shape->rank - 1 : 1, stride = stride_of(y, axis);
    double *sums = NULL;
    const char *convolution = nnc_node_is(node, "ConvTranspose") ? "ConvTranspose" : "Conv";
    NNC_TRY(find_sums(call, is_matrix ? "MatMul" : convolution, &sums));
    for (int64_t i = 0, count = count_of(y); i < count && goes_on_at(call, i); i++) {
        const int64_t channel = i / stride % dim(y, axis);
        const int32_t sum = (int32_t)(uint32_t)(int64_t)sums[i];
        if (y.type == NNC_INT32) {
            ((int32_t *)y.data)[i] = sum;
        } else if (y.type == NNC_FLOAT32) {
            const float step =
                (float)parameter(call, SCALE, y, i) * scale_of(node->inputs[WEIGHTS], channel);
            const float real = (float)sum * step;
            ((float *)y.data)[i] = bias.shape ? real + (float)get_real(bias, channel) : real;
        } else {
            store_sum(call, i, sum + (bias.shape ? get_index(bias, channel) : 0),
                      product_factor(node, channel));
        }
    }
    return NNC_OK;
}
