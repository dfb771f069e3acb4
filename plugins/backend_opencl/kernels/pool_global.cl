/* Reduces each channel over all its pixels. A team takes one slice of one image. */
__kernel void pool_global(INPUT(x), OUTPUT(y), const pool_params p) {
    __local float4 scratch[MAX_TEAM];
    uint batch = get_global_id(1);
    const int slice = next_index(&batch, vec4s_in(p.shape.channels));
    const int count = batch < (uint)p.shape.batch ? p.down.size * p.across.size : 0;

    float4 own = (float4)(neutral(p.op));
    for (int i = get_local_id(0); i < count; i += get_local_size(0)) {
        pixel input = pixel_at(i, p.down.size, p.across.size);
        input.batch = batch;
        const place from = locate(x, p.x, input);
        own = accumulate(p.op, own, load(x, from, slice * p.x.slice));
    }
    const float4 total = team_accumulate(p.op, own, scratch) * p.factor;
    if (count > 0 && get_local_id(0) == 0) {
        const pixel output = {(int)batch, 0, 0};
        const place to = locate(y, p.y, output);
        store(y, to, slice * p.y.slice, total);
    }
}
