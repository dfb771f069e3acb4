/* Networks written in code, as a stream of layers: each reads what the one before it made.
 *
 * The first failure sticks. Later calls do nothing and return NULL, and nnc_net_finish() reports
 * it. A layer returns its result, whose type and shape are inferred at once, and which the graph
 * owns. Pictures are NCHW. Names and structs are copied; an accessor's user pointer is borrowed for
 * as long as the graph lives. One thread at a time uses a net. */
#ifndef NNCORE_NET_H
#define NNCORE_NET_H

#include <nncore/nncore.h>

NNC_BEGIN_DECLS

typedef struct nnc_net nnc_net;

/* NULL if memory ran out, which every other call accepts. End each net with nnc_net_finish(). */
NNC_API nnc_net *nnc_net_create(nnc_runtime *runtime);
/* Ends the net. Unless something failed, finalizes its graph, gives the accessors of its inputs
 * and outputs to that graph's context, and hands the graph to the caller. */
NNC_API nnc_status nnc_net_finish(nnc_net *net, nnc_graph **graph);
/* The graph so far, for nnc_graph_set() and nnc_graph_add_constant(). */
NNC_API nnc_graph *nnc_net_graph(nnc_net *net);

/* ---- Starting and ending a stream. `name` and the accessors may be NULL. ---- */

NNC_API const nnc_tensor *nnc_net_input(nnc_net *net, const char *name, nnc_type type,
                                        const nnc_shape *shape, nnc_accessor fill, void *user);
/* Goes on from the part of an earlier tensor that has this shape and begins at `start`, one index
 * for each axis. NULL stands for the origin, and for the whole. */
NNC_API const nnc_tensor *nnc_net_subtensor(nnc_net *net, const nnc_tensor *parent,
                                            const int64_t *start, const nnc_shape *shape);
/* Ends the stream. Only an input or a sub-tensor can start another. */
NNC_API void nnc_net_output(nnc_net *net, const char *name, nnc_accessor consume, void *user);

/* ---- What holds for later layers ---- */

/* A key of [node.GLOB], such as "target" or "convolution", for all that follow; NULL drops it. */
NNC_API void nnc_net_hint(nnc_net *net, const char *key, const char *value);
/* Names the next layer. Others are named by their operator and position, as in "Conv_3". */
NNC_API void nnc_net_name(nnc_net *net, const char *name);
/* Reshapes the next layer's result, keeping its number of elements. */
NNC_API void nnc_net_shape(nnc_net *net, const nnc_shape *shape);

/* ---- Layers ---- */

/* Where a layer's float32 weights come from, such as {nnc_npy_accessor, "w.npy"}. All zeros means
 * that there are none. */
typedef struct nnc_weights {
    nnc_accessor fill;
    void *user;
} nnc_weights;

/* A 2-D window, as height then width. Strides and dilations of zero count as 1. */
typedef struct nnc_window {
    int64_t size[2];
    int64_t stride[2];
    int64_t pad[2]; /* on both sides */
    int64_t dilation[2];
} nnc_window;

/* Weights are [channels, input channels / groups, height, width]. `bias` may be NULL. */
NNC_API const nnc_tensor *nnc_net_conv(nnc_net *net, int64_t channels, int64_t groups,
                                       const nnc_window *window, const nnc_weights *weights,
                                       const nnc_weights *bias);
/* `op` is "MaxPool" or "AveragePool". */
NNC_API const nnc_tensor *nnc_net_pool(nnc_net *net, const char *op, const nnc_window *window);
/* Flattens all axes but the first. Weights are [features, inputs]. `bias` may be NULL. */
NNC_API const nnc_tensor *nnc_net_dense(nnc_net *net, int64_t features, const nnc_weights *weights,
                                        const nnc_weights *bias);
/* An operator that needs nothing but the stream, such as "Relu" or "GlobalAveragePool". */
NNC_API const nnc_tensor *nnc_net_layer(nnc_net *net, const char *op);
/* Any operator, as "Op" or "domain.Op". The stream is its first input, and the operands follow. */
NNC_API const nnc_tensor *nnc_net_apply(nnc_net *net, const char *op, uint32_t operand_count,
                                        const nnc_tensor *const *operands, uint32_t attr_count,
                                        const nnc_attr *attrs);
/* A float32 constant to use as an operand. The stream stays where it is. */
NNC_API const nnc_tensor *nnc_net_weights(nnc_net *net, const nnc_shape *shape,
                                          const nnc_weights *weights);

/* ---- Branches, which may nest ---- */

/* Starts the first branch. */
NNC_API void nnc_net_fork(nnc_net *net);
/* Ends a branch, which may be empty, and starts the next at the fork. */
NNC_API void nnc_net_branch(nnc_net *net);
/* Ends the last branch, and joins all with an operator such as "Add", or "Concat" by channel. */
NNC_API const nnc_tensor *nnc_net_join(nnc_net *net, const char *op);

NNC_END_DECLS
#endif
