/* The mean of linear samples in each bin of a region. An image's index that is out of range reads
 * nothing, and the host reports it. */
__kernel void roi_align(INPUT(x), DENSE_INPUT(images), DENSE_INPUT(boxes), OUTPUT(y),
                        const sample_params p) {
    TAKE_VEC4(p.shape);
    const int image = read_index(BASE(images), p.index_type, at.batch, p.images);
    const float4 box = read_four(BASE(boxes), p.points_type, 4 * at.batch, 1, 4) * p.scale;
    const float height = bin_size(box.y, box.w, p.shape.height, p.corners);
    const float width = bin_size(box.x, box.z, p.shape.width, p.corners);
    const int rows = image < 0 ? 0 : samples_in_bin(height, p.ratio, p.height);
    const int columns = samples_in_bin(width, p.ratio, p.width);
    const float shift = p.corners ? 0.0f : 0.5f;
    float4 sum = (float4)(0.0f);
    for (int i = 0; i < rows; i++) {
        const float row_at =
            bin_coordinate(box.y - shift + (at.y + (i + 0.5f) / rows) * height, p.height);
        for (int j = 0; j < columns; j++) {
            const float column_at =
                bin_coordinate(box.x - shift + (at.x + (j + 0.5f) / columns) * width, p.width);
            UNROLL
            for (int corner = 0; corner < 4; corner++) {
                const float down = floor(row_at) + corner / 2,
                            across = floor(column_at) + corner % 2;
                const float weight =
                    cell_weight(down, row_at, p.height) * cell_weight(across, column_at, p.width);
                if (weight > 0.0f) {
                    const pixel input = {image, (int)down, (int)across};
                    const place from = locate(x, p.x, input);
                    sum += weight * load(x, from, slice * p.x.slice);
                }
            }
        }
    }
    const place to = locate(y, p.y, at);
    store(y, to, slice * p.y.slice, sum / fmax((float)rows * columns, 1.0f));
}
