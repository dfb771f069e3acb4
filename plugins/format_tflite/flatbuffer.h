/* Reads FlatBuffers that are not to be trusted. An access that would leave the file marks it as
 * damaged and gives what an absent field would, so callers check once, after a series of reads. */
#ifndef FORMAT_TFLITE_FLATBUFFER_H
#define FORMAT_TFLITE_FLATBUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct flat_file {
    const uint8_t *data;
    size_t size;
    bool damaged;
} flat_file;

/* An absent table has position zero, and none of its fields is present. */
typedef struct flat_table {
    flat_file *file;
    size_t position;
} flat_table;

/* All of its items lie within the file, at any alignment. An absent vector is empty. */
typedef struct flat_vector {
    flat_file *file;
    const uint8_t *items;
    uint32_t count;
    uint32_t item_size;
} flat_vector;

/* NULL unless all `size` bytes lie within the file. */
const uint8_t *flat_bytes(flat_file *file, uint64_t position, uint64_t size);

flat_table flat_root(flat_file *file);
flat_table flat_child(flat_table table, int field);
flat_vector flat_list(flat_table table, int field, uint32_t item_size);
/* Empty if absent. */
const char *flat_string(flat_table table, int field);

int32_t flat_byte(flat_table table, int field);
int32_t flat_int(flat_table table, int field, int32_t fallback);
uint64_t flat_long(flat_table table, int field);
float flat_float(flat_table table, int field);
bool flat_has(flat_table table, int field);

/* Items of one or two bytes are unsigned; wider ones are signed. */
int64_t flat_int_at(flat_vector vector, uint64_t index);
float flat_float_at(flat_vector vector, uint64_t index);
flat_table flat_table_at(flat_vector vector, uint64_t index);

/* The number under `key` in a FlexBuffer map, the form that custom operators' options take. */
double flex_number(flat_vector bytes, const char *key, double fallback);
/* Empty unless the key has a typed vector of integers. */
flat_vector flex_integers(flat_vector bytes, const char *key);

#endif
