/* Values that TensorFlow Lite keeps from one invocation to the next: resource variables, and the
 * variable tensors of recurrent layers.
 *
 * The reader follows each one's value through the graph. Where a run reads what the run before it
 * left, the variable gets an input, which its last value feeds. One that no run changes stays the
 * constant that CALL_ONCE gave it. */
#include "reader.h"

static variable *find_variable(reader *r, variable key) {
    const uint64_t work = 1 + (strlen(key.container) + strlen(key.name)) / 16;
    variable **link = &r->variables;
    for (; *link && reader_spend(r, work); link = &(*link)->next)
        if ((*link)->tensor == key.tensor && (*link)->subgraph == key.subgraph &&
            strcmp((*link)->name, key.name) == 0 && strcmp((*link)->container, key.container) == 0)
            return *link;
    variable *added = reader_allocate(r, 1, sizeof *added);
    if (added) {
        *added = key;
        *link = added;
    }
    return added;
}

variable *resource_variable(reader *r, flat_table options) {
    enum { CONTAINER, SHARED_NAME };
    return find_variable(r, (variable){.container = flat_string(options, CONTAINER),
                                       .name = flat_string(options, SHARED_NAME),
                                       .tensor = -1});
}

variable *tensor_variable(reader *r, int64_t index) {
    if (r->in_body)
        reader_fail(r, NNC_ERROR_UNSUPPORTED,
                    "a variable tensor is not supported in a branch or loop");
    return find_variable(r, (variable){.container = "",
                                       .name = flat_string(tensor_table(r, index), TENSOR_NAME),
                                       .subgraph = r->scope->index,
                                       .tensor = index,
                                       .changes = true});
}

static bool is_stored(value x) {
    return x && x->kind == NNC_TENSOR_CONSTANT && !x->producer;
}

static value zeros(reader *r, flat_table like) {
    const nnc_tensor_spec spec = tensor_spec(r, like);
    const value zero =
        is_quantized(&spec) ? float_scalar(r, 0) : cast(r, int_scalar(r, 0), spec.type);
    const value shape = int_list(r, (size_t)spec.shape.rank, spec.shape.dims);
    return quantize_as(r, like, APPLY(r, "Expand", zero, shape));
}

/* What a new context holds. Real zeros are stored as the zero point. */
static value initial_value(reader *r, const variable *v, const nnc_tensor_spec *spec) {
    if (v->current)
        return is_stored(v->current) ? v->current : NULL;
    if (!is_quantized(spec))
        return NULL;
    /* The low bytes come first. */
    return constant(r, spec->type, (nnc_shape){0}, spec->quantization.zero_points);
}

/* A variable that starts empty along an axis can only grow there. The batch of a recurrent layer
 * is a placeholder if the model's inputs have any, and then follows theirs. */
static void open_axis(const reader *r, variable *v, nnc_shape *shape) {
    if (v->tensor >= 0 && r->has_open_inputs && shape->rank == 2 && shape->dims[0] == 1)
        shape->dims[0] = NNC_UNKNOWN;
    for (int64_t axis = 0; axis < shape->rank && !v->carried.flags; axis++)
        if (shape->dims[axis] == 0) {
            shape->dims[axis] = NNC_UNKNOWN;
            v->carried.flags = NNC_STATE_GROWS;
            v->carried.axis = axis;
            v->carried.initial = NULL;
        }
}

/* State can only start as a stored constant. One more says when a computed start has been used. */
static value after_first_run(reader *r, flat_table like, value carried, value start) {
    if (!r->started) {
        const nnc_tensor_spec spec = {
            .struct_size = sizeof spec, .name = "started", .type = NNC_BOOL};
        r->started = reader_ok(r) ? r->host->builder->add_input(r->graph, &spec) : NULL;
    }
    carried = stored_values(r, like, carried);
    start = stored_values(r, like, start);
    return quantize_as(r, like, APPLY(r, "Where", r->started, carried, start));
}

static void add_variable_input(reader *r, variable *v, flat_table like) {
    nnc_tensor_spec spec = tensor_spec(r, like);
    spec.name = v->name;
    if (!is_quantized(&spec))
        spec.quantization.count = 0;
    if (r->state == STATE_CARRIED) {
        spec.shape = is_stored(v->current) ? v->current->shape : spec.shape;
        v->carried.initial = initial_value(r, v, &spec);
        open_axis(r, v, &spec.shape);
    }
    if (!reader_spend(r, WORK_PER_NODE))
        return;
    v->carried.input = r->host->builder->add_input(r->graph, &spec);
    v->input_like = like;
    *(r->first_fed ? &r->last_fed->next_fed : &r->first_fed) = v;
    r->last_fed = v;
    if (v->assigned)
        return;
    const bool computed = r->state == STATE_CARRIED && v->current && !is_stored(v->current);
    v->current =
        computed ? after_first_run(r, like, v->carried.input, relabel(r, v->like, like, v->current))
                 : v->carried.input;
    v->like = like;
}

static bool needs_input(const reader *r, const variable *v) {
    if (v->carried.input || r->starting)
        return false;
    return r->state == STATE_EXPOSED || (r->state == STATE_CARRIED && v->changes && !v->assigned);
}

value read_variable(reader *r, variable *v, flat_table like) {
    if (!v || !reader_ok(r))
        return NULL;
    if (needs_input(r, v))
        add_variable_input(r, v, like);
    v->read |= !r->starting && !v->assigned;
    return v->current ? relabel(r, v->like, like, v->current) : zeros(r, like);
}

void write_variable(reader *r, variable *v, flat_table like, value x) {
    const bool too_late = r->starting ? v->read || v->assigned : v->read && !v->carried.input;
    if (too_late && r->state != STATE_RESET)
        reader_fail(r, NNC_ERROR_UNSUPPORTED,
                    "variable '%s' is assigned in a subgraph that is called after its first use",
                    v->name);
    v->current = x;
    v->like = like;
    v->assigned |= !r->starting;
}

void update_operand(reader *r, uint32_t position, value x) {
    slot *s = operand_slot(r, position);
    if (!s || !s->variable)
        return;
    const flat_table tensor = operand_table(r, position);
    *s = (slot){.in_order[AS_IN_FILE] = quantize_as(r, tensor, x), .variable = s->variable};
    write_variable(r, s->variable, tensor, s->in_order[AS_IN_FILE]);
}

static void add_state(reader *r, nnc_state_spec spec) {
    spec.struct_size = sizeof spec;
    if (!NNC_HAS_FIELD(r->host->builder, nnc_builder, add_state))
        reader_fail(r, NNC_ERROR_UNSUPPORTED,
                    "the model keeps state, which needs a newer libnncore");
    if (reader_ok(r))
        r->host->builder->add_state(r->graph, &spec);
}

void finish_variables(reader *r) {
    for (variable *v = r->first_fed; v && reader_ok(r); v = v->next_fed) {
        v->carried.next = relabel(r, v->like, v->input_like, v->current);
        if (r->state == STATE_CARRIED)
            add_state(r, v->carried);
        else if (reader_ok(r))
            r->host->builder->add_output(r->graph, v->carried.next, v->name);
    }
    if (r->started)
        add_state(
            r, (nnc_state_spec){.input = r->started, .next = cast(r, int_scalar(r, 1), NNC_BOOL)});
}
