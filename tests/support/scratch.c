#include "support/scratch.h"

#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct kept {
    struct kept *next;
    max_align_t bytes[];
} kept;

static kept *everything;
static char folder[PATH_MAX];

static char *keep(size_t size) {
    kept *block = calloc(1, sizeof *block + size + 1);
    REQUIRE(block);
    block->next = everything;
    everything = block;
    return (char *)block->bytes;
}

const char *scratch_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = keep(length);
    va_start(arguments, format);
    vsnprintf(text, length + 1, format, arguments);
    va_end(arguments);
    return text;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts;
    (void)kind;
    (void)walk;
    return remove(path);
}

static void remove_folder(void) {
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *name) {
    if (!folder[0]) {
        char pattern[] = BUILD_DIR "/tests/scratch-XXXXXX";
        REQUIRE(mkdtemp(pattern) && realpath(pattern, folder));
        atexit(remove_folder);
    }
    const char *path = scratch_format("%s/%s", folder, name);
    for (const char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/'));)
        mkdir(scratch_format("%.*s", (int)(slash - path), path), 0700);
    return path;
}

const char *scratch_write(const char *name, const void *data, size_t size) {
    const char *path = scratch_path(name);
    remove(path); /* the old one may be mapped */
    FILE *stream = fopen(path, "wb");
    REQUIRE(stream);
    const bool whole = fwrite(data, 1, size, stream) == size;
    REQUIRE(fclose(stream) == 0 && whole);
    return path;
}

const char *scratch_text(const char *name, const char *text) {
    return scratch_write(name, text, strlen(text));
}

const char *scratch_copy(const char *name, const char *from) {
    size_t size = 0;
    const char *data = scratch_read(from, &size);
    return scratch_write(name, data, size);
}

char *scratch_read(const char *path, size_t *size) {
    struct stat facts;
    REQUIRE(stat(path, &facts) == 0);
    char *data = keep((size_t)facts.st_size);
    FILE *stream = fopen(path, "rb");
    REQUIRE(stream);
    const size_t length = fread(data, 1, (size_t)facts.st_size, stream);
    fclose(stream);
    if (size)
        *size = length;
    return data;
}

bool text_contains(const char *text, const char *part) {
    if (text && strstr(text, part))
        return true;
    printf("\n    wanted \"%s\" in \"%s\"\n", part, text ? text : "(null)");
    return false;
}
