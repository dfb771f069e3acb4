/* An open OpenCL target: its options, its device, and what all its graphs share. */
#ifndef OPENCL_DRIVER_BACKEND_H
#define OPENCL_DRIVER_BACKEND_H

#include "driver/family.h"
#include "driver/loader.h"
#include "tuner/tuning_file.h"

#include <nncore/backend.h>
#include <nncore/util.h>

#include <pthread.h>

enum { MEMORY_BUFFER = 1, MEMORY_IMAGE_F32, MEMORY_IMAGE_F16, MEMORY_TYPE_COUNT = 3 };

typedef enum tune_mode { TUNE_RAPID, TUNE_NORMAL, TUNE_EXHAUSTIVE } tune_mode;
typedef enum storage_choice { STORAGE_AUTO, STORAGE_BUFFER, STORAGE_IMAGE } storage_choice;

/* [plugin.opencl]. Texts are NULL where they are not set. */
typedef struct options {
    const char *platform;
    const char *device;
    cl_device_type device_type;
    const gpu_family *family; /* NULL: the device's own */
    storage_choice storage;
    bool half;
    bool verify;
    bool tune;
    tune_mode tune_mode;
    const char *tuning_file;
} options;

enum { NAME_SIZE = 256, MOST_DIMENSIONS = 16 };

typedef struct device_facts {
    cl_platform_id platform;
    cl_device_id id;
    char platform_name[NAME_SIZE], name[NAME_SIZE], vendor[NAME_SIZE], driver[NAME_SIZE];
    uint64_t fingerprint; /* of all its names and versions, whole: those above may be cut short */
    cl_device_type type;
    cl_device_fp_config float_config;
    cl_bool available, has_compiler, little_endian, has_images, shares_host_memory;
    cl_uint compute_units, alignment_bits;
    cl_ulong largest_allocation, local_memory;
    size_t largest_group, longest_sides[MOST_DIMENSIONS]; /* of a work-group */
    size_t image_width, image_height;
    bool has_half, has_long, has_old_language;
    bool has_exact_halves; /* they round to nearest, and have denormals and infinities */
} device_facts;

typedef struct built_program built_program;

typedef struct backend {
    const nnc_host *host;
    opencl_api cl;
    options options;
    device_facts device;
    const gpu_family *family;
    bool uses_images;
    cl_context context;

    char description[4 * NAME_SIZE];
    nnc_backend_info info;
    nnc_device calls;
    nnc_memory_type memory_types[MEMORY_TYPE_COUNT];
    const nnc_memory_type *memory_type_list[MEMORY_TYPE_COUNT];

    /* Held while a task is prepared. It guards what follows, and lets one tuner time at once. */
    pthread_mutex_t lock;
    built_program *programs;
    tuning_table tuning;
    bool saves_tuning;
    unsigned tuned_count;
    unsigned fault_count; /* times that a kernel did not build, launch or give known results */
    bool has_warned;      /* of those */
} backend;

extern const char *const option_keys[];
nnc_status options_read(const nnc_host *host, options *chosen);

/* The best device that the options allow, or NNC_ERROR_UNSUPPORTED and the reason. */
nnc_status device_choose(const backend *b, device_facts *chosen);

/* Fills in b->calls and the memory types. */
void memory_describe(backend *b);
/* A buffer of `size` bytes, or an image of `extent` texels. */
nnc_status memory_create(const backend *b, uint32_t type, uint64_t size, const uint64_t *extent,
                         cl_mem *memory);

/* NNC_OK for CL_SUCCESS; else a failure whose message names the call and the code. */
nnc_status cl_check(const backend *b, cl_int code, const char *call);
#define CL_CALL(b, function, ...)                                                                  \
    cl_check(b, ((const backend *)(b))->cl.function(__VA_ARGS__), #function)

/* A new kernel object. Its program comes from memory, else the host's cache, else the source. The
 * caller holds the lock. NNC_ERROR_UNSUPPORTED means that the compiler will not have it. */
nnc_status kernel_create(backend *b, const char *name, const char *build_options,
                         cl_kernel *kernel);

typedef enum verdict { VERDICT_NONE, VERDICT_RIGHT, VERDICT_WRONG } verdict;

/* On a program that kernel_create() has built, in groups of one size: from memory, else the cache.
 */
verdict verdict_recall(backend *b, const char *name, const char *build_options,
                       const uint32_t group[2]);
nnc_status verdict_keep(backend *b, const char *name, const char *build_options,
                        const uint32_t group[2], verdict found);

void programs_release(backend *b);

#endif
