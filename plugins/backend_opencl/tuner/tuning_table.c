/* The rows of a tuning file, and how they are spelt. */
#include "common/ascii.h"
#include "tuner/tuning_file.h"

#include <nncore/text.h>
#include <nncore/util.h>

#include <csv.h>

enum { ROW_FIELDS = 4, MOST_FIELDS = 5, LARGEST_NUMBER = 1 << 24 };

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

/* The fields of one line, which take the place of its text. */
typedef struct fields {
    char *items[MOST_FIELDS];
    size_t count; /* up to the last that is not empty */
    size_t seen;
    char *room;
} fields;

static void take_field(void *text, size_t length, void *data) {
    fields *f = data;
    const char *field = text;
    for (; length > 0 && (*field == ' ' || *field == '\t'); length--)
        field++;
    while (length > 0 && (field[length - 1] == ' ' || field[length - 1] == '\t'))
        length--;
    if (f->seen < MOST_FIELDS)
        f->items[f->seen] = f->room;
    f->seen++;
    f->count = length > 0 ? f->seen : f->count;
    if (length > 0)
        memcpy(f->room, field, length);
    f->room[length] = '\0';
    f->room += length + 1;
}

/* False if memory is short. */
static bool split(char *line, fields *f) {
    const size_t length = strlen(line);
    struct csv_parser parser;
    *f = (fields){.room = line};
    csv_init(&parser, 0);
    csv_set_delim(&parser, strchr(line, ';') ? ';' : strchr(line, ',') ? ',' : '\t');
    csv_set_blk_size(&parser, length + 1);
    const bool parsed = csv_parse(&parser, line, length, take_field, NULL, f) == length &&
                        csv_fini(&parser, take_field, NULL, f) == 0;
    csv_free(&parser);
    return parsed;
}

static bool read_number(const char *field, uint32_t *number) {
    uint64_t wide = 0;
    const bool valid = nnc_read_digits(&field, &wide) && !*field && wide <= LARGEST_NUMBER;
    *number = (uint32_t)wide;
    return valid;
}

/* Arm Compute Library's first line, a spreadsheet's note of its separator, or the column names. */
static bool is_header(const fields *f) {
    char *const *items = f->items;
    if (f->count == 1)
        return ascii_equal(items[0], "lws") || ascii_equal(items[0], "lws wbsm") ||
               ascii_equal(items[0], "sep=");
    return f->count >= ROW_FIELDS && ascii_equal(items[1], "x") && ascii_equal(items[2], "y") &&
           ascii_equal(items[3], "z");
}

/* Too short for a row, and unlike a row that has lost a column. */
static bool is_title(const fields *f) {
    uint32_t number = 0;
    return f->count < ROW_FIELDS - 1 ||
           (f->count < ROW_FIELDS && !read_number(f->items[1], &number));
}

/* A look-alike character would make an id that silently matches nothing. */
static bool is_id(const char *field) {
    for (const unsigned char *c = (const unsigned char *)field; *c; c++)
        if ((*c < ' ' && *c != '\t') || *c > '~' || *c == '"' || *c == ';')
            return false;
    return *field != '\0';
}

static const char no_row[] = "a row must be id;x;y;z";

/* Returns what is wrong with the row, or NULL. */
static const char *read_row(const fields *f, tuning_row *row) {
    if (f->count < ROW_FIELDS || f->count > MOST_FIELDS)
        return no_row;
    if (!is_id(f->items[0]))
        return "the id must be plain ASCII text, with no quote or semicolon";
    *row = (tuning_row){f->items[0]};
    for (int i = 0; i < 3; i++)
        if (!read_number(f->items[i + 1], &row->values[i]))
            return "x, y and z must be small whole numbers";
    if (f->count == MOST_FIELDS) {
        const bool negative = *f->items[4] == '-';
        uint32_t magnitude = 0;
        if (!read_number(f->items[4] + negative, &magnitude))
            return "the fifth column must be a small whole number";
        row->batch_modifier = negative ? -(int32_t)magnitude : (int32_t)magnitude;
    }
    return NULL;
}

static nnc_status refuse_line(const nnc_host *host, const char *path, size_t line, const char *why,
                              tuning_fault *fault) {
    snprintf(fault->message, sizeof fault->message, "%.380s:%zu: %s", path, line, why);
    return host->fail(NNC_ERROR_CONFIG, "%s", fault->message);
}

nnc_status tuning_parse(const nnc_host *host, const char *path, char *text, size_t size,
                        tuning_table *table, tuning_fault *fault) {
    text[size] = '\0';
    const size_t garbled = nnc_text_from_file(text, size);
    if (garbled) {
        snprintf(fault->message, sizeof fault->message, "%.380s: " NNC_NOT_UTF8_FORMAT, path,
                 garbled);
        return host->fail(NNC_ERROR_CONFIG, "%s", fault->message);
    }
    /* Titles may come before the first row, but a file of nothing else is some other file. */
    size_t title_line = 0;
    for (size_t number = 1; text; number++) {
        fields f;
        tuning_row row;
        if (!split(strsep(&text, "\n"), &f))
            return host->fail(NNC_ERROR_NO_MEMORY, "%s: out of memory", path);
        if (f.count == 0)
            continue;
        if (is_header(&f)) {
            title_line = 0;
        } else if (table->count == 0 && is_title(&f)) {
            title_line = title_line ? title_line : number;
        } else {
            const char *wrong = read_row(&f, &row);
            if (wrong)
                return refuse_line(host, path, number, wrong, fault);
            NNC_TRY(add_row(host, table, row));
            table->has_batch_modifiers |= f.count == MOST_FIELDS;
            title_line = 0;
        }
    }
    return title_line ? refuse_line(host, path, title_line, no_row, fault) : NNC_OK;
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
