/* Takes in a caller's problem: copies it, refuses what makes no sense, and resolves aliases. */
#include "plan/problem.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    BUFFER_FLAGS = NNC_PLAN_WORKSPACE | NNC_PLAN_FRESH | NNC_PLAN_KEEP | UNSHARED_FLAGS,
    BUFFER_LIMIT = 1 << 28,
};

buffer_text problem_buffer_name(const plan_problem *problem, uint32_t buffer) {
    buffer_text name;
    if (problem->buffers[buffer].name)
        snprintf(name.text, sizeof name.text, "'%.150s'", problem->buffers[buffer].name);
    else
        snprintf(name.text, sizeof name.text, "%" PRIu32, buffer);
    return name;
}

bool extent_bytes(const nnc_plan_memory *memory, const uint64_t extent[4], uint64_t *bytes) {
    *bytes = memory->texel_size;
    for (int axis = 0; axis < 4; axis++)
        if (__builtin_mul_overflow(*bytes, extent[axis], bytes))
            return false;
    return *bytes < PLAN_SIZE_LIMIT;
}

static bool is_alignment(uint64_t value) {
    return (value & (value - 1)) == 0 && value < PLAN_SIZE_LIMIT;
}

static void *copy_strided(nnc_pool *pool, const void *items, size_t count, size_t stride,
                          size_t size) {
    char *copy = pool_allocate(pool, count + 1, size);
    for (size_t i = 0; copy && i < count; i++)
        memcpy(copy + i * size, (const char *)items + i * stride, smaller_of(stride, size));
    return copy;
}

static nnc_status check_memory(nnc_plan_memory *memory) {
    const int32_t kind = memory->size_kind;
    if (kind != NNC_SIZE_BYTES && (kind < NNC_SIZE_2D || kind > NNC_SIZE_BHWC))
        return error_set(NNC_ERROR_ARGUMENT, "%" PRId32 " is not a kind of size", kind);
    if (!is_alignment(memory->alignment))
        return error_set(NNC_ERROR_ARGUMENT, "the alignment %" PRIu64 " is not a power of two",
                         memory->alignment);
    if (memory->padding >= PLAN_SIZE_LIMIT || memory->guard >= PLAN_SIZE_LIMIT)
        return error_set(NNC_ERROR_LIMIT, "its padding or guard overflows");
    if (kind != NNC_SIZE_BYTES)
        memory->alignment = memory->padding = memory->guard = 0;
    memory->alignment = larger_of(memory->alignment, 1);
    memory->texel_size = larger_of(memory->texel_size, 1);
    if (memory->largest_allocation == 0)
        memory->largest_allocation = UINT64_MAX;
    return NNC_OK;
}

static nnc_status measure_buffer(const nnc_plan_memory *memory, nnc_plan_buffer *buffer) {
    for (int32_t axis = memory->size_kind; axis < 4; axis++)
        buffer->extent[axis] = 1;
    if (memory->size_kind == NNC_SIZE_BYTES) {
        if (buffer->size >= PLAN_SIZE_LIMIT)
            return error_set(NNC_ERROR_LIMIT, "the size %" PRIu64 " overflows", buffer->size);
        buffer->alignment = larger_of(buffer->alignment, memory->alignment);
        return NNC_OK;
    }
    buffer->alignment = 1;
    if (buffer->group || buffer->alias_offset)
        return error_set(NNC_ERROR_ARGUMENT, "only bytes can lie in a group or at an offset");
    if (!extent_bytes(memory, buffer->extent, &buffer->size))
        return error_set(NNC_ERROR_LIMIT, "its extent overflows");
    return NNC_OK;
}

static nnc_status check_buffer(plan_problem *problem, nnc_plan_buffer *buffer) {
    const nnc_plan_problem *given = &problem->given;
    if (buffer->last < buffer->first)
        return error_set(NNC_ERROR_ARGUMENT,
                         "its last task, %" PRIu32 ", comes before its first, %" PRIu32,
                         buffer->last, buffer->first);
    if (buffer->last >= (given->task_streams ? given->task_count : UINT32_MAX))
        return error_set(NNC_ERROR_ARGUMENT, "there is no task %" PRIu32, buffer->last);
    if (buffer->use_count && !buffer->uses)
        return error_set(NNC_ERROR_ARGUMENT, "its uses are missing");
    for (uint32_t i = 0; i < buffer->use_count; i++)
        if (buffer->uses[i] < buffer->first || buffer->uses[i] > buffer->last)
            return error_set(NNC_ERROR_ARGUMENT, "task %" PRIu32 " uses it outside its lifetime",
                             buffer->uses[i]);
    if (buffer->memory_type >= given->memory_count)
        return error_set(NNC_ERROR_ARGUMENT, "there is no memory type %" PRIu32,
                         buffer->memory_type);
    if (!is_alignment(buffer->alignment))
        return error_set(NNC_ERROR_ARGUMENT, "the alignment %" PRIu64 " is not a power of two",
                         buffer->alignment);
    if (buffer->alias > given->buffer_count)
        return error_set(NNC_ERROR_ARGUMENT, "it is an alias of a buffer that does not exist");
    if (buffer->alias && buffer->group)
        return error_set(NNC_ERROR_ARGUMENT, "an alias cannot be in a group");
    buffer->flags &= BUFFER_FLAGS;
    buffer->alias_offset = buffer->alias ? buffer->alias_offset : 0;
    problem->last_task = (uint32_t)larger_of(problem->last_task, buffer->last);
    return measure_buffer(&problem->memories[buffer->memory_type], buffer);
}

/* Points this alias, and those between, at the outermost parent. */
static nnc_status resolve_alias(plan_problem *problem, nnc_plan_buffer *buffer) {
    nnc_plan_buffer *buffers = problem->buffers;
    nnc_plan_buffer *root = buffer;
    uint64_t offset = 0;
    for (uint32_t steps = 0; root->alias; steps++, root = &buffers[root->alias - 1]) {
        if (steps == problem->given.buffer_count)
            return error_set(NNC_ERROR_ARGUMENT, "its aliases form a cycle");
        if (__builtin_add_overflow(offset, root->alias_offset, &offset) ||
            offset >= PLAN_SIZE_LIMIT)
            return error_set(NNC_ERROR_LIMIT, "its offset overflows");
    }
    if (root->memory_type != buffer->memory_type ||
        (root->profile && root->profile != buffer->profile))
        return error_set(NNC_ERROR_ARGUMENT, "it has another memory type or profile than %s",
                         problem_buffer_name(problem, (uint32_t)(root - buffers)).text);
    for (nnc_plan_buffer *step = buffer; step != root;) {
        nnc_plan_buffer *parent = &buffers[step->alias - 1];
        const uint64_t own = step->alias_offset;
        step->alias = (uint32_t)(root - buffers) + 1;
        step->alias_offset = offset;
        offset -= own;
        step = parent;
    }
    return NNC_OK;
}

static nnc_status for_each_buffer(plan_problem *problem,
                                  nnc_status (*visit)(plan_problem *, nnc_plan_buffer *)) {
    for (uint32_t i = 0; i < problem->given.buffer_count; i++) {
        const nnc_status status = visit(problem, &problem->buffers[i]);
        if (status != NNC_OK)
            return error_explain(status, "buffer %s", problem_buffer_name(problem, i).text);
    }
    return NNC_OK;
}

nnc_status problem_check(plan_problem *problem) {
    nnc_plan_problem *given = &problem->given;
    if ((given->buffer_count && (!given->buffers || !given->buffer_stride)) ||
        (given->memory_count && (!given->memories || !given->memory_stride)) ||
        (given->dependency_count && !given->dependencies))
        return error_set(NNC_ERROR_ARGUMENT, "the problem lacks an array or its stride");
    if (given->buffer_count > BUFFER_LIMIT)
        return error_set(NNC_ERROR_LIMIT, "a problem has at most %d buffers", BUFFER_LIMIT);
    problem->buffers = copy_strided(problem->pool, given->buffers, given->buffer_count,
                                    given->buffer_stride, sizeof(nnc_plan_buffer));
    problem->memories = copy_strided(problem->pool, given->memories, given->memory_count,
                                     given->memory_stride, sizeof(nnc_plan_memory));
    if (!problem->buffers || !problem->memories)
        return NNC_ERROR_NO_MEMORY;
    given->memory_count = (uint32_t)larger_of(given->memory_count, 1);
    for (uint32_t i = 0; i < given->memory_count; i++)
        NNC_TRY(error_explain(check_memory(&problem->memories[i]), "memory type %" PRIu32, i));
    NNC_TRY(for_each_buffer(problem, check_buffer));
    return for_each_buffer(problem, resolve_alias);
}
