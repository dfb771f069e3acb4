/* Finds a CSV file's header and separator, and has libcsv split the rows and quote cells. */
#include "plan/table.h"

#include "support/allocate.h"
#include "support/text.h"

#include <csv.h>
#include <ctype.h>
#include <stdlib.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define SEPARATORS ",;\t|"

enum { REQUIRED_COLUMNS = 4, LAST_HEADER_LINE = 1000 };

typedef struct scanner {
    const char *at; /* the start of a line */
    char *out;      /* where the next cell is copied to */
    size_t line;
    char separator;
} scanner;

/* What libcsv's callbacks fill. */
typedef struct row_reader {
    scanner *scan;
    table_row *row;
    const char **cells;
    size_t cell_count;
    bool ended;
} row_reader;

static const char *next_line(const char *text) {
    const char *end = strchrnul(text, '\n');
    return end + (*end == '\n');
}

static size_t blank_length(const char *text) {
    if (*text == ' ' || *text == '\t')
        return 1;
    return starts_with(text, NO_BREAK_SPACE) ? strlen(NO_BREAK_SPACE) : 0;
}

static char *trim(char *text) {
    for (size_t blank = 0; (blank = blank_length(text));)
        text += blank;
    char *end = text;
    for (char *at = text; *at;) {
        const size_t blank = blank_length(at);
        at += blank ? blank : 1;
        if (!blank)
            end = at;
    }
    *end = '\0';
    return text;
}

static void take_cell(void *text, size_t length, void *user) {
    row_reader *reader = user;
    const char *cell = trim(memcpy(reader->scan->out, text, length + 1));
    reader->scan->out += length + 1;
    reader->cells[reader->cell_count++] = cell;
    if (*cell)
        reader->row->cell_count = reader->cell_count;
}

static void end_row(int terminator, void *user) {
    (void)terminator;
    ((row_reader *)user)->ended = true;
}

static int is_line_end(unsigned char byte) {
    return byte == '\n';
}

enum { STRICT_OPTIONS = CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_APPEND_NULL };

/* Strictly, or text after a closing quotation mark would swallow the rows below. But a mark in a
 * cell that did not start with one, as in 7" panel, is let through. */
static nnc_status parse_line(struct csv_parser *parser, row_reader *reader) {
    scanner *scan = reader->scan;
    const char *end = next_line(scan->at);
    while ((scan->at += csv_parse(parser, scan->at, (size_t)(end - scan->at), take_cell, end_row,
                                  reader)) < end) {
        if (csv_error(parser) != CSV_EPARSE)
            exit_out_of_memory();
        if (parser->quoted)
            return fail("line %zu: text follows a closing quotation mark", reader->row->line);
        csv_set_opts(parser, STRICT_OPTIONS & ~CSV_STRICT);
        scan->at += csv_parse(parser, scan->at, 1, take_cell, end_row, reader);
        csv_set_opts(parser, STRICT_OPTIONS);
    }
    scan->line++;
    return NNC_OK;
}

/* A row takes several lines where a quoted cell holds line ends. */
static nnc_status scan_row(scanner *scan, table *parsed, table_row *row) {
    *row = (table_row){scan->line, parsed->cell_count};
    row_reader reader = {scan, row, parsed->cells + row->first_cell};
    struct csv_parser parser;
    csv_init(&parser, STRICT_OPTIONS);
    csv_set_delim(&parser, (unsigned char)scan->separator);
    csv_set_term_func(&parser, is_line_end);
    nnc_status status = NNC_OK;
    while (status == NNC_OK && !reader.ended && *scan->at)
        status = parse_line(&parser, &reader);
    if (status == NNC_OK && csv_fini(&parser, take_cell, end_row, &reader) != 0)
        status = fail("line %zu: a quotation mark is never closed", row->line);
    csv_free(&parser);
    parsed->cell_count += row->cell_count;
    return status;
}

static size_t count_known_columns(const table *parsed, const table_row *row,
                                  const char *const *names) {
    size_t found = 0;
    for (; *names; names++)
        for (size_t column = 0; column < row->cell_count; column++)
            found += is_column_name(table_cell(parsed, row, column), *names);
    return found;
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
    char *cell = make_printable(format_text("'%s", text), "\t\n");
    const char *plain = cell + 1;
    const char *shown = is_formula(plain + strspn(plain, " \t\n")) ? cell : plain;
    if (strpbrk(shown, SEPARATORS "\"\n") || shown[0] == '#' || shown[0] == '`')
        csv_fwrite(stream, shown, strlen(shown));
    else
        fputs(shown, stream);
    free(cell);
}
