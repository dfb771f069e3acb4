/* Finds the float constants that 16 bits hold exactly. Models are often trained in 16 bits and
 * exported in 32. Any other weights fail within their first few elements, so asking costs little.
 */
#include "ir/files.h"
#include "ir/fold_order.h"

#include <nncore/util.h>

#include <math.h>

enum { BATCH = 256, GIVE_BACK_FLOATS = 1 << 18 };

/* A bfloat16 is a float's upper half. A half has 13 bits fewer than a float, and is a multiple of
 * 2^-24, as is any float from 0.5 to 1. */
static bool batch_fits(const float values[BATCH], nnc_type type) {
    uint32_t bits[BATCH], all = 0, misfits = 0;
    memcpy(bits, values, sizeof bits);
    for (int i = 0; i < BATCH; i++)
        all |= bits[i];
    if (type == NNC_BFLOAT16)
        return (all & 0xffff) == 0;
    for (int i = 0; i < BATCH; i++) {
        const float size = fabsf(values[i]);
        misfits |= size < 0.5F ? size + 0.5F - 0.5F != size : !(size <= 65504);
    }
    return (all & 0x1fff) == 0 && !misfits;
}

static bool all_fit(const tensor_state *holder, nnc_type type) {
    const int64_t count = nnc_shape_count(&holder->view.shape);
    bool fits = true;
    for (int64_t at = 0; fits && at < count; at += BATCH) {
        float values[BATCH] = {0};
        memcpy(values, (const char *)holder->data + (size_t)at * sizeof(float),
               (size_t)(count - at < BATCH ? count - at : BATCH) * sizeof(float));
        fits = batch_fits(values, type);
        if (at % GIVE_BACK_FLOATS == 0)
            graph_finish_constant(&holder->view, 0, (size_t)at * sizeof(float));
    }
    return fits;
}

static nnc_status examine(tensor_state *holder) {
    model_files *files = holder->graph->model->files;
    nnc_type type = NNC_FLOAT32;
    files_begin_reading(files);
    const nnc_status status = files_admit(files, holder->data);
    if (status == NNC_OK && all_fit(holder, NNC_BFLOAT16))
        type = NNC_BFLOAT16;
    else if (status == NNC_OK && all_fit(holder, NNC_FLOAT16))
        type = NNC_FLOAT16;
    graph_finish_constant(&holder->view, 0, nnc_tensor_bytes(&holder->view));
    NNC_TRY(files_end_reading(files, status));
    holder->narrowest = type;
    return NNC_OK;
}

nnc_status graph_narrowest_type(const nnc_tensor *constant, nnc_type *type) {
    *type = NNC_FLOAT32;
    if (!nnc_tensor_is_constant(constant) || constant->type != NNC_FLOAT32)
        return NNC_OK;
    tensor_state *holder = holder_of(constant);
    while (nnc_node_is(holder->view.producer, "Transpose"))
        holder = holder_of(holder->view.producer->inputs[0]);
    const nnc_node *producer = holder->view.producer;
    if (holder->view.type != NNC_FLOAT32)
        return NNC_OK;
    if (nnc_node_is(producer, "Cast")) {
        const nnc_type from = producer->inputs[0]->type;
        if (from == NNC_FLOAT16 || from == NNC_BFLOAT16 || nnc_type_size(from) == 1)
            *type = from == NNC_FLOAT16 ? NNC_FLOAT16 : NNC_BFLOAT16;
    } else if (!producer && holder->data) {
        if (holder->narrowest == NNC_TYPE_UNKNOWN)
            NNC_TRY(examine(holder));
        *type = holder->narrowest;
    }
    return NNC_OK;
}
