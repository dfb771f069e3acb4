/* Pads a strided tensor. A work item takes four elements of the innermost axis. */
__kernel void pad(DENSE_INPUT(x), DENSE_INPUT(filler), DENSE_OUTPUT(y), const pad_params p) {
    uint position = get_global_id(0);
    const int first = next_index(&position, vec4s_in(p.shape.dims[0])) * 4;
    const int to = position * p.shape.dims[0] + first;
    int line = 0;
    bool in_input = true;
    UNROLL
    for (int axis = 1; axis < MAX_AXES; axis++) {
        if (axis < p.shape.rank) {
            const int own = next_index(&position, p.shape.dims[axis]) - p.before[axis];
            const int index = source_index(p.mode, own, p.x_dims[axis]);
            in_input = in_input && index >= 0;
            line += index * p.x.strides[axis];
        }
    }
    if (position > 0)
        return;

    const number constant_value = p.filler_type ? read_one(BASE(filler), p.filler_type, 0) : 0;
    number4 four = (number4)(0);
    for (int lane = 0; lane < 4; lane++) {
        const int index = source_index(p.mode, first + lane - p.before[0], p.x_dims[0]);
        four = (number4)(four.yzw, in_input && index >= 0
                                       ? read_one(BASE(x), p.x.type, line + index * p.x.strides[0])
                                       : constant_value);
    }
    write_four(BASE(y), p.y_type, to, 1, p.shape.dims[0] - first, four);
}
