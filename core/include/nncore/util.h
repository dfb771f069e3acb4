/* Inline helpers for code that builds or reads graphs. Nothing here is part of the ABI. */
#ifndef NNCORE_UTIL_H
#define NNCORE_UTIL_H

#include <nncore/graph.h>

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define NNC_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Returns a failure to the caller. */
#define NNC_TRY(call)                                                                              \
    do {                                                                                           \
        const nnc_status nnc_try_status = (call);                                                  \
        if (nnc_try_status != NNC_OK)                                                              \
            return nnc_try_status;                                                                 \
    } while (0)

/* Literals for C callers:
 * nnc_graph_apply(graph, "Softmax", NNC_INPUTS(x), NNC_ATTRS(NNC_INTS("axis", 1))) */
#define NNC_LIST(type, ...) ((type const[]){__VA_ARGS__})
#define NNC_LIST_COUNT(type, ...) ((uint32_t)(sizeof(NNC_LIST(type, __VA_ARGS__)) / sizeof(type)))
#define NNC_SHAPE(...) ((nnc_shape){NNC_LIST_COUNT(int64_t, __VA_ARGS__), {__VA_ARGS__}})
#define NNC_INPUTS(...)                                                                            \
    NNC_LIST_COUNT(const nnc_tensor *, __VA_ARGS__), NNC_LIST(const nnc_tensor *, __VA_ARGS__)
#define NNC_ATTRS(...) NNC_LIST_COUNT(nnc_attr, __VA_ARGS__), NNC_LIST(nnc_attr, __VA_ARGS__)
#define NNC_NO_ATTRS 0, NULL
#define NNC_INT_ARRAY(name, count, values)                                                         \
    ((nnc_attr){name, NNC_ATTR_INTS, (uint32_t)(count), {.ints = (values)}})
#define NNC_FLOAT_ARRAY(name, count, values)                                                       \
    ((nnc_attr){name, NNC_ATTR_FLOATS, (uint32_t)(count), {.floats = (values)}})
#define NNC_INTS(name, ...)                                                                        \
    NNC_INT_ARRAY(name, NNC_LIST_COUNT(int64_t, __VA_ARGS__), NNC_LIST(int64_t, __VA_ARGS__))
#define NNC_FLOATS(name, ...)                                                                      \
    NNC_FLOAT_ARRAY(name, NNC_LIST_COUNT(float, __VA_ARGS__), NNC_LIST(float, __VA_ARGS__))
#define NNC_STRING(name, text)                                                                     \
    ((nnc_attr){name, NNC_ATTR_STRINGS, 1, {.strings = NNC_LIST(const char *, text)}})

/* Zero for a type that nncore does not have. */
static inline size_t nnc_type_size(nnc_type type) {
    switch (type) {
    case NNC_UINT8:
    case NNC_INT8:
    case NNC_BOOL:
        return 1;
    case NNC_UINT16:
    case NNC_INT16:
    case NNC_FLOAT16:
    case NNC_BFLOAT16:
        return 2;
    case NNC_UINT32:
    case NNC_INT32:
    case NNC_FLOAT32:
        return 4;
    case NNC_UINT64:
    case NNC_INT64:
    case NNC_FLOAT64:
        return 8;
    default:
        return 0;
    }
}

/* Also names the types of ONNX that nncore does not have, for messages. */
static inline const char *nnc_type_name(nnc_type type) {
    static const char *const names[] = {
        "unknown",        "float32",  "uint8",        "int8",           "uint16",
        "int16",          "int32",    "int64",        "string",         "bool",
        "float16",        "float64",  "uint32",       "uint64",         "complex64",
        "complex128",     "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2",
        "float8e5m2fnuz", "uint4",    "int4",         "float4e2m1",     "float8e8m0",
        "uint2",          "int2"};
    return names[(uint32_t)type < NNC_COUNT(names) ? type : 0];
}

static inline bool nnc_type_is_float(nnc_type type) {
    return type == NNC_FLOAT32 || type == NNC_FLOAT16 || type == NNC_FLOAT64 ||
           type == NNC_BFLOAT16;
}

/* The product of dims[first..end). The core has checked that it fits, for every tensor that a
 * pass or a backend sees. */
static inline int64_t nnc_shape_span(const nnc_shape *shape, int64_t first, int64_t end) {
    int64_t count = 1;
    for (int64_t axis = first; axis < end; axis++)
        count *= shape->dims[axis];
    return count;
}

static inline int64_t nnc_shape_count(const nnc_shape *shape) {
    return nnc_shape_span(shape, 0, shape->rank);
}

static inline bool nnc_shape_equal(const nnc_shape *a, const nnc_shape *b) {
    return a->rank == b->rank &&
           (a->rank <= 0 || memcmp(a->dims, b->dims, (size_t)a->rank * sizeof(int64_t)) == 0);
}

/* False if the type or a dimension is unknown, or the size overflows. */
static inline bool nnc_checked_bytes(nnc_type type, const nnc_shape *shape, size_t *bytes) {
    int64_t total = (int64_t)nnc_type_size(type);
    bool empty = false;
    if (total == 0 || shape->rank < 0 || shape->rank > NNC_MAX_RANK)
        return false;
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        const int64_t dim = shape->dims[axis];
        if (dim < 0 || (dim > 0 && __builtin_mul_overflow(total, dim, &total)))
            return false;
        empty = empty || dim == 0;
    }
    return !__builtin_add_overflow(empty ? 0 : total, 0, bytes);
}

/* A shape as "1x3x?x?" or "scalar", by value so that it can stand among a message's arguments. */
typedef struct nnc_shape_text {
    char text[NNC_MAX_RANK * 21];
} nnc_shape_text;

static inline nnc_shape_text nnc_format_shape(const nnc_shape *shape) {
    nnc_shape_text shown = {"unknown"};
    if (shape->rank == 0)
        snprintf(shown.text, sizeof shown.text, "scalar");
    size_t used = 0;
    for (int64_t axis = 0; shape->rank <= NNC_MAX_RANK && axis < shape->rank; axis++) {
        char *end = shown.text + used;
        const size_t unused = sizeof shown.text - used;
        const char *separator = axis ? "x" : "";
        const long long size = shape->dims[axis];
        used += (size_t)(size < 0 ? snprintf(end, unused, "%s?", separator)
                                  : snprintf(end, unused, "%s%lld", separator, size));
    }
    return shown;
}

static inline size_t nnc_tensor_bytes(const nnc_tensor *tensor) {
    return (size_t)nnc_shape_count(&tensor->shape) * nnc_type_size(tensor->type);
}

static inline bool nnc_tensor_is_constant(const nnc_tensor *tensor) {
    return tensor && tensor->kind == NNC_TENSOR_CONSTANT;
}

static inline bool nnc_tensor_is_quantized(const nnc_tensor *tensor) {
    return tensor && tensor->quantization.count > 0;
}

/* Whether `node`, which may be NULL, is the ONNX operator `op`. */
static inline bool nnc_node_is(const nnc_node *node, const char *op) {
    return node && node->op[0] == op[0] && node->domain[0] == '\0' && strcmp(node->op, op) == 0;
}

/* NULL if the input is left out. */
static inline const nnc_tensor *nnc_node_input(const nnc_node *node, uint32_t index) {
    return index < node->input_count ? node->inputs[index] : NULL;
}

/* NULL unless the node has an attribute of this name and kind. */
static inline const nnc_attr *nnc_node_attr(const nnc_node *node, const char *name, int32_t kind) {
    for (uint32_t i = 0; i < node->attr_count; i++)
        if (node->attrs[i].kind == kind && node->attrs[i].name[0] == name[0] &&
            strcmp(node->attrs[i].name, name) == 0)
            return &node->attrs[i];
    return NULL;
}

static inline const int64_t *nnc_attr_ints(const nnc_node *node, const char *name) {
    const nnc_attr *attr = nnc_node_attr(node, name, NNC_ATTR_INTS);
    return attr ? attr->ints : NULL;
}

static inline const float *nnc_attr_floats(const nnc_node *node, const char *name) {
    const nnc_attr *attr = nnc_node_attr(node, name, NNC_ATTR_FLOATS);
    return attr ? attr->floats : NULL;
}

static inline int64_t nnc_attr_int(const nnc_node *node, const char *name, int64_t fallback) {
    const nnc_attr *attr = nnc_node_attr(node, name, NNC_ATTR_INTS);
    return attr && attr->count ? attr->ints[0] : fallback;
}

static inline float nnc_attr_float(const nnc_node *node, const char *name, float fallback) {
    const nnc_attr *attr = nnc_node_attr(node, name, NNC_ATTR_FLOATS);
    return attr && attr->count ? attr->floats[0] : fallback;
}

static inline const char *nnc_attr_string(const nnc_node *node, const char *name,
                                          const char *fallback) {
    const nnc_attr *attr = nnc_node_attr(node, name, NNC_ATTR_STRINGS);
    return attr && attr->count ? attr->strings[0] : fallback;
}

/* Folds bytes into a running hash (FNV-1a). For keys and names, not for bulk data. */
#define NNC_HASH_SEED UINT64_C(0xcbf29ce484222325)
static inline uint64_t nnc_hash(uint64_t hash, const void *data, size_t size) {
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static inline float nnc_half_to_float(uint16_t half) {
    uint32_t bits = (uint32_t)(half & 0x7fff) << 13;
    float value = 0;
    if ((half & 0x7c00) == 0x7c00)
        bits |= 0x7f800000;
    memcpy(&value, &bits, sizeof value);
    value *= 5.192296858534828e33F; /* 2^112 moves the exponent's bias, subnormals included */
    return half & 0x8000 ? -value : value;
}

static inline float nnc_bfloat_to_float(uint16_t stored) {
    const uint32_t bits = (uint32_t)stored << 16;
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Both round to nearest, ties to even. */
static inline uint16_t nnc_float_to_bfloat(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
    return (uint16_t)((is_nan ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static inline uint16_t nnc_float_to_half(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    const uint32_t sign = (bits >> 16) & 0x8000;
    bits &= 0x7fffffff;
    if (bits >= 0x47800000) /* 65536 or more: infinity, or NaN */
        return (uint16_t)(sign | (bits > 0x7f800000 ? 0x7e00 : 0x7c00));
    if (bits >= 0x38800000) /* normal: moves the bias, and rounds off 13 bits */
        return (uint16_t)(sign | (bits - 0x38000000 + 0xfff + ((bits >> 13) & 1)) >> 13);
    /* Adding a half leaves a subnormal's rounded steps in the low bits. */
    const float shifted = (sign ? -value : value) + 0.5F;
    memcpy(&bits, &shifted, sizeof bits);
    return (uint16_t)(sign | (bits & 0x7ff));
}

#endif
