/* Elementwise operators on bytes, changes of encoding, and Softmax. */
#include "cpu/int8/layers.h"
#include "cpu/ops/walk.h"

const char *unless_bytes(const nnc_node *node) {
    return holds_bytes(node->inputs[0]) ? NULL : "its tensors are neither float32 nor of 8 bits";
}

static bool has_one_scale(const nnc_tensor *x) {
    return holds_bytes(x) && x->quantization.count == 1;
}

const char *unless_quantized(const nnc_node *node) {
    return has_one_scale(node->inputs[0])
               ? NULL
               : "its tensors are neither float32 nor quantized to 8 bits with one scale";
}

static const nnc_tensor *absorb_clips_after(compiler *c, const nnc_tensor *tensor,
                                            stored_range stored, byte_range *range) {
    for (const nnc_node *next = NULL; next = sole_reader(c, tensor), nnc_node_is(next, "Clip");) {
        stored = clipped_range(next, stored);
        tensor = absorb(c, next);
    }
    *range = byte_range_of(tensor->type, stored);
    return tensor;
}

const nnc_tensor *absorb_clips(compiler *c, const nnc_tensor *tensor, byte_range *range) {
    return has_one_scale(tensor) ? absorb_clips_after(c, tensor, range_of(tensor, 0), range)
                                 : tensor;
}

static void describe_input(map_encoding *e, int index, const nnc_tensor *x) {
    e->flips[index] = x->type == NNC_UINT8 ? 128 : 0;
    e->zero_points[index] = zero_point_of(x, 0) - e->flips[index];
}

/* ---- Maps ---- */

typedef struct map_params {
    walk walk;
    byte_map op;
    map_encoding encoding;
} map_params;

static void map_plane(const step *s, const plane *p) {
    const map_params *map = s->params;
    const int last = s->operand_count - 1;
    const int64_t out_size = map->op == MAP_DEQUANTIZE ? 4 : 1,
                  in_size = map->op == MAP_QUANTIZE ? 4 : 1;
    const int64_t *steps = p->column_strides, *strides = p->row_strides;
    const bool may_repeat = map->op <= MAP_PRELU;
    const bool contiguous = steps[0] == 1 && (steps[1] == 1 || (steps[1] == 0 && may_repeat)) &&
                            (steps[last] == 1 || steps[last] == 0);
    /* Otherwise each row is taken as a column. */
    const int64_t *down = contiguous ? strides : steps;
    byte_map_job job = {.rows = contiguous ? p->rows : p->columns,
                        .count = contiguous ? p->columns : 1,
                        .out_stride = down[0] * out_size,
                        .in_strides = {down[1] * in_size, down[last] * in_size},
                        .repeats = {steps[1] == 0, steps[last] == 0},
                        .encoding = &map->encoding};
    for (int64_t row = 0; row < (contiguous ? 1 : p->rows); row++) {
        job.out = (uint8_t *)p->data[0] + row * strides[0] * out_size;
        job.in[0] = (const uint8_t *)p->data[1] + row * strides[1] * in_size;
        job.in[1] = (const uint8_t *)p->data[last] + row * strides[last] * in_size;
        s->kernels->int8.map[map->op](&job);
    }
}

static void add_map(compiler *c, const nnc_node *node, const nnc_tensor *result, map_params *map) {
    static const char *const names[MAP_COUNT] = {"int8_add",    "int8_mul", "int8_prelu",
                                                 "int8_lookup", "quantize", "dequantize"};
    const int count = map->op == MAP_LOOKUP ? 1 : (int)node->input_count;
    const layout order = elementwise_layout(c, result, node->inputs, count);
    view operands[3];
    step s = {.kernel = names[map->op],
              PARAMS(*map),
              .operand_count = 1 + (int)node->input_count,
              .operands = operands};
    for (int i = 0; i < count; i++) {
        operands[i + 1] =
            elementwise_operand(c, node->inputs[i], &result->shape, &order, count > 1);
        if (nnc_shape_equal(&node->inputs[i]->shape, &result->shape) &&
            (!s.in_place || node->inputs[i]->reader_count == 1))
            s.in_place = i + 1;
    }
    if (map->op == MAP_LOOKUP) {
        /* Every element sees the table's start. */
        const view table = input_in(c, node->inputs[1], layout_dense(1));
        operands[2] = (view){table.storage, table.type, table.offset, result->shape};
    }
    operands[0] = output_in(c, result, order);
    map->walk.visit = map_plane;
    add_walk(c, &s, &map->walk, 0.4);
}

static void lower_binary(compiler *c, const nnc_node *node) {
    map_params map = {.op = nnc_node_is(node, "Mul")     ? MAP_MUL
                            : nnc_node_is(node, "PRelu") ? MAP_PRELU
                                                         : MAP_ADD};
    map_encoding *e = &map.encoding;
    const addition sum = addition_of(node);
    for (int i = 0; i < 2; i++) {
        describe_input(e, i, node->inputs[i]);
        e->weights[i] = sum.weights[i];
    }
    e->factor = map.op == MAP_ADD ? sum.factor : product_factor(node, 0);
    e->positive_factor = mean_factor(node, 1);
    add_map(c, node, absorb_clips(c, node->outputs[0], &e->range), &map);
}

/* Clip, and Quantize. */
static void lower_to_bytes(compiler *c, const nnc_node *node) {
    const nnc_tensor *x = node->inputs[0], *y = node->outputs[0];
    map_params map = {.op = MAP_QUANTIZE, .encoding.factor = scale_of(y, 0)};
    if (nnc_tensor_is_quantized(x)) {
        map = (map_params){.op = MAP_ADD,
                           .encoding = {.weights = {1}, .factor = mean_factor(node, 1)}};
        describe_input(&map.encoding, 0, x);
    }
    const stored_range range =
        nnc_node_is(node, "Clip") ? clipped_range(node, range_of(y, 0)) : range_of(y, 0);
    add_map(c, node, absorb_clips_after(c, y, range, &map.encoding.range), &map);
}

static const char *quantize_refusal(const nnc_node *node) {
    return has_one_scale(node->outputs[0]) ? NULL : "it does not quantize to 8 bits with one scale";
}

static void lower_dequantize(compiler *c, const nnc_node *node) {
    map_params map = {.op = MAP_DEQUANTIZE, .encoding.factor = scale_of(node->inputs[0], 0)};
    describe_input(&map.encoding, 0, node->inputs[0]);
    add_map(c, node, node->outputs[0], &map);
}

static void lower_lookup(compiler *c, const nnc_node *node) {
    add_map(c, node, node->outputs[0], &(map_params){.op = MAP_LOOKUP});
}

static const char *no_refusal(const nnc_node *node) {
    (void)node;
    return NULL;
}

static void lower_bit_cast(compiler *c, const nnc_node *node) {
    view v = input_view(c, node->inputs[0]);
    v.type = node->outputs[0]->type;
    set_output(c, node->outputs[0], v);
}

/* ---- Operators on whole rows, which lie one after the other ---- */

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
    for (int64_t row = share.begin; row < share.end; row++)
        s->kernels->int8.softmax(
            &(byte_map_job){.count = p->length,
                            .out = (uint8_t *)f->data[0] + row * p->length,
                            .in = {(const uint8_t *)f->data[1] + row * p->length},
                            .encoding = &p->encoding},
            (const int32_t *)f->data[2], f->scratch);
}

static nnc_status pack_softmax(const packing *p, const char *const *data, void *destination) {
    (void)data;
    softmax_weights(*(const float *)p->params, destination);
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
    const view weights = add_weights(
        c, &(packing){"int8 softmax", pack_softmax, PARAMS(scale), .bytes = 256 * sizeof(int32_t)});
    const double cycles = (double)p.rows * (60 + 2 * (double)length);
    add_step(c, &(step){&kind, "int8_softmax", PARAMS(p), OPERANDS(out, in, weights), .in_place = 1,
                        .parts = parts_for(c, cycles, p.rows),
                        .scratch_bytes = round_up(length, BLOCK) * (int64_t)sizeof(int32_t),
                        .cycles = cycles});
}

const cpu_rule byte_binary_rule = {unless_quantized, lower_binary, .keeps_axes = true};
const cpu_rule byte_clip_rule = {unless_quantized, lower_to_bytes, .keeps_axes = true};
const cpu_rule quantize_rule = {quantize_refusal, lower_to_bytes, .keeps_axes = true};
const cpu_rule dequantize_rule = {unless_quantized, lower_dequantize, .keeps_axes = true};
const cpu_rule lookup_rule = {no_refusal, lower_lookup, .keeps_axes = true};
const cpu_rule bit_cast_rule = {no_refusal, lower_bit_cast, .keeps_axes = true};
const cpu_rule dynamic_quantize_rule = {no_refusal, lower_dynamic_quantize, .keeps_axes = true};
const cpu_rule byte_softmax_rule = {unless_quantized, lower_softmax};
