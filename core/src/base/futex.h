/* Sleeping on a word, within one process. */
#ifndef CORE_BASE_FUTEX_H
#define CORE_BASE_FUTEX_H

#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's numbers, for which musl has no header. */
enum { FUTEX_PRIVATE_WAIT = 128, FUTEX_PRIVATE_WAKE = 129 };

/* Returns at once unless the word is `expected`, and may return early. */
static inline void futex_wait(atomic_uint *word, unsigned expected) {
    syscall(SYS_futex, word, FUTEX_PRIVATE_WAIT, expected, NULL, NULL, 0);
}

static inline void futex_wake_all(atomic_uint *word) {
    syscall(SYS_futex, word, FUTEX_PRIVATE_WAKE, INT32_MAX, NULL, NULL, 0);
}

#endif
