/* Recipes that the core runs, or finds in its cache, to pack each kind of weights. */
#include "compile/weights.h"

typedef struct recipe recipe;

typedef struct packer {
    const recipe *recipe;
    const uint8_t *source;
    void *destination; /* starts as zeros */
} packer;

struct recipe {
    void (*arrange)(const packer *k);
    const nnc_tensor *tensor;
    /* With the kind of arrangement and the tensor's identity, this decides the bytes. */
    struct {
        struct filter_shape filter;
        int64_t slices, last_first_slice, half, count;
    } plan;
};

static size_t packed_size(const recipe *r) {
    return (size_t)r->plan.count * (r->plan.half ? sizeof(uint16_t) : sizeof(float));
}

static float real_value(const packer *k, int64_t index) {
    const nnc_tensor *tensor = k->recipe->tensor;
    const nnc_quantization *q = &tensor->quantization;
    if (q->count == 0) {
        float number = 0;
        memcpy(&number, k->source + index * 4, sizeof number);
        return number;
    }
    int32_t stored = tensor->type == NNC_INT8 ? (k->source[index] ^ 0x80) - 0x80 : k->source[index];
    if (tensor->type == NNC_INT32)
        memcpy(&stored, k->source + index * 4, sizeof stored);
    const int64_t channel =
        q->count == 1 ? 0
                      : index / nnc_shape_span(&tensor->shape, q->axis + 1, tensor->shape.rank) %
                            (int64_t)q->count;
    return q->scales[channel] * (float)((int64_t)stored - q->zero_points[channel]);
}

static void put(const packer *k, int64_t index, float number) {
    if (k->recipe->plan.half)
        ((uint16_t *)k->destination)[index] = nnc_float_to_half(number);
    else
        ((float *)k->destination)[index] = number;
}

static float tap_value(const packer *k, int64_t channel, int64_t input, int64_t tap) {
    const struct filter_shape *f = &k->recipe->plan.filter;
    const uint32_t group = (uint32_t)channel / (uint32_t)f->outputs;
    const uint32_t down = (uint32_t)tap / (uint32_t)f->taps_across;
    return real_value(k, f->first + group * f->group_step +
                             (channel - group * f->outputs) * f->output_step +
                             input * f->input_step + down * f->down_step +
                             (tap - down * f->taps_across) * f->across_step);
}

static nnc_status pack(const nnc_host *host, const void *data, void *destination) {
    const recipe *r = data;
    const void *source = NULL;
    memset(destination, 0, packed_size(r));
    if (!r->tensor)
        return NNC_OK;
    NNC_TRY(host->read_constant(r->tensor, &source));
    r->arrange(&(packer){r, source, destination});
    host->finish_constant(r->tensor, 0, nnc_tensor_bytes(r->tensor));
    return NNC_OK;
}

region add_weights(compiler *c, nnc_weights_spec spec, const void *data, size_t data_size) {
    region r = {.memory_type = MEMORY_BUFFER, .size = spec.size, .aligned = true};
    spec.struct_size = sizeof spec;
    spec.memory_type = MEMORY_BUFFER;
    spec.data = keep(c, data, data_size);
    if (c->status == NNC_OK && spec.size > c->backend->memory_types[0].largest_allocation)
        c->status =
            c->host->fail(NNC_ERROR_LIMIT, "its packed weights are too large for the device");
    if (c->status == NNC_OK)
        c->status = c->host->program->add_weights(c->program, &spec, &r.buffer);
    return r;
}

static region add_recipe(compiler *c, const char *kind, recipe r) {
    uint64_t key = nnc_hash(nnc_hash(NNC_HASH_SEED, kind, strlen(kind)), &r.plan, sizeof r.plan);
    if (r.tensor) {
        const nnc_quantization *q = &r.tensor->quantization;
        key = nnc_hash(key, &r.tensor->identity, sizeof r.tensor->identity);
        key = nnc_hash(key, &q->axis, q->count > 1 ? sizeof q->axis : 0);
        key = nnc_hash(key, q->scales, q->count * sizeof *q->scales);
        key = nnc_hash(key, q->zero_points, q->count * sizeof *q->zero_points);
    }
    const nnc_weights_spec spec = {.size = packed_size(&r), .key = key, .pack = pack};
    region packed = add_weights(c, spec, &r, sizeof r);
    packed.half = r.plan.half;
    return packed;
}

/* ---- GEMM: [block][tap][input][WEIGHT_BLOCK] ---- */

static int64_t block_count(const struct filter_shape *f) {
    return (f->groups * f->outputs + WEIGHT_BLOCK - 1) / WEIGHT_BLOCK;
}

/* A block whose outputs belong to several groups reads the inputs of them all, and holds zeros
 * where an output meets an input of another group. */
static void arrange_gemm(const packer *k) {
    const struct filter_shape *f = &k->recipe->plan.filter;
    const int64_t taps = f->taps_down * f->taps_across, depth = k->recipe->plan.slices * 4;
    for (int64_t channel = 0; channel < f->groups * f->outputs; channel++) {
        const int64_t skipped = 4 * first_slice((int)channel, (int)f->inputs, (int)f->outputs,
                                                (int)k->recipe->plan.last_first_slice);
        const int64_t first =
            channel / WEIGHT_BLOCK * taps * depth + channel / f->outputs * f->inputs - skipped;
        for (int64_t input = 0; input < f->inputs; input++)
            for (int64_t tap = 0; tap < taps; tap++)
                put(k, (first + tap * depth + input) * WEIGHT_BLOCK + channel % WEIGHT_BLOCK,
                    tap_value(k, channel, input, tap));
    }
}

/* The most input slices that a block of outputs reads. */
static int64_t widest_block(const struct filter_shape *f) {
    const int64_t channels = f->groups * f->outputs;
    int64_t widest = 0;
    for (int64_t first = 0; first < channels; first += WEIGHT_BLOCK) {
        const int64_t last =
            (first + WEIGHT_BLOCK < channels ? first + WEIGHT_BLOCK : channels) - 1;
        const int64_t slices =
            ((last / f->outputs + 1) * f->inputs + 3) / 4 - first / f->outputs * f->inputs / 4;
        widest = slices > widest ? slices : widest;
    }
    return widest;
}

static recipe gemm_recipe(const filter *f, int64_t taps, int64_t matrices, conv_params *p) {
    recipe r = {.tensor = f->tensor, .plan.filter = f->shape};
    r.plan.slices = widest_block(&f->shape);
    r.plan.last_first_slice = (f->shape.groups * f->shape.inputs + 3) / 4 - r.plan.slices;
    const int64_t block = (taps ? taps : 1) * r.plan.slices * 4 * WEIGHT_BLOCK;
    r.plan.count = matrices * block_count(&f->shape) * block;

    p->slices = (int)r.plan.slices;
    p->last_first_slice = (int)r.plan.last_first_slice;
    p->group_inputs = (int)f->shape.inputs;
    p->group_outputs = (int)f->shape.outputs;
    p->weights = (weight_layout){(int)(r.plan.count / matrices), (int)block, WEIGHT_BLOCK};
    return r;
}

region gemm_weights(compiler *c, const filter *f, conv_params *p) {
    recipe r = gemm_recipe(f, f->shape.taps_down * f->shape.taps_across, 1, p);
    r.arrange = arrange_gemm;
    r.plan.half = c->half;
    return add_recipe(c, "gemm", r);
}

/* ---- Winograd: a pointwise GEMM for each cell of a transformed tile ---- */

static void spread_taps(const double *taps, int step, double *spread, int spread_step) {
    static const double points[] = {0, 1, -1, 2, -2}, divisors[] = {4, -6, -6, 24, 24};
    for (int i = 0; i < WINOGRAD_IN - 1; i++)
        spread[i * spread_step] =
            (taps[0] + points[i] * (taps[step] + points[i] * taps[2 * step])) / divisors[i];
    spread[(WINOGRAD_IN - 1) * spread_step] = taps[2 * step];
}

static void arrange_winograd(const packer *k) {
    const struct filter_shape *f = &k->recipe->plan.filter;
    const int64_t depth = k->recipe->plan.slices * 4,
                  matrix = k->recipe->plan.count / WINOGRAD_CELLS;
    for (int64_t at = 0; at < matrix; at++) {
        const int64_t input = at / WEIGHT_BLOCK % depth;
        const int64_t channel = at / WEIGHT_BLOCK / depth * WEIGHT_BLOCK + at % WEIGHT_BLOCK;
        if (input >= f->inputs || channel >= f->outputs)
            continue;
        double taps[9], tall[WINOGRAD_IN * 3], tile[WINOGRAD_CELLS];
        for (int tap = 0; tap < 9; tap++)
            taps[tap] = tap_value(k, channel, input, tap);
        for (int column = 0; column < 3; column++)
            spread_taps(taps + column, 3, tall + column, 3);
        for (int row = 0; row < WINOGRAD_IN; row++)
            spread_taps(tall + row * 3, 1, tile + row * WINOGRAD_IN, 1);
        for (int cell = 0; cell < WINOGRAD_CELLS; cell++)
            put(k, cell * matrix + at, (float)tile[cell]);
    }
}

region winograd_weights(compiler *c, const filter *f, conv_params *p) {
    recipe r = gemm_recipe(f, 1, WINOGRAD_CELLS, p);
    r.arrange = arrange_winograd;
    return add_recipe(c, "winograd", r);
}

/* ---- NC4HW4: [slice][tap][4], which depthwise filters and plain tensors share ---- */

/* The groups are the channels, and the outputs of each are taken as batches. */
static void arrange_nc4hw4(const packer *k) {
    const struct filter_shape *f = &k->recipe->plan.filter;
    const int64_t taps = f->taps_down * f->taps_across, slices = (f->groups + 3) / 4;
    for (int64_t channel = 0; channel < f->groups; channel++)
        for (int64_t batch = 0; batch < f->outputs; batch++)
            for (int64_t tap = 0; tap < taps; tap++)
                put(k, ((batch * slices + channel / 4) * taps + tap) * 4 + channel % 4,
                    tap_value(k, channel * f->outputs + batch, 0, tap));
}

static region add_nc4hw4(compiler *c, const filter *f, bool half) {
    const struct filter_shape *s = &f->shape;
    const int64_t count = s->outputs * ((s->groups + 3) / 4) * s->taps_down * s->taps_across * 4;
    return add_recipe(
        c, "nc4hw4",
        (recipe){arrange_nc4hw4, f->tensor, {.filter = *s, .half = half, .count = count}});
}

region depthwise_weights(compiler *c, const filter *f) {
    return add_nc4hw4(c, f, c->half);
}

region nc4hw4_weights(compiler *c, const nnc_tensor *tensor, nchw_shape shape) {
    const int64_t plane = (int64_t)shape.height * shape.width;
    const filter f = {tensor,
                      {.groups = shape.channels,
                       .outputs = shape.batch,
                       .taps_down = 1,
                       .taps_across = plane,
                       .group_step = plane,
                       .output_step = shape.channels * plane,
                       .across_step = 1}};
    return add_nc4hw4(c, &f, false);
}

region bias_weights(compiler *c, const nnc_tensor *bias, int channels) {
    return nc4hw4_weights(c, bias, (nchw_shape){1, channels, 1, 1});
}

region dequantized_weights(compiler *c, const nnc_tensor *tensor) {
    return bias_weights(c, tensor, (int)nnc_shape_count(&tensor->shape));
}
