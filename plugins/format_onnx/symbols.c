/* Tables of names, and text. */
#include "reader.h"

static symbol **slot_for(const symbol_table *table, span name) {
    const uint64_t hash = nnc_hash(NNC_HASH_SEED, name.data, name.size);
    size_t index = (size_t)(hash ^ hash >> 32) & (table->capacity - 1);
    while (table->slots[index] && !span_equal(table->slots[index]->name, name))
        index = (index + 1) & (table->capacity - 1);
    return &table->slots[index];
}

symbol *symbol_find(const symbol_table *table, span name) {
    return table->count > 0 ? *slot_for(table, name) : NULL;
}

static bool grow(const scope *s, symbol_table *table) {
    symbol_table grown = {.capacity = table->capacity ? 4 * table->capacity : 16,
                          .count = table->count};
    grown.slots = SCOPE_NEW(s, symbol *, grown.capacity);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i])
            *slot_for(&grown, table->slots[i]->name) = table->slots[i];
    *table = grown;
    return true;
}

symbol *symbol_add(const scope *s, symbol_table *table, span name) {
    if (2 * table->count >= table->capacity && !grow(s, table))
        return NULL;
    symbol **slot = slot_for(table, name);
    if (*slot)
        return *slot;
    *slot = SCOPE_NEW(s, symbol, 1);
    if (*slot) {
        (*slot)->name = name;
        table->count++;
    }
    return *slot;
}

const char *copy_text(const scope *s, span text) {
    if (text.size == 0)
        return "";
    char *copy = SCOPE_NEW(s, char, text.size + 1);
    return copy ? memcpy(copy, text.data, text.size) : NULL;
}

nnc_status read_fields(const scope *s, span message, pb_field *fields, size_t count) {
    const nnc_model_source *source = s->reader->source;
    const uint8_t *damage = pb_index(message, fields, count);
    if (!damage)
        return NNC_OK;
    return s->reader->host->fail(NNC_ERROR_MODEL,
                                 "the ONNX model is %s: the field at byte %zu of %zu is incomplete",
                                 message.size == source->size ? "truncated or damaged" : "damaged",
                                 (size_t)(damage - (const uint8_t *)source->data), source->size);
}
