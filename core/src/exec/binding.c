/* Checks the caller's bindings, and copies their rows. */
#include "exec/binding.h"

#include "base/error.h"

#include <nncore/util.h>

nnc_status binding_check(const nnc_tensor *tensor, nnc_binding *binding) {
    const size_t bytes = nnc_tensor_bytes(tensor);
    if (!binding->data == !binding->native)
        return error_set(NNC_ERROR_ARGUMENT, "give either host memory or a handle");
    if (!binding->row_stride || binding->row_stride == binding->row_size)
        binding->row_size = binding->row_stride = 0;
    if (binding->native)
        return binding->row_stride ? error_set(NNC_ERROR_ARGUMENT, "a handle must be dense")
                                   : NNC_OK;
    size_t needed = bytes;
    if (binding->row_stride) {
        const size_t row = binding->row_size;
        if (!row || bytes % row || binding->row_stride < row ||
            (bytes && (__builtin_mul_overflow(bytes / row - 1, binding->row_stride, &needed) ||
                       __builtin_add_overflow(needed, row, &needed))))
            return error_set(NNC_ERROR_ARGUMENT,
                             "rows of %zu bytes, %zu apart, do not make %zu bytes", row,
                             binding->row_stride, bytes);
    } else if ((uintptr_t)binding->data & (nnc_type_size(tensor->type) - 1)) {
        return error_set(NNC_ERROR_ARGUMENT, "the memory is not aligned for %s",
                         nnc_type_name(tensor->type));
    }
    if (binding->size < needed)
        return error_set(NNC_ERROR_ARGUMENT, "the memory has %zu bytes, and needs %zu",
                         binding->size, needed);
    return NNC_OK;
}

/* A dense binding is one row. */
typedef struct rows {
    uintptr_t start;
    size_t size;
    size_t stride;
    size_t count;
} rows;

static rows rows_of(const nnc_binding *binding) {
    const uintptr_t start = (uintptr_t)binding->data;
    return binding->row_size ? (rows){start, binding->row_size, binding->row_stride,
                                      binding->size / binding->row_size}
                             : (rows){start, binding->size, binding->size, 1};
}

/* Only the first row that ends after `start` can be the first to meet the range. */
static bool rows_meet(const rows *r, uintptr_t start, size_t size) {
    const size_t row =
        start < r->start + r->size ? 0 : (start - r->start - r->size) / r->stride + 1;
    return row < r->count && r->start + row * r->stride < start + size;
}

bool bindings_overlap(const nnc_binding *a, const nnc_binding *b) {
    if (!a->size || !b->size || a->native || b->native)
        return a->size && b->size && a->native == b->native;
    const rows first = rows_of(a);
    const rows second = rows_of(b);
    for (size_t row = 0; row < first.count; row++)
        if (rows_meet(&second, first.start + row * first.stride, first.size))
            return true;
    return false;
}

static void copy_rows(char *to, size_t to_stride, const char *from, size_t from_stride, size_t row,
                      size_t size) {
    const size_t length = row ? row : size;
    for (size_t i = 0; i * length < size; i++)
        memmove(to + i * to_stride, from + i * from_stride, length);
}

void binding_read(const nnc_binding *binding, void *dense, size_t size) {
    copy_rows(dense, binding->row_size, binding->data, binding->row_stride, binding->row_size,
              size);
}

void binding_write(const nnc_binding *binding, const void *dense, size_t size) {
    copy_rows(binding->data, binding->row_stride, dense, binding->row_size, binding->row_size,
              size);
}
