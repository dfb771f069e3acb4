/* Creating and destroying runtimes, as applications call it. */
#include "host/runtime.h"
#include "api/host_table.h"
#include "base/error.h"
#include "base/sized.h"

#include <nncore/util.h>

const char *nnc_version(void) {
    return NNCORE_VERSION;
}

static nnc_status read_options(const nnc_runtime_options *given, nnc_runtime_options *options) {
    *options = (nnc_runtime_options){sizeof *options};
    if (given && !copy_sized(options, sizeof *options, given))
        return error_set(NNC_ERROR_ARGUMENT, "nnc_runtime_options.struct_size is not set");
    if (!options->allocator.allocate != !options->allocator.release)
        return error_set(NNC_ERROR_ARGUMENT, "an allocator needs both allocate and release");
    if (!options->allocator.allocate)
        options->allocator = system_allocator;
    return NNC_OK;
}

nnc_status nnc_runtime_create(const nnc_runtime_options *options, nnc_runtime **runtime) {
    if (!runtime)
        return error_set(NNC_ERROR_ARGUMENT, "nnc_runtime_create: `runtime` is NULL");
    *runtime = NULL;
    nnc_runtime_options own;
    NNC_TRY(read_options(options, &own));
    return runtime_create(&own, &host_table, runtime);
}

void nnc_runtime_destroy(nnc_runtime *runtime) {
    if (runtime)
        runtime_release(runtime);
}
