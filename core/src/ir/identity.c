/* Hashes of constants, and of the nodes that compute them. */
#include "ir/identity.h"

#include "ir/files.h"

#include <nncore/util.h>

/* Up to this size, borrowed constants go by their bytes, so that equal ones are seen to be. */
enum { SMALL_CONSTANT_BYTES = 64 };

/* SplitMix64's finalizer, after which every bit depends on every other. */
uint64_t hash_word(uint64_t hash, uint64_t word) {
    uint64_t mixed = (hash + UINT64_C(0x9e3779b97f4a7c15)) ^ word;
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}

uint64_t hash_bytes(uint64_t hash, const void *data, size_t size) {
    const uint8_t *bytes = data;
    uint64_t word = 0;
    hash = hash_word(hash, size);
    for (; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_word(hash, word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | *bytes++;
    return hash_word(hash, word);
}

uint64_t hash_text(uint64_t hash, const char *text) {
    return hash_bytes(hash, text, strlen(text));
}

uint64_t hash_description(uint64_t hash, const nnc_tensor *tensor) {
    const nnc_quantization *quantization = &tensor->quantization;
    hash = hash_word(hash, (uint64_t)tensor->type);
    if (tensor->shape.rank != NNC_UNKNOWN)
        hash = hash_bytes(hash, tensor->shape.dims, (size_t)tensor->shape.rank * sizeof(int64_t));
    if (quantization->count == 0)
        return hash;
    hash = hash_word(hash, (uint64_t)quantization->axis);
    hash = hash_bytes(hash, quantization->scales, quantization->count * sizeof(float));
    return hash_bytes(hash, quantization->zero_points, quantization->count * sizeof(int32_t));
}

uint64_t hash_attr(uint64_t hash, const nnc_attr *attr) {
    hash = hash_word(hash_text(hash, attr->name), (uint64_t)attr->kind);
    if (attr->kind == NNC_ATTR_INTS)
        return hash_bytes(hash, attr->ints, attr->count * sizeof(int64_t));
    if (attr->kind == NNC_ATTR_FLOATS)
        return hash_bytes(hash, attr->floats, attr->count * sizeof(float));
    if (attr->kind == NNC_ATTR_TENSOR)
        return hash_word(hash, attr->tensor->identity);
    for (uint32_t i = 0; attr->kind == NNC_ATTR_STRINGS && i < attr->count; i++)
        hash = hash_text(hash, attr->strings[i]);
    return hash;
}

uint64_t hash_operation(const nnc_node *node) {
    uint64_t hash = hash_text(0, node->op);
    if (node->domain[0])
        hash = hash_word(hash_text(hash, node->domain), (uint64_t)node->version);
    for (uint32_t i = 0; i < node->attr_count; i++)
        hash = hash_attr(hash, &node->attrs[i]);
    for (uint32_t i = 0; i < node->output_count; i++)
        hash = hash_description(hash, node->outputs[i]);
    return hash;
}

/* An accessor that a pass supplies has no index that the next finalization would repeat. */
static nnc_status identify_by_filling(tensor_state *constant) {
    const void *data = NULL;
    NNC_TRY(graph_require_value(constant->graph, &constant->view, &data));
    constant->view.identity =
        hash_bytes(constant->view.identity, data, nnc_tensor_bytes(&constant->view));
    return NNC_OK;
}

nnc_status identify_stored(tensor_state *constant, bool borrowed) {
    nnc_tensor *view = &constant->view;
    model_state *model = constant->graph->model;
    const size_t bytes = nnc_tensor_bytes(view);
    const bool large = borrowed && bytes > SMALL_CONSTANT_BYTES;
    uint64_t place = 0;
    view->identity = hash_description(0, view);
    if (large && files_locate(model->files, constant->data, &place)) {
        view->identity = hash_word(hash_word(view->identity, 'f'), place);
    } else if (graph_is_working(constant->graph) && constant->fill) {
        return identify_by_filling(constant);
    } else if (!graph_is_working(constant->graph) && (large || constant->fill)) {
        view->identity = hash_word(hash_word(view->identity, 'i'), view->index);
        model->is_wholly_in_files = false;
    } else {
        view->identity = hash_bytes(view->identity, constant->data, bytes);
    }
    return NNC_OK;
}
