/* The kernels that go between halves and floats, and the table of all that are compiled for halves.
 */
#include "cpu/kernels/simd.h"

static void widen(const void *from, float *to, int64_t count) {
    const element *halves = from;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        const wide_vec floats = vec_widen(vec_load(halves + i));
        UNROLLED_FOR (int k = 0; k < 2; k++)
            memcpy(to + i + k * LANES / 2, &floats.half[k], sizeof *floats.half);
    }
    for (; i < count; i++)
        to[i] = halves[i];
}

static void narrow(const float *from, void *to, int64_t count) {
    element *halves = to;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        wide_vec floats;
        UNROLLED_FOR (int k = 0; k < 2; k++)
            memcpy(&floats.half[k], from + i + k * LANES / 2, sizeof *floats.half);
        vec_store(halves + i, vec_narrow(floats));
    }
    for (; i < count; i++)
        halves[i] = (element)from[i];
}

INLINE void sum_columns(const element *in, int64_t stride, int64_t rows, int64_t lanes, float scale,
                        float *out) {
    wide_vec total = {0};
    PARTLY_UNROLLED_FOR (int64_t row = 0; row < rows; row++)
        total = wide_add(total, vec_load_upto(in + row * stride, lanes));
    total = (wide_vec){{total.half[0] * scale, total.half[1] * scale}};
    memcpy(out, &total, (size_t)lanes * sizeof *out);
}

static void sum_rows(const float *in, int64_t stride, int64_t rows, int64_t columns, float scale,
                     float *out) {
    int64_t i = 0;
    for (; i + LANES <= columns; i += LANES)
        sum_columns(elements(in) + i, stride, rows, LANES, scale, out + i);
    if (i < columns)
        sum_columns(elements(in) + i, stride, rows, columns % LANES, scale, out + i);
}

void ISA(fill_kernels)(cpu_kernels *kernels) {
    kernels->name = ISA_NAME;
    kernels->lanes = LANES;
    kernels->element_size = sizeof(element);
    kernels->widen = widen;
    kernels->narrow = narrow;
    kernels->sum_rows = sum_rows;
    ISA(fill_gemm)(kernels);
    ISA(fill_window)(kernels);
    ISA(fill_elementwise)(kernels);
    ISA(fill_transpose)(kernels);
    ISA(fill_resample)(kernels);
}
