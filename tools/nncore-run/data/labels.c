/* Label files, as editors and spreadsheets save them. */
#include "data/labels.h"

#include "support/allocate.h"
#include "support/files.h"

#include <stdlib.h>

static char *strip(char *text, const char *leading, const char *trailing) {
    text += strspn(text, leading);
    size_t length = strlen(text);
    while (length > 0 && strchr(trailing, text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

/* A comment starts at a '#' that has a blank after it, and a blank or nothing before it. */
static void cut_comment(char *cell) {
    const bool is_quoted = cell[0] == '"' || cell[0] == '\'';
    char *from = is_quoted ? strrchr(cell, cell[0]) : cell;
    for (char *mark = from; (mark = strstr(mark, "# ")); mark++)
        if (mark == cell || mark[-1] == ' ' || mark[-1] == '\t') {
            *mark = '\0';
            return;
        }
}

/* Spreadsheets end a row with separators, put quotes around a cell and double those within it. */
static char *clean_label(char *cell) {
    cell = strip(cell, " \t", " \t");
    if (strlen(cell) == 1) /* the classes of a text recognizer include punctuation */
        return cell;
    cut_comment(cell);
    cell = strip(cell, "", " \t;,");
    const size_t length = strlen(cell);
    const char quote = cell[0];
    if (length < 2 || (quote != '"' && quote != '\'') || cell[length - 1] != quote)
        return cell;
    char *end = cell;
    for (size_t at = 1; at < length - 1; at++) {
        const bool doubled = cell[at] == quote && cell[at + 1] == quote;
        *end++ = cell[at];
        at += doubled;
    }
    *end = '\0';
    return strip(cell, " \t", " \t");
}

static const char *find_separator(const char *text) {
    static const char *const separators[] = {"\n", ";", "\t"};
    for (size_t i = 0; i < NNC_COUNT(separators); i++)
        if (strstr(text, separators[i]))
            return separators[i];
    return ",";
}

nnc_status labels_read(const char *path, labels *list) {
    *list = (labels){0};
    NNC_TRY(read_text_file(path, &list->text));
    char *rest = strip(list->text, "", " \t\n");
    const char *separator = find_separator(rest);
    size_t most = 1;
    for (const char *at = rest; *at; at++)
        most += *at == *separator;
    list->names = allocate(most, sizeof *list->names);
    for (char *cell; (cell = strsep(&rest, separator));) {
        const char *name = clean_label(cell);
        list->names[list->count++] = name;
        list->blank_count += *name == '\0';
    }
    return NNC_OK;
}

bool labels_fit(labels *list, size_t classes) {
    if (list->count - list->blank_count != classes)
        return list->count == classes;
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (*list->names[i])
            list->names[kept++] = list->names[i];
    list->count = kept;
    list->blank_count = 0;
    return true;
}

void labels_release(labels *list) {
    free(list->text);
    free(list->names);
}
