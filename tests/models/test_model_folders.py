"""Model folders: those of the first release, and ones in which a single network is broken."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from unvisor_models.backends import probe
from unvisor_models.backends.manifest import SHIPPED_MODEL, Manifest
from unvisor_models.backends.onnx_runner import OnnxRunner
from unvisor_models.catalogue.models import load_model
from unvisor_models.errors import InputError
from unvisor_models.evaluation import measures
from unvisor_models.face.pixels import resize
from unvisor_models.inputs.observation import Observation
from unvisor_models.unmask import SHIPPED_UNMASK

FORMAT_1 = Path(__file__).parent / "format-1"  # as release 0.1.0 wrote them


def faces(model, reference, patches, calibration=b""):
    stream = model.open(reference, calibration=calibration)
    return [model.restore([(stream, Observation(i * 33_333, frame))])[0] for i, frame in enumerate(patches)]


def test_a_live_folder_of_format_1_runs_on_its_own_networks(reference, recording):
    model = load_model(FORMAT_1 / "live")
    own = {name for name, spec in model.manifest.networks.items() if spec.file(".onnx").parent == FORMAT_1 / "live"}
    assert own == {f"{part}_{role}" for part in ("eye", "mouth") for role in ("finder", "aligner", "fusion")}
    assert model.version == "live-ef40c606a5"
    shown, truth = (
        np.array([face.image for face in faces(model, reference, recording.patches)]),
        np.array(recording.truth),
    )
    assert measures.psnr(shown, truth) > measures.psnr(np.array([resize(reference.image, 256)] * 45), truth) + 3


def test_a_live_folder_of_format_1_loads_in_pytorch_and_passes_the_probes():
    pytest.importorskip("torch")
    from unvisor_models.backends.cuda import TorchDevice
    from unvisor_models.backends.device_runner import DeviceRunner
    from unvisor_models.catalogue.networks import load_networks

    for folder in (FORMAT_1 / "live", SHIPPED_MODEL):
        for runner in (OnnxRunner(folder), DeviceRunner(TorchDevice(load_networks(folder), "cpu", 1).client())):
            assert all(probe.is_sound(runner, *network) for network in Manifest.read(folder).networks.items())


def test_damaged_tables_are_named(tmp_path):
    tables = shutil.copytree(SHIPPED_MODEL, tmp_path / "model") / "appearance.safetensors"
    tables.write_bytes(tables.read_bytes()[:-4096] + bytes(4096))
    with pytest.raises(InputError, match=r"appearance\.safetensors is missing or damaged"):
        load_model(tables.parent)


def test_a_calibration_of_the_first_release_is_carried_on(reference, recording):
    calibration, model = (FORMAT_1 / "calibration.bin").read_bytes(), load_model()
    stream = model.open(reference, calibration=calibration)
    cameras = [source.alignment.calibration for source in stream.headset.cameras.values()]
    model.restore([(stream, Observation(0, recording.patches[0]))])
    for source, camera in zip(stream.headset.cameras.values(), cameras, strict=True):
        assert source.alignment.calibration is camera and source.view


@pytest.mark.parametrize(
    "folder", [SHIPPED_MODEL, SHIPPED_UNMASK, FORMAT_1 / "live"], ids=["live", "unmask", "format 1"]
)
def test_the_probe_finds_any_one_network_that_is_zeroed(folder, tmp_path):
    onnx = pytest.importorskip("onnx")
    for name in Manifest.read(folder).networks:
        copy = shutil.copytree(folder, tmp_path / name)
        networks = Manifest.read(copy).networks
        # With no probe on record a zeroed fusion network, whose output still follows its input, is left to the PSNR.
        if (path := networks[name].file(".onnx")).parent != copy or (not networks[name].probes and "fusion" in name):
            continue
        graph = onnx.load(path)
        for tensor in graph.graph.initializer:
            if len(tensor.dims) > 1:
                tensor.CopyFrom(onnx.numpy_helper.from_array(0 * onnx.numpy_helper.to_array(tensor), tensor.name))
        onnx.save(graph, path)
        runner = OnnxRunner(copy)
        assert [other for other, spec in networks.items() if not probe.is_sound(runner, other, spec)] == [name]
