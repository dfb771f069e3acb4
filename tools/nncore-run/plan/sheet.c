/* From a table's cells to the buffers and memory types of a planning problem. */
#include "plan/sheet.h"

#include "support/allocate.h"
#include "support/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#define LARGEST_NUMBER ((UINT64_C(1) << 62) - 1)

const char *const column_names[COLUMN_COUNT + 1] = {
    "id",    "lower",   "upper",        "size",        "alignment", "memory",  "extent", "kind",
    "flags", "alias",   "alias_offset", "group",       "position",  "profile", "stream", "uses",
    "after", "padding", "guard",        "arena_limit", "offset",    "arena",   NULL};

const char *const flag_words[4] = {"fresh", "keep", "zeroed", "bound"};

/* ---- Cells ---- */

#define DIGITS "0123456789"

/* A number as programs write it, such as 12, +12.0 or 1.2e+01. */
typedef struct numeral {
    const char *digits;
    size_t whole_count;    /* of digits before the point */
    size_t fraction_count; /* and after it */
    size_t exponent;
    const char *end;
} numeral;

static numeral split_numeral(const char *text) {
    numeral parts = {.digits = text + (*text == '+' || *text == '-')};
    parts.whole_count = strspn(parts.digits, DIGITS);
    const char *at = parts.digits + parts.whole_count;
    if (*at == '.' && (parts.fraction_count = strspn(at + 1, DIGITS)) > 0)
        at += 1 + parts.fraction_count;
    parts.end = at;
    if (*at == 'e' || *at == 'E') {
        at += at[1] == '+' ? 2 : 1;
        if (strspn(at, DIGITS) > 0) {
            parts.exponent = strtoul(at, NULL, 10);
            parts.end = at + strspn(at, DIGITS);
        }
    }
    return parts;
}

/* The exponent must not pass the fraction. "1.000" is refused: in some countries, it is 1000. */
static bool is_whole(const numeral *parts) {
    const char *fraction = parts->digits + parts->whole_count + 1;
    if (parts->fraction_count == 0)
        return true;
    if (parts->fraction_count == 3 && parts->end == fraction + 3)
        return false;
    return strspn(fraction + parts->exponent, "0") == parts->fraction_count - parts->exponent;
}

/* UINT64_MAX if it is too large to tell. */
static uint64_t numeral_value(const numeral *parts) {
    uint64_t value = 0;
    for (size_t i = 0; i < parts->whole_count + parts->exponent; i++) {
        const char digit = parts->digits[i < parts->whole_count ? i : i + 1];
        if (value > LARGEST_NUMBER / 10)
            return UINT64_MAX;
        value = value * 10 + (uint64_t)(digit - '0');
    }
    return value;
}

nnc_status scan_number(const char **text, const char *stops, sheet_column column, uint64_t *value) {
    const char *name = column_names[column];
    const numeral parts = split_numeral(*text);
    const bool is_number = parts.whole_count > 0 && strchr(stops, *parts.end);
    if (is_number && parts.exponent > parts.fraction_count)
        return fail("%s '%s' may have been rounded by a spreadsheet: write all of its digits", name,
                    printable(*text).text);
    if (!is_number || !is_whole(&parts))
        return fail("%s '%s' is not a whole number in plain digits", name, printable(*text).text);
    *value = numeral_value(&parts);
    if (**text == '-' && *value > 0)
        return fail("%s %s is negative", name, printable(*text).text);
    if (*value > LARGEST_NUMBER)
        return fail("%s %s overflows: the most is 2^62 - 1", name, printable(*text).text);
    *text = parts.end;
    return NNC_OK;
}

nnc_status sheet_number(const sheet *parsed, size_t row, sheet_column column, uint64_t *value) {
    const char *text = sheet_cell(parsed, row, column);
    *value = 0;
    if (*text)
        return scan_number(&text, "", column, value);
    return column > COLUMN_SIZE ? NNC_OK : fail("%s is missing", column_names[column]);
}

nnc_status on_row(const sheet *parsed, size_t row, nnc_status status) {
    return explain(status, "line %zu", parsed->cells.rows[row].line);
}

/* Zero if the word is none of them. */
static uint32_t flag_named(const char *word, size_t length) {
    for (size_t bit = 0; bit < NNC_COUNT(flag_words); bit++)
        if (strlen(flag_words[bit]) == length && strncasecmp(word, flag_words[bit], length) == 0)
            return (uint32_t)NNC_PLAN_FRESH << bit;
    return 0;
}

static nnc_status read_flags(const sheet *parsed, size_t row, uint32_t *flags) {
    static const char gaps[] = " ,+";
    const char *kind = sheet_cell(parsed, row, COLUMN_KIND);
    if (strcasecmp(kind, "workspace") == 0)
        *flags = NNC_PLAN_WORKSPACE;
    else if (*kind && strcasecmp(kind, "output") != 0)
        return fail("kind is output or workspace, not '%s'", printable(kind).text);
    const char *word = sheet_cell(parsed, row, COLUMN_FLAGS);
    for (word += strspn(word, gaps); *word; word += strspn(word, gaps)) {
        const size_t length = strcspn(word, gaps);
        const uint32_t flag = flag_named(word, length);
        if (!flag)
            return fail("flags are fresh, keep, zeroed and bound, not '%s'", printable(word).text);
        *flags |= flag;
        word += length;
    }
    return NNC_OK;
}

/* With an extent, the size is the whole buffer's, and tells how large a texel is. */
static nnc_status read_extent(const char *text, nnc_plan_buffer *buffer, nnc_plan_memory *memory) {
    enum { MOST_AXES = NNC_COUNT(buffer->extent) };
    uint64_t texels = 1;
    bool overflows = false;
    for (const char *at = text; *at && memory->size_kind < MOST_AXES; at += *at != '\0') {
        uint64_t *axis = &buffer->extent[memory->size_kind++];
        NNC_TRY(scan_number(&at, memory->size_kind < MOST_AXES ? "xX" : "", COLUMN_EXTENT, axis));
        overflows = __builtin_mul_overflow(texels, *axis, &texels) || overflows;
    }
    if (memory->size_kind == 1)
        return fail("an extent has 2, 3 or 4 axes, such as 8x2");
    if (*text && (overflows || texels == 0 || buffer->size < texels || buffer->size % texels))
        return fail("size is not a multiple of the extent %s", printable(text).text);
    memory->texel_size = *text ? buffer->size / texels : 0;
    return NNC_OK;
}

/* These hold for a whole memory type, so its rows must agree or leave them empty. */
static nnc_status read_memory(const sheet *parsed, size_t row, nnc_plan_buffer *buffer,
                              nnc_plan_memory *memory) {
    nnc_plan_memory own = {.name = sheet_cell(parsed, row, COLUMN_MEMORY)};
    NNC_TRY(read_extent(sheet_cell(parsed, row, COLUMN_EXTENT), buffer, &own));
    if (!memory->name)
        *memory = own;
    if (own.size_kind != memory->size_kind || own.texel_size != memory->texel_size)
        return fail("its extent has other axes or texels than the earlier ones of its memory");
    uint64_t *const fields[] = {&memory->padding, &memory->guard, &memory->largest_allocation};
    for (size_t i = 0; i < NNC_COUNT(fields); i++) {
        uint64_t value = 0;
        NNC_TRY(sheet_number(parsed, row, COLUMN_PADDING + i, &value));
        if (value && *fields[i] && value != *fields[i])
            return fail("%s is %" PRIu64 ", but an earlier row of its memory says %" PRIu64,
                        column_names[COLUMN_PADDING + i], value, *fields[i]);
        *fields[i] = value ? value : *fields[i];
    }
    return NNC_OK;
}

static nnc_status read_row(const sheet *parsed, size_t row, nnc_plan_buffer *buffer,
                           nnc_plan_memory *memory, uint64_t *total) {
    const size_t cell_count = parsed->cells.rows[row].cell_count;
    if (cell_count > parsed->cells.header.cell_count)
        return fail("there are %zu cells, but the header names %zu columns", cell_count,
                    parsed->cells.header.cell_count);
    uint64_t position = 0;
    NNC_TRY(sheet_number(parsed, row, COLUMN_SIZE, &buffer->size));
    NNC_TRY(sheet_number(parsed, row, COLUMN_ALIGNMENT, &buffer->alignment));
    NNC_TRY(sheet_number(parsed, row, COLUMN_ALIAS_OFFSET, &buffer->alias_offset));
    NNC_TRY(sheet_number(parsed, row, COLUMN_POSITION, &position));
    if (row > 0 && buffer->size == *total &&
        (strncasecmp(buffer->name, "total", 5) == 0 || strcasecmp(buffer->name, "sum") == 0))
        return fail("this is the total of the rows above, not a buffer: remove it, or rename it");
    if ((*total += buffer->size) > LARGEST_NUMBER)
        return fail("the sum of the sizes overflows: the most is 2^62 - 1");
    if (buffer->alignment & (buffer->alignment - 1))
        return fail("alignment %" PRIu64 " is not a power of two", buffer->alignment);
    if (__builtin_add_overflow(position, 0, &buffer->group_position))
        return fail("position %" PRIu64 " overflows: the most is 2^32 - 1", position);
    NNC_TRY(read_flags(parsed, row, &buffer->flags));
    return read_memory(parsed, row, buffer, memory);
}

/* ---- Names ---- */

static int compare_texts(const void *a, const void *b) {
    return strcmp(((const named_row *)a)->text, ((const named_row *)b)->text);
}

static int compare_named_rows(const void *a, const void *b) {
    const int order = compare_texts(a, b);
    if (order != 0)
        return order;
    return ((const named_row *)a)->index < ((const named_row *)b)->index ? -1 : 1;
}

void sort_named_rows(named_row *sorted, size_t count) {
    qsort(sorted, count, sizeof *sorted, compare_named_rows);
}

static void sort_column(const sheet *parsed, sheet_column column, named_row *sorted) {
    for (uint32_t row = 0; row < parsed->problem.buffer_count; row++)
        sorted[row] = (named_row){sheet_cell(parsed, row, column), row};
    if (parsed->places[column] != ABSENT)
        sort_named_rows(sorted, parsed->problem.buffer_count);
}

/* Numbers a column's texts from one, in the buffers' field at `field`. An empty cell is zero.
 * Returns the highest number. */
static uint32_t number_column(const sheet *parsed, sheet_column column, named_row *sorted,
                              nnc_plan_buffer *buffers, size_t field) {
    uint32_t number = 0;
    sort_column(parsed, column, sorted);
    for (size_t i = 0; i < parsed->problem.buffer_count; i++) {
        number += strcmp(sorted[i].text, i ? sorted[i - 1].text : "") != 0;
        memcpy((char *)&buffers[sorted[i].index] + field, &number, sizeof number);
    }
    return number;
}

static nnc_status link_aliases(const sheet *parsed, named_row *ids, nnc_plan_buffer *buffers) {
    const size_t count = parsed->problem.buffer_count;
    sort_column(parsed, COLUMN_ID, ids);
    for (size_t i = 0; i < count; i++) {
        const uint32_t row = ids[i].index;
        if (!*ids[i].text)
            return on_row(parsed, row, fail("id is missing"));
        if (i > 0 && compare_texts(&ids[i - 1], &ids[i]) == 0)
            return on_row(parsed, row,
                          fail("id '%s' is on line %zu too", printable(ids[i].text).text,
                               parsed->cells.rows[ids[i - 1].index].line));
        const named_row wanted = {sheet_cell(parsed, row, COLUMN_ALIAS)};
        const named_row *parent =
            *wanted.text ? bsearch(&wanted, ids, count, sizeof *ids, compare_texts) : NULL;
        if (*wanted.text && !parent)
            return on_row(parsed, row, fail("alias '%s' is no id", printable(wanted.text).text));
        buffers[row].name = ids[i].text;
        buffers[row].alias = parent ? parent->index + 1 : 0;
    }
    return NNC_OK;
}

static nnc_status read_names(sheet *parsed, nnc_plan_buffer *buffers) {
    named_row *sorted = allocate(parsed->problem.buffer_count, sizeof *sorted);
    number_column(parsed, COLUMN_GROUP, sorted, buffers, offsetof(nnc_plan_buffer, group));
    number_column(parsed, COLUMN_PROFILE, sorted, buffers, offsetof(nnc_plan_buffer, profile));
    parsed->problem.memory_count = 1 + number_column(parsed, COLUMN_MEMORY, sorted, buffers,
                                                     offsetof(nnc_plan_buffer, memory_type));
    const nnc_status status = link_aliases(parsed, sorted, buffers);
    free(sorted);
    return status;
}

/* ---- The whole ---- */

static nnc_status find_columns(sheet *parsed) {
    const table_row *header = &parsed->cells.header;
    for (size_t column = 0; column < COLUMN_COUNT; column++) {
        parsed->places[column] = ABSENT;
        for (size_t place = 0; place < header->cell_count; place++) {
            if (!is_column_name(table_cell(&parsed->cells, header, place), column_names[column]))
                continue;
            if (parsed->places[column] != ABSENT)
                return fail("line %zu: there are two columns '%s'", header->line,
                            column_names[column]);
            parsed->places[column] = place;
        }
        if (column <= COLUMN_SIZE && parsed->places[column] == ABSENT)
            return fail("line %zu: the column '%s' is missing; expected id,lower,upper,size",
                        header->line, column_names[column]);
    }
    return NNC_OK;
}

nnc_status sheet_parse(const char *text, sheet *parsed) {
    *parsed = (sheet){0};
    NNC_TRY(table_parse(text, column_names, &parsed->cells));
    NNC_TRY(find_columns(parsed));
    nnc_plan_problem *problem = &parsed->problem;
    nnc_plan_buffer *buffers = allocate(parsed->cells.row_count, sizeof *buffers);
    *problem = (nnc_plan_problem){.struct_size = sizeof *problem,
                                  .buffer_stride = sizeof *buffers,
                                  .buffers = buffers,
                                  .memory_stride = sizeof(nnc_plan_memory)};
    if (__builtin_add_overflow(parsed->cells.row_count, 0, &problem->buffer_count))
        return fail("there are too many rows");
    NNC_TRY(read_names(parsed, buffers));
    nnc_plan_memory *memories = allocate(problem->memory_count, sizeof *memories);
    problem->memories = memories;
    uint64_t total = 0;
    for (size_t row = 0; row < problem->buffer_count; row++) {
        nnc_plan_memory *memory = &memories[buffers[row].memory_type];
        NNC_TRY(on_row(parsed, row, read_row(parsed, row, &buffers[row], memory, &total)));
    }
    return sheet_read_times(parsed, buffers);
}

void sheet_release(sheet *parsed) {
    table_release(&parsed->cells);
    free((void *)parsed->problem.buffers);
    free((void *)parsed->problem.memories);
    free((void *)parsed->problem.task_streams);
    free((void *)parsed->problem.dependencies);
    free(parsed->times);
    free(parsed->uses);
}
