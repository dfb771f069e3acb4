/* The message of the tool's latest failure. */
#include "support/failure.h"

#include "support/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

enum { MESSAGE_CAPACITY = 4096 };

static char message[MESSAGE_CAPACITY];

/* Arguments may point into the current message. */
static void set_message(const char *format, va_list arguments) {
    char text[MESSAGE_CAPACITY];
    vsnprintf(text, sizeof text, format, arguments);
    memcpy(message, text, strlen(text) + 1);
}

nnc_status fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_message(format, arguments);
    va_end(arguments);
    return TOOL_FAILED;
}

nnc_status fail_usage(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_message(format, arguments);
    va_end(arguments);
    return TOOL_USAGE;
}

nnc_status fail_on_file(const char *path, const char *action) {
    return fail("%s: cannot %s: %s", path, action, strerror(errno));
}

nnc_status explain(nnc_status status, const char *format, ...) {
    if (status == NNC_OK)
        return status;
    char prefix[MESSAGE_CAPACITY / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    fail("%s: %s", prefix, failure_message(status));
    return status == TOOL_USAGE ? TOOL_USAGE : TOOL_FAILED;
}

const char *failure_message(nnc_status status) {
    return status < 0 ? message : nnc_last_error();
}

void print_message(const char *format, ...) {
    char text[MESSAGE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "nncore-run: %s\n", make_printable(text, "\t\n"));
}
