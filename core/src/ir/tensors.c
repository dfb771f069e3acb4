/* Adding tensors to a graph: its inputs, constants and outputs. */
#include "base/error.h"
#include "base/sized.h"
#include "ir/build.h"
#include "ir/files.h"
#include "ir/footprint.h"
#include "ir/identity.h"
#include "ir/port_order.h"
#include "ir/state.h"

#include <nncore/util.h>

#include <inttypes.h>

static nnc_status copy_shape(const nnc_shape *shape, nnc_tensor *tensor) {
    if (shape->rank > NNC_MAX_RANK)
        return error_set(NNC_ERROR_LIMIT,
                         "tensor '%s' has rank %" PRId64 ", past limits.rank, at most %d",
                         tensor->name, shape->rank, NNC_MAX_RANK);
    tensor->shape.rank = shape->rank < 0 ? NNC_UNKNOWN : shape->rank;
    for (int64_t axis = 0; axis < shape->rank; axis++)
        tensor->shape.dims[axis] = shape->dims[axis] < 0 ? NNC_UNKNOWN : shape->dims[axis];
    return NNC_OK;
}

static nnc_status copy_quantization(nnc_pool *pool, const nnc_quantization *from,
                                    nnc_tensor *tensor) {
    if (from->count == 0)
        return NNC_OK;
    if (!from->scales)
        return error_set(NNC_ERROR_ARGUMENT, "tensor '%s' is quantized, but has no scales",
                         tensor->name);
    nnc_quantization *to = &tensor->quantization;
    *to = *from;
    to->scales = pool_copy(pool, from->scales, from->count, sizeof(float));
    to->zero_points = from->zero_points
                          ? pool_copy(pool, from->zero_points, from->count, sizeof(int32_t))
                          : POOL_NEW(pool, int32_t, from->count);
    return to->scales && to->zero_points ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

static nnc_status copy_dim_names(nnc_pool *pool, const char *const *names, tensor_state *tensor) {
    const char **copies = POOL_NEW(pool, const char *, NNC_MAX_RANK);
    if (!copies)
        return NNC_ERROR_NO_MEMORY;
    tensor->dim_names = copies;
    for (int64_t axis = 0; names && axis < tensor->view.shape.rank; axis++) {
        if (!names[axis] || !names[axis][0])
            continue;
        copies[axis] = pool_text(pool, names[axis]);
        if (!copies[axis])
            return NNC_ERROR_NO_MEMORY;
    }
    return NNC_OK;
}

tensor_state *graph_clone_tensor(nnc_graph *graph, const nnc_tensor *like, int32_t kind) {
    tensor_state *tensor = POOL_NEW(graph->pool, tensor_state, 1);
    if (!tensor)
        return NULL;
    tensor->graph = graph;
    tensor->view = *like;
    tensor->view.struct_size = sizeof tensor->view;
    tensor->view.index = graph->root->tensor_limit++;
    tensor->view.kind = kind;
    tensor->view.reader_count = 0;
    tensor->view.producer = NULL;
    return tensor;
}

nnc_status graph_new_tensor(nnc_graph *graph, const nnc_tensor_spec *spec, int32_t kind,
                            tensor_state **tensor) {
    nnc_tensor_spec given;
    copy_sized(&given, sizeof given, spec);
    const nnc_tensor like = {
        .name = given.name ? pool_copy(graph->pool, given.name, strlen(given.name) + 1, 1) : "",
        .type = given.type,
        .layout = given.layout,
        .shape.rank = NNC_UNKNOWN};
    *tensor = like.name ? graph_clone_tensor(graph, &like, kind) : NULL;
    if (!*tensor)
        return NNC_ERROR_NO_MEMORY;
    (*tensor)->shape_is_checked = given.flags & NNC_TENSOR_HAS_SHAPE;
    if (kind != NNC_TENSOR_COMPUTED || graph_is_working(graph) ||
        given.flags & (NNC_TENSOR_HAS_SHAPE | NNC_TENSOR_SHAPE_HINT))
        NNC_TRY(copy_shape(&given.shape, &(*tensor)->view));
    if (kind == NNC_TENSOR_INPUT || (given.flags & NNC_TENSOR_SHAPE_HINT && given.dim_names))
        NNC_TRY(copy_dim_names(graph->pool, given.dim_names, *tensor));
    return copy_quantization(graph->pool, &given.quantization, &(*tensor)->view);
}

nnc_status graph_check_size(const nnc_graph *graph, const nnc_tensor *tensor) {
    const graph_limits *limits = &graph->model->limits;
    const nnc_shape *shape = &tensor->shape;
    const nnc_quantization *quantization = &tensor->quantization;
    if (tensor->type == NNC_TYPE_UNKNOWN)
        return error_set(NNC_ERROR_UNSUPPORTED,
                         "'%s' has no tensor type: sequences, maps and optionals are not supported",
                         tensor->name);
    if (nnc_type_size(tensor->type) == 0)
        return error_set(NNC_ERROR_UNSUPPORTED, "tensor '%s' has the unsupported type %s (%d)",
                         tensor->name, nnc_type_name(tensor->type), tensor->type);
    bool known = shape->rank >= 0;
    for (int64_t axis = 0; axis < shape->rank; axis++)
        known = known && shape->dims[axis] >= 0;
    if (!known)
        return error_set(NNC_ERROR_MODEL, "tensor '%s' has the negative or unknown shape %s",
                         tensor->name, format_shape(shape).text);
    if ((uint64_t)shape->rank > limits->rank)
        return error_set(NNC_ERROR_LIMIT, "tensor '%s' of shape %s is past limits.rank = %" PRIu64,
                         tensor->name, format_shape(shape).text, limits->rank);
    size_t bytes = 0;
    if (!nnc_checked_bytes(tensor->type, shape, &bytes) || bytes > limits->tensor_bytes)
        return error_set(NNC_ERROR_LIMIT,
                         "tensor '%s' of shape %s is past limits.tensor_bytes = %" PRIu64,
                         tensor->name, format_shape(shape).text, limits->tensor_bytes);
    if (quantization->count > 1 &&
        (quantization->axis < 0 || quantization->axis >= shape->rank ||
         (uint64_t)shape->dims[quantization->axis] != quantization->count))
        return error_set(
            NNC_ERROR_MODEL, "tensor '%s' of shape %s cannot have %zu scales along axis %" PRId64,
            tensor->name, format_shape(shape).text, quantization->count, quantization->axis);
    return NNC_OK;
}

nnc_status graph_check_stated_shape(const nnc_tensor *output, const nnc_shape *shape) {
    if (!tensor_state_of(output)->shape_is_checked || shape_fits(shape, &output->shape))
        return NNC_OK;
    return error_set(NNC_ERROR_MODEL, "output '%s' is %s, but was stated to be %s", output->name,
                     format_shape(shape).text, format_shape(&output->shape).text);
}

static nnc_status add_input(nnc_graph *graph, const nnc_tensor_spec *spec, tensor_state **tensor) {
    if (graph_is_working(graph))
        return error_set(NNC_ERROR_STATE, "a pass cannot add an input");
    NNC_TRY(graph_new_tensor(graph, spec, NNC_TENSOR_INPUT, tensor));
    nnc_tensor *view = &(*tensor)->view;
    if (!view->name[0])
        view->name = pool_format(graph->pool, "input_%zu", graph->inputs.count);
    if (!view->name)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(LIST_PUSH(graph->pool, &graph->inputs, view));
    graph_place_new_input(graph);
    return NNC_OK;
}

nnc_status graph_copy_elements(nnc_graph *graph, const void *data, size_t bytes,
                               const void **copy) {
    if (bytes > KEPT_VALUE_BYTES) {
        NNC_TRY(footprint_grow(graph->model, bytes, "its constants"));
        graph->root->constant_bytes += bytes;
    }
    *copy = pool_copy(graph->pool, data, bytes, 1);
    return *copy ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

static nnc_status add_constant(nnc_graph *graph, const nnc_tensor_spec *spec,
                               tensor_state **tensor) {
    NNC_TRY(graph_new_tensor(graph, spec, NNC_TENSOR_CONSTANT, tensor));
    tensor_state *constant = *tensor;
    NNC_TRY(graph_check_size(graph, &constant->view));
    const size_t bytes = nnc_tensor_bytes(&constant->view);
    const bool borrowed =
        spec->flags & NNC_TENSOR_BORROW && bytes > 0 &&
        (bytes > KEPT_VALUE_BYTES || !files_hold(graph->model->files, spec->data));
    if (spec->fill && !spec->data) {
        constant->fill = spec->fill;
        constant->fill_user = spec->fill_user;
    } else if (spec->data_size != bytes || (bytes > 0 && !spec->data)) {
        return error_set(NNC_ERROR_MODEL, "constant '%s' (%s, %s) takes %zu bytes, but has %zu",
                         constant->view.name, nnc_type_name(spec->type),
                         format_shape(&spec->shape).text, bytes, spec->data ? spec->data_size : 0);
    } else if (borrowed) {
        constant->data = spec->data;
    } else {
        NNC_TRY(graph_copy_elements(graph, spec->data, bytes, &constant->data));
    }
    return identify_stored(constant, borrowed);
}

typedef nnc_status (*tensor_adder)(nnc_graph *, const nnc_tensor_spec *, tensor_state **);

static const nnc_tensor *add_tensor(nnc_graph *graph, const nnc_tensor_spec *spec,
                                    tensor_adder add) {
    if (graph_begin_change(graph) != NNC_OK)
        return NULL;
    nnc_tensor_spec given;
    tensor_state *tensor = NULL;
    const nnc_status status =
        copy_sized(&given, sizeof given, spec)
            ? add(graph, &given, &tensor)
            : error_set(NNC_ERROR_ARGUMENT, "a tensor needs a spec, with its struct_size set");
    return graph_stick(graph, status) == NNC_OK ? (const nnc_tensor *)tensor : NULL;
}

const nnc_tensor *nnc_graph_add_input(nnc_graph *graph, const nnc_tensor_spec *spec) {
    return add_tensor(graph, spec, add_input);
}

const nnc_tensor *nnc_graph_add_constant(nnc_graph *graph, const nnc_tensor_spec *spec) {
    return add_tensor(graph, spec, add_constant);
}

void graph_link_use(const nnc_tensor *tensor, tensor_use *use, const nnc_node *node,
                    uint32_t position) {
    tensor_state *state = tensor_state_of(tensor);
    *use = (tensor_use){.node = node, .position = position, .next = state->uses};
    state->uses = use;
    state->view.reader_count++;
}

nnc_status graph_push_output(nnc_graph *graph, const nnc_tensor *tensor, const char *name) {
    tensor_use *use = POOL_NEW(graph->pool, tensor_use, 1);
    if (!use)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(LIST_PUSH(graph->pool, &graph->outputs, (graph_output){tensor, name}));
    graph_link_use(tensor, use, NULL, (uint32_t)graph->outputs.count - 1);
    return NNC_OK;
}

/* A source graph's output is a tensor of its own name, so that applications can build on it. */
static nnc_status add_output(nnc_graph *graph, const nnc_tensor *tensor, const char *name) {
    if (graph_is_working(graph))
        return error_set(NNC_ERROR_STATE, "a pass cannot add an output");
    if (!tensor || !graph_can_read(graph, tensor))
        return error_set(NNC_ERROR_ARGUMENT, "output %zu is not a tensor of this graph",
                         graph->outputs.count);
    if (!name && !tensor->name[0]) {
        name = pool_format(graph->pool, "output_%zu", graph_first_state_output(graph));
        if (!name)
            return NNC_ERROR_NO_MEMORY;
    }
    if (name && !tensor->name[0]) {
        const char *copy = pool_text(graph->pool, name);
        if (!copy)
            return NNC_ERROR_NO_MEMORY;
        tensor_state_of(tensor)->view.name = copy;
    } else if (name && strcmp(name, tensor->name) != 0) {
        const nnc_tensor_spec renamed = {.struct_size = sizeof renamed,
                                         .flags = NNC_TENSOR_SHAPE_HINT,
                                         .name = name,
                                         .type = tensor->type,
                                         .layout = tensor->layout,
                                         .shape = tensor->shape,
                                         .quantization = tensor->quantization};
        const nnc_node_spec identity = {.struct_size = sizeof identity,
                                        .op = "Identity",
                                        .input_count = 1,
                                        .output_count = 1,
                                        .inputs = NNC_LIST(const nnc_tensor *, tensor),
                                        .outputs = NNC_LIST(const nnc_tensor_spec *, &renamed)};
        NNC_TRY(nnc_graph_add_node(graph, &identity, &tensor));
    }
    NNC_TRY(graph_push_output(graph, tensor, tensor->name));
    graph_place_new_output(graph);
    return NNC_OK;
}

nnc_status nnc_graph_add_output(nnc_graph *graph, const nnc_tensor *tensor, const char *name) {
    NNC_TRY(graph_begin_change(graph));
    return graph_stick(graph, add_output(graph, tensor, name));
}
