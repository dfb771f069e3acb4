/* A runtime with the mock plugin, whose allocations are counted and whose log is kept. */
#ifndef TESTS_CORE_RUN_RIG_H
#define TESTS_CORE_RUN_RIG_H

#include "mock/mock.h"
#include "support/trial.h"

#include <nncore/report.h>

#include <limits.h>

#define DEMO_MODEL SOURCE_DIR "/examples/demo/fashion.onnx"

/* Hints that deal a mock model's nodes among the host and both devices. The CPU backend gets no
 * Mul, which it would fuse with an Add and round differently. */
#define DEALT                                                                                      \
    "graph.target=cpu", "node.*a.target=shared", "node.*b.target=distant",                         \
        "node.*c.target=hosted", "op.Mul.target=hosted"

typedef struct rig {
    nnc_runtime *runtime;
    mock_state *mock;
    atomic_long allocations;
    atomic_long live;
    atomic_long live_bytes;
    atomic_long total_bytes;
    long fail_at; /* the allocation that fails, counted from one */
    atomic_size_t log_length;
    char log[1 << 14];
    mock_model model;
    const char *folder;
    char path[PATH_MAX];
} rig;

/* There is one rig. Ending it checks that nothing leaked and that no contract was broken. */
rig *rig_begin(void);
/* The same with another setting of run.threads. */
rig *rig_begin_with(const char *threads);
void rig_end(rig *r);

/* How often the log has this text. */
int rig_logged(const rig *r, const char *text);
/* A path in a folder of this rig's own; valid until the next call. */
const char *rig_path(rig *r, const char *name);

void make_mock_model(mock_model *model, uint32_t seed, uint32_t node_count);
/* Puts a new file with r->model in the place of "model.mock". */
void rig_save_model(rig *r);
/* A random graph, which borrows r->model. */
trial rig_random_graph(rig *r, uint32_t seed, uint32_t node_count);

/* Takes "key=value" strings. */
nnc_status set_all(nnc_graph *graph, const char *const *settings);
/* Finalizes with these settings, which may be NULL, and returns the graph's context. */
nnc_context *finalize(nnc_graph *graph, const char *const *settings);

const nnc_tensor *unary(nnc_graph *graph, const char *name, const char *op, const nnc_tensor *x);
const nnc_tensor *binary(nnc_graph *graph, const char *name, const char *op, const nnc_tensor *a,
                         const nnc_tensor *b);

/* Fills the float inputs by the seed, runs, and hashes the float outputs, with -0 as 0. Asserts
 * nothing, so any thread may call it. */
nnc_status run_seeded(const nnc_graph *graph, nnc_context *context, uint64_t seed, uint64_t *hash);
uint64_t result_of(nnc_graph *graph, uint64_t seed);

/* A report's figures; its pointers are dead. */
nnc_report figures_of(nnc_graph *graph);
/* The tasks as "node@target", or the core's own as "tensor:kernel@target", with spaces between.
 * Valid until the next call. */
const char *tasks_of(nnc_graph *graph);

#endif
