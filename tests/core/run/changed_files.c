/* Another process rewrites, truncates or replaces a model's file while its graph lives. */
#include "rig.h"
#include "support/onnx_text.h"
#include "support/scratch.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A table, a large plain operand, a folded one and packed weights. */
static const char MODEL[] = "in x:float32:n,256; i = ArgMax x axis=1 keepdims=0;"
                            "t = Gather <256,256> i; a = Add t x; s = Sin <256,256>;"
                            "b = MatMul a s; m = MatMul b <256,64>; u = Unsqueeze m [1];"
                            "y = Mul u <300,64>; out y;";

static const char CHANGED[] = "model.onnx has changed since it was opened";

/* The file is new, so that no earlier graph's is written over. */
static const char *save(const char *text) {
    const proto model = onnx_from_text(text, NULL);
    unlink(scratch_path("model.onnx"));
    const char *path = scratch_write("model.onnx", model.bytes, model.size);
    free(model.bytes);
    return path;
}

static nnc_graph *load(nnc_runtime *runtime, const char *path) {
    nnc_graph *graph = NULL;
    REQUIRE_OK(nnc_graph_load(runtime, path, &graph));
    return graph;
}

static void truncate_file(const char *path) {
    REQUIRE(truncate(path, 0) == 0);
}

/* As `cp -p` of a model with the same size and date. */
static void rewrite_file(const char *path) {
    struct stat facts = {0};
    const int file = open(path, O_WRONLY);
    REQUIRE(file >= 0 && fstat(file, &facts) == 0);
    void *zeros = calloc((size_t)facts.st_size + 1, 1);
    CU_ASSERT_EQUAL(write(file, zeros, (size_t)facts.st_size), facts.st_size);
    free(zeros);
    REQUIRE(futimens(file, (struct timespec[]){facts.st_atim, facts.st_mtim}) == 0);
    close(file);
}

static void (*const DAMAGES[])(const char *) = {truncate_file, rewrite_file};

TEST(a_finalized_graph_keeps_its_results_and_new_packing_is_refused) {
    nnc_runtime *runtime = test_runtime(NULL);
    for (size_t i = 0; i < 2 * NNC_COUNT(DAMAGES); i++) {
        const char *path = save(MODEL);
        const char *const targets[] = {"graph.target=cpu", "graph.target=reference"};
        nnc_graph *graph = load(runtime, path);
        finalize(graph, SETTINGS(targets[i % 2]));
        const uint64_t wanted = result_of(graph, 1);
        DAMAGES[i / 2](path);
        CU_ASSERT_EQUAL(result_of(graph, 1), wanted);
        finalize(graph, NULL);
        CU_ASSERT_EQUAL(result_of(graph, 1), wanted);
        nnc_graph_invalidate(graph);
        REQUIRE_OK(set_all(graph, SETTINGS(targets[1 - i % 2])));
        CHECK_FAILS(nnc_graph_finalize(graph), NNC_ERROR_IO, CHANGED);
        nnc_graph_destroy(graph);
    }
    nnc_runtime_destroy(runtime);
}

TEST(a_new_shape_of_the_same_packed_weights_needs_no_file) {
    nnc_runtime *runtime = test_runtime(NULL);
    const char *path = save("in x:float32:n,256; a = Mul x <256>; y = Reshape a [-1,16]; out y;");
    nnc_graph *graphs[] = {load(runtime, path), load(runtime, path)};
    REQUIRE_OK(nnc_graph_set_input_shape(graphs[0], 0, &NNC_SHAPE(5, 256)));
    finalize(graphs[0], NULL);
    finalize(graphs[1], NULL);
    truncate_file(path);
    nnc_graph_invalidate(graphs[1]);
    REQUIRE_OK(nnc_graph_set_input_shape(graphs[1], 0, &NNC_SHAPE(5, 256)));
    finalize(graphs[1], NULL);
    CU_ASSERT_EQUAL(result_of(graphs[0], 1), result_of(graphs[1], 1));
    nnc_graph_destroy(graphs[0]);
    nnc_graph_destroy(graphs[1]);
    nnc_runtime_destroy(runtime);
}

TEST(a_later_stage_notices) {
    nnc_runtime *runtime = test_runtime(NULL);
    for (size_t i = 0; i < NNC_COUNT(DAMAGES); i++) {
        const char *path = save("in x:float32:4 s:int64:2; r = Reshape x s; u = Unsqueeze r [2];"
                                "y = Add u <2000>; out y;");
        nnc_graph *graph = load(runtime, path);
        finalize(graph, NULL);
        DAMAGES[i](path);
        CHECK_FAILS(run_text(graph, NULL, "4:1,2,3,4 2:2,2"), NNC_ERROR_IO, CHANGED);
        nnc_graph_destroy(graph);
    }
    nnc_runtime_destroy(runtime);
}

TEST(renaming_over_the_file_or_away_and_deleting_it_change_nothing) {
    nnc_runtime *runtime = test_runtime(NULL);
    const char *other = scratch_path("other.onnx");
    uint64_t wanted = 0;
    for (int way = 0; way < 4; way++) {
        const char *path = save(MODEL);
        nnc_graph *graph = load(runtime, path);
        if (way > 0)
            REQUIRE((way == 1   ? rename(scratch_text("other.onnx", "new"), path)
                     : way == 2 ? unlink(path)
                                : rename(path, other)) == 0);
        finalize(graph, NULL);
        wanted = way ? wanted : result_of(graph, 1);
        CU_ASSERT_EQUAL(result_of(graph, 1), wanted);
        if (way == 3) {
            rewrite_file(other);
            nnc_graph_invalidate(graph);
            REQUIRE_OK(nnc_graph_set(graph, "graph.target", "reference"));
            CHECK_FAILS(nnc_graph_finalize(graph), NNC_ERROR_IO, CHANGED);
        }
        nnc_graph_destroy(graph);
    }
    nnc_runtime_destroy(runtime);
}

/* ---- In the middle of a reading ---- */

/* An allocator that calls `strike` at one allocation. */
typedef struct ambush {
    atomic_long countdown;
    void (*strike)(const char *path);
    const char *path;
} ambush;

static void *allocate(void *user, size_t size, size_t alignment) {
    ambush *trap = user;
    void *memory = NULL;
    if (--trap->countdown == 0)
        trap->strike(trap->path);
    return posix_memalign(&memory, alignment, size) == 0 ? memory : NULL;
}

static void release(void *user, void *memory) {
    (void)user;
    free(memory);
}

static nnc_runtime *runtime_with(ambush *trap) {
    nnc_runtime *runtime = NULL;
    const nnc_runtime_options options = {.struct_size = sizeof options,
                                         .settings = SETTINGS("run.threads=2"),
                                         .allocator = {allocate, release, trap}};
    REQUIRE_OK(nnc_runtime_create(&options, &runtime));
    return runtime;
}

static nnc_status start(nnc_runtime *runtime, const char *path, uint64_t *result) {
    nnc_graph *graph = NULL;
    nnc_status status = nnc_graph_load(runtime, path, &graph);
    if (status == NNC_OK)
        status = nnc_graph_finalize(graph);
    if (status == NNC_OK)
        status = run_seeded(graph, nnc_graph_context(graph), 1, result);
    nnc_graph_destroy(graph);
    return status;
}

TEST(a_change_at_any_moment_gives_the_old_result_or_an_error) {
    enum { MOMENTS = 24, FAR = 1 << 30 };
    ambush trap = {FAR, .path = save(MODEL)};
    nnc_runtime *runtime = runtime_with(&trap);
    uint64_t wanted = 0;
    REQUIRE_OK(start(runtime, trap.path, &wanted));
    trap.countdown = FAR;
    REQUIRE_OK(start(runtime, trap.path, &wanted));
    const long count = FAR - trap.countdown;
    sigset_t bus_errors;
    sigemptyset(&bus_errors);
    sigaddset(&bus_errors, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &bus_errors, NULL);
    int noticed = 0;
    int survived = 0;
    for (long moment = count; moment > 0; moment -= count / MOMENTS + 1)
        for (size_t i = 0; i < NNC_COUNT(DAMAGES); i++) {
            uint64_t result = 0;
            save(MODEL);
            trap.strike = DAMAGES[i];
            trap.countdown = moment;
            const nnc_status status = start(runtime, trap.path, &result);
            survived += status == NNC_OK;
            noticed += status == NNC_ERROR_IO && strstr(nnc_last_error(), CHANGED);
            /* The earliest moments come before the file is opened. */
            CU_ASSERT(status == NNC_OK ? result == wanted
                                       : status == NNC_ERROR_IO || status == NNC_ERROR_MODEL);
        }
    CU_ASSERT(noticed > MOMENTS / 2 && survived > 0);
    sigset_t blocked;
    pthread_sigmask(SIG_UNBLOCK, &bus_errors, &blocked);
    CU_ASSERT(sigismember(&blocked, SIGBUS));
    nnc_runtime_destroy(runtime);
}

static volatile sig_atomic_t own_faults;

static char *volatile own_page, *volatile reported_page;

static void on_own_fault(int number, siginfo_t *info, void *context) {
    (void)number;
    (void)context;
    reported_page = info->si_addr;
    own_faults +=
        mmap(own_page, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

static void fault_elsewhere(const char *empty_file) {
    const int file = open(empty_file, O_RDONLY);
    own_page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, 0);
    REQUIRE(own_page != MAP_FAILED);
    CU_ASSERT_EQUAL(*(volatile char *)own_page, 0);
    munmap(own_page, 1);
    close(file);
}

TEST(the_applications_handler_gets_its_own_faults_and_stays) {
    const struct sigaction own = {.sa_sigaction = on_own_fault, .sa_flags = SA_SIGINFO};
    struct sigaction saved;
    REQUIRE(sigaction(SIGBUS, &own, &saved) == 0);
    ambush trap = {0, fault_elsewhere, scratch_text("empty", "")};
    fault_elsewhere(trap.path);
    own_faults = 0;
    if (reported_page != own_page) {
        sigaction(SIGBUS, &saved, NULL);
        test_skip("this emulator misreports the addresses of faults");
    }
    nnc_runtime *runtime = runtime_with(&trap);
    const char *path = save(MODEL);
    int strikes = 0;
    for (; trap.countdown <= 0; strikes++) {
        trap.countdown = strikes + 1;
        nnc_graph_destroy(load(runtime, path));
    }
    CU_ASSERT_EQUAL(own_faults, strikes - 1);
    trap.countdown = 0;
    struct sigaction last;
    REQUIRE(sigaction(SIGBUS, &saved, &last) == 0);
    CU_ASSERT_PTR_EQUAL(last.sa_sigaction, on_own_fault);
    nnc_runtime_destroy(runtime);
}

/* ---- memory.map_files ---- */

TEST(mapped_tables_take_no_memory_of_their_own) {
    rig *r = rig_begin();
    const char *path =
        save("in x:float32:1,256; i = ArgMax x axis=1; y = Gather <256,1024> i; out y;");
    long bytes[2];
    uint64_t results[2];
    for (int mapped = 0; mapped < 2; mapped++) {
        nnc_graph *graph = load(r->runtime, path);
        finalize(graph, SETTINGS(mapped ? "memory.map_files=on" : "memory.map_files=off"));
        bytes[mapped] = r->live_bytes;
        results[mapped] = result_of(graph, 1);
        nnc_graph_destroy(graph);
    }
    CU_ASSERT(results[0] == results[1] && bytes[0] - bytes[1] > 1000000);
    rig_end(r);
}
