/* The kernels that multiply bytes are compiled once for each instruction set. PRODUCT_HEADER
 * supplies all that differs:
 *
 *   ISA(name), ISA_NAME, RATE, WIDENS, UNSIGNED_INPUT, STEP_DEPTH   as in product_kernels
 *   LANES, TILE_SUMS, TILE_VECTORS    the sums in a vector; the vectors of a tile, and of its rows
 *   MASKS_BYTES                       whether loads and stores take any number of bytes at no cost
 *   ivec, fvec, byte_vector           vectors of int32, float and bytes; the first two with C's
 *                                     operators
 *   accumulate()                      adds the products of one run to a tile
 *   needs_care()                      whether a panel needs a slower loop, for which accumulate()
 *                                     is then given the panel's zero points
 *   round_ivec(), round_any()         to nearest even; the second also takes what int32 cannot hold
 *   limit_fvec()                      a clamp that passes a NaN on
 *   narrow(), narrow_floats()         four vectors of steps, rounded or not, as int8; with `large`
 *                                     as by round_any()
 *   confine(), store_quarters()       takes those to the result's range and type; stores some
 *   stage_block()                     stages STAGE_BLOCK bytes, or with MASKS_BYTES fewer */
#ifndef CPU_INT8_KERNELS_PRODUCT_H
#define CPU_INT8_KERNELS_PRODUCT_H

#include "cpu/int8/kernels.h"
#include "cpu/kernels/unroll.h"

enum { MOST_TILE_ROWS = 8 }; /* each takes a pointer register */

#include PRODUCT_HEADER

INLINE fvec to_floats(ivec sums) {
    return __builtin_convertvector(sums, fvec);
}

/* Most results fill the range of int8. */
INLINE void confine_all(byte_vector *all, const int count, byte_range range, const narrowing *how) {
    if (range.flip || range.low > INT8_MIN || range.high < INT8_MAX)
        UNROLLED_FOR (int i = 0; i < count; i++)
            all[i] = confine(all[i], how);
}

/* Each file fills its part of the table. */
void ISA(fill_multiply)(product_kernels *kernels);
void ISA(fill_lowbit)(lowbit_kernels *kernels);
void ISA(fill_depthwise)(depthwise_kernels *kernels);
void ISA(fill_product)(product_kernels *kernels);

#endif
