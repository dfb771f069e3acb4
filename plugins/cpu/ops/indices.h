/* Tensors of indices, which are int32 or int64. A negative index counts from the end. */
#ifndef CPU_OPS_INDICES_H
#define CPU_OPS_INDICES_H

#include <nncore/backend.h>
#include <nncore/util.h>

#include <inttypes.h>

/* One that is out of range is returned as it is. */
static inline int64_t index_at(const char *indices, nnc_type type, int64_t i, int64_t size) {
    int64_t index = 0;
    int32_t narrow = 0;
    if (type == NNC_INT32) {
        memcpy(&narrow, indices + i * (int64_t)sizeof narrow, sizeof narrow);
        index = narrow;
    } else {
        memcpy(&index, indices + i * (int64_t)sizeof index, sizeof index);
    }
    return index < 0 && index >= -size ? index + size : index;
}

static inline bool is_in_range(int64_t index, int64_t size) {
    return (uint64_t)index < (uint64_t)size;
}

static inline nnc_status refuse_index(const nnc_host *host, int64_t index, int64_t size) {
    return host->fail(NNC_ERROR_ARGUMENT,
                      "index %" PRId64 " is out of range for an axis of size %" PRId64, index,
                      size);
}

static inline nnc_status check_indices(const nnc_host *host, const char *indices, nnc_type type,
                                       int64_t count, int64_t size) {
    for (int64_t i = 0; i < count; i++)
        if (!is_in_range(index_at(indices, type, i, size), size))
            return refuse_index(host, index_at(indices, type, i, size), size);
    return NNC_OK;
}

#endif
