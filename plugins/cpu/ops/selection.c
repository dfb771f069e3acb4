/* Operators that select elements by their values: TopK, NonMaxSuppression and NonZero. */
#include "cpu/compile/compiler.h"
#include "cpu/ops/indices.h"
#include "cpu/ops/ranking.h"
#include "cpu/ops/walk.h"

#include "common/cancel.h"

/* ---- TopK ---- */

enum { VALUES, POSITIONS, LINES };

typedef struct top_k {
    walk walk;
    int64_t axis;
    bool smallest;
} top_k;

/* The scratch has room for the keys, and then for a copy of a line that is not contiguous. */
static void find_top(const step *s, const plane *p) {
    const top_k *t = s->params;
    const int64_t wanted = s->operands[VALUES].shape.dims[t->axis];
    const int64_t stride = s->operands[LINES].strides[t->axis];
    rank_key *keys = p->scratch;
    float *copy = (float *)(keys + ranking_room(wanted));
    ranking r = {copy, s->operands[LINES].shape.dims[t->axis], t->smallest, INT64_MIN, INT64_MAX};
    for (int64_t row = 0; row < p->rows; row++)
        for (int64_t column = 0; column < p->columns; column++) {
            const float *line = (const float *)p->data[LINES] + plane_offset(p, LINES, row, column);
            float *values = (float *)p->data[VALUES] + plane_offset(p, VALUES, row, column);
            int64_t *positions =
                (int64_t *)p->data[POSITIONS] + plane_offset(p, POSITIONS, row, column);
            for (int64_t i = 0; stride != 1 && i < r.count; i++)
                copy[i] = line[i * stride];
            r.line = stride == 1 ? line : copy;
            find_best(&r, wanted, keys);
            for (int64_t i = 0; i < wanted; i++) {
                values[i * s->operands[VALUES].strides[t->axis]] = r.line[position_of(keys[i])];
                positions[i * s->operands[POSITIONS].strides[t->axis]] = position_of(keys[i]);
            }
        }
}

static const char *ranking_refusal(const nnc_tensor *x) {
    if (x->type != NNC_FLOAT32)
        return "it has a tensor that is not float32";
    return nnc_shape_count(&x->shape) > INT32_MAX ? "it has too many elements" : NULL;
}

static const char *top_k_refusal(const nnc_node *node) {
    return ranking_refusal(node->inputs[0]);
}

static void lower_top_k(compiler *c, const nnc_node *node) {
    top_k t = {{find_top}, nnc_attr_int(node, "axis", 0), !nnc_attr_int(node, "largest", 1)};
    t.walk.whole_axes = 1U << t.axis;
    const view in = input_view(c, node->inputs[0]);
    const int64_t length = in.shape.dims[t.axis];
    const int64_t wanted = node->outputs[0]->shape.dims[t.axis];
    step s = {.kernel = "top_k",
              PARAMS(t),
              OPERANDS(dense_output(c, node->outputs[0]), dense_output(c, node->outputs[1]), in),
              .more_outputs = 1,
              .scratch_bytes = ranking_room(wanted) * (int64_t)sizeof(rank_key) +
                               (in.strides[t.axis] == 1 ? 0 : length * (int64_t)sizeof(float))};
    add_walk(c, &s, &t.walk, 200 + (double)length / (double)wanted);
}

const cpu_rule top_k_rule = {top_k_refusal, lower_top_k};

/* ---- NonMaxSuppression ---- */

enum { SELECTED, SELECTED_COUNT, BOXES, SCORES, MOST_BOXES, MOST_OVERLAP, LEAST_SCORE };

typedef struct suppression {
    bool centred, pads;
} suppression;

static float area_of(const float *box) {
    return fmaxf(box[2] - box[0], 0) * fmaxf(box[3] - box[1], 0);
}

/* As the overlap kernel takes it. */
static void read_box(const float *v, bool centred, float *box) {
    for (int i = 0; i < 2; i++) {
        box[i] = centred ? v[i] - v[i + 2] / 2 : fminf(v[i], v[i + 2]);
        box[i + 2] = centred ? v[i] + v[i + 2] / 2 : fmaxf(v[i], v[i + 2]);
    }
    box[4] = area_of(box);
}

/* Writes a row of (image, class, box) for each box that it keeps, and returns how many. Few of the
 * candidates are usually needed, so they are ranked in batches that grow. The scratch holds their
 * keys, then the boxes that are kept. */
static int64_t suppress(const step *s, const frame *f, int64_t list, int64_t *rows) {
    const suppression *p = s->params;
    const int64_t classes = s->operands[SCORES].shape.dims[1];
    const int64_t count = s->operands[SCORES].shape.dims[2];
    const int64_t most =
        lesser(index_at(f->data[MOST_BOXES], s->operands[MOST_BOXES].type, 0, 0), count);
    const float overlap = f->data[MOST_OVERLAP] ? *(const float *)f->data[MOST_OVERLAP] : 0;
    const float *boxes = (const float *)f->data[BOXES] + list / classes * count * 4;
    ranking r = {(const float *)f->data[SCORES] + list * count, count, false, INT64_MIN, INT64_MAX};
    if (f->data[LEAST_SCORE]) {
        r.above = key_of(rank_of(*(const float *)f->data[LEAST_SCORE]), 0);
        r.below = key_of(rank_of(INFINITY), 0) + 1; /* a NaN is not above the threshold */
    }
    rank_key *keys = f->scratch;
    float *held = (float *)(keys + ranking_room(count));
    int64_t kept = 0;
    for (int64_t batch = 2 * most; kept < most; batch *= 4) {
        batch = lesser(batch, count);
        const int64_t found = find_best(&r, batch, keys);
        for (int64_t i = 0; i < found && kept < most && !is_cancelled(f->host); i++) {
            float box[BOX_FIELDS];
            read_box(boxes + position_of(keys[i]) * 4, p->centred, box);
            if (s->kernels->overlaps(box, held, most, kept, overlap))
                continue;
            for (int field = 0; field < BOX_FIELDS; field++)
                held[field * most + kept] = box[field];
            memcpy(rows + 3 * kept++,
                   NNC_LIST(int64_t, list / classes, list % classes, position_of(keys[i])),
                   3 * sizeof *rows);
        }
        if (found < batch)
            break;
        r.below = keys[found - 1];
    }
    return kept;
}

static void suppress_all(const step *s, const frame *f, int64_t part) {
    (void)part;
    const int64_t lists = nnc_shape_span(&s->operands[SCORES].shape, 0, 2);
    int64_t *rows = (int64_t *)f->data[SELECTED];
    int64_t found = 0;
    if (((const suppression *)s->params)->pads)
        memset(rows, -1, (size_t)nnc_shape_count(&s->operands[SELECTED].shape) * sizeof *rows);
    for (int64_t list = 0; f->data[MOST_BOXES] && list < lists && !is_cancelled(f->host); list++)
        found += suppress(s, f, list, rows + 3 * found);
    *(int64_t *)f->data[SELECTED_COUNT] = found;
}

static const char *suppression_refusal(const nnc_node *node) {
    return ranking_refusal(node->inputs[1]);
}

static void lower_suppression(compiler *c, const nnc_node *node) {
    static const step_kind kind = {suppress_all};
    const suppression p = {nnc_attr_int(node, "center_point_box", 0) != 0,
                           nnc_attr_int(node, "pad_output", 0) != 0};
    view operands[LEAST_SCORE + 1];
    for (int i = BOXES; i <= LEAST_SCORE; i++)
        operands[i] = dense_input(c, nnc_node_input(node, (uint32_t)(i - BOXES)));
    for (int i = SELECTED; i < BOXES; i++)
        operands[i] = dense_output(c, node->outputs[i]);
    const int64_t count = operands[SCORES].shape.dims[2];
    add_step(c, &(step){&kind, "suppression", PARAMS(p), .operand_count = NNC_COUNT(operands),
                        .operands = operands, .more_outputs = 1, .parts = 1,
                        .scratch_bytes = ranking_room(count) * (int64_t)sizeof(rank_key) +
                                         BOX_FIELDS * count * (int64_t)sizeof(float),
                        .cycles = 20 * (double)nnc_shape_count(&operands[SCORES].shape)});
}

const cpu_rule suppression_rule = {suppression_refusal, lower_suppression};

/* ---- NonZero ---- */

enum { COORDINATES, FOUND, TESTED };

/* Writes every position, but moves on only after those that count: there is no branch to guess. */
static inline int64_t list_row(const char *row, int64_t length, int64_t *positions, nnc_type type) {
    int64_t found = 0;
    for (int64_t i = 0; i < length; i++) {
        positions[found] = i;
        found += type == NNC_BOOL      ? row[i] != 0
                 : type == NNC_FLOAT32 ? ((const float *)row)[i] != 0
                                       : index_at(row, type, i, 0) != 0;
    }
    return found;
}

static void find_non_zero(const step *s, const frame *f, int64_t part) {
    (void)part;
    const view *x = &s->operands[TESTED];
    const int64_t last = x->shape.rank - 1;
    const int64_t length = x->shape.dims[last];
    const int64_t count = nnc_shape_count(&x->shape);
    int64_t *coordinates = (int64_t *)f->data[COORDINATES];
    int64_t found = 0;
    for (int64_t row = 0; row * length < count && !is_cancelled(f->host); row++) {
        const char *elements = f->data[TESTED] + row * length * (int64_t)nnc_type_size(x->type);
        int64_t *positions = coordinates + last * count + found;
        const int64_t added = x->type == NNC_BOOL ? list_row(elements, length, positions, NNC_BOOL)
                                                  : list_row(elements, length, positions, x->type);
        for (int64_t axis = last - 1, rest = row; added && axis >= 0; rest /= x->shape.dims[axis--])
            for (int64_t i = 0, own = rest % x->shape.dims[axis]; i < added; i++)
                coordinates[axis * count + found + i] = own;
        found += added;
    }
    for (int64_t axis = 0; axis <= last; axis++)
        memset(coordinates + axis * count + found, 0,
               (size_t)(count - found) * sizeof *coordinates);
    *(int64_t *)f->data[FOUND] = found;
}

static const char *non_zero_refusal(const nnc_node *node) {
    const nnc_tensor *x = node->inputs[0];
    const bool known = x->type == NNC_BOOL || x->type == NNC_FLOAT32 || x->type == NNC_INT32 ||
                       x->type == NNC_INT64;
    return known && x->shape.rank > 0 && !nnc_tensor_is_quantized(x)
               ? NULL
               : "there is no tuned kernel for its input";
}

static void lower_non_zero(compiler *c, const nnc_node *node) {
    static const step_kind kind = {find_non_zero};
    const view x = dense_input(c, node->inputs[0]);
    add_step(
        c,
        &(step){&kind, "non_zero",
                OPERANDS(dense_output(c, node->outputs[0]), dense_output(c, node->outputs[1]), x),
                .more_outputs = 1, .parts = 1, .cycles = 2 * (double)nnc_shape_count(&x.shape)});
}

const cpu_rule non_zero_rule = {non_zero_refusal, lower_non_zero};
