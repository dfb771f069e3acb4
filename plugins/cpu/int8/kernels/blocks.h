/* What the kernels that do not multiply bytes are written with. They are compiled once for each
 * width of vector, over a BLOCKS_HEADER that supplies ISA() and the vectors of product.h, and:
 *
 *   BLOCK, bytes, words, sums   a block of channels as int8, int16 and int32, the last in any order
 *   widen(), widen_less(), multiply_words(), larger_bytes(), larger_fvec(), smaller_fvec()
 *   divide_fvec()               correctly rounded, which no product with a reciprocal is
 *   weigh(), add_weighted()     the sum of two blocks' products with a number each; adding that
 *   narrow_block()              from sums to bytes
 *   into_sums(), into_channels()   between the order of sums and the channels' own
 *   load_part(), store_part()   with MASKS_BYTES: the start of a byte_vector
 *   lookup_table, prepare_lookup(), look_up(), QUICK_LOOKUPS   for a byte_vector at a time */
#ifndef CPU_INT8_KERNELS_BLOCKS_H
#define CPU_INT8_KERNELS_BLOCKS_H

#include "cpu/int8/kernels.h"
#include "cpu/kernels/unroll.h"

#include BLOCKS_HEADER

enum { PARTS = BLOCK / LANES };

/* The first `count` of `size` bytes, where `count` may exceed those. The others load as zero. */
INLINE void load_upto(void *x, const size_t size, const uint8_t *from, int64_t count) {
    byte_vector part = {0};
    if (count >= (int64_t)size) {
        memcpy(x, from, size);
        return;
    }
#if MASKS_BYTES
    part = load_part(from, count);
#else
    memcpy(&part, from, (size_t)count);
#endif
    memcpy(x, &part, size);
}

INLINE void store_upto(uint8_t *to, const void *x, const size_t size, int64_t count) {
    byte_vector part = {0};
    if (count >= (int64_t)size) {
        memcpy(to, x, size);
        return;
    }
    memcpy(&part, x, size);
#if MASKS_BYTES
    store_part(to, part, count);
#else
    memcpy(to, &part, (size_t)count);
#endif
}

INLINE bytes load_bytes(const uint8_t *from, int64_t count) {
    bytes x;
    load_upto(&x, sizeof x, from, count);
    return x;
}

INLINE void store_bytes(uint8_t *to, bytes x, int64_t count) {
    store_upto(to, &x, sizeof x, count);
}

/* Whether a count gets code of its own, since it is common and copying it takes no call. */
INLINE bool is_half_block(int64_t count) {
    return !MASKS_BYTES && count == BLOCK / 2;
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

INLINE bytes round_block(sums total, float factor, const narrowing *how) {
    UNROLLED_FOR (int i = 0; i < PARTS; i++)
        total.part[i] = round_any(to_floats(total.part[i]) * factor);
    return narrow_block(total, how);
}

void ISA(fill_int8_windows)(int8_kernels *kernels);
void ISA(fill_blocks)(int8_kernels *kernels);

#endif
