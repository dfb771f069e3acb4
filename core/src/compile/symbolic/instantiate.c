/* Copies a template's prototype with new values for its symbols. Tensors and nodes keep their
 * indexes, so that those that are shared fit into the same tables. The copy has no lists of uses,
 * so nothing may rewire it. */
#include "base/error.h"
#include "compile/specialize/boundary.h"
#include "compile/symbolic/template.h"
#include "ir/build.h"
#include "rulekit/quantized/quantized.h"

/* The first failure sticks, and calls then give the prototype's own tensors. */
typedef struct copier {
    const graph_template *from;
    const solution *known;
    nnc_graph *working;
    const nnc_tensor **copies; /* by the prototype's tensor index */
    nnc_status status;
} copier;

static bool succeeds(copier *c, nnc_status status) {
    c->status = c->status == NNC_OK ? status : c->status;
    return c->status == NNC_OK;
}

/* NULL after a failure. */
static void *duplicate(copier *c, const void *items, size_t count, size_t size) {
    void *copy = c->status == NNC_OK ? pool_copy(c->working->pool, items, count, size) : NULL;
    succeeds(c, copy ? NNC_OK : NNC_ERROR_NO_MEMORY);
    return copy;
}

static const nnc_tensor *copy_tensor(copier *c, const nnc_tensor *tensor) {
    if (!tensor || c->copies[tensor->index])
        return tensor ? c->copies[tensor->index] : NULL;
    const bool varies = tensor_varies(c->from, tensor);
    if (nnc_tensor_is_constant(tensor) && !varies)
        return tensor;
    const tensor_state like = {*tensor, c->working, .slot = slot_of(tensor)};
    tensor_state *copy = duplicate(c, &like, 1, sizeof like);
    if (!copy)
        return tensor;
    copy->view.producer = NULL;
    copy->view.identity = 0;
    if (varies) {
        const solved_tensor solved = template_evaluate(c->from, c->known, tensor);
        copy->view.shape = solved.shape;
        if (succeeds(c, graph_check_size(c->working, &copy->view)) && !tensor->producer &&
            is_shape_value(tensor))
            succeeds(c, make_shape_value(copy, solved.elements));
    }
    return c->copies[tensor->index] = &copy->view;
}

static const nnc_tensor **copy_tensors(copier *c, const nnc_tensor *const *tensors, size_t count) {
    const nnc_tensor **copies = duplicate(c, tensors, count, sizeof *copies);
    for (size_t i = 0; copies && i < count; i++)
        copies[i] = copy_tensor(c, copies[i]);
    return copies;
}

/* ---- Nodes ---- */

/* Shares what holds no symbol. */
static const nnc_attr *copy_attrs(copier *c, const traced_node *traced) {
    const nnc_node *node = traced->node;
    const symbol *symbols = &c->from->symbols[traced->first_number];
    nnc_attr *attrs = NULL;
    for (uint32_t a = 0; a < node->attr_count; a++) {
        const nnc_attr *attr = &node->attrs[a];
        const size_t size = attr_element_size(attr);
        void *numbers = NULL;
        for (size_t i = 0; size && i < attr->count; i++, symbols++) {
            if (c->from->constants.is_known[*symbols])
                continue;
            attrs = attrs ? attrs : duplicate(c, node->attrs, node->attr_count, sizeof *attrs);
            numbers = numbers ? numbers : duplicate(c, attr->ints, attr->count, size);
            if (!attrs || !numbers)
                return NULL;
            attrs[a].ints = numbers;
            store_number(numbers, size, i, c->known->values[*symbols]);
        }
    }
    return attrs ? attrs : node->attrs;
}

static bool slice_fits(const nnc_node *node) {
    const int64_t *starts = nnc_attr_ints(node, "starts"), *steps = nnc_attr_ints(node, "steps");
    const nnc_shape *from = &node->inputs[0]->shape, *to = &node->outputs[0]->shape;
    for (int64_t axis = 0; axis < to->rank; axis++) {
        const int64_t last = starts[axis] + (to->dims[axis] - 1) * steps[axis];
        if (to->dims[axis] > 0 && ((uint64_t)starts[axis] >= (uint64_t)from->dims[axis] ||
                                   (uint64_t)last >= (uint64_t)from->dims[axis]))
            return false;
    }
    return true;
}

/* The two bounds that rewrites rely on without pinning a size. A pass may have made a Slice of an
 * index that a shorter tensor lacks, or kept a sum in integers that a longer one overflows. */
static bool is_within_bounds(const nnc_node *node) {
    if (nnc_node_is(node, "Slice"))
        return slice_fits(node);
    if (!nnc_tensor_is_quantized(nnc_node_input(node, 0)))
        return true;
    if (nnc_node_is(node, "MatMul"))
        return product_fits(node);
    return !NODE_IS_ANY(node, "ReduceMean", "ReduceSum") || sums_fit(node);
}

static bool node_varies(const graph_template *self, const nnc_node *node) {
    return any_varies(self, node->inputs, node->input_count) ||
           tensor_varies(self, node->outputs[0]);
}

static nnc_status copy_node(copier *c, const traced_node *traced) {
    const nnc_node *node = traced->node;
    nnc_graph *working = c->working;
    node_state like = *node_state_of(node);
    like.graph = working;
    like.uses = NULL;
    like.position = (uint32_t)working->nodes.count;
    like.view.inputs = copy_tensors(c, node->inputs, node->input_count);
    like.view.outputs = copy_tensors(c, node->outputs, node->output_count);
    like.view.attrs = copy_attrs(c, traced);
    const bool varies = node_varies(c->from, node) || like.view.attrs != node->attrs;
    if (varies) {
        like.target = NULL;
        like.vetoes = NULL;
    }
    const nnc_node *copy = duplicate(c, &like, 1, sizeof like);
    if (!copy)
        return c->status;
    for (uint32_t i = 0; i < copy->output_count; i++)
        tensor_state_of(copy->outputs[i])->view.producer = copy;
    if (nnc_tensor_is_constant(copy->outputs[0]))
        settle_constness(copy);
    working->nodes.items[working->nodes.count++] = copy;
    return !varies || is_within_bounds(copy)
               ? NNC_OK
               : error_set(NNC_ERROR_UNSUPPORTED, "node '%s' is out of bounds", copy->name);
}

/* ---- The boundary ---- */

static nnc_status resolve_entries(copier *c, stage_graph *stage) {
    const transcript *script = c->from->prototype->transcript;
    for (size_t i = 0; i < script->entries.count; i++) {
        const nnc_tensor *entry = script->entries.items[i].working;
        NNC_TRY(stage_resolve(stage, script->entries.items[i].source, &c->copies[entry->index]));
        tensor_state *actual = tensor_state_of(c->copies[entry->index]);
        actual->slot = slot_of(entry);
        actual->view.reader_count = entry->reader_count;
    }
    return NNC_OK;
}

static nnc_status copy_ports(copier *c, stage_graph *stage) {
    const stage_graph *prototype = c->from->prototype;
    const nnc_graph *from = prototype->working;
    nnc_graph *to = c->working;
    const size_t count = from->outputs.count;
    to->inputs.items = copy_tensors(c, from->inputs.items, from->inputs.count);
    to->inputs.count = to->inputs.capacity = from->inputs.count;
    to->outputs.items = duplicate(c, from->outputs.items, count, sizeof *to->outputs.items);
    stage->ports = (port_list){to->inputs.count, count,
                               copy_tensors(c, prototype->ports.inputs, to->inputs.count),
                               duplicate(c, prototype->ports.outputs, count, sizeof(nnc_tensor))};
    NNC_TRY(c->status);
    to->outputs.count = to->outputs.capacity = count;
    for (size_t i = 0; i < count; i++) {
        to->outputs.items[i].tensor = copy_tensor(c, to->outputs.items[i].tensor);
        stage->ports.outputs[i].shape = copy_tensor(c, prototype->exports.items[i])->shape;
    }
    return c->status;
}

static nnc_status copy_host_work(copier *c, stage_graph *stage) {
    const stage_graph *prototype = c->from->prototype;
    nnc_pool *pool = c->working->pool;
    for (size_t i = 0; i < prototype->constants.count; i++) {
        boundary_constant constant = prototype->constants.items[i];
        constant.tensor = copy_tensor(c, constant.tensor);
        NNC_TRY(c->status);
        NNC_TRY(graph_require_value(c->working, constant.tensor, &constant.data));
        NNC_TRY(LIST_PUSH(pool, &stage->constants, constant));
    }
    for (size_t i = 0; i < prototype->trims.count; i++) {
        trimmed_result trimmed = prototype->trims.items[i];
        trimmed.trim.padded = copy_tensor(c, trimmed.trim.padded);
        trimmed.trim.count = copy_tensor(c, trimmed.trim.count);
        NNC_TRY(LIST_PUSH(pool, &stage->trims, trimmed));
    }
    for (size_t i = 0; i < prototype->controls.count; i++)
        NNC_TRY(LIST_PUSH(pool, &stage->controls, prototype->controls.items[i]));
    return c->status;
}

/* The lists of source nodes and tensors are shared, since nothing adds to them any more. */
static nnc_status copy_progress(copier *c, stage_graph *stage) {
    const stage_graph *prototype = c->from->prototype;
    stage->exports = prototype->exports;
    stage->exports.items = copy_tensors(c, stage->exports.items, stage->exports.count);
    stage->awaited = prototype->awaited;
    stage->awaited.items = copy_tensors(c, stage->awaited.items, stage->awaited.count);
    stage->awaited_sources = prototype->awaited_sources;
    stage->retries = prototype->retries;
    stage->log.finished = prototype->log.finished;
    stage->waiting = prototype->waiting;
    stage->slot_limit = prototype->slot_limit;
    stage->lineage = prototype->lineage;
    for (size_t i = 0; i < prototype->transcript->live_outs.count; i++) {
        const counterpart *live = &prototype->transcript->live_outs.items[i];
        NNC_TRY(stage_bind(stage, live->source, copy_tensor(c, live->working)));
    }
    return c->status;
}

nnc_status template_instantiate(const graph_template *self, const solution *known,
                                nnc_pool *scratch, stage_graph *stage) {
    const nnc_graph *from = self->prototype->working;
    nnc_graph *working = stage->working;
    copier c = {self, known, working, POOL_NEW(scratch, const nnc_tensor *, from->tensor_limit)};
    stage->is_from_template = true;
    stage->transcript = NULL;
    working_graph_of(working)->reads = NULL;
    working->tensor_limit = from->tensor_limit;
    working->node_limit = from->node_limit;
    if (!c.copies)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(LIST_RESERVE(working->pool, &working->nodes, self->nodes.count));
    NNC_TRY(resolve_entries(&c, stage));
    for (size_t n = 0; n < self->nodes.count; n++)
        NNC_TRY(copy_node(&c, &self->nodes.items[n]));
    NNC_TRY(copy_ports(&c, stage));
    NNC_TRY(copy_host_work(&c, stage));
    NNC_TRY(copy_progress(&c, stage));
    return stage_find_results(stage);
}
