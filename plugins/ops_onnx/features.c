/* The numeric operators of ai.onnx.ml that scikit-learn's converter puts around a network. Their
 * input is a row of features, or a matrix with a row for each sample. */
#include "rulekit/rule.h"

#include <math.h>

/* An attribute's values as a vector, or NULL if there are none. */
static const nnc_tensor *listed(emitter *e, const char *name) {
    const nnc_attr *attr = find_attr(e, name);
    if (!attr || attr->count == 0)
        return NULL;
    return constant(e, attr->kind == NNC_ATTR_INTS ? NNC_INT64 : NNC_FLOAT32,
                    NNC_SHAPE(attr->count), attr->ints);
}

/* The same with one value, or one for each feature. */
static const nnc_tensor *by_feature(emitter *e, const char *name) {
    const nnc_tensor *values = listed(e, name);
    expect_fits(e, values, name, &input(e, 0)->shape);
    return values;
}

static nnc_status extract_features(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    const nnc_tensor *indices = reshape(e, input(e, 1), NNC_SHAPE(count_of(input(e, 1))));
    NNC_TRY(expect_rank(e, x, "the input", 1, NNC_MAX_RANK));
    return lower(e, "Gather", NNC_INPUTS(with_rank(e, x, 2), indices),
                 NNC_ATTRS(NNC_INTS("axis", -1)));
}

static nnc_status binarizer(emitter *e) {
    const nnc_tensor *x = cast(e, input(e, 0), nnc_type_is_float(e->type) ? e->type : NNC_FLOAT64);
    return give(e, 0, cast(e, with_number(e, "Greater", x, real_attr(e, "threshold")), e->type));
}

static nnc_status imputer(emitter *e) {
    const bool is_real = nnc_type_is_float(e->type);
    const nnc_tensor *x = input(e, 0);
    const nnc_tensor *values =
        by_feature(e, is_real ? "imputed_value_floats" : "imputed_value_int64s");
    const int64_t whole = int_attr(e, "replaced_value_int64");
    const float real = real_attr(e, "replaced_value_float");
    EXPECT(e, values, "lacks the values to impute");
    const nnc_tensor *mark = is_real
                                 ? scalar(e, e->type, real)
                                 : cast(e, constant(e, NNC_INT64, (nnc_shape){0}, &whole), e->type);
    const nnc_tensor *missing =
        is_real && isnan(real) ? unary(e, "IsNaN", x) : binary(e, "Equal", x, mark);
    return give(e, 0, where(e, missing, cast(e, values, e->type), x));
}

static nnc_status normalizer(emitter *e) {
    const nnc_tensor *x = cast(e, input(e, 0), NNC_FLOAT32);
    const int64_t rank = x->shape.rank;
    NNC_TRY(expect_rank(e, x, "the input", 1, 2));
    if (!attr_is(e, "norm", "MAX"))
        return lower(e, "LpNormalization", NNC_INPUTS(x),
                     NNC_ATTRS(NNC_INTS("p", attr_is(e, "norm", "L1") ? 1 : 2)));
    const nnc_tensor *peak = reduce(e, "ReduceMax", x, rank - 1, rank);
    peak = where(e, with_number(e, "Equal", peak, 0), scalar(e, NNC_FLOAT32, 1), peak);
    return give(e, 0, binary(e, "Div", x, peak));
}

static nnc_status scaler(emitter *e) {
    const nnc_tensor *offset = by_feature(e, "offset"), *scale = by_feature(e, "scale");
    const nnc_type type = e->type == NNC_FLOAT64 ? NNC_FLOAT64 : NNC_FLOAT32;
    const nnc_tensor *x = cast(e, input(e, 0), type);
    x = offset ? binary(e, "Sub", x, cast(e, offset, type)) : x;
    x = scale ? binary(e, "Mul", x, cast(e, scale, type)) : x;
    return give(e, 0, cast(e, x, NNC_FLOAT32));
}

static nnc_status one_hot_encoder(emitter *e) {
    const nnc_tensor *categories = listed(e, "cats_int64s");
    EXPECT(e, categories, "lacks cats_int64s");
    const nnc_tensor *x = with_trailing(e, cast(e, input(e, 0), NNC_INT64), 1);
    const nnc_tensor *y = cast(e, binary(e, "Equal", x, categories), NNC_FLOAT32);
    if (int_attr(e, "zeros"))
        return give(e, 0, y);
    /* An unknown category must fail the run, as an index out of range does. */
    const nnc_tensor *found = reduce(e, "ReduceMax", y, y->shape.rank - 1, y->shape.rank);
    const nnc_tensor *unknown = cast(e, with_number(e, "Equal", found, 0), NNC_INT64);
    return give(
        e, 0,
        binary(e, "Mul", y, binary(e, "Gather", filled(e, NNC_FLOAT32, NNC_SHAPE(1), 1), unknown)));
}

/* ---- Linear models ---- */

static nnc_status linear_scores(emitter *e, int64_t count, const nnc_tensor **scores) {
    const nnc_tensor *weights = listed(e, "coefficients");
    NNC_TRY(expect_rank(e, input(e, 0), "the input", 1, 2));
    EXPECT(e, weights, "lacks coefficients");
    const nnc_tensor *x = with_rank(e, cast(e, input(e, 0), NNC_FLOAT32), 2);
    weights = reshape(e, weights, NNC_SHAPE(count, dim(x, 1)));
    *scores = apply(e, "MatMul", NNC_INPUTS(x, weights, listed(e, "intercepts")),
                    NNC_ATTRS(NNC_INTS("transB", 1)));
    return e->status;
}

static const nnc_tensor *transformed(emitter *e, const nnc_tensor *scores) {
    if (attr_is(e, "post_transform", "NONE"))
        return scores;
    const bool is_logistic = attr_is(e, "post_transform", "LOGISTIC");
    if (dim(scores, 1) == 1 || (!is_logistic && !attr_is(e, "post_transform", "SOFTMAX")))
        fail_with(e, NNC_ERROR_UNSUPPORTED,
                  "post_transform is supported as SOFTMAX or LOGISTIC of several scores");
    return unary(e, is_logistic ? "Sigmoid" : "Softmax", scores);
}

static nnc_status linear_regressor(emitter *e) {
    const nnc_tensor *scores = NULL;
    NNC_TRY(expect_range(e, "targets", int_attr(e, "targets"), 1, MAX_EXTENT));
    NNC_TRY(linear_scores(e, int_attr(e, "targets"), &scores));
    return give(e, 0, transformed(e, scores));
}

static nnc_status linear_classifier(emitter *e) {
    const nnc_tensor *labels = listed(e, "classlabels_ints"), *scores = NULL;
    const nnc_attr *intercepts = find_attr(e, "intercepts");
    if (!labels || count_of(labels) < 2 || (intercepts && intercepts->count == 1))
        return UNSUPPORTED(
            e, "LinearClassifier needs integer labels, and a row of coefficients for each");
    NNC_TRY(linear_scores(e, count_of(labels), &scores));
    const nnc_tensor *best = apply(e, "ArgMax", NNC_INPUTS(scores),
                                   NNC_ATTRS(NNC_INTS("axis", 1), NNC_INTS("keepdims", 0)));
    give(e, 1, transformed(e, scores));
    return give(e, 0, binary(e, "Gather", labels, best));
}

#define LINEAR                                                                                     \
    LIST_OF(FLOATS, "coefficients"), LIST_OF(FLOATS, "intercepts"),                                \
        CHOICE("post_transform", "NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")

static const op_rule rules[] = {
    {"ArrayFeatureExtractor", "Ti", NUMBERS, extract_features, NULL, OP_LOWERED},
    {"Binarizer", "T", NUMBERS, binarizer, ATTRS(REAL("threshold", 0)), OP_LOWERED},
    {"Imputer", "T", NUMBERS, imputer,
     ATTRS(LIST_OF(FLOATS, "imputed_value_floats"), LIST_OF(INTS, "imputed_value_int64s"),
           REAL("replaced_value_float", 0), INT("replaced_value_int64", 0)),
     OP_LOWERED},
    {"LinearClassifier", "T", NUMBERS, linear_classifier,
     ATTRS(LINEAR, LIST_OF(INTS, "classlabels_ints"), OPTIONAL(INTS, "multi_class")), OP_LOWERED,
     .outputs = 2},
    {"LinearRegressor", "T", NUMBERS, linear_regressor, ATTRS(LINEAR, INT("targets", 1)),
     OP_LOWERED},
    {"Normalizer", "T", NUMBERS, normalizer, ATTRS(CHOICE("norm", "MAX", "L1", "L2")), OP_LOWERED},
    {"OneHotEncoder", "T", NUMBERS, one_hot_encoder,
     ATTRS(LIST_OF(INTS, "cats_int64s"), INT("zeros", 1)), OP_LOWERED},
    {"Scaler", "T", NUMBERS, scaler, ATTRS(LIST_OF(FLOATS, "offset"), LIST_OF(FLOATS, "scale")),
     OP_LOWERED},
};

OP_FAMILY(feature_lowerings, "Features and linear models", "ai.onnx.ml", rules);
