/* Blocks of channels, in vectors of VECTOR_BITS. Sums lie in the order that unpacking words leaves,
 * and that packing undoes. */
#include "backend_x86/int8/vectors.h"

enum { BLOCK = 2 * LANES };

typedef int8_t bytes __attribute__((vector_size(BLOCK)));
typedef byte_vector words;
typedef struct sums {
    ivec part[2];
} sums;

INLINE words widen(bytes x, const bool is_unsigned) {
    return is_unsigned ? MM(cvtepu8_epi16)((half_vector)x) : MM(cvtepi8_epi16)((half_vector)x);
}

INLINE words widen_less(bytes x, int32_t number) {
    return MM(sub_epi16)(widen(x, false), MM(set1_epi16)((int16_t)number));
}

INLINE sums add_weighted(sums total, words a, words b, int32_t a_weight, int32_t b_weight) {
    const words weights = MM(set1_epi32)((int32_t)((uint32_t)b_weight << 16 | (uint16_t)a_weight));
    const words low = MM(madd_epi16)(MM(unpacklo_epi16)(a, b), weights);
    const words high = MM(madd_epi16)(MM(unpackhi_epi16)(a, b), weights);
    return (sums){{(ivec)MM(add_epi32)((words)total.part[0], low),
                   (ivec)MM(add_epi32)((words)total.part[1], high)}};
}

INLINE sums weigh(words a, words b, int32_t a_weight, int32_t b_weight) {
    return add_weighted((sums){0}, a, b, a_weight, b_weight);
}

INLINE sums multiply_words(words a, words b) {
    const words low = MM(mullo_epi16)(a, b), high = MM(mulhi_epi16)(a, b);
    return (sums){{(ivec)MM(unpacklo_epi16)(low, high), (ivec)MM(unpackhi_epi16)(low, high)}};
}

/* The second if the first is no number. */
INLINE fvec larger_fvec(fvec a, fvec b) {
    return (fvec)MM(max_ps)((native_floats)a, (native_floats)b);
}

INLINE fvec smaller_fvec(fvec a, fvec b) {
    return (fvec)MM(min_ps)((native_floats)a, (native_floats)b);
}
