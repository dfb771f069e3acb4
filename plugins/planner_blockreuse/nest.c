/* The second pass, and the layout. Children lie side by side from their parent's start. */
#include "blocks.h"

enum {
    NESTING_SLACK = 512,         /* how far its children may stretch a block */
    NESTING_BLOCK_LIMIT = 20000, /* every pair of blocks is tried */
};

static uint64_t outer_size(const block *one) {
    return most_bytes(one->size, one->nested);
}

/* Each block's tenants follow one another, so two lists can be compared in one walk. */
static bool take_turns(const block_plan *plan, const block *parent, const block *child) {
    uint32_t a = parent->first_tenant;
    uint32_t b = child->first_tenant;
    while (a != NO_INDEX && b != NO_INDEX) {
        if (tenant_precedes(plan, a, b))
            a = plan->tenants[a].next;
        else if (tenant_precedes(plan, b, a))
            b = plan->tenants[b].next;
        else
            return false;
    }
    return true;
}

/* The block after `at` in a walk over `root` and all that lies in it, parents first. */
static uint32_t next_inside(const block_plan *plan, uint32_t root, uint32_t at) {
    const block *blocks = plan->blocks;
    if (blocks[at].first_child != NO_INDEX)
        return blocks[at].first_child;
    while (at != root && blocks[at].next_sibling == NO_INDEX)
        at = blocks[at].parent;
    return at == root ? NO_INDEX : blocks[at].next_sibling;
}

static bool try_nest(block_plan *plan, uint32_t outer, uint32_t inner) {
    block *parent = &plan->blocks[outer];
    block *child = &plan->blocks[inner];
    const uint64_t room = parent->size + (parent->pinned ? 0 : NESTING_SLACK);
    if (child->pinned || parent->nested + outer_size(child) > room ||
        plan->tenants[parent->first_tenant].askew)
        return false;
    for (uint32_t at = inner; at != NO_INDEX; at = next_inside(plan, inner, at))
        if (!take_turns(plan, parent, &plan->blocks[at]))
            return false;
    plan->total -= outer_size(parent) + outer_size(child);
    child->parent = outer;
    child->offset = parent->nested;
    child->next_sibling = parent->first_child;
    parent->first_child = inner;
    parent->nested += outer_size(child);
    plan->total += outer_size(parent);
    return true;
}

nnc_status blocks_nest(block_plan *plan) {
    if (plan->block_count > NESTING_BLOCK_LIMIT)
        return plan->job->host->fail(NNC_ERROR_UNSUPPORTED,
                                     "it nests at most %d blocks, and there are %u",
                                     NESTING_BLOCK_LIMIT, plan->block_count);
    for (uint32_t a = 0; a < plan->block_count; a++)
        for (uint32_t b = a + 1; b < plan->block_count && plan->blocks[a].parent == NO_INDEX; b++)
            if (plan->blocks[b].parent == NO_INDEX && !try_nest(plan, a, b))
                try_nest(plan, b, a);
    return NNC_OK;
}

static void place_tree(const block_plan *plan, uint32_t root, uint64_t *end) {
    block *blocks = plan->blocks;
    blocks[root].offset = *end;
    *end += outer_size(&blocks[root]);
    for (uint32_t at = root; (at = next_inside(plan, root, at)) != NO_INDEX;)
        blocks[at].offset += blocks[blocks[at].parent].offset;
}

void blocks_lay_out(const block_plan *plan, uint64_t *offsets) {
    const planning *job = plan->job;
    uint64_t end = 0;
    for (uint32_t i = 0; i < plan->block_count; i++)
        if (plan->blocks[i].parent == NO_INDEX && !plan->blocks[i].pinned)
            place_tree(plan, i, &end);
    for (uint32_t i = 0; i < job->count; i++)
        if (plan->tenants[i].pinned)
            place_tree(plan, plan->tenants[i].block, &end);
    for (uint32_t i = 0; i < job->count; i++)
        offsets[i] = plan->tenants[i].length ? plan->blocks[plan->tenants[i].block].offset
                                             : offsets[i - 1] + record_at(job, i - 1)->size;
}
