/* LinearAttention. Each column of a head's state evolves by itself. */
#include "kernel.h"

#include <math.h>

static size_t state_column_scratch(const nnc_node *node) {
    return (size_t)node->outputs[1]->shape.dims[2] * sizeof(double);
}

static void attend_column(const kernel_call *call, int64_t batch, int64_t head, int64_t column) {
    const view query = input(call, 0), key = input(call, 1), past = input(call, 3);
    const view decay = input(call, 4), beta = input(call, 5), y = output(call, 0);
    const view present = output(call, 1);
    const int64_t heads = dim(present, 1), depth = dim(present, 2), width = dim(present, 3);
    const int64_t key_heads = dim(key, 2) / depth, query_heads = dim(query, 2) / depth;
    const int64_t readers = dim(y, 2) / width / heads;
    const int64_t origin = (batch * heads + head) * depth * width + column;
    const double scale =
        real_attr(call, "scale") != 0 ? real_attr(call, "scale") : 1 / sqrt((double)depth);
    double *state = call->scratch;
    for (int64_t d = 0; d < depth; d++)
        state[d] = past.shape ? get_real(past, origin + d * width) : 0;
    for (int64_t t = batch * dim(y, 1); t < (batch + 1) * dim(y, 1); t++) {
        const int64_t at = t * heads + head, k = at / (heads / key_heads) * depth;
        double update = get_real(input(call, 2), at * width + column), recalled = 0;
        for (int64_t d = 0; d < depth; d++) {
            if (decay.shape)
                state[d] *= exp(get_real(decay, dim(decay, 2) == heads ? at : at * depth + d));
            recalled += state[d] * get_real(key, k + d);
        }
        if (beta.shape)
            update = get_real(beta, dim(beta, 2) == 1 ? t : at) * (update - recalled);
        for (int64_t d = 0; d < depth; d++) {
            state[d] += get_real(key, k + d) * update;
            if (call->node->output_count > 2)
                set_real(output(call, 2), (at * depth + d) * width + column, state[d]);
        }
        for (int64_t reader = at * readers; reader < (at + 1) * readers; reader++) {
            const int64_t q = reader / (heads * readers / query_heads) * depth;
            double sum = 0;
            for (int64_t d = 0; d < depth; d++)
                sum += get_real(query, q + d) * state[d];
            set_real(y, reader * width + column, scale * sum);
        }
    }
    for (int64_t d = 0; d < depth; d++)
        set_real(present, origin + d * width, state[d]);
}

static nnc_status linear_attention(const kernel_call *call) {
    const view state = output(call, 1);
    const nnc_shape columns = NNC_SHAPE(dim(state, 0), dim(state, 1), dim(state, 3));
    int64_t at[NNC_MAX_RANK] = {0};
    do
        attend_column(call, at[0], at[1], at[2]);
    while (next_position(&columns, at) && goes_on(call));
    return NNC_OK;
}

const kernel linear_attention_kernels[] = {
    {"LinearAttention", linear_attention, state_column_scratch}, {NULL}};
