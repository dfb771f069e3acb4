/* What the kernels other than products are written with. They are compiled once for each processor
 * family, over a BLOCKS_HEADER that supplies ISA(), ivec, fvec and narrowing as for products, and:
 *
 *   bytes, words, sums   a block as int8, int16 and int32. Sums lie in the order of PLACES.
 *   widen(), words_less(), multiply_words(), larger_bytes(), larger_fvec(), smaller_fvec()
 *   add_pair(), add_single(), add_weighted()   add products with packed weights, or with numbers
 *   narrow_block(), reorder()                  from sums to the channels' own order
 *   lookup_table, prepare_lookup(), look_up()  for LOOKUP_WIDTH bytes at a time */
#ifndef CPU_INT8_KERNELS_BLOCKS_H
#define CPU_INT8_KERNELS_BLOCKS_H

#include "cpu/int8/kernels.h"
#include "cpu/kernels/unroll.h"

#include BLOCKS_HEADER

enum { PARTS = BLOCK / LANES };

/* The first `count` bytes, where `count` may exceed a block. */
INLINE bytes load_bytes(const uint8_t *from, int64_t count) {
    bytes x = {0};
    if (count >= BLOCK) {
        memcpy(&x, from, BLOCK);
        return x;
    }
    uint8_t part[BLOCK] = {0};
    memcpy(part, from, (size_t)count);
    memcpy(&x, part, BLOCK);
    return x;
}

INLINE void store_bytes(uint8_t *to, bytes x, int64_t count) {
    if (count >= BLOCK) {
        memcpy(to, &x, BLOCK);
        return;
    }
    uint8_t part[BLOCK];
    memcpy(part, &x, BLOCK);
    memcpy(to, part, (size_t)count);
}

INLINE sums same_sums(int32_t number) {
    sums all;
    UNROLLED_FOR (int i = 0; i < PARTS; i++)
        all.part[i] = (ivec){0} + number;
    return all;
}

INLINE fvec to_floats(ivec x) {
    return __builtin_convertvector(x, fvec);
}

/* Too large a product would round to the lowest integer. */
INLINE ivec round_product(ivec sum, fvec factor, const bool may_overflow) {
    const fvec product = to_floats(sum) * factor;
    return round_ivec(may_overflow ? smaller_fvec(product, (fvec){0} + (float)SATURATING_STEPS)
                                   : product);
}

INLINE bytes round_block(sums total, float factor, const narrowing *how) {
    UNROLLED_FOR (int i = 0; i < PARTS; i++)
        total.part[i] = round_product(total.part[i], (fvec){0} + factor, true);
    return narrow_block(total, how);
}

void ISA(fill_int8_windows)(int8_kernels *kernels);
void ISA(fill_blocks)(int8_kernels *kernels);

#endif
