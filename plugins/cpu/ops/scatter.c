/* GatherElements, GatherND and their scatters. Each moves items between the tensor that is indexed
 * and one that lists them in order. They run on the calling thread, since an index may be out of
 * range and a scatter's last update must win. */
#include "cpu/compile/compiler.h"
#include "cpu/kernels/unroll.h"
#include "cpu/ops/indices.h"

#include "common/cancel.h"

#include <math.h>

/* A scatter's source is its updates. Its output already holds a copy of its data. */
enum { OUT, SOURCE, INDICES };
enum { BATCH = 256 }; /* items whose places are found together */

typedef struct exchange {
    bool scatters;
    binary_op reduction; /* BINARY_FIRST: none */
    int64_t axis;        /* the indexed one, or the first of them */
    int64_t width;       /* of an item, in elements */
} exchange;

static const view *indexed_view(const step *s) {
    return &s->operands[((const exchange *)s->params)->scatters ? OUT : SOURCE];
}

INLINE void copy_items(const frame *f, bool scatters, const int64_t *places, int64_t first,
                       int64_t count, const int64_t bytes) {
    char *out = f->data[OUT];
    const char *source = f->data[SOURCE];
    for (int64_t i = 0; scatters && i < count; i++)
        memcpy(out + places[i] * bytes, source + (first + i) * bytes, (size_t)bytes);
    PARTLY_UNROLLED_FOR (int64_t i = 0; !scatters && i < count; i++)
        memcpy(out + (first + i) * bytes, source + places[i] * bytes, (size_t)bytes);
}

static inline float reduced(binary_op op, float a, float b) {
    if (op == BINARY_ADD || op == BINARY_MUL)
        return op == BINARY_ADD ? a + b : a * b;
    return isnan(a) || (op == BINARY_MAX ? a > b : a < b) ? a : b;
}

/* Moves the listed items from `first` on. Places count items. */
static void move_items(const step *s, const frame *f, const int64_t *places, int64_t first,
                       int64_t count) {
    const exchange e = *(const exchange *)s->params;
    const int64_t bytes = e.width * (int64_t)nnc_type_size(s->operands[OUT].type);
    if (e.reduction == BINARY_FIRST) {
        if (bytes == 4)
            copy_items(f, e.scatters, places, first, count, 4);
        else if (bytes == 8)
            copy_items(f, e.scatters, places, first, count, 8);
        else
            copy_items(f, e.scatters, places, first, count, bytes);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        float *out = (float *)f->data[OUT] + places[i] * e.width;
        const float *update = (const float *)f->data[SOURCE] + (first + i) * e.width;
        if (e.width == 1)
            *out = reduced(e.reduction, *out, *update);
        else
            s->kernels->binary[e.reduction](
                &(map_job){1, e.width, out, 0, {{out, 0, 1}, {update, 0, 1}}, &NO_ACTIVATION});
    }
}

/* places[i] += stride * indices[first + i * spacing]. */
INLINE nnc_status add_typed_indices(const frame *f, int64_t first, int64_t spacing, int64_t size,
                                    int64_t stride, int64_t *places, int64_t count,
                                    const nnc_type type) {
    const char *indices = f->data[INDICES];
    PARTLY_UNROLLED_FOR (int64_t i = 0; i < count; i++) {
        const int64_t index = index_at(indices, type, first + i * spacing, size);
        if (!is_in_range(index, size))
            return refuse_index(f->host, index, size);
        places[i] += index * stride;
    }
    return NNC_OK;
}

static nnc_status add_indices(const step *s, const frame *f, int64_t axis, int64_t first,
                              int64_t spacing, int64_t *places, int64_t count) {
    const nnc_shape *shape = &indexed_view(s)->shape;
    const int64_t size = shape->dims[axis];
    const int64_t stride =
        nnc_shape_span(shape, axis + 1, shape->rank) / ((const exchange *)s->params)->width;
    return s->operands[INDICES].type == NNC_INT32
               ? add_typed_indices(f, first, spacing, size, stride, places, count, NNC_INT32)
               : add_typed_indices(f, first, spacing, size, stride, places, count, NNC_INT64);
}

/* Some listed elements whose other coordinates put them at `origin`, `origin + step` and so on. */
typedef struct element_run {
    int64_t first, count, origin, step;
    int64_t size, stride; /* of the indexed axis */
} element_run;

INLINE nnc_status exchange_run(const frame *f, element_run r, binary_op reduction,
                               const bool scatters, const nnc_type type, const int64_t bytes) {
    char *out = f->data[OUT];
    const char *source = f->data[SOURCE], *indices = f->data[INDICES];
    for (int64_t i = r.first; i < r.first + r.count; i++, r.origin += r.step) {
        int64_t index = index_at(indices, type, i, 0);
        if (__builtin_expect(!is_in_range(index, r.size), false)) {
            index = index_at(indices, type, i, r.size);
            if (!is_in_range(index, r.size))
                return refuse_index(f->host, index, r.size);
        }
        const int64_t place = r.origin + index * r.stride;
        if (reduction != BINARY_FIRST)
            ((float *)out)[place] =
                reduced(reduction, ((float *)out)[place], ((const float *)source)[i]);
        else
            memcpy(out + (scatters ? place : i) * bytes, source + (scatters ? i : place) * bytes,
                   (size_t)bytes);
    }
    return NNC_OK;
}

/* The common types get loops of their own. */
static nnc_status exchange_any_run(const step *s, const frame *f, element_run r) {
    const exchange *e = s->params;
    const nnc_type type = s->operands[INDICES].type;
    const int64_t bytes = (int64_t)nnc_type_size(s->operands[OUT].type);
    if (type == NNC_INT64 && bytes == 4 && e->reduction == BINARY_FIRST)
        return e->scatters ? exchange_run(f, r, BINARY_FIRST, true, NNC_INT64, 4)
                           : exchange_run(f, r, BINARY_FIRST, false, NNC_INT64, 4);
    if (bytes == 4)
        return exchange_run(f, r, e->reduction, e->scatters, type, 4);
    return bytes == 8 ? exchange_run(f, r, BINARY_FIRST, e->scatters, type, 8)
                      : exchange_run(f, r, BINARY_FIRST, e->scatters, type, bytes);
}

static nnc_status exchange_elements(const step *s, const frame *f) {
    enum { UNBROKEN_ELEMENTS = 1 << 16 };
    const exchange *e = s->params;
    loop_nest nest = {s->operands[INDICES].shape, 1};
    dense_strides(&indexed_view(s)->shape, nest.strides[0]);
    element_run r = {.size = indexed_view(s)->shape.dims[e->axis],
                     .stride = nest.strides[0][e->axis]};
    nest.strides[0][e->axis] = 0;
    loop_nest_simplify(&nest);
    const int64_t last = nest.shape.rank - 1, length = nest.shape.dims[last];
    const int64_t rows = nnc_shape_span(&nest.shape, 0, last);
    r.step = nest.strides[0][last];
    for (int64_t row = 0, origin = 0, unasked = 0; row < rows; row++) {
        if (last == 1)
            origin = row * nest.strides[0][0];
        else
            loop_nest_offsets(&nest, last, row, &origin);
        for (int64_t column = 0; column < length; column += r.count, r.first += r.count) {
            r.count = lesser(length - column, UNBROKEN_ELEMENTS);
            r.origin = origin + column * r.step;
            NNC_TRY(exchange_any_run(s, f, r));
            unasked = unasked < UNBROKEN_ELEMENTS ? unasked + r.count : 0;
            if (!unasked && is_cancelled(f->host))
                return NNC_OK;
        }
    }
    return NNC_OK;
}

static nnc_status exchange_slices(const step *s, const frame *f) {
    const exchange *e = s->params;
    const nnc_shape *tuples = &s->operands[INDICES].shape;
    const int64_t length = tuples->dims[tuples->rank - 1];
    const int64_t each = nnc_shape_span(tuples, e->axis, tuples->rank - 1);
    const int64_t stride = nnc_shape_span(&indexed_view(s)->shape, e->axis, e->axis + length);
    const int64_t total = nnc_shape_count(tuples) / length;
    int64_t places[BATCH];
    for (int64_t first = 0, count = 0; first < total && !is_cancelled(f->host); first += count) {
        count = lesser(BATCH, each - first % each);
        for (int64_t i = 0, origin = first / each * stride; i < count; i++)
            places[i] = origin;
        for (int64_t k = 0; k < length; k++)
            NNC_TRY(add_indices(s, f, e->axis + k, first * length + k, length, places, count));
        move_items(s, f, places, first, count);
    }
    return NNC_OK;
}

static binary_op reduction_of(const nnc_node *node) {
    static const char *const names[] = {
        [BINARY_ADD] = "add", [BINARY_MUL] = "mul", [BINARY_MAX] = "max", [BINARY_MIN] = "min"};
    for (size_t op = 0; op < NNC_COUNT(names); op++)
        if (names[op] && strcmp(nnc_attr_string(node, "reduction", ""), names[op]) == 0)
            return (binary_op)op;
    return BINARY_FIRST;
}

static const char *exchange_refusal(const nnc_node *node) {
    const nnc_tensor *result = node->outputs[0];
    if (reduction_of(node) != BINARY_FIRST && result->type != NNC_FLOAT32)
        return "it reduces another type than float32";
    const bool keeps = same_encoding(node->inputs[0], result) &&
                       (node->input_count < 3 || same_encoding(node->inputs[2], result));
    return keeps ? NULL : "it changes the quantization";
}

static void lower_exchange(compiler *c, const nnc_node *node) {
    static const step_kind by_element = {.begin = exchange_elements};
    static const step_kind by_slice = {.begin = exchange_slices};
    const bool slices = nnc_node_is(node, "GatherND") || nnc_node_is(node, "ScatterND");
    const nnc_shape *data = &node->inputs[0]->shape;
    const view indices = dense_input(c, node->inputs[1]);
    exchange e = {node->input_count > 2, reduction_of(node),
                  nnc_attr_int(node, slices ? "batch_dims" : "axis", 0), 1};
    if (slices)
        e.width =
            nnc_shape_span(data, e.axis + indices.shape.dims[indices.shape.rank - 1], data->rank);
    const view source = dense_input(c, node->inputs[e.scatters ? 2 : 0]);
    const view out = dense_output(c, node->outputs[0]);
    if (e.scatters)
        add_copy(c, out, input_view(c, node->inputs[0]));
    add_step(c, &(step){slices ? &by_slice : &by_element, e.scatters ? "scatter" : "gather",
                        PARAMS(e), OPERANDS(out, source, indices),
                        .cycles = 4 * (double)nnc_shape_count(&indices.shape)});
}

const cpu_rule exchange_rule = {exchange_refusal, lower_exchange};
