/* Structs that start with `struct_size`, which come from the other side of the ABI. */
#ifndef CORE_BASE_SIZED_H
#define CORE_BASE_SIZED_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Copies one to a struct of the core's own `size`, cutting it or padding it with zeros. Returns
 * false, and leaves all zeros, if it is NULL or its struct_size was not set. */
static inline bool copy_sized(void *copy, size_t size, const void *original) {
    const uint32_t own_size = (uint32_t)size;
    const uint32_t their_size = original ? *(const uint32_t *)original : 0;
    memset(copy, 0, size);
    if (their_size < sizeof their_size)
        return false;
    memcpy(copy, original, their_size < size ? their_size : size);
    memcpy(copy, &own_size, sizeof own_size);
    return true;
}

#endif
