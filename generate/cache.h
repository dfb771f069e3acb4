/* The key-value cache of a decoder, and the three ways to hold it. */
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
    char *memory;    /* of a padded cache */
} cache_entry;

typedef struct cache {
    network *decoder;
    cache_entry *entries;
    size_t count;
    int64_t context_length;
    int64_t length;   /* how many tokens it holds */
    int64_t capacity; /* how many slots it has */
} cache;

typedef struct cache_kind {
    const char *name;
    /* Wires the entries into the graph, whose only output is the logits. */
    nnc_status (*attach)(cache *self);
    /* Readies the cache for a step, and sets that step's slot and mask_length. It and the steps
     * after it will bring the cache to `goal` tokens. */
    nnc_status (*before)(cache *self, step *next, int64_t goal);
    /* Keeps what the run has computed. May be NULL. */
    nnc_status (*after)(cache *self, const step *done);
    bool keeps_shapes; /* steps toward one goal differ in their count alone */
} cache_kind;

/* The model appends to a cache with room to spare, so that no shape changes from token to token. */
extern const cache_kind in_place_cache;
/* The model concatenates, but is given a past with masked slots, so that shapes seldom change. */
extern const cache_kind padded_cache;
/* The model concatenates, and is compiled for each length. It suits every model. */
extern const cache_kind growing_cache;

/* What the model concatenates with an entry's past to make its present; NULL if it does not. */
const nnc_tensor *appended_part(const cache_entry *entry);

/* Copies the first `length` slots along `axis` between tensors that differ in that axis alone. */
void copy_slots(void *to, int64_t to_capacity, const void *from, const nnc_shape *from_shape,
                nnc_type type, int64_t axis, int64_t length);

/* An entry's shape with this many slots, and its size. */
nnc_status shape_with_slots(const cache_entry *entry, int64_t slots, nnc_shape *shape,
                            size_t *size);

static inline int64_t least_of(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t round_up(int64_t value, int64_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

#endif
