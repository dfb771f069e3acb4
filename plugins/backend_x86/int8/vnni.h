/* What AVX-VNNI and AVX-512 VNNI share. Their instruction, VNNI_DOT, sums four products of unsigned
 * and signed bytes exactly. */
#ifndef X86_INT8_VNNI_H
#define X86_INT8_VNNI_H

#include "backend_x86/int8/vectors.h"

#define WIDENS 0
#define UNSIGNED_INPUT 1
#define STEP_DEPTH 4
#define TILE_ROWS 6
#define DOT_ROWS (8 / LOWBIT_VECTORS)
#define RUN_UNITS 16
#define WHOLE_BYTES 1

INLINE void stage_block(uint8_t *to, const uint8_t *from, uint8_t flip) {
    _mm_storeu_si128((__m128i *)to, _mm_xor_si128(_mm_loadu_si128((const __m128i *)from),
                                                  _mm_set1_epi8((char)flip)));
}

INLINE ivec load_weights(const int8_t *from, const ivec *zero_points) {
    (void)zero_points;
    return *(const ivec *)from;
}

INLINE ivec add_products(ivec sums, ivec row, ivec columns) {
    return (ivec)VNNI_DOT((byte_vector)sums, (byte_vector)row, (byte_vector)columns);
}

INLINE ivec add_codes(ivec sums, ivec codes, ivec row) {
    return add_products(sums, codes, row);
}

INLINE ivec widen_sums(ivec sums) {
    return sums;
}

#include "backend_x86/int8/accumulate.h"
#include "backend_x86/int8/dots.h"

#endif
