/* The life of an application's graph, and what can be asked of it and set on it. */
#include "api/graph.h"

#include "base/error.h"
#include "base/text.h"
#include "compile/passes.h"
#include "compile/specialize/specialize.h"
#include "compile/weights.h"
#include "ir/state.h"

nnc_status nnc_graph_create(nnc_runtime *runtime, nnc_graph **graph) {
    if (graph)
        *graph = NULL;
    if (!runtime || !graph)
        return error_set(NNC_ERROR_ARGUMENT, "a graph needs a runtime, and a place for the result");
    nnc_pool *pool = NULL;
    main_graph *self = pool_create_with(runtime_allocator(runtime), sizeof *self, &pool);
    if (!self)
        return NNC_ERROR_NO_MEMORY;
    nnc_graph *source = &self->source.graph;
    *source = (nnc_graph){GRAPH_MAIN, &self->model, pool, .root = source};
    self->compiler.source = source;
    self->references = 1;
    runtime_retain(runtime);
    nnc_status status = model_begin(&self->model, runtime, pool);
    if (status == NNC_OK)
        status = passes_list_defaults(&self->compiler);
    if (status == NNC_OK)
        *graph = source;
    else
        main_graph_release(self);
    return status;
}

void main_graph_release(main_graph *self) {
    nnc_runtime *runtime = self->model.runtime;
    if (--self->references > 0 || runtime_check_process(runtime) != NNC_OK ||
        lock_acquire(&self->compiler.lock) != NNC_OK)
        return;
    weights_trim(&self->compiler.weights, 0);
    model_end(&self->model);
    pool_destroy(self->source.graph.pool);
    runtime_release(runtime);
}

void nnc_graph_destroy(nnc_graph *graph) {
    if (!graph || graph->role != GRAPH_MAIN)
        return;
    nnc_graph_invalidate(graph);
    main_graph_release(main_graph_of(graph));
}

nnc_status check_main_graph(const nnc_graph *graph, const char *call) {
    if (!graph || graph->role != GRAPH_MAIN)
        return error_set(NNC_ERROR_ARGUMENT, "%s needs a graph that was loaded or created", call);
    NNC_TRY(runtime_check_process(graph->model->runtime));
    return nnc_graph_status(graph);
}

static nnc_status check_changeable(const nnc_graph *graph) {
    if (!graph || graph->role != GRAPH_MAIN)
        return error_set(NNC_ERROR_ARGUMENT, "only a loaded or created graph takes this call");
    if (main_graph_of(graph)->finalized)
        return error_set(NNC_ERROR_STATE, "the graph is finalized: invalidate it first");
    return NNC_OK;
}

/* ---- Inputs and outputs ---- */

size_t nnc_graph_input_count(const nnc_graph *graph) {
    return graph ? graph_first_state_input(graph) : 0;
}

size_t nnc_graph_output_count(const nnc_graph *graph) {
    return graph ? graph_first_state_output(graph) : 0;
}

/* NULL unless it is a main graph that is finalized. */
static const port_list *finalized_ports(const nnc_graph *graph) {
    const finalization *made = graph->role == GRAPH_MAIN ? main_graph_of(graph)->finalized : NULL;
    return made ? profiles_ports(&made->profiles, 0) : NULL;
}

const nnc_tensor *nnc_graph_input(const nnc_graph *graph, size_t index) {
    if (index >= nnc_graph_input_count(graph))
        return NULL;
    const port_list *ports = finalized_ports(graph);
    return ports ? ports->inputs[index] : graph->inputs.items[index];
}

const nnc_tensor *nnc_graph_output(const nnc_graph *graph, size_t index) {
    if (index >= nnc_graph_output_count(graph))
        return NULL;
    const port_list *ports = finalized_ports(graph);
    return ports ? &ports->outputs[index] : graph->outputs.items[index].tensor;
}

static const char *symbol_of(const nnc_tensor *tensor, int64_t axis) {
    const char *const *names = tensor_state_of(tensor)->dim_names;
    return names && axis >= 0 && axis < NNC_MAX_RANK ? names[axis] : NULL;
}

const char *nnc_graph_input_symbol(const nnc_graph *graph, size_t index, int64_t axis) {
    return index < nnc_graph_input_count(graph) ? symbol_of(graph->inputs.items[index], axis)
                                                : NULL;
}

const char *nnc_graph_output_symbol(const nnc_graph *graph, size_t index, int64_t axis) {
    return index < nnc_graph_output_count(graph)
               ? symbol_of(graph->outputs.items[index].tensor, axis)
               : NULL;
}

/* ---- Settings for later finalizations ---- */

nnc_status nnc_graph_set_input_shape(nnc_graph *graph, size_t index, const nnc_shape *shape) {
    NNC_TRY(check_changeable(graph));
    if (index >= nnc_graph_input_count(graph))
        return error_set(NNC_ERROR_ARGUMENT, "there is no input %zu: the graph has %zu", index,
                         nnc_graph_input_count(graph));
    tensor_state *input = tensor_state_of(graph->inputs.items[index]);
    nnc_shape chosen;
    NNC_TRY(choose_input_shape(&input->view, shape, &chosen));
    if (!input->given_shape)
        input->given_shape = POOL_NEW(graph->pool, nnc_shape, 1);
    if (!input->given_shape)
        return NNC_ERROR_NO_MEMORY;
    *input->given_shape = chosen;
    return NNC_OK;
}

nnc_status nnc_graph_add_profile(nnc_graph *graph, const nnc_shape *input_shapes) {
    NNC_TRY(check_changeable(graph));
    const size_t count = nnc_graph_input_count(graph);
    const shape_list shapes = {POOL_NEW(graph->pool, nnc_shape, count), count};
    if (!shapes.items)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        NNC_TRY(choose_input_shape(graph->inputs.items[i], input_shapes ? &input_shapes[i] : NULL,
                                   &shapes.items[i]));
    source_graph_of(graph)->has_profiles = true;
    return LIST_PUSH(graph->pool, &main_graph_of(graph)->profiles, shapes);
}

nnc_status nnc_graph_set(nnc_graph *graph, const char *key, const char *value) {
    NNC_TRY(check_changeable(graph));
    if (!key || !value)
        return error_set(NNC_ERROR_ARGUMENT, "a setting needs a key and a value");
    NNC_TRY(model_set(graph->model, key, value));
    const char *pairs = settings_text(graph->model->settings, "graph.state");
    return pairs && text_equal_folded(key, "graph.state") ? graph_pair_state(graph, pairs, true)
                                                          : NNC_OK;
}

const nnc_pass *nnc_graph_pass(const nnc_graph *graph, size_t index) {
    const compiler *owner = graph ? &main_graph_of(graph)->compiler : NULL;
    return owner && index < owner->passes.count ? owner->passes.items[index] : NULL;
}

nnc_status nnc_graph_add_pass(nnc_graph *graph, const nnc_pass *pass) {
    NNC_TRY(check_changeable(graph));
    return passes_add(&main_graph_of(graph)->compiler, pass);
}
