/* Attention, ONNX's and com.microsoft's, brought to the canonical form. */
#include "ops_onnx/attention.h"

#include <math.h>

/* Puts the past keys and values, if any, before the new ones, and checks all the shapes. */
static nnc_status append_to_past(emitter *e, attention *a, const nnc_tensor *keys,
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

static void allow_only(emitter *e, attention *a, const nnc_tensor *allowed) {
    a->mask = a->mask ? binary(e, "And", a->mask, allowed) : allowed;
}

static void penalize_all_but(emitter *e, attention *a, const nnc_tensor *allowed, double penalty) {
    const nnc_tensor *zero = scalar(e, e->type, 0);
    add_bias(e, a, where(e, allowed, zero, scalar(e, e->type, penalty)));
}

static const nnc_tensor *key_positions(emitter *e, const attention *a) {
    return iota(e, dim(a->parts[KEY], 2), 0);
}

static void set_scale(const emitter *e, attention *a) {
    const float scale = real_attr(e, "scale");
    a->scale = scale != 0 ? scale : (float)(1 / sqrt((double)dim(a->parts[QUERY], 3)));
    a->softcap = real_attr(e, "softcap");
}

/* `stages` is NULL unless the scores are wanted. */
static const nnc_tensor *attend(emitter *e, const attention *a, const nnc_tensor **stages) {
    const nnc_shape scores = scores_shape(a);
    const nnc_tensor *unwanted[STAGE_COUNT];
    expect_fits(e, a->bias, "the mask", &scores);
    expect_fits(e, a->mask, "the mask", &scores);
    if (stages || count_of(a->parts[QUERY]) == 0 || count_of(a->parts[VALUE]) == 0)
        return spell_attention(e, a, stages ? stages : unwanted);
    return append_attention(e, a);
}

/* ---- ONNX's Attention ---- */

/* A mask that is too short leaves out the last keys. */
static nnc_status apply_mask(emitter *e, attention *a, const nnc_tensor *mask) {
    const bool is_bias = mask->type != NNC_BOOL;
    int64_t pads[MAX_LISTED] = {0};
    NNC_TRY(expect_rank(e, mask, "the mask", 1, 4));
    const int64_t count = 2 * mask->shape.rank;
    pads[count - 1] = dim(a->parts[KEY], 2) - dim(mask, -1);
    mask = is_bias ? cast(e, mask, e->type) : mask;
    if (pads[count - 1] > 0 && (dim(mask, -1) != 1 || e->version >= 24))
        mask = apply(e, "Pad", NNC_INPUTS(mask),
                     NNC_ATTRS(NNC_INT_ARRAY("pads", count, pads),
                               NNC_FLOATS("value", is_bias ? -INFINITY : 0)));
    *(is_bias ? &a->bias : &a->mask) = mask;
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
        allow_only(e, a, binary(e, "Less", key_positions(e, a), lengths));
    }
    a->is_causal = right >= 0 && !lengths;
    a->causal_offset = (past ? dim(past, 2) : 0) + clamp(right, 0, MAX_ELEMENTS);
    if (right >= 0 && lengths)
        allow_only(e, a,
                   compare_distance(e, a, offset, "LessOrEqual", clamp(right, 0, MAX_ELEMENTS)));
    if (left >= 0)
        allow_only(e, a, compare_distance(e, a, offset, "GreaterOrEqual", -left));
    /* A query that may see no key gives zeros. Causality alone always leaves it one. */
    a->hidden_to_zero = a->bias || a->mask;
    return e->status;
}

/* The form that passes and backends see, given again. */
static nnc_status canonical_attention(emitter *e) {
    attention a = read_attention(&e->node);
    for (uint32_t i = QUERY; i <= VALUE; i++)
        NNC_TRY(expect_rank(e, a.parts[i], "an input", 4, 4));
    EXPECT(e,
           e->node.input_count <= ATTENTION_OFFSETS + 1 && e->node.output_count == 1 &&
               (!a.bias || a.bias->type == e->type) && (!a.mask || a.mask->type == NNC_BOOL),
           "with fill, it takes a bias like its queries and a bool mask, and has one output");
    EXPECT(e, a.fill < INFINITY, "fill must be finite, or minus infinity");
    EXPECT(e, (!a.offsets && !a.window) || (a.is_causal && a.fill == -INFINITY),
           "with offsets or a window it must be causal, and fill with minus infinity");
    EXPECT(e, !a.offsets || a.offsets->type == NNC_INT64, "the offsets must be int64");
    NNC_TRY(expect_shape(e, a.offsets, "the offsets", NNC_SHAPE(dim(a.parts[QUERY], 0))));
    NNC_TRY(expect_range(e, "window", a.window, 0, MAX_ELEMENTS));
    NNC_TRY(expect_range(e, "causal_offset", a.causal_offset, -MAX_ELEMENTS, MAX_ELEMENTS));
    NNC_TRY(append_to_past(e, &a, NULL, NULL));
    return give(e, 0, attend(e, &a, NULL));
}

static nnc_status attention_rule(emitter *e) {
    const int64_t stage = int_attr(e, "qk_matmul_output_mode");
    const nnc_tensor *stages[STAGE_COUNT] = {0};
    attention a = {.fill = -INFINITY};
    if (find_attr(e, "fill"))
        return canonical_attention(e);
    for (uint32_t i = 4; i <= 5; i++)
        EXPECT(e, !input(e, i) || input(e, i)->type == e->type,
               "the past must have the keys' type");
    NNC_TRY(expect_range(e, "qk_matmul_output_mode", stage, 0, STAGE_COUNT - 1));
    for (uint32_t i = QUERY; i <= VALUE; i++)
        a.parts[i] = split_heads(e, input(e, i), int_attr(e, i ? "kv_num_heads" : "q_num_heads"));
    NNC_TRY(append_to_past(e, &a, input(e, 4), input(e, 5)));
    if (input(e, 3))
        NNC_TRY(apply_mask(e, &a, input(e, 3)));
    NNC_TRY(apply_bounds(e, &a));
    set_scale(e, &a);
    const nnc_tensor *y = attend(e, &a, e->node.output_count > 3 ? stages : NULL);
    give(e, 1, a.parts[KEY]);
    give(e, 2, a.parts[VALUE]);
    give(e, 3, stages[stage]);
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
        penalize_all_but(e, a, with_number(e, "Greater", mask, 0), penalty);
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
    penalize_all_but(e, a, allowed, penalty);
    return e->status;
}

static nnc_status give_attended(emitter *e, attention *a, const nnc_tensor *mask,
                                const nnc_tensor *bias, const nnc_tensor *past_keys) {
    if (mask)
        NNC_TRY(apply_padding(e, a, mask));
    a->is_causal = int_attr(e, "unidirectional") && dim(a->parts[QUERY], 2) > 1;
    a->causal_offset = past_keys ? dim(past_keys, 2) : 0;
    a->fill = -INFINITY;
    set_scale(e, a);
    add_bias(e, a, bias);
    return give(e, 0, join_heads(e, attend(e, a, NULL)));
}

/* `all` is the input times the weights, plus the bias: queries, keys and values side by side. */
static nnc_status attend_projected(emitter *e, const nnc_tensor *all, const nnc_tensor *mask,
                                   const nnc_tensor *past, const nnc_tensor *bias) {
    const nnc_tensor *weights = input(e, 1);
    const nnc_tensor *pasts[3] = {0};
    attention a = {0};
    value_list sizes;
    if (int_attr(e, "do_rotary") || int_attr(e, "past_present_share_buffer"))
        return UNSUPPORTED(e, "Attention with do_rotary or a shared buffer is not supported");
    NNC_TRY(read_ints(e, "qkv_hidden_sizes", NO_INPUT, &sizes));
    EXPECT(e, sizes.count == 0 || sizes.count == 3, "qkv_hidden_sizes must have three values");
    EXPECT(e, !past || (past->shape.rank == 5 && dim(past, 0) == 2), "past must have five axes");
    for (int64_t i = QUERY, start = 0; i <= VALUE; i++) {
        const int64_t size = sizes.count ? sizes.ints[i] : dim(weights, 1) / 3;
        NNC_TRY(expect_range(e, "a hidden size", size, 1, dim(weights, 1) - start));
        a.parts[i] =
            split_heads(e, slice(e, all, 2, start, start + size), int_attr(e, "num_heads"));
        if (past && i != QUERY)
            pasts[i] = reshape(e, slice(e, past, 0, i - 1, i), sub_shape(&past->shape, 1, 5));
        start += size;
    }
    NNC_TRY(append_to_past(e, &a, pasts[KEY], pasts[VALUE]));
    if (e->node.output_count > 1) {
        nnc_shape present = NNC_SHAPE(2);
        add_dims(e, &present, &a.parts[KEY]->shape, 0, 4);
        give(e, 1, reshape(e, concat(e, a.parts[KEY], a.parts[VALUE], 0), present));
    }
    return give_attended(e, &a, mask, bias, pasts[KEY]);
}

static nnc_status expect_projection(emitter *e) {
    NNC_TRY(expect_rank(e, input(e, 0), "the input", 3, 3));
    NNC_TRY(expect_rank(e, input(e, 1), "the weight", 2, 2));
    return expect_shape(e, input(e, 2), "the bias", NNC_SHAPE(dim(input(e, 1), 1)));
}

static nnc_status projected_attention(emitter *e) {
    NNC_TRY(expect_projection(e));
    const nnc_tensor *all =
        apply(e, "MatMul", NNC_INPUTS(input(e, 0), input(e, 1), input(e, 2)), NNC_NO_ATTRS);
    return attend_projected(e, all, input(e, 3), input(e, 4), input(e, 5));
}

/* Only the projection is in integers. */
static nnc_status quantized_attention(emitter *e) {
    enum { X, W, BIAS, X_SCALE, W_SCALE, MASK, X_ZERO_POINT, W_ZERO_POINT, PAST };
    NNC_TRY(expect_projection(e));
    NNC_TRY(expect_scalar(e, input(e, X_SCALE), "input_scale"));
    NNC_TRY(expect_fits(e, input(e, W_SCALE), "weight_scale", &input(e, BIAS)->shape));
    const nnc_tensor *all =
        apply(e, "MatMulInteger",
              NNC_INPUTS(input(e, X), input(e, W), input(e, X_ZERO_POINT), input(e, W_ZERO_POINT)),
              NNC_NO_ATTRS);
    const nnc_tensor *scale =
        binary(e, "Mul", reshape(e, input(e, X_SCALE), (nnc_shape){0}), input(e, W_SCALE));
    all = binary(e, "Add", binary(e, "Mul", cast(e, all, e->type), scale), input(e, BIAS));
    return attend_projected(e, all, input(e, MASK), input(e, PAST), NULL);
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
    NNC_TRY(append_to_past(e, &a, input(e, 6), input(e, 7)));
    give(e, 1, a.parts[KEY]);
    give(e, 2, a.parts[VALUE]);
    return give_attended(e, &a, input(e, 4), input(e, 5), input(e, 6));
}

#define CANONICAL                                                                                  \
    OPTIONAL(FLOATS, "fill"), CHOICE("fill_mode", "replace", "before_bias", "add"),                \
        INT("causal_offset", 0), INT("window", 0), INT("nan_to_zero", 0), INT("hidden_to_zero", 0)
#define MASKED_HEADS                                                                               \
    REQUIRED(INTS, "num_heads"), REAL("scale", 0), REAL("mask_filter_value", -10000),              \
        INT("unidirectional", 0)

static const op_rule rules[] = {
    {"Attention", "TTT|***i", FLOATS, attention_rule,
     ATTRS(INT("is_causal", 0), INT("q_num_heads", 0), INT("kv_num_heads", 0), REAL("scale", 0),
           REAL("softcap", 0), INT("qk_matmul_output_mode", 0), INT("left_window_size", -1),
           INT("right_window_size", -1), OPTIONAL(INTS, "softmax_precision"), CANONICAL),
     .outputs = 4},
};

static const op_rule microsoft_rules[] = {
    {"Attention", "TT|TiTTi", FLOATS, projected_attention,
     ATTRS(MASKED_HEADS, LIST_OF(INTS, "qkv_hidden_sizes"), INT("do_rotary", 0),
           INT("rotary_embedding_dim", 0), INT("past_present_share_buffer", 0)),
     OP_LOWERED, .outputs = 2},
    {"MultiHeadAttention", "T|TTTiTTTii", FLOATS, multi_head_attention, ATTRS(MASKED_HEADS),
     OP_LOWERED, .outputs = 3},
    {"QAttention", "nnTTT|innT", FLOATS, quantized_attention,
     ATTRS(MASKED_HEADS, INT("do_rotary", 0), INT("past_present_share_buffer", 0)), OP_LOWERED,
     .outputs = 2},
};

OP_FAMILY(attention_lowerings, "Attention", "", rules);
OP_FAMILY(fused_attention_lowerings, "Attention", "com.microsoft", microsoft_rules);
