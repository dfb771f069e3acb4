/* Choosing a device, and learning what it can do. */
#include "common/ascii.h"
#include "driver/backend.h"

#include <CL/cl_ext.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_LISTED = 64, PLATFORM_NOT_FOUND = -1001 };

#define FACT(query, field)                                                                         \
    { query, offsetof(device_facts, field), sizeof(((device_facts *)0)->field) }

static const struct {
    cl_device_info query;
    size_t offset, size;
} number_queries[] = {
    FACT(CL_DEVICE_TYPE, type),
    FACT(CL_DEVICE_SINGLE_FP_CONFIG, float_config),
    FACT(CL_DEVICE_AVAILABLE, available),
    FACT(CL_DEVICE_COMPILER_AVAILABLE, has_compiler),
    FACT(CL_DEVICE_ENDIAN_LITTLE, little_endian),
    FACT(CL_DEVICE_IMAGE_SUPPORT, has_images),
    FACT(CL_DEVICE_HOST_UNIFIED_MEMORY, shares_host_memory),
    FACT(CL_DEVICE_MAX_COMPUTE_UNITS, compute_units),
    FACT(CL_DEVICE_MEM_BASE_ADDR_ALIGN, alignment_bits),
    FACT(CL_DEVICE_MAX_MEM_ALLOC_SIZE, largest_allocation),
    FACT(CL_DEVICE_LOCAL_MEM_SIZE, local_memory),
    FACT(CL_DEVICE_MAX_WORK_GROUP_SIZE, largest_group),
    FACT(CL_DEVICE_MAX_WORK_ITEM_SIZES, longest_sides),
    FACT(CL_DEVICE_IMAGE2D_MAX_WIDTH, image_width),
    FACT(CL_DEVICE_IMAGE2D_MAX_HEIGHT, image_height),
};

/* The profile comes before the extensions, which may add to it. */
static const cl_device_info text_queries[] = {
    CL_DEVICE_NAME,    CL_DEVICE_VENDOR,           CL_DRIVER_VERSION,   CL_DEVICE_VERSION,
    CL_DEVICE_PROFILE, CL_DEVICE_OPENCL_C_VERSION, CL_DEVICE_EXTENSIONS};

static void take_text(device_facts *facts, cl_device_info query, const char *text) {
    facts->fingerprint = nnc_hash(facts->fingerprint, text, strlen(text) + 1);
    switch (query) {
    case CL_DEVICE_NAME:
        snprintf(facts->name, sizeof facts->name, "%s", text);
        break;
    case CL_DEVICE_VENDOR:
        snprintf(facts->vendor, sizeof facts->vendor, "%s", text);
        break;
    case CL_DRIVER_VERSION:
        snprintf(facts->driver, sizeof facts->driver, "%s", text);
        break;
    case CL_DEVICE_PROFILE:
        facts->has_long = strcmp(text, "EMBEDDED_PROFILE") != 0;
        break;
    case CL_DEVICE_OPENCL_C_VERSION:
        facts->has_old_language =
            ascii_starts_with(text, "OpenCL C 1.0") || ascii_starts_with(text, "OpenCL C 1.1");
        break;
    case CL_DEVICE_EXTENSIONS:
        facts->has_half = strstr(text, "cl_khr_fp16") != NULL;
        facts->has_long = facts->has_long || strstr(text, "cles_khr_int64");
        break;
    default:
        break;
    }
}

/* A text may be of any length: some drivers' versions name a date, a commit and a branch. */
static nnc_status read_text(const backend *b, device_facts *facts, cl_device_info query) {
    size_t size = 0;
    NNC_TRY(CL_CALL(b, clGetDeviceInfo, facts->id, query, 0, NULL, &size));
    char *text = b->host->allocate(b->host, size + 1, 1);
    if (!text)
        return NNC_ERROR_NO_MEMORY;
    const nnc_status status = CL_CALL(b, clGetDeviceInfo, facts->id, query, size, text, NULL);
    if (status == NNC_OK)
        take_text(facts, query, text);
    b->host->release(b->host, text);
    return status;
}

/* Some drivers list the extension but refuse the question, which counts as a no. */
static bool has_exact_halves(const backend *b, const device_facts *facts) {
    const cl_device_fp_config needed = CL_FP_ROUND_TO_NEAREST | CL_FP_DENORM | CL_FP_INF_NAN;
    cl_device_fp_config config = 0;
    return facts->has_half &&
           b->cl.clGetDeviceInfo(facts->id, CL_DEVICE_HALF_FP_CONFIG, sizeof config, &config,
                                 NULL) == CL_SUCCESS &&
           (config & needed) == needed;
}

static nnc_status read_facts(const backend *b, device_facts *facts) {
    facts->fingerprint =
        nnc_hash(NNC_HASH_SEED, facts->platform_name, strlen(facts->platform_name));
    for (size_t i = 0; i < NNC_COUNT(text_queries); i++)
        NNC_TRY(read_text(b, facts, text_queries[i]));
    for (size_t i = 0; i < NNC_COUNT(number_queries); i++)
        NNC_TRY(CL_CALL(b, clGetDeviceInfo, facts->id, number_queries[i].query,
                        number_queries[i].size, (char *)facts + number_queries[i].offset, NULL));
    facts->has_exact_halves = has_exact_halves(b, facts);
    return NNC_OK;
}

/* A small number is a position in the list, and anything else is part of the name. */
static bool is_wanted(const char *wanted, const char *name, cl_uint position) {
    if (!wanted)
        return true;
    if (strlen(wanted) <= 2 && strspn(wanted, "0123456789") == strlen(wanted))
        return strtoul(wanted, NULL, 10) == position;
    return ascii_contains(name, wanted);
}

/* NULL if the kernels can run on it. */
static const char *defect_of(const device_facts *facts) {
    if (!facts->available)
        return "is not available";
    if (!facts->has_compiler)
        return "has no compiler";
    if (!facts->little_endian)
        return "is big-endian";
    if (facts->has_old_language)
        return "lacks OpenCL C 1.2";
    if (!facts->has_long)
        return "lacks 64-bit integers";
    return NULL;
}

/* GPUs first; then a vendor's driver before a layer over Vulkan; then cards before built-ins. */
static int merit(const device_facts *facts) {
    const int kind = facts->type & CL_DEVICE_TYPE_GPU   ? 3
                     : facts->type & CL_DEVICE_TYPE_CPU ? 1
                                                        : 2;
    return 4 * kind + 2 * !ascii_contains(facts->platform_name, "clvk") +
           !facts->shares_host_memory;
}

typedef struct search {
    device_facts *best;
    char passed_over[4 * NAME_SIZE]; /* for the message, if nothing is found */
} search;

static void pass_over(search *s, const char *name, const char *reason) {
    const size_t used = strlen(s->passed_over);
    snprintf(s->passed_over + used, sizeof s->passed_over - used, "; '%.200s' %s", name, reason);
}

static nnc_status search_platform(const backend *b, cl_platform_id platform, cl_uint position,
                                  search *s) {
    device_facts facts = {.platform = platform};
    NNC_TRY(CL_CALL(b, clGetPlatformInfo, platform, CL_PLATFORM_NAME, sizeof facts.platform_name,
                    facts.platform_name, NULL));
    if (!is_wanted(b->options.platform, facts.platform_name, position)) {
        pass_over(s, facts.platform_name, "is not the platform asked for");
        return NNC_OK;
    }
    cl_device_id ids[MOST_LISTED];
    cl_uint count = 0;
    const cl_int code =
        b->cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_LISTED, ids, &count);
    if (code == CL_DEVICE_NOT_FOUND) {
        pass_over(s, facts.platform_name, "has no device");
        return NNC_OK;
    }
    NNC_TRY(cl_check(b, code, "clGetDeviceIDs"));
    for (cl_uint i = 0; i < count && i < MOST_LISTED; i++) {
        facts.id = ids[i];
        NNC_TRY(read_facts(b, &facts));
        if (!(facts.type & b->options.device_type))
            pass_over(s, facts.name, "is not of the type asked for");
        else if (!is_wanted(b->options.device, facts.name, i))
            pass_over(s, facts.name, "is not the device asked for");
        else if (defect_of(&facts))
            pass_over(s, facts.name, defect_of(&facts));
        else if (!s->best->id || merit(&facts) > merit(s->best))
            *s->best = facts;
    }
    return NNC_OK;
}

nnc_status device_choose(const backend *b, device_facts *chosen) {
    cl_platform_id platforms[MOST_LISTED];
    cl_uint count = 0;
    const cl_int code = b->cl.clGetPlatformIDs(MOST_LISTED, platforms, &count);
    if (code == PLATFORM_NOT_FOUND || (code == CL_SUCCESS && count == 0))
        return b->host->fail(NNC_ERROR_UNSUPPORTED, "no OpenCL platform is installed");
    NNC_TRY(cl_check(b, code, "clGetPlatformIDs"));

    /* One broken driver must not hide the devices of the others. */
    search s = {.best = chosen};
    nnc_status failure = NNC_OK;
    for (cl_uint i = 0; i < count && i < MOST_LISTED; i++) {
        const nnc_status status = search_platform(b, platforms[i], i, &s);
        failure = status == NNC_OK ? failure : status;
    }
    if (chosen->id)
        return NNC_OK;
    if (failure == NNC_ERROR_NO_MEMORY)
        return failure;
    return failure == NNC_OK
               ? b->host->fail(NNC_ERROR_UNSUPPORTED, "no OpenCL device fits%s", s.passed_over)
               : b->host->explain(NNC_ERROR_UNSUPPORTED, "no OpenCL device answers");
}
