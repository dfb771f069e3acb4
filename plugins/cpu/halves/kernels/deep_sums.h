/* Keeps a GEMM's deep sums of halves from losing their digits. */
#ifndef CPU_HALVES_KERNELS_DEEP_SUMS_H
#define CPU_HALVES_KERNELS_DEEP_SUMS_H

/* Sums of halves are moved to totals of floats whenever they have this many terms. */
enum { HALF_TERMS = 192 };

typedef struct deep_sums {
    int terms_left;
    bool has_totals;
    wide_vec *totals;
} deep_sums;

#define DECLARE_DEEP_SUMS(name)                                                                    \
    wide_vec totals[SUMS];                                                                         \
    deep_sums name = {HALF_TERMS, false, totals};                                                  \
    OPAQUE((name).totals)

INLINE void count_steps(deep_sums *deep, vec *sum, const int size, const int steps) {
    if (__builtin_expect((deep->terms_left -= steps) > 0, true))
        return;
    wide_vec *totals = deep->totals;
    if (!deep->has_totals)
        UNROLLED_FOR (int i = 0; i < size; i++)
            totals[i] = (wide_vec){0};
    UNROLLED_FOR (int i = 0; i < size; i++) {
        totals[i] = wide_add(totals[i], sum[i]);
        sum[i] = vec_keep(vec_splat(0));
    }
    deep->terms_left = HALF_TERMS;
    deep->has_totals = true;
}

INLINE void end_deep_sums(deep_sums *deep, vec *sum, const int size) {
    if (deep->has_totals)
        UNROLLED_FOR (int i = 0; i < size; i++)
            sum[i] = vec_keep(vec_narrow(wide_add(deep->totals[i], sum[i])));
}

#endif
