/* Operators that are a few elementwise steps. */
#include "rulekit/schemas.h"

/* Sum and Mean. */
static nnc_status sum(emitter *e) {
    const uint32_t count = e->node.input_count;
    const nnc_tensor *total = input(e, 0);
    for (uint32_t i = 1; i < count; i++)
        total = binary(e, "Add", total, input(e, i));
    return give(e, 0, op_is(e, "Mean") && count > 1 ? with_number(e, "Div", total, count) : total);
}

static nnc_status cast_like(emitter *e) {
    return give(e, 0, cast(e, input(e, 0), input(e, 1)->type));
}

/* SwiGLU and GeGLU. */
static nnc_status gated_unit(emitter *e) {
    const nnc_tensor *gate = apply(e, op_is(e, "SwiGLU") ? "Swish" : "Gelu",
                                   NNC_INPUTS(input(e, 0)), e->node.attr_count, e->node.attrs);
    return lower(e, "Mul", NNC_INPUTS(gate, input(e, 1)), NNC_NO_ATTRS);
}

static const op_rule rules[] = {
    {"GeGLU", "TT", FLOATS, gated_unit, ATTRS(CHOICE("approximate", "none", "tanh")), OP_LOWERED},
    {"Mean", "T+", FLOATS, sum, NULL, OP_LOWERED},
    {"Sum", "T+", NUMBERS, sum, NULL, OP_LOWERED},
    {"SwiGLU", "TT", FLOATS, gated_unit, ATTRS(REAL("alpha", 1)), OP_LOWERED},
    {"CastLike", "T*", ANY_TYPE, cast_like, ATTRS(CAST_OPTIONS), OP_KEEPS_HALF | OP_LOWERED},
};

OP_FAMILY(elementwise_lowerings, "Elementwise", "", rules);
