/* The builder's contracts, input shapes and limits. */
#include "support/onnx_text.h"
#include "support/scratch.h"
#include "support/trial.h"

TEST(the_first_failure_sticks) {
    nnc_runtime *runtime = test_runtime(NULL);
    trial t = trial_begin(runtime, 1);
    trial other = trial_begin(runtime, 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(2));
    const nnc_tensor_spec short_data = {.struct_size = sizeof short_data,
                                        .name = "w",
                                        .type = NNC_FLOAT32,
                                        .shape = NNC_SHAPE(2),
                                        .data = "abc",
                                        .data_size = 4};
    CU_ASSERT_PTR_NULL(nnc_graph_add_constant(t.graph, &short_data));
    CU_ASSERT_PTR_NULL(nnc_graph_apply(t.graph, "Relu", NNC_INPUTS(x), NNC_NO_ATTRS));
    CU_ASSERT_PTR_NULL(nnc_graph_apply(other.graph, "Relu", NNC_INPUTS(x), NNC_NO_ATTRS));
    CHECK_FAILS(nnc_graph_add_output(t.graph, x, NULL), NNC_ERROR_MODEL,
                "takes 8 bytes, but has 4");
    CHECK_FAILS(nnc_graph_finalize(t.graph), NNC_ERROR_MODEL, "constant 'w'");
    CHECK_FAILS(nnc_graph_status(other.graph), NNC_ERROR_ARGUMENT, "belongs to another graph");
    trial_end(&other);
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

TEST(metadata_is_copied_and_listed_in_order) {
    nnc_runtime *runtime = test_runtime(NULL);
    trial t = trial_begin(runtime, 1);
    char value[] = "a\0bc";
    const size_t size = sizeof(nnc_metadata);
    REQUIRE_OK(nnc_graph_add_metadata(t.graph, &(nnc_metadata){size, false, "bytes", value, 3}));
    REQUIRE_OK(nnc_graph_add_metadata(t.graph, &(nnc_metadata){size, true, "description"}));
    value[0] = '?';
    const nnc_metadata *first = nnc_graph_metadata(t.graph, 0);
    const nnc_metadata *second = nnc_graph_metadata(t.graph, 1);
    REQUIRE(first && second && !nnc_graph_metadata(t.graph, 2));
    CU_ASSERT(!first->standard && first->size == 3 && memcmp(first->value, "a\0b", 4) == 0);
    CU_ASSERT(second->standard && strcmp(second->key, "description") == 0 && !*second->value);
    CHECK_FAILS(nnc_graph_add_metadata(t.graph, &(nnc_metadata){size}), NNC_ERROR_ARGUMENT,
                "a key");
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

TEST(wrong_descriptions_are_refused) {
    nnc_runtime *runtime = test_runtime(NULL);
    const nnc_node_spec nodes[] = {
        {sizeof(nnc_node_spec)},
        {sizeof(nnc_node_spec), .op = "Relu", .input_count = 1},
        {sizeof(nnc_node_spec), .op = "Elu", .attr_count = 1, .attrs = &(nnc_attr){"alpha"}},
        {sizeof(nnc_node_spec), .op = "Elu", .attr_count = 1,
         .attrs = &NNC_FLOAT_ARRAY("alpha", 1, NULL)},
        {sizeof(nnc_node_spec), .op = "If", .attr_count = 1,
         .attrs = &(nnc_attr){"body", NNC_ATTR_GRAPH}},
        {sizeof(nnc_node_spec), .op = "Constant", .attr_count = 1,
         .attrs = &(nnc_attr){"value", NNC_ATTR_TENSOR}},
    };
    for (size_t i = 0; i < NNC_COUNT(nodes); i++) {
        trial t = trial_begin(runtime, 1);
        CHECK_FAILS(nnc_graph_add_node(t.graph, &nodes[i], &(const nnc_tensor *){0}),
                    NNC_ERROR_ARGUMENT, "");
        trial_end(&t);
    }
    trial t = trial_begin(runtime, 1);
    CHECK_FAILS(nnc_graph_finalize(t.graph), NNC_ERROR_MODEL, "no outputs");
    CHECK_FAILS(nnc_graph_set(t.graph, "run.threads", "2"), NNC_ERROR_CONFIG, "for one graph");
    CU_ASSERT_PTR_NULL(nnc_graph_add_input(t.graph, NULL));
    CHECK_FAILS(nnc_graph_status(t.graph), NNC_ERROR_ARGUMENT, "needs a spec");
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

TEST(wrong_constants_are_refused) {
    const struct {
        nnc_shape shape;
        nnc_quantization quantization;
        nnc_status status;
        const char *message;
    } cases[] = {
        {{NNC_MAX_RANK + 1}, {0}, NNC_ERROR_LIMIT, "limits.rank"},
        {NNC_SHAPE(-1), {0}, NNC_ERROR_MODEL, "negative or unknown shape"},
        {NNC_SHAPE(3), {1}, NNC_ERROR_ARGUMENT, "has no scales"},
        {NNC_SHAPE(3),
         {2, 0, NNC_LIST(float, 1, 2)},
         NNC_ERROR_MODEL,
         "cannot have 2 scales along axis 0"},
    };
    nnc_runtime *runtime = test_runtime(NULL);
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        trial t = trial_begin(runtime, 1);
        const nnc_tensor_spec spec = {.struct_size = sizeof spec,
                                      .type = NNC_INT8,
                                      .shape = cases[i].shape,
                                      .quantization = cases[i].quantization,
                                      .data = "abc",
                                      .data_size = 3};
        CU_ASSERT_PTR_NULL(nnc_graph_add_constant(t.graph, &spec));
        CHECK_FAILS(nnc_graph_status(t.graph), cases[i].status, cases[i].message);
        trial_end(&t);
    }
    nnc_runtime_destroy(runtime);
}

TEST(missing_arguments_are_refused_and_do_not_stick) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = NULL;
    CHECK_FAILS(nnc_graph_create(NULL, &graph), NNC_ERROR_ARGUMENT, "needs a runtime");
    CHECK_FAILS(nnc_graph_status(NULL), NNC_ERROR_ARGUMENT, "is NULL");
    CHECK_FAILS(nnc_graph_set(NULL, "graph.target", "cpu"), NNC_ERROR_ARGUMENT,
                "only a loaded or created graph");
    graph = load_text(runtime, "in x:float32:n,2; y = Shape x; out y;");
    CHECK_FAILS(nnc_graph_set(graph, NULL, NULL), NNC_ERROR_ARGUMENT, "a key and a value");
    CHECK_FAILS(nnc_graph_set_input_shape(graph, 0, NULL), NNC_ERROR_ARGUMENT, "needs a shape");
    CHECK_FAILS(nnc_graph_add_pass(graph, NULL), NNC_ERROR_ARGUMENT, "a pass needs a name");
    REQUIRE_OK(nnc_graph_set_input_shape(graph, 0, &NNC_SHAPE(3, NNC_UNKNOWN)));
    REQUIRE_OK(nnc_graph_finalize(graph));
    CU_ASSERT(nnc_shape_equal(&nnc_graph_input(graph, 0)->shape, &NNC_SHAPE(3, 2)));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(wrong_control_flow_is_refused) {
    static const struct {
        const char *node;
        nnc_status status;
        const char *message;
    } cases[] = {
        {"y z = If c then_branch={ out x; } else_branch={ out x; };", NNC_ERROR_MODEL,
         "'then_branch' must have 2 outputs, but has 1"},
        {"y = If c then_branch={ out x; };", NNC_ERROR_MODEL, "'else_branch' is missing"},
        {"y = Loop _ c _ x body={ in i k a b; out k a b; };", NNC_ERROR_MODEL,
         "input 2 is missing"},
        {"y = Neg x body={ out x; };", NNC_ERROR_MODEL, "only If, Loop and Scan take subgraphs"},
    };
    nnc_runtime *runtime = test_runtime(NULL);
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        nnc_graph *graph =
            load_text(runtime, scratch_format("in x:float32:2 c:bool:; %s out y;", cases[i].node));
        CHECK_FAILS(nnc_graph_finalize(graph), cases[i].status, cases[i].message);
        nnc_graph_destroy(graph);
    }
    nnc_runtime_destroy(runtime);
}

TEST(a_subgraph_belongs_to_one_node_and_then_changes_no_more) {
    nnc_runtime *runtime = test_runtime(NULL);
    for (uint32_t uses = 1; uses <= 2; uses++) {
        trial t = trial_begin(runtime, 1);
        const nnc_tensor *x = trial_input(&t, NNC_SHAPE(1));
        nnc_graph *body = nnc_graph_add_subgraph(t.graph);
        const nnc_attr branches[] = {{"then_branch", NNC_ATTR_GRAPH, 1, {.graph = body}},
                                     {"else_branch", NNC_ATTR_GRAPH, 1, {.graph = body}}};
        nnc_graph_apply(t.graph, "If", NNC_INPUTS(x), uses, branches);
        CHECK_FAILS(nnc_graph_add_output(body, x, NULL),
                    uses == 1 ? NNC_ERROR_STATE : NNC_ERROR_ARGUMENT,
                    uses == 1 ? "cannot change once a node has it" : "has one subgraph twice");
        trial_end(&t);
    }
    nnc_runtime_destroy(runtime);
}

TEST(outputs_keep_their_names_whatever_they_stand_for) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph =
        load_text(runtime, "in x:float32:2; y = Identity x; c = Shape x; out y c x;");
    REQUIRE_OK(nnc_graph_add_output(graph, nnc_graph_output(graph, 0), "again"));
    CU_ASSERT(gives(graph, "2:3,4", "2:3,4 1:2 2:3,4 2:3,4"));
    for (size_t i = 0; i < 4; i++)
        CU_ASSERT_STRING_EQUAL(nnc_graph_output(graph, i)->name,
                               NNC_LIST(const char *, "y", "c", "x", "again")[i]);
    CU_ASSERT_PTR_NULL(nnc_graph_output(graph, 4));
    CHECK_FAILS(nnc_graph_add_output(graph, NULL, NULL), NNC_ERROR_STATE, "invalidate it first");
    CHECK_FAILS(nnc_graph_set(graph, "graph.target", "cpu"), NNC_ERROR_STATE,
                "invalidate it first");
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(a_stated_output_shape_is_enforced) {
    nnc_runtime *runtime = test_runtime(NULL);
    trial t = trial_begin(runtime, 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(-1, -1));
    const nnc_tensor_spec stated = {sizeof stated, NNC_TENSOR_HAS_SHAPE, "y",
                                    .shape = NNC_SHAPE(-1, 2)};
    const nnc_node_spec node = {.struct_size = sizeof node,
                                .op = "Neg",
                                .input_count = 1,
                                .inputs = &x,
                                .output_count = 1,
                                .outputs = NNC_LIST(const nnc_tensor_spec *, &stated)};
    const nnc_tensor *y = NULL;
    REQUIRE_OK(nnc_graph_add_node(t.graph, &node, &y));
    REQUIRE_OK(nnc_graph_add_output(t.graph, y, NULL));
    CHECK_FAILS(nnc_graph_finalize(t.graph), NNC_ERROR_MODEL,
                "node 'y' (Neg): output 0 is 1x1, but was stated to be ?x2");
    CU_ASSERT(gives(t.graph, "1,2:3,4", "1,2:-3,-4"));
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

/* A graph whose output is a node's, stated to be ?x2. */
static void add_stated(trial *t, const char *op, const nnc_tensor *input, uint32_t attr_count,
                       const nnc_attr *attrs) {
    const nnc_tensor_spec stated = {sizeof stated, NNC_TENSOR_HAS_SHAPE, "y",
                                    .shape = NNC_SHAPE(-1, 2)};
    const nnc_node_spec node = {.struct_size = sizeof node,
                                .op = op,
                                .input_count = 1,
                                .inputs = &input,
                                .output_count = 1,
                                .outputs = NNC_LIST(const nnc_tensor_spec *, &stated),
                                .attr_count = attr_count,
                                .attrs = attrs};
    const nnc_tensor *y = NULL;
    REQUIRE_OK(nnc_graph_add_node(t->graph, &node, &y));
    REQUIRE_OK(nnc_graph_add_output(t->graph, y, NULL));
}

TEST(a_stated_shape_is_enforced_where_only_a_run_can_tell_it) {
    nnc_runtime *runtime = test_runtime(NULL);
    trial t = trial_begin(runtime, 1);
    add_stated(&t, "NonZero", trial_input(&t, NNC_SHAPE(3)), NNC_NO_ATTRS);
    CU_ASSERT(gives(t.graph, "3:1,0,1", "1,2:0,2"));
    CHECK_FAILS(run_text(t.graph, NULL, "3:1,1,1"), NNC_ERROR_MODEL,
                "output 'y' is 1x3, but was stated to be ?x2");
    trial_end(&t);
    for (int constant = 0; constant < 2; constant++) {
        t = trial_begin(runtime, 1);
        const nnc_tensor *x = trial_input(&t, NNC_SHAPE(1, 1));
        nnc_attr branches[] = {{"then_branch", NNC_ATTR_GRAPH, 1},
                               {"else_branch", NNC_ATTR_GRAPH, 1}};
        for (size_t i = 0; i < NNC_COUNT(branches); i++) {
            branches[i].graph = nnc_graph_add_subgraph(t.graph);
            REQUIRE_OK(nnc_graph_add_output(branches[i].graph, x, NULL));
        }
        const nnc_tensor *condition =
            constant ? trial_constant(&t, NNC_BOOL, (nnc_shape){0}, &(uint8_t){1})
                     : nnc_graph_apply(t.graph, "IsNaN", NNC_INPUTS(x), NNC_NO_ATTRS);
        add_stated(&t, "If", condition, NNC_COUNT(branches), branches);
        CHECK_FAILS(run_text(t.graph, NULL, "1,1:1"), NNC_ERROR_MODEL,
                    "output 'y' is 1x1, but was stated to be ?x2");
        trial_end(&t);
    }
    nnc_runtime_destroy(runtime);
}

TEST(open_dimensions_follow_their_symbols) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = load_text(runtime, "in a:float32:n,3 b:float32:n,-1 c:float32:n; "
                                          "y = Concat a b axis=1; out y:float32:7,7 c;");
    CU_ASSERT(nnc_shape_equal(&nnc_graph_input(graph, 1)->shape, &NNC_SHAPE(-1, -1)));
    CHECK_FAILS(nnc_graph_set_input_shape(graph, 0, &NNC_SHAPE(5, 4)), NNC_ERROR_ARGUMENT,
                "input 'a' has shape ?x3, so it cannot be 5x4");
    CHECK_FAILS(nnc_graph_set_input_shape(graph, 3, &NNC_SHAPE(5)), NNC_ERROR_ARGUMENT,
                "no input 3");
    REQUIRE_OK(nnc_graph_set_input_shape(graph, 0, &NNC_SHAPE(5, 3)));
    /* One symbol for two sizes. */
    REQUIRE_OK(nnc_graph_set_input_shape(graph, 2, &NNC_SHAPE(2)));
    REQUIRE_OK(nnc_graph_finalize(graph));
    CU_ASSERT(nnc_shape_equal(&nnc_graph_input(graph, 1)->shape, &NNC_SHAPE(5, 1)));
    CU_ASSERT(nnc_shape_equal(&nnc_graph_output(graph, 0)->shape, &NNC_SHAPE(5, 4)));
    CU_ASSERT(nnc_shape_equal(&nnc_graph_output(graph, 1)->shape, &NNC_SHAPE(2)));
    nnc_graph_invalidate(graph);
    REQUIRE_OK(nnc_graph_set_input_shape(graph, 1, &NNC_SHAPE(4, 1)));
    CHECK_FAILS(nnc_graph_finalize(graph), NNC_ERROR_MODEL, "node 'y' (Concat)");
    nnc_graph_destroy(graph);
    graph = load_text(runtime, "in a:float32; out a;");
    CHECK_FAILS(nnc_graph_finalize(graph), NNC_ERROR_ARGUMENT, "'a' declares no shape");
    CU_ASSERT(gives(graph, "1,2:5,6", "1,2:5,6"));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(one_message_lists_the_unsupported_operators_that_matter) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = load_text(
        runtime, "opset 4; in x:float32:2 c:bool:; a = Foo x; b = my.Bar a; d = Foo b; "
                 "unused = Dead x; e = Selu d; "
                 "y = If c then_branch={ z = Inner e; out z; } else_branch={ out e; }; out y;");
    CHECK_FAILS(nnc_graph_finalize(graph), NNC_ERROR_UNSUPPORTED, "");
    CU_ASSERT_STRING_EQUAL(nnc_last_error(),
                           "unsupported operators: Foo, my.Bar, Selu (opset 4), Inner");
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(a_list_of_unsupported_operators_that_is_too_long_says_so) {
    nnc_runtime *runtime = test_runtime(NULL);
    trial t = trial_begin(runtime, 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(1));
    for (int i = 0; i < 200; i++)
        x = nnc_graph_apply(t.graph, scratch_format("AnOperatorThatNobodyHas%d", i), NNC_INPUTS(x),
                            NNC_NO_ATTRS);
    nnc_graph_add_output(t.graph, x, NULL);
    CHECK_FAILS(nnc_graph_finalize(t.graph), NNC_ERROR_UNSUPPORTED, " and more");
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

TEST(each_limit_is_named) {
    static const char *const cases[][3] = {
        {"limits.nodes=2", "limits.nodes = 2",
         "in x:float32:2; a = Neg x; b = Neg a; y = Neg b; out y;"},
        {"limits.nodes=3", "limits.nodes = 3", "in x:float32:2; y = Sum x x x x x x; out y;"},
        {"limits.rank=2", "limits.rank = 2", "in x:float32:2; y = Reshape x [1,1,2]; out y;"},
        {"limits.rank=8", "limits.rank", "in x:float32:1,1,1,1,1,1,1,1,1; out x;"},
        {"limits.tensor_bytes=1KiB", "limits.tensor_bytes = 1024",
         "in x:float32:1; y = Expand x [257]; out y;"},
        {"limits.rank=8", "limits.tensor_bytes", "in x:float32:4294967296,4294967296; out x;"},
        {"limits.folding_bytes=1KiB", "limits.folding_bytes = 1024",
         "in x:float32:1; c = Expand 1 [257]; s = ReduceSum c; y = Add x s; out y;"},
        {"limits.nesting=1", "limits.nesting = 1",
         "function my.F a = b { b = my.G a; }; function my.G a = b { b = Neg a; }; "
         "in x:float32:1; y = my.F x; out y;"},
    };
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        nnc_runtime *runtime = test_runtime(SETTINGS(cases[i][0]));
        nnc_graph *graph = NULL;
        const nnc_status status = load_proto(runtime, onnx_from_text(cases[i][2], NULL), &graph);
        CHECK_FAILS(status == NNC_OK ? nnc_graph_finalize(graph) : status, NNC_ERROR_LIMIT,
                    cases[i][1]);
        nnc_graph_destroy(graph);
        nnc_runtime_destroy(runtime);
    }
}

TEST(a_subgraph_reads_outwards_only_and_nests_within_the_limit) {
    nnc_runtime *runtime = test_runtime(SETTINGS("limits.nesting=2"));
    trial t = trial_begin(runtime, 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(2));
    nnc_graph *inner = nnc_graph_add_subgraph(nnc_graph_add_subgraph(t.graph));
    const nnc_tensor *y = nnc_graph_apply(inner, "Neg", NNC_INPUTS(x), NNC_NO_ATTRS);
    REQUIRE(y);
    CHECK_FAILS(nnc_graph_add_output(t.graph, y, NULL), NNC_ERROR_ARGUMENT,
                "not a tensor of this graph");
    trial_end(&t);
    t = trial_begin(runtime, 1);
    CU_ASSERT_PTR_NULL(
        nnc_graph_add_subgraph(nnc_graph_add_subgraph(nnc_graph_add_subgraph(t.graph))));
    CHECK_FAILS(nnc_graph_status(t.graph), NNC_ERROR_LIMIT, "limits.nesting = 2");
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}
