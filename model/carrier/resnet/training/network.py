"""The network of "Deep Learning-Based Frequency Offset Estimation"."""

import numpy as np
import torch
from torch import Tensor, nn

from ....arrays import Complexes


def _convolution(inputs: int, outputs: int, width: int, stride: int = 1) -> nn.Sequential:
    # Two dimensions with a height of 1 train several times faster on a CPU than one does.
    convolution = nn.Conv2d(inputs, outputs, (1, width), (1, stride), (0, width // 2), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = _convolution(inputs, outputs, 3, stride)
        self.second = _convolution(outputs, outputs, 3)
        self.shortcut = _convolution(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, inputs: Tensor) -> Tensor:
        return (self.second(self.first(inputs).relu_()) + self.shortcut(inputs)).relu_()


class IqResNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = _convolution(2, 16, 3)
        self.blocks = nn.Sequential(Block(16, 16, 1), Block(16, 32, 2), Block(32, 64, 2))
        self.head = nn.Linear(64, 1)
        nn.init.zeros_(self.head.bias)
        nn.init.normal_(self.head.weight, std=0.01)

    def forward(self, inputs: Tensor) -> Tensor:
        """Cycles per sample, one for each frame."""
        device = inputs.device.type
        with torch.autocast(device, torch.bfloat16, self.training and _has_bfloat16(device)):
            features = self.blocks(self.stem(inputs).relu_())
        return self.head(features.float().mean((2, 3)))[:, 0]


def _has_bfloat16(device: str) -> bool:
    if device == "cuda":
        return torch.cuda.is_bf16_supported()
    return bool(torch.cpu._is_avx512_bf16_supported())


def as_input(frames: Complexes) -> Tensor:
    """I and Q as two channels, which lie last in memory."""
    parts = torch.view_as_real(torch.from_numpy(np.ascontiguousarray(frames, np.complex64)))
    return parts[:, None].permute(0, 3, 1, 2)
