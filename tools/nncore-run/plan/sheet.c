#include "plan/sheet.h"

#include "text.h"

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

nnc_status scan_number(const char **text, const char *stops, sheet_column column, uint64_t *value) {
    const char *name = column_names[column];
    const char *start = *text;
    const char *at = start + (*start == '+' || *start == '-');
    const char *digits = at;
    bool overflows = false;
    for (*value = 0; *at >= '0' && *at <= '9'; at++) {
        overflows = overflows || *value > LARGEST_NUMBER / 10;
        *value = *value * 10 + (uint64_t)(*at - '0');
    }
    const bool has_digits = at > digits;
    /* "1.000" is left alone: in some countries that is a thousand. */
    const size_t zeros = *at == '.' ? strspn(at + 1, "0") : 0;
    at += zeros && zeros != 3 ? zeros + 1 : 0;
    if (!has_digits || !strchr(stops, *at))
        return fail("%s '%s' is not a whole number in plain digits", name, printable(start).text);
    if (*start == '-' && (*value || overflows))
        return fail("%s %s is negative", name, printable(start).text);
    if (overflows || *value > LARGEST_NUMBER)
        return fail("%s %s overflows: the most is 2^62 - 1", name, printable(start).text);
    *text = at;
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

static nnc_status read_flags(const sheet *parsed, size_t row, uint32_t *flags) {
    const char *kind = sheet_cell(parsed, row, COLUMN_KIND);
    if (strcasecmp(kind, "workspace") == 0)
        *flags = NNC_PLAN_WORKSPACE;
    else if (*kind && strcasecmp(kind, "output") != 0)
        return fail("kind is output or workspace, not '%s'", printable(kind).text);
    const char *at = sheet_cell(parsed, row, COLUMN_FLAGS);
    for (size_t length = 0; *(at += length + strspn(at + length, " ,+"));) {
        size_t bit = 0;
        length = strcspn(at, " ,+");
        while (bit < NNC_COUNT(flag_words) &&
               (strncasecmp(at, flag_words[bit], length) != 0 || flag_words[bit][length]))
            bit++;
        if (bit == NNC_COUNT(flag_words))
            return fail("flags are fresh, keep, zeroed and bound, not '%s'", printable(at).text);
        *flags |= (uint32_t)NNC_PLAN_FRESH << bit;
    }
    return NNC_OK;
}

/* With an extent, the size is the whole buffer's, and tells how large a texel is. */
static nnc_status read_extent(const char *text, nnc_plan_buffer *buffer, nnc_plan_memory *memory) {
    uint64_t texels = 1;
    bool overflows = false;
    for (const char *at = text; *at && memory->size_kind < 4; at += *at != '\0') {
        uint64_t *axis = &buffer->extent[memory->size_kind++];
        NNC_TRY(scan_number(&at, memory->size_kind < 4 ? "xX" : "", COLUMN_EXTENT, axis));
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
    return strcmp(((const label *)a)->text, ((const label *)b)->text);
}

static int compare_labels(const void *a, const void *b) {
    const int order = compare_texts(a, b);
    return order ? order : ((const label *)a)->index < ((const label *)b)->index ? -1 : 1;
}

void sort_labels(label *labels, size_t count) {
    qsort(labels, count, sizeof *labels, compare_labels);
}

static void sort_column(const sheet *parsed, sheet_column column, label *labels) {
    for (uint32_t row = 0; row < parsed->problem.buffer_count; row++)
        labels[row] = (label){sheet_cell(parsed, row, column), row};
    if (parsed->places[column] != ABSENT)
        sort_labels(labels, parsed->problem.buffer_count);
}

/* Numbers a column's texts from one, in the buffers' field at `field`. An empty cell is zero.
 * Returns the highest number. */
static uint32_t number_column(const sheet *parsed, sheet_column column, label *labels,
                              nnc_plan_buffer *buffers, size_t field) {
    uint32_t number = 0;
    sort_column(parsed, column, labels);
    for (size_t i = 0; i < parsed->problem.buffer_count; i++) {
        number += strcmp(labels[i].text, i ? labels[i - 1].text : "") != 0;
        memcpy((char *)&buffers[labels[i].index] + field, &number, sizeof number);
    }
    return number;
}

static nnc_status link_aliases(const sheet *parsed, label *ids, nnc_plan_buffer *buffers) {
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
        const label wanted = {sheet_cell(parsed, row, COLUMN_ALIAS)};
        const label *parent =
            *wanted.text ? bsearch(&wanted, ids, count, sizeof *ids, compare_texts) : NULL;
        if (*wanted.text && !parent)
            return on_row(parsed, row, fail("alias '%s' is no id", printable(wanted.text).text));
        buffers[row].name = ids[i].text;
        buffers[row].alias = parent ? parent->index + 1 : 0;
    }
    return NNC_OK;
}

static nnc_status read_names(sheet *parsed, nnc_plan_buffer *buffers) {
    label *labels = allocate(parsed->problem.buffer_count, sizeof *labels);
    number_column(parsed, COLUMN_GROUP, labels, buffers, offsetof(nnc_plan_buffer, group));
    number_column(parsed, COLUMN_PROFILE, labels, buffers, offsetof(nnc_plan_buffer, profile));
    parsed->problem.memory_count = 1 + number_column(parsed, COLUMN_MEMORY, labels, buffers,
                                                     offsetof(nnc_plan_buffer, memory_type));
    const nnc_status status = link_aliases(parsed, labels, buffers);
    free(labels);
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
