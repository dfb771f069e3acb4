#include "sample.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LINE_SIZE = 512, MAX_SAMPLES = 512, MAX_OUTPUTS = 8, MAX_CONSTANT = 1 << 16 };

/* ---- Reading ---- */

static struct {
    char op[SAMPLE_TEXT];
    char rest[LINE_SIZE];
} lines[MAX_SAMPLES];

size_t sample_count(void) {
    static size_t count;
    if (count > 0)
        return count;
    FILE *file = fopen(SOURCE_DIR "/tests/core/ops/samples.txt", "r");
    char line[LINE_SIZE];
    REQUIRE(file);
    while (fgets(line, sizeof line, file)) {
        char *rest = line, *ops = strsep(&rest, " \n");
        for (char *op = NULL; isalpha(line[0]) && (op = strsep(&ops, ",")); count++) {
            REQUIRE(count < MAX_SAMPLES);
            snprintf(lines[count].op, SAMPLE_TEXT, "%.63s", op);
            snprintf(lines[count].rest, LINE_SIZE, "%s", rest);
        }
    }
    fclose(file);
    return count;
}

static char *pick(char *alternatives, test_random *random) {
    char *picked = strsep(&alternatives, "|");
    for (int64_t seen = 1; alternatives; seen++) {
        char *next = strsep(&alternatives, "|");
        picked = random_int(random, 0, seen) == 0 ? next : picked;
    }
    return picked;
}

static uint32_t read_numbers(char *text, double *values) {
    uint32_t count = 0;
    for (char *item = NULL; (item = strsep(&text, ",")) && *item; count++) {
        REQUIRE(count < SAMPLE_VALUES);
        values[count] = strtod(item, NULL);
    }
    return count;
}

static sample_input read_input(char *text) {
    static const nnc_type types[] = {
        ['F'] = NNC_FLOAT32, ['D'] = NNC_FLOAT64, ['H'] = NNC_FLOAT16, ['I'] = NNC_INT32,
        ['L'] = NNC_INT64,   ['U'] = NNC_UINT8,   ['S'] = NNC_INT8,    ['B'] = NNC_BOOL};
    sample_input x = {.type = types[(unsigned char)text[0]]};
    char *values = text, *shape = strchr(strsep(&values, "="), ':');
    double dims[SAMPLE_VALUES];
    x.constant = values != NULL;
    x.count = read_numbers(values, x.values);
    x.shape = NNC_SHAPE(x.count);
    if (shape)
        x.shape.rank = read_numbers(shape + 1, dims);
    for (int64_t axis = 0; shape && axis < x.shape.rank; axis++)
        x.shape.dims[axis] = (int64_t)dims[axis];
    return x;
}

static sample_attr read_attr(const char *name, char *text) {
    sample_attr a = {.kind = NNC_ATTR_STRINGS};
    snprintf(a.name, sizeof a.name, "%s", name);
    if (strspn(text, "-0123456789.,") == strlen(text)) {
        a.kind = strchr(text, '.') ? NNC_ATTR_FLOATS : NNC_ATTR_INTS;
        a.count = read_numbers(text, a.values);
        return a;
    }
    while (text)
        snprintf(a.strings[a.count++], SAMPLE_TEXT, "%s",
                 strsep(&text, strcmp(name, "equation") == 0 ? "" : ","));
    return a;
}

sample sample_draw(size_t index, test_random *random) {
    const char *op = lines[index].op, *version = strchr(op, '@'), *outputs = strchr(op, '>');
    const char *dot = strrchr(op, '.'), *vendor = op[0] == 'c' ? "com.microsoft" : "ai.onnx.ml";
    sample s = {.domain = dot ? vendor : "",
                .version = version ? (int32_t)strtol(version + 1, NULL, 10) : 0,
                .output_count = outputs ? (uint32_t)strtol(outputs + 1, NULL, 10) : 1};
    op = dot ? dot + 1 : op;
    snprintf(s.op, sizeof s.op, "%.*s", (int)strcspn(op, "@>"), op);
    char line[LINE_SIZE], *rest = memcpy(line, lines[index].rest, sizeof line);
    for (char *word = NULL; (word = strsep(&rest, " \n")) && *word;) {
        const char *name = strchr("FDHILUSB-", *word) ? NULL : strsep(&word, "=");
        word = pick(word, random);
        REQUIRE(s.input_count < SAMPLE_INPUTS && s.attr_count < SAMPLE_ATTRS);
        if (!name)
            s.inputs[s.input_count++] = read_input(word);
        else if (*word)
            s.attrs[s.attr_count++] = read_attr(name, word);
    }
    return s;
}

void sample_print(const sample *s) {
    printf("\n    %s@%d>%u", s->op, s->version, s->output_count);
    for (const sample_input *x = s->inputs; x < s->inputs + s->input_count; x++) {
        printf(" %s%s:", x->constant ? "constant-" : "", nnc_type_name(x->type));
        for (int64_t axis = 0; axis < x->shape.rank; axis++)
            printf("%s%" PRId64, axis ? "," : "", x->shape.dims[axis]);
        for (uint32_t i = 0; i < x->count; i++)
            printf("%c%g", i ? ',' : '=', x->values[i]);
    }
    for (const sample_attr *a = s->attrs; a < s->attrs + s->attr_count; a++) {
        printf(" %s=", a->name);
        for (uint32_t i = 0; i < a->count; i++) {
            if (a->kind == NNC_ATTR_STRINGS)
                printf("%s%s", i ? "," : "", a->strings[i]);
            else
                printf("%s%g", i ? "," : "", a->values[i]);
        }
    }
    printf("\n");
    fflush(stdout);
}

/* ---- Building ---- */

static int64_t to_integer(double value) {
    return value >= 0x1p63 ? INT64_MAX : value >= -0x1p63 ? (int64_t)value : INT64_MIN;
}

static void fill(const sample_input *x, test_random *random, void *data) {
    const size_t size = nnc_type_size(x->type);
    for (int64_t i = 0; i < nnc_shape_count(&x->shape); i++) {
        const double value = x->count                     ? x->values[i % x->count]
                             : nnc_type_is_float(x->type) ? random_float(random, -1, 1)
                                                          : (double)random_int(random, 0, 1);
        const union {
            float single;
            double wide;
            int64_t integer;
        } forms[] = {{.single = (float)value},
                     {.wide = value},
                     {.integer = nnc_type_is_float(x->type) ? nnc_float_to_half((float)value)
                                 : x->type == NNC_BOOL      ? value != 0
                                                            : to_integer(value)}};
        memcpy((char *)data + i * size,
               &forms[x->type == NNC_FLOAT32   ? 0
                      : x->type == NNC_FLOAT64 ? 1
                                               : 2],
               size);
    }
}

static bool is_stored(const sample_input *x) {
    size_t bytes = 0;
    return x->constant && nnc_checked_bytes(x->type, &x->shape, &bytes) && bytes <= MAX_CONSTANT;
}

static const nnc_tensor *add_input(const sample_input *x, trial *t) {
    static char data[MAX_CONSTANT];
    const nnc_tensor_spec spec = {.struct_size = sizeof spec, .type = x->type, .shape = x->shape};
    if (!is_stored(x))
        return x->type == NNC_TYPE_UNKNOWN ? NULL : nnc_graph_add_input(t->graph, &spec);
    fill(x, &t->random, data);
    return trial_constant(t, x->type, x->shape, data);
}

void sample_build(const sample *s, trial *t) {
    const nnc_tensor *inputs[SAMPLE_INPUTS], *outputs[MAX_OUTPUTS] = {0};
    nnc_attr attrs[SAMPLE_ATTRS];
    int64_t ints[SAMPLE_ATTRS][SAMPLE_VALUES];
    float floats[SAMPLE_ATTRS][SAMPLE_VALUES];
    const char *strings[SAMPLE_ATTRS][SAMPLE_VALUES];
    for (uint32_t i = 0; i < s->input_count; i++)
        inputs[i] = add_input(&s->inputs[i], t);
    for (uint32_t i = 0; i < s->attr_count; i++) {
        const sample_attr *a = &s->attrs[i];
        for (uint32_t j = 0; j < a->count; j++) {
            ints[i][j] = to_integer(a->values[j]);
            floats[i][j] = (float)a->values[j];
            strings[i][j] = a->strings[j];
        }
        attrs[i] = a->kind == NNC_ATTR_INTS ? NNC_INT_ARRAY(a->name, a->count, ints[i])
                   : a->kind == NNC_ATTR_FLOATS
                       ? NNC_FLOAT_ARRAY(a->name, a->count, floats[i])
                       : (nnc_attr){a->name, a->kind, a->count, {.strings = strings[i]}};
    }
    REQUIRE(s->output_count <= MAX_OUTPUTS);
    const nnc_node_spec spec = {.struct_size = sizeof spec,
                                .version = s->version,
                                .name = "sample",
                                .domain = s->domain,
                                .op = s->op,
                                .input_count = s->input_count,
                                .output_count = s->output_count,
                                .attr_count = s->attr_count,
                                .inputs = inputs,
                                .attrs = attrs};
    nnc_graph_add_node(t->graph, &spec, outputs);
    for (uint32_t i = 0; i < s->output_count; i++)
        nnc_graph_add_output(t->graph, outputs[i], (char[]){(char)('a' + i), 0});
}

void sample_feed(const sample *s, trial *t) {
    size_t next = 0;
    for (const sample_input *x = s->inputs; x < s->inputs + s->input_count; x++)
        if (x->type != NNC_TYPE_UNKNOWN && !is_stored(x))
            fill(x, &t->random, nnc_context_input(nnc_graph_context(t->graph), next++));
}
