/* The calling thread's error message. */
#ifndef CORE_BASE_ERROR_H
#define CORE_BASE_ERROR_H

#include <nncore/util.h>

enum { ERROR_CAPACITY = 2048 };

/* Sets the message and returns `status`. Arguments may point into the current message. */
nnc_status error_set(nnc_status status, const char *format, ...) NNC_PRINTF(2);

/* Puts "text: " before the message and returns `status`. Does nothing for NNC_OK. */
nnc_status error_explain(nnc_status status, const char *format, ...) NNC_PRINTF(2);

/* Adds to the end of the message, as far as there is room. */
void error_append(const char *format, ...) NNC_PRINTF(1);

/* What errno says, in English, by value so that it can stand among a message's arguments. */
typedef struct errno_text {
    char text[128];
} errno_text;
errno_text format_errno(void);

static inline nnc_shape_text format_shape(const nnc_shape *shape) {
    return nnc_format_shape(shape);
}

#endif
