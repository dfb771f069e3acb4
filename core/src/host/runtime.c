/* A runtime's life: its settings, threads and log. */
#include "base/error.h"
#include "config/sources.h"
#include "config/values.h"
#include "host/state.h"

#include <nncore/util.h>

#include <stdio.h>

static nnc_status list_setting(nnc_runtime *runtime, const char *key) {
    const setting *entry = settings_find(runtime->settings, key);
    const char *text = settings_text(runtime->settings, key);
    char *value = pool_text(runtime->pool, text ? text : "");
    if (!value)
        return NNC_ERROR_NO_MEMORY;
    for (char *separator = value; (separator = strchr(separator, FOLDER_SEPARATOR[0]));)
        *separator = ':';
    return LIST_PUSH(
        runtime->pool, &runtime->settings_in_force,
        (nnc_setting){sizeof(nnc_setting), key, value, entry ? entry->origin : "default"});
}

static nnc_status list_settings_in_force(nnc_runtime *runtime) {
    const key_rule *rule = NULL;
    const setting *entry = NULL;
    for (size_t i = 0; (rule = key_rule_at(i)); i++)
        if (!strchr(rule->key, '*'))
            NNC_TRY(list_setting(runtime, rule->key));
    for (size_t i = 0; (entry = settings_at(runtime->settings, i)); i++)
        if (entry->key.subject)
            NNC_TRY(list_setting(runtime, entry->key.text));
    return NNC_OK;
}

static nnc_status read_listed_cores(const setting *listed, cpu_set_t *cpus) {
    const cpu_set_t allowed = cores_allowed();
    NNC_TRY(value_cpus(listed->value, cpus));
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, cpus) && !CPU_ISSET(cpu, &allowed))
            return error_set(NNC_ERROR_CONFIG,
                             "%s: run.cpus = '%s': core %d is not one that this process may use",
                             listed->origin, listed->value, cpu);
    return NNC_OK;
}

static nnc_status start_threads(nnc_runtime *runtime) {
    const setting *listed = settings_find(runtime->settings, "run.cpus");
    const bool pinned = listed && listed->value;
    cpu_set_t cpus;
    if (pinned)
        NNC_TRY(read_listed_cores(listed, &cpus));
    const uint32_t wanted = (uint32_t)settings_number(runtime->settings, "run.threads");
    const core_choice cores = cores_choose(wanted, pinned ? &cpus : NULL);
    return threads_create(runtime_allocator(runtime), &cores, &runtime->threads);
}

static nnc_status start(nnc_runtime *runtime) {
    runtime->pool = pool_create(runtime_allocator(runtime));
    runtime->settings = runtime->pool ? settings_create(runtime->pool, NULL) : NULL;
    if (!runtime->settings)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(settings_read_sources(runtime->settings, runtime->pool, &runtime->options));
    runtime->log_level = (int32_t)settings_number(runtime->settings, "log.level");
    NNC_TRY(list_settings_in_force(runtime));
    NNC_TRY(start_threads(runtime));
    return discover_plugins(runtime);
}

nnc_status runtime_create(const nnc_runtime_options *options, const nnc_host *host_table,
                          nnc_runtime **result) {
    nnc_runtime *runtime = heap_allocate(&options->allocator, 1, sizeof *runtime);
    if (!runtime)
        return NNC_ERROR_NO_MEMORY;
    runtime->options = *options;
    runtime->host_table = host_table;
    runtime->references = 1;
    const nnc_status status = start(runtime);
    if (status == NNC_OK)
        *result = runtime;
    else
        runtime_release(runtime);
    return status;
}

void runtime_retain(nnc_runtime *runtime) {
    runtime->references++;
}

void runtime_release(nnc_runtime *runtime) {
    if (--runtime->references > 0 || runtime_check_process(runtime) != NNC_OK ||
        lock_acquire(&runtime->opening) != NNC_OK)
        return;
    for (size_t i = 0; i < runtime->offers.count; i++) {
        const offer_entry *entry = &runtime->offers.items[i];
        if (entry->opened)
            entry->target.table->close(entry->target.backend);
    }
    threads_destroy(runtime->threads);
    pool_destroy(runtime->pool);
    const nnc_allocator allocator = runtime->options.allocator;
    heap_release(&allocator, runtime);
}

nnc_status runtime_check_process(const nnc_runtime *runtime) {
    const unsigned opener = atomic_load_explicit(&runtime->device_generation, memory_order_relaxed);
    if (opener && opener != fork_generation())
        return error_set(NNC_ERROR_STATE, "this runtime opened a device before the process was "
                                          "forked, so the child needs a runtime of its own");
    return NNC_OK;
}

void runtime_log_arguments(const nnc_runtime *runtime, int32_t level, const char *format,
                           va_list arguments) {
    if (!runtime->options.log || level > runtime->log_level)
        return;
    char line[ERROR_CAPACITY];
    vsnprintf(line, sizeof line, format, arguments);
    runtime->options.log(runtime->options.log_user, level, line);
}

void runtime_log(const nnc_runtime *runtime, int32_t level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    runtime_log_arguments(runtime, level, format, arguments);
    va_end(arguments);
}

const nnc_host *runtime_host(const nnc_runtime *runtime) {
    return runtime->host_table;
}

const nnc_allocator *runtime_allocator(const nnc_runtime *runtime) {
    return &runtime->options.allocator;
}

const settings *runtime_settings(const nnc_runtime *runtime) {
    return runtime->settings;
}

thread_pool *runtime_threads(const nnc_runtime *runtime) {
    return runtime->threads;
}

const offer *runtime_offer(const nnc_runtime *runtime, const char *id, size_t index) {
    for (size_t i = 0; i < runtime->offers.count; i++)
        if (strcmp(runtime->offers.items[i].id, id) == 0 && index-- == 0)
            return &runtime->offers.items[i].offer;
    return NULL;
}
