"""What array code needs beyond the array API, with a binding for NumPy's arrays and one for PyTorch's tensors.

Code on tensors may be captured in a CUDA graph, so it never looks at a value. Where NumPy's binding skips work that
would not show, PyTorch's does it all.
"""

import math
import weakref
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from array_api_compat import array_namespace

Array = Any
_SHORTEST_SEGMENT = 1e-3
_LINE_SPACING = 4096.0  # beyond any coordinate
_on_devices: dict[int, dict[Any, Array]] = {}


def namespace(array: Array) -> Any:
    return np if isinstance(array, np.ndarray) else array_namespace(array)


def like(constant: Array, array: Array) -> Array:
    """A constant on the same device as `array`. It is copied there once, and must not change."""
    if isinstance(array, np.ndarray) or not isinstance(constant, np.ndarray):
        return constant
    if (key := id(constant)) not in _on_devices:
        _on_devices[key] = {}
        weakref.finalize(constant, _on_devices.pop, key).atexit = False
    if array.device not in _on_devices[key]:
        _on_devices[key][array.device] = namespace(array).asarray(constant.copy(), device=array.device)
    return _on_devices[key][array.device]


def take(batch: Array, indices: np.ndarray) -> Array:
    """`batch[:, indices]`."""
    return batch.take(indices, 1) if isinstance(batch, np.ndarray) else batch[:, like(indices, batch)]


def copy(array: Array) -> Array:
    return array.copy() if isinstance(array, np.ndarray) else array.clone()


def may_show(weights: Array) -> bool:
    """False only if all are known to be 0."""
    return not isinstance(weights, np.ndarray) or bool(np.count_nonzero(weights))


def span(first: Array, last: Array, length: int, margin: int) -> tuple[int, int]:
    """A range within `length` that holds all places from `first` to `last`, with a margin. It is never empty."""
    if not isinstance(first, np.ndarray):
        return 0, length
    start = min(max(int(first.min()) - margin, 0), length - 1)
    return start, min(max(int(last.max()) + margin + 1, start + 1), length)


def extent(marked: Array, margin: int) -> tuple[slice, slice]:
    """Rows and columns that hold all that is `marked` (B, H, W), with a margin."""
    _, height, width = marked.shape
    if not isinstance(marked, np.ndarray):
        return slice(0, height), slice(0, width)
    left, top, across, down = cv2.boundingRect(marked.max(0).view(np.uint8))
    rows = slice(max(top - margin, 0), min(top + down + margin, height))
    return rows, slice(max(left - margin, 0), min(left + across + margin, width))


def running_max(values: Array, axis: int = -1) -> Array:
    return np.maximum.accumulate(values, axis) if isinstance(values, np.ndarray) else values.cummax(axis).values


def interpolate(at: Array, knots: Array, values: Array) -> Array:
    """(..., N): the lines through `knots` and `values` (..., K), level beyond their ends. Knots never go back.

    Pairs of values (..., K, 2) give pairs.
    """
    pairs = values.ndim > knots.ndim
    if not isinstance(knots, np.ndarray):
        return (
            _interpolate_tensors(at, knots, values)
            if pairs
            else _interpolate_tensors(at, knots, values[..., None])[..., 0]
        )
    # Laying the lines end to end lets one call serve them all.
    starts, shifts = _end_to_end(knots.shape)
    knots, at = knots + shifts, at + starts
    np.minimum(np.maximum(at, knots[..., :1], out=at), knots[..., -1:], out=at)
    if not pairs:
        return np.interp(at, knots.ravel(), values.ravel()).astype(np.float32)
    both = np.interp(at, knots.ravel(), np.ascontiguousarray(values, np.float32).view(np.complex64).ravel())
    return np.asarray(both, np.complex64)[..., None].view(np.float32)


def rescale(planes: Array, height: int, width: int) -> Array:
    """Of smooth planes (B, H, W), or to half their size."""
    if planes.shape[1:] == (height, width):
        return planes
    if not isinstance(planes, np.ndarray):
        return functional().interpolate(planes[:, None], (height, width), mode="bilinear")[:, 0]
    scaled = np.empty((len(planes), height, width), np.float32)
    for index in range(len(planes)):
        cv2.resize(planes[index], (width, height), scaled[index])
    return scaled


def box_blur(planes: Array, side: int) -> Array:
    """Of planes (B, H, W), mirrored at their edges."""
    if not isinstance(planes, np.ndarray):
        padded = functional().pad(planes[:, None], (side // 2,) * 4, "reflect")
        return functional().avg_pool2d(functional().avg_pool2d(padded, (side, 1), 1), (1, side), 1)[:, 0]
    blurred = np.empty(planes.shape, np.float32)
    for index in range(len(planes)):
        cv2.blur(planes[index], (side, side), blurred[index])
    return blurred


def soften(planes: Array, shares: Array) -> Array:
    """Each pixel of planes (B, C, H, W) gives a share (B,) to either neighbour, across and then down. Edges are 0."""
    if not isinstance(planes, np.ndarray):
        for axis in (-1, -2):
            planes = planes + shares[:, None, None, None] * (planes.roll(1, axis) + planes.roll(-1, axis) - 2 * planes)
        return planes
    for tall, share in zip(planes.reshape(len(planes), -1, planes.shape[-1]), shares.tolist(), strict=True):
        if share:
            taps = np.array([share, 1 - 2 * share, share], np.float32)
            cv2.sepFilter2D(tall, -1, taps, taps, tall, borderType=cv2.BORDER_CONSTANT)
    return planes


def functional() -> Any:
    from torch.nn import functional  # only a caller who has tensors has PyTorch

    return functional


@lru_cache(256)
def _end_to_end(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Where each line starts, and what to add to its knots to put them there, no two in one place."""
    starts = np.arange(math.prod(shape[:-1])).reshape(*shape[:-1], 1) * _LINE_SPACING
    return starts, starts + np.arange(shape[-1]) * _SHORTEST_SEGMENT


def _interpolate_tensors(at: Array, knots: Array, values: Array) -> Array:
    xp, count = namespace(knots), knots.shape[-1]
    knots = knots.contiguous() + xp.arange(count, device=knots.device) * _SHORTEST_SEGMENT
    at = xp.minimum(xp.maximum(at, knots[..., :1]), knots[..., -1:]).contiguous()
    after = xp.searchsorted(knots, at).clamp(1, count - 1)
    start, end = knots.gather(-1, after - 1), knots.gather(-1, after)
    ends = after[..., None].expand(*after.shape, values.shape[-1])
    return values.gather(-2, ends - 1).lerp(values.gather(-2, ends), ((at - start) / (end - start))[..., None])
