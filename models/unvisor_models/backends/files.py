"""Writing networks into a model folder, and reading them back."""

import copy
import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import nn

from unvisor_models.backends import probe
from unvisor_models.backends.manifest import Manifest, NetworkSpec
from unvisor_models.backends.onnx_runner import OnnxRunner


def write_model(
    folder: Path,
    kind: str,
    networks: Mapping[str, nn.Module],
    training: dict[str, float],
    settings: dict[str, Any] | None = None,
    typical_rows: Mapping[str, Sequence[np.ndarray]] | None = None,
    tables: Mapping[str, bytes] | None = None,
) -> Manifest:
    """Weights, ONNX files and the manifest. Each network states the `input_shape` of one sample.

    A network that has `typical_rows` is exported in int8.
    """
    from unvisor_models.backends.onnx_export import to_onnx  # a GPU server reads these files without `onnx`

    digest, specs = hashlib.sha256(), {}
    for name, trained in networks.items():
        save_network(folder, name, trained)
        network = load_network(
            folder / f"{name}.safetensors", copy.deepcopy(trained)
        )  # so that both files hold the same weights
        example = torch.zeros(2, *network.input_shape)  # type: ignore[misc]
        (folder / f"{name}.onnx").write_bytes(to_onnx(network, example, (typical_rows or {}).get(name, ())))
        specs[name] = NetworkSpec(input_shape=example.shape[1:], output_shape=network(example).shape[1:])
        specs[name].probes = [probe.summary(network(torch.from_numpy(probe.rows(specs[name]))).detach().numpy())]
        digest.update((folder / f"{name}.safetensors").read_bytes())
    digests = {}
    for name, data in (tables or {}).items():
        (folder / name).write_bytes(data)
        digest.update(data)
        digests[name] = hashlib.sha256(data).hexdigest()
    version = f"{kind}-{digest.hexdigest()[:10]}"
    manifest = Manifest(
        kind=kind, version=version, networks=specs, tables=digests, settings=settings or {}, training=training
    )
    manifest.format = 2 if kind == "live" else 1
    manifest.write(folder)
    runner = OnnxRunner(folder)
    for name in typical_rows or ():  # int8 clips what it was not scaled for
        specs[name].probes.append(probe.summary(runner.run(name, probe.rows(specs[name]))))
    manifest.write(folder)
    return manifest


def save_network(folder: Path, name: str, network: nn.Module) -> None:
    """Half precision halves the wheel, and changes no face by a visible amount."""
    state = {
        key: (value.half() if key.endswith("weight") else value).cpu().contiguous()
        for key, value in network.state_dict().items()
    }
    (folder / f"{name}.safetensors").write_bytes(safetensors.torch.save(state))


def load_network(file: Path, into: nn.Module) -> nn.Module:
    into.load_state_dict(safetensors.torch.load_file(file))
    return into.eval()
