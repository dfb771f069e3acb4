/* Stands in for libFuzzer: gives a target each file that is named, as it is and then damaged. */
#include "fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_SEED = 1 << 20, MUTATIONS = 16 };

/* The copy is of the exact size, so that a sanitizer sees an overrun. */
static void replay(const uint8_t *seed, size_t size, uint32_t mutation) {
    const uint32_t random = mutation * 2654435761U >> 8;
    if (size && mutation % 4 == 3)
        size = random % size;
    uint8_t *copy = malloc(size ? size : 1);
    if (!copy)
        abort();
    memcpy(copy, seed, size);
    if (size && mutation)
        copy[random % size] ^= (uint8_t)(1U << mutation % 8);
    LLVMFuzzerTestOneInput(copy, size);
    free(copy);
}

int main(int argc, char **argv) {
    static uint8_t seed[LARGEST_SEED];
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        if (!file) {
            perror(argv[i]);
            return 1;
        }
        const size_t size = fread(seed, 1, sizeof seed, file);
        fclose(file);
        for (uint32_t mutation = 0; mutation <= MUTATIONS; mutation++)
            replay(seed, size, mutation);
    }
    return argc < 2;
}
