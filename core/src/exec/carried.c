/* The memory of one value of a context's state. */
#include "exec/carried.h"

#include "base/error.h"
#include "ir/footprint.h"
#include "ir/state.h"

#include <nncore/util.h>

carried carried_begin(const nnc_graph *source, size_t index) {
    const nnc_tensor *declared = source->inputs.items[graph_first_state_input(source) + index];
    return (carried){.view = *declared,
                     .declared = declared,
                     .rule = source_graph_of(source)->states.items[index],
                     .model = source->model,
                     .is_initial = true};
}

void carried_end(carried *self) {
    footprint_release(self->model, &self->present.memory);
    footprint_release(self->model, &self->next.memory);
}

void carried_set_initial_shape(carried *self, const nnc_shape *shape) {
    self->initial_shape = *shape;
    if (self->is_initial)
        carried_reset(self);
}

void carried_reset(carried *self) {
    self->is_initial = true;
    self->view.shape = self->initial_shape;
    self->spare = 0;
}

/* Loses what the room held if it has to grow. */
static nnc_status reserve(const carried *self, room *place, size_t size) {
    if (place->memory.start && size <= place->capacity)
        return NNC_OK;
    const size_t capacity = larger_of(size, place->capacity + place->capacity / 2);
    NNC_TRY(footprint_replace(self->model, capacity, false, "its state", &place->memory));
    place->capacity = capacity;
    return NNC_OK;
}

static nnc_status fill_initial(carried *self) {
    const size_t size = nnc_tensor_bytes(&self->view);
    NNC_TRY(reserve(self, &self->present, size));
    char *bytes = self->present.memory.start;
    if (!self->rule.initial)
        pages_clear(&self->present.memory, size);
    for (size_t at = 0; self->rule.initial && at < size; at += self->rule.initial_size)
        memcpy(bytes + at, self->rule.initial, self->rule.initial_size);
    return NNC_OK;
}

static void release_next(carried *self) {
    footprint_release(self->model, &self->next.memory);
    self->next.capacity = 0;
}

static void swap_rooms(carried *self) {
    const room other = self->present;
    self->present = self->next;
    self->next = other;
}

static int64_t spare_within(const carried *self, const nnc_shape *held) {
    const int64_t axis = self->rule.axis;
    return axis == NNC_UNKNOWN ? 0 : held->dims[axis] - self->view.shape.dims[axis];
}

/* Rows move in the order in which none lands on one that has yet to. */
static void move_rows(const carried *self, char *to, int64_t spare) {
    const nnc_shape *shape = &self->view.shape;
    const int64_t axis = self->rule.axis, length = shape->dims[axis];
    const size_t entry =
        (size_t)nnc_shape_span(shape, axis + 1, shape->rank) * nnc_type_size(self->view.type);
    const int64_t rows = length > 0 ? nnc_shape_span(shape, 0, axis) : 0;
    for (int64_t i = 0; i < rows; i++) {
        const int64_t row = spare > self->spare ? rows - 1 - i : i;
        memmove(to + (size_t)(row * (length + spare)) * entry,
                self->present.memory.start + (size_t)(row * (length + self->spare)) * entry,
                (size_t)length * entry);
    }
}

nnc_status carried_realize(carried *self, const nnc_shape *held) {
    if (self->is_initial)
        return fill_initial(self);
    const int64_t spare = spare_within(self, held);
    const size_t size = (size_t)nnc_shape_count(held) * nnc_type_size(self->view.type);
    if (spare == self->spare)
        return NNC_OK;
    if (size <= self->present.capacity) {
        move_rows(self, self->present.memory.start, spare);
    } else {
        NNC_TRY(reserve(self, &self->next, size));
        move_rows(self, self->next.memory.start, spare);
        swap_rooms(self);
        release_next(self);
    }
    self->spare = spare;
    return NNC_OK;
}

static bool quantized_alike(const nnc_quantization *a, const nnc_quantization *b) {
    return !a->count || !b->count ||
           (a->count == b->count && memcmp(a->scales, b->scales, a->count * sizeof(float)) == 0 &&
            memcmp(a->zero_points, b->zero_points, a->count * sizeof(int32_t)) == 0);
}

nnc_status carried_expect(carried *self, const nnc_tensor *next, size_t bytes) {
    const nnc_tensor *declared = self->declared;
    if (next->type != declared->type || !shape_fits(&next->shape, &declared->shape))
        return error_set(NNC_ERROR_MODEL, "state '%s' is %s %s, but its next value is %s %s",
                         declared->name, nnc_type_name(declared->type),
                         format_shape(&declared->shape).text, nnc_type_name(next->type),
                         format_shape(&next->shape).text);
    if (!quantized_alike(&next->quantization, &declared->quantization))
        return error_set(NNC_ERROR_MODEL, "state '%s' and its next value are quantized differently",
                         declared->name);
    self->in_place = false;
    return reserve(self, &self->next, bytes);
}

void carried_expect_in_place(carried *self) {
    self->in_place = true;
    release_next(self);
}

void carried_advance(carried *self, const nnc_shape *shape, const nnc_shape *held) {
    if (!self->in_place)
        swap_rooms(self);
    self->view.shape = *shape;
    self->spare = spare_within(self, held);
    self->is_initial = false;
}

nnc_status carried_write(carried *self, const nnc_shape *shape, const void *data, size_t size) {
    const nnc_tensor *declared = self->declared;
    size_t needed = 0;
    if (!shape_fits(shape, &declared->shape) || !nnc_checked_bytes(declared->type, shape, &needed))
        return error_set(NNC_ERROR_ARGUMENT, "state '%s' has shape %s, so it cannot be %s",
                         declared->name, format_shape(&declared->shape).text,
                         format_shape(shape).text);
    if (size != needed || (size && !data))
        return error_set(NNC_ERROR_ARGUMENT, "state '%s' of shape %s takes %zu bytes, not %zu",
                         declared->name, format_shape(shape).text, needed, data ? size : 0);
    const bool is_new = !self->next.memory.start;
    NNC_TRY(reserve(self, &self->next, size));
    if (is_new)
        pages_copy_sparsely(&self->next.memory, data, size);
    else if (size)
        memmove(self->next.memory.start, data, size);
    /* Advancing swaps the rooms only of a value that has two. */
    if (self->in_place) {
        swap_rooms(self);
        release_next(self);
    }
    carried_advance(self, shape, shape);
    return NNC_OK;
}

void carried_truncate(carried *self, int64_t length) {
    int64_t *present = &self->view.shape.dims[self->rule.axis];
    self->spare += *present - length;
    *present = length;
}
