/* From NC4HW4 to a strided tensor. */
__kernel void unpack(INPUT(x), DENSE_OUTPUT(y), const pack_params p) {
    TAKE_VEC4(p.shape);
    const place from = locate(x, p.nc4hw4, at);
    write_four(BASE(y), p.dense.type, vec4_start(p.dense, at, slice), p.dense.strides[2],
               p.shape.channels - slice * 4, load(x, from, slice * p.nc4hw4.slice));
}
