/* Checks a node against its row of the table, and edits the copy that a rule works on. */
#include "rulekit/rule.h"

#include <stdarg.h>
#include <stdio.h>

void fail_with(emitter *e, nnc_status status, const char *format, ...) {
    if (e->status != NNC_OK)
        return;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    e->status = e->host->fail(status, "%s", text);
}

void *rule_allocate(emitter *e, size_t count, size_t size) {
    if (e->status != NNC_OK)
        return NULL;
    void *memory = e->host->pool_allocate(e->host->builder->pool(e->graph), count, size);
    if (!memory)
        e->status = NNC_ERROR_NO_MEMORY;
    return memory;
}

/* ---- Inputs ---- */

static uint32_t types_of_letter(const op_rule *rule, char letter) {
    switch (letter) {
    case 'T':
        return rule->types;
    case 'f':
        return FLOATS;
    case 'n':
        return NUMBERS;
    case 'i':
        return INDICES;
    case 'b':
        return BOOLS;
    default:
        return ANY_TYPE;
    }
}

static nnc_status check_input(emitter *e, uint32_t index, char letter) {
    const nnc_tensor *x = e->inputs[index];
    const nnc_type type = x->type;
    EXPECT(e, type_in(type, types_of_letter(e->rule, letter)), "input %u cannot be %s", index,
           nnc_type_name(type));
    if (letter == 'T' && e->type == NNC_TYPE_UNKNOWN)
        e->type = type;
    EXPECT(e, letter != 'T' || type == e->type, "input %u is %s, but an earlier one is %s", index,
           nnc_type_name(type), nnc_type_name(e->type));
    return expect_size(e, &x->shape);
}

static nnc_status take_inputs(emitter *e, const nnc_node_spec *spec) {
    uint32_t count = spec->input_count;
    while (count > 0 && !spec->inputs[count - 1])
        count--;
    e->inputs = count <= FEW_INPUTS ? e->few_inputs : RULE_NEW(e, const nnc_tensor *, count);
    if (!e->inputs)
        return NNC_ERROR_NO_MEMORY;
    e->node.inputs = e->inputs;
    e->node.input_count = count;

    const char *letter = e->rule->inputs;
    bool optional = false;
    for (uint32_t i = 0;; i++) {
        if (*letter == '|') {
            optional = true;
            letter++;
        }
        const bool repeats = *letter == '+';
        if (i == count && (optional || repeats || !*letter))
            return NNC_OK;
        EXPECT(e, *letter, "has %u inputs, but takes at most %u", count, i);
        EXPECT(e, i < count && (optional || spec->inputs[i]), "lacks input %u", i);
        e->inputs[i] = spec->inputs[i];
        if (e->inputs[i])
            NNC_TRY(check_input(e, i, repeats ? letter[-1] : *letter));
        letter += !repeats;
    }
}

void keep_inputs(emitter *e, uint32_t count) {
    if (count < e->node.input_count)
        e->node.input_count = count;
    while (e->node.input_count > 0 && !e->inputs[e->node.input_count - 1])
        e->node.input_count--;
}

/* ---- Attributes ---- */

const nnc_attr *find_attr(const emitter *e, const char *name) {
    for (uint32_t i = 0; i < e->node.attr_count; i++)
        if (e->attrs[i].name && strcmp(e->attrs[i].name, name) == 0)
            return &e->attrs[i];
    return NULL;
}

/* Each slot has its own storage, so a dropped attribute only loses its kind. */
static uint32_t claim_slot(emitter *e, const char *name, int32_t kind, int64_t count) {
    const nnc_attr *found = find_attr(e, name);
    const uint32_t slot = found ? (uint32_t)(found - e->attrs) : e->node.attr_count++;
    e->attrs[slot] = (nnc_attr){name, kind, (uint32_t)count, {.ints = e->values[slot].ints}};
    return slot;
}

void set_ints(emitter *e, const char *name, int64_t count, const int64_t *values) {
    const uint32_t slot = claim_slot(e, name, NNC_ATTR_INTS, count);
    for (int64_t i = 0; i < count; i++)
        e->values[slot].ints[i] = values[i];
}

void set_int(emitter *e, const char *name, int64_t value) {
    set_ints(e, name, 1, &value);
}

void set_reals(emitter *e, const char *name, int64_t count, const float *values) {
    const uint32_t slot = claim_slot(e, name, NNC_ATTR_FLOATS, count);
    for (int64_t i = 0; i < count; i++)
        e->values[slot].floats[i] = values[i];
}

void set_strings(emitter *e, const char *name, int64_t count, const char *const *values) {
    const uint32_t slot = claim_slot(e, name, NNC_ATTR_STRINGS, count);
    for (int64_t i = 0; i < count; i++)
        e->values[slot].strings[i] = values[i];
}

void set_string(emitter *e, const char *name, const char *value) {
    set_strings(e, name, 1, &value);
}

void drop_attr(emitter *e, const char *name) {
    const nnc_attr *found = find_attr(e, name);
    if (found)
        e->attrs[found - e->attrs] = (nnc_attr){.name = ""};
}

uint32_t list_attrs(const emitter *e, nnc_attr attrs[MAX_ATTRS]) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < e->node.attr_count; i++)
        if (e->attrs[i].kind)
            attrs[count++] = e->attrs[i];
    return count;
}

static nnc_status take_attr(emitter *e, const op_attr *schema, const nnc_attr *attr) {
    static const char *const kinds[] = {"", "integers", "floats", "text", "a tensor", "a graph"};
    const bool empty_list = schema->use == ATTR_LIST && attr->count == 0;
    EXPECT(e, !find_attr(e, attr->name), "has attribute %s twice", attr->name);
    EXPECT(e, attr->kind == schema->kind || empty_list, "attribute %s must hold %s", attr->name,
           kinds[schema->kind]);
    EXPECT(e, schema->use == ATTR_LIST || attr->kind == NNC_ATTR_TENSOR || attr->count == 1,
           "attribute %s must hold one value, not %u", attr->name, attr->count);
    for (const char *const *choice = schema->choices; choice; choice++) {
        EXPECT(e, *choice, "attribute %s cannot be \"%s\"", attr->name, attr->strings[0]);
        if (strcmp(*choice, attr->strings[0]) == 0)
            break;
    }
    e->attrs[e->node.attr_count] = *attr;
    e->attrs[e->node.attr_count++].kind = schema->kind;
    return NNC_OK;
}

static nnc_status take_attrs(emitter *e, const nnc_node_spec *spec) {
    static const op_attr none = {0};
    const op_attr *schemas = e->rule->attrs ? e->rule->attrs : &none;
    e->node.attrs = e->attrs;
    for (uint32_t i = 0; i < spec->attr_count; i++) {
        const nnc_attr *attr = &spec->attrs[i];
        const op_attr *schema = schemas;
        while (schema->name && strcmp(schema->name, attr->name) != 0)
            schema++;
        /* Some exporters write an empty auto_pad, and private notes that start with _. */
        const bool blank = schema->choices && attr->kind == NNC_ATTR_STRINGS && attr->count == 1 &&
                           !attr->strings[0][0];
        if (blank || attr->name[0] == '_')
            continue;
        if (!schema->name)
            return UNSUPPORTED(e, "%s has no attribute %s", spec->op, attr->name);
        NNC_TRY(take_attr(e, schema, attr));
    }
    for (const op_attr *schema = schemas; schema->name; schema++) {
        if (find_attr(e, schema->name))
            continue;
        EXPECT(e, schema->use != ATTR_REQUIRED, "lacks attribute %s", schema->name);
        if (schema->choices)
            set_string(e, schema->name, schema->choices[0]);
        else if (schema->use == ATTR_DEFAULTED && schema->kind == NNC_ATTR_INTS)
            set_int(e, schema->name, schema->integer);
        else if (schema->use == ATTR_DEFAULTED)
            set_reals(e, schema->name, 1, &schema->real);
    }
    return NNC_OK;
}

nnc_status schema_apply(emitter *e, const nnc_node_spec *spec) {
    const uint32_t most = e->rule->outputs ? e->rule->outputs : 1;
    EXPECT(e, spec->output_count >= 1, "has no output");
    EXPECT(e, spec->output_count <= most, "has %u outputs, but gives at most %u",
           spec->output_count, most);
    NNC_TRY(take_inputs(e, spec));
    return take_attrs(e, spec);
}
