/* DynamicQuantizeLinear and Softmax on bytes: they take whole rows, which lie one after the other.
 */
#include "cpu/int8/layers.h"

typedef struct row_params {
    int64_t rows, length;
    bool symmetric;
    map_encoding encoding;
} row_params;

enum { DYNAMIC_OUT, DYNAMIC_SCALES, DYNAMIC_ZERO_POINTS, DYNAMIC_IN };

static void quantize_rows(const step *s, const frame *f, int64_t part) {
    const row_params *p = s->params;
    const row_range share = share_of(p->rows, 1, part, s->parts);
    for (int64_t row = share.begin; row < share.end; row++) {
        const float *in = (const float *)f->data[DYNAMIC_IN] + row * p->length;
        float bounds[2] = {0};
        s->kernels->int8.find_bounds(in, p->length, bounds);
        const dynamic_encoding chosen = dynamic_encoding_for(bounds[0], bounds[1], p->symmetric);
        const map_encoding e = {.factor = chosen.scale,
                                .range = byte_range_of(NNC_UINT8, chosen.range)};
        s->kernels->int8.map[MAP_QUANTIZE](
            &(byte_map_job){.rows = 1,
                            .count = p->length,
                            .out = (uint8_t *)f->data[DYNAMIC_OUT] + row * p->length,
                            .in = {(const uint8_t *)in},
                            .encoding = &e});
        ((float *)f->data[DYNAMIC_SCALES])[row] = chosen.scale;
        ((uint8_t *)f->data[DYNAMIC_ZERO_POINTS])[row] = (uint8_t)chosen.range.zero_point;
    }
}

static void lower_dynamic_quantize(compiler *c, const nnc_node *node) {
    static const step_kind kind = {.run = quantize_rows};
    const nnc_tensor *x = node->inputs[0];
    const nnc_shape *rows = &node->outputs[1]->shape;
    const row_params p = {nnc_shape_count(rows), nnc_shape_count(&x->shape) / nnc_shape_count(rows),
                          nnc_attr_int(node, "symmetric", 0) != 0};
    layout order =
        rows->rank <= 1 ? preferred_layout(c, node->outputs[0]) : layout_dense(x->shape.rank);
    order.demand = LAYOUT_DENSE;
    view operands[] = {{0}, {0}, {0}, input_in(c, x, order)};
    for (int i = 0; i < DYNAMIC_IN; i++)
        operands[i] = output_in(c, node->outputs[i], i ? layout_dense(rows->rank) : order);
    const double cycles = 0.7 * (double)nnc_shape_count(&x->shape);
    add_step(c, &(step){&kind, "dynamic_quantize", PARAMS(p), .operand_count = NNC_COUNT(operands),
                        .operands = operands, .more_outputs = 2,
                        .parts = parts_for(c, cycles, p.rows), .cycles = cycles});
}

static void softmax_rows(const step *s, const frame *f, int64_t part) {
    const row_params *p = s->params;
    const row_range share = share_of(p->rows, 1, part, s->parts);
    const int64_t first = share.begin * p->length;
    s->kernels->int8.softmax(
        &(byte_map_job){share.end - share.begin,
                        p->length,
                        (uint8_t *)f->data[0] + first,
                        p->length,
                        {(const uint8_t *)f->data[1] + first, (const uint8_t *)f->data[2]},
                        {p->length},
                        .encoding = &p->encoding},
        f->scratch);
}

static nnc_status pack_softmax(const packing *p, const char *const *data, void *destination) {
    (void)data;
    softmax_planes(*(const float *)p->params, destination);
    return NNC_OK;
}

static void lower_softmax(compiler *c, const nnc_node *node) {
    static const step_kind kind = {.run = softmax_rows};
    const nnc_tensor *x = node->inputs[0];
    const int64_t axis = nnc_attr_int(node, "axis", 0), rank = x->shape.rank,
                  length = x->shape.dims[axis];
    const float scale = scale_of(x, 0);
    row_params p = {nnc_shape_count(&x->shape) / length, length,
                    .encoding.factor = scale_of(node->outputs[0], 0)};
    layout order = layout_dense(rank);
    for (int64_t i = axis; i < rank; i++)
        order.order[i] = i + 1 < rank ? i + 1 : axis;
    describe_input(&p.encoding, 0, x);
    const view in = input_in(c, x, order);
    const view out = output_in(c, absorb_clips(c, node->outputs[0], &p.encoding.range), order);
    const view weights = add_weights(c, &(packing){"int8 softmax", pack_softmax, PARAMS(scale),
                                                   .bytes = SOFTMAX_PLANES * SOFTMAX_WEIGHTS});
    const double cycles = (double)p.rows * (60 + 3 * byte_map_cycles(c->kernels) * (double)length);
    add_step(c, &(step){&kind, "int8_softmax", PARAMS(p), OPERANDS(out, in, weights), .in_place = 1,
                        .parts = parts_for(c, cycles, p.rows),
                        .scratch_bytes = (length + SOFTMAX_SLACK) * (int64_t)sizeof(int32_t),
                        .cycles = cycles});
}

const cpu_rule dynamic_quantize_rule = {NULL, lower_dynamic_quantize, .keeps_axes = true};
const cpu_rule byte_softmax_rule = {unless_quantized, lower_softmax};
