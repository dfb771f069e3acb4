/* Picks `count` of the middle axis of [outer, size, inner]. An index that is out of range reads
 * nothing, and the host reports it. */
__kernel void gather(DENSE_INPUT(x), DENSE_INPUT(indices), DENSE_OUTPUT(y), const gather_params p) {
    uint position = get_global_id(0);
    const int first = next_index(&position, vec4s_in(p.inner)) * 4;
    const int to = position * p.inner + first;
    const int which = next_index(&position, p.count);
    if (position >= (uint)p.outer)
        return;

    const int index = read_index(BASE(indices), p.index_type, which, p.size);
    number4 four = (number4)(0);
    if (index >= 0)
        four = read_four(BASE(x), p.x_type, (position * p.size + index) * p.inner + first, 1,
                         p.inner - first);
    write_four(BASE(y), p.y_type, to, 1, p.inner - first, four);
}
