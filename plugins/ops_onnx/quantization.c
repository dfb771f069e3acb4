/* ONNX's operators on quantized data, and ONNX Runtime's. Their tensors are plain integers, with
 * scales and zero points as further inputs. Where those are constants they become an encoding, so
 * that the integer forms apply; otherwise the definition is spelt out in ordinary arithmetic. */
#include "ops_onnx/blocks.h"
#include "rulekit/quantized/quantized.h"

enum { STORED = BYTES | 1 << NNC_INT16 | 1 << NNC_UINT16 };

/* A scale and a zero point, either of which may be NULL, and how they spread over a tensor. */
typedef struct parameters {
    const nnc_tensor *scale, *zero_point;
    int64_t axis;
    int64_t block; /* indices along the axis that share an entry; zero unless there are blocks */
} parameters;

static parameters parameters_at(const emitter *e, uint32_t first, int64_t axis) {
    return (parameters){input(e, first), input(e, first + 1), axis, 0};
}

static bool is_list_for(const nnc_tensor *list, const nnc_tensor *x, int64_t axis) {
    return list->shape.rank == 1 && axis >= 0 && axis < x->shape.rank &&
           count_of(list) == dim(x, axis);
}

/* One parameter, shaped to broadcast against x. */
static const nnc_tensor *spread(emitter *e, const nnc_tensor *p, const nnc_tensor *x,
                                const parameters *how) {
    int64_t axis = how->axis;
    if (count_of(p) == 1)
        return reshape(e, p, (nnc_shape){0});
    if (how->block == 0 && p->shape.rank > 1) {
        expect_fits(e, p, "a scale or zero point", &x->shape);
        return p;
    }
    if (resolve_axis(e, x->shape.rank, &axis) != NNC_OK)
        return p;
    if (how->block == 0) {
        expect_shape(e, p, "a scale or zero point", NNC_SHAPE(dim(x, axis)));
        return with_trailing(e, p, x->shape.rank - 1 - axis);
    }
    nnc_shape blocks = x->shape;
    blocks.dims[axis] = (dim(x, axis) + how->block - 1) / how->block;
    expect_shape(e, p, "a scale or zero point", blocks);
    const nnc_tensor *block_of =
        with_number(e, "Div", iota(e, dim(x, axis), 0), (double)how->block);
    return apply(e, "Gather", NNC_INPUTS(p, block_of), NNC_ATTRS(NNC_INTS("axis", axis)));
}

/* False unless the parameters are constants that make a valid encoding of x's shape. */
static bool constant_encoding(emitter *e, const nnc_tensor *x, parameters p, nnc_type type,
                              encoding *made_as) {
    const nnc_tensor *lists[] = {p.scale, p.zero_point};
    int64_t count = 1;
    p.axis += p.axis < 0 ? x->shape.rank : 0;
    for (int i = 0; i < 2; i++) {
        if (lists[i] &&
            (!nnc_tensor_is_constant(lists[i]) || count_of(lists[i]) == 0 ||
             (count_of(lists[i]) > 1 && (p.block || !is_list_for(lists[i], x, p.axis)))))
            return false;
        count = lists[i] && count_of(lists[i]) > 1 ? count_of(lists[i]) : count;
    }
    const void *values[2] = {0};
    for (int i = 0; i < 2 && e->status == NNC_OK; i++) {
        const nnc_type wanted = i == 0 ? NNC_FLOAT32 : NNC_INT32;
        const nnc_tensor *list = lists[i] ? lists[i] : scalar(e, wanted, i == 0);
        list = count_of(list) == count ? list : expand(e, list, NNC_SHAPE(count));
        if (e->status == NNC_OK)
            e->status = read_value(e, list, wanted, &values[i]);
    }
    *made_as = (encoding){type, {(size_t)count, count > 1 ? p.axis : 0, values[0], values[1]}};
    return e->status == NNC_OK && encoding_is_valid(made_as);
}

/* x less its zero point. */
static const nnc_tensor *centred(emitter *e, const nnc_tensor *x, const parameters *p,
                                 nnc_type type) {
    const nnc_tensor *wide = cast(e, x, type);
    return p->zero_point ? binary(e, "Sub", wide, cast(e, spread(e, p->zero_point, x, p), type))
                         : wide;
}

static void expect_stored(emitter *e, const nnc_tensor *x, const parameters *p, uint32_t types) {
    if (!x || !type_in(x->type, types))
        fail_with(e, NNC_ERROR_MODEL, "quantized data cannot be %s",
                  x ? nnc_type_name(x->type) : "left out");
    else if (p->zero_point && p->zero_point->type != x->type)
        fail_with(e, NNC_ERROR_MODEL, "the zero point of %s data cannot be %s",
                  nnc_type_name(x->type), nnc_type_name(p->zero_point->type));
}

/* NULL after a failure. */
static const nnc_tensor *real_values(emitter *e, const nnc_tensor *x, parameters p) {
    encoding given;
    expect_stored(e, x, &p, STORED | 1 << NNC_INT32);
    if (!p.scale)
        fail_with(e, NNC_ERROR_MODEL, "quantized data needs a scale");
    if (e->status != NNC_OK || !p.scale)
        return NULL;
    if (constant_encoding(e, x, p, x->type, &given))
        return dequantize(e, relabel(e, x, &given));
    if (p.block && nnc_tensor_is_constant(x) && type_in(x->type, BYTES) &&
        p.scale->shape.rank == x->shape.rank && count_of(p.scale) > 1)
        return dequantize_blocks(e, &(block_weights){x, p.scale, p.zero_point, p.axis, p.block});
    return binary(e, "Mul", centred(e, x, &p, NNC_FLOAT32),
                  cast(e, spread(e, p.scale, x, &p), NNC_FLOAT32));
}

static const nnc_tensor *real_input(emitter *e, uint32_t first, int64_t axis) {
    return real_values(e, input(e, first), parameters_at(e, first + 1, axis));
}

/* Ends the rule with x quantized. A QuantizeLinear is not folded yet: others may read x. */
static nnc_status give_stored(emitter *e, const nnc_tensor *x, parameters p, nnc_type type) {
    encoding wanted;
    type = p.zero_point ? p.zero_point->type : type;
    NNC_TRY(e->status);
    EXPECT(e, p.scale && type_in(type, STORED), "cannot quantize to %s, or without a scale",
           nnc_type_name(type));
    x = cast(e, x, NNC_FLOAT32);
    if (constant_encoding(e, x, p, type, &wanted)) {
        const nnc_tensor *folded = op_is(e, "QuantizeLinear") ? NULL : fold_into(e, x, &wanted);
        return give(e, 0, stored_bytes(e, folded ? folded : quantize(e, x, &wanted)));
    }
    const double span = nnc_type_size(type) == 1 ? 256 : 65536;
    const double lowest = type == NNC_UINT8 || type == NNC_UINT16 ? 0 : -span / 2;
    const nnc_tensor *y =
        unary(e, "Round", binary(e, "Div", x, cast(e, spread(e, p.scale, x, &p), NNC_FLOAT32)));
    if (p.zero_point)
        y = binary(e, "Add", y, cast(e, spread(e, p.zero_point, x, &p), NNC_FLOAT32));
    return give(
        e, 0,
        cast(e, with_number(e, "Min", with_number(e, "Max", y, lowest), lowest + span - 1), type));
}

static nnc_status linear_parameters(emitter *e, parameters *p, nnc_type *type) {
    *p = parameters_at(e, 1, int_attr(e, "axis"));
    p->block = int_attr(e, "block_size");
    if (int_attr(e, "output_dtype"))
        NNC_TRY(read_type(e, "output_dtype", type));
    return expect_range(e, "block_size", p->block, 0, MAX_EXTENT);
}

static nnc_status quantize_linear(emitter *e) {
    parameters p;
    nnc_type type = NNC_UINT8;
    NNC_TRY(linear_parameters(e, &p, &type));
    return give_stored(e, input(e, 0), p, type);
}

static nnc_status dequantize_linear(emitter *e) {
    parameters p;
    nnc_type type = input(e, 1)->type;
    NNC_TRY(linear_parameters(e, &p, &type));
    const nnc_tensor *y = real_values(e, input(e, 0), p);
    NNC_TRY(e->status);
    return give(e, 0, cast(e, y, type));
}

static nnc_status dynamic_quantize(emitter *e) {
    const nnc_tensor *made[3];
    quantize_dynamically(e, cast(e, input(e, 0), NNC_FLOAT32), 0, false, made);
    for (uint32_t i = 0; i < 3; i++)
        NNC_TRY(give(e, i, made[i]));
    return NNC_OK;
}

/* The float operator, with the attributes that this node has left. */
static const nnc_tensor *apply_real(emitter *e, const char *op, uint32_t count,
                                    const nnc_tensor *const *inputs) {
    nnc_attr attrs[MAX_ATTRS];
    const uint32_t attr_count = list_attrs(e, attrs);
    return apply(e, op, count, inputs, attr_count, attrs);
}

/* An int32 bias is in steps of the product of the factors' scales. */
static const nnc_tensor *real_bias(emitter *e, const nnc_tensor *bias) {
    if (!bias || e->status != NNC_OK)
        return NULL;
    const nnc_tensor *scale = binary(e, "Mul", input(e, 1), input(e, 4));
    return real_values(e, bias, (parameters){.scale = scale, .axis = -1});
}

static nnc_status qlinear_product(emitter *e) {
    const bool is_conv = op_is(e, "QLinearConv");
    const nnc_tensor *x = real_input(e, 0, -2);
    const nnc_tensor *w = real_input(e, 3, is_conv ? 0 : -1);
    const nnc_tensor *y =
        apply_real(e, is_conv ? "Conv" : "MatMul", NNC_INPUTS(x, w, real_bias(e, input(e, 8))));
    return give_stored(e, y, parameters_at(e, 6, -2), NNC_UINT8);
}

/* A depthwise layer's few products add up exactly in float32, whose kernels suit it better. */
static bool is_small_depthwise(const emitter *e, const nnc_tensor *w) {
    enum { MOST_EXACT_TAPS = 256 }; /* of 16 bits each, in 24 */
    return w->shape.rank > 2 && dim(w, 0) > 1 && dim(w, 0) == int_attr(e, "group") &&
           dim(w, 1) == 1 && count_of(w) / dim(w, 0) <= MOST_EXACT_TAPS;
}

/* ConvInteger and MatMulInteger. */
static nnc_status integer_product(emitter *e) {
    const bool is_conv = op_is(e, "ConvInteger");
    const char *op = is_conv ? "Conv" : "MatMul";
    const nnc_tensor *x = input(e, 0), *w = input(e, 1);
    const parameters of_x = {.zero_point = input(e, 2), .axis = -2};
    const parameters of_w = {.zero_point = input(e, 3), .axis = is_conv ? 0 : -1};
    encoding steps;
    expect_stored(e, x, &of_x, BYTES);
    expect_stored(e, w, &of_w, BYTES);
    NNC_TRY(e->status);
    const bool depthwise = is_conv && is_small_depthwise(e, w);
    if (!depthwise && x->shape.rank >= 2 && w->shape.rank >= 2 && count_of(x) > 0 &&
        count_of(w) > 0 && (!of_x.zero_point || count_of(of_x.zero_point) == 1) &&
        constant_encoding(e, w, of_w, w->type, &steps)) {
        /* The float node only serves to check the attributes and to give the shape. */
        const nnc_tensor *y =
            apply_real(e, op, NNC_INPUTS(cast(e, x, NNC_FLOAT32), cast(e, w, NNC_FLOAT32)));
        const nnc_tensor *zero = of_x.zero_point ? of_x.zero_point : scalar(e, x->type, 0);
        const nnc_tensor *inputs[PRODUCT_INPUTS] = {x, relabel(e, w, &steps), NULL,
                                                    reshape(e, zero, (nnc_shape){0})};
        NNC_TRY(e->status);
        if (nnc_node_is(y->producer, op))
            return give(e, 0, append_integer_product(e, y->producer, inputs));
    }
    const nnc_type exact_real = depthwise ? NNC_FLOAT32 : NNC_FLOAT64;
    const nnc_type exact = is_conv ? exact_real : NNC_INT32;
    const nnc_tensor *y =
        apply_real(e, op, NNC_INPUTS(centred(e, x, &of_x, exact), centred(e, w, &of_w, exact)));
    return give(e, 0, cast(e, y, NNC_INT32));
}

/* ---- ONNX Runtime's: QLinearOp is Op on the real values ---- */

static const char *real_op(const emitter *e) {
    return e->node.op + strlen("QLinear");
}

static nnc_status qlinear_binary(emitter *e) {
    const nnc_tensor *a = real_input(e, 0, 0);
    const nnc_tensor *y = apply_real(e, real_op(e), NNC_INPUTS(a, real_input(e, 3, 0)));
    return give_stored(e, y, parameters_at(e, 6, 0), input(e, 0)->type);
}

static nnc_status qlinear_unary(emitter *e) {
    const nnc_tensor *x = real_input(e, 0, 0);
    const bool channels_last = int_attr(e, "channels_last");
    const bool flattens = op_is(e, "QLinearSoftmax") && int_attr(e, "opset") < 13;
    drop_attr(e, "channels_last");
    drop_attr(e, "opset");
    NNC_TRY(e->status);
    const nnc_shape shape = x->shape;
    if (channels_last)
        x = transpose(e, x, NNC_SHAPE(0, 3, 1, 2));
    if (flattens) {
        x = apply_real(e, "Flatten", NNC_INPUTS(x));
        set_int(e, "axis", 1);
    }
    const nnc_tensor *y = apply_real(e, real_op(e), NNC_INPUTS(x));
    if (channels_last)
        y = transpose(e, y, NNC_SHAPE(0, 2, 3, 1));
    else if (flattens)
        y = reshape(e, y, shape);
    return give_stored(e, y, parameters_at(e, 3, 0), input(e, 0)->type);
}

static nnc_status qlinear_where(emitter *e) {
    const nnc_tensor *a = real_input(e, 1, 0), *b = real_input(e, 4, 0);
    return give_stored(e, where(e, input(e, 0), a, b), parameters_at(e, 7, 0), input(e, 1)->type);
}

static nnc_status qlinear_concat(emitter *e) {
    const uint32_t count = (e->node.input_count - 2) / 3;
    EXPECT(e, e->node.input_count == 2 + 3 * count, "each part needs a scale and a zero point");
    const nnc_tensor **parts = RULE_NEW(e, const nnc_tensor *, count);
    if (!parts)
        return failure_of(e);
    for (uint32_t i = 0; i < count; i++)
        parts[i] = real_input(e, 2 + 3 * i, 0);
    return give_stored(e, apply_real(e, "Concat", count, parts), parameters_at(e, 0, 0), NNC_UINT8);
}

static nnc_status quantized_gemm(emitter *e) {
    const nnc_tensor *a = real_input(e, 0, 0);
    const nnc_tensor *b = real_input(e, 3, int_attr(e, "transB") ? 0 : 1);
    set_reals(e, "beta", 1, &(float){real_attr(e, "alpha")});
    const nnc_tensor *y = apply_real(e, "Gemm", NNC_INPUTS(a, b, real_bias(e, input(e, 6))));
    return input(e, 7) ? give_stored(e, y, parameters_at(e, 7, 0), NNC_UINT8) : give(e, 0, y);
}

/* These two are what ONNX Runtime makes of a dynamically quantized layer, and become that again. */
static nnc_status give_scaled_product(emitter *e, const nnc_tensor *const a[3],
                                      const nnc_tensor *b_scale, const nnc_tensor *b_zero_point,
                                      const nnc_tensor *bias) {
    const nnc_tensor *y =
        apply(e, "MatMulInteger", NNC_INPUTS(a[0], input(e, 1), a[2], b_zero_point), NNC_NO_ATTRS);
    y = binary(e, "Mul", cast(e, y, NNC_FLOAT32), binary(e, "Mul", a[1], b_scale));
    return give(e, 0, bias ? binary(e, "Add", y, bias) : y);
}

static nnc_status dynamic_matmul(emitter *e) {
    const nnc_tensor *a[3];
    quantize_dynamically(e, cast(e, input(e, 0), NNC_FLOAT32), 0, false, a);
    return give_scaled_product(e, a, input(e, 2), input(e, 3), input(e, 4));
}

static nnc_status matmul_to_float(emitter *e) {
    const nnc_tensor *a[] = {input(e, 0), input(e, 2), input(e, 4)};
    return give_scaled_product(e, a, input(e, 3), input(e, 5), input(e, 6));
}

#define LINEAR INT("axis", 1), INT("block_size", 0), INT("output_dtype", 0)
#define WINDOW                                                                                     \
    OPTIONAL(STRINGS, "auto_pad"), LIST_OF(INTS, "dilations"), LIST_OF(INTS, "kernel_shape"),      \
        LIST_OF(INTS, "pads"), LIST_OF(INTS, "strides")
#define QUANTIZE_LINEAR                                                                            \
    {                                                                                              \
        "QuantizeLinear", "nn|n", 0, quantize_linear,                                              \
            ATTRS(LINEAR, OPTIONAL(INTS, "saturate"), OPTIONAL(INTS, "precision")), OP_LOWERED     \
    }
#define DEQUANTIZE_LINEAR                                                                          \
    { "DequantizeLinear", "nf|n", 0, dequantize_linear, ATTRS(LINEAR), OP_KEEPS_HALF | OP_LOWERED }

static const op_rule rules[] = {
    {"ConvInteger", "nn|nn", 0, integer_product, ATTRS(WINDOW, INT("group", 1))},
    DEQUANTIZE_LINEAR,
    {"DynamicQuantizeLinear", "f", 0, dynamic_quantize, .outputs = 3},
    {"MatMulInteger", "nn|nn", 0, integer_product},
    {"QLinearConv", "nfnnfnfn|n", 0, qlinear_product, ATTRS(WINDOW, INT("group", 1)), OP_LOWERED},
    {"QLinearMatMul", "nfnnfnfn", 0, qlinear_product, NULL, OP_LOWERED},
    QUANTIZE_LINEAR,
};

static const op_rule runtime_rules[] = {
    DEQUANTIZE_LINEAR,
    {"DynamicQuantizeMatMul", "fnf|nf", 0, dynamic_matmul, NULL, OP_LOWERED},
    {"MatMulIntegerToFloat", "nnff|nnf", 0, matmul_to_float, NULL, OP_LOWERED},
    {"QGemm", "nfnnfn|nfn", 0, quantized_gemm,
     ATTRS(REAL("alpha", 1), INT("transA", 0), INT("transB", 0)), OP_LOWERED},
    {"QLinearAdd", "nf|nnfnfn", 0, qlinear_binary, NULL, OP_LOWERED},
    {"QLinearAveragePool", "nf|nfn", 0, qlinear_unary,
     ATTRS(WINDOW, INT("ceil_mode", 0), INT("count_include_pad", 0), INT("channels_last", 0)),
     OP_LOWERED},
    {"QLinearConcat", "fnn+", 0, qlinear_concat, ATTRS(REQUIRED(INTS, "axis")), OP_LOWERED},
    {"QLinearGlobalAveragePool", "nfnfn", 0, qlinear_unary, ATTRS(INT("channels_last", 0)),
     OP_LOWERED},
    {"QLinearLeakyRelu", "nf|nfn", 0, qlinear_unary, ATTRS(REAL("alpha", 0.01F)), OP_LOWERED},
    {"QLinearMul", "nf|nnfnfn", 0, qlinear_binary, NULL, OP_LOWERED},
    {"QLinearReduceMean", "nf|nfn", 0, qlinear_unary,
     ATTRS(LIST_OF(INTS, "axes"), INT("keepdims", 1)), OP_LOWERED},
    {"QLinearSigmoid", "nf|nfn", 0, qlinear_unary, NULL, OP_LOWERED},
    {"QLinearSoftmax", "nf|nfn", 0, qlinear_unary, ATTRS(INT("axis", -1), INT("opset", 13)),
     OP_LOWERED},
    {"QLinearWhere", "bnfnnfnfn", 0, qlinear_where, NULL, OP_LOWERED},
    QUANTIZE_LINEAR,
};

OP_FAMILY(quantization_lowerings, "Quantization", "", rules);
OP_FAMILY(runtime_quantization_lowerings, "Quantization, from ONNX Runtime", "com.microsoft",
          runtime_rules);
