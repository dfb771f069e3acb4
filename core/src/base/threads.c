/* A job is dealt out as one range of indices for each thread. A thread takes from the front of its
 * own range, then from the back of the others'. The job ends when every index is done, not when
 * every worker has reported, so one that is asleep or has lost its core holds nobody up. */
#include "base/threads.h"

#include "base/allocate.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/float_mode.h"
#include "base/fork.h"
#include "base/futex.h"

#include <nncore/util.h>

#include <pthread.h>
#include <signal.h>
#include <stdalign.h>

enum {
    CACHE_LINE = 128, /* two lines, since neighbours are prefetched */
    WORKER_STACK = 2 << 20,
    SPINS_BEFORE_YIELDING = 512,
    /* How long a worker without work stays awake: between runs, and within one. */
    IDLE_PATIENCE_NS = 200 * 1000,
    HELD_PATIENCE_NS = 5 * 1000 * 1000,
};

/* One cache line tells a worker that there is work, and what it is. The plain fields are read only
 * after an index was taken, when the job cannot end. */
typedef struct share {
    alignas(CACHE_LINE) _Atomic uint64_t range; /* the first index, and the end in the high half */
    nnc_work work;
    void *context;
    size_t base;
    const atomic_bool *cancel_flag;
    uint32_t float_mode;
    thread_pool *pool;
    pthread_t thread;
} share;

struct thread_pool {
    nnc_allocator allocator;
    core_choice cores;
    uint32_t started; /* the caller included */
    uint32_t spins;
    uint32_t generation; /* of the process that has the workers */
    atomic_bool stopping;
    alignas(CACHE_LINE) atomic_uint holds;
    alignas(CACHE_LINE) atomic_bool busy;
    int callers_core; /* under `busy` */
    atomic_bool somebody_sleeps;
    atomic_uint wake_count; /* the futex */
    alignas(CACHE_LINE) atomic_size_t unfinished;
    share shares[];
};

/* What pinning took from the calling thread. */
static _Thread_local struct {
    uint32_t depth;
    cpu_set_t cpus;
} unpinned;

static _Thread_local const atomic_bool *cancel_flag;

const atomic_bool *threads_swap_cancel_flag(const atomic_bool *flag) {
    const atomic_bool *before = cancel_flag;
    cancel_flag = flag;
    return before;
}

int32_t threads_cancelled(void) {
    return cancel_flag && atomic_load_explicit(cancel_flag, memory_order_relaxed);
}

static bool has_workers(const thread_pool *pool) {
    return pool->started > 1 && pool->generation == fork_generation();
}

static void imitate_caller(const share *job) {
    cancel_flag = job->cancel_flag;
    if (float_mode() != job->float_mode)
        set_float_mode(job->float_mode);
}

static bool is_empty(uint64_t range) {
    return (uint32_t)range == range >> 32;
}

static size_t drain(share *from, bool own, uint32_t thread) {
    size_t done = 0;
    uint64_t range = atomic_load_explicit(&from->range, memory_order_relaxed);
    while (!is_empty(range)) {
        /* The owner raises the first index, and others lower the end. */
        const uint64_t rest = own ? range + 1 : range - (UINT64_C(1) << 32);
        if (!atomic_compare_exchange_weak_explicit(&from->range, &range, rest, memory_order_acquire,
                                                   memory_order_relaxed))
            continue;
        if (thread && !done)
            imitate_caller(from);
        from->work(from->context, from->base + (own ? (uint32_t)range : rest >> 32), thread);
        done++;
        range = atomic_load_explicit(&from->range, memory_order_relaxed);
    }
    return done;
}

static void take_part(thread_pool *pool, uint32_t thread) {
    const uint32_t count = pool->cores.thread_count;
    for (uint32_t step = 0; step < count; step++) {
        const size_t done = drain(&pool->shares[(thread + step) % count], step == 0, thread);
        if (done &&
            atomic_fetch_sub_explicit(&pool->unfinished, done, memory_order_release) == done)
            break;
    }
}

/* Spins at first, then offers the core to whoever else wants it. Returns whether it did that. */
static bool wait_a_little(const thread_pool *pool, uint64_t round) {
    if (round >= pool->spins) {
        sched_yield();
        return true;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
    return false;
}

static bool is_called(const share *own) {
    return !is_empty(atomic_load_explicit(&own->range, memory_order_relaxed)) ||
           atomic_load_explicit(&own->pool->stopping, memory_order_relaxed);
}

/* Both sides exchange `somebody_sleeps`: either the worker then sees the work, or the caller sees
 * the sleeper. */
static void sleep_until_woken(const share *own) {
    thread_pool *pool = own->pool;
    const unsigned seen = atomic_load(&pool->wake_count);
    (void)atomic_exchange(&pool->somebody_sleeps, true);
    if (!is_called(own))
        futex_wait(&pool->wake_count, seen);
}

static void wake_sleepers(thread_pool *pool) {
    if (!atomic_exchange(&pool->somebody_sleeps, false))
        return;
    atomic_fetch_add(&pool->wake_count, 1);
    futex_wake_all(&pool->wake_count);
}

/* Returns early after a sleep, so that a worker whose share was stolen meanwhile stays awake for
 * the next job. */
static void await_call(const share *own) {
    uint64_t idle_since = 0;
    for (uint64_t round = 0; !is_called(own); round++) {
        if (!wait_a_little(own->pool, round))
            continue;
        const uint64_t now = now_ns();
        const bool held = atomic_load_explicit(&own->pool->holds, memory_order_relaxed) > 0;
        idle_since = idle_since ? idle_since : now;
        if (now - idle_since > (held ? HELD_PATIENCE_NS : IDLE_PATIENCE_NS)) {
            sleep_until_woken(own);
            return;
        }
    }
}

static void *serve(void *argument) {
    share *own = argument;
    thread_pool *pool = own->pool;
    const uint32_t thread = (uint32_t)(own - pool->shares);
    pthread_setname_np(pthread_self(), "nncore");
    sleep_until_woken(own);
    while (!atomic_load_explicit(&pool->stopping, memory_order_relaxed)) {
        take_part(pool, thread);
        await_call(own);
    }
    return NULL;
}

/* The kernel likes to wake a thread on its waker's core, where it would be of no help. */
static void keep_workers_off_this_core(thread_pool *pool) {
    const int core = sched_getcpu();
    if (core == pool->callers_core || core < 0 || pool->cores.pinned || pool->spins == 0)
        return;
    pool->callers_core = core;
    cpu_set_t others = pool->cores.cpus;
    CPU_CLR(core, &others);
    for (uint32_t thread = 1; thread < pool->started; thread++)
        pthread_setaffinity_np(pool->shares[thread].thread, sizeof others, &others);
}

static void run_job(thread_pool *pool, size_t base, uint64_t count, nnc_work work, void *context) {
    const uint32_t threads = pool->cores.thread_count;
    const uint32_t mode = float_mode();
    atomic_store_explicit(&pool->unfinished, count, memory_order_relaxed);
    for (uint32_t thread = threads; thread-- > 0;) {
        share *dealt = &pool->shares[thread];
        const uint64_t first = (count * thread + threads - 1) / threads;
        const uint64_t end = (count * (thread + 1) + threads - 1) / threads;
        dealt->work = work;
        dealt->context = context;
        dealt->base = base;
        dealt->cancel_flag = cancel_flag;
        dealt->float_mode = mode;
        atomic_store_explicit(&dealt->range, end << 32 | first, memory_order_release);
    }
    wake_sleepers(pool);
    take_part(pool, 0);
    for (uint64_t round = 0; atomic_load_explicit(&pool->unfinished, memory_order_acquire); round++)
        wait_a_little(pool, round);
}

void threads_parallel_for(thread_pool *pool, size_t count, nnc_work work, void *context) {
    if (count < 2 || !has_workers(pool) ||
        atomic_exchange_explicit(&pool->busy, true, memory_order_acquire)) {
        for (size_t index = 0; index < count; index++)
            work(context, index, 0);
        return;
    }
    keep_workers_off_this_core(pool);
    for (size_t base = 0; base < count;) {
        const size_t part = count - base < UINT32_MAX ? count - base : UINT32_MAX;
        run_job(pool, base, part, work, context);
        base += part;
    }
    atomic_store_explicit(&pool->busy, false, memory_order_release);
}

void threads_hold(thread_pool *pool) {
    const unsigned others = atomic_fetch_add_explicit(&pool->holds, 1, memory_order_relaxed);
    if (!pool->cores.pinned || unpinned.depth++ > 0)
        return;
    /* Callers after the first would crowd its core, so they may use any of those listed. */
    const cpu_set_t cpus = others ? pool->cores.cpus : cores_of_thread(&pool->cores, 0);
    sched_getaffinity(0, sizeof unpinned.cpus, &unpinned.cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

void threads_release(thread_pool *pool) {
    atomic_fetch_sub_explicit(&pool->holds, 1, memory_order_relaxed);
    if (pool->cores.pinned && --unpinned.depth == 0)
        sched_setaffinity(0, sizeof unpinned.cpus, &unpinned.cpus);
}

uint32_t threads_count(const thread_pool *pool) {
    return pool->cores.thread_count;
}

/* Workers block signals, so that the application's handlers run on its own threads. A fault that
 * is blocked would kill the process without calling its crash reporter, so those stay open. */
static sigset_t signals_to_block(void) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < NNC_COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    return blocked;
}

static nnc_status start_workers(thread_pool *pool) {
    pthread_attr_t attributes;
    const sigset_t blocked = signals_to_block();
    sigset_t previous;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    for (; pool->started < pool->cores.thread_count; pool->started++) {
        share *own = &pool->shares[pool->started];
        own->pool = pool;
        if (pthread_create(&own->thread, &attributes, serve, own) != 0)
            break;
        const cpu_set_t cpus = cores_of_thread(&pool->cores, pool->started);
        pthread_setaffinity_np(own->thread, sizeof cpus, &cpus);
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    if (pool->started < pool->cores.thread_count)
        return error_set(NNC_ERROR_NO_MEMORY,
                         "only %u of %u threads could be started; lower run.threads", pool->started,
                         pool->cores.thread_count);
    return NNC_OK;
}

nnc_status threads_create(const nnc_allocator *allocator, const core_choice *cores,
                          thread_pool **pool) {
    *pool = NULL;
    const size_t size = sizeof(thread_pool) + cores->thread_count * sizeof(share);
    thread_pool *made = heap_allocate_aligned(allocator, size, CACHE_LINE);
    if (!made)
        return NNC_ERROR_NO_MEMORY;
    memset(made, 0, size);
    made->allocator = *allocator;
    made->cores = *cores;
    made->generation = fork_generation();
    made->started = 1;
    made->callers_core = -1;
    made->spins = (int)cores->thread_count > CPU_COUNT(&cores->cpus) ? 0 : SPINS_BEFORE_YIELDING;
    const nnc_status status = start_workers(made);
    if (status == NNC_OK)
        *pool = made;
    else
        threads_destroy(made);
    return status;
}

void threads_destroy(thread_pool *pool) {
    if (!pool)
        return;
    atomic_store(&pool->stopping, true);
    wake_sleepers(pool);
    for (uint32_t thread = 1; has_workers(pool) && thread < pool->started; thread++)
        pthread_join(pool->shares[thread].thread, NULL);
    const nnc_allocator allocator = pool->allocator;
    heap_release(&allocator, pool);
}
