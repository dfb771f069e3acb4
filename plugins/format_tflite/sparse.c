/* Sparse constants. A tensor's axes, and those of its blocks, are walked in a stated order; each
 * such level is dense, or lists the positions present, as in compressed sparse rows. */
#include "reader.h"

enum { MAX_LEVELS = 2 * NNC_MAX_RANK };

typedef struct level {
    int64_t size;
    int64_t stride; /* in the dense tensor */
    bool sparse;
    flat_vector segments, indices;
} level;

typedef struct expansion {
    reader *reader;
    uint32_t level_count;
    level levels[MAX_LEVELS];
    size_t element_size;
    const uint8_t *stored;
    size_t stored_left;
    uint8_t *dense;
} expansion;

static flat_vector index_vector(flat_table table, int type_field, int field) {
    static const uint8_t item_sizes[] = {4, 4, 2, 1};
    return flat_list(flat_child(table, field), 0, item_sizes[flat_byte(table, type_field) & 3]);
}

static bool read_levels(expansion *e, flat_table sparsity, const nnc_shape *shape) {
    const flat_vector order = flat_list(sparsity, SPARSITY_ORDER, 4);
    const flat_vector blocks = flat_list(sparsity, SPARSITY_BLOCK_MAP, 4);
    const flat_vector tables = flat_list(sparsity, SPARSITY_LEVELS, 4);
    level axes[MAX_LEVELS] = {0};
    e->level_count = order.count;
    if (order.count > MAX_LEVELS || order.count != shape->rank + blocks.count)
        return false;
    for (int64_t axis = 0; axis < shape->rank; axis++)
        axes[axis] = (level){shape->dims[axis], nnc_shape_span(shape, axis + 1, shape->rank)};

    /* Each block axis takes the fine part of one of the tensor's. */
    for (uint32_t i = (uint32_t)shape->rank; i < order.count; i++) {
        const int64_t block = flat_int_at(order, i);
        const int64_t size = flat_int(flat_table_at(tables, i), LEVEL_DENSE_SIZE, 0);
        if (block < shape->rank || block >= order.count || size <= 0)
            return false;
        const int64_t axis = flat_int_at(blocks, (uint64_t)(block - shape->rank));
        if (axis < 0 || axis >= shape->rank || axes[axis].size % size)
            return false;
        axes[block] = (level){size, axes[axis].stride};
        axes[axis] = (level){axes[axis].size / size, axes[axis].stride * size};
    }
    for (uint32_t i = 0; i < order.count; i++) {
        const flat_table table = flat_table_at(tables, i);
        const int64_t axis = flat_int_at(order, i);
        if (axis < 0 || axis >= order.count || axes[axis].size == 0)
            return false;
        e->levels[i] =
            (level){axes[axis].size, axes[axis].stride, flat_byte(table, LEVEL_IS_SPARSE),
                    index_vector(table, LEVEL_SEGMENTS_TYPE, LEVEL_SEGMENTS),
                    index_vector(table, LEVEL_INDICES_TYPE, LEVEL_INDICES)};
        axes[axis].size = 0; /* so that no axis is walked twice */
    }
    return true;
}

/* `entry` numbers the positions present at the level above. */
static bool expand(expansion *e, uint32_t depth, uint64_t entry, int64_t offset) {
    if (depth == e->level_count) {
        if (e->stored_left < e->element_size)
            return false;
        memcpy(e->dense + (size_t)offset * e->element_size, e->stored, e->element_size);
        e->stored += e->element_size;
        e->stored_left -= e->element_size;
        return true;
    }
    const level *l = &e->levels[depth];
    const int64_t first = l->sparse ? flat_int_at(l->segments, entry) : 0;
    const int64_t end = l->sparse ? flat_int_at(l->segments, entry + 1) : l->size;
    if (end - first > l->size || e->reader->file.damaged)
        return false;
    for (int64_t i = first; i < end; i++) {
        const int64_t position = l->sparse ? flat_int_at(l->indices, (uint64_t)i) : i;
        const uint64_t next = (l->sparse ? 0 : entry * (uint64_t)l->size) + (uint64_t)i;
        if (position < 0 || position >= l->size ||
            !expand(e, depth + 1, next, offset + position * l->stride))
            return false;
    }
    return true;
}

void densify(reader *r, flat_table sparsity, nnc_tensor_spec *spec) {
    const size_t count = (size_t)nnc_shape_count(&spec->shape);
    expansion e = {.reader = r,
                   .element_size = nnc_type_size(spec->type),
                   .stored = spec->data,
                   .stored_left = spec->data_size};
    if (count == 0 || !reader_spend(r, count))
        return;
    e.dense = reader_allocate(r, count, e.element_size);
    if (e.dense && !(read_levels(&e, sparsity, &spec->shape) && expand(&e, 0, 0, 0)))
        reader_fail(r, NNC_ERROR_MODEL, "the sparse encoding of tensor '%s' is damaged",
                    spec->name);
    spec->flags = 0;
    spec->data = e.dense;
    spec->data_size = count * e.element_size;
}
