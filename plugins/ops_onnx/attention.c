/* Attention and rotary embeddings, ONNX's and com.microsoft's, lowered to MatMul and Softmax. */
#include "rulekit/rule.h"

#include <math.h>

enum { QUERY, KEY, VALUE };
enum { PRODUCT, CAPPED, BIASED, PROBABILITIES, STAGE_COUNT };

typedef struct attention {
    const nnc_tensor *parts[3]; /* each [batch, heads, length, width] */
    const nnc_tensor *bias;     /* may be NULL */
    const nnc_tensor *stages[STAGE_COUNT];
} attention;

/* From [batch, length, heads * width]. One with four axes has its heads already. */
static const nnc_tensor *split_heads(emitter *e, const nnc_tensor *x, int64_t heads) {
    if (expect_rank(e, x, "an input", 3, 4) != NNC_OK || x->shape.rank == 4)
        return x;
    if (heads > 0 && dim(x, 2) % heads == 0)
        x = reshape(e, x, NNC_SHAPE(dim(x, 0), dim(x, 1), heads, dim(x, 2) / heads));
    else
        fail_with(e, NNC_ERROR_MODEL, "%s does not split into %" PRId64 " heads",
                  nnc_format_shape(&x->shape).text, heads);
    return swap_axes(e, x, 1, 2);
}

static const nnc_tensor *join_heads(emitter *e, const nnc_tensor *x) {
    return reshape(e, swap_axes(e, x, 1, 2),
                   NNC_SHAPE(dim(x, 0), dim(x, 2), times(dim(x, 1), dim(x, 3))));
}

/* Puts the past keys and values, if any, before the new ones. */
static nnc_status remember(emitter *e, attention *a, const nnc_tensor *keys,
                           const nnc_tensor *values) {
    NNC_TRY(e->status);
    EXPECT(e, !keys == !values, "past keys and values must come together");
    if (keys) {
        NNC_TRY(expect_rank(e, keys, "the past keys", 4, 4));
        NNC_TRY(expect_rank(e, values, "the past values", 4, 4));
        a->parts[KEY] = concat(e, keys, a->parts[KEY], 2);
        a->parts[VALUE] = concat(e, values, a->parts[VALUE], 2);
    }
    const nnc_tensor *q = a->parts[QUERY], *k = a->parts[KEY], *v = a->parts[VALUE];
    EXPECT(e, dim(k, 1) > 0 && dim(q, 1) % dim(k, 1) == 0,
           "the key's heads do not divide the query's");
    NNC_TRY(expect_shape(e, k, "the key", NNC_SHAPE(dim(q, 0), dim(k, 1), dim(k, 2), dim(q, 3))));
    NNC_TRY(expect_shape(e, v, "the value", NNC_SHAPE(dim(q, 0), dim(k, 1), dim(k, 2), dim(v, 3))));
    return e->status;
}

static void add_bias(emitter *e, attention *a, const nnc_tensor *bias) {
    if (bias)
        a->bias = a->bias ? binary(e, "Add", a->bias, bias) : bias;
}

static void allow_only(emitter *e, attention *a, const nnc_tensor *allowed, double penalty) {
    const nnc_tensor *zero = scalar(e, e->type, 0);
    add_bias(e, a, where(e, allowed, zero, scalar(e, e->type, penalty)));
}

static const nnc_tensor *key_positions(emitter *e, const attention *a) {
    return iota(e, dim(a->parts[KEY], 2), 0);
}

/* Compares how far each key lies after each query with `bound`. The first query is at `offset`. */
static void limit_distance(emitter *e, attention *a, const nnc_tensor *offset, const char *op,
                           int64_t bound) {
    const nnc_tensor *queries = binary(e, "Add", iota(e, dim(a->parts[QUERY], 2), 1), offset);
    const nnc_tensor *ahead = binary(e, "Sub", key_positions(e, a), queries);
    allow_only(e, a, with_number(e, op, ahead, (double)bound), -INFINITY);
}

/* The query heads that share a key head are rows of one matrix. */
static const nnc_tensor *multiply_grouped(emitter *e, const nnc_tensor *x, const nnc_tensor *shared,
                                          bool transposed) {
    const int64_t groups = dim(shared, 1), rows = dim(x, 1) / groups * dim(x, 2);
    const nnc_tensor *y = reshape(e, x, NNC_SHAPE(dim(x, 0), groups, rows, dim(x, 3)));
    y = apply(e, "MatMul", NNC_INPUTS(y, shared), NNC_ATTRS(NNC_INTS("transB", transposed)));
    return reshape(e, y, NNC_SHAPE(dim(x, 0), dim(x, 1), dim(x, 2), dim(y, 3)));
}

static const nnc_tensor *attend(emitter *e, attention *a) {
    const nnc_tensor *q = a->parts[QUERY];
    const double scale = real_attr(e, "scale"), cap = real_attr(e, "softcap");
    q = scaled(e, q, scale != 0 ? scale : 1 / sqrt((double)dim(q, 3)));
    const nnc_tensor *y = a->stages[PRODUCT] = multiply_grouped(e, q, a->parts[KEY], true);
    y = a->stages[CAPPED] = cap > 0 ? scaled(e, unary(e, "Tanh", scaled(e, y, 1 / cap)), cap) : y;
    expect_fits(e, a->bias, "the mask", &y->shape);
    y = a->stages[BIASED] = a->bias ? binary(e, "Add", y, a->bias) : y;
    y = a->stages[PROBABILITIES] = unary(e, "Softmax", y);
    return multiply_grouped(e, y, a->parts[VALUE], false);
}

/* ---- ONNX's Attention ---- */

/* A mask that is too short leaves out the last keys. */
static nnc_status apply_mask(emitter *e, attention *a, const nnc_tensor *mask) {
    int64_t pads[MAX_LISTED] = {0};
    NNC_TRY(expect_rank(e, mask, "the mask", 1, 4));
    if (mask->type == NNC_BOOL)
        allow_only(e, a, mask, -INFINITY);
    else
        add_bias(e, a, cast(e, mask, e->type));
    const int64_t count = 2 * mask->shape.rank;
    pads[count - 1] = dim(a->parts[KEY], 2) - dim(mask, -1);
    if (pads[count - 1] > 0 && (dim(mask, -1) != 1 || e->version >= 24))
        a->bias =
            apply(e, "Pad", NNC_INPUTS(a->bias),
                  NNC_ATTRS(NNC_INT_ARRAY("pads", count, pads), NNC_FLOATS("value", -INFINITY)));
    return e->status;
}

static nnc_status apply_bounds(emitter *e, attention *a) {
    const nnc_tensor *past = input(e, 4), *lengths = input(e, 6), *q = a->parts[QUERY];
    const nnc_tensor *offset = scalar(e, NNC_INT64, past ? (double)dim(past, 2) : 0);
    const int64_t left = int_attr(e, "left_window_size");
    const int64_t right = int_attr(e, "is_causal") ? 0 : int_attr(e, "right_window_size");
    EXPECT(e, left >= -1 && right >= -1, "a window's size must be -1 or more");
    EXPECT(e, !lengths || !past, "nonpad_kv_seqlen cannot come with a past");
    if (lengths) {
        NNC_TRY(expect_shape(e, lengths, "nonpad_kv_seqlen", NNC_SHAPE(dim(q, 0))));
        lengths = with_trailing(e, cast(e, lengths, NNC_INT64), 3);
        offset = with_number(e, "Sub", lengths, (double)dim(q, 2));
        allow_only(e, a, binary(e, "Less", key_positions(e, a), lengths), -INFINITY);
    }
    if (right >= 0)
        limit_distance(e, a, offset, "LessOrEqual", right);
    if (left >= 0)
        limit_distance(e, a, offset, "GreaterOrEqual", -left);
    return e->status;
}

static nnc_status attention_rule(emitter *e) {
    const int64_t stage = int_attr(e, "qk_matmul_output_mode");
    attention a = {0};
    NNC_TRY(expect_range(e, "qk_matmul_output_mode", stage, 0, STAGE_COUNT - 1));
    for (uint32_t i = QUERY; i <= VALUE; i++)
        a.parts[i] = split_heads(e, input(e, i), int_attr(e, i ? "kv_num_heads" : "q_num_heads"));
    NNC_TRY(remember(e, &a, input(e, 4), input(e, 5)));
    if (input(e, 3))
        NNC_TRY(apply_mask(e, &a, input(e, 3)));
    NNC_TRY(apply_bounds(e, &a));
    const nnc_tensor *y = attend(e, &a);
    /* A query that may see no key gives zeros. Causality alone always leaves it one. */
    if (a.bias && (input(e, 3) || input(e, 6) || int_attr(e, "left_window_size") >= 0)) {
        const int64_t rank = a.bias->shape.rank;
        const nnc_tensor *best = reduce(e, "ReduceMax", a.bias, rank - 1, rank);
        const nnc_tensor *blind = with_number(e, "Equal", best, -INFINITY);
        const nnc_tensor *zero = scalar(e, e->type, 0);
        y = where(e, blind, zero, y);
        a.stages[PROBABILITIES] = where(e, blind, zero, a.stages[PROBABILITIES]);
    }
    give(e, 1, a.parts[KEY]);
    give(e, 2, a.parts[VALUE]);
    give(e, 3, a.stages[stage]);
    return give(e, 0, input(e, QUERY)->shape.rank == 3 ? join_heads(e, y) : y);
}

/* ---- com.microsoft's Attention and MultiHeadAttention ---- */

/* Each sequence's end, then perhaps each one's start; or a flag for each key. */
static nnc_status apply_padding(emitter *e, attention *a, const nnc_tensor *mask) {
    const int64_t batch = dim(a->parts[QUERY], 0);
    const double penalty = real_attr(e, "mask_filter_value");
    NNC_TRY(expect_rank(e, mask, "the mask", 1, 3));
    if (mask->shape.rank > 1) {
        const int64_t rows = mask->shape.rank == 3 ? dim(mask, 1) : 1;
        mask = reshape(e, mask, NNC_SHAPE(dim(mask, 0), 1, rows, dim(mask, -1)));
        allow_only(e, a, with_number(e, "Greater", mask, 0), penalty);
        return e->status;
    }
    if (dim(mask, 0) != batch && dim(mask, 0) != 2 * batch)
        return UNSUPPORTED(e, "a mask of %s is not supported", nnc_format_shape(&mask->shape).text);
    const nnc_tensor *bounds = with_trailing(e, cast(e, mask, NNC_INT64), 3);
    const nnc_tensor *keys = key_positions(e, a);
    const nnc_tensor *allowed = binary(e, "Less", keys, slice(e, bounds, 0, 0, batch));
    if (dim(mask, 0) != batch)
        allowed = binary(e, "And", allowed,
                         binary(e, "GreaterOrEqual", keys, slice(e, bounds, 0, batch, 2 * batch)));
    allow_only(e, a, allowed, penalty);
    return e->status;
}

static nnc_status give_attended(emitter *e, attention *a, const nnc_tensor *mask,
                                const nnc_tensor *bias, const nnc_tensor *past_keys) {
    if (mask)
        NNC_TRY(apply_padding(e, a, mask));
    if (int_attr(e, "unidirectional") && dim(a->parts[QUERY], 2) > 1)
        limit_distance(e, a, scalar(e, NNC_INT64, past_keys ? (double)dim(past_keys, 2) : 0),
                       "LessOrEqual", 0);
    add_bias(e, a, bias);
    return give(e, 0, join_heads(e, attend(e, a)));
}

static nnc_status projected_attention(emitter *e) {
    const nnc_tensor *weights = input(e, 1), *bias = input(e, 2), *past = input(e, 4);
    const nnc_tensor *pasts[3] = {0};
    attention a = {0};
    value_list sizes;
    if (int_attr(e, "do_rotary") || int_attr(e, "past_present_share_buffer"))
        return UNSUPPORTED(e, "Attention with do_rotary or a shared buffer is not supported");
    NNC_TRY(expect_rank(e, input(e, 0), "the input", 3, 3));
    NNC_TRY(expect_rank(e, weights, "the weight", 2, 2));
    NNC_TRY(expect_shape(e, bias, "the bias", NNC_SHAPE(dim(weights, 1))));
    NNC_TRY(read_ints(e, "qkv_hidden_sizes", NO_INPUT, &sizes));
    EXPECT(e, sizes.count == 0 || sizes.count == 3, "qkv_hidden_sizes must have three values");
    EXPECT(e, !past || (past->shape.rank == 5 && dim(past, 0) == 2), "past must have five axes");
    const nnc_tensor *all =
        apply(e, "MatMul", NNC_INPUTS(input(e, 0), weights, bias), NNC_NO_ATTRS);
    for (int64_t i = QUERY, start = 0; i <= VALUE; i++) {
        const int64_t size = sizes.count ? sizes.ints[i] : dim(weights, 1) / 3;
        NNC_TRY(expect_range(e, "a hidden size", size, 1, dim(weights, 1) - start));
        a.parts[i] =
            split_heads(e, slice(e, all, 2, start, start + size), int_attr(e, "num_heads"));
        if (past && i != QUERY)
            pasts[i] = reshape(e, slice(e, past, 0, i - 1, i), sub_shape(&past->shape, 1, 5));
        start += size;
    }
    NNC_TRY(remember(e, &a, pasts[KEY], pasts[VALUE]));
    if (e->node.output_count > 1) {
        nnc_shape present = NNC_SHAPE(2);
        add_dims(e, &present, &a.parts[KEY]->shape, 0, 4);
        give(e, 1, reshape(e, concat(e, a.parts[KEY], a.parts[VALUE], 0), present));
    }
    return give_attended(e, &a, input(e, 3), input(e, 5), pasts[KEY]);
}

static nnc_status multi_head_attention(emitter *e) {
    const nnc_tensor *bias = input(e, 3);
    attention a = {0};
    if (!input(e, KEY) || !input(e, VALUE) || e->node.input_count > 8)
        return UNSUPPORTED(e, "MultiHeadAttention with packed inputs or a shared buffer is not "
                              "supported");
    NNC_TRY(expect_rank(e, input(e, QUERY), "the query", 3, 3));
    for (uint32_t i = QUERY; i <= VALUE; i++) {
        const nnc_tensor *x = input(e, i);
        const int64_t start = i * dim(input(e, QUERY), 2);
        if (bias && x->shape.rank == 3)
            x = binary(e, "Add", x, slice(e, bias, 0, start, start + dim(x, 2)));
        a.parts[i] = split_heads(e, x, int_attr(e, "num_heads"));
    }
    NNC_TRY(remember(e, &a, input(e, 6), input(e, 7)));
    give(e, 1, a.parts[KEY]);
    give(e, 2, a.parts[VALUE]);
    return give_attended(e, &a, input(e, 4), input(e, 5), input(e, 6));
}

/* ---- Rotary embeddings ---- */

/* `tables` are the cosines and the sines; with `positions`, a row for each position. */
static nnc_status rotate(emitter *e, const nnc_tensor *x, const nnc_tensor *const *tables,
                         const nnc_tensor *positions) {
    const bool interleaved = int_attr(e, "interleaved");
    const int64_t axis = interleaved ? 4 : 3;
    const nnc_tensor *factors[2], *halves[2], *turned[2];
    NNC_TRY(e->status);
    const int64_t asked = int_attr(e, "rotary_embedding_dim"), width = asked ? asked : dim(x, 3);
    EXPECT(e, width > 0 && width <= dim(x, 3) && width % 2 == 0,
           "cannot rotate %" PRId64 " of a head's %" PRId64 " elements", width, dim(x, 3));
    nnc_shape pairs = NNC_SHAPE(dim(x, 0), dim(x, 1), dim(x, 2), width / 2, width / 2);
    pairs.dims[axis] = 2;
    const nnc_tensor *front = reshape(e, slice(e, x, 3, 0, width), pairs);
    for (int i = 0; i < 2; i++) {
        const nnc_tensor *table = positions ? binary(e, "Gather", tables[i], positions) : tables[i];
        NNC_TRY(expect_rank(e, table, "a cache, with its positions,", 3, 3));
        EXPECT(e, dim(table, 2) >= width / 2, "a cache is too narrow");
        nnc_shape shape = NNC_SHAPE(dim(table, 0), 1, dim(table, 1), width / 2, width / 2);
        shape.dims[axis] = 1;
        factors[i] = reshape(e, slice(e, table, 2, 0, width / 2), shape);
        halves[i] = slice(e, front, axis, i, i + 1);
        NNC_TRY(expect_fits(e, factors[i], "a cache", &halves[i]->shape));
    }
    for (int i = 0; i < 2; i++) {
        const nnc_tensor *own = binary(e, "Mul", halves[i], factors[0]);
        turned[i] = binary(e, i ? "Add" : "Sub", own, binary(e, "Mul", halves[!i], factors[1]));
    }
    const nnc_tensor *y = concat(e, turned[0], turned[1], axis);
    y = reshape(e, y, NNC_SHAPE(dim(x, 0), dim(x, 1), dim(x, 2), width));
    y = concat(e, y, slice(e, x, 3, width, INT64_MAX), 3);
    return give(e, 0, input(e, 0)->shape.rank == 3 ? join_heads(e, y) : y);
}

static nnc_status rotary_embedding(emitter *e) {
    return rotate(e, split_heads(e, input(e, 0), int_attr(e, "num_heads")), e->inputs + 1,
                  input(e, 3));
}

/* Here the caches may give the size of a head, and one position that of the first token. */
static nnc_status microsoft_rotary_embedding(emitter *e) {
    const nnc_tensor *x = input(e, 0), *positions = cast(e, input(e, 1), NNC_INT64);
    int64_t heads = int_attr(e, "num_heads");
    if (int_attr(e, "is_packed_batching") || real_attr(e, "scale") != 1)
        return UNSUPPORTED(e, "RotaryEmbedding with packed batches or a scale is not supported");
    NNC_TRY(expect_rank(e, x, "the input", 3, 4));
    NNC_TRY(expect_rank(e, input(e, 2), "cos_cache", 2, 2));
    if (heads == 0 && dim(input(e, 2), 1) > 0)
        heads = dim(x, -1) / (2 * dim(input(e, 2), 1));
    if (positions->shape.rank < 2) {
        NNC_TRY(expect_scalar(e, positions, "position_ids"));
        positions = reshape(e, positions, NNC_SHAPE(1, 1));
        positions = binary(e, "Add", positions, iota(e, dim(x, -2), 0));
    }
    return rotate(e, split_heads(e, x, heads), e->inputs + 2, positions);
}

#define ROTARY INT("interleaved", 0), INT("num_heads", 0), INT("rotary_embedding_dim", 0)
#define MASKED_HEADS                                                                               \
    REQUIRED(INTS, "num_heads"), REAL("scale", 0), REAL("mask_filter_value", -10000),              \
        INT("unidirectional", 0)

static const op_rule rules[] = {
    {"Attention", "TTT|*TTi", FLOATS, attention_rule,
     ATTRS(INT("is_causal", 0), INT("q_num_heads", 0), INT("kv_num_heads", 0), REAL("scale", 0),
           REAL("softcap", 0), INT("qk_matmul_output_mode", 0), INT("left_window_size", -1),
           INT("right_window_size", -1), OPTIONAL(INTS, "softmax_precision")),
     OP_LOWERED, .outputs = 4},
    {"RotaryEmbedding", "TTT|i", FLOATS, rotary_embedding, ATTRS(ROTARY), OP_LOWERED},
};

static const op_rule microsoft_rules[] = {
    {"Attention", "TT|TiTTi", FLOATS, projected_attention,
     ATTRS(MASKED_HEADS, LIST_OF(INTS, "qkv_hidden_sizes"), INT("do_rotary", 0),
           INT("rotary_embedding_dim", 0), INT("past_present_share_buffer", 0)),
     OP_LOWERED, .outputs = 2},
    {"MultiHeadAttention", "T|TTTiTTTii", FLOATS, multi_head_attention, ATTRS(MASKED_HEADS),
     OP_LOWERED, .outputs = 3},
    {"RotaryEmbedding", "TiTT", FLOATS, microsoft_rotary_embedding,
     ATTRS(ROTARY, INT("is_packed_batching", 0), REAL("scale", 1)), OP_LOWERED},
};

OP_FAMILY(attention_lowerings, "Attention", "", rules);
OP_FAMILY(fused_attention_lowerings, "Attention", "com.microsoft", microsoft_rules);
