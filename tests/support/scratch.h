/* Files that a test program makes, in a folder of its own that is removed when the program ends.
 * The paths and texts returned last as long. */
#ifndef TESTS_SUPPORT_SCRATCH_H
#define TESTS_SUPPORT_SCRATCH_H

#include "support/test.h"

const char *scratch_format(const char *format, ...) NNC_PRINTF(1);

/* The absolute path for `name`, whose parent folders are made. */
const char *scratch_path(const char *name);
/* Each returns the path written. */
const char *scratch_write(const char *name, const void *data, size_t size);
const char *scratch_text(const char *name, const char *text);
const char *scratch_copy(const char *name, const char *from);

/* Any file's bytes, followed by a zero. `size` may be NULL. */
char *scratch_read(const char *path, size_t *size);

/* Prints both if `text` lacks `part`. */
bool text_contains(const char *text, const char *part);

#endif
