/* Backends: plugins that compute.
 *
 * A backend claims nodes, then compiles whole partitions of them into tasks over buffers. Fusion,
 * layout and packing are its own affair. The core works out lifetimes, has a planner place the
 * buffers, packs the weights and runs the tasks:
 *
 *   open -> claim -> compile -> pack, prepare -> bind (each context) -> run -> unbind -> discard
 *
 * Compiling reads no weights and changes nothing outside its program, so the core may repeat it,
 * and drop the result, to meet a budget or to print a plan. Running allocates nothing. */
#ifndef NNCORE_BACKEND_H
#define NNCORE_BACKEND_H

#include <nncore/plugin.h>

NNC_BEGIN_DECLS

/* ---- Programs: what compile() produces ---- */

typedef struct nnc_program nnc_program;
typedef uint32_t nnc_buffer; /* zero is no buffer */

/* Memory type 0 is the host's; a backend's own follow, in the order of nnc_device.memory_types. */
enum { NNC_MEMORY_HOST = 0, NNC_HOST_ALIGNMENT = 64 };

enum {
    NNC_BUFFER_WORKSPACE = 1 << 0, /* scratch of one task */
    NNC_BUFFER_ZEROED = 1 << 1,    /* holds zeros when its first task starts; not for images */
};

typedef struct nnc_buffer_spec {
    uint32_t struct_size;
    uint32_t flags;   /* NNC_BUFFER_* */
    const char *name; /* for plans and messages */
    uint32_t memory_type;
    uint64_t size;
    uint64_t extent[3]; /* width, height and depth, in a memory type made of images */
} nnc_buffer_spec;

/* Read-only bytes made from constants. The core packs equal keys once, however many nodes, shapes
 * and contexts use them, and may load them from its cache instead of calling pack(). */
typedef struct nnc_weights_spec {
    uint32_t struct_size;
    uint32_t memory_type; /* one of bytes, not of images */
    uint64_t size;
    uint64_t key; /* a hash of the constants' identities and of all else that decides the bytes */
    /* Writes all `size` bytes of aligned host memory, with no pointers among them. */
    nnc_status (*pack)(const nnc_host *host, const void *data, void *destination);
    const void *data; /* for pack(); must live as long as the program */
} nnc_weights_spec;

enum { NNC_READ = 1 << 0, NNC_WRITE = 1 << 1 };

typedef struct nnc_use {
    nnc_buffer buffer; /* may be zero, which keeps the positions of the others fixed */
    uint32_t access;   /* NNC_READ, NNC_WRITE or both */
    /* For a write: a buffer that this task reads, if the task still works when both start at one
     * address. Either may be the larger. The core puts them so if this is that buffer's last use,
     * and it pays. */
    nnc_buffer may_overwrite;
} nnc_use;

/* What a task sees when it is bound or run. Entries follow the order of its uses. */
typedef struct nnc_call {
    uint32_t struct_size;
    const nnc_host *host;
    const void *data;        /* nnc_task_spec.data */
    void *state;             /* what bind() made */
    void *const *buffers;    /* an address in host memory, else the device's handle */
    const uint64_t *offsets; /* within a device's handle; zero in host memory */
    void *queue;             /* from nnc_device.create_queue(), for this context and stream */
} nnc_call;

typedef struct nnc_task_spec {
    uint32_t struct_size;
    uint32_t use_count;
    const nnc_use *uses;
    const nnc_node *node; /* the one that it is named after, in plans and profiles */
    const char *kernel;   /* how it computes, such as "winograd_f43" */
    uint64_t flops;       /* of the direct method; zero if not counted */
    void *data;           /* the backend's own, usually from the program's pool */

    /* Optional. Once, after the weights are packed: the place for slow work, such as builds.
     * NNC_ERROR_UNSUPPORTED gives `node` to the next target, as if claim() had refused it. */
    nnc_status (*prepare)(const nnc_host *host, void *data);
    /* Optional. Undoes a prepare() that succeeded. */
    void (*discard)(const nnc_host *host, void *data);
    /* Optional. Once for each context, and again after unbind() if a buffer moves. A task without
     * it must expect other addresses at each run. */
    nnc_status (*bind)(const nnc_call *call, void **state);
    void (*unbind)(const nnc_call *call);
    /* Computes, or on a device enqueues. Several contexts may run one task at once. */
    nnc_status (*run)(const nnc_call *call);
} nnc_task_spec;

/* Calls for compile(). The core copies every spec. Tasks run as if in the order added, and
 * touch only the buffers that they list. */
struct nnc_program_api {
    uint32_t struct_size;
    /* Memory that lives as long as the program. Nodes and tensors live that long too. */
    nnc_pool *(*pool)(nnc_program *program);
    /* The one buffer that holds a tensor densely and in its own type: how a partition reaches its
     * inputs, its outputs and unpacked constants, and a simple backend every tensor. It is in the
     * backend's first memory type, or the host's if it has none, aligned to its elements. */
    nnc_status (*tensor_buffer)(nnc_program *program, const nnc_tensor *tensor, nnc_buffer *buffer);
    /* As tensor_buffer() for a constant, but at any alignment, so that with memory.map_files it
     * stays in the model's file: for a large table of which a run reads little. */
    nnc_status (*table_buffer)(nnc_program *program, const nnc_tensor *constant,
                               nnc_buffer *buffer);
    /* A buffer whose layout only the backend knows, at its memory type's alignment. One that no
     * task uses costs nothing. */
    nnc_status (*add_buffer)(nnc_program *program, const nnc_buffer_spec *spec, nnc_buffer *buffer);
    nnc_status (*add_weights)(nnc_program *program, const nnc_weights_spec *spec,
                              nnc_buffer *buffer);
    /* Makes `child` a sub-tensor: the bytes of `parent` from `offset` on. Returns zero and changes
     * nothing if the child has a parent already or needs bytes of its own, as the graph's inputs
     * and outputs do. Tasks that use either may have been added. */
    int32_t (*try_alias)(nnc_program *program, nnc_buffer child, nnc_buffer parent,
                         uint64_t offset);
    nnc_status (*add_task)(nnc_program *program, const nnc_task_spec *spec);
};

/* How far a backend should trade speed for memory. A budget tries them in this order. */
enum {
    NNC_THRIFT_NONE = 0,  /* graph.optimize = speed */
    NNC_THRIFT_SOME = 1,  /* smaller arenas, at about the same speed */
    NNC_THRIFT_MUCH = 2,  /* graph.optimize = memory: no inflated weights either */
    NNC_THRIFT_UTMOST = 3 /* whatever it costs in time */
};

/* A convex set of nodes, in topological order. No node in it is constant. */
typedef struct nnc_partition {
    uint32_t struct_size;
    int32_t thrift; /* NNC_THRIFT_* */
    uint32_t node_count;
    uint32_t output_count;
    uint32_t tensor_limit; /* above the index of every tensor in the graph */
    const nnc_node *const *nodes;
    const nnc_tensor *const *outputs; /* read outside: each must end up in its tensor_buffer() */
} nnc_partition;

/* ---- Devices: memory and queues that are not the host's ---- */

typedef struct nnc_memory_type {
    uint32_t struct_size;
    int32_t size_kind; /* NNC_SIZE_*; the first of a device's types is always of bytes */
    const char *name;
    uint64_t alignment;          /* a power of two */
    uint64_t largest_allocation; /* zero: no limit */
    uint64_t texel_size;         /* in bytes, of an image */
} nnc_memory_type;

/* Work on one queue happens in order. Calls that take a queue only enqueue, but for map() and
 * finish(). Any thread may call; a queue is used by one at a time. Every call is required unless
 * it is marked optional. */
typedef struct nnc_device {
    uint32_t struct_size;
    uint32_t memory_type_count; /* at least one */
    const nnc_memory_type *const *memory_types;

    nnc_status (*allocate)(void *backend, const nnc_buffer_spec *spec, void **handle);
    /* Optional. Takes a reference to a caller's own handle, such as a cl_mem, of at least `size`
     * bytes. */
    nnc_status (*import)(void *backend, void *native, uint64_t size, void **handle);
    void (*release)(void *backend, void *handle);
    /* Optional. An object of the device's own API, such as "cl_context"; NULL if there is none. */
    void *(*native)(void *backend, const char *name);

    nnc_status (*create_queue)(void *backend, void **queue);
    void (*destroy_queue)(void *backend, void *queue);
    /* With NNC_WRITE alone, what the bytes held need not be kept. */
    nnc_status (*map)(void *backend, void *queue, void *handle, uint64_t offset, uint64_t size,
                      uint32_t access, void **address);
    nnc_status (*unmap)(void *backend, void *queue, void *handle, void *address);
    /* The host memory must stay valid until the queue has passed the copy. */
    nnc_status (*upload)(void *backend, void *queue, void *handle, uint64_t offset,
                         const void *from, uint64_t size);
    nnc_status (*download)(void *backend, void *queue, void *handle, uint64_t offset, void *to,
                           uint64_t size);
    nnc_status (*zero)(void *backend, void *queue, void *handle, uint64_t offset, uint64_t size);
    nnc_status (*finish)(void *backend, void *queue);

    /* A fence is passed once all that was enqueued before it is done. Signalling also makes the
     * device start on that work. */
    nnc_status (*signal)(void *backend, void *queue, void **fence);
    /* Holds later work on `queue` back until the fence, one of this device's, is passed. */
    nnc_status (*wait)(void *backend, void *queue, void *fence);
    void (*release_fence)(void *backend, void *fence);

    /* Optional, for a device that works in the host's memory. Gives a handle, to release(), of the
     * first memory type, whose bytes are these. Both numbers are multiples of NNC_HOST_ALIGNMENT.
     * upload() and download() are still called between the two, and need copy nothing. */
    nnc_status (*wrap)(void *backend, void *address, uint64_t size, void **handle);
} nnc_device;

/* ---- Backends ---- */

enum { NNC_DEVICE_CPU = 0, NNC_DEVICE_GPU = 1, NNC_DEVICE_OTHER = 2 };

/* What open() reports. The backend owns it, until close(). */
typedef struct nnc_backend_info {
    uint32_t struct_size;
    int32_t device_kind;      /* what it really runs on: target `gpu` takes only a GPU */
    const char *description;  /* the device and instruction set; part of every cache key */
    const char *family;       /* of a GPU, such as "mali-bifrost"; may be NULL */
    const nnc_device *device; /* NULL if it computes in host memory, on the calling thread */
    /* Since ABI 1.1. 1 << NNC_FLOAT16, 1 << NNC_BFLOAT16 or both. Where the model computes in such
     * a type, claim() gets the node in that type first, and in float32 only if it refuses. */
    uint64_t narrow_floats;
    /* 1 << NNC_FLOAT16 if it computes a float32 node in halves where the `precision` hint asks. */
    uint64_t precisions;
    /* Of the floats in which it computes float32 nodes unasked, such as 11 for halves; zero for
     * float32's own 24. `nncore-run verify-plugin` allows for them. */
    int64_t significand_bits;
} nnc_backend_info;

/* One target. Between open() and close(), calls may come from several threads at once. */
typedef struct nnc_backend {
    uint32_t struct_size;
    int32_t device_kind; /* what it is meant for, known without opening it */
    int32_t priority;    /* among those of its kind, highest first; the reference backend has 0 */
    const char *target;  /* lower-case letters, digits, '_' and '-'; neither "cpu" nor "gpu" */
    /* What it can run, as "Op" or "domain.Op", ending with NULL. Only these reach claim(). */
    const char *const *operators;

    /* Called when the target is first wanted. NNC_ERROR_UNSUPPORTED means that it is not available
     * on this machine, and the message says why. */
    nnc_status (*open)(const nnc_host *host, void **backend, const nnc_backend_info **info);
    void (*close)(void *backend);
    /* NNC_OK takes the node. NNC_ERROR_UNSUPPORTED refuses it, and the message says why. */
    nnc_status (*claim)(void *backend, const nnc_node *node);
    nnc_status (*compile)(void *backend, const nnc_partition *partition, nnc_program *program);
    /* Optional. Computes one node now, on dense and aligned host memory, for constant folding. */
    nnc_status (*evaluate)(void *backend, const nnc_node *node, const void *const *inputs,
                           void *const *outputs);
} nnc_backend;

/* An operator that the core does not know. It needs `infer`, if backends compute it, or `lower`, if
 * other operators do. Of several tables for one operator, the first that loaded is used. */
typedef struct nnc_operator {
    uint32_t struct_size;
    const char *domain; /* "" for ONNX's own */
    const char *op;
    /* Checks the node's inputs and attributes, and gives each output's type and shape. The node's
     * own outputs do not exist yet. */
    nnc_status (*infer)(const nnc_host *host, const nnc_node *node, nnc_type *types,
                        nnc_shape *shapes);

    /* Since ABI 1.1. */

    /* Optional, for a table that stands for several operators of its domain or for only some
     * opsets: whether it has this one. A version of zero is the newest. `op` then only names the
     * table in lists. */
    int32_t (*covers)(const char *domain, const char *op, int32_t version);
    /* Instead of `infer`. Checks the node, adds nodes that compute it through host->builder, and
     * stores a tensor for each output. Inputs have their shapes, and are never quantized. */
    nnc_status (*lower)(const nnc_host *host, nnc_graph *graph, const nnc_node_spec *spec,
                        const nnc_tensor **outputs);
    /* Optional. The same for a node that has passed through the passes whole, and that its target
     * then refuses. Storing no output leaves the node to fall back as it is. */
    nnc_status (*decompose)(const nnc_host *host, nnc_graph *graph, const nnc_node *node,
                            const nnc_tensor **outputs);
} nnc_operator;

NNC_END_DECLS
#endif
