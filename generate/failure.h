/* This library's messages. Only the core can set nnc_last_error(), so it keeps its own. */
#ifndef GENERATE_FAILURE_H
#define GENERATE_FAILURE_H

#include <nncore/generate.h>
#include <nncore/util.h>

/* Each sets the message of a failure, and returns the status. */
nnc_status fail(nnc_status status, const char *format, ...) NNC_PRINTF(2);
/* Puts "subject: " before the message. */
nnc_status explain(nnc_status status, const char *subject);
/* For what a call of the core has just returned. */
nnc_status from_core(nnc_status status);

static inline nnc_status fail_no_memory(void) {
    fail(NNC_ERROR_NO_MEMORY, "out of memory");
    return NNC_ERROR_NO_MEMORY;
}

#define CORE_TRY(call) NNC_TRY(from_core(call))

#endif
