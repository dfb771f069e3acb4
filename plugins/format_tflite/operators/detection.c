/* Non-maximum suppression, and the custom operator that ends SSD detectors. */
#include "operators/converters.h"

#include <math.h>

/* Rows of (batch, class, box), best first within each class. Exactly `limit` for each class: those
 * left over are -1, which as an index picks the last entry. */
static value suppress(reader *r, value boxes, value scores, value limit, value overlap,
                      value threshold) {
    return apply(r, "NonMaxSuppression", NNC_INPUTS(boxes, scores, limit, overlap, threshold),
                 NNC_ATTRS(NNC_INTS("pad_output", 1)));
}

static value column(reader *r, value rows, int64_t index) {
    return gather(r, rows, int_scalar(r, index), 1);
}

static value is_found(reader *r, value indices) {
    return APPLY(r, "GreaterOrEqual", indices, int_scalar(r, 0));
}

static value count_of(reader *r, value found, nnc_type type, bool keep) {
    return reduce(r, "ReduceSum", cast(r, found, type), INT_LIST(r, 0), keep);
}

static value with_axis(reader *r, value x, int64_t axis) {
    return APPLY(r, "Unsqueeze", x, INT_LIST(r, axis));
}

static value or_zero(reader *r, value found, value x) {
    return APPLY(r, "Where", found, x, float_scalar(r, 0));
}

static bool is_zero(reader *r, uint32_t position) {
    const flat_table tensor = operand_table(r, position);
    nnc_tensor_spec spec = tensor_spec(r, tensor);
    return tensor_elements(r, tensor, &spec) && spec.data_size == sizeof(float) &&
           memcmp(spec.data, &(uint32_t){0}, sizeof(float)) == 0;
}

void convert_suppression(reader *r, const converter *c) {
    enum { BOXES, SCORES, LIMIT, OVERLAP, THRESHOLD, SIGMA };
    const bool gives_scores = c->variant == SUPPRESSION_WITH_SCORES;
    if (gives_scores && !is_zero(r, SIGMA)) {
        refuse(r, "soft");
        return;
    }
    const value scores = operand(r, SCORES);
    const value rows = suppress(
        r, with_axis(r, operand(r, BOXES), 0), APPLY(r, "Reshape", scores, INT_LIST(r, 1, 1, -1)),
        flat_index_operand(r, LIMIT), operand(r, OVERLAP), operand(r, THRESHOLD));
    const value chosen = column(r, rows, 2);
    const value found = is_found(r, chosen);
    set_result(r, 0, cast(r, APPLY(r, "Max", chosen, int_scalar(r, 0)), NNC_INT32), AS_IN_FILE);
    if (gives_scores)
        set_result(r, 1, or_zero(r, found, gather(r, scores, chosen, 0)), AS_IN_FILE);
    set_result(r, gives_scores ? 2 : 1, count_of(r, found, NNC_INT32, false), AS_IN_FILE);
}

/* ---- TFLite_Detection_PostProcess ---- */

typedef struct detections {
    value boxes;  /* [1, anchors, 4], as corners */
    value scores; /* [anchors, classes], without the background */
    value overlap, threshold;
    /* The result, with one entry for each detection. */
    value anchors, classes, best, found;
} detections;

static float float_option(reader *r, const char *key) {
    return (float)flex_number(r->custom_options, key, 0);
}

static int64_t count_option(reader *r, const char *key, int64_t fallback) {
    enum { MOST = 1 << 20 };
    const double count = flex_number(r->custom_options, key, (double)fallback);
    if (count >= 1 && count <= MOST)
        return (int64_t)count;
    reader_fail(r, NNC_ERROR_MODEL, "option %s is missing or out of range", key);
    return 1;
}

/* Encodings and anchors are both (y, x, height, width). Keypoints may follow an encoding. */
static value decode_boxes(reader *r) {
    const float scales[] = {float_option(r, "y_scale"), float_option(r, "x_scale"),
                            float_option(r, "h_scale"), float_option(r, "w_scale")};
    const value encodings = APPLY(r, "Div", slice(r, operand(r, 0), 2, 0, 4),
                                  constant(r, NNC_FLOAT32, NNC_SHAPE(4), scales));
    const value anchors = operand(r, 2);
    const value sizes = slice(r, anchors, 1, 2, 4);
    const value centres = APPLY(r, "Add", APPLY(r, "Mul", slice(r, encodings, 2, 0, 2), sizes),
                                slice(r, anchors, 1, 0, 2));
    const value halves = APPLY(r, "Mul", APPLY(r, "Exp", slice(r, encodings, 2, 2, 4)),
                               APPLY(r, "Mul", sizes, float_scalar(r, 0.5F)));
    return JOIN(r, 2, APPLY(r, "Sub", centres, halves), APPLY(r, "Add", centres, halves));
}

/* Each anchor competes once, with its best score, and then reports its best classes. */
static void select_across_classes(reader *r, detections *d, int64_t limit, int64_t per_box) {
    const value best = reduce(r, "ReduceMax", d->scores, INT_LIST(r, 1), false);
    const value rows = suppress(r, d->boxes, APPLY(r, "Reshape", best, INT_LIST(r, 1, 1, -1)),
                                INT_LIST(r, limit), d->overlap, d->threshold);
    const value chosen = column(r, rows, 2);
    const value flat = INT_LIST(r, -1);
    value top[2];
    top_k(r, gather(r, d->scores, chosen, 0), INT_LIST(r, per_box), top);
    d->anchors = APPLY(r, "Reshape",
                       APPLY(r, "Expand", with_axis(r, chosen, 1), INT_LIST(r, 1, per_box)), flat);
    d->best = APPLY(r, "Reshape", top[0], flat);
    d->classes = APPLY(r, "Reshape", top[1], flat);
    d->found = is_found(r, chosen);
}

/* Each class suppresses its own boxes, and the best of all survivors are kept. */
static void select_within_classes(reader *r, detections *d, int64_t limit, int64_t class_count) {
    const int64_t asked = count_option(r, "detections_per_class", 100);
    const int64_t per_class = asked < limit ? asked : limit;
    const value by_class = TRANSPOSE(r, d->scores, 1, 0);
    value rows = suppress(r, d->boxes, with_axis(r, by_class, 0), INT_LIST(r, per_class),
                          d->overlap, d->threshold);
    if (per_class * class_count < limit)
        rows = APPLY(r, "Pad", rows, INT_LIST(r, 0, 0, limit, 0), int_scalar(r, -1));
    const value scores = APPLY(r, "GatherND", by_class, slice(r, rows, 1, 1, 3));
    value top[2];
    top_k(r, APPLY(r, "Where", is_found(r, column(r, rows, 2)), scores, float_scalar(r, -INFINITY)),
          INT_LIST(r, limit), top);
    rows = gather(r, rows, top[1], 0);
    d->anchors = column(r, rows, 2);
    d->classes = column(r, rows, 1);
    d->best = top[0];
    d->found = is_found(r, d->anchors);
}

void convert_detection(reader *r, const converter *c) {
    (void)c;
    const int64_t limit = count_option(r, "max_detections", 0);
    const int64_t class_count = count_option(r, "num_classes", 0);
    const int64_t per_box = count_option(r, "max_classes_per_detection", 1);
    /* A score equal to the threshold counts here, but not in ONNX. */
    detections d = {.boxes = decode_boxes(r),
                    .scores = slice(r, APPLY(r, "Squeeze", operand(r, 1), INT_LIST(r, 0)), 1,
                                    -class_count, INT64_MAX),
                    .overlap = float_scalar(r, float_option(r, "nms_iou_threshold")),
                    .threshold = float_scalar(
                        r, nextafterf(float_option(r, "nms_score_threshold"), -INFINITY))};
    if (flex_number(r->custom_options, "use_regular_nms", 0) != 0)
        select_within_classes(r, &d, limit, class_count);
    else
        select_across_classes(r, &d, limit, per_box < class_count ? per_box : class_count);

    const value used = with_axis(r, is_found(r, d.anchors), 0);
    set_result(r, 0, or_zero(r, with_axis(r, used, 2), gather(r, d.boxes, d.anchors, 1)),
               AS_IN_FILE);
    set_result(r, 1, or_zero(r, used, cast(r, d.classes, NNC_FLOAT32)), AS_IN_FILE);
    set_result(r, 2, or_zero(r, used, d.best), AS_IN_FILE);
    set_result(r, 3, count_of(r, d.found, NNC_FLOAT32, true), AS_IN_FILE);
}
