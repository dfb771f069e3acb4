/* Memory planning: problems, plans, and the plugins that turn one into the other.
 *
 * Tasks are numbered in an order in which they could run one by one. A buffer is in use from its
 * first task to its last, both included. Two buffers may share bytes only if one is done with
 * before the other starts, under every order that the streams allow. */
#ifndef NNCORE_PLANNER_H
#define NNCORE_PLANNER_H

#include <nncore/nncore.h>
#include <nncore/plugin.h>

NNC_BEGIN_DECLS

/* ---- Problems ---- */

enum {
    NNC_PLAN_WORKSPACE = 1 << 0, /* scratch, not an output */
    NNC_PLAN_FRESH = 1 << 1,     /* takes no used bytes */
    NNC_PLAN_KEEP = 1 << 2,      /* never passes its bytes on */
    NNC_PLAN_ZEROED = 1 << 3,    /* goes, unshared, in an arena that is cleared before each run */
    NNC_PLAN_BOUND = 1 << 4,     /* goes, unshared, in an arena that the caller's memory replaces */
};

/* Zero is the default of every field. */
typedef struct nnc_plan_buffer {
    const char *name;
    uint64_t size;      /* in bytes; a buffer of none gets no place */
    uint64_t extent[4]; /* in a memory type that is not of bytes, from which `size` follows */
    uint64_t alignment; /* a power of two, where the memory type's is not enough */
    uint32_t first;
    uint32_t last;
    const uint32_t *uses; /* the other tasks that touch it; they matter only with streams */
    uint32_t use_count;
    uint32_t memory_type;
    uint32_t flags;        /* NNC_PLAN_* */
    uint32_t profile;      /* zero: common to all. No run uses two others, so those overlay */
    uint32_t alias;        /* one more than the index of a buffer that this one lies in */
    uint64_t alias_offset; /* the parent grows if this reaches past its end */
    uint32_t group;        /* zero: none. Members lie side by side, by position, then index */
    uint32_t group_position;
} nnc_plan_buffer;

typedef struct nnc_plan_memory {
    const char *name;
    int32_t size_kind;           /* NNC_SIZE_* */
    uint64_t alignment;          /* a power of two; sizes are rounded up to it */
    uint64_t padding;            /* added to each size before that */
    uint64_t guard;              /* spare bytes before and after each group */
    uint64_t largest_allocation; /* zero: no limit */
    uint64_t texel_size;         /* bytes for each element of an extent; zero counts as one */
} nnc_plan_memory;

/* Task `after` starts only once task `before`, which has a lower number, is done. */
typedef struct nnc_plan_dependency {
    uint32_t before;
    uint32_t after;
} nnc_plan_dependency;

/* A stride is the size of an array's elements, as its author compiled them. */
typedef struct nnc_plan_problem {
    uint32_t struct_size;
    uint32_t buffer_stride;
    uint32_t buffer_count;
    const nnc_plan_buffer *buffers;
    uint32_t memory_stride;
    uint32_t memory_count; /* zero: one memory type, of bytes at alignment 1 */
    const nnc_plan_memory *memories;
    /* Tasks of one stream run in order; across streams only the dependencies order them. */
    uint32_t task_count;
    const uint32_t *task_streams; /* numbered from zero; NULL if all tasks run one by one */
    size_t dependency_count;
    const nnc_plan_dependency *dependencies;
} nnc_plan_problem;

/* Element `index` of an array that has a stride. */
#define NNC_STRIDED(type, array, stride, index)                                                    \
    ((const type *)(const void *)((const char *)(array) + (size_t)(stride) * (index)))

/* ---- Plans ---- */

/* One allocation: a shared object, or a range of offsets. */
typedef struct nnc_arena {
    uint32_t memory_type;
    uint32_t flags; /* NNC_PLAN_ZEROED or NNC_PLAN_BOUND, for one that holds such buffers */
    uint64_t size;
    uint64_t alignment;
    uint64_t extent[4]; /* in a memory type that is not of bytes */
    uint64_t base;      /* where it starts if its memory type's arenas are laid end to end */
} nnc_arena;

#define NNC_NO_ARENA UINT32_MAX

typedef struct nnc_placement {
    uint32_t arena; /* NNC_NO_ARENA for an empty buffer */
    uint64_t offset;
} nnc_placement;

/* Totals leave out what is NNC_PLAN_BOUND, and count padded sizes unless they say otherwise. */
typedef struct nnc_plan {
    uint32_t struct_size;
    uint32_t arena_count;
    const nnc_arena *arenas;         /* by memory type; bound ones come last in each */
    const nnc_placement *placements; /* one for each buffer of the problem */
    const char *planner;             /* the strategy that placed the most bytes */
    uint64_t arena_bytes;
    uint64_t lower_bound_bytes; /* the most that is in use at once; for objects, the sum of the
                                   positional maximums */
    uint64_t naive_bytes;       /* with no sharing */
    uint64_t real_bytes;        /* with no sharing, padding or rounding */
    uint64_t caller_bytes;      /* in the arenas that the caller's memory replaces */
    double milliseconds;        /* that planning took */
    int32_t objects;            /* its arenas of bytes are shared objects */
    int32_t optimal;            /* it is proven that no plan is smaller */
} nnc_plan;

/* How far a slow planner has come. */
typedef struct nnc_plan_progress {
    uint32_t struct_size;
    uint64_t best_bytes; /* zero until there is a plan */
    uint64_t lower_bound_bytes;
    double fraction; /* of the effort that it may spend */
} nnc_plan_progress;

/* Returning zero makes the planner stop, with the best that it has. */
typedef int32_t (*nnc_plan_observer)(void *user, const nnc_plan_progress *progress);

typedef struct nnc_plan_options {
    uint32_t struct_size;
    const char *planner;    /* NULL: as memory.planner and memory.reuse say */
    const char *assignment; /* "offsets" or "objects"; NULL: as memory.assignment says */
    uint64_t capacity;      /* any plan within it will do, and none past it; zero: the smallest */
    double time_limit;      /* in seconds; zero: effort is counted in steps, so that plans repeat */
    nnc_plan_observer observer;
    void *observer_user;
} nnc_plan_options;

/* Makes a verified plan. `options` may be NULL. Fails with NNC_ERROR_NO_FIT past the capacity, and
 * with NNC_ERROR_UNSUPPORTED if the strategy cannot take a problem of this kind or size. */
NNC_API nnc_status nnc_plan_create(nnc_runtime *runtime, const nnc_plan_problem *problem,
                                   const nnc_plan_options *options, nnc_plan **plan);
/* Accepts NULL. A plan does not point into its problem, but must go before its runtime. */
NNC_API void nnc_plan_destroy(nnc_plan *plan);

/* ---- Planners ----
 * The core settles memory types, aliases, padding, profiles, arena limits and empty, zeroed and
 * bound buffers in the same way for every planner. What is left reaches a planner as records. */

/* What a planner understands. The core reduces the rest to something safe. */
enum {
    NNC_UNDERSTANDS_ALIGNMENTS = 1 << 0, /* else all sizes are rounded up to the largest one */
    NNC_UNDERSTANDS_STREAMS = 1 << 1,    /* else `last` is put off to `horizon` */
    NNC_UNDERSTANDS_GROUPS = 1 << 2,     /* else, and for objects, a group is one record */
};

typedef struct nnc_record {
    uint64_t size;      /* never zero; all sizes and alignments add up to less than 2^62 */
    uint64_t alignment; /* divides the size, outside groups */
    uint64_t extent[4]; /* unused axes are 1 */
    uint32_t first;     /* FRESH and KEEP are already folded into these two */
    uint32_t last;
    uint32_t horizon; /* every task past this one starts after the record is done with */
    uint32_t stream;  /* of its first task */
    uint32_t flags;   /* NNC_PLAN_WORKSPACE, NNC_PLAN_FRESH, NNC_PLAN_KEEP and NNC_RECORD_* */
} nnc_record;

enum {
    NNC_RECORD_ADJOINS = 1 << 16,        /* must start where the record before it ends */
    NNC_RECORD_CROSSES_STREAMS = 1 << 17 /* is used on more than one stream */
};

typedef struct nnc_plan_request nnc_plan_request;
struct nnc_plan_request {
    uint32_t struct_size;
    uint32_t record_stride; /* may exceed a record's size: use nnc_request_record() */
    uint32_t record_count;  /* at least one */
    const nnc_record *records;
    int32_t size_kind;
    uint32_t stream_count; /* 1 unless the planner understands streams */
    nnc_pool *pool;        /* for scratch; the core destroys it */
    /* Whether record `a` is done with before `b` starts, under every order. Transitive. */
    int32_t (*precedes)(const nnc_plan_request *request, uint32_t a, uint32_t b);

    /* The rest concerns planners that search. */
    uint64_t lower_bound;
    uint64_t capacity; /* as in nnc_plan_options */
    double time_limit; /* as in nnc_plan_options */
    int32_t hurry;     /* nobody asked for this planner: spend a few milliseconds at most */
    nnc_plan_observer observer; /* may be NULL */
    void *observer_user;
    uint64_t *proven_bound; /* raise it to a size below which it is proven that there is no plan */
};

static inline const nnc_record *nnc_request_record(const nnc_plan_request *request, size_t index) {
    return NNC_STRIDED(nnc_record, request->records, request->record_stride, index);
}

/* One strategy: pure functions, called from any thread, of which it needs at least one. The core
 * makes offsets of objects by laying them end to end, and verifies every answer. */
typedef struct nnc_planner {
    uint32_t struct_size;
    uint32_t understands; /* NNC_UNDERSTANDS_* */
    const char *name;     /* lower-case letters, digits, '_' and '-'; not "auto" */
    const char *description;
    uint32_t size_kinds;   /* 1 << NNC_SIZE_*, for each kind besides bytes */
    uint32_t object_limit; /* the most records that plan_objects() takes; zero: no limit */
    uint32_t auto_limit;   /* the most records on which `auto` tries it; zero: a few hundred */
    int32_t priority;      /* `auto` tries the highest first, and stops at the lower bound */

    /* Gives each record an offset. Only for bytes. */
    nnc_status (*plan_offsets)(const nnc_host *host, const nnc_plan_request *request,
                               uint64_t *offsets);
    /* Gives each record an object below record_count, which grows to hold its tenants. */
    nnc_status (*plan_objects)(const nnc_host *host, const nnc_plan_request *request,
                               uint32_t *objects);
} nnc_planner;

/* The strategies that loaded; NULL past the end. */
NNC_API const nnc_planner *nnc_runtime_planner(const nnc_runtime *runtime, size_t index);

NNC_END_DECLS
#endif
