/* Packs 8-bit filters, with the bias and the factors that round their sums. */
#include "cpu/int8/layers.h"
#include "cpu/kernels/unroll.h"

byte_filter byte_filter_of(const compiler *c, const conv_layer *layer) {
    const nnc_tensor *x = c->node->inputs[0], *y = c->node->outputs[0];
    const bool wide = !holds_bytes(y);
    return (byte_filter){layer->filter, .input_scale = wide ? 0 : scale_of(x, 0),
                         .output_scale = wide ? 0 : scale_of(y, 0)};
}

byte_filter product_filter_of(const compiler *c, const conv_layer *layer) {
    const product_kernels *kernels = &c->kernels->int8.product;
    const nnc_tensor *x = c->node->inputs[0];
    byte_filter f = byte_filter_of(c, layer);
    /* A row of the window is one run, unless its taps have gaps between them. */
    const int64_t runs_in_row = layer->x.dilation > 1 ? layer->x.kernel : 1;
    f.run_count = layer->y.kernel * runs_in_row;
    f.run_steps = divide_up(layer->x.kernel / runs_in_row * f.shape.inputs, kernels->step_depth);
    if (nnc_tensor_is_quantized(x))
        f.input_zero_point =
            flipped_value(kernels->unsigned_input, (uint8_t)zero_point_of(x, 0) ^
                                                       sign_flip(kernels->unsigned_input, x->type));
    return f;
}

static float channel_factor(const byte_filter *f, const nnc_tensor *weights, int64_t channel) {
    const float scale = scale_of(weights, channel);
    return f->output_scale > 0 ? sum_factor((double)f->input_scale * scale, f->output_scale)
                               : scale;
}

bool has_large_factors(const byte_filter *f, const nnc_tensor *weights) {
    /* Sums that become floats are not rounded by a factor. */
    for (size_t i = 0; f->output_scale > 0 && i < weights->quantization.count; i++)
        if (channel_factor(f, weights, (int64_t)i) >= 1)
            return true;
    return false;
}

/* Weights are packed as int8. */
static int32_t signed_zero_point(const nnc_tensor *weights, int64_t channel) {
    return zero_point_of(weights, channel) - flip_to_int8(weights->type);
}

bool has_offset_weights(const nnc_tensor *weights) {
    const nnc_quantization *q = &weights->quantization;
    return q->count > 0 && (signed_zero_point(weights, 0) != 0 ||
                            memcmp(q->zero_points, q->zero_points + 1,
                                   (q->count - 1) * sizeof *q->zero_points) != 0);
}

/* The bias, less what the input's zero point adds to a sum. Sums wrap. */
static int32_t start_of(const byte_filter *f, const char *bias, int64_t channel,
                        int64_t weight_sum) {
    int32_t own = 0;
    if (bias)
        memcpy(&own, bias + channel * 4, sizeof own);
    return (int32_t)(uint32_t)(own - f->input_zero_point * weight_sum);
}

/* ---- Products ---- */

panel_layout panel_layout_of(const product_kernels *kernels, const byte_filter *f,
                             const nnc_tensor *weights) {
    const int64_t depth = f->run_count * f->run_steps * kernels->step_depth;
    const bool has_ones = !kernels->widens && has_offset_weights(weights);
    panel_layout sizes = {has_ones ? round_up(depth * kernels->lanes, NNC_HOST_ALIGNMENT) : 0,
                          COLUMN_HEADER_BYTES + depth};
    sizes.group_bytes = round_up(sizes.column_bytes * round_up(f->shape.outputs, kernels->lanes),
                                 NNC_HOST_ALIGNMENT);
    sizes.bytes = sizes.ones_bytes + f->shape.groups * sizes.group_bytes;
    return sizes;
}

/* Where a column's weights go, and come from. */
typedef struct column {
    uint8_t *to;
    int64_t step_bytes;
    const uint8_t *from;
    uint8_t flip;
    uint8_t filler; /* completes a run's last step, and adds nothing to a sum */
} column;

/* Of the eight int8 in a word. */
static int64_t sum_of_bytes(uint64_t word) {
    const uint64_t moved = word ^ 0x8080808080808080U, evens = 0x00ff00ff00ff00ffU;
    return (int64_t)(((moved & evens) + (moved >> 8 & evens)) * 0x0001000100010001U >> 48) -
           8 * SIGN_BIT;
}

/* Eight weights that lie a stride apart, the first in the low bits. */
static inline uint64_t gather_word(const uint8_t *from, int64_t stride) {
    uint64_t word = 0;
    if (stride == 1)
        memcpy(&word, from, sizeof word);
    else
        UNROLLED_FOR (int i = 0; i < 8; i++)
            word |= (uint64_t)from[i * stride] << 8 * i;
    return word;
}

/* Returns the sum of the weights. */
INLINE int64_t pack_runs(const byte_filter *f, const filter_shape *s, column c,
                         const int step_depth) {
    const int64_t run_taps = s->height * s->width / f->run_count, inputs = s->inputs,
                  stride = s->input_stride;
    int64_t sum = 0;
    for (int64_t run = 0, y = 0, x = 0; run < f->run_count; run++) {
        int place = 0; /* in the step at c.to */
        for (int64_t tap = 0; tap < run_taps; tap++) {
            const uint8_t *from = c.from + y * s->y_stride + x * s->x_stride;
            int64_t i = 0;
            for (; place == 0 && i + 8 <= inputs; i += 8) {
                const uint64_t word =
                    gather_word(from + i * stride, stride) ^ c.flip * 0x0101010101010101U;
                sum += sum_of_bytes(word);
                UNROLLED_FOR (int at = 0; at < 8; at += step_depth, c.to += c.step_bytes)
                    memcpy(c.to, &(uint64_t){word >> 8 * at}, (size_t)step_depth);
            }
            for (; i < inputs; i++) {
                const uint8_t weight = c.to[place] = from[i * stride] ^ c.flip;
                sum += byte_value(NNC_INT8, weight);
                place = (place + 1) % step_depth;
                c.to += place ? 0 : c.step_bytes;
            }
            if (++x == s->width) {
                x = 0;
                y++;
            }
        }
        if (place) {
            memset(c.to + place, c.filler, (size_t)(step_depth - place));
            c.to += c.step_bytes;
        }
    }
    return sum;
}

static int64_t pack_column(const product_kernels *kernels, const byte_filter *f,
                           const filter_shape *s, column c) {
    switch (kernels->step_depth) {
    case 2:
        return pack_runs(f, s, c, 2);
    case 4:
        return pack_runs(f, s, c, 4);
    default:
        return pack_runs(f, s, c, 8);
    }
}

/* Of a packed column. It matters only to kernels that add two products in 16 bits. */
static bool is_twice_lowest(const product_kernels *kernels, const byte_filter *f, column c) {
    const int64_t steps =
        kernels->step_depth == 2 && !kernels->widens ? f->run_count * f->run_steps : 0;
    int64_t count = 0;
    for (int64_t i = 0; i < steps; i++, c.to += c.step_bytes)
        count += (c.to[0] == SIGN_BIT) + (c.to[1] == SIGN_BIT);
    return count > 1;
}

typedef struct panel_source {
    const nnc_tensor *weights;
    const uint8_t *elements; /* of the first column */
    const char *bias;
    int64_t channel, count;
} panel_source;

static void pack_panel(const product_kernels *kernels, const byte_filter *f,
                       const panel_source *from, int64_t width, uint8_t *panel) {
    const filter_shape *s = &f->shape;
    const bool wide = f->output_scale == 0;
    for (int64_t i = 0; i < from->count; i++) {
        const int64_t channel = from->channel + i;
        const int32_t zero_point = signed_zero_point(from->weights, channel);
        const column c = {panel + COLUMN_HEADER_BYTES * width + i * kernels->step_depth,
                          width * kernels->step_depth, from->elements + i * s->output_stride,
                          flip_to_int8(from->weights->type),
                          kernels->widens ? (uint8_t)zero_point : 0};
        const int64_t sum =
            pack_column(kernels, f, s, c) - zero_point * s->inputs * s->height * s->width;
        ((int32_t *)panel)[PANEL_START * width + i] =
            wide ? (int32_t)(uint32_t)sum : start_of(f, from->bias, channel, sum);
        ((float *)panel)[PANEL_FACTOR * width + i] = channel_factor(f, from->weights, channel);
        ((uint32_t *)panel)[PANEL_ZERO_POINT * width + i] =
            panel_zero_point(kernels->widens, zero_point, is_twice_lowest(kernels, f, c));
        ((float *)panel)[PANEL_BIAS * width + i] =
            wide && from->bias ? packing_float(from->bias, channel) : 0;
    }
}

void pack_panels(const product_kernels *kernels, const byte_filter *f, const nnc_tensor *weights,
                 const uint8_t *elements, const char *bias, uint8_t *packed) {
    const filter_shape *s = &f->shape;
    const panel_layout sizes = panel_layout_of(kernels, f, weights);
    const filter_shape ones = {.inputs = s->inputs, .height = s->height, .width = s->width};
    memset(packed, 0, (size_t)sizes.bytes);
    for (int64_t lane = 0; sizes.ones_bytes && lane < kernels->lanes; lane++)
        pack_column(kernels, f, &ones,
                    (column){packed + lane * kernels->step_depth,
                             kernels->lanes * kernels->step_depth, &(uint8_t){1}});
    for (int64_t group = 0; group < s->groups; group++) {
        for (int64_t first = 0, width = 0; first < s->outputs; first += width) {
            width = next_panel_width(kernels->lanes, kernels->panel_width, s->outputs - first);
            const panel_source from = {
                weights, elements + s->offset + group * s->group_stride + first * s->output_stride,
                bias, group * s->outputs + first, lesser(width, s->outputs - first)};
            pack_panel(kernels, f, &from, width,
                       packed + sizes.ones_bytes + group * sizes.group_bytes +
                           first * sizes.column_bytes);
        }
    }
}

static nnc_status pack_product(const packing *p, const char *const *data, void *destination) {
    pack_panels(&p->kernels->int8.product, p->params, p->sources[0], (const uint8_t *)data[0],
                data[1], destination);
    return NNC_OK;
}

view add_packed_panels(compiler *c, const conv_layer *layer, const byte_filter *f) {
    const int64_t bytes = panel_layout_of(&c->kernels->int8.product, f, layer->weights).bytes;
    return add_weights(
        c, &(packing){
               "int8 panels", pack_product, {layer->weights, layer->bias}, f, sizeof *f, bytes});
}

/* ---- Depthwise convolutions ---- */

const depthwise_kernels *depthwise_kernels_for(const cpu_kernels *kernels,
                                               const nnc_tensor *weights) {
    return has_offset_weights(weights) ? &kernels->int8.any_depthwise
                                       : &kernels->int8.product.depthwise;
}

static nnc_status pack_depthwise(const packing *p, const char *const *data, void *destination) {
    const byte_filter *f = p->params;
    const filter_shape *s = &f->shape;
    const nnc_tensor *weights = p->sources[0];
    const depthwise_kernels *k = depthwise_kernels_for(p->kernels, weights);
    const int64_t block_bytes = depthwise_block_bytes(k, s->height, s->width);
    memset(destination, 0, (size_t)p->bytes);
    for (int64_t next = 0; next < s->groups; next += k->block) {
        int32_t *starts = (int32_t *)((uint8_t *)destination + next / k->block * block_bytes);
        float *factors = (float *)(starts + k->block);
        uint8_t *taps = (uint8_t *)(factors + k->block);
        for (int64_t lane = 0; lane < lesser(k->block, s->groups); lane++) {
            const int64_t channel = block_start(next, s->groups, k->block) + lane;
            const char *own = data[0] + s->offset + channel * s->group_stride;
            int64_t sum = 0;
            for (int64_t tap = 0; tap < s->height * s->width; tap++) {
                const int32_t weight =
                    byte_value(weights->type, (uint8_t)own[filter_tap_offset(s, tap)]) -
                    zero_point_of(weights, channel);
                const int64_t at =
                    depthwise_weight_at(k, s->width, lane, tap / s->width, tap % s->width);
                memcpy(taps + at * k->weight_size, &weight, (size_t)k->weight_size);
                sum += weight;
            }
            starts[lane] = start_of(f, data[1], channel, sum);
            factors[lane] = channel_factor(f, weights, channel);
        }
    }
    return NNC_OK;
}

view add_packed_blocks(compiler *c, const conv_layer *layer, const byte_filter *f) {
    const depthwise_kernels *k = depthwise_kernels_for(c->kernels, layer->weights);
    const int64_t bytes = divide_up(f->shape.groups, k->block) *
                          depthwise_block_bytes(k, f->shape.height, f->shape.width);
    return add_weights(
        c,
        &(packing){
            "int8 depthwise", pack_depthwise, {layer->weights, layer->bias}, f, sizeof *f, bytes});
}
