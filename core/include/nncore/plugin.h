/* What every plugin exports, and what the host offers it.
 *
 * A plugin never links libnncore. It exports nnc_plugin_query(), which returns a constant
 * descriptor that lists tables by id. Plugin and host work together whenever their major ABI
 * versions are equal: tables only grow at the end, and each side reads no further than the
 * other's `struct_size`. */
#ifndef NNCORE_PLUGIN_H
#define NNCORE_PLUGIN_H

#include <nncore/graph.h>

NNC_BEGIN_DECLS

enum { NNC_ABI_MAJOR = 1, NNC_ABI_MINOR = 1 };

/* Whether a sized struct from the other side is long enough to hold `field`. */
#define NNC_HAS_FIELD(pointer, type, field)                                                        \
    ((pointer)->struct_size >= offsetof(type, field) + sizeof(((type *)0)->field))

/* How the buffers of a memory type are measured: in bytes, or by an extent of this many axes. A
 * device's memory types cannot be of NNC_SIZE_BHWC. */
enum { NNC_SIZE_BYTES = 0, NNC_SIZE_2D = 2, NNC_SIZE_3D = 3, NNC_SIZE_BHWC = 4 };

/* One piece of parallel work. `thread` is below the host's thread count, and no two calls of one
 * parallel_for() share it at the same time, so it can index scratch memory. */
typedef void (*nnc_work)(void *context, size_t index, uint32_t thread);

typedef struct nnc_program_api nnc_program_api; /* backend.h */

/* Each plugin gets its own host table from each runtime, valid until that runtime is destroyed.
 * Every call is thread-safe unless it says otherwise. */
typedef struct nnc_host nnc_host;
struct nnc_host {
    uint32_t struct_size;
    uint32_t thread_count; /* the most that parallel_for() uses, the caller included */
    const nnc_builder *builder;
    const nnc_program_api *program;

    /* Sets this thread's error message and returns `status`. */
    nnc_status (*fail)(nnc_status status, const char *format, ...) NNC_PRINTF(2);
    /* Puts "text: " before this thread's error message, unless `status` is NNC_OK. Returns it. */
    nnc_status (*explain)(nnc_status status, const char *format, ...) NNC_PRINTF(2);
    void (*log)(const nnc_host *host, int32_t level, const char *format, ...) NNC_PRINTF(3);

    /* A key of this plugin's [plugin.NAME] section or, with a dot in it, one of the runtime's
     * settings. NULL if it is not set and has no default. The values of keys that end in _file or
     * _directory are made absolute paths, unless they are "none". */
    const char *(*option)(const nnc_host *host, const char *key);

    /* Allocations are zeroed and aligned for any basic type. On failure, or if count * size
     * overflows, they return NULL with the message set: return NNC_ERROR_NO_MEMORY. release() and
     * pool_destroy() accept NULL. */
    void *(*allocate)(const nnc_host *host, size_t count, size_t size);
    void (*release)(const nnc_host *host, void *memory);
    nnc_pool *(*pool_create)(const nnc_host *host);
    void (*pool_destroy)(nnc_pool *pool);
    void *(*pool_allocate)(nnc_pool *pool, size_t count, size_t size);
    /* Makes room for `needed` items in the array whose pointer is at `items`, which may move. */
    nnc_status (*pool_reserve)(nnc_pool *pool, void *items, size_t *capacity, size_t needed,
                               size_t size);

    /* Calls `work` for each index below `count` and returns when all are done. Each thread starts
     * on its own contiguous share, so that equal splits keep data on one core. */
    void (*parallel_for)(const nnc_host *host, size_t count, nnc_work work, void *context);

    /* Small results worth keeping between processes, such as program binaries. Entries are written
     * atomically, checked when read, and may vanish at any time. Keys are private to this version
     * of this plugin. A load returns memory to release(), or NULL on a miss. */
    void *(*cache_load)(const nnc_host *host, const char *key, size_t *size);
    nnc_status (*cache_store)(const nnc_host *host, const char *key, const void *data, size_t size);

    /* A constant's elements, at any alignment; one that is folded or has an accessor is computed
     * now. Only on the thread that finalizes, and valid until the callback that asks returns. */
    nnc_status (*read_constant)(const nnc_tensor *tensor, const void **data);
    /* Says that these bytes of a constant will not be read again soon, so that pages of the model
     * file can go back to the system. They stay readable. */
    void (*finish_constant)(const nnc_tensor *tensor, size_t offset, size_t size);
    /* A hint from [node.GLOB] or [op.TYPE], such as "convolution"; NULL if there is none. */
    const char *(*node_hint)(const nnc_node *node, const char *key);

    /* Since ABI 1.1. */

    /* Nonzero once the run that this thread works for has been cancelled. A task that can take more
     * than a few milliseconds should ask as it goes, inside parallel_for() too. It may then return
     * at once, with any status, and leave its outputs unwritten. */
    int32_t (*cancelled)(void);
    /* NNC_BFLOAT16 or NNC_FLOAT16 if that is known to hold each element of a float32 constant
     * exactly, else NNC_FLOAT32. Nothing is folded to find out, and a model's weights are read at
     * most once. Only on the thread that finalizes. */
    nnc_status (*narrowest_type)(const nnc_tensor *tensor, nnc_type *type);
};

/* Table ids. A plugin may list several tables of one id; the host ignores ids it does not know. */
#define NNC_TABLE_BACKEND "nncore.backend/1"   /* nnc_backend, backend.h */
#define NNC_TABLE_OPERATOR "nncore.operator/1" /* nnc_operator, backend.h */
#define NNC_TABLE_PLANNER "nncore.planner/1"   /* nnc_planner, planner.h */
#define NNC_TABLE_FORMAT "nncore.format/1"     /* nnc_format, format.h */
#define NNC_TABLE_PASS "nncore.pass/1"         /* nnc_pass, graph.h */

typedef struct nnc_table {
    const char *id;
    const void *table;
} nnc_table;

typedef struct nnc_plugin {
    uint32_t struct_size;
    uint16_t abi_major;
    uint16_t abi_minor;
    const char *name;           /* as in [plugin.NAME] */
    const char *version;        /* part of every cache key */
    const nnc_table *tables;    /* ends with a NULL id */
    const char *const *options; /* the keys of its section, ending with NULL; may be NULL */
} nnc_plugin;

/* The one symbol that a plugin exports. It touches no device and may be called repeatedly. NULL
 * declines a host that the plugin cannot serve. */
NNC_API const nnc_plugin *nnc_plugin_query(uint32_t host_abi_major, uint32_t host_abi_minor);

/* Defines nnc_plugin_query() in C: NNC_PLUGIN(.name = "mine", .version = "1", .tables = tables) */
#define NNC_PLUGIN(...)                                                                            \
    const nnc_plugin *nnc_plugin_query(uint32_t host_abi_major, uint32_t host_abi_minor) {         \
        static const nnc_plugin plugin = {.struct_size = sizeof(nnc_plugin),                       \
                                          .abi_major = NNC_ABI_MAJOR,                              \
                                          .abi_minor = NNC_ABI_MINOR,                              \
                                          __VA_ARGS__};                                            \
        (void)host_abi_major;                                                                      \
        (void)host_abi_minor;                                                                      \
        return &plugin;                                                                            \
    }

NNC_END_DECLS
#endif
