/* Reduces each row to one number. */
__kernel void reduce(DENSE_INPUT(x), DENSE_OUTPUT(y), const rows_params p) {
    __local float4 scratch[MAX_TEAM];
    const row own = take_row(p);
    float4 partial = (float4)(neutral(p.op));
    FOR_OWN_ELEMENTS(i, own)
        partial = accumulate(p.op, partial,
                             first_lanes(read_row(own, i), own.length - i, neutral(p.op)));
    const float total = team_total(p.op, partial, scratch);
    if (own.length > 0 && get_local_id(0) == 0)
        write_one(BASE(y), p.y_type, get_global_id(1), total * p.factor);
}
