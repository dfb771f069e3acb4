/* Operators that make values from attributes, shapes or random numbers. */
#include "rulekit/schemas.h"

static nnc_status constant_rule(emitter *e) {
    EXPECT(e, e->node.attr_count == 1, "must have one attribute, its value");
    const nnc_attr *value = &e->attrs[0];
    if (value->kind == NNC_ATTR_TENSOR)
        return give(e, 0, value->tensor);
    const bool is_list = value->name[strlen(value->name) - 1] == 's';
    return give(e, 0,
                constant(e, value->kind == NNC_ATTR_INTS ? NNC_INT64 : NNC_FLOAT32,
                         is_list ? NNC_SHAPE(value->count) : (nnc_shape){0}, value->ints));
}

static nnc_status constant_of_shape(emitter *e) {
    const nnc_attr *attr = find_attr(e, "value");
    const nnc_tensor *value = attr ? attr->tensor : scalar(e, NNC_FLOAT32, 0);
    nnc_shape shape;
    NNC_TRY(read_shape(e, "shape", 0, &shape));
    NNC_TRY(expect_scalar(e, value, "the value"));
    return give(e, 0, expand(e, reshape(e, value, (nnc_shape){0}), shape));
}

static int64_t clamp_axis(int64_t axis, int64_t rank) {
    return clamp(axis < 0 ? axis + rank : axis, 0, rank);
}

static nnc_status shape_rule(emitter *e) {
    const nnc_shape *shape = &input(e, 0)->shape;
    const nnc_shape part = sub_shape(shape, clamp_axis(int_attr(e, "start"), shape->rank),
                                     clamp_axis(int_attr(e, "end"), shape->rank));
    return give(e, 0, constant(e, NNC_INT64, NNC_SHAPE(part.rank), part.dims));
}

static nnc_status size_rule(emitter *e) {
    return give(e, 0, scalar(e, NNC_INT64, (double)count_of(input(e, 0))));
}

static nnc_status random_like(emitter *e) {
    const nnc_shape *shape = &input(e, 0)->shape;
    if (!find_attr(e, "dtype"))
        set_int(e, "dtype", e->type);
    set_ints(e, "shape", shape->rank, shape->dims);
    keep_inputs(e, 0);
    return lower_as(e, op_is(e, "RandomNormalLike") ? "RandomNormal" : "RandomUniform");
}

static const nnc_tensor *draw_uniform(emitter *e, nnc_shape shape) {
    const nnc_attr *seed = find_attr(e, "seed");
    const nnc_attr attrs[] = {NNC_INT_ARRAY("shape", shape.rank, shape.dims),
                              NNC_INTS("dtype", NNC_FLOAT64), seed ? *seed : (nnc_attr){0}};
    return apply(e, "RandomUniform", 0, NULL, seed ? 3 : 2, attrs);
}

static nnc_status bernoulli(emitter *e) {
    const nnc_tensor *chance = cast(e, input(e, 0), NNC_FLOAT64);
    nnc_type type = e->type;
    NNC_TRY(read_type(e, "dtype", &type));
    return give(e, 0, cast(e, binary(e, "Less", draw_uniform(e, chance->shape), chance), type));
}

/* The class with the highest score, once Gumbel noise is added to each. */
static nnc_status multinomial(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    nnc_type type = NNC_INT32;
    NNC_TRY(expect_rank(e, x, "the input", 2, 2));
    NNC_TRY(read_type(e, "dtype", &type));
    const nnc_tensor *noise =
        draw_uniform(e, NNC_SHAPE(dim(x, 0), int_attr(e, "sample_size"), dim(x, 1)));
    noise = unary(e, "Log", unary(e, "Neg", unary(e, "Log", noise)));
    x = reshape(e, cast(e, x, NNC_FLOAT64), NNC_SHAPE(dim(x, 0), 1, dim(x, 1)));
    x = apply(e, "ArgMax", NNC_INPUTS(binary(e, "Sub", x, noise)),
              NNC_ATTRS(NNC_INTS("axis", 2), NNC_INTS("keepdims", 0)));
    return give(e, 0, cast(e, x, type));
}

enum { AS_IS = OP_KEEPS_HALF | OP_LOWERED };

static const op_rule rules[] = {
    {"Bernoulli", "T", FLOATS, bernoulli, ATTRS(DRAW), AS_IS},
    {"Constant", "", 0, constant_rule,
     ATTRS(OPTIONAL(TENSOR, "value"), OPTIONAL(TENSOR, "sparse_value"), OPTIONAL(INTS, "value_int"),
           LIST_OF(INTS, "value_ints"), OPTIONAL(FLOATS, "value_float"),
           LIST_OF(FLOATS, "value_floats")),
     OP_LOWERED},
    {"ConstantOfShape", "i", 0, constant_of_shape, ATTRS(OPTIONAL(TENSOR, "value")), OP_LOWERED},
    {"Multinomial", "T", FLOATS, multinomial, ATTRS(DRAW, INT("sample_size", 1)), OP_LOWERED},
    {"RandomNormalLike", "T", ANY_TYPE, random_like, ATTRS(NORMAL), AS_IS},
    {"RandomUniformLike", "T", ANY_TYPE, random_like, ATTRS(UNIFORM), AS_IS},
    {"Shape", "T", ANY_TYPE, shape_rule, ATTRS(INT("start", 0), INT("end", NNC_MAX_RANK)), AS_IS},
    {"Size", "T", ANY_TYPE, size_rule, NULL, AS_IS},
};

OP_FAMILY(generator_lowerings, "Generators", "", rules);
