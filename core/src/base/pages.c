/* Large blocks, mapped and aligned for huge pages. */
#include "base/pages.h"

#include "base/error.h"
#include "base/poison.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

/* A grain is a multiple of every ordinary page size. */
enum { HUGE_PAGE = 2 << 20, GRAIN = 64 << 10, SMALLEST_MAPPED = 2 * GRAIN };

static void map_block(size_t size, pages *block) {
    const size_t slack = size >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *area =
        mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED)
        return;
    const size_t lead = slack ? round_up_to((uintptr_t)area, slack) - (uintptr_t)area : 0;
    *block = (pages){area + lead, size};
    if (lead)
        munmap(area, lead);
    if (slack) {
        munmap(block->start + size, slack - lead);
        madvise(block->start, size, MADV_HUGEPAGE);
    }
}

nnc_status pages_allocate(const nnc_allocator *allocator, uint64_t size, bool round_up,
                          pages *block) {
    *block = (pages){0};
    if (size <= PTRDIFF_MAX / 2) {
        const size_t unit = round_up && size % HUGE_PAGE > HUGE_PAGE / 4 ? HUGE_PAGE : GRAIN;
        /* AddressSanitizer guards only what malloc() gives. */
        if (!POISONS && size >= SMALLEST_MAPPED && allocator->allocate == system_allocator.allocate)
            map_block(round_up_to(size, unit), block);
        else
            block->start = heap_allocate_aligned(allocator, size, LINE_SIZE);
    }
    block->size = block->start ? size : 0;
    if (block->start)
        return NNC_OK;
    return error_set(NNC_ERROR_NO_MEMORY, "out of memory: could not allocate %" PRIu64 " bytes",
                     size);
}

void pages_release(const nnc_allocator *allocator, pages *block) {
    if (block->mapped_size)
        munmap(block->start, block->mapped_size);
    else
        heap_release(allocator, block->start);
    *block = (pages){0};
}

void pages_clear(const pages *block, size_t size) {
    if (block->mapped_size)
        madvise(block->start, block->mapped_size, MADV_NOHUGEPAGE);
    /* Locked memory cannot be given back. */
    if (!block->mapped_size || madvise(block->start, block->mapped_size, MADV_DONTNEED) != 0)
        memset(block->start, 0, size);
}

void pages_copy_sparsely(const pages *block, const char *data, size_t size) {
    enum { SMALLEST_PAGE = 4 << 10 };
    pages_clear(block, size);
    for (size_t at = 0; at < size; at += SMALLEST_PAGE) {
        const size_t count = (size_t)smaller_of(size - at, SMALLEST_PAGE);
        if (data[at] || memcmp(data + at, data + at + 1, count - 1) != 0)
            memcpy((char *)block->start + at, data + at, count);
    }
}
