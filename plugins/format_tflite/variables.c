/* State between invocations. A run keeps none, so each starts as TensorFlow Lite's first would; or
 * each variable becomes a further input and output, for the application to carry over. */
#include "reader.h"

variable *find_variable(reader *r, const char *container, const char *name) {
    const uint64_t work = name ? 1 + (strlen(container) + strlen(name)) / 16 : 1;
    variable **link = &r->variables;
    for (; *link && reader_spend(r, work); link = &(*link)->next)
        if (name && (*link)->name && strcmp((*link)->name, name) == 0 &&
            strcmp((*link)->container, container) == 0)
            return *link;
    variable *added = reader_allocate(r, 1, sizeof *added);
    if (added) {
        *added = (variable){.container = container, .name = name};
        *link = added;
    }
    return added;
}

value read_variable(reader *r, variable *state, flat_table like) {
    nnc_tensor_spec spec = tensor_spec(r, like);
    if (!state || !reader_ok(r))
        return NULL;
    if (r->expose_state && !state->exposed && !r->in_body) {
        spec.name = state->name;
        state->exposed = true;
        const value carried = r->host->builder->add_input(r->graph, &spec);
        if (!state->overwritten) {
            state->current = carried;
            state->like = like;
        }
    }
    if (state->current)
        return relabel(r, state->like, like, state->current);
    const value zero =
        spec.quantization.count ? float_scalar(r, 0) : cast(r, int_scalar(r, 0), spec.type);
    return APPLY(r, "Expand", zero, int_list(r, (size_t)spec.shape.rank, spec.shape.dims));
}

void update_operand(reader *r, uint32_t position, value x) {
    const slot *s = operand_slot(r, position);
    if (s && s->variable && s->variable->exposed)
        s->variable->current = quantize_as(r, operand_table(r, position), x);
}

void finish_variables(reader *r) {
    if (r->variables && !r->expose_state)
        r->host->log(r->host, NNC_LOG_WARNING,
                     "the model keeps state, which every run starts afresh; to carry it over, set "
                     "state = exposed in [plugin.format_tflite]");
    for (const variable *state = r->variables; state && reader_ok(r); state = state->next)
        if (state->exposed)
            r->host->builder->add_output(r->graph, state->current, state->name);
}
