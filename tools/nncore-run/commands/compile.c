/* nncore-run compile MODEL */
#include "cli/session.h"
#include "commands/commands.h"
#include "support/json.h"

#include <nncore/inventory.h>
#include <nncore/report.h>

static const char *cache_directory(const nnc_runtime *runtime) {
    const nnc_setting *setting = NULL;
    for (size_t i = 0; (setting = nnc_runtime_setting(runtime, i)); i++)
        if (strcmp(setting->key, "cache.directory") == 0)
            return setting->value;
    return "";
}

nnc_status command_compile(const options *given, nnc_runtime *runtime) {
    const char *directory = cache_directory(runtime);
    if (!*directory || strcmp(directory, "none") == 0)
        return fail_usage("compile needs a folder to fill: --set cache.directory=DIR");
    nnc_graph *graph = NULL;
    nnc_status status = open_model(given, runtime, &graph);
    if (status == NNC_OK)
        status = nnc_graph_compile(graph);
    nnc_graph_destroy(graph);
    NNC_TRY(status);
    if (!given->json) {
        printf("Compiled %s into %s\n", given->operands.words[0], directory);
        return NNC_OK;
    }
    json_object *out = json_create();
    json_add_string(out, "model", given->operands.words[0]);
    json_add_string(out, "directory", directory);
    json_print(out);
    return NNC_OK;
}
