"""Trains the demo's network on Fashion-MNIST and writes fashion.onnx beside this file.

Needs torch, onnx and Debian's dataset-fashion-mnist.
"""

import argparse
import gzip
from pathlib import Path

import torch
from torch import Tensor, nn

SIDE = 28
BATCH = 128


def read_split(folder: Path, split: str) -> tuple[Tensor, Tensor]:
    """Pictures, as pixels from 0 to 255, and their classes."""

    def read(kind: str, header: int) -> Tensor:
        data = gzip.decompress((folder / f"{split}-{kind}-ubyte.gz").read_bytes())
        return torch.frombuffer(bytearray(data[header:]), dtype=torch.uint8)

    pictures = read("images-idx3", 16).reshape(-1, 1, SIDE, SIDE)
    return pictures.float(), read("labels-idx1", 8).long()


def conv(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Block(nn.Module):
    """Expand, depthwise, project; with a residual where the shape is kept."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        wide = 3 * inputs
        self.residual = inputs == outputs and stride == 1
        self.layers = nn.Sequential(
            conv(inputs, wide, 1),
            nn.ReLU(),
            conv(wide, wide, 3, stride, groups=wide),
            nn.ReLU(),
            conv(wide, outputs, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.layers(x)
        return x + y if self.residual else y


def make_network() -> nn.Module:
    """Takes raw pixels: the first batch norm learns their scale."""
    return nn.Sequential(
        conv(1, 16, 3, stride=2),
        nn.ReLU(),
        Block(16, 16),
        Block(16, 32, stride=2),
        Block(32, 32),
        Block(32, 48, stride=2),
        Block(48, 48),
        conv(48, 128, 1),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(128, 10),
    )


def train(network: nn.Module, pictures: Tensor, classes: Tensor, epochs: int) -> None:
    steps = len(pictures) // BATCH
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=epochs * steps)
    network.train()
    for epoch in range(epochs):
        for batch in torch.randperm(len(pictures)).split(BATCH)[:steps]:
            loss = nn.functional.cross_entropy(network(pictures[batch]), classes[batch])
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            schedule.step()
        print(f"epoch {epoch + 1} of {epochs}: loss {loss.item():.3f}", flush=True)
    network.eval()


def accuracy(network: nn.Module, pictures: Tensor, classes: Tensor) -> float:
    with torch.no_grad():
        guesses = torch.cat([network(batch).argmax(1) for batch in pictures.split(BATCH)])
    return float((guesses == classes).float().mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("fashion.onnx"))
    args = parser.parse_args()

    torch.manual_seed(0)
    torch.set_num_threads(1)
    network = make_network().to(memory_format=torch.channels_last)
    train(network, *read_split(args.data, "train"), args.epochs)
    print(f"test accuracy: {accuracy(network, *read_split(args.data, 't10k')):.2%}")
    torch.onnx.export(
        nn.Sequential(network, nn.Softmax(1)).eval(),
        (torch.zeros(1, 1, SIDE, SIDE),),
        args.output,
        input_names=["picture"],
        output_names=["probabilities"],
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
