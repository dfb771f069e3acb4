/* The key-value cache of a decoder, and the two ways to hold it. */
#ifndef GENERATE_CACHE_H
#define GENERATE_CACHE_H

#include "network.h"

/* One value that a run hands to the next. */
typedef struct cache_entry {
    const nnc_tensor *past;
    const nnc_tensor *present;
    size_t input;    /* the past's index, before any became state */
    nnc_shape shape; /* with a batch of one */
    int64_t axis;    /* that counts tokens; NNC_UNKNOWN for a recurrent layer's state */
} cache_entry;

typedef struct cache {
    network *decoder;
    cache_entry *entries;
    size_t count;
    int64_t context_length;
    int64_t short_length; /* as in the folder */
    int64_t length;       /* how many tokens it holds */
    int64_t capacity;     /* how many slots it has */
} cache;

typedef struct cache_kind {
    const char *name;
    /* Wires the entries into the graph, whose only output is the logits. */
    nnc_status (*attach)(cache *self);
    /* Readies the cache for a step, and sets that step's mask_length. It and the steps
     * after it will bring the cache to `goal` tokens. */
    nnc_status (*before)(cache *self, step *next, int64_t goal);
    bool keeps_shapes; /* steps toward one goal differ in their count alone */
} cache_kind;

/* The model appends to a cache with room to spare, so that no shape changes from token to token. */
extern const cache_kind in_place_cache;
/* The model concatenates, which the core turns into an append. Each length has its own shapes. */
extern const cache_kind growing_cache;

static inline int64_t least_of(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t round_up(int64_t value, int64_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

#endif
