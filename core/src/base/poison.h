/* Tells AddressSanitizer which bytes nobody may touch. In other builds it does nothing. */
#ifndef CORE_BASE_POISON_H
#define CORE_BASE_POISON_H

#include <stdbool.h>
#include <stddef.h>

#if defined(__SANITIZE_ADDRESS__)
#define POISONS 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define POISONS 1
#endif
#endif

#ifdef POISONS
#include <sanitizer/asan_interface.h>

static inline void poison(const void *start, size_t size, bool dead) {
    if (dead)
        __asan_poison_memory_region(start, size);
    else
        __asan_unpoison_memory_region(start, size);
}
#else
#define POISONS 0

static inline void poison(const void *start, size_t size, bool dead) {
    (void)start;
    (void)size;
    (void)dead;
}
#endif

#endif
