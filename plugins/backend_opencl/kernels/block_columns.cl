/* The weights of a matrix in blocks, a row for each column: for those that x picks if it has a
 * type, else for all. */
__kernel void block_columns(DENSE_INPUT(codes), DENSE_INPUT(x), DENSE_INPUT(scales),
                            DENSE_INPUT(zeros), DENSE_OUTPUT(y), const blocks_params p) {
    uint line = get_global_id(0);
    const int k = next_index(&line, vec4s_in(p.depth)) * 4;
    if (line >= (uint)p.rows)
        return;
    const int column = p.x_type ? read_index(BASE(x), p.x_type, line, p.columns) : (int)line;
    write_four(BASE(y), p.y_type, line * p.depth + k, 1, p.depth - k,
               column < 0 ? (float4)(0.0f) : block_weights(BLOCK_MATRIX, p, column, k));
}
