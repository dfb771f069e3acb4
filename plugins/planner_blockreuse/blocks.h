/* Block reuse, after Huawei's GraphEngine. Records get blocks of a few size classes in running
 * order; then blocks whose lifetimes allow it are nested in one another. */
#ifndef PLANNER_BLOCKREUSE_BLOCKS_H
#define PLANNER_BLOCKREUSE_BLOCKS_H

#include "common/planning.h"

/* Ascending. A request takes the smallest that holds it, or its own size if none does. */
typedef struct size_classes {
    uint64_t sizes[64];
    uint32_t count;
} size_classes;

/* One class: the largest size. */
void classes_max(const planning *job, size_classes *classes);
/* About one for each power of two that many sizes fall under. */
void classes_binary(const planning *job, size_classes *classes);

/* A record, or a group that one task writes. It goes by the index of its first record. */
typedef struct tenant {
    uint64_t size;
    uint32_t length; /* in records; zero for the rest of such a group */
    uint32_t first;
    uint32_t last;
    uint32_t horizon;
    uint32_t flags;
    bool pinned;   /* one of a group that several tasks write: it has a block of its own */
    bool askew;    /* pinned at an offset that is not aligned for others */
    uint32_t next; /* the block's next tenant */
    uint32_t block;
} tenant;

typedef struct block {
    uint64_t size;   /* of its largest tenant */
    uint64_t nested; /* the sum of its children's sizes */
    uint64_t offset;
    uint64_t size_class;
    uint32_t first_tenant;
    uint32_t last_tenant;
    uint32_t parent;
    uint32_t first_child;
    uint32_t next_sibling;
    bool pinned; /* lies beside the others of its group, so it neither grows nor nests */
} block;

typedef struct block_plan {
    const planning *job;
    tenant *tenants; /* by record */
    block *blocks;   /* as created */
    uint32_t block_count;
    uint64_t total;
} block_plan;

/* The first pass. Sets `total` as if the blocks lay end to end. */
nnc_status blocks_assign(const planning *job, const size_classes *classes, block_plan *plan);
/* The second pass. */
nnc_status blocks_nest(block_plan *plan);
void blocks_lay_out(const block_plan *plan, uint64_t *offsets);

bool tenant_precedes(const block_plan *plan, uint32_t a, uint32_t b);

#endif
