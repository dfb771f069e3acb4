/* Letter case, globs and spelling distance. */
#include "base/text.h"

#include "base/c_locale.h"
#include "base/numbers.h"

#include <fnmatch.h>
#include <string.h>

bool text_is_blank(char character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
}

char *text_trim(char *text) {
    while (text_is_blank(*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && text_is_blank(text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

static int lower(char character) {
    return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
}

void text_lower(char *text) {
    for (; *text; text++)
        *text = (char)lower(*text);
}

bool text_equal_folded(const char *a, const char *b) {
    for (; *a && lower(*a) == lower(*b); b++)
        a++;
    return *a == '\0' && *b == '\0';
}

bool text_is_name(const char *text) {
    return text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_-")] == '\0';
}

bool text_is_glob(const char *text) {
    return strpbrk(text, "*?[") != NULL;
}

bool text_matches_glob(const char *glob, const char *text) {
    locale_t previous = c_locale_enter();
    const bool matches = strcmp(glob, text) == 0 || fnmatch(glob, text, FNM_NOESCAPE) == 0;
    c_locale_leave(previous);
    return matches;
}

/* Levenshtein's, over the start of each word. */
static size_t edit_distance(const char *a, const char *b) {
    enum { LONGEST = 64 };
    const size_t a_length = strnlen(a, LONGEST);
    const size_t b_length = strnlen(b, LONGEST);
    size_t row[LONGEST + 1] = {0};
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            const size_t replaced = diagonal + (lower(a[i]) != lower(b[j]));
            diagonal = row[j + 1];
            row[j + 1] = smaller_of(replaced, smaller_of(row[j], diagonal) + 1);
        }
    }
    return row[b_length];
}

void nearest_consider(nearest_word *nearest, const char *word) {
    const size_t distance = edit_distance(nearest->typed, word);
    if (!nearest->word || distance < nearest->distance) {
        nearest->word = word;
        nearest->distance = distance;
    }
}
