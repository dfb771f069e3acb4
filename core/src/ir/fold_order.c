/* Lists the nodes behind a constant depth first, and counts the readers of each value between
 * them, so that it can go after the last. */
#include "ir/fold_order.h"

#include "base/error.h"
#include "base/numbers.h"

fold_order fold_order_begin(model_state *model, nnc_pool *pool) {
    const uint64_t serial = ++model->fold_serial;
    return (fold_order){pool, serial, serial};
}

static uint64_t temporary_bytes(const nnc_tensor *constant) {
    const size_t bytes = nnc_tensor_bytes(constant);
    return bytes > KEPT_VALUE_BYTES ? bytes : 0;
}

static bool is_provided(const fold_order *order, const nnc_tensor *constant) {
    const uint64_t serial = holder_of(constant)->fold_serial;
    return value_of(constant) || serial == order->serial ||
           (serial >= order->first_serial && !temporary_bytes(constant));
}

static void mark_as_made(const fold_order *order, const nnc_tensor *constant) {
    if (value_of(constant))
        return;
    holder_of(constant)->fold_serial = order->serial;
    holder_of(constant)->fold_readers = 0;
}

static nnc_status add_step(fold_order *order, tensor_state *step) {
    const nnc_node *node = step->view.producer;
    mark_as_made(order, &step->view);
    for (uint32_t i = 0; node && i < node->output_count; i++)
        mark_as_made(order, node->outputs[i]);
    for (uint32_t i = 0; node && i < node->input_count; i++)
        if (node->inputs[i])
            holder_of(node->inputs[i])->fold_readers++;
    return LIST_PUSH(order->pool, &order->steps, step);
}

static nnc_status push_missing_inputs(fold_order *order, const tensor_state *constant) {
    const nnc_node *node = constant->view.producer;
    for (uint32_t i = 0; node && i < node->input_count; i++) {
        const nnc_tensor *input = node->inputs[i];
        if (input && !nnc_tensor_is_constant(input))
            return error_set(NNC_ERROR_STATE, "'%s' is no longer constant", constant->view.name);
        if (input && !is_provided(order, input))
            NNC_TRY(LIST_PUSH(order->pool, &order->stack, holder_of(input)));
    }
    return NNC_OK;
}

/* Without recursion, since a chain of constant nodes may be as long as the graph. */
nnc_status fold_order_add(fold_order *order, const nnc_tensor *constant) {
    NNC_TRY(LIST_PUSH(order->pool, &order->stack, holder_of(constant)));
    while (order->stack.count > 0) {
        const size_t depth = order->stack.count;
        tensor_state *top = order->stack.items[depth - 1];
        if (is_provided(order, &top->view)) {
            order->stack.count--;
            continue;
        }
        NNC_TRY(push_missing_inputs(order, top));
        if (order->stack.count == depth)
            NNC_TRY(add_step(order, top));
    }
    holder_of(constant)->fold_readers++;
    return NNC_OK;
}

bool fold_order_spend(const fold_order *order, const nnc_tensor *input) {
    tensor_state *holder = input ? holder_of(input) : NULL;
    return holder && holder->fold_serial == order->serial && --holder->fold_readers == 0;
}

/* ---- The peak ---- */

static uint64_t peak_of_steps(const fold_order *order) {
    uint64_t live = 0;
    uint64_t peak = 0;
    for (size_t s = 0; s < order->steps.count; s++) {
        const nnc_tensor *made = &order->steps.items[s]->view;
        const nnc_node *node = made->producer;
        uint64_t aligned_copies = 0;
        uint64_t freed = 0;
        for (uint32_t i = 0; i < (node ? node->output_count : 1); i++)
            live += temporary_bytes(node ? node->outputs[i] : made);
        for (uint32_t i = 0; node && i < node->input_count; i++) {
            const nnc_tensor *input = node->inputs[i];
            if (input && !is_aligned(input, value_of(input)))
                aligned_copies += temporary_bytes(input);
            if (fold_order_spend(order, input))
                freed += temporary_bytes(input);
        }
        peak = larger_of(peak, live + aligned_copies);
        live -= freed;
    }
    return peak;
}

static nnc_status raise_peak(model_state *model, fold_order *order,
                             const nnc_tensor *const *tensors, size_t count, uint64_t *peak) {
    order->serial = ++model->fold_serial;
    order->steps.count = 0;
    for (size_t i = 0; i < count; i++)
        if (nnc_tensor_is_constant(tensors[i]))
            NNC_TRY(fold_order_add(order, tensors[i]));
    *peak = larger_of(*peak, peak_of_steps(order));
    return NNC_OK;
}

nnc_status fold_order_peak(const nnc_graph *working, uint64_t *peak) {
    model_state *model = working->model;
    fold_order order = fold_order_begin(model, pool_create(runtime_allocator(model->runtime)));
    nnc_status status = order.pool ? NNC_OK : NNC_ERROR_NO_MEMORY;
    *peak = 0;
    for (size_t n = 0; status == NNC_OK && n < working->nodes.count; n++) {
        const nnc_node *node = working->nodes.items[n];
        if (!nnc_tensor_is_constant(node->outputs[0]))
            status = raise_peak(model, &order, node->inputs, node->input_count, peak);
    }
    for (size_t i = 0; status == NNC_OK && i < working->outputs.count; i++)
        status = raise_peak(model, &order, &working->outputs.items[i].tensor, 1, peak);
    pool_destroy(order.pool);
    return status;
}
