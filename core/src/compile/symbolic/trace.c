/* Walks a stage in a fixed order, and records its form and its numbers. */
#include "compile/symbolic/trace.h"

#include "base/error.h"
#include "base/numbers.h"
#include "ir/fold_order.h"
#include "ir/identity.h"

/* Chains of constant nodes are followed by recursion. */
enum { DEEPEST_CONSTANT = 200 };

/* ---- Numbers ---- */

static int64_t load_number(const void *elements, size_t size, size_t index) {
    int64_t number = 0;
    memcpy(&number, (const char *)elements + index * size, size);
    return number;
}

void store_number(void *elements, size_t size, size_t index, int64_t number) {
    memcpy((char *)elements + index * size, &number, size);
}

size_t tensor_number_count(const nnc_tensor *tensor) {
    return (size_t)(tensor->shape.rank +
                    (is_shape_value(tensor) ? nnc_shape_count(&tensor->shape) : 0));
}

int64_t tensor_number(const nnc_tensor *tensor, size_t index) {
    const size_t rank = (size_t)tensor->shape.rank;
    return index < rank ? tensor->shape.dims[index]
                        : load_number(value_of(tensor), nnc_type_size(tensor->type), index - rank);
}

/* No more scales than a shape value has can come from one. */
uint64_t tensor_form(const nnc_tensor *tensor) {
    const nnc_quantization *quantization = &tensor->quantization;
    const size_t scales = smaller_of(quantization->count, SHAPE_VALUE_COUNT);
    uint64_t form = (uint64_t)tensor->type << 8 | tensor_number_count(tensor);
    for (int64_t axis = 0; axis < tensor->shape.rank; axis++)
        form = form << 2 | (1 + smaller_of((uint64_t)tensor->shape.dims[axis], 2));
    if (scales == 0)
        return form;
    form = hash_bytes(form, quantization->scales, scales * sizeof(float));
    return hash_bytes(form, quantization->zero_points, scales * sizeof(int32_t));
}

size_t attr_element_size(const nnc_attr *attr) {
    if (attr->kind == NNC_ATTR_INTS)
        return sizeof *attr->ints;
    return attr->kind == NNC_ATTR_FLOATS ? sizeof *attr->floats : 0;
}

/* ---- Tensors and nodes ---- */

#define PUSH(self, list, ...)                                                                      \
    ((self)->status = (self)->status == NNC_OK                                                     \
                          ? LIST_PUSH((self)->pool, &(self)->list, __VA_ARGS__)                    \
                          : (self)->status)

static void add_to_form(trace *self, uint64_t word) {
    self->form = hash_word(self->form, word);
}

static void refuse(trace *self, const nnc_tensor *tensor, const char *cause) {
    if (self->status == NNC_OK)
        self->status = error_set(NNC_ERROR_UNSUPPORTED, "'%s' %s", tensor->name, cause);
}

/* A stored constant that is no shape value cannot be made again, unless it comes from outside. An
 * entry's identity is one more number, since passes merge what reads equal constants. */
static void add_tensor(trace *self, const nnc_tensor *tensor, bool is_entry) {
    const size_t count = tensor_number_count(tensor);
    add_to_form(self, tensor_form(tensor));
    if (!is_entry && !tensor->producer && !is_shape_value(tensor))
        add_to_form(self, tensor->identity);
    for (size_t i = 0; i < count; i++)
        PUSH(self, numbers, tensor_number(tensor, i));
    if (is_entry)
        PUSH(self, numbers, (int64_t)tensor->identity);
}

static void add_operation(trace *self, const nnc_node *node) {
    const nnc_node *origin = node_state_of(node)->origin;
    self->form = hash_text(hash_text(self->form, node->op), node->domain);
    add_to_form(self, origin ? origin->index : UINT64_MAX);
    for (const nnc_attr *attr = node->attrs; attr < node->attrs + node->attr_count; attr++) {
        const size_t size = attr_element_size(attr);
        self->form = size ? hash_word(hash_text(self->form, attr->name), attr->count * size)
                          : hash_attr(self->form, attr);
        for (size_t i = 0; size && i < attr->count; i++)
            PUSH(self, numbers, load_number(attr->ints, size, i));
    }
}

void trace_lone_node(trace *self, const nnc_node *node) {
    add_operation(self, node);
    for (uint32_t i = 0; i < node->input_count; i++) {
        add_to_form(self, node->inputs[i] ? node->inputs[i]->index : UINT64_MAX);
        if (node->inputs[i])
            add_tensor(self, node->inputs[i], false);
    }
    for (uint32_t i = 0; i < node->output_count; i++)
        add_tensor(self, node->outputs[i], false);
}

/* ---- A stage ---- */

typedef struct walk {
    trace *trace;
    const nnc_graph *working;
    bool *visited; /* by node index */
    int depth;
} walk;

/* Records a tensor the first time, and which it is every time. */
static void mention(walk *w, const nnc_tensor *tensor, bool is_entry) {
    trace *self = w->trace;
    if (tensor && tensor_state_of(tensor)->graph != w->working)
        refuse(self, tensor, "belongs to an earlier stage");
    if (tensor && self->status == NNC_OK && !self->ordinals[tensor->index]) {
        const uint32_t first_number = (uint32_t)self->numbers.count;
        add_tensor(self, tensor, is_entry);
        add_to_form(self, (uint64_t)slot_of(tensor) << 8 | (uint64_t)tensor->kind);
        PUSH(self, tensors, (traced_tensor){tensor, tensor->identity, self->form, first_number});
        self->ordinals[tensor->index] = (uint32_t)self->tensors.count;
    }
    add_to_form(self, tensor && self->status == NNC_OK ? self->ordinals[tensor->index] : 0);
}

static void mention_all(walk *w, const nnc_tensor *const *tensors, size_t count) {
    add_to_form(w->trace, count);
    for (size_t i = 0; i < count; i++)
        mention(w, tensors[i], false);
}

static void visit(walk *w, const nnc_node *node);

/* Mentions tensors that a template must be able to make, and so the nodes behind constant ones. */
static void need_all(walk *w, const nnc_tensor *const *tensors, size_t count) {
    for (size_t i = 0; i < count && w->trace->status == NNC_OK; i++) {
        if (w->depth == DEEPEST_CONSTANT && tensors[i])
            refuse(w->trace, tensors[i], "is in too long a chain of constants");
        else if (nnc_tensor_is_constant(tensors[i]) && tensors[i]->producer &&
                 tensor_state_of(tensors[i])->graph == w->working)
            visit(w, tensors[i]->producer);
    }
    mention_all(w, tensors, count);
}

static void visit(walk *w, const nnc_node *node) {
    if (w->visited[node->index])
        return;
    w->visited[node->index] = true;
    w->depth++;
    need_all(w, node->inputs, node->input_count);
    w->depth--;
    PUSH(w->trace, nodes, (traced_node){node, (uint32_t)w->trace->numbers.count});
    add_operation(w->trace, node);
    mention_all(w, node->outputs, node->output_count);
}

static void walk_transcript(walk *w, const transcript *script) {
    for (size_t i = 0; i < script->entries.count; i++) {
        add_to_form(w->trace, script->entries.items[i].source->index);
        mention(w, script->entries.items[i].working, true);
    }
    for (size_t i = 0; i < script->emissions.count; i++) {
        const emission *e = &script->emissions.items[i];
        add_to_form(w->trace, e->node->index);
        mention_all(w, e->inputs, e->node->input_count);
        mention_all(w, e->results, e->node->output_count);
        mention_all(w, e->reads.items, e->reads.count);
    }
}

static void walk_boundary(walk *w, const stage_graph *stage) {
    const nnc_graph *working = stage->working;
    need_all(w, working->inputs.items, working->inputs.count);
    for (size_t i = 0; i < working->outputs.count; i++)
        need_all(w, &working->outputs.items[i].tensor, 1);
    need_all(w, stage->ports.inputs, stage->ports.input_count);
    need_all(w, stage->exports.items, stage->exports.count);
    need_all(w, stage->awaited.items, stage->awaited.count);
    for (size_t i = 0; i < stage->constants.count; i++)
        need_all(w, &stage->constants.items[i].tensor, 1);
    for (size_t i = 0; i < stage->trims.count; i++) {
        const trim *cut = &stage->trims.items[i].trim;
        need_all(w, NNC_LIST(const nnc_tensor *, cut->padded, cut->count), 2);
    }
    for (size_t i = 0; i < stage->transcript->live_outs.count; i++)
        need_all(w, &stage->transcript->live_outs.items[i].working, 1);
}

static nnc_status walk_stage(trace *self, const stage_graph *stage) {
    const nnc_graph *working = stage->working;
    walk w = {self, working, POOL_NEW(self->pool, bool, working->node_limit)};
    self->ordinals = POOL_NEW(self->pool, uint32_t, working->tensor_limit);
    if (!w.visited || !self->ordinals)
        return NNC_ERROR_NO_MEMORY;
    walk_transcript(&w, stage->transcript);
    for (size_t n = 0; n < working->nodes.count; n++)
        if (!nnc_tensor_is_constant(working->nodes.items[n]->outputs[0]))
            visit(&w, working->nodes.items[n]);
    walk_boundary(&w, stage);
    mention_all(&w, stage->transcript->host_reads.items, stage->transcript->host_reads.count);
    mention_all(&w, stage->transcript->pass_reads.items, stage->transcript->pass_reads.count);
    add_to_form(self, working_graph_of(working)->pins);
    add_to_form(self, stage->lineage);
    return self->status;
}

nnc_status trace_stage(const stage_graph *stage, trace **result) {
    nnc_pool *pool = NULL;
    trace *self = *result =
        pool_create_with(compiler_allocator(stage->compiler), sizeof *self, &pool);
    if (!self)
        return NNC_ERROR_NO_MEMORY;
    self->pool = pool;
    const nnc_status status = walk_stage(self, stage);
    if (status != NNC_OK) {
        pool_destroy(pool);
        *result = NULL;
    }
    return status;
}
