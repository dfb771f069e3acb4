/* Packs a filter for Winograd's method. */
#include "cpu/ops/winograd.h"

#include <math.h>

/* With at least this gain, an input that is large enough to overflow its transform has an infinite
 * energy. */
#define LEAST_GAIN 0x1p-40F

winograd_filter winograd_filter_of(const cpu_kernels *kernels, const filter_shape *shape,
                                   int64_t form, int64_t slab) {
    const winograd_form sides = kernels->winograd[form].form;
    const int64_t inputs = round_up(shape->groups * shape->inputs, CACHE_LINE_FLOATS);
    const int64_t outputs = round_up(shape->groups * shape->outputs, kernels->lanes);
    winograd_filter w = {*shape, form, slab, .biases = inputs};
    w.runs = slab ? sides.r_y * sides.r_x : winograd_height(sides) * winograd_width(sides);
    w.panels = w.biases + round_up(outputs, CACHE_LINE_FLOATS);
    w.gains = w.panels + outputs * w.runs * shape->inputs;
    w.end = w.gains + inputs;
    return w;
}

/* Writes [tap][input][width] for some inputs and outputs of the group at `source`. Merged groups
 * lie along the diagonal. */
static void gather_slab(const filter_shape *f, const char *source, row_range inputs,
                        row_range outputs, int64_t width, float *to) {
    const int64_t taps = f->height * f->width;
    const int64_t run = (inputs.end - inputs.begin) * width;
    const int64_t own_inputs = f->inputs / f->merged;
    const int64_t own_outputs = f->outputs / f->merged;
    if (f->merged > 1 || outputs.end - outputs.begin < width)
        memset(to, 0, (size_t)(taps * run) * sizeof *to);
    for (int64_t tap = 0; tap < taps; tap++)
        for (int64_t own = 0; own < f->merged; own++) {
            const int64_t origin = filter_tap_offset(f, tap) + own * (f->group_stride / f->merged);
            const int64_t count = lesser(own_outputs, outputs.end - outputs.begin);
            for (int64_t k = inputs.begin; k < lesser(inputs.end, own_inputs); k++) {
                const int64_t at = origin + k * f->input_stride + outputs.begin * f->output_stride;
                float *row = to + tap * run + (own * own_inputs + k - inputs.begin) * width;
                for (int64_t n = 0, stride = f->output_stride; n < count; n++)
                    row[own * own_outputs + n] = packing_float(source, at + n * stride);
            }
        }
}

typedef struct packer {
    const cpu_kernels *kernels;
    const winograd_filter *filter;
    float *ones, *energies; /* as many as a panel is wide, and as it has inputs */
    float *taps;            /* a panel that is yet to be transformed */
} packer;

/* Adds the squares of a slab's weights to their inputs' sums, and tells whether all are finite. */
static bool add_squares(const packer *p, const float *slab, int64_t depth, int64_t width,
                        float *sums) {
    const filter_shape *f = &p->filter->shape;
    bool finite = true;
    for (int64_t tap = 0; tap < f->height * f->width; tap++) {
        p->kernels->energies(&(line_job){depth, width, slab + tap * depth * width, width,
                                         p->energies, .gain = p->ones});
        for (int64_t k = 0; k < depth; k++)
            sums[k] += p->energies[k];
    }
    for (int64_t k = 0; k < depth; k++)
        finite &= sums[k] < INFINITY;
    return finite;
}

static void pack_panel(const packer *p, const char *source, row_range outputs, float *sums,
                       float *to) {
    const winograd_filter *w = p->filter;
    const filter_shape *f = &w->shape;
    const int64_t width = round_up(outputs.end - outputs.begin, p->kernels->lanes);
    for (int64_t k = 0; w->slab && k < f->inputs; k += w->slab) {
        const int64_t depth = lesser(w->slab, f->inputs - k);
        float *slab = to + k * w->runs * width;
        gather_slab(f, source, (row_range){k, k + depth}, outputs, width, slab);
        add_squares(p, slab, depth, width, sums + k);
    }
    if (w->slab)
        return;
    const winograd_kernels *transform = &p->kernels->winograd[w->form];
    const int64_t run = f->inputs * width;
    gather_slab(f, source, (row_range){0, f->inputs}, outputs, width, p->taps);
    if (add_squares(p, p->taps, f->inputs, width, sums)) {
        for (int row = 0; row < winograd_height(transform->form); row++)
            transform->weights(p->taps, run, run, row,
                               to + row * winograd_width(transform->form) * run, run);
        return;
    }
    memset(to, 0, (size_t)(w->runs * run) * sizeof *to);
    memcpy(to, p->taps, (size_t)(f->height * f->width * run) * sizeof *to);
    to[w->runs * run - 1] = NAN;
}

static nnc_status pack_filter(const packing *recipe, const char *const *data, void *destination) {
    const winograd_filter *w = recipe->params;
    const filter_shape *f = &w->shape;
    const cpu_kernels *k = recipe->kernels;
    const int64_t panel = w->slab ? 0 : f->height * f->width * f->inputs * k->widest_panel;
    float *room = recipe->host->allocate(
        recipe->host, (size_t)(panel + k->widest_panel + f->inputs), sizeof *room);
    if (!room)
        return NNC_ERROR_NO_MEMORY;
    const packer p = {k, w, room + panel, room + panel + k->widest_panel, room};
    for (int64_t i = 0; i < k->widest_panel; i++)
        p.ones[i] = 1;

    float *packed = memset(destination, 0, (size_t)w->panels * sizeof *packed);
    float *gains = memset(packed + w->gains, 0, (size_t)(w->end - w->gains) * sizeof *gains);
    if (data[1])
        memcpy(packed + w->biases, data[1], (size_t)(f->groups * f->outputs) * sizeof *packed);
    const bool in_file_order = f->output_stride > f->input_stride && f->groups == 1;
    for (int64_t group = 0; group < f->groups; group++)
        for (int64_t i = 0, given_back = 0; i < gemm_panel_count(k, f->outputs); i++) {
            const row_range outputs = {gemm_panel_start(k, f->outputs, i),
                                       gemm_panel_start(k, f->outputs, i + 1)};
            const int64_t done = outputs.begin * f->output_stride * (int64_t)sizeof *packed;
            if (in_file_order && done - given_back > GIVE_BACK_BYTES) {
                recipe->host->finish_constant(recipe->sources[0], 0, (size_t)done);
                given_back = done;
            }
            pack_panel(&p,
                       data[0] + (f->offset + group * f->group_stride) * (int64_t)sizeof *packed,
                       outputs, gains + group * f->inputs,
                       packed + winograd_panel_at(w, group, outputs.begin));
        }
    for (int64_t i = 0; i < f->groups * f->inputs; i++)
        gains[i] = sqrtf(gains[i]) + LEAST_GAIN;
    recipe->host->release(recipe->host, room);
    return NNC_OK;
}

view add_winograd_filter(compiler *c, const conv_layer *layer, const winograd_filter *filter) {
    return add_weights(c, &(packing){"winograd filter",
                                     pack_filter,
                                     {layer->weights, layer->bias},
                                     PARAMS(*filter),
                                     .bytes = filter->end * (int64_t)sizeof(float)});
}
