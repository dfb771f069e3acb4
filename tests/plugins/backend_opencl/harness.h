/* What the OpenCL tests share. They keep every cache under the build folder. */
#ifndef TESTS_OPENCL_HARNESS_H
#define TESTS_OPENCL_HARNESS_H

#include "support/scratch.h"
#include "support/trial.h"

#include <nncore/inventory.h>
#include <nncore/report.h>

#include <stdio.h>

#define OPTION(text) "plugin.opencl." text
#define CACHE_IN(folder) scratch_format("cache.directory=%s", scratch_path(folder))
#define TUNING_FILE(name) scratch_format(OPTION("tuning_file=%s"), scratch_path(name))
#define ALL_ON_OPENCL SETTINGS("graph.target=opencl", "graph.fallback=off")

/* Set where the driver is the mock, whose kernels compute nothing, so that they are not checked
 * unless the settings say so. */
extern bool trusts_the_driver;

/* A runtime with these settings, which logs into logged(). It caches nothing unless they say so. */
nnc_runtime *logging_runtime(const char *const *settings);
/* The same, but the test is skipped if there is no device. */
nnc_runtime *opencl_runtime(const char *const *settings);

/* How many lines contain `text`, of those logged since the last runtime was made. */
int logged(const char *text);
const char *whole_log(void);
/* How many tasks of a finalized graph have this kernel. */
int count_tasks(nnc_graph *graph, const char *kernel);

/* A way to set the backend up, and how far from the reference it may then be. */
typedef struct mode {
    const char *settings[4];
    double tolerance;
} mode;

/* The device's own defaults; images, with a mobile GPU's; halves, with a desktop GPU's. */
enum { PLAIN = 1 << 0, IMAGES = 1 << 1, HALVES = 1 << 2, EVERY_MODE = PLAIN | IMAGES | HALVES };

/* The runtime of one mode, which lives as long as the process. */
nnc_runtime *mode_runtime(int wanted);

/* In each wanted mode, `rounds` times: has `build` make a graph, which must match the reference
 * wholly on OpenCL. `inspect` may be NULL, or gets the finalized graph. */
void compare_rounds(int wanted, int rounds, void (*build)(trial *t), void (*inspect)(trial *t));

/* Adds an output. */
void expose(trial *t, const nnc_tensor *tensor);
int64_t pick(trial *t, int64_t low, int64_t high);
const nnc_tensor *int64s(trial *t, uint32_t count, const int64_t *values);
#define INT64S(t, ...)                                                                             \
    int64s(t, NNC_LIST_COUNT(int64_t, __VA_ARGS__), NNC_LIST(int64_t, __VA_ARGS__))

#define APPLY(t, op, ...) nnc_graph_apply((t)->graph, op, NNC_INPUTS(__VA_ARGS__), NNC_NO_ATTRS)

/* A convolution with a square kernel, padded to keep its size, and with a bias. */
const nnc_tensor *same_conv(trial *t, const nnc_tensor *x, int64_t inputs, int64_t outputs,
                            int64_t kernel);
/* A tensor of rank 4 that comes from a small pool, and so exists only in NC4HW4. */
const nnc_tensor *nc4hw4_input(trial *t, nnc_shape shape);
/* Two branches that join, then a classifier: convolutions, pools, a GEMM and a softmax. */
void build_small_network(trial *t);
/* An input times a MatMulNBits matrix of a random format. */
const nnc_tensor *block_product(trial *t, int64_t rows, int64_t depth, int64_t columns);
/* A use of each kernel, for the mock driver to build. */
void build_every_kernel(trial *t);

#endif
