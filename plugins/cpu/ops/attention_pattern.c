/* Attention: softmax(scale q k + mask) v, as exporters spell it. A thread packs one head's keys and
 * values, and takes a few queries at a time from their scores to their results, so that the matrix
 * of scores never exists. */
#include "cpu/ops/matrix.h"
#include "cpu/ops/walk.h"

#include <math.h>

enum { MOST_NODES = 16 };

typedef struct attention {
    const nnc_node *product; /* of the queries and the keys */
    const nnc_tensor *queries, *keys;
    const nnc_tensor *mask;      /* added to the scores; may be NULL */
    const nnc_tensor *condition; /* then chooses between them and `fill`; may be NULL */
    bool fills_where;            /* the condition's value where the fill is chosen */
    float scale, fill;
    const nnc_node *nodes[MOST_NODES]; /* all but the two products */
    int node_count;
} attention;

/* ---- Recognizing ---- */

static bool is_scalar_constant(const nnc_tensor *tensor) {
    return nnc_tensor_is_constant(tensor) && nnc_shape_count(&tensor->shape) == 1;
}

/* Takes a node whose result has the shape of its input `index`, and returns that input. */
static const nnc_tensor *step_back(attention *a, const nnc_node *node, int index) {
    if (a->node_count == MOST_NODES ||
        !nnc_shape_equal(&node->inputs[index]->shape, &node->outputs[0]->shape))
        return NULL;
    a->nodes[a->node_count++] = node;
    return node->inputs[index];
}

/* The tensor before any multiplications and divisions by moderate constants. */
static const nnc_tensor *unscaled(compiler *c, attention *a, const nnc_tensor *tensor) {
    for (;;) {
        const nnc_node *node = sole_producer(c, tensor);
        const bool divides = nnc_node_is(node, "Div");
        if (!divides && !nnc_node_is(node, "Mul"))
            return tensor;
        const int factor = divides || is_scalar_constant(node->inputs[1]);
        if (!is_scalar_constant(node->inputs[factor]))
            return tensor;
        const float number = scalar_value(c, node->inputs[factor]);
        const float scale = divides ? a->scale / number : a->scale * number;
        if (!(fabsf(scale) > 1e-6F && fabsf(scale) < 1e6F) || !step_back(a, node, !factor))
            return tensor;
        a->scale = scale;
        tensor = node->inputs[!factor];
    }
}

static bool read_product(compiler *c, attention *a, const nnc_tensor *scores) {
    const nnc_node *node = scores ? sole_producer(c, unscaled(c, a, scores)) : NULL;
    if (!nnc_node_is(node, "MatMul") || nnc_node_input(node, 2) || unless_float(node) ||
        info_of(c, node->outputs[0])->pattern)
        return false;
    a->product = node;
    a->queries = unscaled(c, a, node->inputs[0]);
    a->keys = unscaled(c, a, node->inputs[1]);
    return true;
}

static bool read_masked_product(compiler *c, attention *a, const nnc_tensor *scores) {
    const nnc_node *sum = scores ? sole_producer(c, scores) : NULL;
    if (!nnc_node_is(sum, "Add"))
        return read_product(c, a, scores);
    for (int side = 0; side < 2; side++) {
        attention tried = *a;
        tried.mask = sum->inputs[!side];
        if (read_product(c, &tried, step_back(&tried, sum, side))) {
            *a = tried;
            return true;
        }
    }
    return false;
}

static bool read_attention(compiler *c, attention *a, const nnc_node *matmul) {
    const nnc_node *softmax = sole_producer(c, matmul->inputs[0]);
    const int64_t last = matmul->inputs[0]->shape.rank - 1;
    if (!nnc_node_is(softmax, "Softmax") || nnc_attr_int(softmax, "axis", 0) != last ||
        nnc_node_input(matmul, 2))
        return false;
    const nnc_tensor *scores = step_back(a, softmax, 0);
    const nnc_node *choice = scores ? sole_producer(c, scores) : NULL;
    if (nnc_node_is(choice, "Where")) {
        a->fills_where = is_scalar_constant(choice->inputs[1]);
        const nnc_tensor *fill = choice->inputs[2 - a->fills_where];
        if (!is_scalar_constant(fill))
            return false;
        a->condition = choice->inputs[0];
        a->fill = scalar_value(c, fill);
        scores = step_back(a, choice, 1 + a->fills_where);
    }
    return read_masked_product(c, a, scores);
}

void recognize_attention(compiler *c, const nnc_node *matmul) {
    attention found = {.scale = 1};
    attention *kept =
        read_attention(c, &found, matmul) ? compiler_allocate(c, 1, sizeof *kept) : NULL;
    if (!kept)
        return;
    *kept = found;
    for (int i = 0; i < found.node_count; i++)
        absorb(c, found.nodes[i]);
    absorb(c, found.product);
    info_of(c, matmul->outputs[0])->pattern = kept;
}

/* ---- Running ---- */

enum { OUT, QUERIES, KEYS, VALUES, MASK, CONDITION };

typedef struct attention_params {
    int64_t heads, queries;
    int64_t block;                /* queries at a time */
    int64_t values_at, scores_at; /* in the scratch, which starts with the keys */
    float scale, fill;
    bool fills_where;
} attention_params;

static void pack_head(const step *s, const frame *f, int64_t head) {
    const attention_params *p = s->params;
    float *keys = f->scratch;
    pack_matrix(s->kernels, matrix_at(s, f, KEYS, head), keys);
    pack_matrix(s->kernels, matrix_at(s, f, VALUES, head), keys + p->values_at);
    if (p->scale != 1)
        s->kernels->binary[BINARY_MUL](
            &(map_job){1, p->values_at, keys, 0, {{keys, 0, 1}, {&p->scale}}, &NO_ACTIVATION});
}

static void fill_scores(const attention_params *p, const matrix *condition, row_range rows,
                        const matrix *scores) {
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const char *flags = condition->data + row * condition->row_stride;
        float *score = matrix_row(scores, row - rows.begin);
        for (int64_t i = 0; i < scores->columns; i++)
            if ((flags[i * condition->column_stride] != 0) == p->fills_where)
                score[i] = p->fill;
    }
}

static void attend(const step *s, const frame *f, int64_t head, row_range rows) {
    const attention_params *p = s->params;
    const row_range block = {0, rows.end - rows.begin};
    const int64_t keys = s->operands[KEYS].shape.dims[s->operands[KEYS].shape.rank - 1];
    const float *packed = f->scratch;
    const matrix scores = {(const char *)(packed + p->scores_at), block.end, keys,
                           round_up(keys, s->kernels->lanes), 1};
    matrix queries = matrix_at(s, f, QUERIES, head);
    matrix out = matrix_at(s, f, OUT, head);
    queries.data = (const char *)matrix_row(&queries, rows.begin);
    out.data = (const char *)matrix_row(&out, rows.begin);

    gemm_job job = gemm_job_for(&queries, packed, &scores, block);
    if (f->data[MASK]) {
        const matrix mask = matrix_at(s, f, MASK, head);
        job.addend = matrix_row(&mask, rows.begin);
        job.addend_stride = mask.row_stride;
    } else {
        job.columns = scores.row_stride; /* whole vectors are quicker to store */
    }
    s->kernels->gemm(&job);
    if (f->data[CONDITION]) {
        const matrix condition = matrix_at(s, f, CONDITION, head);
        fill_scores(p, &condition, rows, &scores);
    }
    s->kernels->along[LINE_SOFTMAX](
        &(line_job){block.end, keys, job.c, job.c_stride, job.c, job.c_stride});
    job = gemm_job_for(&scores, packed + p->values_at, &out, block);
    s->kernels->gemm(&job);
}

static void run(const step *s, const frame *f, int64_t part) {
    const attention_params *p = s->params;
    const int64_t blocks = divide_up(p->queries, p->block);
    const row_range share = share_of(p->heads * blocks, 1, part, s->parts);
    for (int64_t i = share.begin; i < share.end; i++) {
        const int64_t first = i % blocks * p->block;
        if (i == share.begin || first == 0)
            pack_head(s, f, i / blocks);
        attend(s, f, i / blocks, (row_range){first, lesser(first + p->block, p->queries)});
    }
}

/* ---- Lowering ---- */

static void add_masks(compiler *c, const attention *a, const nnc_shape *result, view *operands) {
    const nnc_shape *scores = &a->product->outputs[0]->shape;
    const layout rows = layout_rows(scores->rank);
    if (a->mask)
        operands[MASK] =
            broadcast_matrices(elementwise_operand(c, a->mask, scores, &rows, false), result);
    if (a->condition) {
        const view condition = input_view(c, a->condition);
        operands[CONDITION] = broadcast_matrices(view_broadcast(&condition, scores), result);
    }
}

bool try_attention(compiler *c, const nnc_node *matmul) {
    static const step_kind kind = {run};
    const attention *a = info_of(c, matmul->outputs[0])->pattern;
    if (!a)
        return false;
    const nnc_shape *shape = &matmul->outputs[0]->shape;
    const int64_t last = shape->rank - 1;
    view operands[CONDITION + 1] = {0};
    operands[QUERIES] =
        broadcast_matrices(input_in(c, a->queries, layout_rows(a->queries->shape.rank)), shape);
    operands[KEYS] = broadcast_matrices(second_operand(c, a->product, a->keys), shape);
    operands[VALUES] = broadcast_matrices(second_operand(c, matmul, matmul->inputs[1]), shape);
    add_masks(c, a, shape, operands);
    operands[OUT] = output_matrices(c, matmul->outputs[0]);

    const int64_t depth = operands[KEYS].shape.dims[last - 1];
    const int64_t keys = operands[KEYS].shape.dims[last];
    const int64_t width = shape->dims[last];
    const int64_t tile = c->kernels->gemm_rows;
    attention_params p = {nnc_shape_span(shape, 0, last - 1),
                          shape->dims[last - 1],
                          .values_at = packed_floats(c->kernels, depth, keys),
                          .scale = a->scale,
                          .fill = a->fill,
                          .fills_where = a->fills_where};
    p.scores_at = p.values_at + packed_floats(c->kernels, keys, width);
    /* A block's scores should stay in L1, but each pass over the keys must repay fetching them. */
    p.block = greater(c->cpu->l1_bytes / 2 / (keys * (int64_t)sizeof(float)) / tile, 3) * tile;
    p.block = lesser(p.block, p.queries);
    const double scores = (double)(p.heads * p.queries) * (double)keys;
    const double products = scores * (double)(depth + width);
    const double cycles = scores + products * GEMM_CYCLES_PER_FMA / (double)c->kernels->lanes;
    const int64_t floats = p.scores_at + packed_floats(c->kernels, p.block, keys);
    /* Parts are finer than one for each thread only where no head is then packed twice. */
    int64_t parts = parts_for(c, cycles, p.heads * divide_up(p.queries, p.block));
    if (p.heads % parts != 0)
        parts = lesser(parts, c->threads);
    add_step(c, &(step){&kind, "attention", PARAMS(p), .operand_count = NNC_COUNT(operands),
                        .operands = operands, .parts = parts,
                        .scratch_bytes = floats * (int64_t)sizeof(float), .cycles = cycles,
                        .flops = (uint64_t)(2 * products)});
    return true;
}
