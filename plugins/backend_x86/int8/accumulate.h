/* The inner loop of a product, for every x86 instruction set: each step broadcasts four bytes of
 * each row against vectors of weights. The header that includes this one defines load_weights()
 * and add_products(). */
#ifndef X86_INT8_ACCUMULATE_H
#define X86_INT8_ACCUMULATE_H

INLINE void add_step(ivec sums[][TILE_VECTORS], const int rows, const int vectors,
                     const uint8_t *const *starts, int64_t offset, const int8_t *weights,
                     const ivec *zero_points) {
    ivec columns[TILE_VECTORS];
    UNROLLED_FOR (int v = 0; v < vectors; v++)
        columns[v] =
            load_weights(weights + v * LANES * STEP_DEPTH, zero_points ? zero_points + v : NULL);
    UNROLLED_FOR (int r = 0; r < rows; r++) {
        int32_t word = 0;
        memcpy(&word, starts[r] + offset, sizeof word);
        const ivec row = broadcast(word);
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            sums[r][v] = add_products(sums[r][v], row, columns[v]);
    }
}

INLINE void accumulate(ivec sums[][TILE_VECTORS], const int rows, const int vectors,
                       const uint8_t *const *starts, int64_t offset, const int8_t *weights,
                       int64_t steps, const ivec *zero_points) {
    typedef uint32_t wrapping __attribute__((vector_size(sizeof(ivec))));
    enum { WAYS = 4 };
    const int64_t step_bytes = vectors * LANES * STEP_DEPTH, end = offset + 4 * steps;
    /* One row has too few sums to keep the multipliers busy, so it takes several steps at once. */
    if (rows == 1) {
        ivec parts[WAYS][TILE_VECTORS] = {0};
        for (; offset + 4 * WAYS <= end; offset += 4 * WAYS, weights += WAYS * step_bytes)
            UNROLLED_FOR (int way = 0; way < WAYS; way++)
                add_step(parts + way, 1, vectors, starts, offset + 4 * way,
                         weights + way * step_bytes, zero_points);
        UNROLLED_FOR (int i = 0; i < WAYS * vectors; i++)
            sums[0][i % vectors] =
                (ivec)((wrapping)sums[0][i % vectors] + (wrapping)parts[i / vectors][i % vectors]);
        if (offset == end)
            return;
    }
    do {
        add_step(sums, rows, vectors, starts, offset, weights, zero_points);
        weights += step_bytes;
        offset += 4;
        OPAQUE(offset);
    } while (offset < end);
}

#endif
