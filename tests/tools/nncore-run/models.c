/* Models with any names, which the text form of onnx_text.h cannot spell. */
#include "invoke.h"
#include "support/onnx_text.h"

#include <stdlib.h>

/* The numbers of onnx.proto. */
enum { GRAPH_NODE = 1, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12 };
enum { NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_OP_TYPE = 4 };
enum { VALUE_NAME = 1, VALUE_TYPE = 2 };

/* A TypeProto: float32, of the shape (batch, 2). */
static const char batch_of_pairs[] = "\x0a\x11\x08\x01\x12\x0d\x0a\x07\x12\x05"
                                     "batch\x0a\x02\x08\x02";

static void add_branch(proto *graph, const char *op, const char *name) {
    const char *input = scratch_format("%s_in", name);
    proto part = {0};
    proto_text(&part, NODE_INPUT, input);
    proto_text(&part, NODE_OUTPUT, name);
    proto_text(&part, NODE_OP_TYPE, op);
    proto_nest(graph, GRAPH_NODE, &part);
    proto_text(&part, VALUE_NAME, input);
    proto_text(&part, VALUE_TYPE, batch_of_pairs);
    proto_nest(graph, GRAPH_INPUT, &part);
    proto_text(&part, VALUE_NAME, name);
    proto_nest(graph, GRAPH_OUTPUT, &part);
}

static const char *save(const char *file, proto model) {
    const char *path = scratch_write(file, model.bytes, model.size);
    free(model.bytes);
    return path;
}

const char *write_model(const char *file, const char *const *ops, const char *const *names) {
    proto graph = {0};
    for (; *ops; ops++, names++)
        add_branch(&graph, *ops, *names);
    return save(file, onnx_from_text("", &graph));
}

const char *write_model_text(const char *file, const char *text) {
    return save(file, onnx_from_text(text, NULL));
}
