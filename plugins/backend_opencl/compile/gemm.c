/* Adding the dispatches of the GEMM, GEMV and direct kernels. */
#include "compile/gemm.h"

#include <stdio.h>

bool has_half_math(const compiler *c) {
    return c->half && c->backend->device.has_half;
}

window pointwise_window(int size) {
    return (window){.size = size, .taps = 1, .stride = 1, .dilation = 1};
}

epilogue epilogue_of(const gemm_output *out) {
    return (epilogue){out->y.shape, out->y.layout, out->residual.layout,
                      out->residual.region.memory_type != 0, out->activation};
}

void epilogue_arguments(const gemm_output *out, region stand_in, argument *arguments) {
    const region residual = out->residual.region;
    arguments[0] = reads("bias", out->bias);
    arguments[1] = reads("residual", residual.memory_type ? residual : stand_in);
    arguments[2] = writes("y", out->y.region);
}

/* `d` has the kernel and the grid, and `extra` its own build options. */
static void emit_kernel(compiler *c, const gemm *p, const char *label, const char *extra,
                        dispatch d) {
    conv_params params = p->params;
    params.x = p->x.layout;
    params.out = epilogue_of(&p->out);
    params.out.shape.batch /= p->matrices;

    char defines[2 * DEFINES_SIZE];
    snprintf(defines, sizeof defines, " -DFUNCTION=%d%s%s", p->out.activation.function,
             p->half_math ? " -DHALF_MATH" : "", extra);
    d.defines = defines;
    d.mixes_groups = p->mixes_groups;
    d.params = &params;
    d.params_size = sizeof params;
    d.arguments[0] = reads("x", p->x.region);
    d.arguments[1] = reads("w", p->weights);
    epilogue_arguments(&p->out, p->x.region, d.arguments + 2);
    emit(c, label, p->flops, d);
}

static bool stays_inside(const window *axis, int outputs) {
    return axis->taps == 1 && axis->pad <= 0 &&
           (outputs - 1) * axis->stride - axis->pad < axis->size;
}

static bool is_one_line(const nc4hw4 *q) {
    return q->region.memory_type == MEMORY_BUFFER &&
           q->layout.row == q->shape.width * q->layout.column;
}

/* Makes the rows of a pointwise convolution one, which spares the kernel its divisions. */
static void join_rows(gemm *p) {
    nchw_shape *shape = &p->out.y.shape;
    const window down = pointwise_window(shape->height), across = pointwise_window(shape->width);
    if (memcmp(&p->params.down, &down, sizeof down) != 0 ||
        memcmp(&p->params.across, &across, sizeof across) != 0 || !is_one_line(&p->x) ||
        !is_one_line(&p->out.y) ||
        (p->out.residual.region.memory_type && !is_one_line(&p->out.residual)))
        return;
    shape->width *= shape->height;
    shape->height = 1;
    p->params.down = pointwise_window(1);
    p->params.across = pointwise_window(shape->width);
}

void emit_gemm(compiler *c, gemm p) {
    join_rows(&p);
    const nchw_shape shape = p.out.y.shape;
    const uint64_t rows = (uint64_t)(shape.batch / p.matrices) * shape.height * shape.width;
    const bool pointwise =
        stays_inside(&p.params.down, shape.height) && stays_inside(&p.params.across, shape.width);
    const bool reads_all_slices = p.params.last_first_slice == 0;
    if (pointwise && reads_all_slices && p.matrices == 1 && rows <= FEW_ROWS)
        emit_kernel(c, &p, "gemv", " -DPOINTWISE -DTILE_N=4",
                    (dispatch){.kernel = "gemv",
                               .grid = GRID_TEAMS,
                               .work = {p.params.slices, divide_up(shape.channels, 4), rows}});
    else
        emit_kernel(c, &p, "gemm", pointwise ? " -DPOINTWISE" : "",
                    (dispatch){.kernel = "gemm",
                               .grid = GRID_GEMM,
                               .work = {rows, shape.channels, p.matrices},
                               .may_stage = reads_all_slices});
}

void emit_direct(compiler *c, const gemm *p, bool depthwise) {
    const nchw_shape shape = p->out.y.shape;
    const window *down = &p->params.down;
    char defines[DEFINES_SIZE];
    snprintf(defines, sizeof defines, " -DTAPS=%d -DSTRIDE=%d -DDILATION=%d -DLANES=%d%s",
             down->taps, down->stride, down->dilation,
             depthwise || p->x.shape.channels > 4 ? 4 : p->x.shape.channels,
             depthwise ? " -DDEPTHWISE" : "");
    emit_kernel(
        c, p, depthwise ? "depthwise" : "direct", defines,
        (dispatch){.kernel = "direct",
                   .grid = depthwise ? GRID_DEPTHWISE : GRID_DIRECT,
                   .work = {shape.height, shape.channels, (uint64_t)shape.batch * shape.width}});
}

void emit_winograd_repair(compiler *c, gemm p, int tiles) {
    p.half_math = false;
    p.flops = 0;
    emit_kernel(c, &p, "winograd_repair", " -DTILE_N=4",
                (dispatch){.kernel = "winograd_repair",
                           .grid = GRID_TEAMS,
                           .work = {p.params.slices, tiles}});
}
