/* Finds and reads the installed file, the user's file and the application's settings. */
#include "config/sources.h"

#include "base/error.h"
#include "config/ini.h"

#include <nncore/util.h>

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char own_folder[PATH_MAX];

/* A static library has no folder of its own, and its program's is none of its business. */
#ifndef NNCORE_STATIC
/* The loader may have been given a relative path, so this cannot wait until the application has had
 * a chance to change its working directory. */
__attribute__((constructor(101))) static void find_own_folder(void) {
    Dl_info library;
    if (dladdr(own_folder, &library) && strchr(library.dli_fname, '/') &&
        realpath(library.dli_fname, own_folder))
        *strrchr(own_folder, '/') = '\0';
    else
        own_folder[0] = '\0';
}
#endif

const char *library_folder(void) {
    return own_folder;
}

/* The length of PREFIX in PREFIX/lib, PREFIX/lib64 or PREFIX/lib/TRIPLET; negative otherwise. */
static int prefix_length(const char *folder) {
    const char *end = folder + strlen(folder);
    for (int depth = 0; depth < 2; depth++) {
        end = memrchr(folder, '/', (size_t)(end - folder));
        if (!end)
            break;
        if (strncmp(end, "/lib", 4) == 0)
            return (int)(end - folder);
    }
    return -1;
}

static bool config_exists_below(const char *folder, int length, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%.*s/etc/nncore.ini", length, folder);
    return access(path, F_OK) == 0;
}

/* It is in PREFIX/etc, or beside a PREFIX named usr. */
static bool find_installed_config(const char *folder, char path[PATH_MAX]) {
    const int length = prefix_length(folder);
    if (length < 0)
        return false;
    return config_exists_below(folder, length, path) ||
           (length >= 4 && strncmp(folder + length - 4, "/usr", 4) == 0 &&
            config_exists_below(folder, length - 4, path));
}

static nnc_status read_assignment(settings *layer, nnc_pool *pool, const char *assignment,
                                  const char *origin) {
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return error_set(NNC_ERROR_CONFIG, "%s: expected SECTION.KEY=VALUE, not '%s'", origin,
                         assignment);
    const char *key = pool_format(pool, "%.*s", (int)(equals - assignment), assignment);
    return key ? settings_set(layer, key, equals + 1, origin) : NNC_ERROR_NO_MEMORY;
}

nnc_status settings_read_sources(settings *layer, nnc_pool *pool,
                                 const nnc_runtime_options *options) {
    char installed[PATH_MAX];
    if (find_installed_config(own_folder, installed))
        NNC_TRY(ini_read_file(&options->allocator, layer, installed));

    const char *own = options->config_file ? options->config_file : secure_getenv("NNCORE_CONFIG");
    if (own && *own)
        NNC_TRY(ini_read_file(&options->allocator, layer, own));

    const char *origin = options->settings_origin ? options->settings_origin : "application";
    for (const char *const *next = options->settings; next && *next; next++)
        NNC_TRY(read_assignment(layer, pool, *next, origin));
    return NNC_OK;
}
