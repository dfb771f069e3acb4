/* Turning a partition into dispatches.
 *
 * A tensor exists as a strided view in the model's own order, in NC4HW4, or as both; each is made
 * from the other when a reader first needs it. Reshapes, transposes and slices only change strides.
 *
 * The first failure sticks in `status`. Later calls add nothing to the program, but still return
 * values of the right shape, so that an operator is written without a check at each step. */
#ifndef OPENCL_COMPILE_COMPILER_H
#define OPENCL_COMPILE_COMPILER_H

#include "common/strides.h"
#include "driver/dispatch.h"
#include "kernels/params.h"

typedef struct view {
    region region;
    nnc_type type; /* as stored, which for floats may be half */
    nnc_shape shape;
    int64_t strides[NNC_MAX_RANK];
} view;

typedef struct nc4hw4 {
    region region;
    nchw_shape shape;
    nc4hw4_layout layout;
} nc4hw4;

/* A form that does not exist yet has no memory type. */
typedef struct tensor_forms {
    const nnc_tensor *tensor;
    view view;
    nc4hw4 nc4hw4;
    bool born_half;  /* else a half copy will not do for a node that is held at fp32 */
    bool is_inner;   /* a node of the partition writes it */
    bool is_output;  /* of the partition */
    uint32_t reader; /* the position of the last node that reads it, plus one */
} tensor_forms;

typedef struct compiler {
    backend *backend;
    const nnc_host *host;
    nnc_program *program;
    const nnc_partition *partition;
    nnc_status status;

    tensor_forms *forms; /* a hash table by tensor */
    size_t forms_mask;
    uint32_t dispatch_count;
    bool *absorbed; /* for each node: another's dispatch has computed it */

    const nnc_node *node;
    const nnc_tensor *result; /* of the node, or of the last that it has absorbed */
    bool half;                /* the node's precision */
} compiler;

/* ---- partition.c ---- */

tensor_forms *forms_of(compiler *c, const nnc_tensor *tensor);
/* Whether the dispatches that make a tensor have been added, or lie outside the partition. */
bool is_ready(compiler *c, const nnc_tensor *tensor);
/* The node that alone reads c->result, if that may be absorbed; else NULL. */
const nnc_node *next_in_chain(compiler *c);
void absorb_next(compiler *c);

/* A copy in the program's pool, or NULL after a failure. */
void *keep(compiler *c, const void *data, size_t size);
region new_region(compiler *c, uint32_t memory_type, uint64_t size, const uint64_t *extent);
#define PARAMS(p) .params = &(p), .params_size = sizeof(p)
/* Adds a task, shown in profiles as `label`. */
void emit(compiler *c, const char *label, uint64_t flops, dispatch d);

static inline argument reads(const char *name, region r) {
    return (argument){name, r, NNC_READ};
}

static inline argument reads_positions(region r) {
    return (argument){.region = r, .access = NNC_READ, .holds_positions = true};
}

static inline argument writes(const char *name, region r) {
    return (argument){name, r, NNC_WRITE};
}

/* ---- views.c ---- */

view new_view(compiler *c, nnc_type type, const nnc_shape *shape);
view view_of(compiler *c, const nnc_tensor *tensor);
/* The tensor_buffer() of a tensor that crosses the partition's border. */
view border_view(compiler *c, const nnc_tensor *tensor);
/* Contiguous room for c->result, which it is from now on. */
view result_view(compiler *c);
void set_view(compiler *c, view v);
/* Fills `to` with a tensor, from whichever form it has. */
void write_tensor(compiler *c, const nnc_tensor *tensor, const view *to);

bool is_contiguous(const view *v);
/* `v` itself if it is so already, else a copy. */
view contiguous(compiler *c, view v);
view view_broadcast(view v, const nnc_shape *shape);
view view_transposed(view v, const int64_t *permutation);
/* `count` indices of one axis, from `start` on. */
view view_sliced(view v, int64_t axis, int64_t start, int64_t count, int64_t step);
/* False if the new shape cannot be had without a copy. */
bool view_reshape(view *v, const nnc_shape *shape);

dense_shape dense_shape_of(const nnc_shape *shape);
dense_layout dense_layout_of(nnc_type type, int64_t rank, const int64_t *strides);
/* Work items for a kernel that takes four elements of the last axis in each. */
uint64_t dense_vec4_count(const nnc_shape *shape);

/* ---- nc4hw4.c ---- */

/* Ranks 3 and 4 can be NC4HW4; a third axis is the width. */
bool can_be_nc4hw4(const nnc_tensor *tensor);
nchw_shape nchw_shape_of(const nnc_shape *shape);
static inline uint64_t vec4_bytes(bool half) {
    return 4 * (half ? sizeof(uint16_t) : sizeof(float));
}
nc4hw4_layout buffer_layout(nchw_shape shape);
uint64_t vec4_count(nchw_shape shape);
nc4hw4 new_buffer_nc4hw4(compiler *c, nchw_shape shape, bool half);
/* An image, if the target uses those and one can be so large. */
nc4hw4 new_nc4hw4(compiler *c, nchw_shape shape);
bool has_nc4hw4(compiler *c, const nnc_tensor *tensor);
/* Whether NC4HW4 is all that a tensor has, so that a view of it would cost a dispatch. */
bool is_only_nc4hw4(compiler *c, const nnc_tensor *tensor);
/* The tensor, given leading axes of size one up to `rank`. */
nc4hw4 nc4hw4_of(compiler *c, const nnc_tensor *tensor, int64_t rank);
/* Room for c->result, which it is from now on. */
nc4hw4 result_nc4hw4(compiler *c);
void set_nc4hw4(compiler *c, nc4hw4 q);
/* Whether it fills its buffer in the usual order. */
bool is_whole_buffer(const nc4hw4 *q);
/* `count` indices along axis 0 to 3. Channels must start at a whole slice, and step by one. */
nc4hw4 nc4hw4_sliced(nc4hw4 q, int axis, int start, int count, int step);
void unpack_nc4hw4(compiler *c, const nc4hw4 *from, const view *to);
/* Adds a kernel in which each work item makes one vec4 of `shape`. */
void emit_per_vec4(compiler *c, nchw_shape shape, dispatch d);

/* ---- elementwise.c ---- */

extern const activation identity;
void copy_view(compiler *c, const view *from, const view *to);
void copy_nc4hw4(compiler *c, const nc4hw4 *from, const nc4hw4 *to);
/* Absorbs the next node if it is an activation; else returns the identity. */
activation absorb_activation(compiler *c);
/* Absorbs the next node if it adds a computed tensor of the same shape, and returns that. */
const nnc_tensor *absorb_residual(compiler *c);

/* ---- movement.c ---- */

/* A contiguous copy with zeros after the end of each axis, up to `shape`. */
view zero_padded(compiler *c, const view *from, const nnc_shape *shape);

#endif
