"""Runs a model on one CPU thread. A server gets its parallelism from worker processes."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from unvisor_models.backends.manifest import Manifest
from unvisor_models.backends.runner import Rows
from unvisor_models.backends.steps import Kept, Plans, Step, run_on_host
from unvisor_models.errors import InputError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads; a service that holds faces calls nobody

import onnxruntime


class OnnxRunner:
    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._sessions = {}
        for name, spec in Manifest.read(folder).networks.items():
            path = spec.file(".onnx")
            try:
                self._sessions[name] = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
                self.run(name, np.zeros((1, *spec.input_shape)))  # a first run is slow, and no stream should get it
            except Exception as error:  # ONNX Runtime's errors share no base class
                raise InputError(f"{path} is missing or damaged") from error

    def run(self, network: str, rows: Rows) -> np.ndarray:
        batch = np.ascontiguousarray(rows[0][None] if len(rows) == 1 else rows, np.float32)  # a lone row is not copied
        return self._sessions[network].run(None, {"input": batch})[0]

    def run_all(self, batches: Mapping[str, Rows]) -> dict[str, np.ndarray]:
        return {network: self.run(network, rows) for network, rows in batches.items()}

    def keep(self, array: np.ndarray) -> Kept:
        return Kept(array)

    def draw(self, plans: Plans) -> dict[Step, Sequence[np.ndarray]]:
        return run_on_host(plans, self.run)
