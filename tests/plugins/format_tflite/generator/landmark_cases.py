"""MediaPipe's operators on landmarks. LiteRT has no kernels for them, so NumPy gives the values."""

from typing import Any

import numpy as np
from flatbuffers import flexbuffers
from tflite_model import Array, Model

WIDTH, HEIGHT = 7, 5


def crop_matrix(points: Array, how: dict[str, Any]) -> Array:
    """Points are complex numbers here, so that a rotation is a product."""
    line = points[how["right_rotation_idx"]] - points[how["left_rotation_idx"]]
    turn = np.exp(1j * (np.angle(line) - how["target_rotation_radians"]))
    box = points[how["subset_idxs"]] / turn
    centre = turn * complex(box.real.min() + box.real.max(), box.imag.min() + box.imag.max()) / 2
    across = turn * np.ptp(box.real) * how["scale_x"] / WIDTH
    down = 1j * turn * np.ptp(box.imag) * how["scale_y"] / HEIGHT
    row = np.array([across, down, 0, centre - (across * WIDTH + down * HEIGHT) / 2])
    return np.array([row.real, row.imag, [0, 0, 1, 0], [0, 0, 0, 1]])


def sample(image: Array, x: float, y: float) -> Array:
    rows, columns = (np.arange(size) for size in image.shape[:2])
    inside = 0 <= x <= columns[-1] and 0 <= y <= rows[-1]
    weights = np.outer(np.maximum(1 - abs(rows - y), 0), np.maximum(1 - abs(columns - x), 0))
    return np.tensordot(weights * inside, image)


def packed(how: dict[str, Any]) -> bytes:
    builder = flexbuffers.Builder()
    with builder.Map():
        for key, value in how.items():
            builder.Key(key)
            (builder.TypedVectorFromElements if isinstance(value, list) else builder.Add)(value)
    return bytes(builder.Finish())


def landmarks() -> tuple[Model, list[Array]]:
    """A turned crop that overhangs the image, and points with and without depth."""
    m, size = Model(), {"output_width": WIDTH, "output_height": HEIGHT}
    how = {
        **size,
        "left_rotation_idx": 3,
        "right_rotation_idx": 0,
        "target_rotation_radians": 0.25,
        "subset_idxs": [1, 299, 4, 7, 128],
        "scale_x": 1.5,
        "scale_y": 1.25,
    }
    inputs = [m.input(shape) for shape in [(1, 300, 3), (1, 9, 12, 2), (1, 4, 2), (1, 4, 3)]]
    m.feeds[0] = m.feeds[0] * 4 + 5
    transform = m.op("Landmarks2TransformMatrix", inputs[:1], packed(how))
    m.graph.outputs = [
        transform,
        m.op("TransformTensorBilinear", [inputs[1], transform], packed(size)),
        *(m.op("TransformLandmarks", [points, transform]) for points in inputs[2:]),
    ]

    mesh, image, *found = (feed[0] for feed in m.feeds)
    matrix = crop_matrix(mesh[:, 0] + 1j * mesh[:, 1], how)

    def moved(x: float, y: float) -> Array:
        return matrix[:2] @ [x, y, 0, 1]

    crop = [
        [sample(image, *moved(x + 0.5, y + 0.5) - 0.5) for x in range(WIDTH)] for y in range(HEIGHT)
    ]
    assert 0 < np.count_nonzero(crop) < np.size(crop)
    points = [[[*moved(*point[:2]), *point[2:]] for point in group] for group in found]
    return m, [np.array([x], "float32") for x in [matrix, crop, *points]]
