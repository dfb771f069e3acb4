/* Chooses how to compute a convolution: by its hint, by the cost model, or by timing. */
#include "cpu/ops/conv.h"

#include "cpu/int8/bytes.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* A method is GEMM, which is the direct one since it reads the image in place, or else one more
 * than a variant of Winograd. */
enum { METHOD_GEMM = 0 };

/* Methods that the model puts further behind its favourite are not worth timing. */
#define CONTENDER_RATIO 2.0

static size_t method_count(const compiler *c) {
    return 1 + 2 * c->kernels->winograd_count;
}

static double modelled_cycles(const compiler *c, const conv_layer *layer, size_t method) {
    return method == METHOD_GEMM ? gemm_convolution_cycles(c, layer)
                                 : winograd_convolution_cycles(c, layer, method - 1);
}

static void add_method(compiler *c, const conv_layer *layer, size_t method) {
    if (method == METHOD_GEMM)
        add_gemm_convolution(c, layer);
    else
        add_winograd_convolution(c, layer, method - 1);
}

/* The cheapest from `first` on, or GEMM if none of those applies. */
static size_t modelled_method(const compiler *c, const conv_layer *layer, size_t first) {
    size_t best = METHOD_GEMM;
    double least = INFINITY;
    for (size_t method = first; method < method_count(c); method++) {
        const double cycles = modelled_cycles(c, layer, method);
        if (cycles < least) {
            best = method;
            least = cycles;
        }
    }
    return best;
}

static double measured_seconds(compiler *c, const conv_layer *given, size_t method) {
    compiler trial = autotune_begin(c);
    conv_layer layer = *given;
    layer.out = autotune_view(&trial, layer.out);
    layer.in = autotune_view(&trial, layer.in);
    layer.addend = autotune_view(&trial, layer.addend);
    add_method(&trial, &layer, method);
    return autotune_end(c, &trial);
}

static size_t fastest_method(compiler *c, const conv_layer *layer, size_t favourite) {
    const double limit = CONTENDER_RATIO * modelled_cycles(c, layer, favourite);
    size_t best = favourite;
    double least = -1;
    for (size_t method = 0; method < method_count(c); method++) {
        if (method == favourite || modelled_cycles(c, layer, method) > limit)
            continue;
        least = least < 0 ? measured_seconds(c, layer, favourite) : least;
        const double seconds = measured_seconds(c, layer, method);
        if (seconds < least) {
            best = method;
            least = seconds;
        }
    }
    return best;
}

/* The choice is stored, so that later starts neither spend the time nor round differently. */
static size_t measured_method(compiler *c, const conv_layer *layer, size_t favourite) {
    const int64_t more[] = {layer->out.shape.dims[AXIS_N], c->thrift >= NNC_THRIFT_MUCH};
    uint64_t hash = nnc_hash(NNC_HASH_SEED, &layer->filter, sizeof layer->filter);
    hash = nnc_hash(nnc_hash(hash, &layer->y, sizeof layer->y), &layer->x, sizeof layer->x);
    char key[sizeof c->cpu->description + 40];
    snprintf(key, sizeof key, "convolution %s %" PRIx64, c->cpu->description,
             nnc_hash(hash, more, sizeof more));

    size_t size = 0;
    uint8_t *stored = c->host->cache_load(c->host, key, &size);
    uint8_t method = stored && size == 1 ? *stored : UINT8_MAX;
    c->host->release(c->host, stored);
    if (method < method_count(c) && isfinite(modelled_cycles(c, layer, method)))
        return method;
    method = (uint8_t)fastest_method(c, layer, favourite);
    if (c->status == NNC_OK && c->host->cache_store(c->host, key, &method, 1) != NNC_OK)
        c->host->log(c->host, NNC_LOG_WARNING, "node '%s': its measured method could not be stored",
                     c->node->name);
    return method;
}

static size_t choose_method(compiler *c, const conv_layer *layer) {
    /* Winograd's packing is too slow to repeat in every run, and halves are too coarse for it. */
    if (!are_constant(layer->weights, layer->bias) || real_type(c) == NNC_FLOAT16)
        return METHOD_GEMM;
    const char *hint = c->host->node_hint(c->node, "convolution");
    if (hint && strcmp(hint, "winograd") == 0)
        return modelled_method(c, layer, METHOD_GEMM + 1);
    /* Winograd needs a workspace that GEMM does not. */
    if (hint || c->thrift >= NNC_THRIFT_UTMOST)
        return METHOD_GEMM;
    const size_t favourite = modelled_method(c, layer, METHOD_GEMM);
    const bool has_rivals = modelled_method(c, layer, METHOD_GEMM + 1) != METHOD_GEMM;
    return c->cpu->measures && has_rivals ? measured_method(c, layer, favourite) : favourite;
}

/* Groups with fewer outputs than a vector has lanes are computed several at a time. */
static void merge_groups(const cpu_kernels *kernels, filter_shape *f) {
    int64_t merged = greater(kernels->lanes / f->outputs, 1);
    while (f->groups % merged != 0)
        merged--;
    f->merged = merged;
    f->groups /= merged;
    f->inputs *= merged;
    f->outputs *= merged;
    f->group_stride *= merged;
}

void add_convolution(compiler *c, const conv_layer *given) {
    const filter_shape *f = &given->filter;
    if (holds_bytes(given->weights)) {
        add_byte_convolution(c, given);
        return;
    }
    if (f->groups > 1 && f->inputs == 1 && f->outputs == 1 && f->height <= WINDOW_MOST_ROWS &&
        !given->addend.storage) {
        add_depthwise_convolution(c, given);
        return;
    }
    conv_layer layer = *given;
    merge_groups(c->kernels, &layer.filter);
    add_method(c, &layer, choose_method(c, &layer));
}
