/* Replacing the tensors of a working graph, and putting it in order afterwards. */
#include "base/error.h"
#include "ir/build.h"
#include "ir/folding.h"

#include <nncore/util.h>

/* The nodes that a pass added answer to the hints of the one that they replace. */
static void hand_down_origin(nnc_graph *graph, const nnc_tensor *old) {
    const nnc_node *origin = old->producer ? node_state_of(old->producer)->origin : NULL;
    for (size_t i = graph->nodes.count; origin && i > 0; i--) {
        node_state *added = node_state_of(graph->nodes.items[i - 1]);
        if (added->view.index < working_graph_of(graph)->first_new_node)
            break;
        if (!added->origin)
            added->origin = origin;
    }
}

static void move_uses(nnc_graph *graph, tensor_state *old, const nnc_tensor *replacement) {
    tensor_use *use = old->uses;
    old->uses = NULL;
    old->view.reader_count = 0;
    while (use) {
        tensor_use *next = use->next;
        const bool stays = use->node && use->node->index >= working_graph_of(graph)->first_new_node;
        if (!use->node) {
            graph->outputs.items[use->position].tensor = replacement;
        } else if (!stays) {
            ((const nnc_tensor **)use->node->inputs)[use->position] = replacement;
            node_state_of(use->node)->rewired = true;
        }
        graph_link_use(stays ? &old->view : replacement, use, use->node, use->position);
        use = next;
    }
}

static nnc_status replace(nnc_graph *graph, const nnc_tensor *old, const nnc_tensor *replacement) {
    if (!graph_is_working(graph))
        return error_set(NNC_ERROR_STATE, "only a pass can replace a tensor");
    if (!old || !replacement || !graph_can_read(graph, old) || !graph_can_read(graph, replacement))
        return error_set(NNC_ERROR_ARGUMENT, "replacing takes two tensors of the graph");
    if (old->type != replacement->type || !nnc_shape_equal(&old->shape, &replacement->shape))
        return error_set(NNC_ERROR_ARGUMENT, "'%s' (%s, %s) cannot be replaced with %s, %s",
                         old->name, nnc_type_name(old->type), format_shape(&old->shape).text,
                         nnc_type_name(replacement->type), format_shape(&replacement->shape).text);
    if (old == replacement)
        return NNC_OK;
    if (replacement->producer &&
        replacement->producer->index >= working_graph_of(graph)->first_new_node) {
        tensor_state_of(replacement)->view.name = old->name;
        tensor_state_of(replacement)->narrow_type = tensor_state_of(old)->narrow_type;
        tensor_state_of(old)->replacement = replacement;
    }
    hand_down_origin(graph, old);
    if (working_graph_of(graph)->reads)
        working_graph_of(graph)->used_reads = working_graph_of(graph)->reads->count;
    move_uses(graph, tensor_state_of(old), replacement);
    working_graph_of(graph)->first_new_node = graph->node_limit;
    working_graph_of(graph)->untidy = true;
    return NNC_OK;
}

nnc_status nnc_graph_replace(nnc_graph *graph, const nnc_tensor *old,
                             const nnc_tensor *replacement) {
    NNC_TRY(graph_begin_change(graph));
    return graph_stick(graph, replace(graph, old, replacement));
}

void graph_redirect_output(nnc_graph *working, size_t position, const nnc_tensor *tensor) {
    tensor_state *old = tensor_state_of(working->outputs.items[position].tensor);
    tensor_use **link = &old->uses;
    while ((*link)->node || (*link)->position != position)
        link = &(*link)->next;
    tensor_use *use = *link;
    *link = use->next;
    old->view.reader_count--;
    working->outputs.items[position].tensor = tensor;
    graph_link_use(tensor, use, NULL, (uint32_t)position);
    working_graph_of(working)->untidy = true;
}

enum { NODE_DEAD, NODE_LIVE, NODE_OPEN, NODE_PLACED };

typedef struct visit {
    const nnc_node *node;
    uint32_t next_input;
} visit;

/* Each array has an entry for every node index. */
typedef struct ordering {
    uint8_t *states;
    visit *stack;
    const nnc_node **order;
    size_t count;
} ordering;

static void mark_live(ordering *o, const nnc_tensor *tensor, size_t *depth) {
    if (tensor && tensor->producer && o->states[tensor->producer->index] == NODE_DEAD) {
        o->states[tensor->producer->index] = NODE_LIVE;
        o->stack[(*depth)++].node = tensor->producer;
    }
}

static void find_live_nodes(const nnc_graph *graph, ordering *o) {
    size_t depth = 0;
    for (size_t i = 0; i < graph->outputs.count; i++)
        mark_live(o, graph->outputs.items[i].tensor, &depth);
    while (depth > 0) {
        const nnc_node *node = o->stack[--depth].node;
        for (uint32_t i = 0; i < node->input_count; i++)
            mark_live(o, node->inputs[i], &depth);
    }
}

/* Places a live node, after whatever it reads. */
static nnc_status place(ordering *o, const nnc_node *first) {
    if (o->states[first->index] != NODE_LIVE)
        return NNC_OK;
    size_t depth = 0;
    o->stack[depth++] = (visit){first, 0};
    o->states[first->index] = NODE_OPEN;
    while (depth > 0) {
        visit *top = &o->stack[depth - 1];
        if (top->next_input == top->node->input_count) {
            o->states[top->node->index] = NODE_PLACED;
            o->order[o->count++] = top->node;
            depth--;
            continue;
        }
        const nnc_tensor *input = top->node->inputs[top->next_input++];
        const nnc_node *producer = input ? input->producer : NULL;
        if (!producer || o->states[producer->index] == NODE_PLACED)
            continue;
        if (o->states[producer->index] == NODE_OPEN)
            return error_set(NNC_ERROR_ARGUMENT, "node '%s' has come to depend on itself",
                             producer->name);
        o->states[producer->index] = NODE_OPEN;
        o->stack[depth++] = (visit){producer, 0};
    }
    return NNC_OK;
}

/* Keeps the model's order, in which a new node takes the place of the one that it replaced. */
static nnc_status order_live_nodes(const nnc_graph *graph, ordering *o) {
    find_live_nodes(graph, o);
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const nnc_node *node = graph->nodes.items[n];
        NNC_TRY(place(o, node));
        for (uint32_t i = 0; i < node->output_count; i++) {
            tensor_state *successor = tensor_state_of(node->outputs[i]);
            while (successor->replacement) {
                tensor_state *next = tensor_state_of(successor->replacement);
                successor->replacement = NULL;
                successor = next;
                NNC_TRY(place(o, successor->view.producer));
            }
        }
    }
    return NNC_OK;
}

/* Keeps only the uses by the graph's outputs. */
static void forget_readers(const nnc_tensor *tensor) {
    if (!tensor)
        return;
    tensor_state *state = tensor_state_of(tensor);
    if (state->mark == working_graph_of(state->graph)->tidy_count)
        return;
    state->mark = working_graph_of(state->graph)->tidy_count;
    tensor_use *use = state->uses;
    state->uses = NULL;
    state->view.reader_count = 0;
    while (use) {
        tensor_use *next = use->next;
        if (!use->node)
            graph_link_use(tensor, use, NULL, use->position);
        use = next;
    }
}

static void adopt_order(nnc_graph *graph, const ordering *o) {
    working_graph_of(graph)->tidy_count++;
    for (size_t n = 0; n < graph->nodes.count; n++)
        for (uint32_t i = 0; i < graph->nodes.items[n]->input_count; i++)
            forget_readers(graph->nodes.items[n]->inputs[i]);
    graph->nodes.count = o->count;
    for (size_t n = 0; n < o->count; n++) {
        const nnc_node *node = graph->nodes.items[n] = o->order[n];
        node_state_of(node)->position = (uint32_t)n;
        for (uint32_t i = 0; i < node->input_count; i++)
            if (node->inputs[i])
                graph_link_use(node->inputs[i], &node_state_of(node)->uses[i], node, i);
    }
}

/* A node that reads other tensors now may have become constant, or another constant. */
static void resettle_constness(const nnc_graph *graph) {
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const nnc_node *node = graph->nodes.items[n];
        const bool changed = node_state_of(node)->rewired && settle_constness(node);
        node_state_of(node)->rewired = false;
        for (uint32_t i = 0; changed && i < node->output_count; i++)
            for (const tensor_use *use = tensor_state_of(node->outputs[i])->uses; use;
                 use = use->next)
                if (use->node)
                    node_state_of(use->node)->rewired = true;
    }
}

nnc_status graph_tidy(nnc_graph *working) {
    working_graph_of(working)->first_new_node = working->node_limit;
    if (!working_graph_of(working)->untidy)
        return NNC_OK;
    const nnc_allocator *allocator = runtime_allocator(working->model->runtime);
    const size_t limit = working->node_limit;
    ordering o = {0};
    o.stack = heap_allocate(allocator, limit, sizeof *o.stack + sizeof *o.order + sizeof *o.states);
    if (!o.stack)
        return NNC_ERROR_NO_MEMORY;
    o.order = (const nnc_node **)(o.stack + limit);
    o.states = (uint8_t *)(o.order + limit);
    nnc_status status = order_live_nodes(working, &o);
    if (status == NNC_OK)
        status = LIST_RESERVE(working->pool, &working->nodes, o.count);
    if (status == NNC_OK) {
        adopt_order(working, &o);
        resettle_constness(working);
        working_graph_of(working)->untidy = false;
    }
    heap_release(allocator, o.stack);
    return status;
}
