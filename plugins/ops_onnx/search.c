/* Operators that select elements by their values. */
#include "rulekit/rule.h"

/* NonZero leaves zeros in its unused room, which are valid indices to gather. */
static nnc_status compress(emitter *e) {
    const nnc_tensor *found[2] = {0};
    int64_t axis = 0;
    NNC_TRY(read_axis_or_flatten(e, &axis));
    NNC_TRY(expect_rank(e, input(e, 1), "the condition", 1, 1));
    const nnc_tensor *x = input(e, 0), *condition = slice(e, input(e, 1), 0, 0, dim(x, axis));
    apply_all(e, "NonZero", NNC_INPUTS(condition), NNC_NO_ATTRS, 2, found);
    const nnc_tensor *indices = reshape(e, found[0], condition->shape);
    x = apply(e, "Gather", NNC_INPUTS(x, indices), NNC_ATTRS(NNC_INTS("axis", axis)));
    x = cast(e, x, e->type); /* nothing can follow the trim */
    NNC_TRY(e->status);
    return e->host->builder->trim(e->graph, x, axis, found[1], &e->outputs[0]);
}

static const op_rule rules[] = {
    {"Compress", "Tb", ANY_TYPE, compress, ATTRS(OPTIONAL(INTS, "axis")),
     OP_KEEPS_HALF | OP_LOWERED},
};

OP_FAMILY(search_lowerings, "Selection by value", "", rules);
