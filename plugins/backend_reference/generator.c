/* Operators that make values of their own. */
#include "kernel.h"

#include <math.h>
#include <time.h>

static nnc_status range(const kernel_call *call) {
    const view y = output(call, 0);
    const domain in = domain_of(y.type);
    const number start = get(input(call, 0), 0), step = get(input(call, 2), 0);
    for (int64_t i = 0; i < dim(y, 0) && goes_on_at(call, i); i++) {
        const number value = in == REAL
                                 ? (number){start.real + (double)i * step.real}
                                 : (number){.natural = start.natural + (uint64_t)i * step.natural};
        store(y, (line){i, 1, 1}, in, &value);
    }
    return NNC_OK;
}

/* SplitMix64. */
static uint64_t next_bits(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* Above zero and below one. */
static double next_fraction(uint64_t *state) {
    return ((double)(next_bits(state) >> 12) + 0.5) * 0x1p-52;
}

/* Each run draws other numbers. With a seed, the n-th run always draws the same. */
static uint64_t first_state(const kernel_call *call) {
    const float *seed = nnc_attr_floats(call->node, "seed");
    const uint64_t state = nnc_hash(NNC_HASH_SEED, &call->serial, sizeof call->serial);
    if (seed)
        return nnc_hash(state, seed, sizeof *seed);
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    const int64_t entropy[] = {now.tv_sec, now.tv_nsec, call->node->index};
    return nnc_hash(state, entropy, sizeof entropy);
}

static nnc_status random_uniform(const kernel_call *call) {
    const view y = output(call, 0);
    const double low = real_attr(call, "low"), high = real_attr(call, "high");
    uint64_t state = first_state(call);
    for (int64_t i = 0, count = count_of(y); i < count && goes_on_at(call, i); i++) {
        set_real(y, i, low + (high - low) * next_fraction(&state));
        if (get_real(y, i) == high) /* by rounding */
            set_real(y, i, low);
    }
    return NNC_OK;
}

/* By the Box-Muller transform. */
static nnc_status random_normal(const kernel_call *call) {
    const view y = output(call, 0);
    const double mean = real_attr(call, "mean"), scale = real_attr(call, "scale");
    uint64_t state = first_state(call);
    for (int64_t i = 0, count = count_of(y); i < count && goes_on_at(call, i); i += 2) {
        const double radius = scale * sqrt(-2 * log(next_fraction(&state)));
        const float angle = (float)(2 * M_PI * next_fraction(&state));
        const number pair[] = {{mean + radius * cosf(angle)}, {mean + radius * sinf(angle)}};
        store(y, (line){i, 1, lesser(2, count - i)}, REAL, pair);
    }
    return NNC_OK;
}

const kernel generator_kernels[] = {
    {"RandomNormal", random_normal}, {"RandomUniform", random_uniform}, {"Range", range}, {NULL}};
