/* The pointwise GEMM of gemm.cl when there are too few rows to fill a GPU, as in a classifier.
 * A team shares the depth of one vec4 of the result. Dimension 2 counts the rows. */
__kernel void gemv(INPUT(x), INPUT(w), EPILOGUE_ARGUMENTS, const conv_params p) {
    __local float4 scratch[MAX_TEAM];
    const int channel = get_global_id(1) * 4;
    const int slices = channel < p.out.shape.channels ? p.slices : 0;
    const pixel at = pixel_at(get_global_id(2), p.out.shape.height, p.out.shape.width);
    const place from = locate_tap(PASS(x), p, at, 0, 0);
    const int column = first_weight(p.weights, 0, channel);

    float4 sum = (float4)(0.0f);
    for (int slice = get_local_id(0); slice < slices; slice += get_local_size(0)) {
        const real4 four = load_real(x, from, slice * p.x.slice);
        real4 rows[4];
        UNROLL
        for (int lane = 0; lane < 4; lane++)
            rows[lane] = load_weights(4, column + (slice * 4 + lane) * p.weights.step);
        MULTIPLY_VEC4(sum, four, rows);
    }
    const float4 total = team_accumulate(OP_ADD, sum, scratch);
    if (get_local_id(0) == 0)
        finish_row(OPERANDS, p, at, channel, total);
}
