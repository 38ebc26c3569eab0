"""Masks, and filling the holes of pictures."""

import cv2
import numpy as np

_COARSEST = 4  # pixels


def with_alpha(colours: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return cv2.insertChannel(alpha, cv2.cvtColor(colours, cv2.COLOR_RGB2RGBA), 3)


def above(matte: np.ndarray, level: int) -> np.ndarray:
    """255 where the matte is above the level, else 0."""
    return cv2.threshold(matte, level, 255, cv2.THRESH_BINARY)[1]


def grown(mask: np.ndarray, pixels: int) -> np.ndarray:
    """Shrunk, if `pixels` is negative."""
    square = np.ones((2 * abs(pixels) + 1,) * 2, np.uint8)
    return cv2.dilate(mask, square) if pixels > 0 else cv2.erode(mask, square)


def spread(rgb: np.ndarray, known: np.ndarray, step: int) -> np.ndarray:
    """The colours where `known` is 255, carried smoothly over the rest by pull-push on one pixel in `step`."""
    colours, weights = (cv2.resize(one, None, fx=1 / step, fy=1 / step) for one in (rgb, known))
    weighted = cv2.cvtColor(with_alpha(colours, above(weights, 254)), cv2.COLOR_RGBA2mRGBA)
    filled = cv2.convertScaleAbs(_pull_push(weighted.astype(np.float32) / 255), alpha=255)
    return cv2.resize(cv2.cvtColor(filled, cv2.COLOR_RGBA2RGB), rgb.shape[1::-1])


def _pull_push(weighted: np.ndarray) -> np.ndarray:
    """Premultiplied RGBA, made opaque."""
    if min(weighted.shape[:2]) <= _COARSEST:
        mean = weighted.mean((0, 1)) + 1e-6
        return np.full_like(weighted, mean / mean[3])
    coarse = cv2.pyrUp(_pull_push(cv2.pyrDown(weighted)), dstsize=weighted.shape[1::-1])
    weight = cv2.merge([cv2.extractChannel(weighted, 3)] * 4)
    gain = 1 / np.maximum(weight, 0.25)  # a pixel that is a quarter known needs no help from the coarser level
    return weighted * gain + (1 - weight * gain) * coarse
