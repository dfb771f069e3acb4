/* Known results of the kernels that work on tensors in the model's own order. */
#include "verify/known.h"

enum { SMALL = 5 }; /* integers up to this are exact in any type, and so are their products */

typedef struct position {
    int indices[MAX_AXES];
} position;

static position draw_position(probe *p, const dense_shape *shape) {
    position at = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        at.indices[axis] = draw(p, shape->dims[axis]);
    return at;
}

static int64_t place_in(const dense_layout *layout, const position *at) {
    int64_t place = 0;
    for (int axis = 0; axis < MAX_AXES; axis++)
        place += (int64_t)at->indices[axis] * layout->strides[axis];
    return place;
}

/* ---- Elementwise and moving ---- */

static int operand_count(const formula *f) {
    return f->second != OP_NONE || f->first == OP_WHERE ? 3 : f->first != OP_NONE ? 2 : 1;
}

static void arrange_map(probe *p) {
    const map_params *m = p->params;
    for (int i = 0; i < operand_count(&m->formula); i++)
        fill_integers(p, i, (int[]){m->a.type, m->b.type, m->c.type}[i], -SMALL, SMALL);
}

static void map(probe *p) {
    const map_params *m = p->params;
    const position at = draw_position(p, &m->shape);
    const dense_layout *layouts[] = {&m->a, &m->b, &m->c};
    double operands[3] = {0};
    for (int i = 0; i < operand_count(&m->formula); i++)
        operands[i] = dense_at(p, i, layouts[i]->type, place_in(layouts[i], &at));
    apply_formula(p, &m->formula, operands, strstr(p->scratch->dispatch->defines, "-DINTEGER"));
    aim_at_dense(p, m->y.type, place_in(&m->y, &at));
}

static void arrange_transpose(probe *p) {
    fill_integers(p, 0, ((const transpose_params *)p->params)->x.type, -100, 100);
}

static void transpose(probe *p) {
    const transpose_params *t = p->params;
    const position at = draw_position(p, &t->shape);
    p->sum = dense_at(p, 0, t->x.type, place_in(&t->x, &at));
    aim_at_dense(p, t->y.type, place_in(&t->y, &at));
}

static void arrange_pad(probe *p) {
    const pad_params *d = p->params;
    fill_integers(p, 0, d->x.type, -100, 100);
    fill_integers(p, 1, d->filler_type, -100, 100);
}

static void pad(probe *p) {
    const pad_params *d = p->params;
    position at = draw_position(p, &d->shape);
    int64_t to = 0;
    bool is_filler = false;
    for (int axis = d->shape.rank - 1; axis >= 0; axis--) {
        to = to * d->shape.dims[axis] + at.indices[axis];
        at.indices[axis] =
            source_index(d->mode, at.indices[axis] - d->before[axis], d->x_dims[axis]);
        is_filler = is_filler || at.indices[axis] < 0;
    }
    p->sum = !is_filler       ? dense_at(p, 0, d->x.type, place_in(&d->x, &at))
             : d->filler_type ? dense_at(p, 1, d->filler_type, 0)
                              : 0;
    aim_at_dense(p, d->y_type, to);
}

static void arrange_gather(probe *p) {
    const gather_params *g = p->params;
    fill_integers(p, 0, g->x_type, -100, 100);
    fill_integers(p, 1, g->index_type, -g->size, g->size - 1);
}

static void gather(probe *p) {
    const gather_params *g = p->params;
    const cell at = draw_cell(p, (nchw_shape){g->outer, g->count, g->inner, 1});
    const int64_t index = ((int64_t)dense_at(p, 1, g->index_type, at.channel) + g->size) % g->size;
    p->sum = dense_at(p, 0, g->x_type, ((int64_t)at.batch * g->size + index) * g->inner + at.y);
    aim_at_dense(p, g->y_type, ((int64_t)at.batch * g->count + at.channel) * g->inner + at.y);
}

static void arrange_append(probe *p) {
    const append_params *a = p->params;
    fill_integers(p, 1, AS_LONG, 0, a->size - a->count);
}

static void cache_append(probe *p) {
    const append_params *a = p->params;
    const cell at = draw_cell(p, (nchw_shape){a->outer, a->count + 2, a->inner, 1});
    const int64_t start = (int64_t)dense_at(p, 1, AS_LONG, at.batch / a->per_batch);
    const int64_t entry = greater(0, lesser(start + at.channel - 1, a->size - 1));
    const int64_t to = ((int64_t)at.batch * a->size + entry) * a->inner + at.y;
    p->sum = entry >= start && entry < start + a->count
                 ? dense_at(p, 2, a->update_type,
                            ((int64_t)at.batch * a->count + entry - start) * a->inner + at.y)
                 : dense_at(p, 0, a->x_type, to);
    aim_at_dense(p, a->y_type, to);
}

/* ---- Rows ---- */

/* An element of a row: its batch and y are the row's outer and inner index. */
static cell draw_in_row(probe *p) {
    const rows_params *r = p->params;
    const cell at = draw_cell(p, (nchw_shape){r->outer, r->length, r->inner, 1});
    aim_at_dense(p, r->y_type, ((int64_t)at.batch * r->length + at.channel) * r->inner + at.y);
    return at;
}

static double in_row(const probe *p, cell at, int index) {
    const rows_params *r = p->params;
    return dense_at(p, 0, r->x_type, ((int64_t)at.batch * r->length + index) * r->inner + at.y);
}

static void reduce(probe *p) {
    const rows_params *r = p->params;
    const cell at = draw_in_row(p);
    double total = neutral_for(r->op);
    for (int i = 0; i < r->length; i++) {
        total = apply_operator(r->op, total, in_row(p, at, i), false);
        p->squares += r->op == OP_ADD ? pow(in_row(p, at, i) * r->factor, 2) : 0;
    }
    p->sum = total * r->factor;
    p->slack = r->op == OP_MUL && r->length > 16 ? INFINITY : 0; /* it may overflow on the way */
    aim_at_dense(p, r->y_type, (int64_t)at.batch * r->inner + at.y);
}

static void softmax(probe *p) {
    const rows_params *r = p->params;
    const cell at = draw_in_row(p);
    double total = 0;
    for (int i = 0; i < r->length; i++)
        total += exp(in_row(p, at, i));
    const double logarithm = in_row(p, at, at.channel) - log(total);
    p->sum = r->logarithm ? logarithm : exp(logarithm);
    p->squares = r->logarithm ? 1 : 100 * p->sum * p->sum;
}

static void normalize_rows(probe *p) {
    const rows_params *r = p->params;
    const cell at = draw_in_row(p);
    double mean = 0, variance = 0;
    for (int i = 0; i < r->length; i++)
        mean += in_row(p, at, i) / r->length;
    for (int i = 0; i < r->length; i++)
        variance += pow(in_row(p, at, i) - mean, 2) / r->length;
    const double gain = dense_at(p, 1, r->scale_type, at.channel) / sqrt(variance + r->epsilon);
    add_term(p, in_row(p, at, at.channel) * gain);
    add_term(p, -mean * gain);
    add_term(p, r->bias_type ? dense_at(p, 2, r->bias_type, at.channel) : 0);
    p->squares += gain * gain;
}

/* ---- Attention ---- */

enum { QUERIES, OFFSETS, KEYS, VALUES, BIAS, MASK };

static void arrange_attention(probe *p) {
    const attention_params *a = p->params;
    fill_integers(p, OFFSETS, a->has_offsets ? AS_LONG : 0, 0, a->keys - 1);
    fill_integers(p, MASK, a->mask.type, 0, 1);
}

static double element_of(const probe *p, int which, const dense_layout *l, cell at) {
    const position own = {{at.x, at.y, at.channel, at.batch}};
    return l->type ? dense_at(p, which, l->type, place_in(l, &own)) : 0;
}

static float score_of(const probe *p, cell at, int key) {
    const attention_params *a = p->params;
    const cell pair = {at.batch, at.channel, at.y, key};
    const int last = at.y + a->causal_offset +
                     (a->has_offsets ? (int)dense_at(p, OFFSETS, AS_LONG, at.batch) : 0);
    const bool hidden =
        (a->is_causal && (key > last || (a->window > 0 && key <= last - a->window))) ||
        (a->mask.type && element_of(p, MASK, &a->mask, pair) == 0);
    double product = 0;
    for (int d = 0; d < a->depth; d++)
        product += element_of(p, QUERIES, &a->q, (cell){at.batch, at.channel, at.y, d}) *
                   element_of(p, KEYS, &a->k, (cell){at.batch, at.channel / a->group, key, d});
    return attention_score((float)product, (float)element_of(p, BIAS, &a->bias, pair), hidden,
                           a->scale, a->softcap, a->fill, a->fill_mode);
}

static void attention(probe *p) {
    const attention_params *a = p->params;
    const cell at = draw_cell(p, (nchw_shape){a->batch, a->heads, a->queries, a->width});
    double top = -INFINITY, total = 0;
    for (int key = 0; key < a->keys; key++) {
        const double score = score_of(p, at, key), higher = fmax(top, score);
        if (score == -INFINITY)
            continue;
        total = total * exp(top - higher) + exp(score - higher);
        p->sum =
            p->sum * exp(top - higher) +
            exp(score - higher) *
                element_of(p, VALUES, &a->v, (cell){at.batch, at.channel / a->group, key, at.x});
        top = higher;
    }
    p->sum = total == 0 && (a->hidden_to_zero || a->nan_to_zero) ? 0 : p->sum / total;
    /* The weights are as exact as the scores' last bits. */
    p->slack =
        total == 0 ? 0 : 1e-4 + 1e-5 * (fabs(top) + fabsf(a->scale) * sqrt((double)a->depth));
    aim_at_dense(p, a->y_type,
                 (((int64_t)at.batch * a->heads + at.channel) * a->queries + at.y) * a->width +
                     at.x);
}

/* ---- Matrices in blocks ---- */

static double block_weight(const probe *p, int64_t column, int k) {
    const blocks_params *b = p->params;
    const int64_t bit = (column * b->pitch + k) * b->bits;
    const int64_t block = column * divide_up(b->depth, b->block_depth) + k / b->block_depth;
    const int code =
        ((int)dense_at(p, 0, AS_UCHAR, bit / 8) >> bit % 8 & ((1 << b->bits) - 1)) ^ b->sign;
    return (code - b->zero_point - (b->has_zeros ? dense_at(p, 3, AS_FLOAT, block) : 0)) *
           dense_at(p, 2, AS_FLOAT, block);
}

static void arrange_picks(probe *p) {
    const blocks_params *b = p->params;
    fill_integers(p, 1, b->x_type, 0, b->columns - 1);
}

static void block_columns(probe *p) {
    const blocks_params *b = p->params;
    const cell at = draw_cell(p, (nchw_shape){b->rows, b->depth, 1, 1});
    add_term(p, block_weight(p, b->x_type ? (int64_t)dense_at(p, 1, b->x_type, at.batch) : at.batch,
                             at.channel));
    p->slack = 1e-4;
    aim_at_dense(p, b->y_type, (int64_t)at.batch * b->depth + at.channel);
}

static void block_gemv(probe *p) {
    const blocks_params *b = p->params;
    const cell at = draw_cell(p, (nchw_shape){b->rows, b->columns, 1, 1});
    for (int k = 0; k < b->depth; k++)
        add_term(p, dense_at(p, 1, b->x_type, (int64_t)at.batch * b->depth + k) *
                        block_weight(p, at.channel, k));
    add_term(p, b->bias_type ? dense_at(p, 4, b->bias_type, at.channel) : 0);
    aim_at_dense(p, b->y_type, (int64_t)at.batch * b->columns + at.channel);
}

const known_kernel known_dense[] = {{"map", map, arrange_map},
                                    {"transpose", transpose, arrange_transpose},
                                    {"pad", pad, arrange_pad},
                                    {"gather", gather, arrange_gather},
                                    {"cache_append", cache_append, arrange_append},
                                    {"reduce", reduce},
                                    {"softmax", softmax},
                                    {"normalize_rows", normalize_rows},
                                    {"attention", attention, arrange_attention},
                                    {"block_columns", block_columns, arrange_picks},
                                    {"block_gemv", block_gemv},
                                    {NULL}};
