"""The device path. Without a GPU it runs on PyTorch's CPU, with the same slots and buffers."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from unvisor.bench.workload import weight_frames
from unvisor.engine.rehearsal import STAGINGS, rehearse
from unvisor_models.backends.cuda import TorchDevice
from unvisor_models.backends.device_runner import DeviceRunner
from unvisor_models.backends.graphs import Graphs
from unvisor_models.backends.manifest import SHIPPED_MODEL, Manifest
from unvisor_models.backends.onnx_runner import OnnxRunner
from unvisor_models.catalogue.networks import load_networks
from unvisor_models.enrolment.reference import Expression, View
from unvisor_models.errors import InputError
from unvisor_models.face.state import Head
from unvisor_models.inputs.observation import Observation, Sources
from unvisor_models.inputs.weights.sets import weight_set
from unvisor_models.live.model import LiveModel
from unvisor_models.render.staging import Staging

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]
SPECS = Manifest.read(SHIPPED_MODEL).networks
SMALLEST = "eye_reader"
ARKIT = Sources("arkit")


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """PyTorch's threads spin while they wait for each other, which on a busy machine takes minutes."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="module", params=DEVICES)
def device(request):
    return TorchDevice(load_networks(SHIPPED_MODEL), request.param, streams=8, batch_sizes=(1, 4), half=False)


@pytest.fixture(scope="module")
def runner(device):
    return DeviceRunner(device.client())


@pytest.fixture(scope="module")
def plain():
    networks = load_networks(SHIPPED_MODEL)
    return lambda name, batch: networks[name](torch.from_numpy(batch)).detach().numpy()


@pytest.fixture(scope="module")
def with_views(reference):
    """Each view is tinted, so that a wrong mixture shows."""
    views = [
        View(expression, np.roll(reference.image, number, axis=2) // 2 + reference.image // 2, reference.landmarks)
        for number, expression in enumerate([Expression.SHUT_EYES, Expression.RAISED_BROWS, Expression.SMILE])
    ]
    return replace(reference, views=tuple(views))


def batch_for(name, count, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (count, *SPECS[name].input_shape)).astype(np.float32)


def run(runner, name, rows):
    return runner.run_all({name: rows})[name]


def close(a, b):
    """Loose enough for the TensorFloat-32 convolutions of a GPU."""
    return a.shape == b.shape and np.abs(a - b).max() < 0.01 * np.abs(b).max()


def faces(model, reference, staging, frames, sources=Sources()):
    stream = model.open(reference, staging, sources=sources)
    return np.array([model.restore([(stream, frame)])[0].image for frame in frames], int)


def grimaces(count, seed=0):
    """Any mixture of weights, on a head that begins to turn halfway."""
    rng, size = np.random.default_rng(seed), len(weight_set("arkit").names)
    for number in range(count):
        head = Head(*rng.uniform(-0.4, 0.4, 3)) if number >= count / 2 else None
        yield Observation(33_333 * number, weights=(rng.random(size) ** 4 * (number > 0)).astype("f"), head=head)


def test_every_network_matches_its_module_when_all_run_together(runner, plain):
    batches = {name: batch_for(name, 5) for name in SPECS}
    answers = runner.run_all(batches)
    assert [name for name in SPECS if not close(answers[name], plain(name, batches[name]))] == []


@pytest.mark.parametrize("count", [1, 2, 4, 5, 14])
def test_padded_and_split_batches_keep_their_rows_in_order(runner, plain, count):
    batch = batch_for(SMALLEST, count, seed=count)
    assert close(run(runner, SMALLEST, batch), plain(SMALLEST, batch))


def test_an_earlier_batch_neither_leaks_into_a_later_one_nor_is_overwritten_by_it(runner, plain):
    batch = batch_for(SMALLEST, 2)
    earlier = run(runner, SMALLEST, batch)
    run(runner, SMALLEST, np.nan * batch_for(SMALLEST, 8))
    assert close(run(runner, SMALLEST, batch), plain(SMALLEST, batch))
    assert close(earlier, plain(SMALLEST, batch))


@pytest.fixture(scope="module")
def on_host(runner):
    """The host's renderer, with the device's readers: the CPU's own are in int8, and read a face a little otherwise."""

    class HostRenderer(OnnxRunner):
        run_all = runner.run_all

    return LiveModel(runner=HostRenderer(SHIPPED_MODEL))


@pytest.mark.parametrize(
    "staging",
    [Staging(), Staging(512, (0, 0, 255)), Staging(alpha=True), Staging(360, wide=True), Staging(720, wide=True)],
    ids=["256", "512 on blue", "alpha", "360p", "720p"],
)
def test_faces_from_weights_agree_within_two_grey_levels(runner, on_host, with_views, staging):
    frames = list(grimaces(8))
    ours, theirs = (faces(model, with_views, staging, frames, ARKIT) for model in (LiveModel(runner=runner), on_host))
    assert np.abs(np.diff(theirs, axis=0)).max(axis=(1, 2, 3)).min() > 50
    assert np.abs(ours - theirs).max() <= 2


@pytest.mark.parametrize("size", [256, 512])
def test_faces_from_cameras_agree_within_two_grey_levels(runner, on_host, reference, recording, size):
    frames = [Observation(33_333 * number, patches) for number, patches in enumerate(recording.patches[:18])]
    frames += [Observation(33_333 * number) for number in (26, 27, 28, 40)]  # which ease to the photo
    ours, theirs = (faces(model, reference, Staging(size), frames) for model in (LiveModel(runner=runner), on_host))
    assert np.abs(ours - theirs).max() <= 2


def test_a_stream_in_a_padded_batch_gets_the_faces_that_it_gets_alone(runner, reference, with_views):
    model, people = LiveModel(runner=runner), [reference, with_views, replace(reference, image=255 - reference.image)]
    frames = [list(grimaces(4, seed)) for seed in range(len(people))]
    streams = [model.open(person, sources=ARKIT) for person in people]
    together = [model.restore(list(zip(streams, each, strict=True))) for each in zip(*frames, strict=True)]
    for index, person in enumerate(people):
        alone = faces(model, person, Staging(), frames[index], ARKIT)
        assert np.abs(alone - [batch[index].image for batch in together]).max() <= 1


def test_a_stream_leaves_nothing_on_the_device(device, runner, with_views):
    before = device.memory.bytes_taken
    model = LiveModel(runner=runner)
    stream = model.open(with_views, sources=ARKIT)
    model.restore([(stream, Observation(0, weights=np.float32(weight_frames()[9]["weights"]), head=Head()))])
    assert device.memory.bytes_taken > before + 1e6
    del stream
    assert device.memory.bytes_taken == before


@pytest.mark.parametrize("name", DEVICES)
def test_half_precision_gives_the_faces_that_onnx_runtime_does(name, reference, recording):
    frames = [Observation(33_333 * number, patches) for number, patches in enumerate(recording.patches[:3])]
    half = DeviceRunner(TorchDevice(load_networks(SHIPPED_MODEL), name, 2, batch_sizes=(1, 2), half=True).client())
    ours, theirs = (faces(model, reference, Staging(), frames) for model in (LiveModel(runner=half), LiveModel()))
    assert np.abs(ours - theirs).mean() < 0.5


@pytest.fixture(scope="module")
def rehearsed():
    device = TorchDevice(load_networks(SHIPPED_MODEL), "cpu", streams=2, batch_sizes=(1, 4))
    model = LiveModel(runner=DeviceRunner(device.client()))
    rehearse(model)
    return device, model


def test_after_the_rehearsal_no_stream_needs_a_new_graph(rehearsed, with_views, recording):
    device, model = rehearsed
    known = set(device._graphs)
    for staging in [*STAGINGS[:4], Staging(512, (9, 9, 9)), Staging(540, (9, 9, 9), wide=True)]:
        faces(model, with_views, staging, grimaces(2), ARKIT)
    faces(model, with_views, Staging(512), [Observation(33_333 * n, recording.patches[n]) for n in range(3)])
    assert set(device._graphs) == known >= {"fuse eye 2", "fuse mouth 1"}


class NoHostData(TorchDispatchMode):
    """A captured graph can take nothing from the host but plain numbers."""

    def __torch_dispatch__(self, function, _, args=(), kwargs=None):
        flat, _ = torch.utils._pytree.tree_flatten([args, kwargs])
        assert not any(isinstance(one, torch.Tensor) and one.is_cpu and one.ndim for one in flat), function
        return function(*args, **kwargs or {})


def test_every_step_can_be_captured(rehearsed):
    """Tensors on the `meta` device have no values, so a step that looked at one, or waited for one, would raise."""
    meta = TorchDevice(load_networks(SHIPPED_MODEL), "meta", streams=2)
    for graphs in rehearsed[0]._graphs.values():
        dry = Graphs(graphs.form, meta._network, meta.memory, (2,), pool=None)
        dry._compute(2, writes=False)
        with NoHostData():
            dry._compute(2)
    assert len(rehearsed[0]._graphs) > 30


def test_a_missing_gpu_is_named():
    with pytest.raises(InputError, match="cuda:99"):
        TorchDevice({}, "cuda:99")
