/* An elementwise formula over strided tensors of any type, or with no operator a copy or a cast. A
 * work item takes four elements of the innermost axis. */

#define FETCH(t, at) read_four(BASE(t), p.t.type, at, p.t.strides[0], count)

__kernel void map(DENSE_INPUT(a), DENSE_INPUT(b), DENSE_INPUT(c), DENSE_OUTPUT(y),
                  const map_params p) {
    uint position = get_global_id(0);
    const int first = next_index(&position, vec4s_in(p.shape.dims[0])) * 4;
    const int count = p.shape.dims[0] - first;
    int4 at = first * (int4)(p.a.strides[0], p.b.strides[0], p.c.strides[0], p.y.strides[0]);
    UNROLL
    for (int axis = 1; axis < MAX_AXES; axis++)
        if (axis < p.shape.rank)
            at += next_index(&position, p.shape.dims[axis]) *
                  (int4)(p.a.strides[axis], p.b.strides[axis], p.c.strides[axis], p.y.strides[axis]);
    if (position > 0)
        return;

    const bool has_c = p.formula.second != OP_NONE || p.formula.first == OP_WHERE;
    const number4 a_four = FETCH(a, at.s0);
    const number4 b_four = p.formula.first != OP_NONE ? FETCH(b, at.s1) : (number4)(0);
    const number4 c_four = has_c ? FETCH(c, at.s2) : (number4)(0);
    write_four(BASE(y), p.y.type, at.s3, p.y.strides[0], count,
               evaluate(p.formula, a_four, b_four, c_four));
}
