/* A model's life and settings. */
#include "ir/model.h"

#include "base/numbers.h"
#include "ir/files.h"

#include <nncore/util.h>

static void read_limits(model_state *model) {
    const settings *layer = model->settings;
    model->limits = (graph_limits){
        .nodes = settings_number(layer, "limits.nodes"),
        .rank = settings_number(layer, "limits.rank"),
        .nesting = settings_number(layer, "limits.nesting"),
        .tensor_bytes = smaller_of(settings_number(layer, "limits.tensor_bytes"), PTRDIFF_MAX),
        .folding = settings_number(layer, "limits.folding_bytes"),
        .total = settings_number(layer, "limits.total_bytes"),
    };
}

nnc_status model_begin(model_state *model, nnc_runtime *runtime, nnc_pool *pool) {
    *model = (model_state){runtime, settings_create(pool, runtime_settings(runtime))};
    if (!model->settings)
        return NNC_ERROR_NO_MEMORY;
    read_limits(model);
    return NNC_OK;
}

void model_end(model_state *model) {
    model_drop_folded_values(model);
    files_close(model->files);
}

nnc_status model_set(model_state *model, const char *key, const char *value) {
    NNC_TRY(settings_set(model->settings, key, value, "the graph's settings"));
    read_limits(model);
    return NNC_OK;
}
