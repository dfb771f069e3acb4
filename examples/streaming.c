/* A streaming loop. Accessors feed blocks of a signal to a graph that smooths each channel, and
 * carry its state from one run to the next, as a speech model's would be. */
#include <nncore/net.h>
#include <nncore/util.h>

#include <math.h>
#include <stdio.h>

enum { CHANNELS = 4, BLOCKS = 8 };

typedef struct stream {
    int blocks_read;
    float state[CHANNELS];
} stream;

/* Channel c holds the level c + 1. */
static int32_t read_block(void *user, const nnc_tensor *tensor, void *data) {
    (void)tensor;
    stream *source = user;
    for (int channel = 0; channel < CHANNELS; channel++)
        ((float *)data)[channel] = (float)channel + 1;
    return source->blocks_read++ < BLOCKS; /* zero ends the loop */
}

static int32_t restore_state(void *user, const nnc_tensor *tensor, void *data) {
    memcpy(data, ((stream *)user)->state, nnc_tensor_bytes(tensor));
    return 1;
}

static int32_t save_state(void *user, const nnc_tensor *tensor, void *data) {
    stream *source = user;
    memcpy(source->state, data, nnc_tensor_bytes(tensor));
    printf("block %d: channel 0 is at %g\n", source->blocks_read, source->state[0]);
    return 1;
}

static nnc_status smooth(nnc_runtime *runtime, stream *source) {
    const nnc_shape shape = NNC_SHAPE(1, CHANNELS);
    nnc_net *net = nnc_net_create(runtime);
    const nnc_tensor *state =
        nnc_net_input(net, "state", NNC_FLOAT32, &shape, restore_state, source);
    nnc_net_input(net, "block", NNC_FLOAT32, &shape, read_block, source);
    nnc_net_apply(net, "Mean", NNC_INPUTS(state), NNC_NO_ATTRS);
    nnc_net_output(net, "next_state", save_state, source);

    nnc_graph *graph = NULL;
    NNC_TRY(nnc_net_finish(net, &graph));
    const nnc_status status = nnc_context_run_loop(nnc_graph_context(graph));
    nnc_graph_destroy(graph);
    return status;
}

int main(void) {
    nnc_runtime *runtime = NULL;
    stream source = {0};
    if (nnc_runtime_create(NULL, &runtime) != NNC_OK || smooth(runtime, &source) != NNC_OK)
        fprintf(stderr, "streaming: %s\n", nnc_last_error());
    nnc_runtime_destroy(runtime);
    /* Each block halves the distance to the level. */
    return source.state[CHANNELS - 1] != CHANNELS * (1 - ldexpf(1, -BLOCKS));
}
