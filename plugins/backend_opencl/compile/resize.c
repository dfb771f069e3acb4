/* Resize over the spatial axes, by a table of taps. */
#include "common/resize.h"
#include "compile/operators.h"
#include "compile/weights.h"

enum { MOST_TAPS = 64 };

/* Down, then across. A tensor of rank 3 has one row, which its batch axis can stand for. */
typedef struct resize_axes {
    resize_axis axes[2];
} resize_axes;

static resize_axes axes_of(const nnc_node *node) {
    const int64_t rank = node->inputs[0]->shape.rank;
    resize_axes both = {{resize_axis_of(node, rank == 4 ? 2 : 0), resize_axis_of(node, rank - 1)}};
    if (rank == 3)
        both.axes[0].output_size = 1;
    return both;
}

const char *refuse_resize(const nnc_node *node) {
    if (node->outputs[0]->type != NNC_FLOAT32 || !can_be_nc4hw4(node->inputs[0]) ||
        !resize_axis_of(node, 0).unchanged || !resize_axis_of(node, 1).unchanged)
        return "it resizes float32 over one or two spatial axes";
    const resize_axes both = axes_of(node);
    if (both.axes[0].crops || both.axes[1].crops)
        return "it does not extrapolate";
    if (both.axes[0].tap_count > MOST_TAPS || both.axes[1].tap_count > MOST_TAPS)
        return "its filter is too wide";
    return NULL;
}

static nnc_status pack_taps(const nnc_host *host, const void *data, void *destination) {
    const resize_axes *both = data;
    resize_tap *tap = destination;
    (void)host;
    for (const resize_axis *axis = both->axes; axis < both->axes + 2; axis++) {
        for (int64_t cell = 0; cell < axis->output_size; cell++) {
            int64_t indices[MOST_TAPS];
            float weights[MOST_TAPS];
            resize_taps(axis, cell, indices, weights);
            for (int64_t i = 0; i < axis->tap_count; i++)
                *tap++ = (resize_tap){(int)indices[i], weights[i]};
        }
    }
    return NNC_OK;
}

static region tap_table(compiler *c, const resize_axes *both) {
    nnc_weights_spec spec = {.key = nnc_hash(NNC_HASH_SEED, "resize", 6), .pack = pack_taps};
    for (const resize_axis *a = both->axes; a < both->axes + 2; a++) {
        const double rule[] = {a->mode,
                               (double)a->input_size,
                               (double)a->output_size,
                               a->unchanged,
                               a->transform,
                               a->rounding,
                               a->scale,
                               a->roi_start,
                               a->roi_end,
                               a->cubic_a,
                               a->stretch,
                               a->exclude_outside};
        spec.key = nnc_hash(spec.key, rule, sizeof rule);
        spec.size += (uint64_t)(a->output_size * a->tap_count) * sizeof(resize_tap);
    }
    return add_weights(c, spec, both, sizeof *both);
}

void compile_resize(compiler *c) {
    const resize_axes both = axes_of(c->node);
    const nc4hw4 x = nc4hw4_of(c, c->node->inputs[0], c->result->shape.rank);
    const region table = tap_table(c, &both);
    const nc4hw4 y = result_nc4hw4(c);
    const resize_params p = {y.shape, x.layout, y.layout, (int)both.axes[0].tap_count,
                             (int)both.axes[1].tap_count};
    emit_per_vec4(c, y.shape,
                  (dispatch){.kernel = "resize",
                             .arguments = {reads("x", x.region), reads_positions(table),
                                           writes("y", y.region)},
                             PARAMS(p)});
}
