/* Attention as exporters spell it. Each graph is checked for what the Attention node is left to
 * read, and against the reference backend without rewrites. */
#include "support/onnx_text.h"
#include "support/trial.h"

#include <stdio.h>

enum { SUMMARY_SIZE = 128 };

/* Such as "heads=2 bias=6 causal=0": the heads of keys, the elements of a bias or a mask, and the
 * offset. It stays empty if there is no Attention. */
static nnc_status summarize(void *summary, const nnc_builder *builder, nnc_graph *graph) {
    for (const nnc_node *node = NULL; (node = builder->next_node(graph, node));) {
        FILE *text = nnc_node_is(node, "Attention") ? fmemopen(summary, SUMMARY_SIZE, "w") : NULL;
        if (!text)
            continue;
        fprintf(text, "heads=%d", (int)node->inputs[1]->shape.dims[1]);
        for (uint32_t i = 3; i < node->input_count; i++)
            if (node->inputs[i])
                fprintf(text, " %s=%d", i == 3 ? "bias" : "mask",
                        (int)nnc_shape_count(&node->inputs[i]->shape));
        if (nnc_attr_int(node, "is_causal", 0))
            fprintf(text, " causal=%d", (int)nnc_attr_int(node, "causal_offset", 0));
        fclose(text);
    }
    return NNC_OK;
}

/* `m` hides the first two keys and some others, so that the first queries see none. */
#define GIVEN                                                                                      \
    "opset 23; in q:float32:1,2,6,4 k:float32:1,2,6,4 v:float32:1,2,6,3 p:float32:1,1,1,6; "       \
    "j = Range #0 #6 #1; i = Unsqueeze j [1]; late = Greater j #1; some = Greater p -0.5; "        \
    "m = And some late; penalty = Where m 0 -3.4e38; ones = Expand 1 [6,6]; "                      \
    "past = LessOrEqual j i; t = Transpose k perm=0,1,3,2; d = MatMul q t; s = Div d 2; "
#define ENDING " w = Softmax x; y = MatMul w v;"

static void check(const char *nodes, const char *wanted) {
    char text[1024], summary[SUMMARY_SIZE] = "";
    nnc_runtime *runtime = test_runtime(NULL);
    snprintf(text, sizeof text, GIVEN "%s out y;", nodes);
    trial t = {.graph = load_text(runtime, text), .seed = 1};
    const nnc_pass probe = {sizeof probe, .name = "probe", .run = summarize, .user = summary};
    REQUIRE_OK(nnc_graph_add_pass(t.graph, &probe));
    if (!trial_matches_reference(&t, SETTINGS("graph.target=cpu"), 1e-5) ||
        strcmp(summary, wanted) != 0) {
        printf("\n    %s\n    wanted \"%s\", left \"%s\"\n", nodes, wanted, summary);
        CU_FAIL("attention went wrong");
    }
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

// clang-format off

TEST(causal_masks_are_never_built) {
    check("l = Trilu ones upper=0; c = Equal l 0; x = Where c -inf s;" ENDING, "heads=2 causal=0");
    check("u = Trilu ones #2; c = Cast u to=9; x = Where c -1.0e9 s;" ENDING, "heads=2 causal=1");
    check("f = Expand -inf [6,6]; u = Trilu f #1; x = Add s u;" ENDING, "heads=2 causal=0");
    check("c = Greater j i; f = Cast c to=1; b = Mul f -2; x = Add b s;" ENDING, "heads=2 causal=0");
    check("c = Less j i; x = Where c s -1.0e9;" ENDING, "heads=2 causal=-1");
    check("f = Expand 1 [9,9]; l = Trilu f upper=0; n = Slice l [3,1] [9,7]; c = Equal n 0; x = Where c -inf s;" ENDING,
          "heads=2 causal=2");
}

TEST(causal_masks_are_told_from_the_padding_in_them) {
    check("c = And past m; b = Where c 0 -3.4e38; x = Add s b;" ENDING, "heads=2 bias=6 causal=0");
    check("c = Where past 0 -3.4e38; b = Add c penalty; x = Add s b;" ENDING, "heads=2 bias=6 causal=0");
    check("c = Where past s -3.4e38; x = Add c penalty;" ENDING, "heads=2 bias=6 causal=0");
    check("c = Where past s -1.0e9; x = Where m c -1.0e9;" ENDING, "heads=2 mask=6 causal=0");
    check("c = And past m; y = Attention q k v c;", "heads=2 mask=6 causal=0");
    check("e = Expand m [1,1,6,6]; b = Where e 0 -1.0e4; x = Add s b;" ENDING, "heads=2 bias=6");
}

TEST(other_masks_stay_what_they_are) {
    check("c = GreaterOrEqual j i; x = Where c s -inf;" ENDING, "heads=2 mask=36");
    check("c = Or past m; x = Where c s -inf;" ENDING, "heads=2 mask=36");
    check("h = Mul i #2; c = LessOrEqual j h; x = Where c s -inf;" ENDING, "heads=2 mask=36");
    check("h = Sub i #2; r = GreaterOrEqual j h; c = And past r; x = Where c s -inf;" ENDING, "heads=2 mask=36 causal=0");
    check("x = Add s <6,6>;" ENDING, "heads=2 bias=36");
}

TEST(the_steps_around_the_scores_are_taken_in) {
    check("c = And past m; b = Where c 0 -inf; x = Add s b; u = Softmax x; n = IsNaN u; w = Where n 0 u; y = MatMul w v;",
          "heads=2 bias=6 causal=0");
    check("a = Tanh s; b = Mul a 3; c = Where m b -1.0e20; x = Div c 4;" ENDING, "heads=2 mask=6");
    check("a = Reshape s [2,6,6]; b = Add a <2,1,6>; x = Reshape b [1,2,6,6];" ENDING, "heads=2 bias=12");
    check("a = Slice k [0] [1] [1]; b = Slice v [0] [1] [1]; c = Expand a [1,2,6,4]; e = Expand b [1,2,6,3]; "
          "y = Attention q c e;", "heads=1");
    check("a = Attention q k v is_causal=1; y = Slice a [4] [5] [2];", "heads=2 causal=4");
    check("w = Softmax s axis=2; y = MatMul w v;", "");
    check("w = Softmax s; a = MatMul w v; y = Concat a w axis=3;", "");
    check("c = Where past s -2; x = Where m c -3;" ENDING, "");
}

TEST(a_stored_triangle_is_causal_unless_one_cell_differs) {
    nnc_runtime *runtime = test_runtime(NULL);
    for (int flipped = -1; flipped < 20; flipped++) {
        uint8_t cells[20];
        char summary[SUMMARY_SIZE] = "";
        for (int i = 0; i < 20; i++)
            cells[i] = (i % 5 <= i / 5 + 1) != (i == flipped);
        trial t = trial_begin(runtime, 1);
        const nnc_tensor *q = trial_input(&t, NNC_SHAPE(1, 1, 4, 2)), *k = trial_input(&t, NNC_SHAPE(1, 1, 5, 2));
        const nnc_tensor *mask = trial_constant(&t, NNC_BOOL, NNC_SHAPE(1, 1, 4, 5), cells);
        nnc_graph_add_output(t.graph, nnc_graph_apply(t.graph, "Attention", NNC_INPUTS(q, k, k, mask), NNC_NO_ATTRS), "y");
        REQUIRE_OK(nnc_graph_add_pass(t.graph, &(nnc_pass){sizeof(nnc_pass), .name = "probe", .run = summarize, .user = summary}));
        CU_ASSERT(trial_matches_reference(&t, SETTINGS("graph.target=cpu"), 1e-5));
        CU_ASSERT_STRING_EQUAL(summary, flipped < 0 ? "heads=1 causal=1" : "heads=1 mask=20");
        trial_end(&t);
    }
    nnc_runtime_destroy(runtime);
}
