#include "support/onnx_text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* ---- Models. Fields have the numbers of onnx.proto. ---- */

typedef struct parser {
    const char *next;
    char word[128];
    proto model;
    int64_t opset;
    int literal_count;
    test_random random;
} parser;

/* Reads the next word, and tells whether it is other than `end`. */
static bool read_until(parser *p, const char *end) {
    p->next += strspn(p->next, " \n");
    size_t length = strcspn(p->next, " \n;{}");
    length += length == 0 && *p->next;
    snprintf(p->word, sizeof p->word, "%.*s", (int)length, p->next);
    p->next += length;
    return length > 0 && strcmp(p->word, end) != 0;
}

static bool next_number(const char **text, double *value) {
    char *end = NULL;
    *text += **text == ',';
    *value = **text == ' ' ? 0 : strtod(*text, &end);
    const bool found = end && end != *text;
    *text = found ? end : *text;
    return found;
}

static proto literal_tensor(parser *p, const char *word) {
    proto tensor = {0};
    proto raw = {0};
    const bool is_list = word[0] == '[';
    const bool is_integer = is_list || word[0] == '#';
    const bool is_bool = isalpha((unsigned char)word[0]) && strcmp(word, "inf") != 0;
    const char *numbers = word + (is_integer || word[0] == '<');
    int64_t count = is_list ? 0 : 1;
    for (double value = 0; next_number(&numbers, &value); count += is_list) {
        if (word[0] == '<')
            proto_int(&tensor, 1, (int64_t)value), count *= (int64_t)value;
        else if (is_integer)
            proto_raw(&raw, &(int64_t){(int64_t)value}, sizeof(int64_t));
        else
            proto_raw(&raw, &(float){(float)value}, sizeof(float));
    }
    for (int64_t i = 0; word[0] == '<' && i < count; i++)
        proto_raw(&raw, &(float){random_float(&p->random, 0.25F, 1) * (i % 3 ? 1 : -1)},
                  sizeof(float));
    if (is_bool)
        proto_raw(&raw, &(uint8_t){word[0] == 't'}, 1);
    if (is_list)
        proto_int(&tensor, 1, count);
    proto_int(&tensor, 2, is_bool ? NNC_BOOL : is_integer ? NNC_INT64 : NNC_FLOAT32);
    proto_nest(&tensor, 9, &raw);
    return tensor;
}

/* A literal becomes a Constant node, in `field` of the graph or the function. */
static void put_operand(parser *p, proto *node, proto *graph, int field) {
    const char *word = p->word;
    if (isalpha((unsigned char)word[0]) && strcmp(word, "true") != 0 &&
        strcmp(word, "false") != 0 && strcmp(word, "inf") != 0) {
        proto_text(node, 1, word);
        return;
    }
    char name[32] = "";
    if (word[0] != '_') {
        proto constant = {0};
        proto attribute = {0};
        proto tensor = literal_tensor(p, word);
        snprintf(name, sizeof name, "literal%d", p->literal_count++);
        proto_text(&attribute, 1, "value");
        proto_nest(&attribute, 5, &tensor);
        proto_text(&constant, 2, name);
        proto_text(&constant, 4, "Constant");
        proto_nest(&constant, 5, &attribute);
        proto_nest(graph, field, &constant);
    }
    proto_text(node, 1, name);
}

static void put_statements(parser *p, proto *graph, int node_field);

static void put_attribute(parser *p, proto *owner, int field) {
    proto attribute = {0};
    const char *text = strchr(p->word, '=') + 1;
    proto_bytes(&attribute, 1, p->word, (size_t)(text - 1 - p->word));
    if (!text[0]) {
        proto body = {0};
        read_until(p, "{");
        put_statements(p, &body, 1);
        proto_nest(&attribute, 6, &body);
    } else if (text[0] == '@' || isalpha((unsigned char)text[0])) {
        proto_text(&attribute, text[0] == '@' ? 21 : 4, text + (text[0] == '@'));
    } else {
        const bool is_float = strchr(text, '.');
        for (double value = 0; next_number(&text, &value);) {
            if (is_float)
                proto_bytes(&attribute, 7, &(float){(float)value}, sizeof(float));
            else
                proto_int(&attribute, 8, (int64_t)value);
        }
    }
    proto_nest(owner, field, &attribute);
}

static void put_operator(const char *word, proto *owner, int name_field, int domain_field) {
    const char *dot = strrchr(word, '.');
    proto_text(owner, name_field, dot ? dot + 1 : word);
    if (dot)
        proto_bytes(owner, domain_field, word, (size_t)(dot - word));
}

static void put_node(parser *p, proto *graph, int field) {
    proto node = {0};
    do
        proto_text(&node, 2, p->word[0] == '_' ? "" : p->word);
    while (read_until(p, "="));
    read_until(p, "");
    put_operator(p->word, &node, 4, 7);
    while (read_until(p, ";")) {
        if (strchr(p->word, '='))
            put_attribute(p, &node, 5);
        else
            put_operand(p, &node, graph, field);
    }
    proto_nest(graph, field, &node);
}

static void put_declaration(char *word, proto *graph, int field) {
    proto declaration = {0};
    proto tensor = {0};
    proto shape = {0};
    proto inner = {0};
    proto_text(&declaration, 1, strsep(&word, ":"));
    const char *type = strsep(&word, ":");
    for (nnc_type number = 1; type && number < 32; number++)
        if (strcmp(nnc_type_name(number), type) == 0)
            proto_int(&tensor, 1, number);
    const bool has_shape = word;
    for (const char *dim = NULL; (dim = strsep(&word, ",")) && dim[0];) {
        if (isalpha((unsigned char)dim[0]))
            proto_text(&inner, 2, dim);
        else
            proto_int(&inner, 1, strtoll(dim, NULL, 10));
        proto_nest(&shape, 1, &inner);
    }
    if (has_shape)
        proto_nest(&tensor, 2, &shape);
    proto_nest(&inner, 1, &tensor);
    proto_nest(&declaration, 2, &inner);
    proto_nest(graph, field, &declaration);
}

static void put_function(parser *p) {
    proto function = {0};
    read_until(p, "");
    put_operator(p->word, &function, 1, 10);
    while (read_until(p, "="))
        proto_text(&function, 4, p->word);
    while (read_until(p, "{"))
        proto_text(&function, 5, p->word);
    put_statements(p, &function, 7);
    while (read_until(p, ";"))
        put_attribute(p, &function, 11);
    proto_nest(&p->model, 25, &function);
}

static void put_statements(parser *p, proto *graph, int node_field) {
    while (read_until(p, "}")) {
        const int field = strcmp(p->word, "in") == 0 ? 11 : strcmp(p->word, "out") == 0 ? 12 : 0;
        if (field) {
            while (read_until(p, ";"))
                put_declaration(p->word, graph, field);
        } else if (strcmp(p->word, "opset") == 0) {
            while (read_until(p, ";"))
                p->opset = strtoll(p->word, NULL, 10);
        } else if (strcmp(p->word, "function") == 0) {
            put_function(p);
        } else {
            put_node(p, graph, node_field);
        }
    }
}

static void save_seed(const proto *model) {
    char path[4096];
    const char *folder = getenv("NNCORE_SEED_DIR");
    if (!folder)
        return;
    snprintf(path, sizeof path, "%s/%016" PRIx64 ".onnx", folder,
             nnc_hash(NNC_HASH_SEED, model->bytes, model->size));
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(model->bytes, 1, model->size, file) == model->size && !fclose(file));
}

proto onnx_from_text(const char *text, proto *graph) {
    parser p = {.next = text, .opset = 21};
    proto own = {0};
    proto opset = {0};
    graph = graph ? graph : &own;
    proto_int(&p.model, 1, 10);
    put_statements(&p, graph, 1);
    proto_nest(&p.model, 7, graph);
    proto_int(&opset, 2, p.opset);
    proto_nest(&p.model, 8, &opset);
    save_seed(&p.model);
    return p.model;
}

nnc_status load_proto(nnc_runtime *runtime, proto model, nnc_graph **graph) {
    static proto kept;
    proto_raw(&kept, &model.bytes, sizeof model.bytes);
    return nnc_graph_load_memory(runtime, model.bytes, model.size, graph);
}

nnc_graph *load_text(nnc_runtime *runtime, const char *text) {
    nnc_graph *graph = NULL;
    REQUIRE_OK(load_proto(runtime, onnx_from_text(text, NULL), &graph));
    return graph;
}

/* ---- Tensors ---- */

static nnc_shape read_dims(const char **text) {
    nnc_shape shape = {0};
    *text += **text == ' ';
    for (double dim = 0; next_number(text, &dim);)
        shape.dims[shape.rank++] = (int64_t)dim;
    *text += **text == ':';
    return shape;
}

nnc_status run_text(nnc_graph *graph, nnc_context *context, const char *inputs) {
    const char *text = inputs;
    for (size_t i = 0; *text && !nnc_graph_context(graph); i++) {
        const nnc_shape shape = read_dims(&text);
        NNC_TRY(nnc_graph_set_input_shape(graph, i, &shape));
        text += strcspn(text, " ");
    }
    if (!nnc_graph_context(graph))
        NNC_TRY(nnc_graph_finalize(graph));
    context = context ? context : nnc_graph_context(graph);
    for (size_t i = 0; *inputs; i++) {
        const nnc_type type = nnc_graph_input(graph, i)->type;
        char *element = nnc_context_input(context, i);
        read_dims(&inputs);
        for (double value = 0; next_number(&inputs, &value); element += nnc_type_size(type))
            memcpy(element,
                   type == NNC_FLOAT32 ? (void *)&(float){(float)value}
                                       : &(int64_t){(int64_t)value},
                   nnc_type_size(type));
    }
    return nnc_context_run(context);
}

static void write_tensor(FILE *out, const nnc_tensor *tensor, const void *data) {
    for (int64_t axis = 0; axis < tensor->shape.rank; axis++)
        fprintf(out, "%s%" PRId64, axis ? "," : "", tensor->shape.dims[axis]);
    fputc(':', out);
    for (int64_t i = 0; i < nnc_shape_count(&tensor->shape); i++) {
        const nnc_type type = tensor->type;
        const double value = type == NNC_FLOAT32   ? ((const float *)data)[i]
                             : type == NNC_FLOAT64 ? ((const double *)data)[i]
                             : type == NNC_INT64   ? (double)((const int64_t *)data)[i]
                             : type == NNC_INT32   ? (double)((const int32_t *)data)[i]
                                                   : (double)((const uint8_t *)data)[i];
        fprintf(out, "%s%g", i ? "," : "", value);
    }
}

bool gives(nnc_graph *graph, const char *inputs, const char *outputs) {
    char text[1024] = "";
    if (!test_status_is(run_text(graph, NULL, inputs), NNC_OK, ""))
        return false;
    FILE *out = fmemopen(text, sizeof text - 1, "w");
    REQUIRE(out);
    for (size_t i = 0; i < nnc_graph_output_count(graph); i++) {
        const nnc_tensor *tensor = NULL;
        const void *data = nnc_context_output(nnc_graph_context(graph), i, &tensor);
        fputs(i ? " " : "", out);
        write_tensor(out, tensor, data);
    }
    fclose(out);
    if (strcmp(text, outputs) != 0)
        printf("\n    wanted \"%s\", got \"%s\"\n", outputs, text);
    return strcmp(text, outputs) == 0;
}
