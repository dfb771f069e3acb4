"""Draws sample.png, an ankle boot, in the data set's manner: light on black, 28 by 28, grey."""

from pathlib import Path

from PIL import Image, ImageDraw

SIDE = 28
ZOOM = 8  # drawn large and then reduced, for soft edges

# A grey level and an outline.
PARTS = [
    (175, [(15, 4), (20, 6), (26, 4), (26, 12), (27, 19), (16, 21), (0, 20), (1, 17), (13, 11)]),
    (230, [(0, 20), (12, 20), (19, 18), (27, 18), (27, 24), (20, 24), (20, 21), (1, 23)]),
    (110, [(19, 6), (22, 6), (22, 13), (20, 14)]),
]


def main() -> None:
    picture = Image.new("L", (SIDE * ZOOM, SIDE * ZOOM))
    for grey, outline in PARTS:
        ImageDraw.Draw(picture).polygon([(x * ZOOM, y * ZOOM) for x, y in outline], fill=grey)
    picture.reduce(ZOOM).save(Path(__file__).with_name("sample.png"))


if __name__ == "__main__":
    main()
