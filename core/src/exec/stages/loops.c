/* Loop and Scan. Both carry values from trip to trip, and stack others. Shape inference takes one
 * trip, in which nothing is copied. */
#include "base/error.h"
#include "exec/stages/tree.h"

#include <inttypes.h>

typedef struct loop {
    stages *tree;
    stage *stage;
    control_state *control;
    const nnc_graph *body;
    size_t carried_count;
    run_value *carried;     /* among the body's inputs */
    const run_value *fresh; /* the body's outputs, from the first that is carried */
    run_value *results;
} loop;

static stash *stash_at(const loop *l, size_t position, int kind) {
    return &l->control->stashes[position * STASH_KINDS + (size_t)kind];
}

static size_t result_count(const loop *l) {
    return l->control->node->output_count;
}

/* Copies, since the next trip writes where this one's outputs are, and may swap two values. */
static nnc_status carry(const loop *l) {
    for (size_t i = 0; i < l->carried_count; i++) {
        stash *spare = stash_at(l, i, STASH_SPARE);
        if (!value_is_sized(&l->fresh[i]))
            continue;
        NNC_TRY(stash_reserve(l->tree, spare, &l->fresh[i], 0));
        if (l->tree->inferring)
            NNC_TRY(stash_reserve(l->tree, stash_at(l, i, STASH_CURRENT), &l->fresh[i], 0));
        else
            memcpy(spare->bytes, l->fresh[i].data, value_bytes(&l->fresh[i]));
    }
    for (size_t i = 0; i < l->carried_count; i++) {
        if (l->tree->inferring) {
            /* Later trips would need other stages, whose results may differ in any way. */
            if (!values_alike(&l->carried[i], &l->fresh[i]))
                return STATUS_DEFERRED;
            continue;
        }
        const stash current = *stash_at(l, i, STASH_SPARE);
        *stash_at(l, i, STASH_SPARE) = *stash_at(l, i, STASH_CURRENT);
        *stash_at(l, i, STASH_CURRENT) = current;
        l->carried[i] = (run_value){l->fresh[i].type, l->fresh[i].shape, current.bytes};
    }
    return NNC_OK;
}

static nnc_status run_trip(const loop *l) {
    stages *tree = l->tree;
    if (!tree->inferring && ++tree->trips > tree->trip_limit)
        return error_set(NNC_ERROR_LIMIT, "the run is past limits.loop_trips = %" PRIu64,
                         tree->trip_limit);
    if (!tree->inferring && threads_cancelled())
        return error_set(NNC_ERROR_CANCELLED, "the run was cancelled");
    return run_body(tree, l->stage, l->body, l->control->inputs, l->control->outputs);
}

static nnc_status resolve_axis(int64_t rank, int64_t *axis) {
    if (*axis < -rank || *axis >= rank)
        return error_set(NNC_ERROR_MODEL,
                         "there is no axis %" PRId64 " in a tensor of rank %" PRId64, *axis, rank);
    *axis += *axis < 0 ? rank : 0;
    return NNC_OK;
}

/* Describes `length` tensors like `entry`, stacked along a new axis. */
static nnc_status describe_stack(const run_value *entry, int64_t *axis, int64_t length,
                                 run_value *stack) {
    *stack = (run_value){entry->type, entry->shape};
    if (entry->shape.rank < 0)
        return NNC_OK;
    if (entry->shape.rank == NNC_MAX_RANK)
        return error_set(NNC_ERROR_LIMIT, "a stacked output is past limits.rank");
    NNC_TRY(resolve_axis(++stack->shape.rank, axis));
    for (int64_t i = *axis; i < entry->shape.rank; i++)
        stack->shape.dims[i + 1] = entry->shape.dims[i];
    stack->shape.dims[*axis] = length;
    return NNC_OK;
}

/* Copies between entry `index` along an axis of `whole`, and a dense `part`. */
static void copy_entry(const run_value *whole, int64_t axis, int64_t index, void *part,
                       bool into_whole) {
    const nnc_shape *shape = &whole->shape;
    const size_t size =
        (size_t)nnc_shape_span(shape, axis + 1, shape->rank) * nnc_type_size(whole->type);
    const int64_t rows = size > 0 ? nnc_shape_span(shape, 0, axis) : 0;
    for (int64_t row = 0; row < rows; row++) {
        char *inside = (char *)whole->data + (size_t)(row * shape->dims[axis] + index) * size;
        char *outside = (char *)part + (size_t)row * size;
        memcpy(into_whole ? inside : outside, into_whole ? outside : inside, size);
    }
}

/* Where in a stack an entry goes. */
typedef struct place {
    int64_t axis;
    int64_t index;
    int64_t length; /* of the stack: as it ends up, or for axis 0 perhaps as it is so far */
    bool is_first;
} place;

static nnc_status stack_entry(stages *tree, stash *room, const run_value *entry, place at,
                              run_value *stack) {
    const run_value before = *stack;
    NNC_TRY(describe_stack(entry, &at.axis, at.length, stack));
    if (!value_is_sized(stack)) {
        if (!tree->has_run)
            tree->partial = true;
        return NNC_OK;
    }
    run_value grown = before;
    grown.shape.dims[at.axis] = at.length;
    if (!at.is_first && !values_alike(&grown, stack))
        return error_set(NNC_ERROR_MODEL, "a stacked output changes its type or shape to %s, %s",
                         nnc_type_name(entry->type), format_shape(&entry->shape).text);
    NNC_TRY(stash_reserve(tree, room, stack, at.is_first ? 0 : value_bytes(&before)));
    stack->data = tree->inferring ? NULL : room->bytes;
    if (!tree->inferring && at.length > 0)
        copy_entry(stack, at.axis, at.index, (void *)entry->data, true);
    return NNC_OK;
}

/* Without a trip, the stacks are empty, and shaped as shape inference or else the model says. */
static nnc_status imagine_trip(const loop *l) {
    if (result_count(l) <= l->carried_count)
        return NNC_OK;
    const bool inferring = l->tree->inferring;
    l->tree->inferring = true;
    const nnc_status status = run_trip(l);
    l->tree->inferring = inferring;
    if (status == NNC_ERROR_NO_MEMORY || (status == STATUS_DEFERRED && inferring))
        return status;
    for (size_t i = 0; i < l->body->outputs.count; i++) {
        const nnc_tensor *declared = l->body->outputs.items[i].tensor;
        run_value *output = &l->control->outputs[i];
        if (status != NNC_OK)
            *output = (run_value){nnc_type_size(declared->type) ? declared->type : NNC_FLOAT32,
                                  declared->shape};
        output->shape.rank = output->shape.rank < 0 ? 0 : output->shape.rank;
        for (int64_t axis = 0; axis < output->shape.rank; axis++)
            output->shape.dims[axis] = output->shape.dims[axis] < 0 ? 0 : output->shape.dims[axis];
    }
    return NNC_OK;
}

static void give_carried(const loop *l) {
    for (size_t i = 0; i < l->carried_count && i < result_count(l); i++) {
        l->results[i] = l->carried[i];
        l->results[i].data = l->tree->inferring ? NULL : l->carried[i].data;
    }
}

/* ---- Loop ---- */

static nnc_status check_scalar(const run_value *v, nnc_type type, const char *role) {
    if (v->type == type && (!value_is_sized(v) || nnc_shape_count(&v->shape) == 1))
        return NNC_OK;
    return error_set(NNC_ERROR_MODEL, "%s must be one %s, but is %s, %s", role, nnc_type_name(type),
                     nnc_type_name(v->type), format_shape(&v->shape).text);
}

/* A scalar, unless the body declares a tensor with one element. */
static run_value counter_for(const nnc_tensor *declared, nnc_type type, const void *data) {
    run_value counter = {type, {declared->shape.rank < 0 ? 0 : declared->shape.rank}, data};
    for (int64_t axis = 0; axis < counter.shape.rank; axis++)
        counter.shape.dims[axis] = 1;
    return counter;
}

static nnc_status stack_loop_outputs(const loop *l, int64_t trip, int64_t length) {
    for (size_t i = l->carried_count; i < result_count(l); i++)
        NNC_TRY(stack_entry(l->tree, stash_at(l, i, STASH_STACK), &l->fresh[i],
                            (place){0, trip, length, trip == 0}, &l->results[i]));
    return NNC_OK;
}

/* `going_on` is NULL if only the count ends the loop. */
static nnc_status run_loop_trips(const loop *l, int64_t count, int64_t *trip, uint8_t *going_on) {
    const stage *mark = l->tree->in_use;
    const bool inferring = l->tree->inferring;
    for (; inferring ? *trip == 0 : *trip < count && (!going_on || *going_on); ++*trip) {
        const run_value *condition = &l->control->outputs[0];
        NNC_TRY(run_trip(l));
        NNC_TRY(check_scalar(condition, NNC_BOOL, "the body's condition"));
        NNC_TRY(stack_loop_outputs(l, *trip, !inferring ? *trip + 1 : going_on ? -1 : count));
        NNC_TRY(carry(l));
        if (going_on && !inferring)
            *going_on = *(const uint8_t *)condition->data;
        tree_leave(l->tree, mark);
    }
    return NNC_OK;
}

nnc_status run_loop(stages *self, stage *s, control_state *c) {
    const nnc_graph *body = nnc_node_attr(c->node, "body", NNC_ATTR_GRAPH)->graph;
    const loop l = {self,           s,         c, body, body->inputs.count - 2, c->inputs + 2,
                    c->outputs + 1, c->results};
    const run_value *limit = nnc_node_input(c->node, 0) ? &c->operands[0] : NULL;
    const run_value *condition = nnc_node_input(c->node, 1) ? &c->operands[1] : NULL;
    if (limit)
        NNC_TRY(check_scalar(limit, NNC_INT64, "the trip count"));
    if (condition)
        NNC_TRY(check_scalar(condition, NNC_BOOL, "the condition"));
    int64_t count = self->inferring ? NNC_UNKNOWN : INT64_MAX;
    if (limit && limit->data)
        count = *(const int64_t *)limit->data < 0 ? 0 : *(const int64_t *)limit->data;
    c->trip = 0;
    c->going_on = condition && condition->data ? *(const uint8_t *)condition->data : 1;
    c->inputs[0] = counter_for(body->inputs.items[0], NNC_INT64, &c->trip);
    c->inputs[1] = counter_for(body->inputs.items[1], NNC_BOOL, &c->going_on);
    memcpy(l.carried, c->operands + 2, l.carried_count * sizeof(run_value));
    if (count != 0 && c->going_on) {
        NNC_TRY(run_loop_trips(&l, count, &c->trip, condition ? &c->going_on : NULL));
    } else {
        NNC_TRY(imagine_trip(&l));
        NNC_TRY(stack_loop_outputs(&l, 0, 0));
    }
    give_carried(&l);
    return NNC_OK;
}

/* ---- Scan ---- */

static int64_t listed(const nnc_node *node, const char *name, size_t index) {
    const nnc_attr *attr = nnc_node_attr(node, name, NNC_ATTR_INTS);
    return attr && index < attr->count ? attr->ints[index] : 0;
}

/* Describes one entry along an axis, which is checked, and checks that the axis has `*length`
 * entries, or sets that if it is negative. */
static nnc_status describe_entry(const run_value *whole, int64_t *axis, int64_t *length,
                                 run_value *entry) {
    NNC_TRY(resolve_axis(whole->shape.rank, axis));
    if (*length >= 0 && *length != whole->shape.dims[*axis])
        return error_set(NNC_ERROR_MODEL, "its inputs are %" PRId64 " and %" PRId64 " long",
                         *length, whole->shape.dims[*axis]);
    *length = whole->shape.dims[*axis];
    *entry = (run_value){whole->type, whole->shape};
    entry->shape.rank--;
    for (int64_t i = *axis; i < entry->shape.rank; i++)
        entry->shape.dims[i] = whole->shape.dims[i + 1];
    return NNC_OK;
}

static nnc_status slice_scan_inputs(const loop *l, const run_value *operands, int64_t trip,
                                    int64_t *length) {
    const nnc_node *node = l->control->node;
    const char *directions = node->version == 8 ? "directions" : "scan_input_directions";
    for (size_t i = l->carried_count; i < l->body->inputs.count; i++) {
        const size_t position = i - l->carried_count;
        int64_t axis = listed(node, "scan_input_axes", position);
        stash *room = stash_at(l, i, STASH_CURRENT);
        run_value *entry = &l->control->inputs[i];
        NNC_TRY(describe_entry(&operands[i], &axis, length, entry));
        NNC_TRY(stash_reserve(l->tree, room, entry, 0));
        entry->data = room->bytes;
        if (!l->tree->inferring && *length > 0)
            copy_entry(&operands[i], axis,
                       listed(node, directions, position) ? *length - 1 - trip : trip, room->bytes,
                       false);
    }
    return NNC_OK;
}

static nnc_status stack_scan_outputs(const loop *l, int64_t trip, int64_t length) {
    const nnc_node *node = l->control->node;
    for (size_t i = l->carried_count; i < result_count(l); i++) {
        const size_t position = i - l->carried_count;
        const place at = {listed(node, "scan_output_axes", position),
                          listed(node, "scan_output_directions", position) ? length - 1 - trip
                                                                           : trip,
                          length, trip == 0};
        NNC_TRY(
            stack_entry(l->tree, stash_at(l, i, STASH_STACK), &l->fresh[i], at, &l->results[i]));
    }
    return NNC_OK;
}

static nnc_status scan(const loop *l, const run_value *operands) {
    const stage *mark = l->tree->in_use;
    int64_t length = NNC_UNKNOWN;
    int64_t trip = 0;
    memcpy(l->carried, operands, l->carried_count * sizeof(run_value));
    do {
        NNC_TRY(slice_scan_inputs(l, operands, trip, &length));
        NNC_TRY(length > 0 ? run_trip(l) : imagine_trip(l));
        NNC_TRY(stack_scan_outputs(l, trip, length));
        if (length > 0)
            NNC_TRY(carry(l));
        tree_leave(l->tree, mark);
    } while (++trip < length && !l->tree->inferring);
    give_carried(l);
    return NNC_OK;
}

/* In opset 8, every input and output has a batch axis first. */
static nnc_status scan_batches(loop l) {
    control_state *c = l.control;
    int64_t size = NNC_UNKNOWN;
    int64_t batch = 0;
    l.results = c->unbatched + c->width;
    do {
        for (size_t i = 0; i < l.body->inputs.count; i++) {
            const run_value *whole = &c->operands[i + 1];
            run_value *entry = &c->unbatched[i];
            NNC_TRY(describe_entry(whole, &(int64_t){0}, &size, entry));
            if (whole->data)
                entry->data = (const char *)whole->data + (size_t)batch * value_bytes(entry);
        }
        if (size == 0)
            return error_set(NNC_ERROR_UNSUPPORTED, "the batch is empty");
        NNC_TRY(scan(&l, c->unbatched));
        for (size_t i = 0; i < result_count(&l); i++)
            NNC_TRY(stack_entry(l.tree, stash_at(&l, i, STASH_BATCH), &l.results[i],
                                (place){0, batch, size, batch == 0}, &c->results[i]));
    } while (++batch < size && !l.tree->inferring);
    return NNC_OK;
}

nnc_status run_scan(stages *self, stage *s, control_state *c) {
    const nnc_graph *body = nnc_node_attr(c->node, "body", NNC_ATTR_GRAPH)->graph;
    const size_t carried = body->inputs.count - (size_t)nnc_attr_int(c->node, "num_scan_inputs", 0);
    const loop l = {self, s, c, body, carried, c->inputs, c->outputs, c->results};
    return c->node->version == 8 ? scan_batches(l) : scan(&l, c->operands);
}
