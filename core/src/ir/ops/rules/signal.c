/* The Fourier transform. */
#include "rulekit/schemas.h"

static nnc_status dft(emitter *e) {
    const bool inverse = int_attr(e, "inverse"), one_sided = int_attr(e, "onesided");
    nnc_shape shape = input(e, 0)->shape;
    int64_t axis = -2;
    NNC_TRY(expect_rank(e, input(e, 0), "the signal", 2, NNC_MAX_RANK));
    NNC_TRY(expect_range(e, "the signal's last axis", dim(input(e, 0), -1), 1, 2));
    NNC_TRY(read_int(e, "axis", 2, &axis));
    NNC_TRY(resolve_axis(e, shape.rank, &axis));
    EXPECT(e, axis < shape.rank - 1, "the last axis holds the parts of a number");
    int64_t length = inverse && one_sided ? 2 * (shape.dims[axis] - 1) : shape.dims[axis];
    NNC_TRY(read_int(e, "dft_length", 1, &length));
    NNC_TRY(expect_range(e, "dft_length", length, 1, MAX_EXTENT));
    shape.dims[axis] = one_sided && !inverse ? length / 2 + 1 : length;
    shape.dims[shape.rank - 1] = one_sided && inverse ? 1 : 2;
    keep_inputs(e, 1);
    set_int(e, "axis", axis);
    set_int(e, "dft_length", length);
    return emit(e, e->type, shape);
}

static const op_rule rules[] = {
    {"DFT", "T|ii", FLOATS, dft, FOURIER, .since = 20},
};

OP_FAMILY(signal_family, "Signals", "", rules);
