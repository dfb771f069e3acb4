/* Operators that select elements by their values. */
#include "kernel.h"

#include <math.h>

/* ---- Sorting indices, without the allocation that qsort() may make ---- */

/* Orders the slices of `x` that are `at.stride` apart: by their first elements, then the next. */
typedef struct ordering {
    view x;
    line at;
    int sign;
    int64_t rows, row_stride, width; /* the elements of one slice */
} ordering;

static int compare_slices(const ordering *o, int64_t a, int64_t b) {
    int order = 0;
    for (int64_t i = 0; order == 0 && i < o->rows * o->width; i++) {
        const int64_t start = o->at.start + i / o->width * o->row_stride + i % o->width;
        order = compare_numbers(domain_of(o->x.type), get(o->x, start + a * o->at.stride),
                                get(o->x, start + b * o->at.stride));
    }
    return o->sign * order;
}

/* Of equal slices, the first comes first. */
static bool precedes(const ordering *o, int64_t a, int64_t b) {
    const int order = compare_slices(o, a, b);
    return order ? order < 0 : a < b;
}

/* A heap whose root precedes all else. */
typedef struct heap {
    ordering order;
    int64_t *items;
    int64_t count;
} heap;

static void sift_down(heap *h, int64_t at) {
    const int64_t item = h->items[at];
    for (int64_t child = 2 * at + 1; child < h->count; at = child, child = 2 * at + 1) {
        child += child + 1 < h->count && precedes(&h->order, h->items[child + 1], h->items[child]);
        if (!precedes(&h->order, h->items[child], item))
            break;
        h->items[at] = h->items[child];
    }
    h->items[at] = item;
}

static void arrange(heap *h) {
    for (int64_t at = h->count / 2 - 1; at >= 0; at--)
        sift_down(h, at);
}

static heap heap_of_all(ordering order, int64_t *room) {
    heap h = {order, room, order.at.count};
    for (int64_t i = 0; i < h.count; i++)
        room[i] = i;
    arrange(&h);
    return h;
}

static int64_t take_first(heap *h) {
    const int64_t first = h->items[0];
    h->items[0] = h->items[--h->count];
    sift_down(h, 0);
    return first;
}

static size_t index_for_each_slice(const nnc_node *node) {
    return (size_t)node->inputs[0]->shape.dims[nnc_attr_int(node, "axis", 0)] * sizeof(int64_t);
}

/* ---- Kernels ---- */

static nnc_status top_k(const kernel_call *call) {
    const view x = input(call, 0), y = output(call, 0);
    const int64_t axis = int_attr(call, "axis"), lines = line_count(x, axis);
    const int sign = int_attr(call, "largest") ? -1 : 1;
    int64_t *indices = call->outputs[1];
    for (int64_t i = 0; i < lines && goes_on(call); i++) {
        const line from = line_along(x, axis, i), to = line_along(y, axis, i);
        heap h = heap_of_all((ordering){x, from, sign, 1, 0, 1}, call->scratch);
        for (int64_t k = 0, at = to.start; k < to.count && goes_on(call); k++, at += to.stride) {
            indices[at] = take_first(&h);
            copy_elements(y, at, x, from.start + indices[at] * from.stride, 1);
        }
    }
    return NNC_OK;
}

static void fill_output(const kernel_call *call, uint32_t index, int byte) {
    const size_t size = nnc_tensor_bytes(call->node->outputs[index]);
    if (size > 0)
        memset(call->outputs[index], byte, size);
}

static nnc_status non_zero(const kernel_call *call) {
    const view x = input(call, 0);
    const int64_t count = count_of(x);
    int64_t *indices = call->outputs[0], found = 0, position[NNC_MAX_RANK] = {0};
    fill_output(call, 0, 0);
    for (int64_t i = 0; i < count && goes_on_at(call, i); i++, next_position(x.shape, position)) {
        if (get_real(x, i) == 0)
            continue;
        for (int64_t axis = 0; axis < x.shape->rank; axis++)
            indices[axis * count + found] = position[axis];
        found++;
    }
    *(int64_t *)call->outputs[1] = found;
    return NNC_OK;
}

static nnc_status unique(const kernel_call *call) {
    const view x = input(call, 0);
    const int64_t axis = int_attr(call, "axis"), size = dim(x, axis), width = stride_of(x, axis);
    const int64_t rows = nnc_shape_span(x.shape, 0, axis);
    const bool sorted = int_attr(call, "sorted");
    int64_t *firsts = call->outputs[1], *inverse = call->outputs[2], *counts = call->outputs[3];
    int64_t *places = call->scratch, found = 0;
    for (uint32_t i = 0; i < call->node->output_count; i++)
        fill_output(call, i, 0);
    /* For now, `inverse` gives each slice the first that equals it. */
    heap h = heap_of_all((ordering){x, {0, width, size}, 1, rows, size * width, width}, places);
    while (h.count > 0) {
        if (!goes_on(call))
            return NNC_OK;
        const int64_t next = take_first(&h);
        if (found == 0 || compare_slices(&h.order, firsts[found - 1], next) != 0)
            firsts[found++] = next;
        inverse[next] = firsts[found - 1];
    }
    for (int64_t i = 0, place = 0; !sorted && i < size; i++)
        if (inverse[i] == i)
            firsts[place++] = i;
    for (int64_t place = 0; place < found; place++) {
        places[firsts[place]] = place;
        for (int64_t row = 0; row < rows; row++)
            copy_elements(output(call, 0), (row * size + place) * width, x,
                          (row * size + firsts[place]) * width, width);
    }
    for (int64_t i = 0; i < size; i++) {
        inverse[i] = places[inverse[i]];
        counts[inverse[i]]++;
    }
    *(int64_t *)call->outputs[4] = found;
    return NNC_OK;
}

typedef struct box {
    float low[2];
    float high[2];
} box;

static box read_box(const float *v, bool centred) {
    box b;
    for (int i = 0; i < 2; i++) {
        b.low[i] = centred ? v[i] - v[i + 2] / 2 : fminf(v[i], v[i + 2]);
        b.high[i] = centred ? v[i] + v[i + 2] / 2 : fmaxf(v[i], v[i + 2]);
    }
    return b;
}

static float area(box b) {
    return fmaxf(b.high[0] - b.low[0], 0) * fmaxf(b.high[1] - b.low[1], 0);
}

static float intersection_over_union(box a, box b) {
    const float shared = area((box){{fmaxf(a.low[0], b.low[0]), fmaxf(a.low[1], b.low[1])},
                                    {fminf(a.high[0], b.high[0]), fminf(a.high[1], b.high[1])}});
    return shared > 0 ? shared / (area(a) + area(b) - shared) : 0;
}

/* Writes a row of (image, class, box) for each box that it keeps, and returns how many. */
static int64_t suppress(const kernel_call *call, int64_t image, int64_t label, int64_t *rows) {
    const view scores = input(call, 1), floor = input(call, 4);
    const int64_t count = dim(scores, 2), start = (image * dim(scores, 1) + label) * count;
    const int64_t most = input(call, 2).shape ? get_index(input(call, 2), 0) : 0;
    const double overlap = input(call, 3).shape ? get_real(input(call, 3), 0) : 0;
    const bool centred = int_attr(call, "center_point_box");
    const float *boxes = (const float *)call->inputs[0] + image * count * 4;
    heap h = {{scores, {start, 1, count}, -1, 1, 0, 1}, call->scratch, 0};
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++)
        if (!floor.shape || get_real(scores, start + i) > get_real(floor, 0))
            h.items[h.count++] = i;
    arrange(&h);
    while (h.count > 0 && kept < most && goes_on(call)) {
        const int64_t next = take_first(&h);
        const box candidate = read_box(boxes + next * 4, centred);
        bool covered = false;
        for (int64_t i = 0; !covered && i < kept; i++)
            covered = intersection_over_union(
                          candidate, read_box(boxes + rows[3 * i + 2] * 4, centred)) > overlap;
        if (!covered)
            memcpy(rows + 3 * kept++, NNC_LIST(int64_t, image, label, next), 3 * sizeof *rows);
    }
    return kept;
}

static size_t index_for_each_box(const nnc_node *node) {
    return (size_t)node->inputs[0]->shape.dims[1] * sizeof(int64_t);
}

static nnc_status non_max_suppression(const kernel_call *call) {
    const view scores = input(call, 1);
    const int64_t classes = dim(scores, 1), lists = count_of(scores) ? dim(scores, 0) * classes : 0;
    int64_t found = 0;
    fill_output(call, 0, 0xff); /* unused rows hold -1 */
    for (int64_t i = 0; count_of(output(call, 0)) > 0 && i < lists && goes_on(call); i++)
        found += suppress(call, i / classes, i % classes, (int64_t *)call->outputs[0] + 3 * found);
    *(int64_t *)call->outputs[1] = found;
    return NNC_OK;
}

const kernel search_kernels[] = {
    {"NonMaxSuppression", non_max_suppression, index_for_each_box},
    {"NonZero", non_zero},
    {"TopK", top_k, index_for_each_slice},
    {"Unique", unique, index_for_each_slice},
    {NULL},
};
