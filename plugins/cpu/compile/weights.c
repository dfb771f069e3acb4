/* Declares packed weights to the core, which has them packed once it knows that they are needed. */
#include "cpu/compile/compiler.h"

static nnc_status pack(const nnc_host *host, const void *recipe, void *destination) {
    const packing *p = recipe;
    const char *data[PACK_SOURCES] = {0};
    for (int i = 0; i < PACK_SOURCES; i++) {
        const void *elements = NULL;
        if (p->sources[i])
            NNC_TRY(host->read_constant(p->sources[i], &elements));
        data[i] = elements;
    }
    NNC_TRY(p->pack(p, data, destination));
    for (int i = 0; i < PACK_SOURCES; i++)
        if (p->sources[i])
            host->finish_constant(p->sources[i], 0, nnc_tensor_bytes(p->sources[i]));
    return NNC_OK;
}

/* A word at a time, since every new shape hashes all the recipes again. */
static uint64_t mix(uint64_t key, uint64_t word) {
    key = (key ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    key = (key ^ key >> 32) * UINT64_C(0xbf58476d1ce4e5b9);
    return key ^ key >> 32;
}

/* The core adds the processor's description to the keys that it caches. */
static uint64_t key_of(const compiler *c, const packing *p) {
    uint64_t key = nnc_hash(NNC_HASH_SEED, p->name, strlen(p->name) + 1);
    key = mix(key, (uint64_t)c->kernels->element_size);
    for (int i = 0; i < PACK_SOURCES; i++)
        key = mix(key, p->sources[i] ? p->sources[i]->identity : 0);
    for (size_t at = 0; at < p->params_size; at += sizeof key) {
        uint64_t word = 0;
        memcpy(&word, (const char *)p->params + at,
               (size_t)lesser(sizeof word, p->params_size - at));
        key = mix(key, word);
    }
    return key;
}

static nnc_status pack_in_run(const step *s, const frame *f) {
    const packing *p = s->params;
    return p->pack(p, (const char *const *)f->data + 1, f->data[0]);
}

static view add_packing_step(compiler *c, packing recipe) {
    static const step_kind kind = {.begin = pack_in_run};
    view operands[1 + PACK_SOURCES] = {
        temporary(c, NNC_UINT8, NNC_SHAPE(recipe.bytes), layout_dense(1))};
    for (int i = 0; i < PACK_SOURCES; i++) {
        operands[1 + i] = dense_input(c, recipe.sources[i]);
        recipe.sources[i] = NULL;
    }
    add_step(c, &(step){&kind, "pack", PARAMS(recipe), .operand_count = NNC_COUNT(operands),
                        .operands = operands, .cycles = 0.3 * (double)recipe.bytes});
    return operands[0];
}

view add_weights(compiler *c, const packing *p) {
    storage *place = compiler_allocate(c, 1, sizeof *place);
    packing *recipe = compiler_allocate(c, 1, sizeof *recipe);
    void *params = compiler_allocate(c, 1, p->params_size);
    if (!place || !recipe || !params)
        return (view){&c->spare_storage, NNC_UINT8};
    *recipe = *p;
    recipe->params = p->params ? memcpy(params, p->params, p->params_size) : NULL;
    recipe->host = c->host;
    recipe->kernels = c->kernels;
    for (int i = 0; i < PACK_SOURCES; i++)
        if (p->sources[i] && !nnc_tensor_is_constant(p->sources[i]))
            return add_packing_step(c, *recipe);
    *place = (storage){.name = p->name, .external = true, .bytes = p->bytes};
    const nnc_weights_spec spec = {.struct_size = sizeof spec,
                                   .size = (uint64_t)p->bytes,
                                   .key = key_of(c, p),
                                   .pack = pack,
                                   .data = recipe};
    compiler_ok(c, c->host->program->add_weights(c->program, &spec, &place->buffer));
    return (view){place, NNC_UINT8};
}
