/* Damages valid nodes. Each must then run or be refused with a message; under the sanitizers, this
 * also shows that backends can trust what the rules let through. NNCORE_FUZZ_ROUNDS sets how often
 * each sample is tried, and NNCORE_FUZZ_VERBOSE prints each node before it runs. */
#include "sample.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* ---- A canonical node must give itself ---- */

static bool same_attr(const nnc_attr *a, const nnc_attr *b) {
    if (!b || a->count != b->count)
        return false;
    if (a->kind == NNC_ATTR_INTS)
        return memcmp(a->ints, b->ints, a->count * sizeof(int64_t)) == 0;
    if (a->kind == NNC_ATTR_FLOATS)
        return memcmp((const void *)a->floats, (const void *)b->floats, a->count * sizeof(float)) ==
               0;
    for (uint32_t i = 0; i < a->count; i++)
        if (strcmp(a->strings[i], b->strings[i]) != 0)
            return false;
    return true;
}

static bool same_node(const nnc_node *a, const nnc_node *b) {
    bool same = b && nnc_node_is(b, a->op) && a->input_count == b->input_count &&
                a->output_count == b->output_count && a->attr_count == b->attr_count;
    for (uint32_t i = 0; same && i < a->input_count; i++)
        same = a->inputs[i] == b->inputs[i];
    for (uint32_t i = 0; same && i < a->output_count; i++)
        same = a->outputs[i]->type == b->outputs[i]->type &&
               nnc_shape_equal(&a->outputs[i]->shape, &b->outputs[i]->shape);
    for (uint32_t i = 0; same && i < a->attr_count; i++)
        same = same_attr(&a->attrs[i], nnc_node_attr(b, a->attrs[i].name, a->attrs[i].kind));
    return same;
}

/* Those of docs/quantization.md are made by folding, and the builder does not take them. */
static bool is_integer_form(const nnc_node *node) {
    return nnc_tensor_is_quantized(nnc_node_input(node, 0)) ||
           nnc_tensor_is_quantized(nnc_node_input(node, 1)) ||
           nnc_tensor_is_quantized(node->outputs[0]) || nnc_node_is(node, "DynamicQuantizeLinear");
}

static size_t nodes_added_again;

static nnc_status add_nodes_again(void *user, const nnc_builder *builder, nnc_graph *graph) {
    size_t count = 0;
    const nnc_node *node = NULL;
    while ((node = builder->next_node(graph, node)))
        count++;
    for (; count > 0 && (node = builder->next_node(graph, node)); count--) {
        if (is_integer_form(node))
            continue;
        const nnc_tensor *outputs[8] = {0};
        const nnc_node_spec spec = {.struct_size = sizeof spec,
                                    .op = node->op,
                                    .input_count = node->input_count,
                                    .output_count = node->output_count,
                                    .attr_count = node->attr_count,
                                    .inputs = node->inputs,
                                    .attrs = node->attrs};
        const nnc_status status = builder->add_node(graph, &spec, outputs);
        nodes_added_again++;
        if (status == NNC_OK && same_node(node, outputs[0]->producer))
            continue;
        sample_print(user);
        printf("    %s does not give itself. %s\n", node->op, status ? nnc_last_error() : "");
        CU_FAIL("a canonical node changed");
    }
    return NNC_OK;
}

/* ---- Damage ---- */

#define ANY_OF(random, list) (list)[random_int(random, 0, NNC_COUNT(list) - 1)]

static double awkward_number(test_random *random, double old) {
    static const double extremes[] = {0x1p31 - 1, 0x1p31,   -0x1p31,   0x1p32, 0x1p47,
                                      0x1p62,     0x1p63,   -0x1p63,   1e30,   1e-30,
                                      65536,      INFINITY, -INFINITY, NAN};
    const int64_t way = random_int(random, 0, 3);
    return way == 0   ? ANY_OF(random, extremes)
           : way == 1 ? old + (double)random_int(random, -1, 1)
                      : (double)random_int(random, -3, 9);
}

static void damage_values(test_random *random, uint32_t *count, double *values) {
    *count += *count == 0;
    double *value = &values[random_int(random, 0, *count - 1)];
    *value = awkward_number(random, *value);
}

/* Changes one size wherever it occurs, which often leaves the node valid. */
static void change_size(sample *s, test_random *random, const sample_input *x, bool everywhere) {
    static const int64_t sizes[] = {0, 0, 0, 1, 1, 2, 3, 5, 17, INT64_C(1) << 31, INT64_C(1) << 46};
    const int64_t old = x->shape.dims[random_int(random, 0, x->shape.rank - 1)];
    const int64_t size = ANY_OF(random, sizes);
    for (sample_input *y = s->inputs; y < s->inputs + s->input_count; y++)
        for (int64_t axis = 0; (everywhere || y == x) && axis < y->shape.rank; axis++)
            y->shape.dims[axis] = y->shape.dims[axis] == old ? size : y->shape.dims[axis];
}

static void damage_input(sample *s, test_random *random) {
    static const nnc_type types[] = {NNC_FLOAT32, NNC_FLOAT64, NNC_FLOAT16, NNC_BFLOAT16, NNC_BOOL,
                                     NNC_INT8,    NNC_INT16,   NNC_INT32,   NNC_INT64,    NNC_UINT8,
                                     NNC_UINT16,  NNC_UINT32,  NNC_UINT64};
    sample_input *x = &s->inputs[random_int(random, 0, s->input_count - 1)];
    const nnc_type old = x->type, type = ANY_OF(random, types);
    const int64_t way = random_int(random, 0, 11);
    if (way <= 2 && x->shape.rank > 0) {
        change_size(s, random, x, way > 0);
    } else if (way == 3) {
        const int64_t rank = random_int(random, 0, NNC_MAX_RANK);
        for (int64_t axis = x->shape.rank; axis < rank; axis++)
            x->shape.dims[axis] = 1;
        x->shape.rank = rank;
    } else if (way == 4) {
        x->type = random_int(random, 0, 1) ? type : NNC_TYPE_UNKNOWN;
    } else if (way == 5) {
        for (uint32_t i = 0; old && i < s->input_count; i++)
            s->inputs[i].type = s->inputs[i].type == old ? type : s->inputs[i].type;
    } else if (way == 6) {
        x->constant = !x->constant;
    } else if (way == 7 && s->input_count < SAMPLE_INPUTS) {
        s->inputs[s->input_count++] = *x;
    } else {
        damage_values(random, &x->count, x->values);
    }
}

static void damage_attr(sample *s, test_random *random) {
    sample_attr *a = &s->attrs[random_int(random, 0, s->attr_count - 1)];
    const int64_t way = random_int(random, 0, 11), length = (int64_t)strlen(a->strings[0]);
    if (way == 0)
        *a = s->attrs[--s->attr_count];
    else if (way == 1)
        a->count = (uint32_t)random_int(random, 0, SAMPLE_VALUES);
    else if (way == 2)
        a->kind = (int32_t)random_int(random, NNC_ATTR_INTS, NNC_ATTR_STRINGS);
    else if (length > 0)
        a->strings[0][random_int(random, 0, length - 1)] = ANY_OF(random, "ijk.,->");
    else
        damage_values(random, &a->count, a->values);
}

static void damage(sample *s, test_random *random) {
    const int64_t way = random_int(random, 0, 19);
    if (way == 0)
        s->version = (int32_t)random_int(random, 0, 30);
    else if (way == 1)
        s->output_count = (uint32_t)random_int(random, 0, 6);
    else if (s->attr_count > 0 && (way < 9 || s->input_count == 0))
        damage_attr(s, random);
    else if (s->input_count > 0)
        damage_input(s, random);
}

/* ---- Tests ---- */

/* Turning rewrites off would skip the pass that is added afterwards, too. */
static void disable_present_passes(nnc_graph *graph) {
    char names[512] = "";
    const nnc_pass *pass = NULL;
    for (size_t i = 0; (pass = nnc_graph_pass(graph, i)); i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s,", pass->name);
    REQUIRE_OK(nnc_graph_set(graph, "graph.disable_passes", names));
}

static nnc_status run_on(nnc_runtime *runtime, const sample *s, uint64_t seed, bool plain) {
    const nnc_pass again = {
        .struct_size = sizeof again, .name = "again", .run = add_nodes_again, .user = (void *)s};
    trial t = trial_begin(runtime, seed);
    if (plain) {
        REQUIRE_OK(nnc_graph_set(t.graph, "graph.target", "reference"));
        disable_present_passes(t.graph);
        REQUIRE_OK(nnc_graph_add_pass(t.graph, &again));
    }
    sample_build(s, &t);
    nnc_status status = nnc_graph_finalize(t.graph);
    if (status == NNC_OK) {
        sample_feed(s, &t);
        status = nnc_context_run(nnc_graph_context(t.graph));
    }
    CU_ASSERT(status == NNC_OK || (status > 0 && nnc_last_error()[0]));
    trial_end(&t);
    return status;
}

static nnc_runtime *small_runtime(void) {
    return test_runtime(SETTINGS("limits.tensor_bytes=256KiB", "limits.folding_bytes=256KiB",
                                 "memory.planner=greedy_by_size", "run.threads=1"));
}

TEST(samples_run_alike_on_the_reference_and_the_cpu) {
    enum { DRAWS = 6 };
    nnc_runtime *runtime = small_runtime();
    for (uint64_t seed = 0; seed < DRAWS * sample_count(); seed++) {
        trial t = trial_begin(runtime, seed);
        const sample s = sample_draw(seed / DRAWS, &t.random);
        /* A result of 16 bits may round either way. */
        const bool exact_enough = s.inputs[0].type != NNC_FLOAT16;
        sample_build(&s, &t);
        const bool good =
            test_status_is(run_on(runtime, &s, seed, true), NNC_OK, "") &&
            (!exact_enough || trial_matches_reference(&t, SETTINGS("graph.target=cpu"), 1e-4));
        CU_ASSERT(good);
        if (!good)
            sample_print(&s);
        trial_end(&t);
    }
    CU_ASSERT(nodes_added_again > sample_count());
    nnc_runtime_destroy(runtime);
}

TEST(damaged_nodes_run_or_are_refused) {
    const char *asked = getenv("NNCORE_FUZZ_ROUNDS");
    const uint64_t total = (asked ? strtoull(asked, NULL, 10) : 40) * sample_count();
    nnc_runtime *runtime = small_runtime();
    uint64_t ran = 0;
    for (uint64_t seed = 0; seed < total; seed++) {
        test_random random = {seed};
        sample s = sample_draw(seed % sample_count(), &random);
        for (int64_t count = random_int(&random, 1, 3); count > 0; count--)
            damage(&s, &random);
        if (getenv("NNCORE_FUZZ_VERBOSE"))
            sample_print(&s);
        if (run_on(runtime, &s, seed, true) != NNC_OK)
            continue;
        ran++;
        const nnc_status tuned = run_on(runtime, &s, seed, false);
        if (tuned == NNC_ERROR_LIMIT || test_status_is(tuned, NNC_OK, ""))
            continue;
        sample_print(&s);
        CU_FAIL("a node that the reference runs failed with the default settings");
    }
    /* Damage that is always or never refused would test little. */
    CU_ASSERT(ran > total / 4 && ran < total * 3 / 4);
    nnc_runtime_destroy(runtime);
}
