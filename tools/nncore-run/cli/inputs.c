/* From the files of --input to a finalized graph that is ready to run. */
#include "cli/inputs.h"

#include "cli/session.h"
#include "data/image.h"
#include "support/allocate.h"
#include "support/files.h"
#include "support/text.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct input_description {
    char text[3 * sizeof(short_text)];
} input_description;

/* As "'mask' (int64 1x?)". */
static input_description input_text(const nnc_tensor *input) {
    input_description result;
    snprintf(result.text, sizeof result.text, "'%s' (%s %s)", printable(input->name).text,
             nnc_type_name(input->type), shape_text(&input->shape).text);
    return result;
}

input_set inputs_create(const nnc_graph *graph) {
    const size_t count = nnc_graph_input_count(graph);
    return (input_set){.count = count, .slots = allocate(count, sizeof(input_slot))};
}

void inputs_release(input_set *inputs) {
    for (size_t i = 0; i < inputs->count; i++) {
        array_release(&inputs->slots[i].values);
        free(inputs->slots[i].path);
    }
    free(inputs->slots);
}

static bool is_empty(const input_slot *slot) {
    return !slot->path && slot->fill == FILL_NOTHING;
}

static nnc_status write_input(const input_slot *slot, nnc_context *context, size_t index) {
    const nnc_tensor *tensor = nnc_context_input_tensor(context, index);
    const size_t count = (size_t)nnc_shape_count(&tensor->shape);
    void *data = nnc_context_input(context, index);
    if (slot->path && count > 0)
        return explain(array_convert(&slot->values, tensor, data), "%s", slot->path);
    if (slot->fill == FILL_SEEDED)
        fill_seeded(tensor->type, count, data, &(uint64_t){index + 1});
    else
        for (size_t i = 0; i < count; i++)
            element_set_real(tensor, data, i, 0);
    return NNC_OK;
}

static nnc_status change_shapes(const input_set *inputs, nnc_context *context) {
    nnc_shape *shapes = allocate(inputs->count, sizeof *shapes);
    for (size_t i = 0; i < inputs->count; i++)
        shapes[i] = inputs->slots[i].path ? inputs->slots[i].values.shape
                                          : nnc_context_input_tensor(context, i)->shape;
    const nnc_status status = nnc_context_set_input_shapes(context, shapes);
    free(shapes);
    return status;
}

static nnc_status refuse_empty_slots(const input_set *inputs, const nnc_graph *graph) {
    nnc_status status = NNC_OK;
    for (size_t i = 0; i < inputs->count; i++) {
        if (!is_empty(&inputs->slots[i]))
            continue;
        const char *start = status == NNC_OK ? "give every input, as --input NAME=FILE or --input "
                                               "NAME=zeros; there is no --input for"
                                             : failure_message(status);
        status = fail("%s%s %s", start, status == NNC_OK ? "" : ",",
                      input_text(nnc_graph_input(graph, i)).text);
    }
    return status;
}

static nnc_status finalize_for(const input_set *inputs, nnc_graph *graph) {
    for (size_t i = 0; i < inputs->count; i++) {
        const input_slot *slot = &inputs->slots[i];
        if (slot->path)
            NNC_TRY(explain(nnc_graph_set_input_shape(graph, i, &slot->values.shape), "%s",
                            slot->path));
    }
    NNC_TRY(refuse_empty_slots(inputs, graph));
    return nnc_graph_finalize(graph);
}

nnc_status inputs_apply(const input_set *inputs, nnc_graph *graph) {
    nnc_context *context = nnc_graph_context(graph);
    NNC_TRY(context ? change_shapes(inputs, context) : finalize_for(inputs, graph));
    for (size_t i = 0; i < inputs->count; i++)
        NNC_TRY(write_input(&inputs->slots[i], nnc_graph_context(graph), i));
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
                    "%s needs %s%zu",
                    size, input_text(input).text, open ? "a multiple of " : "", unit);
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
    const char *path = inputs->slots[index].path;
    array *values = &inputs->slots[index].values;
    char *bytes = NULL;
    size_t size = 0;
    NNC_TRY(read_file(path, &bytes, &size));
    nnc_status status = NNC_OK;
    const file_kind kind = kind_of(path, bytes, size);
    const bool is_frame = index == 0 && pixels->frame.width && !has_extension(path, ".npy");
    switch (is_frame ? FILE_RAW : kind) {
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

/* A file that happens to have this name is still read. */
static bool means_zeros(const char *path) {
    struct stat facts;
    return strcmp(path, "zeros") == 0 && (stat(path, &facts) != 0 || S_ISDIR(facts.st_mode));
}

static nnc_status read_input(const options *given, const nnc_graph *graph, size_t index,
                             const char *path, input_set *inputs) {
    const nnc_tensor *declared = nnc_graph_input(graph, index);
    input_slot *slot = &inputs->slots[index];
    if (!is_empty(slot))
        return fail_usage("input '%s' is given twice", printable(declared->name).text);
    if (!*path)
        return fail_usage("--input gives no file for '%s'", printable(declared->name).text);
    if (means_zeros(path)) {
        slot->fill = FILL_ZEROS;
        return NNC_OK;
    }
    slot->path = format_text("%s", path);
    nnc_tensor input = *declared;
    if (index > 0 || !given->pixels.frame.width) /* else --shape was for what the frame feeds */
        NNC_TRY(wanted_shape(given, graph, index, &input.shape));
    NNC_TRY(read_values(&given->pixels, &input, index, inputs));
    const nnc_shape *found = &slot->values.shape;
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
        while (vacant < inputs->count && !is_empty(&inputs->slots[vacant]))
            vacant++;
        if (vacant == inputs->count)
            return fail_listing_inputs(graph, "no input is left for", path);
        NNC_TRY(read_input(given, graph, vacant, path, inputs));
    }
    return NNC_OK;
}

/* Mistakes that would otherwise show only as wrong results. */
static void warn_of_pixel_options(const pixel_format *pixels, bool has_picture) {
    const bool has_pixels = has_picture || pixels->frame.width;
    if (!has_pixels && (pixels->mean.count || pixels->std.count || pixels->bgr))
        print_message("warning: --mean, --std and --bgr apply to pictures, and no --input is one");
    else if (!has_pixels && (pixels->letterbox || pixels->frame.crop_width))
        print_message("warning: --crop and --letterbox apply to pictures, and no --input is one");
    else if (pixels->std.count && fabs(pixels->std.values[0]) < 1)
        print_message("warning: pixels run from 0 to 255 here; if --mean and --std are for pixels "
                      "from 0 to 1, multiply both by 255");
}

static void fill_empty_slots(input_set *inputs, filler fill) {
    for (size_t i = 0; i < inputs->count; i++)
        if (is_empty(&inputs->slots[i]))
            inputs->slots[i].fill = fill;
}

static void warn_of_fillers(const input_set *inputs, const nnc_graph *graph, filler fill) {
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->slots[i].fill == fill)
            print_message("warning: no --input for %s, so it holds %s",
                          input_text(nnc_graph_input(graph, i)).text,
                          fill == FILL_ZEROS ? "zeros" : "seeded values");
}

nnc_status inputs_from_options(const options *given, nnc_graph *graph, filler missing) {
    const bool some_given = given->inputs.count > 0;
    input_set inputs = inputs_create(graph);
    nnc_status status = read_inputs(given, graph, &inputs);
    if (status == NNC_OK) {
        warn_of_pixel_options(&given->pixels, inputs.has_picture);
        if (missing == FILL_SEEDED || !some_given)
            fill_empty_slots(&inputs, missing);
        status = inputs_apply(&inputs, graph);
    }
    /* Neither seeded values alone nor zeros that were asked for are a surprise. */
    if (status == NNC_OK && (missing == FILL_SEEDED ? some_given : !some_given))
        warn_of_fillers(&inputs, graph, missing);
    inputs_release(&inputs);
    return status;
}
