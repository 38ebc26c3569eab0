"""A model folder's networks in PyTorch, whichever its kind."""

from collections.abc import Callable, Mapping
from pathlib import Path

from torch import nn

from unvisor_models.backends.files import load_network
from unvisor_models.backends.manifest import Manifest
from unvisor_models.fic import networks as fic
from unvisor_models.fic.collage import FicSettings
from unvisor_models.live import networks as live
from unvisor_models.render.fusion import FusionNet, HalfSizeFusionNet

_MAKERS: dict[str, Callable[[dict], Mapping[str, Callable[[], nn.Module]]]] = {
    "live": lambda settings: live.NETWORKS,
    "fic": lambda settings: fic.networks_for(FicSettings(**settings)),
    "autoencoder": lambda settings: fic.networks_for(FicSettings(**settings)),
}


def load_networks(folder: Path) -> dict[str, nn.Module]:
    manifest = Manifest.read(folder)
    makers = _MAKERS[manifest.kind](manifest.settings)
    return {name: _loaded(spec.file(".safetensors"), makers[name]()) for name, spec in manifest.networks.items()}


def _loaded(file: Path, network: nn.Module) -> nn.Module:
    if isinstance(network, FusionNet) and HalfSizeFusionNet.is_saved_in(file):
        network = HalfSizeFusionNet(network.input_shape[-1])
    return load_network(file, network)
