/* Reading and writing whole files. A failure's message starts with the path. */
#ifndef NNCORE_RUN_SUPPORT_FILES_H
#define NNCORE_RUN_SUPPORT_FILES_H

#include "support/failure.h"

#include <stdio.h>

/* Reads a whole file, followed by a zero byte, into memory to free(). */
nnc_status read_file(const char *path, char **data, size_t *size);
/* Reads a file in UTF-8. The text, which the caller frees, has no byte-order mark, and its lines
 * end in '\n'. */
nnc_status read_text_file(const char *path, char **text);

nnc_status create_file(const char *path, FILE **stream);
/* Reports any write that failed on the way. */
nnc_status close_file(const char *path, FILE *stream);
/* Makes a folder and its parents, unless they exist. */
nnc_status make_folders(const char *path);

/* Such as ".csv". Ignores letter case. */
bool has_extension(const char *path, const char *extension);

#endif
