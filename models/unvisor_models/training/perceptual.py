"""Distances between pictures by VGG-16's features. Its LPIPS cannot be compared with AlexNet's."""

import warnings

import lpips
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torchvision.models.vgg import cfgs, make_layers

from unvisor_models.errors import InputError

_BACKBONE = "timm/vgg16.tv_in1k"  # torchvision's weights, from a host that is more often reachable than its own
_VGG_TAPS = (3, 8)  # the ends of its first two blocks, which see lines and grain


def load_lpips(way_round: str) -> nn.Module:
    """Takes two batches of pictures from -1 to 1, grey or RGB. `way_round` is the option that does without it."""
    weights = _backbone(way_round)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # lpips uses torchvision's old keywords
        metric = lpips.LPIPS(net="vgg", pnet_rand=True, verbose=False)
    # lpips splits torchvision's `features` into slices, and keeps the layers' numbers.
    metric.net.load_state_dict({name: weights["features." + name.split(".", 1)[1]] for name in metric.net.state_dict()})
    return metric.requires_grad_(False)


class Perceptual:
    """The distance between VGG-16's early features."""

    def __init__(self) -> None:
        self._layers = vgg_layers(_VGG_TAPS[-1] + 1, "--device cpu, without --perceptual,")

    def __call__(self, made_BHWC: Tensor, real_BHWC: Tensor) -> Tensor:
        made, real = ((pictures.permute(0, 3, 1, 2) - 115) / 58 for pictures in (made_BHWC, real_BHWC))
        distances = []
        for index, layer in enumerate(self._layers.to(made.device)):
            made, real = layer(made), layer(real)
            if index in _VGG_TAPS:
                distances.append((made - real).abs().mean() / real.mean())
        return torch.stack(distances).mean()


def vgg_layers(count: int, way_round: str) -> nn.Sequential:
    layers, weights = make_layers(cfgs["D"])[:count], _backbone(way_round)
    layers.load_state_dict({name: weights[f"features.{name}"] for name in layers.state_dict()})
    return layers.requires_grad_(False)


def _backbone(way_round: str) -> dict[str, Tensor]:
    try:
        return load_file(hf_hub_download(_BACKBONE, "model.safetensors"))
    except Exception as error:
        raise InputError(f"Could not fetch {_BACKBONE} ({error}). {way_round} leaves it out.") from error
