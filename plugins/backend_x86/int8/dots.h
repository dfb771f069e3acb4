/* Sums of bytes times unsigned codes, for every x86 instruction set. The header that includes this
 * one defines add_codes() and widen_sums(). */
#ifndef X86_INT8_DOTS_H
#define X86_INT8_DOTS_H

#define BYTE_OFFSET 0

typedef ivec dots;

INLINE void add_dots(dots sums[][LOWBIT_VECTORS], const int rows, const int8_t *a,
                     ivec codes[2][LOWBIT_VECTORS]) {
    UNROLLED_FOR (int i = 0; i < 2 * rows; i++) {
        const int quad = i / rows, r = i % rows;
        int32_t word = 0;
        memcpy(&word, a + r * LOWBIT_UNIT + 4 * quad, sizeof word);
        const ivec row = broadcast(word);
        UNROLLED_FOR (int v = 0; v < LOWBIT_VECTORS; v++)
            sums[r][v] = add_codes(sums[r][v], codes[quad][v], row);
    }
}

INLINE void total_dots(ivec totals[][LOWBIT_VECTORS], dots sums[][LOWBIT_VECTORS], const int rows) {
    UNROLLED_FOR (int i = 0; i < rows * LOWBIT_VECTORS; i++)
        totals[i / LOWBIT_VECTORS][i % LOWBIT_VECTORS] =
            widen_sums(sums[i / LOWBIT_VECTORS][i % LOWBIT_VECTORS]);
}

#endif
