/* The names of a classifier's classes. */
#ifndef NNCORE_RUN_DATA_LABELS_H
#define NNCORE_RUN_DATA_LABELS_H

#include "support/failure.h"

typedef struct labels {
    char *text;
    const char **names; /* without comments, surrounding blanks and quotes */
    size_t count;
    size_t blank_count; /* of the names that are empty */
} labels;

/* One label a line, or all on one line with semicolons, tabs or commas between them. */
nnc_status labels_read(const char *path, labels *list);
/* Whether they name `classes` classes. Blank lines are dropped if that makes them fit. */
bool labels_fit(labels *list, size_t classes);
void labels_release(labels *list);

#endif
