/* Nodes' attributes, including those that a function's body takes from its caller. */
#include "reader.h"

/* An AttributeProto, and the scope whose names its subgraph sees. */
typedef struct attribute {
    scope *home;
    span message;
    pb_field fields[ATTRIBUTE_FIELDS];
} attribute;

static nnc_status find_named(scope *home, span list, uint64_t field, span name, attribute *found) {
    found->home = home;
    while (pb_next_bytes(&list, field, &found->message)) {
        NNC_TRY(read_fields(home, found->message, found->fields, ATTRIBUTE_FIELDS));
        if (span_equal(found->fields[ATTRIBUTE_NAME].bytes, name))
            return NNC_OK;
    }
    found->message = (span){0};
    return NNC_OK;
}

/* Leaves the message absent if neither the caller nor the function gives a value. */
static nnc_status follow_reference(attribute *a) {
    scope *home = a->home;
    const span name = a->fields[ATTRIBUTE_REFERENCE].bytes;
    if (name.size == 0)
        return NNC_OK;
    if (!home->call)
        return home->reader->host->fail(NNC_ERROR_MODEL,
                                        "an attribute refers to '%.*s' outside any function",
                                        SPAN_ARGUMENTS(name));
    NNC_TRY(find_named(home->call->caller, home->call->node, NODE_ATTRIBUTE, name, a));
    if (a->message.data)
        NNC_TRY(follow_reference(a));
    if (a->message.data)
        return NNC_OK;
    return find_named(home, home->call->function, FUNCTION_DEFAULT, name, a);
}

/* The field that holds the value, or zero. Old files do not state the type. */
static uint64_t value_field(const pb_field *fields) {
    static const uint8_t by_type[] = {0,
                                      ATTRIBUTE_FLOAT,
                                      ATTRIBUTE_INT,
                                      ATTRIBUTE_STRING,
                                      ATTRIBUTE_TENSOR,
                                      ATTRIBUTE_GRAPH,
                                      ATTRIBUTE_FLOATS,
                                      ATTRIBUTE_INTS,
                                      ATTRIBUTE_STRINGS};
    const uint64_t type = fields[ATTRIBUTE_TYPE].value;
    for (size_t i = 1; i < NNC_COUNT(by_type); i++)
        if (type == i || (type == 0 && fields[by_type[i]].number))
            return by_type[i];
    return 0;
}

/* A single value that is zero or empty may have been left out of the file. */
static nnc_status read_numbers(const scope *s, pb_numbers numbers, bool single, nnc_attr *attr) {
    const size_t size = numbers.wire == WIRE_FIXED32 ? sizeof(float) : sizeof(int64_t);
    uint64_t value = 0;
    size_t count = 0;
    pb_numbers counted = numbers;
    while (pb_next_number(&counted, &value))
        count++;
    if (counted.packed.size > 0 || count > INT32_MAX)
        return s->reader->host->fail(NNC_ERROR_MODEL, "attribute '%s' is damaged", attr->name);
    int64_t *values = SCOPE_NEW(s, int64_t, count + 1);
    if (!values)
        return NNC_ERROR_NO_MEMORY;
    for (size_t i = 0; pb_next_number(&numbers, &value); i++)
        memcpy((char *)values + (single ? 0 : i * size), &value, size);
    attr->kind = numbers.wire == WIRE_FIXED32 ? NNC_ATTR_FLOATS : NNC_ATTR_INTS;
    attr->count = single ? 1 : (uint32_t)count;
    attr->ints = values;
    return NNC_OK;
}

static nnc_status read_strings(const scope *s, span message, uint64_t field, nnc_attr *attr) {
    attr->kind = NNC_ATTR_STRINGS;
    attr->count = field == ATTRIBUTE_STRING ? 1 : (uint32_t)pb_count_bytes(message, field);
    const char **strings = SCOPE_NEW(s, const char *, attr->count);
    for (uint32_t i = 0; strings && i < attr->count; i++) {
        span text = {0};
        pb_next_bytes(&message, field, &text);
        strings[i] = copy_text(s, text);
        if (!strings[i])
            return NNC_ERROR_NO_MEMORY;
    }
    attr->strings = strings;
    return strings ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

static nnc_status read_body(scope *s, void *message) {
    return read_graph(s, *(const span *)message);
}

static nnc_status read_subgraph(const scope *s, const attribute *a, nnc_attr *attr) {
    span message = a->fields[ATTRIBUTE_GRAPH].bytes;
    scope inner = {.reader = s->reader,
                   .graph = s->reader->build->add_subgraph(s->graph),
                   .enclosing = a->home,
                   .call = a->home->call};
    attr->kind = NNC_ATTR_GRAPH;
    attr->graph = inner.graph;
    NNC_TRY(s->reader->build->status(s->graph));
    return read_nested(&inner, read_body, &message);
}

/* Leaves the kind zero for a value that nncore has no use for. */
static nnc_status read_value(scope *s, const attribute *a, span result, nnc_attr *attr,
                             const char **lacking) {
    const uint64_t field = value_field(a->fields);
    if (a->fields[ATTRIBUTE_SPARSE_TENSOR].number)
        *lacking = "sparse tensor";
    if (field == ATTRIBUTE_FLOAT || field == ATTRIBUTE_FLOATS)
        return read_numbers(s, (pb_numbers){a->message, field, WIRE_FIXED32},
                            field == ATTRIBUTE_FLOAT, attr);
    if (field == ATTRIBUTE_INT || field == ATTRIBUTE_INTS)
        return read_numbers(s, (pb_numbers){a->message, field, WIRE_VARINT}, field == ATTRIBUTE_INT,
                            attr);
    if (field == ATTRIBUTE_STRING || field == ATTRIBUTE_STRINGS)
        return read_strings(s, a->message, field, attr);
    if (field == ATTRIBUTE_GRAPH)
        return read_subgraph(s, a, attr);
    if (field == ATTRIBUTE_TENSOR) {
        NNC_TRY(read_tensor(s, a->fields[field].bytes, result, &attr->tensor, lacking));
        attr->kind = attr->tensor ? NNC_ATTR_TENSOR : 0;
    }
    return NNC_OK;
}

nnc_status read_attributes(scope *s, span node, span result, nnc_node_spec *spec,
                           const char **lacking) {
    nnc_attr *attrs = SCOPE_NEW(s, nnc_attr, pb_count_bytes(node, NODE_ATTRIBUTE));
    if (!attrs)
        return NNC_ERROR_NO_MEMORY;
    spec->attrs = attrs;
    for (attribute a; pb_next_bytes(&node, NODE_ATTRIBUTE, &a.message);) {
        a.home = s;
        NNC_TRY(read_fields(s, a.message, a.fields, ATTRIBUTE_FIELDS));
        nnc_attr attr = {.name = copy_text(s, a.fields[ATTRIBUTE_NAME].bytes), .count = 1};
        if (!attr.name)
            return NNC_ERROR_NO_MEMORY;
        NNC_TRY(follow_reference(&a));
        if (a.message.data)
            NNC_TRY(read_value(s, &a, result, &attr, lacking));
        if (attr.kind != 0)
            attrs[spec->attr_count++] = attr;
    }
    return NNC_OK;
}
