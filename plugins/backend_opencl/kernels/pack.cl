/* From a strided tensor to quads. */
__kernel void pack(DENSE_INPUT(x), OUTPUT(y), const pack_params p) {
    TAKE_QUAD(p.shape);
    const int lanes = p.shape.channels - slice * 4;
    const float4 four =
        read_four(BASE(x), p.dense.type, quad_start(p.dense, at, slice), p.dense.strides[2], lanes);
    const place to = locate(y, p.quads, at);
    store(y, to, slice * p.quads.slice, first_lanes(four, lanes, 0.0f));
}
