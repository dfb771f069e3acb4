/* A streaming JSON writer. */
#include "support/json.h"

#include "support/text.h"

#include <inttypes.h>
#include <math.h>

static void write_quoted(FILE *stream, const char *text) {
    enum { REPLACEMENT_CHARACTER = 0xfffd };
    fputc('"', stream);
    while (*text) {
        const character letter = read_character(text);
        if (!is_printable(letter))
            fprintf(stream, "\\u%04" PRIx32, letter.valid ? letter.code : REPLACEMENT_CHARACTER);
        else if (*text == '"' || *text == '\\')
            fprintf(stream, "\\%c", *text);
        else
            fwrite(text, 1, letter.length, stream);
        text += letter.length;
    }
    fputc('"', stream);
}

/* The two outer levels get a line for each member; deeper ones stay on their parent's line. */
enum { LINED_DEPTH = 2 };

static void begin_value(json *out, const char *key) {
    if (out->needs_comma)
        fputs(out->depth > LINED_DEPTH ? ", " : ",", out->stream);
    if (out->depth > 0 && out->depth <= LINED_DEPTH)
        fprintf(out->stream, "\n%*s", 2 * out->depth, "");
    if (key) {
        write_quoted(out->stream, key);
        fputs(": ", out->stream);
    }
    out->needs_comma = true;
}

static void begin_container(json *out, const char *key, char bracket) {
    begin_value(out, key);
    fputc(bracket, out->stream);
    out->depth++;
    out->needs_comma = false;
}

static void end_container(json *out, char bracket) {
    if (out->depth-- <= LINED_DEPTH && out->needs_comma)
        fprintf(out->stream, "\n%*s", 2 * out->depth, "");
    fprintf(out->stream, "%c%s", bracket, out->depth ? "" : "\n");
    out->needs_comma = out->depth > 0;
}

void json_begin_object(json *out, const char *key) {
    begin_container(out, key, '{');
}

void json_end_object(json *out) {
    end_container(out, '}');
}

void json_begin_array(json *out, const char *key) {
    begin_container(out, key, '[');
}

void json_end_array(json *out) {
    end_container(out, ']');
}

void json_string(json *out, const char *key, const char *text) {
    begin_value(out, key);
    if (text)
        write_quoted(out->stream, text);
    else
        fputs("null", out->stream);
}

void json_integer(json *out, const char *key, int64_t value) {
    begin_value(out, key);
    fprintf(out->stream, "%" PRId64, value);
}

void json_unsigned(json *out, const char *key, uint64_t value) {
    begin_value(out, key);
    fprintf(out->stream, "%" PRIu64, value);
}

void json_number(json *out, const char *key, long double value) {
    begin_value(out, key);
    if (!isfinite(value))
        fputs("null", out->stream);
    else if (value == truncl(value) && fabsl(value) <= (long double)UINT64_MAX)
        fprintf(out->stream, "%.0Lf", value);
    else
        fprintf(out->stream, "%.9Lg", value);
}

void json_bool(json *out, const char *key, bool value) {
    begin_value(out, key);
    fputs(value ? "true" : "false", out->stream);
}

void json_shape(json *out, const char *key, const nnc_shape *shape) {
    if (shape->rank < 0) {
        json_string(out, key, NULL);
        return;
    }
    json_begin_array(out, key);
    for (int64_t axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] < 0)
            json_string(out, NULL, NULL);
        else
            json_integer(out, NULL, shape->dims[axis]);
    json_end_array(out);
}
