/* A graph's list of passes, and running them. */
#include "passes/passes.h"

#include "graph/build.h"
#include "support/error.h"
#include "support/sized.h"
#include "support/text.h"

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
        graph->origin = node_state_of(node)->origin;
        const nnc_tensor *replacement = rewrite(graph, node);
        if (replacement)
            nnc_graph_replace(graph, node->outputs[0], replacement);
    }
    graph->origin = NULL;
    return nnc_graph_status(graph);
}

static nnc_status run_own(void *user, const nnc_builder *builder, nnc_graph *graph) {
    const own_pass *pass = user;
    (void)builder;
    return pass->rewrite ? rewrite_each(graph, pass->rewrite) : pass->run(graph);
}

/* The number of passes if none has the name. */
static size_t position_of(const graph_family *family, const char *name) {
    size_t position = 0;
    while (position < family->passes.count &&
           !text_equal_folded(family->passes.items[position]->name, name))
        position++;
    return position;
}

static nnc_status report_unknown(const graph_family *family, nnc_status status, const char *name) {
    nearest_word nearest = {.typed = name};
    for (size_t i = 0; i < family->passes.count; i++)
        nearest_consider(&nearest, family->passes.items[i]->name);
    return error_set(status, "there is no pass '%s'; the nearest is '%s'", name, nearest.word);
}

/* Ahead of the pass that it names, if that is in its phase; else last in its phase. */
static nnc_status insert(nnc_graph *source, const nnc_pass *pass) {
    graph_family *family = source->family;
    const nnc_pass *copy = pool_copy(source->pool, pass, 1, sizeof *pass);
    if (!copy)
        return NNC_ERROR_NO_MEMORY;
    size_t position = pass->before ? position_of(family, pass->before) : family->passes.count;
    const bool is_last = position == family->passes.count;
    if (is_last || family->passes.items[position]->phase != pass->phase) {
        position = family->passes.count;
        while (position > 0 && family->passes.items[position - 1]->phase > pass->phase)
            position--;
    }
    NNC_TRY(LIST_PUSH(source->pool, &family->passes, copy));
    const nnc_pass **slot = &family->passes.items[position];
    memmove(slot + 1, slot, (family->passes.count - 1 - position) * sizeof *slot);
    *slot = copy;
    return NNC_OK;
}

nnc_status passes_list_defaults(nnc_graph *source) {
    for (size_t i = 0; i < NNC_COUNT(own_passes); i++) {
        const nnc_pass pass = {.struct_size = sizeof pass,
                               .phase = NNC_PHASE_BEFORE_TARGETS,
                               .name = own_passes[i].name,
                               .run = run_own,
                               .user = (void *)&own_passes[i]};
        NNC_TRY(insert(source, &pass));
    }
    const offer *offered = NULL;
    for (size_t i = 0; (offered = runtime_offer(source->family->runtime, NNC_TABLE_PASS, i)); i++)
        NNC_TRY(insert(source, offered->table));
    return NNC_OK;
}

const nnc_pass *nnc_graph_pass(const nnc_graph *graph, size_t index) {
    return graph && index < graph->family->passes.count ? graph->family->passes.items[index] : NULL;
}

nnc_status nnc_graph_add_pass(nnc_graph *graph, const nnc_pass *pass) {
    NNC_TRY(graph_require_unfinalized(graph));
    const graph_family *family = graph->family;
    nnc_pass given;
    copy_sized(&given, sizeof given, pass);
    if (!given.name || !given.run ||
        (given.phase != NNC_PHASE_BEFORE_TARGETS && given.phase != NNC_PHASE_AFTER_TARGETS))
        return error_set(NNC_ERROR_ARGUMENT, "a pass needs a name, a phase and a function");
    if (position_of(family, given.name) < family->passes.count)
        return error_set(NNC_ERROR_ARGUMENT, "there is a pass '%s' already", given.name);
    if (given.before) {
        const nnc_pass *next = nnc_graph_pass(graph, position_of(family, given.before));
        if (!next)
            return report_unknown(family, NNC_ERROR_ARGUMENT, given.before);
        if (next->phase != given.phase)
            return error_set(NNC_ERROR_ARGUMENT, "pass '%s' is in the other phase", next->name);
        given.before = next->name;
    }
    given.name = pool_format(graph->pool, "%s", given.name);
    return given.name ? insert(graph, &given) : NNC_ERROR_NO_MEMORY;
}

static nnc_status find_disabled(const graph_family *family, bool *disabled) {
    static const char separators[] = ", ;\t";
    const char *list = settings_text(family->settings, "graph.disable_passes");
    while (list && *(list += strspn(list, separators))) {
        char name[128];
        const size_t length = strcspn(list, separators);
        snprintf(name, sizeof name, "%.*s", (int)length, list);
        list += length;
        const size_t position = position_of(family, name);
        if (position == family->passes.count)
            return error_explain(report_unknown(family, NNC_ERROR_CONFIG, name),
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

nnc_status graph_run_passes(nnc_graph *working, int32_t phase) {
    const graph_family *family = working->family;
    NNC_TRY(graph_tidy(working));
    if (!settings_number(family->settings, "graph.rewrites"))
        return NNC_OK;
    bool *disabled = POOL_NEW(working->pool, bool, family->passes.count);
    if (!disabled)
        return NNC_ERROR_NO_MEMORY;
    NNC_TRY(find_disabled(family, disabled));
    for (size_t i = 0; i < family->passes.count; i++)
        if (family->passes.items[i]->phase == phase && !disabled[i])
            NNC_TRY(run_pass(family->passes.items[i], working));
    return NNC_OK;
}
