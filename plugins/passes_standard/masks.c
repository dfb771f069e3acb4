/* Finds the causality in a mask.
 *
 * Exporters spell a causal mask in many ways, but all start from a comparison of two ranges or
 * from a stored triangle, and go on elementwise. That start has one value up to some diagonal and
 * another beyond it. So the same elementwise steps are taken twice more, once from each value. What
 * comes out no longer varies with both the query and the key, and is mostly a single number. For
 * example, Where(And(key <= query, padding), 0, min) gives Where(padding, 0, min) and min. */
#include "passes_standard/masks.h"

enum { MOST_STEPS = 64 };

typedef struct search {
    emitter *e;
    bool finds_causality;
    int steps_left;
} search;

/* Sizes from the end, with one for an axis that the tensor lacks. */
static int64_t rows_of(const nnc_tensor *x) {
    return x->shape.rank < 2 ? 1 : dim(x, -2);
}

static int64_t columns_of(const nnc_tensor *x) {
    return x->shape.rank < 1 ? 1 : dim(x, -1);
}

bool regroups_matrices(const nnc_node *node) {
    return nnc_node_is(node, "Reshape") && rows_of(node->inputs[0]) == rows_of(node->outputs[0]) &&
           columns_of(node->inputs[0]) == columns_of(node->outputs[0]);
}

/* ---- Constants ---- */

/* NULL unless it is a constant that number_at() can read. */
static const char *elements_of(emitter *e, const nnc_tensor *x) {
    const void *data = NULL;
    if (e->status == NNC_OK && nnc_tensor_is_constant(x) && !nnc_tensor_is_quantized(x) &&
        type_in(x->type, 1 << NNC_FLOAT32 | 1 << NNC_FLOAT16 | INDICES | BOOLS | 1 << NNC_UINT8))
        e->status = e->host->read_constant(x, &data);
    return data;
}

static double number_at(const char *elements, nnc_type type, int64_t index) {
    union {
        float real;
        uint16_t half;
        int64_t wide;
        int32_t narrow;
        uint8_t byte;
    } element = {.wide = 0};
    memcpy(&element, elements + index * nnc_type_size(type), nnc_type_size(type));
    switch (type) {
    case NNC_FLOAT32:
        return element.real;
    case NNC_FLOAT16:
        return nnc_half_to_float(element.half);
    case NNC_INT64:
        return (double)element.wide;
    case NNC_INT32:
        return element.narrow;
    default:
        return element.byte;
    }
}

bool read_number(emitter *e, const nnc_tensor *x, double *value) {
    const char *elements = x && count_of(x) == 1 ? elements_of(e, x) : NULL;
    if (elements)
        *value = number_at(elements, x->type, 0);
    return elements != NULL;
}

static mask_halves causal(emitter *e, nnc_type type, const void *past, const void *future,
                          int64_t offset) {
    const nnc_tensor *first = constant(e, type, (nnc_shape){0}, past);
    return (mask_halves){first, constant(e, type, (nnc_shape){0}, future), true, offset};
}

/* One matrix whose diagonals are each of one value, which changes once from corner to corner. */
static bool is_stored_triangle(emitter *e, const nnc_tensor *x, mask_halves *halves) {
    const int64_t rows = rows_of(x), columns = columns_of(x);
    const char *cells = count_of(x) == rows * columns ? elements_of(e, x) : NULL;
    if (!cells)
        return false;
    const size_t size = nnc_type_size(x->type), row_size = columns * size;
    const char *past = cells + (rows - 1) * row_size, *future = cells + row_size - size;
    int64_t offset = 1 - rows;
    for (int64_t diagonal = 2 - rows; diagonal < columns; diagonal++) {
        const char *cell = cells + (diagonal < 0 ? -diagonal * row_size : diagonal * size);
        if (offset == diagonal - 1 && memcmp(cell, past, size) == 0)
            offset = diagonal;
        else if (memcmp(cell, future, size) != 0)
            return false;
    }
    for (const char *row = cells; row < past; row += row_size)
        if (memcmp(row, row + row_size + size, row_size - size) != 0)
            return false;
    *halves = causal(e, x->type, past, future, offset);
    return true;
}

/* ---- Comparisons of positions ---- */

/* start + per_row * row + per_column * column, in whole numbers that a float32 holds exactly. */
typedef struct plane {
    double start, per_row, per_column;
} plane;

static bool is_position(double value) {
    return value > -0x1p22 && value < 0x1p22 && value == (double)(int32_t)value;
}

/* A Range, reshaped, converted or moved by numbers. It is a line at any length, so its elements are
 * left unread, and the graph stays good for other lengths. */
static bool follow_range(emitter *e, const nnc_tensor *x, double *start, double *step) {
    double shift = 0, number = 0;
    while (type_in(x->type, INDICES | 1 << NNC_FLOAT32) && !nnc_node_is(x->producer, "Range")) {
        const nnc_node *node = x->producer;
        if (NODE_IS_ANY(node, "Add", "Sub") && read_number(e, node->inputs[1], &number) &&
            is_position(number))
            shift += nnc_node_is(node, "Add") ? number : -number;
        else if (!NODE_IS_ANY(node, "Reshape", "Cast"))
            return false;
        x = node->inputs[0];
    }
    if (!nnc_node_is(x->producer, "Range") || !read_number(e, x->producer->inputs[0], start) ||
        !read_number(e, x->producer->inputs[2], step) || !is_position(*start))
        return false;
    *start += shift;
    return is_position(*step) && is_position(*start + *step * (double)count_of(x));
}

static bool read_stored_line(emitter *e, const nnc_tensor *x, double *start, double *step) {
    const char *elements = elements_of(e, x);
    const int64_t count = count_of(x);
    if (!elements)
        return false;
    *start = number_at(elements, x->type, 0);
    *step = count > 1 ? number_at(elements, x->type, 1) - *start : 0;
    for (int64_t i = 0; i < count; i++) {
        const double value = number_at(elements, x->type, i);
        if (!is_position(value) || value != *start + *step * (double)i)
            return false;
    }
    return true;
}

static bool read_line(emitter *e, const nnc_tensor *x, plane *p) {
    double start = 0, step = 0;
    if (!(count_of(x) > 1 && follow_range(e, x, &start, &step)) &&
        !read_stored_line(e, x, &start, &step))
        return false;
    *p = columns_of(x) > 1 ? (plane){start, 0, step} : (plane){start, step, 0};
    return true;
}

static plane combine(plane a, double sign, plane b) {
    return (plane){a.start + sign * b.start, a.per_row + sign * b.per_row,
                   a.per_column + sign * b.per_column};
}

static bool read_plane(search *s, const nnc_tensor *x, plane *p) {
    const nnc_node *node = x->producer;
    plane other;
    if (!nnc_tensor_is_constant(x) || s->steps_left-- <= 0 ||
        !type_in(x->type, INDICES | 1 << NNC_FLOAT32))
        return false;
    if (count_of(x) == rows_of(x) || count_of(x) == columns_of(x))
        return read_line(s->e, x, p);
    if (nnc_node_is(node, "Expand") || regroups_matrices(node))
        return read_plane(s, node->inputs[0], p);
    if (!NODE_IS_ANY(node, "Add", "Sub") || !read_plane(s, node->inputs[0], p) ||
        !read_plane(s, node->inputs[1], &other))
        return false;
    *p = combine(*p, nnc_node_is(node, "Add") ? 1 : -1, other);
    return true;
}

static bool compares_positions(search *s, const nnc_node *node, mask_halves *halves) {
    plane a, b;
    if (!NODE_IS_ANY(node, "Less", "LessOrEqual", "Greater", "GreaterOrEqual") ||
        !read_plane(s, node->inputs[0], &a) || !read_plane(s, node->inputs[1], &b))
        return false;
    /* The node holds where `gap` is zero or less. */
    plane gap = NODE_IS_ANY(node, "Less", "LessOrEqual") ? combine(a, -1, b) : combine(b, -1, a);
    gap.start += NODE_IS_ANY(node, "Less", "Greater");
    const bool in_past = gap.per_column == 1, in_future = gap.per_column == -1;
    if ((!in_past && !in_future) || gap.per_row != -gap.per_column)
        return false;
    *halves = causal(s->e, NNC_BOOL, &(uint8_t){in_past}, &(uint8_t){in_future},
                     (int64_t)(in_past ? -gap.start : gap.start - 1));
    return true;
}

/* ---- Taking the steps again ---- */

/* An elementwise node over other inputs. Some operands decide the result by themselves. */
static const nnc_tensor *repeat_step(emitter *e, const nnc_node *node, const nnc_tensor *const *x) {
    double a = 0, b = 0;
    if (nnc_node_is(node, "Where")) {
        if (read_number(e, x[0], &a))
            return x[a != 0 ? 1 : 2];
        if (read_number(e, x[1], &a) && read_number(e, x[2], &b) && a == b)
            return x[1];
    }
    for (int i = 0; i < 2 && NODE_IS_ANY(node, "And", "Or"); i++)
        if (read_number(e, x[i], &a))
            return x[(a != 0) == nnc_node_is(node, "Or") ? i : !i];
    return apply(e, node->op, node->input_count, x, node->attr_count, node->attrs);
}

/* A Slice or a Reshape, over a tensor that only broadcasts to the node's input. */
static const nnc_tensor *repeat_move(emitter *e, const nnc_node *node, const nnc_tensor *x) {
    const nnc_tensor *from = node->inputs[0], *to = node->outputs[0];
    if (count_of(x) == 1)
        return reshape(e, x, (nnc_shape){0});
    if (nnc_node_is(node, "Slice")) {
        const int64_t *starts = nnc_attr_ints(node, "starts");
        x = with_rank(e, x, from->shape.rank);
        for (int64_t axis = 0; axis < from->shape.rank; axis++)
            if (dim(x, axis) > 1)
                x = slice(e, x, axis, starts[axis], starts[axis] + dim(to, axis));
        return x;
    }
    const int64_t rows = rows_of(x), columns = columns_of(x);
    if (count_of(x) == rows * columns)
        return reshape(e, x, to->shape.rank < 2 ? NNC_SHAPE(columns) : NNC_SHAPE(rows, columns));
    nnc_shape before = from->shape, after = to->shape;
    before.dims[before.rank - 2] = after.dims[after.rank - 2] = rows;
    before.dims[before.rank - 1] = after.dims[after.rank - 1] = columns;
    return reshape(e, expand(e, x, before), after);
}

static bool is_plain_slice(const nnc_node *node) {
    bool plain = nnc_node_is(node, "Slice") && node->inputs[0]->shape.rank >= 2;
    for (int64_t axis = 0; plain && axis < node->inputs[0]->shape.rank; axis++)
        plain = nnc_attr_ints(node, "steps")[axis] == 1;
    return plain;
}

static mask_halves split(search *s, const nnc_tensor *x);

static mask_halves split_move(search *s, const nnc_node *node) {
    const nnc_tensor *x = node->outputs[0];
    mask_halves h = split(s, node->inputs[0]);
    if (!h.is_causal && h.past == node->inputs[0])
        return (mask_halves){x, x};
    if (h.is_causal && nnc_node_is(node, "Slice")) {
        const int64_t *end = nnc_attr_ints(node, "starts") + x->shape.rank;
        h.offset += pinned(s->e, end[-2]) - pinned(s->e, end[-1]);
    }
    h.past = repeat_move(s->e, node, h.past);
    h.future = h.is_causal ? repeat_move(s->e, node, h.future) : h.past;
    return h;
}

static mask_halves split_elementwise(search *s, const nnc_node *node) {
    const nnc_tensor *past[3] = {0}, *future[3] = {0};
    mask_halves all = {node->outputs[0], node->outputs[0]};
    bool changed = false;
    for (uint32_t i = 0; i < node->input_count; i++) {
        const nnc_tensor *x = node->inputs[i];
        mask_halves h = split(s, x);
        if (h.is_causal && all.is_causal && h.offset != all.offset)
            h = (mask_halves){x, x};
        all.offset = h.is_causal ? h.offset : all.offset;
        all.is_causal = all.is_causal || h.is_causal;
        changed = changed || h.past != x;
        past[i] = h.past;
        future[i] = h.future;
    }
    if (changed) {
        all.past = repeat_step(s->e, node, past);
        all.future = all.is_causal ? repeat_step(s->e, node, future) : all.past;
    }
    return all;
}

static mask_halves split(search *s, const nnc_tensor *x) {
    const nnc_node *node = x->producer;
    const bool is_matrix = rows_of(x) > 1 && columns_of(x) > 1;
    mask_halves h = {x, x};
    if (count_of(x) <= 1 || nnc_tensor_is_quantized(x) || s->steps_left-- <= 0)
        return h;
    if (s->finds_causality && is_matrix &&
        (node ? compares_positions(s, node, &h) : is_stored_triangle(s->e, x, &h)))
        return h;
    mask_halves found = h;
    if (nnc_node_is(node, "Expand"))
        found = split(s, node->inputs[0]);
    else if (regroups_matrices(node) || is_plain_slice(node))
        found = split_move(s, node);
    else if (NODE_IS_ANY(node, "Add", "And", "Cast", "Clip", "Equal", "Greater", "GreaterOrEqual",
                         "Less", "LessOrEqual", "Max", "Min", "Mul", "Neg", "Not", "Or", "Sub",
                         "Where"))
        found = split_elementwise(s, node);
    /* A single row or column is broadcast later, and its diagonals then are no longer the same. */
    return found.is_causal && !is_matrix ? h : found;
}

mask_halves split_mask(emitter *e, const nnc_tensor *mask, bool finds_causality) {
    return split(&(search){e, finds_causality, MOST_STEPS}, mask);
}
