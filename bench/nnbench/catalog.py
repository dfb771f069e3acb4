"""The models that the benchmarks know, and where they are kept."""

import argparse
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORK = ROOT / "build" / "bench"

# Sets that `export` makes.
EXPORTED_SETS = {
    "eleven": [
        "resnet18",
        "resnet50",
        "mobilenet_v2",
        "mobilenet_v3_large",
        "efficientnet_b0",
        "squeezenet1_1",
        "shufflenet_v2_x1_0",
        "inception_v3",
        "densenet121",
        "lraspp",
        "vit_small",
    ],
    "other": [
        "regnet_y_400mf",
        "mnasnet1_0",
        "googlenet",
        "resnext50_32x4d",
        "convnext_tiny",
        "efficientnet_v2_s",
        "mobilenet_v3_small",
        "vgg11_pooled",
    ],
    "detection": ["ssdlite320", "fasterrcnn_320", "deformable_detector", "r3d_18"],
    "minilm": ["minilm_16", "minilm_128"],
    "speech": ["piper_ljspeech"],
}
QUANTIZED_SUFFIX = "_int8"
EXPORTED_SETS["int8"] = [name + QUANTIZED_SUFFIX for name in [*EXPORTED_SETS["eleven"], "unet"]]
EXPORTED = [name for names in EXPORTED_SETS.values() for name in names]

# Sets that are read in place, as patterns below the folder of published models.
PUBLISHED_SETS = {"published": "onnx_*/*", "tflite": "tflite/*"}


def add_arguments(parser: argparse.ArgumentParser, default: str = "eleven") -> None:
    sets = ", ".join([*EXPORTED_SETS, *PUBLISHED_SETS])
    parser.add_argument(
        "models",
        nargs="*",
        default=[default],
        metavar="MODEL",
        help=f"a set ({sets}), one model of a set, or a test-data folder (default: {default})",
    )
    parser.add_argument(
        "--models-dir",
        type=Path,
        default=WORK / "models",
        metavar="DIR",
        help="where exported models are kept (default: build/bench/models)",
    )
    parser.add_argument(
        "--published-dir",
        type=Path,
        default=ROOT.parent / "shared" / "models",
        metavar="DIR",
        help="where the published models are (default: ../shared/models)",
    )


def resolve(choice: str, args: argparse.Namespace) -> list[Path]:
    """The folders that one MODEL argument stands for. Exported ones may not exist yet."""
    if choice in EXPORTED_SETS or choice in EXPORTED:
        return [args.models_dir.resolve() / name for name in EXPORTED_SETS.get(choice, [choice])]
    if Path(choice).is_dir():
        return [Path(choice).resolve()]
    published = sorted(args.published_dir.resolve().glob("*/*/"))
    if choice in PUBLISHED_SETS:
        folders = [folder for folder in published if folder.match(PUBLISHED_SETS[choice])]
    else:
        folders = [folder for folder in published if folder.name == choice]
    if not folders:
        raise SystemExit(
            f"{choice}: not a folder, not in {args.published_dir}, and not one of "
            + ", ".join([*EXPORTED_SETS, *EXPORTED])
        )
    return folders
