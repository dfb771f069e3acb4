/* The mock format, which makes a random graph from a seed. */
#include "mock.h"

#include <stdio.h>

enum { MOST_TENSORS = 1024, LONGEST = 256, RECENT = 6 };

typedef struct generator {
    const nnc_builder *builder;
    nnc_graph *graph;
    const mock_model *model;
    uint32_t random;
    size_t count;
    const nnc_tensor *tensors[MOST_TENSORS];
    int64_t lengths[MOST_TENSORS];
    bool read[MOST_TENSORS];
} generator;

static size_t below(generator *g, size_t limit) {
    g->random = g->random * 1664525 + 1013904223;
    return (g->random >> 12) % limit;
}

static size_t pick(generator *g) {
    const size_t index = g->count - 1 - below(g, g->count < RECENT ? g->count : RECENT);
    g->read[index] = true;
    return index;
}

static const nnc_tensor *constant(generator *g, nnc_type type, int64_t length, const void *data) {
    const nnc_tensor_spec spec = {.struct_size = sizeof spec,
                                  .flags = type == NNC_FLOAT32 ? NNC_TENSOR_BORROW : 0,
                                  .type = type,
                                  .shape = NNC_SHAPE(length),
                                  .data = data,
                                  .data_size = (size_t)length * nnc_type_size(type)};
    return g->builder->add_constant(g->graph, &spec);
}

/* An earlier tensor of this length if one turns up, else weights. */
static const nnc_tensor *partner(generator *g, int64_t length) {
    for (size_t tries = below(g, 5); tries > 0; tries--) {
        const size_t index = below(g, g->count);
        if (g->lengths[index] == length) {
            g->read[index] = true;
            return g->tensors[index];
        }
    }
    return constant(g, NNC_FLOAT32, length, g->model->values + below(g, 3) * 100);
}

static void add_node(generator *g) {
    static const char *const ops[] = {"Add", "Sub", "Mul", "Neg", "Abs", "Relu", "Concat", "Slice"};
    const size_t kind = below(g, NNC_COUNT(ops));
    const size_t x = pick(g);
    const nnc_tensor *inputs[3] = {g->tensors[x]};
    int64_t length = g->lengths[x];
    char name[32];
    snprintf(name, sizeof name, "n%zu%c", g->count, (char)('a' + below(g, 4)));
    nnc_node_spec spec = {.struct_size = sizeof spec,
                          .name = name,
                          .op = ops[kind],
                          .input_count = 1,
                          .output_count = 1,
                          .inputs = inputs};
    const nnc_attr *axis = &NNC_INTS("axis", 0);
    if (kind < 3) {
        inputs[spec.input_count++] = partner(g, length);
    } else if (strcmp(spec.op, "Concat") == 0 && length <= LONGEST / 2) {
        inputs[spec.input_count++] = partner(g, length);
        spec.attrs = axis;
        spec.attr_count = 1;
        length *= 2;
    } else if (kind > 5) {
        length = (length + 1) / 2;
        const int64_t start = below(g, 2) ? 0 : g->lengths[x] - length;
        spec.op = "Slice";
        inputs[spec.input_count++] = constant(g, NNC_INT64, 1, &start);
        inputs[spec.input_count++] = constant(g, NNC_INT64, 1, &(int64_t){start + length});
    }
    g->builder->add_node(g->graph, &spec, &g->tensors[g->count]);
    g->lengths[g->count++] = length;
}

static int32_t match(const nnc_model_source *source) {
    return source->size == sizeof(mock_model) && memcmp(source->data, MOCK_MAGIC, 8) == 0
               ? NNC_MATCH_CERTAIN
               : NNC_MATCH_NO;
}

static nnc_status read_model(const nnc_host *host, const nnc_model_source *source,
                             nnc_graph *graph) {
    generator g = {host->builder, graph, source->data};
    g.random = g.model->seed * 2654435761U;
    const nnc_tensor_spec input = {
        .struct_size = sizeof input, .type = NNC_FLOAT32, .shape = NNC_SHAPE(32)};
    for (; g.count < 2; g.count++) {
        g.tensors[g.count] = g.builder->add_input(graph, &input);
        g.lengths[g.count] = input.shape.dims[0];
    }
    while (g.count < g.model->node_count + 2 && g.count < MOST_TENSORS)
        add_node(&g);
    for (size_t i = 0; i < g.count; i++)
        if (!g.read[i] || below(&g, 16) == 0)
            g.builder->add_output(graph, g.tensors[i], NULL);
    if (below(&g, 4) == 0)
        g.builder->add_output(graph, g.tensors[g.count - 1], "again");
    return g.builder->status(graph);
}

const nnc_format mock_format = {sizeof mock_format, "mock", match, read_model};
