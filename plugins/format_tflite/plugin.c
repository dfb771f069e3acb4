/* The TensorFlow Lite format: the model as a whole, its signatures, inputs and outputs. */
#include "reader.h"

#include "common/ascii.h"

#include <stdio.h>
#include <stdlib.h>

static bool has_mark(const nnc_model_source *source, size_t offset, const char *mark) {
    return source->size >= offset + 4 && memcmp((const char *)source->data + offset, mark, 4) == 0;
}

static bool has_extension(const nnc_model_source *source, const char *wanted) {
    const char *extension = strrchr(source->name, '.');
    return extension && ascii_equal(extension, wanted);
}

/* A zip archive, which MediaPipe starts two bytes in, so that the models within are aligned. */
static bool is_task_bundle(const nnc_model_source *source) {
    static const char zip[] = "PK\3\4";
    return has_mark(source, 2, zip) || (has_mark(source, 0, zip) && has_extension(source, ".task"));
}

static int32_t match(const nnc_model_source *source) {
    if (has_mark(source, 4, "TFL3") || is_task_bundle(source))
        return NNC_MATCH_CERTAIN;
    return has_extension(source, ".tflite") ? NNC_MATCH_MAYBE : NNC_MATCH_NO;
}

/* The one that the settings name, else the first; absent if the model has none. */
static flat_table choose_signature(reader *r) {
    const flat_vector signatures = flat_list(r->model, MODEL_SIGNATURES, 4);
    const char *wanted = r->host->option(r->host, "signature");
    char known[256] = "";
    for (uint32_t i = 0; i < signatures.count; i++) {
        const flat_table signature = flat_table_at(signatures, i);
        const char *key = flat_string(signature, SIGNATURE_KEY);
        if (!wanted || !*wanted || strcmp(key, wanted) == 0)
            return signature;
        const size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%.60s", i ? ", " : "", key);
    }
    if (wanted && *wanted)
        reader_fail(r, NNC_ERROR_CONFIG,
                    "plugin.format_tflite.signature: the model has no signature '%s'; it has %s",
                    wanted, signatures.count ? known : "none");
    return (flat_table){&r->file, 0};
}

/* The signature's name for a tensor, else its own. */
static const char *public_name(reader *r, flat_vector aliases, int64_t index, flat_table tensor) {
    for (uint32_t i = 0; i < aliases.count && reader_spend(r, 1); i++)
        if (flat_int(flat_table_at(aliases, i), ALIAS_TENSOR, 0) == index)
            return flat_string(flat_table_at(aliases, i), ALIAS_NAME);
    return flat_string(tensor, TENSOR_NAME);
}

static value add_input(reader *r, flat_table tensor, const char *name) {
    nnc_tensor_spec spec = tensor_spec(r, tensor);
    spec.name = name;
    spec.layout = spec.shape.rank == 4 ? NNC_LAYOUT_NHWC : NNC_LAYOUT_UNKNOWN;
    if (spec.type == NNC_TYPE_UNKNOWN || packed_bits(tensor))
        reader_fail(r, NNC_ERROR_UNSUPPORTED,
                    "input '%s' has element type %d, which is not supported", name,
                    flat_byte(tensor, TENSOR_TYPE));
    /* A size that is open in the signature has the placeholder 1, which is also our default. */
    for (uint32_t axis = 0; axis < spec.shape.rank; axis++)
        if (spec.shape.dims[axis] < 0 || (spec.shape.dims[axis] <= 1 && is_open(tensor, axis))) {
            spec.shape.dims[axis] = NNC_UNKNOWN;
            r->has_open_inputs = true;
        }
    if (!is_quantized(&spec))
        spec.quantization.count = 0;
    return reader_spend(r, WORK_PER_NODE + strlen(name))
               ? r->host->builder->add_input(r->graph, &spec)
               : NULL;
}

static void read_main_graph(reader *r, flat_table signature) {
    const uint32_t index = (uint32_t)flat_int(signature, SIGNATURE_SUBGRAPH, 0);
    const flat_table subgraph = flat_table_at(flat_list(r->model, MODEL_SUBGRAPHS, 4), index);
    const flat_vector tensors = flat_list(subgraph, SUBGRAPH_TENSORS, 4);
    const flat_vector input_indices = flat_list(subgraph, SUBGRAPH_INPUTS, 4);
    const flat_vector output_indices = flat_list(subgraph, SUBGRAPH_OUTPUTS, 4);
    value *inputs = reader_allocate(r, input_indices.count, sizeof(value));
    value *outputs = reader_allocate(r, output_indices.count, sizeof(value));
    if (!inputs || !outputs)
        return;

    for (uint32_t i = 0; i < input_indices.count; i++) {
        const int64_t at = flat_int_at(input_indices, i);
        const flat_table tensor = flat_table_at(tensors, (uint64_t)at);
        inputs[i] = add_input(
            r, tensor, public_name(r, flat_list(signature, SIGNATURE_INPUTS, 4), at, tensor));
    }
    read_subgraph(r, index, input_indices.count, inputs, output_indices.count, outputs);
    for (uint32_t i = 0; i < output_indices.count; i++) {
        const int64_t at = flat_int_at(output_indices, i);
        const char *name = public_name(r, flat_list(signature, SIGNATURE_OUTPUTS, 4), at,
                                       flat_table_at(tensors, (uint64_t)at));
        if (reader_spend(r, WORK_PER_NODE + strlen(name)))
            r->host->builder->add_output(r->graph, outputs[i], name);
    }
    finish_variables(r);
}

static void add_metadata(reader *r, nnc_metadata entry) {
    entry.struct_size = sizeof entry;
    if (reader_spend(r, WORK_PER_NODE + strlen(entry.key) + entry.size))
        r->host->builder->add_metadata(r->graph, &entry);
}

static void read_metadata(reader *r) {
    const char *description = flat_string(r->model, MODEL_DESCRIPTION);
    if (*description)
        add_metadata(
            r, (nnc_metadata){.standard = true, "description", description, strlen(description)});
    const flat_vector entries = flat_list(r->model, MODEL_METADATA, 4);
    for (uint32_t i = 0; i < entries.count && reader_ok(r); i++) {
        const flat_table entry = flat_table_at(entries, i);
        size_t size = 0;
        const void *bytes = buffer_bytes(r, (uint32_t)flat_int(entry, METADATA_BUFFER, 0), &size);
        add_metadata(r, (nnc_metadata){.key = flat_string(entry, METADATA_NAME), bytes, size});
    }
}

static state_mode read_state_mode(reader *r) {
    static const char *const names[] = {
        [STATE_CARRIED] = "carried", [STATE_RESET] = "reset", [STATE_EXPOSED] = "exposed"};
    const char *given = r->host->option(r->host, "state");
    for (size_t mode = 0; mode < NNC_COUNT(names); mode++)
        if (!given || ascii_equal(given, names[mode]))
            return (state_mode)mode;
    reader_fail(r, NNC_ERROR_CONFIG,
                "plugin.format_tflite.state is '%s', but must be carried, reset or exposed", given);
    return STATE_CARRIED;
}

static void read_model(reader *r) {
    r->state = read_state_mode(r);
    r->model = flat_root(&r->file);
    const int32_t version = flat_int(r->model, MODEL_VERSION, 0);
    if (version != SCHEMA_VERSION)
        reader_fail(r, NNC_ERROR_MODEL,
                    "the file is damaged or not TensorFlow Lite: its schema version is %d, not %d",
                    version, SCHEMA_VERSION);
    /* Finds a truncation even where the graph would not notice it. */
    const uint32_t buffer_count = flat_list(r->model, MODEL_BUFFERS, 4).count;
    size_t size = 0;
    for (uint32_t i = 0; i < buffer_count; i++)
        buffer_bytes(r, i, &size);
    if (flat_list(r->model, MODEL_SUBGRAPHS, 4).count == 0)
        reader_fail(r, NNC_ERROR_MODEL, "the model has no graph");
    if (NNC_HAS_FIELD(r->host->builder, nnc_builder, add_metadata))
        read_metadata(r);
    read_main_graph(r, choose_signature(r));
}

static nnc_status read_file(const nnc_host *host, const nnc_model_source *source,
                            nnc_graph *graph) {
    if (is_task_bundle(source))
        return host->fail(NNC_ERROR_UNSUPPORTED,
                          "it is a MediaPipe task bundle, a zip archive of models: unzip it, and "
                          "load one of the .tflite files within");
    reader r = {.host = host,
                .pool = host->pool_create(host),
                .file = {source->data, source->size},
                .work_left = WORK_ALLOWANCE + WORK_PER_FILE_BYTE * (uint64_t)source->size,
                .depth_limit = strtoull(host->option(host, "limits.nesting"), NULL, 10),
                .graph = graph};
    if (!r.pool)
        return NNC_ERROR_NO_MEMORY;
    read_model(&r);
    reader_ok(&r);
    host->pool_destroy(r.pool);
    return r.status;
}

static const nnc_format format = {sizeof format, "tflite", match, read_file};
static const nnc_table tables[] = {{NNC_TABLE_FORMAT, &format}, {NULL, NULL}};
static const char *const options[] = {"signature", "state", NULL};

NNC_PLUGIN(.name = "format_tflite", .version = NNCORE_VERSION, .tables = tables, .options = options)
