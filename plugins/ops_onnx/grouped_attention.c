/* com.microsoft's GroupQueryAttention: rotary embedding, an append to the cache, and Attention.
 * How much of the cache is in use is data, so a decoder with a cache of fixed capacity has the same
 * shapes at every step. */
#include "ops_onnx/attention.h"

#include <math.h>

enum {
    PAST_KEY = VALUE + 1,
    PAST_VALUE,
    LAST_PLACES,
    TOTAL,
    COSINES,
    SINES,
    POSITIONS,
    BIAS,
    SINKS,
    KEY_SCALE,
    VALUE_SCALE,
    QUERY_GAIN,
    KEY_GAIN,
    COUNTS
};

typedef struct grouped {
    const nnc_tensor *parts[3]; /* each [batch, heads, length, width] */
    int64_t batch, length;
    /* By batch entry: the tokens before this step, and after it. */
    const nnc_tensor *before, *after;
    const nnc_tensor *offsets; /* where the step's first token is among the keys */
} grouped;

static nnc_status refuse_variants(emitter *e) {
    if (input(e, SINKS) || int_attr(e, "smooth_softmax"))
        return UNSUPPORTED(e, "GroupQueryAttention with attention sinks is not supported");
    if (input(e, KEY_SCALE) || input(e, VALUE_SCALE))
        return UNSUPPORTED(e, "GroupQueryAttention with a quantized cache is not supported");
    if (int_attr(e, "qk_output"))
        return UNSUPPORTED(e, "GroupQueryAttention with qk_output is not supported");
    if (input(e, BIAS) && int_attr(e, "sliding_window_cache"))
        return UNSUPPORTED(e,
                           "GroupQueryAttention with a bias and a sliding cache is not supported");
    return NNC_OK;
}

static nnc_status split_parts(emitter *e, grouped *g) {
    const int64_t shared = int_attr(e, "kv_num_heads");
    const int64_t heads[] = {int_attr(e, "num_heads"), shared, shared};
    const bool packed = !input(e, KEY);
    NNC_TRY(expect_rank(e, input(e, QUERY), "the query", 3, 3));
    NNC_TRY(expect_range(e, "kv_num_heads", shared, 1, MAX_EXTENT));
    NNC_TRY(expect_range(e, "num_heads", heads[QUERY], shared, MAX_EXTENT));
    EXPECT(e, heads[QUERY] % shared == 0, "kv_num_heads must divide num_heads");
    EXPECT(e, packed == !input(e, VALUE), "the key and the value must come together");
    const int64_t all = heads[QUERY] + (packed ? 2 * shared : 0);
    const int64_t width = dim(input(e, QUERY), 2) / all;
    EXPECT(e, width > 0 && width * all == dim(input(e, QUERY), 2),
           "the query does not split into %" PRId64 " heads", all);
    g->batch = dim(input(e, QUERY), 0);
    g->length = dim(input(e, QUERY), 1);
    for (int64_t i = QUERY, start = 0; i <= VALUE; start += heads[i++] * width) {
        const nnc_tensor *x = packed ? slice(e, input(e, QUERY), 2, start, start + heads[i] * width)
                                     : input(e, (uint32_t)i);
        NNC_TRY(expect_shape(e, x, i == KEY ? "the key" : "the value",
                             NNC_SHAPE(g->batch, g->length, heads[i] * width)));
        g->parts[i] = split_heads(e, x, heads[i]);
    }
    return e->status;
}

static const nnc_tensor *per_entry(emitter *e, const grouped *g, uint32_t index) {
    return cast(e, reshape(e, input(e, index), NNC_SHAPE(g->batch)), NNC_INT64);
}

/* A step that is longer than what it leaves in the cache is padded on the right. */
static void count_tokens(emitter *e, grouped *g) {
    g->after = with_number(e, "Add", per_entry(e, g, LAST_PLACES), 1);
    g->before = input(e, COUNTS)
                    ? binary(e, "Sub", g->after, per_entry(e, g, COUNTS))
                    : with_number(e, "Max", with_number(e, "Sub", g->after, (double)g->length), 0);
    g->offsets = g->before;
}

static void normalize(emitter *e, grouped *g, uint32_t part, const char *own_epsilon) {
    const nnc_tensor *gain = input(e, QUERY_GAIN + part);
    const float epsilon = nnc_attr_float(&e->node, own_epsilon, real_attr(e, "qk_norm_epsilon"));
    if (gain)
        g->parts[part] = apply(e, "RMSNormalization", NNC_INPUTS(g->parts[part], gain),
                               NNC_ATTRS(NNC_FLOATS("epsilon", epsilon)));
}

static nnc_status rotate_parts(emitter *e, grouped *g, bool is_first_prompt) {
    EXPECT(e, input(e, COSINES) && input(e, SINES), "do_rotary needs cos_cache and sin_cache");
    NNC_TRY(expect_rank(e, input(e, COSINES), "cos_cache", 2, 2));
    const nnc_tensor *positions = input(e, POSITIONS);
    const nnc_tensor *first = with_trailing(e, g->before, 1);
    if (positions && is_first_prompt && !input(e, COUNTS)) {
        /* ONNX Runtime then reads only the first, and counts on from it. */
        first = slice(e, reshape(e, cast(e, positions, NNC_INT64), NNC_SHAPE(1, -1)), 1, 0, 1);
        positions = NULL;
    }
    if (!positions)
        positions = binary(e, "Add", first, iota(e, g->length, 0));
    for (int i = QUERY; i <= KEY; i++)
        g->parts[i] =
            apply(e, "RotaryEmbedding",
                  NNC_INPUTS(g->parts[i], input(e, COSINES), input(e, SINES), positions),
                  NNC_ATTRS(NNC_INTS("interleaved", int_attr(e, "rotary_interleaved")),
                            NNC_INTS("rotary_embedding_dim", 2 * dim(input(e, COSINES), 1))));
    return e->status;
}

/* Replaces a part by a cache of at least `capacity` entries, with the part at the offsets. */
static nnc_status append(emitter *e, grouped *g, uint32_t part, int64_t capacity) {
    const nnc_tensor *past = input(e, PAST_KEY + part - KEY), *fresh = g->parts[part];
    nnc_shape shape = fresh->shape;
    if (past) {
        NNC_TRY(expect_rank(e, past, "the past", 4, 4));
        shape.dims[2] = dim(past, 2);
        NNC_TRY(expect_shape(e, past, "the past", shape));
    }
    shape.dims[2] = capacity - (past ? dim(past, 2) : 0);
    if (shape.dims[2] > 0 || !past) {
        const nnc_tensor *room = filled(e, e->type, shape, 0);
        past = past ? concat(e, past, room, 2) : room;
    }
    g->parts[part] = apply(e, "TensorScatter", NNC_INPUTS(past, fresh, g->offsets),
                           NNC_ATTRS(NNC_INTS("axis", 2)));
    return e->status;
}

/* How many of `total` tokens a sliding cache holds. Once it is full, it drops at a stroke all that
 * the window no longer needs. */
static const nnc_tensor *resident(emitter *e, const nnc_tensor *total, int64_t capacity) {
    const double stroke = (double)(capacity - int_attr(e, "local_window_size") + 1);
    const nnc_tensor *excess =
        with_number(e, "Max", with_number(e, "Sub", total, (double)capacity), 0);
    const nnc_tensor *strokes =
        with_number(e, "Div", with_number(e, "Add", excess, stroke - 1), stroke);
    return binary(e, "Sub", total, with_number(e, "Mul", strokes, stroke));
}

/* The step works on a longer copy of the cache, whose latest entries then move to the front. */
static nnc_status append_sliding(emitter *e, grouped *g) {
    EXPECT(e, input(e, PAST_KEY), "sliding_window_cache needs a past");
    NNC_TRY(expect_rank(e, input(e, PAST_KEY), "the past", 4, 4));
    const int64_t capacity = dim(input(e, PAST_KEY), 2);
    NNC_TRY(expect_range(e, "local_window_size", int_attr(e, "local_window_size"), 1, capacity));
    g->offsets = resident(e, g->before, capacity);
    const nnc_tensor *end = binary(e, "Add", g->offsets, binary(e, "Sub", g->after, g->before));
    const nnc_tensor *dropped = binary(e, "Sub", end, resident(e, g->after, capacity));
    const nnc_tensor *kept = binary(e, "Add", with_trailing(e, dropped, 1), iota(e, capacity, 0));
    kept = with_number(e, "Min", kept, (double)(capacity + g->length - 1));
    for (uint32_t part = KEY; part <= VALUE; part++) {
        NNC_TRY(append(e, g, part, capacity + g->length));
        const nnc_tensor *present = NULL;
        for (int64_t b = 0; b < g->batch; b++) {
            const nnc_tensor *rows = reshape(e, slice(e, kept, 0, b, b + 1), NNC_SHAPE(capacity));
            rows = apply(e, "Gather", NNC_INPUTS(slice(e, g->parts[part], 0, b, b + 1), rows),
                         NNC_ATTRS(NNC_INTS("axis", 2)));
            present = present ? concat(e, present, rows, 0) : rows;
        }
        give(e, part, present ? present : input(e, PAST_KEY + part - KEY));
    }
    return e->status;
}

/* The bias covers only the keys in use. */
static const nnc_tensor *bias_for(emitter *e, int64_t keys) {
    const nnc_tensor *bias = input(e, BIAS);
    if (!bias || expect_rank(e, bias, "attention_bias", 4, 4) != NNC_OK || dim(bias, 3) >= keys)
        return bias ? slice(e, bias, 3, 0, keys) : NULL;
    return apply(e, "Pad", NNC_INPUTS(bias),
                 NNC_ATTRS(NNC_INTS("pads", 0, 0, 0, 0, 0, 0, 0, keys - dim(bias, 3))));
}

static const nnc_tensor *attend_grouped(emitter *e, const grouped *g) {
    const int64_t keys = dim(g->parts[KEY], 2), window = int_attr(e, "local_window_size");
    const bool causal = int_attr(e, "causal");
    const float scale = real_attr(e, "scale");
    const nnc_tensor *in_use =
        causal ? NULL : binary(e, "Less", iota(e, keys, 0), with_trailing(e, g->after, 3));
    return apply(
        e, "Attention",
        NNC_INPUTS(g->parts[QUERY], g->parts[KEY], g->parts[VALUE], bias_for(e, keys), in_use,
                   causal ? g->offsets : NULL),
        NNC_ATTRS(NNC_FLOATS("scale", scale != 0 ? scale : 1 / sqrtf((float)dim(g->parts[KEY], 3))),
                  NNC_FLOATS("softcap", real_attr(e, "softcap")), NNC_FLOATS("fill", -INFINITY),
                  NNC_INTS("is_causal", causal), NNC_INTS("window", window > 0 ? window : 0)));
}

static nnc_status group_query_attention(emitter *e) {
    grouped g = {0};
    int64_t total = 0;
    NNC_TRY(refuse_variants(e));
    NNC_TRY(split_parts(e, &g));
    EXPECT(e, input(e, LAST_PLACES) && input(e, TOTAL),
           "it needs seqlens_k and total_sequence_length");
    EXPECT(e, !input(e, PAST_KEY) == !input(e, PAST_VALUE),
           "past keys and values must come together");
    EXPECT(e, int_attr(e, "causal") || int_attr(e, "local_window_size") <= 0,
           "a window must be causal");
    NNC_TRY(read_int(e, "total_sequence_length", TOTAL, &total));
    NNC_TRY(expect_range(e, "total_sequence_length", total, 1, MAX_EXTENT));
    count_tokens(e, &g);
    normalize(e, &g, QUERY, "q_norm_epsilon");
    normalize(e, &g, KEY, "k_norm_epsilon");
    if (int_attr(e, "do_rotary"))
        NNC_TRY(rotate_parts(e, &g, total == g.length));
    if (int_attr(e, "sliding_window_cache")) {
        NNC_TRY(append_sliding(e, &g));
    } else {
        for (uint32_t part = KEY; part <= VALUE; part++) {
            NNC_TRY(append(e, &g, part, total));
            give(e, part, g.parts[part]);
        }
    }
    return give(e, 0, join_heads(e, attend_grouped(e, &g)));
}

static const op_rule rules[] = {
    {"GroupQueryAttention", "T|TTTTiiTTiTTffTTi", FLOATS, group_query_attention,
     ATTRS(REQUIRED(INTS, "num_heads"), REQUIRED(INTS, "kv_num_heads"), REAL("scale", 0),
           REAL("softcap", 0), INT("causal", 1), INT("local_window_size", -1),
           OPTIONAL(INTS, "sliding_window_cache"), OPTIONAL(INTS, "do_rotary"),
           OPTIONAL(INTS, "rotary_interleaved"), OPTIONAL(INTS, "smooth_softmax"),
           OPTIONAL(INTS, "qk_output"), REAL("qk_norm_epsilon", 1e-6F),
           OPTIONAL(FLOATS, "q_norm_epsilon"), OPTIONAL(FLOATS, "k_norm_epsilon")),
     OP_LOWERED, .outputs = 3},
};

OP_FAMILY(grouped_attention_lowerings, "Attention", "com.microsoft", rules);
