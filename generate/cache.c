/* The two kinds of cache, both of which are the context's state. */
#include "cache.h"

#include <stdlib.h>

enum { CAPACITY_STEP = 256 };

/* From the last to the first, since an input that becomes state moves those after it up. So the
 * states come in the opposite order to the entries. */
static nnc_status attach_as_state(const cache *self, bool grows) {
    nnc_graph *graph = self->decoder->graph;
    for (size_t i = self->count; i-- > 0;) {
        const cache_entry *entry = &self->entries[i];
        nnc_state_spec spec = {sizeof spec, .input = entry->past, .next = entry->present};
        nnc_shape shape = entry->shape;
        if (entry->axis != NNC_UNKNOWN) {
            spec.flags = grows ? NNC_STATE_GROWS : 0;
            spec.axis = entry->axis;
            shape.dims[entry->axis] = grows ? NNC_UNKNOWN : self->capacity;
        }
        CORE_TRY(nnc_graph_set_input_shape(graph, entry->input, &shape));
        CORE_TRY(nnc_graph_add_state(graph, &spec));
    }
    return NNC_OK;
}

/* ---- Growing ---- */

static nnc_status attach_growing(cache *self) {
    return attach_as_state(self, true);
}

static nnc_status before_growing(cache *self, step *next, int64_t goal) {
    (void)goal;
    next->mask_length = self->length + next->count;
    return NNC_OK;
}

const cache_kind growing_cache = {"growing", attach_growing, before_growing};

/* ---- In place ---- */

/* Copies the first `length` slots along `axis` between tensors that differ in that axis alone. */
static void copy_slots(void *to, int64_t to_capacity, const void *from, const nnc_shape *from_shape,
                       nnc_type type, int64_t axis, int64_t length) {
    const size_t slot_size =
        (size_t)nnc_shape_span(from_shape, axis + 1, from_shape->rank) * nnc_type_size(type);
    const int64_t heads = length ? nnc_shape_span(from_shape, 0, axis) : 0;
    for (int64_t head = 0; head < heads; head++)
        memcpy((char *)to + (size_t)(head * to_capacity) * slot_size,
               (const char *)from + (size_t)(head * from_shape->dims[axis]) * slot_size,
               (size_t)length * slot_size);
}

static nnc_status shape_with_slots(const cache_entry *entry, int64_t slots, nnc_shape *shape,
                                   size_t *size) {
    *shape = entry->shape;
    shape->dims[entry->axis] = slots;
    if (!nnc_checked_bytes(entry->past->type, shape, size))
        return fail(NNC_ERROR_LIMIT, "the cache '%s' is too large", entry->past->name);
    return NNC_OK;
}

/* Each new capacity costs a copy and a compilation, while slots take no memory until they are used.
 */
static int64_t capacity_for(const cache *self, int64_t length) {
    if (length <= self->capacity)
        return self->capacity;
    /* The model takes the mask's length for the sequence's. */
    const int64_t most = length <= self->short_length ? self->short_length : self->context_length;
    return least_of(round_up(2 * length, CAPACITY_STEP), most);
}

static nnc_status attach_in_place(cache *self) {
    self->capacity = capacity_for(self, 1);
    return attach_as_state(self, false);
}

static nnc_status resize_state(const cache *self, size_t index, int64_t capacity) {
    const cache_entry *entry = &self->entries[self->count - 1 - index];
    nnc_context *context = self->decoder->context;
    const nnc_tensor *old = NULL;
    const void *old_data = NULL;
    nnc_shape shape;
    size_t size = 0;
    if (entry->axis == NNC_UNKNOWN)
        return NNC_OK;
    NNC_TRY(shape_with_slots(entry, capacity, &shape, &size));
    CORE_TRY(nnc_context_read_state(context, index, &old, &old_data));
    void *data = calloc(size + 1, 1);
    if (!data)
        return fail_no_memory();
    copy_slots(data, capacity, old_data, &old->shape, old->type, entry->axis, self->length);
    const nnc_status status = nnc_context_write_state(context, index, &shape, data, size);
    free(data);
    return from_core(status);
}

/* The mask is as long as the cache, and its sum tells the model where to append. */
static nnc_status before_in_place(cache *self, step *next, int64_t goal) {
    const int64_t capacity = capacity_for(self, goal);
    if (capacity != self->capacity) {
        self->capacity = NNC_UNKNOWN; /* a failure leaves the states with different ones */
        for (size_t i = 0; i < self->count; i++)
            NNC_TRY(resize_state(self, i, capacity));
        self->capacity = capacity;
    }
    next->mask_length = capacity;
    return NNC_OK;
}

const cache_kind in_place_cache = {"in place", attach_in_place, before_in_place,
                                   .keeps_shapes = true};
