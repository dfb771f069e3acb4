/* Reading a graph: its names, and its nodes in an order that suits the builder. */
#include "reader.h"

#include <inttypes.h>

enum { NODE_WAITING, NODE_OPEN, NODE_ADDED };

struct pending_node {
    span message;
    span unchecked;       /* the part of the message whose inputs may be missing yet */
    pending_node *reader; /* the open node that waits for this one */
    int state;
};

static nnc_status descend(reader *r) {
    if (++r->depth <= r->depth_limit)
        return NNC_OK;
    return r->host->fail(NNC_ERROR_LIMIT,
                         "subgraphs and functions nest past limits.nesting = %" PRIu64,
                         r->depth_limit);
}

nnc_status read_nested(scope *inner, nnc_status (*read)(scope *, void *), void *context) {
    reader *r = inner->reader;
    NNC_TRY(descend(r));
    inner->pool = r->host->pool_create(r->host);
    if (!inner->pool)
        return NNC_ERROR_NO_MEMORY;
    const nnc_status status = read(inner, context);
    r->host->pool_destroy(inner->pool);
    r->depth--;
    return status;
}

static nnc_status report_cycle(const scope *s, span name) {
    return s->reader->host->fail(NNC_ERROR_MODEL, "the graph has a cycle through '%.*s'",
                                 SPAN_ARGUMENTS(name));
}

/* Depth first, without recursion: a file may list a long chain backwards. */
static nnc_status add_after_inputs(scope *s, pending_node *node) {
    if (node->state == NODE_ADDED)
        return NNC_OK;
    while (node) {
        span name;
        node->state = NODE_OPEN;
        if (!pb_next_bytes(&node->unchecked, NODE_INPUT, &name)) {
            NNC_TRY(read_node(s, node->message));
            node->state = NODE_ADDED;
            node = node->reader;
            continue;
        }
        const symbol *input = symbol_find(&s->symbols, name);
        pending_node *producer = input ? input->producer : NULL;
        if (producer && producer->state == NODE_OPEN)
            return report_cycle(s, name);
        if (producer && producer->state == NODE_WAITING) {
            producer->reader = node;
            node = producer;
        }
    }
    return NNC_OK;
}

nnc_status resolve_symbol(scope *s, span name, const symbol **resolved) {
    *resolved = NULL;
    if (name.size == 0)
        return NNC_OK;
    for (scope *owner = s; owner; owner = owner->enclosing) {
        const symbol *found = symbol_find(&owner->symbols, name);
        if (!found || (found->message.data && !found->producer && !found->tensor))
            continue;
        if (found->producer && found->producer->state == NODE_OPEN)
            return report_cycle(s, name);
        /* A subgraph may read what the file lists later. */
        if (found->producer && found->producer->state == NODE_WAITING) {
            NNC_TRY(descend(s->reader));
            NNC_TRY(add_after_inputs(owner, found->producer));
            s->reader->depth--;
        }
        *resolved = found;
        return NNC_OK;
    }
    return s->reader->host->fail(NNC_ERROR_MODEL, "nothing produces '%.*s'", SPAN_ARGUMENTS(name));
}

nnc_status resolve_name(scope *s, span name, const nnc_tensor **tensor) {
    const symbol *found = NULL;
    const nnc_status status = resolve_symbol(s, name, &found);
    *tensor = found ? found->tensor : NULL;
    return status;
}

static nnc_status declare_outputs(scope *s, pending_node *node) {
    span rest = node->message;
    for (span name; pb_next_bytes(&rest, NODE_OUTPUT, &name);) {
        if (name.size == 0)
            continue;
        symbol *output = symbol_add(s, &s->symbols, name);
        if (!output)
            return NNC_ERROR_NO_MEMORY;
        if (output->producer || output->tensor)
            return s->reader->host->fail(NNC_ERROR_MODEL, "'%.*s' is defined twice",
                                         SPAN_ARGUMENTS(name));
        output->producer = node;
    }
    return NNC_OK;
}

nnc_status read_nodes(scope *s, span message, uint64_t field) {
    const size_t count = pb_count_bytes(message, field);
    reader *r = s->reader;
    r->node_count += count;
    if (r->node_count > r->node_limit)
        return r->host->fail(NNC_ERROR_LIMIT, "the model is past limits.nodes = %" PRIu64,
                             r->node_limit);
    pending_node *nodes = SCOPE_NEW(s, pending_node, count);
    if (!nodes)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < count && pb_next_bytes(&message, field, &nodes[i].message); i++) {
        nodes[i].unchecked = nodes[i].message;
        NNC_TRY(declare_outputs(s, &nodes[i]));
    }
    for (size_t i = 0; i < count; i++)
        NNC_TRY(add_after_inputs(s, &nodes[i]));
    return NNC_OK;
}

/* The symbol that a message's field `number` names. */
static nnc_status symbol_named_in(scope *s, span message, size_t number, symbol **named) {
    pb_field fields[TENSOR_FIELDS];
    NNC_TRY(read_fields(s, message, fields, number + 1));
    *named = symbol_add(s, &s->symbols, fields[number].bytes);
    return *named ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

static nnc_status read_initializer(scope *s, span message, bool sparse) {
    const char *lacking = sparse ? "sparse tensor" : NULL;
    symbol *named = NULL;
    if (sparse) {
        pb_field fields[SPARSE_FIELDS];
        NNC_TRY(read_fields(s, message, fields, SPARSE_FIELDS));
        message = fields[SPARSE_VALUES].bytes;
    }
    NNC_TRY(symbol_named_in(s, message, TENSOR_NAME, &named));
    if (!sparse)
        NNC_TRY(read_tensor(s, message, (span){0}, &named->tensor, &lacking));
    if (lacking && !sparse)
        NNC_TRY(read_packed_tensor(s, message, &named->packed));
    return lacking ? add_lacking_constant(s, lacking, &named->tensor) : NNC_OK;
}

/* Old exporters list the weights among the inputs. */
static nnc_status read_input(scope *s, span message) {
    const nnc_builder *build = s->reader->build;
    symbol *named = NULL;
    NNC_TRY(symbol_named_in(s, message, VALUE_NAME, &named));
    if (named->tensor)
        return NNC_OK;
    nnc_tensor_spec spec;
    const char *dim_names[NNC_MAX_RANK];
    NNC_TRY(read_declaration(s, message, &spec, dim_names));
    named->tensor = build->add_input(s->graph, &spec);
    return build->status(s->graph);
}

/* Within a graph, a sequence passes for a tensor. An application must not be given one so. */
static nnc_status refuse_sequence(const scope *s, span message, span name) {
    pb_field value[VALUE_FIELDS];
    pb_field type[TYPE_FIELDS];
    NNC_TRY(read_fields(s, message, value, VALUE_FIELDS));
    NNC_TRY(read_fields(s, value[VALUE_TYPE].bytes, type, TYPE_FIELDS));
    if (!type[TYPE_SEQUENCE].number)
        return NNC_OK;
    return s->reader->host->fail(
        NNC_ERROR_UNSUPPORTED,
        "output '%.*s' is a sequence, and only tensors are supported; for a "
        "scikit-learn classifier, export with the option zipmap=False",
        SPAN_ARGUMENTS(name));
}

static nnc_status read_output(scope *s, span message) {
    symbol *named = NULL;
    const nnc_tensor *tensor = NULL;
    NNC_TRY(symbol_named_in(s, message, VALUE_NAME, &named));
    if (!s->enclosing)
        NNC_TRY(refuse_sequence(s, message, named->name));
    NNC_TRY(resolve_name(s, named->name, &tensor));
    if (!tensor)
        return s->reader->host->fail(NNC_ERROR_MODEL, "output '%.*s' has no value",
                                     SPAN_ARGUMENTS(named->name));
    const char *name = copy_text(s, named->name);
    return name ? s->reader->build->add_output(s->graph, tensor, name) : NNC_ERROR_NO_MEMORY;
}

nnc_status read_graph(scope *s, span message) {
    pb_field fields[1];
    span item;
    NNC_TRY(read_fields(s, message, fields, NNC_COUNT(fields)));
    for (span rest = message; pb_next_bytes(&rest, GRAPH_INITIALIZER, &item);)
        NNC_TRY(read_initializer(s, item, false));
    for (span rest = message; pb_next_bytes(&rest, GRAPH_SPARSE_INITIALIZER, &item);)
        NNC_TRY(read_initializer(s, item, true));
    for (span rest = message; pb_next_bytes(&rest, GRAPH_INPUT, &item);)
        NNC_TRY(read_input(s, item));
    for (span rest = message; pb_next_bytes(&rest, GRAPH_OUTPUT, &item);) {
        symbol *named = NULL;
        NNC_TRY(symbol_named_in(s, item, VALUE_NAME, &named));
        named->message = item;
    }
    NNC_TRY(read_nodes(s, message, GRAPH_NODE));
    for (span rest = message; pb_next_bytes(&rest, GRAPH_OUTPUT, &item);)
        NNC_TRY(read_output(s, item));
    return NNC_OK;
}
