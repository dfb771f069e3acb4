/* Contexts that set their own input shapes. */
#include "rig.h"

#include "support/onnx_text.h"

#include <pthread.h>

#define BINDING(...) (&(nnc_binding){.struct_size = sizeof(nnc_binding), __VA_ARGS__})

static const char *const targets[] = {"graph.target=cpu", "graph.target=hosted",
                                      "graph.target=shared", "graph.target=distant"};

/* y = x * x + -x, on matrices of any shape. */
static trial polynomial(rig *r) {
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(NNC_UNKNOWN, NNC_UNKNOWN));
    const nnc_tensor *square = binary(t.graph, "square", "Mul", x, x);
    nnc_graph_add_output(
        t.graph, binary(t.graph, "y", "Add", square, unary(t.graph, "minus", "Neg", x)), NULL);
    return t;
}

/* Asserts nothing, so any thread may call it. */
static bool is_right_at(nnc_context *context, int64_t rows, int64_t columns) {
    const nnc_shape shape = NNC_SHAPE(rows, columns);
    if (nnc_context_set_input_shapes(context, &shape) != NNC_OK)
        return false;
    float *x = nnc_context_input(context, 0);
    for (int64_t i = 0; i < rows * columns; i++)
        x[i] = (float)((i + rows) % 100);
    const nnc_tensor *described = NULL;
    bool right = nnc_context_run(context) == NNC_OK;
    const float *y = nnc_context_output(context, 0, &described);
    for (int64_t i = 0; right && i < rows * columns; i++)
        right = y[i] == x[i] * x[i] - x[i];
    return right && nnc_shape_equal(&described->shape, &shape) &&
           nnc_shape_equal(&nnc_context_input_tensor(context, 0)->shape, &shape);
}

TEST(shapes_change_with_no_declaration) {
    rig *r = rig_begin();
    trial t = polynomial(r);
    for (size_t k = 0; k < NNC_COUNT(targets); k++) {
        nnc_context *context = finalize(t.graph, SETTINGS(targets[k]));
        for (int run = 0; run < 60; run++)
            CU_ASSERT(is_right_at(context, random_int(&t.random, 0, 4),
                                  random_int(&t.random, 0, run / 4) * 50));
        CU_ASSERT(is_right_at(context, 1, 1));
        CU_ASSERT(nnc_shape_equal(&nnc_graph_input(t.graph, 0)->shape, &NNC_SHAPE(1, 1)));
    }
    trial_end(&t);
    rig_end(r);
}

TEST(a_shape_that_comes_again_allocates_nothing) {
    rig *r = rig_begin();
    trial t = polynomial(r);
    nnc_context *context = finalize(t.graph, NULL);
    for (int64_t length = 40; length > 0; length--)
        CU_ASSERT(is_right_at(context, 2, length));
    const long before = r->allocations;
    for (int run = 0; run < 200; run++)
        CU_ASSERT(is_right_at(context, 2, random_int(&t.random, 1, 40)));
    CU_ASSERT_EQUAL(r->allocations, before);
    trial_end(&t);
    rig_end(r);
}

TEST(memory_stays_flat_over_new_shapes) {
    rig *r = rig_begin();
    trial t = polynomial(r);
    nnc_context *context = finalize(t.graph, SETTINGS("memory.shape_cache=256KiB"));
    CU_ASSERT(is_right_at(context, 40, 40));
    const long before = r->live_bytes;
    for (int64_t i = 0; i < 1600; i++)
        CU_ASSERT(is_right_at(context, i / 40, i % 40));
    CU_ASSERT(r->live_bytes - before <= 264L * 1024); /* the rig counts what malloc() rounds up */
    trial_end(&t);
    rig_end(r);
}

TEST(a_roomy_cache_keeps_a_limited_number_of_programs) {
    rig *r = rig_begin();
    trial t = polynomial(r);
    nnc_context *context = finalize(t.graph, SETTINGS("memory.shape_cache=1GiB"));
    long bytes[3] = {0};
    for (int64_t i = 0; i < 2400; i++) {
        CU_ASSERT(is_right_at(context, 50 - i / 50, 51 - i % 50));
        bytes[i / 1200 + (i >= 100)] = r->live_bytes;
    }
    CU_ASSERT(bytes[2] - bytes[1] < (bytes[1] - bytes[0]) / 10);
    trial_end(&t);
    rig_end(r);
}

static void *run_many_shapes(void *context) {
    test_random random = {(uintptr_t)context};
    for (int run = 0; run < 100; run++)
        if (!is_right_at(context, random_int(&random, 1, 9), random_int(&random, 1, 9)))
            return NULL;
    return context;
}

TEST(contexts_on_other_threads_are_not_affected) {
    rig *r = rig_begin();
    trial t = polynomial(r);
    nnc_context *own = finalize(t.graph, SETTINGS("memory.shape_cache=64KiB"));
    nnc_context *other = NULL;
    pthread_t thread;
    void *result = NULL;
    REQUIRE_OK(nnc_context_create(t.graph, &other));
    REQUIRE(pthread_create(&thread, NULL, run_many_shapes, other) == 0);
    CU_ASSERT(run_many_shapes(own) == own);
    CU_ASSERT(pthread_join(thread, &result) == 0 && result == other);
    nnc_context_destroy(other);
    trial_end(&t);
    rig_end(r);
}

TEST(bindings_follow_the_shapes_while_they_fit) {
    rig *r = rig_begin();
    trial t = polynomial(r);
    for (size_t k = 0; k < NNC_COUNT(targets); k++) {
        float x[6];
        float y[4];
        nnc_context *context = finalize(t.graph, SETTINGS(targets[k]));
        REQUIRE_OK(nnc_context_bind_input(context, 0, BINDING(x, sizeof x)));
        REQUIRE_OK(nnc_context_bind_output(context, 0, BINDING(y, sizeof y)));
        CU_ASSERT(is_right_at(context, 2, 2) && x[3] == 5 && y[3] == 20);
        REQUIRE_OK(nnc_context_set_input_shapes(context, &NNC_SHAPE(2, 3)));
        CHECK_FAILS(nnc_context_run(context), NNC_ERROR_ARGUMENT,
                    "output y: the memory has 16 bytes, and needs 24");
        REQUIRE_OK(nnc_context_bind_output(context, 0, NULL));
        y[0] = -1;
        CU_ASSERT(is_right_at(context, 2, 3) && is_right_at(context, 2, 2) &&
                  is_right_at(context, 1, 1) && y[0] == -1);
    }
    trial_end(&t);
    rig_end(r);
}

TEST(a_profile_can_be_selected_after_the_memory_has_grown) {
    rig *r = rig_begin();
    trial t = polynomial(r);
    REQUIRE_OK(nnc_graph_add_profile(t.graph, &NNC_SHAPE(1, 2)));
    nnc_context *context = finalize(t.graph, NULL);
    float x[] = {3, 4};
    REQUIRE_OK(nnc_context_select_profile(context, 1));
    REQUIRE_OK(nnc_context_bind_input(context, 0, BINDING(x, sizeof x)));
    REQUIRE_OK(nnc_context_select_profile(context, 0));
    CU_ASSERT(is_right_at(context, 1, 2) && is_right_at(context, 300, 300));
    REQUIRE_OK(nnc_context_select_profile(context, 1));
    REQUIRE_OK(nnc_context_run(context));
    CU_ASSERT(((const float *)nnc_context_output(context, 0, NULL))[1] == 12);
    trial_end(&t);
    rig_end(r);
}

TEST(shapes_that_are_refused_change_nothing) {
    rig *r = rig_begin();
    trial t = polynomial(r);
    static _Alignas(64) char arena[1024];
    nnc_context *context = finalize(t.graph, SETTINGS("graph.target=hosted", "memory.reuse=off"));
    REQUIRE_OK(nnc_context_set_arena(context, arena, sizeof arena));
    CU_ASSERT(is_right_at(context, 2, 5));
    CHECK_FAILS(nnc_context_set_input_shapes(context, &NNC_SHAPE(3)), NNC_ERROR_ARGUMENT,
                "cannot be 3");
    CHECK_FAILS(nnc_context_set_input_shapes(context, &NNC_SHAPE(INT32_MAX, INT32_MAX)),
                NNC_ERROR_LIMIT, "limits.tensor_bytes");
    CHECK_FAILS(nnc_context_set_input_shapes(context, &NNC_SHAPE(100, 100)), NNC_ERROR_NO_FIT,
                "the arena has 1024 bytes");
    CHECK_FAILS(nnc_context_set_input_shapes(context, NULL), NNC_ERROR_ARGUMENT, "each input");
    CU_ASSERT(nnc_shape_equal(&nnc_context_input_tensor(context, 0)->shape, &NNC_SHAPE(2, 5)));
    CU_ASSERT(is_right_at(context, 2, 5) && is_right_at(context, 3, 5));
    trial_end(&t);
    rig_end(r);
}

TEST(a_context_survives_any_failed_allocation_while_shapes_change) {
    rig *r = rig_begin();
    trial t = polynomial(r);
    for (size_t k = 0; k < NNC_COUNT(targets); k++) {
        bool passed = false;
        for (long n = 1; !passed; n++) {
            nnc_context *context = finalize(t.graph, SETTINGS(targets[k]));
            r->fail_at = r->allocations + n;
            is_right_at(context, 30, 30);
            passed = r->allocations < r->fail_at;
            r->fail_at = 0;
            CU_ASSERT(is_right_at(context, 1, 1) && is_right_at(context, 30, 30));
        }
    }
    trial_end(&t);
    rig_end(r);
}

/* The sizes are enough to make templates, renew them and use them, whole and in stages. */
TEST(a_context_survives_any_failed_allocation_while_templates_are_made) {
    static const char *const models[] = {
        "in x:float32:a,b; s = Shape x; f = Flatten x axis=0; q = Mul f f; r = Reshape q s; y = "
        "Sub r x; out y;",
        "in x:float32:a,b; m = ReduceMin x keepdims=0; c = Less m -1; s = Shape x; q = Mul x x; "
        "r = If c then_branch={ out x; } else_branch={ z = Reshape q s; out z; }; y = Sub r x; out "
        "y;"};
    static const int64_t sizes[][2] = {{3, 3}, {4, 4}, {5, 5}, {6, 30}, {40, 7}};
    rig *r = rig_begin();
    for (size_t k = 0; k < NNC_COUNT(models); k++) {
        nnc_graph *graph = load_text(r->runtime, models[k]);
        bool passed = false;
        for (long n = 1; !passed; n++) {
            nnc_context *context = finalize(graph, NULL);
            r->fail_at = r->allocations + n;
            for (size_t i = 0; i < NNC_COUNT(sizes); i++)
                is_right_at(context, sizes[i][0], sizes[i][1]);
            passed = r->allocations < r->fail_at;
            r->fail_at = 0;
            CU_ASSERT(is_right_at(context, 40, 7) && is_right_at(context, 9, 11));
        }
        CU_ASSERT(figures_of(graph).instantiated_count >= 3);
        nnc_graph_destroy(graph);
    }
    rig_end(r);
}

TEST(symbols_have_names_and_settle_open_dimensions) {
    rig *r = rig_begin();
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor_spec spec = {.struct_size = sizeof spec,
                                  .type = NNC_FLOAT32,
                                  .shape = NNC_SHAPE(NNC_UNKNOWN, 2),
                                  .dim_names = NNC_LIST(const char *, "batch", NULL)};
    const nnc_tensor *a = nnc_graph_add_input(t.graph, &spec);
    nnc_graph_add_output(t.graph,
                         binary(t.graph, "y", "Add", a, nnc_graph_add_input(t.graph, &spec)), NULL);
    nnc_context *context = finalize(t.graph, NULL);
    CU_ASSERT_STRING_EQUAL(nnc_graph_input_symbol(t.graph, 1, 0), "batch");
    CU_ASSERT(!nnc_graph_input_symbol(t.graph, 1, 1) && !nnc_graph_input_symbol(t.graph, 2, 0));
    REQUIRE_OK(nnc_context_set_input_shapes(
        context, NNC_LIST(nnc_shape, {2, {7, NNC_UNKNOWN}}, {2, {NNC_UNKNOWN, 2}})));
    CU_ASSERT(nnc_shape_equal(&nnc_context_input_tensor(context, 1)->shape, &NNC_SHAPE(7, 2)));
    trial_end(&t);
    rig_end(r);
}
