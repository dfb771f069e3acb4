/* Resize along one or two axes, which become an image's rows and columns. */
#include "common/resize.h"
#include "cpu/compile/compiler.h"

typedef struct resize {
    tap_table y, x;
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

static const char *resize_refusal(const nnc_node *node) {
    int64_t axes[4];
    if (!image_axes(node, axes))
        return "it resizes more than an image's two axes";
    for (int k = AXIS_Y; k <= AXIS_X; k++) {
        const resize_axis axis = axes[k] < 0 ? (resize_axis){0} : resize_axis_of(node, axes[k]);
        if (axis.crops || axis.tap_count > RESAMPLE_MOST_TAPS)
            return axis.crops ? "it crops" : "its filter is too wide";
    }
    const bool moves = strcmp(nnc_attr_string(node, "mode", ""), "nearest") == 0 &&
                       same_encoding(node->inputs[0], node->outputs[0]);
    return moves ? NULL : unless_float(node);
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

static const int64_t first_cell = 0;
static const float whole_weight = 1;

static tap_table make_taps(compiler *c, const nnc_node *node, int64_t own) {
    if (own < 0)
        return (tap_table){1, &first_cell, &whole_weight};
    const resize_axis axis = resize_axis_of(node, own);
    const size_t taps = (size_t)axis.tap_count;
    int64_t *indices = compiler_allocate(c, (size_t)axis.output_size, taps * sizeof *indices);
    float *weights = compiler_allocate(c, (size_t)axis.output_size, taps * sizeof *weights);
    for (int64_t cell = 0; indices && weights && cell < axis.output_size; cell++)
        resize_taps(&axis, cell, indices + cell * axis.tap_count, weights + cell * axis.tap_count);
    return (tap_table){axis.tap_count, indices, weights};
}

/* ---- Channels-last ---- */

static void resize_rows(const step *s, const frame *f, row_range rows) {
    const resize *r = s->params;
    const view *out = &s->operands[0];
    const float *in[RESAMPLE_MOST_TAPS];
    resample_job job = {out->shape.dims[AXIS_C],
                        out->shape.dims[AXIS_X],
                        r->y.taps,
                        in,
                        .x = r->x,
                        .in_stride = s->operands[1].strides[AXIS_X],
                        .out_stride = out->strides[AXIS_X]};
    for (int64_t y = rows.begin; y < rows.end; y++) {
        for (int64_t tap = 0; tap < r->y.taps; tap++)
            in[tap] = frame_row(s, f, 1, r->y.indices[y * r->y.taps + tap]);
        job.row_weights = r->y.weights + y * r->y.taps;
        job.out = frame_row(s, f, 0, y);
        s->kernels->resample(&job);
    }
}

/* Nearest neighbours of any type. */
static void repeat_pixels(const step *s, const frame *f, row_range rows) {
    const resize *r = s->params;
    const view *out = &s->operands[0];
    const int64_t size = (int64_t)nnc_type_size(out->type);
    for (int64_t y = rows.begin; y < rows.end; y++) {
        const char *from = frame_row(s, f, 1, r->y.indices[y]);
        char *to = frame_row(s, f, 0, y);
        for (int64_t x = 0; x < out->shape.dims[AXIS_X]; x++)
            memcpy(to + x * out->strides[AXIS_X] * size,
                   from + r->x.indices[x] * s->operands[1].strides[AXIS_X] * size,
                   (size_t)(out->shape.dims[AXIS_C] * size));
    }
}

static row_range input_rows(const step *s, row_range rows) {
    const tap_table *y = &((const resize *)s->params)->y;
    return (row_range){y->indices[rows.begin * y->taps], y->indices[rows.end * y->taps - 1] + 1};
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
    const int64_t *strides = s->operands[1].strides;
    const int64_t width = s->operands[0].shape.dims[AXIS_X];
    const float *from[RESAMPLE_MOST_TAPS];
    resample_job job = {width, 1, r->y.taps, from, .x = {1, &first_cell, &whole_weight}};
    int64_t newest = -1;
    for (int64_t y = rows.begin; y < rows.end; y++) {
        for (int64_t tap = 0; tap < r->y.taps; tap++) {
            const int64_t index = r->y.indices[y * r->y.taps + tap];
            float *kept =
                (float *)f->scratch + index % r->y.taps * round_up(width, s->kernels->lanes);
            from[tap] = kept;
            if (index <= newest)
                continue;
            newest = index;
            const float *row = in + index * strides[AXIS_Y];
            if (r->x.taps == 1)
                stretch_row(row, strides[AXIS_X], r->x, width, kept, 1);
            else if (r->x.taps == 2)
                stretch_row(row, strides[AXIS_X], r->x, width, kept, 2);
            else
                stretch_row(row, strides[AXIS_X], r->x, width, kept, r->x.taps);
        }
        job.row_weights = r->y.weights + y * r->y.taps;
        job.out = out + y * s->operands[0].strides[AXIS_Y];
        s->kernels->resample(&job);
    }
}

static float *plane_at(const step *s, const frame *f, int operand, int64_t index) {
    const view *v = &s->operands[operand];
    return (float *)f->data[operand] + index / v->shape.dims[AXIS_C] * v->strides[AXIS_N] +
           index % v->shape.dims[AXIS_C] * v->strides[AXIS_C];
}

static void resize_planes(const step *s, const frame *f, int64_t part) {
    const nnc_shape *shape = &s->operands[0].shape;
    const int64_t height = shape->dims[AXIS_Y];
    const row_range share = share_of(nnc_shape_span(shape, 0, AXIS_X), 1, part, s->parts);
    for (int64_t i = share.begin / height; i * height < share.end; i++)
        resize_plane(s, f, plane_at(s, f, 1, i), plane_at(s, f, 0, i),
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
    static const step_kind by_planes = {resize_planes};
    const nnc_tensor *result = node->outputs[0];
    int64_t axes[4] = {0};
    image_axes(node, axes);
    const resize r = {make_taps(c, node, axes[AXIS_Y]), make_taps(c, node, axes[AXIS_X])};
    const view in = as_image(input_view(c, node->inputs[0]), axes);
    const bool floats = result->type == NNC_FLOAT32;
    view out = {0};
    const double cycles =
        (double)nnc_shape_count(&result->shape) * (0.2 + 0.05 * (double)(r.y.taps * r.x.taps));
    if (floats && place_floats(c, result, axes, &in, &out)) {
        const int64_t kept = r.y.taps * round_up(out.shape.dims[AXIS_X], c->kernels->lanes);
        add_step(c, &(step){&by_planes, "resize", PARAMS(r), OPERANDS(out, in),
                            .parts = parts_for(c, cycles, nnc_shape_span(&out.shape, 0, AXIS_X)),
                            .scratch_bytes = kept * (int64_t)sizeof(float), .cycles = cycles});
        return;
    }
    if (!floats) {
        layout order = image_layout(axes, false);
        order.demand = axes[AXIS_C] < 0 ? LAYOUT_ANY : LAYOUT_RUNS;
        out = as_image(output_in(c, result, order), axes);
    }
    const view pixels = conformed(c, in, layout_pixels(4));
    add_step(c, &(step){floats ? &blending : &repeating, "resize", PARAMS(r), OPERANDS(out, pixels),
                        .row_operands = IMAGE_TO_IMAGE, .cycles = cycles});
}

const cpu_rule resize_rule = {resize_refusal, lower_resize, .keeps_axes = true};
