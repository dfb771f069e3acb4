/* Multiply-adds and nothing else: the most that a device does in fp32. The host sets ROUNDS and
 * CHAINS, and a work item does 32 * ROUNDS * CHAINS operations. */
__kernel void fma_peak(__global float *results) {
    const float factor = 1.0f / (2.0f + get_global_id(0));
    float16 chains[CHAINS];
#pragma unroll
    for (int i = 0; i < CHAINS; i++)
        chains[i] = factor * (float16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) + i;
    for (int round = 0; round < ROUNDS; round++) {
#pragma unroll
        for (int i = 0; i < CHAINS; i++)
            chains[i] = chains[i] * factor + factor;
    }
#pragma unroll
    for (int i = 1; i < CHAINS; i++)
        chains[0] += chains[i];
    const float8 folded = chains[0].lo + chains[0].hi;
    results[get_global_id(0)] = dot(folded.lo, folded.hi);
}
