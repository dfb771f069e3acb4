/* Operators that read an image between its cells. */
#include "rulekit/schemas.h"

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

static nnc_status resize(emitter *e) {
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
           "a grid of %s does not fit an input of %s", nnc_format_shape(&grid->shape).text,
           nnc_format_shape(&x->shape).text);
    if (attr_is(e, "mode", "bilinear") || attr_is(e, "mode", "bicubic"))
        set_string(e, "mode", attr_is(e, "mode", "bicubic") ? "cubic" : "linear");
    nnc_shape shape = sub_shape(&x->shape, 0, 2);
    add_dims(e, &shape, &grid->shape, 1, rank - 1);
    return emit(e, e->type, shape);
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
    {"GridSample", "Tf", ANY_TYPE, grid_sample,
     ATTRS(INT("align_corners", 0),
           CHOICE("mode", "linear", "nearest", "cubic", "bilinear", "bicubic"),
           CHOICE("padding_mode", "zeros", "border", "reflection"))},
    {"MaxRoiPool", "TT", FLOATS, max_roi_pool,
     ATTRS(LIST_OF(INTS, "pooled_shape"), REAL("spatial_scale", 1))},
    {"Resize", "T|ffi", ANY_TYPE, resize, resize_attrs, .since = 11},
    {"RoiAlign", "TTi", FLOATS, roi_align, ROI_ALIGN, .since = 16},
};

OP_FAMILY(sampling_family, "Sampling", "", rules);
