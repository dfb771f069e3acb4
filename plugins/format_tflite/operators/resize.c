/* Resizing an image. */
#include "operators/converters.h"

typedef struct resizing {
    bool corners, centres;
    value sizes; /* the result's rows and columns */
} resizing;

/* `field` holds align_corners, which half_pixel_centers follows. */
static resizing read_resizing(reader *r, int field) {
    return (resizing){flat_byte(r->options, field), flat_byte(r->options, field + 1),
                      index_operand(r, 1)};
}

/* Resizes the last axes, one for each of the sizes. */
static value resize(reader *r, const resizing *how, const char *mode, value x, value sizes,
                    uint32_t axis_count) {
    static const int64_t axes[] = {-2, -1};
    const char *centred = how->centres ? "half_pixel" : "asymmetric";
    const char *coordinates = how->corners ? "align_corners" : centred;
    const char *rounding = how->corners || how->centres ? "round_prefer_ceil" : "floor";
    return apply(r, "Resize", NNC_INPUTS(x, NULL, NULL, sizes),
                 NNC_ATTRS(NNC_STRING("mode", mode),
                           NNC_INT_ARRAY("axes", axis_count, axes + 2 - axis_count),
                           NNC_STRING("coordinate_transformation_mode", coordinates),
                           NNC_STRING("nearest_mode", rounding)));
}

void convert_resize_bilinear(reader *r, const converter *c) {
    enum { ALIGN_CORNERS = 2 };
    const resizing how = read_resizing(r, ALIGN_CORNERS);
    if (how.corners && how.centres)
        reader_fail(r, NNC_ERROR_MODEL, "align_corners and half_pixel_centers exclude each other");
    set_result(r, 0, resize(r, &how, c->op, operand_in(r, 0, CHANNELS_FIRST), how.sizes, 2),
               CHANNELS_FIRST);
}

/* The cell that LiteRT reads for each of `count`, along an axis of `size`. It multiplies by a
 * rounded ratio, so a position that is exactly on a cell's edge may land on either side. */
static value nearest_cells(reader *r, const resizing *how, value size, value count) {
    const value one = int_scalar(r, 1), last = APPLY(r, "Sub", size, one);
    value at = counting_to(r, count);
    if (nnc_type_size(tensor_type(operand_table(r, 0))) == 1 && !how->corners && !how->centres) {
        /* For bytes, the ratio has 16 bits after the point, and is one step too large. */
        const value unit = int_scalar(r, 1 << 16);
        const value ratio = APPLY(r, "Div", APPLY(r, "Mul", size, unit), count);
        at = APPLY(r, "Div", APPLY(r, "Mul", at, APPLY(r, "Add", ratio, one)), unit);
        return APPLY(r, "Min", at, last);
    }
    if (how->corners) {
        const value spread = cast(r, APPLY(r, "Greater", count, one), NNC_INT64);
        size = APPLY(r, "Sub", size, spread);
        count = APPLY(r, "Sub", count, spread);
    }
    const value ratio = APPLY(r, "Div", cast(r, size, NNC_FLOAT32), cast(r, count, NNC_FLOAT32));
    at = APPLY(r, "Add", cast(r, at, NNC_FLOAT32), float_scalar(r, how->centres ? 0.5F : 0));
    at = APPLY(r, "Mul", at, ratio);
    return APPLY(r, "Min", cast(r, how->corners ? round_magnitude(r, at) : at, NNC_INT64), last);
}

/* Resize is the faster operator, but for a few pairs of sizes it reads other cells than LiteRT, and
 * then two Gathers must do. Sizes are not known until the graph is finalized, so the choice is an
 * If, whose condition is a constant by then. */
void convert_resize_nearest(reader *r, const converter *c) {
    enum { ALIGN_CORNERS = 0 };
    const resizing how = read_resizing(r, ALIGN_CORNERS);
    const value x = operand_in(r, 0, CHANNELS_FIRST);
    value cells[2], same[2];
    for (int i = 0; i < 2; i++) {
        const value size = gather(r, APPLY(r, "Shape", x), int_scalar(r, 2 + i), 0);
        const value count = gather(r, how.sizes, int_scalar(r, i), 0);
        const value read = resize(r, &how, c->op, counting_to(r, size), with_axis(r, count, 0), 1);
        cells[i] = nearest_cells(r, &how, size, count);
        same[i] = APPLY(r, "Equal", cells[i], read);
    }
    const value agree = reduce(r, "ReduceMin", JOIN(r, 0, same[0], same[1]), INT_LIST(r, 0), false);

    nnc_attr branches[2];
    body b = begin_body(r);
    value y = resize(r, &how, c->op, x, how.sizes, 2);
    branches[0] = end_body(r, &b, "then_branch", 1, &y);
    b = begin_body(r);
    y = gather(r, gather(r, x, cells[1], 3), cells[0], 2);
    branches[1] = end_body(r, &b, "else_branch", 1, &y);
    set_result(r, 0, apply(r, "If", NNC_INPUTS(agree), 2, branches), CHANNELS_FIRST);
}
