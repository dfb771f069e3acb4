/* The last step of Winograd's F(4x4, 3x3): a work item turns one vec4 of each of 36 matrices into a
 * 4x4 tile of the output. */

HELPER void transform(float4 *m, int step) {
    const float4 sum_one = m[step] + m[2 * step], gap_one = m[step] - m[2 * step];
    const float4 sum_two = m[3 * step] + m[4 * step], gap_two = m[3 * step] - m[4 * step];
    m[0] += sum_one + sum_two;
    m[step] = gap_one + 2.0f * gap_two;
    m[2 * step] = sum_one + 4.0f * sum_two;
    m[3 * step] = gap_one + 8.0f * gap_two + m[5 * step];
}

__kernel void winograd_output(INPUT(tiles), EPILOGUE_ARGUMENTS, const winograd_params p) {
    const nchw_shape shape = p.out.shape;
    const nchw_shape grid = {shape.batch, shape.channels, p.tiles_down, p.tiles_across};
    TAKE_VEC4(grid);

    float4 tile[WINOGRAD_CELLS];
    UNROLL
    for (int i = 0; i < WINOGRAD_CELLS; i++) {
        const pixel input = {i, 0, (int)get_global_id(0)};
        const place from = locate(tiles, p.tiles, input);
        tile[i] = load(tiles, from, slice * p.tiles.slice);
    }
    UNROLL
    for (int i = 0; i < WINOGRAD_IN; i++)
        transform(tile + i, WINOGRAD_IN);
    UNROLL
    for (int i = 0; i < WINOGRAD_OUT; i++) {
        transform(tile + i * WINOGRAD_IN, 1);
        UNROLL
        for (int j = 0; j < WINOGRAD_OUT; j++) {
            const pixel output = {at.batch, at.y * WINOGRAD_OUT + i, at.x * WINOGRAD_OUT + j};
            if (output.y < shape.height && output.x < shape.width)
                finish_vec4(EPILOGUE, p.out, output, slice, tile[i * WINOGRAD_IN + j]);
        }
    }
}
