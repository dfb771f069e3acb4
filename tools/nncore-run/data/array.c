/* Elements of any type, and conversion between types. */
#include "data/array.h"

#include "support/files.h"
#include "support/random.h"
#include "support/text.h"

#include <math.h>
#include <stdlib.h>

nnc_status array_allocate(array *values) {
    size_t bytes = 0;
    if (!nnc_checked_bytes(values->type, &values->shape, &bytes) ||
        !(values->data = calloc(bytes ? bytes : 1, 1)))
        return fail("%s %s is too large to hold", nnc_type_name(values->type),
                    shape_text(&values->shape).text);
    return NNC_OK;
}

void array_release(array *values) {
    free(values->data);
    free(values->name);
    *values = (array){0};
}

static bool is_signed(nnc_type type) {
    return type == NNC_INT8 || type == NNC_INT16 || type == NNC_INT32 || type == NNC_INT64;
}

/* Of 64, in an integer of this type. */
static size_t spare_bits(nnc_type type) {
    return (64 - 8 * nnc_type_size(type)) % 64;
}

/* Integers of every width go through their low bytes, as the hosts are little-endian. */
long double element_get(nnc_type type, const void *data, size_t index) {
    switch (type) {
    case NNC_FLOAT32:
        return ((const float *)data)[index];
    case NNC_FLOAT64:
        return ((const double *)data)[index];
    case NNC_FLOAT16:
        return nnc_half_to_float(((const uint16_t *)data)[index]);
    case NNC_BFLOAT16:
        return nnc_bfloat_to_float(((const uint16_t *)data)[index]);
    default: {
        const size_t size = nnc_type_size(type);
        const size_t spare = spare_bits(type);
        uint64_t bits = 0;
        memcpy(&bits, (const char *)data + index * size, size);
        return is_signed(type) ? (long double)((int64_t)(bits << spare) >> spare) : bits;
    }
    }
}

static bool set_integer(nnc_type type, void *data, size_t index, long double value) {
    const size_t size = nnc_type_size(type);
    const uint64_t most = type == NNC_BOOL ? 1 : UINT64_MAX >> (spare_bits(type) + is_signed(type));
    const long double least = is_signed(type) ? -(long double)most - 1 : 0;
    const long double rounded = isnan(value) ? 0 : rintl(value);
    const long double held = rounded < least ? least : rounded > most ? most : rounded;
    const uint64_t bits = held < 0 ? (uint64_t)(int64_t)held : (uint64_t)held;
    memcpy((char *)data + index * size, &bits, size);
    return held == value;
}

bool element_set(nnc_type type, void *data, size_t index, long double value) {
    if (type == NNC_FLOAT32)
        ((float *)data)[index] = (float)value;
    else if (type == NNC_FLOAT64)
        ((double *)data)[index] = (double)value;
    else if (type == NNC_FLOAT16)
        ((uint16_t *)data)[index] = nnc_float_to_half((float)value);
    else if (type == NNC_BFLOAT16)
        ((uint16_t *)data)[index] = nnc_float_to_bfloat((float)value);
    else
        return set_integer(type, data, index, value);
    return true;
}

typedef struct affine {
    double scale;
    double zero_point;
} affine;

static affine quantization_at(const nnc_tensor *tensor, size_t index) {
    const nnc_quantization *rule = &tensor->quantization;
    if (rule->count == 0)
        return (affine){1, 0};
    size_t channel = 0;
    if (rule->count > 1) {
        const int64_t stride = nnc_shape_span(&tensor->shape, rule->axis + 1, tensor->shape.rank);
        channel = index / (size_t)stride % rule->count;
    }
    return (affine){rule->scales[channel], rule->zero_points ? rule->zero_points[channel] : 0};
}

long double element_real(const nnc_tensor *tensor, const void *data, size_t index) {
    const affine rule = quantization_at(tensor, index);
    return rule.scale * (element_get(tensor->type, data, index) - rule.zero_point);
}

void element_set_real(const nnc_tensor *tensor, void *data, size_t index, double real) {
    const affine rule = quantization_at(tensor, index);
    const bool quantized = nnc_tensor_is_quantized(tensor);
    element_set(tensor->type, data, index,
                quantized ? rint(real / rule.scale) + rule.zero_point : real);
}

void fill_seeded(nnc_type type, size_t count, void *data, uint64_t *seed) {
    for (size_t i = 0; i < count; i++)
        if (type == NNC_FLOAT32)
            ((float *)data)[i] = random_signed(seed);
        else if (type == NNC_INT8 || type == NNC_UINT8)
            ((uint8_t *)data)[i] = (uint8_t)random_below(seed, 256);
        else
            element_set(type, data, i, nnc_type_is_float(type) ? random_signed(seed) : 1);
}

nnc_status array_convert(const array *values, const nnc_tensor *tensor, void *data) {
    if (values->type == tensor->type) {
        memcpy(data, values->data, nnc_tensor_bytes(tensor));
        return NNC_OK;
    }
    const bool quantizes = nnc_type_is_float(values->type) && nnc_tensor_is_quantized(tensor);
    const size_t count = (size_t)nnc_shape_count(&tensor->shape);
    for (size_t i = 0; i < count; i++) {
        const long double value = element_get(values->type, values->data, i);
        if (quantizes)
            element_set_real(tensor, data, i, (double)value);
        else if (!element_set(tensor->type, data, i, value))
            return fail("it holds %s, and element %zu, %Lg, does not fit input '%s', which is %s",
                        nnc_type_name(values->type), i, value, printable(tensor->name).text,
                        nnc_type_name(tensor->type));
    }
    return NNC_OK;
}

nnc_status array_read(const char *path, array *values) {
    char *bytes = NULL;
    size_t size = 0;
    NNC_TRY(read_file(path, &bytes, &size));
    const nnc_status status =
        has_extension(path, ".pb") ? pb_parse(bytes, size, values) : npy_parse(bytes, size, values);
    free(bytes);
    return explain(status, "%s", path);
}
