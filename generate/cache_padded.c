/* A cache in our own memory, for a model that concatenates its past with the new keys and values.
 *
 * The past that the model reads is padded to a multiple of BUCKET slots, and the mask hides the
 * unused ones. The new tokens then come after the padding, and position_ids tells their true
 * positions. The graph gives out only the new keys and values, which go into the first free slots.
 * Attention pays for the padding, and each new multiple costs a compilation. */
#include "cache.h"

#include <stdlib.h>

enum { BUCKET = 64, FIRST_OUTPUT = 1 };

const nnc_tensor *appended_part(const cache_entry *entry) {
    const nnc_node *node = entry->present->producer;
    if (entry->axis == NNC_UNKNOWN || !nnc_node_is(node, "Concat") || node->input_count != 2 ||
        node->inputs[0] != entry->past)
        return NULL;
    const int64_t axis = nnc_attr_int(node, "axis", 0);
    return axis == entry->axis || axis + entry->shape.rank == entry->axis ? node->inputs[1] : NULL;
}

static nnc_status attach(cache *self) {
    self->capacity = NNC_UNKNOWN;
    for (size_t i = 0; i < self->count; i++) {
        const cache_entry *entry = &self->entries[i];
        CORE_TRY(nnc_graph_add_output(self->decoder->graph, appended_part(entry), NULL));
    }
    return NNC_OK;
}

static nnc_status resize_entry(const cache *self, cache_entry *entry, int64_t capacity) {
    nnc_shape shape;
    size_t size = 0;
    NNC_TRY(shape_with_slots(entry, capacity, &shape, &size));
    char *memory = calloc(size + 1, 1);
    if (!memory)
        return fail_no_memory();
    copy_slots(memory, capacity, entry->memory, &entry->shape, entry->past->type, entry->axis,
               self->length);
    free(entry->memory);
    entry->memory = memory;
    entry->shape = shape;
    network_lend(self->decoder, entry->input, &shape, memory);
    return NNC_OK;
}

/* Makes slots for `length` tokens. With the `count` that come next they stay within the context,
 * since some models cut their causal mask from a table of that size. */
static nnc_status resize(cache *self, int64_t length, int64_t count) {
    const int64_t padded = least_of(round_up(length, BUCKET), self->context_length - count);
    const int64_t capacity = padded > length ? padded : length;
    if (capacity == self->capacity)
        return NNC_OK;
    self->capacity = NNC_UNKNOWN; /* a failure leaves the entries with different ones */
    for (size_t i = 0; i < self->count; i++)
        NNC_TRY(resize_entry(self, &self->entries[i], capacity));
    self->capacity = capacity;
    return NNC_OK;
}

static nnc_status before(cache *self, step *next, int64_t goal) {
    (void)goal;
    NNC_TRY(resize(self, self->length, next->count));
    next->slot = self->capacity;
    next->mask_length = self->capacity + next->count;
    return NNC_OK;
}

static nnc_status after(cache *self, const step *done) {
    NNC_TRY(resize(self, self->length + done->count, 1));
    for (size_t i = 0; i < self->count; i++) {
        const cache_entry *entry = &self->entries[i];
        const nnc_tensor *part = NULL;
        const void *data = nnc_context_output(self->decoder->context, FIRST_OUTPUT + i, &part);
        nnc_shape expected;
        size_t size = 0;
        NNC_TRY(shape_with_slots(entry, done->count, &expected, &size));
        if (!nnc_shape_equal(&part->shape, &expected))
            return fail(NNC_ERROR_MODEL, "%s: '%s' does not grow by one slot for each token",
                        self->decoder->path, entry->past->name);
        const size_t slot_size = (size_t)nnc_shape_span(&expected, entry->axis + 1, expected.rank) *
                                 nnc_type_size(part->type);
        copy_slots(entry->memory + (size_t)self->length * slot_size, self->capacity, data,
                   &expected, part->type, entry->axis, done->count);
    }
    return NNC_OK;
}

const cache_kind padded_cache = {"padded", attach, before, after};
