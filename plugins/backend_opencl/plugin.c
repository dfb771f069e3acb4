/* The plugin's entry: the targets `opencl` and `clvk`. */
#include "compile/operators.h"
#include "tuner/tuner.h"

#include <stdio.h>

static void close_target(void *self) {
    backend *b = self;
    programs_release(b);
    tuning_clear(b->host, &b->tuning);
    if (b->context)
        b->cl.clReleaseContext(b->context);
    pthread_mutex_destroy(&b->lock);
    b->host->release(b->host, b);
}

static void describe(backend *b) {
    const device_facts *device = &b->device;
    const options *chosen = &b->options;
    const bool is_gpu = device->type & CL_DEVICE_TYPE_GPU;
    const bool is_cpu = !is_gpu && device->type & CL_DEVICE_TYPE_CPU;
    b->family = chosen->family ? chosen->family : family_of(device->vendor, device->name, is_cpu);
    b->uses_images =
        device->has_images && (chosen->storage == STORAGE_IMAGE ||
                               (chosen->storage == STORAGE_AUTO && b->family->likes_images));
    if (chosen->storage == STORAGE_IMAGE && !device->has_images)
        b->host->log(b->host, NNC_LOG_WARNING, "%s has no images, so buffers are used",
                     device->name);
    memory_describe(b);

    snprintf(b->description, sizeof b->description, "%s (%s, driver %s), %s, %s", device->name,
             device->platform_name, device->driver, b->uses_images ? "images" : "buffers",
             !chosen->half              ? "fp32"
             : device->has_exact_halves ? "fp16"
                                        : "fp16 storage");
    b->info = (nnc_backend_info){.struct_size = sizeof b->info,
                                 .precisions = 1U << NNC_FLOAT16,
                                 .significand_bits = chosen->half ? 11 : 0,
                                 .device_kind = is_gpu   ? NNC_DEVICE_GPU
                                                : is_cpu ? NNC_DEVICE_CPU
                                                         : NNC_DEVICE_OTHER,
                                 .description = b->description,
                                 .family = b->family->is_cpu ? NULL : b->family->name,
                                 .device = &b->calls};
}

static nnc_status start(backend *b, const char *platform) {
    NNC_TRY(options_read(b->host, &b->options));
    if (platform)
        b->options.platform = platform;
    NNC_TRY(opencl_load(b->host, &b->cl));
    NNC_TRY(device_choose(b, &b->device));

    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)b->device.platform, 0};
    cl_int code = CL_SUCCESS;
    b->context = b->cl.clCreateContext(properties, 1, &b->device.id, NULL, NULL, &code);
    if (cl_check(b, code, "clCreateContext") != NNC_OK)
        return b->host->explain(NNC_ERROR_UNSUPPORTED, "%s cannot be used", b->device.name);
    describe(b);
    return tuner_open(b);
}

/* `platform` overrides the option of that name, unless it is NULL. */
static nnc_status open_on(const char *platform, const nnc_host *host, void **self,
                          const nnc_backend_info **info) {
    backend *b = host->allocate(host, 1, sizeof *b);
    if (!b)
        return NNC_ERROR_NO_MEMORY;
    b->host = host;
    pthread_mutex_init(&b->lock, NULL);
    const nnc_status status = start(b, platform);
    if (status != NNC_OK) {
        close_target(b);
        return status;
    }
    *self = b;
    *info = &b->info;
    return NNC_OK;
}

static nnc_status open_opencl(const nnc_host *host, void **self, const nnc_backend_info **info) {
    return open_on(NULL, host, self, info);
}

static nnc_status open_clvk(const nnc_host *host, void **self, const nnc_backend_info **info) {
    return open_on("clvk", host, self, info);
}

#define TARGET(name, rank)                                                                         \
    {                                                                                              \
        .struct_size = sizeof(nnc_backend), .device_kind = NNC_DEVICE_GPU, .priority = (rank),     \
        .target = #name, .operators = operator_names, .open = open_##name, .close = close_target,  \
        .claim = claim_node, .compile = compile_partition                                          \
    }

static const nnc_backend opencl = TARGET(opencl, 20);
static const nnc_backend clvk = TARGET(clvk, 10);
static const nnc_table tables[] = {{NNC_TABLE_BACKEND, &opencl}, {NNC_TABLE_BACKEND, &clvk}, {0}};

NNC_PLUGIN(.name = "backend_opencl", .version = NNCORE_VERSION, .tables = tables,
           .options = option_keys)
