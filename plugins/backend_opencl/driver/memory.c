/* The device's memory and queues, as the core sees them. A handle is a cl_mem, and a fence is a
 * cl_event. */
#include "driver/queue.h"

#include <inttypes.h>

/* Kernels take byte offsets as 32-bit numbers. */
#define LARGEST_ARENA UINT64_C(0xfffff000)

nnc_status memory_create(const backend *b, uint32_t type, uint64_t size, const uint64_t *extent,
                         cl_mem *memory) {
    cl_int code = CL_SUCCESS;
    if (type == MEMORY_BUFFER) {
        const cl_mem_flags place = b->device.shares_host_memory ? CL_MEM_ALLOC_HOST_PTR : 0;
        *memory = b->cl.clCreateBuffer(b->context, CL_MEM_READ_WRITE | place, size ? size : 1, NULL,
                                       &code);
        const nnc_status status = cl_check(b, code, "clCreateBuffer");
        return status ? b->host->explain(status, "%" PRIu64 " bytes of OpenCL memory", size)
                      : status;
    }
    const cl_image_format format = {CL_RGBA, type == MEMORY_IMAGE_F16 ? CL_HALF_FLOAT : CL_FLOAT};
    const cl_image_desc image = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = extent[0], .image_height = extent[1]};
    *memory = b->cl.clCreateImage(b->context, CL_MEM_READ_WRITE, &format, &image, NULL, &code);
    const nnc_status status = cl_check(b, code, "clCreateImage");
    return status ? b->host->explain(status, "an OpenCL image of %" PRIu64 " by %" PRIu64,
                                     extent[0], extent[1])
                  : status;
}

static nnc_status allocate(void *b, const nnc_buffer_spec *spec, void **handle) {
    cl_mem memory = NULL;
    NNC_TRY(memory_create(b, spec->memory_type, spec->size, spec->extent, &memory));
    *handle = memory;
    return NNC_OK;
}

static nnc_status import(void *self, void *native, uint64_t size, void **handle) {
    const backend *b = self;
    cl_context context = NULL;
    cl_mem_object_type type = 0;
    size_t held = 0;
    NNC_TRY(CL_CALL(b, clGetMemObjectInfo, native, CL_MEM_CONTEXT, sizeof context, &context, NULL));
    NNC_TRY(CL_CALL(b, clGetMemObjectInfo, native, CL_MEM_TYPE, sizeof type, &type, NULL));
    NNC_TRY(CL_CALL(b, clGetMemObjectInfo, native, CL_MEM_SIZE, sizeof held, &held, NULL));
    if (context != b->context || type != CL_MEM_OBJECT_BUFFER)
        return b->host->fail(NNC_ERROR_ARGUMENT,
                             "the cl_mem is not a buffer of this runtime's cl_context");
    if (held < size)
        return b->host->fail(NNC_ERROR_ARGUMENT,
                             "the cl_mem holds %zu bytes, but the tensor needs %" PRIu64, held,
                             size);
    NNC_TRY(CL_CALL(b, clRetainMemObject, native));
    *handle = native;
    return NNC_OK;
}

/* OpenCL lets a read or a write name the buffer's own host memory, and then only synchronizes. */
static nnc_status wrap(void *self, void *address, uint64_t size, void **handle) {
    const backend *b = self;
    cl_int code = CL_SUCCESS;
    *handle = b->cl.clCreateBuffer(b->context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, size,
                                   address, &code);
    return cl_check(b, code, "clCreateBuffer");
}

static void release(void *self, void *handle) {
    const backend *b = self;
    b->cl.clReleaseMemObject(handle);
}

static void *native(void *self, const char *name) {
    const backend *b = self;
    if (strcmp(name, "cl_context") == 0)
        return b->context;
    return strcmp(name, "cl_device_id") == 0 ? b->device.id : NULL;
}

static nnc_status create_queue(void *self, void **result) {
    const backend *b = self;
    queue *q = b->host->allocate(b->host, 1, sizeof *q);
    if (!q)
        return NNC_ERROR_NO_MEMORY;
    cl_int code = CL_SUCCESS;
    q->commands = b->cl.clCreateCommandQueue(b->context, b->device.id, 0, &code);
    if (code == CL_SUCCESS)
        *result = q;
    else
        b->host->release(b->host, q);
    return cl_check(b, code, "clCreateCommandQueue");
}

static cl_command_queue commands_of(const queue *q) {
    return q->commands;
}

static void destroy_queue(void *self, void *q) {
    const backend *b = self;
    b->cl.clReleaseCommandQueue(commands_of(q));
    b->host->release(b->host, q);
}

static nnc_status map(void *self, void *q, void *handle, uint64_t offset, uint64_t size,
                      uint32_t access, void **address) {
    const backend *b = self;
    const cl_map_flags flags = access == NNC_WRITE  ? CL_MAP_WRITE_INVALIDATE_REGION
                               : access == NNC_READ ? CL_MAP_READ
                                                    : CL_MAP_READ | CL_MAP_WRITE;
    cl_int code = CL_SUCCESS;
    *address = b->cl.clEnqueueMapBuffer(commands_of(q), handle, CL_TRUE, flags, offset, size, 0,
                                        NULL, NULL, &code);
    return cl_check(b, code, "clEnqueueMapBuffer");
}

static nnc_status unmap(void *b, void *q, void *handle, void *address) {
    return CL_CALL(b, clEnqueueUnmapMemObject, commands_of(q), handle, address, 0, NULL, NULL);
}

static nnc_status upload(void *b, void *q, void *handle, uint64_t offset, const void *from,
                         uint64_t size) {
    return CL_CALL(b, clEnqueueWriteBuffer, commands_of(q), handle, CL_FALSE, offset, size, from, 0,
                   NULL, NULL);
}

static nnc_status download(void *b, void *q, void *handle, uint64_t offset, void *to,
                           uint64_t size) {
    return CL_CALL(b, clEnqueueReadBuffer, commands_of(q), handle, CL_FALSE, offset, size, to, 0,
                   NULL, NULL);
}

static nnc_status zero(void *b, void *q, void *handle, uint64_t offset, uint64_t size) {
    static const uint8_t pattern = 0;
    return CL_CALL(b, clEnqueueFillBuffer, commands_of(q), handle, &pattern, 1, offset, size, 0,
                   NULL, NULL);
}

static nnc_status finish(void *b, void *q) {
    return queue_finish(b, q);
}

static nnc_status signal_fence(void *self, void *q, void **fence) {
    const backend *b = self;
    cl_event event = NULL;
    NNC_TRY(CL_CALL(b, clEnqueueMarkerWithWaitList, commands_of(q), 0, NULL, &event));
    const nnc_status status = CL_CALL(b, clFlush, commands_of(q));
    if (status == NNC_OK)
        *fence = event;
    else
        b->cl.clReleaseEvent(event);
    return status;
}

static nnc_status wait_for_fence(void *b, void *q, void *fence) {
    cl_event event = fence;
    return CL_CALL(b, clEnqueueBarrierWithWaitList, commands_of(q), 1, &event, NULL);
}

static void release_fence(void *self, void *fence) {
    const backend *b = self;
    b->cl.clReleaseEvent(fence);
}

static const nnc_device calls = {
    .struct_size = sizeof calls,
    .allocate = allocate,
    .import = import,
    .release = release,
    .native = native,
    .create_queue = create_queue,
    .destroy_queue = destroy_queue,
    .map = map,
    .unmap = unmap,
    .upload = upload,
    .download = download,
    .zero = zero,
    .finish = finish,
    .signal = signal_fence,
    .wait = wait_for_fence,
    .release_fence = release_fence,
};

void memory_describe(backend *b) {
    static const struct {
        const char *name;
        uint64_t texel_size;
    } types[] = {{"opencl", 0}, {"opencl image", 16}, {"opencl half image", 8}};
    const uint64_t alignment = b->device.alignment_bits / 8;
    const uint64_t largest = b->device.largest_allocation;
    for (int i = 0; i < MEMORY_TYPE_COUNT; i++) {
        const bool is_image = types[i].texel_size > 0;
        b->memory_types[i] = (nnc_memory_type){
            .struct_size = sizeof(nnc_memory_type),
            .size_kind = is_image ? NNC_SIZE_2D : NNC_SIZE_BYTES,
            .name = types[i].name,
            .alignment = is_image                         ? 1
                         : alignment < NNC_HOST_ALIGNMENT ? NNC_HOST_ALIGNMENT
                                                          : alignment,
            .largest_allocation = largest < LARGEST_ARENA ? largest : LARGEST_ARENA,
            .texel_size = types[i].texel_size};
        b->memory_type_list[i] = &b->memory_types[i];
    }
    b->calls = calls;
    b->calls.memory_type_count = b->uses_images ? MEMORY_TYPE_COUNT : 1;
    b->calls.memory_types = b->memory_type_list;
    if (b->device.shares_host_memory && b->family->wraps)
        b->calls.wrap = wrap;
}
