/* Layer normalization. The variance has a pass of its own, since a sum of squares cancels badly
 * where the mean is large. */
__kernel void normalize_rows(DENSE_INPUT(x), DENSE_INPUT(scale), DENSE_INPUT(shift),
                             DENSE_OUTPUT(y), const rows_params p) {
    __local float4 scratch[MAX_TEAM];
    const row own = take_row(p);

    float4 partial = (float4)(0.0f);
    FOR_OWN_ELEMENTS(i, own)
        partial += first_lanes(read_row(own, i), own.length - i, 0.0f);
    const float mean = team_total(OP_ADD, partial, scratch) / p.length;

    partial = (float4)(0.0f);
    FOR_OWN_ELEMENTS(i, own) {
        const float4 centred = first_lanes(read_row(own, i) - mean, own.length - i, 0.0f);
        partial += centred * centred;
    }
    const float factor = rsqrt(team_total(OP_ADD, partial, scratch) / p.length + p.epsilon);

    FOR_OWN_ELEMENTS(i, own) {
        float4 result = (read_row(own, i) - mean) * factor *
                        read_four(BASE(scale), p.scale_type, i, 1, own.length - i);
        if (p.bias_type)
            result += read_four(BASE(shift), p.bias_type, i, 1, own.length - i);
        write_row(own, i, result);
    }
}
