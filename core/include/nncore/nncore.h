/* nncore for applications.
 *
 * A runtime holds settings, plugins and threads. A graph is loaded or built, then finalized for
 * its input shapes. A context holds the memory of one run at a time.
 *
 * Ownership: what a create or load call makes, the caller destroys, in any order; memory is
 * freed once nothing needs it. Destroy calls accept NULL. Every other pointer returned is
 * borrowed from the object that it was asked of.
 *
 * Threading: a runtime may be used from any number of threads. A graph is changed by one thread
 * at a time; once finalized, any number may read it and create contexts. A context is used by one
 * thread at a time. The child of a fork() can use what it inherited, on one thread, unless the
 * runtime had opened a device; calls then fail with NNC_ERROR_STATE. It can always destroy it.
 *
 * Strings and structs that a call is given are copied, unless it says that it borrows them. */
#ifndef NNCORE_NNCORE_H
#define NNCORE_NNCORE_H

#include <nncore/graph.h>

NNC_BEGIN_DECLS

typedef struct nnc_runtime nnc_runtime;
typedef struct nnc_context nnc_context;

/* The library's own, as "MAJOR.MINOR.PATCH". */
NNC_API const char *nnc_version(void);

/* Why this thread's last failing call failed. Valid until its next call into nncore. */
NNC_API const char *nnc_last_error(void);

/* ---- Runtimes ---- */

/* Both calls may come from any thread, until the runtime is destroyed. `size` is never zero and
 * `alignment` is a power of two. allocate() returns NULL to fail; release() never gets NULL. */
typedef struct nnc_allocator {
    void *(*allocate)(void *user, size_t size, size_t alignment);
    void (*release)(void *user, void *memory);
    void *user;
} nnc_allocator;

typedef struct nnc_runtime_options {
    uint32_t struct_size;
    const char *config_file;     /* read over the installed nncore.ini; NULL: $NNCORE_CONFIG */
    const char *const *settings; /* "section.key=value" over both files, ending with NULL */
    nnc_allocator allocator;     /* zeros: the C library's */
    /* Gets one line at a time, up to log.level, from any thread, and must not call nncore. Without
     * it, nothing is logged. */
    void (*log)(void *user, int32_t level, const char *message);
    void *log_user;
    const char *settings_origin; /* what messages call `settings`, such as "command line" */
} nnc_runtime_options;

/* Reads the settings and loads the plugins. `options` may be NULL. A plugin that does not load is
 * logged and left out. */
NNC_API nnc_status nnc_runtime_create(const nnc_runtime_options *options, nnc_runtime **runtime);
NNC_API void nnc_runtime_destroy(nnc_runtime *runtime);

/* ---- Loading ---- */

/* Maps the file. If it is rewritten, a finalized graph keeps its results, and a call that needs the
 * file again fails with NNC_ERROR_IO. */
NNC_API nnc_status nnc_graph_load(nnc_runtime *runtime, const char *path, nnc_graph **graph);
/* Borrows `data` until the graph is destroyed. */
NNC_API nnc_status nnc_graph_load_memory(nnc_runtime *runtime, const void *data, size_t size,
                                         nnc_graph **graph);
NNC_API void nnc_graph_destroy(nnc_graph *graph);

/* ---- Building ----
 * The first failure sticks: later calls do nothing and return NULL or that status, so one check
 * at the end is enough. */

NNC_API nnc_status nnc_graph_create(nnc_runtime *runtime, nnc_graph **graph);
/* The failure that stuck, if any; its message becomes this thread's last error again. */
NNC_API nnc_status nnc_graph_status(const nnc_graph *graph);
NNC_API const nnc_tensor *nnc_graph_add_input(nnc_graph *graph, const nnc_tensor_spec *spec);
NNC_API const nnc_tensor *nnc_graph_add_constant(nnc_graph *graph, const nnc_tensor_spec *spec);
/* Stores the node's spec->output_count results in `outputs`. */
NNC_API nnc_status nnc_graph_add_node(nnc_graph *graph, const nnc_node_spec *spec,
                                      const nnc_tensor **outputs);
/* Adds an ONNX operator of the newest opset, with one output, and returns that. */
NNC_API const nnc_tensor *nnc_graph_apply(nnc_graph *graph, const char *op, uint32_t input_count,
                                          const nnc_tensor *const *inputs, uint32_t attr_count,
                                          const nnc_attr *attrs);
/* `name` may be NULL for the tensor's own. */
NNC_API nnc_status nnc_graph_add_output(nnc_graph *graph, const nnc_tensor *tensor,
                                        const char *name);
/* Later outputs move up, and what only this one needed is no longer computed. */
NNC_API nnc_status nnc_graph_remove_output(nnc_graph *graph, size_t index);
/* The input, or else the last result of a node, that has this name; NULL if there is none. Nodes
 * may be added after it, and it may be made an output. */
NNC_API const nnc_tensor *nnc_graph_find_tensor(const nnc_graph *graph, const char *name);
/* Puts nodes before an input: it takes the value of `source`, converted to its own type and
 * quantization. It leaves the graph's inputs, and those after it move up. */
NNC_API nnc_status nnc_graph_feed_input(nnc_graph *graph, size_t index, const nnc_tensor *source);
/* Feeds an input from the previous run. It leaves the graph's inputs, and those after it move up.
 * The setting graph.state does the same by name, for an input and an output. */
NNC_API nnc_status nnc_graph_add_state(nnc_graph *graph, const nnc_state_spec *spec);
/* Only a graph that was loaded or created takes metadata. Keys may repeat. */
NNC_API nnc_status nnc_graph_add_metadata(nnc_graph *graph, const nnc_metadata *entry);
/* A body for If, Loop or Scan, owned by `graph`. Its nodes may read the enclosing tensors. */
NNC_API nnc_graph *nnc_graph_add_subgraph(nnc_graph *graph);
/* The node after `node`, or the first for NULL; NULL at the end. */
NNC_API const nnc_node *nnc_graph_next_node(const nnc_graph *graph, const nnc_node *node);
/* For passes: every reader of `old` reads `replacement`, which has its type and shape, instead.
 * Nodes added since the last replacement are left alone, so they may read `old`. */
NNC_API nnc_status nnc_graph_replace(nnc_graph *graph, const nnc_tensor *old,
                                     const nnc_tensor *replacement);

/* ---- Inputs, outputs and settings ---- */

NNC_API size_t nnc_graph_input_count(const nnc_graph *graph);
NNC_API size_t nnc_graph_output_count(const nnc_graph *graph);
/* NULL past the end. Shapes may hold NNC_UNKNOWN until the graph is finalized; ask again then. */
NNC_API const nnc_tensor *nnc_graph_input(const nnc_graph *graph, size_t index);
NNC_API const nnc_tensor *nnc_graph_output(const nnc_graph *graph, size_t index);
/* The name that the model gives a dimension, such as "batch"; NULL if it has none. */
NNC_API const char *nnc_graph_input_symbol(const nnc_graph *graph, size_t index, int64_t axis);
NNC_API const char *nnc_graph_output_symbol(const nnc_graph *graph, size_t index, int64_t axis);
/* In the model's order; NULL past the end. */
NNC_API const nnc_metadata *nnc_graph_metadata(const nnc_graph *graph, size_t index);
/* Fixes an input's unknown dimensions for the next finalization. Those left open take the size
 * that another input gives their symbol, else 1. */
NNC_API nnc_status nnc_graph_set_input_shape(nnc_graph *graph, size_t index,
                                             const nnc_shape *shape);
/* Overrides a graph.*, memory.*, node.*, op.*, limits.*, cache.* or run.streams setting for this
 * graph alone. */
NNC_API nnc_status nnc_graph_set(nnc_graph *graph, const char *key, const char *value);

/* ---- Passes ----
 * The setting graph.disable_passes names those to skip, and graph.rewrites = off skips them all. */

/* The passes in the order in which they run, the core's and the plugins' too; NULL past the end. */
NNC_API const nnc_pass *nnc_graph_pass(const nnc_graph *graph, size_t index);
/* Copies the pass into this graph's list. It runs at each finalization, and in a graph that runs in
 * stages, once for each stage. */
NNC_API nnc_status nnc_graph_add_pass(nnc_graph *graph, const nnc_pass *pass);

/* ---- Finalizing ---- */

/* Does all that a run should not: compiles, plans, packs and allocates. A second call fails with
 * NNC_ERROR_STATE. After any other failure the graph is as it was. */
NNC_API nnc_status nnc_graph_finalize(nnc_graph *graph);
/* Frees what finalizing made, so that the graph can be finalized again. Contexts that the caller
 * created keep their memory until they are destroyed, and fail with NNC_ERROR_STATE meanwhile. The
 * same holds when the graph is destroyed. */
NNC_API void nnc_graph_invalidate(nnc_graph *graph);
/* Fills cache.directory with the packed weights and the plan, and checks every byte of what is
 * there already. Unlike finalizing, fails if they cannot be stored. The graph must not be
 * finalized, and is left so. */
NNC_API nnc_status nnc_graph_compile(nnc_graph *graph);

/* ---- Running ---- */

/* The context that finalizing made and the graph owns; NULL before then. */
NNC_API nnc_context *nnc_graph_context(nnc_graph *graph);
/* One more, with its own arenas and the same weights, for another thread. */
NNC_API nnc_status nnc_context_create(nnc_graph *graph, nnc_context **context);
/* Leaves the graph's own context alone. */
NNC_API void nnc_context_destroy(nnc_context *context);

/* Where to write an input: the context's own memory, which starts as zeros, or the host memory that
 * is bound to it. Runs leave it as it is. NULL past the end. */
NNC_API void *nnc_context_input(nnc_context *context, size_t index);
/* An input's description, with the shape that it has in this context; NULL past the end. */
NNC_API const nnc_tensor *nnc_context_input_tensor(const nnc_context *context, size_t index);
/* Gives this context's inputs other shapes, one for each input, and compiles for them unless it
 * did so lately. Other contexts are not affected. Ask for the inputs' and outputs' addresses and
 * descriptions again, and write the inputs afterwards. Bindings stay, and a run fails if one is too
 * small. After a failure the shapes are as they were. */
NNC_API nnc_status nnc_context_set_input_shapes(nnc_context *context, const nnc_shape *shapes);
/* Returns once the outputs are complete. A failure leaves them undefined, and the context usable.
 */
NNC_API nnc_status nnc_context_run(nnc_context *context);
/* An output of the last run, valid until the next; NULL past the end. Unless it is NULL, `tensor`
 * gets its description, with the shape that this run gave it. */
NNC_API const void *nnc_context_output(nnc_context *context, size_t index,
                                       const nnc_tensor **tensor);

/* For nnc_context_run_loop() alone. NULL removes the accessor. */
NNC_API nnc_status nnc_context_set_input_accessor(nnc_context *context, size_t index,
                                                  nnc_accessor accessor, void *user);
NNC_API nnc_status nnc_context_set_output_accessor(nnc_context *context, size_t index,
                                                   nnc_accessor accessor, void *user);
/* Calls the input accessors, runs, and calls the output accessors, until one returns zero. */
NNC_API nnc_status nnc_context_run_loop(nnc_context *context);
/* Makes the run in progress, or else the next, end with NNC_ERROR_CANCELLED, within about 20 ms of
 * work on the CPU. Any thread, and a signal handler, may call it. */
NNC_API void nnc_context_cancel(nnc_context *context);

/* ---- The caller's memory ---- */

/* Memory for an input or an output. It stays the caller's, and must outlive the binding. A run
 * fails if an output overlaps an input or another output, or either overlaps the arena. */
typedef struct nnc_binding {
    uint32_t struct_size;
    void *data; /* host memory, aligned to its elements */
    size_t size;
    /* Rows of `row_size` bytes lie `row_stride` apart; zeros mean dense. Rows with gaps between
     * them are copied at each run, and dense memory never. */
    size_t row_size;
    size_t row_stride;
    void *native; /* instead of `data`: dense memory of the graph's device, such as a cl_mem */
} nnc_binding;

/* Later runs of the selected profile use this memory, or for NULL the context's own again. */
NNC_API nnc_status nnc_context_bind_input(nnc_context *context, size_t index,
                                          const nnc_binding *binding);
NNC_API nnc_status nnc_context_bind_output(nnc_context *context, size_t index,
                                           const nnc_binding *binding);
/* An object of a target's own API, such as OpenCL's "cl_context" and "cl_device_id". It is the
 * runtime's. Opens the target if need be. */
NNC_API nnc_status nnc_runtime_native(nnc_runtime *runtime, const char *target_name,
                                      const char *name, void **object);

/* An arena is host memory, aligned to 64 bytes, that holds nothing between runs, so contexts that
 * never run together may share one. It must outlive their use of it. */
NNC_API size_t nnc_context_arena_size(const nnc_context *context);
/* Frees the context's own arena, and uses this one. */
NNC_API nnc_status nnc_context_set_arena(nnc_context *context, void *memory, size_t size);
/* The same for the context that later finalizations make, which then never has one of its own.
 * Finalizing checks the size and alignment. NULL takes the arena back. */
NNC_API nnc_status nnc_graph_set_arena(nnc_graph *graph, void *memory, size_t size);

/* ---- Shape profiles ---- */

/* Has later finalizations prepare for one more set of shapes, one for each input. Profile 0 is
 * that of nnc_graph_set_input_shape(), and these follow it. All share the weights and each
 * context's memory. */
NNC_API nnc_status nnc_graph_add_profile(nnc_graph *graph, const nnc_shape *input_shapes);
/* Allocates nothing. Write the inputs afterwards. */
NNC_API nnc_status nnc_context_select_profile(nnc_context *context, size_t profile);

/* ---- State ----
 * Each context has its own. A run that fails or is cancelled leaves it as it was, but for the
 * entries that it was to write into a cache with TensorScatter. */

NNC_API size_t nnc_graph_state_count(const nnc_graph *graph);
/* As the model declares it; NULL past the end. */
NNC_API const nnc_tensor *nnc_graph_state(const nnc_graph *graph, size_t index);
/* Makes all of it as it was before the first run. */
NNC_API void nnc_context_reset_state(nnc_context *context);
/* Keeps the first `length` entries of every value that grows along an axis. */
NNC_API nnc_status nnc_context_truncate_state(nnc_context *context, int64_t length);
/* Gives a value's description and dense elements, valid until the context runs or its state or
 * shapes change. Either pointer may be NULL. */
NNC_API nnc_status nnc_context_read_state(nnc_context *context, size_t index,
                                          const nnc_tensor **tensor, const void **data);
/* Copies `size` bytes in. `shape` may be NULL for the present one. */
NNC_API nnc_status nnc_context_write_state(nnc_context *context, size_t index,
                                           const nnc_shape *shape, const void *data, size_t size);

NNC_END_DECLS
#endif
