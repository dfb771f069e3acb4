/* The tuning file: rows of `id;x;y;z`, as Arm Compute Library's tuner writes them. The columns are
 * fixed. The format's version is part of each id, and rows that nobody looks up are kept. */
#ifndef OPENCL_TUNER_TUNING_FILE_H
#define OPENCL_TUNER_TUNING_FILE_H

#include <nncore/plugin.h>

#include <stdbool.h>
#include <stdio.h>

typedef struct tuning_row {
    const char *id;
    uint32_t values[3];
    int32_t batch_modifier; /* a fifth column, which that library has on Mali; only carried along */
} tuning_row;

/* Starts as zeros. */
typedef struct tuning_table {
    nnc_pool *pool;
    tuning_row *rows;
    size_t count, capacity;
    bool has_batch_modifiers;
} tuning_table;

/* What is wrong with a file, for a caller that logs it and goes on. */
typedef struct tuning_fault {
    char message[512];
} tuning_fault;

void tuning_clear(const nnc_host *host, tuning_table *table);
/* The last row with this id, in any letter case, or NULL. */
const tuning_row *tuning_find(const tuning_table *table, const char *id);
/* Replaces the row with this id, or adds it. */
nnc_status tuning_put(const nnc_host *host, tuning_table *table, const tuning_row *row);

/* Adds the rows of a file's bytes, which it overwrites. text[size] must be writable too. */
nnc_status tuning_parse(const nnc_host *host, const char *path, char *text, size_t size,
                        tuning_table *table, tuning_fault *fault);
/* False, with errno set, if the stream fails. */
bool tuning_write(FILE *file, const tuning_table *table);
/* A file that does not exist has no rows. */
nnc_status tuning_load(const nnc_host *host, const char *path, tuning_table *table,
                       tuning_fault *fault);
/* Puts rows into the file as it is now, keeping what other processes have saved. If anything
 * fails, the file stays as it was. */
nnc_status tuning_save(const nnc_host *host, const char *path, const tuning_row *rows,
                       size_t count);

#endif
