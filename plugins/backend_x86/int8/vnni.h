/* What AVX-VNNI and AVX-512 VNNI share. Their instruction, VNNI_DOT, sums four products of unsigned
 * and signed bytes exactly. */
#ifndef X86_INT8_VNNI_H
#define X86_INT8_VNNI_H

#include "backend_x86/int8/vectors.h"

#define WIDENS 0
#define UNSIGNED_INPUT 1
#define STEP_DEPTH 4
#define TILE_SUMS (6 * TILE_VECTORS)
#define DOT_ROWS (8 / LOWBIT_VECTORS)
#define RUN_UNITS 16
#define WHOLE_BYTES 1
#define needs_care(...) false
#define STAGE_BLOCK (MASKS_BYTES ? 64 : 16)
#define DEPTHWISE_STRIP 8
#define DEPTHWISE_ROWS 4
#define DEPTHWISE_OFFSETS                                                                          \
    { SIGN_BIT, 0 }
#define LOOPS_BY_SIGN 0

typedef int8_t depthwise_weight;

INLINE ivec load_weights(const int8_t *from, const ivec *zero_points) {
    (void)zero_points;
    return *(const ivec *)from;
}

/* Spelt out, since GCC otherwise moves sums from register to register. */
INLINE ivec add_products(ivec sums, ivec row, ivec columns) {
#ifdef EMULATE_AVX512
    return (ivec)VNNI_DOT((byte_vector)sums, (byte_vector)row, (byte_vector)columns);
#else
    __asm__ volatile(VNNI_MNEMONIC " %2, %1, %0" : "+v"(sums) : "v"(row), "v"(columns));
    return sums;
#endif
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
