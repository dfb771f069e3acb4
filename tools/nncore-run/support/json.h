/* JSON documents, on json-c. A document is built as a tree from json_create(), then written. Each
 * json_add_ call adds a member to an object, or for a NULL key an item to an array. */
#ifndef NNCORE_RUN_SUPPORT_JSON_H
#define NNCORE_RUN_SUPPORT_JSON_H

#include "support/failure.h"

#include <json-c/json_object.h>

#include <stdio.h>

/* An empty object. */
json_object *json_create(void);
/* Each returns the new, empty container, which `parent` owns. */
json_object *json_add_object(json_object *parent, const char *key);
json_object *json_add_array(json_object *parent, const char *key);

/* NULL becomes null. */
void json_add_string(json_object *parent, const char *key, const char *text);
void json_add_integer(json_object *parent, const char *key, int64_t value);
void json_add_unsigned(json_object *parent, const char *key, uint64_t value);
/* Whole numbers of up to 64 bits are exact, and others have nine digits. Infinities and NaN become
 * null. */
void json_add_number(json_object *parent, const char *key, double value);
/* The same, written as `digits`. */
void json_add_digits(json_object *parent, const char *key, double value, const char *digits);
void json_add_bool(json_object *parent, const char *key, bool value);
/* An array with null for unknown dimensions, or null for an unknown rank. */
void json_add_shape(json_object *parent, const char *key, const nnc_shape *shape);

/* Both release the document. Bytes that are not UTF-8 are written as U+FFFD. */
void json_print(json_object *document); /* indented, to standard output */
void json_write_compact(FILE *stream, json_object *document);

/* Reads a file that holds one object. Release that with json_object_put(). */
nnc_status json_read_object(const char *path, json_object **document);

#endif
