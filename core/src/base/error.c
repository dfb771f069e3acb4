/* Each thread's error message, and text to put in it. */
#include "base/error.h"

#include "base/c_locale.h"

#include <nncore/nncore.h>

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[ERROR_CAPACITY];

const char *nnc_last_error(void) {
    return message;
}

nnc_status error_set(nnc_status status, const char *format, ...) {
    char text[ERROR_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
    return status;
}

nnc_status error_explain(nnc_status status, const char *format, ...) {
    if (status == NNC_OK)
        return status;
    char prefix[ERROR_CAPACITY / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    return error_set(status, "%s: %s", prefix, message);
}

void error_append(const char *format, ...) {
    const size_t used = strlen(message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + used, sizeof message - used, format, arguments);
    va_end(arguments);
}

/* strerror() is thread-safe in glibc and in musl, whose strerror_r() differ in what they return. */
errno_text format_errno(void) {
    const int code = errno;
    errno_text result;
    locale_t previous = c_locale_enter();
    snprintf(result.text, sizeof result.text, "%s", strerror(code));
    c_locale_leave(previous);
    return result;
}
