/* The kernels in this folder are compiled once for each instruction set. SIMD_HEADER, from the
 * backend, supplies all that differs:
 *
 *   ISA(name)          the name with the instruction set's suffix; ISA_NAME, that suffix as text
 *   LANES, REGISTERS   floats in a vector; vector registers
 *   FMA_BY_LANE        whether it has vec_fma_lane(), which multiplies by one lane of a vector
 *   vec                a vector of floats, and these operations on it:
 *
 *   vec_load(), vec_store()              at any alignment
 *   vec_load_part(), vec_store_part()    from 1 to LANES - 1 floats, touching no others
 *   vec_load_halves(), vec_load_bfloats()   a vector of 16-bit floats, widened
 *   vec_load_alternate()                 every other float, reading none after the last
 *   vec_store_triples()                  three vectors, interleaved
 *   vec_splat(), vec_add(), vec_sub(), vec_mul(), vec_div(), vec_sqrt(), vec_abs()
 *   vec_max(), vec_min()                 pass on a NaN in their second operand
 *   vec_max_or_nan(), vec_min_or_nan()   give a NaN if either operand is one
 *   vec_fma(), vec_fnma()                sum + a b, and sum - a b
 *   vec_accumulate(), vec_keep()         vec_fma() and nothing, but the value stays in its register
 *   vec_accumulate_three()               optional, with HAS_ACCUMULATE_THREE: see gemm.c
 *   vec_cancel()                         if vec_fma() rounds twice: a macro that rounds once
 *   vec_scale(), vec_fms()               optional macros: a 2^b, for a whole b; and a b - c
 *   vec_if_less(), vec_if_nan(), vec_any_less()
 *   vec_zip_low(), vec_zip_high()        the lower or upper halves of two vectors, interleaved
 *   vec_biased_exponent()                a positive float's exponent bits, as a float
 *   vec_low_bits_as_exponent()           the float whose exponent bits are the operand's lowest
 *
 * A header of halves defines HALVES and `element`, and only what its kernels use (halves/kernels),
 * with vec_load_quad(), which loads four elements; and wide_vec, vec_widen(), vec_narrow() and
 * wide_add(), for as many floats. */
#ifndef CPU_KERNELS_SIMD_H
#define CPU_KERNELS_SIMD_H

#include "cpu/kernels.h"
#include "cpu/kernels/unroll.h"

#include SIMD_HEADER

#ifndef HALVES
typedef float element;
#endif

#ifndef vec_load_quad
#define vec_load_quad(from) vec_keep(vec_load(from))
#endif

/* What a job's pointer leads to. */
INLINE element *elements(const float *data) {
    return (element *)data;
}

/* The first `count` lanes, where `count` may exceed a vector. The others load as zero. */
INLINE vec vec_load_upto(const element *from, int64_t count) {
    return count >= LANES ? vec_load(from) : vec_load_part(from, (int)count);
}

INLINE void vec_store_upto(element *to, vec value, int64_t count) {
    if (count >= LANES)
        vec_store(to, value);
    else
        vec_store_part(to, value, (int)count);
}

INLINE vec vec_clamp(vec value, vec low, vec high) {
    return vec_min(high, vec_max(low, value));
}

/* The sum of each of LANES vectors, in a lane each. It overwrites them. */
INLINE vec lane_sums(vec *values) {
    UNROLLED_FOR (int step = 1; step <= __builtin_ctz(LANES); step++)
        UNROLLED_FOR (int i = 0; i < LANES >> step; i++) {
            const vec other = values[i + (LANES >> step)];
            values[i] = vec_add(vec_zip_low(values[i], other), vec_zip_high(values[i], other));
        }
    return values[0];
}

/* Spends nothing on a bound that is infinite. */
INLINE void clamp_all(vec *values, const int count, float min, float max) {
    if (min > -__builtin_inff())
        UNROLLED_FOR (int i = 0; i < count; i++)
            values[i] = vec_max(vec_splat(min), values[i]);
    if (max < __builtin_inff())
        UNROLLED_FOR (int i = 0; i < count; i++)
            values[i] = vec_min(vec_splat(max), values[i]);
}

/* Each file fills its part of the table. */
void ISA(fill_gemm)(cpu_kernels *kernels);
void ISA(fill_narrow_gemm)(cpu_kernels *kernels);
void ISA(fill_lowbit_gemm)(cpu_kernels *kernels);
void ISA(fill_dots)(cpu_kernels *kernels);
void ISA(fill_window)(cpu_kernels *kernels);
void ISA(fill_elementwise)(cpu_kernels *kernels);
void ISA(fill_transpose)(cpu_kernels *kernels);
void ISA(fill_reduce)(cpu_kernels *kernels);
void ISA(fill_weigh)(cpu_kernels *kernels);
void ISA(fill_resample)(cpu_kernels *kernels);
void ISA(fill_boxes)(cpu_kernels *kernels);
void ISA(fill_cells)(cpu_kernels *kernels);
void ISA(fill_winograd)(cpu_kernels *kernels);
void ISA(fill_kernels)(cpu_kernels *kernels);

#endif
