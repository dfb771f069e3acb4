/* Softmax, or its logarithm, along each row. */
__kernel void softmax(DENSE_INPUT(x), DENSE_OUTPUT(y), const rows_params p) {
    __local float4 scratch[MAX_TEAM];
    const row own = take_row(p);

    float4 partial = (float4)(-INFINITY);
    FOR_OWN_ELEMENTS(i, own)
        partial = fmax(partial, read_row(own, i));
    const float largest = team_total(OP_MAX, partial, scratch);

    partial = (float4)(0.0f);
    FOR_OWN_ELEMENTS(i, own)
        partial += first_lanes(exp(read_row(own, i) - largest), own.length - i, 0.0f);
    const float sum = team_total(OP_ADD, partial, scratch);

    const float correction = p.logarithm ? log(sum) : 1.0f / sum;
    FOR_OWN_ELEMENTS(i, own) {
        const float4 shifted = read_row(own, i) - largest;
        write_row(own, i, p.logarithm ? shifted - correction : exp(shifted) * correction);
    }
}
