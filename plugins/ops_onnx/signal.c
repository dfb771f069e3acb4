/* Short-time Fourier transforms, and the windows and filter banks that go with them. */
#include "rulekit/schemas.h"

#include <math.h>

/* Before opset 20, the default axis was the first after the batch's. */
static nnc_status old_dft(emitter *e) {
    if (!find_attr(e, "axis") && !input(e, 2))
        set_int(e, "axis", 1);
    return lower_as(e, "DFT");
}

static nnc_status stft(emitter *e) {
    const nnc_tensor *x = input(e, 0), *window = input(e, 2);
    if (x->shape.rank == 2)
        x = e->inputs[0] = with_trailing(e, x, 1);
    NNC_TRY(expect_rank(e, x, "the signal", 3, 3));
    int64_t step = 0, length = window ? count_of(window) : dim(x, 1);
    NNC_TRY(read_int(e, "frame_step", 1, &step));
    NNC_TRY(read_int(e, "frame_length", 3, &length));
    NNC_TRY(expect_range(e, "frame_step", step, 1, MAX_ELEMENTS));
    NNC_TRY(expect_range(e, "frame_length", length, 1, dim(x, 1)));
    NNC_TRY(expect_shape(e, window, "the window", NNC_SHAPE(length)));
    const nnc_tensor *starts = scaled(e, iota(e, (dim(x, 1) - length) / step + 1, 1), (double)step);
    const nnc_tensor *samples = binary(e, "Add", starts, iota(e, length, 0));
    x = apply(e, "Gather", NNC_INPUTS(x, samples), NNC_ATTRS(NNC_INTS("axis", 1)));
    if (window)
        x = binary(e, "Mul", x, with_trailing(e, window, 1));
    return lower(e, "DFT", NNC_INPUTS(x), NNC_ATTRS(*find_attr(e, "onesided")));
}

static const nnc_tensor *real_iota(emitter *e, int64_t count, int64_t trailing) {
    return cast(e, iota(e, count, trailing), NNC_FLOAT64);
}

static nnc_status give_as_asked(emitter *e, const nnc_tensor *y) {
    nnc_type type = NNC_FLOAT32;
    NNC_TRY(read_type(e, "output_datatype", &type));
    return give(e, 0, cast(e, y, type));
}

/* Each window is a sum of cosines. */
static nnc_status cosine_window(emitter *e) {
    double terms[] = {0.5, -0.5, 0};
    int64_t size = 0;
    if (op_is(e, "BlackmanWindow")) {
        terms[0] = 0.42;
        terms[2] = 0.08;
    } else if (op_is(e, "HammingWindow")) {
        terms[0] = e->version < 29 ? 25.0 / 46 : real_attr(e, "alpha");
        terms[1] = e->version < 29 ? -21.0 / 46 : -real_attr(e, "beta");
    }
    NNC_TRY(read_int(e, "size", 0, &size));
    NNC_TRY(expect_range(e, "size", size, 0, MAX_EXTENT));
    const double step = 2 * M_PI / fmax((double)size - !int_attr(e, "periodic"), 1);
    const nnc_tensor *n = real_iota(e, size, 0), *y = scalar(e, NNC_FLOAT64, terms[0]);
    for (int k = 1; k < 3; k++)
        y = binary(e, "Add", y, scaled(e, unary(e, "Cos", scaled(e, n, k * step)), terms[k]));
    return give_as_asked(e, y);
}

static nnc_status mel_weight_matrix(emitter *e) {
    static const char *const names[] = {"num_mel_bins", "dft_length", "sample_rate"};
    const double corner_hertz = 700;
    int64_t sizes[3] = {0};
    double mels[2]; /* but for a factor, which cancels out */
    for (uint32_t i = 0; i < 3; i++) {
        NNC_TRY(read_int(e, names[i], i, &sizes[i]));
        NNC_TRY(expect_range(e, names[i], sizes[i], 1, MAX_EXTENT));
    }
    for (uint32_t i = 0; i < 2; i++) {
        const void *hertz = NULL;
        NNC_TRY(expect_scalar(e, input(e, 3 + i), "an edge"));
        NNC_TRY(read_value(e, input(e, 3 + i), NNC_FLOAT64, &hertz));
        mels[i] = log1p(*(const double *)hertz / corner_hertz);
    }
    const int64_t bands = sizes[0];
    const nnc_tensor *edges =
        scaled(e, real_iota(e, bands + 2, 0), (mels[1] - mels[0]) / (double)(bands + 2));
    edges = unary(e, "Expm1", with_number(e, "Add", edges, mels[0]));
    edges = scaled(e, edges, corner_hertz * (double)(sizes[1] + 1) / (double)sizes[2]);
    edges = unary(e, "Floor", with_number(e, "Add", edges, 1e-9));
    const nnc_tensor *bin = real_iota(e, sizes[1] / 2 + 1, 1);
    const nnc_tensor *centre = slice(e, edges, 0, 1, bands + 1), *slopes[2];
    for (int side = 0; side < 2; side++) {
        const nnc_tensor *foot = slice(e, edges, 0, 2 * side, 2 * side + bands);
        const nnc_tensor *run = binary(e, "Sub", centre, foot);
        slopes[side] = binary(e, "Div", binary(e, "Sub", bin, foot), run);
    }
    const nnc_tensor *y = where(e, binary(e, "Less", bin, centre), slopes[0], slopes[1]);
    const nnc_tensor *zero = scalar(e, NNC_FLOAT64, 0), *one = scalar(e, NNC_FLOAT64, 1);
    const nnc_tensor *above_zero = binary(e, "Greater", y, zero);
    y = where(e, binary(e, "And", above_zero, binary(e, "Less", y, one)), y, zero);
    return give_as_asked(e, where(e, binary(e, "Equal", bin, centre), one, y));
}

#define OUTPUT_TYPE OPTIONAL(INTS, "output_datatype")

static const op_rule rules[] = {
    {"BlackmanWindow", "i", 0, cosine_window, ATTRS(OUTPUT_TYPE, INT("periodic", 1)), OP_LOWERED},
    {"DFT", "T|ii", FLOATS, old_dft, FOURIER, OP_LOWERED, .until = 20},
    {"HammingWindow", "i", 0, cosine_window,
     ATTRS(OUTPUT_TYPE, INT("periodic", 1), REAL("alpha", 0.54F), REAL("beta", 0.46F)), OP_LOWERED},
    {"HannWindow", "i", 0, cosine_window, ATTRS(OUTPUT_TYPE, INT("periodic", 1)), OP_LOWERED},
    {"MelWeightMatrix", "iiiff", 0, mel_weight_matrix, ATTRS(OUTPUT_TYPE),
     OP_KEEPS_HALF | OP_LOWERED},
    {"STFT", "Ti|Ti", FLOATS, stft, ATTRS(INT("onesided", 1)), OP_LOWERED},
};

OP_FAMILY(signal_lowerings, "Signals", "", rules);
