/* How much memory the process can have before the kernel refuses it more, or kills it. */
#ifndef CORE_BASE_PROCESS_MEMORY_H
#define CORE_BASE_PROCESS_MEMORY_H

#include <stdint.h>

/* The machine's RAM and swap, or its control group's limit if that is lower. Takes a while. */
uint64_t process_memory_capacity(void);

/* What it can still take of `capacity`, and of its address space. Pages of mapped files do not
 * count against the first, since the kernel can drop them. */
uint64_t process_memory_headroom(uint64_t capacity);

#endif
