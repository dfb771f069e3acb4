/* What convolutions and MatMul share. A work item keeps TILE_M pixels by TILE_N output
 * channels of sums in registers. Sums are always floats. */
#ifdef bias_storage

#define EPILOGUE_ARGUMENTS INPUT(bias), INPUT(residual), OUTPUT(y)
#define EPILOGUE_PARAMETERS ANY_INPUT(bias), ANY_INPUT(residual), ANY_OUTPUT(y)
#define EPILOGUE PASS(bias), PASS(residual), PASS(y)

HELPER void finish_vec4(EPILOGUE_PARAMETERS, epilogue out, pixel at, int slice, float4 sum) {
    const int lanes = out.shape.channels - slice * 4;
    if (lanes <= 0)
        return;
    sum += bias[bias_offset / 16 + slice];
    if (out.has_residual) {
        const place from = locate(residual, out.residual, at);
        sum += load(residual, from, slice * out.residual.slice);
    }
    const place to = locate(y, out.y, at);
    store(y, to, slice * out.y.slice, first_lanes(activate(sum, out.activation), lanes, 0.0f));
}

#endif
#ifdef w_storage

#define realN JOIN(real, TILE_N)
#define floatN JOIN(float, TILE_N)
#define TILE_VEC4S (TILE_N / 4)

typedef union vec4s_of_row {
    floatN whole;
    float4 fours[TILE_VEC4S];
} vec4s_of_row;

/* `count` weights from element `at` on, which is a multiple of `count`. */
#define load_weights(count, at)                                                                    \
    JOIN(convert_, JOIN(real, count))(JOIN(weights_, w_storage)(count, at))
#define weights_f32(count, at)                                                                     \
    (*(__global const JOIN(float, count) *)((__global const float *)w + w_offset / 4 + (at)))
#ifdef MULTIPLIES_HALVES
#define weights_f16(count, at) (*(__global const JOIN(half, count) *)(w + w_offset / 2 + (at)))
#else
#define weights_f16(count, at) JOIN(vloada_half, count)(0, w + w_offset / 2 + (at))
#endif

HELPER int first_weight(weight_layout layout, int matrix, int channel) {
    return matrix * layout.matrix + channel / WEIGHT_BLOCK * layout.block + channel % WEIGHT_BLOCK;
}

HELPER int slice_skip(conv_params p, int channel) {
    return first_slice(channel, p.group_inputs, p.group_outputs, p.last_first_slice) * p.x.slice;
}

/* Where one tap of an output pixel reads. */
HELPER place locate_tap(ANY_INPUT(x), conv_params p, pixel at, int down, int across) {
    at.y = at.y * p.down.stride - p.down.pad + down * p.down.dilation;
    at.x = at.x * p.across.stride - p.across.pad + across * p.across.dilation;
#ifndef POINTWISE
    if (!inside(at.y, p.down.size) || !inside(at.x, p.across.size))
        return nowhere();
#endif
    return locate(x, p.x, at);
}

/* A pointwise GEMM has one tap, which never falls in the padding. */
#ifdef POINTWISE
#define load_tap load_real
#define TAPS_DOWN 1
#define TAPS_ACROSS 1
#else
#define load_tap load_or_zero
#define TAPS_DOWN p.down.taps
#define TAPS_ACROSS p.across.taps
#endif

/* The pixel that is row `index` of this item's matrix, or the last one past the end. */
HELPER pixel row_pixel(nchw_shape shape, int index) {
    pixel at = pixel_at(min(index, pixel_count(shape) - 1), shape.height, shape.width);
    at.batch += get_global_id(2);
    return at;
}

/* One vec4 of a convolution, from its own window and its own groups' inputs alone. It is slow, and
 * mends what the fast methods spoil. */
HELPER float4 convolve_exactly(ANY_INPUT(x), ANY_INPUT(w), conv_params p, pixel at, int channel) {
    const int first = first_slice(channel, p.group_inputs, p.group_outputs, p.last_first_slice);
    const int4 starts = (channel + (int4)(0, 1, 2, 3)) / p.group_outputs * p.group_inputs;
    int weight = first_weight(p.weights, 0, channel);
    float4 sum = (float4)(0.0f);
    for (int tap = 0; tap < TAPS_DOWN * TAPS_ACROSS; tap++) {
        const place from = locate_tap(PASS(x), p, at, tap / TAPS_ACROSS, tap % TAPS_ACROSS);
        for (int slice = first; slice < first + p.slices; slice++) {
            float4 four = convert_float4(load_tap(x, from, slice * p.x.slice));
            for (int input = slice * 4; input < slice * 4 + 4; input++, weight += p.weights.step) {
                const int4 is_own = input >= starts && input < starts + p.group_inputs;
                sum = is_own ? sum + four.x * convert_float4(load_weights(4, weight)) : sum;
                four = four.yzwx;
            }
        }
    }
    return sum;
}

#define OPERAND_PARAMETERS ANY_INPUT(x), ANY_INPUT(w), EPILOGUE_PARAMETERS
#define OPERANDS PASS(x), PASS(w), EPILOGUE

/* With MIXES_GROUPS, outputs multiply other groups' inputs by zero. That is exact unless one of
 * those is infinite or NaN, and then the sum is NaN. */
HELPER void finish_row(OPERAND_PARAMETERS, conv_params p, pixel at, int channel, floatN sums) {
#ifdef MIXES_GROUPS
    if (any(isnan(sums))) {
        for (int own = channel; own < min(channel + TILE_N, p.out.shape.channels); own += 4)
            finish_vec4(EPILOGUE, p.out, at, own / 4,
                        convolve_exactly(PASS(x), PASS(w), p, at, own));
        return;
    }
#endif
    vec4s_of_row parts;
    parts.whole = sums;
    UNROLL
    for (int i = 0; i < TILE_VEC4S; i++)
        finish_vec4(EPILOGUE, p.out, at, channel / 4 + i, parts.fours[i]);
}

/* No more than four terms are added in halves, so that error does not grow with the depth. */
#ifdef MULTIPLIES_HALVES
#define MULTIPLY_VEC4(sums, four, rows)                                                            \
    sums += JOIN(convert_, floatN)(four.s0 * rows[0] + four.s1 * rows[1] + four.s2 * rows[2] +     \
                                   four.s3 * rows[3])
#else
#define MULTIPLY_VEC4(sums, four, rows)                                                            \
    do {                                                                                           \
        sums += four.s0 * rows[0];                                                                 \
        sums += four.s1 * rows[1];                                                                 \
        sums += four.s2 * rows[2];                                                                 \
        sums += four.s3 * rows[3];                                                                 \
    } while (0)
#endif

#endif
