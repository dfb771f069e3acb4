/* Non-maximum suppression, and the custom operator that ends SSD detectors. */
#include "operators/converters.h"

#include <float.h>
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

static value or_zero(reader *r, value found, value x) {
    return APPLY(r, "Where", found, x, float_scalar(r, 0));
}

static bool is_zero(reader *r, uint32_t position) {
    const flat_table tensor = operand_table(r, position);
    nnc_tensor_spec spec = tensor_spec(r, tensor);
    return tensor_elements(r, tensor, &spec) && spec.data_size == sizeof(float) &&
           memcmp(spec.data, &(uint32_t){0}, sizeof(float)) == 0;
}

/* ---- NON_MAX_SUPPRESSION_V4 and V5 ----
 * LiteRT does not take a chosen box out of the running, but leaves it to suppress itself. A box
 * without area overlaps nothing, so once chosen it is chosen again, until there are as many results
 * as there were scores above the threshold. */

enum { BOXES, SCORES, LIMIT, OVERLAP, THRESHOLD, SIGMA };

/* With one more box, which has no area and is never chosen. Index -1 picks it. */
typedef struct candidates {
    value boxes, low, high, areas, scores;
} candidates;

static value area_between(reader *r, value low, value high) {
    const value sides = APPLY(r, "Relu", APPLY(r, "Sub", high, low));
    return APPLY(r, "Mul", column(r, sides, 0), column(r, sides, 1));
}

static candidates read_candidates(reader *r) {
    candidates all = {APPLY(r, "Pad", operand(r, BOXES), INT_LIST(r, 0, 0, 1, 0))};
    const value first = slice(r, all.boxes, 1, 0, 2), second = slice(r, all.boxes, 1, 2, 4);
    all.low = APPLY(r, "Min", first, second);
    all.high = APPLY(r, "Max", first, second);
    all.areas = area_between(r, all.low, all.high);
    all.scores = APPLY(r, "Pad", cast(r, operand(r, SCORES), NNC_FLOAT32), INT_LIST(r, 0, 1),
                       float_scalar(r, -INFINITY));
    return all;
}

static value choose_hard(reader *r, const candidates *all, value ranks) {
    /* An overlap equal to the threshold suppresses here, but not in ONNX: take the next float. */
    const value overlap =
        APPLY(r, "Sub", APPLY(r, "Mul", operand(r, OVERLAP), float_scalar(r, nextafterf(1, 0))),
              float_scalar(r, FLT_MIN));
    const value rows = suppress(r, with_axis(r, all->boxes, 0),
                                APPLY(r, "Reshape", all->scores, INT_LIST(r, 1, 1, -1)),
                                flat_index_operand(r, LIMIT), overlap, operand(r, THRESHOLD));
    const value chosen = column(r, rows, 2), zero = float_scalar(r, 0);
    const value repeats = APPLY(r, "And", APPLY(r, "Equal", gather(r, all->areas, chosen, 0), zero),
                                APPLY(r, "Greater", overlap, zero));
    const value first =
        reduce(r, "ReduceMin", APPLY(r, "Where", repeats, ranks, int_scalar(r, INT32_MAX)),
               INT_LIST(r, 0), false);
    return gather(r, chosen, APPLY(r, "Min", ranks, first), 0);
}

/* Intersection over union of every box with one, whose index is a list of one. */
static value overlaps_with(reader *r, const candidates *all, value index) {
    const value low = APPLY(r, "Max", all->low, gather(r, all->low, index, 0));
    const value high = APPLY(r, "Min", all->high, gather(r, all->high, index, 0));
    const value shared = area_between(r, low, high);
    const value both = APPLY(r, "Add", all->areas, gather(r, all->areas, index, 0));
    const value touches = APPLY(r, "Greater", shared, float_scalar(r, 0));
    return or_zero(r, touches, APPLY(r, "Div", shared, APPLY(r, "Sub", both, shared)));
}

/* Each step takes the best box, and lowers every score by a Gaussian of its overlap with that box.
 * Gives the boxes, and their scores when they were taken. */
static void choose_soft(reader *r, const candidates *all, value ranks, value chosen[2]) {
    const value sigma = operand(r, SIGMA), limit = operand(r, OVERLAP);
    const value out = float_scalar(r, -INFINITY), threshold = operand(r, THRESHOLD);
    const value spread = or_zero(r, APPLY(r, "Greater", sigma, float_scalar(r, 0)),
                                 APPLY(r, "Div", float_scalar(r, -0.5F), sigma));

    const body b = begin_body(r);
    value scores = body_input(r, NNC_FLOAT32), results[3];
    body_input(r, NNC_INT64);
    scores = APPLY(r, "Where", APPLY(r, "Greater", scores, threshold), scores, out);
    const value index = APPLY(r, "ArgMax", scores), overlaps = overlaps_with(r, all, index);
    const value decay =
        APPLY(r, "Exp", APPLY(r, "Mul", APPLY(r, "Mul", spread, overlaps), overlaps));
    const value survives = APPLY(r, "Less", overlaps, limit);
    results[0] = APPLY(r, "Where", survives, APPLY(r, "Mul", scores, decay), out);
    results[2] = gather(r, scores, index, 0);
    results[1] =
        APPLY(r, "Where", APPLY(r, "Greater", results[2], threshold), index, int_scalar(r, -1));
    const nnc_attr attrs[] = {end_body(r, &b, "body", 3, results), NNC_INTS("num_scan_inputs", 1)};
    add_node(r,
             (nnc_node_spec){.op = "Scan",
                             .input_count = 2,
                             .inputs = NNC_LIST(value, all->scores, ranks),
                             .output_count = 3,
                             .attr_count = 2,
                             .attrs = attrs},
             results);
    for (int i = 0; i < 2; i++)
        chosen[i] = APPLY(r, "Reshape", results[1 + i], INT_LIST(r, -1));
}

void convert_suppression(reader *r, const converter *c) {
    const bool gives_scores = c->variant == SUPPRESSION_WITH_SCORES;
    const candidates all = read_candidates(r);
    const value ranks = counting_to(r, index_operand(r, LIMIT));
    value chosen[2];
    if (gives_scores && !is_zero(r, SIGMA)) {
        choose_soft(r, &all, ranks, chosen);
    } else {
        chosen[0] = choose_hard(r, &all, ranks);
        chosen[1] = gather(r, all.scores, chosen[0], 0);
    }
    const value above = APPLY(r, "Greater", all.scores, operand(r, THRESHOLD));
    const value within = APPLY(r, "Less", ranks, count_of(r, above, NNC_INT64, false));
    const value found = APPLY(r, "And", within, is_found(r, chosen[0]));
    set_result(r, 0, cast(r, APPLY(r, "Where", found, chosen[0], int_scalar(r, 0)), NNC_INT32),
               AS_IN_FILE);
    if (gives_scores)
        set_result(r, 1, or_zero(r, found, chosen[1]), AS_IN_FILE);
    set_result(r, gives_scores ? 2 : 1, count_of(r, found, NNC_INT32, false), AS_IN_FILE);
}

/* ---- TFLite_Detection_PostProcess ---- */

typedef struct detections {
    value boxes;  /* [1, anchors, 4], as corners */
    value scores; /* [anchors, classes], without the background */
    value overlap, threshold;
    /* The result, with a row for each detection, and a column for each of its classes. */
    value anchors, classes, best, found;
} detections;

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
    value top[2];
    top_k(r, gather(r, d->scores, chosen, 0), INT_LIST(r, per_box), top);
    d->anchors = APPLY(r, "Expand", with_axis(r, chosen, 1), INT_LIST(r, 1, per_box));
    d->best = top[0];
    d->classes = top[1];
    d->found = is_found(r, chosen);
}

/* Each class suppresses its own boxes, and the best of all survivors are kept. */
static void select_within_classes(reader *r, detections *d, int64_t limit, int64_t class_count) {
    const int64_t asked = whole_option(r, "detections_per_class", 1, 100);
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
    d->anchors = slice(r, rows, 1, 2, 3);
    d->classes = slice(r, rows, 1, 1, 2);
    d->best = with_axis(r, top[0], 1);
    d->found = is_found(r, column(r, rows, 2));
}

/* As one row, with entries of -1 where `pads` asks for them. */
static value padded_row(reader *r, value x, value pads) {
    x = APPLY(r, "Pad", x, pads, APPLY(r, "CastLike", int_scalar(r, -1), x));
    return APPLY(r, "Reshape", x, INT_LIST(r, 1, -1));
}

void convert_detection(reader *r, const converter *c) {
    (void)c;
    const int64_t limit = whole_option(r, "max_detections", 1, 0);
    const int64_t class_count = whole_option(r, "num_classes", 1, 0);
    const int64_t per_box = whole_option(r, "max_classes_per_detection", 1, 1);
    /* A score equal to the threshold counts here, but not in ONNX. */
    detections d = {.boxes = decode_boxes(r),
                    .scores = slice(r, APPLY(r, "Squeeze", operand(r, 1), INT_LIST(r, 0)), 1,
                                    -class_count, INT64_MAX),
                    .overlap = float_scalar(r, float_option(r, "nms_iou_threshold")),
                    .threshold = float_scalar(
                        r, nextafterf(float_option(r, "nms_score_threshold"), -INFINITY))};
    /* The results have room for `per_box` entries for each detection, used or not. */
    const bool regular = flex_number(r->custom_options, "use_regular_nms", 0) != 0;
    const int64_t reported = per_box < class_count ? per_box : class_count;
    const value pads = regular ? INT_LIST(r, 0, 0, limit * (per_box - 1), 0)
                               : INT_LIST(r, 0, 0, 0, per_box - reported);
    if (regular)
        select_within_classes(r, &d, limit, class_count);
    else
        select_across_classes(r, &d, limit, reported);

    const value anchors = padded_row(r, d.anchors, pads), used = is_found(r, anchors);
    const value boxes = gather(r, APPLY(r, "Squeeze", d.boxes, INT_LIST(r, 0)), anchors, 0);
    set_result(r, 0, or_zero(r, with_axis(r, used, 2), boxes), AS_IN_FILE);
    set_result(r, 1, or_zero(r, used, cast(r, padded_row(r, d.classes, pads), NNC_FLOAT32)),
               AS_IN_FILE);
    set_result(r, 2, or_zero(r, used, padded_row(r, d.best, pads)), AS_IN_FILE);
    set_result(r, 3, count_of(r, d.found, NNC_FLOAT32, true), AS_IN_FILE);
}
