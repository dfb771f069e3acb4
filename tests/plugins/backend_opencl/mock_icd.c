/* The mock driver's entry points. */
#include "mock_icd.h"

#include <CL/cl_icd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(misc-unused-parameters): OpenCL fixes these signatures. */

mock_state mock;
int mock_live_objects;

/* Every kind of object. The loader needs the table first. */
typedef struct object {
    const cl_icd_dispatch *table;
    int references;
    const mock_device *device; /* of a device, a context or a queue */
    void *context;             /* of memory */
    char *bytes;               /* of memory, or a program's source */
    size_t size;
    bool borrows; /* the bytes are the host's */
    cl_ulong duration;
} object;

static const cl_icd_dispatch table;
static object platforms[MOCK_PLATFORMS] = {{&table}, {&table}};
static object devices[MOCK_PLATFORMS][MOCK_DEVICES];

static cl_int outcome(const char *call) {
    if (++mock.calls != mock.fail_at)
        return CL_SUCCESS;
    mock.failed_call = call;
    return mock.failure;
}

#define MAY_FAIL()                                                                                 \
    if (outcome(__func__))                                                                         \
    return mock.failure

static cl_int misuse(cl_int code) {
    mock.misuses++;
    return code;
}

static void *create(cl_int code, cl_int *result) {
    if (result)
        *result = code;
    object *made = code ? NULL : calloc(1, sizeof *made);
    if (made) {
        *made = (object){&table, 1};
        mock_live_objects++;
    }
    return made;
}

static cl_int release(void *handle) {
    object *o = handle;
    if (--o->references == 0) {
        mock_live_objects--;
        free(o->borrows ? NULL : o->bytes);
        free(o);
    }
    return CL_SUCCESS;
}

static cl_int answer(const void *data, size_t size, size_t room, void *value, size_t *needed) {
    if (needed)
        *needed = size;
    if (value && room < size)
        return misuse(CL_INVALID_VALUE);
    if (value)
        memcpy(value, data, size);
    return CL_SUCCESS;
}

#define QUERY size_t room, void *value, size_t *needed
#define NUMBER(type, number) answer(&(type){number}, sizeof(type), room, value, needed)
#define TEXT(text) answer(text, strlen(text) + 1, room, value, needed)
#define OR(chosen, usual) ((chosen) ? (chosen) : (usual))
#define EVENTS cl_uint wait_count, const cl_event *wait_list, cl_event *event

static cl_int list_platforms(cl_uint room, cl_platform_id *list, cl_uint *count) {
    for (cl_uint i = 0; list && i < room && i < MOCK_PLATFORMS; i++)
        list[i] = (cl_platform_id)&platforms[i];
    if (count)
        *count = MOCK_PLATFORMS;
    return CL_SUCCESS;
}

static cl_int GetPlatformInfo(cl_platform_id platform, cl_platform_info name, QUERY) {
    MAY_FAIL();
    if (name == CL_PLATFORM_NAME)
        return TEXT((object *)platform == platforms ? "Mock" : "clvk");
    return TEXT(name == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd" : "OpenCL 1.2");
}

static cl_int GetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
                           cl_device_id *list, cl_uint *count) {
    MAY_FAIL();
    const ptrdiff_t p = (object *)platform - platforms;
    cl_uint found = 0;
    for (; found < MOCK_DEVICES && mock.devices[p][found].name; found++) {
        devices[p][found] = (object){&table, .device = &mock.devices[p][found]};
        if (list && found < room)
            list[found] = (cl_device_id)&devices[p][found];
    }
    *count = found;
    return found ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static cl_int GetDeviceInfo(cl_device_id id, cl_device_info name, QUERY) {
    MAY_FAIL();
    const mock_device *d = ((object *)id)->device;
    const size_t sides[] = {256, OR(d->tallest_group, 256), 64};
    if (name == CL_DEVICE_MAX_WORK_ITEM_SIZES)
        return answer(sides, sizeof sides, room, value, needed);
    const struct {
        cl_device_info name;
        const char *text;
        cl_ulong number;
        size_t size;
    } facts[] = {
        {CL_DEVICE_NAME, d->name},
        {CL_DEVICE_VENDOR, OR(d->vendor, "Nobody")},
        {CL_DRIVER_VERSION, OR(d->driver, "1")},
        {CL_DEVICE_VERSION, "OpenCL 1.2"},
        {CL_DEVICE_PROFILE, OR(d->profile, "FULL_PROFILE")},
        {CL_DEVICE_OPENCL_C_VERSION, OR(d->language, "OpenCL C 1.2")},
        {CL_DEVICE_EXTENSIONS, OR(d->extensions, "")},
        {CL_DEVICE_TYPE, NULL, OR(d->type, CL_DEVICE_TYPE_GPU), sizeof(cl_device_type)},
        {CL_DEVICE_SINGLE_FP_CONFIG, NULL, d->float_config, sizeof(cl_device_fp_config)},
        {CL_DEVICE_HALF_FP_CONFIG, NULL,
         OR(d->half_config, CL_FP_ROUND_TO_NEAREST | CL_FP_DENORM | CL_FP_INF_NAN),
         sizeof(cl_device_fp_config)},
        {CL_DEVICE_AVAILABLE, NULL, true, sizeof(cl_bool)},
        {CL_DEVICE_COMPILER_AVAILABLE, NULL, true, sizeof(cl_bool)},
        {CL_DEVICE_ENDIAN_LITTLE, NULL, true, sizeof(cl_bool)},
        {CL_DEVICE_IMAGE_SUPPORT, NULL, !d->lacks_images, sizeof(cl_bool)},
        {CL_DEVICE_HOST_UNIFIED_MEMORY, NULL, d->shares_host_memory, sizeof(cl_bool)},
        {CL_DEVICE_MAX_COMPUTE_UNITS, NULL, 4, sizeof(cl_uint)},
        {CL_DEVICE_MEM_BASE_ADDR_ALIGN, NULL, 1024, sizeof(cl_uint)},
        {CL_DEVICE_MAX_MEM_ALLOC_SIZE, NULL, OR(d->largest_allocation, 1 << 28), sizeof(cl_ulong)},
        {CL_DEVICE_LOCAL_MEM_SIZE, NULL, 1 << 15, sizeof(cl_ulong)},
        {CL_DEVICE_MAX_WORK_GROUP_SIZE, NULL, 256, sizeof(size_t)},
        {CL_DEVICE_IMAGE2D_MAX_WIDTH, NULL, 256, sizeof(size_t)},
        {CL_DEVICE_IMAGE2D_MAX_HEIGHT, NULL, 256, sizeof(size_t)},
    };
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        if (facts[i].name == name)
            return facts[i].text ? TEXT(facts[i].text)
                                 : answer(&facts[i].number, facts[i].size, room, value, needed);
    return misuse(CL_INVALID_VALUE);
}

static cl_context CreateContext(const cl_context_properties *properties, cl_uint count,
                                const cl_device_id *ids,
                                void (*notify)(const char *, const void *, size_t, void *),
                                void *user, cl_int *result) {
    object *context = create(outcome(__func__), result);
    if (context)
        context->device = ((object *)ids[0])->device;
    return (cl_context)context;
}

static cl_command_queue CreateCommandQueue(cl_context context, cl_device_id device,
                                           cl_command_queue_properties properties, cl_int *result) {
    object *queue = create(outcome(__func__), result);
    if (queue)
        queue->device = ((object *)device)->device;
    return (cl_command_queue)queue;
}

static cl_mem CreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *data,
                           cl_int *result) {
    const bool fits = size > 0 && size <= OR(((object *)context)->device->largest_allocation, size);
    const bool borrows = flags & CL_MEM_USE_HOST_PTR;
    object *memory = create(fits ? outcome(__func__) : misuse(CL_INVALID_BUFFER_SIZE), result);
    if (memory)
        *memory = (object){&table,
                           1,
                           .context = context,
                           .bytes = borrows ? data : calloc(size, 1),
                           .size = size,
                           .borrows = borrows};
    return (cl_mem)memory;
}

static cl_mem CreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                          const cl_image_desc *image, void *data, cl_int *result) {
    const bool fits = image->image_width - 1 < 256 && image->image_height - 1 < 256;
    mock.images++;
    return create(fits ? outcome(__func__) : misuse(CL_INVALID_IMAGE_SIZE), result);
}

static cl_int GetMemObjectInfo(cl_mem handle, cl_mem_info name, QUERY) {
    MAY_FAIL();
    const object *memory = (object *)handle;
    return name == CL_MEM_CONTEXT ? NUMBER(void *, memory->context)
           : name == CL_MEM_SIZE  ? NUMBER(size_t, memory->size)
                                  : NUMBER(cl_mem_object_type, CL_MEM_OBJECT_BUFFER);
}

static cl_int RetainMemObject(cl_mem memory) {
    MAY_FAIL();
    ((object *)memory)->references++;
    return CL_SUCCESS;
}

static cl_program CreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                          const size_t *lengths, cl_int *result) {
    object *program = create(outcome(__func__), result);
    FILE *source = program ? open_memstream(&program->bytes, &program->size) : NULL;
    for (cl_uint i = 0; source && i < count; i++)
        fputs(texts[i], source);
    if (source)
        fclose(source);
    return (cl_program)program;
}

static cl_program CreateProgramWithBinary(cl_context context, cl_uint count,
                                          const cl_device_id *ids, const size_t *sizes,
                                          const unsigned char **binaries, cl_int *statuses,
                                          cl_int *result) {
    if (sizes[0] != sizeof "binary" || memcmp(binaries[0], "binary", sizes[0]) != 0)
        return create(misuse(CL_INVALID_BINARY), result);
    return create(mock.rejects_binaries ? CL_INVALID_BINARY : outcome(__func__), result);
}

static cl_int BuildProgram(cl_program program, cl_uint count, const cl_device_id *ids,
                           const char *options, void (*notify)(cl_program, void *), void *user) {
    MAY_FAIL();
    const char *source = ((object *)program)->bytes;
    const bool exact_division = strstr(options, "-cl-fp32-correctly-rounded-divide-sqrt") != NULL;
    if (exact_division &&
        !(((object *)ids[0])->device->float_config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT))
        return misuse(CL_INVALID_BUILD_OPTIONS);
    if (source && mock.on_build)
        mock.on_build(source, options);
    mock.source_builds += source != NULL;
    mock.exact_division_builds += exact_division;
    mock.half_math_builds += strstr(options, "HALF_MATH") && !strstr(options, "COARSE_HALVES");
    const bool rejected = mock.rejected_option && strstr(options, mock.rejected_option);
    return mock.build_log || rejected ? CL_BUILD_PROGRAM_FAILURE : CL_SUCCESS;
}

static cl_int GetProgramBuildInfo(cl_program program, cl_device_id device,
                                  cl_program_build_info name, QUERY) {
    MAY_FAIL();
    return TEXT(OR(mock.build_log, ""));
}

static cl_int GetProgramInfo(cl_program program, cl_program_info name, QUERY) {
    MAY_FAIL();
    if (name == CL_PROGRAM_BINARY_SIZES)
        return NUMBER(size_t, sizeof "binary");
    memcpy(*(void **)value, "binary", sizeof "binary");
    return CL_SUCCESS;
}

static cl_kernel CreateKernel(cl_program program, const char *name, cl_int *result) {
    return create(outcome(__func__), result);
}

static cl_int GetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                     cl_kernel_work_group_info name, QUERY) {
    MAY_FAIL();
    return NUMBER(size_t, OR(mock.largest_kernel_group, 256));
}

static cl_int SetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    mock.argument_sets++;
    return outcome(__func__);
}

static cl_int enqueue(const char *call, cl_event *event) {
    const cl_int code = outcome(call);
    if (event && !code)
        *event = create(code, NULL);
    return code;
}

static cl_int EnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                                   const size_t *origin, const size_t *global, const size_t *local,
                                   EVENTS) {
    cl_ulong duration = 1000;
    for (cl_uint i = 0; i < rank; i++) {
        if (global[i] == 0 || global[i] % local[i] != 0)
            return misuse(CL_INVALID_WORK_GROUP_SIZE);
        duration += i < 2 ? 1000 * (cl_ulong)labs((long)(local[i] - mock.fastest_group[i])) : 0;
    }
    if (local[0] * local[1] * local[2] > OR(mock.largest_kernel_group, 256))
        return misuse(CL_INVALID_WORK_GROUP_SIZE);
    if (local[1] > OR(((object *)queue)->device->tallest_group, 256))
        return misuse(CL_INVALID_WORK_ITEM_SIZE);
    mock.launches++;
    mock.fastest_launches += duration == 1000;
    mock.is_spoilt = mock.fastest_is_wrong && duration == 1000;
    const cl_int code = enqueue(__func__, event);
    if (event && !code)
        ((object *)*event)->duration = duration;
    return code;
}

static cl_int GetEventProfilingInfo(cl_event event, cl_profiling_info name, QUERY) {
    MAY_FAIL();
    return NUMBER(cl_ulong, name == CL_PROFILING_COMMAND_END ? ((object *)event)->duration : 0);
}

/* NULL, with the reason in *code, if the call is to fail. */
static char *bytes_of(const char *call, cl_mem handle, size_t offset, size_t size, cl_int *code) {
    const object *memory = (object *)handle;
    *code = size > 0 && offset + size <= memory->size ? outcome(call) : misuse(CL_INVALID_VALUE);
    return *code ? NULL : memory->bytes + offset;
}

static void copy(void *to, const void *from, size_t size) {
    mock.copies += to != from;
    memmove(to, from, size);
}

static cl_int EnqueueWriteBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocks,
                                 size_t offset, size_t size, const void *from, EVENTS) {
    cl_int code = CL_SUCCESS;
    char *to = bytes_of(__func__, memory, offset, size, &code);
    mock.waits += blocks;
    if (to)
        copy(to, from, size);
    return code;
}

static cl_int EnqueueReadBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocks,
                                size_t offset, size_t size, void *to, EVENTS) {
    cl_int code = CL_SUCCESS;
    const char *from = bytes_of(__func__, memory, offset, size, &code);
    mock.waits += blocks;
    if (from)
        copy(to, from, size);
    if (from && mock.is_spoilt)
        *(char *)to = 1;
    return code;
}

static cl_int EnqueueFillBuffer(cl_command_queue queue, cl_mem memory, const void *pattern,
                                size_t pattern_size, size_t offset, size_t size, EVENTS) {
    cl_int code = CL_SUCCESS;
    bytes_of(__func__, memory, offset, size, &code);
    return code;
}

static cl_int EnqueueFillImage(cl_command_queue queue, cl_mem image, const void *colour,
                               const size_t origin[3], const size_t extent[3], EVENTS) {
    return enqueue(__func__, event);
}

static cl_int EnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocks,
                                const size_t origin[3], const size_t extent[3], size_t row,
                                size_t slice, const void *from, EVENTS) {
    return enqueue(__func__, event);
}

static cl_int EnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocks,
                               const size_t origin[3], const size_t extent[3], size_t row,
                               size_t slice, void *to, EVENTS) {
    *(char *)to = (char)mock.is_spoilt;
    return enqueue(__func__, event);
}

static void *EnqueueMapBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocks,
                              cl_map_flags flags, size_t offset, size_t size, EVENTS,
                              cl_int *result) {
    mock.waits += blocks;
    return bytes_of(__func__, memory, offset, size, result);
}

static cl_int EnqueueUnmapMemObject(cl_command_queue queue, cl_mem memory, void *address, EVENTS) {
    return enqueue(__func__, event);
}

static cl_int EnqueueMarkerWithWaitList(cl_command_queue queue, EVENTS) {
    return enqueue(__func__, event);
}

static cl_int EnqueueBarrierWithWaitList(cl_command_queue queue, EVENTS) {
    return enqueue(__func__, event);
}

static cl_int Flush(cl_command_queue queue) {
    return outcome(__func__);
}

static cl_int Finish(cl_command_queue queue) {
    mock.waits++;
    return outcome(__func__);
}

static cl_int WaitForEvents(cl_uint count, const cl_event *events) {
    mock.waits++;
    return outcome(__func__);
}

/* NOLINTEND(misc-unused-parameters) */

#define RELEASE(kind, type)                                                                        \
    static cl_int Release##kind(type handle) {                                                     \
        return release(handle);                                                                    \
    }
RELEASE(Context, cl_context)
RELEASE(CommandQueue, cl_command_queue)
RELEASE(MemObject, cl_mem)
RELEASE(Program, cl_program)
RELEASE(Kernel, cl_kernel)
RELEASE(Event, cl_event)

#define ENTRY(name) .cl##name = name

static const cl_icd_dispatch table = {ENTRY(GetPlatformInfo),
                                      ENTRY(GetDeviceIDs),
                                      ENTRY(GetDeviceInfo),
                                      ENTRY(CreateContext),
                                      ENTRY(CreateCommandQueue),
                                      ENTRY(CreateBuffer),
                                      ENTRY(CreateImage),
                                      ENTRY(GetMemObjectInfo),
                                      ENTRY(RetainMemObject),
                                      ENTRY(CreateProgramWithSource),
                                      ENTRY(CreateProgramWithBinary),
                                      ENTRY(BuildProgram),
                                      ENTRY(GetProgramBuildInfo),
                                      ENTRY(GetProgramInfo),
                                      ENTRY(CreateKernel),
                                      ENTRY(GetKernelWorkGroupInfo),
                                      ENTRY(SetKernelArg),
                                      ENTRY(EnqueueNDRangeKernel),
                                      ENTRY(GetEventProfilingInfo),
                                      ENTRY(EnqueueWriteBuffer),
                                      ENTRY(EnqueueReadBuffer),
                                      ENTRY(EnqueueFillBuffer),
                                      ENTRY(EnqueueFillImage),
                                      ENTRY(EnqueueWriteImage),
                                      ENTRY(EnqueueReadImage),
                                      ENTRY(EnqueueMapBuffer),
                                      ENTRY(EnqueueUnmapMemObject),
                                      ENTRY(EnqueueMarkerWithWaitList),
                                      ENTRY(EnqueueBarrierWithWaitList),
                                      ENTRY(Flush),
                                      ENTRY(Finish),
                                      ENTRY(WaitForEvents),
                                      ENTRY(ReleaseContext),
                                      ENTRY(ReleaseCommandQueue),
                                      ENTRY(ReleaseMemObject),
                                      ENTRY(ReleaseProgram),
                                      ENTRY(ReleaseKernel),
                                      ENTRY(ReleaseEvent)};

/* The loader's way in. */
NNC_API void *clGetExtensionFunctionAddress(const char *name) {
    if (strcmp(name, "clIcdGetPlatformIDsKHR") == 0)
        return __extension__(void *) list_platforms;
    return strcmp(name, "clGetPlatformInfo") == 0 ? __extension__(void *) GetPlatformInfo : NULL;
}
