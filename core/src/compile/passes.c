/* A graph's list of passes, and running them. */
#include "compile/passes.h"

#include "base/error.h"
#include "base/sized.h"
#include "base/text.h"
#include "ir/build.h"

#include <nncore/util.h>

#include <stdio.h>

/* The number of passes if none has the name. */
static size_t position_of(const compiler *self, const char *name) {
    size_t position = 0;
    while (position < self->passes.count &&
           !text_equal_folded(self->passes.items[position]->name, name))
        position++;
    return position;
}

static nnc_status report_unknown(const compiler *self, nnc_status status, const char *name) {
    nearest_word nearest = {.typed = name};
    for (size_t i = 0; i < self->passes.count; i++)
        nearest_consider(&nearest, self->passes.items[i]->name);
    error_set(status, "there is no pass '%s'", name);
    if (nearest.word)
        error_append("; the nearest is '%s'", nearest.word);
    return status;
}

/* Ahead of the pass that it names, if that is in its phase; else last in its phase. */
static nnc_status insert(compiler *self, const nnc_pass *pass) {
    nnc_pool *pool = self->source->pool;
    const nnc_pass *copy = pool_copy(pool, pass, 1, sizeof *pass);
    if (!copy)
        return NNC_ERROR_NO_MEMORY;
    size_t position = pass->before ? position_of(self, pass->before) : self->passes.count;
    const bool is_last = position == self->passes.count;
    if (is_last || self->passes.items[position]->phase != pass->phase) {
        position = self->passes.count;
        while (position > 0 && self->passes.items[position - 1]->phase > pass->phase)
            position--;
    }
    NNC_TRY(LIST_PUSH(pool, &self->passes, copy));
    const nnc_pass **slot = &self->passes.items[position];
    memmove(slot + 1, slot, (self->passes.count - 1 - position) * sizeof *slot);
    *slot = copy;
    return NNC_OK;
}

static nnc_status list_offered(compiler *self, bool linked) {
    const nnc_runtime *runtime = self->source->model->runtime;
    const offer *offered = NULL;
    for (size_t i = 0; (offered = runtime_offer(runtime, NNC_TABLE_PASS, i)); i++)
        if (offered->linked == linked)
            NNC_TRY(insert(self, offered->table));
    return NNC_OK;
}

/* The library's own come first, so that the others can be placed among them. */
nnc_status passes_list_defaults(compiler *self) {
    NNC_TRY(list_offered(self, true));
    return list_offered(self, false);
}

nnc_status passes_add(compiler *self, const nnc_pass *pass) {
    nnc_pass given;
    copy_sized(&given, sizeof given, pass);
    if (!given.name || !given.run ||
        (given.phase != NNC_PHASE_BEFORE_TARGETS && given.phase != NNC_PHASE_AFTER_TARGETS))
        return error_set(NNC_ERROR_ARGUMENT, "a pass needs a name, a phase and a function");
    if (position_of(self, given.name) < self->passes.count)
        return error_set(NNC_ERROR_ARGUMENT, "there is a pass '%s' already", given.name);
    if (given.before) {
        const size_t position = position_of(self, given.before);
        if (position == self->passes.count)
            return report_unknown(self, NNC_ERROR_ARGUMENT, given.before);
        const nnc_pass *next = self->passes.items[position];
        if (next->phase != given.phase)
            return error_set(NNC_ERROR_ARGUMENT, "pass '%s' is in the other phase", next->name);
        given.before = next->name;
    }
    given.name = pool_text(self->source->pool, given.name);
    return given.name ? insert(self, &given) : NNC_ERROR_NO_MEMORY;
}

static nnc_status find_disabled(const compiler *self, nnc_pool *pool, bool **result) {
    static const char separators[] = ", ;\t";
    const settings *layer = self->source->model->settings;
    const char *list = settings_text(layer, "graph.disable_passes");
    bool *disabled = *result = POOL_NEW(pool, bool, self->passes.count);
    if (!disabled)
        return NNC_ERROR_NO_MEMORY;
    if (!settings_number(layer, "graph.rewrites")) {
        memset(disabled, true, self->passes.count);
        return NNC_OK;
    }
    while (list && *(list += strspn(list, separators))) {
        char name[128];
        const size_t length = strcspn(list, separators);
        snprintf(name, sizeof name, "%.*s", (int)length, list);
        list += length;
        const size_t position = position_of(self, name);
        if (position == self->passes.count)
            return error_explain(report_unknown(self, NNC_ERROR_CONFIG, name),
                                 "graph.disable_passes");
        disabled[position] = true;
    }
    return NNC_OK;
}

static nnc_status run_pass(const nnc_pass *pass, nnc_graph *working) {
    error_set(NNC_OK, "it failed, and gave no reason");
    nnc_status status = pass->run(pass->user, &graph_builder, working);
    graph_stand_for(working, NULL);
    graph_forget_idle_reads(working);
    if (working->status != NNC_OK)
        status = nnc_graph_status(working);
    if (status == NNC_OK)
        status = graph_tidy(working);
    if (status == STATUS_DEFERRED)
        status = NNC_ERROR_UNSUPPORTED;
    return error_explain(status, "pass '%s'", pass->name);
}

nnc_status passes_run(const compiler *self, nnc_graph *working, int32_t phase) {
    bool *disabled = NULL;
    NNC_TRY(graph_tidy(working));
    NNC_TRY(find_disabled(self, working->pool, &disabled));
    for (size_t i = 0; i < self->passes.count; i++)
        if (self->passes.items[i]->phase == phase && !disabled[i])
            NNC_TRY(run_pass(self->passes.items[i], working));
    return NNC_OK;
}

nnc_status passes_find_particular(const compiler *self, nnc_pool *scratch, const nnc_pass **found) {
    bool *disabled = NULL;
    *found = NULL;
    NNC_TRY(find_disabled(self, scratch, &disabled));
    for (size_t i = 0; !*found && i < self->passes.count; i++)
        if (!disabled[i] && !(self->passes.items[i]->flags & NNC_PASS_ANY_SIZE))
            *found = self->passes.items[i];
    return NNC_OK;
}
