/* The rows of a tuning file, and how they are spelt. */
#include "common/ascii.h"
#include "tuner/tuning_file.h"

#include <nncore/util.h>

enum { ROW_FIELDS = 4, MOST_FIELDS = 5, LARGEST_NUMBER = 1000000 };

void tuning_clear(const nnc_host *host, tuning_table *table) {
    if (table->pool)
        host->pool_destroy(table->pool);
    *table = (tuning_table){0};
}

const tuning_row *tuning_find(const tuning_table *table, const char *id) {
    for (size_t i = table->count; i-- > 0;)
        if (ascii_equal(table->rows[i].id, id))
            return &table->rows[i];
    return NULL;
}

static nnc_status add_row(const nnc_host *host, tuning_table *table, tuning_row row) {
    if (!table->pool && !(table->pool = host->pool_create(host)))
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(host->pool_reserve(table->pool, &table->rows, &table->capacity, table->count + 1,
                               sizeof row));
    char *id = host->pool_allocate(table->pool, strlen(row.id) + 1, 1);
    if (!id)
        return NNC_ERROR_NO_MEMORY;
    row.id = memcpy(id, row.id, strlen(row.id) + 1);
    table->rows[table->count++] = row;
    return NNC_OK;
}

nnc_status tuning_put(const nnc_host *host, tuning_table *table, const tuning_row *row) {
    const tuning_row *old = tuning_find(table, row->id);
    if (!old)
        return add_row(host, table, *row);
    memcpy(table->rows[old - table->rows].values, row->values, sizeof row->values);
    return NNC_OK;
}

/* Takes off a byte order mark and narrows UTF-16, in place. Ids are ASCII, so any other character
 * of UTF-16 becomes one that its line is then refused for. */
static size_t narrow(char *text, size_t size) {
    if (size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) {
        memmove(text, text + 3, size - 3);
        return size - 3;
    }
    if (size < 2 || size % 2)
        return size;
    const bool marked = memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0;
    if (!marked && !text[0] == !text[1])
        return size;
    const bool little_endian = marked ? text[0] == '\xff' : text[1] == 0;
    const size_t low = little_endian ? 0 : 1, high = 1 - low;
    size_t kept = 0;
    for (size_t i = marked ? 2 : 0; i < size; i += 2)
        text[kept++] = (char)(text[i + high] ? '\xff' : text[i + low]);
    return kept;
}

static char *without_blanks(char *field) {
    field += strspn(field, " \t");
    size_t length = strlen(field);
    while (length > 0 && (field[length - 1] == ' ' || field[length - 1] == '\t'))
        length--;
    field[length] = '\0';
    return field;
}

static char *trim(char *field) {
    field = without_blanks(field);
    const size_t length = strlen(field);
    if (length < 2 || field[0] != '"' || field[length - 1] != '"')
        return field;
    field[length - 1] = '\0';
    return without_blanks(field + 1);
}

/* Counts the fields up to the last that is not empty, and keeps the first few. */
static size_t split(char *line, char **fields) {
    const char separator = strchr(line, ';') ? ';' : strchr(line, ',') ? ',' : '\t';
    size_t count = 0;
    for (size_t i = 0; line; i++) {
        char *end = strchr(line, separator);
        if (end)
            *end++ = '\0';
        char *field = trim(line);
        if (i < MOST_FIELDS)
            fields[i] = field;
        count = *field ? i + 1 : count;
        line = end;
    }
    return count;
}

static bool read_number(const char *field, uint32_t *number) {
    *number = 0;
    for (const char *digit = field; *digit; digit++) {
        if (*digit < '0' || *digit > '9' || *number > LARGEST_NUMBER)
            return false;
        *number = *number * 10 + (uint32_t)(*digit - '0');
    }
    return *field != '\0';
}

/* Arm Compute Library's first line, a spreadsheet's note of its separator, or the columns' names.
 */
static bool is_title(char *const *fields, size_t count) {
    if (count == 1)
        return ascii_equal(fields[0], "lws") || ascii_equal(fields[0], "lws wbsm") ||
               ascii_equal(fields[0], "sep=");
    return count >= ROW_FIELDS && ascii_equal(fields[1], "x") && ascii_equal(fields[2], "y") &&
           ascii_equal(fields[3], "z");
}

/* Returns what is wrong with the line, or NULL. A line that holds no row leaves the id NULL. */
static const char *read_line(char *line, size_t length, tuning_row *row, bool *has_modifier) {
    for (size_t i = 0; i < length; i++) {
        const unsigned char byte = (unsigned char)line[i];
        if ((byte < ' ' || byte > '~') && byte != '\t')
            return "it is not plain ASCII text";
    }
    char *fields[MOST_FIELDS];
    const size_t count = split(line, fields);
    if (count == 0 || is_title(fields, count))
        return NULL;
    if (count < ROW_FIELDS || count > MOST_FIELDS)
        return "a row must be id;x;y;z";
    if (!*fields[0] || strchr(fields[0], '"'))
        return "the id is empty or has a stray quote";
    for (int i = 0; i < 3; i++)
        if (!read_number(fields[i + 1], &row->values[i]))
            return "x, y and z must be small whole numbers";
    if (count == MOST_FIELDS) {
        const bool negative = *fields[4] == '-';
        uint32_t magnitude = 0;
        if (!read_number(fields[4] + negative, &magnitude))
            return "the fifth column must be a small whole number";
        row->batch_modifier = negative ? -(int32_t)magnitude : (int32_t)magnitude;
        *has_modifier = true;
    }
    row->id = fields[0];
    return NULL;
}

nnc_status tuning_parse(const nnc_host *host, const char *path, char *text, size_t size,
                        tuning_table *table, tuning_fault *fault) {
    char *const end = text + narrow(text, size);
    for (size_t number = 1; text < end; number++) {
        char *line = text;
        while (text < end && *text != '\n' && *text != '\r')
            text++;
        const size_t length = (size_t)(text - line);
        text += text + 1 < end && text[0] == '\r' && text[1] == '\n' ? 2 : 1;
        line[length] = '\0';

        tuning_row row = {0};
        const char *wrong = read_line(line, length, &row, &table->has_batch_modifiers);
        if (wrong) {
            snprintf(fault->message, sizeof fault->message, "%s:%zu: %s", path, number, wrong);
            return host->fail(NNC_ERROR_CONFIG, "%s", fault->message);
        }
        if (row.id)
            NNC_TRY(add_row(host, table, row));
    }
    return NNC_OK;
}

bool tuning_write(FILE *file, const tuning_table *table) {
    fputs(table->has_batch_modifiers ? "lws wbsm\n" : "lws\n", file);
    for (size_t i = 0; i < table->count; i++) {
        const tuning_row *row = &table->rows[i];
        fprintf(file, "%s;%u;%u;%u", row->id, row->values[0], row->values[1], row->values[2]);
        if (table->has_batch_modifiers)
            fprintf(file, ";%d", row->batch_modifier);
        fputc('\n', file);
    }
    return fflush(file) == 0 && !ferror(file);
}
