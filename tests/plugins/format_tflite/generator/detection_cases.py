"""Non-maximum suppression, and the custom operator that ends SSD detectors."""

from itertools import product

from flatbuffers import flexbuffers
from shorthand import Results, scalar
from tflite_model import Model, Operand, options


def detection(m: Model) -> Results:
    encodings, scores = m.input([1, 20, 4]), m.input([1, 20, 4])
    anchors = m.values([20, 4]) * 0.2 + 0.5
    choices = [*product([False, True], [0.0, 0.9], [3]), (True, 0.0, 1)]
    for regular, threshold, per_class in choices:
        how = {
            "max_detections": 6,
            "max_classes_per_detection": 1,
            "detections_per_class": per_class,
            "num_classes": 3,
            "use_regular_nms": regular,
            "nms_score_threshold": threshold,
            "nms_iou_threshold": 0.4,
            "y_scale": 10.0,
            "x_scale": 8.0,
            "h_scale": 5.0,
            "w_scale": 4.0,
        }
        *found, count = m.many(
            "TFLite_Detection_PostProcess",
            [encodings, scores, anchors],
            ["float32"] * 4,
            bytes(flexbuffers.Dumps(how)),
        )
        # LiteRT leaves the entries that it does not use unset.
        used = m.op(
            "RANGE",
            [
                scalar(0),
                m.op("CAST", [m.op("SQUEEZE", [count], options("Squeeze"))], dtype="int32"),
                scalar(1),
            ],
            dtype="int32",
        )
        yield from (m.op("GATHER", [x, used], options("Gather", axis=1)) for x in found)
    inputs: list[Operand] = [m.input([12, 4]), m.input([12]), scalar(8), scalar(0.2), scalar(0.1)]
    yield from m.many("NON_MAX_SUPPRESSION_V4", inputs, ["int32"] * 2)
    yield from m.many(
        "NON_MAX_SUPPRESSION_V5", [*inputs, scalar(0.0)], ["int32", "float32", "int32"]
    )
