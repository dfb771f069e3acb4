/* Tensors in the model's own order. Their types are arguments, not build options: these kernels
 * wait for memory, so a branch that every work item takes alike costs nothing. */

#ifdef INTEGER
#define number long
#else
#define number float
#endif
#define number4 JOIN(number, 4)

#define DENSE_INPUT(t) __global const uchar *t, uint t##_offset
#define DENSE_OUTPUT(t) __global uchar *t, uint t##_offset
#define BASE(t) (t + t##_offset)

HELPER number read_one(__global const uchar *base, int type, int at) {
    switch (type) {
    case AS_FLOAT:
        return (number)((__global const float *)base)[at];
    case AS_HALF:
        return (number)vload_half(0, (__global const half *)base + at);
    case AS_INT:
        return (number)((__global const int *)base)[at];
    case AS_LONG:
        return (number)((__global const long *)base)[at];
    case AS_CHAR:
        return (number)(char)base[at];
    default:
        return (number)base[at];
    }
}

/* As on the CPU: toward zero, with NaN as zero, and narrower types then wrap around. What fits in
 * 64 bits only without a sign wraps too, and what does not fit at all saturates. */
HELPER long to_integer(number value) {
#ifdef INTEGER
    return value;
#else
    if (value >= 0x1p63f)
        return value < 0x1p64f ? (long)(value - 0x1p64f) : -1;
    return isnan(value) ? 0 : value <= -0x1p63f ? LONG_MIN : (long)value;
#endif
}

HELPER void write_one(__global uchar *base, int type, int at, number value) {
    if (type == AS_FLOAT)
        ((__global float *)base)[at] = (float)value;
    else if (type == AS_HALF)
        vstore_half_rte((float)value, 0, (__global half *)base + at);
    else if (type == AS_BOOL)
        base[at] = value != 0;
    else if (type == AS_LONG)
        ((__global long *)base)[at] = to_integer(value);
    else if (type == AS_INT)
        ((__global uint *)base)[at] = (uint)to_integer(value);
    else
        base[at] = (uchar)to_integer(value);
}

/* Four elements, `stride` apart. If only `count` are left, the last is repeated. */
HELPER number4 read_four(__global const uchar *base, int type, int at, int stride,
                                int count) {
#ifndef INTEGER
    if (stride == 1 && count >= 4 && type == AS_FLOAT)
        return vload4(0, (__global const float *)base + at);
    if (stride == 1 && count >= 4 && type == AS_HALF)
        return vload_half4(0, (__global const half *)base + at);
#endif
    number4 four = (number4)(0);
    for (int lane = 0; lane < 4; lane++)
        four = (number4)(four.yzw, read_one(base, type, at + min(lane, count - 1) * stride));
    return four;
}

HELPER void write_four(__global uchar *base, int type, int at, int stride, int count,
                              number4 four) {
#ifndef INTEGER
    if (stride == 1 && count >= 4 && type == AS_FLOAT) {
        vstore4(four, 0, (__global float *)base + at);
        return;
    }
    if (stride == 1 && count >= 4 && type == AS_HALF) {
        vstore_half4_rte(four, 0, (__global half *)base + at);
        return;
    }
#endif
    for (int lane = 0; lane < min(count, 4); lane++) {
        write_one(base, type, at + lane * stride, four.x);
        four = four.yzwx;
    }
}

/* An int or a long that picks one of `size`, from the end if it is negative; -1 if it is out of
 * range. */
HELPER int read_index(__global const uchar *base, int type, int at, int size) {
    const long index =
        type == AS_INT ? ((__global const int *)base)[at] : ((__global const long *)base)[at];
    return index < -size || index >= size ? -1 : (int)index + (index < 0 ? size : 0);
}

/* Takes the next digit, in base `size`, off a position. */
HELPER int next_index(uint *position, int size) {
    const uint rest = *position / (uint)size;
    const int index = *position - rest * size;
    *position = rest;
    return index;
}

HELPER int vec4s_in(int count) {
    return (count + 3) / 4;
}

/* Where a vec4's first channel lies in a tensor of width, height, channels and batch. */
HELPER int vec4_start(dense_layout layout, pixel at, int slice) {
    return at.x * layout.strides[0] + at.y * layout.strides[1] + slice * 4 * layout.strides[2] +
           at.batch * layout.strides[3];
}
