/* AVX-512 on any x86-64 processor, through SIMDe, with the few instructions that it lacks.
 */
#ifndef TESTS_AVX512_EMULATION_H
#define TESTS_AVX512_EMULATION_H

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#include <nncore/util.h>

#include <string.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): these stand in for the compiler's own names */
#ifndef _mm512_maskz_loadu_ps
#define _mm512_maskz_loadu_ps emulated_masked_load
#define _mm512_mask_storeu_ps emulated_masked_store
#endif
#undef _mm512_cvtph_ps
#define _mm512_cvtph_ps emulated_halves
#undef _mm512_cvtepu16_epi32
#define _mm512_cvtepu16_epi32 emulated_widening
#undef _mm512_cvtps_epi32
#define _mm512_cvtps_epi32 emulated_rounding
#undef _mm256_dpbusd_avx_epi32
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#undef _mm512_cvtepu8_epi16
#define _mm512_cvtepu8_epi16(x)                                                                    \
    simde_mm512_and_si512(simde_mm512_cvtepi8_epi16(x), simde_mm512_set1_epi16(0xff))
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#define _mm512_maskz_loadu_epi8(mask, from) LOAD_BYTES(simde__m512i, mask, from)
#define _mm256_maskz_loadu_epi8(mask, from) LOAD_BYTES(simde__m256i, mask, from)
#define _mm512_mask_storeu_epi8(to, mask, x) copy_masked(to, mask, (simde__m512i[]){x})
#define _mm256_mask_storeu_epi8(to, mask, x) copy_masked(to, mask, (simde__m256i[]){x})
#define _mm_mask_storeu_epi8(to, mask, x) copy_masked(to, mask, (simde__m128i[]){x})
/* NOLINTEND(bugprone-reserved-identifier) */

#define LOAD_BYTES(type, mask, from) (*(type *)copy_masked(&(type){0}, mask, from))

__attribute__((noinline, unused)) static void *copy_masked(void *to, uint64_t mask,
                                                           const void *from) {
    for (int i = 0; mask; i++, mask >>= 1)
        if (mask & 1)
            ((char *)to)[i] = ((const char *)from)[i];
    return to;
}

__attribute__((noinline, unused)) static simde__m512 emulated_masked_load(simde__mmask16 mask,
                                                                          const float *from) {
    float lanes[16] = {0};
    for (int i = 0; i < 16; i++)
        if (mask >> i & 1)
            lanes[i] = from[i];
    return simde_mm512_loadu_ps(lanes);
}

__attribute__((noinline, unused)) static void emulated_masked_store(float *to, simde__mmask16 mask,
                                                                    simde__m512 value) {
    float lanes[16];
    simde_mm512_storeu_ps(lanes, value);
    for (int i = 0; i < 16; i++)
        if (mask >> i & 1)
            to[i] = lanes[i];
}

static inline simde__m512 emulated_halves(simde__m256i halves) {
    simde__m512_private floats;
    for (int i = 0; i < 16; i++)
        floats.f32[i] = nnc_half_to_float(simde__m256i_to_private(halves).u16[i]);
    return simde__m512_from_private(floats);
}

static inline simde__m512i emulated_widening(simde__m256i words) {
    simde__m512i_private wide;
    for (int i = 0; i < 16; i++)
        wide.u32[i] = simde__m256i_to_private(words).u16[i];
    return simde__m512i_from_private(wide);
}

static inline simde__m512i emulated_rounding(simde__m512 value) {
    simde__m512_private halves = simde__m512_to_private(value);
    simde__m512i_private rounded;
    for (int i = 0; i < 2; i++)
        rounded.m256i[i] = simde_mm256_cvtps_epi32(halves.m256[i]);
    return simde__m512i_from_private(rounded);
}

#endif
