/* An elementwise formula over NC4HW4 tensors, or with no operator a copy. Profiles and tuning
 * files know the kernel by this name. */

#define FETCH(t)                                                                                   \
    const place t##_place = locate(t, p.t, at);                                                    \
    t##_four = load(t, t##_place, slice * p.t.slice);                                              \
    t##_four = p.t##_splat ? t##_four.xxxx : t##_four

__kernel void quad_map(ANY_INPUT(a), ANY_INPUT(b), ANY_INPUT(c), ANY_OUTPUT(y),
                       const nc4hw4_map_params p) {
    TAKE_VEC4(p.shape);
    float4 a_four, b_four = (float4)(0.0f), c_four = (float4)(0.0f);
    FETCH(a);
    if (p.formula.first != OP_NONE) {
        FETCH(b);
    }
    if (p.formula.second != OP_NONE) {
        FETCH(c);
    }
    const float4 result = evaluate(p.formula, a_four, b_four, c_four);
    const place to = locate(y, p.y, at);
    store(y, to, slice * p.y.slice, first_lanes(result, p.shape.channels - slice * 4, 0.0f));
}
