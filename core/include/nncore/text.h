/* Text files, sizes and ranges, read by the same rules in the library, its plugins and its tool.
 * Nothing here depends on the locale or is part of the ABI. */
#ifndef NNCORE_TEXT_H
#define NNCORE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Decodes the first character of a text that ends with a zero, and returns its length in bytes.
 * Zero if the bytes there are not UTF-8. */
static inline size_t nnc_utf8_decode(const char *text, uint32_t *code) {
    static const uint32_t least_code[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t lead = (uint8_t)text[0];
    *code = lead;
    if (lead < 0xc0 || lead >= 0xf8)
        return lead < 0x80;
    const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    *code = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3f);
    }
    const bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least_code[length] || *code > 0x10ffff || is_surrogate ? 0 : length;
}

/* The message for the line that nnc_text_from_file() returns. */
#define NNC_NOT_UTF8_FORMAT "line %zu of the file is not UTF-8 text; save it as UTF-8"

/* Turns a text file's `size` bytes, which a zero follows, into a C string in place: without a
 * byte-order mark, and with '\n' for every kind of line end. Returns zero, or else the number of
 * the first line that is not UTF-8 or that holds a zero byte, as UTF-16 and UTF-32 do. */
static inline size_t nnc_text_from_file(char *bytes, size_t size) {
    char *end = bytes;
    size_t line = 1;
    for (size_t at = strncmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; at < size;) {
        uint32_t code = 0;
        size_t length = nnc_utf8_decode(bytes + at, &code);
        if (length == 0 || code == 0)
            return line;
        if (code == '\r' || code == '\n') {
            at += code == '\r' && bytes[at + 1] == '\n' ? 2 : 1;
            *end++ = '\n';
            line++;
            continue;
        }
        for (; length > 0; length--)
            *end++ = bytes[at++];
    }
    *end = '\0';
    return 0;
}

/* Reads decimal digits, and moves past them. False if there are none, or if they overflow. */
static inline bool nnc_read_digits(const char **cursor, uint64_t *number) {
    const char *start = *cursor;
    for (*number = 0; **cursor >= '0' && **cursor <= '9'; (*cursor)++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, **cursor - '0', number))
            return false;
    return *cursor != start;
}

/* The bytes in a unit such as "MiB" or "kB", whatever its letter case. Zero if it is none. */
static inline uint64_t nnc_size_unit(const char *text) {
    static const struct {
        const char *name;
        uint64_t bytes;
    } units[] = {{"", 1},
                 {"b", 1},
                 {"bytes", 1},
                 {"k", 1 << 10},
                 {"m", 1 << 20},
                 {"g", 1 << 30},
                 {"kib", 1 << 10},
                 {"mib", 1 << 20},
                 {"gib", 1 << 30},
                 {"kb", 1000},
                 {"mb", 1000000},
                 {"gb", 1000000000},
                 {"tib", UINT64_C(1) << 40}};
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        size_t same = 0;
        while (units[i].name[same] && (text[same] | ('a' - 'A')) == units[i].name[same])
            same++;
        if (!units[i].name[same] && !text[same])
            return units[i].bytes;
    }
    return 0;
}

/* Reads a size such as "65536", "512 KiB", "1.5MB" or "2e6". A fraction of plain bytes is refused:
 * in some countries, "1.024" is 1024. */
static inline bool nnc_parse_size(const char *text, uint64_t *bytes) {
    uint64_t whole = 0;
    text += *text == '+';
    const bool starts_at_point = text[0] == '.' && text[1] >= '0' && text[1] <= '9';
    if (!starts_at_point && !nnc_read_digits(&text, &whole))
        return false;
    const bool has_point = *text == '.';
    double fraction = 0;
    double place = 1;
    for (text += has_point; *text >= '0' && *text <= '9'; text++) {
        place /= 10;
        fraction += (*text - '0') * place;
    }
    uint64_t exponent = 0;
    if (*text == 'e' || *text == 'E') {
        text += text[1] == '+' ? 2 : 1;
        if (!nnc_read_digits(&text, &exponent))
            return false;
    }
    uint64_t scale = nnc_size_unit(text + strspn(text, " \t"));
    for (; scale > 0 && exponent > 0; exponent--)
        if (__builtin_mul_overflow(scale, 10, &scale))
            return false;
    return scale > (has_point ? 1 : 0) && !__builtin_mul_overflow(whole, scale, bytes) &&
           !__builtin_add_overflow(*bytes, (uint64_t)(fraction * (double)scale + 0.5), bytes);
}

/* The sizes that a symbol of a model's inputs takes. */
typedef struct nnc_range {
    const char *symbol; /* not terminated */
    size_t symbol_length;
    int64_t low, high, step;
} nnc_range;

/* Reads SYMBOL=LOW..HIGH or SYMBOL=LOW..HIGH/STEP. The range borrows the text. */
static inline bool nnc_parse_range(const char *text, nnc_range *range) {
    const char *rest = strrchr(text, '=');
    uint64_t low = 0, high = 0, step = 1;
    if (!rest)
        return false;
    range->symbol = text;
    range->symbol_length = (size_t)(rest - text);
    while (range->symbol_length > 0 && text[range->symbol_length - 1] == ' ')
        range->symbol_length--;
    rest += 1 + strspn(rest + 1, " ");
    if (!nnc_read_digits(&rest, &low) || strncmp(rest, "..", 2) != 0)
        return false;
    rest += 2;
    if (!nnc_read_digits(&rest, &high))
        return false;
    const bool has_step = *rest == '/';
    rest += has_step;
    if ((has_step && !nnc_read_digits(&rest, &step)) || *rest || low > high || high > INT32_MAX ||
        step < 1 || step > INT32_MAX)
        return false;
    range->low = (int64_t)low;
    range->high = (int64_t)high;
    range->step = (int64_t)step;
    return true;
}

static inline uint64_t nnc_range_count(const nnc_range *range) {
    return (uint64_t)((range->high - range->low) / range->step) + 1;
}

/* `symbol` may be NULL. */
static inline bool nnc_range_is_of(const nnc_range *range, const char *symbol) {
    return symbol && strlen(symbol) == range->symbol_length &&
           memcmp(symbol, range->symbol, range->symbol_length) == 0;
}

#endif
