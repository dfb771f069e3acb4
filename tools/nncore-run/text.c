#include "text.h"

#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

nnc_status read_file(const char *path, char **data, size_t *size) {
    *data = NULL;
    *size = 0;
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return fail_on_file(path, "open");
    struct stat facts;
    const bool sized = fstat(fileno(stream), &facts) == 0 && S_ISREG(facts.st_mode);
    char *bytes = NULL;
    for (size_t room = sized ? (size_t)facts.st_size + 1 : 1 << 16;; room *= 2) {
        bytes = reallocate(bytes, room, 1);
        *size += fread(bytes + *size, 1, room - *size, stream);
        if (*size < room)
            break;
    }
    bytes[*size] = '\0';
    const nnc_status status = ferror(stream) ? fail_on_file(path, "read") : NNC_OK;
    fclose(stream);
    if (status == NNC_OK)
        *data = bytes;
    else
        free(bytes);
    return status;
}

size_t utf8_length(const char *text) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t lead = (uint8_t)text[0];
    if (lead < 0x80)
        return 1;
    const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    uint32_t code = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    const bool valid = lead >= 0xc0 && lead < 0xf8 && code >= least[length] && code <= 0x10ffff &&
                       (code & ~0x7ffU) != 0xd800;
    return valid ? length : 0;
}

/* NULL for UTF-8. Without a byte-order mark, the zeros around a first ASCII character tell. */
static const char *guess_encoding(const char *data, size_t size) {
    if (size >= 4 && data[0] && !data[2] && !data[3])
        return "UTF-32LE";
    if (size >= 4 && !data[0] && !data[1])
        return "UTF-32BE";
    if (size >= 2 && (memcmp(data, "\xff\xfe", 2) == 0 || !data[1]))
        return "UTF-16LE";
    if (size >= 2 && (memcmp(data, "\xfe\xff", 2) == 0 || !data[0]))
        return "UTF-16BE";
    for (size_t at = 0; at < size; at += utf8_length(data + at))
        if (!utf8_length(data + at))
            return "WINDOWS-1252";
    return NULL;
}

static nnc_status convert_to_utf8(const char *encoding, char **data, size_t *size) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return fail("it is in %s, which this system cannot convert; save it as UTF-8", encoding);
    size_t room = *size * 3;
    char *converted = allocate(room + 1, 1);
    char *from = *data;
    char *to = converted;
    const bool whole = iconv(converter, &from, size, &to, &room) != (size_t)-1;
    iconv_close(converter);
    free(*data);
    *data = converted;
    *size = (size_t)(to - converted);
    return whole ? NNC_OK : fail("it is neither UTF-8 nor %s text", encoding);
}

static nnc_status clean_lines(char *text, size_t size) {
    char *end = text;
    size_t line = 1;
    for (size_t at = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; at < size; at++) {
        if (text[at] == '\0')
            return fail("line %zu holds bytes that are not text", line);
        if (text[at] == '\r' && text[at + 1] == '\n')
            continue;
        *end = (char)(text[at] == '\r' ? '\n' : text[at]);
        line += *end++ == '\n';
    }
    *end = '\0';
    return NNC_OK;
}

nnc_status read_text_file(const char *path, char **text) {
    size_t size = 0;
    nnc_status status = read_file(path, text, &size);
    if (!*text)
        return status;
    const char *encoding = guess_encoding(*text, size);
    if (encoding)
        status = convert_to_utf8(encoding, text, &size);
    if (status == NNC_OK)
        status = clean_lines(*text, size);
    if (status != NNC_OK) {
        free(*text);
        *text = NULL;
    }
    return explain(status, "%s", path);
}

nnc_status create_file(const char *path, FILE **stream) {
    *stream = fopen(path, "wb");
    return *stream ? NNC_OK : fail_on_file(path, "write");
}

nnc_status close_file(const char *path, FILE *stream) {
    const bool failed = ferror(stream);
    return fclose(stream) != 0 || failed ? fail_on_file(path, "write") : NNC_OK;
}

bool has_extension(const char *path, const char *extension) {
    const size_t length = strlen(path);
    const size_t wanted = strlen(extension);
    return length >= wanted && strcasecmp(path + length - wanted, extension) == 0;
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

short_text printable(const char *name) {
    short_text result = {""};
    char *end = result.text;
    while (*name && end < result.text + sizeof result.text - 8) {
        const size_t length = utf8_length(name);
        const bool shown = length && (uint8_t)*name >= ' ' && *name != 0x7f;
        end = mempcpy(end, shown ? name : "?", shown ? length : 1);
        name += length ? length : 1;
    }
    stpcpy(end, *name ? "..." : "");
    return result;
}
