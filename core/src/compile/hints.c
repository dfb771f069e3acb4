/* Compares the hints in force with the nodes of a source graph. */
#include "compile/hints.h"

#include "base/text.h"
#include "ir/node_list.h"
#include "ir/ops/ops.h"

#include <nncore/sort.h>
#include <nncore/util.h>

typedef struct node_index {
    nnc_pool *pool;
    node_list nodes;
    nnc_keyed *names; /* the hashes of their names, sorted */
} node_index;

static uint64_t hash_name(const char *name) {
    return nnc_hash(NNC_HASH_SEED, name, strlen(name));
}

static nnc_status fill_index(node_index *index, const nnc_graph *source) {
    NNC_TRY(graph_list_nodes(source, index->pool, &index->nodes));
    const size_t count = index->nodes.count;
    index->names = POOL_NEW(index->pool, nnc_keyed, 2 * count);
    if (!index->names)
        return NNC_ERROR_NO_MEMORY;
    for (size_t n = 0; n < count; n++)
        index->names[n].key = hash_name(index->nodes.items[n]->name);
    nnc_sort(index->names, index->names + count, count);
    return NNC_OK;
}

static bool matches_a_name(const node_index *index, const setting *hint) {
    const size_t count = index->nodes.count;
    if (!text_is_glob(hint->key.subject)) {
        const uint64_t hash = hash_name(hint->key.subject);
        const size_t found = nnc_search(index->names, count, hash);
        return found < count && index->names[found].key == hash;
    }
    for (size_t n = 0; n < count; n++)
        if (setting_applies_to(hint, index->nodes.items[n]->name))
            return true;
    return false;
}

/* A real operator that the model lacks is no slip: settings serve many models, and a node of
 * another operator may be lowered to this one. */
static void check_operator(const nnc_runtime *runtime, const node_index *index,
                           const setting *hint) {
    if (ops_known(runtime, "", hint->key.subject, 0) == NNC_OK)
        return;
    nearest_word nearest = {hint->key.subject};
    for (size_t n = 0; n < index->nodes.count; n++) {
        if (setting_applies_to(hint, index->nodes.items[n]->op))
            return;
        nearest_consider(&nearest, index->nodes.items[n]->op);
    }
    if (nearest.word)
        runtime_log(runtime, NNC_LOG_WARNING,
                    "%s: '%s' names no operator; the nearest in the graph is %s", hint->origin,
                    hint->key.text, nearest.word);
}

static nnc_status check_hints(compiler *self, node_index *index) {
    const model_state *model = self->source->model;
    for (const setting *hint; (hint = settings_at(model->settings, self->checked_settings));
         self->checked_settings++) {
        const bool by_operator = key_is_in(&hint->key, "op");
        if (!hint->value || (!by_operator && !key_is_in(&hint->key, "node")))
            continue;
        if (!index->names)
            NNC_TRY(fill_index(index, self->source));
        if (by_operator)
            check_operator(model->runtime, index, hint);
        else if (!matches_a_name(index, hint))
            runtime_log(model->runtime, NNC_LOG_WARNING, "%s: '%s' matches no node of the graph",
                        hint->origin, hint->key.text);
    }
    return NNC_OK;
}

nnc_status hints_warn_of_unmatched(compiler *self) {
    node_index index = {pool_create(compiler_allocator(self))};
    const nnc_status status = index.pool ? check_hints(self, &index) : NNC_ERROR_NO_MEMORY;
    pool_destroy(index.pool);
    return status;
}
