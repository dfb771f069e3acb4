/* Attention, with no matrix of scores and no causal mask.
 *
 * A thread takes a span of the queries that share a head of keys, and goes through those keys a
 * block at a time. It packs the block's keys and values, and takes each tile of queries from its
 * scores to its results. The softmax is a running one: each query keeps its peak and sum so far,
 * and its result shrinks to make room for the next block's share.
 *
 * A few queries would not repay the packing, so their tiles read the keys and values where they
 * lie. For one token, the heads that share keys count as the queries of one head. Such tiles are
 * bound by memory: while they read a block's keys they prefetch its values, and while they read
 * those, the next keys. Each tile of the span fetches its share. */
#include "cpu/ops/matrix.h"
#include "cpu/ops/walk.h"

#include "common/attention.h"
#include "common/cancel.h"

#include <math.h>

enum { OUT, QUERIES, KEYS, VALUES, BIAS, MASK, OFFSETS };

enum {
    LEAST_PACKING_QUERIES = 6,
    LEAST_BLOCK_KEYS = 64,
    SPAN_QUERIES = 1024,
};

/* A score this far below the peak has no weight. */
#define NEGLIGIBLE 104.0F

typedef struct attention {
    int64_t heads, group; /* query heads: in the whole batch, and for each head of keys */
    int64_t queries, keys;
    int64_t tile_queries, head_tiles, span_tiles, block_keys;
    int64_t causal_offset; /* as many as there are keys, if none is hidden */
    int64_t window;        /* how many keys a query sees at most; zero for any number */
    /* The scratch, in floats: a tile's scores, packed keys, packed values, running softmaxes. */
    int64_t score_stride, keys_at, values_at, softmaxes_at;
    float factor; /* of the products: the scale, over any softcap */
    float softcap, fill;
    bool adds_fill, fills_first; /* neither: the fill is a hidden key's whole score */
    bool packs, heads_as_queries, hidden_to_zero, nan_to_zero;
} attention;

typedef struct key_block {
    row_range range;
    matrix keys, values; /* as [D][key] and [key][Dv] */
    const char *next_keys;
    bool ready; /* packed, if it is to be */
} key_block;

typedef struct query_tile {
    int64_t head;
    row_range range;
    running_softmax *softmaxes;
    int64_t place, span_size; /* among the tiles that read the same keys */
} query_tile;

static int64_t size_of(row_range range) {
    return range.end - range.begin;
}

static matrix rows_of(const step *s, const frame *f, int operand, int64_t head, row_range rows) {
    matrix m = matrix_at(s, f, operand, head);
    m.data += rows.begin * m.row_stride * (int64_t)nnc_type_size(s->operands[operand].type);
    m.rows = size_of(rows);
    return m;
}

static key_block block_at(const step *s, const frame *f, int64_t head, int64_t first) {
    const attention *a = s->params;
    const row_range range = {first, lesser(first + a->block_keys, a->keys)};
    const matrix k = rows_of(s, f, KEYS, head, range);
    const bool ends_head = range.end == a->keys;
    const matrix next = rows_of(s, f, KEYS, lesser(head + ends_head, a->heads / a->group - 1),
                                (row_range){ends_head ? 0 : range.end});
    return (key_block){range,
                       {k.data, k.columns, k.rows, k.column_stride, k.row_stride},
                       rows_of(s, f, VALUES, head, range),
                       next.data,
                       !a->packs};
}

static query_tile tile_at(const step *s, const frame *f, row_range span, int64_t index) {
    const attention *a = s->params;
    const int64_t first = index % a->head_tiles * a->tile_queries;
    running_softmax *softmaxes = (running_softmax *)((float *)f->scratch + a->softmaxes_at);
    return (query_tile){index / a->head_tiles,
                        {first, lesser(first + a->tile_queries, a->queries)},
                        softmaxes + (index - span.begin) * a->tile_queries,
                        index - span.begin,
                        size_of(span)};
}

/* In place: x = x op y. */
static void apply(const step *s, binary_op op, const matrix *x, map_input y) {
    float *data = matrix_row(x, 0);
    s->kernels->binary[op](&(map_job){
        x->rows, x->columns, data, x->row_stride, {{data, x->row_stride, 1}, y}, &NO_ACTIVATION});
}

static void pack_block(const step *s, const frame *f, key_block *block) {
    const attention *a = s->params;
    float *keys = (float *)f->scratch + a->keys_at;
    pack_matrix(s->kernels, block->keys, keys);
    pack_matrix(s->kernels, block->values, (float *)f->scratch + a->values_at);
    const int64_t count = packed_floats(s->kernels, block->keys.rows, block->keys.columns);
    if (a->factor != 1)
        apply(s, BINARY_MUL, &(matrix){(const char *)keys, 1, count}, (map_input){&a->factor});
    block->ready = true;
}

/* c = factor a b, or c += that, where either axis of b is contiguous. */
static void multiply_unpacked(const step *s, const query_tile *tile, const matrix *a,
                              const matrix *b, const matrix *c, float factor, bool adds,
                              const char *ahead) {
    const bool across = b->column_stride == 1 || b->columns == 1;
    const bool dense = across ? b->row_stride == b->columns : b->column_stride == b->rows;
    const int64_t share = b->rows * b->columns * (int64_t)sizeof(float) / tile->span_size;
    const weigh_job job = {.rows = a->rows,
                           .columns = b->columns,
                           .depth = b->rows,
                           .a = matrix_row(a, 0),
                           .a_stride = a->row_stride,
                           .b = matrix_row(b, 0),
                           .b_stride = across ? b->row_stride : b->column_stride,
                           .c = matrix_row(c, 0),
                           .c_stride = c->row_stride,
                           .factor = factor,
                           .adds = adds,
                           .ahead = dense ? ahead + tile->place * share : b->data,
                           .ahead_step = dense ? divide_up(CACHE_LINE_BYTES, tile->span_size) : 0};
    (across ? s->kernels->weigh_across : s->kernels->weigh_along)(&job);
}

/* The products with the first of the block's keys. */
static void multiply_keys(const step *s, const frame *f, const query_tile *tile,
                          const key_block *block, matrix scores) {
    const attention *a = s->params;
    const cpu_kernels *k = s->kernels;
    const matrix queries = rows_of(s, f, QUERIES, tile->head, tile->range);
    matrix keys = block->keys;
    if (!a->packs) {
        keys.columns = scores.columns;
        multiply_unpacked(s, tile, &queries, &keys, &scores, a->factor, false, block->values.data);
        return;
    }
    /* A GEMM takes whole panels. */
    const int64_t panels = divide_up(scores.columns, k->panel_width);
    scores.columns = round_up(gemm_panel_start(k, keys.columns, panels), k->lanes);
    const gemm_job job = gemm_job_for(&queries, (float *)f->scratch + a->keys_at, &scores,
                                      (row_range){0, queries.rows});
    k->gemm(&job);
}

static void fill_floats(float *to, row_range range, float value) {
    for (int64_t i = range.begin; i < range.end; i++)
        to[i] = value;
}

/* How many keys a query sees, which may be negative or more than there are. */
static int64_t seen_by(const attention *a, int64_t query) {
    return (a->heads_as_queries ? 0 : query) + a->causal_offset + 1;
}

/* For the keys from `first` on. */
static void hide_scores(const step *s, const frame *f, const query_tile *tile, int64_t first,
                        const matrix *scores) {
    const attention *a = s->params;
    const matrix mask = f->data[MASK] ? rows_of(s, f, MASK, tile->head, tile->range) : (matrix){0};
    for (int64_t row = 0; row < scores->rows; row++) {
        const uint8_t *flags =
            mask.data ? (const uint8_t *)mask.data + row * mask.row_stride : NULL;
        const bool varies = flags && mask.column_stride != 0;
        const int64_t visible =
            flags && !varies && !*flags ? 0 : seen_by(a, tile->range.begin + row) - first;
        const int64_t seen = clamped(visible, 0, scores->columns);
        float *score = matrix_row(scores, row);
        if (a->window)
            fill_floats(score, (row_range){0, lesser(visible - a->window, seen)}, a->fill);
        if (a->adds_fill) {
            for (int64_t i = varies ? 0 : seen; i < scores->columns; i++)
                score[i] += varies && i < seen && flags[first + i] ? 0 : a->fill;
            continue;
        }
        if (varies)
            s->kernels->mask(score, flags + first, scores->columns, a->fill);
        fill_floats(score, (row_range){seen, scores->columns}, a->fill);
    }
}

/* Takes the products with the keys from `first` on to their scores. */
static void adjust_scores(const step *s, const frame *f, const query_tile *tile, int64_t first,
                          const matrix *scores) {
    const attention *a = s->params;
    if (a->softcap > 0) {
        activate_rows(s->kernels, &(activation){.op = UNARY_TANH}, matrix_row(scores, 0),
                      scores->row_stride, scores->rows, scores->columns);
        apply(s, BINARY_MUL, scores, (map_input){&a->softcap});
    }
    if (a->fills_first)
        hide_scores(s, f, tile, first, scores);
    if (f->data[BIAS]) {
        const matrix bias = rows_of(s, f, BIAS, tile->head, tile->range);
        const int64_t each = bias.column_stride != 0;
        apply(s, BINARY_ADD, scores,
              (map_input){matrix_row(&bias, 0) + first * each, bias.row_stride, each});
    }
    if (!a->fills_first)
        hide_scores(s, f, tile, first, scores);
}

/* Adds the weighted values of the keys from `first` on, to which the softmaxes have just come. */
static void add_values(const step *s, const frame *f, const query_tile *tile,
                       const key_block *block, int64_t first, const matrix *weights) {
    const attention *a = s->params;
    const matrix out = rows_of(s, f, OUT, tile->head, tile->range);
    const int64_t skipped = first - block->range.begin;
    if (first > 0)
        apply(s, BINARY_MUL, &out,
              (map_input){&tile->softmaxes->shrink, sizeof(running_softmax) / sizeof(float)});
    if (!a->packs) {
        matrix values = block->values;
        values.data = (const char *)matrix_row(&values, skipped);
        values.rows = weights->columns;
        multiply_unpacked(s, tile, weights, &values, &out, 1, first > 0, block->next_keys);
        return;
    }
    const float *panels = (float *)f->scratch + a->values_at;
    for (int64_t column = 0, width = 0; column < out.columns; column += width) {
        width = gemm_panel_width(s->kernels, out.columns - column);
        gemm_job job = gemm_job_for(weights, panels + column * block->values.rows + skipped * width,
                                    &out, (row_range){0, out.rows});
        job.columns = lesser(width, out.columns - column);
        job.c += column;
        job.addend = first > 0 ? job.c : NULL;
        job.addend_stride = job.c_stride;
        s->kernels->gemm(&job);
    }
}

/* Takes in some of the block's keys: its first, or else some that are hidden from the whole tile.
 */
static void attend(const step *s, const frame *f, const query_tile *tile, key_block *block,
                   row_range keys, bool hidden) {
    const attention *a = s->params;
    const matrix scores = {f->scratch, size_of(tile->range), size_of(keys), a->score_stride, 1};
    if (!block->ready)
        pack_block(s, f, block);
    if (hidden) {
        for (int64_t row = 0; row < scores.rows; row++)
            fill_floats(matrix_row(&scores, row), (row_range){0, scores.columns}, a->fill);
    } else {
        multiply_keys(s, f, tile, block, scores);
        adjust_scores(s, f, tile, keys.begin, &scores);
    }
    s->kernels->softmax_piece(&(line_job){scores.rows, scores.columns, f->scratch, a->score_stride,
                                          f->scratch, a->score_stride},
                              tile->softmaxes);
    add_values(s, f, tile, block, keys.begin, &scores);
}

/* A finite fill has weight, unless a query has met a far higher score. */
static bool fill_has_weight(const attention *a, const query_tile *tile) {
    for (int64_t row = 0; row < size_of(tile->range); row++)
        if (a->fill - tile->softmaxes[row].peak > -NEGLIGIBLE)
            return true;
    return false;
}

static void attend_block(const step *s, const frame *f, const query_tile *tile, key_block *block) {
    const attention *a = s->params;
    const row_range keys = block->range;
    /* Every tile takes in the first key, so that its results are written. */
    const int64_t scored =
        a->adds_fill || a->fills_first ? a->keys : greater(seen_by(a, tile->range.end - 1), 1);
    const int64_t seen = clamped(scored, keys.begin, keys.end);
    if (keys.begin < seen)
        attend(s, f, tile, block, (row_range){keys.begin, seen}, false);
    if (seen < keys.end && fill_has_weight(a, tile))
        attend(s, f, tile, block, (row_range){seen, keys.end}, true);
}

/* Weights that are undefined have counted as zeros so far. */
static void finish_tile(const step *s, const frame *f, const query_tile *tile) {
    const attention *a = s->params;
    for (int64_t row = 0; row < size_of(tile->range) && !a->nan_to_zero; row++) {
        const float sum = tile->softmaxes[row].sum;
        if (sum > 0 || (sum == 0 && a->hidden_to_zero))
            continue;
        const matrix out = rows_of(s, f, OUT, tile->head, tile->range);
        fill_floats(matrix_row(&out, row), (row_range){0, out.columns}, NAN);
    }
}

/* A span counts tiles, over all heads. */
static void attend_span(const step *s, const frame *f, row_range span) {
    const attention *a = s->params;
    running_softmax *softmaxes = tile_at(s, f, span, span.begin).softmaxes;
    for (int64_t i = 0; i < size_of(span) * a->tile_queries; i++)
        softmaxes[i] = (running_softmax){-INFINITY};
    for (int64_t first = 0; first < a->keys && !is_cancelled(f->host); first += a->block_keys) {
        key_block block = block_at(s, f, span.begin / a->head_tiles / a->group, first);
        for (int64_t i = span.begin; i < span.end; i++) {
            const query_tile tile = tile_at(s, f, span, i);
            attend_block(s, f, &tile, &block);
            if (block.range.end == a->keys)
                finish_tile(s, f, &tile);
        }
    }
}

/* The same with only the keys that the span can see, such as the part of a cache that is in use. */
static void attend_visible(const step *s, const frame *f, row_range span) {
    attention a = *(const attention *)s->params;
    const int64_t batch = span.begin / a.head_tiles / s->operands[OUT].shape.dims[1];
    if (f->data[OFFSETS])
        a.causal_offset += bounded_offset(((const int64_t *)f->data[OFFSETS])[batch]);
    const int64_t end = clamped(seen_by(&a, a.queries - 1), 1, a.keys);
    const int64_t begin = a.window ? clamped(seen_by(&a, 0) - a.window, 0, end - 1) : 0;
    a.keys = end - begin;
    a.causal_offset -= begin;
    step narrowed = *s;
    narrowed.params = &a;
    frame moved = *f;
    for (int i = KEYS; i <= MASK; i++)
        if (moved.data[i])
            moved.data[i] += begin * s->operands[i].strides[i < BIAS ? 2 : 3] *
                             (int64_t)nnc_type_size(s->operands[i].type);
    attend_span(&narrowed, &moved, span);
}

static void run(const step *s, const frame *f, int64_t part) {
    const attention *a = s->params;
    const row_range share = share_of(a->heads * a->head_tiles, 1, part, s->parts);
    for (int64_t first = share.begin, end = 0; first < share.end && !is_cancelled(f->host);
         first = end) {
        end = lesser(round_up(first + 1, a->group * a->head_tiles),
                     lesser(first + a->span_tiles, share.end));
        (f->data[OFFSETS] || a->window ? attend_visible : attend_span)(s, f,
                                                                       (row_range){first, end});
    }
}

/* ---- Lowering ---- */

static attention read_attention(const nnc_node *node) {
    const int64_t *q = node->inputs[QUERIES - 1]->shape.dims;
    const int64_t *k = node->inputs[KEYS - 1]->shape.dims;
    const float scale = nnc_attr_float(node, "scale", 1);
    const float softcap = nnc_attr_float(node, "softcap", 0);
    const int64_t offset = bounded_offset(nnc_attr_int(node, "causal_offset", 0));
    const char *mode = nnc_attr_string(node, "fill_mode", "replace");
    return (attention){.heads = q[0] * q[1],
                       .group = q[1] / k[1],
                       .queries = q[2],
                       .keys = k[2],
                       .causal_offset = nnc_attr_int(node, "is_causal", 0) ? offset : k[2],
                       .window = nnc_attr_int(node, "window", 0),
                       .factor = softcap > 0 ? scale / softcap : scale,
                       .softcap = softcap,
                       .fill = nnc_attr_float(node, "fill", -INFINITY),
                       .adds_fill = strcmp(mode, "add") == 0,
                       .fills_first = strcmp(mode, "before_bias") == 0,
                       .packs = q[2] >= LEAST_PACKING_QUERIES,
                       .hidden_to_zero = nnc_attr_int(node, "hidden_to_zero", 0) != 0,
                       .nan_to_zero = nnc_attr_int(node, "nan_to_zero", 0) != 0};
}

/* A block stays in L2, and a tile's scores in L1 if that leaves it rows enough for a GEMM. Causal
 * tiles are no taller than that, since they also work on the keys that only their last query sees.
 * Returns the floats of scratch. */
static int64_t plan_blocks(const compiler *c, attention *a, int64_t depth, int64_t width) {
    const cpu_kernels *k = c->kernels;
    const int64_t size = sizeof(float);
    const int64_t room = a->packs ? c->cpu->l2_bytes / 2 : c->cpu->l1_bytes;
    const int64_t fitting = greater(room / size / (depth + width), LEAST_BLOCK_KEYS);
    a->block_keys =
        lesser(round_up(divide_up(a->keys, divide_up(a->keys, fitting)), k->panel_width), a->keys);
    a->score_stride = round_up(a->block_keys, k->lanes);
    const int64_t rows =
        a->causal_offset < a->keys ? 0 : c->cpu->l1_bytes / 2 / size / a->block_keys;
    const int64_t few = lesser(divide_up(a->heads * a->queries, c->threads), WEIGH_MOST_ROWS);
    a->tile_queries = a->packs ? lesser(greater(rows / k->gemm_rows, 3) * k->gemm_rows, a->queries)
                               : divide_up(a->queries, divide_up(a->queries, few));
    a->head_tiles = divide_up(a->queries, a->tile_queries);
    a->span_tiles = lesser(divide_up(SPAN_QUERIES, a->tile_queries), a->group * a->head_tiles);

    const int64_t packed = a->packs ? a->block_keys : 0;
    a->keys_at = a->tile_queries * a->score_stride;
    a->values_at = a->keys_at + packed_floats(k, depth, packed);
    a->softmaxes_at = a->values_at + packed_floats(k, packed, width);
    return a->softmaxes_at +
           a->span_tiles * a->tile_queries * (int64_t)sizeof(running_softmax) / size;
}

/* Keys or values, of which either of the last two axes is contiguous. */
static view contiguous_either_way(compiler *c, const nnc_tensor *tensor) {
    const view v = input_view(c, tensor);
    return view_conforms(&v, &(layout){LAYOUT_RUNS, {0, 1, 3, 2}}) && v.shape.dims[2] > 1
               ? v
               : input_in(c, tensor, layout_rows(4));
}

static void take_heads_as_queries(attention *a, view *operands) {
    for (int i = OUT; i <= MASK; i++) {
        view *v = &operands[i];
        if (i == KEYS || i == VALUES || !v->storage)
            continue;
        v->shape.dims[1] /= a->group;
        v->shape.dims[2] = a->group;
        v->strides[2] = v->strides[1];
        v->strides[1] *= a->group;
    }
    a->heads /= a->group;
    a->queries = a->group;
    a->group = 1;
    a->heads_as_queries = true;
}

static void lower_attention(compiler *c, const nnc_node *node) {
    static const step_kind kind = {run};
    attention a = read_attention(node);
    const layout rows = layout_rows(4);
    view operands[OFFSETS + 1] = {[QUERIES] = input_in(c, node->inputs[QUERIES - 1], rows)};
    nnc_shape shape = operands[QUERIES].shape;
    shape.dims[3] = a.keys;
    for (int i = KEYS; i <= MASK; i++) {
        const nnc_tensor *tensor = nnc_node_input(node, (uint32_t)i - 1);
        if (tensor)
            operands[i] = i < BIAS ? contiguous_either_way(c, tensor)
                                   : elementwise_operand(c, tensor, &shape, &rows, true);
    }
    operands[OFFSETS] = input_in(c, nnc_node_input(node, OFFSETS - 1), layout_dense(1));
    operands[OUT] = output_matrices(c, node->outputs[0]);
    if (a.queries == 1)
        take_heads_as_queries(&a, operands);

    const int64_t depth = operands[KEYS].shape.dims[3];
    const int64_t width = operands[VALUES].shape.dims[3];
    const int64_t floats = plan_blocks(c, &a, depth, width);
    const double scores = (double)(a.heads * a.queries) * (double)a.keys;
    const double products = scores * (double)(depth + width);
    const double cycles =
        scores + products * (a.packs ? c->costs->fma : 2) / (double)c->kernels->lanes;
    /* Parts are finer than one for each thread where no block is then packed twice, or where their
     * work is uneven. */
    int64_t parts = parts_for(c, cycles, a.heads * a.head_tiles);
    if (a.heads / a.group % parts != 0 && a.causal_offset >= a.keys)
        parts = lesser(parts, c->threads);
    add_step(c, &(step){&kind, "attention", PARAMS(a), .operand_count = NNC_COUNT(operands),
                        .operands = operands, .parts = parts,
                        .scratch_bytes = floats * (int64_t)sizeof(float), .cycles = cycles,
                        .flops = (uint64_t)(2 * products)});
}

static const char *attention_refusal(const nnc_node *node) {
    return node->outputs[0]->type == NNC_FLOAT32 ? NULL : "it has a tensor that is not float32";
}

const cpu_rule attention_rule = {attention_refusal, lower_attention};
