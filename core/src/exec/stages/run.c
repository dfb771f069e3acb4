/* Going through a body's stages, in a run or in shape inference. */
#include "base/error.h"
#include "exec/stages/tree.h"
#include "ir/build.h"

bool value_is_sized(const run_value *v) {
    for (int64_t axis = 0; axis < v->shape.rank; axis++)
        if (v->shape.dims[axis] < 0)
            return false;
    return v->shape.rank >= 0;
}

void value_blur(run_value *v, const run_value *other) {
    v->data = NULL;
    if (v->type != other->type || v->shape.rank != other->shape.rank)
        v->shape.rank = NNC_UNKNOWN;
    for (int64_t axis = 0; axis < v->shape.rank; axis++)
        if (v->shape.dims[axis] != other->shape.dims[axis])
            v->shape.dims[axis] = NNC_UNKNOWN;
}

static run_value value_of(const stages *self, const nnc_tensor *tensor) {
    if (!tensor)
        return (run_value){0};
    const bool has_data = !self->inferring || nnc_tensor_is_constant(tensor);
    return (run_value){tensor->type, tensor->shape,
                       has_data ? self->addresses.items[slot_of(tensor)] : NULL};
}

static void fill_slots(stages *self, const stage_graph *g, const live_ins *given) {
    for (size_t i = 0; i < given->count; i++)
        self->addresses.items[g->first_slot + i] = given->values[i].data;
    for (size_t i = 0; i < g->constants.count; i++)
        self->addresses.items[slot_of(g->constants.items[i].tensor)] = g->constants.items[i].data;
}

static nnc_status compute(stages *self, stage *s) {
    const stage_graph *g = &s->graph;
    if (!s->exe || self->inferring)
        return NNC_OK;
    NNC_TRY(stage_prepare(self, s, false));
    for (size_t i = 0; i < g->working->inputs.count; i++) {
        const void *address = self->addresses.items[slot_of(g->working->inputs.items[i])];
        if (address == s->input_addresses[i])
            continue;
        s->input_addresses[i] = NULL;
        NNC_TRY(instance_bind_input(s->instance, i, address));
        s->input_addresses[i] = address;
    }
    for (size_t i = 0; i < g->exports.count; i++)
        self->addresses.items[slot_of(g->exports.items[i])] = instance_output(s->instance, i);
    return instance_run(s->instance);
}

/* Keeps the first `length` entries along `axis`, closes the gaps, and updates the shape. */
static void cut_along_axis(char *bytes, nnc_type type, nnc_shape *shape, int64_t axis,
                           int64_t length) {
    const size_t entry = (size_t)nnc_shape_span(shape, axis + 1, shape->rank) * nnc_type_size(type);
    const size_t stride = (size_t)shape->dims[axis] * entry;
    const size_t kept = (size_t)length * entry;
    const size_t rows = kept ? (size_t)nnc_shape_span(shape, 0, axis) : 0;
    for (size_t row = 1; row < rows; row++)
        memmove(bytes + row * kept, bytes + row * stride, kept);
    shape->dims[axis] = length;
}

/* Closes the gaps in place, since nothing else reads the padded tensor. */
static nnc_status run_trim(const stages *self, const trimmed_result *trimmed, run_value *result) {
    const trim *step = &trimmed->trim;
    *result = value_of(self, step->padded);
    int64_t *length = &result->shape.dims[step->axis];
    if (self->inferring) {
        *length = NNC_UNKNOWN;
        return NNC_OK;
    }
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a trim always has a count */
    const int64_t count = *(const int64_t *)value_of(self, step->count).data;
    if (count < 0 || count > *length)
        return error_set(NNC_ERROR_PLUGIN, "a backend counted more entries than '%s' can hold",
                         trimmed->source->name);
    cut_along_axis((char *)result->data, result->type, &result->shape, step->axis, count);
    return NNC_OK;
}

static nnc_status run_control_node(stages *self, stage *s, control_state *c) {
    const nnc_node *node = c->node;
    for (uint32_t i = 0; i < node->input_count; i++)
        c->operands[i] = value_of(self, c->operand_tensors[i]);
    const nnc_status status = nnc_node_is(node, "If")     ? run_if(self, s, c)
                              : nnc_node_is(node, "Loop") ? run_loop(self, s, c)
                                                          : run_scan(self, s, c);
    return graph_blame(status, node);
}

nnc_status run_body(stages *self, stage *outer, const nnc_graph *body, run_value *inputs,
                    run_value *outputs) {
    const live_ins first = {body->inputs.count, body->inputs.items, inputs};
    stage *s = outer;
    do {
        const live_ins *given = s == outer ? &first : &s->results;
        NNC_TRY(tree_enter(self, s, body, given, &s));
        fill_slots(self, &s->graph, given);
        NNC_TRY(compute(self, s));
        for (size_t i = 0; i < s->graph.trims.count; i++)
            NNC_TRY(run_trim(self, &s->graph.trims.items[i], &s->results.values[i]));
        if (self->inferring && !self->foresees_bodies && s->graph.controls.count > 0)
            return STATUS_DEFERRED;
        for (size_t i = 0; i < s->graph.controls.count; i++)
            NNC_TRY(run_control_node(self, s, &s->controls[i]));
        for (size_t i = 0; !self->inferring && i < s->results.count; i++)
            NNC_TRY(graph_check_stated_shape(s->results.tensors[i], &s->results.values[i].shape));
    } while (s->graph.waiting > 0);
    for (size_t i = 0; i < body->outputs.count; i++)
        outputs[i] = s->final_values[i] ? *s->final_values[i] : value_of(self, s->graph.outputs[i]);
    return NNC_OK;
}
