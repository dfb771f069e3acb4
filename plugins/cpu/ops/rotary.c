/* Rotary embedding: turns pairs of a head's elements through the angles of their token. */
#include "cpu/compile/compiler.h"

enum { OUT, IN, COSINES, SINES };
enum { BATCH, HEAD, TOKEN, ELEMENT };

/* A pair's elements are `apart`, and pairs begin every `spacing` elements. */
static inline void turn_pairs(float *restrict out, const float *restrict in,
                              const float *restrict cosines, const float *restrict sines,
                              int64_t count, int64_t spacing, int64_t apart) {
    for (int64_t i = 0; i < count; i++)
        out[i * spacing] = in[i * spacing] * cosines[i] - in[i * spacing + apart] * sines[i];
    for (int64_t i = 0; i < count; i++)
        out[i * spacing + apart] =
            in[i * spacing + apart] * cosines[i] + in[i * spacing] * sines[i];
}

static float *head_at(const step *s, const frame *f, int operand, int64_t batch, int64_t token,
                      int64_t head) {
    const int64_t *strides = s->operands[operand].strides;
    return (float *)f->data[operand] + batch * strides[BATCH] + head * strides[HEAD] +
           token * strides[TOKEN];
}

static void run(const step *s, const frame *f, int64_t part) {
    const bool interleaved = *(const bool *)s->params;
    const int64_t *dims = s->operands[OUT].shape.dims;
    const int64_t pairs = s->operands[COSINES].shape.dims[ELEMENT];
    const row_range tokens = share_of(dims[BATCH] * dims[TOKEN], 1, part, s->parts);
    for (int64_t i = tokens.begin; i < tokens.end; i++) {
        const int64_t batch = i / dims[TOKEN];
        const int64_t token = i % dims[TOKEN];
        const float *cosines = head_at(s, f, COSINES, batch, token, 0);
        const float *sines = head_at(s, f, SINES, batch, token, 0);
        for (int64_t head = 0; head < dims[HEAD]; head++) {
            float *out = head_at(s, f, OUT, batch, token, head);
            const float *in = head_at(s, f, IN, batch, token, head);
            if (interleaved)
                turn_pairs(out, in, cosines, sines, pairs, 2, 1);
            else
                turn_pairs(out, in, cosines, sines, pairs, 1, pairs);
            for (int64_t rest = 2 * pairs; rest < dims[ELEMENT]; rest++)
                out[rest] = in[rest];
        }
    }
}

/* [batch, token, pair] as a view that every head shares. */
static view angles(compiler *c, const nnc_tensor *table) {
    const view v = input_in(c, table, layout_rows(3));
    return (view){v.storage,
                  v.type,
                  v.offset,
                  NNC_SHAPE(v.shape.dims[0], 1, v.shape.dims[1], v.shape.dims[2]),
                  {v.strides[0], 0, v.strides[1], 1}};
}

static void lower_rotary(compiler *c, const nnc_node *node) {
    static const step_kind kind = {run};
    const bool interleaved = nnc_attr_int(node, "interleaved", 0) != 0;
    const view in = input_in(c, node->inputs[0], layout_rows(4));
    const view cosines = angles(c, node->inputs[1]);
    const view sines = angles(c, node->inputs[2]);
    const view out = output_in(c, node->outputs[0], layout_rows(4));
    const double cycles = 0.5 * (double)nnc_shape_count(&out.shape);
    add_step(c,
             &(step){&kind, "rotary", PARAMS(interleaved), OPERANDS(out, in, cosines, sines),
                     .parts = parts_for(c, cycles, out.shape.dims[BATCH] * out.shape.dims[TOKEN]),
                     .cycles = cycles});
}

const cpu_rule rotary_rule = {unless_float, lower_rotary};
