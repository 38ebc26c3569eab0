"""The process that holds a GPU, with PyTorch on the CPU in its place."""

import socket
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from servers import eventually
from service.wire import fails, frame

from unvisor.engine.gpu import Batcher, RemoteDevice
from unvisor.engine.hardware import torch_devices
from unvisor_client.v1 import face_restoration_pb2 as pb
from unvisor_models.backends.cuda import TorchDevice
from unvisor_models.backends.device_runner import DeviceRunner
from unvisor_models.backends.steps import Step
from unvisor_models.media.codecs import encode_jpeg


def add_to_kept(_, plans):
    kept, amounts = plans
    kept.write(total := kept.read() + amounts[:, None])
    return total


ADD = Step(1, "add", add_to_kept)


@pytest.fixture
def gpu(tmp_path_factory):
    """Its device, its batcher, and serve(work, count), which runs work(runner, index) in that many workers."""
    address, device = tmp_path_factory.mktemp("gpu") / "socket", TorchDevice({"same": torch.nn.Identity()}, "cpu", 1)
    batcher = Batcher(device, address, defaultdict(list))

    def serve(work, count=1):
        with ThreadPoolExecutor(count) as pool:
            workers = [pool.submit(work, DeviceRunner(RemoteDevice(address)), index) for index in range(count)]
            while not all(worker.done() for worker in workers):
                batcher.step(0.01)
        return [worker.result() for worker in workers]

    return device, batcher, serve


def test_the_device_wipes_what_was_kept_with_its_stream_or_with_its_worker(gpu):
    device, batcher, serve = gpu
    device.memory.pages.zero_()

    def work(runner, _):
        kept = [runner.keep(np.full(9, value, np.uint8)) for value in (7, 8)]
        runner.run_all({"same": [np.zeros(1)]})
        return runner, kept

    ((runner, kept),) = serve(work)
    assert device.memory.pages.unique().tolist() == [0, 7, 8]
    kept.pop()
    batcher.step(1)
    assert device.memory.pages.unique().tolist() == [0, 7]
    runner._device._peer.link.socket.shutdown(socket.SHUT_RDWR)
    batcher.step(1)
    assert not device.memory.pages.any() and not device.memory.bytes_taken


def test_workers_share_batches_and_each_reaches_only_its_own_arrays(gpu):
    _, batcher, serve = gpu
    together = threading.Barrier(4)

    def work(runner, index):
        kept = [runner.keep(np.full(5, 100 * index + row, np.float32)) for row in range(1 + index)]
        for _ in range(40):
            together.wait(10)
            totals = runner.draw({ADD: [(one, index) for one in kept]})[ADD]
        return totals[:, 0].tolist()

    assert serve(work, 4) == [[140 * index + row for row in range(1 + index)] for index in range(4)]
    assert sum(batcher._samples["gpu_batch",]) == 40 * (1 + 2 + 3 + 4)
    assert max(batcher._samples["gpu_batch",]) > 4


def test_a_full_device_refuses_only_the_stream_that_did_not_fit(gpu):
    device, _, serve = gpu

    def work(runner, _):
        first, second = (runner.keep(np.zeros(device.memory.pages.numel() // 6, np.float32)) for _ in range(2))
        with pytest.raises(MemoryError, match="no room"):
            runner.draw({ADD: [(first, 1), (second, 1)]})
        return runner.draw({ADD: [(first, 1)]})[ADD].mean()

    assert serve(work) == [1]


def test_a_step_never_reads_beyond_a_streams_array(gpu):
    runner = DeviceRunner(gpu[0].client())
    large, small, neighbour = (runner.keep(np.zeros(size, np.float32)) for size in (4000, 5, 4000))
    runner.draw({ADD: [(large, 1), (neighbour, 1)]})
    with pytest.raises(ValueError, match="differ"):
        runner.draw({ADD: [(small, 1)]})


@pytest.mark.parametrize("device", ["torch-cpu", "cuda"])
def test_one_process_serves_every_worker_and_its_loss_fails_readiness(api, start_server, connect, patches, device):
    if device == "cuda" and not torch_devices("auto"):
        pytest.skip("needs a GPU")
    server = start_server(device=device, workers=2, capacity_fps=200)
    torch_api = connect(server)
    frames = [frame(number, each) for number, each in enumerate(patches[:10])]
    ours, theirs = (
        np.array([np.frombuffer(answer.image, np.uint8) for answer in each.restore(frames, encoding=pb.ENCODING_RGB)])
        for each in (torch_api, api)
    )
    assert np.abs(ours.astype(int) - theirs).mean() < 1
    eventually(lambda: server.metric("unvisor_gpu_batch_size_count") >= len(frames))

    streams = [torch_api.open(), torch_api.open()]
    gpus = server.children("gpu")
    assert len(gpus) == len(torch_api.info().devices)
    for gpu in gpus:
        gpu.kill()
    for stream in streams:
        with fails("WORKER_LOST"):
            stream.next()
    eventually(lambda: not server.ready())
    eventually(server.ready)
    assert torch_api.open().ask(frames[0]).image


def test_streams_that_have_gone_leave_their_room_on_the_device_to_others(start_server, connect, patches):
    server = start_server(device="torch-cpu", workers=1, max_streams_per_worker=1, capacity_fps=200)
    api = connect(server)
    for _ in range(14):  # the device has room for ten
        stream = api.open(framing=pb.FRAMING_WIDE, size=720, resume=pb.Resume(calibration=b"damaged"))
        assert stream.ask(frame(0, patches[0])).image
        stream.call.cancel()
        eventually(lambda: not api.info().active_streams)
    assert server.metric("unvisor_worker_restarts_total") == 0


def test_unmask_draws_its_eyes_on_the_device(start_server, connect, moments):
    api = connect(start_server(device="torch-cpu", workers=1, capacity_fps=200))
    assert api.open(model="unmask").ask(frame(0, outside=pb.OutsideImage(data=encode_jpeg(moments[0].frame)))).image
