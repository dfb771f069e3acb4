/* inih splits long lines, cuts section names short, takes an indented line to continue the one
 * before and counts no lines, and its options are global to the process. So it is fed one clean
 * line at a time, and section names and values are taken from the uncut line. */
#include "config/ini.h"

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

#include <nncore/text.h>
#include <nncore/util.h>

#include <ini.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_FILE = 1 << 20 };

typedef struct ini_source {
    settings *layer;
    nnc_pool *scratch;
    const char *name;
    const char *folder;
    char *unread;
    int line_number;
    char *line;         /* without indentation and comment */
    const char *copy;   /* inih's, which may be shorter */
    bool line_is_a_key; /* and inih has yet to hand it over */
    const char *section;
    nnc_status status;
} ini_source;

static char *take_line(ini_source *source) {
    char *line = source->unread;
    char *end = strchrnul(line, '\n');
    source->unread = end + (*end != '\0');
    source->line_number++;
    *end = '\0';
    return line;
}

/* A comment starts the line or follows a blank, outside the quotes around a value. */
static char *without_comment(char *line) {
    char previous = '\0'; /* not counting blanks */
    for (char *at = line; *at; at++) {
        if ((*at == ';' || *at == '#') &&
            (at == line || text_is_blank(at[-1]) || (previous && strchr("]\"'", previous)))) {
            *at = '\0';
            break;
        }
        const bool starts_value = previous == '=' || previous == ':';
        if (starts_value && (*at == '"' || *at == '\'') && strchr(at + 1, *at))
            at = strchr(at + 1, *at);
        if (!text_is_blank(*at))
            previous = *at;
    }
    return text_trim(line);
}

static char *without_quotes(char *value) {
    const size_t length = strlen(value);
    if (length < 2 || (value[0] != '"' && value[0] != '\'') || value[length - 1] != value[0])
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

static void refuse_line(ini_source *source, const char *cause) {
    source->status = error_set(NNC_ERROR_CONFIG, "%s:%d: %s, in '%.80s'", source->name,
                               source->line_number, cause, source->line);
}

static void enter_section(ini_source *source) {
    char *last = source->line + strlen(source->line) - 1;
    if (*last != ']') {
        refuse_line(source, "a section's line must end with ']'");
        return;
    }
    *last = '\0';
    source->section = text_trim(source->line + 1);
}

static char *feed_line(char *buffer, int capacity, void *user) {
    ini_source *source = user;
    if (source->line_is_a_key)
        refuse_line(source, "expected 'key = value' or '[section]'");
    if (source->status != NNC_OK || !*source->unread)
        return NULL;
    source->line = without_comment(take_line(source));
    source->copy = buffer;
    source->line_is_a_key = source->line[0] && source->line[0] != '[';
    if (source->line[0] == '[')
        enter_section(source);
    snprintf(buffer, (size_t)capacity - 2, "%s", source->line_is_a_key ? source->line : "");
    return buffer;
}

static int take_key(void *user, const char *section, const char *name, const char *value) {
    (void)section;
    ini_source *source = user;
    source->line_is_a_key = false;
    const char *whole_value = without_quotes(text_trim(source->line + (value - source->copy)));
    const char *key =
        pool_format(source->scratch, "%s%s%s", source->section, *source->section ? "." : "", name);
    const char *origin = pool_format(source->scratch, "%s:%d", source->name, source->line_number);
    source->status =
        key && origin ? settings_set_from(source->layer, key, whole_value, origin, source->folder)
                      : NNC_ERROR_NO_MEMORY;
    return source->status == NNC_OK;
}

/* Text that is pasted from a web page brings these along. */
static void replace_no_break_spaces(char *text) {
    char *end = text;
    for (; *text; text++) {
        const bool is_space = strncmp(text, "\xc2\xa0", 2) == 0;
        *end++ = (char)(is_space ? ' ' : *text);
        text += is_space;
    }
    *end = '\0';
}

static nnc_status take_text(ini_source *source, const void *bytes, size_t size) {
    source->unread = POOL_NEW(source->scratch, char, size + 1);
    if (!source->unread)
        return NNC_ERROR_NO_MEMORY;
    const size_t bad_line = nnc_text_from_file(memcpy(source->unread, bytes, size), size);
    if (bad_line)
        return error_set(NNC_ERROR_CONFIG, NNC_NOT_UTF8_FORMAT, bad_line);
    replace_no_break_spaces(source->unread);
    return NNC_OK;
}

nnc_status ini_read_bytes(const nnc_allocator *allocator, settings *layer, const void *bytes,
                          size_t size, const char *name, const char *folder) {
    ini_source source = {layer, pool_create(allocator), name, folder, .section = ""};
    if (!source.scratch)
        return NNC_ERROR_NO_MEMORY;
    source.status = error_explain(take_text(&source, bytes, size), "%s", name);
    if (source.status == NNC_OK && ini_parse_stream(feed_line, &source, take_key, &source) != 0 &&
        source.status == NNC_OK)
        source.status = error_set(NNC_ERROR_CONFIG, "%s:%d: not INI", name, source.line_number);
    pool_destroy(source.scratch);
    return source.status;
}

nnc_status ini_read_file(const nnc_allocator *allocator, settings *layer, const char *path) {
    char given[PATH_MAX];
    char folder[PATH_MAX];
    const char *slash = strrchr(path, '/');
    snprintf(given, sizeof given, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    if (!realpath(given, folder))
        return file_error(path, "open");
    char *bytes = NULL;
    size_t size = 0;
    NNC_TRY(file_read(allocator, path, LONGEST_FILE, &bytes, &size));
    const nnc_status status = ini_read_bytes(allocator, layer, bytes, size, path, folder);
    heap_release(allocator, bytes);
    return status;
}
