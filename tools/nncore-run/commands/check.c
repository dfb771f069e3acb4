/* nncore-run check DIR... */
#include "cli/inputs.h"
#include "cli/verdicts.h"
#include "commands/commands.h"
#include "data/compare.h"
#include "support/allocate.h"
#include "support/files.h"
#include "support/json.h"
#include "support/text.h"

#include <dirent.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* FOLDER/NAME with the first extension for which it exists, or NULL. The caller frees it. */
static char *find_file(const char *folder, const char *name, const char *extension,
                       const char *other_extension) {
    char *path = format_text("%s/%s%s", folder, name, extension);
    if (access(path, F_OK) == 0)
        return path;
    free(path);
    return other_extension ? find_file(folder, name, other_extension, NULL) : NULL;
}

static char *find_tensor_file(const char *folder, const char *role, size_t index) {
    char name[64];
    snprintf(name, sizeof name, "%s_%zu", role, index);
    return find_file(folder, name, ".pb", ".npy");
}

/* Leaves the number as it is if the key is absent. It may stand in quotes. */
static nnc_status read_bound(json_object *document, const char *key, double *number) {
    json_object *value = NULL;
    if (!json_object_object_get_ex(document, key, &value))
        return NNC_OK;
    const char *text = value ? json_object_get_string(value) : "";
    char *end = NULL;
    *number = strtod(text, &end);
    if (end == text || *end || !isfinite(*number) || *number < 0)
        return fail("data.json: \"%s\" must be a number that is not negative", key);
    return NNC_OK;
}

static nnc_status read_tolerance(const char *folder, tolerance *allowed) {
    char *path = find_file(folder, "data", ".json", NULL);
    if (!path)
        return NNC_OK;
    json_object *document = NULL;
    nnc_status status = json_read_object(path, &document);
    if (status == NNC_OK)
        status = read_bound(document, "rtol", &allowed->relative);
    if (status == NNC_OK)
        status = read_bound(document, "atol", &allowed->absolute);
    json_object_put(document);
    free(path);
    return status;
}

/* ONNX's older test data stores bfloat16 as uint16. */
static void restore_bfloat16(array *values, const nnc_tensor *tensor) {
    if (values->type == NNC_UINT16 && tensor->type == NNC_BFLOAT16)
        values->type = NNC_BFLOAT16;
}

/* The input that a .pb file names, else the one at the file's own position. */
static size_t place_of(const nnc_graph *graph, const array *values, size_t position) {
    for (size_t i = 0; values->name && i < nnc_graph_input_count(graph); i++)
        if (strcmp(nnc_graph_input(graph, i)->name, values->name) == 0)
            return i;
    return position;
}

static nnc_status read_set_inputs(const char *folder, const nnc_graph *graph, input_set *inputs) {
    for (size_t i = 0; i < inputs->count; i++) {
        char *path = find_tensor_file(folder, "input", i);
        if (!path)
            return fail("there is no input_%zu.pb or .npy, and the model has %zu inputs", i,
                        inputs->count);
        array values = {0};
        nnc_status status = array_read(path, &values);
        const size_t place = place_of(graph, &values, i);
        if (status == NNC_OK && inputs->slots[place].path)
            status = fail("%s is for the same input as %s", path, inputs->slots[place].path);
        if (status != NNC_OK) {
            array_release(&values);
            free(path);
            return status;
        }
        restore_bfloat16(&values, nnc_graph_input(graph, place));
        inputs->slots[place] = (input_slot){path, values};
    }
    return NNC_OK;
}

/* NumPy users save whatever float width they computed in, so only a .pb file's is binding. */
static nnc_status compare_output(const char *path, const nnc_tensor *tensor, const void *data,
                                 tolerance allowed) {
    array expected = {0};
    nnc_status status = array_read(path, &expected);
    restore_bfloat16(&expected, tensor);
    const bool any_float = has_extension(path, ".npy") && nnc_type_is_float(expected.type) &&
                           nnc_type_is_float(tensor->type);
    if (status == NNC_OK && expected.type != tensor->type && !any_float)
        status = fail("it is %s, but %s was expected", nnc_type_name(tensor->type),
                      nnc_type_name(expected.type));
    if (status == NNC_OK)
        status = compare_elements(tensor, data, &expected, allowed);
    array_release(&expected);
    return status;
}

static nnc_status compare_outputs(const char *folder, nnc_graph *graph, tolerance allowed) {
    nnc_status status = NNC_OK;
    for (size_t i = 0; i < nnc_graph_output_count(graph) && status == NNC_OK; i++) {
        const nnc_tensor *tensor = NULL;
        const void *data = nnc_context_output(nnc_graph_context(graph), i, &tensor);
        char *path = find_tensor_file(folder, "output", i);
        status = path ? compare_output(path, tensor, data, allowed)
                      : fail("there is no output_%zu.pb or .npy", i);
        status = explain(status, "output %zu '%s'", i, printable(tensor->name).text);
        free(path);
    }
    return status;
}

static nnc_status refuse_surplus(const char *folder, const char *role, size_t count) {
    char *surplus = find_tensor_file(folder, role, count);
    const nnc_status status =
        surplus ? fail("there is an %s_%zu, but the model has only %zu", role, count, count)
                : NNC_OK;
    free(surplus);
    return status;
}

static nnc_status check_set(const char *folder, nnc_graph *graph, tolerance allowed) {
    input_set inputs = inputs_create(graph);
    nnc_status status = read_set_inputs(folder, graph, &inputs);
    if (status == NNC_OK)
        status = inputs_apply(&inputs, graph);
    inputs_release(&inputs);
    NNC_TRY(status);
    NNC_TRY(refuse_surplus(folder, "input", nnc_graph_input_count(graph)));
    NNC_TRY(refuse_surplus(folder, "output", nnc_graph_output_count(graph)));
    NNC_TRY(nnc_context_run(nnc_graph_context(graph)));
    return compare_outputs(folder, graph, allowed);
}

static int is_data_set(const struct dirent *entry) {
    return starts_with(entry->d_name, "test_data_set_");
}

/* The sets run in order on one context, so that state carries over. */
static nnc_status check_sets(const char *folder, nnc_graph *graph, double share) {
    tolerance allowed = {.relative = 1e-3, .absolute = 1e-5, .of_largest = share};
    NNC_TRY(read_tolerance(folder, &allowed));
    if (nnc_graph_output_count(graph) == 0)
        return fail("the model has no output to compare");
    struct dirent **sets = NULL;
    const int count = scandir(folder, &sets, is_data_set, versionsort);
    nnc_status status = count > 0 ? NNC_OK : fail("it has no test_data_set_N folder");
    for (int i = 0; i < count; i++) {
        char *path = format_text("%s/%s", folder, sets[i]->d_name);
        if (status == NNC_OK) {
            status = check_set(path, graph, allowed);
            if (status != NNC_ERROR_UNSUPPORTED)
                status = explain(status, "%s", sets[i]->d_name);
        }
        free(path);
        free(sets[i]);
    }
    free(sets);
    return status;
}

static nnc_status check_folder(nnc_runtime *runtime, const char *folder, double share) {
    struct stat facts;
    if (stat(folder, &facts) != 0)
        return fail("there is no such folder");
    if (!S_ISDIR(facts.st_mode))
        return fail("it is a file; give the folder that holds a model and its test data");
    char *model = find_file(folder, "model", ".onnx", ".tflite");
    if (!model)
        return fail("it holds neither model.onnx nor model.tflite");
    nnc_graph *graph = NULL;
    nnc_status status = nnc_graph_load(runtime, model, &graph);
    if (status == NNC_OK)
        status = check_sets(folder, graph, share);
    nnc_graph_destroy(graph);
    free(model);
    return status;
}

nnc_status command_check(const options *given, nnc_runtime *runtime) {
    verdict_list list = verdicts_begin(given->json);
    for (size_t i = 0; i < given->operands.count; i++) {
        const char *folder = given->operands.words[i];
        const nnc_status status = check_folder(runtime, folder, given->tolerance);
        if (status == NNC_OK)
            verdicts_add(&list, PASSED, folder, "");
        else
            verdicts_add(&list, status == NNC_ERROR_UNSUPPORTED ? SKIPPED : FAILED, folder,
                         failure_message(status));
    }
    verdicts_end(&list);
    return list.counts[FAILED] || (given->strict && list.counts[SKIPPED]) ? TOOL_REPORTED : NNC_OK;
}
