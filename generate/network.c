#include "network.h"

#include <stdlib.h>

/* ---- Names ---- */

input_role role_of(const nnc_tensor *input) {
    static const struct {
        const char *name;
        input_role role;
    } roles[] = {
        {"input_ids", INPUT_TOKENS},
        {"position_ids", INPUT_POSITIONS},
        {"cache_position", INPUT_POSITIONS},
        {"attention_mask", INPUT_MASK},
        {"encoder_attention_mask", INPUT_ENCODER_MASK},
        {"use_cache_branch", INPUT_USES_CACHE},
        {"num_logits_to_keep", INPUT_LOGIT_ROWS},
    };
    const bool is_integer =
        input->type == NNC_INT64 || input->type == NNC_INT32 || input->type == NNC_BOOL;
    for (size_t i = 0; i < NNC_COUNT(roles); i++)
        if (strcmp(input->name, roles[i].name) == 0 && is_integer && input->shape.rank <= 2)
            return roles[i].role;
    return INPUT_OTHER;
}

/* What follows the prefix; NULL if the text starts otherwise. */
static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Such as ".0.key", which a past input and its present output share. */
static const char *cache_name(const char *name, const char *tense) {
    const char *rest = after(name, tense);
    const char *shorter = rest ? after(rest, "_key_values") : NULL;
    return shorter ? shorter : rest;
}

bool is_cross_attention(const nnc_tensor *input) {
    return cache_name(input->name, "past") && strstr(input->name, ".encoder.");
}

size_t find_present(const nnc_graph *graph, const nnc_tensor *past) {
    const char *wanted = cache_name(past->name, "past");
    for (size_t i = 0; wanted && i < nnc_graph_output_count(graph); i++) {
        const char *name = cache_name(nnc_graph_output(graph, i)->name, "present");
        if (name && strcmp(name, wanted) == 0)
            return i;
    }
    return SIZE_MAX;
}

size_t find_output(const nnc_graph *graph, const char *name) {
    for (size_t i = 0; i < nnc_graph_output_count(graph); i++)
        if (strcmp(nnc_graph_output(graph, i)->name, name) == 0)
            return i;
    return SIZE_MAX;
}

/* ---- Loading ---- */

nnc_status network_load(network *self, nnc_runtime *runtime, const char *path) {
    *self = (network){path};
    return from_core(nnc_graph_load(runtime, path, &self->graph));
}

void network_release(network *self) {
    nnc_graph_destroy(self->graph);
    free(self->inputs);
    free(self->shapes);
}

nnc_status network_list_inputs(network *self) {
    const size_t count = nnc_graph_input_count(self->graph);
    self->inputs = calloc(count + 1, sizeof *self->inputs);
    self->shapes = calloc(count + 1, sizeof *self->shapes);
    if (!self->inputs || !self->shapes)
        return fail_no_memory();
    self->input_count = count;
    for (size_t i = 0; i < count; i++) {
        const nnc_tensor *input = nnc_graph_input(self->graph, i);
        self->inputs[i].role = role_of(input);
        self->shapes[i] = input->shape;
    }
    return NNC_OK;
}

/* ---- Running ---- */

void network_lend(network *self, size_t input, const nnc_shape *shape, const void *data) {
    size_t size = 0;
    nnc_checked_bytes(nnc_graph_input(self->graph, input)->type, shape, &size);
    self->shapes[input] = *shape;
    self->inputs[input].lent = (nnc_binding){sizeof(nnc_binding), (void *)data, size};
    self->inputs[input].must_bind = true;
}

static int64_t length_of(input_role role, const step *next) {
    switch (role) {
    case INPUT_TOKENS:
    case INPUT_POSITIONS:
        return next->count;
    case INPUT_MASK:
        return next->mask_length;
    case INPUT_ENCODER_MASK:
        return next->encoded_length;
    default:
        return 1;
    }
}

static int64_t element_of(input_role role, const step *next, int64_t index) {
    switch (role) {
    case INPUT_TOKENS:
        return next->tokens[index];
    case INPUT_POSITIONS:
        return next->position + index;
    case INPUT_MASK:
        return index < next->position + next->count;
    case INPUT_USES_CACHE:
        return next->uses_cache;
    default:
        return 1;
    }
}

static nnc_status compile(network *self) {
    if (self->context)
        return from_core(nnc_context_set_input_shapes(self->context, self->shapes));
    for (size_t i = 0; i < self->input_count; i++)
        CORE_TRY(nnc_graph_set_input_shape(self->graph, i, &self->shapes[i]));
    CORE_TRY(nnc_graph_finalize(self->graph));
    self->context = nnc_graph_context(self->graph);
    return NNC_OK;
}

nnc_status network_shape(network *self, const step *next) {
    for (size_t i = 0; i < self->input_count; i++) {
        const input_role role = self->inputs[i].role;
        nnc_shape *shape = &self->shapes[i];
        if (role == INPUT_OTHER || shape->rank == 0)
            continue;
        const int64_t length = length_of(role, next);
        *shape = shape->rank == 1 ? NNC_SHAPE(length) : NNC_SHAPE(1, length);
    }
    return explain(compile(self), self->path);
}

static void fill(const network *self, size_t input, const step *next) {
    const nnc_tensor *tensor = nnc_context_input_tensor(self->context, input);
    void *data = nnc_context_input(self->context, input);
    const int64_t count = nnc_shape_count(&tensor->shape);
    for (int64_t i = 0; i < count; i++) {
        const int64_t value = element_of(self->inputs[input].role, next, i);
        if (tensor->type == NNC_INT64)
            ((int64_t *)data)[i] = value;
        else if (tensor->type == NNC_INT32)
            ((int32_t *)data)[i] = (int32_t)value;
        else
            ((uint8_t *)data)[i] = value != 0;
    }
}

static nnc_status run(network *self, const step *next) {
    for (size_t i = 0; i < self->input_count; i++) {
        network_input *input = &self->inputs[i];
        if (input->must_bind)
            CORE_TRY(nnc_context_bind_input(self->context, i, &input->lent));
        input->must_bind = false;
        if (input->role != INPUT_OTHER)
            fill(self, i, next);
    }
    return from_core(nnc_context_run(self->context));
}

nnc_status network_run(network *self, const step *next) {
    return explain(run(self, next), self->path);
}
