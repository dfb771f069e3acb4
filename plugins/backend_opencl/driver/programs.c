/* Building programs, and keeping them: in memory while the target is open, and as binaries in the
 * host's cache. */
#include "driver/backend.h"
#include "driver/sources.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct group_verdict {
    uint32_t group[2], verdict;
} group_verdict;

struct built_program {
    built_program *next;
    cl_program program;
    bool rejected;           /* by the compiler, which is not asked again */
    char *compiler_log;      /* of a failed build; may be NULL */
    group_verdict *verdicts; /* as the cache holds them too */
    size_t verdict_count;
    const kernel_source *source;
    char build_options[];
};

static const kernel_source *source_named(const char *name) {
    const kernel_source *source = kernel_sources;
    while (strcmp(source->name, name) != 0)
        source++;
    return source;
}

/* Anything that could change the binary changes the key, so a stale entry is never asked for. */
static void cache_key(const backend *b, const built_program *entry, char key[NAME_SIZE]) {
    const char *const parts[] = {kernel_prelude, entry->source->text, entry->build_options};
    uint64_t hash = b->device.fingerprint;
    for (size_t i = 0; i < NNC_COUNT(parts); i++)
        hash = nnc_hash(hash, parts[i], strlen(parts[i]) + 1);
    snprintf(key, NAME_SIZE, "%s-%016" PRIx64, entry->source->name, hash);
}

static void verdicts_key(const backend *b, const built_program *entry, char key[NAME_SIZE]) {
    cache_key(b, entry, key);
    snprintf(key + strlen(key), NAME_SIZE - strlen(key), "-verdicts");
}

static nnc_status instantiate(const backend *b, const built_program *entry, cl_kernel *kernel) {
    cl_int code = CL_SUCCESS;
    *kernel = b->cl.clCreateKernel(entry->program, entry->source->name, &code);
    return cl_check(b, code, "clCreateKernel");
}

static void drop_program(const backend *b, built_program *entry) {
    if (entry->program)
        b->cl.clReleaseProgram(entry->program);
    entry->program = NULL;
}

/* False if there is no binary, or the driver will not have it. */
static bool load_binary(const backend *b, built_program *entry, const char *key,
                        cl_kernel *kernel) {
    size_t size = 0;
    void *binary = b->host->cache_load(b->host, key, &size);
    if (!binary)
        return false;
    const unsigned char *bytes = binary;
    entry->program =
        b->cl.clCreateProgramWithBinary(b->context, 1, &b->device.id, &size, &bytes, NULL, NULL);
    const bool loaded = entry->program &&
                        b->cl.clBuildProgram(entry->program, 1, &b->device.id, entry->build_options,
                                             NULL, NULL) == CL_SUCCESS &&
                        instantiate(b, entry, kernel) == NNC_OK;
    b->host->release(b->host, binary);
    if (!loaded)
        drop_program(b, entry);
    return loaded;
}

static bool store_binary(const backend *b, const built_program *entry, const char *key) {
    size_t size = 0;
    if (b->cl.clGetProgramInfo(entry->program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) ||
        size == 0)
        return false;
    unsigned char *binary = b->host->allocate(b->host, size, 1);
    const bool stored = binary &&
                        !b->cl.clGetProgramInfo(entry->program, CL_PROGRAM_BINARIES, sizeof binary,
                                                &binary, NULL) &&
                        b->host->cache_store(b->host, key, binary, size) == NNC_OK;
    b->host->release(b->host, binary);
    return stored;
}

static char *read_compiler_log(const backend *b, const built_program *entry) {
    size_t size = 0;
    b->cl.clGetProgramBuildInfo(entry->program, b->device.id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = size > 1 ? b->host->allocate(b->host, size + 1, 1) : NULL;
    if (log)
        b->cl.clGetProgramBuildInfo(entry->program, b->device.id, CL_PROGRAM_BUILD_LOG, size, log,
                                    NULL);
    return log;
}

static nnc_status report_build_failure(const backend *b, const built_program *entry, cl_int code) {
    const char *log = entry->compiler_log;
    const nnc_status status = log && *log
                                  ? b->host->fail(NNC_ERROR_DEVICE, "the compiler says: %s", log)
                                  : cl_check(b, code, "clBuildProgram");
    return b->host->explain(entry->rejected ? NNC_ERROR_UNSUPPORTED : status,
                            "cannot build %s.cl with %s", entry->source->name,
                            entry->build_options);
}

static nnc_status build_source(const backend *b, built_program *entry, cl_kernel *kernel) {
    const char *texts[] = {kernel_prelude, entry->source->text};
    cl_int code = CL_SUCCESS;
    entry->program =
        b->cl.clCreateProgramWithSource(b->context, NNC_COUNT(texts), texts, NULL, &code);
    NNC_TRY(cl_check(b, code, "clCreateProgramWithSource"));
    code = b->cl.clBuildProgram(entry->program, 1, &b->device.id, entry->build_options, NULL, NULL);
    if (code == CL_SUCCESS)
        return instantiate(b, entry, kernel);
    entry->compiler_log = read_compiler_log(b, entry);
    entry->rejected = code == CL_BUILD_PROGRAM_FAILURE;
    if (entry->rejected)
        b->host->log(b->host, NNC_LOG_INFO, "the driver cannot build %s.cl with %s",
                     entry->source->name, entry->build_options);
    return report_build_failure(b, entry, code);
}

static nnc_status build(const backend *b, built_program *entry, cl_kernel *kernel) {
    const nnc_host *host = b->host;
    char key[NAME_SIZE];
    cache_key(b, entry, key);
    if (load_binary(b, entry, key, kernel)) {
        host->log(host, NNC_LOG_INFO, "loaded program %s from the cache", key);
        verdicts_key(b, entry, key);
        size_t size = 0;
        entry->verdicts = host->cache_load(host, key, &size);
        entry->verdict_count = entry->verdicts ? size / sizeof *entry->verdicts : 0;
        return NNC_OK;
    }
    NNC_TRY(build_source(b, entry, kernel));
    host->log(host, NNC_LOG_INFO, "built program %s from source", key);

    /* Some drivers compile only when a kernel is made, and some again when asked for the binary. */
    const char *folder = host->option(host, "cache.directory");
    if (!(folder && strcmp(folder, "none") == 0) && !store_binary(b, entry, key))
        host->log(host, NNC_LOG_INFO, "could not keep program %s in the cache", key);
    return NNC_OK;
}

static built_program *find_program(const backend *b, const char *name, const char *build_options) {
    const kernel_source *source = source_named(name);
    built_program *entry = b->programs;
    while (entry && (entry->source != source || strcmp(entry->build_options, build_options) != 0))
        entry = entry->next;
    return entry;
}

static void release_entry(const backend *b, built_program *entry) {
    drop_program(b, entry);
    b->host->release(b->host, entry->compiler_log);
    b->host->release(b->host, entry->verdicts);
    b->host->release(b->host, entry);
}

nnc_status kernel_create(backend *b, const char *name, const char *build_options,
                         cl_kernel *kernel) {
    built_program *entry = find_program(b, name, build_options);
    b->fault_count += entry && entry->rejected;
    if (entry)
        return entry->rejected ? report_build_failure(b, entry, CL_BUILD_PROGRAM_FAILURE)
                               : instantiate(b, entry, kernel);

    const size_t options_size = strlen(build_options) + 1;
    entry = b->host->allocate(b->host, 1, sizeof *entry + options_size);
    if (!entry)
        return NNC_ERROR_NO_MEMORY;
    entry->source = source_named(name);
    memcpy(entry->build_options, build_options, options_size);
    const nnc_status status = build(b, entry, kernel);
    b->fault_count += entry->rejected;
    if (status == NNC_OK || entry->rejected) {
        entry->next = b->programs;
        b->programs = entry;
    } else {
        release_entry(b, entry);
    }
    return status;
}

verdict verdict_recall(backend *b, const char *name, const char *build_options,
                       const uint32_t group[2]) {
    const built_program *entry = find_program(b, name, build_options);
    for (size_t i = 0; i < entry->verdict_count; i++)
        if (memcmp(entry->verdicts[i].group, group, sizeof entry->verdicts->group) == 0)
            return entry->verdicts[i].verdict == VERDICT_RIGHT ? VERDICT_RIGHT : VERDICT_WRONG;
    return VERDICT_NONE;
}

/* If the cache cannot take it, the next start only checks again. */
nnc_status verdict_keep(backend *b, const char *name, const char *build_options,
                        const uint32_t group[2], verdict found) {
    built_program *entry = find_program(b, name, build_options);
    group_verdict *all = b->host->allocate(b->host, entry->verdict_count + 1, sizeof *all);
    if (!all)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; i < entry->verdict_count; i++)
        all[i] = entry->verdicts[i];
    all[entry->verdict_count++] = (group_verdict){{group[0], group[1]}, found};
    b->host->release(b->host, entry->verdicts);
    entry->verdicts = all;
    char key[NAME_SIZE];
    verdicts_key(b, entry, key);
    b->host->cache_store(b->host, key, all, entry->verdict_count * sizeof *all);
    return NNC_OK;
}

void programs_release(backend *b) {
    while (b->programs) {
        built_program *entry = b->programs;
        b->programs = entry->next;
        release_entry(b, entry);
    }
}
