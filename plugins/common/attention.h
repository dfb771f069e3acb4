/* What backends' attention kernels share. */
#ifndef COMMON_ATTENTION_H
#define COMMON_ATTENTION_H

#include <stdint.h>

/* An offset that a run gives, kept where it hides the same keys and no sum overflows. */
static inline int64_t bounded_offset(int64_t offset) {
    const int64_t bound = INT64_C(1) << 56;
    if (offset > bound)
        return bound;
    return offset < -bound ? -bound : offset;
}

#endif
