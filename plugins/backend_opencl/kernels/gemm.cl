/* Convolution as an implicit GEMM: rows are output pixels, columns are output channels,
 * and no im2col buffer exists. Dimension 2 counts independent matrices.
 *
 * This form uses no local memory, which suits GPUs that only emulate it. A work item's rows lie a
 * group's width apart, so that neighbouring items read neighbouring vec4s. */
__kernel void gemm(INPUT(x), INPUT(w), EPILOGUE_ARGUMENTS, const conv_params p) {
    const int row_step = get_local_size(0);
    const int first_row = get_group_id(0) * row_step * TILE_M + get_local_id(0);
    const int channel = get_global_id(1) * TILE_N;
    if (first_row >= pixel_count(p.out.shape) || channel >= p.out.shape.channels)
        return;

    pixel pixels[TILE_M];
    floatN sums[TILE_M];
    UNROLL
    for (int i = 0; i < TILE_M; i++) {
        pixels[i] = row_pixel(p.out.shape, first_row + i * row_step);
        sums[i] = (floatN)(0.0f);
    }

    const int first_skip = slice_skip(p, channel);
    int weight = first_weight(p.weights, get_global_id(2), channel);
    for (int down = 0; down < TAPS_DOWN; down++) {
        for (int across = 0; across < TAPS_ACROSS; across++) {
            place places[TILE_M];
            UNROLL
            for (int i = 0; i < TILE_M; i++)
                places[i] = locate_tap(PASS(x), p, pixels[i], down, across);
            for (int slice = 0; slice < p.slices; slice++) {
                const int skip = first_skip + slice * p.x.slice;
                realN rows[4];
                UNROLL
                for (int lane = 0; lane < 4; lane++)
                    rows[lane] = load_weights(TILE_N, weight + lane * p.weights.step);
                weight += 4 * p.weights.step;
                UNROLL
                for (int i = 0; i < TILE_M; i++) {
                    const real4 four = load_tap(x, places[i], skip);
                    MULTIPLY_VEC4(sums[i], four, rows);
                }
            }
        }
    }

    UNROLL
    for (int i = 0; i < TILE_M; i++)
        if (first_row + i * row_step < pixel_count(p.out.shape))
            finish_row(OPERANDS, p, pixels[i], channel, sums[i]);
}
