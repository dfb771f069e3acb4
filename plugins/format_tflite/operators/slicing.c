/* Operators that cut a tensor along its axes. */
#include "operators/converters.h"

/* A size of -1 reaches to the end. */
void convert_slice(reader *r, const converter *c) {
    const axis_order order = best_order(r, 1);
    const value starts = index_operand(r, 1);
    const value sizes = index_operand(r, 2);
    const value open = APPLY(r, "Less", sizes, int_scalar(r, 0));
    const value ends =
        APPLY(r, "Where", open, int_scalar(r, INT64_MAX), APPLY(r, "Add", starts, sizes));
    const value x = operand_in(r, 0, order);
    set_result(r, 0, APPLY(r, c->op, x, starts, ends, all_axes(r, order)), order);
}

/* A STRIDED_SLICE in ONNX's terms. Bounds are positions in the operator's own list of them, to
 * which `extremes` is appended. */
typedef struct strided_slice {
    integers starts, ends, axes, steps;
    integers added, dropped; /* axes of size one, before and after slicing */
    bool backwards;          /* along some axis */
} strided_slice;

static const int64_t extremes[] = {0, INT64_MAX / 2, INT64_MIN / 2};
enum { FIRST = -3, PAST_LAST = -2, BEFORE_FIRST = -1 };
enum { BEGIN_MASK, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_MASK, END_IS_OFFSET };

static void append(integers *list, int64_t item) {
    list->items[list->count++] = item;
}

static bool masked(reader *r, int mask, uint32_t entry) {
    return (uint32_t)flat_int(r->options, mask, 0) >> entry & 1;
}

static strided_slice plan_slice(reader *r, const integers *steps, axis_order order) {
    strided_slice s = {0};
    bool after_ellipsis = false;
    for (uint32_t i = 0; i < steps->count; i++) {
        const int64_t axis = after_ellipsis ? (int64_t)i - steps->count : i;
        const bool shrink = masked(r, SHRINK_MASK, i);
        const bool forwards = shrink || steps->items[i] > 0;
        if (masked(r, ELLIPSIS_MASK, i)) {
            after_ellipsis = true;
        } else if (masked(r, NEW_AXIS_MASK, i)) {
            append(&s.added, axis);
        } else {
            append(&s.axes, axis_in(order, axis));
            const int64_t open_start = forwards ? FIRST : PAST_LAST;
            const int64_t open_end = forwards ? PAST_LAST : BEFORE_FIRST;
            append(&s.starts, masked(r, BEGIN_MASK, i) ? open_start : (int64_t)i);
            append(&s.ends, masked(r, END_MASK, i) || shrink ? open_end : (int64_t)i);
            /* A huge step takes one element, wherever it starts. */
            append(&s.steps, shrink ? INT32_MAX : steps->items[i]);
            s.backwards |= !forwards;
            if (shrink)
                append(&s.dropped, axis);
        }
    }
    return s;
}

static value list_of(reader *r, const integers *list) {
    return int_list(r, list->count, list->items);
}

static value pick_bounds(reader *r, value given, const integers *positions) {
    const value all = JOIN(r, 0, given, int_list(r, NNC_COUNT(extremes), extremes));
    return gather(r, all, list_of(r, positions), 0);
}

static value where_negative(reader *r, value x, value then, value otherwise) {
    return APPLY(r, "Where", APPLY(r, "Less", x, int_scalar(r, 0)), then, otherwise);
}

/* Settles the bounds where ONNX would read them otherwise. An end that is an offset counts from the
 * settled start; and backwards, a start before the first element takes nothing. */
static void settle_bounds(reader *r, value sizes, value steps, value *starts, value *ends) {
    const value zero = int_scalar(r, 0);
    const value lowest = where_negative(r, steps, int_scalar(r, -1), zero);
    value start = where_negative(r, *starts, APPLY(r, "Add", *starts, sizes), *starts);
    start = APPLY(r, "Min", APPLY(r, "Max", start, lowest), APPLY(r, "Add", sizes, lowest));
    if (flat_byte(r->options, END_IS_OFFSET)) {
        const value end = APPLY(r, "Add", start, *ends);
        *ends = where_negative(r, end, int_scalar(r, INT64_MIN), end);
    }
    *ends = where_negative(r, start, zero, *ends);
    *starts = APPLY(r, "Max", start, zero);
}

static value cut(reader *r, const strided_slice *s, value x) {
    const value axes = list_of(r, &s->axes), steps = list_of(r, &s->steps);
    value starts = pick_bounds(r, index_operand(r, 1), &s->starts);
    value ends = pick_bounds(r, index_operand(r, 2), &s->ends);
    if (s->backwards || flat_byte(r->options, END_IS_OFFSET))
        settle_bounds(r, gather(r, APPLY(r, "Shape", x), axes, 0), steps, &starts, &ends);
    return APPLY(r, "Slice", x, starts, ends, axes, steps);
}

void convert_strided_slice(reader *r, const converter *c) {
    (void)c;
    integers steps;
    if (!constant_operand(r, 3, &steps)) {
        refuse(r, "with computed strides");
        return;
    }
    const bool keeps_rank =
        !flat_int(r->options, NEW_AXIS_MASK, 0) && !flat_int(r->options, SHRINK_MASK, 0);
    const axis_order order = keeps_rank ? best_order(r, 1) : AS_IN_FILE;
    const strided_slice s = plan_slice(r, &steps, order);
    value x = operand_in(r, 0, order);
    if (s.added.count)
        x = APPLY(r, "Unsqueeze", x, list_of(r, &s.added));
    if (s.axes.count)
        x = cut(r, &s, x);
    set_result(r, 0, s.dropped.count ? APPLY(r, "Squeeze", x, list_of(r, &s.dropped)) : x, order);
}

/* NULL sizes split evenly. */
static void split(reader *r, value x, value sizes, int64_t axis, axis_order order, bool squeeze) {
    const nnc_attr attrs[] = {NNC_INTS("axis", axis), NNC_INTS("num_outputs", r->outputs.count)};
    value *parts = reader_allocate(r, r->outputs.count, sizeof(value));
    if (!parts)
        return;
    add_node(r,
             (nnc_node_spec){.op = "Split",
                             .input_count = sizes ? 2 : 1,
                             .inputs = NNC_LIST(value, x, sizes),
                             .output_count = r->outputs.count,
                             .attr_count = sizes ? 1 : 2,
                             .attrs = attrs},
             parts);
    for (uint32_t i = 0; i < r->outputs.count; i++)
        set_result(r, i, squeeze ? APPLY(r, "Squeeze", parts[i], INT_LIST(r, axis)) : parts[i],
                   order);
}

void convert_split(reader *r, const converter *c) {
    (void)c;
    const axis_order order = best_order(r, 2);
    int64_t axis = 0;
    if (axis_operand(r, 0, &axis))
        split(r, operand_in(r, 1, order), NULL, axis_in(order, axis), order, false);
}

/* One size may be -1, for the rest. */
void convert_split_sizes(reader *r, const converter *c) {
    (void)c;
    const axis_order order = best_order(r, 1);
    int64_t axis = 0;
    if (!axis_operand(r, 2, &axis))
        return;
    axis = axis_in(order, axis);
    const value x = operand_in(r, 0, order);
    const value given = index_operand(r, 1);
    const value zero = int_scalar(r, 0);
    const value taken = reduce(r, "ReduceSum", APPLY(r, "Max", given, zero), INT_LIST(r, 0), true);
    const value rest =
        APPLY(r, "Sub", gather(r, APPLY(r, "Shape", x), INT_LIST(r, axis), 0), taken);
    split(r, x, APPLY(r, "Where", APPLY(r, "Less", given, zero), rest, given), axis, order, false);
}

void convert_unpack(reader *r, const converter *c) {
    (void)c;
    split(r, operand(r, 0), NULL, flat_int(r->options, 1, 0), AS_IN_FILE, true);
}
