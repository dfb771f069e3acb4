/* An elementwise formula over quads, or with no operator a copy. */

#define FETCH(t)                                                                                   \
    const place t##_place = locate(t, p.t, at);                                                    \
    t##_quad = load(t, t##_place, slice * p.t.slice);                                              \
    t##_quad = p.t##_splat ? t##_quad.xxxx : t##_quad

__kernel void quad_map(ANY_INPUT(a), ANY_INPUT(b), ANY_INPUT(c), ANY_OUTPUT(y),
                       const quad_map_params p) {
    TAKE_QUAD(p.shape);
    float4 a_quad, b_quad = (float4)(0.0f), c_quad = (float4)(0.0f);
    FETCH(a);
    if (p.formula.first != OP_NONE) {
        FETCH(b);
    }
    if (p.formula.second != OP_NONE) {
        FETCH(c);
    }
    const float4 result = evaluate(p.formula, a_quad, b_quad, c_quad);
    const place to = locate(y, p.y, at);
    store(y, to, slice * p.y.slice, first_lanes(result, p.shape.channels - slice * 4, 0.0f));
}
