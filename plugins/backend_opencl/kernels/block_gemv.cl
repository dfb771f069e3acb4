/* A few rows times a matrix in blocks. A team shares the depth of one element of the result. */
__kernel void block_gemv(DENSE_INPUT(codes), DENSE_INPUT(x), DENSE_INPUT(scales),
                         DENSE_INPUT(zeros), DENSE_INPUT(bias), DENSE_OUTPUT(y),
                         const blocks_params p) {
    __local float4 scratch[MAX_TEAM];
    const int column = get_global_id(1), line = get_global_id(2);
    const int depth = column < p.columns ? p.depth : 0;
    float4 sum = (float4)(0.0f);
    for (int k = get_local_id(0) * 4; k < depth; k += get_local_size(0) * 4) {
        const float4 four = read_four(BASE(x), p.x_type, line * depth + k, 1, depth - k);
        sum += first_lanes(four, depth - k, 0.0f) * block_weights(BLOCK_MATRIX, p, column, k);
    }
    const float total = team_total(OP_ADD, sum, scratch);
    if (depth > 0 && get_local_id(0) == 0)
        write_one(BASE(y), p.y_type, line * p.columns + column,
                  total + (p.bias_type ? read_one(BASE(bias), p.bias_type, column) : 0.0f));
}
