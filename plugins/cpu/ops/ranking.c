/* The best keys so far are kept in order, and the lowest of them is a bar that most elements fail
 * to pass. Those that do are collected, then sorted and merged in, a batch at a time. */
#include "cpu/ops/ranking.h"

enum { SHORT_LIST = 8, GLANCE = 16 };

/* Puts a key into a list in order, in place of the entry at `end`. */
static inline void insert(rank_key *keys, int64_t end, rank_key key) {
    for (; end > 0 && keys[end - 1] < key; end--)
        keys[end] = keys[end - 1];
    keys[end] = key;
}

/* Merges keys[0, split) and keys[split, end), as far as the first `wanted`. */
static void merge(rank_key *keys, int64_t split, int64_t end, int64_t wanted, rank_key *spare) {
    int64_t a = 0;
    int64_t b = split;
    int64_t done = 0;
    for (; done < wanted && a < split && b < end; done++) {
        const bool first = keys[a] > keys[b];
        spare[done] = first ? keys[a] : keys[b];
        a += first;
        b += !first;
    }
    memmove(keys + done, keys + (a < split ? a : b), (size_t)(wanted - done) * sizeof *keys);
    memcpy(keys, spare, (size_t)done * sizeof *keys);
}

static void sort(rank_key *keys, int64_t count, rank_key *spare) {
    if (count <= 2) {
        const rank_key a = keys[0];
        const rank_key b = keys[count - 1];
        keys[0] = greater(a, b);
        keys[count - 1] = lesser(a, b);
        return;
    }
    const int64_t split = (count / 2 + 1) & -2;
    sort(keys, split, spare);
    sort(keys + split, count - split, spare);
    merge(keys, split, count, count, spare);
}

typedef struct best_keys {
    rank_key *keys;
    int64_t wanted, sorted, count;
    rank_key bar;
} best_keys;

static void settle(best_keys *b) {
    rank_key *spare = b->keys + ranking_room(b->wanted) / 2;
    if (b->count > b->sorted)
        sort(b->keys + b->sorted, b->count - b->sorted, spare);
    merge(b->keys, b->sorted, b->count, lesser(b->count, b->wanted), spare);
    b->count = b->sorted = lesser(b->count, b->wanted);
    if (b->count == b->wanted)
        b->bar = b->keys[b->count - 1];
}

static inline void admit(best_keys *b, rank_key key) {
    if (b->wanted > SHORT_LIST) {
        b->keys[b->count++] = key;
        if (b->count == b->wanted + b->wanted / 2)
            settle(b);
        return;
    }
    b->sorted = b->count = lesser(b->count + 1, b->wanted);
    insert(b->keys, b->count - 1, key);
    if (b->count == b->wanted)
        b->bar = b->keys[b->count - 1];
}

/* Whether none of GLANCE elements can pass the bar. The compiler turns this into vector code. */
static inline bool all_fall_short(const float *x, float sign, rank_key bar) {
    const int32_t rank = (int32_t)(bar >> 32);
    const uint32_t bits = rank < 0 ? -(uint32_t)rank | 1U << 31 : (uint32_t)rank;
    float least = 0;
    memcpy(&least, &bits, sizeof least);
    int32_t short_of_it = -1;
    for (int i = 0; i < GLANCE; i++)
        short_of_it &= -(sign * x[i] < least);
    return short_of_it && rank != INT32_MIN;
}

int64_t find_best(const ranking *r, int64_t wanted, rank_key *room) {
    const ranking own = *r;
    const int32_t sign = own.smallest ? -1 : 1;
    best_keys b = {room, wanted, .bar = own.above};
    for (int64_t first = 0; first < own.count; first += GLANCE) {
        const int64_t end = lesser(first + GLANCE, own.count);
        if (end - first == GLANCE && all_fall_short(own.line + first, (float)sign, b.bar))
            continue;
        for (int64_t i = first; i < end; i++) {
            const rank_key key = key_of(sign * rank_of(own.line[i]), i);
            if (key > b.bar && key < own.below)
                admit(&b, key);
        }
    }
    if (b.count > b.sorted)
        settle(&b);
    return b.count;
}
