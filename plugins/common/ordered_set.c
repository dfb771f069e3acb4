/* A treap whose priorities are a hash of the member. */
#include "common/ordered_set.h"

static uint64_t priority(uint32_t member) {
    const uint64_t mixed = (member + UINT64_C(1)) * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

static bool is_before(const set_node *node, uint64_t major, uint64_t minor) {
    return node->major < major || (node->major == major && node->minor < minor);
}

nnc_status set_create(const planning *job, ordered_set *set) {
    set->root = NO_INDEX;
    PLANNING_ARRAY(job, set->nodes, job->count);
    return NNC_OK;
}

void set_insert(ordered_set *set, uint32_t member, uint64_t major, uint64_t minor) {
    set_node *nodes = set->nodes;
    uint32_t *link = &set->root;
    while (*link != NO_INDEX && priority(*link) > priority(member))
        link = &nodes[*link].children[is_before(&nodes[*link], major, minor)];
    /* What hung here is split between the new node's two sides. */
    uint32_t rest = *link;
    *link = member;
    nodes[member] = (set_node){major, minor};
    uint32_t *sides[2] = {&nodes[member].children[0], &nodes[member].children[1]};
    while (rest != NO_INDEX) {
        const bool before = is_before(&nodes[rest], major, minor);
        *sides[!before] = rest;
        sides[!before] = &nodes[rest].children[before];
        rest = nodes[rest].children[before];
    }
    *sides[0] = *sides[1] = NO_INDEX;
}

void set_remove(ordered_set *set, uint32_t member) {
    set_node *nodes = set->nodes;
    const set_node gone = nodes[member];
    uint32_t *link = &set->root;
    while (*link != member)
        link = &nodes[*link].children[is_before(&nodes[*link], gone.major, gone.minor)];
    uint32_t sides[2] = {gone.children[0], gone.children[1]};
    while (sides[0] != NO_INDEX && sides[1] != NO_INDEX) {
        const bool right = priority(sides[1]) > priority(sides[0]);
        *link = sides[right];
        link = &nodes[sides[right]].children[!right];
        sides[right] = *link;
    }
    *link = sides[sides[0] == NO_INDEX];
}

static uint32_t neighbour(const ordered_set *set, uint64_t major, uint64_t minor, bool before) {
    uint32_t found = NO_INDEX;
    for (uint32_t at = set->root; at != NO_INDEX;) {
        const bool here = is_before(&set->nodes[at], major, minor);
        found = here == before ? at : found;
        at = set->nodes[at].children[here];
    }
    return found;
}

uint32_t set_from(const ordered_set *set, uint64_t major, uint64_t minor) {
    return neighbour(set, major, minor, false);
}

uint32_t set_before(const ordered_set *set, uint64_t major, uint64_t minor) {
    return neighbour(set, major, minor, true);
}
