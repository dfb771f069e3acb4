/* A handler for SIGBUS, and the list of the mappings that it answers for. */
#include "base/map_guard.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>

/* The handler may take the lock, because whoever holds it reads no mapped file. */
static atomic_flag busy = ATOMIC_FLAG_INIT;
static map_guard *guards;
static struct sigaction previous;
static bool installed;

static void take_lock(void) {
    while (atomic_flag_test_and_set(&busy))
        sched_yield();
}

static void drop_lock(void) {
    atomic_flag_clear(&busy);
}

__attribute__((constructor)) static void keep_lock_across_forks(void) {
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

static bool replace_with_zeros(const void *address) {
    take_lock();
    map_guard *guard = guards;
    while (guard && (uintptr_t)address - (uintptr_t)guard->start >= guard->size)
        guard = guard->next;
    if (guard && !guard->faulted)
        guard->faulted = mmap(guard->start, guard->size, PROT_READ,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
    const bool replaced = guard && guard->faulted;
    drop_lock();
    return replaced;
}

static void pass_on(int number, siginfo_t *info, void *context) {
    if (previous.sa_handler == SIG_DFL || previous.sa_handler == SIG_IGN ||
        previous.sa_flags & SA_RESETHAND) {
        /* A fault recurs by itself; a signal that was sent does not. */
        sigaction(number, &previous, NULL);
        if (info->si_code <= 0)
            raise(number);
    } else if (previous.sa_flags & SA_SIGINFO) {
        previous.sa_sigaction(number, info, context);
    } else {
        previous.sa_handler(number);
    }
}

static void on_bus_error(int number, siginfo_t *info, void *context) {
    const int saved = errno;
    if (info->si_code != BUS_ADRERR || !replace_with_zeros(info->si_addr))
        pass_on(number, info, context);
    errno = saved;
}

static void install(void) {
    const struct sigaction ours = {.sa_sigaction = on_bus_error,
                                   .sa_flags = SA_SIGINFO | SA_ONSTACK};
    installed = sigaction(SIGBUS, &ours, &previous) == 0;
}

/* A handler that came meanwhile stays, and since it may call ours, ours counts as installed. */
static void uninstall(void) {
    struct sigaction current;
    if (sigaction(SIGBUS, NULL, &current) == 0 && current.sa_sigaction == on_bus_error)
        installed = sigaction(SIGBUS, &previous, NULL) != 0;
}

/* Returns whether it was blocked. A fault kills a thread that blocks its signal. */
static bool mask_bus_errors(int how) {
    sigset_t set;
    sigset_t before;
    sigemptyset(&set);
    sigaddset(&set, SIGBUS);
    return pthread_sigmask(how, &set, &before) == 0 && sigismember(&before, SIGBUS);
}

void map_guard_begin(map_guard *guard, void *start, size_t size) {
    const bool was_blocked = mask_bus_errors(SIG_UNBLOCK);
    take_lock();
    *guard = (map_guard){start, size, .was_blocked = was_blocked, .next = guards};
    guards = guard;
    if (!installed)
        install();
    drop_lock();
}

bool map_guard_faulted(const map_guard *guard) {
    take_lock();
    const bool faulted = guard->faulted;
    drop_lock();
    return faulted;
}

void map_guard_end(map_guard *guard) {
    take_lock();
    map_guard **link = &guards;
    while (*link != guard)
        link = &(*link)->next;
    *link = guard->next;
    if (!guards)
        uninstall();
    drop_lock();
    if (guard->faulted)
        mprotect(guard->start, guard->size, PROT_NONE);
    if (guard->was_blocked)
        mask_bus_errors(SIG_BLOCK);
}
