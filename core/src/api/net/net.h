/* What a net's streams and its layers share. */
#ifndef CORE_API_NET_NET_H
#define CORE_API_NET_NET_H

#include "ir/build.h"

#include <nncore/net.h>

typedef struct net_port {
    bool is_output;
    size_t index;
    nnc_accessor accessor;
    void *user;
} net_port;

typedef struct net_fork {
    const nnc_tensor *start;
    LIST(const nnc_tensor *) ends;
} net_fork;

/* It lives in its graph's pool, and its failures stick to that graph. */
struct nnc_net {
    nnc_graph *graph;
    const nnc_tensor *current; /* NULL outside a stream */
    settings *hints;
    const char *next_name;
    nnc_shape next_shape; /* of unknown rank if none is given */
    uint32_t layer_count;
    LIST(net_port) ports;
    LIST(net_fork) forks; /* the innermost last */
};

/* Whether the net exists and nothing has failed. */
bool net_is_sound(const nnc_net *net);
/* The same, after failing if there is no stream for `what` to read. */
bool net_is_streaming(nnc_net *net, const char *what);
/* Makes a failure stick. Returns the stream's tensor, or NULL once something has failed. */
const nnc_tensor *net_settle(nnc_net *net, nnc_status status);

/* A constant list of int64; NULL if that failed. */
const nnc_tensor *net_indices(nnc_net *net, int64_t count, const int64_t *values);
/* The name that the next layer will have; NULL if memory ran out. */
const char *net_layer_name(nnc_net *net, const char *op);
/* Adds one node with the hints in force, and moves the stream to its result. `suffix` tells a
 * layer's other nodes from its main one, which has none and ends the layer. */
nnc_status net_add_node(nnc_net *net, const char *layer, const char *suffix, nnc_node_spec spec);

#endif
