/* Mapping a plugin's file. libltdl says "file not found" for every failure, binds lazily and has
 * no lock, and the system's loader crashes on a file that was cut short. So the file is looked at
 * first, then probed with dlopen() for the true cause of a failure. */
#include "base/c_locale.h"
#include "base/error.h"
#include "host/state.h"

#ifdef NNCORE_STANDALONE

nnc_status library_open(const char *path, plugin_query *query) {
    (void)path;
    (void)query;
    return error_set(NNC_ERROR_PLUGIN,
                     "a standalone build has only the plugins that are linked in");
}

#else

#include <nncore/util.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <ltdl.h>
#include <sys/stat.h>
#include <unistd.h>

typedef ElfW(Ehdr) elf_header;
typedef ElfW(Phdr) elf_segment;

static lock ltdl_lock;

static bool is_for_this_processor(const elf_header *header) {
    Dl_info self;
    if (!dladdr(&ltdl_lock, &self))
        return true;
    return header->e_machine == ((const elf_header *)self.dli_fbase)->e_machine;
}

static nnc_status check_contents(int descriptor) {
    struct stat facts;
    elf_header header;
    if (fstat(descriptor, &facts) != 0 ||
        pread(descriptor, &header, sizeof header, 0) != (ssize_t)sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return error_set(NNC_ERROR_PLUGIN, "it is not a shared library");
    if (!is_for_this_processor(&header))
        return error_set(NNC_ERROR_PLUGIN, "it was built for another kind of processor");
    const uint64_t size = (uint64_t)facts.st_size;
    for (size_t i = 0; i < header.e_phnum; i++) {
        elf_segment segment;
        const off_t position = (off_t)(header.e_phoff + i * sizeof segment);
        if (pread(descriptor, &segment, sizeof segment, position) != (ssize_t)sizeof segment ||
            (segment.p_type == PT_LOAD &&
             (segment.p_offset > size || segment.p_filesz > size - segment.p_offset)))
            return error_set(NNC_ERROR_PLUGIN, "the file is truncated");
    }
    return NNC_OK;
}

static nnc_status check_file(const char *path) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return error_set(NNC_ERROR_PLUGIN, "cannot open it: %s", format_errno().text);
    const nnc_status status = check_contents(descriptor);
    close(descriptor);
    return status;
}

static lt_dlhandle open_resident(const char *path) {
    static bool initialized;
    lt_dladvise advice = NULL;
    lt_dlhandle handle = NULL;
    initialized = initialized || lt_dlinit() == 0;
    if (!initialized || lt_dladvise_init(&advice) != 0)
        return NULL;
    if (lt_dladvise_local(&advice) == 0 && lt_dladvise_resident(&advice) == 0)
        handle = lt_dlopenadvise(path, advice);
    lt_dladvise_destroy(&advice);
    return handle;
}

/* The loader's message has a colon after the file at fault, which may be one that the plugin needs.
 */
static nnc_status explain_loader(const char *path) {
    locale_t previous = c_locale_enter();
    const char *cause = dlerror();
    c_locale_leave(previous);
    const char *named = strstr(cause, path);
    if (named && named[strlen(path)] == ':')
        return error_set(NNC_ERROR_PLUGIN, "%s", named + strlen(path) + strlen(": "));
    return error_set(NNC_ERROR_PLUGIN, "it lacks a library: %s", cause);
}

static nnc_status find_query(const char *path, plugin_query *query) {
    void *probe = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!probe)
        return explain_loader(path);
    lt_dlhandle handle = open_resident(path);
    void *symbol = handle ? lt_dlsym(handle, "nnc_plugin_query") : NULL;
    dlclose(probe);
    memcpy(query, &symbol, sizeof symbol);
    if (!handle)
        return error_set(NNC_ERROR_PLUGIN, "libltdl could not load it");
    if (!symbol)
        return error_set(NNC_ERROR_PLUGIN, "it is not an nncore plugin: it does not export "
                                           "nnc_plugin_query");
    return NNC_OK;
}

nnc_status library_open(const char *path, plugin_query *query) {
    NNC_TRY(check_file(path));
    NNC_TRY(lock_acquire(&ltdl_lock));
    const nnc_status status = find_query(path, query);
    lock_release(&ltdl_lock);
    return status;
}

#endif
