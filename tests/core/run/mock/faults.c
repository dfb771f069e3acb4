/* Ways in which a backend can misuse the calls for compiling. */
#include "mock.h"

static nnc_status pack_nothing(const nnc_host *host, const void *data, void *destination) {
    (void)host;
    (void)data;
    (void)destination;
    return NNC_OK;
}

static const struct {
    const char *name;
    nnc_buffer_spec spec;
} buffers[] = {
    {"unsized spec", {0}},
    {"unknown memory", {sizeof(nnc_buffer_spec), .memory_type = 9}},
    {"host memory", {sizeof(nnc_buffer_spec), .memory_type = NNC_MEMORY_HOST}},
    {"huge buffer", {sizeof(nnc_buffer_spec), .memory_type = MOCK_BYTES, .size = UINT64_MAX}},
    {"zeroed image", {sizeof(nnc_buffer_spec), NNC_BUFFER_ZEROED, .memory_type = MOCK_IMAGES}},
};

nnc_status mock_misbehave(const nnc_program_api *api, nnc_program *program, const char *name) {
    nnc_buffer made = 0;
    for (size_t i = 0; i < NNC_COUNT(buffers); i++)
        if (strcmp(name, buffers[i].name) == 0)
            return api->add_buffer(program, &buffers[i].spec, &made);
    if (strcmp(name, "no tensor") == 0)
        return api->table_buffer(program, NULL, &made);
    if (strcmp(name, "no pack") == 0)
        return api->add_weights(program, &(nnc_weights_spec){sizeof(nnc_weights_spec)}, &made);
    if (strcmp(name, "image weights") == 0)
        return api->add_weights(
            program,
            &(nnc_weights_spec){sizeof(nnc_weights_spec), MOCK_IMAGES, .pack = pack_nothing},
            &made);
    nnc_task_spec task = {sizeof task, 1, &(nnc_use){UINT32_MAX, NNC_READ}};
    if (strcmp(name, "no run") == 0)
        return api->add_task(program, &task);
    task.run = mock_enqueue;
    return strcmp(name, "unknown buffer") == 0 ? api->add_task(program, &task) : NNC_OK;
}
