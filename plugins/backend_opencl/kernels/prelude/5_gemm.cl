/* What convolutions and MatMul share. A work item keeps TILE_M pixels by TILE_N output
 * channels of sums in registers. */
#ifdef bias_storage

#define EPILOGUE_ARGUMENTS INPUT(bias), INPUT(residual), OUTPUT(y)
#define EPILOGUE_PARAMETERS ANY_INPUT(bias), ANY_INPUT(residual), ANY_OUTPUT(y)
#define EPILOGUE PASS(bias), PASS(residual), PASS(y)

static inline void finish_vec4(EPILOGUE_PARAMETERS, epilogue out, pixel at, int slice, float4 sum) {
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
#define TILE_VEC4S (TILE_N / 4)

typedef union vec4s_of_row {
    realN whole;
    real4 fours[TILE_VEC4S];
} vec4s_of_row;

/* `count` weights from element `at` on, which is a multiple of `count`. */
#define load_weights(count, at)                                                                    \
    JOIN(convert_, JOIN(real, count))(JOIN(weights_, w_storage)(count, at))
#define weights_f32(count, at)                                                                     \
    (*(__global const JOIN(float, count) *)((__global const float *)w + w_offset / 4 + (at)))
#ifdef HALF_MATH
#define weights_f16(count, at) (*(__global const JOIN(half, count) *)(w + w_offset / 2 + (at)))
#else
#define weights_f16(count, at) JOIN(vloada_half, count)(0, w + w_offset / 2 + (at))
#endif

static inline int first_weight(weight_layout layout, int matrix, int channel) {
    return matrix * layout.matrix + channel / WEIGHT_BLOCK * layout.block + channel % WEIGHT_BLOCK;
}

static inline int slice_skip(conv_params p, int channel) {
    return first_slice(channel, p.group_inputs, p.group_outputs, p.last_first_slice) * p.x.slice;
}

/* Where one tap of an output pixel reads. */
static inline place locate_tap(ANY_INPUT(x), conv_params p, pixel at, int down, int across) {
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
static inline pixel row_pixel(nchw_shape shape, int index) {
    pixel at = pixel_at(min(index, pixel_count(shape) - 1), shape.height, shape.width);
    at.batch += get_global_id(2);
    return at;
}

static inline void finish_row(EPILOGUE_PARAMETERS, epilogue out, pixel at, int channel, realN sums) {
    vec4s_of_row parts;
    parts.whole = sums;
    UNROLL
    for (int i = 0; i < TILE_VEC4S; i++)
        finish_vec4(EPILOGUE, out, at, channel / 4 + i, convert_float4(parts.fours[i]));
}

#define MULTIPLY_VEC4(sums, four, rows)                                                            \
    do {                                                                                           \
        sums += four.s0 * rows[0];                                                                 \
        sums += four.s1 * rows[1];                                                                 \
        sums += four.s2 * rows[2];                                                                 \
        sums += four.s3 * rows[3];                                                                 \
    } while (0)

#endif
