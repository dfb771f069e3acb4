/* What a model says of itself: ONNX's own fields, then its author's keys. */
#include "reader.h"

#include <inttypes.h>
#include <stdio.h>

static nnc_status add_entry(const scope *s, bool standard, const char *key, span value) {
    const nnc_metadata entry = {sizeof entry, standard, key, (const char *)value.data, value.size};
    return key ? s->reader->build->add_metadata(s->graph, &entry) : NNC_ERROR_NO_MEMORY;
}

static nnc_status add_standard_fields(const scope *s, const pb_field *model) {
    pb_field graph[GRAPH_FIELDS];
    NNC_TRY(read_fields(s, model[MODEL_GRAPH].bytes, graph, GRAPH_FIELDS));
    char version[24] = "";
    if (model[MODEL_VERSION].number)
        snprintf(version, sizeof version, "%" PRId64, (int64_t)model[MODEL_VERSION].value);
    const struct {
        const char *key;
        span value;
    } fields[] = {
        {"producer_name", model[MODEL_PRODUCER_NAME].bytes},
        {"producer_version", model[MODEL_PRODUCER_VERSION].bytes},
        {"domain", model[MODEL_DOMAIN].bytes},
        {"version", {(const uint8_t *)version, strlen(version)}},
        {"description", model[MODEL_DESCRIPTION].bytes},
        {"graph_name", graph[GRAPH_NAME].bytes},
        {"graph_description", graph[GRAPH_DESCRIPTION].bytes},
    };
    for (size_t i = 0; i < NNC_COUNT(fields); i++)
        if (fields[i].value.size)
            NNC_TRY(add_entry(s, true, fields[i].key, fields[i].value));
    return NNC_OK;
}

nnc_status read_metadata(const scope *s, span model, const pb_field *fields) {
    if (!NNC_HAS_FIELD(s->reader->build, nnc_builder, add_metadata))
        return NNC_OK;
    NNC_TRY(add_standard_fields(s, fields));
    for (span message; pb_next_bytes(&model, MODEL_METADATA, &message);) {
        pb_field entry[ENTRY_FIELDS];
        NNC_TRY(read_fields(s, message, entry, ENTRY_FIELDS));
        NNC_TRY(
            add_entry(s, false, copy_text(s, entry[ENTRY_KEY].bytes), entry[ENTRY_VALUE].bytes));
    }
    return NNC_OK;
}
