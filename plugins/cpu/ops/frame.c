/* nncore.Frame in one pass. For each row of the result, the frame's rows are blended into a line of
 * floats, each channel is resampled from that, and the colours are mixed. Interleaved channels
 * share one line, and only the rows that the taps reach are ever read. */
#include "rulekit/frame.h"
#include "cpu/kernels/unroll.h"
#include "cpu/ops/taps.h"

#include <stdlib.h>

enum { OUT, IN, FIRST_TAPS, WIDTH = 8 };

typedef float floats __attribute__((vector_size(WIDTH * sizeof(float)), aligned(4), may_alias));
typedef float quad __attribute__((vector_size(4 * sizeof(float)), aligned(4), may_alias));
typedef int32_t masks __attribute__((vector_size(sizeof(floats))));

typedef struct channel {
    frame_plane plane;
    resize_axis y, x;
    int64_t line_start, line_length; /* in its first row; no length if it uses the line before */
    int64_t bundle_start,
        bundle_size; /* of the first of the channels that are resampled together */
} channel;

typedef struct conversion {
    int64_t count, top, left, height, width;
    channel channels[FRAME_MOST_CHANNELS];
    float colors[FRAME_MOST_CHANNELS][FRAME_MOST_CHANNELS + 1];
    float gains[FRAME_MOST_CHANNELS], biases[FRAME_MOST_CHANNELS], border;
} conversion;

/* Adds two rows to the line, or with `first` sets it to them. */
INLINE void add_rows(float *restrict line, const uint8_t *restrict a, const uint8_t *restrict b,
                     float of_a, float of_b, int64_t length, const bool first) {
    enum { BLOCK = 32 }; /* of a constant length, which compilers vectorise */
    int64_t at = 0;
    for (; at + BLOCK <= length; at += BLOCK)
        for (int i = 0; i < BLOCK; i++)
            line[at + i] =
                (first ? of_a * (float)a[at + i] : line[at + i] + of_a * (float)a[at + i]) +
                of_b * (float)b[at + i];
    for (; at < length; at++)
        line[at] = (first ? 0 : line[at]) + of_a * (float)a[at] + of_b * (float)b[at];
}

static void blend_line(const channel *c, const uint8_t *frame_data, tap_table down, int64_t y,
                       float *line) {
    const uint8_t *from = frame_data + c->line_start;
    const int64_t *rows = down.indices + y * down.taps;
    const float *weights = down.weights + y * down.taps;
    const int64_t stride = c->plane.row_stride;
    add_rows(line, from + rows[0] * stride, from + rows[down.taps > 1] * stride, weights[0],
             down.taps > 1 ? weights[1] : 0, c->line_length, true);
    for (int64_t tap = 2; tap < down.taps; tap += 2)
        add_rows(line, from + rows[tap] * stride, from + rows[tap + 1] * stride, weights[tap],
                 weights[tap + 1], c->line_length, false);
}

/* Where two taps are neighbours at most four samples apart, their table has the first one's place
 * in the line for every pixel, and then the second one's weight. It is padded to whole vectors. */
typedef struct pair_recipe {
    resize_axis axis;
    int64_t spacing;
} pair_recipe;

static bool has_pairs(const channel *c) {
    return c->x.tap_count <= 2 && c->plane.step <= 4;
}

static nnc_status pack_pairs(const packing *p, const char *const *data, void *destination) {
    const pair_recipe *r = p->params;
    int32_t *places = memset(destination, 0, (size_t)p->bytes);
    float *shares = (float *)destination + round_up(r->axis.output_size, WIDTH);
    (void)data;
    for (int64_t x = 0; x < r->axis.output_size; x++) {
        int64_t indices[2] = {0};
        float weights[2];
        resize_taps(&r->axis, x, indices, weights);
        places[x] = (int32_t)(indices[0] * r->spacing);
        shares[x] = indices[1] > indices[0] ? weights[1] : 0;
    }
    return NNC_OK;
}

static view add_column_taps(compiler *c, const channel *own) {
    const pair_recipe recipe = {own->x, own->plane.step};
    const int64_t bytes = round_up(own->x.output_size, WIDTH) * 2 * (int64_t)sizeof(float);
    return has_pairs(own) ? add_weights(c, &(packing){"pairs of taps", pack_pairs, PARAMS(recipe),
                                                      .bytes = bytes})
                          : add_taps(c, &own->x);
}

/* Loads four samples for each of four pixels, and gives the first of each, the second, and so on.
 */
INLINE void load_transposed(quad out[4], const float *line, const int32_t *places) {
    quad in[4];
    UNROLLED_FOR (int i = 0; i < 4; i++)
        in[i] = *(const quad *)(line + places[i]);
    const quad low[] = {__builtin_shufflevector(in[0], in[1], 0, 4, 1, 5),
                        __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5)};
    const quad high[] = {__builtin_shufflevector(in[0], in[1], 2, 6, 3, 7),
                         __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7)};
    out[0] = __builtin_shufflevector(low[0], low[1], 0, 1, 4, 5);
    out[1] = __builtin_shufflevector(low[0], low[1], 2, 3, 6, 7);
    out[2] = __builtin_shufflevector(high[0], high[1], 0, 1, 4, 5);
    out[3] = __builtin_shufflevector(high[0], high[1], 2, 3, 6, 7);
}

/* Writes a row for each sample of a pixel. */
INLINE void resample_pairs(const float *line, const int32_t *places, int64_t pitch,
                           float *const *rows, const int spacing) {
    const float *shares = (const float *)places + pitch;
    float *const to[] = {rows[0], rows[1], rows[2], rows[3]};
    for (int64_t x = 0; x < pitch; x += 4) {
        const quad share = *(const quad *)(shares + x);
        quad samples[8];
        load_transposed(samples, line, places + x);
        load_transposed(samples + 4, line + 4, places + x);
        UNROLLED_FOR (int k = 0; k < spacing; k++)
            *(quad *)(to[k] + x) = samples[k] + (samples[k + spacing] - samples[k]) * share;
    }
}

static void resample_taps(const float *line, const channel *c, const void *packed, int64_t pitch,
                          float *const *rows) {
    const tap_table across = table_at(&c->x, packed);
    for (int64_t x = 0; x < pitch; x++) {
        quad sum = {0};
        for (int64_t tap = x * across.taps; x < c->x.output_size && tap < (x + 1) * across.taps;
             tap++)
            sum +=
                *(const quad *)(line + across.indices[tap] * c->plane.step) * across.weights[tap];
        UNROLLED_FOR (int k = 0; k < 4; k++)
            rows[k][x] = sum[k];
    }
}

/* The scratch holds a row for each channel, `pitch` apart, one for places that no channel has, and
 * then the line. */
static void resample_row(const conversion *p, const frame *f, int64_t y, int64_t pitch) {
    float *const spare = (float *)f->scratch + p->count * pitch, *const line = spare + pitch;
    for (int64_t k = 0; k < p->count; k += p->channels[k].bundle_size) {
        const channel *c = &p->channels[k];
        const void *across = f->data[FIRST_TAPS + 2 * k + 1];
        const float *own = line + (c->bundle_start - c->line_start);
        float *rows[4] = {spare, spare, spare, spare};
        for (int64_t i = 0; i < c->bundle_size; i++)
            rows[c[i].plane.offset - c->bundle_start] = (float *)f->scratch + (k + i) * pitch;
        if (c->line_length) {
            *(floats *)(line + c->line_length) = (floats){0}; /* what the last taps read in vain */
            blend_line(c, (const uint8_t *)f->data[IN],
                       table_at(&c->y, f->data[FIRST_TAPS + 2 * k]), y, line);
        }
        if (!has_pairs(c)) {
            resample_taps(own, c, across, pitch, rows);
            continue;
        }
        UNROLLED_FOR (int spacing = 1; spacing <= 4; spacing++)
            if (c->plane.step == spacing)
                resample_pairs(own, across, pitch, rows, spacing);
    }
}

INLINE void mix_colors(const conversion *p, int64_t color, const float *samples, int64_t pitch,
                       float *out, int64_t stride, const int64_t count) {
    float weights[FRAME_MOST_CHANNELS + 1];
    memcpy(weights, p->colors[color], sizeof weights);
    const float gain = p->gains[color], bias = p->biases[color];
    for (int64_t x = 0, width = p->width; x < width; x += WIDTH) {
        floats level = weights[count] + weights[0] * *(const floats *)(samples + x);
        PARTLY_UNROLLED_FOR (int64_t k = 1; k < count; k++)
            level += weights[k] * *(const floats *)(samples + k * pitch + x);
        level = (floats)((masks)level & (level > 0));
        const masks over = level > 255;
        level = (floats)(((masks)level & ~over) | ((masks)((floats){0} + 255) & over));
        level = level * gain + bias;
        if (x + WIDTH > width)
            for (int64_t i = 0; x + i < width; i++)
                out[(x + i) * stride] = level[i];
        else if (stride == 1)
            *(floats *)(out + x) = level;
        else
            UNROLLED_FOR (int i = 0; i < WIDTH; i++)
                out[(x + i) * stride] = level[i];
    }
}

static void fill(float *out, int64_t stride, int64_t begin, int64_t end, float value) {
    for (int64_t x = begin; x < end; x++)
        out[x * stride] = value;
}

static void convert_rows(const step *s, const frame *f, row_range rows) {
    const conversion *p = s->params;
    const view *out = &s->operands[OUT];
    const int64_t pitch = round_up(p->width, WIDTH), stride = out->strides[AXIS_X];
    for (int64_t y = rows.begin; y < rows.end; y++) {
        const bool shows = y >= p->top && y < p->top + p->height;
        if (shows)
            resample_row(p, f, y - p->top, pitch);
        for (int64_t color = 0; color < out->shape.dims[AXIS_C]; color++) {
            float *to = (float *)frame_row(s, f, OUT, y) + color * out->strides[AXIS_C];
            const float border = p->border * p->gains[color] + p->biases[color];
            fill(to, stride, 0, p->left, border);
            fill(to, stride, p->left + (shows ? p->width : 0), out->shape.dims[AXIS_X], border);
            if (shows && p->count == 3)
                mix_colors(p, color, f->scratch, pitch, to + p->left * stride, stride, 3);
            else if (shows)
                mix_colors(p, color, f->scratch, pitch, to + p->left * stride, stride, p->count);
        }
    }
}

/* Gives each run of interleaved channels one line, and returns the longest. */
static int64_t share_lines(conversion *p) {
    int64_t longest = 0;
    for (int64_t first = 0, next = 0; first < p->count; first = next) {
        const frame_plane *lead = &p->channels[first].plane;
        int64_t start = INT64_MAX, end = 0;
        for (; next < p->count; next++) {
            const frame_plane *own = &p->channels[next].plane;
            if (own->row_stride != lead->row_stride || own->height != lead->height ||
                llabs(own->offset - lead->offset) >= FRAME_MOST_CHANNELS)
                break;
            start = lesser(start, own->offset);
            end = greater(end, own->offset + frame_row_span(own));
        }
        for (int64_t k = first; k < next; k++)
            p->channels[k].line_start = start;
        p->channels[first].line_length = end - start;
        longest = greater(longest, end - start);
    }
    return longest;
}

/* Channels of one line that have the same taps, and places of their own within a pixel. */
static void form_bundles(conversion *p) {
    for (channel *lead = p->channels; lead < p->channels + p->count; lead += lead->bundle_size) {
        int64_t end = lead->bundle_start = lead->plane.offset;
        lead->bundle_size = 1;
        for (const channel *c = lead + 1; c < p->channels + p->count; c++, lead->bundle_size++) {
            const int64_t offset = c->plane.offset;
            const bool is_apart = offset < lead->bundle_start || offset > end;
            if (c->line_length || c->plane.step != lead->plane.step ||
                c->plane.width != lead->plane.width || !is_apart ||
                greater(end, offset) - lesser(lead->bundle_start, offset) >=
                    lesser(c->plane.step, 4))
                break;
            lead->bundle_start = lesser(lead->bundle_start, offset);
            end = greater(end, offset);
        }
    }
}

static void lower_frame(compiler *c, const nnc_node *node) {
    static const step_kind kind = {.run_rows = convert_rows};
    const nnc_tensor *result = node->outputs[0];
    const int64_t *sizes = nnc_attr_ints(node, "sizes"), *pads = nnc_attr_ints(node, "pads");
    const bool antialias = nnc_attr_int(node, "antialias", 0);
    conversion p = {frame_plane_count(node),
                    pads[0],
                    pads[1],
                    sizes[0],
                    sizes[1],
                    .border = nnc_attr_float(node, "border", 0)};
    view operands[FIRST_TAPS + 2 * FRAME_MOST_CHANNELS] = {
        output_in(c, result, preferred_layout(c, result)), dense_input(c, node->inputs[0])};
    double cycles = (double)nnc_shape_count(&result->shape);
    for (int64_t k = 0; k < p.count; k++) {
        const frame_plane plane = frame_plane_at(node, k);
        channel *own = &p.channels[k];
        *own = (channel){plane, linear_resize_axis(plane.height, p.height, antialias),
                         linear_resize_axis(plane.width, p.width, antialias)};
        operands[FIRST_TAPS + 2 * k] = add_taps(c, &own->y);
        operands[FIRST_TAPS + 2 * k + 1] = add_column_taps(c, own);
        cycles += (double)p.height * ((double)(own->y.tap_count * plane.width) / 4 +
                                      (double)(own->x.tap_count * p.width));
    }
    for (int64_t color = 0; color < result->shape.dims[AXIS_C]; color++) {
        memcpy(p.colors[color], nnc_attr_floats(node, "colors") + color * (p.count + 1),
               (size_t)(p.count + 1) * sizeof(float));
        p.gains[color] = nnc_attr_floats(node, "gains")[color];
        p.biases[color] = nnc_attr_floats(node, "biases")[color];
    }
    const int64_t room = (p.count + 1) * round_up(p.width, WIDTH) + share_lines(&p) + WIDTH;
    form_bundles(&p);
    add_step(c, &(step){&kind, "frame", PARAMS(p), (int)(FIRST_TAPS + 2 * p.count), operands,
                        .row_operands = 1 << OUT, .scratch_bytes = room * (int64_t)sizeof(float),
                        .cycles = cycles});
}

static const char *frame_refusal(const nnc_node *node) {
    return node->inputs[0]->type == NNC_UINT8 ? NULL : "its samples are not bytes";
}

const cpu_rule frame_rule = {frame_refusal, lower_frame};
