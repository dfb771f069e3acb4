/* A dispatch is one kernel with its arguments, and the data behind one task. */
#ifndef OPENCL_DRIVER_DISPATCH_H
#define OPENCL_DRIVER_DISPATCH_H

#include "common/integers.h"
#include "driver/queue.h"

/* Device memory, from some byte of a buffer on. */
typedef struct region {
    nnc_buffer buffer;
    uint32_t memory_type;
    uint64_t offset;
    uint64_t size; /* of the whole buffer */
    uint64_t extent[2];
    bool half;    /* it holds halves, not floats */
    bool aligned; /* the buffer is one of ours, so any vector may start where it does */
} region;

/* Makes two kernel arguments: a memory object and a byte offset. */
typedef struct argument {
    const char *name; /* for the NAME_storage build option; NULL for a dense tensor */
    region region;
    uint32_t access;
    nnc_buffer may_overwrite;
    bool holds_positions; /* in another argument, so the tuner must not make it up */
} argument;

/* How `work` becomes work items. */
typedef enum grid_kind {
    GRID_LINE,      /* work[0] items */
    GRID_PLANE,     /* work[0] by work[1] items */
    GRID_TEAMS,     /* work[1] by work[2] teams, each sharing work[0] steps */
    GRID_GEMM,      /* work[2] matrices of work[0] rows by work[1] columns, in tiles */
    GRID_DIRECT,    /* work[2] columns of work[0] pixels, by work[1] channels, in tiles */
    GRID_DEPTHWISE, /* the same, a vec4 wide */
} grid_kind;

/* What the tuner chooses. */
typedef struct launch {
    uint32_t tile_m, tile_n;
    uint32_t staged; /* 1: gemm_staged.cl, built for this group */
    uint32_t group[2];
} launch;

enum { MAX_ARGUMENTS = 7, INDICES_ARGUMENT = 1, BUILD_OPTIONS_SIZE = 512 };

typedef struct dispatch {
    backend *backend;
    const char *kernel;
    const char *defines; /* build options; storage and tiles are added to them */
    argument arguments[MAX_ARGUMENTS];
    const void *params;
    size_t params_size;
    grid_kind grid;
    uint64_t work[3];
    bool may_stage;
    bool mixes_groups;    /* see finish_row() */
    bool divides_exactly; /* where the device can: a GPU's 6 / 3 may else fall short of 2 */
    bool flushes;
    index_list indices; /* of argument INDICES_ARGUMENT, if they are computed; else zeros */
    launch launch;      /* settled when the task is prepared */
} dispatch;

static inline uint32_t argument_count(const dispatch *d) {
    uint32_t count = 0;
    while (count < MAX_ARGUMENTS && d->arguments[count].access)
        count++;
    return count;
}

/* Every kernel writes its last argument, and no other. */
static inline const argument *dispatch_output(const dispatch *d) {
    return &d->arguments[argument_count(d) - 1];
}

static inline size_t launch_group_size(const launch *l) {
    return (size_t)l->group[0] * l->group[1];
}

/* ---- launch.c ---- */

enum { MAX_TILES = 16 };

/* Every tile that this dispatch can use, each with its usual group, the likely fastest first. */
size_t launch_candidates(const dispatch *d, launch launches[MAX_TILES]);
/* Whether the kernel is correct with this launch, which may come from a file. */
bool launch_is_valid(const dispatch *d, const launch *l);
void launch_global_size(const dispatch *d, const launch *l, size_t global[3]);

/* ---- dispatch.c ---- */

/* Fills in the callbacks of a task whose data is a dispatch. */
void dispatch_callbacks(nnc_task_spec *task);
/* The build options that say what is computed. Tuning files hold a hash of them, so they must not
 * change. */
void dispatch_basic_options(const dispatch *d, char text[BUILD_OPTIONS_SIZE]);
/* Returns the name of a launch's program, and gives all its build options. */
const char *dispatch_program(const dispatch *d, const launch *l, char text[BUILD_OPTIONS_SIZE]);
/* These three may build a program, and the caller holds the backend's lock. */
nnc_status dispatch_create_kernel(const dispatch *d, const launch *l, cl_kernel *kernel);
/* A kernel that needs many registers may allow a smaller group than the device does. */
nnc_status dispatch_largest_group(const dispatch *d, const launch *l, size_t *largest);
/* Halves the group until the kernel allows it. A staged kernel's group is fixed, so one that is too
 * large gives NNC_ERROR_UNSUPPORTED. */
nnc_status dispatch_fit_group(const dispatch *d, launch *l);
nnc_status dispatch_set_arguments(const dispatch *d, cl_kernel kernel, void *const *handles,
                                  const uint64_t *offsets);
nnc_status dispatch_enqueue(const dispatch *d, const launch *l, cl_kernel kernel,
                            cl_command_queue commands, cl_event *event);

#endif
