/* Comparisons that ignore letter case, whatever the locale. */
#ifndef COMMON_ASCII_H
#define COMMON_ASCII_H

#include <stdbool.h>
#include <string.h>

static inline int ascii_lower(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static inline bool ascii_starts_with(const char *text, const char *start) {
    for (; *start; text++, start++)
        if (ascii_lower(*text) != ascii_lower(*start))
            return false;
    return true;
}

static inline bool ascii_equal(const char *a, const char *b) {
    return strlen(a) == strlen(b) && ascii_starts_with(a, b);
}

static inline bool ascii_contains(const char *text, const char *part) {
    for (; *text; text++)
        if (ascii_starts_with(text, part))
            return true;
    return false;
}

#endif
