/* The tool's functions return an nnc_status: one of the library's, or one of these. Only the
 * library can set nnc_last_error(), so the tool's failures have a message of their own. */
#ifndef NNCORE_RUN_SUPPORT_FAILURE_H
#define NNCORE_RUN_SUPPORT_FAILURE_H

#include <nncore/nncore.h>
#include <nncore/util.h>

enum {
    TOOL_FAILED = -1,
    TOOL_USAGE = -2,    /* exit status 2 */
    TOOL_REPORTED = -3, /* failed, and the output already says so */
};

/* Each sets the message and returns a failure. */
nnc_status fail(const char *format, ...) NNC_PRINTF(1);
nnc_status fail_usage(const char *format, ...) NNC_PRINTF(1);
/* "PATH: cannot ACTION: cause", from errno. */
nnc_status fail_on_file(const char *path, const char *action);
/* Puts "text: " before the message of a failure; passes NNC_OK on. */
nnc_status explain(nnc_status status, const char *format, ...) NNC_PRINTF(2);

/* The message that goes with the latest failure, whether the library's or the tool's. */
const char *failure_message(nnc_status status);

/* Writes "nncore-run: text" to standard error, made printable. Any thread may call it. */
void print_message(const char *format, ...) NNC_PRINTF(1);

#endif
