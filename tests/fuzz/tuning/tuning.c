/* Reads any bytes as an OpenCL tuning file. A refusal names the line, and rows that are accepted
 * come back the same once they are written and read again. */
#include "fuzz/fuzz.h"
#include "host/runtime.h"
#include "tuner/tuning_file.h"

#include <stdlib.h>
#include <string.h>

/* Any plugin's host will do: only its memory and messages are used. */
static const nnc_host *any_host(void) {
    static nnc_runtime *runtime;
    const nnc_runtime_options options = {.struct_size = sizeof options,
                                         .config_file = BUILD_DIR "/etc/nncore.ini"};
    if (!runtime && nnc_runtime_create(&options, &runtime) != NNC_OK)
        abort();
    return runtime_offer(runtime, NNC_TABLE_BACKEND, 0)->host;
}

static bool survives_saving(const tuning_table *table) {
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    if (!file || !tuning_write(file, table) || fclose(file) != 0)
        abort();
    tuning_table again = {0};
    tuning_fault fault;
    bool same = tuning_parse(any_host(), "saved", text, size, &again, &fault) == NNC_OK &&
                again.count == table->count;
    for (size_t i = 0; same && i < table->count; i++) {
        const tuning_row *a = &table->rows[i], *b = &again.rows[i];
        same = strcmp(a->id, b->id) == 0 && memcmp(a->values, b->values, sizeof a->values) == 0 &&
               a->batch_modifier == b->batch_modifier;
    }
    tuning_clear(any_host(), &again);
    free(text);
    return same;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = malloc(size + 1);
    if (!text)
        abort();
    memcpy(text, data, size);
    tuning_table table = {0};
    tuning_fault fault = {""};
    const bool holds = tuning_parse(any_host(), "given", text, size, &table, &fault) == NNC_OK
                           ? survives_saving(&table)
                           : strncmp(fault.message, "given:", 6) == 0;
    if (!holds)
        abort();
    tuning_clear(any_host(), &table);
    free(text);
    return 0;
}
