/* Decides which tensors are constant, and computes one when it is first read. */
#include "ir/folding.h"

#include "base/error.h"
#include "ir/build.h"
#include "ir/files.h"
#include "ir/identity.h"

#include <nncore/util.h>

#include <inttypes.h>

/* Values up to this size, such as shapes, stay in their graph's pool once they are computed. */
enum { KEPT_VALUE_BYTES = 256 };

/* The first backend from `*index` on that offers to evaluate the node's operator. */
static const offer *next_evaluator(const nnc_node *node, size_t *index) {
    const nnc_runtime *runtime = node_state_of(node)->graph->model->runtime;
    const offer *candidate = NULL;
    while ((candidate = runtime_offer(runtime, NNC_TABLE_BACKEND, (*index)++))) {
        const nnc_backend *backend = candidate->table;
        if (backend->evaluate && backend_lists(backend, node))
            break;
    }
    return candidate;
}

bool node_is_random(const nnc_node *node) {
    return strncmp(node->op, "Random", strlen("Random")) == 0 || nnc_node_is(node, "Bernoulli") ||
           nnc_node_is(node, "Multinomial");
}

static tensor_state *holder_of(const nnc_tensor *constant) {
    tensor_state *state = tensor_state_of(constant);
    return state->same_bytes ? state->same_bytes : state;
}

static bool keeps_bytes(const nnc_node *node) {
    return nnc_node_is(node, "Reshape") || nnc_node_is(node, "BitCast");
}

static bool can_fold(const nnc_node *node) {
    for (uint32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !nnc_tensor_is_constant(node->inputs[i]))
            return false;
    size_t index = 0;
    return !node_is_random(node) && (keeps_bytes(node) || next_evaluator(node, &index));
}

bool settle_constness(const nnc_node *node) {
    const bool folds = can_fold(node);
    uint64_t hash = folds ? hash_operation(node) : 0;
    for (uint32_t i = 0; folds && i < node->input_count; i++)
        hash = hash_word(hash, node->inputs[i] ? node->inputs[i]->identity : 0);
    bool changed = false;
    for (uint32_t i = 0; i < node->output_count; i++) {
        tensor_state *output = tensor_state_of(node->outputs[i]);
        const uint64_t identity = folds ? hash_word(hash, i) : 0;
        output->same_bytes = folds && keeps_bytes(node) ? holder_of(node->inputs[0]) : NULL;
        if (identity == output->view.identity)
            continue;
        changed = true;
        if (output->temporary)
            model_drop_folded_values(output->graph->model);
        output->data = NULL;
        output->view.identity = identity;
        output->view.kind = folds ? NNC_TENSOR_CONSTANT : NNC_TENSOR_COMPUTED;
    }
    return changed;
}

const nnc_tensor *import_constant(nnc_graph *working, const nnc_tensor *constant) {
    tensor_state *copy = graph_clone_tensor(working, constant, NNC_TENSOR_CONSTANT);
    if (!copy)
        return NULL;
    copy->same_bytes = holder_of(constant);
    copy->data = copy->same_bytes->data;
    return &copy->view;
}

/* NULL until it is computed. */
static const void *value_of(const nnc_tensor *constant) {
    const tensor_state *holder = holder_of(constant);
    return holder->data ? holder->data : holder->temporary;
}

static bool is_aligned(const nnc_tensor *tensor, const void *data) {
    return ((uintptr_t)data & (nnc_type_size(tensor->type) - 1)) == 0;
}

/* Room for a value, which stays the caller's until keep_value(). */
static nnc_status allocate_value(const nnc_tensor *tensor, void **room) {
    const nnc_graph *graph = tensor_state_of(tensor)->graph;
    const size_t bytes = nnc_tensor_bytes(tensor);
    const uint64_t limit = graph->model->limits.folding;
    if (tensor->producer && bytes > limit)
        return error_set(NNC_ERROR_LIMIT,
                         "a constant of shape %s is past limits.folding_bytes = %" PRIu64,
                         format_shape(&tensor->shape).text, limit);
    *room = bytes <= KEPT_VALUE_BYTES
                ? pool_allocate(graph->pool, bytes, 1)
                : heap_allocate_aligned(runtime_allocator(graph->model->runtime), bytes,
                                        NNC_HOST_ALIGNMENT);
    return *room ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

/* Takes over the room from allocate_value(), which holds the value if `valid`. */
static void keep_value(tensor_state *tensor, void *room, bool valid) {
    model_state *model = tensor->graph->model;
    const bool wanted = valid && !tensor->data && !tensor->temporary;
    if (nnc_tensor_bytes(&tensor->view) <= KEPT_VALUE_BYTES) {
        if (wanted)
            tensor->data = room;
    } else if (wanted) {
        tensor->temporary = room;
        tensor->next_folded = model->folded;
        model->folded = tensor;
    } else {
        heap_release(runtime_allocator(model->runtime), room);
    }
}

void model_drop_folded_values(model_state *model) {
    for (; model->folded; model->folded = model->folded->next_folded) {
        heap_release(runtime_allocator(model->runtime), model->folded->temporary);
        model->folded->temporary = NULL;
    }
}

static nnc_status fill(tensor_state *constant) {
    void *room = NULL;
    NNC_TRY(allocate_value(&constant->view, &room));
    error_set(NNC_OK, "it returned zero"); /* unless the library's own accessor says more */
    const bool filled = constant->fill(constant->fill_user, &constant->view, room) != 0;
    keep_value(constant, room, filled);
    if (!filled)
        return error_explain(NNC_ERROR_IO, "the accessor of constant '%s' failed",
                             constant->view.name);
    return NNC_OK;
}

static nnc_status call_evaluator(const nnc_node *node, const void *const *inputs,
                                 void *const *outputs) {
    nnc_runtime *runtime = node_state_of(node)->graph->model->runtime;
    nnc_status status = NNC_ERROR_UNSUPPORTED;
    size_t index = 0;
    const offer *candidate = NULL;
    while (status == NNC_ERROR_UNSUPPORTED && (candidate = next_evaluator(node, &index))) {
        const target *opened = NULL;
        status = runtime_open_target(runtime, candidate, &opened);
        if (status == NNC_OK)
            status = opened->table->claim(opened->backend, node);
        if (status == NNC_OK)
            status = opened->table->evaluate(opened->backend, node, inputs, outputs);
    }
    return status;
}

static nnc_status align_inputs(const nnc_node *node, nnc_pool *scratch, const void **inputs) {
    for (uint32_t i = 0; i < node->input_count; i++) {
        const nnc_tensor *input = node->inputs[i];
        if (!input)
            continue;
        inputs[i] = value_of(input);
        if (!is_aligned(input, inputs[i]))
            inputs[i] = pool_copy(scratch, inputs[i], nnc_tensor_bytes(input), 1);
        if (!inputs[i])
            return NNC_ERROR_NO_MEMORY;
    }
    return NNC_OK;
}

/* The node's inputs have their values. */
static nnc_status evaluate(const nnc_node *node, nnc_pool *scratch) {
    const void **inputs = POOL_NEW(scratch, const void *, node->input_count);
    void **outputs = POOL_NEW(scratch, void *, node->output_count);
    if (!inputs || !outputs)
        return NNC_ERROR_NO_MEMORY;
    nnc_status status = align_inputs(node, scratch, inputs);
    for (uint32_t i = 0; status == NNC_OK && i < node->output_count; i++)
        status = allocate_value(node->outputs[i], &outputs[i]);
    if (status == NNC_OK)
        status = call_evaluator(node, inputs, outputs);
    for (uint32_t i = 0; i < node->output_count; i++)
        keep_value(tensor_state_of(node->outputs[i]), outputs[i], status == NNC_OK);
    for (uint32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            graph_finish_constant(node->inputs[i], 0, nnc_tensor_bytes(node->inputs[i]));
    return graph_blame(status, node);
}

/* Without recursion, since a chain of constant nodes may be as long as the graph. */
static nnc_status compute(tensor_state *wanted, nnc_pool *scratch) {
    LIST(tensor_state *) stack = {0};
    NNC_TRY(LIST_PUSH(scratch, &stack, wanted));
    while (stack.count > 0) {
        const size_t depth = stack.count;
        tensor_state *top = stack.items[depth - 1];
        const nnc_node *node = top->view.producer;
        if (value_of(&top->view)) {
            stack.count--;
        } else if (top->fill) {
            NNC_TRY(fill(top));
        } else {
            for (uint32_t i = 0; i < node->input_count; i++) {
                if (node->inputs[i] && !nnc_tensor_is_constant(node->inputs[i]))
                    return error_set(NNC_ERROR_STATE, "'%s' is no longer constant", top->view.name);
                if (node->inputs[i] && !value_of(node->inputs[i]))
                    NNC_TRY(LIST_PUSH(scratch, &stack, holder_of(node->inputs[i])));
            }
            if (stack.count == depth)
                NNC_TRY(evaluate(node, scratch));
        }
    }
    return NNC_OK;
}

nnc_status graph_read_constant(const nnc_tensor *tensor, const void **data) {
    *data = NULL;
    if (!nnc_tensor_is_constant(tensor))
        return error_set(NNC_ERROR_ARGUMENT, "'%s' is not a constant", tensor ? tensor->name : "");
    if (!value_of(tensor)) {
        const nnc_runtime *runtime = tensor_state_of(tensor)->graph->model->runtime;
        nnc_pool *scratch = pool_create(runtime_allocator(runtime));
        const nnc_status status =
            scratch ? compute(holder_of(tensor), scratch) : NNC_ERROR_NO_MEMORY;
        pool_destroy(scratch);
        NNC_TRY(status);
    }
    *data = value_of(tensor);
    return NNC_OK;
}

void graph_finish_constant(const nnc_tensor *tensor, size_t offset, size_t size) {
    const tensor_state *holder = holder_of(tensor);
    const size_t bytes = nnc_tensor_bytes(tensor);
    if (holder->data && offset < bytes)
        files_give_back(holder->graph->model->files, (const char *)holder->data + offset,
                        size < bytes - offset ? size : bytes - offset);
}

nnc_status graph_require_value(nnc_graph *working, const nnc_tensor *tensor, const void **data) {
    *data = NULL;
    if (!nnc_tensor_is_constant(tensor)) {
        working_graph_of(working)->awaited = tensor;
        return error_set(STATUS_DEFERRED, "only a run can give the value of '%s'", tensor->name);
    }
    tensor_state *state = tensor_state_of(tensor);
    if (!state->data || !is_aligned(tensor, state->data)) {
        const void *value = NULL;
        NNC_TRY(graph_read_constant(tensor, &value));
        if (value != holder_of(tensor)->data || !is_aligned(tensor, value))
            value = pool_copy(state->graph->pool, value, nnc_tensor_bytes(tensor), 1);
        if (!value)
            return NNC_ERROR_NO_MEMORY;
        state->data = value;
    }
    *data = state->data;
    return NNC_OK;
}
