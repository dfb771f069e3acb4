/* Allocation that ends the tool when it fails. */
#include "support/allocate.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void exit_out_of_memory(void) {
    fputs("nncore-run: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

void *or_exit(void *memory) {
    if (!memory)
        exit_out_of_memory();
    return memory;
}

void *allocate(size_t count, size_t size) {
    return or_exit(calloc(count ? count : 1, size ? size : 1));
}

void *reallocate(void *memory, size_t count, size_t size) {
    return or_exit(reallocarray(memory, count ? count : 1, size));
}

char *format_text(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_exit(length < 0 ? NULL : text);
}
