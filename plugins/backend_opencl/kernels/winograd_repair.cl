/* Computes again, directly, the tiles that Winograd's method has spoilt. A team takes one tile.
 *
 * The transforms mix all 6x6 inputs of a tile, so each output's rounding error follows the largest
 * of them, even one outside its own 3x3 window, and an infinity or NaN reaches every output. A tile
 * is sound if the energies (sums of squares over all channels) of its 16 windows are finite and
 * within a factor of ENERGY_RANGE. The error then stays near 1e-4 of the output's own scale. */

#define ENERGY_RANGE 1024.0f

/* This member's share of the energy that one row of inputs gives to the four windows across. */
HELPER float4 row_energies(ANY_INPUT(x), conv_params p, pixel corner, int down, int slices) {
    place places[WINOGRAD_IN];
    float4 squares[WINOGRAD_IN];
    UNROLL
    for (int i = 0; i < WINOGRAD_IN; i++) {
        places[i] = locate_tap(PASS(x), p, corner, down, i);
        squares[i] = (float4)(0.0f);
    }
    for (int slice = get_local_id(0); slice < slices; slice += get_local_size(0)) {
        UNROLL
        for (int i = 0; i < WINOGRAD_IN; i++) {
            const float4 four = load_or_zero(x, places[i], slice * p.x.slice);
            squares[i] += four * four;
        }
    }
    float4 energies = (float4)(0.0f);
    UNROLL
    for (int i = 0; i < WINOGRAD_OUT; i++) {
        const float4 lanes = squares[i] + squares[i + 1] + squares[i + 2];
        energies = (float4)(energies.yzw, lanes.x + lanes.y + lanes.z + lanes.w);
    }
    return energies;
}

__kernel void winograd_repair(INPUT(x), INPUT(w), EPILOGUE_ARGUMENTS, const conv_params p) {
    __local float4 scratch[MAX_TEAM];
    const nchw_shape shape = p.out.shape;
    pixel corner = pixel_at(get_global_id(1), vec4s_in(shape.height), vec4s_in(shape.width));
    corner.y *= WINOGRAD_OUT;
    corner.x *= WINOGRAD_OUT;
    const int slices = corner.batch < shape.batch ? p.slices : 0;
    const int rows = min(shape.height - corner.y, (int)WINOGRAD_OUT);
    const int columns = min(shape.width - corner.x, (int)WINOGRAD_OUT);

    /* Windows past the output's edge can spoil others, but have nothing to spoil. */
    float4 most = (float4)(0.0f), least = (float4)(INFINITY), above = most, two_above = most;
    for (int down = 0; down < WINOGRAD_IN; down++) {
        const float4 own =
            team_accumulate(OP_ADD, row_energies(PASS(x), p, corner, down, slices), scratch);
        const float4 windows = two_above + above + own;
        most = accumulate(OP_MAX, most, windows);
        least = inside(down - 2, rows) ? fmin(least, windows) : least;
        two_above = above;
        above = own;
    }
    least = first_lanes(least, columns, INFINITY);
    const float weakest = fmin(fmin(least.x, least.y), fmin(least.z, least.w));
    const bool sound = all(isfinite(most) && most <= ENERGY_RANGE * weakest);

    const int count = sound ? 0 : rows * columns * vec4s_in(shape.channels);
    for (int i = get_local_id(0); i < count; i += get_local_size(0)) {
        const pixel within = pixel_at(i, rows, columns);
        const pixel at = {corner.batch, corner.y + within.y, corner.x + within.x};
        const int slice = within.batch;
        finish_vec4(EPILOGUE, p.out, at, slice,
                    convolve_exactly(PASS(x), PASS(w), p, at, slice * 4));
    }
}
