#include "plan/table.h"

#include <ctype.h>
#include <stdlib.h>

#define NO_BREAK_SPACE "\xc2\xa0"

typedef struct scanner {
    const char *at;
    char *out;
    size_t line;
    char separator;
} scanner;

static size_t blank_length(const scanner *scan, const char *text) {
    if (*text == ' ' || (*text == '\t' && scan->separator != '\t'))
        return 1;
    return strncmp(text, NO_BREAK_SPACE, 2) == 0 ? 2 : 0;
}

static void skip_blanks(scanner *scan) {
    for (size_t length = 0; (length = blank_length(scan, scan->at));)
        scan->at += length;
}

static bool ends_cell(const scanner *scan) {
    return *scan->at == scan->separator || *scan->at == '\n' || *scan->at == '\0';
}

static nnc_status scan_quoted(scanner *scan) {
    const size_t line = scan->line;
    for (scan->at++; scan->at[0] != '"' || scan->at[1] == '"'; scan->at++) {
        if (*scan->at == '\0')
            return fail("line %zu: a quotation mark is never closed", line);
        scan->line += *scan->at == '\n';
        scan->at += *scan->at == '"';
        *scan->out++ = *scan->at;
    }
    scan->at++;
    skip_blanks(scan);
    return ends_cell(scan) ? NNC_OK : fail("line %zu: text follows a closing quotation mark", line);
}

/* Copies one cell to `out`, and stops at what ends it. */
static nnc_status scan_cell(scanner *scan, const char **cell) {
    char *start = scan->out;
    skip_blanks(scan);
    if (*scan->at == '"')
        NNC_TRY(scan_quoted(scan));
    while (!ends_cell(scan))
        *scan->out++ = *scan->at++;
    *scan->out++ = '\0';
    char *end = start;
    for (char *at = start; *at;) {
        const size_t blank = blank_length(scan, at);
        start += at == start ? blank : 0;
        at += blank ? blank : 1;
        end = blank ? end : at;
    }
    *(end < start ? start : end) = '\0';
    *cell = start;
    return NNC_OK;
}

static nnc_status scan_row(scanner *scan, table *parsed, table_row *row) {
    *row = (table_row){scan->line, parsed->cell_count};
    for (size_t count = 1;; count++, scan->at++) {
        const char **cell = &parsed->cells[row->first_cell + count - 1];
        NNC_TRY(scan_cell(scan, cell));
        row->cell_count = **cell ? count : row->cell_count;
        if (*scan->at != scan->separator)
            break;
    }
    parsed->cell_count += row->cell_count;
    scan->at += *scan->at == '\n';
    scan->line++;
    return NNC_OK;
}

static bool is_header(const table *parsed, const table_row *row, const char *const *names) {
    size_t found = 0;
    for (; *names; names++)
        for (size_t column = 0; column < row->cell_count; column++)
            found += is_column_name(table_cell(parsed, row, column), *names);
    return found >= 2;
}

static nnc_status scan_header(scanner *scan, const char *const *names, table *parsed) {
    for (const char *line = scan->at; *line; scan->line++) {
        const size_t length = strcspn(line, "\n");
        for (const char *separator = ",;\t|"; *separator; separator++) {
            scanner attempt = {line, parsed->text, scan->line, *separator};
            parsed->cell_count = 0;
            if (memchr(line, *separator, length) &&
                scan_row(&attempt, parsed, &parsed->header) == NNC_OK &&
                is_header(parsed, &parsed->header, names)) {
                *scan = attempt;
                return NNC_OK;
            }
        }
        line += length + (line[length] == '\n');
    }
    const bool empty = !scan->at[strspn(scan->at, " \t\n")];
    return fail("line 1: %s; expected the columns %s,%s,%s,%s",
                empty ? "the file is empty" : "the header is missing", names[0], names[1], names[2],
                names[3]);
}

nnc_status table_parse(const char *text, const char *const *names, table *parsed) {
    size_t lines = 1;
    size_t cells = 1;
    for (const char *at = text; *at; at++) {
        lines += *at == '\n';
        cells += strchr(",;\t|\n", *at) != NULL;
    }
    *parsed = (table){.text = allocate(strlen(text) + 1, 1),
                      .cells = allocate(cells, sizeof *parsed->cells),
                      .rows = allocate(lines, sizeof *parsed->rows)};
    scanner scan = {.at = text, .line = 1};
    NNC_TRY(scan_header(&scan, names, parsed));
    while (*scan.at) {
        table_row *row = &parsed->rows[parsed->row_count];
        NNC_TRY(scan_row(&scan, parsed, row));
        const char *first = table_cell(parsed, row, 0);
        const bool comment = (first[0] == '#' && (row->cell_count == 1 || first[1] == ' ')) ||
                             strcmp(first, "```") == 0;
        parsed->row_count += row->cell_count > 0 && !comment;
    }
    return NNC_OK;
}

void table_release(table *parsed) {
    free(parsed->text);
    free(parsed->cells);
    free(parsed->rows);
}

const char *table_cell(const table *parsed, const table_row *row, size_t column) {
    return column < row->cell_count ? parsed->cells[row->first_cell + column] : "";
}

bool is_column_name(const char *cell, const char *name) {
    for (; *cell && *name; cell++, name++)
        if (tolower((unsigned char)*cell) != *name && !(*name == '_' && strchr(" -", *cell)))
            return false;
    return *cell == *name;
}

void write_cell(FILE *stream, const char *text) {
    const bool is_number = text[0] && !text[1 + strspn(text + 1, "0123456789.")];
    const bool is_formula = text[0] && strchr("=+-@\t\r", text[0]) && !is_number;
    const char *quote = strpbrk(text, ",;|\"\t\r\n") ? "\"" : "";
    fprintf(stream, "%s%s", quote, is_formula ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', stream);
        fputc(*text, stream);
    }
    fputs(quote, stream);
}
