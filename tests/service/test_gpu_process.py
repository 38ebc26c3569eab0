"""The process that holds a GPU, with PyTorch on the CPU in its place."""

import socket
import threading
import weakref
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from servers import eventually
from service.wire import fails, frame

from unvisor.engine.gpu import Batcher, RemoteRunner
from unvisor.engine.hardware import torch_devices
from unvisor_client.v1 import face_restoration_pb2 as pb
from unvisor_models.media.codecs import encode_jpeg


class Summer:
    def __init__(self):
        self.kept = weakref.WeakValueDictionary()

    def run_all(self, batches):
        return {network: np.sum(rows, axis=1, keepdims=True) * len(network) for network, rows in batches.items()}

    def keep(self, network, photo):
        self.kept[network] = ending = photo[:1].copy()
        return ending


def test_the_device_forgets_a_photo_with_its_stream_or_with_its_worker(tmp_path_factory):
    address, device = tmp_path_factory.mktemp("gpu") / "socket", Summer()
    batcher, runner = Batcher(device, address, defaultdict(list)), RemoteRunner(address)
    with ThreadPoolExecutor(1) as pool:
        keeping = pool.submit(lambda: [runner.keep(name, np.full(9, 7, np.float32)) for name in "ab"])
        while not keeping.done():
            batcher.step(0.01)
    endings = keeping.result()
    assert np.array_equal(endings, [[7], [7]]) and set(device.kept) == {"a", "b"}
    endings.pop()
    batcher.step(1)
    assert set(device.kept) == {"a"}
    runner._peer.link.socket.shutdown(socket.SHUT_RDWR)
    batcher.step(1)
    assert not device.kept


def test_workers_share_batches_and_each_gets_its_own_rows(tmp_path_factory):
    address = tmp_path_factory.mktemp("gpu") / "socket"
    samples = defaultdict(list)
    asking = threading.Semaphore(0)

    def work(index):
        runner = RemoteRunner(address)
        asking.release()
        for turn in range(40):
            batch = np.full((1 + index, 5), index + turn, np.float32)
            outputs = runner.run_all({"a": batch, "bb": batch[:, :2]})
            assert outputs["a"].tolist() == [[5 * (index + turn)]] * (1 + index)
            assert outputs["bb"].tolist() == [[4 * (index + turn)]] * (1 + index)

    batcher = Batcher(Summer(), address, samples)
    with ThreadPoolExecutor(4) as pool:
        workers = [pool.submit(work, index) for index in range(4)]
        for _ in workers:
            asking.acquire()
        while not all(worker.done() for worker in workers):
            batcher.step(0.01)
    assert [worker.result() for worker in workers] == [None] * 4
    assert sum(samples["gpu_batch",]) == 80 * (1 + 2 + 3 + 4)
    assert max(samples["gpu_batch",]) > 4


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


def test_streams_that_have_gone_leave_their_places_on_the_device_to_others(start_server, connect, patches, moments):
    server = start_server(device="torch-cpu", max_streams_per_worker=1, capacity_fps=200)
    api = connect(server)
    kinds = {
        "live": frame(0, patches[0]),
        "unmask": frame(0, outside=pb.OutsideImage(data=encode_jpeg(moments[0].frame))),
    }
    for model, each in list(kinds.items()) * 7:  # the device has places for five
        stream = api.open(model=model, resume=pb.Resume(calibration=b"damaged"))
        assert stream.ask(each).image
        stream.send(frame=each)
        stream.call.cancel()
        eventually(lambda: not api.info().active_streams)
    assert server.metric("unvisor_worker_restarts_total") == 0
