/* A plugin that uses all that the core offers backends, and checks the core's side of each
 * contract.
 *
 * Its targets compute a few operators on vectors of floats. `hosted` does so in host memory.
 * `shared` and `distant` are devices, whose queues put off their work and then run in a random
 * order that only fences restrain; mapping the memory of `distant` gives a copy, at another address
 * each time. `absent` never opens. Its format makes a random graph from a seed. */
#ifndef TESTS_CORE_RUN_MOCK_H
#define TESTS_CORE_RUN_MOCK_H

#include <nncore/backend.h>
#include <nncore/format.h>
#include <nncore/util.h>

#include <stdatomic.h>

enum {
    MOCK_ALIGNMENT = 128,
    MOCK_LARGEST_ALLOCATION = 1 << 16,
    MOCK_SCRATCH = 1 << 15, /* a Relu's workspace, which each level of thrift halves */
    MOCK_VALUES = 512,
};

/* A whole model file. Each node's name ends in a random letter from a to d. */
typedef struct mock_model {
    char magic[8];
    uint32_t seed;
    uint32_t node_count;
    float values[MOCK_VALUES];
} mock_model;

#define MOCK_MAGIC "mock net"

/* The native object "state" of either device, which all targets share. A device's native handles
 * are arrays of floats. */
typedef struct mock_state {
    atomic_int calls;   /* that could have failed */
    atomic_int fail_at; /* the call that does, counted from one */
    atomic_int live;    /* blocks, queues, fences, mappings, and tasks prepared or bound */
    atomic_int broken;  /* contracts */
    atomic_int packs;
    atomic_int binds;
    atomic_int host_waits;
    atomic_int copies; /* uploads and downloads */
    atomic_int maps;
    atomic_int fences;
    atomic_int images;
} mock_state;

/* ---- Between the plugin's files ---- */

typedef struct mock_backend mock_backend;

/* What a task computes, for each of `count` elements. Its uses are a, b, the result, and scratch.
 */
typedef struct mock_kernel {
    mock_backend *owner;
    float (*apply)(float a, float b, float old);
    size_t count;
    size_t a_start;
    size_t result_start;
    size_t scratch_size;
    bool unpreparable; /* on a device, for a node whose name starts with "faulty" */
} mock_kernel;

enum { MOCK_USES = 4 };
enum { MOCK_BYTES = 1, MOCK_IMAGES = 2 }; /* a device's memory types */

struct mock_backend {
    const nnc_host *host;
    nnc_backend_info info;
    struct mock_hardware *hardware; /* NULL for `hosted` */
};

extern mock_state mock;
extern const nnc_format mock_format;

nnc_status mock_call(const mock_backend *self);
void mock_compute(const mock_kernel *kernel, void *const *buffers);
nnc_status mock_open_hardware(mock_backend *self, bool shares_host_memory);
void mock_close_hardware(mock_backend *self);
nnc_status mock_enqueue(const nnc_call *call);
/* Makes the wrong call that a node of this name asks for, if any. */
nnc_status mock_misbehave(const nnc_program_api *api, nnc_program *program, const char *name);

#endif
