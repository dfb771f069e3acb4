/* Reading a mapped file that another process may truncate, without dying of SIGBUS. */
#ifndef CORE_BASE_MAP_GUARD_H
#define CORE_BASE_MAP_GUARD_H

#include <stdbool.h>
#include <stddef.h>

typedef struct map_guard {
    void *start;
    size_t size;
    bool faulted;
    bool was_blocked; /* SIGBUS, on the thread that began it */
    struct map_guard *next;
} map_guard;

/* Until the guard ends, a read of the mapping that faults, on any thread, turns all of it into
 * zeros and goes on. The process has a handler for SIGBUS only while some guard lasts, and that
 * passes every other fault to the handler before it. */
void map_guard_begin(map_guard *guard, void *start, size_t size);
bool map_guard_faulted(const map_guard *guard);
/* On the same thread, in the reverse order. A mapping that faulted can then be read no more. */
void map_guard_end(map_guard *guard);

#endif
