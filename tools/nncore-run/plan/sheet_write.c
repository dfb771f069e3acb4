/* Writes a planning problem and its offsets as CSV. */
#include "plan/sheet.h"

#include "support/allocate.h"
#include "support/text.h"

#include <inttypes.h>
#include <stdlib.h>

/* Offsets count from the start of the memory type's first arena, as if its arenas lay end to end.
 */
static void end_row(FILE *stream, const nnc_plan *plan, size_t index) {
    const nnc_placement place = plan->placements[index];
    const bool placed = place.arena != NNC_NO_ARENA;
    fprintf(stream, "%" PRIu64, placed ? plan->arenas[place.arena].base + place.offset : 0);
    if (plan->arena_count > 1)
        fprintf(stream, placed ? ",%" PRIu32 : ",", place.arena);
    fputc('\n', stream);
}

static void end_header(FILE *stream, const nnc_plan *plan) {
    fputs(plan->arena_count > 1 ? "offset,arena\n" : "offset\n", stream);
}

static void copy_cells(FILE *stream, const sheet *parsed, const table_row *row) {
    for (size_t place = 0; place < parsed->cells.header.cell_count; place++) {
        if (place == parsed->places[COLUMN_OFFSET] || place == parsed->places[COLUMN_ARENA])
            continue;
        write_cell(stream, table_cell(&parsed->cells, row, place));
        fputc(',', stream);
    }
}

void sheet_write(FILE *stream, const sheet *parsed, const nnc_plan *plan) {
    copy_cells(stream, parsed, &parsed->cells.header);
    end_header(stream, plan);
    for (size_t row = 0; row < parsed->cells.row_count; row++) {
        copy_cells(stream, parsed, &parsed->cells.rows[row]);
        end_row(stream, plan, row);
    }
}

/* ---- A model's problem ---- */

/* The buffers' names as they will be written, each with its number where it is empty or would not
 * be the only one. */
static char **make_ids(const nnc_plan_problem *problem) {
    const uint32_t count = problem->buffer_count;
    named_row *sorted = allocate(count, sizeof *sorted);
    char **ids = allocate(count, sizeof *ids);
    for (uint32_t i = 0; i < count; i++) {
        const char *name = buffer_of(problem, i)->name;
        ids[i] = make_printable(format_text("%s", name ? name : ""), "");
        sorted[i] = (named_row){ids[i], i};
    }
    sort_named_rows(sorted, count);
    const char *taken = "";
    for (uint32_t i = 0; i < count; i++) {
        char **id = &ids[sorted[i].index];
        if (strcmp(*id, taken) != 0) {
            taken = *id;
            continue;
        }
        free(*id);
        *id = format_text("%s#%" PRIu32, taken, sorted[i].index);
    }
    free(sorted);
    return ids;
}

/* A cell's value where it is a number, and otherwise not zero if it has anything to say. */
static uint64_t cell_value(const nnc_plan_problem *problem, const nnc_plan_buffer *buffer,
                           sheet_column column) {
    const nnc_plan_memory *memory = memory_of(problem, buffer->memory_type);
    const bool streams = problem->task_streams;
    const uint64_t values[COLUMN_OFFSET] = {
        [COLUMN_LOWER] = buffer->first,
        [COLUMN_UPPER] = (uint64_t)buffer->last + 1,
        [COLUMN_SIZE] = buffer_bytes(problem, buffer),
        [COLUMN_ALIGNMENT] =
            buffer->alignment > memory->alignment ? buffer->alignment : memory->alignment,
        [COLUMN_MEMORY] = buffer->memory_type,
        [COLUMN_EXTENT] = (uint64_t)memory->size_kind,
        [COLUMN_KIND] = buffer->flags & NNC_PLAN_WORKSPACE,
        [COLUMN_FLAGS] = buffer->flags & ~(uint32_t)NNC_PLAN_WORKSPACE,
        [COLUMN_ALIAS] = buffer->alias,
        [COLUMN_ALIAS_OFFSET] = buffer->alias_offset,
        [COLUMN_GROUP] = buffer->group,
        [COLUMN_POSITION] = buffer->group_position,
        [COLUMN_PROFILE] = buffer->profile,
        [COLUMN_STREAM] = streams ? problem->task_streams[buffer->first] : 0,
        [COLUMN_USES] = streams,
        [COLUMN_AFTER] = streams,
        [COLUMN_PADDING] = memory->padding,
        [COLUMN_GUARD] = memory->guard,
        [COLUMN_ARENA_LIMIT] = memory->largest_allocation,
    };
    return values[column];
}

static void write_task(FILE *stream, const nnc_plan_problem *problem, uint32_t task,
                       bool is_first) {
    fprintf(stream, "%s%" PRIu32 "@%" PRIu32, is_first ? "" : " ", task,
            problem->task_streams[task]);
}

static void write_uses(FILE *stream, const nnc_plan_problem *problem,
                       const nnc_plan_buffer *buffer) {
    for (size_t i = 0; i <= buffer->use_count; i++) {
        const uint32_t task = i < buffer->use_count ? buffer->uses[i] : buffer->last;
        if (i == 0 || task != buffer->uses[i - 1])
            write_task(stream, problem, task, i == 0);
    }
}

static void write_awaited(FILE *stream, const nnc_plan_problem *problem, uint32_t task) {
    size_t written = 0;
    for (size_t i = 0; i < problem->dependency_count; i++)
        if (problem->dependencies[i].after == task)
            write_task(stream, problem, problem->dependencies[i].before, written++ == 0);
}

static void write_value(FILE *stream, const nnc_plan_problem *problem, char *const *ids,
                        uint32_t index, sheet_column column) {
    const nnc_plan_buffer *buffer = buffer_of(problem, index);
    const uint64_t value = cell_value(problem, buffer, column);
    if (column == COLUMN_ID) {
        write_cell(stream, ids[index]);
    } else if (column == COLUMN_ALIAS) {
        write_cell(stream, value ? ids[value - 1] : "");
    } else if (column == COLUMN_KIND) {
        fputs(value ? "workspace" : "output", stream);
    } else if (column == COLUMN_EXTENT) {
        for (uint64_t axis = 0; axis < value; axis++)
            fprintf(stream, "%s%" PRIu64, axis ? "x" : "", buffer->extent[axis]);
    } else if (column == COLUMN_FLAGS) {
        for (size_t bit = 0, count = 0; bit < NNC_COUNT(flag_words); bit++)
            if (value & (uint64_t)NNC_PLAN_FRESH << bit)
                fprintf(stream, "%s%s", count++ ? " " : "", flag_words[bit]);
    } else if (column == COLUMN_USES) {
        write_uses(stream, problem, buffer);
    } else if (column == COLUMN_AFTER) {
        write_awaited(stream, problem, buffer->first);
    } else if (value || column <= COLUMN_SIZE || column == COLUMN_STREAM) {
        fprintf(stream, "%" PRIu64, value);
    }
    fputc(',', stream);
}

void problem_write(FILE *stream, const nnc_plan_problem *problem, const nnc_plan *plan) {
    bool needed[COLUMN_OFFSET] = {0};
    for (sheet_column column = 0; column < COLUMN_OFFSET; column++) {
        needed[column] = column <= COLUMN_SIZE;
        for (uint32_t i = 0; i < problem->buffer_count && !needed[column]; i++)
            needed[column] = cell_value(problem, buffer_of(problem, i), column);
        if (needed[column])
            fprintf(stream, "%s,", column_names[column]);
    }
    end_header(stream, plan);
    char **ids = make_ids(problem);
    for (uint32_t i = 0; i < problem->buffer_count; i++) {
        for (sheet_column column = 0; column < COLUMN_OFFSET; column++)
            if (needed[column])
                write_value(stream, problem, ids, i, column);
        end_row(stream, plan, i);
    }
    for (uint32_t i = 0; i < problem->buffer_count; i++)
        free(ids[i]);
    free(ids);
}
