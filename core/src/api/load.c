/* Loading a model: choosing the format that reads it. */
#include "api/graph.h"
#include "base/error.h"
#include "compile/specialize/specialize.h"
#include "ir/build.h"
#include "ir/files.h"
#include "ir/state.h"

#include <nncore/format.h>
#include <nncore/util.h>

#include <stdio.h>

typedef struct model_source {
    nnc_model_source view;
    model_state *model;
} model_source;

static nnc_status map_sibling(const nnc_model_source *source, const char *relative_path,
                              const void **data, size_t *size) {
    return files_map_sibling(((const model_source *)source)->model->files, relative_path, data,
                             size);
}

static nnc_status choose_format(const nnc_runtime *runtime, const nnc_model_source *source,
                                const offer **chosen) {
    static const char lfs_pointer[] = "version https://git-lfs";
    if (source->size == 0)
        return error_set(NNC_ERROR_MODEL, "the model is empty");
    if (source->size >= sizeof lfs_pointer &&
        memcmp(source->data, lfs_pointer, strlen(lfs_pointer)) == 0)
        return error_set(NNC_ERROR_MODEL, "this is a Git LFS pointer, not the model itself");
    char names[256] = "";
    int32_t surest = NNC_MATCH_NO;
    const offer *candidate = NULL;
    for (size_t i = 0; (candidate = runtime_offer(runtime, NNC_TABLE_FORMAT, i)); i++) {
        const nnc_format *format = candidate->table;
        const size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", format->name);
        const int32_t sureness = format->match(source);
        if (sureness > surest) {
            surest = sureness;
            *chosen = candidate;
        }
    }
    if (*chosen)
        return NNC_OK;
    if (!names[0])
        return error_set(NNC_ERROR_PLUGIN, "no plugin that reads a model format is loaded");
    return error_set(NNC_ERROR_MODEL, "not a model in any format that is loaded (%s)", names);
}

/* Nobody could even fill such an input, so the model is refused at once: by its operators if they
 * are unsupported too, since that says more. */
static nnc_status check_input_types(nnc_graph *graph) {
    for (size_t i = 0; i < graph->inputs.count; i++) {
        if (nnc_type_size(graph->inputs.items[i]->type) > 0)
            continue;
        NNC_TRY(survey_source(&main_graph_of(graph)->compiler));
        return graph_check_size(graph, graph->inputs.items[i]);
    }
    return NNC_OK;
}

/* The bytes are those of the file at `path`, or without one those given. */
static nnc_status parse(nnc_graph *graph, const char *path, model_source *source) {
    const offer *chosen = NULL;
    source->model = graph->model;
    if (path)
        NNC_TRY(
            files_open(graph->model, graph->pool, path, &source->view.data, &source->view.size));
    const nnc_status status = choose_format(graph->model->runtime, &source->view, &chosen);
    if (!chosen)
        return status;
    const nnc_format *format = chosen->table;
    return format->read(chosen->host, &source->view, graph);
}

static nnc_status read_model(nnc_graph *graph, const char *path, model_source *source) {
    const nnc_status status = parse(graph, path, source);
    NNC_TRY(files_end_reading(graph->model->files, status));
    files_give_back_all(graph->model->files);
    NNC_TRY(nnc_graph_status(graph));
    const char *pairs = settings_text(graph->model->settings, "graph.state");
    if (pairs)
        NNC_TRY(graph_pair_state(graph, pairs, false));
    return check_input_types(graph);
}

static nnc_status load(nnc_runtime *runtime, const char *path, const void *data, size_t size,
                       nnc_graph **graph) {
    model_source source = {.view = {.struct_size = sizeof source.view,
                                    .name = path ? path : "model in memory",
                                    .data = data,
                                    .size = size,
                                    .map_sibling = map_sibling}};
    NNC_TRY(nnc_graph_create(runtime, graph));
    const nnc_status status = path || data
                                  ? read_model(*graph, path, &source)
                                  : error_set(NNC_ERROR_ARGUMENT, "no path or bytes were given");
    if (status != NNC_OK) {
        nnc_graph_destroy(*graph);
        *graph = NULL;
    }
    return error_explain(status, "%s", source.view.name);
}

nnc_status nnc_graph_load(nnc_runtime *runtime, const char *path, nnc_graph **graph) {
    return load(runtime, path, NULL, 0, graph);
}

nnc_status nnc_graph_load_memory(nnc_runtime *runtime, const void *data, size_t size,
                                 nnc_graph **graph) {
    return load(runtime, NULL, data, size, graph);
}
