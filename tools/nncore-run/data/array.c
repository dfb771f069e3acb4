/* Elements of any type, and conversion between types. */
#include "data/array.h"

#include "support/files.h"
#include "support/random.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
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

/* Sign-extended. Integers of every width go through their low bytes, as hosts are little-endian. */
static uint64_t integer_bits(nnc_type type, const void *data, size_t index) {
    const size_t size = nnc_type_size(type);
    const size_t spare = spare_bits(type);
    uint64_t bits = 0;
    memcpy(&bits, (const char *)data + index * size, size);
    return is_signed(type) ? (uint64_t)((int64_t)(bits << spare) >> spare) : bits;
}

double element_get(nnc_type type, const void *data, size_t index) {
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
        const uint64_t bits = integer_bits(type, data, index);
        return is_signed(type) ? (double)(int64_t)bits : (double)bits;
    }
    }
}

double element_difference(const array *a, size_t i, const array *b, size_t j) {
    const double rough = element_get(a->type, a->data, i) - element_get(b->type, b->data, j);
    if (nnc_type_is_float(a->type) || nnc_type_is_float(b->type) || fabs(rough) > 0x1p62)
        return rough;
    return (double)(int64_t)(integer_bits(a->type, a->data, i) - integer_bits(b->type, b->data, j));
}

static bool set_integer(nnc_type type, void *data, size_t index, double value) {
    const size_t size = nnc_type_size(type);
    const uint64_t most = type == NNC_BOOL ? 1 : UINT64_MAX >> (spare_bits(type) + is_signed(type));
    const double past = (double)most + 1; /* a power of two, so exact */
    const double rounded = isnan(value) ? 0 : fmax(rint(value), is_signed(type) ? -past : 0);
    const uint64_t bits = rounded >= past ? most
                          : rounded < 0   ? (uint64_t)(int64_t)rounded
                                          : (uint64_t)rounded;
    memcpy((char *)data + index * size, &bits, size);
    return rounded == value && rounded < past;
}

bool element_set(nnc_type type, void *data, size_t index, double value) {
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

double element_real(const nnc_tensor *tensor, const void *data, size_t index) {
    const affine rule = quantization_at(tensor, index);
    return rule.scale * (element_get(tensor->type, data, index) - rule.zero_point);
}

short_text element_text(const nnc_tensor *tensor, const void *data, size_t index, int digits) {
    short_text out;
    if (nnc_type_is_float(tensor->type) || nnc_tensor_is_quantized(tensor))
        snprintf(out.text, sizeof out.text, "%.*g", digits, element_real(tensor, data, index));
    else if (is_signed(tensor->type))
        snprintf(out.text, sizeof out.text, "%" PRId64,
                 (int64_t)integer_bits(tensor->type, data, index));
    else
        snprintf(out.text, sizeof out.text, "%" PRIu64, integer_bits(tensor->type, data, index));
    return out;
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

/* False if an integer type does not hold the value exactly. */
static bool convert_element(const array *from, nnc_type type, void *data, size_t index) {
    const double value = element_get(from->type, from->data, index);
    if (nnc_type_is_float(from->type) || nnc_type_size(type) < 8 || nnc_type_is_float(type))
        return element_set(type, data, index, value);
    ((uint64_t *)data)[index] = integer_bits(from->type, from->data, index);
    return element_difference(from, index, &(array){type, .data = data}, index) == 0;
}

nnc_status array_convert(const array *values, const nnc_tensor *tensor, void *data) {
    if (values->type == tensor->type) {
        memcpy(data, values->data, nnc_tensor_bytes(tensor));
        return NNC_OK;
    }
    const bool quantizes = nnc_type_is_float(values->type) && nnc_tensor_is_quantized(tensor);
    const size_t count = (size_t)nnc_shape_count(&tensor->shape);
    for (size_t i = 0; i < count; i++) {
        const double value = element_get(values->type, values->data, i);
        if (quantizes)
            element_set_real(tensor, data, i, value);
        else if (!convert_element(values, tensor->type, data, i))
            return fail("it holds %s, and element %zu, %g, does not fit input '%s', which is %s",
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
