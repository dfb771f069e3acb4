#include "cpu/kernels/simd.h"

enum { GROUP = 4 }; /* vectors summed side by side */

INLINE void sum_columns(const float *in, int64_t stride, int64_t rows, int64_t lanes, float scale,
                        float *out, const int vectors) {
    vec sum[GROUP];
    UNROLL for (int v = 0; v < vectors; v++) sum[v] = vec_splat(0);
    for (int64_t row = 0; row < rows; row++)
        UNROLL for (int v = 0; v < vectors; v++) sum[v] =
            vec_add(sum[v], vec_load_upto(in + row * stride + v * LANES, lanes));
    UNROLL for (int v = 0; v < vectors; v++)
        vec_store_upto(out + v * LANES, vec_mul(sum[v], vec_splat(scale)), lanes);
}

static void sum_rows(const float *in, int64_t stride, int64_t rows, int64_t columns, float scale,
                     float *out) {
    int64_t i = 0;
    for (; i + GROUP * LANES <= columns; i += GROUP * LANES)
        sum_columns(in + i, stride, rows, LANES, scale, out + i, GROUP);
    for (; i < columns; i += LANES)
        sum_columns(in + i, stride, rows, columns - i, scale, out + i, 1);
}

void ISA(fill_reduce)(cpu_kernels *kernels) {
    kernels->sum_rows = sum_rows;
}
