/* Linear and nearest sampling of an image at a grid's points. A cell of weight zero is left out,
 * since it may be infinite. */
__kernel void grid_sample(INPUT(x), DENSE_INPUT(grid), OUTPUT(y), const sample_params p) {
    TAKE_VEC4(p.shape);
    const float row_at =
        grid_coordinate(read_one(BASE(grid), p.points_type, 2 * get_global_id(0) + 1), p.height,
                        p.padding, p.corners, p.nearest);
    const float column_at =
        grid_coordinate(read_one(BASE(grid), p.points_type, 2 * get_global_id(0)), p.width,
                        p.padding, p.corners, p.nearest);
    float4 result = (float4)(0.0f);
    UNROLL
    for (int corner = 0; corner < 4; corner++) {
        const float down = floor(row_at) + corner / 2, across = floor(column_at) + corner % 2;
        const float weight =
            cell_weight(down, row_at, p.height) * cell_weight(across, column_at, p.width);
        if (weight > 0.0f) {
            const pixel input = {at.batch, (int)down, (int)across};
            const place from = locate(x, p.x, input);
            result += weight * load(x, from, slice * p.x.slice);
        }
    }
    const place to = locate(y, p.y, at);
    store(y, to, slice * p.y.slice, result);
}
