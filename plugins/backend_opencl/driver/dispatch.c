/* The life of a task: build its program, bind its arguments once a context, enqueue it. */
#include "driver/dispatch.h"

#include "tuner/tuner.h"
#include "verify/verify.h"

#include <stdarg.h>
#include <stdio.h>

NNC_PRINTF(2) static void append(char *text, const char *format, ...) {
    const size_t used = strlen(text);
    va_list values;
    va_start(values, format);
    vsnprintf(text + used, BUILD_OPTIONS_SIZE - used, format, values);
    va_end(values);
}

void dispatch_basic_options(const dispatch *d, char text[BUILD_OPTIONS_SIZE]) {
    bool uses_images = false;
    text[0] = '\0';
    /* Some drivers would print their warnings to the application's standard error. */
    append(text, "-cl-std=CL1.2 -w%s", d->defines);
    if (d->divides_exactly && d->backend->device.float_config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        append(text, " -cl-fp32-correctly-rounded-divide-sqrt");
    for (uint32_t i = 0; i < argument_count(d); i++) {
        const argument *a = &d->arguments[i];
        const bool is_image = a->region.memory_type != MEMORY_BUFFER;
        uses_images = uses_images || is_image;
        if (a->name)
            append(text, " -D%s_storage=%s", a->name,
                   is_image         ? "image"
                   : a->region.half ? "f16"
                                    : "f32");
    }
    if (uses_images)
        append(text, " -DUSES_IMAGES");
}

const char *dispatch_program(const dispatch *d, const launch *l, char text[BUILD_OPTIONS_SIZE]) {
    const device_facts *device = &d->backend->device;
    dispatch_basic_options(d, text);
    if (device->has_half && !device->has_exact_halves)
        append(text, " -DCOARSE_HALVES");
    if (dispatch_output(d)->region.memory_type == MEMORY_IMAGE_F16)
        append(text, " -DWRITES_HALF_IMAGE");
    if (d->mixes_groups)
        append(text, " -DMIXES_GROUPS");
    if (l->tile_n > 1)
        append(text, " -DTILE_M=%u -DTILE_N=%u", l->tile_m, l->tile_n);
    if (l->staged)
        append(text, " -DGROUP_X=%u -DGROUP_Y=%u", l->group[0], l->group[1]);
    return l->staged ? "gemm_staged" : d->kernel;
}

nnc_status dispatch_create_kernel(const dispatch *d, const launch *l, cl_kernel *kernel) {
    char build_options[BUILD_OPTIONS_SIZE];
    return kernel_create(d->backend, dispatch_program(d, l, build_options), build_options, kernel);
}

nnc_status dispatch_largest_group(const dispatch *d, const launch *l, size_t *largest) {
    const backend *b = d->backend;
    cl_kernel kernel = NULL;
    NNC_TRY(dispatch_create_kernel(d, l, &kernel));
    const nnc_status status = CL_CALL(b, clGetKernelWorkGroupInfo, kernel, b->device.id,
                                      CL_KERNEL_WORK_GROUP_SIZE, sizeof *largest, largest, NULL);
    b->cl.clReleaseKernel(kernel);
    return status;
}

nnc_status dispatch_fit_group(const dispatch *d, launch *l) {
    size_t largest = 0;
    NNC_TRY(dispatch_largest_group(d, l, &largest));
    while (launch_group_size(l) > largest) {
        if (l->staged || launch_group_size(l) == 1)
            return d->backend->host->fail(NNC_ERROR_UNSUPPORTED,
                                          "%s cannot run %u by %u work items at once", d->kernel,
                                          l->group[0], l->group[1]);
        const int longer_side = l->group[1] > l->group[0] ? 1 : 0;
        l->group[longer_side] /= 2;
    }
    return NNC_OK;
}

nnc_status dispatch_set_arguments(const dispatch *d, cl_kernel kernel, void *const *handles,
                                  const uint64_t *offsets) {
    const uint32_t count = argument_count(d);
    for (uint32_t i = 0; i < count; i++) {
        cl_mem memory = handles[i];
        const cl_uint offset = (cl_uint)(offsets[i] + d->arguments[i].region.offset);
        NNC_TRY(CL_CALL(d->backend, clSetKernelArg, kernel, 2 * i, sizeof memory, &memory));
        NNC_TRY(CL_CALL(d->backend, clSetKernelArg, kernel, 2 * i + 1, sizeof offset, &offset));
    }
    return CL_CALL(d->backend, clSetKernelArg, kernel, 2 * count, d->params_size, d->params);
}

nnc_status dispatch_enqueue(const dispatch *d, const launch *l, cl_kernel kernel,
                            cl_command_queue commands, cl_event *event) {
    const size_t local[3] = {l->group[0], l->group[1], 1};
    size_t global[3];
    launch_global_size(d, l, global);
    return CL_CALL(d->backend, clEnqueueNDRangeKernel, commands, kernel, 3, NULL, global, local, 0,
                   NULL, event);
}

static nnc_status try_launch(dispatch *d) {
    NNC_TRY(dispatch_fit_group(d, &d->launch));
    return verify_launch(d, &d->launch);
}

/* The tuner's choice or the likeliest candidate, or else the first that builds, fits and is right.
 * If there is none, NNC_ERROR_UNSUPPORTED gives the node to the CPU. */
static nnc_status settle_launch(dispatch *d) {
    backend *b = d->backend;
    launch candidates[MAX_TILES];
    const size_t count = launch_candidates(d, candidates);
    d->launch = candidates[0];
    NNC_TRY(tuner_improve(d));
    const unsigned faults_before = b->fault_count;
    nnc_status status = try_launch(d);
    for (size_t i = 0; i < count && status == NNC_ERROR_UNSUPPORTED; i++) {
        d->launch = candidates[i];
        status = try_launch(d);
    }
    if (status == NNC_OK && b->fault_count > faults_before && !b->has_warned) {
        b->host->log(b->host, NNC_LOG_WARNING,
                     "the driver of %s fails on some builds of %s.cl, so others are used",
                     b->device.name, d->kernel);
        b->has_warned = true;
    }
    return status;
}

static nnc_status prepare(const nnc_host *host, void *data) {
    dispatch *d = data;
    (void)host;
    pthread_mutex_lock(&d->backend->lock);
    const nnc_status status = settle_launch(d);
    pthread_mutex_unlock(&d->backend->lock);
    return status;
}

/* What one context keeps for one dispatch. */
typedef struct binding {
    cl_kernel kernel;
    index_check *check; /* may be NULL */
} binding;

static void release_binding(const backend *b, binding *bound) {
    if (bound->kernel)
        b->cl.clReleaseKernel(bound->kernel);
    b->host->release(b->host, bound->check);
    b->host->release(b->host, bound);
}

static nnc_status fill_binding(const nnc_call *call, binding *bound) {
    const dispatch *d = call->data;
    if (d->indices.count && !(bound->check = index_check_create(d->backend->host, &d->indices)))
        return NNC_ERROR_NO_MEMORY;
    pthread_mutex_lock(&d->backend->lock);
    const nnc_status status = dispatch_create_kernel(d, &d->launch, &bound->kernel);
    pthread_mutex_unlock(&d->backend->lock);
    NNC_TRY(status);
    return dispatch_set_arguments(d, bound->kernel, call->buffers, call->offsets);
}

static nnc_status bind_arguments(const nnc_call *call, void **state) {
    const backend *b = ((const dispatch *)call->data)->backend;
    binding *bound = b->host->allocate(b->host, 1, sizeof *bound);
    if (!bound)
        return NNC_ERROR_NO_MEMORY;
    const nnc_status status = fill_binding(call, bound);
    if (status == NNC_OK)
        *state = bound;
    else
        release_binding(b, bound);
    return status;
}

static void unbind(const nnc_call *call) {
    const dispatch *d = call->data;
    release_binding(d->backend, call->state);
}

static nnc_status run(const nnc_call *call) {
    const dispatch *d = call->data;
    const binding *bound = call->state;
    queue *q = call->queue;
    NNC_TRY(dispatch_enqueue(d, &d->launch, bound->kernel, q->commands, NULL));
    if (bound->check)
        NNC_TRY(queue_check_indices(d->backend, q, bound->check, call->buffers[INDICES_ARGUMENT],
                                    call->offsets[INDICES_ARGUMENT] +
                                        d->arguments[INDICES_ARGUMENT].region.offset));
    return d->flushes ? CL_CALL(d->backend, clFlush, q->commands) : NNC_OK;
}

void dispatch_callbacks(nnc_task_spec *task) {
    task->prepare = prepare;
    task->bind = bind_arguments;
    task->unbind = unbind;
    task->run = run;
}
