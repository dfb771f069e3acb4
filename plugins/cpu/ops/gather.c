/* Gather, of any type. Evenly spaced constant indices only make a view. */
#include "common/cancel.h"
#include "cpu/compile/compiler.h"
#include "cpu/lowbit/weights.h"
#include "cpu/ops/indices.h"

enum { OUT, TABLE, INDICES };
enum { OUTER, CHOSEN, INNER }; /* the axes of the output and the table */
enum { MOST_INDICES_READ = 4096 };

static const char *gather_refusal(const nnc_node *node) {
    return same_encoding(node->inputs[0], node->outputs[0]) ? NULL : "it changes the quantization";
}

static nnc_status begin(const step *s, const frame *f) {
    return check_indices(f->host, f->data[INDICES], s->operands[INDICES].type,
                         s->operands[OUT].shape.dims[CHOSEN],
                         s->operands[TABLE].shape.dims[CHOSEN]);
}

static inline void gather_runs(const step *s, const frame *f, row_range runs, int64_t bytes) {
    const view *out = &s->operands[OUT];
    const view *table = &s->operands[TABLE];
    const int64_t element = (int64_t)nnc_type_size(out->type);
    const int64_t count = out->shape.dims[CHOSEN];
    for (int64_t outer = runs.begin / count; outer * count < runs.end; outer++) {
        char *to = f->data[OUT] + outer * count * bytes;
        const char *from = f->data[TABLE] + outer * table->strides[OUTER] * element;
        const int64_t end = lesser(runs.end - outer * count, count);
        for (int64_t i = greater(runs.begin - outer * count, 0); i < end; i++) {
            const int64_t index =
                index_at(f->data[INDICES], s->operands[INDICES].type, i, table->shape.dims[CHOSEN]);
            memcpy(to + i * bytes, from + index * table->strides[CHOSEN] * element, (size_t)bytes);
        }
    }
}

static void run(const step *s, const frame *f, int64_t part) {
    const view *out = &s->operands[OUT];
    const int64_t bytes = out->shape.dims[INNER] * (int64_t)nnc_type_size(out->type);
    const row_range runs = share_of(nnc_shape_span(&out->shape, 0, INNER), 1, part, s->parts);
    if (bytes == 4)
        gather_runs(s, f, runs, 4);
    else
        gather_runs(s, f, runs, bytes);
}

static bool try_slice(compiler *c, const nnc_node *node, int64_t axis) {
    const nnc_tensor *indices = node->inputs[1];
    const int64_t count = nnc_shape_count(&indices->shape);
    const int64_t size = node->inputs[0]->shape.dims[axis];
    const void *data = NULL;
    if (!nnc_tensor_is_constant(indices) || count > MOST_INDICES_READ ||
        !compiler_ok(c, c->host->read_constant(indices, &data)))
        return false;
    const int64_t first = index_at(data, indices->type, 0, size);
    int64_t spacing = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t index = index_at(data, indices->type, i, size);
        if (index < 0 || index >= size || (i > 1 && index != first + i * spacing))
            return false;
        spacing = i == 1 ? index - first : spacing;
    }
    view v = input_view(c, node->inputs[0]);
    v = view_slice(&v, axis, first, count, spacing);
    if (!view_reshape(&v, &node->outputs[0]->shape, &v))
        return false;
    set_output(c, node->outputs[0], v);
    return true;
}

/* A constant may be read where it is stored, aligned or not. */
static view table_of(compiler *c, const nnc_tensor *tensor, const nnc_shape *shape) {
    const layout runs = layout_rows(shape->rank);
    view v = {.type = tensor->type, .shape = *shape};
    storage *place = nnc_tensor_is_constant(tensor) ? compiler_allocate(c, 1, sizeof *place) : NULL;
    if (place) {
        *place =
            (storage){tensor->name, .external = true, .bytes = (int64_t)nnc_tensor_bytes(tensor)};
        compiler_ok(c, c->host->program->table_buffer(c->program, tensor, &place->buffer));
        v.storage = place;
        dense_strides(shape, v.strides);
        return v;
    }
    view given = input_view(c, tensor);
    if (!view_reshape(&given, shape, &v) || !view_conforms(&v, &runs)) {
        given = input_in(c, tensor, layout_dense(tensor->shape.rank));
        view_reshape(&given, shape, &v);
    }
    return v;
}

/* ---- Rows of a table whose codes stay packed ---- */

static nnc_status check_rows(const step *s, const frame *f) {
    return check_indices(f->host, f->data[INDICES], s->operands[INDICES].type,
                         nnc_shape_count(&s->operands[INDICES].shape),
                         ((const lowbit_format *)s->params)->columns);
}

static void unpack_rows(const step *s, const frame *f, int64_t part) {
    const lowbit_format *table = s->params;
    const view *indices = &s->operands[INDICES];
    const row_range rows = share_of(nnc_shape_count(&indices->shape), 1, part, s->parts);
    for (int64_t i = rows.begin; i < rows.end && !is_cancelled(f->host); i++)
        read_lowbit_column(&table->layout, (const uint8_t *)f->data[TABLE],
                           index_at(f->data[INDICES], indices->type, i, table->columns),
                           (float *)f->data[OUT] + i * table->layout.depth);
}

static bool try_lowbit(compiler *c, const nnc_node *node, int64_t axis) {
    static const step_kind kind = {unpack_rows, .begin = check_rows};
    lowbit_weights table;
    if (axis != 0 || !find_lowbit_weights(c, node->inputs[0], 1, &table))
        return false;
    const view indices = dense_input(c, node->inputs[1]);
    const double cycles = 4 * (double)nnc_shape_count(&node->outputs[0]->shape);
    add_step(
        c,
        &(step){&kind, "lowbit_gather", PARAMS(table.format),
                OPERANDS(dense_output(c, node->outputs[0]), add_lowbit_panels(c, &table), indices),
                .parts = parts_for(c, cycles, nnc_shape_count(&indices.shape)), .cycles = cycles});
    return true;
}

static void lower_gather(compiler *c, const nnc_node *node) {
    static const step_kind kind = {run, .begin = begin};
    const int64_t axis = nnc_attr_int(node, "axis", 0);
    if (try_lowbit(c, node, axis) || try_slice(c, node, axis))
        return;
    const nnc_shape *given = &node->inputs[0]->shape;
    nnc_shape shape = NNC_SHAPE(nnc_shape_span(given, 0, axis), given->dims[axis],
                                nnc_shape_span(given, axis + 1, given->rank));
    const view table = table_of(c, node->inputs[0], &shape);
    const view indices = input_in(c, node->inputs[1], layout_dense(node->inputs[1]->shape.rank));
    view out = output_in(c, node->outputs[0], layout_dense(node->outputs[0]->shape.rank));
    shape.dims[CHOSEN] = nnc_shape_count(&indices.shape);
    view_reshape(&out, &shape, &out);
    const int64_t runs = nnc_shape_span(&shape, 0, INNER);
    const double cycles = (double)runs * (3 + 0.2 * (double)shape.dims[INNER]);
    add_step(c, &(step){&kind, "gather", OPERANDS(out, table, indices),
                        .parts = parts_for(c, cycles, runs), .cycles = cycles});
}

const cpu_rule gather_rule = {gather_refusal, lower_gather};
