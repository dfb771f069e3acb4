"""OpenVINO's CPU device: the latency hint, fp32 arithmetic, fixed shapes, one request."""

import functools
import sys

from nnbench.folders import Case
from nnbench.runtimes import Runner


def open_runner(case: Case, threads: int) -> Runner:
    # Its model converter reports usage over the network on import, unless this one is absent.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    core = openvino.Core()
    model = core.read_model(case.model)
    model.reshape({index: list(array.shape) for index, array in enumerate(case.inputs)})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
        "NUM_STREAMS": "1",
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    for index, array in enumerate(case.inputs):
        request.get_input_tensor(index).data[...] = array
    # The native method: the Python one above it sorts arguments for longer than a small model runs.
    infer = super(openvino.InferRequest, request).infer
    share_outputs, decode_strings = True, False
    return Runner(
        functools.partial(infer, {}, share_outputs, decode_strings),
        lambda: [tensor.data.copy() for tensor in request.output_tensors],
    )
