/* Writes JSON to a stream. Start with `json out = {stdout};`. Keys are NULL inside arrays and for
 * the outermost value, whose end also ends the line. */
#ifndef NNCORE_RUN_SUPPORT_JSON_H
#define NNCORE_RUN_SUPPORT_JSON_H

#include <nncore/base.h>

#include <stdbool.h>
#include <stdio.h>

typedef struct json {
    FILE *stream;
    int depth;
    bool needs_comma;
} json;

void json_begin_object(json *out, const char *key);
void json_end_object(json *out);
void json_begin_array(json *out, const char *key);
void json_end_array(json *out);

/* NULL is written as null, and bytes that are not UTF-8 as U+FFFD. */
void json_string(json *out, const char *key, const char *text);
void json_integer(json *out, const char *key, int64_t value);
void json_unsigned(json *out, const char *key, uint64_t value);
/* Whole numbers of up to 64 bits are exact, and others have nine digits. Infinities and NaN are
 * written as null. */
void json_number(json *out, const char *key, long double value);
void json_bool(json *out, const char *key, bool value);
/* An array with null for unknown dimensions, or null for an unknown rank. */
void json_shape(json *out, const char *key, const nnc_shape *shape);

#endif
