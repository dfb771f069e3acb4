/* Resize along one or two axes, which become an image's rows and columns. */
#include "common/cancel.h"
#include "cpu/halves/halves.h"
#include "cpu/kernels/unroll.h"
#include "cpu/ops/taps.h"

enum { OUT, IN, ROW_TAPS, COLUMN_TAPS };

typedef struct resize {
    resize_axis y, x;
} resize;

/* Finds the node's axis for each of an image's, where a lower rank has axes of size one put in
 * front of its last. False if other axes than two neighbours change. */
static bool image_axes(const nnc_node *node, int64_t *axes) {
    static const int64_t orders[][4] = {{0, 1, 2, 3}, {0, 3, 1, 2}, {2, 3, 0, 1}};
    const int64_t rank = node->inputs[0]->shape.rank;
    for (size_t i = 0; i < NNC_COUNT(orders) && rank >= 1 && rank <= 4; i++) {
        bool fits = true;
        for (int k = 0; k < 4; k++) {
            const int64_t at = orders[i][k];
            axes[k] = at == 3 ? rank - 1 : at < rank - 1 ? at : -1;
            fits = fits && (k >= AXIS_Y || axes[k] < 0 || resize_axis_of(node, axes[k]).unchanged);
        }
        if (fits)
            return true;
    }
    return false;
}

static resize_axis axis_or_cell(const nnc_node *node, int64_t own) {
    return own < 0 ? (resize_axis){1, 1, 1, .unchanged = true} : resize_axis_of(node, own);
}

static bool is_nearest(const nnc_node *node) {
    return strcmp(nnc_attr_string(node, "mode", ""), "nearest") == 0;
}

static const char *resize_refusal(const nnc_node *node) {
    int64_t axes[4];
    if (!image_axes(node, axes))
        return "it resizes more than an image's two axes";
    for (int k = AXIS_Y; k <= AXIS_X; k++) {
        const resize_axis axis = axis_or_cell(node, axes[k]);
        if (axis.crops || axis.tap_count > RESAMPLE_MOST_TAPS)
            return axis.crops ? "it crops" : "its filter is too wide";
    }
    const nnc_tensor *x = node->inputs[0];
    const bool suits = is_nearest(node) || (x->type == NNC_UINT8 && !nnc_tensor_is_quantized(x));
    return suits && same_encoding(x, node->outputs[0]) ? NULL : unless_float(node);
}

static view as_image(view v, const int64_t *axes) {
    view image = v;
    image.shape.rank = 4;
    for (int k = 0; k < 4; k++) {
        image.shape.dims[k] = axes[k] < 0 ? 1 : v.shape.dims[axes[k]];
        image.strides[k] = axes[k] < 0 ? 0 : v.strides[axes[k]];
    }
    return image;
}

/* Channels-last or planar, for the node's own axes. */
static layout image_layout(const int64_t *axes, bool planar) {
    const layout image = planar ? layout_rows(4) : layout_pixels(4);
    layout own = {LAYOUT_RUNS};
    for (int k = 0, count = 0; k < 4; k++)
        if (axes[image.order[k]] >= 0)
            own.order[count++] = axes[image.order[k]];
    return own;
}

/* ---- Channels-last ---- */

static void resize_rows(const step *s, const frame *f, row_range rows) {
    const resize *r = s->params;
    const tap_table down = table_at(&r->y, f->data[ROW_TAPS]);
    const tap_table across = table_at(&r->x, f->data[COLUMN_TAPS]);
    const view *out = &s->operands[OUT];
    const float *in[RESAMPLE_MOST_TAPS];
    resample_job job = {out->shape.dims[AXIS_C],
                        out->shape.dims[AXIS_X],
                        down.taps,
                        in,
                        .x = across,
                        .in_stride = s->operands[IN].strides[AXIS_X],
                        .out_stride = out->strides[AXIS_X]};
    for (int64_t y = rows.begin; y < rows.end; y++) {
        for (int64_t tap = 0; tap < down.taps; tap++)
            in[tap] = frame_row(s, f, IN, down.indices[y * down.taps + tap]);
        job.row_weights = down.weights + y * down.taps;
        job.out = frame_row(s, f, OUT, y);
        s->kernels->resample(&job);
    }
}

/* Nearest neighbours of any type. */
static void repeat_pixels(const step *s, const frame *f, row_range rows) {
    const resize *r = s->params;
    const tap_table down = table_at(&r->y, f->data[ROW_TAPS]);
    const tap_table across = table_at(&r->x, f->data[COLUMN_TAPS]);
    const view *out = &s->operands[OUT];
    const int64_t size = (int64_t)nnc_type_size(out->type);
    for (int64_t y = rows.begin; y < rows.end; y++) {
        const char *from = frame_row(s, f, IN, down.indices[y]);
        char *to = frame_row(s, f, OUT, y);
        for (int64_t x = 0; x < out->shape.dims[AXIS_X]; x++)
            memcpy(to + x * out->strides[AXIS_X] * size,
                   from + across.indices[x] * s->operands[IN].strides[AXIS_X] * size,
                   (size_t)(out->shape.dims[AXIS_C] * size));
    }
}

/* A row of a picture of plain bytes. The sums are the reference's, so that they round alike. */
INLINE void blend_byte_row(const step *s, const frame *f, int64_t y, const int64_t rows,
                           const int64_t taps) {
    const resize *r = s->params;
    const tap_table down = table_at(&r->y, f->data[ROW_TAPS]);
    tap_table across = table_at(&r->x, f->data[COLUMN_TAPS]);
    const view in = s->operands[IN];
    const view out = s->operands[OUT];
    const uint8_t *from[RESAMPLE_MOST_TAPS];
    for (int64_t i = 0; i < rows; i++)
        from[i] = frame_row(s, f, IN, down.indices[y * rows + i]);
    uint8_t *to = frame_row(s, f, OUT, y);
    for (int64_t x = 0; x < out.shape.dims[AXIS_X];
         x++, across.indices += taps, across.weights += taps)
        for (int64_t channel = 0; channel < out.shape.dims[AXIS_C]; channel++) {
            double total = 0;
            PARTLY_UNROLLED_FOR (int64_t i = 0; i < rows; i++) {
                const uint8_t *row = from[i] + channel * in.strides[AXIS_C];
                double sum = 0;
                PARTLY_UNROLLED_FOR (int64_t k = 0; k < taps; k++)
                    sum += (double)across.weights[k] * row[across.indices[k] * in.strides[AXIS_X]];
                total += down.weights[y * rows + i] * sum;
            }
            /* Adding so much rounds to a whole number, ties to even. */
            const int64_t whole = (int64_t)(total + 0x1.8p52 - 0x1.8p52);
            to[x * out.strides[AXIS_X] + channel * out.strides[AXIS_C]] =
                (uint8_t)clamped(whole, 0, UINT8_MAX);
        }
}

static void blend_bytes(const step *s, const frame *f, row_range rows) {
    const resize *r = s->params;
    for (int64_t y = rows.begin; y < rows.end; y++)
        if (r->y.tap_count == 2 && r->x.tap_count == 2)
            blend_byte_row(s, f, y, 2, 2);
        else
            blend_byte_row(s, f, y, r->y.tap_count, r->x.tap_count);
}

static row_range input_rows(const step *s, row_range rows) {
    const resize_axis *y = &((const resize *)s->params)->y;
    return (row_range){resize_span_of(y, rows.begin).first,
                       resize_span_of(y, rows.end - 1).last + 1};
}

/* ---- Planar: input rows are stretched once, and kept while output rows blend them ---- */

static inline void stretch_row(const float *in, int64_t stride, tap_table x, int64_t width,
                               float *out, int64_t taps) {
    for (int64_t i = 0; i < width; i++, x.indices += taps, x.weights += taps) {
        float sum = in[x.indices[0] * stride] * (taps > 1 ? x.weights[0] : 1);
        for (int64_t tap = 1; tap < taps; tap++)
            sum += in[x.indices[tap] * stride] * x.weights[tap];
        out[i] = sum;
    }
}

static void resize_plane(const step *s, const frame *f, const float *in, float *out,
                         row_range rows) {
    const resize *r = s->params;
    const tap_table down = table_at(&r->y, f->data[ROW_TAPS]);
    const tap_table across = table_at(&r->x, f->data[COLUMN_TAPS]);
    const int64_t *strides = s->operands[IN].strides;
    const int64_t width = s->operands[OUT].shape.dims[AXIS_X];
    const float *from[RESAMPLE_MOST_TAPS];
    resample_job job = {width, 1, down.taps, from, .x = {1, &(int64_t){0}, &(float){1}}};
    int64_t held[RESAMPLE_MOST_TAPS]; /* the input row in each place */
    memset(held, -1, sizeof held);
    for (int64_t y = rows.begin; y < rows.end && !is_cancelled(f->host); y++) {
        for (int64_t tap = 0; tap < down.taps; tap++) {
            const int64_t index = down.indices[y * down.taps + tap];
            float *kept =
                (float *)f->scratch + index % down.taps * round_up(width, s->kernels->lanes);
            from[tap] = kept;
            if (held[index % down.taps] == index)
                continue;
            held[index % down.taps] = index;
            const float *row = in + index * strides[AXIS_Y];
            if (across.taps == 1)
                stretch_row(row, strides[AXIS_X], across, width, kept, 1);
            else if (across.taps == 2)
                stretch_row(row, strides[AXIS_X], across, width, kept, 2);
            else
                stretch_row(row, strides[AXIS_X], across, width, kept, across.taps);
        }
        job.row_weights = down.weights + y * down.taps;
        job.out = out + y * s->operands[OUT].strides[AXIS_Y];
        s->kernels->resample(&job);
    }
}

static float *plane_at(const step *s, const frame *f, int operand, int64_t index) {
    const view *v = &s->operands[operand];
    return (float *)f->data[operand] + index / v->shape.dims[AXIS_C] * v->strides[AXIS_N] +
           index % v->shape.dims[AXIS_C] * v->strides[AXIS_C];
}

static void resize_planes(const step *s, const frame *f, int64_t part) {
    const nnc_shape *shape = &s->operands[OUT].shape;
    const int64_t height = shape->dims[AXIS_Y];
    const row_range share = share_of(nnc_shape_span(shape, 0, AXIS_X), 1, part, s->parts);
    for (int64_t i = share.begin / height; i * height < share.end; i++)
        resize_plane(s, f, plane_at(s, f, IN, i), plane_at(s, f, OUT, i),
                     (row_range){greater(share.begin - i * height, 0),
                                 lesser(share.end - i * height, height)});
}

/* Tells whether the output is planar. Its destination has the last word, so that a graph's output
 * is written directly. */
static bool place_floats(compiler *c, const nnc_tensor *result, const int64_t *axes, const view *in,
                         view *out) {
    const int64_t channels = in->shape.dims[AXIS_C];
    const bool wants_pixels = info_of(c, result)->wants_pixels && axes[AXIS_C] == AXIS_C;
    layout order = image_layout(
        axes, channels == 1 || ((in->strides[AXIS_C] != 1 || channels < 4) && !wants_pixels));
    order.demand = LAYOUT_ANY;
    *out = as_image(output_in(c, result, order), axes);
    const bool planar = channels == 1 || out->strides[AXIS_C] != 1;
    if (planar && out->shape.dims[AXIS_X] > 1 && out->strides[AXIS_X] != 1)
        *out = as_image(output_in(c, result, image_layout(axes, true)), axes);
    return planar;
}

static void lower_resize(compiler *c, const nnc_node *node) {
    static const step_kind blending = {.run_rows = resize_rows, .input_rows = input_rows};
    static const step_kind repeating = {.run_rows = repeat_pixels, .input_rows = input_rows};
    static const step_kind by_bytes = {.run_rows = blend_bytes, .input_rows = input_rows};
    static const step_kind by_planes = {resize_planes};
    const nnc_tensor *result = node->outputs[0];
    int64_t axes[4] = {0};
    image_axes(node, axes);
    const resize r = {axis_or_cell(node, axes[AXIS_Y]), axis_or_cell(node, axes[AXIS_X])};
    const view down = add_taps(c, &r.y);
    const view across = add_taps(c, &r.x);
    const view in = as_image(input_view(c, node->inputs[0]), axes);
    const bool floats = result->type == NNC_FLOAT32;
    view out = {0};
    const double cycles = (double)nnc_shape_count(&result->shape) *
                          (0.2 + 0.05 * (double)(r.y.tap_count * r.x.tap_count));
    const bool halves = real_type(c) == NNC_FLOAT16;
    if (floats && !halves && place_floats(c, result, axes, &in, &out)) {
        const int64_t kept = r.y.tap_count * round_up(out.shape.dims[AXIS_X], c->kernels->lanes);
        add_step(c, &(step){&by_planes, "resize", PARAMS(r), OPERANDS(out, in, down, across),
                            .parts = parts_for(c, cycles, nnc_shape_span(&out.shape, 0, AXIS_X)),
                            .scratch_bytes = kept * (int64_t)sizeof(float), .cycles = cycles});
        return;
    }
    if (!floats && !is_nearest(node)) {
        out = as_image(output_in(c, result, preferred_layout(c, result)), axes);
        add_step(c, &(step){&by_bytes, "resize", PARAMS(r), OPERANDS(out, in, down, across),
                            .row_operands = IMAGE_TO_IMAGE, .cycles = 25 * cycles});
        return;
    }
    if (!floats || halves) {
        layout order = image_layout(axes, false);
        order.demand = axes[AXIS_C] < 0 ? LAYOUT_ANY : LAYOUT_RUNS;
        out = as_image(output_in(c, result, order), axes);
    }
    const view pixels = conformed(c, in, layout_pixels(4));
    add_step(c, &(step){floats ? &blending : &repeating, "resize", PARAMS(r),
                        OPERANDS(out, pixels, down, across), .row_operands = IMAGE_TO_IMAGE,
                        .cycles = cycles});
}

/* Only between the layers of an image: planar results are computed in floats. */
static bool resizes_halves(compiler *c, const nnc_node *node) {
    const tensor_info *result = info_of(c, node->outputs[0]);
    int64_t axes[4];
    return moves_halves(c, node) && result->wants_pixels && image_axes(node, axes) &&
           axes[AXIS_C] == AXIS_C && node->inputs[0]->shape.rank == 4 &&
           node->inputs[0]->shape.dims[AXIS_C] > 1;
}

const cpu_rule resize_rule = {resize_refusal, lower_resize, .keeps_axes = true,
                              .takes_halves = resizes_halves};
