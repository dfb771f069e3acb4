/* Float constants that can be kept in 16 bits. */
#ifndef COMMON_NARROW_H
#define COMMON_NARROW_H

#include <nncore/plugin.h>
#include <nncore/util.h>

/* Smaller matrices stay in cache as floats, where widening would only cost time. */
enum { LEAST_NARROW_WEIGHTS = 1 << 16 };

/* As nnc_host.narrowest_type, of a host of any version. */
static inline nnc_status narrowest_type(const nnc_host *host, const nnc_tensor *x, nnc_type *type) {
    *type = NNC_FLOAT32;
    return NNC_HAS_FIELD(host, nnc_host, narrowest_type) ? host->narrowest_type(x, type) : NNC_OK;
}

/* The type in which to keep a product's weights. */
static inline nnc_status matrix_type(const nnc_host *host, const nnc_tensor *x, nnc_type *type) {
    *type = NNC_FLOAT32;
    return x->shape.rank == 2 && nnc_shape_count(&x->shape) >= LEAST_NARROW_WEIGHTS
               ? narrowest_type(host, x, type)
               : NNC_OK;
}

static inline uint16_t narrowed(float value, nnc_type type) {
    return type == NNC_FLOAT16 ? nnc_float_to_half(value) : nnc_float_to_bfloat(value);
}

#endif
