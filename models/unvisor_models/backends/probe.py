"""A fixed input for any network, by which a damaged one gives itself away even where no face would show it."""

import numpy as np

from unvisor_models.backends.manifest import NetworkSpec
from unvisor_models.backends.runner import Runner

_KEPT_VALUES = 12  # of each of the two rows
_TOLERANCE = 0.1  # half precision, and another CPU's int8, move a result by far less


def rows(spec: NetworkSpec) -> np.ndarray:
    """Two patterns of waves."""
    places = np.arange(np.prod(spec.input_shape))
    waves = [np.sin(places * fast) + np.sin(places * slow) for fast, slow in ((0.37, 0.0041), (0.11, 0.013))]
    return np.array(waves, np.float32).reshape(2, *spec.input_shape) / 2


def summary(outputs: np.ndarray) -> list[float]:
    """Sums with uneven weights, so that every output counts."""
    flat = outputs.reshape(len(outputs), -1).astype(np.float64)
    places = np.arange(flat.shape[1])
    mixed = flat * np.sin(places * places * 0.618)
    sums = [np.bincount(places % _KEPT_VALUES, row, _KEPT_VALUES) for row in mixed]
    return [float(f"{value:.4g}") for value in np.ravel(sums)]


def is_sound(runner: Runner, name: str, spec: NetworkSpec) -> bool:
    """A folder that recorded no probes can only be held to results that are finite and depend on the input."""
    result = np.array(summary(runner.run_all({name: rows(spec)})[name]))
    if not np.isfinite(result).all():
        return False
    if not spec.probes:
        return not np.array_equal(*result.reshape(2, -1))
    return any(np.linalg.norm(result - known) <= _TOLERANCE * np.linalg.norm(known) + 1e-6 for known in spec.probes)
