/* The caller's inputs, outputs and arenas, and shape profiles. */
#include "rig.h"

#include <stdalign.h>

#define BINDING(...) (&(nnc_binding){.struct_size = sizeof(nnc_binding), __VA_ARGS__})

static const char *const targets[] = {"graph.target=cpu", "graph.target=hosted",
                                      "graph.target=shared"};

/* y = x * x - x, as x * x + -x, on vectors of any length. */
static trial polynomial(rig *r, int64_t length) {
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *x = trial_input(&t, NNC_SHAPE(NNC_UNKNOWN));
    const nnc_tensor *square = binary(t.graph, "square", "Mul", x, x);
    nnc_graph_add_output(
        t.graph, binary(t.graph, "y", "Add", square, unary(t.graph, "minus", "Neg", x)), NULL);
    REQUIRE_OK(nnc_graph_set_input_shape(t.graph, 0, &NNC_SHAPE(length)));
    return t;
}

static bool equal(const float *actual, const float *wanted, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (actual[i] != wanted[i])
            return false;
    return true;
}

TEST(bound_memory_is_used_until_it_is_unbound) {
    rig *r = rig_begin();
    trial t = polynomial(r, 4);
    for (size_t k = 0; k < NNC_COUNT(targets); k++) {
        float x[] = {2, 3, 4, 5};
        float y[4] = {0};
        nnc_context *context = finalize(t.graph, SETTINGS(targets[k]));
        float *own = nnc_context_input(context, 0);
        REQUIRE_OK(nnc_context_bind_input(context, 0, BINDING(.data = x, .size = sizeof x)));
        REQUIRE_OK(nnc_context_bind_output(context, 0, BINDING(.data = y, .size = sizeof y)));
        CU_ASSERT(nnc_context_input(context, 0) == x && nnc_context_output(context, 0, NULL) == y);
        REQUIRE_OK(nnc_context_run(context));
        CU_ASSERT(equal(y, NNC_LIST(float, 2, 6, 12, 20), 4) && x[3] == 5 && own[3] == 0);
        REQUIRE_OK(nnc_context_bind_input(context, 0, NULL));
        REQUIRE_OK(nnc_context_bind_output(context, 0, NULL));
        own[0] = 6;
        REQUIRE_OK(nnc_context_run(context));
        CU_ASSERT(y[0] == 2 &&
                  equal(nnc_context_output(context, 0, NULL), NNC_LIST(float, 30, 0), 2));
    }
    trial_end(&t);
    rig_end(r);
}

TEST(rows_may_have_a_stride) {
    rig *r = rig_begin();
    trial t = polynomial(r, 4);
    for (size_t k = 0; k < NNC_COUNT(targets); k++) {
        float x[] = {2, 3, -1, 4, 5};
        float y[] = {-1, -1, -1, -1, -1, -1, -1};
        nnc_context *context = finalize(t.graph, SETTINGS(targets[k]));
        REQUIRE_OK(nnc_context_bind_input(context, 0, BINDING(x, sizeof x, 8, 12)));
        REQUIRE_OK(nnc_context_bind_output(context, 0, BINDING(y, sizeof y, 4, 8)));
        REQUIRE_OK(nnc_context_run(context));
        CU_ASSERT(equal(y, NNC_LIST(float, 2, -1, 6, -1, 12, -1, 20), 7));
    }
    trial_end(&t);
    rig_end(r);
}

TEST(a_wrong_binding_is_refused_and_changes_nothing) {
    rig *r = rig_begin();
    trial t = polynomial(r, 4);
    nnc_context *context = finalize(t.graph, NULL);
    const void *own = nnc_context_input(context, 0);
    float x[8];
    const struct {
        const nnc_binding *binding;
        const char *text;
    } cases[] = {
        {BINDING(x, 15), "has 15 bytes, and needs 16"},
        {BINDING((char *)x + 1, 16), "not aligned for float32"},
        {BINDING(NULL, 16), "either host memory or a handle"},
        {BINDING(x, 19, 8, 12), "needs 20"},
        {BINDING(x, 32, 12, 16), "do not make 16 bytes"},
        {BINDING(x, 32, 8, 4), "do not make 16 bytes"},
        {BINDING(x, 32, 0, 8), "do not make 16 bytes"},
        {BINDING(x, SIZE_MAX, 4, SIZE_MAX / 2), "do not make 16 bytes"},
        {BINDING(NULL, 0, 4, 8, x), "must be dense"},
    };
    for (size_t i = 0; i < NNC_COUNT(cases); i++)
        CHECK_FAILS(nnc_context_bind_input(context, 0, cases[i].binding), NNC_ERROR_ARGUMENT,
                    cases[i].text);
    CHECK_FAILS(nnc_context_bind_output(context, 1, NULL), NNC_ERROR_ARGUMENT, "no output 1");
    CHECK_FAILS(nnc_context_bind_input(context, 0, BINDING(.native = x)), NNC_ERROR_UNSUPPORTED,
                "no device");
    CU_ASSERT_PTR_EQUAL(nnc_context_input(context, 0), own);
    trial_end(&t);
    rig_end(r);
}

TEST(a_devices_handle_is_copied_only_for_tasks_on_the_host) {
    static const struct {
        const char *hint;
        int copies;
    } cases[] = {{"node.none.target=hosted", 0},
                 {"node.minus.target=hosted", 1},
                 {"node.y.target=hosted", 1},
                 {"node.*u*.target=hosted", 1}};
    rig *r = rig_begin();
    for (size_t k = 0; k < NNC_COUNT(cases); k++) {
        trial t = polynomial(r, 4);
        float x[] = {2, 3, 4, 5};
        float y[4] = {0};
        nnc_context *context = finalize(
            t.graph, SETTINGS("graph.target=distant", "graph.fallback=off", cases[k].hint));
        const uint64_t unbound = result_of(t.graph, 1);
        REQUIRE_OK(nnc_context_bind_input(context, 0, BINDING(.native = x)));
        REQUIRE_OK(nnc_context_bind_output(context, 0, BINDING(.native = y)));
        r->mock->copies = 0;
        REQUIRE_OK(nnc_context_run(context));
        CU_ASSERT(equal(y, NNC_LIST(float, 2, 6, 12, 20), 4) &&
                  equal(x, NNC_LIST(float, 2, 3, 4, 5), 4));
        CU_ASSERT_EQUAL(r->mock->copies, cases[k].copies);
        REQUIRE_OK(nnc_context_bind_input(context, 0, NULL));
        REQUIRE_OK(nnc_context_bind_output(context, 0, NULL));
        CU_ASSERT_EQUAL(result_of(t.graph, 1), unbound);
        REQUIRE_OK(nnc_context_bind_input(context, 0, BINDING(.native = x)));
        trial_end(&t);
    }
    rig_end(r);
}

TEST(an_output_that_overlaps_other_memory_fails_the_run) {
    rig *r = rig_begin();
    trial t = polynomial(r, 4);
    float x[] = {2, 3, 4, 5, 0, 0, 0, 0};
    nnc_context *context = finalize(t.graph, NULL);
    void *own_input = nnc_context_input(context, 0);
    void *own_output = (void *)nnc_context_output(context, 0, NULL);
    REQUIRE_OK(nnc_context_bind_output(context, 0, BINDING(own_input, 16)));
    CHECK_FAILS(nnc_context_run(context), NNC_ERROR_ARGUMENT, "output 'y' overlaps that of input");
    REQUIRE_OK(nnc_context_bind_output(context, 0, NULL));
    REQUIRE_OK(nnc_context_bind_input(context, 0, BINDING(own_output, 16)));
    CHECK_FAILS(nnc_context_run(context), NNC_ERROR_ARGUMENT, "overlaps that of output 'y'");
    REQUIRE_OK(nnc_context_bind_input(context, 0, BINDING(x, sizeof x)));
    REQUIRE_OK(nnc_context_bind_output(context, 0, BINDING(x + 3, 16)));
    for (int attempt = 0; attempt < 2; attempt++)
        CHECK_FAILS(nnc_context_run(context), NNC_ERROR_ARGUMENT, "overlaps");
    CU_ASSERT(x[3] == 5);

    /* Neighbours do not overlap, and may be swapped one after the other. */
    REQUIRE_OK(nnc_context_bind_output(context, 0, BINDING(x + 4, 16)));
    REQUIRE_OK(nnc_context_run(context));
    REQUIRE_OK(nnc_context_bind_input(context, 0, BINDING(x + 4, 16)));
    REQUIRE_OK(nnc_context_bind_output(context, 0, BINDING(x, 16)));
    REQUIRE_OK(nnc_context_run(context));
    CU_ASSERT(equal(x, NNC_LIST(float, 2, 30, 132, 380), 4));

    /* Nor do rows that lie in each other's gaps. */
    float frame[] = {2, 3, 0, 0, 4, 5, 0, 0, 0};
    REQUIRE_OK(nnc_context_bind_input(context, 0, BINDING(frame, 24, 8, 16)));
    REQUIRE_OK(nnc_context_bind_output(context, 0, BINDING(frame + 2, 24, 8, 16)));
    REQUIRE_OK(nnc_context_run(context));
    CU_ASSERT(equal(frame, NNC_LIST(float, 2, 3, 2, 6, 4, 5, 12, 20), 8));
    REQUIRE_OK(nnc_context_bind_output(context, 0, BINDING(frame + 3, 24, 8, 16)));
    CHECK_FAILS(nnc_context_run(context), NNC_ERROR_ARGUMENT, "overlaps");
    trial_end(&t);
    rig_end(r);
}

TEST(one_handle_cannot_be_an_input_and_an_output_nor_a_binding_the_arena) {
    rig *r = rig_begin();
    trial t = polynomial(r, 4);
    alignas(64) static float memory[1024];
    nnc_context *context = finalize(t.graph, SETTINGS("graph.target=shared"));
    REQUIRE_OK(nnc_context_bind_input(context, 0, BINDING(.native = memory)));
    REQUIRE_OK(nnc_context_bind_output(context, 0, BINDING(.native = memory)));
    CHECK_FAILS(nnc_context_run(context), NNC_ERROR_ARGUMENT, "overlaps");
    context = finalize(t.graph, SETTINGS("graph.target=hosted"));
    REQUIRE_OK(nnc_context_bind_input(context, 0, BINDING(memory, 16)));
    REQUIRE_OK(nnc_context_run(context));
    REQUIRE_OK(nnc_context_set_arena(context, memory, sizeof memory));
    CHECK_FAILS(nnc_context_run(context), NNC_ERROR_ARGUMENT, "overlaps the arena");
    trial_end(&t);
    rig_end(r);
}

TEST(a_task_that_could_not_be_bound_is_bound_by_the_next_run) {
    rig *r = rig_begin();
    trial t = polynomial(r, 4);
    float x[] = {2, 3, 4, 5};
    nnc_context *context = finalize(t.graph, SETTINGS("graph.target=hosted"));
    float y[4] = {0};
    REQUIRE_OK(nnc_context_bind_input(context, 0, BINDING(x, sizeof x)));
    r->mock->fail_at = r->mock->calls + 1;
    CHECK_FAILS(nnc_context_bind_output(context, 0, BINDING(y, sizeof y)), NNC_ERROR_DEVICE,
                "binding y on hosted");
    REQUIRE_OK(nnc_context_run(context));
    CU_ASSERT(equal(nnc_context_output(context, 0, NULL), NNC_LIST(float, 2, 6, 12, 20), 4));
    trial_end(&t);
    rig_end(r);
}

TEST(graphs_share_the_callers_arena) {
    static alignas(64) char arena[1 << 20];
    rig *r = rig_begin();
    trial first = rig_random_graph(r, 2, 40);
    trial second = {0};
    REQUIRE_OK(nnc_graph_load(r->runtime, DEMO_MODEL, &second.graph));
    nnc_context *context = finalize(first.graph, SETTINGS("graph.target=hosted"));
    finalize(second.graph, NULL);
    const uint64_t wanted[] = {result_of(first.graph, 1), result_of(second.graph, 1)};

    const size_t size = nnc_context_arena_size(context);
    const long before = r->live_bytes;
    CHECK_FAILS(nnc_context_set_arena(context, arena + 4, size), NNC_ERROR_ARGUMENT, "aligned");
    CHECK_FAILS(nnc_context_set_arena(context, arena, size - 1), NNC_ERROR_NO_FIT,
                "the graph needs");
    REQUIRE_OK(nnc_context_set_arena(context, arena, size));
    CU_ASSERT(size > 0 && before - r->live_bytes >= (long)size);

    nnc_graph_invalidate(second.graph);
    const size_t needed = figures_of(second.graph).host_arena_bytes;
    REQUIRE(needed <= sizeof arena);
    REQUIRE_OK(nnc_graph_set_arena(second.graph, arena, needed - 1));
    CHECK_FAILS(nnc_graph_finalize(second.graph), NNC_ERROR_NO_FIT, "the graph needs");
    REQUIRE_OK(nnc_graph_set_arena(second.graph, arena, needed));
    finalize(second.graph, NULL);
    for (int round = 0; round < 2; round++) {
        CU_ASSERT(result_of(first.graph, 1) == wanted[0] &&
                  result_of(second.graph, 1) == wanted[1]);
        memset(arena, 0xff, sizeof arena);
    }
    trial_end(&first);
    trial_end(&second);
    rig_end(r);
}

static void check_profile(nnc_context *context, size_t profile, int64_t length) {
    REQUIRE_OK(nnc_context_select_profile(context, profile));
    float *x = nnc_context_input(context, 0);
    for (int64_t i = 0; i < length; i++)
        x[i] = (float)i;
    REQUIRE_OK(nnc_context_run(context));
    const nnc_tensor *tensor = NULL;
    const float *y = nnc_context_output(context, 0, &tensor);
    CU_ASSERT(tensor->shape.dims[0] == length &&
              y[length - 1] == (float)((length - 1) * (length - 2)));
}

TEST(profiles_share_the_memory_of_the_largest_and_switch_without_allocating) {
    static const int64_t lengths[] = {16, 1024, 256};
    rig *r = rig_begin();
    for (size_t k = 0; k < NNC_COUNT(targets); k++) {
        trial largest = polynomial(r, lengths[1]);
        const size_t size = nnc_context_arena_size(finalize(largest.graph, SETTINGS(targets[k])));
        const uint64_t arena_bytes = figures_of(largest.graph).arena_bytes;
        trial_end(&largest);
        trial t = polynomial(r, lengths[0]);
        REQUIRE_OK(nnc_graph_add_profile(t.graph, &NNC_SHAPE(lengths[1])));
        REQUIRE_OK(nnc_graph_add_profile(t.graph, &NNC_SHAPE(lengths[2])));
        nnc_context *context = finalize(t.graph, SETTINGS(targets[k]));
        CU_ASSERT(nnc_context_arena_size(context) == size &&
                  figures_of(t.graph).arena_bytes == arena_bytes);
        const long before = r->allocations + r->mock->binds;
        for (size_t i = 0; i < 6; i++)
            check_profile(context, i % 3, lengths[i % 3]);
        CU_ASSERT_EQUAL(r->allocations + r->mock->binds, before);
        CHECK_FAILS(nnc_context_select_profile(context, 3), NNC_ERROR_ARGUMENT, "no profile 3");
        nnc_graph_invalidate(t.graph);
        CHECK_FAILS(nnc_graph_add_profile(t.graph, &NNC_SHAPE(2, 2)), NNC_ERROR_ARGUMENT,
                    "cannot be 2x2");
        REQUIRE_OK(nnc_graph_add_profile(t.graph, &NNC_SHAPE(INT64_MAX)));
        CHECK_FAILS(nnc_graph_finalize(t.graph), NNC_ERROR_LIMIT, "profile 3: ");
        trial_end(&t);
    }
    rig_end(r);
}

TEST(profiles_share_weights) {
    rig *r = rig_begin();
    trial t = trial_begin(r->runtime, 1);
    const nnc_tensor *fixed = trial_input(&t, NNC_SHAPE(64));
    const nnc_tensor *scaled =
        binary(t.graph, "scaled", "Mul", fixed, trial_weights(&t, NNC_SHAPE(64), 1));
    nnc_graph_add_output(
        t.graph, binary(t.graph, "y", "Concat", scaled, trial_input(&t, NNC_SHAPE(NNC_UNKNOWN))),
        NULL);
    REQUIRE_OK(nnc_graph_add_profile(t.graph, NNC_LIST(nnc_shape, {1, {64}}, {1, {9}})));
    finalize(t.graph, SETTINGS("graph.target=hosted"));
    CU_ASSERT_EQUAL(r->mock->packs, 1);
    trial_end(&t);
    rig_end(r);
}
