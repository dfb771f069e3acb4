/* A graph's list of passes, and running them. */
#include "compile/passes/passes.h"

#include "base/error.h"
#include "base/sized.h"
#include "base/text.h"
#include "ir/build.h"

#include <nncore/util.h>

#include <stdio.h>

typedef struct own_pass {
    const char *name;
    rewriter *rewrite;
    nnc_status (*run)(nnc_graph *graph); /* instead, for one that looks at the whole graph */
} own_pass;

/* Those that tidy come first, so that the patterns have fewer spellings to know. */
static const own_pass own_passes[] = {
    {"neutral_operations", drop_neutral_operation},
    {"movements", merge_movements},
    {"duplicates", .run = merge_duplicates},
    {"quantized_groups", fold_quantized_group},
    {"integer_products", keep_integers},
    {"clips", make_clip},
    {"normalizations", recognize_normalization},
    {"activations", recognize_activation},
    {"operands", absorb_operand},
    {"affine", fold_affine},
    {"layers", simplify_layer},
    {"narrowing", .run = narrow_products},
};

static bool only_first_output_is_read(const nnc_node *node) {
    for (uint32_t i = 1; i < node->output_count; i++)
        if (node->outputs[i]->reader_count > 0)
            return false;
    return node->output_count > 0 && node->outputs[0]->reader_count > 0;
}

static nnc_status rewrite_each(nnc_graph *graph, rewriter *rewrite) {
    for (size_t n = 0; n < graph->nodes.count && graph->status == NNC_OK; n++) {
        const nnc_node *node = graph->nodes.items[n];
        if (node->domain[0] || !only_first_output_is_read(node) ||
            nnc_tensor_is_constant(node->outputs[0]))
            continue;
        working_graph_of(graph)->origin = node_state_of(node)->origin;
        const nnc_tensor *replacement = rewrite(graph, node);
        if (replacement)
            nnc_graph_replace(graph, node->outputs[0], replacement);
    }
    working_graph_of(graph)->origin = NULL;
    return nnc_graph_status(graph);
}

static nnc_status run_own(void *user, const nnc_builder *builder, nnc_graph *graph) {
    const own_pass *pass = user;
    (void)builder;
    return pass->rewrite ? rewrite_each(graph, pass->rewrite) : pass->run(graph);
}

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
    return error_set(status, "there is no pass '%s'; the nearest is '%s'", name, nearest.word);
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

nnc_status passes_list_defaults(compiler *self) {
    for (size_t i = 0; i < NNC_COUNT(own_passes); i++) {
        const nnc_pass pass = {.struct_size = sizeof pass,
                               .phase = NNC_PHASE_BEFORE_TARGETS,
                               .name = own_passes[i].name,
                               .run = run_own,
                               .user = (void *)&own_passes[i]};
        NNC_TRY(insert(self, &pass));
    }
    const offer *offered = NULL;
    for (size_t i = 0; (offered = runtime_offer(self->source->model->runtime, NNC_TABLE_PASS, i));
         i++)
        NNC_TRY(insert(self, offered->table));
    return NNC_OK;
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
    given.name = pool_format(self->source->pool, "%s", given.name);
    return given.name ? insert(self, &given) : NNC_ERROR_NO_MEMORY;
}

static nnc_status find_disabled(const compiler *self, bool *disabled) {
    static const char separators[] = ", ;\t";
    const char *list = settings_text(self->source->model->settings, "graph.disable_passes");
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
    if (working->status != NNC_OK)
        status = nnc_graph_status(working);
    if (status == NNC_OK)
        status = graph_tidy(working);
    if (status == STATUS_DEFERRED)
        status = NNC_ERROR_UNSUPPORTED;
    return error_explain(status, "pass '%s'", pass->name);
}

nnc_status passes_run(const compiler *self, nnc_graph *working, int32_t phase) {
    NNC_TRY(graph_tidy(working));
    if (!settings_number(working->model->settings, "graph.rewrites"))
        return NNC_OK;
    bool *disabled = POOL_NEW(working->pool, bool, self->passes.count);
    if (!disabled)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(find_disabled(self, disabled));
    for (size_t i = 0; i < self->passes.count; i++)
        if (self->passes.items[i]->phase == phase && !disabled[i])
            NNC_TRY(run_pass(self->passes.items[i], working));
    return NNC_OK;
}
