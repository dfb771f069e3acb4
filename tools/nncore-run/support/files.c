/* Whole files, as bytes or as text. */
#include "support/files.h"

#include "support/allocate.h"
#include "support/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#define UTF8_MARK "\xef\xbb\xbf"

nnc_status read_file(const char *path, char **data, size_t *size) {
    enum { FIRST_ROOM_FOR_A_PIPE = 1 << 16 };
    *data = NULL;
    *size = 0;
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return fail_on_file(path, "open");
    struct stat facts;
    const bool sized = fstat(fileno(stream), &facts) == 0 && S_ISREG(facts.st_mode);
    char *bytes = NULL;
    for (size_t room = sized ? (size_t)facts.st_size + 1 : FIRST_ROOM_FOR_A_PIPE;; room *= 2) {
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

/* The three that Windows editors and spreadsheets save, by their names in iconv. */
static const char *encoding_of(const char *data, size_t size) {
    if (strncmp(data, "\xff\xfe", 2) == 0 || strncmp(data, "\xfe\xff", 2) == 0)
        return "UTF-16";
    return starts_with(data, UTF8_MARK) || is_utf8(data, size) ? "UTF-8" : "WINDOWS-1252";
}

/* Stops at the first bytes that are not of the encoding, and leaves a zero byte in their place. */
static nnc_status convert_to_utf8(char **data, size_t *size) {
    enum { MOST_GROWTH = 3 };
    const char *encoding = encoding_of(*data, *size);
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return fail("it is in %s, which this system cannot convert; save it as UTF-8", encoding);
    char *converted = allocate(*size + 1, MOST_GROWTH);
    size_t room = *size * MOST_GROWTH;
    char *from = *data;
    char *to = converted;
    const bool stopped = iconv(converter, &from, size, &to, &room) == (size_t)-1;
    iconv_close(converter);
    free(*data);
    *data = converted;
    *size = (size_t)(to - converted) + stopped;
    return NNC_OK;
}

static nnc_status clean_lines(char *text, size_t size) {
    char *end = text;
    size_t line = 1;
    for (size_t at = starts_with(text, UTF8_MARK) ? strlen(UTF8_MARK) : 0; at < size; at++) {
        if (text[at] == '\0')
            return fail("line %zu holds bytes that are not text; save the file as UTF-8", line);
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
    status = convert_to_utf8(text, &size);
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

nnc_status make_folders(const char *path) {
    char *partial = format_text("%s/", path);
    nnc_status status = NNC_OK;
    for (char *slash = partial; status == NNC_OK && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(partial, 0777) != 0 && errno != EEXIST)
            status = fail_on_file(partial, "make the folder");
        *slash = '/';
    }
    free(partial);
    return status;
}
