/* Building a graph from a sample's notation. The notation is ours, so it is not checked. */
#include "data/array.h"
#include "support/allocate.h"
#include "support/random.h"
#include "verify/samples.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_ITEMS = 8 };

typedef struct numbers {
    uint32_t count;
    int64_t ints[MOST_ITEMS];
    float floats[MOST_ITEMS];
} numbers;

static numbers read_numbers(const char *text) {
    numbers list = {0};
    for (char *end = NULL; list.count < MOST_ITEMS && *text && strchr("-0123456789", *text);) {
        list.ints[list.count] = strtoll(text, &end, 10);
        list.floats[list.count] = *end == '.' ? strtof(text, &end) : (float)list.ints[list.count];
        list.count++;
        text = end + (*end != '\0');
    }
    return list;
}

static nnc_quantization quantization_of(const float *scale, nnc_type type, bool centred) {
    static const int32_t zero_points[][2] = {{3, 0}, {131, 128}};
    return (nnc_quantization){
        .count = 1, .scales = scale, .zero_points = &zero_points[type == NNC_UINT8][centred]};
}

static bool is_float_letter(char letter) {
    return strchr("fpw", letter);
}

static nnc_type type_of(char letter, const variant *as) {
    static const char letters[] = "bilqkuj";
    static const nnc_type types[] = {NNC_BOOL, NNC_INT32, NNC_INT64, NNC_INT8,
                                     NNC_INT8, NNC_UINT8, NNC_INT8};
    return is_float_letter(letter) ? as->type : types[strchr(letters, letter) - letters];
}

static double draw(const nnc_tensor *input, const variant *as, uint64_t *seed) {
    const char letter = input->name[0];
    const nnc_type type = input->type;
    if (nnc_type_is_float(type)) {
        const double value = random_signed(seed) + (letter == 'p' ? 2 : 0);
        return as->coarse ? (floor(value * 32) + 0.5) / 32 : value;
    }
    if (letter == 'b' || letter == 'l')
        return random_below(seed, 2);
    if (letter == 'j' || (nnc_tensor_is_quantized(input) && letter != 'p'))
        return random_below(seed, 256) - (type == NNC_INT8 ? 128.0 : 0);
    const bool is_signed =
        type == NNC_INT8 || type == NNC_INT16 || type == NNC_INT32 || type == NNC_INT64;
    const bool negative = is_signed && (letter == 'f' || letter == 'w') && random_below(seed, 2);
    const double size = 1 + random_below(seed, 7);
    return nnc_tensor_is_quantized(input) ? *input->quantization.zero_points + 16 * size
           : negative                     ? -size
                                          : size;
}

/* A tensor's name starts with its letter. */
void sample_fill(const nnc_tensor *input, const variant *as, void *data, uint64_t *seed) {
    for (size_t i = 0; i < (size_t)nnc_shape_count(&input->shape); i++)
        element_set(input->type, data, i, draw(input, as, seed));
}

static int32_t fill_constant(void *as, const nnc_tensor *tensor, void *data) {
    uint64_t seed = nnc_hash(NNC_HASH_SEED, tensor->name, strlen(tensor->name));
    sample_fill(tensor, as, data, &seed);
    return 1;
}

/* A float scalar is a value like the operands', and takes their type. */
static const nnc_tensor *add_literal(nnc_graph *graph, const char *word, const numbers *list,
                                     const variant *as) {
    nnc_tensor_spec spec = {sizeof spec, .type = word[0] == '[' ? NNC_INT64 : NNC_FLOAT32};
    uint64_t converted = 0;
    spec.data = spec.type == NNC_INT64 ? (const void *)list->ints : list->floats;
    if (strchr(word, ',')) {
        spec.shape = NNC_SHAPE(list->count);
    } else if (spec.type == NNC_FLOAT32 && !as->quantized) {
        spec.type = as->type;
        spec.data = &converted;
        element_set(as->type, &converted, 0,
                    list->floats[0] * (nnc_type_is_float(as->type) ? 1.0 : 4));
    }
    spec.data_size = list->count * nnc_type_size(spec.type);
    return nnc_graph_add_constant(graph, &spec);
}

static const nnc_tensor *add_operand(nnc_graph *graph, const char *word, uint32_t position,
                                     const variant *as) {
    static const float scale = 1.0F / 128;
    const numbers list = read_numbers(word + 1);
    if (word[0] == '-')
        return NULL;
    if (word[0] == '[' || word[0] == '{')
        return add_literal(graph, word, &list, as);
    char name[64];
    snprintf(name, sizeof name, "%c%u", word[0], position);
    nnc_tensor_spec spec = {sizeof spec, .name = name, .type = type_of(word[0], as),
                            .shape.rank = list.count};
    memcpy(spec.shape.dims, list.ints, sizeof list.ints);
    if (strchr("qk", word[0]) || (as->quantized && is_float_letter(word[0])))
        spec.quantization = quantization_of(&scale, spec.type, strchr("kw", word[0]));
    if (!strchr("wkj", word[0]))
        return nnc_graph_add_input(graph, &spec);
    spec.fill = fill_constant;
    spec.fill_user = (void *)as;
    return nnc_graph_add_constant(graph, &spec);
}

typedef struct attr_values {
    numbers list;
    const char *text;
} attr_values;

static nnc_attr read_attr(char *word, attr_values *values) {
    const char *name = strsep(&word, "=");
    *values = (attr_values){read_numbers(word), word};
    if (values->list.count == 0)
        return (nnc_attr){name, NNC_ATTR_STRINGS, 1, {.strings = &values->text}};
    return strchr(word, '.') ? NNC_FLOAT_ARRAY(name, values->list.count, values->list.floats)
                             : NNC_INT_ARRAY(name, values->list.count, values->list.ints);
}

void sample_build(const sample *chosen, const variant *as, const char *form, nnc_graph *graph) {
    static const float output_scale = 1.0F / 16;
    const nnc_type bytes = as->quantized ? as->type : NNC_INT8;
    const nnc_tensor_spec quantized = {sizeof quantized, .type = bytes,
                                       .quantization =
                                           quantization_of(&output_scale, bytes, false)};
    const nnc_tensor_spec *output_specs[MOST_ITEMS] = {
        chosen->quantized_output || as->quantized ? &quantized : NULL};
    const nnc_tensor *inputs[MOST_ITEMS];
    const nnc_tensor *outputs[MOST_ITEMS];
    nnc_attr attrs[MOST_ITEMS];
    attr_values values[MOST_ITEMS];
    char *input_words = format_text("%s", chosen->inputs);
    char *attr_words = format_text("%s", chosen->attrs ? chosen->attrs : "");
    const char *op = chosen->op ? chosen->op : form;
    const char *dot = strrchr(op, '.');
    char *domain = format_text("%.*s", dot ? (int)(dot - op) : 0, op);
    nnc_node_spec spec = {.struct_size = sizeof spec,
                          .domain = domain,
                          .op = dot ? dot + 1 : op,
                          .output_count = chosen->output_count ? chosen->output_count : 1,
                          .inputs = inputs,
                          .outputs = output_specs,
                          .attrs = attrs};
    for (char *rest = input_words, *word; (word = strsep(&rest, " ")); spec.input_count++)
        inputs[spec.input_count] = add_operand(graph, word, spec.input_count, as);
    for (char *rest = attr_words, *word; (word = strsep(&rest, " ")) && *word; spec.attr_count++)
        attrs[spec.attr_count] = read_attr(word, &values[spec.attr_count]);
    nnc_graph_add_node(graph, &spec, outputs);
    for (uint32_t i = 0; i < spec.output_count; i++)
        nnc_graph_add_output(graph, outputs[i], NULL);
    free(domain);
    free(attr_words);
    free(input_words);
}
