/* Makes a task of one step or of a chain, and runs it. */
#include "cpu/compile/chain.h"

#include "common/cancel.h"

#include <sched.h>
#include <stdio.h>

/* Where an operand is, among the task's buffers. Use 0 is the workspace. */
typedef struct address {
    int32_t use;    /* negative if the operand is left out */
    int32_t ring;   /* its rows, if it is one */
    int64_t offset; /* in bytes; a ring's is within the thread's share of the workspace */
} address;

typedef struct member {
    const step *step;
    address operands[STEP_OPERANDS];
} member;

typedef struct task_data {
    const cpu_backend *mixed; /* if its cores want different kernels */
    int64_t parts;
    int64_t share_bytes; /* of the workspace: scratch, then rings */
    bool share_per_part; /* rather than per thread, since there are fewer parts */
    int64_t band_count;
    const band *bands; /* of a chain */
    int64_t length;
    member members[];
} task_data;

static void fill_frame(const nnc_call *call, const member *m, int64_t share, frame *f) {
    const task_data *t = call->data;
    char *workspace = t->share_bytes ? (char *)call->buffers[0] + share * t->share_bytes : NULL;
    for (int i = 0; i < m->step->operand_count; i++) {
        const address *at = &m->operands[i];
        f->ring[i] = at->ring;
        f->data[i] = at->use < 0
                         ? NULL
                         : (at->ring ? workspace : (char *)call->buffers[at->use]) + at->offset;
    }
    f->scratch = workspace;
    f->host = call->host;
}

/* The step, or in `copy` the same with the kernels for the core that this thread is on. */
static const step *for_this_core(const task_data *t, const step *s, step *copy) {
    if (!t->mixed || s->kernels != kernels_of_core(t->mixed, t->mixed->cores.big))
        return s;
    *copy = *s;
    copy->kernels = kernels_of_core(t->mixed, sched_getcpu());
    return copy;
}

static void run_band(const nnc_call *call, int64_t part, int64_t share) {
    const task_data *t = call->data;
    frame frames[LONGEST_CHAIN];
    for (int64_t i = 0; i < t->length; i++) {
        fill_frame(call, &t->members[i], share, &frames[i]);
        frames[i] = frame_for_image(t->members[i].step, &frames[i], part / t->band_count);
    }
    const band *b = &t->bands[part % t->band_count];
    for (const chain_tile *next = b->tiles;
         next != b->tiles + b->count && !is_cancelled(call->host); next++) {
        step copy;
        const step *s = for_this_core(t, t->members[next->step].step, &copy);
        s->kind->run_rows(s, &frames[next->step], (row_range){next->begin, next->end});
    }
}

void run_step_part(const step *s, const frame *f, int64_t part) {
    if (s->kind->run) {
        s->kind->run(s, f, part);
        return;
    }
    const int64_t images = s->operands[0].shape.dims[AXIS_N];
    const int64_t bands = s->parts / images;
    const frame image = frame_for_image(s, f, part / bands);
    const row_range rows = share_of(step_height(s), s->row_multiple, part % bands, bands);
    const int64_t pieces = 1 + (int64_t)(s->cycles / UNBROKEN_CYCLES) / images;
    const int64_t most = round_up(divide_up(step_height(s), pieces), s->row_multiple);
    for (int64_t y = rows.begin; y < rows.end && !is_cancelled(f->host); y += most)
        s->kind->run_rows(s, &image, (row_range){y, lesser(y + most, rows.end)});
}

static void run_part(void *context, size_t index, uint32_t thread) {
    const nnc_call *call = context;
    const task_data *t = call->data;
    const int64_t part = (int64_t)index;
    const int64_t share = t->share_per_part ? part : thread;
    if (is_cancelled(call->host))
        return;
    if (t->bands) {
        run_band(call, part, share);
        return;
    }
    frame f = {0};
    fill_frame(call, &t->members[0], share, &f);
    step copy;
    run_step_part(for_this_core(t, t->members[0].step, &copy), &f, part);
}

static nnc_status run(const nnc_call *call) {
    const task_data *t = call->data;
    const step *first = t->members[0].step;
    if (first->kind->begin) {
        frame f;
        fill_frame(call, &t->members[0], 0, &f);
        NNC_TRY(first->kind->begin(first, &f));
    }
    if (t->parts == 1)
        run_part((void *)call, 0, 0);
    else if (t->parts > 1)
        call->host->parallel_for(call->host, (size_t)t->parts, run_part, (void *)call);
    return NNC_OK;
}

typedef struct task_builder {
    compiler *c;
    task_data *task;
    tiling tiling;
    nnc_use uses[LONGEST_CHAIN * STEP_OPERANDS + 1];
    uint32_t use_count;
    int64_t ring_starts[LONGEST_CHAIN];
} task_builder;

static nnc_buffer new_buffer(compiler *c, const char *name, int64_t bytes, uint32_t flags) {
    const nnc_buffer_spec spec = {
        .struct_size = sizeof spec, .flags = flags, .name = name, .size = (uint64_t)bytes};
    nnc_buffer buffer = 0;
    if (c->status == NNC_OK)
        c->status = c->host->program->add_buffer(c->program, &spec, &buffer);
    return buffer;
}

static int32_t use_of(task_builder *b, storage *s, uint32_t access) {
    if (!s->buffer)
        s->buffer = new_buffer(b->c, s->name, s->bytes, 0);
    uint32_t index = 1;
    while (index < b->use_count && b->uses[index].buffer != s->buffer)
        index++;
    if (index == b->use_count)
        b->uses[b->use_count++] = (nnc_use){s->buffer};
    b->uses[index].access |= access;
    return (int32_t)index;
}

static address locate(task_builder *b, const view *v, uint32_t access) {
    if (!v->storage)
        return (address){-1};
    task_data *t = b->task;
    const int64_t offset = v->offset * (int64_t)nnc_type_size(v->type);
    for (int64_t writer = 0; writer < t->length; writer++) {
        const int64_t rows = b->tiling.ring_rows[writer];
        if (!rows || t->members[writer].step->operands[0].storage != v->storage)
            continue;
        if (b->ring_starts[writer] < 0) {
            b->ring_starts[writer] = t->share_bytes;
            t->share_bytes += round_up(rows * v->storage->row_bytes, NNC_HOST_ALIGNMENT);
        }
        return (address){0, (int32_t)rows, b->ring_starts[writer] + offset};
    }
    return (address){use_of(b, v->storage, access), 0, offset};
}

/* "gemm", or for a chain "gemm+depthwise+gemm". */
static const char *kernel_names(compiler *c, const task_data *t) {
    size_t size = 0;
    for (int64_t i = 0; i < t->length; i++)
        size += strlen(t->members[i].step->kernel) + 1;
    char *names = t->length > 1 ? compiler_allocate(c, size, 1) : NULL;
    size_t used = 0;
    for (int64_t i = 0; names && i < t->length; i++)
        used += (size_t)snprintf(names + used, size - used, "%s%s", i ? "+" : "",
                                 t->members[i].step->kernel);
    return names ? names : t->members[0].step->kernel;
}

void add_task(compiler *c, int64_t first, int64_t length) {
    task_data *t = compiler_allocate(c, 1, sizeof *t + (size_t)length * sizeof(member));
    if (!t)
        return;
    task_builder b = {c, t, .use_count = 1};
    const step *last = c->steps[first + length - 1];
    if (length > 1)
        tile_chain(c, first, length, &b.tiling);
    else
        b.tiling.overwritable = overwritable_input(c, first, first);
    t->mixed = c->cpu->cores.big_count < c->cpu->cores.count ? c->cpu : NULL;
    t->length = length;
    t->bands = b.tiling.bands;
    t->band_count = b.tiling.band_count;
    t->parts = length > 1 ? t->band_count * last->operands[0].shape.dims[AXIS_N] : last->parts;
    t->share_per_part = t->parts <= c->threads;

    uint64_t flops = 0;
    for (int64_t i = 0; i < length; i++) {
        const step *s = c->steps[first + i];
        t->members[i].step = s;
        t->share_bytes = greater(t->share_bytes, round_up(s->scratch_bytes, NNC_HOST_ALIGNMENT));
        b.ring_starts[i] = -1;
        flops += s->flops;
    }
    for (member *m = t->members; m != t->members + length; m++)
        for (int k = 0; k < m->step->operand_count; k++)
            m->operands[k] = locate(&b, &m->step->operands[k],
                                    k <= m->step->more_outputs ? NNC_WRITE : NNC_READ);
    if (b.tiling.overwritable)
        b.uses[t->members[length - 1].operands[0].use].may_overwrite =
            b.tiling.overwritable->buffer;
    const nnc_node *node = c->steps[first]->node;
    if (t->share_bytes) {
        const int64_t shares = clamped(t->parts, 1, c->threads);
        b.uses[0] =
            (nnc_use){new_buffer(c, node->name, shares * t->share_bytes, NNC_BUFFER_WORKSPACE),
                      NNC_READ | NNC_WRITE};
    }

    const nnc_task_spec spec = {.struct_size = sizeof spec,
                                .use_count = b.use_count,
                                .uses = b.uses,
                                .node = node,
                                .kernel = kernel_names(c, t),
                                .flops = flops,
                                .data = t,
                                .run = run};
    if (c->status == NNC_OK)
        c->status = c->host->program->add_task(c->program, &spec);
}
