/* UTF-8, and the short forms of names, shapes and sizes. */
#include "support/text.h"

#include <nncore/text.h>

#include <inttypes.h>
#include <stdio.h>

character read_character(const char *text) {
    uint32_t code = 0;
    const size_t length = nnc_utf8_decode(text, &code);
    return (character){code, length ? length : 1, length > 0};
}

bool is_printable(character letter) {
    const bool is_control = letter.code < ' ' || (letter.code >= 0x7f && letter.code <= 0x9f);
    return letter.valid && !is_control && letter.code != 0xfffe && letter.code != 0xffff;
}

char *make_printable(char *text, const char *allowed) {
    char *end = text;
    for (const char *at = text; *at;) {
        const character letter = read_character(at);
        if (is_printable(letter) || strchr(allowed, *at))
            end = (char *)memmove(end, at, letter.length) + letter.length;
        else
            *end++ = '?';
        at += letter.length;
    }
    *end = '\0';
    return text;
}

short_text printable(const char *name) {
    enum { LONGEST_CHARACTER = 4 };
    short_text result = {""};
    size_t kept = 0;
    while (name[kept] && kept + LONGEST_CHARACTER + sizeof "..." < sizeof result.text)
        kept += read_character(name + kept).length;
    stpcpy(mempcpy(result.text, name, kept), name[kept] ? "..." : "");
    make_printable(result.text, "");
    return result;
}

short_text shape_text(const nnc_shape *shape) {
    if (shape->rank <= 0)
        return shape->rank ? (short_text){"unknown"} : (short_text){"scalar"};
    short_text result = {""};
    char *end = result.text;
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        end = stpcpy(end, axis ? "x" : "");
        if (shape->dims[axis] < 0)
            end = stpcpy(end, "?");
        else
            end += sprintf(end, "%" PRId64, shape->dims[axis]);
    }
    return result;
}

short_text size_text(uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    short_text result;
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < NNC_COUNT(units); unit++)
        amount /= 1024;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit ? 2 : 0, amount, units[unit]);
    return result;
}
