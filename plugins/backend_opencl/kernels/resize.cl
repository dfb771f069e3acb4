/* Resizes by a table, which holds the taps of every output row and then of every column. The host
 * fills it, so one kernel serves each mode and coordinate rule. A tap of weight zero is left out,
 * since its input may be infinite. */
__kernel void resize(INPUT(x), DENSE_INPUT(table), OUTPUT(y), const resize_params p) {
    TAKE_VEC4(p.shape);
    __global const resize_tap *taps = (__global const resize_tap *)BASE(table);
    __global const resize_tap *down = taps + at.y * p.taps_down;
    __global const resize_tap *across = taps + p.shape.height * p.taps_down + at.x * p.taps_across;
    float4 result = (float4)(0.0f);
    for (int i = 0; i < p.taps_down; i++) {
        float4 line = (float4)(0.0f);
        for (int j = 0; j < p.taps_across; j++) {
            const pixel input = {at.batch, down[i].index, across[j].index};
            const place from = locate(x, p.x, input);
            if (across[j].weight != 0.0f)
                line += across[j].weight * load(x, from, slice * p.x.slice);
        }
        if (down[i].weight != 0.0f)
            result += down[i].weight * line;
    }
    const place to = locate(y, p.y, at);
    store(y, to, slice * p.y.slice, result);
}
