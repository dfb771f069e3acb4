/* For the C library's calls that would follow the application's locale. */
#ifndef CORE_BASE_C_LOCALE_H
#define CORE_BASE_C_LOCALE_H

#include <locale.h>

/* Puts this thread in the C locale. Returns what c_locale_leave() needs. */
static inline locale_t c_locale_enter(void) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : plain;
}

static inline void c_locale_leave(locale_t previous) {
    if (previous)
        freelocale(uselocale(previous));
}

#endif
