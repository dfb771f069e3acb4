/* The thread pool, and the choice of cores. */
#include "base/threads.h"
#include "base/allocate.h"
#include "base/float_mode.h"
#include "base/fork.h"
#include "support/scratch.h"

#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 4, MOST_ITEMS = 200 };

static thread_pool *pool_with(uint32_t count, const cpu_set_t *listed) {
    const core_choice cores = cores_choose(count, listed);
    thread_pool *pool = NULL;
    REQUIRE_OK(threads_create(&system_allocator, &cores, &pool));
    return pool;
}

/* The counts are plain, so that ThreadSanitizer checks the pool's ordering. */
typedef struct tally {
    int visits[MOST_ITEMS];
    atomic_bool inside[THREADS];
    atomic_int clashes;
} tally;

static void visit(void *context, size_t index, uint32_t thread) {
    tally *counts = context;
    counts->clashes +=
        atomic_exchange_explicit(&counts->inside[thread], true, memory_order_relaxed);
    counts->visits[index]++;
    if (index % 61 == 60)
        sched_yield();
    atomic_store_explicit(&counts->inside[thread], false, memory_order_relaxed);
}

/* Returns NULL if every index of every job was visited once. */
static void *run_jobs(void *pool) {
    bool right = true;
    for (size_t job = 0; job < 1000; job++) {
        const size_t count = job % 2 ? job % MOST_ITEMS : job % 7;
        tally counts = {0};
        threads_parallel_for(pool, count, visit, &counts);
        for (size_t i = 0; i < MOST_ITEMS; i++)
            right = right && counts.visits[i] == (i < count) && counts.clashes == 0;
    }
    return right ? NULL : pool;
}

TEST(each_index_runs_once_whoever_else_is_calling) {
    thread_pool *pool = pool_with(THREADS, NULL);
    CU_ASSERT(threads_count(pool) == THREADS);
    CU_ASSERT(run_jobs(pool) == NULL);
    pthread_t other;
    void *failed = NULL;
    threads_hold(pool);
    REQUIRE(pthread_create(&other, NULL, run_jobs, pool) == 0);
    CU_ASSERT(run_jobs(pool) == NULL);
    pthread_join(other, &failed);
    threads_release(pool);
    CU_ASSERT(failed == NULL);
    threads_destroy(pool);
}

typedef struct meeting {
    atomic_int arrived;
    int first_index[THREADS];
    int expected;
} meeting;

/* Nobody leaves until all have come, so nobody can steal, and a worker that never woke would hang.
 */
static void meet(void *context, size_t index, uint32_t thread) {
    meeting *place = context;
    if (place->first_index[thread] >= 0)
        return;
    place->first_index[thread] = (int)index;
    for (place->arrived++; place->arrived < place->expected;)
        sched_yield();
}

TEST(sleeping_workers_wake_and_start_on_their_own_share) {
    thread_pool *pool = pool_with(THREADS, NULL);
    for (int round = 0; round < 20; round++) {
        meeting place = {.first_index = {-1, -1, -1, -1}, .expected = THREADS};
        usleep(round * 50);
        threads_parallel_for(pool, 40, meet, &place);
        for (int thread = 0; thread < THREADS; thread++)
            CU_ASSERT(place.first_index[thread] == 10 * thread);
    }
    threads_destroy(pool);
}

/* What each thread finds around it. */
typedef struct survey {
    meeting place;
    uint32_t modes[THREADS];
    bool cancelled[THREADS];
    sigset_t blocked[THREADS];
} survey;

static void look_around(void *context, size_t index, uint32_t thread) {
    survey *found = context;
    found->modes[thread] = float_mode();
    found->cancelled[thread] = threads_cancelled();
    pthread_sigmask(SIG_BLOCK, NULL, &found->blocked[thread]);
    meet(&found->place, index, thread);
}

static survey survey_threads(thread_pool *pool) {
    survey found = {{.first_index = {-1, -1, -1, -1}, .expected = THREADS}};
    threads_parallel_for(pool, THREADS, look_around, &found);
    return found;
}

TEST(workers_take_on_the_callers_floating_point_mode_and_cancel_flag) {
    thread_pool *pool = pool_with(THREADS, NULL);
    const uint32_t usual = float_mode();
    const atomic_bool cancelled = true;
    fesetround(FE_UPWARD);
    const uint32_t upward = float_mode();
    threads_swap_cancel_flag(&cancelled);
    const survey unusual = survey_threads(pool);
    threads_swap_cancel_flag(NULL);
    set_float_mode(usual);
    fesetround(FE_TONEAREST);
    const survey afterwards = survey_threads(pool);
    CU_ASSERT_NOT_EQUAL(upward, usual);
    for (int thread = 0; thread < THREADS; thread++) {
        CU_ASSERT(unusual.modes[thread] == upward && unusual.cancelled[thread]);
        CU_ASSERT(afterwards.modes[thread] == usual && !afterwards.cancelled[thread]);
    }
    threads_destroy(pool);
}

TEST(workers_block_every_signal_but_faults) {
    thread_pool *pool = pool_with(THREADS, NULL);
    const survey found = survey_threads(pool);
    for (int thread = 1; thread < THREADS; thread++) {
        const sigset_t *blocked = &found.blocked[thread];
        CU_ASSERT(sigismember(blocked, SIGINT) && sigismember(blocked, SIGALRM));
        CU_ASSERT(!sigismember(blocked, SIGSEGV) && !sigismember(blocked, SIGBUS) &&
                  !sigismember(blocked, SIGILL) && !sigismember(blocked, SIGFPE));
    }
    threads_destroy(pool);
}

TEST(a_forked_child_does_not_wait_for_a_lock_that_was_held) {
    lock held = {0};
    lock unheld = {0};
    REQUIRE_OK(lock_acquire(&held));
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0)
        _exit(lock_acquire(&held) == NNC_ERROR_STATE && lock_acquire(&unheld) == NNC_OK ? 0 : 1);
    int status = -1;
    CU_ASSERT(child > 0 && waitpid(child, &status, 0) == child && status == 0);
    lock_release(&held);
}

TEST(idle_workers_use_no_processor_time) {
    thread_pool *pool = pool_with(THREADS, NULL);
    CU_ASSERT(run_jobs(pool) == NULL);
    bool rested = false;
    for (int attempt = 0; attempt < 100 && !rested; attempt++) {
        const clock_t before = clock();
        usleep(50 * 1000);
        rested = clock() - before < CLOCKS_PER_SEC / 1000;
    }
    CU_ASSERT(rested);
    threads_destroy(pool);
}

TEST(threads_follow_the_mask_and_the_listed_cores) {
    cpu_set_t all;
    cpu_set_t one;
    cpu_set_t now;
    REQUIRE(sched_getaffinity(0, sizeof all, &all) == 0);
    int last = CPU_SETSIZE - 1;
    while (!CPU_ISSET(last, &all))
        last--;
    CPU_ZERO(&one);
    CPU_SET(last, &one);

    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    thread_pool *pool = pool_with(0, NULL);
    CU_ASSERT(threads_count(pool) == 1);
    threads_destroy(pool);
    const char *const beyond[] = {scratch_format("run.cpus=%d", last + 1), NULL};
    const nnc_runtime_options options = {sizeof options, .settings = beyond};
    nnc_runtime *runtime = NULL;
    CHECK_FAILS(nnc_runtime_create(&options, &runtime), NNC_ERROR_CONFIG,
                "is not one that this process may use");
    REQUIRE(sched_setaffinity(0, sizeof all, &all) == 0);

    pool = pool_with(0, &one);
    threads_hold(pool);
    CU_ASSERT(sched_getaffinity(0, sizeof now, &now) == 0 && CPU_EQUAL(&now, &one));
    threads_release(pool);
    CU_ASSERT(sched_getaffinity(0, sizeof now, &now) == 0 && CPU_EQUAL(&now, &all));
    threads_destroy(pool);
}

TEST(pinned_threads_take_the_listed_cores_in_turn) {
    core_choice choice = {.thread_count = 3, .pinned = true};
    CPU_SET(2, &choice.cpus);
    CPU_SET(70, &choice.cpus);
    for (uint32_t thread = 0; thread < choice.thread_count; thread++) {
        const cpu_set_t own = cores_of_thread(&choice, thread);
        CU_ASSERT(CPU_COUNT(&own) == 1 && CPU_ISSET(thread == 1 ? 70 : 2, &own));
    }
}

TEST(big_cores_come_first) {
    static const uint32_t capacities[CPU_SETSIZE] = {380, 380, 380, 380, 870, 870, 870, 1024};
    static const unsigned chosen_for[] = {
        [0] = 0xf0, [1] = 0x80, [2] = 0xf0, [3] = 0xf0, [4] = 0xf0, [5] = 0xff};
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    for (int cpu = 0; cpu < 8; cpu++)
        CPU_SET(cpu, &allowed);
    for (uint32_t wanted = 0; wanted < NNC_COUNT(chosen_for); wanted++) {
        const cpu_set_t chosen = cores_prefer_big(&allowed, capacities, wanted);
        for (int cpu = 0; cpu < 8; cpu++)
            CU_ASSERT(!CPU_ISSET(cpu, &chosen) == !(chosen_for[wanted] >> cpu & 1));
    }
}
