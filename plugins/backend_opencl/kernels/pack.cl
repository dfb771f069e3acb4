/* From a strided tensor to NC4HW4. */
__kernel void pack(DENSE_INPUT(x), OUTPUT(y), const pack_params p) {
    TAKE_VEC4(p.shape);
    const int lanes = p.shape.channels - slice * 4;
    const float4 four =
        read_four(BASE(x), p.dense.type, vec4_start(p.dense, at, slice), p.dense.strides[2], lanes);
    const place to = locate(y, p.nc4hw4, at);
    store(y, to, slice * p.nc4hw4.slice, first_lanes(four, lanes, 0.0f));
}
