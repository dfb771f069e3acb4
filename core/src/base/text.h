/* Text as people type it. Letter case means ASCII's, whatever the locale. */
#ifndef CORE_BASE_TEXT_H
#define CORE_BASE_TEXT_H

#include "base/allocate.h"

#include <stdbool.h>

bool text_is_blank(char character);
/* Cuts the blanks off both ends, in place. */
char *text_trim(char *text);
void text_lower(char *text);
bool text_equal_folded(const char *a, const char *b);
/* Whether it is made of lower-case letters, digits, '_' and '-', as targets' and planners' are. */
bool text_is_name(const char *text);
/* Whether it holds '*', '?' or '['. */
bool text_is_glob(const char *text);
/* Matches byte by byte. A text that holds brackets matches itself too. */
bool text_matches_glob(const char *glob, const char *text);

/* Of the known words considered so far, the one that `typed` is most like. */
typedef struct nearest_word {
    const char *typed;
    const char *word; /* NULL until one has been considered */
    size_t distance;
} nearest_word;
void nearest_consider(nearest_word *nearest, const char *word);

#endif
