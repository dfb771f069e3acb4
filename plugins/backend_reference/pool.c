/* MaxPool and AveragePool. A window that lies wholly in the padding gives the lowest number, or
 * zero. */
#include "kernel.h"

#include "common/window.h"

#include <math.h>

typedef struct pool {
    view x;
    int64_t rank;
    window_axis axes[NNC_MAX_RANK];
    int64_t cell[NNC_MAX_RANK];
    tap_range ranges[NNC_MAX_RANK];
    /* Of the window so far: */
    double sum;
    double best;
    int64_t best_offset;
} pool;

static void visit(pool *p, int64_t axis, int64_t outer) {
    const window_axis *w = &p->axes[axis];
    for (int64_t tap = p->ranges[axis].first; tap < p->ranges[axis].end; tap++) {
        const int64_t offset = outer * w->input + tap_position(w, p->cell[axis], tap);
        if (axis + 1 < p->rank) {
            visit(p, axis + 1, offset);
            continue;
        }
        const double value = get_real(p->x, offset);
        p->sum += value;
        if (p->best_offset < 0 || value > p->best || isnan(value)) {
            p->best = value;
            p->best_offset = offset;
        }
    }
}

/* An offset with the spatial axes' order reversed, for `storage_order`. */
static int64_t column_major(const pool *p, int64_t offset) {
    int64_t within = 0;
    for (int64_t axis = p->rank - 1; axis >= 0; axis--) {
        within = within * p->axes[axis].input + offset % p->axes[axis].input;
        offset /= p->axes[axis].input;
    }
    return offset * stride_of(p->x, 1) + within;
}

static nnc_status run_pool(const kernel_call *call) {
    const view y = output(call, 0);
    const bool averages = nnc_node_is(call->node, "AveragePool");
    const bool counts_padding = int_attr(call, "count_include_pad");
    const bool reverses = int_attr(call, "storage_order");
    const int64_t planes = dim(y, 0) * dim(y, 1), cell_count = stride_of(y, 1);
    pool p = {.x = input(call, 0), .rank = y.shape->rank - 2};
    nnc_shape cells = {.rank = p.rank};
    for (int64_t i = 0; i < p.rank; i++) {
        p.axes[i] = window_axis_of(call->node, i);
        cells.dims[i] = p.axes[i].output;
    }
    for (int64_t cell = 0; cell < cell_count && goes_on(call);
         cell++, next_position(&cells, p.cell)) {
        double divisor = 1;
        for (int64_t i = 0; i < p.rank; i++) {
            p.ranges[i] = window_taps(&p.axes[i], p.cell[i]);
            divisor *= (double)window_divisor(&p.axes[i], p.cell[i], counts_padding);
        }
        for (int64_t plane = 0, at = cell; plane < planes && goes_on_at(call, plane + 1);
             plane++, at += cell_count) {
            p.sum = 0;
            p.best = -INFINITY;
            p.best_offset = -1;
            visit(&p, 0, plane);
            set_nearest(y, at, averages ? p.sum / divisor : p.best);
            if (call->node->output_count > 1)
                ((int64_t *)call->outputs[1])[at] = reverses && p.best_offset >= 0
                                                        ? column_major(&p, p.best_offset)
                                                        : p.best_offset;
        }
    }
    return NNC_OK;
}

const kernel pool_kernels[] = {{"AveragePool", run_pool}, {"MaxPool", run_pool}, {NULL}};
