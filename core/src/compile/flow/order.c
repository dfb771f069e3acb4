/* Orders nodes for a low peak. Chains, which backends fuse and tile, move as a whole. The better of
 * the given order and a depth-first one is improved around its peak, a window at a time, by an
 * exact search over the window's subsets. Sizes are doubles, so sums cannot overflow. */
#include "compile/flow/flow.h"

#include <math.h>

enum { WINDOW = 10, SUBSETS = 1 << WINDOW, MOST_ROUNDS = 24 };

/* Nodes of which each alone reads the one before it. */
typedef struct chain {
    const nnc_node *head;
    const nnc_node *tail;
    double head_bytes;  /* what the head writes, while the chain's inputs are still live */
    double inner_bytes; /* the most that a later node reads and writes */
    double kept_bytes;  /* what the tail leaves to others */
    uint32_t position;  /* in the order last measured */
    uint32_t missing;   /* inputs not yet computed, while sorting */
} chain;

typedef struct ordering {
    const flow *flow;
    uint32_t count;
    chain *chains;
    uint32_t *chain_of;    /* by node index */
    const nnc_node **next; /* in its chain, by node index */
    uint32_t *last_reader; /* a position, by tensor index */
    double *freed;         /* by position */
} ordering;

/* Neighbouring chains. A subset has a bit for each, and stands for the moment when those have run.
 */
typedef struct window {
    uint32_t *order; /* its part of the whole order */
    uint32_t count;
    uint32_t needs[WINDOW]; /* for each chain: the subset that must run before it */
    double freed[SUBSETS];  /* the bytes that only it read */
    double kept[SUBSETS];   /* the bytes that it left to others */
    double peak[SUBSETS];   /* the lowest that any order of it reaches */
    uint8_t last[SUBSETS];  /* the chain that ends that order */
} window;

static double planned_bytes(const flow *f, const nnc_tensor *tensor) {
    return f->is_output[tensor->index] ? 0 : (double)nnc_tensor_bytes(tensor);
}

static double written_bytes(const flow *f, const nnc_node *node, bool only_read) {
    double bytes = 0;
    for (uint32_t o = 0; o < node->output_count; o++)
        if (!only_read || flow_readers(f, node->outputs[o]).count)
            bytes += planned_bytes(f, node->outputs[o]);
    return bytes;
}

/* The node that `node` alone reads and that alone feeds it, if there is one. */
static const nnc_node *chain_predecessor(const flow *f, const nnc_node *node) {
    const nnc_node *producer = NULL;
    size_t uses = 0;
    for (uint32_t i = 0; i < node->input_count; i++) {
        const nnc_node *other = running_producer(node->inputs[i]);
        if (other && producer && other != producer)
            return NULL;
        producer = other ? other : producer;
        uses += other != NULL;
    }
    for (uint32_t o = 0; producer && o < producer->output_count; o++)
        uses -= flow_readers(f, producer->outputs[o]).count;
    return uses == 0 ? producer : NULL;
}

static void find_chains(ordering *o) {
    const flow *f = o->flow;
    for (size_t n = 0; n < f->count; n++) {
        const nnc_node *node = f->nodes[n];
        const nnc_node *previous = chain_predecessor(f, node);
        const double written = written_bytes(f, node, false);
        o->chain_of[node->index] = previous ? o->chain_of[previous->index] : o->count++;
        chain *c = &o->chains[o->chain_of[node->index]];
        if (previous) {
            o->next[previous->index] = node;
            c->inner_bytes = fmax(c->inner_bytes, c->kept_bytes + written);
        } else {
            *c = (chain){.head = node, .head_bytes = written};
        }
        c->tail = node;
        c->kept_bytes = written_bytes(f, node, true);
    }
}

/* `freed` is what its head is the last to read. */
static double chain_peak(const chain *c, double live, double freed) {
    return live + fmax(c->head_bytes, c->inner_bytes - freed);
}

/* Returns the peak of an order of the chains, and notes their positions and last readers. */
static double measure(ordering *o, const uint32_t *order, uint32_t *peak_position) {
    for (uint32_t p = 0; p < o->count; p++) {
        o->chains[order[p]].position = p;
        o->freed[p] = 0;
    }
    double live = 0;
    double peak = 0;
    for (uint32_t p = 0; p < o->count; p++) {
        const chain *c = &o->chains[order[p]];
        if (chain_peak(c, live, o->freed[p]) > peak) {
            peak = chain_peak(c, live, o->freed[p]);
            *peak_position = p;
        }
        live += c->kept_bytes - o->freed[p];
        for (uint32_t i = 0; i < c->tail->output_count; i++) {
            const nnc_tensor *tensor = c->tail->outputs[i];
            const node_span readers = flow_readers(o->flow, tensor);
            uint32_t last = p;
            for (size_t r = 0; r < readers.count; r++) {
                const uint32_t at = o->chains[o->chain_of[readers.nodes[r]->index]].position;
                last = at > last ? at : last;
            }
            o->last_reader[tensor->index] = last;
            o->freed[last] += readers.count ? planned_bytes(o->flow, tensor) : 0;
        }
    }
    return peak;
}

/* The stack of ready chains grows down from the end of `order`, which the result never reaches. */
static void sort_depth_first(ordering *o, uint32_t *order) {
    uint32_t top = o->count;
    for (uint32_t k = o->count; k-- > 0;) {
        chain *c = &o->chains[k];
        for (uint32_t i = 0; i < c->head->input_count; i++)
            c->missing += running_producer(c->head->inputs[i]) != NULL;
        if (!c->missing)
            order[--top] = k;
    }
    for (uint32_t p = 0; p < o->count; p++) {
        order[p] = order[top++];
        const nnc_node *tail = o->chains[order[p]].tail;
        for (uint32_t i = tail->output_count; i-- > 0;) {
            const node_span readers = flow_readers(o->flow, tail->outputs[i]);
            for (size_t r = readers.count; r-- > 0;) {
                const uint32_t reader = o->chain_of[readers.nodes[r]->index];
                if (--o->chains[reader].missing == 0)
                    order[--top] = reader;
            }
        }
    }
}

static uint32_t window_bit(const ordering *o, const nnc_node *node, uint32_t start) {
    const uint32_t position = o->chains[o->chain_of[node->index]].position;
    return position >= start && position - start < WINDOW ? 1U << (position - start) : 0;
}

/* Overwrites the last readers that measure() found, so that each tensor counts once. */
static void describe_window(ordering *o, window *w, uint32_t start) {
    for (uint32_t k = 0; k < w->count; k++) {
        const chain *c = &o->chains[w->order[k]];
        w->kept[1U << k] = c->kept_bytes;
        for (uint32_t i = 0; i < c->head->input_count; i++) {
            const nnc_tensor *tensor = c->head->inputs[i];
            if (!running_producer(tensor))
                continue;
            w->needs[k] |= window_bit(o, tensor->producer, start);
            if (o->last_reader[tensor->index] >= start + w->count)
                continue;
            o->last_reader[tensor->index] = UINT32_MAX;
            const node_span readers = flow_readers(o->flow, tensor);
            uint32_t set = 0;
            for (size_t r = 0; r < readers.count; r++)
                set |= window_bit(o, readers.nodes[r], start);
            w->freed[set] += planned_bytes(o->flow, tensor);
        }
    }
    /* Each subset takes in the sums of those within it. */
    for (uint32_t bit = 1; bit < 1U << w->count; bit <<= 1)
        for (uint32_t set = bit; set < 1U << w->count; set = (set + 1) | bit) {
            w->freed[set] += w->freed[set ^ bit];
            w->kept[set] += w->kept[set ^ bit];
        }
}

/* The peak while chain `k` runs after the subset `done`. */
static double step_peak(const ordering *o, const window *w, uint32_t done, uint32_t k) {
    const double freed = w->freed[done | 1U << k] - w->freed[done];
    return chain_peak(&o->chains[w->order[k]], w->kept[done] - w->freed[done], freed);
}

/* Returns whether the window has a better order, and if so takes it. */
static bool search_window(const ordering *o, window *w) {
    const uint32_t all = (1U << w->count) - 1;
    for (uint32_t set = 1; set <= all; set++) {
        w->peak[set] = INFINITY;
        for (uint32_t k = w->count; k-- > 0;) {
            const uint32_t done = set & ~(1U << k);
            if (done == set || w->needs[k] & ~done || w->peak[done] >= w->peak[set])
                continue;
            const double peak = fmax(w->peak[done], step_peak(o, w, done, k));
            if (peak < w->peak[set]) {
                w->peak[set] = peak;
                w->last[set] = (uint8_t)k;
            }
        }
    }
    double present = 0;
    for (uint32_t k = 0; k < w->count; k++)
        present = fmax(present, step_peak(o, w, (1U << k) - 1, k));
    if (w->peak[all] >= present)
        return false;
    uint32_t before[WINDOW];
    memcpy(before, w->order, w->count * sizeof *before);
    for (uint32_t set = all, k = w->count; k-- > 0; set ^= 1U << w->last[set])
        w->order[k] = before[w->last[set]];
    return true;
}

static void improve(ordering *o, uint32_t *order, window *w) {
    const uint32_t count = o->count < WINDOW ? o->count : WINDOW;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        uint32_t at = 0;
        measure(o, order, &at);
        uint32_t start = at < WINDOW / 2 ? 0 : at - WINDOW / 2;
        start = start + count > o->count ? o->count - count : start;
        memset(w, 0, sizeof *w);
        w->order = order + start;
        w->count = count;
        describe_window(o, w, start);
        if (!search_window(o, w))
            return;
    }
}

nnc_status flow_order_for_peak(flow *self) {
    nnc_pool *pool = self->pool;
    ordering o = {
        .flow = self,
        .chains = POOL_NEW(pool, chain, self->count),
        .chain_of = POOL_NEW(pool, uint32_t, self->graph->node_limit),
        .next = POOL_NEW(pool, const nnc_node *, self->graph->node_limit),
        .last_reader = POOL_NEW(pool, uint32_t, self->graph->tensor_limit),
        .freed = POOL_NEW(pool, double, self->count),
    };
    uint32_t *given = POOL_NEW(pool, uint32_t, self->count);
    uint32_t *deep = POOL_NEW(pool, uint32_t, self->count);
    const nnc_node **nodes = POOL_NEW(pool, const nnc_node *, self->count);
    window *w = POOL_NEW(pool, window, 1);
    if (!o.chains || !o.chain_of || !o.next || !o.last_reader || !o.freed || !given || !deep ||
        !nodes || !w)
        return NNC_ERROR_NO_MEMORY;
    find_chains(&o);
    for (uint32_t k = 0; k < o.count; k++)
        given[k] = k;
    sort_depth_first(&o, deep);
    uint32_t at = 0;
    uint32_t *order = measure(&o, deep, &at) < measure(&o, given, &at) ? deep : given;
    improve(&o, order, w);
    size_t count = 0;
    for (uint32_t p = 0; p < o.count; p++)
        for (const nnc_node *node = o.chains[order[p]].head; node; node = o.next[node->index])
            nodes[count++] = node;
    flow_set_order(self, nodes);
    return NNC_OK;
}
