"""Small steps on pictures that every package needs."""

import cv2
import numpy as np


def resize(image: np.ndarray, size: int, alias_below: float = 1.0) -> np.ndarray:
    """To a square. Shrinking by less than `alias_below` is left to plain interpolation, which is far quicker."""
    if image.shape[:2] == (size, size):
        return image
    shrinking = min(image.shape[:2]) > size * alias_below
    return cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def smoothstep(values: np.ndarray) -> np.ndarray:
    """Of tensors too."""
    clipped = values.clip(0, 1)
    return clipped * clipped * (3 - 2 * clipped)


def blend(under: np.ndarray, over: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return cv2.blendLinear(over, under, alpha, 1 - alpha)


def mean_between_ranks(colours: np.ndarray, brightness: np.ndarray, ranks: tuple[float, float]) -> np.ndarray:
    """Of those colours (N, 3) whose brightness ranks between two shares, counted from the darkest."""
    first, last = (int(rank * len(colours)) for rank in ranks)
    return colours[np.argsort(brightness, kind="stable")[first : last + 1]].mean(axis=0)
