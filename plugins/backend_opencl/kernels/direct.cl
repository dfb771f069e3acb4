/* Direct and depthwise convolution. A work item makes TILE_M pixels of one column, so it loads each
 * input once for all the taps down, while its neighbours read the vec4s beside it. The window's
 * vertical TAPS, STRIDE and DILATION are build options, which keeps those inputs in registers.
 * LANES is below four if the input has fewer channels. */

#define REACH ((TILE_M - 1) * STRIDE + (TAPS - 1) * DILATION + 1)

/* Adds what one column of one slice contributes. The weights of taps above each other lie `step`
 * apart. Depthwise weights are a vec4 for each tap. */
HELPER void multiply_column(ANY_INPUT(w), int weight, int step, const real4 *fours, floatN *sums) {
    UNROLL
    for (int down = 0; down < TAPS; down++) {
#if defined(DEPTHWISE)
        const float4 tap = convert_float4(load_weights(4, weight + down * step));
        UNROLL
        for (int i = 0; i < TILE_M; i++)
            sums[i] += convert_float4(fours[i * STRIDE + down * DILATION]) * tap;
#elif defined(MULTIPLIES_HALVES)
        realN rows[4];
        UNROLL
        for (int lane = 0; lane < 4; lane++)
            rows[lane] = load_weights(TILE_N, weight + down * step + lane * WEIGHT_BLOCK);
        UNROLL
        for (int i = 0; i < TILE_M; i++)
            MULTIPLY_VEC4(sums[i], fours[i * STRIDE + down * DILATION], rows);
#else
        UNROLL
        for (int lane = 0; lane < LANES; lane++) {
            const realN row = load_weights(TILE_N, weight + down * step + lane * WEIGHT_BLOCK);
            UNROLL
            for (int i = 0; i < TILE_M; i++) {
                const real4 q = fours[i * STRIDE + down * DILATION];
                sums[i] += (lane == 0 ? q.s0 : lane == 1 ? q.s1 : lane == 2 ? q.s2 : q.s3) * row;
            }
        }
#endif
    }
}

__kernel void direct(INPUT(x), INPUT(w), EPILOGUE_ARGUMENTS, const conv_params p) {
    const nchw_shape shape = p.out.shape;
    const int channel = get_global_id(1) * TILE_N;
    pixel at = pixel_at(get_global_id(0), (shape.height + TILE_M - 1) / TILE_M, shape.width);
    if (at.batch >= shape.batch || channel >= shape.channels)
        return;
    at.y *= TILE_M;

#ifdef DEPTHWISE
    const int slices = 1, first_skip = channel / 4 * p.x.slice, weight_step = 4;
    int weight = channel * TAPS * p.across.taps;
#else
    const int slices = p.slices, first_skip = slice_skip(p, channel), weight_step = 4 * WEIGHT_BLOCK;
    int weight = first_weight(p.weights, 0, channel);
#endif

    floatN sums[TILE_M];
    UNROLL
    for (int i = 0; i < TILE_M; i++)
        sums[i] = (floatN)(0.0f);

    for (int across = 0; across < p.across.taps; across++) {
        pixel input = {at.batch, at.y * STRIDE - p.down.pad,
                       at.x * p.across.stride - p.across.pad + across * p.across.dilation};
        place places[REACH];
        UNROLL
        for (int i = 0; i < REACH; i++, input.y++)
            places[i] = inside(input.y, p.down.size) && inside(input.x, p.across.size)
                            ? locate(x, p.x, input)
                            : nowhere();
        for (int slice = 0; slice < slices; slice++, weight += weight_step) {
            real4 fours[REACH];
            UNROLL
            for (int i = 0; i < REACH; i++)
                fours[i] = load_or_zero(x, places[i], first_skip + slice * p.x.slice);
            multiply_column(PASS(w), weight, p.across.taps * slices * weight_step, fours, sums);
        }
    }

    UNROLL
    for (int i = 0; i < TILE_M; i++, at.y++)
        if (at.y < shape.height)
            finish_row(OPERANDS, p, at, channel, sums[i]);
}
