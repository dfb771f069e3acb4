/* Gives a template's symbols their values for new inputs, and checks its guards on the way. */
#include "base/error.h"
#include "compile/specialize/appends.h"
#include "compile/specialize/boundary.h"
#include "compile/symbolic/template.h"
#include "ir/build.h"

/* False if the symbol has another value already. */
static bool settle(solution *known, symbol s, int64_t value) {
    if (known->is_known[s])
        return known->values[s] == value;
    known->values[s] = value;
    known->is_known[s] = true;
    return true;
}

/* Takes the symbols of one of the prototype's tensors from the tensor that is in its place now. */
static nnc_status match(const graph_template *self, solution *known, const nnc_tensor *tensor,
                        const nnc_tensor *actual) {
    const symbol *symbols = symbols_of(self, tensor);
    const size_t count = tensor_number_count(tensor);
    bool fits = actual && tensor_form(actual) == tensor_form(tensor);
    for (size_t i = 0; fits && i < count; i++)
        fits = settle(known, symbols[i], tensor_number(actual, i));
    return fits ? NNC_OK
                : error_set(NNC_ERROR_UNSUPPORTED, "'%s' differs from what was seen", tensor->name);
}

solved_tensor template_evaluate(const graph_template *self, const solution *known,
                                const nnc_tensor *tensor) {
    const symbol *symbols = symbols_of(self, tensor);
    const size_t rank = (size_t)tensor->shape.rank, count = tensor_number_count(tensor);
    solved_tensor result = {tensor->shape};
    for (size_t i = 0; i < rank; i++)
        result.shape.dims[i] = known->values[symbols[i]];
    for (size_t i = rank; i < count; i++)
        store_number(result.elements, nnc_type_size(tensor->type), i - rank,
                     known->values[symbols[i]]);
    return result;
}

/* ---- Probes ---- */

/* A constant that varies is an input to a probe, unless it is a shape value. */
static nnc_status add_stand_in(const graph_template *self, const solution *known, nnc_graph *graph,
                               const nnc_tensor *tensor, const nnc_tensor **result) {
    if (nnc_tensor_is_constant(tensor) && !tensor_varies(self, tensor))
        return (*result = import_constant(graph, tensor)) ? NNC_OK : NNC_ERROR_NO_MEMORY;
    const solved_tensor solved = template_evaluate(self, known, tensor);
    tensor_state *made = graph_clone_tensor(graph, tensor, NNC_TENSOR_INPUT);
    if (!made)
        return NNC_ERROR_NO_MEMORY;
    *result = &made->view;
    made->view.shape = solved.shape;
    made->view.identity = 0;
    NNC_TRY(graph_check_size(graph, *result));
    return is_shape_value(tensor) ? make_shape_value(made, solved.elements) : NNC_OK;
}

static nnc_status run_probe(const graph_template *self, solution *known, nnc_graph *graph,
                            const emission *probe) {
    emission again;
    NNC_TRY(emission_begin(graph, probe->node, &again));
    for (uint32_t i = 0; i < probe->node->input_count; i++)
        if (probe->inputs[i])
            NNC_TRY(add_stand_in(self, known, graph, probe->inputs[i], &again.inputs[i]));
    NNC_TRY(emission_run(graph, &again));
    for (uint32_t i = 0; i < probe->node->output_count; i++)
        NNC_TRY(match(self, known, probe->results[i], again.results[i]));
    return NNC_OK;
}

/* A rule's refusal is no error here: specializing will meet it again if it is one. */
nnc_status template_probe(const graph_template *self, solution *known, trace *probed) {
    nnc_graph *graph = NULL;
    nnc_status status = graph_create_working(self->prototype->working->model, &graph);
    for (size_t i = 0; status == NNC_OK && i < self->probes.count; i++) {
        const emission *probe = self->probes.items[i];
        status = run_probe(self, known, graph, probe);
        if (status != NNC_OK && status != NNC_ERROR_NO_MEMORY)
            status = graph_blame(NNC_ERROR_UNSUPPORTED, probe->node);
    }
    for (size_t n = 0; status == NNC_OK && n < graph->nodes.count; n++)
        trace_lone_node(probed, graph->nodes.items[n]);
    graph_destroy_working(graph);
    return status == NNC_OK ? probed->status : status;
}

/* ---- The whole ---- */

static nnc_status match_entries(const graph_template *self, const stage_graph *stage,
                                solution *known) {
    const transcript *script = self->prototype->transcript;
    for (size_t i = 0; i < script->entries.count; i++) {
        const counterpart *entry = &script->entries.items[i];
        const nnc_tensor *actual = stage ? stage_bound(stage, entry->source) : entry->working;
        NNC_TRY(match(self, known, entry->working, actual));
        const symbol identity = symbols_of(self, entry->working)[tensor_number_count(actual)];
        if (!settle(known, identity, (int64_t)identity_as_entry(actual)))
            return error_set(NNC_ERROR_UNSUPPORTED, "'%s' is another constant", actual->name);
    }
    return NNC_OK;
}

static bool meets_probes(const graph_template *self, const trace *probed, solution *known) {
    bool holds = probed->form == self->probed_form;
    for (size_t i = 0; holds && i < probed->numbers.count; i++)
        holds = settle(known, self->probed_symbols.items[i], probed->numbers.items[i]);
    return holds;
}

bool relation_apply(const relation *r, int64_t left, int64_t right, int64_t *result) {
    if (r->kind == PRODUCT)
        return !__builtin_mul_overflow(left, right, result);
    *result = r->kind == LAST_INDEX ? left - 1 : cache_capacity(left);
    return true;
}

/* A relation whose operands are not known leaves its result unknown. */
static bool meets_relations(const graph_template *self, solution *known) {
    for (size_t i = 0; i < self->relations.count; i++) {
        const relation *r = &self->relations.items[i];
        if (!known->is_known[r->left] || !known->is_known[r->right])
            continue;
        int64_t value = 0;
        if (!relation_apply(r, known->values[r->left], known->values[r->right], &value) ||
            !settle(known, r->result, value))
            return false;
    }
    for (size_t i = 0; i < self->sizes.count; i++) {
        const int64_t size = known->values[self->sizes.items[i]];
        if (size < 2 || size > INT32_MAX)
            return false;
    }
    return true;
}

nnc_status template_solve(const graph_template *self, const stage_graph *stage, nnc_pool *pool,
                          solution *result) {
    trace probed = {pool};
    *result =
        (solution){pool_copy(pool, self->constants.values, self->symbol_count, sizeof(int64_t)),
                   pool_copy(pool, self->constants.is_known, self->symbol_count, sizeof(bool))};
    if (!result->values || !result->is_known)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(match_entries(self, stage, result));
    NNC_TRY(LIST_RESERVE(pool, &probed.numbers, self->probed_symbols.count));
    NNC_TRY(template_probe(self, result, &probed));
    if (!meets_probes(self, &probed, result) || !meets_relations(self, result))
        return error_set(NNC_ERROR_UNSUPPORTED, "sizes that were equal so far now differ");
    return NNC_OK;
}
