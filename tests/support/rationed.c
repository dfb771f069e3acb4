#include "support/rationed.h"

#include <stdlib.h>

static void *allocate(void *user, size_t size, size_t alignment) {
    ration *counts = user;
    void *memory = NULL;
    if (counts->left-- == 0 || posix_memalign(&memory, alignment < 16 ? 16 : alignment, size) != 0)
        return NULL;
    counts->live++;
    return memory;
}

static void release(void *user, void *memory) {
    ((ration *)user)->live--;
    free(memory);
}

nnc_allocator rationed_allocator(ration *counts) {
    return (nnc_allocator){allocate, release, counts};
}
