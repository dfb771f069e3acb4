/* A matrix of codes in blocks, as the model stores it. */
#ifndef INTEGER

#define BLOCK_MATRIX                                                                               \
    BASE(codes), (__global const float *)BASE(scales), (__global const float *)BASE(zeros)

/* One column's weights from depth `k` on, which is a multiple of four; zeros past its end. */
HELPER float4 block_weights(__global const uchar *codes, __global const float *scales,
                            __global const float *zeros, blocks_params p, int column, int k) {
    const int block = column * ((p.depth + p.block_depth - 1) / p.block_depth) + k / p.block_depth;
    const int4 places = column * p.pitch + min(k + (int4)(0, 1, 2, 3), (int4)(p.depth - 1));
    const int4 at = places >> p.codes_shift;
    const int4 bytes = (int4)(codes[at.x], codes[at.y], codes[at.z], codes[at.w]);
    const int4 fields = bytes >> (places - (at << p.codes_shift)) * p.bits & ((1 << p.bits) - 1);
    const float zero = p.zero_point + (p.has_zeros ? zeros[block] : 0.0f);
    return first_lanes((convert_float4(fields ^ p.sign) - zero) * scales[block], p.depth - k, 0.0f);
}

#endif
