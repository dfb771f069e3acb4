/* An allocator that fails once, for one thread. */
#ifndef TESTS_SUPPORT_RATIONED_H
#define TESTS_SUPPORT_RATIONED_H

#include <nncore/nncore.h>

typedef struct ration {
    long left; /* allocations before the one that fails; negative once it has, or for none */
    long live;
} ration;

nnc_allocator rationed_allocator(ration *counts);

#endif
