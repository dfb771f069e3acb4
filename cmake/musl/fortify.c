/* The checked calls that Debian's libraries make into glibc, for linking them with musl. As in
 * glibc, `room` is the size of the destination, and overrunning it ends the program. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define _GNU_SOURCE 1

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>

static size_t within(size_t size, size_t room) {
    if (size > room)
        abort();
    return size;
}

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room) {
    return memcpy(to, from, within(size, room));
}

void *__memset_chk(void *to, int byte, size_t size, size_t room) {
    return memset(to, byte, within(size, room));
}

char *__strcpy_chk(char *to, const char *from, size_t room) {
    return __memcpy_chk(to, from, strlen(from) + 1, room);
}

char *__stpcpy_chk(char *to, const char *from, size_t room) {
    return (char *)__memcpy_chk(to, from, strlen(from) + 1, room) + strlen(from);
}

char *__strcat_chk(char *to, const char *from, size_t room) {
    const size_t used = within(strlen(to), room);
    __stpcpy_chk(to + used, from, room - used);
    return to;
}

int __vsnprintf_chk(char *to, size_t size, int level, size_t room, const char *format,
                    va_list values) {
    (void)level;
    return vsnprintf(to, within(size, room), format, values);
}

int __snprintf_chk(char *to, size_t size, int level, size_t room, const char *format, ...) {
    va_list values;
    va_start(values, format);
    const int length = __vsnprintf_chk(to, size, level, room, format, values);
    va_end(values);
    return length;
}

int __sprintf_chk(char *to, int level, size_t room, const char *format, ...) {
    va_list values;
    va_start(values, format);
    const int length =
        __vsnprintf_chk(to, room < INT_MAX ? room : INT_MAX, level, room, format, values);
    va_end(values);
    within((size_t)length + 1, room);
    return length;
}

int __vasprintf_chk(char **text, int level, const char *format, va_list values) {
    (void)level;
    return vasprintf(text, format, values);
}

int __vfprintf_chk(FILE *stream, int level, const char *format, va_list values) {
    (void)level;
    return vfprintf(stream, format, values);
}

int __fprintf_chk(FILE *stream, int level, const char *format, ...) {
    va_list values;
    va_start(values, format);
    const int length = __vfprintf_chk(stream, level, format, values);
    va_end(values);
    return length;
}

void __vsyslog_chk(int priority, int level, const char *format, va_list values) {
    (void)level;
    vsyslog(priority, format, values);
}
/* NOLINTEND(bugprone-reserved-identifier) */
