/* TensorScatter: writing new entries into a cache. Where the result has the cache's own bytes, as
 * a context's state does, nothing else is touched. */
#include "cpu/compile/compiler.h"

#include <inttypes.h>

enum { OUT, CACHE, UPDATE, STARTS };
enum { BATCH, OUTER, ENTRY, INNER }; /* the axes of the first three */

static int64_t start_of(const frame *f, int64_t batch) {
    return ((const int64_t *)f->data[STARTS])[batch];
}

static nnc_status check_starts(const step *s, const frame *f) {
    const int64_t capacity = s->operands[OUT].shape.dims[ENTRY];
    const int64_t count = s->operands[UPDATE].shape.dims[ENTRY];
    for (int64_t batch = 0; batch < s->operands[OUT].shape.dims[BATCH]; batch++)
        if (start_of(f, batch) < 0 || start_of(f, batch) > capacity - count)
            return f->host->fail(NNC_ERROR_ARGUMENT,
                                 "%" PRId64 " entries from index %" PRId64
                                 " on are out of range for an axis of size %" PRId64,
                                 count, start_of(f, batch), capacity);
    return NNC_OK;
}

static void run(const step *s, const frame *f, int64_t part) {
    const int64_t *dims = s->operands[OUT].shape.dims;
    const view *update = &s->operands[UPDATE];
    const int64_t element = (int64_t)nnc_type_size(update->type);
    const int64_t entry = dims[INNER] * element;
    const row_range lines = share_of(dims[BATCH] * dims[OUTER], 1, part, s->parts);
    for (int64_t line = lines.begin; line < lines.end; line++) {
        const int64_t batch = line / dims[OUTER];
        const int64_t offset = line * dims[ENTRY] * entry;
        const char *from =
            f->data[UPDATE] + element * (batch * update->strides[BATCH] +
                                         line % dims[OUTER] * update->strides[OUTER]);
        char *to = f->data[OUT] + offset + start_of(f, batch) * entry;
        if (f->data[OUT] != f->data[CACHE])
            memcpy(f->data[OUT] + offset, f->data[CACHE] + offset, (size_t)(dims[ENTRY] * entry));
        for (int64_t i = 0; i < update->shape.dims[ENTRY]; i++)
            memcpy(to + i * entry, from + i * update->strides[ENTRY] * element, (size_t)entry);
    }
}

static nnc_shape four_axes(const nnc_shape *shape, int64_t axis) {
    return NNC_SHAPE(shape->dims[0], nnc_shape_span(shape, 1, axis), shape->dims[axis],
                     nnc_shape_span(shape, axis + 1, shape->rank));
}

static view with_four_axes(view v, int64_t axis) {
    const nnc_shape shape = four_axes(&v.shape, axis);
    view_reshape(&v, &shape, &v);
    return v;
}

static view entries_of(compiler *c, const nnc_tensor *tensor, int64_t axis) {
    const nnc_shape shape = four_axes(&tensor->shape, axis);
    const layout rows = layout_rows(shape.rank);
    view v = input_view(c, tensor);
    return view_reshape(&v, &shape, &v) && view_conforms(&v, &rows)
               ? v
               : with_four_axes(input_in(c, tensor, layout_dense(tensor->shape.rank)), axis);
}

static void lower_cache_append(compiler *c, const nnc_node *node) {
    static const step_kind kind = {run, .begin = check_starts};
    const int64_t axis = nnc_attr_int(node, "axis", 0);
    const layout dense = layout_dense(node->outputs[0]->shape.rank);
    const view cache = with_four_axes(input_in(c, node->inputs[0], dense), axis);
    const view update = entries_of(c, node->inputs[1], axis);
    const view starts = input_in(c, node->inputs[2], layout_dense(1));
    const view out = with_four_axes(output_in(c, node->outputs[0], dense), axis);
    const double cycles = 0.2 * (double)nnc_shape_count(&update.shape);
    /* A step may overwrite a cache that it reads under no other name. */
    add_step(c, &(step){&kind, "cache_append", OPERANDS(out, cache, update, starts),
                        .in_place = update.storage == cache.storage ? 0 : CACHE,
                        .parts = parts_for(c, cycles, nnc_shape_span(&out.shape, 0, ENTRY)),
                        .cycles = cycles});
}

const cpu_rule cache_append_rule = {NULL, lower_cache_append};
