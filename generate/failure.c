#include "failure.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char message[1024];

const char *nnc_generator_error(void) {
    return message;
}

nnc_status fail(nnc_status status, const char *format, ...) {
    char text[sizeof message]; /* an argument may be the old message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
    return status;
}

nnc_status explain(nnc_status status, const char *subject) {
    return status == NNC_OK ? status : fail(status, "%s: %s", subject, message);
}

nnc_status from_core(nnc_status status) {
    return status == NNC_OK ? status : fail(status, "%s", nnc_last_error());
}
