#include "encoder.h"

/* ---- Loading ---- */

static nnc_status find_source(encoder *self) {
    network *net = &self->net;
    size_t count = 0;
    NNC_TRY(network_list_inputs(net));
    for (size_t i = 0; i < net->input_count; i++) {
        if (net->inputs[i].role == INPUT_MASK)
            continue;
        net->inputs[i].role = INPUT_OTHER;
        self->input = i;
        self->declared = *nnc_graph_input(net->graph, i);
        count++;
    }
    if (count != 1 || nnc_graph_output_count(net->graph) == 0)
        return fail(NNC_ERROR_UNSUPPORTED,
                    "an encoder needs an output, and one input besides 'attention_mask'");
    return NNC_OK;
}

static bool is_wanted(const encoder *self, size_t output) {
    const nnc_graph *reader = self->reader->net.graph;
    for (size_t i = 0; i < nnc_graph_input_count(reader); i++) {
        const nnc_tensor *input = nnc_graph_input(reader, i);
        if (is_cross_attention(input) && find_present(self->cross.graph, input) == output)
            return true;
    }
    return false;
}

static nnc_status keep_cross_attention(encoder *self) {
    for (size_t i = nnc_graph_output_count(self->cross.graph); i-- > 0;)
        if (!is_wanted(self, i))
            CORE_TRY(nnc_graph_remove_output(self->cross.graph, i));
    return network_list_inputs(&self->cross);
}

static bool has_cross_attention(const nnc_graph *graph) {
    for (size_t i = 0; i < nnc_graph_input_count(graph); i++)
        if (is_cross_attention(nnc_graph_input(graph, i)))
            return true;
    return false;
}

nnc_status encoder_load(encoder *self, nnc_runtime *runtime, const folder *export,
                        decoder *reader) {
    *self = (encoder){.reader = reader};
    NNC_TRY(network_load(&self->net, runtime, export->encoder_path));
    NNC_TRY(explain(find_source(self), export->encoder_path));
    if (!has_cross_attention(reader->net.graph))
        return NNC_OK;
    if (!export->cross_path)
        return fail(NNC_ERROR_IO, "%s needs decoder_model.onnx beside it", export->decoder_path);
    NNC_TRY(network_load(&self->cross, runtime, export->cross_path));
    return explain(keep_cross_attention(self), export->cross_path);
}

void encoder_release(encoder *self) {
    network_release(&self->cross);
    network_release(&self->net);
}

/* ---- Running ---- */

static nnc_status lend_output(const network *from, size_t output, network *to, size_t input) {
    const nnc_tensor *wanted = nnc_graph_input(to->graph, input);
    const nnc_tensor *tensor = NULL;
    const void *data = nnc_context_output(from->context, output, &tensor);
    if (!tensor || tensor->type != wanted->type)
        return fail(NNC_ERROR_MODEL, "%s has no %s output for input '%s' of %s", from->path,
                    nnc_type_name(wanted->type), wanted->name, to->path);
    network_lend(to, input, &tensor->shape, data);
    return NNC_OK;
}

static nnc_status lend_results(const encoder *self, network *to) {
    for (size_t i = 0; i < to->input_count; i++) {
        const nnc_tensor *input = nnc_graph_input(to->graph, i);
        if (strcmp(input->name, "encoder_hidden_states") == 0)
            NNC_TRY(lend_output(&self->net, 0, to, i));
        else if (to != &self->cross && is_cross_attention(input))
            NNC_TRY(lend_output(&self->cross, find_present(self->cross.graph, input), to, i));
    }
    return NNC_OK;
}

static nnc_status run_encoder(encoder *self, const nnc_shape *shape, const void *data) {
    network *net = &self->net;
    const int64_t length = shape->dims[shape->rank - 1];
    const step whole = {.count = length, .mask_length = length};
    net->shapes[self->input] = *shape;
    NNC_TRY(network_shape(net, &whole));
    if (!data)
        return NNC_OK;
    memcpy(nnc_context_input(net->context, self->input), data,
           nnc_tensor_bytes(nnc_context_input_tensor(net->context, self->input)));
    return network_run(net, &whole);
}

nnc_status encoder_run(encoder *self, const nnc_shape *shape, const void *data) {
    NNC_TRY(run_encoder(self, shape, data));
    const nnc_tensor *hidden = NULL;
    nnc_context_output(self->net.context, 0, &hidden);
    self->reader->encoded_length = hidden->shape.dims[1];
    if (self->cross.graph) {
        const int32_t any_token = 0;
        const step first = {&any_token, .count = 1, .mask_length = 1,
                            .encoded_length = self->reader->encoded_length};
        NNC_TRY(lend_results(self, &self->cross));
        NNC_TRY(network_shape(&self->cross, &first));
        if (data)
            NNC_TRY(network_run(&self->cross, &first));
    }
    return lend_results(self, &self->reader->net);
}
