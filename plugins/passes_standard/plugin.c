/* The list of the standard passes, and how they go through a graph. */
#include "passes_standard/match.h"
#include "passes_standard/passes.h"

static bool only_first_output_is_read(const nnc_node *node) {
    for (uint32_t i = 1; i < node->output_count; i++)
        if (node->outputs[i]->reader_count > 0)
            return false;
    return node->output_count > 0 && node->outputs[0]->reader_count > 0;
}

/* New nodes come last in the graph, so they are shown too. */
static nnc_status each_node(emitter *e, rewriter *rewrite) {
    const nnc_builder *builder = e->host->builder;
    const nnc_node *node = NULL;
    while (e->status == NNC_OK && (node = builder->next_node(e->graph, node))) {
        if (node->domain[0] || !only_first_output_is_read(node) ||
            nnc_tensor_is_constant(node->outputs[0]))
            continue;
        builder->stand_for(e->graph, node);
        const nnc_tensor *replacement = rewrite(e, node);
        if (replacement)
            replace(e, node->outputs[0], replacement);
    }
    return e->status;
}

static nnc_status list_nodes(const emitter *e, whole_graph *whole) {
    size_t capacity = 0;
    for (const nnc_node *node = NULL; (node = e->host->builder->next_node(e->graph, node));) {
        NNC_TRY(e->host->pool_reserve(whole->pool, &whole->nodes, &capacity, whole->count + 1,
                                      sizeof *whole->nodes));
        whole->nodes[whole->count++] = node;
    }
    return NNC_OK;
}

static nnc_status all_nodes(emitter *e, graph_rewriter *rewrite) {
    whole_graph whole = {e->host->pool_create(e->host)};
    nnc_status status = whole.pool ? list_nodes(e, &whole) : NNC_ERROR_NO_MEMORY;
    if (status == NNC_OK)
        status = rewrite(e, &whole);
    e->host->pool_destroy(whole.pool);
    return status;
}

#define PASS(name, walk, rewrite)                                                                  \
    static nnc_status run_##name(void *host, const nnc_builder *builder, nnc_graph *graph) {       \
        (void)builder;                                                                             \
        return walk(&(emitter){host, graph}, rewrite);                                             \
    }                                                                                              \
    static const nnc_pass name##_pass = {sizeof(nnc_pass), NNC_PHASE_BEFORE_TARGETS, #name,        \
                                         .run = run_##name, .flags = NNC_PASS_ANY_SIZE}

PASS(neutral_operations, each_node, drop_neutral_operation);
PASS(movements, each_node, merge_movements);
PASS(rotary, each_node, recognize_rotary);
PASS(duplicates, all_nodes, merge_duplicates);
PASS(quantized_groups, each_node, fold_quantized_group);
PASS(integer_products, each_node, keep_integers);
PASS(clips, each_node, make_clip);
PASS(normalizations, each_node, recognize_normalization);
PASS(activations, each_node, recognize_activation);
PASS(operands, each_node, absorb_operand);
PASS(affine, each_node, fold_affine);
PASS(layers, each_node, simplify_layer);
PASS(narrowing, all_nodes, narrow_products);
PASS(attention, all_nodes, recognize_attention);

/* Those that tidy come first, so that the patterns have fewer spellings to know. */
static const nnc_table tables[] = {
    {NNC_TABLE_PASS, &neutral_operations_pass},
    {NNC_TABLE_PASS, &movements_pass},
    {NNC_TABLE_PASS, &rotary_pass},
    {NNC_TABLE_PASS, &duplicates_pass},
    {NNC_TABLE_PASS, &quantized_groups_pass},
    {NNC_TABLE_PASS, &integer_products_pass},
    {NNC_TABLE_PASS, &clips_pass},
    {NNC_TABLE_PASS, &normalizations_pass},
    {NNC_TABLE_PASS, &activations_pass},
    {NNC_TABLE_PASS, &operands_pass},
    {NNC_TABLE_PASS, &affine_pass},
    {NNC_TABLE_PASS, &layers_pass},
    {NNC_TABLE_PASS, &narrowing_pass},
    {NNC_TABLE_PASS, &attention_pass},
    {NULL, NULL},
};

NNC_PLUGIN(.name = "passes_standard", .version = NNCORE_VERSION, .tables = tables)
