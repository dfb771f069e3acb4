/* Elementwise operators on bytes, and changes of encoding. */
#include "cpu/int8/layers.h"
#include "cpu/ops/walk.h"

enum { TABLE_BYTES = UINT8_MAX + 1 };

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

/* A node's map, with the Clips after it. */
typedef struct node_map {
    byte_map op;
    map_encoding encoding;
    view table; /* for MAP_LOOKUP */
    const nnc_tensor *result;
} node_map;

static void add_map(compiler *c, const nnc_node *node, node_map of) {
    static const char *const names[MAP_COUNT] = {"int8_add",    "int8_mul", "int8_prelu",
                                                 "int8_lookup", "quantize", "dequantize"};
    const nnc_tensor *result = of.result;
    map_params *map = &(map_params){{map_plane}, of.op, of.encoding};
    const int count = map->op == MAP_LOOKUP ? 1 : (int)node->input_count;
    const layout order = elementwise_layout(c, result, node->inputs, count);
    view operands[3];
    step s = {.kernel = names[map->op],
              PARAMS(*map),
              .operand_count = 1 + count + (map->op == MAP_LOOKUP),
              .operands = operands,
              .in_place = elementwise_in_place(result, node->inputs, count)};
    for (int i = 0; i < count; i++)
        operands[i + 1] =
            elementwise_operand(c, node->inputs[i], &result->shape, &order, count > 1);
    if (map->op == MAP_LOOKUP) /* every element sees the table's start */
        operands[2] = (view){of.table.storage, of.table.type, of.table.offset, result->shape};
    operands[0] = output_in(c, result, order);
    add_walk(c, &s, &map->walk, byte_map_cycles(c->kernels));
}

/* With `swapped`, the node's second input is the map's first. */
static node_map binary_map(compiler *c, const nnc_node *node, bool swapped) {
    node_map map = {nnc_node_is(node, "Mul")     ? MAP_MUL
                    : nnc_node_is(node, "PRelu") ? MAP_PRELU
                                                 : MAP_ADD};
    map_encoding *e = &map.encoding;
    const addition sum = addition_of(node);
    for (int i = 0; i < 2; i++) {
        describe_input(e, i, node->inputs[i ^ swapped]);
        e->weights[i] = sum.weights[i ^ swapped];
    }
    e->factor = map.op == MAP_ADD ? sum.factor : product_factor(node, 0);
    e->positive_factor = mean_factor(node, 1);
    map.result = absorb_clips(c, node->outputs[0], &e->range);
    return map;
}

static nnc_status tabulate(const packing *p, const char *const *data, void *destination) {
    (void)data;
    uint8_t *table = destination;
    for (int i = 0; i < TABLE_BYTES; i++)
        table[i] = (uint8_t)i;
    p->kernels->int8.map[MAP_ADD](
        &(byte_map_job){1, TABLE_BYTES, table, .in = {table, table}, .encoding = p->params});
    return NNC_OK;
}

/* Of a Lookup, a Clip or a Quantize. */
static node_map unary_map(compiler *c, const nnc_node *node) {
    const nnc_tensor *x = node->inputs[0], *y = node->outputs[0];
    if (nnc_node_is(node, "Lookup"))
        return (node_map){MAP_LOOKUP, .table = dense_input(c, node->inputs[1]), .result = y};
    const stored_range range =
        nnc_node_is(node, "Clip") ? clipped_range(node, range_of(y, 0)) : range_of(y, 0);
    node_map map = {MAP_QUANTIZE, .encoding.factor = scale_of(y, 0)};
    map.result = absorb_clips_after(c, y, range, &map.encoding.range);
    if (!nnc_tensor_is_quantized(x))
        return map;
    map.op = c->kernels->int8.quick_lookups ? MAP_LOOKUP : MAP_ADD;
    map.encoding.weights[0] = 1;
    map.encoding.factor = mean_factor(node, 1);
    describe_input(&map.encoding, 0, x);
    if (map.op == MAP_LOOKUP)
        map.table = add_weights(
            c, &(packing){"int8 table", tabulate, PARAMS(map.encoding), .bytes = TABLE_BYTES});
    return map;
}

void absorb_byte_epilogue(compiler *c, bool adds, epilogue *e, conv_layer *layer) {
    const nnc_tensor *x = e->result = absorb_clips(c, e->result, &layer->range);
    const nnc_node *next = has_one_scale(x) ? sole_reader(c, x) : NULL;
    node_map map;
    if (nnc_node_is(next, "Quantize") ||
        (nnc_node_is(next, "Lookup") && is_available(c, next->inputs[1]))) {
        map = unary_map(c, next);
    } else if (adds && (nnc_node_is(next, "Add") || nnc_node_is(next, "Sub")) &&
               nnc_shape_equal(&next->inputs[0]->shape, &next->inputs[1]->shape) &&
               is_available(c, other_input(next, x))) {
        map = binary_map(c, next, next->inputs[1] == x);
        e->addend = other_input(next, x);
    } else {
        return;
    }
    absorb(c, next);
    e->result = map.result;
    layer->bytes_then = (byte_epilogue){true, map.op, map.encoding};
    layer->table = map.table;
}

static void lower_binary(compiler *c, const nnc_node *node) {
    add_map(c, node, binary_map(c, node, false));
}

static void lower_unary(compiler *c, const nnc_node *node) {
    add_map(c, node, unary_map(c, node));
}

static const char *quantize_refusal(const nnc_node *node) {
    return has_one_scale(node->outputs[0]) ? NULL : "it does not quantize to 8 bits with one scale";
}

static void lower_dequantize(compiler *c, const nnc_node *node) {
    node_map map = {MAP_DEQUANTIZE, .encoding.factor = scale_of(node->inputs[0], 0),
                    .result = node->outputs[0]};
    describe_input(&map.encoding, 0, node->inputs[0]);
    add_map(c, node, map);
}

static void lower_bit_cast(compiler *c, const nnc_node *node) {
    view v = input_view(c, node->inputs[0]);
    v.type = node->outputs[0]->type;
    set_output(c, node->outputs[0], v);
}

const cpu_rule byte_binary_rule = {unless_quantized, lower_binary, .keeps_axes = true};
const cpu_rule byte_clip_rule = {unless_quantized, lower_unary, .keeps_axes = true};
const cpu_rule quantize_rule = {quantize_refusal, lower_unary, .keeps_axes = true};
const cpu_rule dequantize_rule = {unless_quantized, lower_dequantize, .keeps_axes = true};
const cpu_rule lookup_rule = {NULL, lower_unary, .keeps_axes = true};
const cpu_rule bit_cast_rule = {NULL, lower_bit_cast, .keeps_axes = true};
