/* Bounds-checked reading of FlatBuffers' tables and vectors, and of FlexBuffers' maps. */
#include "flatbuffer.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "model files are little-endian");

const uint8_t *flat_bytes(flat_file *file, uint64_t position, uint64_t size) {
    if (position <= file->size && size <= file->size - position)
        return file->data + position;
    file->damaged = true;
    return NULL;
}

static uint64_t read_unsigned(flat_file *file, uint64_t position, size_t size) {
    const uint8_t *bytes = flat_bytes(file, position, size);
    uint64_t value = 0;
    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

static float bits_to_float(uint32_t bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Where the offset stored at `position` points; zero if that is outside the file. */
static size_t follow(flat_file *file, uint64_t position) {
    const uint64_t target = position + read_unsigned(file, position, 4);
    return flat_bytes(file, target, 4) ? target : 0;
}

/* Zero if the field is absent. */
static uint64_t field_position(flat_table table, int field) {
    if (!table.position)
        return 0;
    const int32_t back = (int32_t)read_unsigned(table.file, table.position, 4);
    const uint64_t vtable = (uint64_t)((int64_t)table.position - back);
    const uint64_t entry = 4 + 2 * (uint64_t)field;
    if (entry + 2 > read_unsigned(table.file, vtable, 2))
        return 0;
    const uint64_t offset = read_unsigned(table.file, vtable + entry, 2);
    return offset ? table.position + offset : 0;
}

static uint64_t read_field(flat_table table, int field, size_t size, uint64_t fallback) {
    const uint64_t position = field_position(table, field);
    return position ? read_unsigned(table.file, position, size) : fallback;
}

flat_table flat_root(flat_file *file) {
    return (flat_table){file, follow(file, 0)};
}

flat_table flat_child(flat_table table, int field) {
    const uint64_t position = field_position(table, field);
    return (flat_table){table.file, position ? follow(table.file, position) : 0};
}

flat_vector flat_list(flat_table table, int field, uint32_t item_size) {
    flat_vector vector = {.file = table.file, .item_size = item_size};
    const size_t start = flat_child(table, field).position;
    if (!start)
        return vector;
    const uint64_t count = read_unsigned(table.file, start, 4);
    vector.items = flat_bytes(table.file, (uint64_t)start + 4, count * item_size);
    vector.count = vector.items ? (uint32_t)count : 0;
    return vector;
}

const char *flat_string(flat_table table, int field) {
    const flat_vector text = flat_list(table, field, 1);
    if (!text.items)
        return "";
    const uint64_t end = (uint64_t)(text.items - table.file->data) + text.count;
    if (flat_bytes(table.file, end, 1) && text.items[text.count] == 0)
        return (const char *)text.items;
    table.file->damaged = true;
    return "";
}

int32_t flat_byte(flat_table table, int field) {
    return (int32_t)read_field(table, field, 1, 0);
}

int32_t flat_int(flat_table table, int field, int32_t fallback) {
    return (int32_t)read_field(table, field, 4, (uint32_t)fallback);
}

uint64_t flat_long(flat_table table, int field) {
    return read_field(table, field, 8, 0);
}

float flat_float(flat_table table, int field) {
    return bits_to_float((uint32_t)read_field(table, field, 4, 0));
}

bool flat_has(flat_table table, int field) {
    return field_position(table, field) != 0;
}

static bool has_item(flat_vector vector, uint64_t index) {
    if (index >= vector.count)
        vector.file->damaged = true;
    return index < vector.count;
}

int64_t flat_int_at(flat_vector vector, uint64_t index) {
    uint64_t value = 0;
    if (has_item(vector, index))
        memcpy(&value, vector.items + index * vector.item_size, vector.item_size);
    return vector.item_size == 4 ? (int32_t)value : (int64_t)value;
}

float flat_float_at(flat_vector vector, uint64_t index) {
    return bits_to_float((uint32_t)flat_int_at(vector, index));
}

flat_table flat_table_at(flat_vector vector, uint64_t index) {
    flat_file *file = vector.file;
    if (!has_item(vector, index))
        return (flat_table){file, 0};
    return (flat_table){file, follow(file, (uint64_t)(vector.items - file->data) + 4 * index)};
}

/* ---- FlexBuffers ----
 * Offsets point backwards, and a type byte ends with the width's logarithm. */

enum {
    FLEX_INT = 1,
    FLEX_UINT = 2,
    FLEX_FLOAT = 3,
    FLEX_MAP = 9,
    FLEX_INTS = 11,
    FLEX_UINTS = 12,
    FLEX_BOOL = 26
};

/* Where a map holds a value, in `width` bytes. The type of one that is absent is 0. */
typedef struct flex_entry {
    uint64_t position;
    size_t width;
    uint64_t type;
} flex_entry;

static size_t flex_width(flat_file *file, uint64_t width) {
    if (width == 1 || width == 2 || width == 4 || width == 8)
        return width;
    file->damaged = true;
    return 1;
}

static uint64_t flex_follow(flat_file *file, uint64_t position, size_t width) {
    return position - read_unsigned(file, position, width);
}

static double flex_scalar(uint64_t bits, size_t width, uint64_t type, double fallback) {
    const unsigned spare = 64 - 8 * (unsigned)width;
    double wide = 0;
    memcpy(&wide, &bits, sizeof wide);
    if (type == FLEX_FLOAT)
        return width == 8 ? wide : bits_to_float((uint32_t)bits);
    if (type == FLEX_INT)
        return (double)((int64_t)(bits << spare) >> spare);
    return type == FLEX_UINT || type == FLEX_BOOL ? (double)bits : fallback;
}

static flex_entry flex_find(flat_file *file, const char *key) {
    if (file->size == 0)
        return (flex_entry){0};
    const size_t root_width = flex_width(file, read_unsigned(file, file->size - 1, 1));
    const uint64_t root_type = read_unsigned(file, file->size - 2, 1);
    const size_t width = (size_t)1 << (root_type & 3);
    const uint64_t values = flex_follow(file, file->size - 2 - root_width, root_width);
    const uint64_t count = read_unsigned(file, values - width, width);
    const size_t key_width = flex_width(file, read_unsigned(file, values - 2 * width, width));
    const uint64_t keys = flex_follow(file, values - 3 * width, width);
    const size_t key_size = strlen(key) + 1;

    file->damaged |= root_type >> 2 != FLEX_MAP;
    for (uint64_t i = 0; i < count && !file->damaged; i++) {
        const uint64_t name = flex_follow(file, keys + i * key_width, key_width);
        if (name < file->size && key_size <= file->size - name &&
            memcmp(file->data + name, key, key_size) == 0)
            return (flex_entry){values + i * width, width,
                                read_unsigned(file, values + count * width + i, 1)};
    }
    return (flex_entry){0};
}

double flex_number(flat_vector bytes, const char *key, double fallback) {
    flat_file file = {bytes.items, bytes.count, false};
    const flex_entry e = flex_find(&file, key);
    const double value = e.type ? flex_scalar(read_unsigned(&file, e.position, e.width), e.width,
                                              e.type >> 2, fallback)
                                : fallback;
    bytes.file->damaged |= file.damaged;
    return value;
}

flat_vector flex_integers(flat_vector bytes, const char *key) {
    flat_file file = {bytes.items, bytes.count, false};
    const flex_entry e = flex_find(&file, key);
    flat_vector list = {.file = bytes.file, .item_size = 1U << (e.type & 3)};
    if (e.type >> 2 == FLEX_INTS || e.type >> 2 == FLEX_UINTS) {
        const uint64_t start = flex_follow(&file, e.position, e.width);
        const uint32_t count =
            (uint32_t)read_unsigned(&file, start - list.item_size, list.item_size);
        list.items = flat_bytes(&file, start, (uint64_t)count * list.item_size);
        list.count = list.items ? count : 0;
    }
    bytes.file->damaged |= file.damaged;
    return list;
}
