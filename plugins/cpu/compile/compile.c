/* Lowers a partition's nodes to steps, then hands those on to be made into tasks. */
#include "cpu/compile/chain.h"
#include "cpu/halves/halves.h"

void *compiler_allocate(compiler *c, size_t count, size_t size) {
    void *memory = c->status == NNC_OK ? c->host->pool_allocate(c->pool, count, size) : NULL;
    compiler_ok(c, memory ? NNC_OK : NNC_ERROR_NO_MEMORY);
    return memory;
}

bool compiler_ok(compiler *c, nnc_status status) {
    if (c->status == NNC_OK)
        c->status = status;
    return c->status == NNC_OK;
}

/* The table's size follows the partition's, not the graph's, which may have many partitions. */
static void create_tables(compiler *c) {
    size_t tensors = 0;
    for (uint32_t i = 0; i < c->partition->node_count; i++)
        tensors +=
            (size_t)c->partition->nodes[i]->input_count + c->partition->nodes[i]->output_count;
    c->info_slots = 1;
    while (c->info_slots <= 2 * tensors)
        c->info_slots *= 2;
    c->infos = c->host->pool_allocate(c->scratch, c->info_slots, sizeof *c->infos);
    c->rules = c->host->pool_allocate(c->scratch, c->partition->node_count, sizeof *c->rules);
    compiler_ok(c, c->infos && c->rules ? NNC_OK : NNC_ERROR_NO_MEMORY);
}

tensor_info *info_of(compiler *c, const nnc_tensor *tensor) {
    const size_t mask = c->info_slots - 1;
    size_t at = (size_t)(tensor->index * UINT64_C(0x9e3779b97f4a7c15) >> 32) & mask;
    while (c->infos[at] && c->infos[at]->tensor != tensor)
        at = (at + 1) & mask;
    if (!c->infos[at] && c->status == NNC_OK)
        c->infos[at] = c->host->pool_allocate(c->scratch, 1, sizeof(tensor_info));
    if (c->infos[at]) {
        c->infos[at]->tensor = tensor;
        return c->infos[at];
    }
    compiler_ok(c, NNC_ERROR_NO_MEMORY);
    c->spare_info = (tensor_info){0};
    return &c->spare_info;
}

int64_t parts_for(const compiler *c, double cycles, int64_t most) {
    /* A part must repay waking a thread. Large ones are cut finer, so that a thread that falls
     * behind can be helped. */
    const double least_part = 4e3;
    const double fine_part = 4e5;
    const double threads = (double)c->threads;
    if (c->threads == 1 || cycles < 2 * least_part)
        return 1;
    if (cycles < threads * least_part)
        return lesser((int64_t)(cycles / least_part), most);
    const int64_t rounds = cycles > 4 * threads * fine_part   ? 4
                           : cycles > 2 * threads * fine_part ? 2
                                                              : 1;
    const int64_t least_rounds =
        lesser(c->cpu->parts_per_thread, (int64_t)(cycles / threads / least_part));
    return lesser(most, c->threads * clamped(most / c->threads, 1, greater(rounds, least_rounds)));
}

void add_step(compiler *c, const step *s) {
    step *copy = compiler_allocate(c, 1, sizeof *copy);
    view *operands = compiler_allocate(c, (size_t)s->operand_count, sizeof *operands);
    void *params = compiler_allocate(c, 1, s->params_size);
    if (!copy || !operands || !params ||
        !compiler_ok(c, c->host->pool_reserve(c->scratch, &c->steps, &c->step_capacity,
                                              c->step_count + 1, sizeof *c->steps)))
        return;
    *copy = *s;
    copy->operands = memcpy(operands, s->operands, (size_t)s->operand_count * sizeof *operands);
    copy->params = s->params ? memcpy(params, s->params, s->params_size) : NULL;
    copy->node = c->node;
    copy->kernels = c->kernels;
    copy->row_multiple = greater(s->row_multiple, 1);
    copy->tile_height = round_up(greater(s->tile_height, 1), copy->row_multiple);
    if (!s->kind->run && s->kind->run_rows) {
        const int64_t *dims = operands[0].shape.dims;
        const int64_t bands = parts_for(c, s->cycles, divide_up(dims[AXIS_Y], copy->row_multiple));
        copy->parts = dims[AXIS_N] * divide_up(bands, dims[AXIS_N]);
    }

    const int64_t position = (int64_t)c->step_count;
    c->steps[c->step_count++] = copy;
    for (int i = 0; i < s->operand_count; i++) {
        storage *place = operands[i].storage;
        if (!place) {
            copy->row_operands &= ~(1U << i);
            continue;
        }
        place->last_user = position;
        if (i <= s->more_outputs && place->writer_count++ == 0)
            place->first_writer = position;
    }
}

static void recognize_patterns(compiler *c) {
    for (uint32_t i = 0; i < c->partition->node_count && c->status == NNC_OK; i++)
        if (c->rules[i]->recognize)
            c->rules[i]->recognize(c, c->partition->nodes[i]);
}

static void lower_nodes(compiler *c) {
    for (uint32_t i = 0; i < c->partition->node_count && c->status == NNC_OK; i++) {
        c->node = c->partition->nodes[i];
        if (info_of(c, c->node->outputs[0])->fused)
            continue;
        const cpu_rule *rule = c->rules[i];
        const cpu_kernels *floats = c->kernels;
        if (rule->takes_halves && may_use_halves(c, c->node) && rule->takes_halves(c, c->node))
            c->kernels = &c->cpu->halves;
        rule->lower(c, c->node);
        finish_outputs(c);
        c->kernels = floats;
    }
}

nnc_status cpu_compile(void *backend, const nnc_partition *partition, nnc_program *program) {
    const cpu_backend *cpu = backend;
    const nnc_host *host = cpu->host;
    compiler c = {.cpu = cpu,
                  .kernels = kernels_of_core(cpu, cpu->cores.big),
                  .costs = cpu->costs,
                  .host = host,
                  .partition = partition,
                  .program = program,
                  .pool = host->program->pool(program),
                  .threads = greater(host->thread_count, 1),
                  .thrift = partition->thrift,
                  .scratch = host->pool_create(host)};
    if (!c.scratch)
        return NNC_ERROR_NO_MEMORY;
    create_tables(&c);
    if (c.status == NNC_OK) {
        survey_tensors(&c);
        recognize_patterns(&c);
        lower_nodes(&c);
    }
    const int64_t *lengths = c.status == NNC_OK ? choose_chains(&c) : NULL;
    for (int64_t first = 0; lengths && first < (int64_t)c.step_count && c.status == NNC_OK;
         first += lengths[first])
        add_task(&c, first, lengths[first]);
    host->pool_destroy(c.scratch);
    return c.status;
}
