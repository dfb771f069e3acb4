/* Operators that make values from a few numbers. */
#include "rulekit/schemas.h"

#include <float.h>
#include <math.h>

static nnc_status count_steps(emitter *e, double *count) {
    const bool real = nnc_type_is_float(e->type);
    union {
        int64_t integer;
        double real;
    } values[3];
    for (uint32_t i = 0; i < 3; i++) {
        const void *data = NULL;
        NNC_TRY(expect_scalar(e, input(e, i), "an input"));
        NNC_TRY(read_value(e, input(e, i), real ? NNC_FLOAT64 : NNC_INT64, &data));
        memcpy(&values[i], data, sizeof values[i]);
    }
    EXPECT(e, real ? values[2].real != 0 : values[2].integer != 0, "delta cannot be zero");
    if (real) {
        /* As ONNX's shape inference: the distance in the tensors' precision, and the quotient in
         * float64. So a float32 0.01, which is a little less, goes into 1 over 100 times. */
        const double distance = values[1].real - values[0].real;
        const bool rounds = e->type == NNC_FLOAT32 && fabs(distance) <= FLT_MAX;
        *count = ceil((rounds ? (float)distance : distance) / values[2].real);
        return NNC_OK;
    }
    const bool rising = values[2].integer > 0;
    const int64_t low = values[!rising].integer, high = values[rising].integer;
    const uint64_t step = rising ? (uint64_t)values[2].integer : -(uint64_t)values[2].integer;
    const uint64_t steps = high > low ? ((uint64_t)high - (uint64_t)low - 1) / step + 1 : 0;
    *count = (double)steps;
    return NNC_OK;
}

static nnc_status range(emitter *e) {
    double count = 0;
    NNC_TRY(count_steps(e, &count));
    if (!(count <= (double)MAX_ELEMENTS))
        return FAIL(e, NNC_ERROR_LIMIT, "the range is too long");
    drop_attr(e, "stash_type");
    return emit(e, e->type, NNC_SHAPE(count > 0 ? (int64_t)count : 0));
}

/* RandomNormal and RandomUniform. */
static nnc_status random_rule(emitter *e) {
    nnc_type type = NNC_FLOAT32;
    nnc_shape shape;
    NNC_TRY(read_shape(e, "shape", NO_INPUT, &shape));
    NNC_TRY(read_type(e, "dtype", &type));
    EXPECT(e, nnc_type_is_float(type), "cannot draw %s", nnc_type_name(type));
    set_int(e, "dtype", type);
    return emit(e, type, shape);
}

static const op_rule rules[] = {
    {"RandomNormal", "", 0, random_rule, ATTRS(NORMAL, LIST_OF(INTS, "shape"))},
    {"RandomUniform", "", 0, random_rule, ATTRS(UNIFORM, LIST_OF(INTS, "shape"))},
    {"Range", "TTT", NUMBERS, range, ATTRS(OPTIONAL(INTS, "stash_type"))},
};

OP_FAMILY(generator_family, "Generators", "", rules);
