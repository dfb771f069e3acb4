"""Exports torchvision architectures with seeded weights.

Runs in a process of its own, as `python -m nnbench.networks NAME FILE`, so that only exporting
needs torch.
"""

import sys
import warnings
from collections.abc import Callable

import torch
from torch import nn
from torchvision import models

from nnbench.architectures import DeformableDetector, UNet

OPSET = 17
CALIBRATION_BATCH = 4
SIZES = {
    "deformable_detector": (320, 320),
    "fasterrcnn_320": (320, 320),
    "inception_v3": (299, 299),
    "lraspp": (512, 512),
    "r3d_18": (16, 112, 112),
    "ssdlite320": (320, 320),
    "unet": (256, 256),
}


def vgg11_pooled() -> nn.Module:
    """VGG-11 with a pooled classifier in place of its 470 MiB of dense layers."""
    features = models.vgg11().features
    return nn.Sequential(features, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000))


def vit_small() -> nn.Module:
    network: nn.Module = models.VisionTransformer(
        image_size=224, patch_size=16, num_layers=12, num_heads=6, hidden_dim=384, mlp_dim=1536
    )
    return network


BUILDERS: dict[str, Callable[[], nn.Module]] = {
    "convnext_tiny": lambda: models.convnext_tiny(layer_scale=0.1),
    "deformable_detector": DeformableDetector,
    "fasterrcnn_320": lambda: models.detection.fasterrcnn_mobilenet_v3_large_320_fpn(
        weights_backbone=None, box_score_thresh=0.01
    ),
    "googlenet": lambda: models.googlenet(aux_logits=False, init_weights=False),
    "inception_v3": lambda: models.inception_v3(aux_logits=False, init_weights=False),
    "lraspp": lambda: models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None),
    "ssdlite320": lambda: models.detection.ssdlite320_mobilenet_v3_large(weights_backbone=None),
    "unet": UNet,
    "vgg11_pooled": vgg11_pooled,
    "vit_small": vit_small,
}


def fill_zeros(network: nn.Module) -> None:
    """Gives values to what starts at zero, which would hide a runtime's mistakes."""
    for parameter in network.parameters():
        if not parameter.any():
            nn.init.normal_(parameter, std=0.02)


def calibrate(network: nn.Module, size: tuple[int, ...]) -> None:
    """Sets batch-norm statistics from one batch, so that activations neither vanish nor grow."""
    network.eval()
    kinds = (nn.BatchNorm2d, nn.BatchNorm3d)
    norms = [module for module in network.modules() if isinstance(module, kinds)]
    for norm in norms:
        norm.momentum = 1.0
        norm.train()
    if norms:
        with torch.no_grad():
            network(torch.randn(CALIBRATION_BATCH, 3, *size))
    network.eval()


def export(name: str, path: str) -> None:
    torch.manual_seed(0)
    network = BUILDERS[name]() if name in BUILDERS else models.get_model(name)
    size = SIZES.get(name, (224, 224))
    fill_zeros(network)
    calibrate(network, size)
    torch.backends.mha.set_fastpath_enabled(False)  # the fused form has no ONNX equivalent
    warnings.simplefilter("ignore")
    torch.onnx.export(
        network,
        (torch.randn(1, 3, *size),),
        path,
        input_names=["input"],
        output_names=["output"],
        opset_version=OPSET,
        dynamo=False,
    )


if __name__ == "__main__":
    export(sys.argv[1], sys.argv[2])
