/* Elementwise operators on bytes, and changes of encoding. */
#include "cpu/int8/layers.h"
#include "cpu/ops/walk.h"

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
              .operands = operands,
              .in_place = elementwise_in_place(result, node->inputs, count)};
    for (int i = 0; i < count; i++)
        operands[i + 1] =
            elementwise_operand(c, node->inputs[i], &result->shape, &order, count > 1);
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

static void lower_bit_cast(compiler *c, const nnc_node *node) {
    view v = input_view(c, node->inputs[0]);
    v.type = node->outputs[0]->type;
    set_output(c, node->outputs[0], v);
}

const cpu_rule byte_binary_rule = {unless_quantized, lower_binary, .keeps_axes = true};
const cpu_rule byte_clip_rule = {unless_quantized, lower_to_bytes, .keeps_axes = true};
const cpu_rule quantize_rule = {quantize_refusal, lower_to_bytes, .keeps_axes = true};
const cpu_rule dequantize_rule = {unless_quantized, lower_dequantize, .keeps_axes = true};
const cpu_rule lookup_rule = {NULL, lower_lookup, .keeps_axes = true};
const cpu_rule bit_cast_rule = {NULL, lower_bit_cast, .keeps_axes = true};
