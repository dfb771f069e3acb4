/* Which nodes compute in halves, and the conversions around them. */
#include "cpu/halves/halves.h"

#include "cpu/ops/walk.h"

bool may_use_halves(const compiler *c, const nnc_node *node) {
    const char *hint = c->cpu->halves.name ? c->host->node_hint(node, "precision") : NULL;
    return hint && strcmp(hint, "fp16") == 0;
}

static bool is_in_halves(compiler *c, const nnc_tensor *x) {
    return x && x->type == NNC_FLOAT32 && info_of(c, x)->view.type == NNC_FLOAT16;
}

bool follows_halves(compiler *c, const nnc_node *node) {
    for (uint32_t i = 0; i < node->input_count; i++)
        if (is_in_halves(c, node->inputs[i]))
            return true;
    return false;
}

bool moves_halves(compiler *c, const nnc_node *node) {
    return is_in_halves(c, node->inputs[0]) && !info_of(c, node->outputs[0])->leaves;
}

/* ---- Weights ---- */

static nnc_status pack_rounded(const packing *p, const char *const *data, void *destination) {
    const int64_t count = p->bytes / p->kernels->element_size;
    cpu_kernels tiles = *p->kernels;
    packing of_floats = *p;
    float *floats = p->host->allocate(p->host, (size_t)count, sizeof *floats);
    if (!floats)
        return NNC_ERROR_NO_MEMORY;
    tiles.transpose = p->kernels->floats->transpose;
    of_floats.kernels = &tiles;
    of_floats.bytes = count * (int64_t)sizeof *floats;
    const nnc_status status = p->pack_floats(&of_floats, data, floats);
    p->kernels->narrow(floats, destination, count);
    p->host->release(p->host, floats);
    return status;
}

view add_real_weights(compiler *c, const packing *of_floats) {
    packing p = *of_floats;
    if (real_type(c) == NNC_FLOAT16) {
        p.pack_floats = p.pack;
        p.pack = pack_rounded;
        p.bytes /= 2;
    }
    return add_weights(c, &p);
}

static nnc_status copy_constant(const packing *p, const char *const *data, void *destination) {
    memcpy(destination, data[0], (size_t)p->bytes);
    return NNC_OK;
}

view add_halved_constant(compiler *c, const nnc_tensor *constant) {
    view v = add_real_weights(c, &(packing){"constant",
                                            copy_constant,
                                            {constant},
                                            .bytes = (int64_t)nnc_tensor_bytes(constant)});
    v.type = NNC_FLOAT16;
    v.shape = constant->shape;
    dense_strides(&v.shape, v.strides);
    return v;
}

/* ---- Conversions ---- */

static void convert_run(const step *s, char *const *data, int64_t count) {
    if (s->operands[0].type == NNC_FLOAT16)
        s->kernels->narrow((const float *)data[1], data[0], count);
    else
        s->kernels->widen(data[1], (float *)data[0], count);
}

static void convert_plane(const step *s, const plane *p) {
    if (p->column_strides[0] != 1 || p->column_strides[1] != 1 || p->columns < RUN_BLOCK) {
        visit_as_runs(s, p, convert_run);
        return;
    }
    for (int64_t row = 0; row < p->rows; row++) {
        char *data[2];
        for (int k = 0; k < 2; k++)
            data[k] =
                p->data[k] + row * p->row_strides[k] * (int64_t)nnc_type_size(s->operands[k].type);
        convert_run(s, data, p->columns);
    }
}

void add_conversion(compiler *c, view to, view from) {
    const cpu_kernels *own = c->kernels;
    walk w = {convert_plane};
    step s = {.kernel = to.type == NNC_FLOAT16 ? "to_halves" : "to_floats",
              PARAMS(w),
              OPERANDS(to, from)};
    c->kernels = &c->cpu->halves;
    add_walk(c, &s, &w, 0.4);
    c->kernels = own;
}

void activate_as_floats(const cpu_kernels *halves, const map_job *job) {
    float run[RUN_ELEMENTS];
    for (int64_t row = 0; row < job->rows; row++)
        for (int64_t i = 0, count = 0; i < job->columns; i += count) {
            count = lesser(RUN_ELEMENTS, job->columns - i);
            halves->widen(real_at(halves, job->in[0].data, row * job->in[0].stride + i), run,
                          count);
            activate_rows(halves->floats, job->then, run, 0, 1, count);
            halves->narrow(run, real_at(halves, job->out, row * job->out_stride + i), count);
        }
}
