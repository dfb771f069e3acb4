/* Letter case, globs, spelling distance and the encodings of text files. */
#include "support/text.h"

#include "support/c_locale.h"
#include "support/error.h"
#include "support/numbers.h"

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

typedef struct encoding {
    size_t width;
    bool big_endian;
} encoding;

/* By the byte-order mark, or by the zeros around a first character that is ASCII. */
static encoding detect_encoding(const uint8_t *bytes, size_t size) {
    if (size >= 4 && bytes[0] && !bytes[2] && !bytes[3])
        return (encoding){4, false};
    if (size >= 4 && !bytes[0] && !bytes[1] && bytes[3])
        return (encoding){4, true};
    if (size >= 2 && ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] && !bytes[1])))
        return (encoding){2, false};
    if (size >= 2 && ((bytes[0] == 0xfe && bytes[1] == 0xff) || (!bytes[0] && bytes[1])))
        return (encoding){2, true};
    return (encoding){1, false};
}

static uint32_t read_unit(const uint8_t *bytes, encoding from) {
    uint32_t unit = 0;
    for (size_t i = 0; i < from.width; i++)
        unit = unit << 8 | bytes[from.big_endian ? i : from.width - 1 - i];
    return unit;
}

static char *write_utf8(char *end, uint32_t code) {
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    const int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *end++ = (char)(leads[following] | code >> (6 * following));
    for (int i = following - 1; i >= 0; i--)
        *end++ = (char)(0x80 | (code >> (6 * i) & 0x3f));
    return end;
}

enum { SURROGATE_BITS = 0x3ff, HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00 };

static bool is_surrogate(uint32_t unit, uint32_t half) {
    return (unit & ~(uint32_t)SURROGATE_BITS) == half;
}

/* Reads a byte of UTF-8, or else a whole character, and moves past it. Zero if it is not text. */
static uint32_t read_code(const uint8_t **next, const uint8_t *end, encoding from) {
    const uint32_t unit = read_unit(*next, from);
    *next += from.width;
    if (!is_surrogate(unit, HIGH_SURROGATE))
        return unit > 0x10ffff || is_surrogate(unit, LOW_SURROGATE) ? 0 : unit;
    const uint32_t low = from.width == 2 && end - *next >= 2 ? read_unit(*next, from) : 0;
    if (!is_surrogate(low, LOW_SURROGATE))
        return 0;
    *next += from.width;
    return 0x10000 + ((unit & SURROGATE_BITS) << 10 | (low & SURROGATE_BITS));
}

nnc_status text_decode(nnc_pool *pool, const void *bytes, size_t size, char **text) {
    static const char no_break_space[] = "\xc2\xa0";
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const encoding from = detect_encoding(bytes, size);
    char *start = pool_allocate(pool, size + 1, from.width == 2 ? 2 : 1);
    if (!start)
        return NNC_ERROR_NO_MEMORY;
    char *end = start;
    size_t line = 1;
    const uint8_t *stop = (const uint8_t *)bytes + size / from.width * from.width;
    for (const uint8_t *next = bytes; next < stop;) {
        const uint32_t code = read_code(&next, stop, from);
        if (code == 0)
            return error_set(NNC_ERROR_CONFIG, "line %zu holds bytes that are not text", line);
        line += code == '\n';
        if (from.width == 1)
            *end++ = (char)code;
        else
            end = write_utf8(end, code);
        if (end - start >= 2 && memcmp(end - 2, no_break_space, 2) == 0) {
            *--end = '\0';
            end[-1] = ' ';
        }
    }
    *text = strncmp(start, byte_order_mark, 3) == 0 ? start + 3 : start;
    return NNC_OK;
}
