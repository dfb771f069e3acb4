/* Rounding and storing sums, in vectors of VECTOR_BITS: 256 or 512. */
#ifndef X86_INT8_VECTORS_H
#define X86_INT8_VECTORS_H

#include "backend_x86/intrinsics.h"

/* MM(name) is the intrinsic of that name for this width. */
#if VECTOR_BITS == 256
#define MM(name) _mm256_##name
typedef __m256 native_floats;
typedef __m256i byte_vector;
typedef __m128i half_vector;
#else
#define MM(name) _mm512_##name
typedef __m512 native_floats;
typedef __m512i byte_vector;
typedef __m256i half_vector;
#endif

#define MASKS_BYTES (VECTOR_BITS == 512)
#define LANES (VECTOR_BITS / 32)
#define LOWBIT_VECTORS (LOWBIT_COLUMNS / LANES)

typedef int32_t ivec __attribute__((vector_size(VECTOR_BITS / 8), may_alias));
typedef float fvec __attribute__((vector_size(VECTOR_BITS / 8), may_alias));

typedef struct narrowing {
    byte_vector zero_point, low, high, flip;
} narrowing;

INLINE narrowing narrowing_for(byte_range range) {
    return (narrowing){MM(set1_epi16)(range.zero_point), MM(set1_epi8)(range.low),
                       MM(set1_epi8)(range.high), MM(set1_epi8)((char)range.flip)};
}

INLINE ivec broadcast(int32_t word) {
    return (ivec)MM(set1_epi32)(word);
}

INLINE fvec splat(float value) {
    return (fvec)MM(set1_ps)(value);
}

INLINE fvec multiply_add(fvec a, fvec b, fvec sum) {
    return (fvec)MM(fmadd_ps)((native_floats)a, (native_floats)b, (native_floats)sum);
}

INLINE fvec load_halves(const uint16_t *from) {
    return (fvec)MM(cvtph_ps)(*(const half_vector *)from);
}

INLINE fvec load_bfloats(const uint16_t *from) {
    return (fvec)MM(slli_epi32)(MM(cvtepu16_epi32)(*(const half_vector *)from), 16);
}

INLINE ivec larger_lanes(ivec a, ivec b) {
    return (ivec)MM(max_epi32)((byte_vector)a, (byte_vector)b);
}

INLINE __m128i combine_lanes(__m128i a, __m128i b, const bool largest) {
    return largest ? _mm_max_epi32(a, b) : _mm_add_epi32(a, b);
}

INLINE int32_t fold_lanes(ivec x, const bool largest) {
    __m128i total = (__m128i)__builtin_shufflevector(x, x, 0, 1, 2, 3);
    total = combine_lanes(total, (__m128i)__builtin_shufflevector(x, x, 4, 5, 6, 7), largest);
#if VECTOR_BITS == 512
    total = combine_lanes(total, (__m128i)__builtin_shufflevector(x, x, 8, 9, 10, 11), largest);
    total = combine_lanes(total, (__m128i)__builtin_shufflevector(x, x, 12, 13, 14, 15), largest);
#endif
    total = combine_lanes(total, _mm_shuffle_epi32(total, 0x4e), largest);
    return _mm_cvtsi128_si32(combine_lanes(total, _mm_shuffle_epi32(total, 0xb1), largest));
}

INLINE ivec round_ivec(fvec x) {
    return (ivec)MM(cvtps_epi32)((native_floats)x);
}

/* Too large a number would round to the lowest integer. */
INLINE ivec round_any(fvec x) {
    return round_ivec((fvec)MM(min_ps)((native_floats)x, MM(set1_ps)(SATURATING_STEPS)));
}

INLINE fvec divide_fvec(fvec x, float divisor) {
    return x / divisor;
}

INLINE fvec limit_fvec(fvec x, float low, float high) {
    return (fvec)MM(min_ps)(MM(set1_ps)(high), MM(max_ps)(MM(set1_ps)(low), (native_floats)x));
}

/* It packs within each 128 bits. */
INLINE byte_vector narrow_to_words(ivec a, ivec b, const narrowing *how) {
    return MM(adds_epi16)(MM(packs_epi32)((byte_vector)a, (byte_vector)b), how->zero_point);
}

INLINE byte_vector confine(byte_vector x, const narrowing *how) {
    return MM(min_epi8)(MM(max_epi8)(x, how->low), how->high) ^ how->flip;
}

INLINE byte_vector narrow(const ivec rounded[4], const narrowing *how) {
    const byte_vector bytes = MM(packs_epi16)(narrow_to_words(rounded[0], rounded[1], how),
                                              narrow_to_words(rounded[2], rounded[3], how));
#if VECTOR_BITS == 256
    return _mm256_permutevar8x32_epi32(bytes, (byte_vector)(ivec){0, 4, 1, 5, 2, 6, 3, 7});
#else
    const ivec order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return _mm512_permutexvar_epi32((byte_vector)order, bytes);
#endif
}

INLINE byte_vector narrow_floats(const fvec steps[4], const narrowing *how, const bool large) {
    ivec rounded[4];
    UNROLLED_FOR (int i = 0; i < 4; i++)
        rounded[i] = large ? round_any(steps[i]) : round_ivec(steps[i]);
    return narrow(rounded, how);
}

/* store_quarters() stores `count` quarters of a vector, from the quarter `first` on: one, an
 * aligned two, or all. With masks it stops after `size` bytes. */
#if VECTOR_BITS == 256

INLINE void store_quarters(uint8_t *to, byte_vector bytes, const int first, const int count,
                           int64_t size) {
    const __m128i half =
        first < 2 ? _mm256_castsi256_si128(bytes) : _mm256_extracti128_si256(bytes, 1);
    (void)size;
    if (count == 4)
        _mm256_storeu_si256((__m256i *)to, bytes);
    else if (count == 2)
        _mm_storeu_si128((__m128i *)to, half);
    else
        _mm_storel_epi64((__m128i *)to, first % 2 ? _mm_unpackhi_epi64(half, half) : half);
}

#else

/* From 1 to 64. */
INLINE __mmask64 first_bytes(int64_t count) {
    return UINT64_MAX >> (64 - count);
}

INLINE byte_vector load_part(const uint8_t *from, int64_t count) {
    return _mm512_maskz_loadu_epi8(first_bytes(count), from);
}

INLINE void store_part(uint8_t *to, byte_vector bytes, int64_t count) {
    _mm512_mask_storeu_epi8(to, first_bytes(count), bytes);
}

INLINE void store_quarters(uint8_t *to, byte_vector bytes, const int first, const int count,
                           int64_t size) {
    const __m256i half =
        first < 2 ? _mm512_castsi512_si256(bytes) : _mm512_extracti64x4_epi64(bytes, 1);
    if (count == 4)
        store_part(to, bytes, size);
    else if (count == 2)
        _mm256_mask_storeu_epi8(to, (__mmask32)first_bytes(size), half);
    else
        _mm_mask_storeu_epi8(to, (__mmask16)first_bytes(size),
                             first % 2 ? _mm256_extracti128_si256(half, 1)
                                       : _mm256_castsi256_si128(half));
}

#endif

#endif
