"""The global network: corrects the warped photo with what the camera saw."""

from pathlib import Path

import safetensors
import torch
from torch import Tensor, nn
from torch.nn import functional

from unvisor_models.backends.layers import convolution

_CELL = 4  # pixels each way that share a feature
_WIDTH = 32  # ONNX Runtime works on channels in blocks of 16


class FusionNet(nn.Module):
    """Input planes: the warped's R, G and B; the camera's contrast; the warped's contrast; visibility; the aperture.

    Output: what to add to the warped. The U-Net runs at quarter resolution and below, and mostly decides how much of
    each contrast to use. Detail thus reaches the output directly, in the photo's colours.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.input_shape = (7, size, size)
        self.cells = _normalised(nn.Conv2d(7, _WIDTH, _CELL, _CELL, bias=False))
        self.quarter_size = _separable(activate=False)
        self.eighth_size = convolution(_WIDTH, _WIDTH, stride=2)
        self.sixteenth_size = nn.Sequential(convolution(_WIDTH, 48, stride=2), convolution(48, _WIDTH))
        self.up_eighth = convolution(_WIDTH, _WIDTH)
        self.up_quarter = _separable()
        self.gains_head, self.lines_head = _head(_WIDTH, 4 + 3), _head(_WIDTH, _CELL**2)
        # Bilinear enlargement as two matrix products, which ONNX Runtime does several times faster than a Resize.
        self.enlarge: Tensor
        enlarge = functional.interpolate(torch.eye(size // _CELL)[None], size, mode="linear")[0]
        self.register_buffer("enlarge", enlarge * _ramp(size), persistent=False)
        self.feather: Tensor
        self.register_buffer("feather", _feather(size // _CELL), persistent=False)

    def forward(self, planes_BCHW: Tensor) -> Tensor:
        quarter = self.cells(planes_BCHW)
        quarter = quarter + self.quarter_size(quarter)
        eighth = self.eighth_size(quarter)
        eighth = self.up_eighth(eighth + _double(self.sixteenth_size(eighth)))
        quarter = self.up_quarter(quarter + _double(eighth))
        *gains, paint = (self.enlarge.T @ (self.gains_head(quarter) @ self.enlarge)).split([1] * 4 + [3], 1)
        warped, camera, photo, _, aperture = planes_BCHW.split([3, 1, 1, 1, 1], 1)
        lines = functional.pixel_shuffle(self.lines_head(quarter) * self.feather, _CELL)
        tinted = gains[0] * camera + gains[1] * photo + lines
        grey = gains[2] * camera + gains[3] * aperture  # teeth are not the colour of the lips that they replace
        return tinted * warped + grey + paint


class HalfSizeFusionNet(nn.Module):
    """The fusion network that older model folders hold. It has the same planes, and costs over twice as much."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.input_shape = (7, size, size)
        self.half_size = convolution(7, 16, stride=2, kernel=4)
        self.quarter_size = convolution(16, 32, stride=2)
        self.eighth_size = nn.Sequential(convolution(32, 48, stride=2), convolution(48, 48), convolution(48, 32, 1, 1))
        self.up_quarter = nn.Sequential(convolution(32, 32), convolution(32, 16, kernel=1))
        self.up_half = convolution(16, 16)
        self.head = _head(16, 5 * 4)
        self.feather: Tensor
        self.register_buffer("feather", _feather(size), persistent=False)

    def forward(self, planes_BCHW: Tensor) -> Tensor:
        half = self.half_size(planes_BCHW)
        quarter = self.quarter_size(half)
        quarter = self.up_quarter(quarter + _double(self.eighth_size(quarter)))
        half = self.up_half(half + _double(quarter))
        gains, paint = functional.pixel_shuffle(self.head(half), 2).split([2, 3], 1)
        warped, camera, photo, _ = planes_BCHW.split([3, 1, 1, 2], 1)
        detail = gains[:, :1] * camera + gains[:, 1:] * photo
        return (detail * (warped + 0.5) + paint) * self.feather

    @staticmethod
    def is_saved_in(file: Path) -> bool:
        with safetensors.safe_open(file, "pt") as saved:
            return "half_size.0.weight" in saved.keys()  # noqa: SIM118  (it is no mapping)


def _separable(activate: bool = True) -> nn.Sequential:
    depthwise = nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1, groups=_WIDTH, bias=False)
    return nn.Sequential(_normalised(depthwise), convolution(_WIDTH, _WIDTH, kernel=1, activate=activate))


def _normalised(layer: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(layer, nn.BatchNorm2d(layer.out_channels), nn.ReLU(inplace=True))


def _head(inputs: int, outputs: int) -> nn.Conv2d:
    """Starts by changing nothing."""
    head = nn.Conv2d(inputs, outputs, 1)
    for weights in head.parameters():
        nn.init.zeros_(weights)
    return head


def _feather(size: int) -> Tensor:
    return _ramp(size)[:, None] * _ramp(size)


def _ramp(size: int) -> Tensor:
    """The output's scale along one axis, which falls to 0 at the window's edges."""
    return 0.15**0.5 * (torch.minimum(torch.arange(size), torch.arange(size).flip(0)) / (size / 10)).clamp(max=1)


def _double(features_BCHW: Tensor) -> Tensor:
    return functional.interpolate(features_BCHW, scale_factor=2.0)
