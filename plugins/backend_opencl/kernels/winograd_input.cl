/* The first step of Winograd's F(4x4, 3x3): a work item turns a 6x6 tile of one slice into one vec4
 * of each of 36 matrices. The points are 0, 1, -1, 2, -2 and infinity. */

HELPER void transform(float4 *d, int step) {
    const float4 d0 = d[0], d1 = d[step], d2 = d[2 * step], d3 = d[3 * step], d4 = d[4 * step];
    const float4 even_one = d4 - 4.0f * d2, odd_one = d3 - 4.0f * d1;
    const float4 even_two = d4 - d2, odd_two = 2.0f * (d3 - d1);
    d[0] = 4.0f * d0 - 5.0f * d2 + d4;
    d[step] = even_one + odd_one;
    d[2 * step] = even_one - odd_one;
    d[3 * step] = even_two + odd_two;
    d[4 * step] = even_two - odd_two;
    d[5 * step] += 4.0f * d1 - 5.0f * d3;
}

__kernel void winograd_input(INPUT(x), OUTPUT(tiles), const winograd_params p) {
    const nchw_shape grid = {p.x_shape.batch, p.x_shape.channels, p.tiles_down, p.tiles_across};
    TAKE_VEC4(grid);

    float4 tile[WINOGRAD_CELLS];
    UNROLL
    for (int i = 0; i < WINOGRAD_CELLS; i++) {
        const pixel input = {at.batch, at.y * WINOGRAD_OUT - p.pad_top + i / WINOGRAD_IN,
                             at.x * WINOGRAD_OUT - p.pad_left + i % WINOGRAD_IN};
        const bool exists = inside(input.y, p.x_shape.height) && inside(input.x, p.x_shape.width);
        const place from = exists ? locate(x, p.x, input) : nowhere();
        tile[i] = load_or_zero(x, from, slice * p.x.slice);
    }
    UNROLL
    for (int i = 0; i < WINOGRAD_IN; i++)
        transform(tile + i, WINOGRAD_IN);
    UNROLL
    for (int i = 0; i < WINOGRAD_IN; i++)
        transform(tile + i * WINOGRAD_IN, 1);
    UNROLL
    for (int i = 0; i < WINOGRAD_CELLS; i++) {
        const pixel output = {i, 0, (int)get_global_id(0)};
        const place to = locate(tiles, p.tiles, output);
        store(tiles, to, slice * p.tiles.slice, tile[i]);
    }
}
