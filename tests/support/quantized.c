#include "support/quantized.h"

#include <stdlib.h>

test_encoding trial_encoding(trial *t, float scale) {
    const bool is_unsigned = random_int(&t->random, 0, 1);
    const int64_t kind = random_int(&t->random, 0, 7);
    const int64_t zero_point = kind == 0 ? -128 : kind == 1 ? 127 : random_int(&t->random, -60, 60);
    return (test_encoding){is_unsigned ? NNC_UINT8 : NNC_INT8,
                           scale * random_float(&t->random, 0.5F, 2),
                           (int32_t)zero_point + (is_unsigned ? 128 : 0)};
}

static nnc_tensor_spec spec_of(const test_encoding *e) {
    return (nnc_tensor_spec){.struct_size = sizeof(nnc_tensor_spec),
                             .type = e->type,
                             .quantization = {1, 0, &e->scale, &e->zero_point}};
}

const nnc_tensor *trial_quantized_input(trial *t, nnc_shape shape, test_encoding e) {
    nnc_tensor_spec spec = spec_of(&e);
    spec.shape = shape;
    return nnc_graph_add_input(t->graph, &spec);
}

const nnc_tensor *trial_quantized_weights(trial *t, nnc_shape shape, int64_t axis) {
    const size_t count = (size_t)nnc_shape_count(&shape);
    const size_t channels =
        axis >= 0 && random_int(&t->random, 0, 2) ? (size_t)shape.dims[axis] : 1;
    const int32_t middle = random_int(&t->random, 0, 2) ? 0 : 128;
    const bool offset = random_int(&t->random, 0, 2) == 0,
               extreme = random_int(&t->random, 0, 4) == 0;
    float *scales = malloc(channels * (sizeof(float) + sizeof(int32_t)) + count);
    REQUIRE(scales);
    int32_t *zero_points = (int32_t *)(scales + channels);
    uint8_t *bytes = (uint8_t *)(zero_points + channels);
    for (size_t i = 0; i < channels; i++) {
        scales[i] = random_float(&t->random, 0.5F, 2) / 128;
        zero_points[i] =
            middle + (offset ? (int32_t)random_int(&t->random, -128, 127) / (extreme ? 1 : 8) : 0);
    }
    for (size_t i = 0; i < count; i++) {
        const uint64_t bits = random_bits(&t->random) >> 32;
        bytes[i] = (uint8_t)((extreme ? 127 + (bits & 1) : bits) + (uint64_t)middle);
    }
    const nnc_tensor *weights = nnc_graph_add_constant(
        t->graph, &(nnc_tensor_spec){.struct_size = sizeof(nnc_tensor_spec),
                                     .type = middle ? NNC_UINT8 : NNC_INT8,
                                     .shape = shape,
                                     .quantization = {channels, axis, scales, zero_points},
                                     .data = bytes,
                                     .data_size = count});
    free(scales);
    return weights;
}

const nnc_tensor *trial_quantize(trial *t, const nnc_tensor *x, test_encoding e) {
    const nnc_tensor_spec output = spec_of(&e);
    const nnc_tensor *y = NULL;
    nnc_graph_add_node(t->graph,
                       &(nnc_node_spec){.struct_size = sizeof(nnc_node_spec),
                                        .op = "Identity",
                                        .input_count = 1,
                                        .output_count = 1,
                                        .inputs = &x,
                                        .outputs = NNC_LIST(const nnc_tensor_spec *, &output)},
                       &y);
    return y;
}
