/* What kernels assume of the caches. */
#ifndef CPU_PREFETCH_H
#define CPU_PREFETCH_H

enum {
    CACHE_LINE_BYTES = 64,
    CACHE_LINE_FLOATS = CACHE_LINE_BYTES / sizeof(float),
    /* How far ahead to prefetch weights that are read only once. It must cover what one core can
     * read in the memory's latency, which on a server is 30 GB/s for 130 ns. */
    STREAM_AHEAD_BYTES = 4096,
};

#endif
