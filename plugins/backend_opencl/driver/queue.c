#include "driver/queue.h"

#include <inttypes.h>

struct index_check {
    index_check *next;
    const index_list *list;
    bool is_queued;
    int64_t data[];
};

int64_t index_at(const index_list *list, const void *data, int64_t position) {
    int32_t narrow = 0;
    int64_t wide = 0;
    if (list->type == NNC_INT32) {
        memcpy(&narrow, (const char *)data + position * sizeof narrow, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, (const char *)data + position * sizeof wide, sizeof wide);
    return wide;
}

nnc_status indices_check(const nnc_host *host, const index_list *list, const void *data,
                         nnc_status failure) {
    for (int64_t i = 0; i < list->count; i++) {
        const int64_t index = index_at(list, data, i);
        if (list->span > 0 && (index < 0 || index > list->size - list->span))
            return host->fail(failure,
                              "%" PRId64 " entries from index %" PRId64
                              " on are out of range for an axis of size %" PRId64,
                              list->span, index, list->size);
        if (index < -list->size || index >= list->size)
            return host->fail(failure,
                              "index %" PRId64 " is out of range for an axis of size %" PRId64,
                              index, list->size);
    }
    return NNC_OK;
}

static size_t bytes_of(const index_list *list) {
    return (size_t)list->count * nnc_type_size(list->type);
}

index_check *index_check_create(const nnc_host *host, const index_list *list) {
    index_check *check = host->allocate(host, 1, sizeof *check + bytes_of(list));
    if (check)
        check->list = list;
    return check;
}

nnc_status queue_check_indices(const backend *b, queue *q, index_check *check, cl_mem memory,
                               uint64_t offset) {
    if (check->is_queued)
        NNC_TRY(queue_finish(b, q));
    NNC_TRY(CL_CALL(b, clEnqueueReadBuffer, q->commands, memory, CL_FALSE, offset,
                    bytes_of(check->list), check->data, 0, NULL, NULL));
    check->is_queued = true;
    check->next = NULL;
    *(q->first_check ? &q->last_check->next : &q->first_check) = check;
    q->last_check = check;
    return NNC_OK;
}

nnc_status queue_finish(const backend *b, queue *q) {
    nnc_status status = CL_CALL(b, clFinish, q->commands);
    for (index_check *check = q->first_check; check; check = check->next) {
        check->is_queued = false;
        if (status == NNC_OK)
            status = b->host->explain(
                indices_check(b->host, check->list, check->data, NNC_ERROR_ARGUMENT),
                "%s (%s on opencl)", check->list->node->name, check->list->node->op);
    }
    q->first_check = NULL;
    return status;
}
