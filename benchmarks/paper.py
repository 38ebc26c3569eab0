"""The paper's network. Its weights are random, which changes nothing about its speed."""

import time
import timeit
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch

from unvisor.cli.process import tune_process
from unvisor_models.backends.onnx_export import to_onnx
from unvisor_models.backends.onnx_runner import onnxruntime  # with its telemetry off
from unvisor_models.face.state import Camera
from unvisor_models.fic.networks import BOXES, FACE_SIZE, GLOBAL, FicNet
from unvisor_models.inputs.observation import Observation
from unvisor_models.render.face import Face

LAYOUTS = {"channels_first": torch.contiguous_format, "channels_last": torch.channels_last}


class PaperModel:
    """Has the methods of `LiveModel` that Triton's backend calls."""

    def __init__(self, threads: int, layout: str) -> None:
        torch.set_num_threads(threads)
        torch.set_flush_denormal(True)
        tune_process()  # or glibc unmaps each 17 MB activation, and every frame pays to fault it in again
        self._layout = LAYOUTS[layout]
        self.network = FicNet().eval().to(memory_format=self._layout)
        shapes = [(3, FACE_SIZE, FACE_SIZE), *((1, height, width) for _, _, height, width in BOXES.values())]
        self._noise = [torch.rand(1, *shape).contiguous(memory_format=self._layout) for shape in shapes]

    @torch.inference_mode()
    def warm(self) -> None:
        """Runs the network alone."""
        self.network(*self._noise)

    def in_onnx(self) -> Callable[[], object]:
        """Like `warm`, in ONNX Runtime. Each of the four parts runs on noise, so pasting them together is free."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        sessions = [
            (onnxruntime.InferenceSession(to_onnx(self.network.parts[name], noise), options), noise.numpy())
            for name, noise in zip([GLOBAL, *BOXES], self._noise, strict=True)
        ]
        return lambda: [session.run(None, {"input": noise}) for session, noise in sessions]

    def open(self, reference) -> torch.Tensor:
        return self._tensor(cv2.resize(reference.image, (FACE_SIZE, FACE_SIZE), interpolation=cv2.INTER_AREA))

    @torch.inference_mode()
    def restore(self, frames: Sequence[tuple[torch.Tensor, Observation]]) -> list[Face]:
        faces = []
        for reference_BCHW, seen in frames:
            patches = [
                self._tensor(cv2.resize(seen.patches[Camera(region)], (width, height))[..., None])
                for region, (_, _, height, width) in BOXES.items()
            ]
            face_HWC = self.network(reference_BCHW, *patches)[0].permute(1, 2, 0)
            faces.append(Face(face_HWC.clamp(0, 1).mul(255).byte().numpy(), {}, {}))
        return faces

    def _tensor(self, image_HWC: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(image_HWC).permute(2, 0, 1)[None].div(255).contiguous(memory_format=self._layout)


def paper_cpu_ms(runs: int) -> dict:
    """The fastest run of the network alone, on one thread: in eager PyTorch's better layout, and in ONNX Runtime."""
    models = {layout: PaperModel(1, layout) for layout in LAYOUTS}
    eager = {layout: _fastest_ms(model.warm, runs) for layout, model in models.items()}
    layout = min(eager, key=eager.__getitem__)
    return {"eager": eager[layout], "layout": layout, "onnx": _fastest_ms(models["channels_first"].in_onnx(), runs)}


def _fastest_ms(run: Callable[[], object], runs: int) -> float:
    return 1000 * min(timeit.repeat(run, timer=time.thread_time, repeat=runs, number=1))
