/* From quads to a strided tensor. */
__kernel void unpack(INPUT(x), DENSE_OUTPUT(y), const pack_params p) {
    TAKE_QUAD(p.shape);
    const place from = locate(x, p.quads, at);
    write_four(BASE(y), p.dense.type, quad_start(p.dense, at, slice), p.dense.strides[2],
               p.shape.channels - slice * 4, load(x, from, slice * p.quads.slice));
}
