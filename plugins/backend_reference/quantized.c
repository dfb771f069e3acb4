/* The integer forms of docs/quantization.md, but for the products. */
#include "quantized.h"

#include "common/window.h"

int32_t centred(const kernel_call *call, uint32_t index, int64_t at) {
    const nnc_tensor *x = call->node->inputs[index];
    return byte_value(x->type, ((const uint8_t *)call->inputs[index])[at]) - zero_point_of(x, 0);
}

void store_sum(const kernel_call *call, int64_t at, int64_t sum, float factor) {
    const stored_range range = range_of(call->node->outputs[0], 0);
    ((uint8_t *)call->outputs[0])[at] =
        (uint8_t)requantize_sum((int32_t)(uint32_t)sum, factor, range);
}

int64_t channel_at(const nnc_tensor *x, int64_t at) {
    const nnc_quantization *q = &x->quantization;
    return q->count > 1
               ? at / nnc_shape_span(&x->shape, q->axis + 1, x->shape.rank) % (int64_t)q->count
               : 0;
}

/* ---- Changes of encoding ---- */

static nnc_status quantize(const kernel_call *call) {
    const nnc_tensor *from = call->node->inputs[0], *to = call->node->outputs[0];
    const view x = input(call, 0), y = output(call, 0);
    for (int64_t i = 0, count = count_of(y); i < count && goes_on_at(call, i); i++) {
        const int64_t channel = channel_at(to, i);
        if (nnc_tensor_is_quantized(from))
            store_sum(call, i, centred(call, 0, i), mean_factor(call->node, 1));
        else
            set_real(y, i,
                     quantize_value((float)get_real(x, i), scale_of(to, channel),
                                    range_of(to, channel)));
    }
    return NNC_OK;
}

static nnc_status dequantize(const kernel_call *call) {
    const nnc_tensor *from = call->node->inputs[0];
    const view x = input(call, 0);
    float *y = call->outputs[0];
    const bool is_unsigned = domain_of(x.type) == UNSIGNED;
    number values[CHUNK];
    for (int64_t first = 0, count = count_of(x); first < count && goes_on(call); first += CHUNK) {
        const line chunk = {first, 1, lesser(CHUNK, count - first)};
        load(x, chunk, values);
        for (int64_t i = 0; i < chunk.count; i++) {
            const int64_t channel = channel_at(from, first + i);
            const double stored =
                is_unsigned ? (double)values[i].natural : (double)values[i].integer;
            y[first + i] = (float)(stored - zero_point_of(from, channel)) * scale_of(from, channel);
        }
    }
    return NNC_OK;
}

static nnc_status quantize_dynamically(const kernel_call *call) {
    const int64_t rows = count_of(output(call, 1));
    const int64_t length = count_of(input(call, 0)) / rows;
    for (int64_t row = 0; row < rows && goes_on(call); row++) {
        const float *x = call->inputs[0];
        float min = 0, max = 0;
        for (int64_t i = row * length; i < (row + 1) * length; i++) {
            min = x[i] < min ? x[i] : min;
            max = x[i] > max ? x[i] : max;
        }
        const dynamic_encoding chosen = dynamic_encoding_for(min, max, int_attr(call, "symmetric"));
        for (int64_t i = row * length; i < (row + 1) * length; i++)
            ((uint8_t *)call->outputs[0])[i] =
                (uint8_t)quantize_value(x[i], chosen.scale, chosen.range);
        ((float *)call->outputs[1])[row] = chosen.scale;
        ((uint8_t *)call->outputs[2])[row] = (uint8_t)chosen.range.zero_point;
    }
    return NNC_OK;
}

static nnc_status look_up(const kernel_call *call) {
    const uint8_t *x = call->inputs[0], *table = call->inputs[1];
    for (int64_t i = 0, count = count_of(output(call, 0)); i < count && goes_on_at(call, i); i++)
        ((uint8_t *)call->outputs[0])[i] = table[x[i]];
    return NNC_OK;
}

/* ---- Arithmetic ---- */

static nnc_status clip(const kernel_call *call) {
    const stored_range range = clipped_range(call->node, range_of(call->node->outputs[0], 0));
    for (int64_t i = 0, count = count_of(output(call, 0)); i < count && goes_on_at(call, i); i++)
        ((uint8_t *)call->outputs[0])[i] = (uint8_t)requantize_sum(centred(call, 0, i), 1, range);
    return NNC_OK;
}

static nnc_status binary(const kernel_call *call) {
    const nnc_node *node = call->node;
    const view y = output(call, 0);
    const bool rectifies = nnc_node_is(node, "PRelu"),
               multiplies = rectifies || nnc_node_is(node, "Mul");
    const addition sum = addition_of(node);
    loop_nest nest = broadcast_inputs(call, 2);
    loop_nest_simplify(&nest);
    for (int64_t i = 0, count = count_of(y); i < count && goes_on_at(call, i); i++) {
        int64_t at[MAX_OPERANDS];
        loop_nest_offsets(&nest, nest.shape.rank, i, at);
        const int32_t a = centred(call, 0, at[0]), b = centred(call, 1, at[1]);
        if (rectifies && a >= 0)
            store_sum(call, i, a, mean_factor(node, 1));
        else if (multiplies)
            store_sum(call, i, a * b, product_factor(node, 0));
        else
            store_sum(call, i, a * sum.weights[0] + b * sum.weights[1], sum.factor);
    }
    return NNC_OK;
}

/* The sum over a box of cells. */
static int64_t sum_box(const kernel_call *call, const loop_nest *box, int64_t origin) {
    int64_t sum = 0, offset = 0;
    for (int64_t i = 0, count = nnc_shape_count(&box->shape); i < count && goes_on_at(call, i);
         i++) {
        loop_nest_offsets(box, box->shape.rank, i, &offset);
        sum += centred(call, 0, origin + offset);
    }
    return sum;
}

static nnc_status reduce(const kernel_call *call) {
    const view x = input(call, 0), y = output(call, 0);
    loop_nest kept = {.shape = *y.shape, .operand_count = 1};
    dense_strides(x.shape, kept.strides[0]);
    loop_nest box = kept;
    for (int64_t axis = 0; axis < x.shape->rank; axis++)
        box.shape.dims[axis] = dim(x, axis) / dim(y, axis);
    const int64_t divisor = nnc_node_is(call->node, "ReduceMean") ? nnc_shape_count(&box.shape) : 1;
    for (int64_t i = 0, origin = 0; i < count_of(y) && goes_on(call); i++) {
        loop_nest_offsets(&kept, kept.shape.rank, i, &origin);
        store_sum(call, i, sum_box(call, &box, origin), mean_factor(call->node, (double)divisor));
    }
    return NNC_OK;
}

static nnc_status average_pool(const kernel_call *call) {
    const view x = input(call, 0), y = output(call, 0);
    const nnc_shape *shape = y.shape;
    int64_t cell[NNC_MAX_RANK] = {0};
    for (int64_t i = 0; i < count_of(y) && goes_on(call); i++, next_position(shape, cell)) {
        loop_nest box = {.shape.rank = shape->rank - 2, .operand_count = 1};
        int64_t origin = cell[0] * stride_of(x, 0) + cell[1] * stride_of(x, 1);
        double divisor = 1;
        for (int64_t axis = 0; axis < box.shape.rank; axis++) {
            const window_axis w = window_axis_of(call->node, axis);
            const tap_range taps = window_taps(&w, cell[2 + axis]);
            box.shape.dims[axis] = taps.end - taps.first;
            divisor *=
                (double)window_divisor(&w, cell[2 + axis], int_attr(call, "count_include_pad"));
            if (taps.end == taps.first)
                continue;
            box.strides[0][axis] =
                (taps.end - taps.first > 1 ? w.dilation : 0) * stride_of(x, 2 + axis);
            origin += tap_position(&w, cell[2 + axis], taps.first) * stride_of(x, 2 + axis);
        }
        store_sum(call, i, sum_box(call, &box, origin), mean_factor(call->node, divisor));
    }
    return NNC_OK;
}

static nnc_status softmax(const kernel_call *call) {
    const view x = input(call, 0);
    const int64_t axis = int_attr(call, "axis");
    int32_t weights[SOFTMAX_WEIGHTS];
    softmax_weights(scale_of(call->node->inputs[0], 0), weights);
    for (int64_t n = 0; n < line_count(x, axis) && goes_on(call); n++) {
        const line at = line_along(x, axis, n);
        const int64_t end = at.start + at.count * at.stride;
        int32_t largest = INT32_MIN;
        int64_t total = 0;
        for (int64_t i = at.start; i < end; i += at.stride)
            largest = centred(call, 0, i) > largest ? centred(call, 0, i) : largest;
        for (int64_t i = at.start; i < end; i += at.stride)
            total += weights[largest - centred(call, 0, i)];
        const float factor = softmax_factor(total, scale_of(call->node->outputs[0], 0));
        for (int64_t i = at.start; i < end; i += at.stride)
            store_sum(call, i, weights[largest - centred(call, 0, i)], factor);
    }
    return NNC_OK;
}

static nnc_status resize(const kernel_call *call) {
    if (!attr_is(call, "mode", "linear"))
        return find_kernel("Resize")->run(call);
    const view x = input(call, 0), y = output(call, 0);
    const resize_axis down = resize_axis_of(call->node, 2), across = resize_axis_of(call->node, 3);
    const float factor = mean_factor(call->node, RESIZE_UNIT * RESIZE_UNIT);
    const int64_t cells = stride_of(y, 1);
    for (int64_t cell = 0; cell < cells && goes_on(call); cell++) {
        const linear_taps rows = linear_taps_of(&down, cell / dim(y, 3));
        const linear_taps columns = linear_taps_of(&across, cell % dim(y, 3));
        for (int64_t plane = 0; plane < dim(y, 0) * dim(y, 1); plane++) {
            int64_t sum = 0;
            for (int tap = 0; tap < 4; tap++) {
                const int64_t at = (plane * dim(x, 2) + rows.indices[tap / 2]) * dim(x, 3) +
                                   columns.indices[tap % 2];
                sum += (int64_t)centred(call, 0, at) * rows.weights[tap / 2] *
                       columns.weights[tap % 2];
            }
            store_sum(call, plane * cells + cell, sum, factor);
        }
    }
    return NNC_OK;
}

static size_t resize_scratch(const nnc_node *node) {
    return find_kernel("Resize")->scratch_size(node);
}

const kernel encoding_kernels[] = {
    {"ConvInteger", integer_product, product_scratch},
    {"Dequantize", dequantize},
    {"DynamicQuantizeLinear", quantize_dynamically},
    {"Lookup", look_up},
    {"MatMulInteger", integer_product, product_scratch},
    {"Quantize", quantize},
    {NULL},
};

const kernel *find_quantized_kernel(const char *op) {
    static const kernel kernels[] = {
        {"Add", binary},
        {"AveragePool", average_pool},
        {"Clip", clip},
        {"Conv", integer_product, product_scratch},
        {"ConvTranspose", integer_product, product_scratch},
        {"MatMul", integer_product, product_scratch},
        {"Mul", binary},
        {"PRelu", binary},
        {"ReduceMean", reduce},
        {"ReduceSum", reduce},
        {"Resize", resize, resize_scratch},
        {"Softmax", softmax},
        {"Sub", binary},
    };
    for (size_t i = 0; i < NNC_COUNT(kernels); i++)
        if (strcmp(kernels[i].op, op) == 0)
            return &kernels[i];
    /* The other forms pick among stored values, whatever those stand for. */
    return find_kernel(op);
}
