/* Compiling a partition, as the rules for operators see it. A rule asks for views of its node's
 * tensors and adds steps over them. A failure sticks in the compiler and later calls do nothing
 * harmful, so rules need not check. */
#ifndef CPU_COMPILE_COMPILER_H
#define CPU_COMPILE_COMPILER_H

#include "cpu/backend.h"
#include "cpu/compile/step.h"

/* What is known of a tensor. */
typedef struct tensor_info {
    const nnc_tensor *tensor;
    view view;                 /* where it is, or will be; no storage until that is decided */
    const view *converted;     /* its latest copy in another layout, if any */
    const view *retyped;       /* its copy in halves if it is in floats, or the reverse */
    const view *delivered;     /* the core's buffer for it, if it leaves */
    bool pending;              /* steps that are still to be added compute it */
    bool leaves;               /* it is an output of the partition */
    bool wants_pixels;         /* a convolution or a pool reads it, sooner or later */
    bool fused;                /* its node is part of another node's steps */
    const void *pattern;       /* what recognize() found to end here */
    const nnc_node *reader;    /* the last in this partition */
    const nnc_node *home;      /* a reader in whose output it can be computed in the first place */
    int64_t home_start;        /* along a Concat's axis */
    struct tensor_info *inner; /* the way back down, while a search climbs through homes */
} tensor_info;

typedef struct compiler {
    const cpu_backend *cpu;
    const cpu_kernels *kernels;
    const cpu_costs *costs;
    const nnc_host *host;
    const nnc_partition *partition;
    nnc_program *program;
    nnc_pool *pool; /* lives as long as the program */
    nnc_status status;
    int64_t threads;
    int32_t thrift;
    const nnc_node *node;          /* being lowered */
    const struct cpu_rule **rules; /* for the partition's nodes */
    tensor_info **infos;           /* a hash table, filled on first use */
    size_t info_slots;             /* a power of two */
    nnc_pool *scratch;             /* lives as long as the compiler */
    step **steps;
    size_t step_count, step_capacity;
    const nnc_tensor *fresh[STEP_OPERANDS]; /* outputs of the node being lowered */
    int fresh_count;
    /* Stand-ins for what could not be allocated. */
    tensor_info spare_info;
    storage spare_storage;
} compiler;

/* The type of the views that float32 tensors get, for the node being lowered. */
static inline nnc_type real_type(const compiler *c) {
    return c->kernels->floats ? NNC_FLOAT16 : NNC_FLOAT32;
}

/* Zeroed memory for as long as the program lives, or NULL after a failure. */
void *compiler_allocate(compiler *c, size_t count, size_t size);
/* Keeps the first failure, and tells whether there has been none. */
bool compiler_ok(compiler *c, nnc_status status);
/* Of an input or an output of one of the partition's nodes. */
tensor_info *info_of(compiler *c, const nnc_tensor *tensor);

/* ---- Views: place.c ---- */

/* A tensor as it lies. An input that is left out gives a view without storage. */
view input_view(compiler *c, const nnc_tensor *tensor);
/* A tensor in a layout, copied there if need be. */
view input_in(compiler *c, const nnc_tensor *tensor, layout wanted);
/* Where to compute a tensor: in its final place, such as a Concat's output, if that conforms. */
view output_in(compiler *c, const nnc_tensor *tensor, layout wanted);
/* The two above, row-major and without gaps. An input may be left out. */
static inline view dense_input(compiler *c, const nnc_tensor *tensor) {
    return input_in(c, tensor, layout_dense(tensor ? tensor->shape.rank : 0));
}
static inline view dense_output(compiler *c, const nnc_tensor *tensor) {
    return output_in(c, tensor, layout_dense(tensor->shape.rank));
}
/* Says that a tensor is a view of what exists already. */
void set_output(compiler *c, const nnc_tensor *tensor, view v);
/* Storage for something that is no tensor of the graph. */
view temporary(compiler *c, nnc_type type, nnc_shape shape, layout wanted);
/* A view in a layout, copied there if need be. */
view conformed(compiler *c, view v, layout wanted);
/* Channels-last if convolutions will read the tensor, else row-major. Any strides will do. */
layout preferred_layout(compiler *c, const nnc_tensor *tensor);
/* As preferred_layout(), but otherwise in the order of `like`. */
layout following_layout(compiler *c, const nnc_tensor *tensor, const view *like);
/* Finds each node's rule, and each tensor's readers and home, before anything is lowered. */
void survey_tensors(compiler *c);
/* Marks the outputs of the node just lowered available, and delivers those that leave. */
void finish_outputs(compiler *c);

/* ---- Steps: compile.c ---- */

/* Copies the step, its operands and its parameters. */
void add_step(compiler *c, const step *s);
/* The fewest parts that keep every thread busy to the end. */
static inline int64_t even_shares(const compiler *c) {
    return c->threads * c->cpu->parts_per_thread;
}
/* How many parts, up to `most`, work of this many cycles is worth. */
int64_t parts_for(const compiler *c, double cycles, int64_t most);
/* Copies between views of one shape: ops/copy.c. */
void add_copy(compiler *c, view to, view from);

/* ---- Timing steps before choosing them: autotune.c ---- */

/* A compiler whose steps are only timed. Give it views through autotune_view(). */
compiler autotune_begin(const compiler *c);
view autotune_view(compiler *trial, view v);
/* The seconds that its steps take. */
double autotune_end(compiler *c, const compiler *trial);

/* ---- Packed weights: weights.c ---- */

enum { PACK_SOURCES = 4 };

typedef struct packing packing;
struct packing {
    const char *name; /* of the format */
    /* `data` holds each source's elements, at any alignment. */
    nnc_status (*pack)(const packing *p, const char *const *data, void *destination);
    const nnc_tensor *sources[PACK_SOURCES]; /* any may be NULL */
    const void *params; /* all else that decides the bytes, with no pointers and no padding */
    size_t params_size;
    int64_t bytes;
    /* Filled in by add_real_weights() and add_weights(). */
    nnc_status (*pack_floats)(const packing *p, const char *const *data, void *destination);
    const nnc_host *host;
    const cpu_kernels *kernels;
};

/* An operand for the packed bytes, which are 64-byte aligned. Unless all sources are constant, a
 * step packs them in every run: pack() then finds `sources` NULL, and must not allocate. */
view add_weights(compiler *c, const packing *p);

static inline float packing_float(const char *data, int64_t index) {
    float number = 0;
    memcpy(&number, data + index * (int64_t)sizeof number, sizeof number);
    return number;
}

/* ---- Fusion: fuse.c ---- */

/* The node that alone reads this tensor, once, if it is in the partition; else NULL. */
const nnc_node *sole_reader(compiler *c, const nnc_tensor *tensor);
/* In recognize(): the node of the partition that computes this tensor for one reader, or NULL. */
const nnc_node *sole_producer(compiler *c, const nnc_tensor *tensor);
/* The other input of a node with two. */
static inline const nnc_tensor *other_input(const nnc_node *node, const nnc_tensor *one) {
    return node->inputs[node->inputs[0] == one ? 1 : 0];
}
/* The first element of a float constant. */
float scalar_value(compiler *c, const nnc_tensor *constant);
/* Takes another node into the current one's steps, and returns its output. */
const nnc_tensor *absorb(compiler *c, const nnc_node *node);
/* Whether a tensor can be read by steps added now. */
bool is_available(compiler *c, const nnc_tensor *tensor);
/* Whether `node` is a float activation. If so, and it can follow `then`, adds it to that. */
bool append_activation(activation *then, const nnc_node *node);

/* What a layer does to its result before storing it. */
typedef struct epilogue {
    const nnc_tensor *result; /* the output of the last node absorbed */
    const nnc_tensor *addend; /* of the result's shape; may be NULL */
    activation then;
} epilogue;

/* Absorbs what follows a float tensor: a residual Add if `adds`, then activations. */
epilogue absorb_epilogue(compiler *c, const nnc_tensor *tensor, bool adds);

/* ---- Rules: ops/ ---- */

typedef struct cpu_rule {
    /* Optional. Why it cannot run the node, or NULL if it can. */
    const char *(*refusal)(const nnc_node *node);
    void (*lower)(compiler *c, const nnc_node *node);
    bool reads_pixels; /* it wants its first input channels-last */
    bool keeps_axes;   /* its inputs are best laid out as its output is */
    /* Optional. Before anything is lowered, may absorb the nodes that lead up to this one. */
    void (*recognize)(compiler *c, const nnc_node *node);
    /* Optional. Whether it computes this node in halves, if that is allowed: halves/halves.h. */
    bool (*takes_halves)(compiler *c, const nnc_node *node);
} cpu_rule;

/* The rule that claims a node, or NULL and the reason. */
const cpu_rule *rule_for(const nnc_node *node, const char **refusal);
/* Whether equal bytes mean equal values in both tensors. */
bool same_encoding(const nnc_tensor *a, const nnc_tensor *b);
/* A refusal unless every tensor of the node is float32. */
const char *unless_float(const nnc_node *node);

#endif
