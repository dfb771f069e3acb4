/* The tool's rules for numbers and text in JSON. */
#include "support/json.h"

#include "support/allocate.h"
#include "support/files.h"
#include "support/text.h"

#include <json-c/json_tokener.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* json-c takes NULL for null. */
static json_object *add(json_object *parent, const char *key, json_object *value) {
    if (key ? json_object_object_add(parent, key, value) : json_object_array_add(parent, value))
        exit_out_of_memory();
    return value;
}

json_object *json_create(void) {
    return or_exit(json_object_new_object());
}

json_object *json_add_object(json_object *parent, const char *key) {
    return add(parent, key, json_create());
}

json_object *json_add_array(json_object *parent, const char *key) {
    return add(parent, key, or_exit(json_object_new_array()));
}

void json_add_string(json_object *parent, const char *key, const char *text) {
    add(parent, key, text ? or_exit(json_object_new_string(text)) : NULL);
}

void json_add_integer(json_object *parent, const char *key, int64_t value) {
    add(parent, key, or_exit(json_object_new_int64(value)));
}

void json_add_unsigned(json_object *parent, const char *key, uint64_t value) {
    add(parent, key, or_exit(json_object_new_uint64(value)));
}

void json_add_digits(json_object *parent, const char *key, double value, const char *digits) {
    add(parent, key, isfinite(value) ? or_exit(json_object_new_double_s(value, digits)) : NULL);
}

void json_add_number(json_object *parent, const char *key, double value) {
    const bool is_whole = value == trunc(value) && fabs(value) <= 0x1p64;
    char digits[32];
    snprintf(digits, sizeof digits, is_whole ? "%.0f" : "%.9g", value);
    json_add_digits(parent, key, value, digits);
}

void json_add_bool(json_object *parent, const char *key, bool value) {
    add(parent, key, or_exit(json_object_new_boolean(value)));
}

void json_add_shape(json_object *parent, const char *key, const nnc_shape *shape) {
    json_object *dims = shape->rank < 0 ? add(parent, key, NULL) : json_add_array(parent, key);
    for (int64_t axis = 0; axis < shape->rank; axis++)
        json_add_number(dims, NULL, shape->dims[axis] < 0 ? NAN : (double)shape->dims[axis]);
}

/* json-c passes on bytes that are not UTF-8, and the controls above ASCII's, which steer terminals
 * too. Both can only stand in a string, so they are escaped here. */
static void write_document(FILE *stream, json_object *document, int layout) {
    enum { REPLACEMENT_CHARACTER = 0xfffd };
    const char *text =
        json_object_to_json_string_ext(document, layout | JSON_C_TO_STRING_NOSLASHESCAPE);
    if (!text)
        exit_out_of_memory();
    while (*text) {
        const character letter = read_character(text);
        if (is_printable(letter) || *text == '\n')
            fwrite(text, 1, letter.length, stream);
        else
            fprintf(stream, "\\u%04" PRIx32, letter.valid ? letter.code : REPLACEMENT_CHARACTER);
        text += letter.length;
    }
    json_object_put(document);
}

void json_print(json_object *document) {
    write_document(stdout, document, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
    putchar('\n');
}

void json_write_compact(FILE *stream, json_object *document) {
    write_document(stream, document, JSON_C_TO_STRING_PLAIN);
}

static nnc_status parse_object(const char *text, json_object **document) {
    json_tokener *parser = or_exit(json_tokener_new());
    *document = json_tokener_parse_ex(parser, text, -1);
    const enum json_tokener_error error = json_tokener_get_error(parser);
    const size_t used = strnlen(text, json_tokener_get_parse_end(parser));
    json_tokener_free(parser);
    const bool is_object = json_object_is_type(*document, json_type_object);
    if (is_object && !text[used])
        return NNC_OK;
    json_object_put(*document);
    *document = NULL;
    size_t line = 1;
    for (size_t at = 0; at < used; at++)
        line += text[at] == '\n' && text[at + 1];
    return fail("line %zu: expected a JSON object: %s", line,
                error       ? json_tokener_error_desc(error)
                : is_object ? "more text follows it"
                            : "this is another kind of value");
}

nnc_status json_read_object(const char *path, json_object **document) {
    char *text = NULL;
    *document = NULL;
    NNC_TRY(read_text_file(path, &text));
    const nnc_status status = parse_object(text, document);
    free(text);
    return explain(status, "%s", path);
}
