/* A template is a rewritten graph whose sizes are symbols, with the guards under which it holds.
 *
 * Rules and passes work on plain numbers, so symbols are found afterwards, by comparing traces of
 * one form. Numbers that are equal in each trace are one symbol, and one that never changed is a
 * constant. New inputs give some symbols their values, and the others follow in two ways:
 *
 *  - A probe gives a source node to its own rule again, over stand-ins for its inputs. That tells
 *    all that the rule computes, such as a convolution's output size or a clamped Slice. One probe
 *    serves all the nodes that are alike, and a node that only copies sizes needs none.
 *  - A relation gives what rewrites compute: the product of neighbouring dimensions, a last index,
 *    or the room for a cache.
 *
 * The guard is that no symbol gets two values, that each rule makes the same nodes as before, and
 * that no symbolic size is 0 or 1. Every equality that a rule or a pass could have relied on then
 * still holds. One that held by chance makes the guard fail, and the trace that follows tells the
 * two symbols apart.
 *
 * Passes are not run again, so this rests on their keeping to NNC_PASS_ANY_SIZE: whatever else they
 * read or compute with is pinned. It is then part of the form, and so a constant, which the guard
 * checks where it comes from. */
#ifndef CORE_COMPILE_SYMBOLIC_TEMPLATE_H
#define CORE_COMPILE_SYMBOLIC_TEMPLATE_H

#include "compile/symbolic/trace.h"

typedef uint32_t symbol;

typedef struct relation {
    enum { PRODUCT, LAST_INDEX, CACHE_CAPACITY } kind;
    symbol result, left, right; /* only a product has two operands; the others repeat theirs */
} relation;

/* False if the result overflows. */
bool relation_apply(const relation *r, int64_t left, int64_t right, int64_t *result);

/* A value for each symbol, as far as it is known. */
typedef struct solution {
    int64_t *values;
    bool *is_known;
} solution;

typedef struct graph_template {
    nnc_pool *pool;
    const stage_graph *prototype; /* one of the stages that were traced */
    const trace *map;             /* its trace */
    symbol *symbols;              /* for each of that trace's numbers */
    bool *varies;                 /* for each of its tensors */
    size_t symbol_count;
    solution constants;
    LIST(symbol) sizes; /* the symbols that are dimensions, and not constant */
    LIST(const emission *) probes;
    uint64_t probed_form; /* of the nodes that the probes make */
    LIST(symbol) probed_symbols;
    LIST(relation) relations;
    LIST(traced_node) nodes; /* those that run, and the constant ones that vary */
} graph_template;

static inline const symbol *symbols_of(const graph_template *self, const nnc_tensor *tensor) {
    return &self->symbols[self->map->tensors.items[trace_ordinal(self->map, tensor)].first_number];
}

static inline bool tensor_varies(const graph_template *self, const nnc_tensor *tensor) {
    return tensor && self->varies[trace_ordinal(self->map, tensor)];
}

static inline bool any_varies(const graph_template *self, const nnc_tensor *const *tensors,
                              size_t count) {
    for (size_t i = 0; i < count; i++)
        if (tensor_varies(self, tensors[i]))
            return true;
    return false;
}

/* ---- learn.c ---- */

/* From traces of one form, among them `map`, the prototype's. Both must outlive the result, which
 * has a pool of its own. NNC_ERROR_UNSUPPORTED says what cannot be symbolic. */
nnc_status template_learn(const stage_graph *prototype, const trace *map,
                          const trace *const *traces, size_t count, graph_template **result);

/* ---- probes.c ---- */

nnc_status template_choose_probes(graph_template *self);

/* ---- solve.c. These calls are NNC_ERROR_UNSUPPORTED where a guard fails. ---- */

/* Solves for the stage that has just been opened, or for NULL the prototype's own inputs. */
nnc_status template_solve(const graph_template *self, const stage_graph *stage, nnc_pool *pool,
                          solution *result);
/* Runs the probes, and traces the nodes that they make. */
nnc_status template_probe(const graph_template *self, solution *known, trace *probed);

/* The shape of one of the prototype's tensors, and its elements if it is a shape value. */
typedef struct solved_tensor {
    nnc_shape shape;
    int64_t elements[SHAPE_VALUE_COUNT]; /* dense, in the tensor's own type */
} solved_tensor;

solved_tensor template_evaluate(const graph_template *self, const solution *known,
                                const nnc_tensor *tensor);

/* ---- instantiate.c ---- */

/* Makes the opened stage what specializing and rewriting would. It shares the prototype's
 * unchanging constants. */
nnc_status template_instantiate(const graph_template *self, const solution *known,
                                nnc_pool *scratch, stage_graph *stage);

#endif
