/* Sampling grids, and the older ways to resize and to align regions. */
#include "rulekit/schemas.h"

#include <math.h>

static const nnc_tensor *resize_asymmetrically(emitter *e, const nnc_tensor *x,
                                               const char *rounding, const float *scales) {
    const char *mode = attr_is(e, "mode", "nearest") ? "nearest" : "linear";
    return apply(e, "Resize", NNC_INPUTS(x),
                 NNC_ATTRS(NNC_STRING("mode", mode),
                           NNC_STRING("coordinate_transformation_mode", "asymmetric"),
                           NNC_STRING("nearest_mode", rounding),
                           NNC_FLOAT_ARRAY("scales", input(e, 0)->shape.rank, scales)));
}

/* Upsample, and Resize of opset 10, round down where they enlarge and up where they shrink. */
static nnc_status upsample(emitter *e) {
    const nnc_tensor *x = input(e, 0);
    float down[NNC_MAX_RANK] = {0}, up[NNC_MAX_RANK] = {0};
    bool shrinks = false, grows = false;
    value_list scales;
    NNC_TRY(read_reals(e, "scales", 1, &scales));
    EXPECT(e, scales.count == x->shape.rank, "scales must have a value for each axis");
    for (int64_t axis = 0; axis < scales.count; axis++) {
        const bool smaller = scales.reals[axis] < 1;
        down[axis] = smaller ? scales.reals[axis] : 1;
        up[axis] = smaller ? 1 : scales.reals[axis];
        shrinks = shrinks || smaller;
        grows = grows || up[axis] != 1;
    }
    if (shrinks)
        x = resize_asymmetrically(e, x, "ceil", down);
    if (grows || !shrinks)
        x = resize_asymmetrically(e, x, "floor", up);
    return give(e, 0, x);
}

/* Multiplies theta by the points (x, y[, z], 1) of a regular grid. */
static nnc_status affine_grid(emitter *e) {
    nnc_shape size;
    NNC_TRY(read_shape(e, "size", 1, &size));
    NNC_TRY(expect_size(e, &size));
    EXPECT(e, size.rank == 4 || size.rank == 5, "size must have 4 or 5 values");
    const int64_t rank = size.rank - 2;
    NNC_TRY(expect_shape(e, input(e, 0), "theta", NNC_SHAPE(size.dims[0], rank, rank + 1)));
    nnc_shape cells = sub_shape(&size, 2, size.rank);
    add_dim(e, &cells, 1);
    const nnc_tensor *points = filled(e, e->type, cells, 1);
    for (int64_t axis = 0; axis < rank; axis++) {
        const double count = (double)cells.dims[axis];
        const bool corners = int_attr(e, "align_corners");
        const double step = 2 / fmax(corners ? count - 1 : count, 1);
        const nnc_tensor *line = cast(e, iota(e, cells.dims[axis], rank - axis), e->type);
        line = with_number(e, "Add", scaled(e, line, step), corners ? -1 : step / 2 - 1);
        points = concat(e, expand(e, line, cells), points, rank);
    }
    nnc_shape shape = NNC_SHAPE(size.dims[0]);
    add_dims(e, &shape, &cells, 0, rank);
    add_dim(e, &shape, rank);
    if (nnc_shape_count(&shape) == 0)
        return give(e, 0, filled(e, e->type, shape, 0));
    points = reshape(e, points, NNC_SHAPE(-1, rank + 1));
    points = apply(e, "MatMul", NNC_INPUTS(points, input(e, 0)), NNC_ATTRS(NNC_INTS("transB", 1)));
    return give(e, 0, reshape(e, points, shape));
}

/* Before opset 16, RoiAlign did not shift its coordinates by half a cell. */
static nnc_status old_roi_align(emitter *e) {
    set_string(e, "coordinate_transformation_mode", "output_half_pixel");
    return lower_as(e, "RoiAlign");
}

#define UPSAMPLE ATTRS(CHOICE("mode", "nearest", "linear", "bilinear"), LIST_OF(FLOATS, "scales"))

static const op_rule rules[] = {
    {"AffineGrid", "Ti", FLOATS, affine_grid, ATTRS(INT("align_corners", 0)), OP_LOWERED},
    {"Resize", "T|f", ANY_TYPE, upsample, UPSAMPLE, OP_LOWERED, .until = 11},
    {"RoiAlign", "TTi", FLOATS, old_roi_align, ROI_ALIGN, OP_LOWERED, .until = 16},
    {"Upsample", "T|f", ANY_TYPE, upsample, UPSAMPLE, OP_LOWERED, .since = 7},
};

OP_FAMILY(sampling_lowerings, "Sampling", "", rules);
