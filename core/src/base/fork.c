/* Counts forks, and locks by generation. */
#include "base/fork.h"

#include "base/error.h"
#include "base/futex.h"

#include <pthread.h>

enum { CONTENDED = 1 << 30 }; /* in a lock's word: somebody may be asleep on it */

static uint32_t generation = 1;

static void note_fork(void) {
    generation++;
}

__attribute__((constructor)) static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, note_fork);
}

uint32_t fork_generation(void) {
    return generation;
}

nnc_status lock_acquire(lock *self) {
    for (unsigned seen = 0; !atomic_compare_exchange_strong(&self->holder, &seen, generation);
         seen = 0) {
        if ((seen & ~(unsigned)CONTENDED) != generation)
            return error_set(NNC_ERROR_STATE,
                             "another thread was using this object when the process was forked");
        if (atomic_compare_exchange_strong(&self->holder, &seen, generation | CONTENDED))
            futex_wait(&self->holder, generation | CONTENDED);
    }
    return NNC_OK;
}

void lock_release(lock *self) {
    if (atomic_exchange(&self->holder, 0) & CONTENDED)
        futex_wake_all(&self->holder);
}
