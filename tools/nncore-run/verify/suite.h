/* The conformance suite. It runs in a child process, which tells its parent as each check begins
 * and ends, so that a crash or a hang is blamed on one check and the rest still run. */
#ifndef NNCORE_RUN_VERIFY_SUITE_H
#define NNCORE_RUN_VERIFY_SUITE_H

#include "cli/options.h"
#include "cli/verdicts.h"

#include <nncore/inventory.h>

typedef enum event_kind { EVENT_BEGUN, EVENT_ENDED, EVENT_DONE /* with every check */ } event_kind;

/* Small enough for a pipe to keep in one piece. */
typedef struct event {
    event_kind kind;
    verdict result; /* of a check that has ended */
    uint32_t check;
    bool essential; /* nothing more can be checked if this one fails */
    char title[160];
    char detail[1024];
} event;

typedef struct suite {
    const char *path;
    const options *given;
    int pipe;
    uint32_t first_check; /* those before it were run by an earlier child */
    uint32_t next_check;
    event current;
    nnc_runtime *runtime;
} suite;

/* Runs every check from `first_check` on. */
void suite_run(suite *s);

/* False if the check is to be left out; otherwise check_end() must follow. */
bool check_begin(suite *s, const char *format, ...) NNC_PRINTF(2);
bool check_begin_essential(suite *s, const char *title);
/* Says what a check that passes has covered. */
void check_note(suite *s, const char *format, ...) NNC_PRINTF(2);
/* NNC_ERROR_UNSUPPORTED and CHECK_SKIPPED skip the check, with their message as the reason. */
void check_end(suite *s, nnc_status status);

enum { CHECK_SKIPPED = -100 };

void verify_planner(suite *s, const nnc_feature *planner);
void verify_backend(suite *s, const nnc_feature *target);
void verify_pass(suite *s, const nnc_feature *pass);

#endif
