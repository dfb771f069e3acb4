#include "decoder.h"

#include <stdlib.h>

/* ---- Finding the cache ---- */

/* Of the dimensions left open, the first is the batch, the next counts tokens, and a last one is
 * the size of a head. */
static nnc_status settle_shape(cache_entry *entry, const folder *export) {
    nnc_shape *shape = &entry->shape;
    *shape = entry->past->shape;
    entry->axis = NNC_UNKNOWN;
    bool is_known = shape->rank > 0;
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] >= 0)
            continue;
        if (axis == 0) {
            shape->dims[axis] = 1;
        } else if (entry->axis == NNC_UNKNOWN) {
            entry->axis = axis;
            shape->dims[axis] = 0;
        } else {
            shape->dims[axis] = export->head_size;
            is_known = is_known && axis == shape->rank - 1 && export->head_size > 0;
        }
    }
    return is_known ? NNC_OK
                    : fail(NNC_ERROR_UNSUPPORTED, "the shape of '%s' is not stated anywhere",
                           entry->past->name);
}

static bool comes_from_encoder(const nnc_tensor *input) {
    return is_cross_attention(input) || strcmp(input->name, "encoder_hidden_states") == 0;
}

static nnc_status find_entries(cache *self, const folder *export) {
    const nnc_graph *graph = self->decoder->graph;
    self->count = 0;
    self->entries = calloc(nnc_graph_input_count(graph) + 1, sizeof *self->entries);
    if (!self->entries)
        return fail_no_memory();
    for (size_t i = 0; i < nnc_graph_input_count(graph); i++) {
        const nnc_tensor *input = nnc_graph_input(graph, i);
        if (role_of(input) != INPUT_OTHER || (export->encoder_path && comes_from_encoder(input)))
            continue;
        const nnc_tensor *present = nnc_graph_output(graph, find_present(graph, input));
        if (!present)
            return fail(NNC_ERROR_UNSUPPORTED, "there is nothing to feed input '%s' with",
                        input->name);
        cache_entry entry = {input, present, i};
        NNC_TRY(settle_shape(&entry, export));
        self->entries[self->count++] = entry;
    }
    return self->count ? NNC_OK
                       : fail(NNC_ERROR_UNSUPPORTED, "it has no past_key_values inputs; export it "
                                                     "with a task that ends in -with-past");
}

static bool has_input(const nnc_graph *graph, const char *name) {
    for (size_t i = 0; i < nnc_graph_input_count(graph); i++)
        if (strcmp(nnc_graph_input(graph, i)->name, name) == 0)
            return true;
    return false;
}

static const cache_kind *choose_kind(const cache *self, const folder *export) {
    const nnc_graph *graph = self->decoder->graph;
    if (export->encoder_path || !has_input(graph, "attention_mask"))
        return &growing_cache;
    bool all_append = true;
    for (size_t i = 0; i < self->count; i++) {
        const nnc_node *node = self->entries[i].present->producer;
        all_append = all_append && node && strcmp(node->op, "GroupQueryAttention") == 0;
    }
    return all_append || export->appends_in_place ? &in_place_cache : &growing_cache;
}

/* ---- Loading ---- */

static const nnc_tensor *add_list_of_one(nnc_graph *graph, int64_t value) {
    const nnc_tensor_spec spec = {sizeof spec, .type = NNC_INT64, .shape = NNC_SHAPE(1),
                                  .data = &value, .data_size = sizeof value};
    return nnc_graph_add_constant(graph, &spec);
}

/* Leaves one output: the last token's logits, as float32. */
static nnc_status keep_last_logits(decoder *self) {
    nnc_graph *graph = self->net.graph;
    const nnc_tensor *logits = nnc_graph_output(graph, find_output(graph, "logits"));
    if (!logits || !has_input(graph, "input_ids"))
        return fail(NNC_ERROR_UNSUPPORTED, "a decoder needs the input 'input_ids' and the output "
                                           "'logits'");
    if (logits->shape.rank > 0 && logits->shape.dims[logits->shape.rank - 1] > 0)
        self->vocabulary = logits->shape.dims[logits->shape.rank - 1];
    const nnc_tensor *start = add_list_of_one(graph, -1);
    const nnc_tensor *end = add_list_of_one(graph, INT64_MAX);
    const nnc_tensor *axis = add_list_of_one(graph, -2);
    const nnc_tensor *last =
        nnc_graph_apply(graph, "Slice", NNC_INPUTS(logits, start, end, axis), NNC_NO_ATTRS);
    if (logits->type != NNC_FLOAT32)
        last = nnc_graph_apply(graph, "Cast", NNC_INPUTS(last),
                               NNC_ATTRS(NNC_INTS("to", NNC_FLOAT32)));
    CORE_TRY(nnc_graph_add_output(graph, last, "last_logits"));
    for (size_t i = nnc_graph_output_count(graph) - 1; i-- > 0;)
        CORE_TRY(nnc_graph_remove_output(graph, i));
    return NNC_OK;
}

static nnc_status adapt_graph(decoder *self, const folder *export) {
    if (nnc_graph_state_count(self->net.graph))
        return fail(NNC_ERROR_CONFIG, "a generator pairs the cache itself, so unset graph.state");
    NNC_TRY(find_entries(&self->cache, export));
    self->kind = choose_kind(&self->cache, export);
    if (export->reads_one_token || has_input(self->net.graph, "use_cache_branch"))
        self->chunk_length = 1;
    NNC_TRY(keep_last_logits(self));
    NNC_TRY(self->kind->attach(&self->cache));
    return network_list_inputs(&self->net);
}

nnc_status decoder_load(decoder *self, nnc_runtime *runtime, const folder *export,
                        int64_t chunk_length) {
    *self = (decoder){.cache = {&self->net, .context_length = export->context_length,
                                .short_length = export->short_length},
                      .chunk_length = chunk_length,
                      .vocabulary = export->vocabulary};
    NNC_TRY(network_load(&self->net, runtime, export->decoder_path));
    return explain(adapt_graph(self, export), export->decoder_path);
}

void decoder_release(decoder *self) {
    network_release(&self->net);
    free(self->cache.entries);
}

/* ---- Running ---- */

static nnc_status begin_step(decoder *self, int64_t count, int64_t goal, step *next) {
    *next = (step){.count = count,
                   .position = self->cache.length,
                   .encoded_length = self->encoded_length,
                   .uses_cache = true};
    self->logits = NULL;
    NNC_TRY(self->kind->before(&self->cache, next, goal));
    return network_shape(&self->net, next);
}

nnc_status decoder_prepare(decoder *self, int64_t length) {
    const int64_t unread = length - self->cache.length;
    step next;
    if (self->kind->keeps_shapes) {
        NNC_TRY(begin_step(self, 1, length, &next));
        NNC_TRY(begin_step(self, (unread - 1) % self->chunk_length + 1, length, &next));
    }
    return begin_step(self, least_of(unread, self->chunk_length), length, &next);
}

nnc_status decoder_read(decoder *self, const int32_t *sequence, int64_t length) {
    cache *held = &self->cache;
    /* Every key then has to be computed again, in a first step that is past the short length. */
    const bool outgrows =
        held->short_length && held->length <= held->short_length && length > held->short_length;
    if (outgrows)
        decoder_reset(self);
    while (held->length < length) {
        const int64_t most =
            outgrows && held->length == 0 ? held->short_length + 1 : self->chunk_length;
        step next;
        NNC_TRY(begin_step(self, least_of(length - held->length, most), length, &next));
        next.tokens = sequence + held->length;
        NNC_TRY(network_run(&self->net, &next));
        held->length += next.count;
    }
    const nnc_tensor *logits = NULL;
    self->logits = nnc_context_output(self->net.context, 0, &logits);
    self->logit_count = (size_t)nnc_shape_count(&logits->shape);
    return NNC_OK;
}

void decoder_reset(decoder *self) {
    nnc_context_reset_state(self->net.context);
    self->cache.length = 0;
    if (self->net.context)
        self->cache.capacity = NNC_UNKNOWN;
    self->logits = NULL;
}
