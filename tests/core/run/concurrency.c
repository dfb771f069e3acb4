/* Eight threads run one graph while they load others. Meant for ThreadSanitizer too. */
#include "rig.h"

#include <pthread.h>

enum { THREAD_COUNT = 8, ROUNDS = 4 };

typedef struct worker {
    pthread_t thread;
    rig *rig;
    nnc_graph *graph;
    const char *cache;
    uint64_t seed;
    uint64_t wanted;      /* of the shared graph */
    uint64_t wanted_demo; /* of the one that it loads */
    int right;
} worker;

static nnc_status run_own_graph(const worker *w, uint64_t *result) {
    nnc_graph *own = NULL;
    NNC_TRY(nnc_graph_load(w->rig->runtime, DEMO_MODEL, &own));
    nnc_status status = nnc_graph_set(own, "cache.directory", w->cache);
    if (status == NNC_OK)
        status = nnc_graph_finalize(own);
    if (status == NNC_OK)
        status = run_seeded(own, nnc_graph_context(own), 0, result);
    nnc_graph_destroy(own);
    return status;
}

static void *work(void *user) {
    worker *w = user;
    for (int round = 0; round < ROUNDS; round++) {
        nnc_context *context = NULL;
        uint64_t result = 0;
        w->right += nnc_context_create(w->graph, &context) == NNC_OK &&
                    run_seeded(w->graph, context, w->seed, &result) == NNC_OK &&
                    result == w->wanted;
        w->right += run_own_graph(w, &result) == NNC_OK && result == w->wanted_demo;
        nnc_context_destroy(context);
    }
    return NULL;
}

static void run_together(rig *r, nnc_graph *graph) {
    worker workers[THREAD_COUNT];
    worker first = {.rig = r, .graph = graph, .cache = "none"};
    REQUIRE_OK(run_own_graph(&first, &first.wanted_demo));
    first.cache = rig_path(r, "cache");
    for (uint64_t i = 0; i < THREAD_COUNT; i++) {
        workers[i] = first;
        workers[i].seed = i;
        workers[i].wanted = result_of(graph, i);
    }
    for (size_t i = 0; i < THREAD_COUNT; i++)
        REQUIRE(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        pthread_join(workers[i].thread, NULL);
        CU_ASSERT_EQUAL(workers[i].right, 2 * ROUNDS);
    }
    nnc_graph_destroy(graph);
}

TEST(threads_share_a_graph_on_the_cpu) {
    rig *r = rig_begin();
    nnc_graph *graph = NULL;
    REQUIRE_OK(nnc_graph_load(r->runtime, DEMO_MODEL, &graph));
    finalize(graph, NULL);
    run_together(r, graph);
    rig_end(r);
}

TEST(threads_share_a_graph_on_devices) {
    rig *r = rig_begin();
    trial t = rig_random_graph(r, 4, 60);
    finalize(t.graph, SETTINGS(DEALT, "run.streams=2"));
    run_together(r, t.graph);
    rig_end(r);
}

static void *run_until_cancelled(void *context) {
    nnc_status status = NNC_OK;
    while (status == NNC_OK)
        status = nnc_context_run(context);
    return status == NNC_ERROR_CANCELLED ? context : NULL;
}

TEST(another_thread_cancels) {
    rig *r = rig_begin();
    trial t = rig_random_graph(r, 4, 60);
    nnc_context *context = finalize(t.graph, SETTINGS("graph.target=hosted"));
    const int calls = r->mock->calls;
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, run_until_cancelled, context) == 0);
    while (r->mock->calls == calls)
        sched_yield();
    nnc_context_cancel(context);
    void *outcome = NULL;
    pthread_join(thread, &outcome);
    CU_ASSERT_PTR_EQUAL(outcome, context);
    trial_end(&t);
    rig_end(r);
}
