/* The ONNX format. */
#include "reader.h"

#include <stdlib.h>

/* ONNX Runtime's own format is a FlatBuffer. */
static bool is_ort_file(const nnc_model_source *source) {
    return source->size >= 8 && memcmp((const char *)source->data + 4, "ORTM", 4) == 0;
}

/* ONNX has no signature, but a model starts with one of its own fields, most often the first. */
static int32_t match(const nnc_model_source *source) {
    enum { VERSION_TAG = MODEL_IR_VERSION << 3 | WIRE_VARINT };
    const span model = {source->data, source->size};
    pb_field fields[MODEL_FIELDS];
    if (is_ort_file(source) || (model.size > 0 && model.data[0] == VERSION_TAG))
        return NNC_MATCH_MAYBE;
    return !pb_index(model, fields, MODEL_FIELDS) && fields[MODEL_GRAPH].bytes.data
               ? NNC_MATCH_MAYBE
               : NNC_MATCH_NO;
}

static nnc_status read_model(scope *s) {
    enum { FIRST_IR_WITH_OPSETS = 3 };
    reader *r = s->reader;
    const span model = {r->source->data, r->source->size};
    pb_field fields[MODEL_FIELDS];
    if (is_ort_file(r->source))
        return r->host->fail(NNC_ERROR_UNSUPPORTED, "it is in ONNX Runtime's own .ort format; use "
                                                    "the .onnx file that it was converted from");
    NNC_TRY(read_fields(s, model, fields, MODEL_FIELDS));
    if (!fields[MODEL_GRAPH].bytes.data)
        return r->host->fail(NNC_ERROR_MODEL, "there is no graph: truncated, or not an ONNX model");
    NNC_TRY(read_opsets(s, model, MODEL_OPSET, &r->opsets));
    if (r->opsets.count == 0 && fields[MODEL_IR_VERSION].value >= FIRST_IR_WITH_OPSETS)
        return r->host->fail(NNC_ERROR_MODEL, "the ONNX model is truncated, or imports no opset");
    NNC_TRY(read_metadata(s, model, fields));
    span function;
    for (span rest = model; pb_next_bytes(&rest, MODEL_FUNCTION, &function);)
        NNC_TRY(define_function(s, function));
    return read_graph(s, fields[MODEL_GRAPH].bytes);
}

static nnc_status read_file(const nnc_host *host, const nnc_model_source *source,
                            nnc_graph *graph) {
    reader r = {.host = host,
                .build = host->builder,
                .source = source,
                .depth_limit = strtoull(host->option(host, "limits.nesting"), NULL, 10),
                .node_limit = strtoull(host->option(host, "limits.nodes"), NULL, 10)};
    scope top = {.reader = &r, .pool = host->pool_create(host), .graph = graph};
    if (!top.pool)
        return NNC_ERROR_NO_MEMORY;
    const nnc_status status = read_model(&top);
    host->pool_destroy(top.pool);
    return status;
}

static const nnc_format onnx = {
    .struct_size = sizeof onnx, .name = "onnx", .match = match, .read = read_file};

static const nnc_table tables[] = {{NNC_TABLE_FORMAT, &onnx}, {NULL, NULL}};

NNC_PLUGIN(.name = "format_onnx", .version = NNCORE_VERSION, .tables = tables)
