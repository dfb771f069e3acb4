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

json_object *json_add_tensor(json_object *list, const nnc_tensor *tensor) {
    json_object *out = json_add_object(list, NULL);
    const nnc_quantization *quantization = &tensor->quantization;
    json_add_string(out, "name", tensor->name);
    json_add_string(out, "type", nnc_type_name(tensor->type));
    json_add_shape(out, "shape", &tensor->shape);
    if (layout_name(tensor))
        json_add_string(out, "layout", layout_name(tensor));
    if (quantization->count == 1) {
        json_add_number(out, "scale", quantization->scales[0]);
        json_add_integer(out, "zero_point", zero_point(quantization, 0));
    } else if (quantization->count > 1) {
        json_add_integer(out, "axis", quantization->axis);
        json_object *scales = json_add_array(out, "scales");
        json_object *zero_points = json_add_array(out, "zero_points");
        for (size_t i = 0; i < quantization->count; i++) {
            json_add_number(scales, NULL, quantization->scales[i]);
            json_add_integer(zero_points, NULL, zero_point(quantization, i));
        }
    }
    return out;
}
