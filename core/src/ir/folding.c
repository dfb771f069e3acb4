/* Decides which tensors are constant, and computes one when it is first read. */
#include "ir/folding.h"

#include "base/checksum.h"
#include "base/error.h"
#include "ir/build.h"
#include "ir/denormals.h"
#include "ir/files.h"
#include "ir/fold_order.h"
#include "ir/footprint.h"
#include "ir/identity.h"
#include "rulekit/forms.h"

#include <nncore/util.h>

#include <inttypes.h>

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

/* ---- Temporary values ---- */

/* Room for a value, which stays the caller's until keep_value() or release_room(). */
static nnc_status allocate_room(const nnc_tensor *tensor, void **room) {
    const nnc_graph *graph = tensor_state_of(tensor)->graph;
    model_state *model = graph->model;
    const size_t bytes = nnc_tensor_bytes(tensor);
    if (tensor->producer && bytes > model->limits.folding)
        return error_set(NNC_ERROR_LIMIT,
                         "a constant of shape %s is past limits.folding_bytes = %" PRIu64,
                         format_shape(&tensor->shape).text, model->limits.folding);
    if (bytes <= KEPT_VALUE_BYTES)
        return (*room = pool_allocate(graph->pool, bytes, 1)) ? NNC_OK : NNC_ERROR_NO_MEMORY;
    NNC_TRY(footprint_grow(model, bytes, "its folded constants"));
    *room = heap_allocate_aligned(runtime_allocator(model->runtime), bytes, NNC_HOST_ALIGNMENT);
    if (!*room) {
        footprint_shrink(model, bytes);
        return NNC_ERROR_NO_MEMORY;
    }
    model->folded_bytes += bytes;
    model->folding_peak = larger_of(model->folding_peak, model->folded_bytes);
    return NNC_OK;
}

/* Accepts NULL. */
static void release_room(const nnc_tensor *tensor, void *room) {
    model_state *model = tensor_state_of(tensor)->graph->model;
    const size_t bytes = nnc_tensor_bytes(tensor);
    if (!room || bytes <= KEPT_VALUE_BYTES)
        return;
    heap_release(runtime_allocator(model->runtime), room);
    model->folded_bytes -= bytes;
    footprint_shrink(model, bytes);
}

/* Takes over the room, which holds the value if `wanted`. */
static void keep_value(tensor_state *tensor, void *room, bool wanted) {
    model_state *model = tensor->graph->model;
    if (!wanted) {
        release_room(&tensor->view, room);
    } else if (nnc_tensor_bytes(&tensor->view) <= KEPT_VALUE_BYTES) {
        tensor->data = room;
    } else {
        tensor->temporary = room;
        if (!tensor->is_chained) {
            tensor->next_folded = model->folded;
            model->folded = tensor;
        }
        tensor->is_chained = true;
    }
}

static void drop_value(tensor_state *tensor) {
    release_room(&tensor->view, tensor->temporary);
    tensor->temporary = NULL;
}

void model_drop_folded_values(model_state *model) {
    for (; model->folded; model->folded = model->folded->next_folded) {
        drop_value(model->folded);
        model->folded->is_chained = false;
    }
}

/* ---- Computing ---- */

/* Weights that were packed at different times must come from the same bytes, and an accessor that
 * reads a file cannot promise that. */
static nnc_status check_same_as_before(tensor_state *constant, const void *value) {
    checksum_state state;
    checksum_begin(&state);
    checksum_add(&state, value, nnc_tensor_bytes(&constant->view));
    const uint64_t sum = checksum_end(&state).low | 1;
    if (constant->filled_sum && constant->filled_sum != sum)
        return error_set(NNC_ERROR_IO, "it gave other bytes than before");
    constant->filled_sum = sum;
    return NNC_OK;
}

/* A format's accessor may read any of the model's files. */
static nnc_status call_accessor(tensor_state *constant, void *room) {
    NNC_TRY(files_admit_all(constant->graph->model->files));
    error_set(NNC_OK, "it returned zero"); /* unless the library's own accessor says more */
    const bool filled = constant->fill(constant->fill_user, &constant->view, room) != 0;
    return error_explain(filled ? check_same_as_before(constant, room) : NNC_ERROR_IO,
                         "the accessor of constant '%s' failed", constant->view.name);
}

static nnc_status fill(tensor_state *constant) {
    model_files *files = constant->graph->model->files;
    void *room = NULL;
    NNC_TRY(allocate_room(&constant->view, &room));
    files_begin_reading(files);
    const nnc_status status = files_end_reading(files, call_accessor(constant, room));
    keep_value(constant, room, status == NNC_OK);
    return status;
}

/* In chunks, so that a file's pages go as the copy's come. */
static void copy_value(const nnc_tensor *constant, char *destination) {
    enum { CHUNK = 1 << 20 };
    const char *elements = value_of(constant);
    const size_t size = nnc_tensor_bytes(constant);
    for (size_t at = 0; at < size; at += CHUNK) {
        const size_t chunk = (size_t)smaller_of(size - at, CHUNK);
        /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): error_set() is never NNC_OK */
        memcpy(destination + at, elements + at, chunk);
        graph_finish_constant(constant, at, chunk);
    }
}

/* Copies a stored value into new room, which is aligned and lies in no file. */
static nnc_status copy_to_room(const nnc_tensor *constant, void **room) {
    NNC_TRY(files_admit(tensor_state_of(constant)->graph->model->files, value_of(constant)));
    NNC_TRY(allocate_room(constant, room));
    copy_value(constant, *room);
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

/* `copies` gets the room of those inputs that were not aligned. */
static nnc_status gather_inputs(const nnc_node *node, const void **inputs, void **copies) {
    for (uint32_t i = 0; i < node->input_count; i++) {
        const nnc_tensor *input = node->inputs[i];
        if (!input)
            continue;
        inputs[i] = value_of(input);
        NNC_TRY(files_admit(node_state_of(node)->graph->model->files, inputs[i]));
        if (!is_aligned(input, inputs[i])) {
            NNC_TRY(copy_to_room(input, &copies[i]));
            inputs[i] = copies[i];
        }
    }
    return NNC_OK;
}

/* The node's inputs have their values. */
static nnc_status evaluate(const nnc_node *node, const fold_order *order) {
    model_files *files = node_state_of(node)->graph->model->files;
    const void **inputs = POOL_NEW(order->pool, const void *, node->input_count);
    void **copies = POOL_NEW(order->pool, void *, node->input_count);
    void **outputs = POOL_NEW(order->pool, void *, node->output_count);
    if (!inputs || !copies || !outputs)
        return NNC_ERROR_NO_MEMORY;
    files_begin_reading(files);
    nnc_status status = gather_inputs(node, inputs, copies);
    for (uint32_t i = 0; status == NNC_OK && i < node->output_count; i++)
        status = allocate_room(node->outputs[i], &outputs[i]);
    if (status == NNC_OK)
        status = call_evaluator(node, inputs, outputs);
    status = files_end_reading(files, status);
    if (status == NNC_OK)
        flush_denormals(node, outputs[0]);
    for (uint32_t i = 0; i < node->output_count; i++)
        keep_value(tensor_state_of(node->outputs[i]), outputs[i],
                   status == NNC_OK && !value_of(node->outputs[i]));
    for (uint32_t i = 0; i < node->input_count; i++) {
        const nnc_tensor *input = node->inputs[i];
        if (!input)
            continue;
        release_room(input, copies[i]);
        graph_finish_constant(input, 0, nnc_tensor_bytes(input));
        if (fold_order_spend(order, input))
            drop_value(holder_of(input));
    }
    return graph_blame(status, node);
}

static nnc_status compute(const nnc_tensor *constant) {
    model_state *model = tensor_state_of(constant)->graph->model;
    fold_order order = fold_order_begin(model, pool_create(runtime_allocator(model->runtime)));
    nnc_status status = order.pool ? fold_order_add(&order, constant) : NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; status == NNC_OK && i < order.steps.count; i++) {
        tensor_state *step = order.steps.items[i];
        status = step->fill ? fill(step) : evaluate(step->view.producer, &order);
    }
    pool_destroy(order.pool);
    return status;
}

/* ---- Reading ---- */

static nnc_status copy_from_file(tensor_state *holder) {
    model_files *files = holder->graph->model->files;
    void *room = NULL;
    files_begin_reading(files);
    const nnc_status status = files_end_reading(files, copy_to_room(&holder->view, &room));
    keep_value(holder, room, status == NNC_OK);
    return status;
}

/* What the source graph holds is the same at every size, and is not noted. */
static nnc_status note_read(const nnc_tensor *constant) {
    const nnc_graph *graph = tensor_state_of(constant)->graph;
    tensor_list *reads =
        graph_is_working(holder_of(constant)->graph) ? working_graph_of(graph)->reads : NULL;
    if (!reads || (reads->count && reads->items[reads->count - 1] == constant))
        return NNC_OK;
    return LIST_PUSH(graph->pool, reads, constant);
}

nnc_status graph_read_constant(const nnc_tensor *tensor, const void **data) {
    *data = NULL;
    if (!nnc_tensor_is_constant(tensor))
        return error_set(NNC_ERROR_ARGUMENT, "'%s' is not a constant", tensor ? tensor->name : "");
    NNC_TRY(note_read(tensor));
    model_files *files = tensor_state_of(tensor)->graph->model->files;
    if (!value_of(tensor))
        NNC_TRY(compute(tensor));
    else if (files_are_being_read(files))
        NNC_TRY(files_admit(files, value_of(tensor)));
    else if (files_hold(files, value_of(tensor)))
        NNC_TRY(copy_from_file(holder_of(tensor)));
    *data = value_of(tensor);
    return NNC_OK;
}

nnc_status graph_copy_constant(const nnc_tensor *tensor, void *destination) {
    NNC_TRY(graph_read_constant(tensor, &(const void *){NULL}));
    copy_value(tensor, destination);
    return NNC_OK;
}

void graph_finish_constant(const nnc_tensor *tensor, size_t offset, size_t size) {
    const tensor_state *holder = holder_of(tensor);
    const size_t bytes = nnc_tensor_bytes(tensor);
    if (holder->data && offset < bytes)
        files_give_back(holder->graph->model->files, (const char *)holder->data + offset,
                        size < bytes - offset ? size : bytes - offset);
}

/* Whether the bytes stay as they are for as long as the graph, and are aligned. */
static bool is_lasting(const tensor_state *constant, const void *data) {
    return data && is_aligned(&constant->view, data) &&
           !files_hold(constant->graph->model->files, data);
}

static nnc_status find_lasting_value(tensor_state *constant, const void **value) {
    const nnc_tensor *view = &constant->view;
    NNC_TRY(graph_read_constant(view, value));
    if (*value == holder_of(view)->data && is_lasting(constant, *value))
        return NNC_OK;
    NNC_TRY(graph_copy_elements(constant->graph, *value, nnc_tensor_bytes(view), value));
    graph_finish_constant(view, 0, nnc_tensor_bytes(view));
    return NNC_OK;
}

nnc_status graph_require_value(nnc_graph *working, const nnc_tensor *tensor, const void **data) {
    *data = NULL;
    if (!nnc_tensor_is_constant(tensor)) {
        working_graph_of(working)->awaited = tensor;
        return error_set(STATUS_DEFERRED, "only a run can give the value of '%s'", tensor->name);
    }
    NNC_TRY(note_read(tensor));
    tensor_state *state = tensor_state_of(tensor);
    if (!is_lasting(state, state->data)) {
        const void *value = NULL;
        files_begin_reading(working->model->files);
        NNC_TRY(files_end_reading(working->model->files, find_lasting_value(state, &value)));
        state->data = value;
    }
    *data = state->data;
    return NNC_OK;
}

nnc_status keep_constant(const nnc_tensor *constant) {
    tensor_state *state = tensor_state_of(constant);
    if (nnc_tensor_bytes(constant) <= KEPT_VALUE_BYTES)
        return NNC_OK;
    NNC_TRY(graph_require_value(state->graph, constant, &(const void *){NULL}));
    state->same_bytes = NULL;
    return NNC_OK;
}
