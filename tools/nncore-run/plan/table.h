/* CSV files as rows of cells. */
#ifndef NNCORE_RUN_PLAN_TABLE_H
#define NNCORE_RUN_PLAN_TABLE_H

#include "support/failure.h"

#include <stdio.h>

typedef struct table_row {
    size_t line;
    size_t first_cell;
    size_t cell_count; /* without empty ones at the end */
} table_row;

typedef struct table {
    char *text;
    const char **cells;
    size_t cell_count;
    table_row header;
    table_row *rows; /* those after the header, but for blank ones and comments */
    size_t row_count;
} table;

/* The header is the first line in which a comma, semicolon, tab or bar sets apart four of `names`,
 * or failing that two. `names` starts with the four that are required and ends with NULL. Cells are
 * trimmed and unquoted. Release the table whatever the outcome. */
nnc_status table_parse(const char *text, const char *const *names, table *parsed);
void table_release(table *parsed);

/* "" past the end of the row. */
const char *table_cell(const table *parsed, const table_row *row, size_t column);

/* Ignores letter case and the '#' that NumPy puts before a header, and takes spaces and hyphens for
 * underscores. */
bool is_column_name(const char *cell, const char *name);

/* Makes the text printable, quotes it if need be, and keeps a spreadsheet from taking it for a
 * formula. */
void write_cell(FILE *stream, const char *text);

#endif
