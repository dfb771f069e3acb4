/* Maximum and average pooling. */

/* The taps from x up to y are those that read cells from `low` up to `high`. */
HELPER int2 taps_between(window axis, int output, int low, int high) {
    const int start = output * axis.stride - axis.pad;
    int2 taps = max((int2)(low, high) - start, (int2)(0));
    if (axis.dilation > 1)
        taps = (taps + axis.dilation - 1) / axis.dilation;
    return min(taps, (int2)(axis.taps));
}

HELPER int counted_taps(window axis, int output, bool counts_padding) {
    const int2 taps = counts_padding
                          ? taps_between(axis, output, -axis.pad, axis.size + axis.pad_after)
                          : taps_between(axis, output, 0, axis.size);
    return taps.y - taps.x;
}

__kernel void pool(INPUT(x), OUTPUT(y), const pool_params p) {
    TAKE_VEC4(p.shape);
    const int2 down = taps_between(p.down, at.y, 0, p.down.size);
    const int2 across = taps_between(p.across, at.x, 0, p.across.size);
    float4 result = (float4)(neutral(p.op));
    for (int i = down.x; i < down.y; i++) {
        for (int j = across.x; j < across.y; j++) {
            const pixel input = {at.batch, at.y * p.down.stride - p.down.pad + i * p.down.dilation,
                                 at.x * p.across.stride - p.across.pad + j * p.across.dilation};
            const place from = locate(x, p.x, input);
            result = accumulate(p.op, result, load(x, from, slice * p.x.slice));
        }
    }
    if (p.op == OP_ADD)
        result /= fmax((float)counted_taps(p.down, at.y, p.counts_padding) *
                           (float)counted_taps(p.across, at.x, p.counts_padding),
                       1.0f);
    const place to = locate(y, p.y, at);
    store(y, to, slice * p.y.slice, first_lanes(result, p.shape.channels - slice * 4, 0.0f));
}
