/* Splits CSV text into cells, and writes cells. */
#include "plan/table.h"

#include "support/allocate.h"
#include "support/text.h"

#include <ctype.h>
#include <stdlib.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define SEPARATORS ",;\t|"

enum { REQUIRED_COLUMNS = 4, LAST_HEADER_LINE = 1000 };

typedef struct scanner {
    const char *at;
    char *out; /* where the next cell is copied to */
    size_t line;
    char separator;
} scanner;

static size_t blank_length(const scanner *scan, const char *text) {
    if (*text == ' ' || (*text == '\t' && scan->separator != '\t'))
        return 1;
    return starts_with(text, NO_BREAK_SPACE) ? strlen(NO_BREAK_SPACE) : 0;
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

static char *trim(const scanner *scan, char *text) {
    for (size_t blank = 0; (blank = blank_length(scan, text));)
        text += blank;
    char *end = text;
    for (char *at = text; *at;) {
        const size_t blank = blank_length(scan, at);
        at += blank ? blank : 1;
        if (!blank)
            end = at;
    }
    *end = '\0';
    return text;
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
    *cell = trim(scan, start);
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

static size_t count_known_columns(const table *parsed, const table_row *row,
                                  const char *const *names) {
    size_t found = 0;
    for (; *names; names++)
        for (size_t column = 0; column < row->cell_count; column++)
            found += is_column_name(table_cell(parsed, row, column), *names);
    return found;
}

static const char *next_line(const char *text) {
    const char *end = strchrnul(text, '\n');
    return end + (*end == '\n');
}

/* Finds the first line that has `wanted` of the names, and moves past it. */
static bool find_header(scanner *scan, const char *const *names, size_t wanted, table *parsed) {
    const char *line = scan->at;
    for (size_t number = 1; *line && number <= LAST_HEADER_LINE; number++, line = next_line(line))
        for (const char *separator = SEPARATORS; *separator; separator++) {
            scanner attempt = {line, parsed->text, number, *separator};
            parsed->cell_count = 0;
            if (scan_row(&attempt, parsed, &parsed->header) == NNC_OK &&
                count_known_columns(parsed, &parsed->header, names) >= wanted) {
                *scan = attempt;
                return true;
            }
        }
    return false;
}

/* A title may hold two of the names, so such a line is the header only if none holds more. */
static nnc_status scan_header(scanner *scan, const char *const *names, table *parsed) {
    if (find_header(scan, names, REQUIRED_COLUMNS, parsed) || find_header(scan, names, 2, parsed))
        return NNC_OK;
    const bool empty = !scan->at[strspn(scan->at, " \t\n")];
    return fail("line 1: %s; expected the columns %s,%s,%s,%s",
                empty ? "the file is empty" : "the header is missing", names[0], names[1], names[2],
                names[3]);
}

/* "#1,0,2,64" is a row whose id starts with '#', not a comment. */
static bool at_comment(const scanner *scan) {
    const char *start = scan->at + strspn(scan->at, " ");
    const bool is_one_cell = !memchr(start, scan->separator, strcspn(start, "\n"));
    return (start[0] == '#' && (start[1] == ' ' || is_one_cell)) || starts_with(start, "```");
}

nnc_status table_parse(const char *text, const char *const *names, table *parsed) {
    size_t lines = 1;
    size_t cells = 1;
    for (const char *at = text; *at; at++) {
        lines += *at == '\n';
        cells += strchr(SEPARATORS "\n", *at) != NULL;
    }
    *parsed = (table){.text = allocate(strlen(text) + 1, 1),
                      .cells = allocate(cells, sizeof *parsed->cells),
                      .rows = allocate(lines, sizeof *parsed->rows)};
    scanner scan = {.at = text, .line = 1};
    NNC_TRY(scan_header(&scan, names, parsed));
    while (*scan.at) {
        if (at_comment(&scan)) {
            scan.at = next_line(scan.at);
            scan.line++;
            continue;
        }
        table_row *row = &parsed->rows[parsed->row_count];
        NNC_TRY(scan_row(&scan, parsed, row));
        parsed->row_count += row->cell_count > 0;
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
    for (cell += strspn(cell, "# "); *cell && *name; cell++, name++)
        if (tolower((unsigned char)*cell) != *name && !(*name == '_' && strchr(" -", *cell)))
            return false;
    return *cell == *name;
}

static bool is_formula(const char *text) {
    const bool is_signed = text[0] == '+' || text[0] == '-';
    if (is_signed && text[1 + strspn(text + 1, "0123456789.")] == '\0')
        return false;
    return is_signed || text[0] == '=' || text[0] == '@';
}

void write_cell(FILE *stream, const char *text) {
    char *shown = make_printable(format_text("%s", text), "\t\n");
    const bool quoted = strpbrk(shown, SEPARATORS "\"\n") || shown[0] == '#' || shown[0] == '`';
    if (quoted)
        fputc('"', stream);
    if (is_formula(shown + strspn(shown, " \t\n")))
        fputc('\'', stream);
    for (const char *at = shown; *at; at++) {
        if (*at == '"')
            fputc('"', stream);
        fputc(*at, stream);
    }
    if (quoted)
        fputc('"', stream);
    free(shown);
}
