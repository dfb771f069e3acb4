/* Planning problems in CSV files. docs/planning.md lists the columns. */
#ifndef NNCORE_RUN_PLAN_SHEET_H
#define NNCORE_RUN_PLAN_SHEET_H

#include "plan/buffers.h"
#include "plan/table.h"

typedef enum sheet_column {
    COLUMN_ID,
    COLUMN_LOWER,
    COLUMN_UPPER,
    COLUMN_SIZE,
    COLUMN_ALIGNMENT,
    COLUMN_MEMORY,
    COLUMN_EXTENT,
    COLUMN_KIND,
    COLUMN_FLAGS,
    COLUMN_ALIAS,
    COLUMN_ALIAS_OFFSET,
    COLUMN_GROUP,
    COLUMN_POSITION,
    COLUMN_PROFILE,
    COLUMN_STREAM,
    COLUMN_USES,
    COLUMN_AFTER,
    COLUMN_PADDING,
    COLUMN_GUARD,
    COLUMN_ARENA_LIMIT,
    COLUMN_OFFSET, /* these two are results, and are not read */
    COLUMN_ARENA,
    COLUMN_COUNT,
} sheet_column;

#define ABSENT SIZE_MAX

/* By column, then NULL. */
extern const char *const column_names[COLUMN_COUNT + 1];

/* The words of the flags column, for NNC_PLAN_FRESH and each higher bit in turn. */
extern const char *const flag_words[4];

typedef struct sheet {
    table cells;
    size_t places[COLUMN_COUNT]; /* where the file has each column, or ABSENT */
    nnc_plan_problem problem;    /* a buffer for each row */
    uint64_t *times;             /* the file's own number for each task; NULL if it is the same */
    uint32_t *uses;
} sheet;

/* A failure's message starts with the line. Release the sheet whatever the outcome. */
nnc_status sheet_parse(const char *text, sheet *parsed);
void sheet_release(sheet *parsed);

/* The file's own columns, then the offsets. */
void sheet_write(FILE *stream, const sheet *parsed, const nnc_plan *plan);
/* The same for a problem from elsewhere, with the columns that it needs. */
void problem_write(FILE *stream, const nnc_plan_problem *problem, const nnc_plan *plan);

/* ---- For the reader's and the writers' own files ---- */

static inline const char *sheet_cell(const sheet *parsed, size_t row, sheet_column column) {
    return table_cell(&parsed->cells, &parsed->cells.rows[row], parsed->places[column]);
}

/* Reads a whole number that ends at the end of the text or at one of `stops`, and moves to there.
 */
nnc_status scan_number(const char **text, const char *stops, sheet_column column, uint64_t *value);
/* An empty cell is zero, in an optional column. */
nnc_status sheet_number(const sheet *parsed, size_t row, sheet_column column, uint64_t *value);
/* Puts the row's line before a failure's message. */
nnc_status on_row(const sheet *parsed, size_t row, nnc_status status);

/* Sets lifetimes, uses, streams and dependencies. */
nnc_status sheet_read_times(sheet *parsed, nnc_plan_buffer *buffers);

/* A text, and the row or buffer that it is from. */
typedef struct named_row {
    const char *text;
    uint32_t index;
} named_row;

/* By text, then index. */
void sort_named_rows(named_row *sorted, size_t count);

#endif
