/* Conv and ConvTranspose: which method, and the steps of each. */
#include "compile/gemm.h"
#include "compile/operators.h"
#include "compile/weights.h"
#include "compile/windows.h"

#include <stdio.h>

enum {
    MOST_PHASES = 256,
    /* Past these, the column that the direct kernel unrolls would not fit in registers. */
    DIRECT_TAPS = 11,
    DIRECT_STRIDE = 4,
    DIRECT_DILATION = 44,
    /* Below these, Winograd's transforms and larger weights cost more than they save. */
    WINOGRAD_CHANNELS = 32,
    WINOGRAD_TILES = 16,
};

const char *refuse_conv(const nnc_node *node) {
    const nnc_tensor *bias = nnc_node_input(node, 2);
    const char *reason = refuse_window(node);
    if (reason)
        return reason;
    if (!nnc_tensor_is_constant(node->inputs[1]) || (bias && !nnc_tensor_is_constant(bias)))
        return "its weights and bias must be constants";
    if (nnc_node_is(node, "ConvTranspose") &&
        (int64_t)window_down(node).stride * window_across(node).stride > MOST_PHASES)
        return "its strides are too large";
    return NULL;
}

static bool is_hinted(const compiler *c, const char *method) {
    const char *hint = c->host->node_hint(c->node, "convolution");
    return hint && strcmp(hint, method) == 0;
}

static int tiles_along(int size) {
    return (size + WINOGRAD_OUT - 1) / WINOGRAD_OUT;
}

static bool wants_winograd(const compiler *c, const gemm *p, const filter *f) {
    const window *axes[] = {&p->params.down, &p->params.across};
    for (size_t i = 0; i < NNC_COUNT(axes); i++)
        if (axes[i]->taps != 3 || axes[i]->stride != 1 || axes[i]->dilation != 1)
            return false;
    const nchw_shape y = p->out.y.shape;
    const uint64_t tiles = (uint64_t)y.batch * tiles_along(y.height) * tiles_along(y.width);
    const uint64_t inputs = round_up(f->shape.inputs, 4),
                   outputs = round_up(y.channels, WEIGHT_BLOCK);
    const uint64_t floats = c->backend->memory_types[0].largest_allocation / 4 / WINOGRAD_CELLS;
    if (f->shape.groups > 1 || tiles * inputs > floats || tiles * outputs > floats ||
        inputs * outputs > floats)
        return false;
    if (c->host->node_hint(c->node, "convolution"))
        return is_hinted(c, "winograd");
    const uint64_t direct_multiplies = (uint64_t)y.batch * y.height * y.width * 3 * 3;
    const bool halves_the_multiplies = 2 * WINOGRAD_CELLS * tiles <= direct_multiplies;
    return !c->half && c->partition->thrift == NNC_THRIFT_NONE && tiles >= WINOGRAD_TILES &&
           halves_the_multiplies && f->shape.inputs >= WINOGRAD_CHANNELS &&
           f->shape.outputs >= WINOGRAD_CHANNELS;
}

/* The transformed tiles stay in fp32 whatever the precision: the transforms magnify rounding. */
static void emit_winograd(compiler *c, const gemm *p, const filter *f) {
    const nchw_shape y = p->out.y.shape;
    winograd_params params = {.x_shape = p->x.shape,
                              .x = p->x.layout,
                              .pad_top = p->params.down.pad,
                              .pad_left = p->params.across.pad,
                              .tiles_down = tiles_along(y.height),
                              .tiles_across = tiles_along(y.width),
                              .out = epilogue_of(&p->out)};
    const int tiles = y.batch * params.tiles_down * params.tiles_across;
    gemm cells = {.x = new_buffer_nc4hw4(
                      c, (nchw_shape){WINOGRAD_CELLS, p->x.shape.channels, 1, tiles}, false),
                  .params = {.down = pointwise_window(1), .across = pointwise_window(tiles)},
                  .out = {.bias = bias_weights(c, NULL, y.channels), .activation = identity},
                  .matrices = WINOGRAD_CELLS,
                  .flops = p->flops};
    cells.out.y = new_buffer_nc4hw4(c, (nchw_shape){WINOGRAD_CELLS, y.channels, 1, tiles}, false);
    cells.weights = winograd_weights(c, f, &cells.params);

    params.tiles = cells.x.layout;
    emit_per_vec4(
        c, (nchw_shape){1, p->x.shape.channels, 1, tiles},
        (dispatch){.kernel = "winograd_input",
                   .arguments = {reads("x", p->x.region), writes("tiles", cells.x.region)},
                   PARAMS(params)});
    emit_gemm(c, cells);

    char defines[DEFINES_SIZE];
    snprintf(defines, sizeof defines, " -DFUNCTION=%d", p->out.activation.function);
    params.tiles = cells.out.y.layout;
    dispatch last = {.kernel = "winograd_output",
                     .defines = defines,
                     .arguments = {reads("tiles", cells.out.y.region)},
                     PARAMS(params)};
    epilogue_arguments(&p->out, cells.out.y.region, last.arguments + 1);
    emit_per_vec4(c, (nchw_shape){1, y.channels, 1, tiles}, last);

    gemm exact = *p;
    exact.weights = gemm_weights(c, f, &exact.params);
    emit_winograd_repair(c, exact, tiles);
}

static bool wants_direct(const compiler *c, const gemm *p, const filter *f) {
    const window *down = &p->params.down;
    if (down->taps == 0 || p->params.across.taps == 0 || down->taps > DIRECT_TAPS ||
        down->stride > DIRECT_STRIDE || down->dilation > DIRECT_DILATION || is_hinted(c, "gemm"))
        return false;
    if (is_hinted(c, "direct") || (f->shape.inputs == 1 && f->shape.outputs == 1))
        return true;
    /* It saves loads where the taps of neighbouring outputs overlap. A GPU with fast local memory
     * saves more by staging, unless the GEMM would multiply by the zeros in a slice. */
    const bool overlaps = down->dilation == 1 && down->taps > down->stride;
    const gpu_family *family = c->backend->family;
    return overlaps && p->out.y.shape.height >= 4 &&
           (p->x.shape.channels < 4 || (!family->stages && !family->is_cpu));
}

static void emit_convolution(compiler *c, gemm p, const filter *f) {
    const struct filter_shape *s = &f->shape;
    const nchw_shape y = p.out.y.shape;
    p.flops = 2 * (uint64_t)y.batch * y.height * y.width * y.channels *
              (uint64_t)(s->inputs * s->taps_down * s->taps_across);
    if (wants_winograd(c, &p, f)) {
        emit_winograd(c, &p, f);
        return;
    }
    const bool direct = wants_direct(c, &p, f);
    const bool depthwise = direct && s->inputs == 1 && s->outputs == 1;
    p.weights = depthwise ? depthwise_weights(c, f) : gemm_weights(c, f, &p.params);
    p.mixes_groups =
        !depthwise && s->groups > 1 && (s->outputs % WEIGHT_BLOCK != 0 || s->inputs % 4 != 0);
    if (direct)
        emit_direct(c, &p, depthwise);
    else
        emit_gemm(c, p);
}

/* The input, the windows, and the output with all that can be fused into it. */
static gemm begin_convolution(compiler *c) {
    const nnc_node *node = c->node;
    const int64_t rank = c->result->shape.rank;
    gemm p = {.x = nc4hw4_of(c, node->inputs[0], rank),
              .params = {.down = window_down(node), .across = window_across(node)},
              .matrices = 1,
              .half_math = has_half_math(c)};
    p.out.bias = bias_weights(c, nnc_node_input(node, 2), (int)c->result->shape.dims[1]);
    const nnc_tensor *residual = absorb_residual(c);
    if (residual)
        p.out.residual = nc4hw4_of(c, residual, rank);
    p.out.activation = absorb_activation(c);
    p.out.y = result_nc4hw4(c);
    return p;
}

/* Weights laid out as [group][output][input][down][across]. */
static filter filter_of(const compiler *c, const gemm *p) {
    const int64_t groups = nnc_attr_int(c->node, "group", 1);
    const int64_t inputs = p->x.shape.channels / groups, outputs = p->out.y.shape.channels / groups;
    const int64_t down = p->params.down.taps, across = p->params.across.taps;
    return (filter){c->node->inputs[1],
                    {.groups = groups,
                     .outputs = outputs,
                     .inputs = inputs,
                     .taps_down = down,
                     .taps_across = across,
                     .group_step = outputs * inputs * down * across,
                     .output_step = inputs * down * across,
                     .input_step = down * across,
                     .down_step = across,
                     .across_step = 1}};
}

void compile_conv(compiler *c) {
    const gemm p = begin_convolution(c);
    const filter f = filter_of(c, &p);
    emit_convolution(c, p, &f);
}

/* The outputs of a transposed convolution that lie a stride apart all use the same taps, and make
 * an ordinary convolution of those in reverse. Narrows a window and its filter to one phase. */
static void take_phase(window *axis, int phase, int64_t *first, int64_t *step) {
    int period = 1, last = axis->taps - 1;
    while ((int64_t)period * axis->dilation % axis->stride != 0)
        period++;
    while (last >= 0 && (phase + axis->pad - last * axis->dilation) % axis->stride != 0)
        last--;
    *first += last * *step;
    *step *= -period;
    *axis = (window){.size = axis->size,
                     .taps = last < 0 ? 0 : last / period + 1,
                     .stride = 1,
                     .dilation = period * axis->dilation / axis->stride,
                     .pad = (last * axis->dilation - phase - axis->pad) / axis->stride};
}

static nc4hw4 phase_of(nc4hw4 q, int down, int across, const conv_params *whole) {
    const int step_y = whole->down.stride, step_x = whole->across.stride;
    q = nc4hw4_sliced(q, 2, down, (q.shape.height - down + step_y - 1) / step_y, step_y);
    return nc4hw4_sliced(q, 3, across, (q.shape.width - across + step_x - 1) / step_x, step_x);
}

void compile_conv_transpose(compiler *c) {
    const gemm whole = begin_convolution(c);
    const conv_params *windows = &whole.params;
    filter all = filter_of(c, &whole);
    all.shape.output_step = all.shape.input_step;
    all.shape.input_step *= all.shape.outputs;

    for (int down = 0; down < windows->down.stride && down < whole.out.y.shape.height; down++) {
        for (int across = 0; across < windows->across.stride && across < whole.out.y.shape.width;
             across++) {
            gemm p = whole;
            filter f = all;
            take_phase(&p.params.down, down, &f.shape.first, &f.shape.down_step);
            take_phase(&p.params.across, across, &f.shape.first, &f.shape.across_step);
            f.shape.taps_down = p.params.down.taps;
            f.shape.taps_across = p.params.across.taps;
            p.out.y = phase_of(p.out.y, down, across, windows);
            p.out.residual = phase_of(p.out.residual, down, across, windows);
            emit_convolution(c, p, &f);
        }
    }
}
