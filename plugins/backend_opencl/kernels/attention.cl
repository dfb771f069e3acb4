/* Attention without a matrix of scores. A team takes one query. Each member takes every so-manyth
 * key through a running softmax, and their sums are then brought to one scale and added. The build
 * options WIDTH and V_TYPE describe a value, which is contiguous, so that the sums stay in
 * registers. */

#define VEC4S ((WIDTH + 3) / 4)
#define ROW_OF(t, h, line) (p.t.strides[3] * batch + p.t.strides[2] * (h) + p.t.strides[1] * (line))

__kernel void attention(DENSE_INPUT(q), DENSE_INPUT(offsets), DENSE_INPUT(k), DENSE_INPUT(v),
                        DENSE_INPUT(bias), DENSE_INPUT(mask), DENSE_OUTPUT(y),
                        const attention_params p) {
    __local float4 scratch[MAX_TEAM];
    uint batch = get_global_id(1);
    const int query = next_index(&batch, p.queries);
    const int head = next_index(&batch, p.heads);
    const bool exists = batch < (uint)p.batch;
    const long offset = exists && p.has_offsets ? ((__global const long *)BASE(offsets))[batch] : 0;
    const int last = p.is_causal
                         ? query + p.causal_offset + (int)clamp(offset, -FAR_OFFSET, FAR_OFFSET)
                         : p.keys;
    const int earliest = p.window > 0 ? last - p.window + 1 : 0;
    const bool skips = p.fill == -INFINITY && !p.bias.type;
    const int end = !exists ? 0 : skips || p.has_offsets ? clamp(last + 1, 0, p.keys) : p.keys;

    float4 sums[VEC4S];
    float top = -INFINITY, total = 0.0f;
    UNROLL
    for (int i = 0; i < VEC4S; i++)
        sums[i] = (float4)(0.0f);
    for (int key = (skips ? max(earliest, 0) : 0) + get_local_id(0); key < end;
         key += get_local_size(0)) {
        float4 products = (float4)(0.0f);
        for (int d = 0; d < p.depth; d += 4)
            products += first_lanes(
                read_four(BASE(q), p.q.type, ROW_OF(q, head, query) + d * p.q.strides[0],
                          p.q.strides[0], p.depth - d) *
                    read_four(BASE(k), p.k.type,
                              ROW_OF(k, head / p.group, key) + d * p.k.strides[0], p.k.strides[0],
                              p.depth - d),
                p.depth - d, 0.0f);
        const bool hidden =
            key > last || key < earliest ||
            (p.mask.type && !BASE(mask)[ROW_OF(mask, head, query) + key * p.mask.strides[0]]);
        const float term = p.bias.type
                               ? read_one(BASE(bias), p.bias.type,
                                          ROW_OF(bias, head, query) + key * p.bias.strides[0])
                               : 0.0f;
        const float score = attention_score(products.x + products.y + products.z + products.w, term,
                                            hidden, p.scale, p.softcap, p.fill, p.fill_mode);
        if (score == -INFINITY)
            continue;
        const float higher = fmax(top, score), decay = exp(top - higher),
                    weight = exp(score - higher);
        const int values = ROW_OF(v, head / p.group, key);
        top = higher;
        total = total * decay + weight;
        UNROLL
        for (int i = 0; i < VEC4S; i++)
            sums[i] = sums[i] * decay +
                      weight * read_four(BASE(v), V_TYPE, values + 4 * i, 1, WIDTH - 4 * i);
    }

    const float highest = team_total(OP_MAX, (float4)(top), scratch);
    const float share = top == -INFINITY ? 0.0f : exp(top - highest);
    total = team_accumulate(OP_ADD, (float4)(total * share), scratch).x;
    const bool zeros =
        total == 0.0f ? p.hidden_to_zero || p.nan_to_zero : isnan(total) && p.nan_to_zero;
    /* The sums move up instead, since compilers choke on many barriers and spill what is indexed.
     */
    _Pragma("nounroll")
    for (int at = 0; at < WIDTH; at += 4) {
        const float4 sum = team_accumulate(OP_ADD, sums[0] * share, scratch);
        UNROLL
        for (int i = 1; i < VEC4S; i++)
            sums[i - 1] = sums[i];
        if (exists && get_local_id(0) == 0)
            write_four(BASE(y), p.y_type, get_global_id(1) * WIDTH + at, 1, WIDTH - at,
                       zeros ? (float4)(0.0f) : sum / total);
    }
}
