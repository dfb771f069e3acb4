/* Reading and writing text for people. */
#ifndef NNCORE_RUN_TEXT_H
#define NNCORE_RUN_TEXT_H

#include "failure.h"

#include <stdio.h>

/* Reads a whole file, followed by a zero byte, into memory to free(). */
nnc_status read_file(const char *path, char **data, size_t *size);
/* Reads a file in UTF-8, UTF-16, UTF-32 or Windows-1252 as UTF-8 with no byte-order mark and with
 * every line ending in '\n'. The caller frees it. */
nnc_status read_text_file(const char *path, char **text);

nnc_status create_file(const char *path, FILE **stream);
/* Reports any write that failed on the way. */
nnc_status close_file(const char *path, FILE *stream);

/* The length of the UTF-8 character at `text`; zero if the bytes there are not one. */
size_t utf8_length(const char *text);
/* Such as ".csv". Ignores letter case. */
bool has_extension(const char *path, const char *extension);

/* By value, so that it can stand among printf()'s arguments. */
typedef struct short_text {
    char text[NNC_MAX_RANK * 21];
} short_text;

/* As "1x3x?x?" or "scalar". */
short_text shape_text(const nnc_shape *shape);
/* As "640 B" or "1.50 MiB". */
short_text size_text(uint64_t bytes);
/* A name from a model, cut short and with its control characters shown as '?'. */
short_text printable(const char *name);

#endif
