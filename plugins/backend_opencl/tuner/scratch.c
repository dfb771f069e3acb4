#include "tuner/scratch.h"

#include <math.h>

static size_t bytes_of(const region *r) {
    const size_t texel =
        r->memory_type == MEMORY_IMAGE_F16 ? 4 * sizeof(uint16_t) : 4 * sizeof(float);
    return r->memory_type == MEMORY_BUFFER ? r->size : r->extent[0] * r->extent[1] * texel;
}

/* Zeroed, and in whole floats. */
static void *host_copy(const backend *b, const region *r) {
    return b->host->allocate(b->host, divide_up(bytes_of(r), sizeof(float)), sizeof(float));
}

static nnc_status transfer(const scratch *s, uint32_t index, uint32_t access, void *bytes) {
    const backend *b = s->dispatch->backend;
    const region *r = &s->dispatch->arguments[index].region;
    const size_t origin[3] = {0}, extent[3] = {r->extent[0], r->extent[1], 1};
    cl_mem memory = s->memory[index];
    if (r->memory_type == MEMORY_BUFFER)
        return access == NNC_READ ? CL_CALL(b, clEnqueueReadBuffer, s->queue, memory, CL_TRUE, 0,
                                            r->size, bytes, 0, NULL, NULL)
                                  : CL_CALL(b, clEnqueueWriteBuffer, s->queue, memory, CL_TRUE, 0,
                                            r->size, bytes, 0, NULL, NULL);
    return access == NNC_READ ? CL_CALL(b, clEnqueueReadImage, s->queue, memory, CL_TRUE, origin,
                                        extent, 0, 0, bytes, 0, NULL, NULL)
                              : CL_CALL(b, clEnqueueWriteImage, s->queue, memory, CL_TRUE, origin,
                                        extent, 0, 0, bytes, 0, NULL, NULL);
}

static nnc_status clear(const scratch *s, uint32_t index) {
    const backend *b = s->dispatch->backend;
    const region *r = &s->dispatch->arguments[index].region;
    const size_t origin[3] = {0}, extent[3] = {r->extent[0], r->extent[1], 1};
    const float black[4] = {0};
    cl_mem memory = s->memory[index];
    return r->memory_type == MEMORY_BUFFER ? CL_CALL(b, clEnqueueFillBuffer, s->queue, memory,
                                                     black, 1, 0, r->size, 0, NULL, NULL)
                                           : CL_CALL(b, clEnqueueFillImage, s->queue, memory, black,
                                                     origin, extent, 0, NULL, NULL);
}

/* Halves of either sign between one and two. Any two of them also make a float below two. */
static void fill_seeded(uint16_t *halves, size_t count, uint32_t state) {
    enum { ONE = 0x3c00, SIGN_AND_FRACTION = 0x83ff };
    for (size_t i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        halves[i] = ONE | (state >> 16 & SIGN_AND_FRACTION);
    }
}

nnc_status scratch_begin(scratch *s, const dispatch *d) {
    const backend *b = d->backend;
    cl_int code = CL_SUCCESS;
    *s = (scratch){.dispatch = d};
    s->queue =
        b->cl.clCreateCommandQueue(b->context, b->device.id, CL_QUEUE_PROFILING_ENABLE, &code);
    NNC_TRY(cl_check(b, code, "clCreateCommandQueue"));
    for (uint32_t i = 0; i < argument_count(d); i++) {
        const argument *a = &d->arguments[i];
        cl_mem memory = NULL;
        NNC_TRY(memory_create(b, a->region.memory_type, a->region.size, a->region.extent, &memory));
        s->memory[i] = memory;
        s->copies[i] = host_copy(b, &a->region);
        if (!s->copies[i])
            return NNC_ERROR_NO_MEMORY;
        if (a->access == NNC_READ && !a->holds_positions)
            fill_seeded(s->copies[i], bytes_of(&a->region) / sizeof(uint16_t), i);
    }
    return NNC_OK;
}

nnc_status scratch_upload(const scratch *s) {
    for (uint32_t i = 0; i + 1 < argument_count(s->dispatch); i++)
        NNC_TRY(transfer(s, i, NNC_WRITE, s->copies[i]));
    return scratch_clear_output(s);
}

nnc_status scratch_download(const scratch *s) {
    const uint32_t output = argument_count(s->dispatch) - 1;
    return transfer(s, output, NNC_READ, s->copies[output]);
}

void scratch_end(scratch *s) {
    const backend *b = s->dispatch->backend;
    if (s->queue)
        b->cl.clReleaseCommandQueue(s->queue);
    for (uint32_t i = 0; i < MAX_ARGUMENTS && s->memory[i]; i++) {
        b->cl.clReleaseMemObject(s->memory[i]);
        b->host->release(b->host, s->copies[i]);
    }
    b->host->release(b->host, s->first_output);
}

nnc_status scratch_clear_output(const scratch *s) {
    return clear(s, argument_count(s->dispatch) - 1);
}

static float element(const region *r, const void *data, size_t index) {
    return r->half ? nnc_half_to_float(((const uint16_t *)data)[index])
                   : ((const float *)data)[index];
}

/* Launches may add in different orders, so each element may be off by a share of the largest.
 * Integers are read as floats too, and most wrong ones then differ by more. */
static bool agree(const region *r, const void *first, const void *latest) {
    const size_t count = divide_up(bytes_of(r), r->half ? sizeof(uint16_t) : sizeof(float));
    float largest = 0;
    for (size_t i = 0; i < count; i++)
        if (isfinite(element(r, first, i)))
            largest = fmaxf(largest, fabsf(element(r, first, i)));
    const float allowed = largest * (r->half ? 4e-3F : 1e-4F);
    for (size_t i = 0; i < count; i++) {
        const float a = element(r, first, i), b = element(r, latest, i);
        if (a != b && !(isnan(a) && isnan(b)) && !(fabsf(a - b) <= allowed))
            return false;
    }
    return true;
}

nnc_status scratch_compare_output(scratch *s, bool *same) {
    const region *r = &dispatch_output(s->dispatch)->region;
    const void *latest = s->copies[argument_count(s->dispatch) - 1];
    NNC_TRY(scratch_download(s));
    if (!s->first_output) {
        s->first_output = host_copy(s->dispatch->backend, r);
        if (!s->first_output)
            return NNC_ERROR_NO_MEMORY;
        memcpy(s->first_output, latest, bytes_of(r));
    }
    *same = agree(r, s->first_output, latest);
    return NNC_OK;
}
