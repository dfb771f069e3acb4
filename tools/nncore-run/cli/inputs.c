/* From the files of --input to a finalized graph that is ready to run. */
#include "cli/inputs.h"

#include "cli/session.h"
#include "data/image.h"
#include "support/allocate.h"
#include "support/files.h"
#include "support/text.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

input_set inputs_create(const nnc_graph *graph) {
    const size_t count = nnc_graph_input_count(graph);
    return (input_set){.count = count,
                       .arrays = allocate(count, sizeof(array)),
                       .paths = allocate(count, sizeof(char *))};
}

void inputs_release(input_set *inputs) {
    for (size_t i = 0; i < inputs->count; i++) {
        array_release(&inputs->arrays[i]);
        free(inputs->paths[i]);
    }
    free(inputs->arrays);
    free(inputs->paths);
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
    print_message("warning: no --input for '%s' (%s %s), so it holds zeros",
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
                               array *values) {
    const nnc_shape *shape = &input->shape;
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
        return fail("it is not .npy, .pb, PNG or JPEG, and as raw data it has %zu bytes, but input "
                    "'%s' (%s %s) needs %s%zu",
                    size, printable(input->name).text, nnc_type_name(input->type),
                    shape_text(shape).text, open ? "a multiple of " : "", unit);
    NNC_TRY(array_allocate(values));
    memcpy(values->data, bytes, size);
    return NNC_OK;
}

typedef enum file_kind { FILE_NPY, FILE_PB, FILE_PICTURE, FILE_RAW } file_kind;

/* A .npz archive goes to the .npy reader for its message. */
static file_kind kind_of(const char *path, const char *bytes, size_t size) {
    if (has_extension(path, ".npy") || has_extension(path, ".npz") ||
        starts_with(bytes, "\x93NUMPY"))
        return FILE_NPY;
    if (has_extension(path, ".pb"))
        return FILE_PB;
    const bool says_raw = has_extension(path, ".raw") || has_extension(path, ".bin");
    return !says_raw && is_picture(path, bytes, size) ? FILE_PICTURE : FILE_RAW;
}

static nnc_status read_values(const pixel_format *pixels, const nnc_tensor *input, size_t index,
                              input_set *inputs) {
    const char *path = inputs->paths[index];
    array *values = &inputs->arrays[index];
    char *bytes = NULL;
    size_t size = 0;
    NNC_TRY(read_file(path, &bytes, &size));
    nnc_status status = NNC_OK;
    switch (kind_of(path, bytes, size)) {
    case FILE_NPY:
        status = npy_parse(bytes, size, values);
        break;
    case FILE_PB:
        status = pb_parse(bytes, size, values);
        break;
    case FILE_PICTURE:
        status = picture_to_array(bytes, size, pixels, input, values);
        inputs->has_picture = true;
        break;
    case FILE_RAW:
        status = raw_to_array(bytes, size, input, values);
        break;
    }
    free(bytes);
    return explain(status, "%s", path);
}

static nnc_status read_input(const options *given, const nnc_graph *graph, size_t index,
                             const char *path, input_set *inputs) {
    const nnc_tensor *declared = nnc_graph_input(graph, index);
    if (inputs->paths[index])
        return fail_usage("input '%s' is given twice", printable(declared->name).text);
    if (!*path)
        return fail_usage("--input gives no file for '%s'", printable(declared->name).text);
    inputs->paths[index] = format_text("%s", path);
    nnc_tensor input = *declared;
    NNC_TRY(wanted_shape(given, graph, index, &input.shape));
    NNC_TRY(read_values(&given->pixels, &input, index, inputs));
    const nnc_shape *found = &inputs->arrays[index].shape;
    const bool fixed_by_option = !nnc_shape_equal(&input.shape, &declared->shape);
    if (fixed_by_option && !nnc_shape_equal(&input.shape, found))
        return fail("%s: it is %s, but --shape says %s", path, shape_text(found).text,
                    shape_text(&input.shape).text);
    return NNC_OK;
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

/* Two mistakes that would otherwise show only as wrong results. */
static void warn_of_pixel_options(const pixel_format *pixels, bool has_picture) {
    if (!has_picture && (pixels->mean.count || pixels->std.count || pixels->bgr))
        print_message("warning: --mean, --std and --bgr apply to pictures, and no --input is one");
    else if (pixels->std.count && fabs(pixels->std.values[0]) < 1)
        print_message("warning: pixels run from 0 to 255 here; if --mean and --std are for pixels "
                      "from 0 to 1, multiply both by 255");
}

nnc_status inputs_from_options(const options *given, nnc_graph *graph, filler missing) {
    input_set inputs = inputs_create(graph);
    nnc_status status = read_inputs(given, graph, &inputs);
    if (status == NNC_OK) {
        warn_of_pixel_options(&given->pixels, inputs.has_picture);
        status = inputs_apply(&inputs, graph, missing);
    }
    inputs_release(&inputs);
    return status;
}
