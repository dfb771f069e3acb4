/* A variant is the model compiled for one set of input shapes, as one context runs it. Those of
 * the profiles share their executables with other contexts. A context makes the others when it
 * meets new shapes, and keeps the latest in a cache. */
#ifndef CORE_EXEC_VARIANTS_H
#define CORE_EXEC_VARIANTS_H

#include "exec/profiles.h"

typedef struct variant {
    executable *exe;
    stages *tree; /* if it runs in stages; outputs then move, so those that are bound are copied */
    const port_list *ports;
    instance *instance;    /* NULL until it is wanted, and once the context's memory has moved */
    nnc_binding *applied;  /* by port: the caller's memory that the instance is bound to */
    uint64_t key;          /* a hash of its input shapes */
    uint64_t bytes;        /* what it took when it was last left; zero until that is measured */
    struct variant *older; /* in the cache, by last use */
} variant;

typedef struct variant_query {
    const nnc_shape *input_shapes;
    uint64_t key;
} variant_query;

/* All zeros is an empty one. */
typedef struct variant_cache {
    variant *latest;
} variant_cache;

variant_query variant_query_for(const nnc_shape *input_shapes, size_t count);

/* Fills in the rest of a variant that has its executable and its tree. */
nnc_status variant_complete(variant *self, nnc_pool *pool);
bool variant_matches(const variant *self, const variant_query *query);
void variant_drop_instance(variant *self);

/* Finds or compiles the variant for these shapes, and makes it the latest. */
nnc_status variant_cache_get(variant_cache *cache, const profile_set *shared,
                             const variant_query *query, variant **result);
/* Frees the variants that were used longest ago, until the others are few enough and take no more
 * than `bytes`. `kept`, which may be NULL, stays and does not count. */
void variant_cache_trim(variant_cache *cache, compiler *owner, const variant *kept, uint64_t bytes);

#endif
