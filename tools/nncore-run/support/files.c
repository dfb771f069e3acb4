/* Whole files, as bytes or as text. */
#include "support/files.h"

#include "support/allocate.h"

#include <nncore/text.h>

#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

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

nnc_status read_text_file(const char *path, char **text) {
    size_t size = 0;
    const nnc_status status = read_file(path, text, &size);
    const size_t bad_line = *text ? nnc_text_from_file(*text, size) : 0;
    if (!bad_line)
        return status;
    free(*text);
    *text = NULL;
    return fail("%s: " NNC_NOT_UTF8_FORMAT, path, bad_line);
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
