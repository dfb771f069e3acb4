#include "expect.h"

#include <nncore/inventory.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static nnc_runtime *shared_runtime;

static void destroy_runtime(void) {
    nnc_runtime_destroy(shared_runtime);
}

example example_begin(void) {
    if (!shared_runtime) {
        /* PoCL would otherwise compile each kernel again for each work-group size. */
        setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
        shared_runtime = test_runtime(SETTINGS("plugin.opencl.enabled=" USE_OPENCL));
        atexit(destroy_runtime);
    }
    const trial t = trial_begin(shared_runtime, 0);
    return (example){shared_runtime, t, t.graph};
}

static void example_end(example *x) {
    for (size_t i = 0; i < x->input_count; i++)
        free(x->inputs[i]);
    trial_end(&x->trial);
}

static void *encode(nnc_type type, nnc_shape shape, size_t count, const double *values) {
    const size_t total = (size_t)nnc_shape_count(&shape), size = nnc_type_size(type);
    char *data = calloc(total * size + 1, 1);
    REQUIRE(data);
    for (size_t i = 0; i < total; i++) {
        const double value = values[i % count];
        if (type == NNC_FLOAT32)
            ((float *)data)[i] = (float)value;
        else if (type == NNC_FLOAT16)
            ((uint16_t *)data)[i] = nnc_float_to_half((float)value);
        else
            memcpy(data + i * size, &(int64_t){(int64_t)value}, size);
    }
    return data;
}

static double decode(nnc_type type, const void *data, int64_t i) {
    REQUIRE(type == NNC_FLOAT32 || type == NNC_FLOAT16 || type == NNC_INT32 || type == NNC_INT64);
    if (type == NNC_FLOAT32)
        return ((const float *)data)[i];
    if (type == NNC_FLOAT16)
        return nnc_half_to_float(((const uint16_t *)data)[i]);
    return type == NNC_INT32 ? ((const int32_t *)data)[i] : (double)((const int64_t *)data)[i];
}

const nnc_tensor *example_input(example *x, nnc_type type, nnc_shape shape, size_t count,
                                const double *values) {
    const nnc_tensor_spec spec = {.struct_size = sizeof spec, .type = type, .shape = shape};
    REQUIRE(x->input_count < NNC_COUNT(x->inputs));
    x->inputs[x->input_count++] = encode(type, shape, count, values);
    return nnc_graph_add_input(x->graph, &spec);
}

const nnc_tensor *example_ramp(example *x, nnc_shape shape, double first, double step) {
    const nnc_tensor *tensor = example_input(x, NNC_FLOAT32, shape, VALUES(0));
    for (int64_t i = 0; i < nnc_shape_count(&shape); i++)
        ((float *)x->inputs[x->input_count - 1])[i] = (float)(first + step * (double)i);
    return tensor;
}

const nnc_tensor *example_constant(example *x, nnc_type type, nnc_shape shape, size_t count,
                                   const double *values) {
    void *data = encode(type, shape, count, values);
    const nnc_tensor *tensor = trial_constant(&x->trial, type, shape, data);
    free(data);
    return tensor;
}

const nnc_tensor *example_apply(example *x, const char *op, int32_t version, uint32_t input_count,
                                const nnc_tensor *const *inputs, uint32_t attr_count,
                                const nnc_attr *attrs) {
    const nnc_tensor *y = NULL;
    nnc_graph_add_node(x->graph,
                       &(nnc_node_spec){sizeof(nnc_node_spec), version, op, "", op, input_count, 1,
                                        attr_count, inputs, NULL, attrs},
                       &y);
    return y;
}

static nnc_status run(example *x, const char *target, const char *reuse) {
    nnc_graph_invalidate(x->graph);
    NNC_TRY(nnc_graph_set(x->graph, "graph.target", target));
    NNC_TRY(nnc_graph_set(x->graph, "memory.reuse", reuse));
    NNC_TRY(nnc_graph_finalize(x->graph));
    nnc_context *context = nnc_graph_context(x->graph);
    for (size_t i = 0; i < x->input_count; i++)
        memcpy(nnc_context_input(context, i), x->inputs[i],
               nnc_tensor_bytes(nnc_graph_input(x->graph, i)));
    return nnc_context_run(context);
}

static bool gives_on(example *x, const char *target, const char *reuse, const nnc_shape *shape,
                     size_t count, const double *values) {
    const nnc_tensor *y = NULL;
    if (!test_status_is(run(x, target, reuse), NNC_OK, ""))
        return false;
    const void *data = nnc_context_output(nnc_graph_context(x->graph), 0, &y);
    if (!nnc_shape_equal(&y->shape, shape)) {
        printf("\n    %s gives another shape\n", target);
        return false;
    }
    for (int64_t i = 0; i < nnc_shape_count(shape); i++) {
        const double wanted = values[(size_t)i % count], got = decode(y->type, data, i);
        const double tolerance = nnc_type_is_float(y->type) ? 1e-4 * fmax(fabs(wanted), 1) : 0;
        if (got == wanted || fabs(got - wanted) <= tolerance)
            continue;
        printf("\n    %s, reuse %s: element %d is %g, not %g\n", target, reuse, (int)i, got,
               wanted);
        return false;
    }
    return true;
}

bool example_gives(example *x, const nnc_tensor *y, nnc_shape shape, size_t count,
                   const double *values) {
    const nnc_feature *feature = NULL;
    const nnc_target_info *info = NULL;
    int targets = 0, good = 0;
    REQUIRE_OK(nnc_graph_add_output(x->graph, y, "y"));
    for (size_t i = 0; (feature = nnc_runtime_feature(x->runtime, i)); i++) {
        if (!feature->operators ||
            nnc_runtime_probe_target(x->runtime, feature->name, &info) != NNC_OK)
            continue;
        targets++;
        good += gives_on(x, feature->name, "on", &shape, count, values) &&
                gives_on(x, feature->name, "off", &shape, count, values);
    }
    example_end(x);
    return targets > 0 && good == targets;
}

bool example_fails(example *x, const nnc_tensor *y, nnc_status status, const char *text) {
    REQUIRE_OK(nnc_graph_add_output(x->graph, y, "y"));
    const bool fails = test_status_is(run(x, "reference", "on"), status, text) &&
                       test_status_is(run(x, "cpu", "on"), status, text);
    example_end(x);
    return fails;
}
