/* A cache of [outer, size, inner], with `count` entries replaced from each batch entry's start on.
 * A start that is out of range replaces nothing, and the host reports it. */
__kernel void cache_append(DENSE_INPUT(x), DENSE_INPUT(starts), DENSE_INPUT(update),
                           DENSE_OUTPUT(y), const append_params p) {
    uint outer = get_global_id(0);
    const int first = next_index(&outer, vec4s_in(p.inner)) * 4;
    const int to = outer * p.inner + first;
    const int entry = next_index(&outer, p.size);
    if (outer >= (uint)p.outer)
        return;
    const long start = ((__global const long *)BASE(starts))[outer / p.per_batch];
    const bool is_new =
        start >= 0 && start <= p.size - p.count && inside(entry - (int)start, p.count);
    const int from = is_new ? (outer * p.count + entry - (int)start) * p.inner + first : to;
    write_four(BASE(y), p.y_type, to, 1, p.inner - first,
               is_new ? read_four(BASE(update), p.update_type, from, 1, p.inner - first)
                      : read_four(BASE(x), p.x_type, from, 1, p.inner - first));
}
