/* Opening backends, each once, when its target is first wanted. */
#include "base/error.h"
#include "base/sized.h"
#include "host/state.h"

#include <nncore/util.h>

#include <stdio.h>

static const char *device_kind_name(int32_t kind) {
    return kind == NNC_DEVICE_CPU ? "cpu" : kind == NNC_DEVICE_GPU ? "gpu" : "other";
}

static nnc_status adopt_info(nnc_pool *pool, const nnc_backend_info *theirs, target *opened) {
    copy_sized(&opened->info, sizeof opened->info, theirs);
    if (!opened->info.description)
        return error_set(NNC_ERROR_PLUGIN, "target '%s' opened without describing its device",
                         opened->table->target);
    if (!opened->info.device)
        return NNC_OK;
    return error_explain(adopt_device(pool, &opened->info.device), "target '%s'",
                         opened->table->target);
}

static nnc_status open_backend(nnc_runtime *runtime, offer_entry *entry) {
    const offer *backend = &entry->offer;
    target opened = {backend->table, backend->plugin, backend->host};
    const nnc_backend_info *info = NULL;
    NNC_TRY(opened.table->open(opened.host, &opened.backend, &info));
    const nnc_status status = adopt_info(runtime->pool, info, &opened);
    if (status != NNC_OK) {
        opened.table->close(opened.backend);
        return status;
    }
    entry->target = opened;
    entry->target_info = (nnc_target_info){
        .struct_size = sizeof(nnc_target_info),
        .device_kind = device_kind_name(opened.info.device_kind),
        .description = opened.info.description,
        .family = opened.info.family,
        .significand_bits = opened.info.significand_bits > 0 ? opened.info.significand_bits : 24,
    };
    entry->opened = true;
    if (opened.info.device)
        runtime->device_generation = fork_generation();
    return NNC_OK;
}

/* Only "not available here" is remembered: any other failure may pass. */
static nnc_status open_once(nnc_runtime *runtime, offer_entry *entry) {
    if (entry->opened)
        return NNC_OK;
    if (entry->refusal)
        return error_set(NNC_ERROR_UNSUPPORTED, "%s", entry->refusal);
    const nnc_status status = open_backend(runtime, entry);
    if (status != NNC_ERROR_UNSUPPORTED)
        return status;
    entry->refusal = pool_text(runtime->pool, nnc_last_error());
    return entry->refusal ? status : NNC_ERROR_NO_MEMORY;
}

nnc_status runtime_open_target(nnc_runtime *runtime, const offer *backend, const target **opened) {
    offer_entry *entry = (offer_entry *)backend;
    *opened = NULL;
    NNC_TRY(runtime_check_process(runtime));
    NNC_TRY(lock_acquire(&runtime->opening));
    const nnc_status status = open_once(runtime, entry);
    lock_release(&runtime->opening);
    *opened = status == NNC_OK ? &entry->target : NULL;
    return status;
}

static nnc_status refuse_unknown_target(const nnc_runtime *runtime) {
    const offer *backend = NULL;
    error_set(NNC_ERROR_UNSUPPORTED, "no plugin that loaded offers it; the targets are cpu, gpu");
    for (size_t i = 0; (backend = runtime_offer(runtime, NNC_TABLE_BACKEND, i)); i++)
        error_append(", %s", ((const nnc_backend *)backend->table)->target);
    return NNC_ERROR_UNSUPPORTED;
}

nnc_status runtime_open_target_named(nnc_runtime *runtime, const char *name,
                                     const target **opened) {
    const bool gpu = strcmp(name, "gpu") == 0;
    const bool by_kind = gpu || strcmp(name, "cpu") == 0;
    const int32_t kind = gpu ? NNC_DEVICE_GPU : NNC_DEVICE_CPU;
    char reason[ERROR_CAPACITY] = ""; /* of the first, which is the likeliest to be meant */
    const offer *candidate = NULL;
    for (size_t i = 0; (candidate = runtime_offer(runtime, NNC_TABLE_BACKEND, i)); i++) {
        const nnc_backend *table = candidate->table;
        if (by_kind ? table->device_kind != kind : strcmp(table->target, name) != 0)
            continue;
        nnc_status status = runtime_open_target(runtime, candidate, opened);
        if (status == NNC_OK && gpu && (*opened)->info.device_kind != NNC_DEVICE_GPU)
            status = error_set(NNC_ERROR_UNSUPPORTED, "%s runs on %s, which is not a GPU",
                               table->target, (*opened)->info.description);
        if (status != NNC_ERROR_UNSUPPORTED)
            return status;
        if (!reason[0])
            snprintf(reason, sizeof reason, "%s", nnc_last_error());
    }
    return reason[0] ? error_set(NNC_ERROR_UNSUPPORTED, "%s", reason)
                     : refuse_unknown_target(runtime);
}

bool backend_lists(const nnc_backend *backend, const nnc_node *node) {
    const size_t length = strlen(node->domain);
    for (const char *const *name = backend->operators; *name; name++) {
        if (length == 0 ? **name == node->op[0] && strcmp(*name, node->op) == 0
                        : strncmp(*name, node->domain, length) == 0 && (*name)[length] == '.' &&
                              strcmp(*name + length + 1, node->op) == 0)
            return true;
    }
    return false;
}
