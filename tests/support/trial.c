#include "support/trial.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_OUTPUTS = 64 };

nnc_runtime *test_runtime(const char *const *settings) {
    const nnc_runtime_options options = {.struct_size = sizeof options,
                                         .config_file = BUILD_DIR "/etc/nncore.ini",
                                         .settings = settings};
    nnc_runtime *runtime = NULL;
    REQUIRE_OK(nnc_runtime_create(&options, &runtime));
    return runtime;
}

trial trial_begin(nnc_runtime *runtime, uint64_t seed) {
    trial t = {.random = {seed}, .seed = seed};
    REQUIRE_OK(nnc_graph_create(runtime, &t.graph));
    return t;
}

void trial_end(trial *t) {
    nnc_graph_destroy(t->graph);
    t->graph = NULL;
}

const nnc_tensor *trial_input(trial *t, nnc_shape shape) {
    const nnc_tensor_spec spec = {.struct_size = sizeof spec, .type = NNC_FLOAT32, .shape = shape};
    return nnc_graph_add_input(t->graph, &spec);
}

const nnc_tensor *trial_constant(trial *t, nnc_type type, nnc_shape shape, const void *data) {
    const size_t size = (size_t)nnc_shape_count(&shape) * nnc_type_size(type);
    const nnc_tensor_spec spec = {
        .struct_size = sizeof spec, .type = type, .shape = shape, .data = data, .data_size = size};
    return nnc_graph_add_constant(t->graph, &spec);
}

const nnc_tensor *trial_weights(trial *t, nnc_shape shape, float scale) {
    const size_t count = (size_t)nnc_shape_count(&shape);
    float *values = calloc(count + 1, sizeof *values);
    REQUIRE(values);
    for (size_t i = 0; i < count; i++)
        values[i] = random_float(&t->random, -scale, scale);
    const nnc_tensor *tensor = trial_constant(t, NNC_FLOAT32, shape, values);
    free(values);
    return tensor;
}

static void fill(test_random *random, const nnc_tensor *tensor, void *data) {
    memset(data, 0, nnc_tensor_bytes(tensor));
    const bool whole_range = tensor->type == NNC_INT8 || tensor->type == NNC_UINT8;
    for (int64_t i = 0; i < nnc_shape_count(&tensor->shape); i++) {
        if (tensor->type == NNC_FLOAT32)
            ((float *)data)[i] = random_float(random, -1, 1);
        else if (tensor->type == NNC_FLOAT16)
            ((uint16_t *)data)[i] = nnc_float_to_half(random_float(random, -1, 1));
        else
            ((uint8_t *)data)[(size_t)i * nnc_type_size(tensor->type)] =
                (uint8_t)random_int(random, 0, whole_range ? 255 : 1);
    }
}

static void apply_settings(trial *t, const char *const *settings) {
    for (; *settings; settings++) {
        char key[128];
        const char *equals = strchr(*settings, '=');
        REQUIRE(equals);
        snprintf(key, sizeof key, "%.*s", (int)(equals - *settings), *settings);
        REQUIRE_OK(nnc_graph_set(t->graph, key, equals + 1));
    }
}

static void adjust_input(trial *t, test_random *random, const nnc_shape *shape, float *values) {
    t->adjust(random, shape, values);
    for (int64_t i = 0; i < nnc_shape_count(shape); i++)
        values[i] = fabsf(values[i]) < FLUSHED_BELOW ? 0 : values[i];
}

static nnc_context *run(trial *t) {
    nnc_status status = nnc_graph_finalize(t->graph);
    nnc_context *context = nnc_graph_context(t->graph);
    test_random random = {~t->seed};
    for (size_t i = 0; status == NNC_OK && i < nnc_graph_input_count(t->graph); i++) {
        const nnc_tensor *input = nnc_graph_input(t->graph, i);
        fill(&random, input, nnc_context_input(context, i));
        if (t->adjust && input->type == NNC_FLOAT32)
            adjust_input(t, &random, &input->shape, nnc_context_input(context, i));
    }
    if (status == NNC_OK)
        status = nnc_context_run(context);
    if (status == NNC_OK)
        return context;
    printf("\n    seed %" PRIu64 ": %s\n", t->seed, nnc_last_error());
    return NULL;
}

nnc_context *trial_run_reference(trial *t) {
    nnc_graph_invalidate(t->graph);
    apply_settings(t, SETTINGS("graph.target=reference", "graph.rewrites=off", "memory.reuse=off"));
    return run(t);
}

static bool is_close(double wanted, double got, double limit) {
    if (limit == INFINITY || (isnan(wanted) && isnan(got)))
        return true;
    return fabs(wanted - got) <= limit;
}

/* The index of the first element that differs, or -1. */
static int64_t first_difference(const trial *t, const nnc_tensor *tensor, const void *expected,
                                const void *actual, double tolerance, const float *allowances) {
    const int64_t count = nnc_shape_count(&tensor->shape);
    const size_t size = nnc_type_size(tensor->type);
    const bool floats = tensor->type == NNC_FLOAT32;
    const float *wanted = expected;
    const float *got = actual;
    double largest = t->least_magnitude;
    for (int64_t i = 0; floats && !t->elementwise && i < count; i++)
        if (isfinite(wanted[i]))
            largest = fmax(largest, fabsf(wanted[i]));
    for (int64_t i = 0; i < count; i++) {
        const size_t at = (size_t)i * size;
        if (memcmp((const char *)expected + at, (const char *)actual + at, size) == 0)
            continue;
        if (!floats)
            return i;
        const double magnitude = isfinite(wanted[i]) ? fmax(largest, fabsf(wanted[i])) : 0;
        if (!is_close(wanted[i], got[i],
                      tolerance * magnitude + FLUSHED_BELOW + (allowances ? allowances[i] : 0)))
            return i;
    }
    return -1;
}

static bool output_matches(const trial *t, nnc_context *context, size_t index,
                           const nnc_shape *shape, const void *expected, double tolerance) {
    const nnc_tensor *tensor = NULL;
    const void *actual = nnc_context_output(context, index, &tensor);
    if (!nnc_shape_equal(shape, &tensor->shape)) {
        printf("\n    seed %" PRIu64 ": output %zu has another shape\n", t->seed, index);
        return false;
    }
    const int64_t at = first_difference(t, tensor, expected, actual, tolerance,
                                        t->allowances ? t->allowances[index] : NULL);
    if (at < 0)
        return true;
    printf("\n    seed %" PRIu64 ": output %zu differs at %" PRId64, t->seed, index, at);
    if (tensor->type == NNC_FLOAT32)
        printf(": wanted %g, got %g", ((const float *)expected)[at], ((const float *)actual)[at]);
    printf("\n");
    return false;
}

bool trial_matches_reference(trial *t, const char *const *settings, double tolerance) {
    const size_t count = nnc_graph_output_count(t->graph);
    void *expected[MAX_OUTPUTS] = {0};
    nnc_shape shapes[MAX_OUTPUTS] = {0};
    REQUIRE_OK(nnc_graph_status(t->graph));
    REQUIRE(count > 0 && count <= MAX_OUTPUTS);

    nnc_context *context = trial_run_reference(t);
    if (!context)
        return false;
    for (size_t i = 0; i < count; i++) {
        const nnc_tensor *tensor = NULL;
        const void *data = nnc_context_output(context, i, &tensor);
        shapes[i] = tensor->shape;
        expected[i] = malloc(nnc_tensor_bytes(tensor) + 1);
        REQUIRE(expected[i]);
        memcpy(expected[i], data, nnc_tensor_bytes(tensor));
    }

    nnc_graph_invalidate(t->graph);
    apply_settings(t, SETTINGS("graph.rewrites=on", "memory.reuse=on"));
    apply_settings(t, settings);
    context = run(t);
    bool matches = context != NULL;
    for (size_t i = 0; i < count; i++) {
        matches = matches && output_matches(t, context, i, &shapes[i], expected[i], tolerance);
        free(expected[i]);
    }
    return matches;
}
