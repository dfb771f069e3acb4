/* A copy between tensors whose contiguous axes differ. A work item turns a 4x4 block in registers,
 * so that both its loads and its stores are vectors. */
__kernel void transpose(DENSE_INPUT(x), DENSE_OUTPUT(y), const transpose_params p) {
    uint position = get_global_id(1);
    const int along_y = get_global_id(0) * 4;
    const int along_x = next_index(&position, vec4s_in(p.shape.dims[1])) * 4;
    int2 at = (int2)(along_y * p.x.strides[0] + along_x, along_y + along_x * p.y.strides[1]);
    UNROLL
    for (int axis = 2; axis < MAX_AXES; axis++)
        if (axis < p.shape.rank)
            at += next_index(&position, p.shape.dims[axis]) *
                  (int2)(p.x.strides[axis], p.y.strides[axis]);
    const int left_y = p.shape.dims[0] - along_y, left_x = p.shape.dims[1] - along_x;
    if (position > 0 || left_y <= 0)
        return;

    float16 block = (float16)(0.0f);
    for (int i = 0; i < 4; i++) {
        const int from = at.x + min(i, left_y - 1) * p.x.strides[0];
        block = (float16)(block.s4567, block.hi, read_four(BASE(x), p.x.type, from, 1, left_x));
    }
    for (int i = 0; i < min(left_x, 4); i++) {
        write_four(BASE(y), p.y.type, at.y + i * p.y.strides[1], 1, left_y, block.s048c);
        block = block.s123056749ab8defc;
    }
}
