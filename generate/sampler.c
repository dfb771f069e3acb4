#include "sampler.h"

#include <math.h>
#include <stdlib.h>

/* ---- Candidates ---- */

void sampler_release(sampler *self) {
    free(self->candidates);
}

nnc_status sampler_begin(sampler *self, const float *logits, size_t count) {
    if (count > self->capacity) {
        candidate *larger = reallocarray(self->candidates, count, sizeof *larger);
        if (!larger)
            return fail_no_memory();
        *self = (sampler){larger, .capacity = count};
    }
    self->count = count;
    for (size_t i = 0; i < count; i++) {
        if (isnan(logits[i]))
            return fail(NNC_ERROR_MODEL, "the model's score for token %zu is NaN", i);
        self->candidates[i] = (candidate){logits[i], (int32_t)i};
    }
    return NNC_OK;
}

void sampler_exclude(sampler *self, const token_list *tokens) {
    for (size_t i = 0; i < tokens->count; i++)
        if ((size_t)tokens->items[i] < self->count)
            self->candidates[tokens->items[i]].logit = -INFINITY;
}

void sampler_restrict(sampler *self, const float *logits, const token_list *tokens) {
    for (size_t i = 0; i < self->count; i++)
        self->candidates[i].logit = -INFINITY;
    for (size_t i = 0; i < tokens->count; i++)
        if ((size_t)tokens->items[i] < self->count)
            self->candidates[tokens->items[i]].logit = logits[tokens->items[i]];
}

/* ---- Ranking ---- */

/* A heapsort that goes only as far as it is asked to: making the heap takes linear time, and each
 * rank after that logarithmic. The ranked candidates follow the heap, with the best last. */
typedef struct ranking {
    candidate *items;
    size_t count;
    size_t heap_size;
} ranking;

static bool is_better(candidate a, candidate b) {
    return a.logit > b.logit || (a.logit == b.logit && a.token < b.token);
}

static void sift_down(const ranking *self, size_t place, candidate moving) {
    candidate *heap = self->items;
    for (size_t child = 2 * place + 1; child < self->heap_size; child = 2 * place + 1) {
        child += child + 1 < self->heap_size && is_better(heap[child + 1], heap[child]);
        if (!is_better(heap[child], moving))
            break;
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = moving;
}

static ranking ranking_begin(candidate *items, size_t count) {
    const ranking self = {items, count, count};
    for (size_t i = count / 2; i-- > 0;)
        sift_down(&self, i, items[i]);
    return self;
}

/* The best has rank 0. */
static candidate *ranked(ranking *self, size_t rank) {
    while (self->count - self->heap_size <= rank) {
        const candidate best = self->items[0];
        self->heap_size--;
        sift_down(self, 0, self->items[self->heap_size]);
        self->items[self->heap_size] = best;
    }
    return &self->items[self->count - 1 - rank];
}

/* ---- Drawing ---- */

/* The softmax of a run of candidates. */
typedef struct distribution {
    const candidate *items;
    size_t count;
    float best;
    float temperature;
} distribution;

static double weight_of(const distribution *self, const candidate *item) {
    return expf((item->logit - self->best) / self->temperature);
}

static double total_weight(const distribution *self) {
    double total = 0;
    for (size_t i = 0; i < self->count; i++)
        total += weight_of(self, &self->items[i]);
    return total;
}

static void keep_best(distribution *self, ranking *order, size_t count) {
    self->items = ranked(order, count - 1);
    self->count = count;
}

static void keep_nucleus(distribution *self, ranking *order, double share) {
    const double wanted = share * total_weight(self);
    size_t count = 1;
    for (double sum = weight_of(self, ranked(order, 0)); sum < wanted && count < self->count;)
        sum += weight_of(self, ranked(order, count++));
    keep_best(self, order, count);
}

/* From [0, 1): the output of SplitMix64 at this position. */
static double uniform(uint64_t seed, uint64_t position) {
    uint64_t bits = seed + (position + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

static int32_t draw(const distribution *self, double fraction) {
    const double target = fraction * total_weight(self);
    size_t i = 0;
    for (double sum = weight_of(self, self->items); sum <= target && i + 1 < self->count;)
        sum += weight_of(self, &self->items[++i]);
    return self->items[i].token;
}

nnc_status sampler_choose(sampler *self, const nnc_generator_request *request, uint64_t position,
                          int32_t *token) {
    candidate best = {-INFINITY, NO_TOKEN};
    for (size_t i = 0; i < self->count; i++)
        if (self->candidates[i].logit > best.logit)
            best = self->candidates[i];
    if (best.token == NO_TOKEN)
        return fail(NNC_ERROR_MODEL, "the model allows no token");
    *token = best.token;
    if (request->temperature == 0 || isinf(best.logit))
        return NNC_OK;

    distribution kept = {self->candidates, self->count, best.logit, request->temperature};
    const bool has_top_k = request->top_k > 0 && request->top_k < self->count;
    const bool has_top_p = request->top_p > 0 && request->top_p < 1;
    if (has_top_k || has_top_p) {
        ranking order = ranking_begin(self->candidates, self->count);
        if (has_top_k)
            keep_best(&kept, &order, (size_t)request->top_k);
        if (has_top_p)
            keep_nucleus(&kept, &order, request->top_p);
    }
    *token = draw(&kept, uniform(request->seed, position));
    return NNC_OK;
}
