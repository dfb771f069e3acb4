/* Blocks for weights and tensors. With the system's allocator large ones are mapped, so that they
 * cost nothing until touched, go back to the system at once, and can be huge pages. */
#ifndef CORE_BASE_PAGES_H
#define CORE_BASE_PAGES_H

#include "base/allocate.h"
#include "base/numbers.h"

#include <stdbool.h>

enum { LINE_SIZE = 64 };

typedef struct pages {
    char *start; /* aligned to a line */
    size_t mapped_size;
    uint64_t size; /* as it was asked for */
} pages;

static inline uint64_t align_to_line(uint64_t size) {
    return round_up_to(size, LINE_SIZE);
}

/* Zeroed only if `mapped_size` comes out nonzero. With `round_up`, the block may end in a huge page
 * that it only partly fills. */
nnc_status pages_allocate(const nnc_allocator *allocator, uint64_t size, bool round_up,
                          pages *block);
/* Accepts all zeros, and leaves that. */
void pages_release(const nnc_allocator *allocator, pages *block);

/* For a block that may be mostly unused, such as a cache with room to spare. After either call its
 * first `size` bytes are zeros, or a copy of `data`, which lies elsewhere. In a mapped block, pages
 * of zeros take no memory. */
void pages_clear(const pages *block, size_t size);
void pages_copy_sparsely(const pages *block, const char *data, size_t size);

#endif
