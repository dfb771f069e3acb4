/* Operators that read an image between its cells. */
#include "ir/ops/rule.h"

#include <math.h>

typedef struct resizing {
    nnc_shape axes; /* those that the model's lists speak of */
    nnc_shape shape;
    float scales[NNC_MAX_RANK];
} resizing;

static nnc_status scale_axis(emitter *e, resizing *r, int64_t axis, float scale, bool rounds) {
    const float size = scale * (float)r->shape.dims[axis];
    EXPECT(e, scale > 0 && size < (float)MAX_ELEMENTS,
           "a scale of axis %" PRId64 " is out of range", axis);
    r->scales[axis] = scale;
    if (scale != 1)
        r->shape.dims[axis] = (int64_t)(rounds ? roundf(size) : size);
    return NNC_OK;
}

/* Scales that come with sizes, as in the canonical form, need only agree with them. */
static nnc_status resize_to_sizes(emitter *e, resizing *r, const value_list *sizes,
                                  const value_list *scales) {
    const bool shrinks = attr_is(e, "keep_aspect_ratio_policy", "not_larger");
    const bool stretches = attr_is(e, "keep_aspect_ratio_policy", "stretch");
    float common = shrinks ? INFINITY : 0;
    for (int64_t i = 0; i < r->axes.rank; i++) {
        const int64_t axis = r->axes.dims[i], old = r->shape.dims[axis], size = sizes->ints[i];
        NNC_TRY(expect_range(e, "a size", size, 0, old ? MAX_ELEMENTS : 0));
        const float ratio = size ? (float)size / (float)old : 1;
        const float scale = scales->count ? scales->reals[i] : ratio;
        EXPECT(e, size == 0 || (scale >= ratio * 0.49F && scale <= ratio * 2),
               "scales and sizes do not agree");
        common = shrinks ? fminf(common, ratio) : fmaxf(common, ratio);
        r->scales[axis] = scale;
        r->shape.dims[axis] = stretches ? size : old;
    }
    for (int64_t i = 0; !stretches && i < r->axes.rank; i++)
        NNC_TRY(scale_axis(e, r, r->axes.dims[i], common, true));
    return NNC_OK;
}

static nnc_status store_region(emitter *e, const resizing *r) {
    const int64_t rank = r->shape.rank, count = r->axes.rank;
    float region[MAX_LISTED];
    value_list roi = {0};
    if (attr_is(e, "coordinate_transformation_mode", "tf_crop_and_resize"))
        NNC_TRY(read_reals(e, "roi", 1, &roi));
    EXPECT(e, roi.count == 0 || roi.count == 2 * count, "roi must have two values for each axis");
    for (int64_t i = 0; i < 2 * rank; i++)
        region[i] = i < rank ? 0 : 1;
    for (int64_t i = 0; i < roi.count; i++) {
        EXPECT(e, fabsf(roi.reals[i]) < 1e9F, "roi is out of range");
        region[i / count * rank + r->axes.dims[i % count]] = roi.reals[i];
    }
    set_reals(e, "roi", 2 * rank, region);
    return NNC_OK;
}

static nnc_status emit_resize(emitter *e) {
    resizing r = {.shape = input(e, 0)->shape, .scales = {1, 1, 1, 1, 1, 1, 1, 1}};
    value_list scales, sizes;
    NNC_TRY(expect_rank(e, input(e, 0), "the input", 1, NNC_MAX_RANK));
    NNC_TRY(read_axes(e, "axes", NO_INPUT, r.shape.rank, &r.axes));
    NNC_TRY(read_reals(e, "scales", 2, &scales));
    NNC_TRY(read_ints(e, "sizes", 3, &sizes));
    EXPECT(e, scales.count || sizes.count, "has neither scales nor sizes");
    EXPECT(e,
           (!scales.count || scales.count == r.axes.rank) &&
               (!sizes.count || sizes.count == r.axes.rank),
           "scales or sizes must have a value for each axis");
    if (sizes.count)
        NNC_TRY(resize_to_sizes(e, &r, &sizes, &scales));
    for (int64_t i = 0; !sizes.count && i < r.axes.rank; i++)
        NNC_TRY(scale_axis(e, &r, r.axes.dims[i], scales.reals[i], false));
    NNC_TRY(store_region(e, &r));
    EXPECT(e, e->type != NNC_BOOL || attr_is(e, "mode", "nearest"), "cannot interpolate bool");
    keep_inputs(e, 1);
    drop_attr(e, "axes");
    drop_attr(e, "keep_aspect_ratio_policy");
    set_reals(e, "scales", r.shape.rank, r.scales);
    set_ints(e, "sizes", r.shape.rank, r.shape.dims);
    return emit(e, e->type, r.shape);
}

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

static nnc_status resize(emitter *e) {
    return e->version < 11 ? upsample(e) : emit_resize(e);
}

static nnc_status expect_cells(emitter *e, const nnc_tensor *x) {
    EXPECT(e, nnc_shape_span(&x->shape, 2, x->shape.rank) > 0, "a spatial axis is empty");
    return NNC_OK;
}

static nnc_status grid_sample(emitter *e) {
    const nnc_tensor *x = input(e, 0), *grid = input(e, 1);
    const int64_t rank = x->shape.rank;
    NNC_TRY(expect_rank(e, x, "the input", 3, NNC_MAX_RANK));
    NNC_TRY(expect_cells(e, x));
    EXPECT(e, grid->shape.rank == rank && dim(grid, 0) == dim(x, 0) && dim(grid, -1) == rank - 2,
           "a grid of %s does not fit an input of %s", format_shape(&grid->shape).text,
           format_shape(&x->shape).text);
    if (attr_is(e, "mode", "bilinear") || attr_is(e, "mode", "bicubic"))
        set_string(e, "mode", attr_is(e, "mode", "bicubic") ? "cubic" : "linear");
    nnc_shape shape = sub_shape(&x->shape, 0, 2);
    add_dims(e, &shape, &grid->shape, 1, rank - 1);
    return emit(e, e->type, shape);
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

static nnc_status emit_regions(emitter *e, int64_t columns, int64_t height, int64_t width) {
    const nnc_tensor *x = input(e, 0), *regions = input(e, 1);
    NNC_TRY(expect_rank(e, x, "the input", 4, 4));
    NNC_TRY(expect_cells(e, x));
    NNC_TRY(expect_shape(e, regions, "rois", NNC_SHAPE(count_of(regions) / columns, columns)));
    NNC_TRY(expect_shape(e, input(e, 2), "batch_indices", NNC_SHAPE(dim(regions, 0))));
    NNC_TRY(expect_range(e, "the output's height", height, 1, MAX_EXTENT));
    NNC_TRY(expect_range(e, "the output's width", width, 1, MAX_EXTENT));
    return emit(e, e->type, NNC_SHAPE(dim(regions, 0), dim(x, 1), height, width));
}

static nnc_status roi_align(emitter *e) {
    enum { MOST_SAMPLES = 1024 };
    if (e->version < 16)
        set_string(e, "coordinate_transformation_mode", "output_half_pixel");
    NNC_TRY(expect_range(e, "sampling_ratio", int_attr(e, "sampling_ratio"), -1, MOST_SAMPLES));
    return emit_regions(e, 4, int_attr(e, "output_height"), int_attr(e, "output_width"));
}

static nnc_status max_roi_pool(emitter *e) {
    nnc_shape pooled;
    NNC_TRY(read_shape(e, "pooled_shape", NO_INPUT, &pooled));
    EXPECT(e, pooled.rank == 2, "pooled_shape must have two values");
    return emit_regions(e, 5, pooled.dims[0], pooled.dims[1]);
}

static const op_attr resize_attrs[] = {
    CHOICE("mode", "nearest", "linear", "cubic"),
    CHOICE("coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric",
           "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn",
           "tf_crop_and_resize"),
    CHOICE("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
    CHOICE("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller"),
    INT("antialias", 0),
    INT("exclude_outside", 0),
    REAL("cubic_coeff_a", -0.75F),
    REAL("extrapolation_value", 0),
    LIST_OF(INTS, "axes"),
    LIST_OF(INTS, "sizes"),
    LIST_OF(FLOATS, "scales"),
    LIST_OF(FLOATS, "roi"),
    {0},
};

static const op_rule rules[] = {
    {"AffineGrid", "Ti", FLOATS, affine_grid, ATTRS(INT("align_corners", 0)), OP_LOWERED},
    {"GridSample", "Tf", ANY_TYPE, grid_sample,
     ATTRS(INT("align_corners", 0),
           CHOICE("mode", "linear", "nearest", "cubic", "bilinear", "bicubic"),
           CHOICE("padding_mode", "zeros", "border", "reflection"))},
    {"MaxRoiPool", "TT", FLOATS, max_roi_pool,
     ATTRS(LIST_OF(INTS, "pooled_shape"), REAL("spatial_scale", 1))},
    {"Resize", "T|ffi", ANY_TYPE, resize, resize_attrs},
    {"RoiAlign", "TTi", FLOATS, roi_align,
     ATTRS(CHOICE("coordinate_transformation_mode", "half_pixel", "output_half_pixel"),
           CHOICE("mode", "avg", "max"), INT("output_height", 1), INT("output_width", 1),
           INT("sampling_ratio", 0), REAL("spatial_scale", 1))},
    {"Upsample", "T|f", ANY_TYPE, upsample,
     ATTRS(CHOICE("mode", "nearest", "linear", "bilinear"), LIST_OF(FLOATS, "scales")), OP_LOWERED,
     .since = 7},
};

OP_FAMILY(sampling_family, "Sampling", "", rules);
