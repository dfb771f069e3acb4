/* Operators that carry a state along a sequence. */
#include "rulekit/schemas.h"

/* [directions, depth, rows] of 8 bits, as LSTM's [directions, rows, depth]. The scale, which the
 * zero point follows, is one for each direction or for each row of each. */
static const nnc_tensor *real_weights(emitter *e, uint32_t weights, uint32_t scale) {
    const nnc_tensor *stored = input(e, weights), *parameters[2];
    for (uint32_t i = 0; i < 2; i++) {
        const nnc_tensor *given = input(e, scale + i);
        parameters[i] = reshape(e, cast(e, given, e->type), NNC_SHAPE(dim(stored, 0), 1, -1));
        expect_fits(e, parameters[i], "a scale or zero point", &stored->shape);
    }
    const nnc_tensor *steps = binary(e, "Sub", cast(e, stored, e->type), parameters[1]);
    return swap_axes(e, binary(e, "Mul", steps, parameters[0]), 1, 2);
}

/* What ONNX Runtime's dynamic quantization makes of an LSTM. It computes in float here. */
static nnc_status quantized_lstm(emitter *e) {
    enum { LSTM_W = 1, LSTM_R, LSTM_P = 7, W_SCALE, W_ZERO_POINT, R_SCALE, R_ZERO_POINT };
    const nnc_tensor *made[3];
    EXPECT(e,
           input(e, W_SCALE) && input(e, W_ZERO_POINT) && input(e, R_SCALE) &&
               input(e, R_ZERO_POINT),
           "W and R each need a scale and a zero point");
    NNC_TRY(expect_rank(e, input(e, LSTM_W), "W", 3, 3));
    NNC_TRY(expect_rank(e, input(e, LSTM_R), "R", 3, 3));
    e->inputs[LSTM_W] = real_weights(e, LSTM_W, W_SCALE);
    e->inputs[LSTM_R] = real_weights(e, LSTM_R, R_SCALE);
    apply_all(e, "LSTM", LSTM_P + 1, e->inputs, e->node.attr_count, e->attrs, NNC_COUNT(made),
              made);
    for (uint32_t i = 0; i < NNC_COUNT(made); i++)
        give(e, i, made[i]);
    return e->status;
}

static nnc_status causal_conv(emitter *e) {
    const nnc_tensor *x = input(e, 0), *weights = input(e, 1), *past = input(e, 3);
    const int64_t dilation = int_attr(e, "dilation");
    NNC_TRY(expect_rank(e, x, "the input", 3, 3));
    NNC_TRY(expect_rank(e, weights, "the weight", 3, 3));
    NNC_TRY(expect_shape(e, weights, "the weight", NNC_SHAPE(dim(x, 1), 1, dim(weights, 2))));
    NNC_TRY(expect_range(e, "dilation", dilation, 1, MAX_EXTENT));
    const nnc_shape state = NNC_SHAPE(dim(x, 0), dim(x, 1), times(dim(weights, 2) - 1, dilation));
    NNC_TRY(expect_shape(e, past, "past_state", state));
    const nnc_tensor *all = concat(e, past ? past : filled(e, e->type, state, 0), x, 2);
    NNC_TRY(give(e, 1, slice(e, all, 2, dim(x, 2), INT64_MAX)));
    if (count_of(x) == 0)
        return give(e, 0, x);
    x = apply(e, "Conv", NNC_INPUTS(all, weights, input(e, 2)),
              NNC_ATTRS(NNC_INTS("group", dim(x, 1)), NNC_INTS("dilations", dilation)));
    return give(e, 0, attr_is(e, "activation", "none") ? x : unary(e, "Swish", x));
}

static const op_rule rules[] = {
    {"CausalConvWithState", "TT|TT", FLOATS, causal_conv,
     ATTRS(CHOICE("activation", "none", "silu", "swish"), INT("dilation", 1)), OP_LOWERED,
     .outputs = 2},
};

static const op_rule microsoft_rules[] = {
    {"DynamicQuantizeLSTM", "Tnn|TiTTTfnfn", FLOATS, quantized_lstm,
     ATTRS(RECURRENCE, INT("input_forget", 0)), OP_LOWERED, .outputs = 3},
};

OP_FAMILY(runtime_recurrent_lowerings, "Recurrent", "com.microsoft", microsoft_rules);
OP_FAMILY(recurrent_lowerings, "Recurrent", "", rules);
