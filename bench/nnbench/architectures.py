"""Architectures that torchvision lacks."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision import models


def conv_block(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU())


def conv_pair(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv_block(inputs, outputs), conv_block(outputs, outputs))


class UNet(nn.Module):
    """Four levels. Each step up is a transposed convolution, joined to its level's features."""

    def __init__(self, width: int = 16, classes: int = 2) -> None:
        super().__init__()
        widths = [width << level for level in range(5)]
        steps = list(zip(widths[:0:-1], widths[-2::-1], strict=True))
        self.down = nn.ModuleList(map(conv_pair, [3, *widths], widths))
        self.up = nn.ModuleList(nn.ConvTranspose2d(wide, narrow, 2, 2) for wide, narrow in steps)
        self.merge = nn.ModuleList(conv_pair(wide, narrow) for wide, narrow in steps)
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, x: Tensor) -> Tensor:
        levels: list[Tensor] = []
        for down in self.down:
            levels.append(down(functional.max_pool2d(levels[-1], 2) if levels else x))
        x = levels.pop()
        for up, merge in zip(self.up, self.merge, strict=True):
            x = merge(torch.cat([levels.pop(), up(x)], 1))
        masks: Tensor = self.head(x)
        return masks


class DeformableLayer(nn.Module):
    """Queries attend to each other, and then to a few points of each level near their own."""

    def __init__(self, width: int, levels: int, heads: int = 8, points: int = 4) -> None:
        super().__init__()
        self.sizes = (heads, levels, points)
        self.among = nn.MultiheadAttention(width, heads, batch_first=True)
        self.offsets = nn.Linear(width, heads * levels * points * 2)
        self.shares = nn.Linear(width, heads * levels * points)
        self.values = nn.Linear(width, width)
        self.mix = nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 1024), nn.ReLU(), nn.Linear(1024, width))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))

    def sample(self, queries: Tensor, centres: Tensor, features: list[Tensor]) -> Tensor:
        heads, levels, points = self.sizes
        batch, count, width = queries.shape
        offsets = self.offsets(queries).view(batch, count, heads, levels, points, 2)
        grids = centres.view(batch, count, 1, 1, 1, 2) + 0.2 * offsets
        grids = grids.transpose(1, 2).flatten(0, 1)
        samples = []
        for level, feature in enumerate(features):
            values = self.values(feature.flatten(2).transpose(1, 2)).transpose(1, 2)
            values = values.reshape(batch * heads, -1, *feature.shape[2:])
            samples.append(functional.grid_sample(values, grids[:, :, level], align_corners=False))
        shares = self.shares(queries).view(batch, count, heads, levels * points).softmax(-1)
        shares = shares.transpose(1, 2).reshape(batch * heads, 1, count, -1)
        sums = (torch.cat(samples, -1) * shares).sum(-1)
        mixed: Tensor = self.mix(sums.view(batch, width, count).transpose(1, 2))
        return mixed

    def forward(self, x: Tensor, centres: Tensor, features: list[Tensor]) -> Tensor:
        x = self.norms[0](x + self.among(x, x, x, need_weights=False)[0])
        x = self.norms[1](x + self.sample(x, centres, features))
        result: Tensor = self.norms[2](x + self.mlp(x))
        return result


class DeformableDetector(nn.Module):
    """ResNet-18, and a decoder of the kind that Deformable DETR and RT-DETR have."""

    def __init__(self, width: int = 256, queries: int = 300, classes: int = 80) -> None:
        super().__init__()
        stages = list(models.resnet18().children())
        self.stages = nn.ModuleList([nn.Sequential(*stages[:6]), *stages[6:8]])
        self.necks = nn.ModuleList(conv_block(inputs, width, 1) for inputs in (128, 256, 512))
        self.queries = nn.Parameter(torch.randn(1, queries, width))
        self.layers = nn.ModuleList(DeformableLayer(width, len(self.necks)) for _ in range(6))
        self.centres = nn.Linear(width, 2)
        self.head = nn.Linear(width, 4 + classes)

    def forward(self, x: Tensor) -> Tensor:
        features = []
        for stage, neck in zip(self.stages, self.necks, strict=True):
            x = stage(x)
            features.append(neck(x))
        queries = self.queries + features[-1].mean((2, 3)).unsqueeze(1)
        for layer in self.layers:
            queries = layer(queries, self.centres(queries).tanh(), features)
        found: Tensor = self.head(queries)
        return found
