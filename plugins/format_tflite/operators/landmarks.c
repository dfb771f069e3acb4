/* MediaPipe's operators that crop a region around some landmarks, and map what is found there back.
 * A transform is a 4x4 matrix that takes (x, y, 0, 1) from the crop to the image. */
#include "operators/converters.h"

enum { X, Y, SHIFT = 3 };

/* The first versions compute something else under the same names. */
static bool is_version_2(reader *r) {
    if (r->version != 2)
        refuse(r, "in a version other than 2");
    return r->version == 2;
}

static value pair(reader *r, float x, float y) {
    return constant(r, NNC_FLOAT32, NNC_SHAPE(2), (float[]){x, y});
}

/* One column of points, or of a matrix. */
static value part(reader *r, value x, int64_t index) {
    return slice(r, x, -1, index, index + 1);
}

static value named_point(reader *r, value points, const char *key) {
    return gather(r, points, int_scalar(r, whole_option(r, key, 0, 0)), 0);
}

static value subset_of(reader *r, value points) {
    const flat_vector list = flex_integers(r->custom_options, "subset_idxs");
    if (list.count == 0)
        reader_fail(r, NNC_ERROR_MODEL, "option subset_idxs is missing or empty");
    int64_t *indices = reader_allocate(r, list.count, sizeof *indices);
    for (uint32_t i = 0; indices && i < list.count; i++)
        indices[i] = flat_int_at(list, i);
    return gather(r, points, int_list(r, list.count, indices), 0);
}

/* The 2x2 matrix whose columns are the crop's axes. Two landmarks give their direction. */
static value crop_axes(reader *r, value points) {
    const value left = named_point(r, points, "left_rotation_idx");
    const value line = APPLY(r, "Sub", named_point(r, points, "right_rotation_idx"), left);
    const value rise = part(r, line, Y), slope = arc_tangent(r, rise, part(r, line, X));
    const value angle =
        APPLY(r, "Sub", slope, float_scalar(r, float_option(r, "target_rotation_radians")));
    const value cosine = APPLY(r, "Cos", angle), sine = APPLY(r, "Sin", angle);
    const value entries = JOIN(r, 0, cosine, APPLY(r, "Neg", sine), sine, cosine);
    return reshape(r, entries, INT_LIST(r, 2, 2));
}

/* The crop is the box that bounds a subset of the landmarks along those axes, enlarged. */
void convert_landmarks_to_matrix(reader *r, const converter *c) {
    static const float last_rows[] = {0, 0, 1, 0, 0, 0, 0, 1};
    (void)c;
    if (!is_version_2(r))
        return;
    const float width = (float)whole_option(r, "output_width", 1, 0);
    const float height = (float)whole_option(r, "output_height", 1, 0);
    const value points = slice(r, reshape(r, operand(r, 0), INT_LIST(r, -1, 3)), 1, 0, 2);
    const value axes = crop_axes(r, points);
    const value turned = APPLY(r, "MatMul", subset_of(r, points), axes);
    const value low = reduce(r, "ReduceMin", turned, INT_LIST(r, 0), false);
    const value high = reduce(r, "ReduceMax", turned, INT_LIST(r, 0), false);
    const value scales = pair(r, float_option(r, "scale_x"), float_option(r, "scale_y"));
    const value sides = APPLY(r, "Mul", APPLY(r, "Sub", high, low), scales);
    const value corner =
        APPLY(r, "Mul", APPLY(r, "Sub", APPLY(r, "Add", low, high), sides), float_scalar(r, 0.5F));
    const value steps = APPLY(r, "Mul", axes, APPLY(r, "Div", sides, pair(r, width, height)));
    const value shift = APPLY(r, "MatMul", axes, with_axis(r, corner, 1));
    const value rows = JOIN(r, 1, APPLY(r, "Pad", steps, INT_LIST(r, 0, 0, 0, 1)), shift);
    const value matrix = JOIN(r, 0, rows, constant(r, NNC_FLOAT32, NNC_SHAPE(2, 4), last_rows));
    set_result(r, 0, with_axis(r, matrix, 0), AS_IN_FILE);
}

/* Applies the second operand to coordinates whose last axis has size one, and gives it size two. */
static value transform(reader *r, value x, value y) {
    const value rows = slice(r, reshape(r, operand(r, 1), INT_LIST(r, 4, 4)), 0, 0, 2);
    const value across = APPLY(r, "Mul", x, gather(r, rows, int_scalar(r, X), 1));
    const value down = APPLY(r, "Mul", y, gather(r, rows, int_scalar(r, Y), 1));
    const value sum = APPLY(r, "Add", across, down);
    return APPLY(r, "Add", sum, gather(r, rows, int_scalar(r, SHIFT), 1));
}

/* A depth passes unchanged. */
void convert_transform_landmarks(reader *r, const converter *c) {
    (void)c;
    if (!is_version_2(r))
        return;
    const value points = operand(r, 0), x = part(r, points, X);
    const value moved = transform(r, x, part(r, points, Y));
    set_result(r, 0, JOIN(r, -1, moved, slice(r, points, -1, 2, INT64_MAX)), AS_IN_FILE);
}

static value pixel_centres(reader *r, int64_t count) {
    const value indices = cast(r, counting_to(r, int_scalar(r, count)), NNC_FLOAT32);
    return with_axis(r, APPLY(r, "Add", indices, float_scalar(r, 0.5F)), 1);
}

/* Samples the image at the centres of the crop's pixels. Beyond the centres of the image's outer
 * pixels the result is zero, where GridSample would fade out. */
void convert_transform_image(reader *r, const converter *c) {
    if (!is_version_2(r))
        return;
    const value image = operand_in(r, 0, CHANNELS_FIRST), half = float_scalar(r, 0.5F);
    const value x = pixel_centres(r, whole_option(r, "output_width", 1, 0));
    const value y = pixel_centres(r, whole_option(r, "output_height", 1, 0));
    const value at = with_axis(r, transform(r, x, with_axis(r, y, 1)), 0);
    const value size =
        cast(r, gather(r, APPLY(r, "Shape", image), INT_LIST(r, 3, 2), 0), NNC_FLOAT32);
    const value margin = APPLY(r, "Min", at, APPLY(r, "Sub", size, at));
    const value outside =
        APPLY(r, "Less", reduce(r, "ReduceMin", margin, INT_LIST(r, 3), false), half);
    const value grid =
        APPLY(r, "Sub", APPLY(r, "Div", at, APPLY(r, "Mul", size, half)), float_scalar(r, 1));
    const value sampled = APPLY(r, c->op, image, grid);
    set_result(r, 0, APPLY(r, "Where", outside, float_scalar(r, 0), sampled), CHANNELS_FIRST);
}
