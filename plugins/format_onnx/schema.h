/* The numbers of the fields of ONNX's messages that the reader uses. Each *_FIELDS is above the
 * others of its message. */
#ifndef FORMAT_ONNX_SCHEMA_H
#define FORMAT_ONNX_SCHEMA_H

#include "common/protobuf.h"

#include <nncore/base.h>

enum {
    MODEL_IR_VERSION = 1,
    MODEL_PRODUCER_NAME = 2,
    MODEL_PRODUCER_VERSION = 3,
    MODEL_DOMAIN = 4,
    MODEL_VERSION = 5,
    MODEL_DESCRIPTION = 6,
    MODEL_GRAPH = 7,
    MODEL_OPSET = 8,
    MODEL_METADATA = 14,
    MODEL_FUNCTION = 25,
    MODEL_FIELDS
};

enum { OPSET_DOMAIN = 1, OPSET_VERSION = 2, OPSET_FIELDS };
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2, ENTRY_FIELDS };

enum {
    GRAPH_NODE = 1,
    GRAPH_NAME = 2,
    GRAPH_INITIALIZER = 5,
    GRAPH_DESCRIPTION = 10,
    GRAPH_INPUT = 11,
    GRAPH_OUTPUT = 12,
    GRAPH_SPARSE_INITIALIZER = 15,
    GRAPH_FIELDS
};

enum {
    FUNCTION_NAME = 1,
    FUNCTION_INPUT = 4,
    FUNCTION_OUTPUT = 5,
    FUNCTION_NODE = 7,
    FUNCTION_OPSET = 9,
    FUNCTION_DOMAIN = 10,
    FUNCTION_DEFAULT = 11,
    FUNCTION_OVERLOAD = 13,
    FUNCTION_FIELDS
};

enum {
    NODE_INPUT = 1,
    NODE_OUTPUT = 2,
    NODE_NAME = 3,
    NODE_OP = 4,
    NODE_ATTRIBUTE = 5,
    NODE_DOMAIN = 7,
    NODE_OVERLOAD = 8,
    NODE_FIELDS
};

enum {
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_FLOAT = 2,
    ATTRIBUTE_INT = 3,
    ATTRIBUTE_STRING = 4,
    ATTRIBUTE_TENSOR = 5,
    ATTRIBUTE_GRAPH = 6,
    ATTRIBUTE_FLOATS = 7,
    ATTRIBUTE_INTS = 8,
    ATTRIBUTE_STRINGS = 9,
    ATTRIBUTE_TYPE = 20,
    ATTRIBUTE_REFERENCE = 21,
    ATTRIBUTE_SPARSE_TENSOR = 22,
    ATTRIBUTE_FIELDS
};

enum {
    TENSOR_DIMS = 1,
    TENSOR_TYPE = 2,
    TENSOR_FLOATS = 4,
    TENSOR_INT32S = 5,
    TENSOR_INT64S = 7,
    TENSOR_NAME = 8,
    TENSOR_RAW = 9,
    TENSOR_DOUBLES = 10,
    TENSOR_UINT64S = 11,
    TENSOR_EXTERNAL = 13,
    TENSOR_LOCATION = 14,
    TENSOR_FIELDS
};

enum { SPARSE_VALUES = 1, SPARSE_FIELDS };
enum { VALUE_NAME = 1, VALUE_TYPE = 2, VALUE_FIELDS };
enum { TYPE_TENSOR = 1, TYPE_SEQUENCE = 4, TYPE_FIELDS };
enum { TENSOR_TYPE_ELEMENT = 1, TENSOR_TYPE_SHAPE = 2, TENSOR_TYPE_FIELDS };
enum { SHAPE_DIM = 1, SHAPE_FIELDS };
enum { DIM_VALUE = 1, DIM_SYMBOL = 2, DIM_FIELDS };

/* Where a TensorProto without raw data lists the elements of a type. */
static inline pb_numbers typed_elements(span message, nnc_type type) {
    if (type == NNC_FLOAT32)
        return (pb_numbers){message, TENSOR_FLOATS, WIRE_FIXED32};
    if (type == NNC_FLOAT64)
        return (pb_numbers){message, TENSOR_DOUBLES, WIRE_FIXED64};
    if (type == NNC_UINT32 || type == NNC_UINT64)
        return (pb_numbers){message, TENSOR_UINT64S, WIRE_VARINT};
    return (pb_numbers){message, type == NNC_INT64 ? TENSOR_INT64S : TENSOR_INT32S, WIRE_VARINT};
}

#endif
