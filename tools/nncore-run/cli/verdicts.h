/* The output of commands that check things: a line or a JSON entry for each, then the totals. */
#ifndef NNCORE_RUN_CLI_VERDICTS_H
#define NNCORE_RUN_CLI_VERDICTS_H

#include "support/json.h"

typedef enum verdict { PASSED, FAILED, SKIPPED, VERDICT_COUNT } verdict;

typedef struct verdict_list {
    json_object *document; /* NULL for plain text */
    json_object *checks;
    size_t counts[VERDICT_COUNT];
} verdict_list;

verdict_list verdicts_begin(bool as_json);
/* `detail` is the reason for a failure or a skip, or what a pass has covered. It may be "". */
void verdicts_add(verdict_list *list, verdict result, const char *name, const char *detail);
void verdicts_end(verdict_list *list);

#endif
