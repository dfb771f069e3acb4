/* Text for people. Names come from other people's files, so they must not steer a terminal. */
#ifndef NNCORE_RUN_SUPPORT_TEXT_H
#define NNCORE_RUN_SUPPORT_TEXT_H

#include <nncore/util.h>

static inline bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The ending of a noun that is counted. */
static inline const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

/* One character of UTF-8 text. A byte that starts none is one by itself, and not `valid`. */
typedef struct character {
    uint32_t code;
    size_t length;
    bool valid;
} character;

character read_character(const char *text);
/* Valid, and not a control character or one of the two that XML forbids. */
bool is_printable(character letter);

/* Puts '?' in place of each character that is neither printable nor in `allowed`. Returns `text`.
 */
char *make_printable(char *text, const char *allowed);

/* By value, so that it can stand among printf()'s arguments. */
typedef struct short_text {
    char text[NNC_MAX_RANK * 21];
} short_text;

/* A printable copy of a name, cut short if it is long. */
short_text printable(const char *name);
/* As "1x3x?x?" or "scalar". */
short_text shape_text(const nnc_shape *shape);
/* As "640 B" or "1.50 MiB". */
short_text size_text(uint64_t bytes);

#endif
