/* Finds a template's symbols, and the relations between them, in its traces. */
#include "base/error.h"
#include "base/key_map.h"
#include "compile/symbolic/template.h"
#include "ir/build.h"
#include "ir/identity.h"

typedef struct symbol_history {
    const int64_t *seen; /* in each trace */
    bool varies;
    bool is_size;
} symbol_history;

typedef struct learner {
    graph_template *result;
    nnc_pool *scratch;
    const trace *const *traces;
    size_t count;
    int64_t *seen; /* of the number at hand, in each trace */
    LIST(symbol_history) symbols;
    key_map symbol_keys;
    key_map relation_keys;
} learner;

/* The symbol that was `l->seen`. */
static nnc_status find_symbol(learner *l, symbol *result) {
    const size_t bytes = l->count * sizeof *l->seen;
    NNC_TRY(key_map_number(&l->symbol_keys, l->scratch, hash_bytes(0, l->seen, bytes), result));
    if (*result < l->symbols.count)
        return NNC_OK;
    const symbol_history fresh = {pool_copy(l->scratch, l->seen, 1, bytes),
                                  memcmp(l->seen, l->seen + 1, bytes - sizeof *l->seen) != 0};
    return fresh.seen ? LIST_PUSH(l->scratch, &l->symbols, fresh) : NNC_ERROR_NO_MEMORY;
}

/* A symbol for each number of traces that have one form. */
static nnc_status find_symbols(learner *l, const trace *const *traces, symbol **result) {
    *result = POOL_NEW(l->result->pool, symbol, traces[0]->numbers.count);
    if (!*result)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < traces[0]->numbers.count; i++) {
        for (size_t k = 0; k < l->count; k++)
            l->seen[k] = traces[k]->numbers.items[i];
        NNC_TRY(find_symbol(l, &(*result)[i]));
    }
    return NNC_OK;
}

static nnc_status find_what_varies(learner *l) {
    graph_template *self = l->result;
    const trace *map = self->map;
    self->varies = POOL_NEW(self->pool, bool, map->tensors.count);
    if (!self->varies)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < map->tensors.count; i++) {
        const traced_tensor *entry = &map->tensors.items[i];
        for (size_t k = 0; k < l->count; k++)
            self->varies[i] |= l->traces[k]->tensors.items[i].identity != entry->identity;
        for (int64_t axis = 0; axis < entry->tensor->shape.rank; axis++)
            self->varies[i] |= l->symbols.items[self->symbols[entry->first_number + axis]].varies;
    }
    for (size_t n = 0; n < map->nodes.count; n++) {
        const nnc_tensor *y = map->nodes.items[n].node->outputs[0];
        if (!nnc_tensor_is_constant(y) || tensor_varies(self, y))
            NNC_TRY(LIST_PUSH(self->pool, &self->nodes, map->nodes.items[n]));
    }
    return NNC_OK;
}

/* Every symbol as it was in one trace, or with `only_constants` those that never changed. */
static nnc_status recall(const learner *l, size_t index, bool only_constants, nnc_pool *pool,
                         solution *result) {
    *result = (solution){POOL_NEW(pool, int64_t, l->symbols.count),
                         POOL_NEW(pool, bool, l->symbols.count)};
    if (!result->values || !result->is_known)
        return NNC_ERROR_NO_MEMORY;
    for (size_t s = 0; s < l->symbols.count; s++) {
        result->values[s] = l->symbols.items[s].seen[index];
        result->is_known[s] = !only_constants || !l->symbols.items[s].varies;
    }
    return NNC_OK;
}

/* The numbers within the probes' nodes are symbols like any others. */
static nnc_status learn_probes(learner *l) {
    graph_template *self = l->result;
    const trace **probed = POOL_NEW(l->scratch, const trace *, l->count);
    trace *traces = POOL_NEW(l->scratch, trace, l->count);
    if (!probed || !traces)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(template_choose_probes(self));
    for (size_t k = 0; k < l->count; k++) {
        solution known;
        traces[k].pool = l->scratch;
        probed[k] = &traces[k];
        NNC_TRY(recall(l, k, false, l->scratch, &known));
        NNC_TRY(template_probe(self, &known, &traces[k]));
        if (traces[k].form != traces[0].form)
            return error_set(NNC_ERROR_UNSUPPORTED, "a rule makes other nodes at other sizes");
    }
    self->probed_form = traces[0].form;
    self->probed_symbols.count = traces[0].numbers.count;
    return find_symbols(l, probed, &self->probed_symbols.items);
}

/* Gives the relation its result, and keeps it if it is new and says something. */
static nnc_status relate(learner *l, relation *r) {
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a relation's symbols exist */
    const symbol_history left = l->symbols.items[r->left], right = l->symbols.items[r->right];
    for (size_t k = 0; k < l->count; k++)
        relation_apply(r, left.seen[k], right.seen[k], &l->seen[k]);
    NNC_TRY(find_symbol(l, &r->result));
    if (!left.varies && !right.varies)
        return NNC_OK;
    uint32_t number = 0;
    NNC_TRY(key_map_number(&l->relation_keys, l->scratch, hash_bytes(0, r, sizeof *r), &number));
    graph_template *self = l->result;
    return number < self->relations.count ? NNC_OK : LIST_PUSH(self->pool, &self->relations, *r);
}

static nnc_status relate_dimensions(learner *l, const symbol *dims, int64_t rank) {
    for (int64_t first = 0; first < rank; first++) {
        symbol_history *size = &l->symbols.items[dims[first]];
        if (size->varies && !size->is_size) {
            size->is_size = true;
            NNC_TRY(LIST_PUSH(l->result->pool, &l->result->sizes, dims[first]));
            NNC_TRY(relate(l, &(relation){LAST_INDEX, .left = dims[first], .right = dims[first]}));
        }
        relation span = {.result = dims[first]};
        for (int64_t axis = first + 1; axis < rank; axis++) {
            span = (relation){PRODUCT, .left = span.result, .right = dims[axis]};
            NNC_TRY(relate(l, &span));
        }
    }
    return NNC_OK;
}

/* Tensors come in an order in which a pass's dimensions follow those that they are products of. */
static nnc_status learn_relations(learner *l) {
    const graph_template *self = l->result;
    key_map shapes = {0};
    const transcript *script = self->prototype->transcript;
    for (size_t i = 0; i < script->caches.count; i++) {
        const symbol length =
            symbols_of(self, script->caches.items[i].next)[script->caches.items[i].axis];
        NNC_TRY(relate(l, &(relation){CACHE_CAPACITY, .left = length, .right = length}));
    }
    for (size_t i = 0; i < self->map->tensors.count; i++) {
        const traced_tensor *entry = &self->map->tensors.items[i];
        const symbol *dims = &self->symbols[entry->first_number];
        const int64_t rank = entry->tensor->shape.rank;
        const size_t known = shapes.count;
        uint32_t number = 0;
        if (!self->varies[i])
            continue;
        NNC_TRY(key_map_number(&shapes, l->scratch,
                               hash_bytes(0, dims, (size_t)rank * sizeof *dims), &number));
        if (number == known)
            NNC_TRY(relate_dimensions(l, dims, rank));
    }
    return NNC_OK;
}

static bool all_known(const solution *known, const symbol *symbols, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!known->is_known[symbols[i]])
            return false;
    return true;
}

/* Whether the inputs, the probes and the relations together give every symbol a value. */
static nnc_status check_complete(const learner *l) {
    const graph_template *self = l->result;
    const trace *map = self->map;
    solution known;
    NNC_TRY(template_solve(self, NULL, l->scratch, &known));
    for (size_t i = 0; i < map->tensors.count; i++) {
        const nnc_tensor *tensor = map->tensors.items[i].tensor;
        if (self->varies[i] &&
            !all_known(&known, symbols_of(self, tensor), tensor_number_count(tensor)))
            return error_set(NNC_ERROR_UNSUPPORTED, "nothing accounts for how '%s' changes",
                             tensor->name);
    }
    for (const traced_node *n = self->nodes.items; n < self->nodes.items + self->nodes.count; n++) {
        const symbol *symbols = &self->symbols[n->first_number];
        for (const nnc_attr *a = n->node->attrs; a < n->node->attrs + n->node->attr_count; a++) {
            const size_t count = attr_element_size(a) ? a->count : 0;
            if (!all_known(&known, symbols, count))
                return graph_blame(error_set(NNC_ERROR_UNSUPPORTED,
                                             "nothing accounts for how %s changes", a->name),
                                   n->node);
            symbols += count;
        }
    }
    return NNC_OK;
}

static nnc_status learn(learner *l) {
    graph_template *self = l->result;
    l->seen = l->scratch ? POOL_NEW(l->scratch, int64_t, l->count) : NULL;
    if (!l->seen)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(find_symbols(l, l->traces, &self->symbols));
    NNC_TRY(find_what_varies(l));
    NNC_TRY(learn_probes(l));
    NNC_TRY(learn_relations(l));
    self->symbol_count = l->symbols.count;
    NNC_TRY(recall(l, 0, true, self->pool, &self->constants));
    return check_complete(l);
}

nnc_status template_learn(const stage_graph *prototype, const trace *map,
                          const trace *const *traces, size_t count, graph_template **result) {
    const nnc_allocator *allocator = compiler_allocator(prototype->compiler);
    nnc_pool *pool = NULL;
    graph_template *self = *result = pool_create_with(allocator, sizeof *self, &pool);
    if (!self)
        return NNC_ERROR_NO_MEMORY;
    *self = (graph_template){pool, prototype, map};
    learner l = {self, pool_create(allocator), traces, count};
    const nnc_status status = learn(&l);
    pool_destroy(l.scratch);
    if (status != NNC_OK) {
        pool_destroy(pool);
        *result = NULL;
    }
    return status;
}
