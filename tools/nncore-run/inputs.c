#include "inputs.h"

#include "data/image.h"
#include "random.h"
#include "session.h"
#include "text.h"

#include <stdlib.h>
#include <unistd.h>

input_set inputs_create(const nnc_graph *graph) {
    const size_t count = nnc_graph_input_count(graph);
    return (input_set){count, allocate(count, sizeof(array)), allocate(count, sizeof(char *))};
}

void inputs_release(input_set *inputs) {
    for (size_t i = 0; i < inputs->count; i++) {
        array_release(&inputs->arrays[i]);
        free(inputs->paths[i]);
    }
    free(inputs->arrays);
    free(inputs->paths);
}

void fill_seeded(nnc_type type, size_t count, void *data, uint64_t *seed) {
    for (size_t i = 0; i < count; i++)
        if (type == NNC_FLOAT32)
            ((float *)data)[i] = random_signed(seed);
        else if (type == NNC_INT8 || type == NNC_UINT8)
            ((uint8_t *)data)[i] = (uint8_t)random_below(seed, 256);
        else
            element_set(type, data, i, nnc_type_is_float(type) ? random_signed(seed) : 1);
}

static nnc_status write_input(const input_set *inputs, nnc_graph *graph, size_t index,
                              filler missing) {
    const nnc_tensor *tensor = nnc_graph_input(graph, index);
    void *data = nnc_context_input(nnc_graph_context(graph), index);
    uint64_t seed = index + 1;
    if (nnc_tensor_bytes(tensor) == 0)
        return NNC_OK;
    if (inputs->paths[index])
        return explain(array_convert(&inputs->arrays[index], tensor, data), "%s",
                       inputs->paths[index]);
    if (missing == FILL_SEEDED) {
        fill_seeded(tensor->type, (size_t)nnc_shape_count(&tensor->shape), data, &seed);
        return NNC_OK;
    }
    fprintf(stderr, "nncore-run: warning: no --input for '%s' (%s %s), so it holds zeros\n",
            printable(tensor->name).text, nnc_type_name(tensor->type),
            shape_text(&tensor->shape).text);
    for (size_t i = 0; i < (size_t)nnc_shape_count(&tensor->shape); i++)
        element_set_real(tensor, data, i, 0);
    return NNC_OK;
}

static bool has_these_shapes(const nnc_graph *graph, const input_set *inputs) {
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->paths[i] &&
            !nnc_shape_equal(&inputs->arrays[i].shape, &nnc_graph_input(graph, i)->shape))
            return false;
    return true;
}

nnc_status inputs_apply(const input_set *inputs, nnc_graph *graph, filler missing) {
    if (!nnc_graph_context(graph) || !has_these_shapes(graph, inputs)) {
        nnc_graph_invalidate(graph);
        for (size_t i = 0; i < inputs->count; i++)
            if (inputs->paths[i])
                NNC_TRY(explain(nnc_graph_set_input_shape(graph, i, &inputs->arrays[i].shape), "%s",
                                inputs->paths[i]));
        NNC_TRY(nnc_graph_finalize(graph));
    }
    for (size_t i = 0; i < inputs->count; i++)
        NNC_TRY(write_input(inputs, graph, i, missing));
    return NNC_OK;
}

/* The file's length settles one open dimension. */
static nnc_status raw_to_array(const void *bytes, size_t size, const nnc_tensor *input,
                               const nnc_shape *shape, array *values) {
    *values = (array){input->type, *shape};
    int64_t *open = NULL;
    size_t open_count = shape->rank < 0 ? SIZE_MAX : 0;
    for (int64_t axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] < 0) {
            open = &values->shape.dims[axis];
            *open = 1;
            open_count++;
        }
    size_t unit = 0;
    if (open_count > 1 || !nnc_checked_bytes(input->type, &values->shape, &unit))
        return fail("raw bytes do not tell the shape of input '%s' (%s); give --shape",
                    printable(input->name).text, shape_text(shape).text);
    if (open && unit && size % unit == 0)
        *open = (int64_t)(size / unit);
    else if (size != unit)
        return fail("taken as raw bytes, it has %zu, but input '%s' (%s %s) needs %s%zu", size,
                    printable(input->name).text, nnc_type_name(input->type), shape_text(shape).text,
                    open ? "a multiple of " : "", unit);
    NNC_TRY(array_allocate(values));
    memcpy(values->data, bytes, size);
    return NNC_OK;
}

static nnc_status parse_input(const options *given, const char *path, const char *bytes,
                              size_t size, const nnc_tensor *input, const nnc_shape *shape,
                              array *values) {
    const bool says_raw = has_extension(path, ".raw") || has_extension(path, ".bin");
    if (has_extension(path, ".npy") || has_extension(path, ".npz") ||
        strncmp(bytes, "\x93NUMPY", 6) == 0)
        return npy_parse(bytes, size, values);
    if (has_extension(path, ".pb"))
        return pb_parse(bytes, size, values);
    if (!says_raw && is_picture(path, bytes, size))
        return picture_to_array(bytes, size, given, input, shape, values);
    return raw_to_array(bytes, size, input, shape, values);
}

static nnc_status read_input(const options *given, const nnc_graph *graph, size_t index,
                             const char *path, input_set *inputs) {
    const nnc_tensor *input = nnc_graph_input(graph, index);
    if (inputs->paths[index])
        return fail_usage("input '%s' is given twice", printable(input->name).text);
    inputs->paths[index] = format_text("%s", path);
    nnc_shape shape;
    char *bytes = NULL;
    size_t size = 0;
    NNC_TRY(wanted_shape(given, graph, index, &shape));
    NNC_TRY(read_file(path, &bytes, &size));
    array *values = &inputs->arrays[index];
    nnc_status status = parse_input(given, path, bytes, size, input, &shape, values);
    free(bytes);
    if (status == NNC_OK && !nnc_shape_equal(&shape, &input->shape) &&
        !nnc_shape_equal(&shape, &values->shape))
        status = fail("it is %s, but --shape says %s", shape_text(&values->shape).text,
                      shape_text(&shape).text);
    return explain(status, "%s", path);
}

/* Named inputs take their places first; the others fill what is left, in order. */
static nnc_status read_inputs(const options *given, const nnc_graph *graph, input_set *inputs) {
    const char *path = NULL;
    size_t index = 0;
    for (size_t i = 0; i < given->inputs.count; i++)
        if (split_input_name(graph, given->inputs.words[i], &index, &path))
            NNC_TRY(read_input(given, graph, index, path, inputs));
    size_t vacant = 0;
    for (size_t i = 0; i < given->inputs.count; i++) {
        if (split_input_name(graph, given->inputs.words[i], &index, &path))
            continue;
        if (strchr(path, '=') && access(path, F_OK) != 0)
            return fail_listing_inputs(graph, "no input is named by --input", path);
        while (vacant < inputs->count && inputs->paths[vacant])
            vacant++;
        if (vacant == inputs->count)
            return fail_listing_inputs(graph, "no input is left for", path);
        NNC_TRY(read_input(given, graph, vacant, path, inputs));
    }
    return NNC_OK;
}

nnc_status inputs_from_options(const options *given, nnc_graph *graph, filler missing) {
    input_set inputs = inputs_create(graph);
    nnc_status status = read_inputs(given, graph, &inputs);
    if (status == NNC_OK)
        status = inputs_apply(&inputs, graph, missing);
    inputs_release(&inputs);
    return status;
}
