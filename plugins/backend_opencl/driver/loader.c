/* Finding the ICD loader, and the functions in it. */
#include "driver/loader.h"

#include <nncore/util.h>

#include <dlfcn.h>

#define LOADER "libOpenCL.so.1"
#define ENTRY(name) {#name, offsetof(opencl_api, name)},

static const struct {
    const char *name;
    size_t offset;
} entries[] = {OPENCL_FUNCTIONS(ENTRY)};

nnc_status opencl_load(const nnc_host *host, opencl_api *api) {
    /* An OpenCL that the application links or preloads comes first, as it would if we linked one.
     * The loader is never closed, since drivers' threads and exit handlers outlive their use. */
    void *library = RTLD_DEFAULT;
    if (!dlsym(RTLD_DEFAULT, "clGetPlatformIDs") &&
        !(library = dlopen(LOADER, RTLD_NOW | RTLD_LOCAL)))
        return host->fail(NNC_ERROR_UNSUPPORTED, "no OpenCL loader is installed (%s)", dlerror());
    for (size_t i = 0; i < NNC_COUNT(entries); i++) {
        void *function = dlsym(library, entries[i].name);
        if (!function)
            return host->fail(NNC_ERROR_UNSUPPORTED, "the OpenCL loader lacks %s, of OpenCL 1.2",
                              entries[i].name);
        memcpy((char *)api + entries[i].offset, &function, sizeof function);
    }
    return NNC_OK;
}
