/* Tensors, as text and as JSON. */
#include "cli/describe.h"

#include "support/text.h"

static const char *layout_name(const nnc_tensor *tensor) {
    return tensor->layout == NNC_LAYOUT_NCHW   ? "NCHW"
           : tensor->layout == NNC_LAYOUT_NHWC ? "NHWC"
                                               : NULL;
}

static int32_t zero_point(const nnc_quantization *quantization, size_t index) {
    return quantization->zero_points ? quantization->zero_points[index] : 0;
}

void print_tensor(const nnc_tensor *tensor) {
    const nnc_quantization *quantization = &tensor->quantization;
    printf("%s: %s %s", printable(tensor->name).text, nnc_type_name(tensor->type),
           shape_text(&tensor->shape).text);
    if (layout_name(tensor))
        printf(" %s", layout_name(tensor));
    if (quantization->count == 1)
        printf(", scale %g, zero point %d", quantization->scales[0], zero_point(quantization, 0));
    else if (quantization->count > 1)
        printf(", %zu scales along axis %d", quantization->count, (int)quantization->axis);
}

void json_tensor(json *out, const nnc_tensor *tensor) {
    const nnc_quantization *quantization = &tensor->quantization;
    json_string(out, "name", tensor->name);
    json_string(out, "type", nnc_type_name(tensor->type));
    json_shape(out, "shape", &tensor->shape);
    if (layout_name(tensor))
        json_string(out, "layout", layout_name(tensor));
    if (quantization->count == 1) {
        json_number(out, "scale", quantization->scales[0]);
        json_integer(out, "zero_point", zero_point(quantization, 0));
    } else if (quantization->count > 1) {
        json_integer(out, "axis", quantization->axis);
        json_begin_array(out, "scales");
        for (size_t i = 0; i < quantization->count; i++)
            json_number(out, NULL, quantization->scales[i]);
        json_end_array(out);
        json_begin_array(out, "zero_points");
        for (size_t i = 0; i < quantization->count; i++)
            json_integer(out, NULL, zero_point(quantization, i));
        json_end_array(out);
    }
}
