/* Objects that are destroyed out of order, or used in a forked child. */
#include "rig.h"

#include "support/onnx_text.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const models[] = {
    "in x:float32:2; y = Neg x; out y;",
    "in x:float32:2; s = ReduceSum x; c = Less s 100; "
    "y = If c then_branch={ t = Neg x; out t; } else_branch={ e = Exp x; out e; }; out y;",
};

TEST(contexts_and_reports_may_outlive_their_graph) {
    rig *r = rig_begin();
    for (size_t k = 0; k < 2 * NNC_COUNT(models); k++) {
        nnc_graph *graph = load_text(r->runtime, models[k / 2]);
        nnc_context *context = NULL;
        const nnc_report *report = NULL;
        REQUIRE_OK(nnc_graph_finalize(graph));
        REQUIRE_OK(nnc_context_create(graph, &context));
        REQUIRE_OK(nnc_report_create(graph, &report));
        REQUIRE_OK(run_text(graph, context, "2:1,2"));
        const float *y = nnc_context_output(context, 0, NULL);
        if (k % 2) {
            nnc_graph_invalidate(graph);
            CHECK_FAILS(nnc_context_run(context), NNC_ERROR_STATE, "invalidated or destroyed");
            CU_ASSERT(gives(graph, "2:3,4", "2:-3,-4"));
        }
        nnc_graph_destroy(graph);
        CHECK_FAILS(nnc_context_run(context), NNC_ERROR_STATE, "invalidated or destroyed");
        CHECK_FAILS(nnc_context_bind_input(context, 0, NULL), NNC_ERROR_STATE, "destroyed");
        CU_ASSERT(y[0] == -1 && y[1] == -2 && strcmp(report->outputs[0]->name, "y") == 0);
        nnc_context_destroy(context);
        nnc_report_destroy(report);
    }
    rig_end(r);
}

TEST(a_graph_may_outlive_its_runtime) {
    nnc_runtime *runtime = test_runtime(SETTINGS("run.threads=2"));
    nnc_graph *graph = load_text(runtime, models[0]);
    nnc_runtime_destroy(runtime);
    CU_ASSERT(gives(graph, "2:3,4", "2:-3,-4"));
    nnc_graph_destroy(graph);
}

typedef struct runner {
    nnc_context *context;
    atomic_int runs;
    nnc_status status;
} runner;

static void *run_until_failure(void *argument) {
    runner *self = argument;
    while ((self->status = nnc_context_run(self->context)) == NNC_OK)
        self->runs++;
    nnc_context_destroy(self->context);
    return NULL;
}

TEST(a_graph_may_be_destroyed_while_another_thread_runs_it) {
    rig *r = rig_begin();
    for (size_t k = 0; k < NNC_COUNT(models); k++) {
        nnc_graph *graph = load_text(r->runtime, models[k]);
        runner other = {0};
        pthread_t thread;
        REQUIRE_OK(nnc_graph_finalize(graph));
        REQUIRE_OK(nnc_context_create(graph, &other.context));
        REQUIRE(pthread_create(&thread, NULL, run_until_failure, &other) == 0);
        while (other.runs < 10)
            sched_yield();
        nnc_graph_invalidate(graph);
        CU_ASSERT(gives(graph, "2:3,4", "2:-3,-4"));
        nnc_graph_destroy(graph);
        pthread_join(thread, NULL);
        CU_ASSERT_EQUAL(other.status, NNC_ERROR_STATE);
    }
    rig_end(r);
}

/* Whether a child that runs the graph gets this status, and for NNC_OK this result, and can then
 * destroy everything. One that hangs is ended by its alarm. */
static bool child_gets(nnc_runtime *runtime, nnc_graph *graph, nnc_status wanted, uint64_t result) {
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        uint64_t hash = result;
        alarm(60);
        const nnc_status status = run_seeded(graph, nnc_graph_context(graph), 1, &hash);
        nnc_graph_destroy(graph);
        nnc_runtime_destroy(runtime);
        _exit(status == wanted && (status != NNC_OK || hash == result) ? 0 : 1);
    }
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

TEST(a_forked_child_runs_and_destroys_what_it_inherited) {
    nnc_runtime *runtime = test_runtime(SETTINGS("run.threads=3"));
    nnc_graph *graph = NULL;
    REQUIRE_OK(nnc_graph_load(runtime, DEMO_MODEL, &graph));
    REQUIRE_OK(nnc_graph_finalize(graph));
    CU_ASSERT(child_gets(runtime, graph, NNC_OK, result_of(graph, 1)));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(a_forked_child_is_told_that_the_parents_devices_are_lost) {
    rig *r = rig_begin();
    trial t = rig_random_graph(r, 1, 10);
    finalize(t.graph, SETTINGS("graph.target=shared"));
    CU_ASSERT(child_gets(r->runtime, t.graph, NNC_ERROR_STATE, 0));
    trial_end(&t);
    rig_end(r);
}
